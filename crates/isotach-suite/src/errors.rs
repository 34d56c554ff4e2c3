//! Each way in which an item can fail: the error names the lowest such item, and the stream lives on.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::ranges::add;
use crate::rig::{Check, Rig, list};

cases![
    indices_out_of_range,
    divisions,
    assertions,
    a_broken_list_does_not_hang,
    the_lowest_item_wins_over_the_earliest_line,
    the_earliest_launch_is_reported,
    a_failing_reducer,
];

#[portable]
#[derive(Clone, Copy)]
enum Way {
    Argument,
    LocalArray,
    Table,
    SubSlice,
    Quotient,
    Remainder,
    Assertion,
    Unwrap,
    Panic,
    List,
}

const TABLE: [i32; 3] = [4, 5, 6];
/// An operand with which no way fails.
const HARMLESS: i32 = 1;
const END: i32 = 0;

/// Once an item has updated its output, lanes can no longer hand it to the scalar copy.
#[kernel]
fn risk(i: usize, ways: &[Way], update_first: bool, x: &[i32], next: &[i32], y: &mut [i32]) {
    if update_first {
        y[i] += 1;
    }
    let (v, mut k) = (x[i], x[i] as usize);
    y[i] += match ways[i] {
        Way::Argument => next[k],
        Way::LocalArray => [v, 2][k],
        Way::Table => TABLE[k],
        Way::SubSlice => next[1..k].iter().sum(),
        Way::Quotient => i32::MIN / v,
        Way::Remainder => i32::MIN % v,
        Way::Assertion => {
            assert!(v > 0, "it must be positive");
            v
        }
        Way::Unwrap => (v > 0).then_some(v).unwrap(),
        Way::Panic if v < 0 => unreachable!(),
        Way::Panic => 0,
        Way::List => {
            while next[k] != END {
                k = next[k] as usize;
            }
            0
        }
    };
}

/// Launches `risk` with a way and an operand for some items, and expects the first of them to fail.
fn expect_failure(rig: &Rig, bad: &[(usize, Way, i32)], kind: ErrorKind, phrase: &str) -> Check {
    let (stream, n) = (&rig.stream, 700);
    let (mut ways, mut x) = (vec![bad[0].1; n], vec![HARMLESS; n]);
    for &(i, way, operand) in bad {
        (ways[i], x[i]) = (way, operand);
    }
    let (ways, x, next) = (
        stream.upload(&ways)?,
        stream.upload(&x)?,
        stream.upload(&[2, 2, END, 4, 99])?,
    );
    for update_first in [false, true] {
        let mut y = stream.zeros(n)?;
        let line = line!() + 1;
        let launch = risk(stream, n, &ways, update_first, &x, &next, &mut y);
        let (item, caller) = (
            format!("at item {}:", bad[0].0),
            format!("{}:{line},", file!()),
        );
        rig.expect_error(launch, kind, &["`risk`", &item, &caller, phrase])?;
        // The items before it are harmless, and the stream works again.
        stream.fill(&mut y, 0)?;
        risk(stream, bad[0].0, &ways, update_first, &x, &next, &mut y)?;
        stream.wait()?;
    }
    Ok(())
}

/// The same for one way, at the start, in a group of lanes, in several groups, and in the tail.
fn expect_anywhere(rig: &Rig, way: Way, operand: i32, kind: ErrorKind, phrase: &str) -> Check {
    for items in [&[0][..], &[77, 78], &[200, 205, 600], &[699]] {
        let bad: Vec<_> = items.iter().map(|&i| (i, way, operand)).collect();
        expect_failure(rig, &bad, kind, phrase)?;
    }
    Ok(())
}

fn indices_out_of_range(rig: &Rig) -> Check {
    for (way, operand, phrase) in [
        (
            Way::Argument,
            5,
            "index 5 is out of range for `next`, of length 5",
        ),
        (Way::Argument, -1, "index 18446744073709551615"),
        (Way::LocalArray, 2, "of length 2"),
        (Way::Table, 3, "`TABLE`, of length 3"),
        (Way::SubSlice, 6, "6 is past 5"),
        (Way::SubSlice, 0, "1 is past 0"),
    ] {
        expect_anywhere(rig, way, operand, ErrorKind::OutOfRange, phrase)?;
    }
    Ok(())
}

fn divisions(rig: &Rig) -> Check {
    for way in [Way::Quotient, Way::Remainder] {
        expect_anywhere(rig, way, 0, ErrorKind::Division, "division by zero")?;
        expect_anywhere(rig, way, -1, ErrorKind::Division, "overflows")?;
    }
    Ok(())
}

fn assertions(rig: &Rig) -> Check {
    for (way, phrase) in [
        (Way::Assertion, "`v > 0` failed: it must be positive"),
        (Way::Unwrap, "`unwrap`"),
        (Way::Panic, "`unreachable!`"),
    ] {
        expect_anywhere(rig, way, -1, ErrorKind::Assertion, phrase)?;
    }
    Ok(())
}

fn a_broken_list_does_not_hang(rig: &Rig) -> Check {
    expect_anywhere(rig, Way::List, 3, ErrorKind::OutOfRange, "index 99")
}

fn the_lowest_item_wins_over_the_earliest_line(rig: &Rig) -> Check {
    let bad = [
        (66, Way::List, 3),
        (67, Way::Argument, 7),
        (69, Way::Quotient, 0),
    ];
    expect_failure(rig, &bad, ErrorKind::OutOfRange, "index 99")
}

fn the_earliest_launch_is_reported(rig: &Rig) -> Check {
    let stream = &rig.stream;
    let (mut long, mut short) = (stream.zeros(2000)?, stream.zeros(10)?);
    let launches = add(stream, 3000, 1, &mut long).and_then(|()| add(stream, 3000, 1, &mut short));
    rig.expect_error(launches, ErrorKind::OutOfRange, &["at item 2000:"])?;
    stream.fill(&mut short, 4)?;
    add(stream, 10, 1, &mut short)?;
    rig.expect("afterwards, y", short.to_vec()?, list(10, |_| 5))
}

#[portable]
struct CheckedSum;

#[portable]
impl Reducer<u32> for CheckedSum {
    fn identity() -> u32 {
        0
    }

    fn join(a: u32, b: u32) -> u32 {
        assert!(a + b >= a, "the sum overflows");
        a + b
    }
}

#[kernel(reduce = CheckedSum)]
fn checked_sum(_: usize, each: u32) -> u32 {
    each
}

fn a_failing_reducer(rig: &Rig) -> Check {
    let total = |each| checked_sum(&rig.stream, 4096, each).and_then(|total| total.get());
    for each in [1 << 20, 1 << 31] {
        rig.expect_error(total(each), ErrorKind::Assertion, &["the sum overflows"])?;
    }
    rig.expect("the sum", total(3)?, 3 * 4096)
}
