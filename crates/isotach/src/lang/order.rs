//! Which side of `place += value` comes first.
//!
//! Rust evaluates the value first if it can see that both sides are primitives. Otherwise the operator
//! is a call of a method, and the place comes first. That is so for a type parameter even where it
//! stands for a primitive, so the choice is made here as rustc makes it: by a lookup in generic code.

use std::marker::PhantomData;

use super::exec::Exec;
use super::value::{V, Val};

/// Whether the place comes first.
pub struct Order<const IS_LEFT_FIRST: bool>;

/// The order, which is inferred from a later [`tie_order`].
#[inline(always)]
pub fn is_left_first<const IS_LEFT_FIRST: bool>(_order: &Order<IS_LEFT_FIRST>) -> bool {
    IS_LEFT_FIRST
}

/// Says that two orders are one, in code that never runs.
pub fn tie_order<const IS_LEFT_FIRST: bool>(_: &Order<IS_LEFT_FIRST>, _: Order<IS_LEFT_FIRST>) {}

/// The types of the two sides.
pub struct Operands<A, B>(PhantomData<(A, B)>);

/// The types of the two sides, whose `__order` is that of the operator. It never runs.
pub fn order_of<E: Exec, A: Val, B: Val>(_place: &V<E, A>, _value: &V<E, B>) -> Operands<A, B> {
    Operands(PhantomData)
}

/// A primitive. No bound implies this, so it never holds of a type parameter.
pub trait Builtin {}

macro_rules! builtin {
    ($($t:ty)*) => {$(impl Builtin for $t {})*};
}

builtin!(bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl<A: Builtin, B: Builtin> Operands<A, B> {
    /// The order for two primitives.
    pub fn __order(self) -> Order<false> {
        Order
    }
}

/// What rustc finds for any other pair of types.
pub trait AnyOperands: Sized {
    /// The order for an overloaded operator.
    fn __order(self) -> Order<true> {
        Order
    }
}

impl<A, B> AnyOperands for Operands<A, B> {}
