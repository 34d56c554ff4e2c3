//! The counters of `for` loops.
//!
//! A plain `a..b` counts in its own type. Anything else is a [`Walk`] of numbered steps, and the
//! macro maps a step's number back through each adapter to an item.

use super::exec::Exec;
use super::fault::{Cause, Flow, Site};
use super::ops::Number;
use super::prim::{ADD, AND, DIV, LE, LT, MIN, MUL, NE, SUB};
use super::value::V;

/// The state of a loop that counts up by one.
pub struct Counter<E: Exec, T: Number, const INCLUSIVE: bool> {
    next: E::Num<T>,
    end: E::Num<T>,
    any: E::Bool,
}

/// The counter of `a..b`.
#[inline]
pub fn count<E: Exec, T: Number>(from: &V<E, T>, to: &V<E, T>, cx: &mut E) -> Counter<E, T, false> {
    let mut next = *T::__num(from);
    cx.declare(&mut next);
    Counter {
        next,
        end: *T::__num(to),
        any: E::truth(true),
    }
}

impl<E: Exec, T: Number, const INCLUSIVE: bool> Counter<E, T, INCLUSIVE> {
    /// Whether to run the body.
    #[inline]
    pub fn proceed(&self, scope: &mut E::Scope, cx: &mut E) -> bool {
        let more = if const { INCLUSIVE } {
            let within = cx.compare::<LE, T>(&self.next, &self.end);
            cx.logic::<AND>(&self.any, &within)
        } else {
            cx.compare::<LT, T>(&self.next, &self.end)
        };
        cx.proceed(scope, &more)
    }

    /// This turn's number.
    #[inline]
    pub fn take(&mut self, cx: &mut E) -> V<E, T> {
        let now = cx.read(&self.next);
        let next = cx.binary::<ADD, T>(&now, &E::constant(T::UNIT));
        cx.assign(&mut self.next, &next);
        T::__wrap(now)
    }
}

/// The steps `0..=last`, if there are any. A count could not hold the steps of `0..=u64::MAX`.
pub struct Walk<E: Exec> {
    any: E::Bool,
    last: E::Num<usize>,
}

impl<E: Exec> Clone for Walk<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec> Copy for Walk<E> {}

impl<E: Exec> Walk<E> {
    /// The steps of `from..to`, or `from..=to`.
    #[inline]
    pub fn range<const INCLUSIVE: bool, T: Number>(
        from: &V<E, T>,
        to: &V<E, T>,
        cx: &mut E,
    ) -> Self {
        let (from, to) = (T::__num(from), T::__num(to));
        let any = if const { INCLUSIVE } {
            cx.compare::<LE, T>(from, to)
        } else {
            cx.compare::<LT, T>(from, to)
        };
        let (from, to) = (cx.cast::<T, usize>(from), cx.cast::<T, usize>(to));
        let span = cx.binary::<SUB, usize>(&to, &from);
        Self {
            any,
            last: cx.binary::<SUB, usize>(&span, &E::constant(usize::from(!INCLUSIVE))),
        }
    }

    /// The steps of `0..length`.
    #[inline]
    pub fn length(length: &V<E, usize>, cx: &mut E) -> Self {
        Self::range::<false, usize>(
            &V {
                __rep: E::constant(0),
            },
            length,
            cx,
        )
    }

    /// The steps of `step_by`.
    #[inline]
    pub fn step_by(&self, step: &V<E, usize>, site: &'static Site, cx: &mut E) -> Flow<Self> {
        let none = E::constant(0);
        let moves = cx.compare::<NE, usize>(step, &none);
        cx.check(&moves, site, Cause::Assertion, &none, &none)?;
        Ok(Self {
            any: self.any,
            last: cx.binary::<DIV, usize>(&self.last, step),
        })
    }

    /// The steps of `skip`.
    #[inline]
    pub fn skip(&self, count: &V<E, usize>, cx: &mut E) -> Self {
        let some_left = cx.compare::<LE, usize>(count, &self.last);
        Self {
            any: cx.logic::<AND>(&self.any, &some_left),
            last: cx.binary::<SUB, usize>(&self.last, count),
        }
    }

    /// The steps of `zip`, and of `take`.
    #[inline]
    pub fn zip(&self, other: &Self, cx: &mut E) -> Self {
        Self {
            any: cx.logic::<AND>(&self.any, &other.any),
            last: cx.binary::<MIN, usize>(&self.last, &other.last),
        }
    }

    /// The step that `rev` takes in place of this one.
    #[inline]
    pub fn reverse(&self, step: &V<E, usize>, cx: &mut E) -> V<E, usize> {
        V {
            __rep: cx.binary::<SUB, usize>(&self.last, step),
        }
    }

    /// Its counter.
    #[inline]
    pub fn count(&self, cx: &mut E) -> Counter<E, usize, true> {
        let mut next = E::constant(0);
        cx.declare(&mut next);
        Counter {
            next,
            end: self.last,
            any: self.any,
        }
    }
}

/// The number `steps` after `from`.
#[inline]
pub fn advance<E: Exec, T: Number>(from: &V<E, T>, steps: &V<E, usize>, cx: &mut E) -> V<E, T> {
    let steps = cx.cast::<usize, T>(steps);
    T::__wrap(cx.binary::<ADD, T>(T::__num(from), &steps))
}

/// The step that `step_by` takes in place of this one.
#[inline]
pub fn stride<E: Exec>(step: &V<E, usize>, by: &V<E, usize>, cx: &mut E) -> V<E, usize> {
    V {
        __rep: cx.binary::<MUL, usize>(step, by),
    }
}
