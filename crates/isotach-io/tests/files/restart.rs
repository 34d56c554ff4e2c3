//! A run that stops on one device and goes on on another.

use isotach::prelude::*;
use isotach_io::npz;
use isotach_testing::test_needing;

use crate::{Folder, counting, stream};

#[kernel]
fn stir([i, j]: [usize; 2], u: &View<f64, 2>, next: &mut View<f64, 2>) {
    next[[i, j]] = (u[[i - 1, j]] + 0.7 * u[[i, j + 1]]).sin() + u[[i, j]] / 3.0;
}

fn run(stream: &Stream, mut u: Buffer<f64, 2>, steps: usize) -> Result<Buffer<f64, 2>> {
    let mut next = crate::laid_out(stream, &u, u.layout());
    for _ in 0..steps {
        stir(stream, [1..20, 0..29], &u, &mut next)?;
        std::mem::swap(&mut u, &mut next);
    }
    Ok(u)
}

#[test_needing(opencl)]
fn a_restart_on_a_gpu_has_the_bits_of_an_unbroken_run() -> Result<()> {
    let (folder, cpu, gpu) = (Folder::new(), stream("cpu"), stream("opencl"));
    let start = || counting(&cpu, [20, 30], Layout::RowMajor);
    (npz::Archive::new().array("u", run(&cpu, start(), 7)?))
        .scalar("step", 7usize)
        .save(folder.path("state.npz"))?;
    let state = npz::open(folder.path("state.npz"))?;
    let ended = run(
        &gpu,
        state.load(&gpu, "u")?,
        20 - state.scalar::<usize>("step")?,
    )?;
    let bits = |u: Vec<f64>| Vec::from_iter(u.into_iter().map(f64::to_bits));
    assert_eq!(
        bits(ended.to_vec()?),
        bits(run(&cpu, start(), 20)?.to_vec()?)
    );
    Ok(())
}
