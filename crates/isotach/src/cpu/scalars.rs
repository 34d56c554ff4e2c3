//! Sums up a launch's plain arguments, so that launches of very different costs are told apart.

use std::mem::MaybeUninit;

use crate::launch::record::{Batch, Mode, Record, Word};

/// The most words of a launch that are looked at each time.
const WATCHED_WORDS: u32 = 16;

/// The words of a launch that hold plain values. A plan does not fix those, yet an integer among
/// them may be the length of a loop, and so decide both an item's cost and the best form.
#[derive(Clone, Copy)]
pub struct Scalars {
    /// A bit for each word.
    mask: u64,
    /// Teams are told apart by factors of 2, and other kernels by factors of 4.
    coarseness: u32,
}

impl Scalars {
    /// Those of a record.
    pub fn new(batch: &Batch, record: &Record, has_team: bool) -> Self {
        let below = |word: usize| 1u64.unbounded_shl(word.min(64) as u32).wrapping_sub(1);
        let mut mask = below(record.words.len());
        for access in batch.accesses_of(record) {
            let per_axis = if access.mode == Mode::Write { 3 } else { 2 };
            let (first, words) = (access.word as usize, per_axis * usize::from(access.rank));
            mask &= !below(first + 1 + words.max(1)) | below(first);
        }
        while mask.count_ones() > WATCHED_WORDS {
            mask &= below(mask.ilog2() as usize);
        }
        let coarseness = u32::from(!has_team);
        Self { mask, coarseness }
    }

    /// Whether there are any.
    pub fn exist(self) -> bool {
        self.mask != 0
    }

    /// Sums up the logarithms of the small integers in the record's argument block.
    #[inline(always)]
    pub fn magnitudes(self, words: &[Word]) -> u32 {
        // Floats and negative numbers look huge, and count as 0.
        let magnitude = |half: u32| match half {
            2..0x1000_0000 => half.ilog2() >> self.coarseness,
            _ => 0,
        };
        let (mut mask, mut sum) = (self.mask, 0);
        while mask != 0 {
            let index = mask.trailing_zeros();
            let word = freeze(words[index as usize]);
            let (low, high) = (word as u32, (word >> 32) as u32);
            // Most words are floats or empty, and are passed over at once.
            if high < 0x1000_0000 && (high != 0 || (2..0x1000_0000).contains(&low)) {
                sum += (1 + index % 3) * (magnitude(low) + magnitude(high));
            }
            mask &= mask - 1;
        }
        sum
    }
}

/// A word's bits, which are arbitrary where it holds padding.
#[inline]
#[allow(unused, reason = "on other processors every word counts as 0")]
pub fn freeze(word: MaybeUninit<u64>) -> u64 {
    let mut bits = 0;
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: there is no instruction. A register's content is an integer, whatever went in.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) word => bits, options(nomem, nostack, preserves_flags));
    }
    bits
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod tests {
    use super::*;

    #[test]
    fn loop_lengths_count_and_floats_do_not() {
        let scalars = Scalars {
            mask: 0b10,
            coarseness: 1,
        };
        let of = |word| scalars.magnitudes(&[4000, word].map(Word::new));
        assert!(of(1) < of(1000) && of(1000) < of(1_000_000) && of(1000) == of(1001));
        let floats = [0.5f64, 0.3, 1.0 + 1e-12, -7e9].map(f64::to_bits);
        assert_eq!(floats.map(of), [0; 4]);
        assert_eq!(of(0.001f32.to_bits().into()), 0);
    }
}
