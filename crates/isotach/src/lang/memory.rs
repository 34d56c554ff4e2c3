//! Slices and views inside a twin: where their elements lie, and the checks before each access.

use std::marker::PhantomData;

use super::exec::{Exec, READ_ONLY, READ_WRITE, WRITE_ONLY};
use super::fault::{Cause, Flow, Site};
use super::index::{Indexed, IndexedMut, Spare};
use super::leaves::{self, blank, declare};
use super::prim::{ADD, EQ, MAX, MUL, SUB};
use super::rows::Owned;
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::sequence::Sequence;
use super::surface::View;
use super::value::{V, Val, Visit};

/// A twin's value that safe code outside this library cannot take apart or forge.
#[repr(transparent)]
pub struct Opaque<E: Exec, T: Val>(pub(super) V<E, T>);

impl<E: Exec, T: Val> Clone for Opaque<E, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec, T: Val> Copy for Opaque<E, T> {}

/// The `argument` of memory that is not one.
const NO_ARGUMENT: usize = usize::MAX;

#[inline(always)]
fn out_of_range<E: Exec>(argument: &V<E, usize>, axis: Option<u8>) -> Cause {
    let argument = E::known::<usize>(argument).filter(|&word| word != NO_ARGUMENT);
    Cause::Index {
        argument: argument.map(|word| word as u32),
        axis,
    }
}

/// How a twin names `&[T]` or `&mut [T]`: its memory, first element, length and argument.
pub struct Slice<T, const ACCESS: u8 = READ_ONLY>([usize; 4], PhantomData<T>);

/// How a twin names a view or scratch: its memory, argument and first element, then its extents,
/// strides and edges.
pub struct Grid<T, const N: usize, const ACCESS: u8 = READ_ONLY>(GridParts<N>, PhantomData<T>);

type GridParts<const N: usize> = ([usize; 3], [[usize; N]; 3]);

/// The members of [`Val`] for a handle that is made of these parts.
macro_rules! held_in {
    ($parts:ty) => {
        type Rep<E: Exec> = Opaque<E, $parts>;
        const STORABLE: bool = false;
        const BLANK_IS_ZEROS: bool = false;
        const HOLDS_BORROW: bool = true;

        #[inline(always)]
        fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
            <$parts>::__leaves(visit, rep, host);
        }
        #[inline]
        fn __lift<E: Exec>(&self) -> V<E, Self> {
            V {
                __rep: Opaque(self.0.__lift()),
            }
        }
        #[inline]
        unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
            // SAFETY: the parts are numbers.
            Self(unsafe { <$parts>::__lower(&value.__rep.0) }, PhantomData)
        }
    };
}

pub(super) use held_in;

/// # Safety
///
/// A slice or a view of `T` was packed at `word`.
#[inline]
unsafe fn memory_at<const ACCESS: u8, E: Exec, T: Val>(word: usize, cx: &mut E) -> V<E, usize> {
    let access = if ACCESS == READ_ONLY {
        T::SHARED_ACCESS
    } else {
        ACCESS
    };
    // SAFETY: the caller's promise.
    let memory = unsafe { cx.memory_argument(word, size_of::<T>(), access) };
    V { __rep: memory }
}

// SAFETY: `Rep` is transparent over the parts.
unsafe impl<T: Val, const ACCESS: u8> Val for Slice<T, ACCESS> {
    held_in!([usize; 4]);

    #[inline]
    unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> V<E, Self> {
        let at = *word;
        *word += 2;
        // SAFETY: a slice is packed as its address and its length.
        let (memory, length) = unsafe { (memory_at::<ACCESS, E, T>(at, cx), cx.word(at + 1)) };
        V {
            __rep: Opaque(V {
                __rep: [memory, 0.__lift(), V { __rep: length }, at.__lift()],
            }),
        }
    }
}

// SAFETY: `Rep` is transparent over the parts.
unsafe impl<T: Val, const N: usize, const ACCESS: u8> Val for Grid<T, N, ACCESS> {
    held_in!(GridParts<N>);

    #[inline]
    unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> V<E, Self> {
        let at = *word;
        let lists = if ACCESS == READ_ONLY { 2 } else { 3 };
        *word += 1 + lists * N;
        let mut parts = blank::<E, GridParts<N>>();
        // SAFETY: a view is packed as its address and then those lists.
        unsafe {
            parts.__rep.0.__rep = [memory_at::<ACCESS, E, T>(at, cx), at.__lift(), 0.__lift()];
            let [extents, strides, edges] = &mut parts.__rep.1.__rep;
            for axis in 0..N {
                extents[axis].__rep = cx.word(at + 1 + axis);
                strides[axis].__rep = cx.word(at + 1 + N + axis);
                if const { ACCESS != READ_ONLY } {
                    edges[axis].__rep = cx.word(at + 1 + 2 * N + axis);
                }
            }
        }
        V {
            __rep: Opaque(parts),
        }
    }
}

/// Turns a reference in a portable function's signature into its twin's type and back.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
pub unsafe trait Borrowed {
    /// The twin's name for `&Self`.
    type Twin: Val;

    /// The twin's value, which must not outlive the borrow.
    fn __borrow<E: Exec>(&self) -> V<E, Self::Twin>;

    /// # Safety
    ///
    /// The value is blank, or part of something that is borrowed for `'a`.
    unsafe fn __restore<'a>(value: &V<Scalar, Self::Twin>) -> &'a Self;
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Borrowed for [T] {
    type Twin = Slice<T>;

    #[inline]
    fn __borrow<E: Exec>(&self) -> V<E, Slice<T>> {
        Slice(
            [
                self.as_ptr().expose_provenance(),
                0,
                self.len(),
                NO_ARGUMENT,
            ],
            PhantomData,
        )
        .__lift()
    }

    #[inline]
    unsafe fn __restore<'a>(value: &V<Scalar, Slice<T>>) -> &'a Self {
        let [memory, first, length, _] = value.__rep.0.__rep.map(|part| part.__rep);
        if length == 0 {
            return &[];
        }
        // SAFETY: sub-slicing is checked, so this lies within the borrowed slice.
        unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance::<T>(memory).add(first),
                length,
            )
        }
    }
}

/// What a portable function can take by `&mut` and index.
pub trait BorrowedMut {
    /// The twin's name for `&mut Self`.
    type Twin: Val;

    /// The twin's value.
    fn __borrow_mut(&mut self) -> V<Scalar, Self::Twin>;
}

impl<T: Val> BorrowedMut for [T] {
    type Twin = Slice<T, READ_WRITE>;

    #[inline]
    fn __borrow_mut(&mut self) -> V<Scalar, Self::Twin> {
        let address = self.as_mut_ptr().expose_provenance();
        Slice([address, 0, self.len(), NO_ARGUMENT], PhantomData).__lift()
    }
}

impl<T: Val, const N: usize> BorrowedMut for View<T, N> {
    type Twin = Owned<Grid<T, N>>;

    #[inline]
    fn __borrow_mut(&mut self) -> V<Scalar, Self::Twin> {
        blank()
    }
}

/// The twin's value for a portable function's `&mut [T]` or `&mut View`, which must not outlive the borrow.
#[inline]
pub fn borrow_mut<B: BorrowedMut + ?Sized>(elements: &mut B) -> V<Scalar, B::Twin> {
    elements.__borrow_mut()
}

// A `View` only exists inside kernels, so on the host it has no elements.
// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val, const N: usize> Borrowed for View<T, N> {
    type Twin = Grid<T, N>;

    #[inline]
    fn __borrow<E: Exec>(&self) -> V<E, Grid<T, N>> {
        blank()
    }

    #[inline]
    unsafe fn __restore<'a>(_: &V<Scalar, Grid<T, N>>) -> &'a Self {
        // SAFETY: a `View` has no bytes.
        unsafe { std::ptr::NonNull::dangling().as_ref() }
    }
}

/// An index or an extent with `N` axes: `[usize; N]`, or for one axis `usize` too.
#[diagnostic::on_unimplemented(
    message = "a kernel needs an index for each of {N} axes here, and not `{Self}`",
    note = "write an array of `usize`, as in `a[[i, j]]`; take a whole row with `row` or `row_mut`"
)]
pub trait Axes<const N: usize>: Val {
    /// As an array.
    fn __to_axes<E: Exec>(this: &V<E, Self>) -> V<E, [usize; N]>;
    /// From an array.
    fn __from_axes<E: Exec>(axes: &V<E, [usize; N]>) -> V<E, Self>;
}

impl Axes<1> for usize {
    #[inline(always)]
    fn __to_axes<E: Exec>(this: &V<E, Self>) -> V<E, [usize; 1]> {
        V { __rep: [*this] }
    }
    #[inline(always)]
    fn __from_axes<E: Exec>(axes: &V<E, [usize; 1]>) -> V<E, Self> {
        axes[0]
    }
}

impl<const N: usize> Axes<N> for [usize; N] {
    #[inline(always)]
    fn __to_axes<E: Exec>(this: &V<E, Self>) -> V<E, Self> {
        *this
    }
    #[inline(always)]
    fn __from_axes<E: Exec>(axes: &V<E, Self>) -> V<E, Self> {
        *axes
    }
}

impl<T: Val, const ACCESS: u8> Slice<T, ACCESS> {
    #[inline]
    fn check<E: Exec>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()> {
        let [_, _, length, argument] = &this.__rep.0.__rep;
        cx.check_index(index, length, site, out_of_range(argument, None))
    }

    #[inline(always)]
    fn locate<'a, E: Exec>(
        this: &'a V<E, Self>,
        index: &V<E, usize>,
        cx: &mut E,
    ) -> (&'a E::Num<usize>, E::Num<usize>) {
        let [memory, first, ..] = &this.__rep.0.__rep;
        (memory, cx.binary::<ADD, usize>(first, index))
    }
}

/// The end of `..=last`. Past the highest number it is still out of range.
#[inline]
pub fn after<E: Exec>(last: &V<E, usize>, cx: &mut E) -> V<E, usize> {
    let next = cx.binary::<ADD, usize>(last, &E::constant(1));
    V {
        __rep: cx.binary::<MAX, usize>(&next, last),
    }
}

/// The product of the extents, which wraps.
#[inline]
pub(super) fn volume<E: Exec, const N: usize>(
    extents: &V<E, [usize; N]>,
    cx: &mut E,
) -> E::Num<usize> {
    let mut product = E::constant(1);
    for axis in 0..N {
        product = cx.binary::<MUL, usize>(&product, &extents[axis]);
    }
    product
}

impl<T: Val, const N: usize, const ACCESS: u8> Grid<T, N, ACCESS> {
    /// Only an output of even rank can be tiles, whose last tile on each axis is clipped.
    const MAY_BE_TILES: bool = matches!(ACCESS, WRITE_ONLY | READ_WRITE) && N.is_multiple_of(2);

    /// The length of an inner axis of tiles, in the tile with this index along its outer axis.
    #[inline(always)]
    fn clipped<E: Exec>(
        this: &V<E, Self>,
        axis: usize,
        tile: &V<E, usize>,
        cx: &mut E,
    ) -> E::Num<usize> {
        let [extents, _, edges] = &this.__rep.0.1.__rep;
        let last = cx.binary::<SUB, usize>(&extents[axis - N / 2], &E::constant(1));
        let at_edge = cx.compare::<EQ, usize>(tile, &last);
        cx.select::<usize>(&at_edge, &edges[axis], &extents[axis])
    }

    /// Checks an index into the first axis, and gives the elements there. `M` is `N - 1`.
    #[inline]
    pub(super) fn row<E: Exec, const M: usize>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, Grid<T, M>>> {
        let (mut head, lists) = leaves::read(&this.__rep.0, cx).__rep;
        let [extents, strides, edges] = lists.__rep;
        cx.check_index(index, &extents[0], site, out_of_range(&head[1], Some(0)))?;
        let skipped = cx.binary::<MUL, usize>(index, &strides[0]);
        head[2].__rep = cx.binary::<ADD, usize>(&head[2], &skipped);
        let rest = |list: V<E, [usize; N]>| V {
            __rep: leaves::build(|axis| list[axis + 1]),
        };
        let (mut shape, steps): (V<E, [usize; M]>, _) = (rest(extents), rest(strides));
        if const { Self::MAY_BE_TILES } {
            shape[N / 2 - 1].__rep = Self::clipped(this, N / 2, index, cx);
            for axis in N / 2 + 1..N {
                let is_whole = cx.compare::<EQ, usize>(&edges[axis], &extents[axis]);
                cx.check(
                    &is_whole,
                    site,
                    Cause::RaggedRow,
                    &edges[axis],
                    &extents[axis],
                )?;
            }
        }
        let lists = V {
            __rep: [shape, steps, shape],
        };
        Ok(V {
            __rep: Opaque(V {
                __rep: (head, lists),
            }),
        })
    }

    #[inline]
    fn check<E: Exec, I: Axes<N>>(
        this: &V<E, Self>,
        index: &V<E, I>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()> {
        // With no extent to check, a blank would let its one element be read.
        const { assert!(N > 0, "a view needs at least one axis") };
        let (argument, extents) = (&this.__rep.0.0[1], &this.__rep.0.1[0]);
        let index = I::__to_axes(index);
        for axis in 0..N {
            let mut limit = extents[axis].__rep;
            if const { Self::MAY_BE_TILES }
                && let Some(outer) = axis.checked_sub(N / 2)
            {
                limit = Self::clipped(this, axis, &index[outer], cx);
            }
            cx.check_index(
                &index[axis],
                &limit,
                site,
                out_of_range(argument, (N > 1).then_some(axis as u8)),
            )?;
        }
        Ok(())
    }

    #[inline(always)]
    fn locate<'a, E: Exec, I: Axes<N>>(
        this: &'a V<E, Self>,
        index: &V<E, I>,
        cx: &mut E,
    ) -> (&'a E::Num<usize>, E::Num<usize>) {
        let (index, strides) = (I::__to_axes(index), &this.__rep.0.1[1]);
        let mut element = this.__rep.0.0[2].__rep;
        for axis in 0..N {
            let part = cx.binary::<MUL, usize>(&index[axis], &strides[axis]);
            element = cx.binary::<ADD, usize>(&element, &part);
        }
        (&this.__rep.0.0[0], element)
    }

    /// The twin of `shape`.
    #[inline]
    pub fn shape<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, [usize; N]> {
        leaves::read(&this.__rep.0.1[0], cx)
    }

    dispatchers! {
        pub fn __call_shape[][&self,](this: &V<E, Self>; cx) -> [usize; N] {
            Ok(Self::shape(this, cx))
        }
        pub fn __call_len[][&self,](this: &V<E, Self>; cx) -> usize {
            Ok(Handle::len(this, cx))
        }
        pub fn __call_is_empty[][&self,](this: &V<E, Self>; cx) -> bool {
            Ok(Handle::is_empty(this, cx))
        }
    }
}

/// A slice or a view. A kernel measures its own arguments through this trait, so that an output never
/// reaches a function that is found by its name.
pub trait Handle: Val {
    /// The twin of `len`.
    fn len<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, usize>;

    /// The twin of `is_empty`.
    #[inline]
    fn is_empty<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, bool> {
        let count = Self::len(this, cx);
        V {
            __rep: cx.compare::<EQ, usize>(&count, &E::constant(0)),
        }
    }
}

impl<T: Val, const ACCESS: u8> Handle for Slice<T, ACCESS> {
    #[inline]
    fn len<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, usize> {
        leaves::read(&Self::__length(this), cx)
    }
}

impl<T: Val, const N: usize, const ACCESS: u8> Handle for Grid<T, N, ACCESS> {
    #[inline]
    fn len<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, usize> {
        V {
            __rep: volume(&this.__rep.0.1[0], cx),
        }
    }
}

impl<T: Val, const N: usize, const ACCESS: u8> Grid<T, N, ACCESS> {
    /// A row-major array in scratch.
    ///
    /// # Safety
    ///
    /// The memory has room for the extents, and each element is written before it is read.
    #[inline]
    pub(super) unsafe fn dense<E: Exec>(
        memory: E::Num<usize>,
        extents: &V<E, [usize; N]>,
        cx: &mut E,
    ) -> V<E, Self> {
        let mut strides = *extents;
        let mut stride = E::constant(1);
        for back in 0..N {
            let axis = N - 1 - back;
            strides[axis].__rep = stride;
            stride = cx.binary::<MUL, usize>(&stride, &extents[axis]);
        }
        let head = V {
            __rep: [V { __rep: memory }, NO_ARGUMENT.__lift(), 0.__lift()],
        };
        V {
            __rep: Opaque(V {
                __rep: (
                    head,
                    V {
                        __rep: [*extents, strides, *extents],
                    },
                ),
            }),
        }
    }
}

macro_rules! indexing {
    ([$($generics:tt)*] $memory:ty, $index:ty) => {
        // SAFETY: it keeps the rules of twins.
        unsafe impl<T: Val, const ACCESS: u8, $($generics)*> Indexed<$index> for $memory {
            type Item = T;

            #[inline]
            fn __get<'a, E: Exec>(
                this: &'a V<E, Self>,
                index: &V<E, $index>,
                spare: &'a mut Spare<E, T>,
                site: &'static Site,
                cx: &mut E,
            ) -> Flow<&'a V<E, T>> {
                Self::check(this, index, site, cx)?;
                let (memory, element) = Self::locate(this, index, cx);
                // SAFETY: the index is checked, and the macro lets an item read an output only where it owns it.
                Ok(spare.write(unsafe {
                    if const { ACCESS == READ_ONLY } {
                        T::__fetch(memory, &element, cx)
                    } else {
                        leaves::load::<ACCESS, E, T>(memory, &element, cx)
                    }
                }))
            }
        }

        // SAFETY: it keeps the rules of twins.
        unsafe impl<T: Val, const ACCESS: u8, $($generics)*> IndexedMut<$index> for $memory {
            #[inline]
            unsafe fn __open<'a, E: Exec>(
                this: &'a mut V<E, Self>,
                index: &V<E, $index>,
                spare: &'a mut Spare<E, T>,
                site: &'static Site,
                cx: &mut E,
            ) -> Flow<&'a mut V<E, T>> {
                Self::__get(this, index, spare, site, cx)?;
                // SAFETY: `__get` has filled it.
                let copy = unsafe { spare.assume_init_mut() };
                declare(copy, cx);
                Ok(copy)
            }

            #[inline]
            unsafe fn __close<E: Exec>(this: &mut V<E, Self>, index: &V<E, $index>, spare: &Spare<E, T>, cx: &mut E) {
                // A method's receiver is opened in case the method changes it. Here it cannot have.
                if const { ACCESS != READ_ONLY } {
                    let (memory, element) = Self::locate(this, index, cx);
                    // SAFETY: `__open` has checked the index and filled the spare, and the item owns the element.
                    unsafe { leaves::store::<ACCESS, false, E, T>(memory, &element, spare.assume_init_ref(), cx) }
                }
            }

            #[inline]
            unsafe fn __set<E: Exec>(
                this: &mut V<E, Self>,
                index: &V<E, $index>,
                value: &V<E, T>,
                site: &'static Site,
                cx: &mut E,
            ) -> Flow<()> {
                const { assert!(ACCESS != READ_ONLY) };
                Self::check(this, index, site, cx)?;
                let (memory, element) = Self::locate(this, index, cx);
                // SAFETY: the index is checked, and the item owns the element.
                unsafe { leaves::store::<ACCESS, true, E, T>(memory, &element, value, cx) };
                Ok(())
            }
        }
    };
}

indexing!([] Slice<T, ACCESS>, usize);
indexing!([const N: usize, I: Axes<N>] Grid<T, N, ACCESS>, I);
