//! The fixed order of a reduction, written from its definition and sharing nothing with a device.

use isotach::prelude::*;

/// Every length to 300, and each side of the ends of lanes, blocks and trees of blocks.
pub fn lengths() -> impl Iterator<Item = usize> {
    let ends = [512, 544, 1024, 1536, 2560, 3584, 8192, 8704];
    (0..=300).chain(ends.into_iter().flat_map(|end| end - 1..=end + 1))
}

/// The join of the values, or `None` if there are none.
pub fn reduce<T: Copy>(values: &[T], join: fn(T, T) -> T) -> Option<T> {
    let mut row: Vec<_> = (0..32).map(|k| accumulator(values, k, join)).collect();
    while row.len() > 1 {
        let (low, high) = row.split_at(row.len() / 2);
        row = low
            .iter()
            .zip(high)
            .map(|(&a, &b)| either(a, b, join))
            .collect();
    }
    row[0]
}

/// Accumulator `k` of all the blocks. The left subtree has the most that make a power of two.
fn accumulator<T: Copy>(values: &[T], k: usize, join: fn(T, T) -> T) -> Option<T> {
    if values.len() <= 512 {
        return values.iter().copied().skip(k).step_by(32).reduce(join);
    }
    let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
    either(
        accumulator(left, k, join),
        accumulator(right, k, join),
        join,
    )
}

fn either<T>(a: Option<T>, b: Option<T>, join: fn(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(join)
}

/// A reducer that commutes and does not associate, and whose identity is not one. So its result
/// shows the whole tree, even on a device that rounds loosely.
#[portable]
pub struct Shape;

#[portable]
impl Reducer<u32> for Shape {
    fn identity() -> u32 {
        77
    }

    fn join(a: u32, b: u32) -> u32 {
        let sum = a.wrapping_add(b).wrapping_mul(0x9e37_79b1);
        sum ^ sum >> 15
    }
}

/// What `Sum` of the values and [`Shape`] of their bits must give.
pub fn sum_and_shape(values: &[f32]) -> (f32, u32) {
    let bits: Vec<_> = values.iter().map(|x| x.to_bits()).collect();
    let sum = reduce(values, |a, b| a + b).unwrap_or(0.0);
    (sum, reduce(&bits, Shape::join).unwrap_or(77))
}
