//! Reduction of an angle: a = q·π/2 + r, with `q` whole and |r| at most a little over π/4.

use isotach_macros::standard as portable;

use super::bits::{BIAS, FRACTION, FRACTION_BITS, ROUNDER, WIDTH, to_bits, two_to};
use super::consts::{FRAC_2_PI, FRAC_PI_2};
use super::fitted::{FRAC_2_PI_WORDS, FRAC_PI_2_LOW, FRAC_PI_2_LOWEST};
use super::{Bits, LARGE_ANGLE, Real, Signed};
use crate::lang::math::integer::high_product;
use crate::lang::math::intrinsic::{fused, min};

const HALF: Bits = WIDTH / 2;
const LOW_HALF: Bits = (1 << HALF) - 1;
const QUARTER: Bits = WIDTH / 4;
const LOW_QUARTER: Bits = (1 << QUARTER) - 1;
const WORD_SHIFT: Bits = WIDTH.ilog2() as Bits;
const LAST_WORD: usize = FRAC_2_PI_WORDS.len() - 4;
const LAST_BIT: Bits = WIDTH - 1;
/// The bits after the point in the top word of a count of quarter turns.
const POINT: Bits = WIDTH - 2;
const ONE_HALF: Bits = 1 << (POINT - 1);
const HIDDEN_BIT: Bits = FRACTION + 1;
/// A biased exponent less this is the first bit of 2/π that adds more than whole turns.
const FIRST_BIT: Bits = BIAS as Bits + FRACTION_BITS - POINT;
/// The weights of the three pieces of the fraction.
const TOP: Real = two_to(QUARTER as i32 - POINT as i32);
const MIDDLE: Real = two_to(-((POINT + HALF) as i32));
const BOTTOM: Real = two_to(-((POINT + WIDTH) as i32));

/// `r`, and a number whose low two bits are those of `q`. The angle is not negative.
#[portable]
pub fn reduce(a: Real) -> (Real, Bits) {
    let rounded = fused(a, FRAC_2_PI, ROUNDER);
    let q = rounded - ROUNDER;
    let r = fused(q, -FRAC_PI_2_LOW, fused(q, -FRAC_PI_2, a));
    let mut reduced = (fused(q, -FRAC_PI_2_LOWEST, r), to_bits(rounded));
    if a > LARGE_ANGLE {
        reduced = reduce_large(a);
    }
    reduced
}

/// Payne and Hanek's method: multiplies the significand, in integers, by the three words of 2/π
/// that matter at this exponent.
#[portable(outline)]
fn reduce_large(a: Real) -> (Real, Bits) {
    let bits = to_bits(a);
    let significand = (bits & FRACTION) | HIDDEN_BIT;
    let first = (bits >> FRACTION_BITS) - FIRST_BIT;
    // With `min` the compiler sees that no index can fail, and keeps this function out of line.
    let word = min((first >> WORD_SHIFT) as usize, LAST_WORD);
    let shift = first & LAST_BIT;
    let second = FRAC_2_PI_WORDS[word + 1];
    let third = FRAC_2_PI_WORDS[word + 2];
    let upper = window(FRAC_2_PI_WORDS[word], second, shift);
    let middle = window(second, third, shift);
    let lower = window(third, FRAC_2_PI_WORDS[word + 3], shift);

    let carried = high_product(significand, lower);
    let low = significand * middle + carried;
    let high = significand * upper + high_product(significand, middle) + (low < carried) as Bits;
    let q = (high + ONE_HALF) >> POINT;
    let high = high - (q << POINT);

    // Floats hold each piece of the fraction exactly.
    let top = ((high as Signed) >> QUARTER) as Real * TOP;
    let next = (((high & LOW_QUARTER) << HALF) | (low >> HALF)) as Signed as Real * MIDDLE;
    let head = top + next;
    let tail = fused(
        (low & LOW_HALF) as Signed as Real,
        BOTTOM,
        next - (head - top),
    );
    let r = fused(
        head,
        FRAC_PI_2,
        fused(head, FRAC_PI_2_LOW, tail * FRAC_PI_2),
    );
    (if a < Real::INFINITY { r } else { Real::NAN }, q)
}

/// The word that starts `shift` bits into `first`.
#[portable]
fn window(first: Bits, second: Bits, shift: Bits) -> Bits {
    (first << shift) | ((second >> 1) >> (LAST_BIT - shift))
}
