//! A library of portable code, which takes its user's function as a trait.

#![forbid(unsafe_code)]
#![deny(missing_docs, unused_qualifications, unreachable_pub, rust_2018_idioms)]

use isotach::{kernel, portable, Element, Sum};

/// What is summed.
#[portable]
pub trait Term: Element {
    /// The term at `k`.
    fn at(&self, k: u32) -> u32;
}

/// A number that only its own methods can reach.
#[portable]
#[derive(Clone, Copy, Debug)]
pub struct Divisor(u32);

#[portable]
impl Divisor {
    /// That number.
    pub fn new(number: u32) -> Self {
        Self(number)
    }

    /// The quotient.
    pub fn divide(self, x: u32) -> u32 {
        x / self.0
    }
}

/// Twice `x`.
#[portable]
pub fn double(x: u32) -> u32 {
    2 * x
}

/// Adds up the terms.
#[kernel(reduce = Sum)]
pub fn series<F: Term>(k: usize, term: F) -> u32 {
    term.at(k as u32)
}

/// The longer of two slices. Only a bound names `'b`.
#[portable]
pub fn longer<'a, 'b: 'a>(a: &'a [u32], b: &'b [u32]) -> &'a [u32] {
    if a.len() > b.len() { a } else { b }
}

#[portable]
impl std::ops::Add<u32> for Divisor {
    type Output = Self;

    fn add(self, more: u32) -> Self {
        Self(self.0 + more)
    }
}

/// A pair whose second member is overwritten before it is read.
#[portable]
pub fn flatten(mut pair: (u32, u32)) -> (u32, u32) {
    pair.1 = 0;
    (pair.0 + pair.1, pair.0)
}

/// Edition 2024 reserves this name.
#[portable]
pub fn gen(seed: u32) -> u32 {
    seed ^ 1
}

/// Calls it.
#[kernel(reduce = Sum)]
pub fn generate(k: usize) -> u32 {
    gen(k as u32)
}
