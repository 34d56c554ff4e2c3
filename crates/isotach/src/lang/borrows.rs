//! Keeps a twin that is called from the host from handing out a borrow.
//!
//! A twin's slices have no lifetimes, and rustc has checked only the user's text. So a slice goes
//! back to the host only if it is part of the one that was in the same place. Any other must come
//! from the text, run as plain Rust.

use super::prim::Prim;
use super::scalar::Scalar;
use super::value::{V, Val, Visit};

/// Is shown the offset of each slice in a twin's value, and the size of its elements.
struct Slices<F>(F);

impl<F: FnMut(usize, usize)> Visit<Scalar> for Slices<F> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, _: usize, _: usize) {}
    #[inline(always)]
    fn bool(&mut self, _: usize, _: usize) {}
    #[inline(always)]
    fn slice(&mut self, rep: usize, size: usize) {
        self.0(rep, size);
    }
}

/// Whether a type has a slice in it.
#[inline(always)]
pub fn holds_slice<T: Val>() -> bool {
    let mut found = false;
    T::__leaves(&mut Slices(|_, _| found = true), 0, 0);
    found
}

/// Whether each slice in `new` is empty, or part of the one in the same place in `old`.
#[inline(always)]
pub fn only_narrows<T: Val>(old: &V<Scalar, T>, new: &V<Scalar, T>) -> bool {
    if const { T::STORABLE } {
        return true;
    }
    let address_and_length = |value: &V<Scalar, T>, rep: usize, size: usize| {
        // SAFETY: a slice lies at that offset, and starts with its memory, first element and length.
        let [memory, first, length] = unsafe {
            std::ptr::from_ref(value)
                .byte_add(rep)
                .cast::<[usize; 3]>()
                .read()
        };
        (memory + first * size, length)
    };
    let mut holds = true;
    let compare = |rep, size| {
        let (address, length) = address_and_length(new, rep, size);
        let (start, count) = address_and_length(old, rep, size);
        holds &= length == 0
            || length <= count && (start..=start + (count - length) * size).contains(&address);
    };
    T::__leaves(&mut Slices(compare), 0, 0);
    holds
}

/// Runs the text, which may return what it has captured.
#[inline(always)]
pub fn once<T>(text: impl FnOnce() -> T) -> T {
    text()
}

/// The twin's result, which has a kernel's bits, if its slices lie within the text's. Otherwise the
/// text's, whole: a mixture of the two could break what the type promises.
///
/// # Safety
///
/// `T` and `U` differ only in their lifetimes.
#[inline(always)]
pub unsafe fn vouched_for<T: Val, U: Val>(twin: &V<Scalar, T>, text: U) -> U {
    // SAFETY: the caller's promise. Each slice is part of one that has the lifetime of its place in `U`.
    unsafe {
        let twin = &*std::ptr::from_ref(twin).cast::<V<Scalar, U>>();
        match only_narrows(&text.__lift(), twin) {
            true => U::__lower(twin),
            false => text,
        }
    }
}

/// The end of a call that can neither keep its twin's work nor start again as plain Rust.
#[cold]
#[track_caller]
pub fn cannot_repeat(function: &str) -> ! {
    panic!(
        "on the host, `{function}` cannot both take a `&mut [T]` and point a slice elsewhere; do those in two functions"
    )
}
