//! Arithmetic on whole vectors, in terms of either set's registers.

use std::arch::x86_64::*;

use super::Vectors;
use super::cast::Conversions;
use super::registers::*;
use crate::cpu::simd::Simd;
use crate::lang::prim::*;

/// The highest bit of a `P`.
const fn sign_bit<P>() -> u64 {
    1 << (8 * size_of::<P>() - 1)
}

impl<S: Conversions, const W: usize> Vectors<S, W> {
    #[inline(always)]
    pub(super) fn float_binary<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        match OP {
            ADD | SUB | MUL | DIV => Self::zip::<OP, P>(a, b),
            MIN | MAX => leaf!(|a, b| assemble!([P; W], S::Reg, |k| {
                match const { P::TYPE as u8 } {
                    F32 => extreme::<S, OP, P, i32>(piece(a, k), piece(b, k)),
                    _ => extreme::<S, OP, P, i64>(piece(a, k), piece(b, k)),
                }
            })),
            REM => Self::binary_lanewise::<OP, P>(a, b),
            _ => *a,
        }
    }

    #[inline(always)]
    pub(super) fn integer_binary<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        match OP {
            DIV | REM => match const { size_of::<P>() } {
                8 => Self::divide::<OP, P, u64>(a, b),
                _ => Self::divide::<OP, P, u32>(a, b),
            },
            SHL | SHR => {
                let largest = P::from_word(const { 8 * size_of::<P>() as u64 - 1 });
                let count = &Self::binary::<AND, P>(b, &Self::splat(largest));
                match const { size_of::<P>() } {
                    1 | 2 => Self::zip_widened::<OP, P>(a, count),
                    _ => Self::zip::<OP, P>(a, count),
                }
            }
            _ if const { size_of::<P>() >= 4 } => Self::zip::<OP, P>(a, b),
            _ if const { size_of::<P>() == 1 && OP == MUL } => Self::zip_widened::<OP, P>(a, b),
            _ => leaf!(|a, b| assemble!([P; W], Small, |k| {
                small_binary::<OP, P>(piece(a, k), piece(b, k))
            })),
        }
    }

    #[inline(always)]
    pub(super) fn float_unary<const OP: u8, P: Prim>(a: &[P; W]) -> [P; W] {
        let sign = const { sign_bit::<P>() };
        match OP {
            NEG => Self::zip::<XOR, P>(a, &Self::splat(P::from_word(sign))),
            ABS => leaf!(
                |a| assemble!([P; W], S::Reg, |k| match const { P::TYPE as u8 } {
                    F32 => S::binary::<AND, P>(piece(a, k), S::splat(i32::MAX)),
                    _ => S::binary::<AND, P>(piece(a, k), S::splat(i64::MAX)),
                })
            ),
            SQRT | FLOOR | CEIL | TRUNC | ROUND_EVEN => Self::map::<OP, P>(a),
            _ => *a,
        }
    }

    #[inline(always)]
    pub(super) fn integer_unary<const OP: u8, P: Prim>(a: &[P; W]) -> [P; W] {
        let bits = const { 8 * size_of::<P>() as u64 };
        match OP {
            NEG => Self::binary::<SUB, P>(&Self::splat(P::NIL), a),
            NOT => Self::binary::<XOR, P>(a, &Self::splat(P::from_signed(-1))),
            ABS if const { P::TYPE.is_signed() } => {
                Self::binary::<MAX, P>(a, &Self::unary::<NEG, P>(a))
            }
            COUNT_ONES | LEADING_ZEROS if const { size_of::<P>() >= 4 } => Self::map::<OP, P>(a),
            COUNT_ONES | LEADING_ZEROS => {
                let own = Self::splat(u32::MAX >> (32 - bits.min(32)));
                let own = Self::binary::<AND, u32>(&Self::cast(a), &own);
                let added = if OP == LEADING_ZEROS {
                    32u64.wrapping_sub(bits)
                } else {
                    0
                };
                let count = Self::map::<OP, u32>(&own);
                Self::cast(&Self::binary::<SUB, u32>(
                    &count,
                    &Self::splat(added as u32),
                ))
            }
            TRAILING_ZEROS => {
                let less = Self::binary::<SUB, P>(a, &Self::splat(P::UNIT));
                let below = Self::binary::<AND, P>(&less, &Self::unary::<NOT, P>(a));
                let rest = Self::unary::<LEADING_ZEROS, P>(&below);
                Self::binary::<SUB, P>(&Self::splat(P::from_word(bits)), &rest)
            }
            _ => *a,
        }
    }

    #[inline(always)]
    fn map<const OP: u8, P: Prim>(a: &[P; W]) -> [P; W] {
        leaf!(|a| assemble!([P; W], S::Reg, |k| S::unary::<OP, P>(piece(a, k))))
    }

    #[inline(always)]
    fn zip<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        leaf!(|a, b| assemble!([P; W], S::Reg, |k| S::binary::<OP, P>(
            piece(a, k),
            piece(b, k)
        )))
    }

    #[inline(always)]
    fn zip_widened<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        Self::cast(&Self::zip::<OP, i32>(&Self::cast(a), &Self::cast(b)))
    }

    #[inline(always)]
    pub(super) fn binary_lanewise<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        #[inline(never)]
        fn apart<const OP: u8, P: Prim, const W: usize>(a: &[P; W], b: &[P; W]) -> [P; W] {
            std::array::from_fn(|l| P::binary::<OP>(a[l], b[l]))
        }
        Self::copy(&apart::<OP, P, W>(&Self::copy(a), &Self::copy(b)))
    }
}

/// `MIN` or `MAX` of floats `P`, whose bits are an `I`.
///
/// The instruction gives `b` for a NaN or a tie, which is wrong only if `b` is a NaN or the losing
/// zero. Those are found with integers, whose tests LLVM folds, so `x.max(0.0)` is one instruction.
#[inline(always)]
fn extreme<S: Registers, const OP: u8, P: Prim, I: Prim>(a: S::Reg, b: S::Reg) -> S::Reg {
    let sign = const { sign_bit::<P>() };
    let (winner, loser) = if const { OP == MIN } {
        (sign, 0)
    } else {
        (0, sign)
    };
    let size = S::binary::<AND, I>(b, S::splat(I::from_word(sign - 1)));
    let nan = S::compare::<GT, I>(size, S::splat(P::from_single(f32::INFINITY)));
    let wins = S::compare::<EQ, I>(a, S::splat(I::from_word(winner)));
    let loses = S::compare::<EQ, I>(b, S::splat(I::from_word(loser)));
    let wrong = S::logic::<OR>(nan, S::logic::<AND>(wins, loses));
    S::select::<P>(wrong, a, S::binary::<OP, P>(a, b))
}

/// The operations that have an instruction for lanes of 8 or 16 bits.
#[inline(always)]
fn small_binary<const OP: u8, P: Prim>(a: Small, b: Small) -> Small {
    match OP {
        AND => call!(_mm_and_si128(a, b)),
        OR => call!(_mm_or_si128(a, b)),
        XOR => call!(_mm_xor_si128(a, b)),
        MUL => call!(_mm_mullo_epi16(a, b)),
        ADD => match const { size_of::<P>() } {
            1 => call!(_mm_add_epi8(a, b)),
            _ => call!(_mm_add_epi16(a, b)),
        },
        SUB => match const { size_of::<P>() } {
            1 => call!(_mm_sub_epi8(a, b)),
            _ => call!(_mm_sub_epi16(a, b)),
        },
        MIN => match const { P::TYPE as u8 } {
            I8 => call!(_mm_min_epi8(a, b)),
            U8 => call!(_mm_min_epu8(a, b)),
            I16 => call!(_mm_min_epi16(a, b)),
            _ => call!(_mm_min_epu16(a, b)),
        },
        _ => match const { P::TYPE as u8 } {
            I8 => call!(_mm_max_epi8(a, b)),
            U8 => call!(_mm_max_epu8(a, b)),
            I16 => call!(_mm_max_epi16(a, b)),
            _ => call!(_mm_max_epu16(a, b)),
        },
    }
}
