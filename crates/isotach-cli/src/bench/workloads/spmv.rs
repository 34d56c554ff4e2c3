//! The library's sparse product, on the 27-point Laplacian.

use isotach_kernels::sparse::{Csr, Matrix, Stencil};

use super::prelude::*;

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let a = Matrix::new(stream, &Csr::laplacian(Stencil::TwentySevenPoint, size[0])?)?;
    let n = a.rows();
    let x = stream.upload(&uniform::<f64>(n, 0))?;
    harness.time(
        Work::Bytes(a.bytes() + 16 * n),
        &mut stream.zeros::<f64>(n)?,
        |y| {
            a.multiply(stream, &x, y)?;
            Ok(stream.wait()?)
        },
    )
}
