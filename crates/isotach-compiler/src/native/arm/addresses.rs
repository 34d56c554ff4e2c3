//! Brings addresses into the forms that loads and stores take.
//!
//! An instruction has an index or a small offset, but not both. What it cannot hold is summed into
//! one of a few registers, where the neighbouring accesses of the same straight code find it again.

use super::encoder::{Encoder, ZERO};
use super::forms::*;
use super::{DATA, FRAME, SUMS, Writer, number};
use crate::native::{Location, Placed};

/// `base + (index << shift) + offset`. A missing index is [`ZERO`], and has no shift.
#[derive(Clone, Copy)]
pub struct Address {
    base: u32,
    index: u32,
    shift: u32,
    offset: i64,
}

impl Address {
    /// One that no access has.
    pub const NONE: Self = Self::at(ZERO, 0);

    const fn at(base: u32, offset: i64) -> Self {
        Self {
            base,
            index: ZERO,
            shift: 0,
            offset,
        }
    }

    /// The one that an instruction reaches.
    pub fn of(instruction: &Placed) -> Self {
        let plain = Self::at(number(instruction.ins[2]), instruction.immediate);
        match instruction.ins[3] {
            Location::None => plain,
            index => Self {
                index: number(index),
                shift: instruction.scale.trailing_zeros(),
                ..plain
            },
        }
    }
}

/// Whether an offset can count in units of `1 << log` bytes.
#[inline(always)]
fn is_scaled(offset: i64, log: u32) -> bool {
    offset as u64 & !(0xfff << log) == 0
}

/// Whether an access of `1 << log` bytes can hold an offset. With `None`, it holds none.
#[inline(always)]
fn holds(log: Option<u32>, offset: i64) -> bool {
    match log {
        Some(log) => is_scaled(offset, log) || (offset + 256) as u64 >> 9 == 0,
        None => offset == 0,
    }
}

impl Writer {
    /// The address of a place in the frame or in the data.
    pub fn slot(&mut self, location: Location) -> Address {
        match location {
            Location::Frame(offset) => Address::at(FRAME, offset as i64),
            Location::Data(offset) => {
                self.has_data = true;
                Address::at(DATA, offset as i64)
            }
            _ => unreachable!("this operand is in memory"),
        }
    }

    /// Forgets the sums that were made from a register.
    pub fn forget_sums_of(&mut self, register: u32) {
        let mut k = 0;
        while k < SUMS.len() {
            if self.sums[k].base == register || self.sums[k].index == register {
                self.sums[k] = Address::NONE;
            }
            k += 1;
        }
    }

    /// Forgets all the sums.
    pub fn forget_sums(&mut self) {
        self.sums = [Address::NONE; SUMS.len()];
    }

    /// An address as a register and an offset that an access [`holds`], if that takes no instruction.
    fn at_hand(&self, address: &Address, log: Option<u32>) -> Option<(u32, i64)> {
        if address.index == ZERO && holds(log, address.offset) {
            return Some((address.base, address.offset));
        }
        let mut k = 0;
        while k < SUMS.len() {
            let sum = &self.sums[k];
            if sum.base == address.base
                && sum.index == address.index
                && sum.shift == address.shift
                && holds(log, address.offset - sum.offset)
            {
                return Some((SUMS[k], address.offset - sum.offset));
            }
            k += 1;
        }
        None
    }

    /// The same, from a new sum, which takes the place of the oldest.
    fn sum(&mut self, address: &Address, log: Option<u32>) -> (u32, i64) {
        let rest = if holds(log, address.offset) {
            address.offset
        } else if holds(log, address.offset & 0xfff) {
            address.offset & 0xfff
        } else {
            0
        };
        let (to, offset, mut base) = (SUMS[self.oldest], address.offset - rest, address.base);
        if offset != 0 {
            self.add_offset(to, base, offset);
            base = to;
        }
        if address.index != ZERO {
            let bits = WIDE | address.shift << 10;
            self.encoder.binary(ADD, bits, to, base, address.index);
        }
        self.sums[self.oldest] = Address { offset, ..*address };
        self.oldest = (self.oldest + 1) % SUMS.len();
        (to, rest)
    }

    /// A register that holds a whole address.
    pub fn pointer(&mut self, address: &Address) -> u32 {
        match self.at_hand(address, None) {
            Some((register, _)) => register,
            None => self.sum(address, None).0,
        }
    }

    /// Loads or stores a register's `1 << log` bytes.
    pub fn access(&mut self, form: Form, log: u32, register: u32, address: &Address) {
        let bits = (log & 3) << 30;
        let (base, offset) = match self.at_hand(address, Some(log)) {
            Some(known) => known,
            // A vector's neighbours are likely to follow, and they need the sum.
            None if address.offset == 0
                && log < 4
                && (address.shift == 0 || address.shift == log) =>
            {
                let bits = bits | INDEXED | ((address.shift != 0) as u32) << 12;
                return self
                    .encoder
                    .binary(form, bits, register, address.base, address.index);
            }
            None => self.sum(address, Some(log)),
        };
        if !is_scaled(offset, log) {
            self.encoder
                .unary(form, bits | (offset as u32 & 0x1ff) << 12, register, base);
        } else if log < 4 || !self.pair(form, register, base, offset as u32 >> 4) {
            let bits = bits | SCALED | (offset as u32 >> log) << 10;
            self.encoder.unary(form, bits, register, base);
        }
    }

    /// Joins the access of a vector, so many vectors from a base, to the instruction before it, if
    /// that reaches the vector below. Says whether it did.
    fn pair(&mut self, form: Form, second: u32, base: u32, vectors: u32) -> bool {
        let Encoder { words, joined, .. } = &mut self.encoder;
        if vectors == 0 || vectors > 64 || words.len() == *joined {
            return false;
        }
        let (before, is_load) = (words[words.len() - 1], form.0 == LDR_VECTOR.0);
        let first = before & 31;
        if before - first != form.0 | SCALED | (vectors - 1) << 10 | base << 5
            || is_load && first == second
        {
            return false;
        }
        words.pop();
        let form = if is_load { LDP_VECTORS } else { STP_VECTORS };
        self.encoder
            .unary(form, (vectors - 1) << 15 | second << 10, first, base);
        true
    }
}
