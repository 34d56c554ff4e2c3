//! What rustc finds where a kernel calls something that has no twin, so that it reports that in our
//! words and not as a hidden name that is missing. None of this runs.

use std::marker::PhantomData;

use super::exec::Exec;
use super::identity::Function;
use super::lookup::Found;
use super::order::Builtin;
use super::sealed::Answer;
use super::value::{Val, any};

/// What the last resort for a method returns. The macro gives every type one, which takes `&mut self`.
/// Each real dispatcher and marker takes `self` or `&self`, and so is found before it.
pub struct Unsupported;

/// What a real dispatcher or marker returns.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`",
    label = "this has no version for kernels",
    note = "if the method is yours, put `#[portable]` on its `impl` block, its type and any trait that declares it",
    note = "if it is std's, Isotach's docs/language.md and docs/math.md list those that kernels support"
)]
pub trait Supported {
    /// Itself. Where there is no `impl`, this is what keeps rustc from reporting more.
    type Found;

    /// Itself.
    fn __found(self) -> Self::Found;
}

macro_rules! supported {
    ($([$($generics:tt)*] $t:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Supported for $t {
            type Found = Self;

            #[inline(always)]
            fn __found(self) -> Self {
                self
            }
        }
    )*};
}

supported! {
    [E: Exec, R: Val, O] Answer<'_, E, R, O>;
    [T: ?Sized, K, O] Found<T, K, O>;
}

/// Demands that a method has a twin.
#[inline(always)]
pub fn supported<A: Supported>(found: A) -> A::Found {
    found.__found()
}

/// Holds of no type. The last resorts for functions need it, so rustc passes over them, and shows this
/// message if it finds nothing else.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function, which is not marked `#[portable]`",
    label = "this has no version for kernels",
    note = "if the function is yours, put `#[portable]` on it, or on the `impl` block that holds it",
    note = "if it is std's, Isotach's docs/language.md and docs/math.md list those that kernels support"
)]
pub trait Portable {}

/// The macro imports a function's name over this type, which is what remains if the name has no twin.
pub struct Unmarked<T = ()>(PhantomData<T>);

// SAFETY: it has no `twin` that can be called.
unsafe impl Function for Unmarked {}

#[allow(missing_docs)]
impl<T> Unmarked<T>
where
    Self: Portable,
{
    pub fn twin() {}
}

#[allow(missing_docs)]
impl Unmarked {
    pub fn __iso_callees<N, T>(_named: N, _twin: T, _written: PhantomData<()>) {}
}

/// The type of a method's receiver. Its references are peeled off before a marker is looked for, since rustc
/// would find a reference's own last resort first.
pub struct Probe<T: ?Sized>(PhantomData<T>);

/// A reference to an integer, which has `Ord`'s methods of its own, and so is not peeled.
pub struct Kept<T>(PhantomData<T>);

/// A receiver's `Probe`.
pub fn probe<T: ?Sized>(_receiver: &T) -> Probe<T> {
    any()
}

#[allow(missing_docs)]
impl<T: ?Sized> Probe<T> {
    pub fn __value<'a>(self) -> &'a mut T {
        any()
    }
}

#[allow(missing_docs)]
impl<T> Kept<T> {
    pub fn __value<'a>(self) -> &'a mut T {
        any()
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Probe<&T> {
    pub fn __peel(self) -> Probe<T> {
        any()
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Probe<&mut T> {
    pub fn __peel(self) -> Probe<T> {
        any()
    }
}

#[allow(missing_docs)]
impl<'a, T: Builtin + Ord> Probe<&'a T> {
    pub fn __keep_ordered(self) -> Kept<&'a T> {
        any()
    }
}

/// What rustc finds for a `Probe` that has nothing to peel or to keep.
#[allow(missing_docs)]
pub trait Peeled: Sized {
    fn __peel(self) -> Self {
        self
    }
    fn __keep_ordered(self) -> Self {
        self
    }
}

impl<T: ?Sized> Peeled for Probe<T> {}
impl<T> Peeled for Kept<T> {}
