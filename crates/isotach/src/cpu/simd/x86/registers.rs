//! What an x86 instruction set does to one register, and the means to walk a vector's registers.
//!
//! Code here chooses with `match` on an integer constant or with `if const`. rustc never
//! instantiates the other arms of those, as it would for a `match` on an enum.

use crate::lang::prim::{Prim, Type};

pub const I8: u8 = Type::I8 as u8;
pub const I16: u8 = Type::I16 as u8;
pub const I32: u8 = Type::I32 as u8;
pub const I64: u8 = Type::I64 as u8;
pub const U8: u8 = Type::U8 as u8;
pub const U32: u8 = Type::U32 as u8;
pub const U64: u8 = Type::U64 as u8;
pub const F32: u8 = Type::F32 as u8;
pub const F64: u8 = Type::F64 as u8;

/// One instruction set's registers. `P` has 32 or 64 bits, unless a method says otherwise.
///
/// As with `Simd`, the methods are reached only through `enter`, so need not be `unsafe`.
pub trait Registers: Copy + 'static {
    /// A whole register, whatever its lanes hold.
    type Reg: Copy;
    /// A `bool` for each lane of a register. All zero bits are all false.
    type Flags: Copy;
    /// Begins with the `Flags` of each register of a `[u32; W]`.
    type Mask<const W: usize>: Copy;

    /// Calls `work`, compiled for this set.
    ///
    /// # Safety
    ///
    /// The processor has the set.
    unsafe fn enter<R>(work: impl FnOnce() -> R) -> R;
    /// As `enter`, but meant to be inlined. The arguments are not captured, since LLVM would then
    /// count reading them against inlining.
    ///
    /// # Safety
    ///
    /// The processor has the set.
    unsafe fn leaf<A, B, C, R>(a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R;

    /// `P` has any size.
    fn splat<P: Prim>(x: P) -> Self::Reg;
    /// Not `REM`, nor an integer `DIV`. A shift's count is in range. A float `MIN` or `MAX` gives
    /// `b` for a NaN or a tie.
    fn binary<const OP: u8, P: Prim>(a: Self::Reg, b: Self::Reg) -> Self::Reg;
    /// `SQRT` or a rounding of floats; `COUNT_ONES` or `LEADING_ZEROS` of integers.
    fn unary<const OP: u8, P: Prim>(a: Self::Reg) -> Self::Reg;
    /// `P` is a float.
    fn fused<P: Prim>(a: Self::Reg, b: Self::Reg, c: Self::Reg) -> Self::Reg;
    /// The whole products of the low halves of 64-bit lanes.
    fn multiply_halves(a: Self::Reg, b: Self::Reg) -> Self::Reg;
    /// Each 32-bit lane's number. LLVM does not always see through a table of them.
    fn iota() -> Self::Reg;
    /// Each 32-bit lane of the result is the lane of `a` that `index` names.
    fn permute(a: Self::Reg, index: Self::Reg) -> Self::Reg;

    fn compare<const OP: u8, P: Prim>(a: Self::Reg, b: Self::Reg) -> Self::Flags;
    fn select<P: Prim>(flags: Self::Flags, a: Self::Reg, b: Self::Reg) -> Self::Reg;
    /// `AND`, `OR` or `XOR`.
    fn logic<const OP: u8>(a: Self::Flags, b: Self::Flags) -> Self::Flags;
    /// The flags of two registers of 64-bit lanes, as those of one of 32-bit lanes.
    fn pack(low: Self::Flags, high: Self::Flags) -> Self::Flags;
    /// The inverse of `pack`. The result is fit only for `select` and for memory accesses.
    fn unpack(flags: Self::Flags, high: bool) -> Self::Flags;
    /// A bit for each 32-bit lane.
    fn to_bits(flags: Self::Flags) -> u32;
    /// Ignores the bits beyond a register's 32-bit lanes.
    fn from_bits(bits: u32) -> Self::Flags;

    /// # Safety
    ///
    /// `to` is aligned and can be written, and a fence comes before it is next touched.
    unsafe fn stream(to: *mut Self::Reg, a: Self::Reg);
    /// # Safety
    ///
    /// As for `Simd::load_masked`.
    unsafe fn load_masked<P: Prim>(flags: Self::Flags, from: *const P) -> Self::Reg;
    /// # Safety
    ///
    /// As for `Simd::store_masked`.
    unsafe fn store_masked<P: Prim>(flags: Self::Flags, to: *mut P, a: Self::Reg);
    /// `P` has 8 or 16 bits.
    ///
    /// # Safety
    ///
    /// As for `Simd::load_masked`.
    unsafe fn load_small<P: Prim, const W: usize>(mask: &Self::Mask<W>, from: *const P) -> [P; W];
    /// `P` has 8 or 16 bits.
    ///
    /// # Safety
    ///
    /// As for `Simd::store_masked`.
    unsafe fn store_small<P: Prim, const W: usize>(mask: &Self::Mask<W>, to: *mut P, a: &[P; W]);
    /// `P` has any size.
    ///
    /// # Safety
    ///
    /// As for `Simd::gather`.
    unsafe fn gather<P: Prim, const W: usize>(
        mask: &Self::Mask<W>,
        base: *const P,
        index: &[usize; W],
        size: usize,
    ) -> [P; W];
    /// `P` has any size.
    ///
    /// # Safety
    ///
    /// As for `Simd::scatter`.
    unsafe fn scatter<P: Prim, const W: usize>(
        mask: &Self::Mask<W>,
        base: *mut P,
        index: &[usize; W],
        size: usize,
        a: &[P; W],
    );
}

/// Vectors of 8- and 16-bit lanes may not fill a register, so are always handled in these pieces.
pub type Small = std::arch::x86_64::__m128i;

#[repr(C, packed)]
pub struct Unaligned<T>(pub T);

/// Piece `k` of an array of numbers or of a mask, as a register or as flags.
///
/// A vector stays in registers only if LLVM sees it read and written in the same pieces throughout.
#[inline(always)]
pub fn piece<Piece: Copy, Whole>(whole: &Whole, k: usize) -> Piece {
    assert!(k < const { size_of::<Whole>() / size_of::<Piece>() });
    // SAFETY: it is in range, both types are plain numbers, and a packed read needs no alignment.
    unsafe { (*(whole as *const Whole as *const Unaligned<Piece>).add(k)).0 }
}

/// Lane `l` of a vector that is handled in pieces of type `Piece`.
#[inline(always)]
pub fn lane<Piece: Copy, P: Prim, const W: usize>(a: &[P; W], l: usize) -> P {
    let lanes = const { size_of::<Piece>() / size_of::<P>() };
    piece(&piece::<Piece, _>(a, l / lanes), l % lanes)
}

/// Expands `$body!` with the type of the pieces that a vector of `$lane` is handled in.
macro_rules! by_piece {
    ($lane:ty, $body:ident) => {
        if const { size_of::<$lane>() < 4 } {
            $body!(Small)
        } else {
            $body!(S::Reg)
        }
    };
}

/// Runs `$body` for each `$k` below a constant. A `for` loop would instantiate an iterator.
macro_rules! each {
    ($count:expr, |$k:ident| $body:expr) => {{
        let mut $k = 0;
        while $k < const { $count } {
            $body;
            $k += 1;
        }
    }};
}

/// The `$whole`, an array of numbers or a mask, with these first pieces and the rest zero.
macro_rules! assemble {
    ($whole:ty, $piece:ty, |$k:ident| $value:expr) => {
        assemble!(
            $whole,
            $piece,
            size_of::<$whole>() / size_of::<$piece>(),
            |$k| $value
        )
    };
    ($whole:ty, $piece:ty, $count:expr, |$k:ident| $value:expr) => {{
        let mut out = if const { $count * size_of::<$piece>() < size_of::<$whole>() } {
            std::mem::MaybeUninit::<$whole>::zeroed()
        } else {
            std::mem::MaybeUninit::<$whole>::uninit()
        };
        let pieces = &raw mut out as *mut $crate::cpu::simd::x86::registers::Unaligned<$piece>;
        each!($count, |$k| {
            let value: $piece = $value;
            #[allow(unused_unsafe)]
            // SAFETY: the pieces lie within the whole.
            unsafe {
                (*pieces.add($k)).0 = value
            }
        });
        #[allow(unused_unsafe)]
        // SAFETY: every byte has been written, and any bits are a valid number.
        let whole = unsafe { out.assume_init() };
        whole
    }};
}

/// Calls an intrinsic on the bits of its arguments, whatever lanes their types claim.
macro_rules! call {
    ($name:ident $(::<$constant:tt>)? ($($argument:expr),*)) => {{
        #[allow(unused_unsafe, unnecessary_transmutes, clippy::useless_transmute)]
        #[allow(clippy::missing_transmute_annotations)]
        // SAFETY: the processor has the set (see `Registers`), and any bits are a valid register.
        // An intrinsic that takes a pointer is called only by a method that is itself `unsafe`.
        let out = unsafe { $name $(::<$constant>)? ($(std::mem::transmute($argument)),*) };
        out
    }};
}

/// As `call!`, for an intrinsic whose result fills the `Reg` that is in scope.
macro_rules! op {
    ($($call:tt)*) => {{
        let out = call!($($call)*);
        #[allow(unused_unsafe, clippy::missing_transmute_annotations, clippy::useless_transmute)]
        // SAFETY: any bits are a valid register.
        let out: Reg = unsafe { std::mem::transmute(out) };
        out
    }};
}

/// Evaluates `$body` in a small function with the features of `S`, which may inline intrinsics.
/// LLVM unrolls and tidies that function once, however often a kernel uses it.
macro_rules! leaf {
    (|$a:ident| $body:expr) => {
        leaf!(($a, (), ()), |$a, (), ()| $body)
    };
    (|$a:ident, $b:ident| $body:expr) => {
        leaf!(($a, $b, ()), |$a, $b, ()| $body)
    };
    (|$a:ident, $b:ident, $c:ident| $body:expr) => {
        leaf!(($a, $b, $c), |$a, $b, $c| $body)
    };
    (($($argument:expr),*), |$($name:pat_param),*| $body:expr) => {
        // SAFETY: the processor has the set (see `Registers`). A body that touches memory through
        // a pointer is in an `unsafe` function, whose caller vouches for that pointer.
        unsafe { S::leaf($($argument,)* #[inline(always)] |$($name),*| $body) }
    };
}

/// Implements `enter` and `leaf`.
macro_rules! features {
    ($features:literal) => {
        #[inline]
        #[target_feature(enable = $features)]
        unsafe fn enter<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        #[inline]
        #[target_feature(enable = $features)]
        unsafe fn leaf<A, B, C, R>(a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
            work(a, b, c)
        }
    };
}

/// How many lanes of `P` a register holds.
pub const fn lanes_in<S: Registers, P>() -> usize {
    size_of::<S::Reg>() / size_of::<P>()
}

/// The flags that go with register `k` of a vector of `P`.
#[inline(always)]
pub fn flags_of<S: Registers, P, const W: usize>(mask: &S::Mask<W>, k: usize) -> S::Flags {
    if const { size_of::<P>() == 8 } {
        S::unpack(piece(mask, k / 2), k % 2 == 1)
    } else {
        piece(mask, k)
    }
}
