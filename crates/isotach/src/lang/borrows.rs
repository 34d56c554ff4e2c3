//! Keeps a twin that is called from the host from handing out a borrow.
//!
//! A twin's slices have no lifetimes, and rustc has checked only the user's text. So a slice goes
//! back to the host only if it is part of the one that was in the same place. Any other must come
//! from the text, run as plain Rust.

use super::prim::Prim;
use super::scalar::Scalar;
use super::value::{V, Val, Visit};

/// Is shown the offset of each slice in a twin's value.
struct Slices<F>(F);

impl<F: FnMut(usize)> Visit<Scalar> for Slices<F> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, _: usize, _: usize) {}
    #[inline(always)]
    fn bool(&mut self, _: usize, _: usize) {}
    #[inline(always)]
    fn slice(&mut self, rep: usize) {
        self.0(rep);
    }
}

/// Whether a type has a slice in it.
#[inline(always)]
pub fn holds_slice<T: Val>() -> bool {
    let mut found = false;
    T::__leaves(&mut Slices(|_| found = true), 0, 0);
    found
}

/// Whether each slice in `new` is empty, or part of the one in the same place in `old`.
#[inline(always)]
pub fn only_narrows<T: Val>(old: &V<Scalar, T>, new: &V<Scalar, T>) -> bool {
    if const { T::STORABLE } {
        return true;
    }
    let parts = |value: &V<Scalar, T>, rep: usize| {
        // SAFETY: a slice lies at that offset, and starts with its memory, first element and length.
        unsafe {
            std::ptr::from_ref(value)
                .byte_add(rep)
                .cast::<[usize; 3]>()
                .read()
        }
    };
    let mut holds = true;
    let compare = |rep| {
        let ([memory, first, length], [whole, start, count]) = (parts(new, rep), parts(old, rep));
        holds &=
            length == 0 || memory == whole && start <= first && first + length <= start + count;
    };
    T::__leaves(&mut Slices(compare), 0, 0);
    holds
}

/// Runs the text, which may return what it has captured.
#[inline(always)]
pub fn once<T>(text: impl FnOnce() -> T) -> T {
    text()
}

/// The twin's result, which has a kernel's bits, with the slices of the text's.
///
/// # Safety
///
/// `T` and `U` differ only in their lifetimes.
#[inline(always)]
pub unsafe fn with_slices_of<T: Val, U: Val>(twin: &V<Scalar, T>, text: U) -> U {
    let lent = text.__lift::<Scalar>();
    // SAFETY: the caller's promise. A slice is four words, and each comes from its own place in a `U`.
    unsafe {
        let mut result = std::ptr::from_ref(twin).cast::<V<Scalar, U>>().read();
        let (from, to) = (&raw const lent, &raw mut result);
        let replace = |rep| {
            let slice = from.byte_add(rep).cast::<[usize; 4]>().read();
            to.byte_add(rep).cast::<[usize; 4]>().write(slice);
        };
        U::__leaves(&mut Slices(replace), 0, 0);
        U::__lower(&result)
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
