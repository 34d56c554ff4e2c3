//! Ranges of arrays and slices, and what patterns take out of them.
//!
//! A range of a slice is a slice. A local array has no address, so a range of one is a [`Span`], which
//! holds the whole array as a twin holds any reference.

use super::exec::{Exec, READ_ONLY};
use super::fault::{Cause, Flow, Site};
use super::index::{Indexed, IndexedMut, Spare};
use super::interval::Interval;
use super::leaves::{assign, blank, build, read, variable};
use super::memory::{Opaque, Slice, after};
use super::ops::NOWHERE;
use super::prim::{ADD, AND, EQ, GE, LE, LT, SUB};
use super::scalar::Scalar;
use super::sequence::{Sequence, sub_range};
use super::value::{V, Val, Visit};

/// How a twin names a range of an `S`: all of that, and the range's start and length.
pub struct Span<S>((S, [usize; 2]));

// SAFETY: `Rep` is transparent over the parts.
unsafe impl<S: Val> Val for Span<S> {
    type Rep<E: Exec> = Opaque<E, (S, [usize; 2])>;
    const STORABLE: bool = false;
    const BLANK_IS_ZEROS: bool = false;
    const HOLDS_BORROW: bool = S::HOLDS_BORROW;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        <(S, [usize; 2])>::__leaves(visit, rep, host);
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            __rep: Opaque(self.0.__lift()),
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        // SAFETY: its slices are those of the whole.
        Self(unsafe { Val::__lower(&value.__rep.0) })
    }
}

impl<S: Sequence> Span<S> {
    /// It shares the variables of the whole, so the tracer sees each write to it there.
    #[inline]
    pub(super) fn of<E: Exec>(
        whole: &V<E, S>,
        from: &V<E, usize>,
        count: &V<E, usize>,
        cx: &mut E,
    ) -> V<E, Self> {
        let bounds = read(
            &V {
                __rep: [*from, *count],
            },
            cx,
        );
        V {
            __rep: Opaque(V {
                __rep: (*whole, bounds),
            }),
        }
    }

    /// Copies it back, for an executor that has no variables to share.
    #[inline]
    pub(super) fn restore<E: Exec>(whole: &mut V<E, S>, this: &V<E, Self>) {
        if const { E::COPIES } {
            *whole = this.__rep.0.0;
        }
    }

    /// Where an index lies in the whole.
    #[inline]
    fn locate<E: Exec>(this: &V<E, Self>, index: &V<E, usize>, cx: &mut E) -> V<E, usize> {
        V {
            __rep: cx.binary::<ADD, usize>(&this.__rep.0.1[0], index),
        }
    }

    /// The same, once it has been checked.
    #[inline]
    fn checked<E: Exec>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, usize>> {
        let cause = Cause::Index {
            argument: None,
            axis: None,
        };
        cx.check_index(index, &Self::__length(this), site, cause)?;
        Ok(Self::locate(this, index, cx))
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<S: Sequence> Indexed<usize> for Span<S> {
    type Item = S::Item;

    #[inline]
    fn __get<'a, E: Exec>(
        this: &'a V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, S::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a V<E, S::Item>> {
        let index = Self::checked(this, index, site, cx)?;
        S::__get(&this.__rep.0.0, &index, spare, site, cx)
    }
}

// SAFETY: it keeps the rules of twins. Each call is the whole's own, so whoever owns this element owns that one.
unsafe impl<S: Sequence> IndexedMut<usize> for Span<S> {
    #[inline]
    unsafe fn __open<'a, E: Exec>(
        this: &'a mut V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, S::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a mut V<E, S::Item>> {
        let index = Self::checked(this, index, site, cx)?;
        // SAFETY: the caller owns the element.
        unsafe { S::__open(&mut this.__rep.0.0, &index, spare, site, cx) }
    }

    #[inline]
    unsafe fn __close<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, usize>,
        spare: &Spare<E, S::Item>,
        cx: &mut E,
    ) {
        let index = Self::locate(this, index, cx);
        // SAFETY: `__open` has opened the whole at the same index.
        unsafe { S::__close(&mut this.__rep.0.0, &index, spare, cx) }
    }

    #[inline]
    unsafe fn __set<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, usize>,
        value: &V<E, S::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()> {
        let index = Self::checked(this, index, site, cx)?;
        // SAFETY: the caller owns the element.
        unsafe { S::__set(&mut this.__rep.0.0, &index, value, site, cx) }
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<S: Sequence> Sequence for Span<S> {
    type Part = Self;

    #[inline(always)]
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize> {
        this.__rep.0.1[1]
    }
    #[inline]
    unsafe fn __part<E: Exec>(
        this: &V<E, Self>,
        from: &V<E, usize>,
        count: &V<E, usize>,
        cx: &mut E,
    ) -> V<E, Self> {
        let from = Self::locate(this, from, cx);
        Self::of(&this.__rep.0.0, &from, count, cx)
    }
    #[inline]
    fn __restore<E: Exec>(this: &mut V<E, Self>, part: &V<E, Self>) {
        Self::restore(&mut this.__rep.0.0, part);
    }
}

/// The members of [`Sequence`] for a type whose ranges are [`Span`]s.
macro_rules! spanned {
    () => {
        type Part = $crate::lang::part::Span<Self>;

        #[inline]
        unsafe fn __part<E: Exec>(
            this: &V<E, Self>,
            from: &V<E, usize>,
            count: &V<E, usize>,
            cx: &mut E,
        ) -> V<E, Self::Part> {
            $crate::lang::part::Span::of(this, from, count, cx)
        }
        #[inline]
        fn __restore<E: Exec>(this: &mut V<E, Self>, part: &V<E, Self::Part>) {
            $crate::lang::part::Span::restore(this, part);
        }
    };
}

pub(super) use spanned;

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val, const ACCESS: u8> Sequence for Slice<T, ACCESS> {
    type Part = Self;

    #[inline(always)]
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize> {
        this.__rep.0[2]
    }
    #[inline]
    unsafe fn __part<E: Exec>(
        this: &V<E, Self>,
        from: &V<E, usize>,
        count: &V<E, usize>,
        cx: &mut E,
    ) -> V<E, Self> {
        let mut part = read(this, cx);
        let [_, first, length, _] = &mut part.__rep.0.__rep;
        *length = read(count, cx);
        first.__rep = cx.binary::<ADD, usize>(first, from);
        part
    }
    #[inline(always)]
    fn __restore<E: Exec>(_: &mut V<E, Self>, _: &V<E, Self>) {}
    #[inline]
    fn __in_memory<E: Exec>(this: &V<E, Self>) -> V<E, Slice<T>> {
        // Only a call from the host has a slice that it may write.
        const { assert!(ACCESS == READ_ONLY || E::COPIES) };
        V { __rep: this.__rep }
    }
}

/// Where a range of something of that length starts and ends.
#[inline]
pub(super) fn ends<E: Exec, R: Interval<End = usize>>(
    length: &V<E, usize>,
    range: &V<E, R>,
    cx: &mut E,
) -> [V<E, usize>; 2] {
    let (from, to) = R::__ends(range);
    let to = match to {
        Some(last) if R::IS_CLOSED => after(&last, cx),
        to => to.unwrap_or(*length),
    };
    [from.unwrap_or(0.__lift()), to]
}

/// `this[range]`. Once it has been written, it is given to [`Sequence::__restore`].
#[inline]
pub fn part<E: Exec, S: Sequence, R: Interval<End = usize>>(
    this: &V<E, S>,
    range: &V<E, R>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, S::Part>> {
    let length = S::__length(this);
    let [from, to] = ends(&length, range, cx);
    let count = sub_range(&length, &from, &to, site, cx)?;
    // SAFETY: the range has been checked.
    Ok(unsafe { S::__part(this, &from, &count, cx) })
}

/// `this[..]`.
#[inline]
pub fn whole<E: Exec, S: Sequence>(this: &V<E, S>, cx: &mut E) -> V<E, S::Part> {
    // SAFETY: that is all of it.
    unsafe { S::__part(this, &0.__lift(), &S::__length(this), cx) }
}

/// Whether `from..to` is a range of it, and that range, or else an empty one.
#[inline]
pub(super) fn between<E: Exec, S: Sequence>(
    this: &V<E, S>,
    [from, to]: &[V<E, usize>; 2],
    cx: &mut E,
) -> (V<E, bool>, V<E, S::Part>) {
    let ordered = cx.compare::<LE, usize>(from, to);
    let inside = cx.compare::<LE, usize>(to, &S::__length(this));
    let valid = cx.logic::<AND>(&ordered, &inside);
    let [from, count] = [from.__rep, cx.binary::<SUB, usize>(to, from)].map(|number| V {
        __rep: cx.select::<usize>(&valid, &number, &E::constant(0)),
    });
    // SAFETY: the range is inside it, or is `0..0`.
    (V { __rep: valid }, unsafe {
        S::__part(this, &from, &count, cx)
    })
}

/// Whether a pattern of `count` elements fits it, given whether the pattern has a `..`.
#[inline]
pub fn fits<const HAS_REST: bool, E: Exec, S: Sequence>(
    this: &V<E, S>,
    count: usize,
    cx: &mut E,
) -> V<E, bool> {
    let (length, count) = (S::__length(this), E::constant(count));
    V {
        __rep: match HAS_REST {
            true => cx.compare::<GE, usize>(&length, &count),
            false => cx.compare::<EQ, usize>(&length, &count),
        },
    }
}

/// The index that is `count` before its end, which wraps.
#[inline]
pub fn from_end<E: Exec, S: Sequence>(this: &V<E, S>, count: usize, cx: &mut E) -> V<E, usize> {
    V {
        __rep: cx.binary::<SUB, usize>(&S::__length(this), &E::constant(count)),
    }
}

/// The element at an index, or a blank. So a pattern can test its parts before it knows that it fits.
#[inline]
pub fn peek<E: Exec, S: Sequence>(
    this: &V<E, S>,
    index: &V<E, usize>,
    cx: &mut E,
) -> Flow<V<E, S::Item>> {
    let get = |cx: &mut E| {
        let mut spare = Spare::uninit();
        S::__get(this, index, &mut spare, NOWHERE, cx).map(|element| read(element, cx))
    };
    let inside = cx.compare::<LT, usize>(index, &S::__length(this));
    match E::known_bool(&inside) {
        Some(true) => get(cx),
        Some(false) => Ok(blank()),
        None => {
            let (mut element, mut branch) = (variable(cx), cx.branch(&inside));
            if cx.then(&mut branch) {
                assign(&mut element, &get(cx)?, cx);
            }
            cx.otherwise(&mut branch);
            cx.join(branch);
            Ok(read(&element, cx))
        }
    }
}

impl<E: Exec, T: Val, const N: usize> V<E, [T; N]> {
    /// What `rest @ ..` binds in an array. The closure has the pattern, and so tells rustc its length.
    #[inline]
    pub fn __rest<const M: usize>(
        &self,
        [before, _]: [usize; 2],
        _pattern: impl FnOnce([T; N]) -> [T; M],
        _: &mut E,
    ) -> V<E, [T; M]> {
        V {
            __rep: build(|k| self.__rep[before + k]),
        }
    }
}

/// What rustc finds in place of an array's `__rest`.
pub trait Rest<E: Exec, S: Sequence> {
    /// What `rest @ ..` binds in a slice, given how many elements stand before and after it.
    fn __rest(
        &self,
        around: [usize; 2],
        pattern: impl FnOnce(&[S::Item]) -> &[S::Item],
        cx: &mut E,
    ) -> V<E, S::Part>;
}

impl<E: Exec, S: Sequence> Rest<E, S> for V<E, S> {
    #[inline]
    fn __rest(
        &self,
        [before, after]: [usize; 2],
        _: impl FnOnce(&[S::Item]) -> &[S::Item],
        cx: &mut E,
    ) -> V<E, S::Part> {
        between(self, &[before.__lift(), from_end(self, after, cx)], cx).1
    }
}
