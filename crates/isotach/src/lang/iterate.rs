//! The counters of `for` loops.
//!
//! A plain `a..b` counts in its own type. Anything else is a [`Walk`] of numbered steps, and the
//! macro maps a step's number back through each adapter to an item.

use std::ops::{Range, RangeFrom, RangeInclusive};

use super::exec::Exec;
use super::fault::{Cause, Flow, Site};
use super::index::Spare;
use super::interval::Interval;
use super::leaves::read;
use super::math::integer::Integer;
use super::ops::Number;
use super::prim::{ADD, AND, DIV, LE, LT, MIN, MUL, NE, REM, SUB};
use super::sequence::Sequence;
use super::value::{V, Val};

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

    /// How many steps it has.
    #[inline]
    pub fn size(&self, cx: &mut E) -> V<E, usize> {
        let count = cx.binary::<ADD, usize>(&self.last, &E::constant(1));
        V {
            __rep: cx.select(&self.any, &count, &E::constant(0)),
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

/// What is left of a [`Walk`] that is not driving a loop, and is taken a step at a time from either end.
pub struct Cursor<E: Exec> {
    first: E::Num<usize>,
    /// The steps that are left, counted from `first`.
    left: Walk<E>,
}

impl<E: Exec> Cursor<E> {
    /// One at the start.
    #[inline]
    pub fn new(walk: &Walk<E>, cx: &mut E) -> Self {
        let (mut first, mut left) = (E::constant(0), *walk);
        cx.declare(&mut first);
        cx.declare(&mut left.last);
        cx.declare_bool(&mut left.any);
        Self { first, left }
    }

    /// Whether no step is left.
    #[inline]
    pub fn is_done(&self, cx: &mut E) -> V<E, bool> {
        V {
            __rep: cx.not(&self.left.any),
        }
    }

    /// How many steps are left.
    #[inline]
    pub fn size(&self, cx: &mut E) -> V<E, usize> {
        self.left.size(cx)
    }

    /// The first step that is left, or the last.
    #[inline]
    pub fn take<const IS_BACKWARD: bool>(&mut self, cx: &mut E) -> V<E, usize> {
        let (first, last, one) = (
            cx.read(&self.first),
            cx.read(&self.left.last),
            E::constant(1),
        );
        let (any, fewer) = (
            cx.compare::<NE, usize>(&last, &E::constant(0)),
            cx.binary::<SUB, usize>(&last, &one),
        );
        cx.assign_bool(&mut self.left.any, &any);
        cx.assign(&mut self.left.last, &fewer);
        if IS_BACKWARD {
            return V {
                __rep: cx.binary::<ADD, usize>(&first, &last),
            };
        }
        let second = cx.binary::<ADD, usize>(&first, &one);
        cx.assign(&mut self.first, &second);
        V { __rep: first }
    }
}

/// How a slice is cut up.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// As by `windows`.
    Windows,
    /// As by `chunks_exact`.
    Exact,
    /// As by `chunks`, whose last piece may be short.
    Ragged,
}

/// The pieces of a slice.
pub struct Pieces<E: Exec> {
    cut: Cut,
    length: E::Num<usize>,
    size: E::Num<usize>,
}

impl<E: Exec> Pieces<E> {
    /// Checks that the size is not zero.
    #[inline]
    pub fn new(
        cut: Cut,
        length: &V<E, usize>,
        size: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<Self> {
        let (none, length, size) = (E::constant(0), cx.read(length), cx.read(size));
        let has_size = cx.compare::<NE, usize>(&size, &none);
        cx.check(&has_size, site, Cause::Assertion, &none, &none)?;
        Ok(Self { cut, length, size })
    }

    /// A step for each piece.
    #[inline]
    pub fn walk(&self, cx: &mut E) -> Walk<E> {
        let least = match self.cut {
            Cut::Ragged => E::constant(1),
            _ => self.size,
        };
        let spare = cx.binary::<SUB, usize>(&self.length, &least);
        Walk {
            any: cx.compare::<LE, usize>(&least, &self.length),
            last: match self.cut {
                Cut::Windows => spare,
                _ => cx.binary::<DIV, usize>(&spare, &self.size),
            },
        }
    }

    /// The piece at a step.
    #[inline]
    pub fn piece(&self, step: &V<E, usize>, cx: &mut E) -> V<E, Range<usize>> {
        let start = match self.cut {
            Cut::Windows => step.__rep,
            _ => cx.binary::<MUL, usize>(step, &self.size),
        };
        let mut size = self.size;
        if self.cut == Cut::Ragged {
            let left = cx.binary::<SUB, usize>(&self.length, &start);
            size = cx.binary::<MIN, usize>(&size, &left);
        }
        let end = cx.binary::<ADD, usize>(&start, &size);
        Interval::__new(V { __rep: start }, V { __rep: end })
    }

    /// What `chunks_exact` leaves over.
    #[inline]
    pub fn remainder(&self, cx: &mut E) -> V<E, Range<usize>> {
        let over = cx.binary::<REM, usize>(&self.length, &self.size);
        let start = cx.binary::<SUB, usize>(&self.length, &over);
        Interval::__new(V { __rep: start }, V { __rep: self.length })
    }
}

/// A value that a `for` loop can take.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot walk `{Self}`",
    note = "it can walk a range of integers, an array, a slice or an `Option`"
)]
pub unsafe trait Iterable: Val {
    /// Its items.
    type Yielded: Val;

    /// Its steps.
    fn __walk<E: Exec>(this: &V<E, Self>, cx: &mut E) -> Walk<E>;
    /// The item at one of them.
    fn __at<E: Exec>(
        this: &V<E, Self>,
        step: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, Self::Yielded>>;
}

macro_rules! iterables {
    ($([$($generics:tt)*] $t:ty => $item:ty: |$this:ident, $cx:ident| $walk:expr, |$step:pat_param, $site:pat_param| $at:expr;)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<$($generics)*> Iterable for $t {
            type Yielded = $item;

            #[inline]
            #[allow(unused_variables)]
            fn __walk<E: Exec>($this: &V<E, Self>, $cx: &mut E) -> Walk<E> {
                $walk
            }
            #[inline]
            fn __at<E: Exec>($this: &V<E, Self>, $step: &V<E, usize>, $site: &'static Site, $cx: &mut E) -> Flow<V<E, $item>> {
                $at
            }
        }
    )*};
}

iterables! {
    [S: Sequence] S => S::Item:
        |this, cx| Walk::length(&S::__length(this), cx),
        |step, site| S::__get(this, step, &mut Spare::uninit(), site, cx).map(|element| read(element, cx));
    [T: Val] Option<T> => T:
        |this, cx| Walk { any: cx.read_bool(&this.0), last: E::constant(0) },
        |_, _| Ok(read(&this.1, cx));
    [T: Integer] Range<T> => T:
        |this, cx| Walk::range::<false, T>(&this.start, &this.end, cx),
        |step, _| Ok(advance(&this.start, step, cx));
    [T: Integer] RangeInclusive<T> => T:
        |this, cx| Walk::range::<true, T>(&this.start, &this.end, cx),
        |step, _| Ok(advance(&this.start, step, cx));
    // In a release build it wraps, and never ends.
    [T: Integer] RangeFrom<T> => T:
        |this, cx| Walk { any: E::truth(true), last: E::constant(usize::MAX) },
        |step, _| Ok(advance(&this.start, step, cx));
}
