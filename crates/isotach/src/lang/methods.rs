//! The methods of `Option` and `Result` that kernels can call, and `clone`.

use isotach_macros::standard as portable;

use super::exec::Exec;
use super::fault::{Flow, Site};
use super::leaves::{blank, read};
use super::math::intrinsic::copy_of;
use super::ops::{Equal, assert};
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

/// What `?` takes. Its form in a twin starts with whether it has a payload, and then that.
#[diagnostic::on_unimplemented(
    message = "a kernel can use `?` on an `Option` or a `Result`, but not on `{Self}`"
)]
pub trait Tried: Val {
    /// The same with another payload. A kernel does not convert the error.
    type With<T: Val>: Val;

    /// What `?` returns.
    fn __failure<E: Exec, T: Val>(this: &V<E, Self>) -> V<E, Self::With<T>>;
}

impl<P: Val> Tried for Option<P> {
    type With<T: Val> = Option<T>;

    #[inline]
    fn __failure<E: Exec, T: Val>(_: &V<E, Self>) -> V<E, Option<T>> {
        blank()
    }
}

impl<P: Val, U: Val> Tried for Result<P, U> {
    type With<T: Val> = Result<T, U>;

    #[inline]
    fn __failure<E: Exec, T: Val>(this: &V<E, Self>) -> V<E, Result<T, U>> {
        err(this.2)
    }
}

/// The twins of the methods that `Option` and `Result` share.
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
    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or(T::default())
    }
    fn map_or<U>(self, default: U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self.ok() {
            function(value)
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
        $(#[$attribute:meta])* $name:ident [$($t:ident),*] $([const $length:ident])? for $whole:ty;
        $(fn $method:ident $(<$($own:ident),*>)? ($($parameters:tt)*) -> $result:ty $body:block)*
    ) => {
        $(#[$attribute])*
        #[portable]
        #[allow(missing_docs, clippy::wrong_self_convention)]
        pub trait $name<$($t,)* $(const $length: usize)?> {
            $(fn $method $(<$($own),*>)? ($($parameters)*) -> $result;)*
        }

        #[portable]
        #[allow(clippy::all, reason = "it would suggest the methods that these are")]
        impl<$($t,)* $(const $length: usize)?> $name<$($t,)* $($length)?> for $whole {
            $(fn $method $(<$($own),*>)? ($($parameters)*) -> $result $body)*
        }
    };
}

pub(super) use methods;

methods! {
    /// The twins of `Option`'s methods.
    OptionMethods [T] for Option<T>;
    fn is_some(&self) -> bool { matches!(self, Some(_)) }
    fn is_none(&self) -> bool { matches!(self, None) }
    fn is_some_and(self, holds: impl FnOnce(T) -> bool) -> bool { self.map_or(false, holds) }
    fn is_none_or(self, holds: impl FnOnce(T) -> bool) -> bool { self.map_or(true, holds) }
    fn as_ref(&self) -> Option<T> { copy_of(self) }
    fn copied(self) -> Option<T> { self }
    fn cloned(self) -> Option<T> { cloned(self) }
    fn take(&mut self) -> Option<T> { std::mem::replace(self, None) }
    fn replace(&mut self, value: T) -> Option<T> { std::mem::replace(self, Some(value)) }
    fn or(self, other: Option<T>) -> Option<T> { if self.is_some() { self } else { other } }
    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> { if self.is_some() { self } else { other() } }
    fn xor(self, other: Option<T>) -> Option<T> { if self.is_some() & other.is_some() { None } else { self.or(other) } }
    fn and<U>(self, other: Option<U>) -> Option<U> { if self.is_some() { other } else { None } }
    fn and_then<U>(self, function: impl FnOnce(T) -> Option<U>) -> Option<U> { self.map_or(None, function) }
    fn map<U>(self, function: impl FnOnce(T) -> U) -> Option<U> { Some(function(self?)) }
    fn map_or_else<U>(self, default: impl FnOnce() -> U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { default() }
    }
    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T { if let Some(value) = self { value } else { default() } }
    fn filter(self, holds: impl FnOnce(&T) -> bool) -> Option<T> { let value = self?; holds(&value).then_some(value) }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { Some((self?, other?)) }
    fn ok_or<U>(self, error: U) -> Result<T, U> { if let Some(value) = self { Ok(value) } else { Err(error) } }
}

methods! {
    /// The twin of `Option::flatten`.
    NestedOptionMethods [T] for Option<Option<T>>;
    fn flatten(self) -> Option<T> { self? }
}

methods! {
    /// The twins of `Result`'s methods.
    ResultMethods [T, U] for Result<T, U>;
    fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    fn is_err(&self) -> bool { matches!(self, Err(_)) }
    fn is_ok_and(self, holds: impl FnOnce(T) -> bool) -> bool { self.map_or(false, holds) }
    fn is_err_and(self, holds: impl FnOnce(U) -> bool) -> bool { self.err().map_or(false, holds) }
    fn unwrap_err(self) -> U { self.err().expect("called `unwrap_err` on an `Ok`") }
    fn and<R>(self, other: Result<R, U>) -> Result<R, U> { self?; other }
    fn or<R>(self, other: Result<T, R>) -> Result<T, R> { if let Ok(value) = self { Ok(value) } else { other } }
    fn or_else<R>(self, other: impl FnOnce(U) -> Result<T, R>) -> Result<T, R> {
        match self { Ok(value) => Ok(value), Err(error) => other(error) }
    }
    fn map_or_else<R>(self, default: impl FnOnce(U) -> R, function: impl FnOnce(T) -> R) -> R {
        match self { Ok(value) => function(value), Err(error) => default(error) }
    }
    fn err(self) -> Option<U> { if let Err(error) = self { Some(error) } else { None } }
    fn map<R>(self, function: impl FnOnce(T) -> R) -> Result<R, U> { Ok(function(self?)) }
    fn and_then<R>(self, function: impl FnOnce(T) -> Result<R, U>) -> Result<R, U> { function(self?) }
    fn map_err<R>(self, function: impl FnOnce(U) -> R) -> Result<T, R> {
        match self { Ok(value) => Ok(value), Err(error) => Err(function(error)) }
    }
    fn unwrap_or_else(self, default: impl FnOnce(U) -> T) -> T {
        match self { Ok(value) => value, Err(error) => default(error) }
    }
}

#[portable]
fn equal_options<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => *a == *b,
        _ => a.is_none() & b.is_none(),
    }
}

#[portable]
fn equal_results<T: PartialEq, U: PartialEq>(a: &Result<T, U>, b: &Result<T, U>) -> bool {
    match (a, b) {
        (Ok(a), Ok(b)) => *a == *b,
        (Err(a), Err(b)) => *a == *b,
        _ => false,
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Equal + PartialEq> Equal for Option<T> {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        equal_options::twin(a, b, cx)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Equal + PartialEq, U: Equal + PartialEq> Equal for Result<T, U> {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        equal_results::twin(a, b, cx)
    }
}

/// Refuses to compile unless the type's `clone` is known to be a copy. A hand-written one cannot be
/// told from a derived one but by the macro, which sees only the derives below it.
pub(super) const fn demand_derived_clone<T: Val>() {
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

/// The twin of `clone`.
pub trait Cloned: Val + Clone {
    dispatchers! {
        fn __call_clone[][&self,](this: &V<E, Self>; cx) -> Self {
            const { demand_derived_clone::<Self>() };
            Ok(read(this, cx))
        }
    }
}

impl<T: Val + Clone> Cloned for T {}
