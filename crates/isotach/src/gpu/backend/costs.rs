//! What a submission and a byte cost, which decides when a batch is submitted.
//!
//! Work is deferred so that it shares a submission. Once there is so much that a submission of its
//! own hardly shows, an idle device starts on it while the host goes on.

use std::panic::Location;
use std::time::Instant;

use super::Gpu;
use crate::gpu::cache::Cache;
use crate::launch::backend::{Backend, Memory};
use crate::launch::record::{Access, AllocationId, Axis, Batch, Mode, Record, Transfer, Use, Work};
use crate::tune::{Cost, Tuning};

/// A batch is long if it takes as long as this many submissions.
const SUBMISSIONS: f64 = 64.0;
/// No device takes that long over fewer bytes, so a program that stays below measures nothing.
const NEVER_LONG: usize = 4 << 20;
/// What the long copy reads and writes.
const MOVED_BYTES: usize = 32 << 20;
const SAMPLES: usize = 7;
const KEY: [&str; 1] = ["nanoseconds for a submission and for a byte"];

/// What is known of a device's costs.
pub struct Costs {
    /// The bytes that a long batch touches.
    long_bytes: Option<usize>,
    /// It keeps the measurements of a program that does not write the table.
    cache: Cache,
}

impl Costs {
    /// Those in the table, if any.
    pub fn new(tuning: &mut Tuning, cache: Cache) -> Self {
        Self {
            long_bytes: long_bytes(tuning, None),
            cache,
        }
    }
}

/// The bytes that a long batch touches, by the table and else by a measurement.
fn long_bytes(tuning: &mut Tuning, measured: Option<[f64; 2]>) -> Option<usize> {
    let submission = tuning.cost(Cost::Submission, || Some(measured?[0]));
    let byte = tuning.cost(Cost::Byte, || Some(measured?[1]));
    Some((SUBMISSIONS * submission? / byte?) as usize)
}

impl Gpu {
    /// Whether a batch that touches so many bytes is long. Only an idle device is measured.
    pub(super) fn is_long(&mut self, bytes: usize) -> bool {
        let is_tuning = self.shaper.tuning.is_on;
        if self.costs.long_bytes.is_none() && (is_tuning || bytes >= NEVER_LONG) && self.is_idle() {
            let parse = |bytes: Vec<u8>| {
                let (submission, byte) = str::from_utf8(&bytes).ok()?.split_once(' ')?;
                Some([submission.parse().ok()?, byte.parse().ok()?])
            };
            let kept = self
                .costs
                .cache
                .load(&KEY)
                .and_then(parse)
                .filter(|_| !is_tuning);
            let measured = kept.or_else(|| {
                let [submission, byte] = self.measure_costs()?;
                self.costs
                    .cache
                    .store(&KEY, format!("{submission} {byte}").as_bytes());
                Some([submission, byte])
            });
            let found = long_bytes(&mut self.shaper.tuning, measured);
            self.costs.long_bytes = Some(found.unwrap_or(usize::MAX));
        }
        self.costs.long_bytes.is_some_and(|long| bytes >= long)
    }

    /// The nanoseconds of a submission and of a byte, from a short copy and a long one.
    fn measure_costs(&mut self) -> Option<[f64; 2]> {
        let (buffer, counts) = (self.allocate(MOVED_BYTES, 64).ok()?, self.counts);
        let times = [64, MOVED_BYTES / 2].map(|bytes| {
            // Both ways, since a page that has never been written may cost nothing to read.
            let time = |k: usize| self.time_copy(buffer, bytes, k.is_multiple_of(2));
            (0..SAMPLES)
                .map(time)
                .skip(2)
                .try_fold(f64::MAX, |least, time| Some(least.min(time?)))
        });
        // SAFETY: it was allocated above, and the copies have ended.
        unsafe { self.free(buffer, MOVED_BYTES, 64) };
        self.counts = counts;
        let (short, long) = (times[0]?, times[1]?);
        (long > short).then_some([short, (long - short) / MOVED_BYTES as f64])
    }

    /// Copies from one half of a buffer of [`MOVED_BYTES`] to the other, and returns the nanoseconds.
    fn time_copy(&mut self, buffer: Memory, bytes: usize, is_upwards: bool) -> Option<f64> {
        let [from, to] =
            [!is_upwards, is_upwards].map(|is_high| usize::from(is_high) * MOVED_BYTES / 2);
        let access = |offset, mode| Access {
            allocation: AllocationId(1),
            word: 0,
            handle: buffer.handle,
            offset,
            bytes,
            element: 1,
            rank: 0,
            mode,
            is_write_only: mode == Mode::Write,
            usage: Use::Anywhere,
            strided: false,
        };
        let record = Record {
            work: Work::Copy(Transfer {
                from: buffer.address + from as u64,
                to: buffer.address + to as u64,
                element: 1,
                count: bytes,
                axes: 0..1,
            }),
            stream: 0,
            caller: Location::caller(),
            words: 0..0,
            accesses: 0..2,
        };
        let batch = Batch {
            records: &[record],
            words: &[],
            dropped: &[],
            accesses: &[access(from, Mode::Read), access(to, Mode::Write)],
            axes: &[Axis {
                extent: bytes,
                from: 1,
                to: 1,
            }],
        };
        let start = Instant::now();
        // SAFETY: both ends are in the buffer, which nothing else uses, and nothing is running.
        unsafe { self.start(batch, &mut None) }
            .and_then(|()| self.wait())
            .ok()?;
        Some(start.elapsed().as_nanos() as f64)
    }
}
