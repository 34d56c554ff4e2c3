//! Operations done one lane at a time: all of `Baseline`, and what the other sets have no
//! instruction for.
//!
//! They are `#[inline]`, not `#[inline(always)]`, so that LLVM unrolls each once and not at each use.

use crate::lang::prim::Prim;

/// The array of `$lane` for each `$l`. `array::from_fn` would cost several instances at each use.
macro_rules! lanes {
    ($fill:expr; $width:expr, |$l:ident| $lane:expr) => {{
        let mut out = [$fill; $width];
        let mut $l = 0;
        while $l < $width {
            out[$l] = $lane;
            $l += 1;
        }
        out
    }};
}
pub(super) use lanes;

#[inline]
pub fn iota<P: Prim, const W: usize>() -> [P; W] {
    lanes!(P::NIL; W, |l| P::from_unsigned(l as u64))
}

#[inline]
pub fn binary<const OP: u8, P: Prim, const W: usize>(a: &[P; W], b: &[P; W]) -> [P; W] {
    lanes!(P::NIL; W, |l| P::binary::<OP>(a[l], b[l]))
}

#[inline]
pub fn unary<const OP: u8, P: Prim, const W: usize>(a: &[P; W]) -> [P; W] {
    lanes!(P::NIL; W, |l| P::unary::<OP>(a[l]))
}

#[inline]
pub fn fused<P: Prim, const W: usize>(a: &[P; W], b: &[P; W], c: &[P; W]) -> [P; W] {
    lanes!(P::NIL; W, |l| P::fused(a[l], b[l], c[l]))
}

#[inline]
pub fn cast<A: Prim, B: Prim, const W: usize>(a: &[A; W]) -> [B; W] {
    lanes!(B::NIL; W, |l| a[l].cast())
}

/// # Safety
///
/// As for `Simd::load_strided`.
#[inline]
pub unsafe fn load_strided<P: Prim, const W: usize>(from: *const P, step: usize) -> [P; W] {
    lanes!(P::NIL; W, |l| {
        // SAFETY: the caller vouches for every lane.
        unsafe { from.wrapping_byte_add(l.wrapping_mul(step)).read_unaligned() }
    })
}

/// # Safety
///
/// As for `Simd::load_masked`, with a bit for each lane.
#[inline]
pub unsafe fn load_masked<P: Prim, const W: usize>(bits: u32, from: *const P) -> [P; W] {
    lanes!(P::NIL; W, |l| match bits >> l & 1 {
        0 => P::NIL,
        // SAFETY: the caller vouches for the set lanes.
        _ => unsafe { from.wrapping_add(l).read_unaligned() },
    })
}

/// # Safety
///
/// As for `Simd::store_masked`, with a bit for each lane.
#[inline]
pub unsafe fn store_masked<P: Prim, const W: usize>(mut bits: u32, to: *mut P, a: &[P; W]) {
    while bits != 0 {
        let l = bits.trailing_zeros() as usize % W;
        // SAFETY: the caller vouches for the set lanes.
        unsafe { to.wrapping_add(l).write_unaligned(a[l]) };
        bits &= bits - 1;
    }
}

/// # Safety
///
/// As for `Simd::gather`, with a bit for each lane.
#[inline]
pub unsafe fn gather<P: Prim, const W: usize>(
    bits: u32,
    base: *const P,
    index: &[usize; W],
    size: usize,
) -> [P; W] {
    lanes!(P::NIL; W, |l| match bits >> l & 1 {
        0 => P::NIL,
        // SAFETY: the caller vouches for the set lanes.
        _ => unsafe { base.wrapping_byte_add(index[l].wrapping_mul(size)).read_unaligned() },
    })
}

/// # Safety
///
/// As for `Simd::scatter`, with a bit for each lane.
#[inline]
pub unsafe fn scatter<P: Prim, const W: usize>(
    mut bits: u32,
    base: *mut P,
    index: &[usize; W],
    size: usize,
    a: &[P; W],
) {
    while bits != 0 {
        let l = bits.trailing_zeros() as usize % W;
        let to = base.wrapping_byte_add(index[l].wrapping_mul(size));
        // SAFETY: the caller vouches for the set lanes.
        unsafe { to.write_unaligned(a[l]) };
        bits &= bits - 1;
    }
}
