//! Closures and functions as the arguments of a twin.
//!
//! A twin takes one as a Rust closure with the form of a free function's twin: it is given a reference to
//! each argument, and then the executor.

use std::cell::{RefCell, RefMut};
use std::marker::PhantomData;

use super::exec::Exec;
use super::fault::Flow;
use super::identity::Function;
use super::memory::{Grid, Slice};
use super::sealed::{Answer, Call};
use super::segments::Ragged;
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

/// What a closure can be given for a slice or a view. Unlike a function's twin, it is not generic over those.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot give a local array, or what may be one, to a closure that takes a slice",
    label = "this takes only slices of the kernel's read-only arguments",
    note = "declare the closure with `&[T; N]`, or give it one element at a time"
)]
pub trait InMemory: Val {
    /// Itself. Where there is no `impl`, this is what keeps rustc from reporting more.
    type Found: Val;

    /// Itself.
    fn __found<E: Exec>(this: &V<E, Self>) -> &V<E, Self::Found>;
}

macro_rules! in_memory {
    ($([$($generics:tt)*] $t:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> InMemory for $t where Self: Val {
            type Found = Self;

            #[inline(always)]
            fn __found<E: Exec>(this: &V<E, Self>) -> &V<E, Self> {
                this
            }
        }
    )*};
}

in_memory! {
    [T] Slice<T>;
    [T, const N: usize] Grid<T, N>;
    [T] Ragged<T>;
}

/// Demands that a closure's argument is `InMemory`.
#[inline(always)]
pub fn in_memory<E: Exec, S: InMemory>(argument: &V<E, S>) -> &V<E, S::Found> {
    S::__found(argument)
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

/// A dispatcher's `Arity`.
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
