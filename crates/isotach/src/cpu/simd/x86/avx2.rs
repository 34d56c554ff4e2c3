//! AVX2's registers. A lane's flag is all ones or all zeros.

use std::arch::x86_64::*;

use super::registers::*;
use crate::cpu::simd::{Avx2, Simd};
use crate::lang::prim::*;

type Reg = __m256i;

/// The 256-bit registers.
#[derive(Clone, Copy, Debug)]
pub struct Ymm;

impl Registers for Ymm {
    type Reg = Reg;
    type Flags = Reg;
    type Mask<const W: usize> = [i32; W];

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
                // Reads a float's exponent. The cleared bit keeps it from being rounded up.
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
    fn iota() -> Reg {
        op!(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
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
    unsafe fn load_small<P: Prim, const W: usize>(mask: &[i32; W], from: *const P) -> [P; W] {
        // SAFETY: these indices name the elements that the caller vouches for.
        unsafe { Self::gather(mask, from, &Avx2::<W>::iota(), size_of::<P>()) }
    }

    #[inline(always)]
    unsafe fn store_small<P: Prim, const W: usize>(mask: &[i32; W], to: *mut P, a: &[P; W]) {
        // SAFETY: these indices name the elements that the caller vouches for.
        unsafe { Self::scatter(mask, to, &Avx2::<W>::iota(), size_of::<P>(), a) }
    }

    #[inline(always)]
    unsafe fn gather<P: Prim, const W: usize>(
        mask: &[i32; W],
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W] {
        // SAFETY: the contract is the same.
        unsafe { Avx2::<W>::gather_lanewise(mask, base, index, size) }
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
