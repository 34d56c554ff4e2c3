//! Errors that come only once the types are known.

use isotach::prelude::*;

#[portable]
#[derive(Clone, Copy)]
pub enum Hit { Miss, At(f32) }

#[portable]
struct First;

#[portable]
impl Reducer<Hit> for First {
    fn identity() -> Hit { Hit::Miss }
    fn join(a: Hit, _: Hit) -> Hit { a }
}

#[kernel(reduce = First)]
fn reduces(i: usize) -> Hit { Hit::Miss }

#[kernel]
fn stores(i: usize, hits: &[Atomic<Hit>]) { hits[0].store(Hit::Miss) }

#[portable]
fn tail(items: &[f32]) -> &[f32] { &items[1..] }

#[kernel]
fn keeps(i: usize, y: &mut [f32]) { y[i] = tail(&[1.0, 2.0])[0] }

pub fn launch(stream: &Stream) {
    _ = (reduces(stream, 1), stores(stream, 1, &mut [Hit::Miss]), keeps(stream, 1, &mut [0.0]));
}
