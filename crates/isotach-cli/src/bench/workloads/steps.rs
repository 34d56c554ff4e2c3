//! A time loop of small launches with one wait, against the same loop with a wait in each step.

use super::prelude::*;
use super::saxpy::saxpy;

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (steps, n) = (size[0], size[1]);
    let x = stream.upload(&uniform::<f32>(n, 0))?;
    let fresh_y = || stream.upload(&uniform::<f32>(n, 1));
    let work = Work::Bytes(steps * 12 * n);
    harness.time(work, &mut fresh_y()?, |y| {
        for _ in 0..steps {
            saxpy(stream, n, 0.5, &x, y)?;
        }
        Ok(stream.wait()?)
    })?;
    harness.time_baseline("waiting", work, &mut fresh_y()?, |y| {
        for _ in 0..steps {
            saxpy(stream, n, 0.5, &x, y)?;
            stream.wait()?;
        }
        Ok(())
    })
}
