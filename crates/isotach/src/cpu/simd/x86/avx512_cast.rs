//! AVX-512's conversions.

use std::arch::x86_64::*;

use super::avx512::{Half, Zmm, half, join};
use super::cast::Conversions;
use super::registers::*;
use crate::lang::prim::*;

type Reg = __m512i;

impl Conversions for Zmm {
    const CONVERTS_64: bool = true;

    #[inline(always)]
    fn convert<A: Prim, B: Prim>(a: Reg) -> Reg {
        match const { A::TYPE as u8 } {
            I32 => op!(_mm512_cvtepi32_ps(a)),
            U32 => op!(_mm512_cvtepu32_ps(a)),
            I64 => op!(_mm512_cvtepi64_pd(a)),
            U64 => op!(_mm512_cvtepu64_pd(a)),
            _ => match const { B::TYPE as u8 } {
                I32 => saturate::<A, B>(a, op!(_mm512_cvttps_epi32(a))),
                I64 => saturate::<A, B>(a, op!(_mm512_cvttpd_epi64(a))),
                U32 => op!(_mm512_cvttps_epu32(non_negative::<A>(a))),
                _ => op!(_mm512_cvttpd_epu64(non_negative::<A>(a))),
            },
        }
    }

    #[inline(always)]
    fn extend<A: Prim, B: Prim>(a: Reg, high: bool) -> Reg {
        let half = half(a, high);
        if const { B::TYPE.is_float() } {
            match const { A::TYPE as u8 } {
                F32 => op!(_mm512_cvtps_pd(half)),
                I32 => op!(_mm512_cvtepi32_pd(half)),
                _ => op!(_mm512_cvtepu32_pd(half)),
            }
        } else if const { A::TYPE.is_signed() } {
            op!(_mm512_cvtepi32_epi64(half))
        } else {
            op!(_mm512_cvtepu32_epi64(half))
        }
    }

    #[inline(always)]
    fn contract<A: Prim, B: Prim>(low: Reg, high: Reg) -> Reg {
        join(to_half::<A, B>(low), to_half::<A, B>(high))
    }

    #[inline(always)]
    fn widen<P: Prim, const W: usize>(a: &[P; W], k: usize) -> Reg {
        match const { P::TYPE as u8 } {
            I8 => op!(_mm512_cvtepi8_epi32(piece::<Small, _>(a, k))),
            U8 => op!(_mm512_cvtepu8_epi32(piece::<Small, _>(a, k))),
            _ => {
                let (low, high): (Small, Small) = (piece(a, 2 * k), piece(a, 2 * k + 1));
                let from = call!(_mm256_set_m128i(high, low));
                match const { P::TYPE as u8 } {
                    I16 => op!(_mm512_cvtepi16_epi32(from)),
                    _ => op!(_mm512_cvtepu16_epi32(from)),
                }
            }
        }
    }

    #[inline(always)]
    fn truncate<P: Prim, const W: usize>(a: &[i32; W], k: usize) -> Small {
        match const { size_of::<P>() } {
            1 => call!(_mm512_cvtepi32_epi8(piece::<Reg, _>(a, k))),
            _ => piece(
                &call!(_mm512_cvtepi32_epi16(piece::<Reg, _>(a, k / 2))),
                k % 2,
            ),
        }
    }
}

/// Makes a NaN or a negative float zero. An unsigned conversion saturates upwards by itself.
#[inline(always)]
fn non_negative<A: Prim>(a: Reg) -> Reg {
    Zmm::binary::<MAX, A>(a, Zmm::splat(A::NIL))
}

/// Mends the signed conversion of `a`, which gives `B::MIN` for all that is out of range.
#[inline(always)]
fn saturate<A: Prim, B: Prim>(a: Reg, converted: Reg) -> Reg {
    let limit = const { 1u64 << (8 * size_of::<B>() - 1) };
    let above = Zmm::compare::<GE, A>(a, Zmm::splat(A::from_unsigned(limit)));
    let clamped = Zmm::select::<B>(above, Zmm::splat(B::from_word(limit - 1)), converted);
    Zmm::select::<B>(Zmm::compare::<EQ, A>(a, a), clamped, Zmm::splat(B::NIL))
}

/// A 64-bit type as one of 32 bits.
#[inline(always)]
fn to_half<A: Prim, B: Prim>(a: Reg) -> Half {
    if const { B::TYPE.is_float() } {
        call!(_mm256_castps_si256(match const { A::TYPE as u8 } {
            F64 => call!(_mm512_cvtpd_ps(a)),
            I64 => call!(_mm512_cvtepi64_ps(a)),
            _ => call!(_mm512_cvtepu64_ps(a)),
        }))
    } else if const { !A::TYPE.is_float() } {
        call!(_mm512_cvtepi64_epi32(a))
    } else if const { B::TYPE.is_signed() } {
        let clamped = op!(_mm512_min_pd(a, Zmm::splat(i32::MAX as f64)));
        call!(_mm512_maskz_cvttpd_epi32(
            Zmm::compare::<EQ, f64>(a, a) as u8,
            clamped
        ))
    } else {
        call!(_mm512_cvttpd_epu32(non_negative::<f64>(a)))
    }
}
