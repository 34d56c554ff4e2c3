//! What can stand for a kernel's parameter that is not a slice or a view.

use std::fmt;
use std::marker::PhantomData;

use super::packer::Packer;
use super::value::Value;
use crate::lang::Element;
use crate::lang::overlap::known_words;
use crate::lang::scalar::Scalar;
use crate::lang::value::Val;
use crate::launch::record::Use;

/// What a launcher takes for a parameter of type `P`.
///
/// For a value that is a `P` or a `&P`, or for an [`Element`] also a [`&Value<P>`](Value). For a `#[portable]` struct
/// of slices and views it is what the struct's `bind` returns, or a reference to that.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a parameter of type `{P}`",
    note = "pass a `{P}`, a reference to one, or a `&Value<{P}>`; for a struct of slices, pass what its `bind` returns"
)]
pub trait Argument<P>: Sealed<P> {
    #[doc(hidden)]
    fn __pack(&self, packer: &mut Packer<'_>, name: &'static str);
}

/// Seals [`Argument`].
pub trait Sealed<P> {}

/// The fields of an `S`, borrowed for `'a` and ready for any number of launches.
#[doc(hidden)]
pub struct Bound<'a, S, F> {
    pack: F,
    fields: PhantomData<fn() -> S>,
    borrow: PhantomData<&'a ()>,
}

impl<S, F: Fn(&mut Packer<'_>)> Bound<'_, S, F> {
    /// # Safety
    ///
    /// `pack` packs the fields of `S` in order, with their types, from handles that it owns, and
    /// does nothing else.
    #[inline]
    pub unsafe fn new(pack: F) -> Self {
        Self {
            pack,
            fields: PhantomData,
            borrow: PhantomData,
        }
    }
}

impl<S, F> fmt::Debug for Bound<'_, S, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bound<{}>", std::any::type_name::<S>())
    }
}

/// Packs a value from the host: as its bytes, or a leaf at a time if it has no layout in memory.
#[inline]
fn pack<T: Val>(value: &T, packer: &mut Packer<'_>, name: &'static str) {
    const {
        assert!(
            !T::HOLDS_BORROW,
            "a kernel's argument cannot hold a slice of the host's; pass what the struct's `bind` returns"
        );
    }
    if const { T::STORABLE } {
        return packer.immediate(value, name);
    }
    for word in known_words(&value.__lift::<Scalar>()).iter().flatten() {
        packer.immediate(word, name);
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $parameter:ty, $argument:ty, |$this:ident, $packer:ident, $name:ident| $pack:expr;)*) => {$(
        impl<$($generics)*> Sealed<$parameter> for $argument {}

        impl<$($generics)*> Argument<$parameter> for $argument {
            #[inline]
            fn __pack(&self, $packer: &mut Packer<'_>, $name: &'static str) {
                let $this = self;
                $pack
            }
        }
    )*};
}

arguments! {
    [T: Val] T, T, |value, packer, name| pack::<T>(value, packer, name);
    [T: Val] T, &T, |value, packer, name| pack::<T>(*value, packer, name);
    [T: Element] T, &Value<T>, |value, packer, name| packer.value::<T>(value, name);
    [S, F: Fn(&mut Packer<'_>)] S, Bound<'_, S, F>, |bound, packer, name| packer.fields(name, &bound.pack);
    [S, F: Fn(&mut Packer<'_>)] S, &Bound<'_, S, F>, |bound, packer, name| packer.fields(name, &bound.pack);
    [S, F: Fn(&mut Packer<'_>)] S, &mut Bound<'_, S, F>, |bound, packer, name| packer.fields(name, &bound.pack);
}

/// What a launcher takes for a parameter `&mut S`, where `S` is a `#[portable]` struct with `&mut`
/// fields: what the struct's `bind` returns, or a `&mut` of that.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a parameter of type `&mut {S}`",
    note = "pass what the struct's `bind` returns, or a `&mut` of that"
)]
pub trait ArgumentMut<S>: Exclusive<S> {
    #[doc(hidden)]
    fn __pack(&mut self, packer: &mut Packer<'_>, name: &'static str, uses: FieldUses);
}

/// Seals [`ArgumentMut`].
pub trait Exclusive<S> {}

/// Each field that a kernel names, where it touches that, and whether it only writes it.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct FieldUses(pub &'static [(&'static str, Use, bool)]);

impl FieldUses {
    /// Those two of a field. One that the kernel does not name is touched at no other item's element.
    #[inline]
    pub fn of(self, name: &str) -> (Use, bool) {
        let field = self.0.iter().find(|field| field.0 == name);
        field.map_or((Use::Own, false), |field| (field.1, field.2))
    }
}

/// Like [`Bound`], for a struct that has outputs. One launch can be given it only once.
#[doc(hidden)]
pub struct BoundMut<'a, S, F> {
    pack: F,
    fields: PhantomData<fn() -> S>,
    borrow: PhantomData<&'a ()>,
}

impl<S, F: FnMut(&mut Packer<'_>, FieldUses)> BoundMut<'_, S, F> {
    /// # Safety
    ///
    /// `pack` packs the fields of `S` in order, with their types and these uses, from borrows that it
    /// owns, and does nothing else.
    #[inline]
    pub unsafe fn new(pack: F) -> Self {
        Self {
            pack,
            fields: PhantomData,
            borrow: PhantomData,
        }
    }
}

impl<S, F> fmt::Debug for BoundMut<'_, S, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BoundMut<{}>", std::any::type_name::<S>())
    }
}

impl<S, F> Exclusive<S> for BoundMut<'_, S, F> {}

impl<S, F: FnMut(&mut Packer<'_>, FieldUses)> ArgumentMut<S> for BoundMut<'_, S, F> {
    #[inline]
    fn __pack(&mut self, packer: &mut Packer<'_>, name: &'static str, uses: FieldUses) {
        packer.fields(name, |packer| (self.pack)(packer, uses));
    }
}

impl<S, A: Exclusive<S>> Exclusive<S> for &mut A {}

impl<S, A: ArgumentMut<S>> ArgumentMut<S> for &mut A {
    #[inline]
    fn __pack(&mut self, packer: &mut Packer<'_>, name: &'static str, uses: FieldUses) {
        A::__pack(self, packer, name, uses);
    }
}
