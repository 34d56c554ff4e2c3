//! Each way to call a hand-written `clone`, with a type of its own.

use isotach::prelude::*;

macro_rules! types {
    ($($name:ident)*) => {$(
        #[portable]
        #[derive(Copy)]
        pub struct $name(u32);

        impl Clone for $name {
            fn clone(&self) -> Self { Self(self.0 + 1) }
        }
    )*};
}

types!(Called Nested Generic Walked Mapped Optional Filled);

#[portable]
fn duplicate<T: Copy>(value: T) -> T { value.clone() }

#[portable]
fn clones() {
    Called(0).clone();
    (0, [Nested(0)]).clone();
    duplicate(Generic(0));
    for _ in [Walked(0)].iter().cloned().rev() {}
    for _ in [Mapped(0)].iter().filter(|_| true).cloned() {}
    [Optional(0)].first().cloned();
    [Filled(0); 2].fill(Filled(1));
}

pub fn run() { clones() }
