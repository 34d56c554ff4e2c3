//! The cost of a launch and its wait.

use super::prelude::*;

#[kernel]
fn empty(i: usize, out: &mut [u32]) {
    out[i] = i as u32;
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    harness.time(Work::Launch, &mut stream.zeros::<u32>(n)?, |out| {
        empty(stream, n, out)?;
        Ok(stream.wait()?)
    })
}
