//! Closures and functions as the arguments of a twin.
//!
//! A twin takes one as a Rust closure with the form of a free function's twin: it is given a reference to
//! each argument, and then the executor.

use std::cell::{RefCell, RefMut};
use std::marker::PhantomData;

use super::exec::Exec;
use super::fault::Flow;
use super::identity::Function;
use super::sealed::{Answer, Call};
use super::value::{V, Val, lit};

/// A parameter that is a closure. Calling any twin's closure may change it, but two of a function's own
/// closures can both call an `Fn`.
pub struct Callable<F>(RefCell<F>);

impl<F> Callable<F> {
    /// Takes the argument.
    #[inline]
    pub fn new(function: F) -> Self {
        Self(RefCell::new(function))
    }

    /// Lends it for one call. No closure can be handed itself, so it is not in use.
    #[inline]
    pub fn open(&self) -> RefMut<'_, F> {
        self.0.borrow_mut()
    }
}

/// An argument that is a name in lower case may be a function or a constant. The macro imports it over
/// this type, which is what remains if the name has no twin.
pub struct Constant;

// SAFETY: its `twin` is no function at all.
unsafe impl Function for Constant {}

#[allow(missing_docs, non_upper_case_globals)]
impl Constant {
    pub const twin: Self = Self;

    pub fn __iso_callees<N>(_named: N, _twin: Self, _written: PhantomData<()>) {}

    #[inline]
    pub fn __hold<E: Exec, T: Val>(self, named: &T, cx: &E) -> V<E, T> {
        lit(named, cx)
    }
}

impl<E: Exec, T: Val> V<E, T> {
    /// A constant is passed by reference.
    #[inline]
    pub fn __pass(&self) -> &Self {
        self
    }
}

/// What rustc finds in place of a constant's `__hold` and `__pass`.
#[allow(missing_docs)]
pub trait Named: Copy {
    #[inline]
    fn __hold<N, E>(self, _named: &N, _cx: &E) -> Self {
        self
    }
    #[inline]
    fn __pass(&self) -> Self {
        *self
    }
}

impl<F: Copy> Named for F {}

/// The tuple of arguments that a dispatcher takes, which says how many there are.
pub struct Arity<A>(PhantomData<A>);

/// A dispatcher's [`Arity`].
#[inline]
pub fn arity<'c, E: 'c, A, R>(_dispatcher: impl FnOnce(Call<'c, E, A>) -> R) -> Arity<A> {
    Arity(PhantomData)
}

macro_rules! arities {
    ($(($($argument:ident: $t:ident $lent:ident),*))*) => {$(
        impl<$($lent),*> Arity<($($lent,)*)> {
            /// An associated function as a closure.
            ///
            /// # Safety
            ///
            /// The closure is only called by a twin.
            #[inline]
            pub unsafe fn closure<E: Exec, $($t: Val,)* R: Val, O>(
                self,
                dispatcher: impl for<'c> Fn(Call<'c, E, ($(&V<E, $t>,)*)>) -> Answer<'c, E, R, O>,
            ) -> impl Fn($(&V<E, $t>,)* &mut E) -> Flow<V<E, R>> {
                // SAFETY: a twin makes the call, and no closure's argument is an output.
                move |$($argument,)* cx| unsafe { dispatcher(Call::new(($($argument,)*), cx)).open() }
            }
        }
    )*};
}

arities! {
    ()
    (a: A LentA)
    (a: A LentA, b: B LentB)
    (a: A LentA, b: B LentB, c: C LentC)
    (a: A LentA, b: B LentB, c: C LentC, d: D LentD)
}
