//! What `#[kernel]` makes of a function's body.

use super::exec::Exec;
use super::fault::Flow;
use super::range::ItemSet;
use super::reducer::Reducer;
use super::value::{Element, V};

/// A kernel's twin.
///
/// # Safety
///
/// Its items touch an output only at elements that they own.
pub unsafe trait Body {
    /// The function's name.
    const NAME: &'static str;
    /// The number of indices.
    const RANK: usize;
    /// Whether an item is a team.
    const TEAM: bool;
    /// Whether contraction and approximate functions are allowed.
    const FAST_MATH: bool;
    /// Whether the launch reduces what the items return.
    const REDUCES: bool;
    /// Whether it is plain Rust for the CPU, whose IR says nothing of what it does.
    const CPU_ONLY: bool = false;
    /// Whether its code asks which indices are items, with [`ItemSet::contains`].
    const ASKS_RANGE: bool = false;

    /// What an item returns.
    type Out: Element;
    /// How to join two of those.
    type Reducer: Reducer<Self::Out>;

    /// Unpacks the arguments with `cx`, from [`ItemSet::first_argument`] on, and hands `items` the
    /// code of one item.
    ///
    /// # Safety
    ///
    /// The executor's argument block was packed by this kernel's launcher.
    unsafe fn run<E: Exec, I: Items<E, Self::Out>>(cx: &mut E, items: I) -> I::Done;
}

/// Drives the code of one item over many.
pub trait Items<E: Exec, T: Element> {
    /// What comes of it.
    type Done;

    /// The launch's range.
    fn range(&self) -> ItemSet<E>;

    /// Calls `item` with the indices, which lie in the first [`Body::RANK`] entries.
    fn each(
        self,
        cx: &mut E,
        item: impl Fn(&V<E, [usize; 4]>, &mut E) -> Flow<V<E, T>>,
    ) -> Self::Done;
}
