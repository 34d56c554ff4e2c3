//! Gathers and scatters by one load or store for each lane.
//!
//! Idle lanes are aimed at a spare element, so there is no branch to mispredict. With AVX2 this is
//! quicker than the gather instruction on AMD's processors, and on many of Intel's.

use std::mem::MaybeUninit;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::Vectors;
use super::cast::Conversions;
use super::registers::*;
use crate::cpu::simd::{Simd, zero};
use crate::lang::prim::*;

impl<S: Conversions, const W: usize> Vectors<S, W> {
    /// # Safety
    ///
    /// As for `Simd::gather`.
    #[inline(always)]
    pub(super) unsafe fn gather_lanewise<P: Prim>(
        mask: &S::Mask<W>,
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W] {
        let at = &Self::addresses(mask, base, index, size, zero());
        macro_rules! insert {
            ($piece:ty) => {
                leaf!(
                    |at| assemble!([P; W], $piece, |k| assemble!($piece, P, |l| {
                        let l = k * const { size_of::<$piece>() / size_of::<P>() } + l;
                        (*with_exposed_provenance::<Unaligned<P>>(lane::<S::Reg, _, W>(at, l))).0
                    }))
                )
            };
        }
        by_piece!(P, insert)
    }

    /// # Safety
    ///
    /// As for `Simd::scatter`.
    #[inline(always)]
    pub(super) unsafe fn scatter_lanewise<P: Prim>(
        mask: &S::Mask<W>,
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    ) {
        let mut spare = MaybeUninit::<P>::uninit();
        let at = &Self::addresses(mask, base, index, size, spare.as_mut_ptr());
        let a = &Self::copy(a);
        macro_rules! extract {
            ($piece:ty) => {
                leaf!(|at, a| each!(W, |l| {
                    let to =
                        with_exposed_provenance_mut::<Unaligned<P>>(lane::<S::Reg, _, W>(at, l));
                    (*to).0 = lane::<$piece, P, W>(a, l)
                }))
            };
        }
        by_piece!(P, extract)
    }

    #[inline(always)]
    fn addresses<P>(
        mask: &S::Mask<W>,
        base: *const P,
        index: &[usize; W],
        size: usize,
        spare: *const P,
    ) -> [usize; W] {
        let offset = Self::binary::<MUL, usize>(&Self::copy(index), &Self::splat(size));
        let own = Self::binary::<ADD, usize>(&offset, &Self::splat(base.expose_provenance()));
        Self::select(mask, &own, &Self::splat(spare.expose_provenance()))
    }
}
