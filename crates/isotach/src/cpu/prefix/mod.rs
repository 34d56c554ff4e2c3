//! Prefix sums of integers, which have the same bits in any order and so can take the fastest.
//!
//! The elements are cut into one run for each thread. [`PieceSums`] adds up all runs but the last,
//! in [`PIECES`] pieces each so that every thread helps, and [`PrefixSums`] then writes each run.
//! Lanes cannot shift values between items, so these two kernels are written by hand.

#[cfg(target_arch = "x86_64")]
mod x86;

use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut;

use crate::lang::body::{Body, Items};
use crate::lang::exec::Exec;
use crate::lang::ops::Number;
use crate::lang::prim::{ADD, SUB};
use crate::lang::reducer::{Discard, Sum};
use crate::lang::value::Val;
#[cfg(target_arch = "x86_64")]
use x86::in_vectors;

/// The pieces of a run.
pub const PIECES: usize = 8;

/// Takes the length of a piece, the input, and a sum for each item to write.
pub struct PieceSums<T>(PhantomData<T>);

/// Takes the length of a run, the pieces' sums, the output and, unless `IN_PLACE`, the input.
/// Reduces to the total.
pub struct PrefixSums<T, const INCLUSIVE: bool, const IN_PLACE: bool>(PhantomData<T>);

/// Defines a kernel that runs plain Rust, given the item and the first words of the argument block.
macro_rules! by_hand {
    (
        [$($generics:tt)*] $kernel:ty, $name:literal, $reduces:literal, $out:ty, $reducer:ty,
        $words:expr, $run:expr
    ) => {
        // SAFETY: an item writes only its own sum, or its own run.
        unsafe impl<$($generics)*> Body for $kernel {
            const NAME: &'static str = $name;
            const RANK: usize = 1;
            const TEAM: bool = false;
            const FAST_MATH: bool = false;
            const REDUCES: bool = $reduces;
            const CPU_ONLY: bool = true;

            type Out = $out;
            type Reducer = $reducer;

            unsafe fn run<E: Exec, I: Items<E, $out>>(cx: &mut E, items: I) -> I::Done {
                items.each(cx, |item, cx| {
                    // The tracer knows no item, and only asks whether the kernel is valid.
                    let Some(item) = E::known::<usize>(&item[0]) else {
                        return Ok(<$out>::default().__lift());
                    };
                    let mut words = [0; 8];
                    // SAFETY: the launcher has packed those words, as the kernel's type describes.
                    unsafe {
                        for (k, word) in words.iter_mut().enumerate().take($words) {
                            *word = E::known(&cx.word(k)).unwrap_or(0);
                        }
                        Ok($run(item, words).__lift())
                    }
                })
            }
        }
    };
}

by_hand!(
    [T: Number] PieceSums<T>, "scan_sums", false, (), Discard,
    6, add_piece::<T>
);
by_hand!(
    [T: Number, const INCLUSIVE: bool, const IN_PLACE: bool]
    PrefixSums<T, INCLUSIVE, IN_PLACE>,
    "scan_integers", true, T, Sum,
    if IN_PLACE { 6 } else { 8 }, write_run::<T, INCLUSIVE, IN_PLACE>
);

/// # Safety
///
/// `count` elements from element `first` of `address` can be read.
unsafe fn sum<T: Number>(address: usize, first: usize, count: usize) -> T {
    // There is no slice, since Python may have lent the elements and can still change them.
    let start = with_exposed_provenance_mut::<T>(address);
    // SAFETY: the element is one of those that can be read.
    let element = |k: usize| unsafe { start.add(first + k).read() };
    (0..count).map(element).fold(T::NIL, T::binary::<ADD>)
}

/// # Safety
///
/// The words are those of [`PieceSums`], and the item has a piece and a sum.
unsafe fn add_piece<T: Number>(item: usize, [_, piece, input, _, sums, ..]: [usize; 8]) {
    // SAFETY: the caller's promise.
    unsafe { *with_exposed_provenance_mut::<T>(sums).add(item) = sum(input, item * piece, piece) }
}

/// Returns the run's own sum.
///
/// # Safety
///
/// The words are those of [`PrefixSums`], the input is as long as the output, and the item has a run.
unsafe fn write_run<T: Number, const INCLUSIVE: bool, const IN_PLACE: bool>(
    item: usize,
    [_, run, sums, _, output, len, input, _]: [usize; 8],
) -> T {
    let (first, input) = (item * run, if IN_PLACE { output } else { input });
    let count = run.min(len - first);
    // SAFETY: the caller's promise. Each element is read before its place is written.
    unsafe {
        let [from, to] = [input, output].map(|at| with_exposed_provenance_mut::<T>(at).add(first));
        let before = sum::<T>(sums, 0, item * PIECES);
        let (done, mut total) = in_vectors::<T, INCLUSIVE>(from, to, count, before);
        for k in done..count {
            let next = T::binary::<ADD>(total, *from.add(k));
            *to.add(k) = if INCLUSIVE { next } else { total };
            total = next;
        }
        T::binary::<SUB>(total, before)
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn in_vectors<T: Number, const INCLUSIVE: bool>(
    _from: *const T,
    _to: *mut T,
    _count: usize,
    before: T,
) -> (usize, T) {
    (0, before)
}
