//! A program together with a launch of it.

use std::ops::Range;

use isotach_compiler::ir::Program;

use crate::numbers::Column;

/// A rectangle of items.
#[derive(Clone, Debug)]
pub struct Span {
    /// The indices of the first.
    pub first: Vec<u64>,
    /// The items in each row, and the rows.
    pub count: usize,
    pub rows: usize,
}

impl Span {
    /// How many items it has.
    pub fn items(&self) -> usize {
        self.count * self.rows
    }

    /// How many indices it covers along an axis.
    pub fn extent(&self, axis: usize) -> u64 {
        *[self.count, self.rows]
            .get(self.first.len() - 1 - axis)
            .unwrap_or(&1) as u64
    }

    /// The indices of the item at a position.
    pub fn indices(&self, position: usize) -> Vec<u64> {
        let mut indices = self.first.clone();
        let offsets = [position % self.count, position / self.count];
        for (index, offset) in indices.iter_mut().rev().zip(offsets) {
            *index += offset as u64;
        }
        indices
    }
}

/// What a word of the argument block points to.
#[derive(Clone)]
pub struct Buffer {
    /// Its memory's number, and that word's.
    pub memory: usize,
    pub word: usize,
    /// What it holds at first.
    pub bytes: Vec<u8>,
    /// The numbers in there.
    pub columns: Vec<Column>,
    /// The offset of element 0, which follows others where a stride is negative.
    pub origin: usize,
    /// By element, one more than the position of the last item that may write it, or 0 for none.
    pub writers: Vec<u32>,
}

/// All that a seed stands for.
#[derive(Clone)]
pub struct Case {
    pub program: Program,
    pub span: Span,
    /// The argument block, without its addresses.
    pub words: Vec<u64>,
    /// The words that are lengths, extents or strides.
    pub numbers: Vec<usize>,
    pub buffers: Vec<Buffer>,
    /// The size of a team's scratch.
    pub scratch: usize,
}

/// The seeds that `ISOTACH_RANDOM` asks for, or else so many.
pub fn seeds(usual: u64) -> Range<u64> {
    let setting = std::env::var("ISOTACH_RANDOM").unwrap_or(usual.to_string());
    let (count, first) = setting.split_once('@').unwrap_or((&setting, "0"));
    let [count, first] = [count, first]
        .map(|number| (number.parse::<u64>()).expect("ISOTACH_RANDOM is COUNT or COUNT@SEED"));
    first..first + count
}
