//! Values in memory whose leaves overlap, as the variants of an enum do.
//!
//! The executor of one item touches only the leaves of the variant that is there, since the other bytes
//! may be uninitialised. The tracer loads and stores the whole value as words of its alignment, so that
//! no device sees one address at two types. Either way a store leaves a valid value.

use super::exec::{Exec, Place};
use super::leaves::{Leafwise, blank, for_each};
use super::prim::{AND, EQ, NE, OR, Prim, SHL, SHR};
use super::scalar::Scalar;
use super::value::{Element, V, Val, Visit};

/// Hands `action` each leaf of the variants that a value is known to be. It may change a tag.
#[inline]
fn for_each_present<E: Exec, T: Val, A: Leafwise<E>>(value: &mut V<E, T>, action: &mut A) {
    struct Visitor<'a, A>(*mut u8, &'a mut A);

    impl<E: Exec, A: Leafwise<E>> Visit<E> for Visitor<'_, A> {
        #[inline(always)]
        fn num<P: Prim>(&mut self, rep: usize, host: usize) {
            // SAFETY: the pointer is to the value, which is borrowed mutably and has this leaf there.
            (self.1).num::<P>(unsafe { &mut *self.0.add(rep).cast() }, host);
        }
        #[inline(always)]
        fn bool(&mut self, rep: usize, host: usize) {
            // SAFETY: as above.
            self.1.bool(unsafe { &mut *self.0.add(rep).cast() }, host);
        }
        #[inline(always)]
        fn within<P: Prim>(&mut self, tag: usize, number: P, fields: impl FnOnce(&mut Self)) {
            // SAFETY: as above.
            if E::known::<P>(unsafe { &*self.0.add(tag).cast() }) == Some(number) {
                fields(self);
            }
        }
    }

    T::__leaves(&mut Visitor(std::ptr::from_mut(value).cast(), action), 0, 0);
}

/// Loads or stores each leaf at its own type. Whoever makes one vouches for the place.
struct Direct<'a, const ACCESS: u8, const STORES: bool, E: Exec>(Place<'a, E>, &'a mut E);

impl<const ACCESS: u8, const STORES: bool, E: Exec> Leafwise<E> for Direct<'_, ACCESS, STORES, E> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut E::Num<P>, host: usize) {
        self.0.leaf = host;
        // SAFETY: the leaf is inside the element that `transfer` was promised.
        unsafe {
            if STORES {
                self.1.store::<ACCESS, P>(&self.0, leaf);
            } else {
                *leaf = self.1.load::<ACCESS, P>(&self.0);
            }
        }
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut E::Bool, host: usize) {
        let mut byte = self.1.select(leaf, &E::constant(1u8), &E::constant(0));
        self.num::<u8>(&mut byte, host);
        *leaf = self.1.compare::<NE, u8>(&byte, &E::constant(0));
    }
}

/// Moves the leaves of a value into words of `W`, or out of them.
struct Words<'a, const PACKS: bool, E: Exec, W: Prim> {
    value: *mut u8,
    words: &'a mut [E::Num<W>],
    /// Whether the leaves that are being shown are of the variant that the value is.
    is_present: E::Bool,
    cx: &'a mut E,
}

impl<const PACKS: bool, E: Exec, W: Prim> Words<'_, PACKS, E, W> {
    /// A leaf is aligned, and no wider than a word, so it lies within one.
    fn locate(host: usize) -> (usize, E::Num<W>) {
        let shift = W::from_word((8 * (host % size_of::<W>())) as u64);
        (host / size_of::<W>(), E::constant(shift))
    }

    /// Moves one leaf, whose bits are a `B`.
    fn shift<B: Prim>(&mut self, bits: &mut E::Num<B>, host: usize) {
        let ((k, shift), cx) = (Self::locate(host), &mut *self.cx);
        if PACKS {
            let wide = cx.cast::<B, W>(bits);
            let placed = cx.binary::<SHL, W>(&wide, &shift);
            let placed = cx.select(&self.is_present, &placed, &E::constant(W::NIL));
            self.words[k] = cx.binary::<OR, W>(&self.words[k], &placed);
        } else {
            let lowered = cx.binary::<SHR, W>(&self.words[k], &shift);
            let narrow = cx.cast::<W, B>(&lowered);
            *bits = cx.select(&self.is_present, &narrow, bits);
        }
    }

    fn through<B: Prim, P: Prim>(&mut self, leaf: &mut E::Num<P>, host: usize) {
        let mut bits;
        if P::TYPE.is_float() {
            bits = self.cx.reinterpret::<P, B>(leaf);
            self.shift(&mut bits, host);
            *leaf = self.cx.reinterpret::<B, P>(&bits);
        } else {
            bits = self.cx.cast::<P, B>(leaf);
            self.shift(&mut bits, host);
            *leaf = self.cx.cast::<B, P>(&bits);
        }
    }
}

impl<const PACKS: bool, E: Exec, W: Prim> Visit<E> for Words<'_, PACKS, E, W> {
    fn num<P: Prim>(&mut self, rep: usize, host: usize) {
        // SAFETY: the pointer is to the value, which is borrowed mutably and has this leaf there.
        let leaf = unsafe { &mut *self.value.add(rep).cast() };
        match const { size_of::<P>() } {
            1 => self.through::<u8, P>(leaf, host),
            2 => self.through::<u16, P>(leaf, host),
            4 => self.through::<u32, P>(leaf, host),
            _ => self.through::<u64, P>(leaf, host),
        }
    }

    fn bool(&mut self, rep: usize, host: usize) {
        // SAFETY: as above.
        let leaf = unsafe { &mut *self.value.add(rep).cast() };
        let mut byte = self.cx.select(leaf, &E::constant(1u8), &E::constant(0));
        self.shift::<u8>(&mut byte, host);
        *leaf = self.cx.compare::<NE, u8>(&byte, &E::constant(0));
    }

    fn within<P: Prim>(&mut self, tag: usize, number: P, fields: impl FnOnce(&mut Self)) {
        // SAFETY: as above.
        let tag = unsafe { &*self.value.add(tag).cast() };
        let (outer, is_this) = (
            self.is_present,
            self.cx.compare::<EQ, P>(tag, &E::constant(number)),
        );
        self.is_present = self.cx.logic::<AND>(&outer, &is_this);
        fields(self);
        self.is_present = outer;
    }
}

/// [`transfer`], in words of `W`.
///
/// # Safety
///
/// As for that.
unsafe fn in_words<const ACCESS: u8, const STORES: bool, E: Exec, T: Val, W: Prim>(
    mut place: Place<E>,
    value: &mut V<E, T>,
    cx: &mut E,
) {
    let mut words = vec![E::constant(W::NIL); size_of::<T>() / size_of::<W>()];
    for (k, word) in words.iter_mut().enumerate().filter(|_| !STORES) {
        place.leaf = k * size_of::<W>();
        // SAFETY: the word is inside the element.
        *word = unsafe { cx.load::<ACCESS, W>(&place) };
    }
    let mut visitor = Words::<STORES, E, W> {
        value: std::ptr::from_mut(value).cast(),
        words: &mut words,
        is_present: E::truth(true),
        cx,
    };
    T::__leaves(&mut visitor, 0, 0);
    for (k, word) in words.iter().enumerate().filter(|_| STORES) {
        place.leaf = k * size_of::<W>();
        // SAFETY: the word is inside the element.
        unsafe { cx.store::<ACCESS, W>(&place, word) };
    }
}

/// Stores a value, or loads one into a blank.
///
/// # Safety
///
/// As for [`Exec::store`] or [`Exec::load`], and the memory holds values of `T`.
#[inline]
pub(super) unsafe fn transfer<const ACCESS: u8, const STORES: bool, E: Exec, T: Val>(
    place: Place<E>,
    mut value: V<E, T>,
    cx: &mut E,
) -> V<E, T> {
    // SAFETY: each of these touches only the element, which the caller vouches for.
    unsafe {
        if const { E::COPIES } {
            for_each_present(&mut value, &mut Direct::<ACCESS, STORES, E>(place, cx));
        } else if const { align_of::<T>() == 1 } {
            in_words::<ACCESS, STORES, E, T, u8>(place, &mut value, cx);
        } else if const { align_of::<T>() == 2 } {
            in_words::<ACCESS, STORES, E, T, u16>(place, &mut value, cx);
        } else if const { align_of::<T>() == 4 } {
            in_words::<ACCESS, STORES, E, T, u32>(place, &mut value, cx);
        } else {
            in_words::<ACCESS, STORES, E, T, u64>(place, &mut value, cx);
        }
    }
    value
}

/// The bytes of a table, with zeros in those that no variant is using.
pub fn initialised<T: Element>(table: &[T]) -> Vec<u8> {
    struct Writer<'a>(&'a mut [u8]);

    impl Leafwise<Scalar> for Writer<'_> {
        fn num<P: Prim>(&mut self, leaf: &mut P, host: usize) {
            let size = size_of::<P>();
            self.0[host..host + size].copy_from_slice(&leaf.to_word().to_le_bytes()[..size]);
        }
        fn bool(&mut self, leaf: &mut bool, host: usize) {
            self.0[host] = u8::from(*leaf);
        }
    }

    let mut bytes = vec![0; size_of_val(table)];
    for (k, element) in table.iter().enumerate() {
        let room = &mut bytes[k * size_of::<T>()..];
        for_each_present(&mut element.__lift(), &mut Writer(room));
    }
    bytes
}

/// The bits of each leaf of a value, where they are [`Exec::known`].
pub fn known_words<E: Exec, T: Val>(value: &V<E, T>) -> Vec<Option<u64>> {
    struct Collector(Vec<Option<u64>>);

    impl<E: Exec> Leafwise<E> for Collector {
        fn num<P: Prim>(&mut self, leaf: &mut E::Num<P>, _: usize) {
            self.0.push(E::known(leaf).map(P::to_word));
        }
        fn bool(&mut self, leaf: &mut E::Bool, _: usize) {
            self.0.push(E::known_bool(leaf).map(u64::from));
        }
    }

    let mut words = Collector(Vec::new());
    for_each(&mut { *value }, &mut words);
    words.0
}

/// [`known`](super::leaves::known), by way of the type's own `__lower`, which always makes a valid enum.
pub(super) fn known<E: Exec, T: Element>(value: &V<E, T>) -> T {
    struct Supplier(std::vec::IntoIter<Option<u64>>);

    impl Leafwise<Scalar> for Supplier {
        fn num<P: Prim>(&mut self, leaf: &mut P, _: usize) {
            *leaf = self.0.next().flatten().map_or(*leaf, P::from_word);
        }
        fn bool(&mut self, leaf: &mut bool, _: usize) {
            *leaf = self.0.next().flatten() == Some(1);
        }
    }

    let mut copy = blank::<Scalar, T>();
    for_each(&mut copy, &mut Supplier(known_words(value).into_iter()));
    // SAFETY: an element has no slices.
    unsafe { T::__lower(&copy) }
}
