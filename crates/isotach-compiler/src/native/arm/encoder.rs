//! Lays out the words of Arm instructions: registers, immediates and jumps.

use super::forms::*;
use crate::native::code::Label;
use crate::table::ByNumber;

/// The register that reads as zero, in the instructions that do not take it for the stack pointer.
pub const ZERO: u32 = 31;
/// The words that a conditional jump reaches in each direction.
const NEAR: usize = 1 << 18;
/// The same for a plain jump.
const FAR: usize = 1 << 25;

/// The bits that an addition or a subtraction holds this number in, if it can.
pub fn arithmetic_immediate(number: u64) -> Option<u32> {
    if number < 1 << 12 {
        Some((number as u32) << 10)
    } else if number < 1 << 24 && number & 0xfff == 0 {
        Some(1 << 22 | (number as u32) >> 2)
    } else {
        None
    }
}

/// The same for a logical instruction, whose number must repeat one rotated run of ones.
pub fn logical_immediate(mut bits: u64, is_wide: bool) -> Option<u32> {
    if !is_wide {
        bits = bits << 32 | bits & 0xffff_ffff;
    }
    if bits == 0 || bits == u64::MAX {
        return None;
    }
    let start = (bits & !bits.rotate_left(1)).trailing_zeros();
    let run = bits.rotate_right(start);
    let ones = run.trailing_ones();
    let rest = run >> ones;
    let period = if rest == 0 {
        64
    } else {
        ones + rest.trailing_zeros()
    };
    if bits.rotate_right(period) != bits {
        return None;
    }
    let (rotation, size) = (start.wrapping_neg() & (period - 1), !(2 * period - 1) & 63);
    Some((period >> 6) << 22 | rotation << 16 | (size | (ones - 1)) << 10)
}

/// The words so far.
pub struct Encoder {
    pub words: Vec<u32>,
    /// How many words there were at the latest place that is jumped to.
    pub joined: usize,
    labels: ByNumber<Option<u32>>,
    /// Where the plain jumps and the calls are.
    jumps: Vec<(u32, Label)>,
    /// The same for conditional jumps that go forward.
    branches: Vec<(u32, Label)>,
    /// How many words there may be before those must be [settled](Self::settle).
    deadline: usize,
    #[cfg(test)]
    pub used: Vec<Form>,
}

impl Encoder {
    pub fn new() -> Self {
        Self {
            words: Vec::with_capacity(1024),
            joined: 0,
            labels: ByNumber::new(None),
            jumps: Vec::new(),
            branches: Vec::new(),
            deadline: usize::MAX,
            #[cfg(test)]
            used: Vec::new(),
        }
    }

    /// Writes an instruction, with the bits that its form lacks.
    #[inline(always)]
    pub fn put(&mut self, form: Form, bits: u32) {
        #[cfg(test)]
        self.used.push(form);
        self.words.push(form.0 | bits);
    }

    /// Writes one that has a result and an operand in the usual places.
    #[inline(always)]
    pub fn unary(&mut self, form: Form, bits: u32, to: u32, a: u32) {
        self.put(form, bits | a << 5 | to);
    }

    /// The same for two operands.
    #[inline(always)]
    pub fn binary(&mut self, form: Form, bits: u32, to: u32, a: u32, b: u32) {
        self.put(form, bits | b << 16 | a << 5 | to);
    }

    /// Writes a conditional jump over so many words, counting its own.
    pub fn near(&mut self, form: Form, bits: u32, distance: i32) {
        self.put(form, bits | (distance as u32 & 0x7ffff) << 5);
    }

    /// Writes a plain jump or a call.
    pub fn far(&mut self, form: Form, to: Label) {
        self.jumps.push((self.words.len() as u32, to));
        self.put(form, 0);
    }

    /// Writes a jump back to the first word.
    pub fn jump_to_start(&mut self) {
        self.put(B, far_distance(self.words.len() as u32, 0));
    }

    /// Writes a jump, always or under a condition.
    pub fn jump(&mut self, condition: Option<u8>, to: Label) {
        self.keep_in_reach();
        let Some(condition) = condition else {
            return self.far(B, to);
        };
        let here = self.words.len();
        match self.labels.get(to.0 as usize) {
            Some(there) if here - there as usize <= NEAR => {
                self.near(B_IF, condition as u32, there as i32 - here as i32)
            }
            Some(_) => {
                self.near(B_IF, condition as u32 ^ 1, 2);
                self.far(B, to);
            }
            None => {
                if self.branches.is_empty() {
                    // The rest of its reach is for the relays, of which there may be one for each word.
                    self.deadline = here + NEAR / 4;
                }
                self.branches.push((here as u32, to));
                self.put(B_IF, condition as u32);
            }
        }
    }

    /// Must be called between any two instructions of the routine.
    #[inline(always)]
    pub fn keep_in_reach(&mut self) {
        if self.words.len() > self.deadline {
            let start = self.words.len();
            self.put(B, 0);
            self.settle();
            self.joined = self.words.len();
            self.words[start] |= (self.joined - start) as u32;
        }
    }

    /// Aims each conditional jump at its label or, if that has no place yet, at a new plain jump that relays it.
    fn settle(&mut self) {
        self.deadline = usize::MAX;
        for (at, label) in std::mem::take(&mut self.branches) {
            let there = match self.labels.get(label.0 as usize) {
                Some(there) => there,
                None => {
                    self.far(B, label);
                    self.words.len() as u32 - 1
                }
            };
            self.words[at as usize] |= (there - at) << 5;
        }
    }

    /// Places a label here.
    pub fn bind(&mut self, label: Label) {
        self.joined = self.words.len();
        self.labels.set(label.0 as usize, Some(self.joined as u32));
    }

    /// Pads to a multiple of so many bytes, with instructions that do nothing.
    pub fn align(&mut self, multiple: usize) {
        while !(4 * self.words.len()).is_multiple_of(multiple) {
            self.put(NOP, 0);
        }
    }

    /// Fills in the distances to the labels, and gives the bytes.
    pub fn finish(&mut self) -> Vec<u8> {
        self.settle();
        for &(at, label) in &self.jumps {
            let there = self.labels.get(label.0 as usize);
            self.words[at as usize] |= far_distance(at, there.expect("every label has its place"));
        }
        let mut bytes = Vec::with_capacity(4 * self.words.len());
        for word in &self.words {
            bytes.extend_from_slice(&word.to_le_bytes());
        }
        bytes
    }
}

/// The bits of a plain jump from one word to another.
fn far_distance(from: u32, to: u32) -> u32 {
    assert!(
        (from.abs_diff(to) as usize) < FAR,
        "a kernel's machine code takes over 128 MiB"
    );
    to.wrapping_sub(from) & (2 * FAR as u32 - 1)
}
