//! Joins the shares of a reduction on the host, with the kernel's own reducer.

use std::ops::Range;
use std::ptr::null_mut;

use super::memory::Arena;
use crate::lang::fault::Fault;
use crate::launch::error::Result;
use crate::launch::kernel::{ACCUMULATORS, BLOCK, Reduction, Slot};
use crate::launch::share::{self, Piece};

/// The pieces of a run of positions, to which later runs can be appended.
pub struct Partial<'a> {
    reduction: &'a Reduction,
    slot_bytes: usize,
    sheet: Arena,
    pieces: Vec<Piece>,
    /// The pieces' packed slots.
    slots: Vec<u8>,
}

impl<'a> Partial<'a> {
    /// No positions yet.
    pub fn new(reduction: &'a Reduction) -> Result<Self> {
        let mut sheet = Arena::default();
        sheet.reserve(BLOCK * reduction.size)?;
        Ok(Self {
            reduction,
            slot_bytes: (reduction.slot_bytes)(),
            sheet,
            pieces: Vec::new(),
            slots: Vec::new(),
        })
    }

    /// Appends the positions that follow those so far.
    ///
    /// # Safety
    ///
    /// `slots` are what a share of these positions left, with this reduction's type.
    pub unsafe fn append(
        &mut self,
        positions: Range<usize>,
        mut slots: &[u8],
    ) -> Result<(), Fault> {
        for mut piece in share::pieces(positions) {
            let (own, rest) = slots.split_at(piece.slots() * self.slot_bytes);
            self.slots.extend_from_slice(own);
            slots = rest;
            while let Some(left) = self.pieces.pop_if(|left| unite(*left, piece)) {
                let operands = left.slots() + piece.slots();
                piece = Piece {
                    count: left.count + piece.count,
                    ..left
                };
                if piece.is_whole() {
                    self.fold(operands)?;
                }
            }
            self.pieces.push(piece);
        }
        Ok(())
    }

    /// Takes the slots, which are those of one share of all the positions, and starts afresh.
    pub fn take(&mut self) -> Vec<u8> {
        self.pieces.clear();
        std::mem::take(&mut self.slots)
    }

    /// Writes the result of positions that began at 0.
    ///
    /// # Safety
    ///
    /// `result` has room for the reduction's type.
    pub unsafe fn finish(mut self, result: *mut u8) -> Result<(), Fault> {
        let Some(last) = self.pieces.pop() else {
            // SAFETY: no slot is read.
            return unsafe { (self.reduction.finish)(null_mut(), 0, result) };
        };
        let mut filled = self.fold(last.slots())?;
        while self.pieces.pop().is_some() {
            filled = self.fold(ACCUMULATORS + filled)?;
        }
        // SAFETY: the last fold has left its accumulators in the sheet.
        unsafe { (self.reduction.finish)(self.sheet.start(), filled, result) }
    }

    /// Replaces the last `count <= BLOCK` slots by their accumulators, and gives how many those are.
    fn fold(&mut self, count: usize) -> Result<usize, Fault> {
        let (start, filled) = (
            self.slots.len() - count * self.slot_bytes,
            count.min(ACCUMULATORS),
        );
        let (packed, sheet) = (self.slots[start..].as_mut_ptr(), self.sheet.start());
        let [into, from] = [0, ACCUMULATORS].map(|index| Slot { sheet, index });
        // SAFETY: the slots are of the reduction's type and fit a sheet.
        unsafe {
            (self.reduction.unpack)(into, packed, count);
            (self.reduction.join)(into, from, count - filled, 1)?;
            (self.reduction.pack)(into, packed, filled);
        }
        self.slots.truncate(start + filled * self.slot_bytes);
        Ok(filled)
    }
}

/// Whether two neighbours make one piece: as parts of a block, or as sibling subtrees.
fn unite(left: Piece, right: Piece) -> bool {
    !right.first.is_multiple_of(BLOCK)
        || (left.is_whole() && left.count == right.count && left.first & left.count == 0)
}
