//! Plain arrays, which LLVM vectorises for whatever the target has.
//!
//! Loops are `#[inline]`, not `#[inline(always)]`, so LLVM unrolls each once and not at each use.
//! No lane branches: a branch would stop the vectoriser.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use super::Simd;
use crate::lang::prim::{MAX, MIN, NE, Prim};

const W: usize = 8;

/// The instructions that every processor of the target has.
#[derive(Clone, Copy, Debug)]
pub struct Baseline;

/// All ones in a set lane, which is what SSE2's and NEON's comparisons give.
type Mask = [i32; W];

/// The array of `$lane` for each `$l`. `array::from_fn` would cost several instances at each use.
macro_rules! lanes {
    ($fill:expr, |$l:ident| $lane:expr) => {{
        let mut out = [$fill; W];
        let mut $l = 0;
        while $l < W {
            out[$l] = $lane;
            $l += 1;
        }
        out
    }};
}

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

    #[inline]
    fn iota<P: Prim>() -> [P; W] {
        lanes!(P::NIL, |l| P::from_unsigned(l as u64))
    }

    #[inline]
    fn binary<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> [P; W] {
        if const { P::TYPE.is_float() && (OP == MIN || OP == MAX) } {
            lanes!(P::NIL, |l| extreme::<OP, P>(a[l], b[l]))
        } else {
            lanes!(P::NIL, |l| P::binary::<OP>(a[l], b[l]))
        }
    }

    #[inline]
    fn unary<const OP: u8, P: Prim>(a: &[P; W]) -> [P; W] {
        lanes!(P::NIL, |l| P::unary::<OP>(a[l]))
    }

    #[inline]
    fn fused<P: Prim>(a: &[P; W], b: &[P; W], c: &[P; W]) -> [P; W] {
        lanes!(P::NIL, |l| P::fused(a[l], b[l], c[l]))
    }

    #[inline]
    fn compare<const OP: u8, P: Prim>(a: &[P; W], b: &[P; W]) -> Mask {
        lanes!(0, |l| -(P::compare::<OP>(a[l], b[l]) as i32))
    }

    #[inline]
    fn cast<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        lanes!(B::NIL, |l| a[l].cast())
    }

    #[inline]
    fn reinterpret<A: Prim, B: Prim>(a: &[A; W]) -> [B; W] {
        lanes!(B::NIL, |l| B::from_word(a[l].to_word()))
    }

    #[inline]
    fn select<P: Prim>(mask: &Mask, a: &[P; W], b: &[P; W]) -> [P; W] {
        lanes!(P::NIL, |l| select_unpredictable(mask[l] != 0, a[l], b[l]))
    }

    #[inline]
    fn shift_down<const BY: usize, P: Prim>(a: &[P; W]) -> [P; W] {
        lanes!(P::NIL, |l| a[(l ^ BY) % W])
    }

    #[inline]
    fn mask_splat(x: bool) -> Mask {
        [-(x as i32); W]
    }

    #[inline(always)]
    fn mask_binary<const OP: u8>(a: &Mask, b: &Mask) -> Mask {
        Self::binary::<OP, i32>(a, b)
    }

    #[inline]
    fn mask_not(a: &Mask) -> Mask {
        lanes!(0, |l| !a[l])
    }

    #[inline]
    fn any(a: &Mask) -> bool {
        a[0] | a[1] | a[2] | a[3] | a[4] | a[5] | a[6] | a[7] != 0
    }

    #[inline]
    fn to_bits(a: &Mask) -> u32 {
        let b = lanes!(0, |l| a[l] as u32 & 1 << l);
        b[0] | b[1] | b[2] | b[3] | b[4] | b[5] | b[6] | b[7]
    }

    #[inline]
    fn from_bits(bits: u32) -> Mask {
        lanes!(0, |l| -((bits & 1 << l != 0) as i32))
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
        // SAFETY: these indices name the elements that the caller vouches for.
        unsafe { Self::gather(mask, from, &Self::iota(), size_of::<P>()) }
    }

    #[inline(always)]
    unsafe fn store_masked<P: Prim>(mask: &Mask, to: *mut P, a: &[P; W]) {
        // SAFETY: these indices name the elements that the caller vouches for.
        unsafe { Self::scatter(mask, to, &Self::iota(), size_of::<P>(), a) }
    }

    #[inline(always)]
    unsafe fn load_strided<P: Prim>(from: *const P, step: usize) -> [P; W] {
        // SAFETY: these indices name the elements that the caller vouches for.
        unsafe { Self::gather(&[-1; W], from, &Self::iota(), step) }
    }

    #[inline]
    unsafe fn gather<P: Prim>(
        mask: &Mask,
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W] {
        lanes!(P::NIL, |l| {
            let own = base.wrapping_byte_add(index[l].wrapping_mul(size));
            // SAFETY: the caller vouches for the set lanes, and the others read a constant.
            unsafe { select_unpredictable(mask[l] != 0, own, super::zero()).read_unaligned() }
        })
    }

    #[inline]
    unsafe fn scatter<P: Prim>(
        mask: &Mask,
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    ) {
        let mut spare = MaybeUninit::uninit();
        for l in 0..W {
            let own = base.wrapping_byte_add(index[l].wrapping_mul(size));
            let to = select_unpredictable(mask[l] != 0, own, spare.as_mut_ptr());
            // SAFETY: the caller vouches for the set lanes, and the others write a local.
            unsafe { to.write_unaligned(a[l]) }
        }
    }
}

/// `MIN` or `MAX` of floats, without a branch.
#[inline(always)]
fn extreme<const OP: u8, P: Prim>(a: P, b: P) -> P {
    let (wins, tie) = match OP {
        MIN => (a < b, a.to_word() | b.to_word()),
        _ => (a > b, a.to_word() & b.to_word()),
    };
    let untied = select_unpredictable(wins | P::compare::<NE>(b, b), a, b);
    select_unpredictable(a == b, P::from_word(tie), untied)
}
