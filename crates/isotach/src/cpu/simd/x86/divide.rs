//! Integer division, for which x86 has no vector instruction.
//!
//! A divisor that all lanes share becomes a multiplication (Granlund and Montgomery, "Division by
//! invariant integers using multiplication", 1994, figure 4.1). For a splat LLVM folds the test for
//! that, and for a constant the multiplier too.

use super::Vectors;
use super::cast::Conversions;
use super::registers::*;
use crate::cpu::simd::Simd;
use crate::lang::prim::*;

impl<S: Conversions, const W: usize> Vectors<S, W> {
    /// `DIV` or `REM`, worked in `U`: `u32`, or `u64` if `P` needs it.
    #[inline(always)]
    pub(super) fn divide<const OP: u8, P: Prim, U: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        let zero = &Self::splat(U::NIL);
        let (wide_a, wide_b) = (&Self::cast::<P, U>(a), &Self::cast::<P, U>(b));
        let quotient = if const { P::TYPE.is_signed() } {
            let size_a = Self::negate_if(&Self::compare::<LT, P>(a, &Self::splat(P::NIL)), wide_a);
            let size_b = Self::negate_if(&Self::compare::<LT, P>(b, &Self::splat(P::NIL)), wide_b);
            let unlike =
                Self::compare::<LT, P>(&Self::binary::<XOR, P>(a, b), &Self::splat(P::NIL));
            Self::negate_if(&unlike, &Self::quotient(&size_a, &size_b))
        } else {
            Self::quotient(wide_a, wide_b)
        };
        let result = match OP {
            DIV => quotient,
            _ => Self::binary::<SUB, U>(wide_a, &Self::binary::<MUL, U>(&quotient, wide_b)),
        };
        Self::cast(&Self::select(
            &Self::compare::<EQ, U>(wide_b, zero),
            zero,
            &result,
        ))
    }

    #[inline(always)]
    fn negate_if<U: Prim>(mask: &S::Mask<W>, a: &[U; W]) -> [U; W] {
        Self::select(mask, &Self::unary::<NEG, U>(a), a)
    }

    /// The unsigned quotient. It is anything where `b` is zero.
    #[inline(always)]
    fn quotient<U: Prim>(a: &[U; W], b: &[U; W]) -> [U; W] {
        let first: U = leaf!(|b| lane::<S::Reg, U, W>(b, 0));
        let differs = leaf!(|b, first| {
            let mut bits = 0;
            each!(W / lanes_in::<S, U>(), |k| {
                bits |= S::to_bits(S::compare::<NE, U>(piece(b, k), S::splat(first)))
            });
            bits != 0
        });
        if differs {
            return match const { size_of::<U>() } {
                8 => Self::binary_lanewise::<DIV, U>(a, b),
                // `f64` has bits enough that a quotient never rounds up to a whole number.
                _ => Self::cast(&Self::binary::<DIV, f64>(&Self::cast(a), &Self::cast(b))),
            };
        }
        leaf!(|a, first| {
            let (multiplier, first_shift, last_shift) = reciprocal(first);
            assemble!([U; W], S::Reg, |k| {
                let a = piece(a, k);
                let high = multiply_high::<S, U>(a, multiplier.to_word());
                let rest = S::binary::<SHR, U>(S::binary::<SUB, U>(a, high), S::splat(first_shift));
                S::binary::<SHR, U>(S::binary::<ADD, U>(high, rest), S::splat(last_shift))
            })
        })
    }
}

/// The multiplier and the two shifts that divide by `divisor`.
#[inline(always)]
fn reciprocal<U: Prim>(divisor: U) -> (U, U, U) {
    let divisor = divisor.to_word().max(1);
    let log = (64 - (divisor - 1).leading_zeros()) as u64;
    let gap = ((1u128 << log) - divisor as u128) as u64;
    let multiplier = match const { size_of::<U>() } {
        8 => (((gap as u128) << 64) / divisor as u128) as u64,
        _ => (gap << 32) / divisor,
    };
    // For a power of two zero serves as well as one, and leaves only the shifts.
    let multiplier = multiplier + (gap != 0) as u64;
    let first_shift = log.min(1);
    (
        U::from_word(multiplier),
        U::from_word(first_shift),
        U::from_word(log - first_shift),
    )
}

/// The high half of each lane's product with `by`.
#[inline(always)]
fn multiply_high<S: Registers, U: Prim>(a: S::Reg, by: u64) -> S::Reg {
    let half = S::splat(32u64);
    let a_high = S::binary::<SHR, u64>(a, half);
    let low = S::binary::<SHR, u64>(S::multiply_halves(a, S::splat(by)), half);
    let middle = S::multiply_halves(a_high, S::splat(by));
    if const { size_of::<U>() == 4 } {
        let odd = S::binary::<AND, u64>(middle, S::splat(u64::MAX << 32));
        return S::binary::<OR, u64>(odd, low);
    }
    let by_high = S::splat(by >> 32);
    let middle = S::binary::<ADD, u64>(middle, low);
    let carried = S::binary::<AND, u64>(middle, S::splat(u64::MAX >> 32));
    let other = S::binary::<ADD, u64>(S::multiply_halves(a, by_high), carried);
    let high = S::multiply_halves(a_high, by_high);
    let high = S::binary::<ADD, u64>(high, S::binary::<SHR, u64>(middle, half));
    S::binary::<ADD, u64>(high, S::binary::<SHR, u64>(other, half))
}
