//! `as` between vectors, in steps that each set has. Lanes of 8 and 16 bits go through `i32`.

use super::Vectors;
use super::registers::*;
use crate::cpu::simd::Simd;
use crate::lang::prim::*;

/// The steps, on registers. `A` and `B` have 32 or 64 bits.
pub trait Conversions: Registers {
    /// Whether one instruction converts between floats and 64-bit integers.
    const CONVERTS_64: bool;

    /// `as`, between a float and an integer of the same size.
    fn convert<A: Prim, B: Prim>(a: Self::Reg) -> Self::Reg;
    /// `as`, from half of a register of 32-bit lanes to 64-bit lanes. Not from `f32` to an integer.
    fn extend<A: Prim, B: Prim>(a: Self::Reg, high: bool) -> Self::Reg;
    /// `as`, from two registers of 64-bit lanes to one of 32-bit lanes.
    fn contract<A: Prim, B: Prim>(low: Self::Reg, high: Self::Reg) -> Self::Reg;
    /// Register `k` of `a as i32`, where `P` has 8 or 16 bits.
    fn widen<P: Prim, const W: usize>(a: &[P; W], k: usize) -> Self::Reg;
    /// The `k`th 16 bytes of `a as P`, where `P` has 8 or 16 bits.
    fn truncate<P: Prim, const W: usize>(a: &[i32; W], k: usize) -> Small;
}

impl<S: Conversions, const W: usize> Vectors<S, W> {
    #[inline(always)]
    pub(super) fn convert<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        if const { size_of::<A>() == size_of::<B>() && A::TYPE.is_float() == B::TYPE.is_float() } {
            Self::reinterpret(a)
        } else if const { size_of::<A>() < 4 } {
            Self::convert::<i32, B>(&leaf!(|a| assemble!([i32; W], S::Reg, |k| S::widen(a, k))))
        } else if const { size_of::<B>() < 4 } {
            let mut words = Self::convert::<A, i32>(a);
            if const { A::TYPE.is_float() } {
                let (least, most) = (B::from_single(f32::MIN), B::from_single(f32::MAX));
                words = Self::binary::<MAX, i32>(&words, &Self::splat(least.cast()));
                words = Self::binary::<MIN, i32>(&words, &Self::splat(most.cast()));
            }
            let words = &words;
            leaf!(|words| assemble!([B; W], Small, |k| S::truncate::<B, W>(words, k)))
        } else if const { size_of::<A>() == size_of::<B>() } {
            leaf!(|a| assemble!([B; W], S::Reg, |k| S::convert::<A, B>(piece(a, k))))
        } else if const { size_of::<A>() == 8 } {
            if const { !S::CONVERTS_64 && !A::TYPE.is_float() && B::TYPE.is_float() } {
                // Most such numbers are indices, and far cheaper to convert as `i32`.
                if Self::fit_i32(a) {
                    return Self::convert::<i32, B>(&Self::convert::<A, i32>(a));
                }
            }
            leaf!(|a| assemble!([B; W], S::Reg, |k| {
                S::contract::<A, B>(piece(a, 2 * k), piece(a, 2 * k + 1))
            }))
        } else if const { A::TYPE.is_float() && !B::TYPE.is_float() } {
            Self::convert::<f64, B>(&Self::convert::<A, f64>(a))
        } else {
            leaf!(|a| assemble!([B; W], S::Reg, |k| {
                S::extend::<A, B>(piece(a, k / 2), k % 2 == 1)
            }))
        }
    }

    /// Whether every lane, a 64-bit integer, is in the range of `i32`.
    #[inline(always)]
    fn fit_i32<A: Prim>(a: &[A; W]) -> bool {
        leaf!(|a| {
            let bias = S::splat(const { (A::TYPE.is_signed() as u64) << 31 });
            let mut seen = S::splat(0u64);
            each!(W / lanes_in::<S, u64>(), |k| {
                seen = S::binary::<OR, u64>(seen, S::binary::<ADD, u64>(piece(a, k), bias))
            });
            let beyond = S::splat(const { u64::MAX << (31 + A::TYPE.is_signed() as u32) });
            let beyond = S::binary::<AND, u64>(seen, beyond);
            S::to_bits(S::compare::<NE, u32>(beyond, S::splat(0u32))) == 0
        })
    }
}
