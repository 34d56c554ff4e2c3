//! Vectors of `WIDTH` numbers, for each instruction set.

mod baseline;
mod isa;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use baseline::Baseline;
pub use isa::Isa;
#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512};

use crate::lang::prim::Prim;

/// The baseline stands in for AVX2 on this target.
#[cfg(not(target_arch = "x86_64"))]
pub type Avx2<const W: usize = 16> = Baseline;
/// The baseline stands in for AVX-512 on this target.
#[cfg(not(target_arch = "x86_64"))]
pub type Avx512<const W: usize = 32> = Baseline;

/// An instruction set at one width. Each operation means, lane by lane, what [`Prim`]'s does.
///
/// The implementing types are private to the library, and only code reached through
/// [`Simd::enter`] calls their methods. That is why those need not be `unsafe`.
#[allow(missing_docs)]
pub trait Simd: Copy + 'static {
    /// The lanes: a power of two, at most 32.
    const WIDTH: usize;
    /// Laid out as `[P; WIDTH]`.
    type Vector<P: Prim>: Copy + AsRef<[P]> + AsMut<[P]>;
    /// A `bool` for each lane.
    type Mask: Copy;

    /// Calls `work` in a function of its own, compiled for this instruction set and never inlined.
    ///
    /// # Safety
    ///
    /// The processor has the instruction set.
    unsafe fn enter<R>(work: impl FnOnce() -> R) -> R;

    fn splat<P: Prim>(x: P) -> Self::Vector<P>;
    /// 0, 1, 2 and so on.
    fn iota<P: Prim>() -> Self::Vector<P>;
    fn binary<const OP: u8, P: Prim>(a: &Self::Vector<P>, b: &Self::Vector<P>) -> Self::Vector<P>;
    fn unary<const OP: u8, P: Prim>(a: &Self::Vector<P>) -> Self::Vector<P>;
    fn fused<P: Prim>(
        a: &Self::Vector<P>,
        b: &Self::Vector<P>,
        c: &Self::Vector<P>,
    ) -> Self::Vector<P>;
    fn compare<const OP: u8, P: Prim>(a: &Self::Vector<P>, b: &Self::Vector<P>) -> Self::Mask;
    /// `as`.
    fn cast<A: Prim, B: Prim>(a: &Self::Vector<A>) -> Self::Vector<B>;
    /// The same bits as another type of the same size.
    fn reinterpret<A: Prim, B: Prim>(a: &Self::Vector<A>) -> Self::Vector<B>;
    /// `a` where the mask is set, and `b` elsewhere.
    fn select<P: Prim>(
        mask: &Self::Mask,
        a: &Self::Vector<P>,
        b: &Self::Vector<P>,
    ) -> Self::Vector<P>;
    /// Lane `l < BY` of the result is lane `l + BY` of `a`; the others hold some lane of `a`.
    /// `BY` is a power of two. If it is not below `WIDTH`, the result is `a`.
    fn shift_down<const BY: usize, P: Prim>(a: &Self::Vector<P>) -> Self::Vector<P>;

    fn mask_splat(x: bool) -> Self::Mask;
    /// `AND`, `OR` or `XOR`.
    fn mask_binary<const OP: u8>(a: &Self::Mask, b: &Self::Mask) -> Self::Mask;
    fn mask_not(a: &Self::Mask) -> Self::Mask;
    fn any(a: &Self::Mask) -> bool;
    /// Bit `l` is lane `l`.
    fn to_bits(a: &Self::Mask) -> u32;
    /// Ignores bits from `WIDTH` up.
    fn from_bits(bits: u32) -> Self::Mask;

    /// # Safety
    ///
    /// `WIDTH` elements can be read at `from`, which need not be aligned.
    unsafe fn load<P: Prim>(from: *const P) -> Self::Vector<P>;
    /// # Safety
    ///
    /// `WIDTH` elements can be written at `to`, which need not be aligned.
    unsafe fn store<P: Prim>(to: *mut P, a: &Self::Vector<P>);
    /// As `store`, but bypasses the cache where the set, the type and the alignment allow.
    ///
    /// # Safety
    ///
    /// As for `store`, and [`Simd::fence`] is called before the elements are next touched.
    unsafe fn store_streaming<P: Prim>(to: *mut P, a: &Self::Vector<P>);
    fn fence();
    /// Idle lanes give zero and touch no memory.
    ///
    /// # Safety
    ///
    /// The element of each set lane can be read. `from` itself may lie outside the allocation.
    unsafe fn load_masked<P: Prim>(mask: &Self::Mask, from: *const P) -> Self::Vector<P>;
    /// Idle lanes touch no memory.
    ///
    /// # Safety
    ///
    /// The element of each set lane can be written. `to` itself may lie outside the allocation.
    unsafe fn store_masked<P: Prim>(mask: &Self::Mask, to: *mut P, a: &Self::Vector<P>);
    /// Reads lane `l` at `l * step` bytes from `from`, wrapping.
    ///
    /// # Safety
    ///
    /// Each of those elements can be read.
    unsafe fn load_strided<P: Prim>(from: *const P, step: usize) -> Self::Vector<P>;
    /// Reads each set lane at `index * size` bytes from `base`, wrapping. Idle lanes give zero.
    /// `size` is a constant at the call site, and most often the size of `P`.
    ///
    /// # Safety
    ///
    /// The element of each set lane can be read.
    unsafe fn gather<P: Prim>(
        mask: &Self::Mask,
        base: *const P,
        index: &Self::Vector<usize>,
        size: usize,
    ) -> Self::Vector<P>;
    /// The inverse of `gather`. Where lanes meet, the highest wins.
    ///
    /// # Safety
    ///
    /// The element of each set lane can be written.
    unsafe fn scatter<P: Prim>(
        mask: &Self::Mask,
        base: *mut P,
        index: &Self::Vector<usize>,
        size: usize,
        a: &Self::Vector<P>,
    );
}

/// Where the idle lanes of a gather read.
#[inline(always)]
fn zero<P: Prim>() -> *const P {
    const { &0u64 as *const u64 as *const P }
}
