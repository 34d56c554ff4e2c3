//! Plain arrays, which LLVM vectorises for whatever the target has.

use std::hint::select_unpredictable;

use super::Simd;
use super::lanewise::{self, lanes};
use crate::lang::prim::Prim;

const W: usize = 8;

/// The instructions that every processor of the target has.
#[derive(Clone, Copy, Debug)]
pub struct Baseline;

/// All ones in a set lane, which is what SSE2's and NEON's comparisons give.
type Mask = [i32; W];

impl Simd for Baseline {
    const WIDTH: usize = W;
    type Vector<P: Prim> = [P; W];
    type Mask = Mask;

    #[inline(never)]
    unsafe fn enter<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline]
    fn splat<P: Prim>(x: P) -> [P; W] {
        [x; W]
    }

    #[inline(always)]
    fn iota<P: Prim>() -> [P; W] {
        lanewise::iota()
    }

    #[inline(always)]
    fn binary<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        lanewise::binary::<OP, P, W>(a, b)
    }

    #[inline(always)]
    fn unary<const OP: u8, P: Prim>(a: &[P; W]) -> [P; W] {
        lanewise::unary::<OP, P, W>(a)
    }

    #[inline(always)]
    fn fused<P: Prim>(a: &[P; W], b: &[P; W], c: &[P; W]) -> [P; W] {
        lanewise::fused(a, b, c)
    }

    #[inline]
    fn compare<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> Mask {
        lanes!(0; W, |l| -(P::compare::<OP>(a[l], b[l]) as i32))
    }

    #[inline(always)]
    fn cast<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        lanewise::cast(a)
    }

    #[inline]
    fn reinterpret<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        lanes!(B::NIL; W, |l| B::from_word(a[l].to_word()))
    }

    #[inline]
    fn select<P: Prim>(mask: &Mask, a: &[P; W], b: &[P; W]) -> [P; W] {
        lanes!(P::NIL; W, |l| select_unpredictable(mask[l] != 0, a[l], b[l]))
    }

    #[inline]
    fn shift_down<const BY: usize, P: Prim>(a: &[P; W]) -> [P; W] {
        lanes!(P::NIL; W, |l| a[(l ^ BY) % W])
    }

    #[inline]
    fn mask_splat(x: bool) -> Mask {
        [-(x as i32); W]
    }

    #[inline(always)]
    fn mask_binary<const OP: u8>(a: &Mask, b: &Mask) -> Mask {
        lanewise::binary::<OP, i32, W>(a, b)
    }

    #[inline]
    fn mask_not(a: &Mask) -> Mask {
        lanes!(0; W, |l| !a[l])
    }

    #[inline]
    fn any(a: &Mask) -> bool {
        a[0] | a[1] | a[2] | a[3] | a[4] | a[5] | a[6] | a[7] != 0
    }

    #[inline]
    fn to_bits(a: &Mask) -> u32 {
        let b = lanes!(0; W, |l| a[l] as u32 & 1 << l);
        b[0] | b[1] | b[2] | b[3] | b[4] | b[5] | b[6] | b[7]
    }

    #[inline]
    fn from_bits(bits: u32) -> Mask {
        lanes!(0; W, |l| -((bits & 1 << l != 0) as i32))
    }

    #[inline]
    unsafe fn load<P: Prim>(from: *const P) -> [P; W] {
        // SAFETY: the caller vouches for every lane.
        unsafe { from.cast::<[P; W]>().read_unaligned() }
    }

    #[inline]
    unsafe fn store<P: Prim>(to: *mut P, a: &[P; W]) {
        // SAFETY: the caller vouches for every lane.
        unsafe { to.cast::<[P; W]>().write_unaligned(*a) }
    }

    #[inline(always)]
    unsafe fn store_streaming<P: Prim>(to: *mut P, a: &[P; W]) {
        // SAFETY: the contract is the same.
        unsafe { Self::store(to, a) }
    }

    #[inline(always)]
    fn fence() {}

    #[inline(always)]
    unsafe fn load_masked<P: Prim>(mask: &Mask, from: *const P) -> [P; W] {
        // SAFETY: the contract is the same.
        unsafe { lanewise::load_masked(Self::to_bits(mask), from) }
    }

    #[inline(always)]
    unsafe fn store_masked<P: Prim>(mask: &Mask, to: *mut P, a: &[P; W]) {
        // SAFETY: the contract is the same.
        unsafe { lanewise::store_masked(Self::to_bits(mask), to, a) }
    }

    #[inline(always)]
    unsafe fn load_strided<P: Prim>(from: *const P, step: usize) -> [P; W] {
        // SAFETY: the contract is the same.
        unsafe { lanewise::load_strided(from, step) }
    }

    #[inline(always)]
    unsafe fn gather<P: Prim>(
        mask: &Mask,
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W] {
        // SAFETY: the contract is the same.
        unsafe { lanewise::gather(Self::to_bits(mask), base, index, size) }
    }

    #[inline(always)]
    unsafe fn scatter<P: Prim>(
        mask: &Mask,
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    ) {
        // SAFETY: the contract is the same.
        unsafe { lanewise::scatter(Self::to_bits(mask), base, index, size, a) }
    }
}
