//! Matrix Market files, sparse matrices, vectors and conjugate gradients.

mod cg;
mod csr;
mod market;
mod product;
mod vector;
mod verdicts;

/// A seeded source of test data: SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    /// A number from −1 to 1, with all its digits in use.
    fn value(&mut self) -> f64 {
        self.next() as i64 as f64 / 2f64.powi(63)
    }
}

/// A stream on the CPU, and one on the reference device.
fn streams() -> [isotach::Stream; 2] {
    ["cpu", "reference"].map(|name| isotach::Device::open(name).unwrap().stream())
}

/// Bits to compare, with every NaN alike.
fn bits(numbers: &[f64]) -> Vec<u64> {
    numbers
        .iter()
        .map(|x| if x.is_nan() { u64::MAX } else { x.to_bits() })
        .collect()
}
