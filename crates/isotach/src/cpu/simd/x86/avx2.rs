//! AVX2's registers. A lane's flag is all ones or all zeros.

use std::arch::x86_64::*;

use super::registers::*;
use crate::cpu::simd::{Avx2, lanewise};
use crate::lang::prim::*;

type Reg = __m256i;

/// The 256-bit registers.
#[derive(Clone, Copy, Debug)]
pub struct Ymm;

/// Its low bits hold an integer below it exactly, when the two are added.
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_63: f64 = (1u64 << 63) as f64;
const TWO_84: f64 = (1u128 << 84) as f64;

impl Registers for Ymm {
    type Reg = Reg;
    type Flags = Reg;
    type Mask<const W: usize> = [i32; W];

    const CONVERTS_64: bool = false;

    features!("avx2,fma,bmi1,bmi2,lzcnt,popcnt");

    #[inline(always)]
    fn splat<P: Prim>(x: P) -> Reg {
        match const { P::TYPE as u8 } {
            F32 => op!(_mm256_set1_ps(x.to_word() as u32)),
            F64 => op!(_mm256_set1_pd(x.to_word())),
            I64 | U64 => op!(_mm256_set1_epi64x(x.to_word())),
            I32 | U32 => op!(_mm256_set1_epi32(x.to_word() as u32)),
            I8 | U8 => op!(_mm256_set1_epi8(x.to_word() as u8)),
            _ => op!(_mm256_set1_epi16(x.to_word() as u16)),
        }
    }

    #[inline(always)]
    fn binary<const OP: u8, P: Prim>(a: Reg, b: Reg) -> Reg {
        match OP {
            AND => op!(_mm256_and_si256(a, b)),
            OR => op!(_mm256_or_si256(a, b)),
            XOR => op!(_mm256_xor_si256(a, b)),
            ADD => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_add_ps(a, b)),
                F64 => op!(_mm256_add_pd(a, b)),
                I32 | U32 => op!(_mm256_add_epi32(a, b)),
                _ => op!(_mm256_add_epi64(a, b)),
            },
            SUB => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_sub_ps(a, b)),
                F64 => op!(_mm256_sub_pd(a, b)),
                I32 | U32 => op!(_mm256_sub_epi32(a, b)),
                _ => op!(_mm256_sub_epi64(a, b)),
            },
            MUL => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_mul_ps(a, b)),
                F64 => op!(_mm256_mul_pd(a, b)),
                I32 | U32 => op!(_mm256_mullo_epi32(a, b)),
                _ => {
                    let left = op!(_mm256_mul_epu32(op!(_mm256_srli_epi64::<32>(a)), b));
                    let right = op!(_mm256_mul_epu32(a, op!(_mm256_srli_epi64::<32>(b))));
                    let cross = op!(_mm256_slli_epi64::<32>(op!(_mm256_add_epi64(left, right))));
                    op!(_mm256_add_epi64(op!(_mm256_mul_epu32(a, b)), cross))
                }
            },
            DIV => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_div_ps(a, b)),
                _ => op!(_mm256_div_pd(a, b)),
            },
            SHL => match const { P::TYPE as u8 } {
                I32 | U32 => op!(_mm256_sllv_epi32(a, b)),
                _ => op!(_mm256_sllv_epi64(a, b)),
            },
            SHR => match const { P::TYPE as u8 } {
                I32 => op!(_mm256_srav_epi32(a, b)),
                U32 => op!(_mm256_srlv_epi32(a, b)),
                U64 => op!(_mm256_srlv_epi64(a, b)),
                _ => {
                    let sign = op!(_mm256_srlv_epi64(Self::splat(i64::MIN), b));
                    let biased = op!(_mm256_xor_si256(op!(_mm256_srlv_epi64(a, b)), sign));
                    op!(_mm256_sub_epi64(biased, sign))
                }
            },
            MIN => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_min_ps(a, b)),
                F64 => op!(_mm256_min_pd(a, b)),
                I32 => op!(_mm256_min_epi32(a, b)),
                U32 => op!(_mm256_min_epu32(a, b)),
                _ => Self::select::<P>(Self::compare::<LT, P>(a, b), a, b),
            },
            _ => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_max_ps(a, b)),
                F64 => op!(_mm256_max_pd(a, b)),
                I32 => op!(_mm256_max_epi32(a, b)),
                U32 => op!(_mm256_max_epu32(a, b)),
                _ => Self::select::<P>(Self::compare::<GT, P>(a, b), a, b),
            },
        }
    }

    #[inline(always)]
    fn unary<const OP: u8, P: Prim>(a: Reg) -> Reg {
        macro_rules! round {
            ($mode:ident) => {
                match const { P::TYPE as u8 } {
                    F32 => op!(_mm256_round_ps::<{ $mode | _MM_FROUND_NO_EXC }>(a)),
                    _ => op!(_mm256_round_pd::<{ $mode | _MM_FROUND_NO_EXC }>(a)),
                }
            };
        }
        match OP {
            SQRT => match const { P::TYPE as u8 } {
                F32 => op!(_mm256_sqrt_ps(a)),
                _ => op!(_mm256_sqrt_pd(a)),
            },
            FLOOR => round!(_MM_FROUND_TO_NEG_INF),
            CEIL => round!(_MM_FROUND_TO_POS_INF),
            TRUNC => round!(_MM_FROUND_TO_ZERO),
            ROUND_EVEN => round!(_MM_FROUND_TO_NEAREST_INT),
            COUNT_ONES => {
                let table = op!(_mm256_broadcastsi128_si256(super::ONES_IN_NIBBLE));
                let nibble = Self::splat(15u8);
                let low = op!(_mm256_and_si256(a, nibble));
                let high = op!(_mm256_and_si256(op!(_mm256_srli_epi16::<4>(a)), nibble));
                let low = op!(_mm256_shuffle_epi8(table, low));
                let bytes = op!(_mm256_add_epi8(low, op!(_mm256_shuffle_epi8(table, high))));
                if const { size_of::<P>() == 8 } {
                    op!(_mm256_sad_epu8(bytes, Self::splat(0u8)))
                } else {
                    let pairs = op!(_mm256_maddubs_epi16(bytes, Self::splat(1u8)));
                    op!(_mm256_madd_epi16(pairs, Self::splat(1u16)))
                }
            }
            _ => {
                // Reads a float's exponent. The cleared bit stops the conversion from rounding it up.
                let sparse = op!(_mm256_andnot_si256(op!(_mm256_srli_epi32::<8>(a)), a));
                let exponent = op!(_mm256_srli_epi32::<23>(op!(_mm256_cvtepi32_ps(sparse))));
                let zeros = op!(_mm256_subs_epu16(Self::splat(127 + 31u32), exponent));
                let zeros = op!(_mm256_min_epu32(zeros, Self::splat(32u32)));
                if const { size_of::<P>() == 8 } {
                    let high = op!(_mm256_srli_epi64::<32>(zeros));
                    let empty = op!(_mm256_cmpeq_epi32(high, Self::splat(u64::MAX << 32 | 32)));
                    op!(_mm256_add_epi64(high, op!(_mm256_and_si256(zeros, empty))))
                } else {
                    zeros
                }
            }
        }
    }

    #[inline(always)]
    fn fused<P: Prim>(a: Reg, b: Reg, c: Reg) -> Reg {
        match const { P::TYPE as u8 } {
            F32 => op!(_mm256_fmadd_ps(a, b, c)),
            _ => op!(_mm256_fmadd_pd(a, b, c)),
        }
    }

    #[inline(always)]
    fn multiply_halves(a: Reg, b: Reg) -> Reg {
        op!(_mm256_mul_epu32(a, b))
    }

    #[inline(always)]
    fn permute(a: Reg, index: Reg) -> Reg {
        op!(_mm256_permutevar8x32_epi32(a, index))
    }

    #[inline(always)]
    fn compare<const OP: u8, P: Prim>(a: Reg, b: Reg) -> Reg {
        macro_rules! floats {
            ($predicate:ident) => {
                match const { P::TYPE as u8 } {
                    F32 => op!(_mm256_cmp_ps::<$predicate>(a, b)),
                    _ => op!(_mm256_cmp_pd::<$predicate>(a, b)),
                }
            };
        }
        if const { P::TYPE.is_float() } {
            return match OP {
                LT => floats!(_CMP_LT_OQ),
                LE => floats!(_CMP_LE_OQ),
                GT => floats!(_CMP_GT_OQ),
                GE => floats!(_CMP_GE_OQ),
                EQ => floats!(_CMP_EQ_OQ),
                _ => floats!(_CMP_NEQ_UQ),
            };
        }
        // There are only signed `>` and `==`.
        let (mut a, mut b) = if const { OP == LT || OP == GE } {
            (b, a)
        } else {
            (a, b)
        };
        if const { !P::TYPE.is_signed() && OP != EQ && OP != NE } {
            let sign = Self::splat(P::from_word(const { 1 << (8 * size_of::<P>() - 1) }));
            (a, b) = (
                op!(_mm256_xor_si256(a, sign)),
                op!(_mm256_xor_si256(b, sign)),
            );
        }
        let holds = match OP {
            EQ | NE => match const { size_of::<P>() } {
                4 => op!(_mm256_cmpeq_epi32(a, b)),
                _ => op!(_mm256_cmpeq_epi64(a, b)),
            },
            _ => match const { size_of::<P>() } {
                4 => op!(_mm256_cmpgt_epi32(a, b)),
                _ => op!(_mm256_cmpgt_epi64(a, b)),
            },
        };
        match OP {
            LE | GE | NE => op!(_mm256_xor_si256(holds, Self::splat(-1))),
            _ => holds,
        }
    }

    #[inline(always)]
    fn select<P: Prim>(flags: Reg, a: Reg, b: Reg) -> Reg {
        match const { size_of::<P>() } {
            4 => op!(_mm256_blendv_ps(b, a, flags)),
            _ => op!(_mm256_blendv_pd(b, a, flags)),
        }
    }

    #[inline(always)]
    fn logic<const OP: u8>(a: Reg, b: Reg) -> Reg {
        Self::binary::<OP, u32>(a, b)
    }

    // Both are plain shuffles, and keep the half of a lane that a blend reads. So LLVM cancels them
    // where a comparison feeds a selection.
    #[inline(always)]
    fn pack(low: Reg, high: Reg) -> Reg {
        let odd = op!(_mm256_shuffle_ps::<0b11_01_11_01>(low, high));
        op!(_mm256_permute4x64_epi64::<0b11_01_10_00>(odd))
    }

    #[inline(always)]
    fn unpack(flags: Reg, high: bool) -> Reg {
        let spread = op!(_mm256_permute4x64_epi64::<0b11_01_10_00>(flags));
        match high {
            false => op!(_mm256_unpacklo_epi32(spread, spread)),
            true => op!(_mm256_unpackhi_epi32(spread, spread)),
        }
    }

    #[inline(always)]
    fn to_bits(flags: Reg) -> u32 {
        call!(_mm256_movemask_ps(flags)) as u32
    }

    #[inline(always)]
    fn from_bits(bits: u32) -> Reg {
        let own: Reg = piece(&[1u32, 2, 4, 8, 16, 32, 64, 128], 0);
        op!(_mm256_cmpeq_epi32(
            op!(_mm256_and_si256(Self::splat(bits), own)),
            own
        ))
    }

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

    #[inline(always)]
    unsafe fn stream(to: *mut Reg, a: Reg) {
        call!(_mm256_stream_si256(to, a))
    }

    #[inline(always)]
    unsafe fn load_masked<P: Prim>(flags: Reg, from: *const P) -> Reg {
        match const { size_of::<P>() } {
            4 => op!(_mm256_maskload_ps(from, flags)),
            _ => op!(_mm256_maskload_pd(from, flags)),
        }
    }

    #[inline(always)]
    unsafe fn store_masked<P: Prim>(flags: Reg, to: *mut P, a: Reg) {
        match const { size_of::<P>() } {
            4 => call!(_mm256_maskstore_ps(to, flags, a)),
            _ => call!(_mm256_maskstore_pd(to, flags, a)),
        }
    }

    #[inline(always)]
    unsafe fn load_small<P: Prim, const W: usize>(bits: u32, from: *const P) -> [P; W] {
        // SAFETY: the contract is the same.
        unsafe { lanewise::load_masked(bits, from) }
    }

    #[inline(always)]
    unsafe fn store_small<P: Prim, const W: usize>(bits: u32, to: *mut P, a: &[P; W]) {
        // SAFETY: the contract is the same.
        unsafe { lanewise::store_masked(bits, to, &Avx2::<W>::copy(a)) }
    }

    #[inline(always)]
    unsafe fn gather<const SCALED: bool, P: Prim, const W: usize>(
        flags: Reg,
        base: *const P,
        index: &[usize; W],
        k: usize,
    ) -> Reg {
        let zero = Self::splat(0u32);
        if const { size_of::<P>() == 8 } {
            let index: Reg = piece(index, k);
            return match SCALED {
                true => op!(_mm256_mask_i64gather_pd::<8>(zero, base, index, flags)),
                false => op!(_mm256_mask_i64gather_pd::<1>(zero, base, index, flags)),
            };
        }
        let halves = assemble!([Small; 2], __m128, |half| {
            let index: Reg = piece(index, 2 * k + half);
            let (zero, flags): (Small, Small) = (piece(&zero, 0), piece(&flags, half));
            match SCALED {
                true => call!(_mm256_mask_i64gather_ps::<4>(zero, base, index, flags)),
                false => call!(_mm256_mask_i64gather_ps::<1>(zero, base, index, flags)),
            }
        });
        op!(_mm256_set_m128(halves[1], halves[0]))
    }

    #[inline(always)]
    unsafe fn scatter<P: Prim, const W: usize>(
        mask: &[i32; W],
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    ) {
        // SAFETY: the contract is the same.
        unsafe { Avx2::<W>::scatter_lanewise(mask, base, index, size, a) }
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
