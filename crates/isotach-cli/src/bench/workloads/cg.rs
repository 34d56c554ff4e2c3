//! The library's conjugate gradients, for 200 iterations on the 5-point Laplacian.

use isotach_kernels::cg::{Options, Solver};
use isotach_kernels::sparse::{Csr, Stencil};

use super::prelude::*;

const ITERATIONS: usize = 200;

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let mut solver = Solver::new(stream, &Csr::laplacian(Stencil::FivePoint, size[0])?)?;
    let n = solver.matrix().rows();
    let b = stream.upload(&uniform::<f64>(n, 0))?;
    let mut options = Options::default();
    options.tolerance = 0.0;
    options.max_iterations = Some(ITERATIONS);
    let work = Work::Bytes(ITERATIONS * solver.bytes_per_iteration());
    harness.time(work, &mut stream.zeros::<f64>(n)?, |x| {
        let report = solver.solve(stream, &b, x, options)?;
        assert_eq!(
            report.iterations, ITERATIONS,
            "only a residual of zero meets a tolerance of zero"
        );
        Ok(stream.wait()?)
    })
}
