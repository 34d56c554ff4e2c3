//! What each buffer adds to a launch of one item and its wait. The size is the number of buffers.

use super::prelude::*;

/// Defines a kernel that adds up the named inputs, and a function that times it.
macro_rules! adder {
    ($time:ident, $kernel:ident, $($input:ident)*) => {
        #[kernel]
        fn $kernel(i: usize, out: &mut [f32], $($input: &[f32]),*) {
            out[i] = 0.0 $(+ $input[i])*;
        }

        fn $time(harness: &mut Harness, stream: &Stream) -> Result {
            $(let $input = stream.upload(&[1.0f32])?;)*
            harness.time(Work::Launch, &mut stream.zeros::<f32>(1)?, |out| {
                $kernel(stream, 1, out, $(&$input),*)?;
                Ok(stream.wait()?)
            })
        }
    };
}

adder!(time_2, buffers_2, a0);
adder!(
    time_32,
    buffers_32,
    a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6
);

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    if size == [2] {
        time_2(harness, stream)
    } else {
        time_32(harness, stream)
    }
}
