//! Where a long run of records is cut into batches, so that a loop's batches share their plans.
//!
//! If a full batch repeats itself, the next is a whole number of its periods long, and every batch
//! from then on starts at the same place in the step. A step too long to show its period is cut at
//! landmarks: places that depend only on the records just before them, and so recur in each step.

use super::record::{Record, Recording};

/// The most records in a batch.
pub const MAX_RECORDS: usize = 1024;
/// The words at which a batch is full: 1 MiB.
const MAX_WORDS: usize = 1 << 17;
/// The records that decide whether a place is a landmark.
const CONTEXT: usize = 4;
/// About one place in 2 to this power is a landmark.
const RARITY: u32 = 7;

/// Decides when the pending batch is full.
pub struct Cutter {
    /// The fewest records in the next batch.
    limit: usize,
    /// Whether it then goes on to a landmark.
    seeks_landmark: bool,
    /// Working space for `period`.
    borders: Vec<usize>,
}

impl Cutter {
    /// A cutter that has seen nothing.
    pub fn new() -> Self {
        Self {
            limit: MAX_RECORDS,
            seeks_landmark: false,
            borders: Vec::new(),
        }
    }

    /// Forgets what it has seen, so that steps which each end in a wait are all cut alike.
    #[inline]
    pub fn restart(&mut self) {
        (self.limit, self.seeks_landmark) = (MAX_RECORDS, false);
    }

    /// Whether to cut after the record that has just been added.
    #[inline]
    pub fn is_full(&mut self, recording: &Recording) -> bool {
        (recording.records.len() >= self.limit || recording.words.len() >= MAX_WORDS)
            && self.cuts(recording)
    }

    fn cuts(&mut self, recording: &Recording) -> bool {
        let (records, words) = (&recording.records, recording.words.len());
        let has_room = records.len() < MAX_RECORDS && words < MAX_WORDS;
        if self.seeks_landmark && has_room && !ends_at_landmark(records) {
            return false;
        }
        let period = self.period(records);
        let room = MAX_RECORDS.min(MAX_WORDS / words.div_ceil(records.len()).max(1));
        self.seeks_landmark = 2 * period > records.len();
        self.limit = if self.seeks_landmark {
            room / 2
        } else {
            room - room % period
        };
        true
    }

    /// The shortest distance at which the records repeat, or else their number.
    fn period(&mut self, records: &[Record]) -> usize {
        // `borders[k]` is the length of the longest proper prefix of `records[..=k]` that also ends it.
        self.borders.clear();
        self.borders.push(0);
        let mut border = 0;
        for next in records[1..].iter().map(outline) {
            while border > 0 && next != outline(&records[border]) {
                border = self.borders[border - 1];
            }
            border += usize::from(next == outline(&records[border]));
            self.borders.push(border);
        }
        records.len() - border
    }
}

/// What makes two records alike, as far as cutting goes.
fn outline(record: &Record) -> [u64; 2] {
    [record.work.kind(), record.work.count() as u64]
}

fn ends_at_landmark(records: &[Record]) -> bool {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let context = records.iter().rev().take(CONTEXT);
    context.flat_map(outline).fold(1, mix) >> (u64::BITS - RARITY) == 0
}
