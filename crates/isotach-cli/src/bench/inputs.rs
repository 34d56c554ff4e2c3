//! The inputs that the workloads share with the peers.

use isotach::prelude::*;

/// Element `i` of the pseudo-random sequence numbered `sequence`.
pub fn hash(i: usize, sequence: usize) -> u32 {
    let x = ((8 * i + sequence + 1) as u32).wrapping_mul(2_654_435_761);
    let x = (x ^ (x >> 15)).wrapping_mul(2_246_822_519);
    x ^ (x >> 13)
}

/// `len` numbers in [0, 1), each exact in `f32`.
pub fn uniform<T: From<f32>>(len: usize, sequence: usize) -> Vec<T> {
    (0..len)
        .map(|i| ((hash(i, sequence) >> 8) as f32 / (1 << 24) as f32).into())
        .collect()
}

/// A row-major grid of such numbers.
pub fn grid<T: Element + From<f32>, const N: usize>(
    stream: &Stream,
    shape: [usize; N],
    sequence: usize,
) -> isotach::Result<Buffer<T, N>> {
    let numbers = uniform::<T>(shape.iter().product(), sequence);
    stream.upload_nd(&numbers, shape, Layout::RowMajor)
}
