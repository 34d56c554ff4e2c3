//! An exclusive prefix sum, which wraps.

use super::prelude::*;
use crate::bench::inputs::hash;

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    let input = stream.upload(&(0..n).map(|i| hash(i, 0)).collect::<Vec<_>>())?;
    harness.time(Work::Bytes(8 * n), &mut stream.zeros::<u32>(n)?, |sums| {
        stream.scan(Sum, &input, sums)?;
        Ok(stream.wait()?)
    })
}
