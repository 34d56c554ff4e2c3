//! Types that a kernel's text names, and that exist only there.
//!
//! No value of them can be made. They let rustc check the text as plain Rust, and the twin that
//! really runs has types of its own.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use super::atomic::Atomic;
use super::memory::Axes;
use super::reducer::Reducer;
use super::value::{Element, any};

/// An array with `N` axes, as a kernel sees it: `a[[i, j]]`. Its layout is the caller's choice.
pub struct View<T, const N: usize>(PhantomData<T>);

impl<T, const N: usize> View<T, N> {
    /// The extent of each axis.
    pub fn shape(&self) -> [usize; N] {
        any()
    }

    /// The product of the extents.
    pub fn len(&self) -> usize {
        any()
    }

    /// Whether an extent is zero.
    pub fn is_empty(&self) -> bool {
        any()
    }
}

impl<T, const N: usize, I: Axes<N>> Index<I> for View<T, N> {
    type Output = T;

    fn index(&self, _: I) -> &T {
        any()
    }
}

impl<T, const N: usize, I: Axes<N>> IndexMut<I> for View<T, N> {
    fn index_mut(&mut self, _: I) -> &mut T {
        any()
    }
}

/// What a team's loop runs over: `n`, `a..b` or `[rows, cols]`.
#[doc(hidden)]
pub trait Extent {
    /// What the closure is handed.
    type Index;
}

impl Extent for usize {
    type Index = usize;
}

impl Extent for Range<usize> {
    type Index = usize;
}

impl<const N: usize> Extent for [usize; N] {
    type Index = Self;
}

/// Makes each item of a kernel a team, which can run parallel loops.
///
/// Code outside the loops runs once for the team. The loops' closures run in parallel, do not nest,
/// assign no captured variable, and each ends in a barrier. An extent is `n`, `a..b` or an array.
#[derive(Clone, Copy)]
pub struct Team(());

impl Team {
    /// Runs `body` for each index. It may write only the elements that its indices own.
    pub fn for_each<X: Extent>(self, _extent: X, _body: impl FnMut(X::Index)) {
        any()
    }

    /// Reduces `value` of each index, in the same order as a kernel's reduction.
    pub fn reduce<T: Element, R: Reducer<T>, X: Extent>(
        self,
        _reducer: R,
        _extent: X,
        _value: impl FnMut(X::Index) -> T,
    ) -> T {
        any()
    }

    /// An exclusive scan: computes each `value`, then hands `then` each index and the join of all
    /// the values before it, from left to right. Returns the total.
    ///
    /// The values take the team's scratch until it returns, and a GPU has only some tens of KiB.
    pub fn scan<T: Element, R: Reducer<T>, X: Extent<Index = usize>>(
        self,
        _reducer: R,
        _extent: X,
        _value: impl FnMut(usize) -> T,
        _then: impl FnMut(usize, T),
    ) -> T {
        any()
    }

    /// An array that the team shares, of shape `n` or `[rows, cols]`, filled with `value`.
    pub fn scratch<T: Element, const N: usize>(
        self,
        _shape: impl Axes<N>,
        _value: T,
    ) -> View<T, N> {
        any()
    }

    /// Like [`scratch`](Self::scratch), with elements that any turn of a team's loop may change.
    pub fn atomic_scratch<T: Element, const N: usize>(
        self,
        _shape: impl Axes<N>,
        _value: T,
    ) -> View<Atomic<T>, N> {
        any()
    }

    /// The second half of `scan`. The macro splits the call, so that both closures can borrow one array.
    #[doc(hidden)]
    pub fn __scan_then<T>(self, _total: T, _then: impl FnMut(usize, T)) -> T {
        any()
    }
}
