//! Reductions that span ranks, with each rank's launch made in turn by one process.

use std::cell::RefCell;
use std::fmt::Debug;
use std::ops::Range;

use isotach::__private::{Merge, Ranks, spanning};
use isotach::prelude::*;
use isotach::{Error, ErrorKind};

/// Keeps each rank's message, and lets only the last rank finish.
struct InTurn<'a> {
    cuts: &'a [usize],
    messages: RefCell<Vec<Vec<u8>>>,
}

// SAFETY: each of these sees the launches of one kernel.
unsafe impl Ranks for InTurn<'_> {
    fn items_before(&self, _: usize) -> Result<usize> {
        Ok(self.cuts[self.messages.borrow().len()])
    }

    fn fold(&self, _: u64, message: Vec<u8>, merge: Merge<'_>) -> Result<Vec<u8>> {
        let mut messages = self.messages.borrow_mut();
        messages.push(message);
        if messages.len() + 1 < self.cuts.len() {
            return Err(Error::new(ErrorKind::Unsupported, "more are to come"));
        }
        // From the right, so that runs which start inside a block are merged too.
        let last = messages.pop().unwrap();
        (messages.iter().rev()).try_fold(last, |right, left| merge(left, &right))
    }
}

/// Checks that launches over the parts between `cuts`, of `width` items each, are as one launch.
fn check<T: Element + PartialEq + Debug>(
    cuts: &[usize],
    width: usize,
    launch: impl Fn(Range<usize>) -> Result<Value<T>>,
) {
    let ranks = InTurn {
        cuts: &cuts.iter().map(|cut| cut * width).collect::<Vec<_>>(),
        messages: RefCell::default(),
    };
    let parts = cuts.windows(2).map(|part| part[0]..part[1]);
    let totals: Vec<_> = parts
        .map(|part| spanning(&ranks, || launch(part)))
        .collect();
    let total = totals.last().unwrap().as_ref().unwrap();
    let whole = launch(0..cuts[cuts.len() - 1]).unwrap();
    let device = whole.device();
    assert_eq!(total.get(), whole.get(), "cut at {cuts:?} on {device}");
}

/// Commutative but not associative, so that any other grouping shows on an inexact device too.
#[portable]
struct Mix;

#[portable]
impl Reducer<(u8, u64, bool)> for Mix {
    fn identity() -> (u8, u64, bool) {
        (7, 11, true)
    }

    fn join(a: (u8, u64, bool), b: (u8, u64, bool)) -> (u8, u64, bool) {
        let sum = (a.1 + b.1) * 0x9e37_79b9_7f4a_7c15;
        (a.0 + b.0, sum ^ (sum >> 29), a.2 != b.2)
    }
}

#[kernel(reduce = Mix)]
fn line(i: usize) -> (u8, u64, bool) {
    (i as u8, i as u64 + 1, i % 3 == 1)
}

#[kernel(reduce = Mix)]
fn line_from(i: usize, first: usize) -> (u8, u64, bool) {
    (1, (first + i) as u64, false)
}

#[kernel(reduce = Mix)]
fn plane([i, j]: [usize; 2]) -> (u8, u64, bool) {
    (j as u8, (1000 * i + j) as u64, i < j)
}

#[kernel(reduce = Mix)]
fn heavy(i: usize, team: Team) -> (u8, u64, bool) {
    (1, team.reduce(Sum, 40, |k| (i * k) as u64), true)
}

#[kernel(reduce = Sum)]
fn look_up(i: usize, x: &[u32]) -> u32 {
    x[i]
}

#[test]
fn shares_join_to_the_bits_of_one_launch_wherever_they_are_cut() {
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut cases = vec![
        vec![0, 0, 0],
        vec![0, 0, 5, 5, 31, 33],
        vec![0, 512, 1024, 1024],
        vec![0, 100, 200, 512, 1025],
        vec![0, 1536, 40_960, 41_000, 90_001],
    ];
    for limit in [600, 3000, 3000, 40_000] {
        let mut cuts = vec![0, below(limit), below(limit), below(limit), below(limit)];
        cuts.sort_unstable();
        cases.push(cuts);
    }
    for stream in crate::devices().iter().map(Device::stream) {
        for cuts in &cases {
            check(cuts, 1, |part| line(&stream, part));
        }
        for width in [47, 64] {
            check(&[0, 3, 11, 11, 300], width, |rows| {
                plane(&stream, [rows, 1..width + 1])
            });
        }
        check(&[0, 200, 1300, 1400], 1, |part| heavy(&stream, part));
    }
}

#[test]
fn shares_of_lists_colours_and_counts_join_likewise() {
    for stream in crate::devices().iter().map(Device::stream) {
        let cuts = [0, 0, 700, 2300, 2301];
        check(&cuts, 1, |part| {
            let list = Vec::from_iter(part.map(|k| k * 7 % 2309));
            line(&stream, &stream.indices(&list)?)
        });
        check(&cuts, 1, |part| {
            line_from(&stream, &stream.value(part.len())?, part.start)
        });
        // Two rows hold as many items as one has cells.
        check(&[0, 3, 40], 47, |pairs| {
            let rows = 2 * pairs.start..2 * pairs.end;
            plane(&stream, Checkerboard::new([rows, 0..47], 1))
        });
    }
}

#[test]
fn a_share_reports_its_lowest_failing_item_and_a_scan_stays_local() {
    let ranks = InTurn {
        cuts: &[300, 0, 0],
        messages: RefCell::default(),
    };
    for stream in crate::devices().iter().map(Device::stream) {
        let x = stream.zeros::<u32>(20_000).unwrap();
        let error = spanning(&ranks, || look_up(&stream, 60_000, &x)).unwrap_err();
        assert!(error.to_string().contains("index 20000 "), "{error}");
        let mut y = stream.upload(&[1.0f32, 2.0]).unwrap();
        let total = spanning(&ranks, || stream.scan_in_place(Sum, &mut y));
        assert_eq!(total.unwrap().get(), Ok(3.0));
        let mut counts = stream.upload(&[1u32, 2]).unwrap();
        let total = spanning(&ranks, || stream.scan_in_place(Sum, &mut counts));
        assert_eq!(total.unwrap().get(), Ok(3));
    }
}
