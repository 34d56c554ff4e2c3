//! What a twin's calls need: receivers, closures that the macro repeats, and std's small functions.

use std::marker::PhantomData;
use std::ops::Deref;

use super::exec::Exec;
use super::fault::Flow;
use super::leaves::{assign, declare, put, read};
use super::value::{V, Val};

/// What a method that takes `&mut self` can be called on.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a team's closure runs in parallel, so this method cannot change what the whole team shares",
    label = "this takes `&mut self`",
    note = "call it on an element at the closure's own indices, or use `team.reduce`"
)]
pub unsafe trait Exclusive<E: Exec, T: Val> {
    /// The variable.
    fn __exclusive(&mut self, cx: &mut E) -> &mut V<E, T>;
}

// SAFETY: it keeps the rules of twins.
unsafe impl<E: Exec, T: Val> Exclusive<E, T> for V<E, T> {
    #[inline(always)]
    fn __exclusive(&mut self, _: &mut E) -> &mut Self {
        self
    }
}

/// A receiver that is one thing to a method that reads it, and another to one that changes it. The
/// macro cannot tell which kind a method is.
pub struct Receiver<'a, E: Exec, T: Val> {
    value: V<E, T>,
    place: Option<&'a mut V<E, T>>,
    /// Whether `value` has been lent to be changed.
    is_lent: bool,
}

impl<'a, E: Exec, T: Val> Receiver<'a, E, T> {
    /// A place, and its value from before the arguments were evaluated.
    #[inline]
    pub fn place(value: V<E, T>, place: &'a mut V<E, T>) -> Self {
        Self {
            value,
            place: Some(place),
            is_lent: false,
        }
    }

    /// A value that becomes a variable only if it must.
    #[inline]
    pub fn temporary(value: V<E, T>) -> Self {
        Self {
            value,
            place: None,
            is_lent: false,
        }
    }

    /// What has become of a temporary, if the method took `&mut self`.
    #[inline]
    pub fn changed(&self) -> Option<V<E, T>> {
        self.is_lent.then_some(self.value)
    }
}

impl<E: Exec, T: Val> Deref for Receiver<'_, E, T> {
    type Target = V<E, T>;

    #[inline(always)]
    fn deref(&self) -> &V<E, T> {
        &self.value
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<E: Exec, T: Val> Exclusive<E, T> for Receiver<'_, E, T> {
    #[inline(always)]
    fn __exclusive(&mut self, cx: &mut E) -> &mut V<E, T> {
        match &mut self.place {
            Some(place) => place,
            None => {
                declare(&mut self.value, cx);
                self.is_lent = true;
                &mut self.value
            }
        }
    }
}

/// A receiver that a team's closure may only read.
pub struct Captured<'a, E: Exec, T: Val>(pub &'a V<E, T>);

impl<E: Exec, T: Val> Deref for Captured<'_, E, T> {
    type Target = V<E, T>;

    #[inline(always)]
    fn deref(&self) -> &V<E, T> {
        self.0
    }
}

/// Runs a twin's body that has no function of its own.
#[inline]
pub fn evaluate<E: Exec, T: Val>(
    cx: &mut E,
    body: impl FnOnce(&mut E) -> Flow<V<E, T>>,
) -> Flow<V<E, T>> {
    body(cx)
}

/// Ties together the types at each call of a closure.
pub struct Signature<A, R>(PhantomData<fn(A) -> R>);

impl<A, R> Signature<A, R> {
    /// One that is yet to be inferred.
    #[inline]
    pub fn unknown() -> Self {
        Self(PhantomData)
    }

    /// Ties the arguments.
    #[inline]
    pub fn call(&self, _arguments: &A) -> &Self {
        self
    }

    /// Ties the result.
    #[inline]
    pub fn returns(&self, result: R) -> R {
        result
    }
}

/// Assigns to an element of the array that `from_fn` is filling. The index is below the length.
#[inline]
pub fn put_slot<E: Exec, T: Val, const N: usize>(
    array: &mut V<E, [T; N]>,
    slot: &V<E, usize>,
    value: &V<E, T>,
    cx: &mut E,
) {
    match E::known::<usize>(slot) {
        Some(k) if k < N => assign(&mut array[k], value, cx),
        _ => put(&mut array.__rep, slot, value, cx),
    }
}

/// The twin of `mem::replace`.
#[inline]
pub fn replace<E: Exec, T: Val>(place: &mut V<E, T>, value: &V<E, T>, cx: &mut E) -> Flow<V<E, T>> {
    let old = read(place, cx);
    assign(place, value, cx);
    Ok(old)
}

/// The twin of `mem::swap`.
#[inline]
pub fn swap<E: Exec, T: Val>(a: &mut V<E, T>, b: &mut V<E, T>, cx: &mut E) -> Flow<V<E, ()>> {
    let old = replace(a, b, cx)?;
    assign(b, &old, cx);
    Ok(().__lift())
}

/// Gives a function type's result. The macro names types through it, because there an elided
/// lifetime can be made `'static`.
pub trait Returns {
    /// The result.
    type Type;
}

impl<T> Returns for fn(&'static ()) -> T {
    type Type = T;
}
