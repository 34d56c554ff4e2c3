//! A program's own types and methods, with the names of those that the macros treat specially.

use isotach::prelude::*;

/// The macros have not met this `Range` yet.
#[portable]
fn twice_the_width(range: Range<usize>) -> usize {
    2 * range.width()
}

#[portable]
#[derive(Clone, Copy)]
struct Range<T> {
    low: T,
    high: T,
}

#[portable]
#[derive(Clone, Copy)]
struct Segments<T>(T);

#[portable]
impl Range<usize> {
    fn width(&self) -> usize { self.high - self.low }
    fn len(&self) -> usize { self.high }
    fn chunks(&self, size: usize) -> usize { self.width() / size }
    fn windows(&self, size: usize) -> [usize; 2] { [self.low, size] }
    fn cmp(&self, other: &Self) -> usize { self.low + other.high }
    fn split_at(&self, middle: usize) -> usize { middle - self.low }
    fn split_at_mut(&mut self, middle: usize) -> (usize, usize) { (self.low, middle) }
    fn get_mut(&mut self, k: usize) -> Option<usize> { k.checked_sub(self.low) }
    fn row_mut(&mut self, low: usize) -> usize { std::mem::replace(&mut self.low, low) }
}

#[kernel]
fn all(i: usize, mut range: Range<usize>, own: &Segments<usize>, x: &[usize], out: &mut View<usize, 2>) {
    let (row, count) = (out.row_mut(i), range.chunks(2));
    row[0] = twice_the_width(range) + range.len() + own.0;
    row[1] = count + range.chunks(3).max(1);
    for k in range.windows(5) {
        row[2] += k;
    }
    let (low, middle) = range.split_at_mut(7);
    row[3] = range.cmp(&range) + range.split_at(4) + low + middle;
    if let Some(k) = range.get_mut(9) {
        row[4] = k + range.row_mut(0) + 100 * range.low;
    }
    row[5] = x[..].windows(2).map(|pair| pair[0] * pair[1]).sum();
}

fn main() -> Result<()> {
    let stream = Device::open("cpu")?.stream();
    let mut out = stream.zeros_nd([1, 6], Layout::RowMajor)?;
    all(&stream, 1, Range { low: 2, high: 10 }, Segments(100), &[1, 2, 3], &mut out)?;
    assert_eq!(out.to_vec()?, [126, 6, 7, 23, 9, 8]);
    Ok(())
}
