//! Operations on a whole value, each written once for every type by visiting its leaves.
//!
//! The `unsafe` here rests on [`Val`]'s promise that a leaf of the stated type is at each offset.

use std::mem::MaybeUninit;

use super::exec::{Exec, Place, READ_ONLY};
use super::overlap;
use super::prim::{AND, ATOMIC_LOAD, ATOMIC_STORE, EQ, NE, Prim, XOR};
use super::value::{Element, V, Val, Visit};

/// Runs one piece of code for each number in a `T`, and another for each `bool`. The captures are
/// listed with their types; `$leaf` names the leaf's type, and `$rep` and `$host` its offsets.
macro_rules! visit {
    (
        [$($generic:ident: $kind:ty),*] $t:ty, { $($name:ident: $type:ty),* }, |$rep:ident, $host:ident|
        num<$leaf:ident> $num:block bool $bool:block
    ) => {{
        struct Visitor<'a, E: $crate::lang::exec::Exec, $(const $generic: $kind),*> {
            $($name: $type,)*
            marker: std::marker::PhantomData<&'a E>,
        }

        #[allow(unused_variables, unused_unsafe)]
        impl<'a, E: $crate::lang::exec::Exec, $(const $generic: $kind),*> $crate::lang::value::Visit<E>
            for Visitor<'a, E, $($generic),*>
        {
            #[inline(always)]
            fn num<$leaf: $crate::lang::prim::Prim>(&mut self, $rep: usize, $host: usize) {
                let Self { $($name,)* .. } = self;
                // SAFETY: each use passes pointers to whole values of the visited type.
                unsafe { $num }
            }
            #[inline(always)]
            fn bool(&mut self, $rep: usize, $host: usize) {
                let Self { $($name,)* .. } = self;
                // SAFETY: as above.
                unsafe { $bool }
            }
        }

        let mut visitor = Visitor::<E, $($generic),*> { $($name,)* marker: std::marker::PhantomData };
        <$t>::__leaves(&mut visitor, 0, 0);
    }};
}

#[inline(always)]
fn bytes<T>(value: &T) -> *const u8 {
    std::ptr::from_ref(value).cast()
}

#[inline(always)]
fn bytes_mut<T>(value: &mut T) -> *mut u8 {
    std::ptr::from_mut(value).cast()
}

/// `array::from_fn`, with less for rustc to compile at each type.
#[inline]
pub fn build<T, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = MaybeUninit::<[T; N]>::uninit();
    let mut k = 0;
    // SAFETY: each of the `N` elements is written before the array is read.
    unsafe {
        while k < N {
            array.as_mut_ptr().cast::<T>().add(k).write(element(k));
            k += 1;
        }
        array.assume_init()
    }
}

/// Makes or reads the leaves of a value, given where they lie in the plain type.
pub trait Leafwise<E: Exec> {
    /// Is handed a number.
    fn num<P: Prim>(&mut self, leaf: &mut E::Num<P>, host: usize);
    /// Is handed a `bool`.
    fn bool(&mut self, leaf: &mut E::Bool, host: usize);
}

/// Hands `action` each leaf of the value.
#[inline]
pub fn for_each<E: Exec, T: Val, A: Leafwise<E>>(value: &mut V<E, T>, action: &mut A) {
    struct Visitor<'a, A>(*mut u8, &'a mut A);

    impl<E: Exec, A: Leafwise<E>> Visit<E> for Visitor<'_, A> {
        #[inline(always)]
        fn num<P: Prim>(&mut self, rep: usize, host: usize) {
            // SAFETY: the pointer is to the value, which is borrowed mutably.
            self.1
                .num::<P>(unsafe { &mut *self.0.add(rep).cast() }, host);
        }
        #[inline(always)]
        fn bool(&mut self, rep: usize, host: usize) {
            // SAFETY: as above.
            self.1.bool(unsafe { &mut *self.0.add(rep).cast() }, host);
        }
    }

    T::__leaves(&mut Visitor(bytes_mut(value), action), 0, 0);
}

/// A value whose leaves are all zero, but for enums that have no such variant. So no value in a twin
/// is invalid, even one that stands for a variable that was never assigned.
#[inline]
pub fn blank<E: Exec, T: Val>() -> V<E, T> {
    struct Visitor(*mut u8);

    impl<E: Exec> Visit<E> for Visitor {
        #[inline(always)]
        fn num<P: Prim>(&mut self, rep: usize, host: usize) {
            Visit::<E>::variant(self, rep, host, P::NIL);
        }

        #[inline(always)]
        fn bool(&mut self, rep: usize, _: usize) {
            // SAFETY: the pointer is to room for the whole value.
            unsafe { self.0.add(rep).cast::<E::Bool>().write(E::truth(false)) }
        }

        #[inline(always)]
        fn variant<P: Prim>(&mut self, rep: usize, _: usize, blank: P) {
            // SAFETY: as above.
            unsafe {
                self.0
                    .add(rep)
                    .cast::<E::Num<P>>()
                    .write(E::constant(blank))
            }
        }
    }

    let mut value = MaybeUninit::<V<E, T>>::uninit();
    T::__leaves::<E, _>(&mut Visitor(bytes_mut(&mut value)), 0, 0);
    // SAFETY: every leaf has been written.
    unsafe { value.assume_init() }
}

/// Turns a value into a new variable.
#[inline]
pub fn declare<E: Exec, T: Val>(value: &mut V<E, T>, cx: &mut E) {
    if const { !E::COPIES } {
        let to = bytes_mut(value);
        visit!([] T, { to: *mut u8, cx: &'a mut E }, |rep, host|
            num<P> { cx.declare::<P>(&mut *to.add(rep).cast()) }
            bool { cx.declare_bool(&mut *to.add(rep).cast()) }
        );
    }
}

/// A new variable that is yet to be assigned.
#[inline]
pub fn variable<E: Exec, T: Val>(cx: &mut E) -> V<E, T> {
    let mut value = blank();
    declare(&mut value, cx);
    value
}

/// The present value.
#[inline]
pub fn read<E: Exec, T: Val>(value: &V<E, T>, cx: &mut E) -> V<E, T> {
    if const { E::COPIES } {
        return *value;
    }
    let mut copy = *value;
    let to = bytes_mut(&mut copy);
    visit!([] T, { to: *mut u8, cx: &'a mut E }, |rep, host|
        num<P> { *to.add(rep).cast() = cx.read::<P>(&*to.add(rep).cast()) }
        bool { *to.add(rep).cast() = cx.read_bool(&*to.add(rep).cast()) }
    );
    copy
}

/// Assigns to a variable.
#[inline]
pub fn assign<E: Exec, T: Val>(variable: &mut V<E, T>, value: &V<E, T>, cx: &mut E) {
    if const { E::COPIES } {
        *variable = *value;
        return;
    }
    let (to, from) = (bytes_mut(variable), bytes(value));
    visit!([] T, { to: *mut u8, from: *const u8, cx: &'a mut E }, |rep, host|
        num<P> { cx.assign::<P>(&mut *to.add(rep).cast(), &*from.add(rep).cast()) }
        bool { cx.assign_bool(&mut *to.add(rep).cast(), &*from.add(rep).cast()) }
    );
}

/// Whether some leaf of a variable may have been assigned since it was declared.
#[inline]
pub fn has_changed<E: Exec, T: Val>(variable: &V<E, T>, cx: &E) -> bool {
    let mut result = false;
    let (from, any) = (bytes(variable), &mut result);
    visit!([] T, { from: *const u8, any: &'a mut bool, cx: &'a E }, |rep, host|
        num<P> { **any |= cx.changed::<P>(&*from.add(rep).cast()) }
        bool { **any |= cx.changed_bool(&*from.add(rep).cast()) }
    );
    result
}

/// Whether all the leaves are equal, as when a constant is a pattern.
#[inline]
pub fn identical<E: Exec, T: Val>(a: &V<E, T>, b: &V<E, T>, cx: &mut E) -> V<E, bool> {
    let mut result = true.__lift::<E>();
    let (a, b, all) = (bytes(a), bytes(b), &mut result.__rep);
    visit!([] T, { a: *const u8, b: *const u8, all: &'a mut E::Bool, cx: &'a mut E }, |rep, host|
        num<P> {
            let equal = cx.compare::<EQ, P>(&*a.add(rep).cast(), &*b.add(rep).cast());
            **all = cx.logic::<AND>(all, &equal);
        }
        bool {
            let differ = cx.logic::<XOR>(&*a.add(rep).cast(), &*b.add(rep).cast());
            let equal = cx.not(&differ);
            **all = cx.logic::<AND>(all, &equal);
        }
    );
    result
}

/// The element at an index that is not [`Exec::known`]. Of an array of variables it is a variable, as
/// [`Exec::pick`] says.
#[inline]
pub fn pick<E: Exec, T: Val>(array: &[V<E, T>], index: &E::Num<usize>, cx: &mut E) -> V<E, T> {
    let mut value = blank::<E, T>();
    if array.is_empty() {
        declare(&mut value, cx);
        return value;
    }
    let (to, from) = (bytes_mut(&mut value), array.as_ptr().cast::<u8>());
    let (count, size) = (array.len(), size_of::<V<E, T>>());
    visit!([] T, {
        to: *mut u8, from: *const u8, count: usize, size: usize, index: &'a E::Num<usize>, cx: &'a mut E
    }, |rep, host|
        num<P> {
            let at = |k: usize| &*from.add(k.min(*count - 1) * *size + rep).cast::<E::Num<P>>();
            *to.add(rep).cast() = cx.pick(*count, at, index);
        }
        bool {
            let at = |k: usize| *from.add(k.min(*count - 1) * *size + rep).cast();
            *to.add(rep).cast() = cx.pick_bool(*count, at, index);
        }
    );
    value
}

/// Assigns to the element at an index that is not [`Exec::known`].
#[inline]
pub fn put<E: Exec, T: Val>(
    array: &mut [V<E, T>],
    index: &E::Num<usize>,
    value: &V<E, T>,
    cx: &mut E,
) {
    let (to, from) = (array.as_mut_ptr().cast::<u8>(), bytes(value));
    let (count, size) = (array.len(), size_of::<V<E, T>>());
    visit!([] T, {
        to: *mut u8, from: *const u8, count: usize, size: usize, index: &'a E::Num<usize>, cx: &'a mut E
    }, |rep, host|
        num<P> { cx.put::<P>(*count, |k| to.add(k * *size + rep).cast(), index, &*from.add(rep).cast()) }
        bool { cx.put_bool(*count, |k| to.add(k * *size + rep).cast(), index, &*from.add(rep).cast()) }
    );
}

/// Reads an argument that is a value, and steps past it.
///
/// # Safety
///
/// It was packed at `word`: as its bytes if it is storable, and otherwise with each leaf as a `u64`.
#[inline]
pub unsafe fn unpack<E: Exec, T: Val>(word: &mut usize, cx: &mut E) -> V<E, T> {
    /// # Safety
    ///
    /// A `u64` was packed at `word`.
    #[inline(always)]
    unsafe fn one<E: Exec, P: Prim>(word: &mut usize, cx: &mut E) -> E::Num<P> {
        let at = std::mem::replace(word, *word + 2);
        // SAFETY: a value is packed as a word and then its bytes, of which the lowest come first.
        unsafe {
            let place = Place {
                memory: &cx.value_argument(at, 8),
                element: &E::constant(0),
                size: 8,
                leaf: 0,
            };
            cx.load::<READ_ONLY, P>(&place)
        }
    }

    if const { T::STORABLE } {
        let at = std::mem::replace(word, *word + 1 + size_of::<T>().div_ceil(8));
        // SAFETY: this is memory with one `T` in it.
        return unsafe {
            let memory = cx.value_argument(at, size_of::<T>());
            load_storable::<READ_ONLY, E, T>(&memory, &E::constant(0), cx)
        };
    }
    let mut value = blank::<E, T>();
    let to = bytes_mut(&mut value);
    visit!([] T, { to: *mut u8, word: &'a mut usize, cx: &'a mut E }, |rep, host|
        num<P> { *to.add(rep).cast() = one::<E, P>(word, cx) }
        bool {
            let flag = one::<E, u32>(word, cx);
            *to.add(rep).cast() = cx.compare::<NE, u32>(&flag, &E::constant(0));
        }
    );
    value
}

/// rustc evaluates this for dead branches too, in which an `Atomic` is named but never loaded.
const fn assert_storable<const ACCESS: u8, T: Val>() {
    assert!(
        !T::OVERLAPS || ACCESS != super::exec::ATOMIC,
        "a kernel cannot load or store an enum with fields as an `Atomic`, since a race could leave an invalid one"
    );
    assert!(
        T::STORABLE || T::SHARED_ACCESS == super::exec::ATOMIC,
        "a kernel cannot keep this type in a slice"
    );
}

/// Reads an element, with atomic loads if the `ACCESS` is atomic.
///
/// # Safety
///
/// As for [`Exec::load`], and the memory holds values of `T`.
#[inline(always)]
pub unsafe fn load<const ACCESS: u8, E: Exec, T: Val>(
    memory: &E::Num<usize>,
    element: &E::Num<usize>,
    cx: &mut E,
) -> V<E, T> {
    const { assert_storable::<ACCESS, T>() };
    // SAFETY: the type is storable, and the caller vouches for the place.
    unsafe { load_storable::<ACCESS, E, T>(memory, element, cx) }
}

/// # Safety
///
/// As for [`load`], and the type is storable.
#[inline]
unsafe fn load_storable<const ACCESS: u8, E: Exec, T: Val>(
    memory: &E::Num<usize>,
    element: &E::Num<usize>,
    cx: &mut E,
) -> V<E, T> {
    /// # Safety
    ///
    /// As for the function around it.
    #[inline(always)]
    unsafe fn one<const ACCESS: u8, E: Exec, P: Prim>(place: &Place<E>, cx: &mut E) -> E::Num<P> {
        // SAFETY: the caller's promise.
        unsafe {
            if const { ACCESS == super::exec::ATOMIC } {
                let unused = E::constant(P::NIL);
                cx.atomic::<ATOMIC_LOAD, P>(place, &unused, &unused)
            } else {
                cx.load::<ACCESS, P>(place)
            }
        }
    }

    let mut value = MaybeUninit::<V<E, T>>::uninit();
    let to = bytes_mut(&mut value);
    let place = Place {
        memory,
        element,
        size: size_of::<T>(),
        leaf: 0,
    };
    if const { T::OVERLAPS } {
        // SAFETY: the memory holds values of `T`, and the element may be read.
        return unsafe { overlap::transfer::<ACCESS, false, E, T>(place, blank(), cx) };
    }
    visit!([ACCESS: u8] T, { to: *mut u8, place: Place<'a, E>, cx: &'a mut E }, |rep, host|
        num<P> {
            place.leaf = host;
            to.add(rep).cast::<E::Num<P>>().write(one::<ACCESS, E, P>(place, cx));
        }
        bool {
            place.leaf = host;
            let byte = one::<ACCESS, E, u8>(place, cx);
            to.add(rep).cast::<E::Bool>().write(cx.compare::<NE, u8>(&byte, &E::constant(0)));
        }
    );
    // SAFETY: every leaf has been written.
    unsafe { value.assume_init() }
}

/// Writes an element: all of it if `WHOLE`, and otherwise the leaves that have changed.
///
/// # Safety
///
/// As for [`Exec::store`], and the memory holds values of `T`.
#[inline]
pub unsafe fn store<const ACCESS: u8, const WHOLE: bool, E: Exec, T: Val>(
    memory: &E::Num<usize>,
    element: &E::Num<usize>,
    value: &V<E, T>,
    cx: &mut E,
) {
    /// # Safety
    ///
    /// As for the function around it.
    #[inline(always)]
    unsafe fn one<const ACCESS: u8, E: Exec, P: Prim>(
        place: &Place<E>,
        value: &E::Num<P>,
        cx: &mut E,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { ACCESS == super::exec::ATOMIC } {
                cx.atomic::<ATOMIC_STORE, P>(place, value, value);
            } else {
                cx.store::<ACCESS, P>(place, value);
            }
        }
    }

    const { assert_storable::<ACCESS, T>() };
    let from = bytes(value);
    let place = Place {
        memory,
        element,
        size: size_of::<T>(),
        leaf: 0,
    };
    if const { T::OVERLAPS } {
        if WHOLE || has_changed(value, cx) {
            // SAFETY: the memory holds values of `T`, and the element may be written.
            unsafe { overlap::transfer::<ACCESS, true, E, T>(place, *value, cx) };
        }
        return;
    }
    visit!([ACCESS: u8, WHOLE: bool] T, { from: *const u8, place: Place<'a, E>, cx: &'a mut E }, |rep, host|
        num<P> {
            let leaf = &*from.add(rep).cast();
            if WHOLE || cx.changed::<P>(leaf) {
                place.leaf = host;
                one::<ACCESS, E, P>(place, leaf, cx);
            }
        }
        bool {
            let leaf = &*from.add(rep).cast();
            if WHOLE || cx.changed_bool(leaf) {
                place.leaf = host;
                let byte = cx.select(leaf, &E::constant(1u8), &E::constant(0));
                one::<ACCESS, E, u8>(place, &byte, cx);
            }
        }
    );
}

/// The plain value, which is blank wherever it is not [`Exec::known`].
pub fn known<E: Exec, T: Element>(value: &V<E, T>) -> T {
    if const { T::OVERLAPS } {
        return overlap::known(value);
    }
    let mut plain = T::__blank();
    let (to, from) = (bytes_mut(&mut plain), bytes(value));
    visit!([] T, { to: *mut u8, from: *const u8 }, |rep, host|
        num<P> {
            if let Some(leaf) = E::known(&*from.add(rep).cast()) {
                to.add(host).cast::<P>().write_unaligned(leaf);
            }
        }
        bool {
            if let Some(leaf) = E::known_bool(&*from.add(rep).cast()) {
                to.add(host).cast::<bool>().write(leaf);
            }
        }
    );
    plain
}
