//! AVX2 and AVX-512: vectors of several registers, walked one register at a time.
//!
//! Kernel code has no target features until it is inlined into [`Simd::enter`], and so cannot
//! inline an intrinsic. Each operation is therefore a `leaf!`: one call, to a function that has the
//! features and is small enough for LLVM to inline there.

#[macro_use]
mod registers;

mod arithmetic;
mod avx2;
mod avx2_cast;
mod avx512;
mod avx512_cast;
mod cast;
mod divide;
mod indexed;

use std::marker::PhantomData;

use self::cast::Conversions;
use self::registers::*;
use super::Simd;
use crate::lang::prim::*;

/// AVX2, at a width of 16 or 32.
pub type Avx2<const W: usize = 16> = Vectors<avx2::Ymm, W>;
/// AVX-512, at a width of 16 or 32.
pub type Avx512<const W: usize = 32> = Vectors<avx512::Zmm, W>;

/// Vectors of `W` lanes, in the registers of `S`.
#[derive(Clone, Copy, Debug)]
pub struct Vectors<S, const W: usize>(PhantomData<S>);

const ONES_IN_NIBBLE: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];

/// The mask whose flags for register `$k` of 32-bit lanes are `$flags`.
macro_rules! mask {
    (|$k:ident| $flags:expr) => {
        assemble!(S::Mask<W>, S::Flags, W / lanes_in::<S, u32>(), |$k| $flags)
    };
}

impl<S: Conversions, const W: usize> Vectors<S, W> {
    /// A copy to hand to a call that may not be inlined, such as a large leaf in cold code.
    /// The original can then stay in registers.
    #[inline(always)]
    fn copy<P: Prim>(a: &[P; W]) -> [P; W] {
        Self::reinterpret(a)
    }
}

impl<S: Conversions, const W: usize> Simd for Vectors<S, W> {
    const WIDTH: usize = W;
    type Vector<P: Prim> = [P; W];
    type Mask = S::Mask<W>;

    // Some versions of rustc drop `inline(never)` from a function that has target features.
    #[inline(never)]
    unsafe fn enter<R>(work: impl FnOnce() -> R) -> R {
        const { assert!(W == 16 || W == 32, "the width must be 16 or 32") };
        // SAFETY: the contract is the same.
        unsafe { S::enter(work) }
    }

    #[inline(always)]
    fn splat<P: Prim>(x: P) -> [P; W] {
        if const { size_of::<P>() < 4 } {
            leaf!(|x| assemble!([P; W], Small, |k| piece(&S::splat(x), 0)))
        } else {
            leaf!(|x| assemble!([P; W], S::Reg, |k| S::splat(x)))
        }
    }

    #[inline(always)]
    fn iota<P: Prim>() -> [P; W] {
        let step = const { lanes_in::<S, i32>() as i32 };
        Self::cast(&leaf!(|step| assemble!([i32; W], S::Reg, |k| {
            S::binary::<ADD, i32>(S::iota(), S::splat(k as i32 * step))
        })))
    }

    #[inline(always)]
    fn binary<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        if const { P::TYPE.is_float() } {
            Self::float_binary::<OP, P>(a, b)
        } else {
            Self::integer_binary::<OP, P>(a, b)
        }
    }

    #[inline(always)]
    fn unary<const OP: u8, P: Prim>(a: &[P; W]) -> [P; W] {
        if const { P::TYPE.is_float() } {
            Self::float_unary::<OP, P>(a)
        } else {
            Self::integer_unary::<OP, P>(a)
        }
    }

    #[inline(always)]
    fn fused<P: Prim>(a: &[P; W], b: &[P; W], c: &[P; W]) -> [P; W] {
        if const { !P::TYPE.is_float() } {
            return Self::binary::<ADD, P>(&Self::binary::<MUL, P>(a, b), c);
        }
        leaf!(|a, b, c| assemble!([P; W], S::Reg, |k| {
            S::fused::<P>(piece(a, k), piece(b, k), piece(c, k))
        }))
    }

    #[inline(always)]
    fn compare<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> S::Mask<W> {
        match const { size_of::<P>() } {
            4 => leaf!(|a, b| mask!(|k| S::compare::<OP, P>(piece(a, k), piece(b, k)))),
            8 => leaf!(|a, b| mask!(|k| S::pack(
                S::compare::<OP, P>(piece(a, 2 * k), piece(b, 2 * k)),
                S::compare::<OP, P>(piece(a, 2 * k + 1), piece(b, 2 * k + 1)),
            ))),
            _ => leaf!(|a, b| mask!(|k| S::compare::<OP, i32>(S::widen(a, k), S::widen(b, k)))),
        }
    }

    #[inline(always)]
    fn cast<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        Self::convert(a)
    }

    #[inline(always)]
    fn reinterpret<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        if const { size_of::<A>() != size_of::<B>() } {
            unreachable!("only types of one size are reinterpreted");
        }
        // SAFETY: the arrays have the same size, and any bits are a valid `B`.
        unsafe { Self::load(a as *const [A; W] as *const B) }
    }

    #[inline(always)]
    fn select<P: Prim>(mask: &S::Mask<W>, a: &[P; W], b: &[P; W]) -> [P; W] {
        if const { size_of::<P>() < 4 } {
            return Self::cast(&Self::select::<i32>(mask, &Self::cast(a), &Self::cast(b)));
        }
        leaf!(|mask, a, b| assemble!([P; W], S::Reg, |k| {
            S::select::<P>(flags_of::<S, P, W>(mask, k), piece(a, k), piece(b, k))
        }))
    }

    #[inline(always)]
    fn shift_down<const BY: usize, P: Prim>(a: &[P; W]) -> [P; W] {
        // Lane `l` takes lane `l ^ BY`.
        if const { BY >= W } {
            *a
        } else if const { size_of::<P>() < 4 } {
            Self::cast(&Self::shift_down::<BY, i32>(&Self::cast(a)))
        } else if const { BY >= lanes_in::<S, P>() } {
            leaf!(|a| assemble!([P; W], S::Reg, |k| {
                piece(a, k ^ const { BY / lanes_in::<S, P>() })
            }))
        } else {
            leaf!(|a| {
                let distance = S::splat(const { (BY * size_of::<P>() / 4) as i32 });
                let index = S::binary::<XOR, i32>(S::iota(), distance);
                assemble!([P; W], S::Reg, |k| S::permute(piece(a, k), index))
            })
        }
    }

    #[inline(always)]
    fn mask_splat(x: bool) -> S::Mask<W> {
        leaf!(|x| mask!(|k| S::from_bits((x as u32).wrapping_neg())))
    }

    #[inline(always)]
    fn mask_binary<const OP: u8>(a: &S::Mask<W>, b: &S::Mask<W>) -> S::Mask<W> {
        leaf!(|a, b| mask!(|k| S::logic::<OP>(piece(a, k), piece(b, k))))
    }

    #[inline(always)]
    fn mask_not(a: &S::Mask<W>) -> S::Mask<W> {
        leaf!(|a| mask!(|k| S::logic::<XOR>(piece(a, k), S::from_bits(u32::MAX))))
    }

    #[inline(always)]
    fn any(a: &S::Mask<W>) -> bool {
        leaf!(|a| {
            let mut seen = piece(a, 0);
            each!(W / lanes_in::<S, u32>(), |k| seen =
                S::logic::<OR>(seen, piece(a, k)));
            S::to_bits(seen) != 0
        })
    }

    #[inline(always)]
    fn to_bits(a: &S::Mask<W>) -> u32 {
        leaf!(|a| {
            let mut bits = 0;
            each!(W / lanes_in::<S, u32>(), |k| {
                bits |= S::to_bits(piece(a, k)) << (k * const { lanes_in::<S, u32>() })
            });
            bits
        })
    }

    #[inline(always)]
    fn from_bits(bits: u32) -> S::Mask<W> {
        leaf!(|bits| mask!(|k| S::from_bits(bits >> (k * const { lanes_in::<S, u32>() }))))
    }

    #[inline(always)]
    unsafe fn load<P: Prim>(from: *const P) -> [P; W] {
        macro_rules! read {
            ($piece:ty) => {
                leaf!(|from| assemble!([P; W], $piece, |k| {
                    (*(from as *const Unaligned<$piece>).add(k)).0
                }))
            };
        }
        by_piece!(P, read)
    }

    #[inline(always)]
    unsafe fn store<P: Prim>(to: *mut P, a: &[P; W]) {
        macro_rules! write {
            ($piece:ty) => {
                leaf!(
                    |to, a| each!(size_of::<[P; W]>() / size_of::<$piece>(), |k| {
                        (*(to as *mut Unaligned<$piece>).add(k)).0 = piece(a, k)
                    })
                )
            };
        }
        by_piece!(P, write)
    }

    #[inline(always)]
    unsafe fn store_streaming<P: Prim>(to: *mut P, a: &[P; W]) {
        if const { size_of::<P>() >= 4 } && to.addr().is_multiple_of(size_of::<S::Reg>()) {
            leaf!(|to, a| each!(W / lanes_in::<S, P>(), |k| {
                S::stream((to as *mut S::Reg).add(k), piece(a, k))
            }))
        } else {
            // SAFETY: the caller vouches for every lane.
            unsafe { Self::store(to, a) }
        }
    }

    #[inline(always)]
    fn fence() {
        // SAFETY: every x86-64 processor has SSE.
        unsafe { std::arch::x86_64::_mm_sfence() }
    }

    #[inline(always)]
    unsafe fn load_masked<P: Prim>(mask: &S::Mask<W>, from: *const P) -> [P; W] {
        if const { size_of::<P>() < 4 } {
            // SAFETY: the contract is the same.
            return unsafe { S::load_small(mask, from) };
        }
        leaf!(|mask, from| assemble!([P; W], S::Reg, |k| {
            let from = from.wrapping_byte_add(k * size_of::<S::Reg>());
            S::load_masked(flags_of::<S, P, W>(mask, k), from)
        }))
    }

    #[inline(always)]
    unsafe fn store_masked<P: Prim>(mask: &S::Mask<W>, to: *mut P, a: &[P; W]) {
        if const { size_of::<P>() < 4 } {
            // SAFETY: the contract is the same.
            return unsafe { S::store_small(mask, to, a) };
        }
        leaf!(|mask, to, a| each!(W / lanes_in::<S, P>(), |k| {
            let to = to.wrapping_byte_add(k * size_of::<S::Reg>());
            S::store_masked(flags_of::<S, P, W>(mask, k), to, piece(a, k))
        }))
    }

    #[inline(always)]
    unsafe fn load_strided<P: Prim>(from: *const P, step: usize) -> [P; W] {
        // Loads and insertions are no slower than a gather, and on many processors much quicker.
        macro_rules! insert {
            ($piece:ty) => {
                leaf!(|from, step| {
                    let mut next = from;
                    assemble!([P; W], $piece, |k| assemble!($piece, P, |l| {
                        let lane = (*(next as *const Unaligned<P>)).0;
                        next = next.wrapping_byte_add(step);
                        lane
                    }))
                })
            };
        }
        by_piece!(P, insert)
    }

    #[inline(always)]
    unsafe fn gather<P: Prim>(
        mask: &S::Mask<W>,
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W] {
        // SAFETY: the contract is the same.
        unsafe { S::gather(mask, base, index, size) }
    }

    #[inline(always)]
    unsafe fn scatter<P: Prim>(
        mask: &S::Mask<W>,
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    ) {
        // SAFETY: the contract is the same.
        unsafe { S::scatter(mask, base, index, size, a) }
    }
}
