//! Calls of twins that are found by their names.
//!
//! A twin calls `x.f()` as `x.__call_f(…)`, and any code can declare a function of that name. So the
//! arguments and the executor travel in a [`Call`], which only `unsafe` code can open, and the result
//! comes back in an [`Answer`], which only `unsafe` code can make. All that an impostor can do is to
//! hand its call, once, to a real twin that takes the same types.

use std::marker::PhantomData;

use super::exec::Exec;
use super::fault::{Flow, Site};
use super::hiding::{Origin, Through};
use super::ops::NOWHERE;
use super::value::{V, Val, any};

/// A tuple of references to a twin's arguments, and the executor. It is invariant in the tuple, or rustc would
/// not infer a closure's parameters through it.
pub struct Call<'c, E, A>(A, &'c mut E, &'static Site, PhantomData<fn(A) -> A>);

impl<'c, E, A> Call<'c, E, A> {
    /// Seals them.
    ///
    /// # Safety
    ///
    /// The caller is a twin, and no argument is the handle of an output or of scratch.
    #[inline]
    pub unsafe fn new(arguments: A, cx: &'c mut E) -> Self {
        Self(arguments, cx, NOWHERE, PhantomData)
    }

    /// The same, for a twin that reports a failure at its caller's line.
    #[inline]
    pub fn at(self, site: &'static Site) -> Self {
        Self(self.0, self.1, site, PhantomData)
    }

    /// What [`Call::at`] was given.
    #[inline]
    pub(super) fn site(&self) -> &'static Site {
        self.2
    }

    /// Unseals them.
    ///
    /// # Safety
    ///
    /// They are given to a twin, and to nothing else.
    #[inline]
    pub unsafe fn open(self) -> (A, &'c mut E) {
        (self.0, self.1)
    }
}

/// A twin's result. It borrows the executor, so it cannot be kept to answer a later call. `O` is the
/// function's [`Origin`].
pub struct Answer<'c, E: Exec, R: Val, O = Origin>(Flow<V<E, R>>, PhantomData<(&'c mut E, O)>);

impl<E: Exec, R: Val, O> Answer<'_, E, R, O> {
    /// The call as one through an owner whose name has that hash. It never runs.
    pub fn through<const OWNER: u64>(&self) -> Through<O, OWNER> {
        any()
    }

    /// Seals it.
    ///
    /// # Safety
    ///
    /// It is what a twin has made of a [`Call`] with the same lifetime.
    #[inline]
    pub unsafe fn new(result: Flow<V<E, R>>) -> Self {
        Self(result, PhantomData)
    }

    /// Unseals it.
    ///
    /// # Safety
    ///
    /// The caller is the twin that made the call.
    #[inline]
    pub unsafe fn open(self) -> Flow<V<E, R>> {
        self.0
    }
}

/// Defines by hand the functions through which twins are found, as `#[portable]` does. Each states
/// its generics and its receiver in brackets. Its body is a twin's, with an executor of type `E`.
macro_rules! dispatchers {
    ($(
        $visibility:vis fn $name:ident [$($generics:tt)*] [$($receiver:tt)*]
        ($($argument:ident: $t:ty),*; $cx:ident) -> $result:ty $(where [$($bounds:tt)*])? $body:block
    )*) => {$(
        #[doc(hidden)]
        #[inline]
        $visibility fn $name<'c, $($generics)* E: $crate::lang::exec::Exec>(
            $($receiver)*
            call: $crate::lang::sealed::Call<'c, E, ($($t,)*)>,
        ) -> $crate::lang::sealed::Answer<'c, E, $result>
        $(where $($bounds)*)?
        {
            // SAFETY: the body is a twin, and nothing else sees the arguments.
            let (($($argument,)*), $cx) = unsafe { call.open() };
            let result = $body;
            // SAFETY: a twin has made it of this call.
            unsafe { $crate::lang::sealed::Answer::new(result) }
        }
    )*};
}

pub(super) use dispatchers;
