//! AVX2's conversions. It has instructions for few of them, and none of those saturates.

use std::arch::x86_64::*;

use super::avx2::Ymm;
use super::cast::Conversions;
use super::registers::*;
use crate::lang::prim::*;

type Reg = __m256i;

/// Added to a smaller integer, this leaves that integer in the low bits of the sum.
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_63: f64 = (1u64 << 63) as f64;
const TWO_84: f64 = (1u128 << 84) as f64;

impl Conversions for Ymm {
    const CONVERTS_64: bool = false;

    #[inline(always)]
    fn convert<A: Prim, B: Prim>(a: Reg) -> Reg {
        match const { A::TYPE as u8 } {
            I32 => op!(_mm256_cvtepi32_ps(a)),
            U32 => {
                let high = op!(_mm256_cvtepi32_ps(op!(_mm256_srli_epi32::<16>(a))));
                let low = op!(_mm256_and_si256(a, Self::splat(0xffffu32)));
                op!(_mm256_fmadd_ps(
                    high,
                    Self::splat(65536f32),
                    op!(_mm256_cvtepi32_ps(low))
                ))
            }
            F32 => single_to_integer::<B>(a),
            F64 => double_to_integer::<B>(a),
            _ => {
                // Each half becomes a float exactly, so only their sum rounds.
                let bias = const { if A::TYPE.is_signed() { TWO_63 } else { 0.0 } };
                let low = op!(_mm256_blend_epi32::<0b1010_1010>(a, Self::splat(TWO_52)));
                let high = op!(_mm256_srli_epi64::<32>(a));
                let high = op!(_mm256_xor_si256(high, Self::splat(TWO_84 + bias)));
                let high = op!(_mm256_sub_pd(high, Self::splat(TWO_84 + bias + TWO_52)));
                op!(_mm256_add_pd(high, low))
            }
        }
    }

    #[inline(always)]
    fn extend<A: Prim, B: Prim>(a: Reg, high: bool) -> Reg {
        let half = match high {
            false => call!(_mm256_castsi256_si128(a)),
            true => call!(_mm256_extracti128_si256::<1>(a)),
        };
        if const { B::TYPE.is_float() } {
            match const { A::TYPE as u8 } {
                F32 => op!(_mm256_cvtps_pd(half)),
                I32 => op!(_mm256_cvtepi32_pd(half)),
                _ => {
                    let bias = Self::splat(TWO_52);
                    let biased = op!(_mm256_or_si256(op!(_mm256_cvtepu32_epi64(half)), bias));
                    op!(_mm256_sub_pd(biased, bias))
                }
            }
        } else if const { A::TYPE.is_signed() } {
            op!(_mm256_cvtepi32_epi64(half))
        } else {
            op!(_mm256_cvtepu32_epi64(half))
        }
    }

    #[inline(always)]
    fn contract<A: Prim, B: Prim>(low: Reg, high: Reg) -> Reg {
        if const { B::TYPE.is_float() || A::TYPE.is_float() && B::TYPE.is_signed() } {
            return op!(_mm256_set_m128i(
                to_half::<A, B>(high),
                to_half::<A, B>(low)
            ));
        }
        let (low, high) = match const { A::TYPE as u8 } {
            F64 => (double_to_low_word(low), double_to_low_word(high)),
            _ => (low, high),
        };
        let even = op!(_mm256_shuffle_ps::<0b10_00_10_00>(low, high));
        op!(_mm256_permute4x64_epi64::<0b11_01_10_00>(even))
    }

    #[inline(always)]
    fn widen<P: Prim, const W: usize>(a: &[P; W], k: usize) -> Reg {
        let mut from: Small = piece(a, k * size_of::<P>() / 2);
        if const { size_of::<P>() == 1 } && k % 2 == 1 {
            from = call!(_mm_unpackhi_epi64(from, from));
        }
        match const { P::TYPE as u8 } {
            I8 => op!(_mm256_cvtepi8_epi32(from)),
            U8 => op!(_mm256_cvtepu8_epi32(from)),
            I16 => op!(_mm256_cvtepi16_epi32(from)),
            _ => op!(_mm256_cvtepu16_epi32(from)),
        }
    }

    #[inline(always)]
    fn truncate<P: Prim, const W: usize>(a: &[i32; W], k: usize) -> Small {
        // The packing instructions saturate, so the high bits are cleared first.
        let kept = Self::splat(const { u64::MAX >> (64 - 8 * size_of::<P>()) } as u32);
        let words = if const { size_of::<P>() == 1 } {
            let low = op!(_mm256_and_si256(piece::<Reg, _>(a, 2 * k), kept));
            let high = op!(_mm256_and_si256(piece::<Reg, _>(a, 2 * k + 1), kept));
            op!(_mm256_permute4x64_epi64::<0b11_01_10_00>(op!(
                _mm256_packus_epi32(low, high)
            )))
        } else {
            op!(_mm256_and_si256(piece::<Reg, _>(a, k), kept))
        };
        let low = call!(_mm256_castsi256_si128(words));
        let high = call!(_mm256_extracti128_si256::<1>(words));
        match const { size_of::<P>() } {
            1 => call!(_mm_packus_epi16(low, high)),
            _ => call!(_mm_packus_epi32(low, high)),
        }
    }
}

/// `f32` as `B`, of 32 bits. The instruction gives `i32::MIN` for all that is out of its range.
#[inline(always)]
fn single_to_integer<B: Prim>(a: Reg) -> Reg {
    let two_31 = Ymm::splat((1u32 << 31) as f32);
    if const { B::TYPE.is_signed() } {
        let above = Ymm::compare::<GE, f32>(a, two_31);
        let clamped = op!(_mm256_xor_si256(op!(_mm256_cvttps_epi32(a)), above));
        return op!(_mm256_and_si256(clamped, Ymm::compare::<EQ, f32>(a, a)));
    }
    let a = op!(_mm256_max_ps(a, Ymm::splat(0f32)));
    let low = op!(_mm256_cvttps_epi32(a));
    let excess = op!(_mm256_cvttps_epi32(op!(_mm256_sub_ps(a, two_31))));
    let excess = op!(_mm256_and_si256(excess, op!(_mm256_srai_epi32::<31>(low))));
    let above = Ymm::compare::<GE, f32>(a, Ymm::splat((1u64 << 32) as f32));
    op!(_mm256_or_si256(op!(_mm256_or_si256(low, excess)), above))
}

/// `f64` as `B`, of 64 bits, by shifting the mantissa into place.
#[inline(always)]
fn double_to_integer<B: Prim>(a: Reg) -> Reg {
    let size = match const { B::TYPE as u8 } {
        I64 => op!(_mm256_and_si256(a, Ymm::splat(i64::MAX))),
        _ => op!(_mm256_max_pd(a, Ymm::splat(0f64))),
    };
    let mantissa = op!(_mm256_or_si256(
        op!(_mm256_slli_epi64::<11>(size)),
        Ymm::splat(i64::MIN)
    ));
    let exponent = op!(_mm256_srli_epi64::<52>(size));
    // A count out of range gives zero, which is right for a fraction and for a NaN.
    let count = op!(_mm256_sub_epi64(Ymm::splat(1023 + 63u64), exponent));
    let whole = op!(_mm256_srlv_epi64(mantissa, count));
    if const { B::TYPE.is_signed() } {
        let negative = Ymm::compare::<LT, f64>(a, Ymm::splat(0f64));
        let signed = op!(_mm256_sub_epi64(
            op!(_mm256_xor_si256(whole, negative)),
            negative
        ));
        let limit = op!(_mm256_xor_si256(Ymm::splat(i64::MAX), negative));
        Ymm::select::<i64>(
            Ymm::compare::<GE, f64>(size, Ymm::splat(TWO_63)),
            limit,
            signed,
        )
    } else {
        op!(_mm256_or_si256(
            whole,
            Ymm::compare::<GE, f64>(size, Ymm::splat(2.0 * TWO_63))
        ))
    }
}

/// `f64 as u32`, in the low half of each lane.
#[inline(always)]
fn double_to_low_word(a: Reg) -> Reg {
    let a = op!(_mm256_max_pd(a, Ymm::splat(0f64)));
    let a = op!(_mm256_min_pd(a, Ymm::splat(u32::MAX as f64)));
    op!(_mm256_add_pd(
        Ymm::unary::<TRUNC, f64>(a),
        Ymm::splat(TWO_52)
    ))
}

/// `f64 as i32`, or any 64-bit type as `f32`.
#[inline(always)]
fn to_half<A: Prim, B: Prim>(a: Reg) -> Small {
    if const { !B::TYPE.is_float() } {
        let a = op!(_mm256_and_si256(a, Ymm::compare::<EQ, f64>(a, a)));
        return call!(_mm256_cvttpd_epi32(op!(_mm256_min_pd(
            a,
            Ymm::splat(i32::MAX as f64)
        ))));
    }
    let double = if const { A::TYPE.is_float() } {
        a
    } else {
        // Going through `f64` must not round twice, so a large number's lowest bits are folded
        // into one that `f64` keeps.
        let lost = Ymm::splat(0x7ffu64);
        let carry = op!(_mm256_add_epi64(op!(_mm256_and_si256(a, lost)), lost));
        let odd = op!(_mm256_andnot_si256(lost, op!(_mm256_or_si256(a, carry))));
        let bias = Ymm::splat(const { (A::TYPE.is_signed() as u64) << 52 });
        let top = op!(_mm256_srli_epi64::<53>(op!(_mm256_add_epi64(a, bias))));
        let exact = Ymm::compare::<EQ, u64>(top, Ymm::splat(0u64));
        Ymm::convert::<A, f64>(Ymm::select::<u64>(exact, a, odd))
    };
    call!(_mm_castps_si128(call!(_mm256_cvtpd_ps(double))))
}
