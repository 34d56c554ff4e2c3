//! Proofs, for rustc alone, that a name in a kernel means to Rust what it means to the twin.
//!
//! None of this runs. A function item has a type of its own, so two paths name the same function if
//! their types are equal.

use super::exec::Exec;
use super::value::{V, Val};

/// The function that a call names, and the portable one whose twin it calls.
///
/// No signature can name the second type, so a twin returns this as an `impl Sized`. rustc looks
/// through that for an auto trait, and so compares the two at the call.
pub struct Callees<Named, Portable>(pub Named, pub Portable);

impl<Named: IsPortable<Portable>, Portable> Unpin for Callees<Named, Portable> {}

/// The type that a portable function's twin hangs on.
///
/// # Safety
///
/// Its inherent `twin` keeps the rules in `lang::exec`, and is as visible as the type.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function, which is not portable",
    note = "mark it `#[portable]`"
)]
pub unsafe trait Function {}

/// Demands that the twin is the macro's own work, and that the [`Callees`] are one function.
pub fn is_portable<F: Function>(_callees: impl Unpin) {}

/// Holds of a function and itself.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function, which hides a portable one of the same name",
    label = "this is `{Self}`",
    note = "mark it `#[portable]`, or rename it"
)]
pub trait IsPortable<Portable> {}

#[diagnostic::do_not_recommend]
impl<F> IsPortable<F> for F {}

/// Holds of a function and itself.
#[diagnostic::on_unimplemented(
    message = "a kernel takes this name for std's, but here it means something else",
    label = "this is `{Self}`",
    note = "import it under another name"
)]
pub trait IsStandard<Standard> {}

#[diagnostic::do_not_recommend]
impl<F> IsStandard<F> for F {}

/// One of std's functions, once the path that is taken for it has been shown to name it.
pub fn standard<F, Named: IsStandard<F>>(function: F, _named: Named) -> F {
    function
}

/// Has two `impl`s for a type with `Deref`, between which rustc cannot choose. It shows this name.
pub trait AKernelCannotUseDeref<Which> {}

impl<T> AKernelCannotUseDeref<()> for T {}
impl<T: std::ops::Deref> AKernelCannotUseDeref<bool> for T {}

/// Demands that a `*` is that of a reference, which a twin holds as the value itself.
pub fn has_no_deref<E: Exec, T: Val + AKernelCannotUseDeref<Which>, Which>(_value: &V<E, T>) {}
