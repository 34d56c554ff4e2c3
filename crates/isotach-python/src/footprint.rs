//! The bytes that a strided array covers, and whether it shares any with another or with itself.
//!
//! Both questions come down to whether multiples of some strides can add up to a distance. That is
//! a knapsack problem, but the strides of real arrays nest, so a search from the longest has very few choices.

use std::cmp::Reverse;

/// The choices that a search may try before it takes two arrays to overlap.
const MOST_CHOICES: usize = 1 << 16;

/// An axis with more than one element, walked upwards in memory.
#[derive(Clone, Copy)]
struct Axis {
    stride: usize,
    last: usize,
}

/// The bytes of an array's elements. The default has none.
#[derive(Default)]
pub struct Footprint {
    start: usize,
    end: usize,
    element: usize,
    /// The longest stride comes first.
    axes: Vec<Axis>,
}

impl Footprint {
    /// That of `element` bytes at `first`, repeated along each pair of an extent and a stride in
    /// bytes. It is `None` if that reaches outside the address space.
    pub fn new(
        first: usize,
        element: usize,
        axes: impl Iterator<Item = (usize, isize)> + Clone,
    ) -> Option<Self> {
        if axes.clone().any(|(extent, _)| extent == 0) {
            return Some(Self::default());
        }
        let mut footprint = Self::run(first, element);
        for (extent, stride) in axes.filter(|&(extent, _)| extent > 1) {
            let (is_reversed, stride, last) = (stride < 0, stride.unsigned_abs(), extent - 1);
            let reach = stride.checked_mul(last)?;
            match is_reversed {
                true => footprint.start = footprint.start.checked_sub(reach)?,
                false => footprint.end = footprint.end.checked_add(reach)?,
            }
            footprint.axes.push(Axis { stride, last });
        }
        footprint.axes.sort_by_key(|axis| Reverse(axis.stride));
        isize::try_from(footprint.end).ok().map(|_| footprint)
    }

    /// So many bytes in a row.
    pub fn run(start: usize, bytes: usize) -> Self {
        Self {
            start,
            end: start.saturating_add(bytes),
            element: bytes,
            axes: Vec::new(),
        }
    }

    /// Whether a byte is in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.start.max(other.start) >= self.end.min(other.end) {
            return false;
        }
        // A shared byte is some steps up from our first byte, and some down from the other's last.
        let axes = [&self.axes[..], &other.axes].concat();
        let slack = self.element + other.element - 2;
        can_cover(axes, other.end - 1 - self.start, slack)
    }

    /// Whether two indices lead to one element. The strides must be whole numbers of elements.
    pub fn overlaps_itself(&self) -> bool {
        // Two such indices first differ on some axis. Steps up that one are undone by the axes
        // after it, each of which may go either way, and so is counted here from its far end.
        let differs_first_on = |axis: usize| {
            let (Axis { stride, last }, rest) = (self.axes[axis], &self.axes[axis + 1..]);
            reach(rest).checked_sub(stride).is_some_and(|distance| {
                let either_way = rest.iter().map(|&Axis { stride, last }| (stride, 2 * last));
                let axes = either_way.chain([(stride, last - 1)]);
                let axes = axes.map(|(stride, last)| Axis { stride, last });
                can_cover(axes.collect(), distance, 0)
            })
        };
        (0..self.axes.len()).any(differs_first_on)
    }
}

fn reach(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.stride * axis.last).sum()
}

/// Whether steps along the axes can end at most `slack` short of `distance`.
fn can_cover(mut axes: Vec<Axis>, distance: usize, slack: usize) -> bool {
    axes.retain(|axis| axis.stride > 0);
    axes.sort_by_key(|axis| Reverse(axis.stride));
    axes.dedup_by(|axis, kept| {
        let is_same = axis.stride == kept.stride;
        kept.last += if is_same { axis.last } else { 0 };
        is_same
    });
    search(&axes, distance, slack, &mut 0)
}

fn search(axes: &[Axis], distance: usize, slack: usize, tried: &mut usize) -> bool {
    let Some((&Axis { stride, last }, rest)) = axes.split_first() else {
        return distance <= slack;
    };
    if distance
        % rest
            .iter()
            .fold(stride, |so_far, axis| gcd(so_far, axis.stride))
        > slack
    {
        return false;
    }
    let fewest = distance
        .saturating_sub(reach(rest) + slack)
        .div_ceil(stride);
    (fewest..=last.min(distance / stride)).any(|steps| {
        *tried += 1;
        *tried > MOST_CHOICES || search(rest, distance - steps * stride, slack, tried)
    })
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn footprint(first: usize, element: usize, axes: &[(usize, isize)]) -> Footprint {
        Footprint::new(first, element, axes.iter().copied()).unwrap()
    }

    /// A random array, and the address of each byte of each of its elements.
    fn random(rng: &mut fastrand::Rng) -> (Footprint, Vec<usize>) {
        let (first, element) = (rng.usize(10_000..10_200), 1 << rng.usize(0..4));
        let axis = |_| (rng.usize(0..5), rng.isize(-20..=20) * element as isize);
        let axes = Vec::from_iter((0..3).map(axis));
        let mut bytes = Vec::from_iter(first..first + element);
        for &(extent, stride) in &axes {
            let along = |byte: usize| (0..extent).map(move |k| byte as isize + k as isize * stride);
            bytes = Vec::from_iter(bytes.into_iter().flat_map(along).map(|byte| byte as usize));
        }
        (footprint(first, element, &axes), bytes)
    }

    #[test]
    fn overlaps_are_those_that_listing_the_bytes_finds() {
        let (mut rng, mut outcomes) = (fastrand::Rng::with_seed(1), HashSet::new());
        for case in 0..4000 {
            let [(a, a_bytes), (b, b_bytes)] = [(); 2].map(|()| random(&mut rng));
            let distinct: HashSet<_> = a_bytes.iter().collect();
            let repeats = distinct.len() < a_bytes.len();
            let shares = b_bytes.iter().any(|byte| distinct.contains(byte));
            assert_eq!(a.overlaps_itself(), repeats, "case {case}");
            assert_eq!([a.overlaps(&b), b.overlaps(&a)], [shares; 2], "case {case}");
            outcomes.insert((repeats, shares));
        }
        assert_eq!(outcomes.len(), 4);
    }

    #[test]
    fn parts_of_a_vast_array_are_told_apart() {
        let (n, row) = (1 << 20, 8 << 20);
        let apart = [
            // The left and right halves, a column and the rest, and the two colours of a chessboard.
            ([(n, row), (n / 2, 8)], 4 * n, [(n, row), (n / 2, 8)]),
            ([(n, row), (1, 8)], 8, [(n, row), (n - 1, 8)]),
            ([(n / 2, 2 * row), (n / 2, 16)], 8, [(n, row), (n / 2, 16)]),
        ];
        for (a, offset, b) in apart {
            let (a, b) = (footprint(64, 8, &a), footprint(64 + offset, 8, &b));
            assert!(!a.overlaps(&b) && !b.overlaps_itself());
        }
    }

    #[test]
    fn strides_that_leave_the_address_space_are_refused() {
        for stride in [isize::MIN, -64, isize::MAX / 2] {
            assert!(Footprint::new(64, 8, [(3, stride)].into_iter()).is_none());
        }
    }
}
