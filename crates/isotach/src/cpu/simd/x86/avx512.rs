//! AVX-512's registers. A lane's flag is a bit of a mask register.

use std::arch::x86_64::*;

use super::registers::*;
use crate::cpu::simd::{Avx512, Simd};
use crate::lang::prim::*;

type Reg = __m512i;
pub type Half = __m256i;

/// The set, as `leaf!` names it.
type S = Zmm;

/// The 512-bit registers.
#[derive(Clone, Copy, Debug)]
pub struct Zmm;

/// The flags of lanes 0 to 15, and of 16 to 31. rustc would join an array's into one integer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mask(u16, u16);

impl Registers for Zmm {
    type Reg = Reg;
    type Flags = u16;
    type Mask<const W: usize> = Mask;

    features!("avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512vl,avx512dq,avx512bw,avx512cd");

    #[inline(always)]
    fn splat<P: Prim>(x: P) -> Reg {
        match const { P::TYPE as u8 } {
            F32 => op!(_mm512_set1_ps(x.to_word() as u32)),
            F64 => op!(_mm512_set1_pd(x.to_word())),
            I64 | U64 => op!(_mm512_set1_epi64(x.to_word())),
            I32 | U32 => op!(_mm512_set1_epi32(x.to_word() as u32)),
            I8 | U8 => op!(_mm512_set1_epi8(x.to_word() as u8)),
            _ => op!(_mm512_set1_epi16(x.to_word() as u16)),
        }
    }

    #[inline(always)]
    fn binary<const OP: u8, P: Prim>(a: Reg, b: Reg) -> Reg {
        match OP {
            AND => op!(_mm512_and_si512(a, b)),
            OR => op!(_mm512_or_si512(a, b)),
            XOR => op!(_mm512_xor_si512(a, b)),
            ADD => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_add_ps(a, b)),
                F64 => op!(_mm512_add_pd(a, b)),
                I32 | U32 => op!(_mm512_add_epi32(a, b)),
                _ => op!(_mm512_add_epi64(a, b)),
            },
            SUB => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_sub_ps(a, b)),
                F64 => op!(_mm512_sub_pd(a, b)),
                I32 | U32 => op!(_mm512_sub_epi32(a, b)),
                _ => op!(_mm512_sub_epi64(a, b)),
            },
            MUL => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_mul_ps(a, b)),
                F64 => op!(_mm512_mul_pd(a, b)),
                I32 | U32 => op!(_mm512_mullo_epi32(a, b)),
                _ => op!(_mm512_mullo_epi64(a, b)),
            },
            DIV => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_div_ps(a, b)),
                _ => op!(_mm512_div_pd(a, b)),
            },
            SHL => match const { P::TYPE as u8 } {
                I32 | U32 => op!(_mm512_sllv_epi32(a, b)),
                _ => op!(_mm512_sllv_epi64(a, b)),
            },
            SHR => match const { P::TYPE as u8 } {
                I32 => op!(_mm512_srav_epi32(a, b)),
                U32 => op!(_mm512_srlv_epi32(a, b)),
                I64 => op!(_mm512_srav_epi64(a, b)),
                _ => op!(_mm512_srlv_epi64(a, b)),
            },
            MIN => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_min_ps(a, b)),
                F64 => op!(_mm512_min_pd(a, b)),
                I32 => op!(_mm512_min_epi32(a, b)),
                U32 => op!(_mm512_min_epu32(a, b)),
                I64 => op!(_mm512_min_epi64(a, b)),
                _ => op!(_mm512_min_epu64(a, b)),
            },
            _ => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_max_ps(a, b)),
                F64 => op!(_mm512_max_pd(a, b)),
                I32 => op!(_mm512_max_epi32(a, b)),
                U32 => op!(_mm512_max_epu32(a, b)),
                I64 => op!(_mm512_max_epi64(a, b)),
                _ => op!(_mm512_max_epu64(a, b)),
            },
        }
    }

    #[inline(always)]
    fn unary<const OP: u8, P: Prim>(a: Reg) -> Reg {
        macro_rules! round {
            ($mode:ident) => {
                match const { P::TYPE as u8 } {
                    F32 => op!(_mm512_roundscale_ps::<{ $mode | _MM_FROUND_NO_EXC }>(a)),
                    _ => op!(_mm512_roundscale_pd::<{ $mode | _MM_FROUND_NO_EXC }>(a)),
                }
            };
        }
        match OP {
            SQRT => match const { P::TYPE as u8 } {
                F32 => op!(_mm512_sqrt_ps(a)),
                _ => op!(_mm512_sqrt_pd(a)),
            },
            FLOOR => round!(_MM_FROUND_TO_NEG_INF),
            CEIL => round!(_MM_FROUND_TO_POS_INF),
            TRUNC => round!(_MM_FROUND_TO_ZERO),
            ROUND_EVEN => round!(_MM_FROUND_TO_NEAREST_INT),
            COUNT_ONES => {
                let table = op!(_mm512_broadcast_i32x4(super::ONES_IN_NIBBLE));
                let nibble = Self::splat(15u8);
                let low = op!(_mm512_and_si512(a, nibble));
                let high = op!(_mm512_and_si512(op!(_mm512_srli_epi16::<4>(a)), nibble));
                let low = op!(_mm512_shuffle_epi8(table, low));
                let bytes = op!(_mm512_add_epi8(low, op!(_mm512_shuffle_epi8(table, high))));
                if const { size_of::<P>() == 8 } {
                    op!(_mm512_sad_epu8(bytes, Self::splat(0u8)))
                } else {
                    let pairs = op!(_mm512_maddubs_epi16(bytes, Self::splat(1u8)));
                    op!(_mm512_madd_epi16(pairs, Self::splat(1u16)))
                }
            }
            _ => match const { size_of::<P>() } {
                4 => op!(_mm512_lzcnt_epi32(a)),
                _ => op!(_mm512_lzcnt_epi64(a)),
            },
        }
    }

    #[inline(always)]
    fn fused<P: Prim>(a: Reg, b: Reg, c: Reg) -> Reg {
        match const { P::TYPE as u8 } {
            F32 => op!(_mm512_fmadd_ps(a, b, c)),
            _ => op!(_mm512_fmadd_pd(a, b, c)),
        }
    }

    #[inline(always)]
    fn multiply_halves(a: Reg, b: Reg) -> Reg {
        op!(_mm512_mul_epu32(a, b))
    }

    #[inline(always)]
    fn iota() -> Reg {
        op!(_mm512_setr_epi32(
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        ))
    }

    #[inline(always)]
    fn permute(a: Reg, index: Reg) -> Reg {
        op!(_mm512_permutexvar_epi32(index, a))
    }

    #[inline(always)]
    fn compare<const OP: u8, P: Prim>(a: Reg, b: Reg) -> u16 {
        macro_rules! by {
            ($float:ident, $integer:ident) => {
                match const { P::TYPE as u8 } {
                    F32 => call!(_mm512_cmp_ps_mask::<$float>(a, b)),
                    F64 => call!(_mm512_cmp_pd_mask::<$float>(a, b)) as u16,
                    I32 => call!(_mm512_cmp_epi32_mask::<$integer>(a, b)),
                    U32 => call!(_mm512_cmp_epu32_mask::<$integer>(a, b)),
                    I64 => call!(_mm512_cmp_epi64_mask::<$integer>(a, b)) as u16,
                    _ => call!(_mm512_cmp_epu64_mask::<$integer>(a, b)) as u16,
                }
            };
        }
        match OP {
            LT => by!(_CMP_LT_OQ, _MM_CMPINT_LT),
            LE => by!(_CMP_LE_OQ, _MM_CMPINT_LE),
            GT => by!(_CMP_GT_OQ, _MM_CMPINT_NLE),
            GE => by!(_CMP_GE_OQ, _MM_CMPINT_NLT),
            EQ => by!(_CMP_EQ_OQ, _MM_CMPINT_EQ),
            _ => by!(_CMP_NEQ_UQ, _MM_CMPINT_NE),
        }
    }

    #[inline(always)]
    fn select<P: Prim>(flags: u16, a: Reg, b: Reg) -> Reg {
        match const { P::TYPE as u8 } {
            F32 => op!(_mm512_mask_blend_ps(flags, b, a)),
            F64 => op!(_mm512_mask_blend_pd(flags as u8, b, a)),
            I32 | U32 => op!(_mm512_mask_blend_epi32(flags, b, a)),
            _ => op!(_mm512_mask_blend_epi64(flags as u8, b, a)),
        }
    }

    #[inline(always)]
    fn logic<const OP: u8>(a: u16, b: u16) -> u16 {
        u16::binary::<OP>(a, b)
    }

    #[inline(always)]
    fn pack(low: u16, high: u16) -> u16 {
        high << 8 | low
    }

    #[inline(always)]
    fn unpack(flags: u16, high: bool) -> u16 {
        if high { flags >> 8 } else { flags & 0xff }
    }

    #[inline(always)]
    fn to_bits(flags: u16) -> u32 {
        flags as u32
    }

    #[inline(always)]
    fn from_bits(bits: u32) -> u16 {
        bits as u16
    }

    #[inline(always)]
    unsafe fn stream(to: *mut Reg, a: Reg) {
        call!(_mm512_stream_si512(to, a))
    }

    #[inline(always)]
    unsafe fn load_masked<P: Prim>(flags: u16, from: *const P) -> Reg {
        match const { size_of::<P>() } {
            4 => op!(_mm512_maskz_loadu_ps(flags, from)),
            _ => op!(_mm512_maskz_loadu_pd(flags as u8, from)),
        }
    }

    #[inline(always)]
    unsafe fn store_masked<P: Prim>(flags: u16, to: *mut P, a: Reg) {
        match const { size_of::<P>() } {
            4 => call!(_mm512_mask_storeu_ps(to, flags, a)),
            _ => call!(_mm512_mask_storeu_pd(to, flags as u8, a)),
        }
    }

    #[inline(always)]
    unsafe fn load_small<P: Prim, const W: usize>(mask: &Mask, from: *const P) -> [P; W] {
        let bits = Avx512::<W>::to_bits(mask);
        leaf!(|bits, from| assemble!([P; W], Small, |k| {
            let from = from.wrapping_byte_add(16 * k);
            match const { size_of::<P>() } {
                1 => call!(_mm_maskz_loadu_epi8((bits >> (16 * k)) as u16, from)),
                _ => call!(_mm_maskz_loadu_epi16((bits >> (8 * k)) as u8, from)),
            }
        }))
    }

    #[inline(always)]
    unsafe fn store_small<P: Prim, const W: usize>(mask: &Mask, to: *mut P, a: &[P; W]) {
        let bits = Avx512::<W>::to_bits(mask);
        leaf!(|bits, to, a| each!(size_of::<[P; W]>() / 16, |k| {
            let (to, a): (_, Small) = (to.wrapping_byte_add(16 * k), piece(a, k));
            match const { size_of::<P>() } {
                1 => call!(_mm_mask_storeu_epi8(to, (bits >> (16 * k)) as u16, a)),
                _ => call!(_mm_mask_storeu_epi16(to, (bits >> (8 * k)) as u8, a)),
            }
        }))
    }

    #[inline(always)]
    unsafe fn gather<P: Prim, const W: usize>(
        mask: &Mask,
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W] {
        if const { size_of::<P>() < 4 } {
            // SAFETY: the contract is the same.
            return unsafe { Avx512::<W>::gather_lanewise(mask, base, index, size) };
        }
        let offset = &Avx512::<W>::binary::<MUL, usize>(index, &Avx512::<W>::splat(size));
        leaf!(|mask, base, offset| assemble!([P; W], Reg, |k| {
            let (flags, zero) = (flags_of::<S, P, W>(mask, k), Self::splat(0u32));
            if const { size_of::<P>() == 8 } {
                let offset: Reg = piece(offset, k);
                op!(_mm512_mask_i64gather_epi64::<1>(
                    zero,
                    flags as u8,
                    offset,
                    base
                ))
            } else {
                let (zero, [first, last]) = (half(zero, false), flags.to_le_bytes());
                let (low, high): (Reg, Reg) = (piece(offset, 2 * k), piece(offset, 2 * k + 1));
                join(
                    call!(_mm512_mask_i64gather_epi32::<1>(zero, first, low, base)),
                    call!(_mm512_mask_i64gather_epi32::<1>(zero, last, high, base)),
                )
            }
        }))
    }

    #[inline(always)]
    unsafe fn scatter<P: Prim, const W: usize>(
        mask: &Mask,
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    ) {
        if const { size_of::<P>() < 4 } {
            // SAFETY: the contract is the same.
            return unsafe { Avx512::<W>::scatter_lanewise(mask, base, index, size, a) };
        }
        let offset = &Avx512::<W>::binary::<MUL, usize>(index, &Avx512::<W>::splat(size));
        // Where an instruction's lanes meet, it writes the lowest first.
        leaf!(((mask, base), offset, a), |(mask, base), offset, a| {
            each!(W / 8, |k| {
                let flags = flags_of::<S, u64, W>(mask, k) as u8;
                let offset: Reg = piece(offset, k);
                if const { size_of::<P>() == 8 } {
                    let a: Reg = piece(a, k);
                    call!(_mm512_mask_i64scatter_epi64::<1>(base, flags, offset, a))
                } else {
                    let a = half(piece(a, k / 2), k % 2 == 1);
                    call!(_mm512_mask_i64scatter_epi32::<1>(base, flags, offset, a))
                }
            })
        })
    }
}

#[inline(always)]
pub fn half(a: Reg, high: bool) -> Half {
    match high {
        false => call!(_mm512_castsi512_si256(a)),
        true => call!(_mm512_extracti64x4_epi64::<1>(a)),
    }
}

#[inline(always)]
pub fn join(low: Half, high: Half) -> Reg {
    op!(_mm512_inserti64x4::<1>(
        op!(_mm512_castsi256_si512(low)),
        high
    ))
}
