//! Proofs that no unmarked inherent function hides a portable trait's.
//!
//! A call cannot tell which of the two it has found, so the trait's `impl` searches its type. Where
//! the type is a struct or an enum, what it finds is an error. Otherwise it gives each function a
//! verdict, and only a call that could be misled is an error. None of this runs.

use std::marker::PhantomData;

use super::calls::Returns;
use super::order::Builtin;

/// Stands for a function that a type does not have. Unlike a function, it has a size.
pub struct Absent(pub u8);

/// Whether a search has found a function.
pub const fn is_function<F>(_found: &F) -> bool {
    size_of::<F>() == 0
}

/// Holds of what a search finds if nothing hides the function.
#[diagnostic::on_unimplemented(
    message = "an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel",
    label = "the unmarked function is `{Self}`",
    note = "mark that `impl` block `#[portable]`, or rename its function"
)]
pub trait IsUnhidden<Expected> {}

#[diagnostic::do_not_recommend]
impl<F> IsUnhidden<F> for F {}

/// Demands that a search has found nothing.
pub fn is_unhidden(_found: impl IsUnhidden<Absent>) {}

/// [`Returns`] `T` if it is to be searched for an inherent function, and otherwise a type with none.
pub struct Searched<const IS_SEARCHED: bool, T>(PhantomData<T>);

impl<T> Returns for Searched<true, T> {
    type Type = T;
}

impl<T> Returns for Searched<false, T> {
    type Type = Absent;
}

/// The verdict on a function of an `impl` for one type: whether std has a function of its name there.
pub struct InStd<const IS_HIDDEN: bool>;

/// The verdict on a function of a blanket `impl`: whether a primitive has a function of its name.
pub struct InBlanket<const IS_HIDDEN: bool>;

/// The verdict on a function that could not be searched for.
pub struct Unsearched;

/// A type that can have inherent functions, for which a blanket `impl` cannot search.
pub trait Nominal {}

impl<T> Nominal for Option<T> {}
impl<T, U> Nominal for Result<T, U> {}
impl<T, const N: usize> Nominal for [T; N] {}
#[cfg(feature = "num-complex")]
impl<T> Nominal for num_complex::Complex<T> {}

/// A list such as `(A, (B, ()))`, whose positions are `()`, `((),)` and so on.
pub trait At<Position> {
    /// What is there.
    type Verdict;
}

impl<First, Rest> At<()> for (First, Rest) {
    type Verdict = First;
}

impl<First, Rest: At<P>, P> At<(P,)> for (First, Rest) {
    type Verdict = Rest::Verdict;
}

/// Where a function of `T` comes from: the verdicts of its `impl`, its position among them, and a
/// hash of its trait's name. The default is an inherent function's.
///
/// In code that is generic over the trait, rustc cannot see the verdicts, and so finds no fault.
pub struct Origin<T = (), Verdicts = (), Position = (), const TRAIT: u64 = 0>(
    PhantomData<(T, Verdicts, Position)>,
);

/// Has two `impl`s for such a call, between which rustc cannot choose. It shows this name.
pub trait AFunctionOfStdHidesThisPortableOne<Which> {}

impl<O> AFunctionOfStdHidesThisPortableOne<()> for O {}
impl<T, L: At<P, Verdict = InStd<true>>, P, const N: u64> AFunctionOfStdHidesThisPortableOne<u8>
    for Origin<T, L, P, N>
{
}
impl<T: Builtin, L: At<P, Verdict = InBlanket<true>>, P, const N: u64>
    AFunctionOfStdHidesThisPortableOne<u16> for Origin<T, L, P, N>
{
}

/// The same for a call that something unseen could hide. `DOUBTFUL` says that the caller has a bound
/// that may be an unmarked trait, whose functions Rust would find before a blanket `impl`'s.
pub trait AKernelMustCallThisFunctionThroughItsTrait<const DOUBTFUL: bool, Which> {}

impl<O, const DOUBTFUL: bool> AKernelMustCallThisFunctionThroughItsTrait<DOUBTFUL, ()> for O {}
impl<T, L: At<P, Verdict = Unsearched>, P, const N: u64, const DOUBTFUL: bool>
    AKernelMustCallThisFunctionThroughItsTrait<DOUBTFUL, u8> for Origin<T, L, P, N>
{
}
impl<T: Nominal, L: At<P, Verdict = InBlanket<B>>, P, const N: u64, const B: bool>
    AKernelMustCallThisFunctionThroughItsTrait<false, u16> for Origin<T, L, P, N>
{
}
impl<T, L: At<P, Verdict = InBlanket<B>>, P, const N: u64, const B: bool>
    AKernelMustCallThisFunctionThroughItsTrait<true, u16> for Origin<T, L, P, N>
{
}

/// Demands that a call is not misled about a function of this origin.
pub fn is_trusted<const DOUBTFUL: bool, O, A, B>(_origin: O)
where
    O: AFunctionOfStdHidesThisPortableOne<A>,
    O: AKernelMustCallThisFunctionThroughItsTrait<DOUBTFUL, B>,
{
}

/// A call `Owner::f(…)` of a function of that origin, with a hash of the owner's name.
pub struct Through<O, const OWNER: u64>(PhantomData<O>);

impl<T, L, P, const N: u64> Through<Origin<T, L, P, N>, N> {
    /// Nothing can hide a function that is called through its trait.
    pub fn __origin(self) {}
}

/// What rustc finds for a call through a type.
pub trait ThroughType<O>: Sized {
    /// The function's origin.
    fn __origin(self) -> O {
        super::value::any()
    }
}

impl<O, const OWNER: u64> ThroughType<O> for Through<O, OWNER> {}
