//! The methods of `Option` and `Result`, and the conversions, that kernels can call.

use isotach_macros::standard as portable;

use super::exec::Exec;
use super::fault::{Flow, Site};
use super::leaves::{blank, read};
use super::ops::{Cast, Equal, Number, assert};
use super::sealed::dispatchers;
use super::value::{V, Val};

/// `Some(value)`.
#[inline]
pub fn some<E: Exec, T: Val>(value: V<E, T>) -> V<E, Option<T>> {
    V {
        __rep: (true.__lift(), value),
    }
}

/// `Ok(value)`.
#[inline]
pub fn ok<E: Exec, T: Val, U: Val>(value: V<E, T>) -> V<E, Result<T, U>> {
    V {
        __rep: (true.__lift(), value, blank()),
    }
}

/// `Err(error)`.
#[inline]
pub fn err<E: Exec, T: Val, U: Val>(error: V<E, U>) -> V<E, Result<T, U>> {
    V {
        __rep: (false.__lift(), blank(), error),
    }
}

/// `expect`, whose message is the site's text.
#[inline]
pub fn expect<E: Exec, T: Val>(
    value: &V<E, impl Fallible<T>>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, T>> {
    let (present, payload) = Fallible::__iso_ok(value, cx)?.__rep;
    assert(&present, site, cx)?;
    Ok(payload)
}

/// The twins of `Option`'s and `Result`'s methods.
#[portable]
#[allow(missing_docs, clippy::wrong_self_convention)]
pub trait Fallible<T> {
    fn ok(self) -> Option<T>;

    fn unwrap(self) -> T {
        match self.ok() {
            Some(value) => value,
            None => panic!("called `unwrap` on a `None` or an `Err`"),
        }
    }
    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self.ok() {
            value
        } else {
            default
        }
    }
}

#[portable]
impl<T> Fallible<T> for Option<T> {
    fn ok(self) -> Option<T> {
        self
    }
}

#[portable]
#[allow(clippy::manual_ok_err)]
impl<T, U> Fallible<T> for Result<T, U> {
    fn ok(self) -> Option<T> {
        if let Ok(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

/// Declares a trait of twins for the methods of one type of std's, and implements it.
macro_rules! methods {
    (
        $(#[$attribute:meta])* $name:ident [$($generics:tt)*] [$($arguments:tt)*] for $t:ty;
        $(fn $method:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*
    ) => {
        $(#[$attribute])*
        #[portable]
        #[allow(missing_docs, clippy::wrong_self_convention)]
        pub trait $name<$($generics)*> {
            $(fn $method($($parameters)*) $(-> $result)?;)*
        }

        #[portable]
        #[allow(clippy::redundant_pattern_matching, clippy::mem_replace_option_with_none)]
        impl<$($generics)*> $name<$($arguments)*> for $t {
            $(fn $method($($parameters)*) $(-> $result)? $body)*
        }
    };
}

methods! {
    /// The twins of `Option`'s methods.
    OptionMethods [T] [T] for Option<T>;
    fn is_some(&self) -> bool { matches!(self, Some(_)) }
    fn is_none(&self) -> bool { matches!(self, None) }
    fn copied(self) -> Option<T> { self }
    fn cloned(self) -> Option<T> { cloned(self) }
    fn take(&mut self) -> Option<T> { std::mem::replace(self, None) }
    fn or(self, other: Option<T>) -> Option<T> { if self.is_some() { self } else { other } }
}

methods! {
    /// The twins of `Result`'s methods.
    ResultMethods [T, U] [T, U] for Result<T, U>;
    fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    fn is_err(&self) -> bool { matches!(self, Err(_)) }
}

#[portable]
fn equal_options<T: PartialEq + Copy>(a: Option<T>, b: Option<T>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a == b,
        _ => a.is_none() & b.is_none(),
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Equal + PartialEq + Copy> Equal for Option<T> {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        equal_options::twin(a, b, cx)
    }
}

/// Refuses to compile unless the type's `clone` is known to be a copy. A hand-written one cannot be
/// told from a derived one but by the macro, which sees only the derives below it.
const fn demand_derived_clone<T: Val>() {
    if let Some(error) = T::CLONE_ERROR {
        panic!("{}", error);
    }
}

/// What one of std's methods makes of a value that it clones.
#[portable]
pub fn cloned<T>(value: T) -> T {
    const { demand_derived_clone::<T>() };
    value
}

/// The twin of `clone`, for `Copy` types.
pub trait Cloned: Val + Copy {
    dispatchers! {
        fn __call_clone[][&self,](this: &V<E, Self>; cx) -> Self {
            const { demand_derived_clone::<Self>() };
            Ok(read(this, cx))
        }
    }
}

impl<T: Val + Copy> Cloned for T {}

/// The twin of `From`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
pub unsafe trait Converted<A: Val>: Val {
    /// The twin of `from`.
    fn __iso_from<E: Exec>(value: &V<E, A>, cx: &mut E) -> Flow<V<E, Self>>;

    dispatchers! {
        fn __path_from[][](value: &V<E, A>; cx) -> Self {
            Self::__iso_from(value, cx)
        }
    }
}

/// A number or a `bool`, whose `From` conversions to numbers all lose nothing and are `as`.
pub trait Primitive: Cast {}

impl<P: Number> Primitive for P {}
impl Primitive for bool {}

// SAFETY: it keeps the rules of twins.
unsafe impl<A: Primitive, B: Number + From<A>> Converted<A> for B {
    #[inline]
    fn __iso_from<E: Exec>(value: &V<E, A>, cx: &mut E) -> Flow<V<E, B>> {
        Ok(A::__cast(value, cx))
    }
}

/// The twin of `Into`.
pub trait Convert: Val {
    dispatchers! {
        fn __call_into[B: Converted<Self>,][self,](this: &V<E, Self>; cx) -> B {
            B::__iso_from(this, cx)
        }
    }
}

impl<T: Val> Convert for T {}
