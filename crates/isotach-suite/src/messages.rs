//! The message of a failed assertion or a panic shows its values as Rust would.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::rig::{Check, Rig, list};

cases![values_in_messages, values_in_teams_and_reducers];

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Solid,
    Liquid,
}

#[portable]
#[derive(Clone, Copy, Debug)]
struct Cell {
    phase: Phase,
    speed: [f32; 2],
    charge: i8,
    is_wall: bool,
}

const FLOOR: f64 = 0.25;
const UNIT: &str = "kg";

/// Once an item has updated its output, lanes can no longer hand it to the scalar copy.
#[kernel]
fn inspect(i: usize, way: u32, x: &[f64], cells: &[Cell], y: &mut [u32]) {
    let (rho, cell) = (x[i], cells[i]);
    if way == 0 {
        assert!(rho > 0.0, "density {}", rho);
    }
    y[i] += 1;
    match way {
        1 => assert!(rho > FLOOR, "{{{rho:+9.3}}} < {FLOOR:e} {UNIT} at {i:#x}"),
        2 => assert!(rho > 0.0, "{cell:?} after {}", y[i]),
        3 => assert_eq!(cell.phase, Phase::Solid, "in cell {}", i),
        4 => assert_ne!(cell.charge * 2, -6),
        5 if rho < 0.0 => panic!("{:.*} of {n}", way as usize, x[i - 1] * 2.0, n = x.len()),
        6 => assert!(rho > 0.0, "density {}", rho.to_string().trim()),
        _ => {}
    }
}

fn values_in_messages(rig: &Rig) -> Check {
    let is_bad = |i: usize| [77, 78, 600].contains(&i);
    let x = list(700, |i| if is_bad(i) { 75.5 - i as f64 } else { 0.75 });
    let cells = list(700, |i| Cell {
        phase: [Phase::Solid, Phase::Liquid][is_bad(i) as usize],
        speed: [i as f32, 0.1],
        charge: if is_bad(i) { -3 } else { 1 },
        is_wall: i % 2 == 1,
    });
    let (x, cells) = (rig.stream.upload(&x)?, rig.stream.upload(&cells)?);
    let messages = [
        "assertion `rho > 0.0` failed: density -1.5, at",
        ": {   -1.500} < 2.5e-1 kg at 0x4d, at",
        ": Cell { phase: Liquid, speed: [77.0, 0.1], charge: -3, is_wall: true } after 1, at",
        ": in cell 77 (left: Liquid, right: Solid), at",
        "failed (left: -6, right: -6), at",
        "reached `panic!`: 1.50000 of 700, at",
        ": density {}, at",
    ];
    for (way, message) in (0..).zip(messages) {
        let mut y = rig.stream.zeros(700)?;
        let launch = inspect(&rig.stream, 700, way, &x, &cells, &mut y);
        rig.expect_error(launch, ErrorKind::Assertion, &["at item 77:", message])?;
    }
    Ok(())
}

#[portable]
struct Bounded;

#[portable]
impl Reducer<u32> for Bounded {
    fn identity() -> u32 {
        0
    }

    fn join(a: u32, b: u32) -> u32 {
        assert!(a + b < 100, "{} is over {}", (a + b).min(100), 99);
        a + b
    }
}

#[kernel(reduce = Bounded)]
fn rows(i: usize, team: Team, a: &View<u32, 2>) -> u32 {
    team.reduce(Sum, a.shape()[1], |j| {
        let entry = a[[i, j]];
        assert!(entry < 5, "{:?} is {entry}, of {:?}", [i, j], a.shape());
        entry
    })
}

fn values_in_teams_and_reducers(rig: &Rig) -> Check {
    let (stream, kind) = (&rig.stream, ErrorKind::Assertion);
    let entries = list(4 * 90, |p| if p >= 2 * 90 + 41 { p as u32 } else { 1 });
    let a = stream.upload_nd(&entries, [4, 90], Layout::RowMajor)?;
    let phrases = ["at item 2:", ": [2, 41] is 221, of [4, 90], at"];
    rig.expect_error(rows(stream, 4, &a), kind, &phrases)?;
    let phrases = ["in its reducer", ": 100 is over 99, at"];
    rig.expect_error(rows(stream, 2, &a), kind, &phrases)
}
