//! Proofs that a kernel applies no operator that is implemented for a reference.
//!
//! A twin holds a reference as the value itself, so it would take the operator for the value. None of
//! this runs.

use std::ops::Index;

use super::convert::Primitive;
use super::value::Val;

/// A type whose operators mean the same for a reference to it.
pub trait Forwards {}

impl<T: Primitive> Forwards for T {}
#[cfg(feature = "num-complex")]
impl<T: Primitive> Forwards for num_complex::Complex<T> {}

/// Holds of two values, and of references to numbers. `Which` keeps the `impl`s apart.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use an operator that is implemented for a reference",
    label = "the operands are `{Self}` and `{B}`",
    note = "write `*` before the reference"
)]
pub trait Operands<B, Which> {}

#[diagnostic::do_not_recommend]
impl<A: Val, B: Val> Operands<B, [(); 0]> for A {}
#[diagnostic::do_not_recommend]
impl<A: Forwards, B: Forwards> Operands<B, [(); 1]> for &A {}
#[diagnostic::do_not_recommend]
impl<A: Forwards, B: Forwards> Operands<&B, [(); 2]> for A {}
#[diagnostic::do_not_recommend]
impl<A: Forwards, B: Forwards> Operands<&B, [(); 3]> for &A {}

/// Demands that an operator is the one for its operands' values.
pub fn are_operands<A: Operands<B, Which>, B, Which>(_: &A, _: &B) {}

/// Holds of a pair of operands whose `==` is that of the values behind any references.
#[diagnostic::on_unimplemented(
    message = "a kernel can use `==` only on two values of one type, or on two references to them",
    note = "write `*` before the reference"
)]
pub trait Alike {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Alike for (&T, &T) {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> Alike for (&&T, &&mut T) {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> Alike for (&&mut T, &&T) {}

/// Demands that `==` is the one for its operands' values.
pub fn are_alike(_operands: impl Alike) {}

/// Holds of what is not a reference.
#[diagnostic::on_unimplemented(
    message = "with a reference on its right this operator evaluates its left side first, but a kernel would not",
    note = "write `*` before the reference"
)]
pub trait IsValue {}

#[diagnostic::do_not_recommend]
impl<T: Val> IsValue for T {}

/// Demands that the right side of `+=` leaves the order of the sides as `lang::order` finds it.
pub fn is_value(_: &impl IsValue) {}

/// Has two `impl`s for a type that also converts from `&A`, between which rustc cannot choose. It
/// shows this name.
pub trait APortableFromCannotAlsoTakeAReference<A, Which> {}

impl<A, B> APortableFromCannotAlsoTakeAReference<A, ()> for B {}
impl<'a, A: 'a, B: From<&'a A>> APortableFromCannotAlsoTakeAReference<A, &'a ()> for B {}
impl<'a, A: 'a, B: From<&'a mut A>> APortableFromCannotAlsoTakeAReference<A, &'a mut ()> for B {}

/// Demands that `B` converts from `A` alone, and not from a reference to it.
pub fn converts_values<B: APortableFromCannotAlsoTakeAReference<A, Which>, A, Which>() {}

/// The same for `TryFrom`.
pub trait APortableTryFromCannotAlsoTakeAReference<A, Which> {}

impl<A, B> APortableTryFromCannotAlsoTakeAReference<A, ()> for B {}
impl<'a, A: 'a, B: TryFrom<&'a A>> APortableTryFromCannotAlsoTakeAReference<A, &'a ()> for B {}

/// Demands that `B` tries to convert from `A` alone, and not from a reference to it.
pub fn attempts_values<B: APortableTryFromCannotAlsoTakeAReference<A, Which>, A, Which>() {}

/// The same for `Index`, where the index or what is indexed could be a reference.
pub trait APortableIndexCannotAlsoTakeAReference<I, Which> {}

impl<I, S> APortableIndexCannotAlsoTakeAReference<I, ()> for S {}
impl<'a, I: 'a, S: Index<&'a I>> APortableIndexCannotAlsoTakeAReference<I, [&'a (); 0]> for S {}
impl<'a, I, S: 'a> APortableIndexCannotAlsoTakeAReference<I, [&'a (); 1]> for S where &'a S: Index<I>
{}
impl<'a, I, S: 'a> APortableIndexCannotAlsoTakeAReference<I, [&'a (); 2]> for S where
    &'a mut S: Index<I>
{
}

/// Demands that `S` is indexed by `I` as a value alone.
pub fn indexes_values<S: APortableIndexCannotAlsoTakeAReference<I, Which>, I, Which>() {}
