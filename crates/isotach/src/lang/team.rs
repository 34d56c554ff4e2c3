//! A team's loops and scratch inside a twin, on top of the executor's two kinds of loop.

use super::atomic::Atomic;
use super::exec::{Exec, SCRATCH};
use super::fault::{Cause, Flow, Site};
use super::iterate;
use super::leaves::{self, assign, declare, read};
use super::memory::{Axes, Grid, volume};
use super::prim::{DIV, LT, MAX, MUL, REM, SUB};
use super::reducer::Reducer;
use super::value::{Element, V, Val};

/// The number of indices in `from..to`.
#[inline]
pub fn distance<E: Exec>(from: &V<E, usize>, to: &V<E, usize>, cx: &mut E) -> V<E, usize> {
    let end = cx.binary::<MAX, usize>(from, to);
    V {
        __rep: cx.binary::<SUB, usize>(&end, from),
    }
}

/// The product of the extents, or `usize::MAX` if that is beyond all reason.
#[inline]
fn bounded_volume<E: Exec, const N: usize>(
    extents: &V<E, [usize; N]>,
    cx: &mut E,
) -> E::Num<usize> {
    if const { N == 1 } {
        return extents[0].__rep;
    }
    let mut estimate = E::constant(1.0f32);
    for axis in 0..N {
        let extent = cx.cast::<usize, f32>(&extents[axis]);
        estimate = cx.binary::<MUL, f32>(&estimate, &extent);
    }
    // An empty extent times an infinite product is a NaN, which must count as small.
    let huge = cx.compare::<LT, f32>(&E::constant(1e18), &estimate);
    let exact = volume(extents, cx);
    cx.select(&huge, &E::constant(usize::MAX), &exact)
}

/// `team.for_each`.
#[inline]
pub fn for_each<E: Exec, X: Axes<N>, const N: usize>(
    extent: &V<E, X>,
    cx: &mut E,
    body: impl Fn(&V<E, X>, &mut E) -> Flow<V<E, ()>>,
) -> Flow<V<E, ()>> {
    cx.team_loop(
        &X::__to_axes(extent),
        #[inline(always)]
        |index, cx| body(&X::__from_axes(index), cx).map(drop),
    )?;
    Ok(().__lift())
}

/// `team.reduce`.
#[inline]
pub fn reduce<E: Exec, T: Element, R: Reducer<T>, X: Axes<N>, const N: usize>(
    _reducer: &V<E, R>,
    extent: &V<E, X>,
    site: &'static Site,
    cx: &mut E,
    value: impl Fn(&V<E, X>, &mut E) -> Flow<V<E, T>>,
) -> Flow<V<E, T>> {
    let extents = X::__to_axes(extent);
    let count = bounded_volume(&extents, cx);
    if const { N > 1 } {
        let none = E::constant(0);
        let countable = cx.compare::<LT, usize>(&count, &E::constant(usize::MAX));
        cx.check(&countable, site, Cause::Assertion, &none, &none)?;
    }
    cx.team_reduce::<T, R>(
        &count,
        #[inline(always)]
        |position, cx| {
            let (mut index, mut rest) = (extents, position.__rep);
            for back in 0..N.saturating_sub(1) {
                let axis = N - 1 - back;
                index[axis].__rep = cx.binary::<REM, usize>(&rest, &extents[axis]);
                rest = cx.binary::<DIV, usize>(&rest, &extents[axis]);
            }
            if const { N > 0 } {
                index[0].__rep = rest;
            }
            value(&X::__from_axes(&index), cx)
        },
    )
}

/// Scratch for `count` elements, each written with `value` of its number.
#[inline]
fn filled<E: Exec, T: Element>(
    count: &E::Num<usize>,
    site: &'static Site,
    cx: &mut E,
    value: impl Fn(&V<E, usize>, &mut E) -> Flow<V<E, T>>,
) -> Flow<E::Num<usize>> {
    let memory = cx.scratch(count, size_of::<T>(), site)?;
    cx.team_loop(
        &V {
            __rep: [V { __rep: *count }],
        },
        #[inline(always)]
        |index, cx| {
            let value = value(&index[0], cx)?;
            // SAFETY: the element is below the count, and is this turn's alone.
            unsafe { leaves::store::<SCRATCH, true, E, T>(&memory, &index[0], &value, cx) };
            Ok(())
        },
    )?;
    Ok(memory)
}

/// `team.scratch`.
#[inline]
pub fn scratch<E: Exec, T: Element, X: Axes<N>, const N: usize>(
    shape: &V<E, X>,
    value: &V<E, T>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, Grid<T, N, SCRATCH>>> {
    let extents = X::__to_axes(shape);
    let count = bounded_volume(&extents, cx);
    let memory = filled(
        &count,
        site,
        cx,
        #[inline(always)]
        |_, _| Ok(*value),
    )?;
    // SAFETY: it has just been allocated and filled.
    Ok(unsafe { Grid::dense(memory, &extents, cx) })
}

/// `team.atomic_scratch`.
#[inline]
pub fn atomic_scratch<E: Exec, T: Element, X: Axes<N>, const N: usize>(
    shape: &V<E, X>,
    value: &V<E, T>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, Grid<Atomic<T>, N>>> {
    let parts = scratch(shape, value, site, cx)?.__rep;
    cx.allow_atomics(&parts.0.0[0]);
    Ok(V { __rep: parts })
}

/// `team.scan`. The values are computed in parallel, and joined from left to right.
#[inline]
pub fn scan<E: Exec, T: Element, R: Reducer<T>>(
    _reducer: &V<E, R>,
    count: &V<E, usize>,
    site: &'static Site,
    cx: &mut E,
    value: impl Fn(&V<E, usize>, &mut E) -> Flow<V<E, T>>,
    then: impl Fn(&V<E, usize>, &V<E, T>, &mut E) -> Flow<V<E, ()>>,
) -> Flow<V<E, T>> {
    let memory = filled(&count.__rep, site, cx, value)?;
    let mut total = R::__iso_identity(cx)?;
    declare(&mut total, cx);
    let mut counter = iterate::count(&0usize.__lift::<E>(), count, cx);
    let mut scope = cx.open_loop();
    while counter.proceed(&mut scope, cx) {
        let index = counter.take(cx);
        // SAFETY: the element is below the count, and this loop runs once for the team.
        let joined = unsafe {
            let value = leaves::load::<SCRATCH, E, T>(&memory, &index, cx);
            leaves::store::<SCRATCH, true, E, T>(&memory, &index, &total, cx);
            R::__iso_join(&total, &value, cx)?
        };
        assign(&mut total, &joined, cx);
        if !cx.repeat(&mut scope) {
            break;
        }
    }
    cx.close::<false>(scope);
    cx.team_loop(
        &V { __rep: [*count] },
        #[inline(always)]
        |index, cx| {
            // SAFETY: the element is below the count, and nothing writes it now.
            let before = unsafe { leaves::load::<SCRATCH, E, T>(&memory, &index[0], cx) };
            then(&index[0], &before, cx).map(drop)
        },
    )?;
    cx.release(&memory);
    Ok(read(&total, cx))
}

/// A thread's memory for its teams' scratch.
#[derive(Clone, Copy)]
pub struct Arena {
    start: usize,
    used: usize,
    capacity: usize,
}

impl Arena {
    /// One with no room.
    pub const NONE: Self = Self {
        start: 0,
        used: 0,
        capacity: 0,
    };

    /// All of that memory.
    #[inline(always)]
    pub fn new(memory: *mut [u8]) -> Self {
        Self {
            start: memory.expose_provenance(),
            used: 0,
            capacity: memory.len(),
        }
    }

    /// The address of a new array, or the bytes needed and the bytes that there are.
    #[inline]
    pub fn take(&mut self, count: usize, size: usize) -> Result<usize, (usize, usize)> {
        let at = self.used.next_multiple_of(64);
        let end = count.saturating_mul(size).saturating_add(at);
        if end > self.capacity {
            return Err((end, self.capacity));
        }
        self.used = end;
        Ok(self.start + at)
    }

    /// Frees the array at that address, and any after it.
    #[inline]
    pub fn release(&mut self, address: usize) {
        self.used = address - self.start;
    }
}
