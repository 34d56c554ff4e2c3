//! What the rules for writes leave to be checked as a kernel is traced or run.
//!
//! The macro reads each subscript of an output as a numeral, in which the item's indices are digits.
//! So an element's subscripts say which item owns it, provided that no digit reaches its stride, that
//! nothing overflows, and that all items use the same strides and offsets.

use std::ops::Deref;

use super::calls::Exclusive;
use super::exec::Exec;
use super::fault::{Cause, Flow, Site};
use super::memory::Axes;
use super::prim::{AND, DIV, EQ, LT, SUB};
use super::range::ItemSet;
use super::value::{V, Val, any};

/// One operation on the parts of a subscript, which wraps and cannot fail. Unlike an operator's twin,
/// it takes only `usize`, so no overloaded operator can pass for an offset or a stride.
#[inline]
pub fn combine<const OP: u8, E: Exec>(a: V<E, usize>, b: V<E, usize>, cx: &mut E) -> V<E, usize> {
    V {
        __rep: cx.binary::<OP, usize>(&a, &b),
    }
}

/// One of an index's subscripts.
#[inline]
pub fn subscript<E: Exec, I: Axes<N>, const N: usize>(index: &V<E, I>, axis: usize) -> V<E, usize> {
    I::__to_axes(index)[axis]
}

/// Gives back an offset or a stride, once the tracer has seen that it is the same for all items, and
/// wherever it has this name.
#[inline]
pub fn uniform<E: Exec>(
    name: u64,
    number: V<E, usize>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, usize>> {
    cx.require_uniform(name, &number, site).map(|()| number)
}

/// Gives back an offset or a stride of a team's closure. It is made of what all turns share, so it is
/// the same in each unless a method or an operator of the user's has used an atomic since `before`.
#[inline]
pub fn steady<E: Exec>(
    before: usize,
    number: V<E, usize>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, usize>> {
    if cx.atomics_so_far() != before {
        cx.refuse(|| Some(unsteady(site)))?;
    }
    Ok(number)
}

fn unsteady(Site { file, line, text }: &Site) -> String {
    format!(
        "an offset or a stride in `{text}`, at {file}:{line}, may differ from turn to turn of a team's loop; compute it before the loop"
    )
}

/// Fails the item unless `high * stride + low` can be taken apart again into the same two.
#[inline]
pub fn check_stride<E: Exec>(
    [high, stride, low]: [V<E, usize>; 3],
    site: &'static Site,
    cx: &mut E,
) -> Flow<()> {
    cx.check_index(&low, &stride, site, Cause::Stride)?;
    let most = cx.binary::<DIV, usize>(&E::constant(usize::MAX), &stride);
    let fits = cx.compare::<LT, usize>(&high, &most);
    cx.check(&fits, site, Cause::Overflow, &high, &stride)
}

/// Fails the item if it is about to read an element whose owner is another item of the launch.
///
/// # Safety
///
/// The kernel [asks](super::body::Body::ASKS_RANGE) about its range.
#[inline]
pub unsafe fn check_owner<E: Exec, const RANK: usize>(
    range: &ItemSet<E>,
    item: &V<E, [usize; 4]>,
    owner: [V<E, usize>; RANK],
    site: &'static Site,
    cx: &mut E,
) -> Flow<()> {
    let (mut other, none) = (*item, E::constant(0));
    other.__rep[..RANK].copy_from_slice(&owner);
    // SAFETY: the kernel asks.
    let is_item = unsafe { range.contains(item, &other, cx) };
    // All lanes often agree on this branch, as when they read a row outside the range.
    let mut branch = cx.branch(&is_item);
    if cx.then(&mut branch) {
        let mut is_own = E::truth(true);
        for axis in 0..RANK {
            let distance = cx.binary::<SUB, usize>(&other[axis], &item[axis]);
            let is_level = cx.compare::<EQ, usize>(&distance, &none);
            is_own = cx.logic::<AND>(&is_own, &is_level);
        }
        cx.check(&is_own, site, Cause::Neighbour, &none, &none)?;
    }
    cx.otherwise(&mut branch);
    cx.join(branch);
    Ok(())
}

/// A method's receiver that the item may not own, and so may only read.
pub struct Unowned<'a, E: Exec, T: Val>(pub &'a V<E, T>);

impl<E: Exec, T: Val> Deref for Unowned<'_, E, T> {
    type Target = V<E, T>;

    #[inline(always)]
    fn deref(&self) -> &V<E, T> {
        self.0
    }
}

/// Holds of nothing. It gives rustc the words for a method that would change an [`Unowned`].
#[diagnostic::on_unimplemented(
    message = "this method takes `&mut self`, and a kernel can change only an element that its item owns",
    note = "call it where the item's indices stand as they do in the kernel's other writes"
)]
pub trait Changeable {}

// SAFETY: it applies to no type.
unsafe impl<E: Exec, T: Val> Exclusive<E, T> for Unowned<'_, E, T>
where
    V<E, T>: Changeable,
{
    fn __exclusive(&mut self, _: &mut E) -> &mut V<E, T> {
        any()
    }
}
