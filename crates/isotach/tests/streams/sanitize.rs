//! The `sanitize` device.

use isotach::ErrorKind::{InvalidArgument, OutOfRange, Race};
use isotach::prelude::*;

use crate::child::{in_child, is_child};
use crate::{assert_error, private_device};

const LOAD: u32 = 0;
const STORE: u32 = 1;
const ADD: u32 = 2;

/// The line of the first of the operations.
const OPERATIONS: u32 = line!() + 4;
#[kernel]
fn touch(i: usize, ways: &[u32], places: &[u32], cells: &[Atomic<u32>]) {
    match ways[i] {
        LOAD => _ = cells[places[i] as usize].load(),
        STORE => cells[places[i] as usize].store(7),
        _ => _ = cells[places[i] as usize].fetch_add(1),
    }
}

#[test]
fn two_items_race_if_one_loads_or_stores_and_one_writes() {
    let (stream, verbs) = (
        private_device("sanitize").stream(),
        ["loads", "stores to", "updates"],
    );
    for (first, second) in (0..9).map(|pair| (pair / 3, pair % 3)) {
        let (ways, mut cells) = ([ADD, first, ADD, second], [0; 3]);
        let launch = touch(&stream, 4, &ways, &[0, 2, 0, 2], &mut cells);
        if first == second && first != STORE {
            launch.unwrap();
            assert_eq!(cells, [2, 0, first]);
            continue;
        }
        let said = |item, way: u32| {
            let (verb, line) = (verbs[way as usize], OPERATIONS + way);
            format!("item {item} {verb} it at {}:{line}", file!())
        };
        let words = [
            "at item 3:",
            "offset 2 of `cells`",
            &said(1, first),
            &said(3, second),
        ];
        assert_error(launch, Race, &words);
    }
}

#[portable]
fn count_badly(cell: &Atomic<u32>) {
    cell.store(cell.load() + 1);
}

#[kernel]
fn count([i, j]: [usize; 2], rows: usize, cells: &[Atomic<u32>]) {
    println!("item [{i}, {j}]");
    count_badly(&cells[i % rows]);
}

#[test]
fn races_are_found_through_helpers_and_any_range_and_only_within_a_launch() -> Result<()> {
    let stream = private_device("sanitize").stream();
    let mut cells = stream.zeros(3)?;
    for _ in 0..2 {
        count(&stream, [3, 1], 3, &mut cells)?;
    }
    assert_eq!(cells.to_vec()?, [2; 3]);
    count(&stream, Checkerboard::new([1..3, 0..4], 0), 3, &mut cells)?;
    let words = [
        "at item [1, 3]:",
        "item [1, 1] stores to it",
        "item [1, 3] loads it",
    ];
    assert_error(stream.wait(), Race, &words);
    assert_error(cells.to_vec(), Race, &words);

    let (nodes, ways, mut cells) = (stream.indices(&[2u32, 0, 1])?, [STORE; 3], [0]);
    let launch = touch(&stream, &nodes, &ways, &[0, 0, 0], &mut cells);
    assert_error(launch, Race, &["at item 0:", "item 2 stores"]);
    // Of a failure and a race, the lower item's is reported.
    let launch = touch(&stream, 3, &ways, &[0, 5, 0], &mut cells);
    assert_error(launch, OutOfRange, &["at item 1:"]);
    Ok(())
}

#[test]
fn starts_that_fall_twice_are_no_race() -> Result<()> {
    let values = private_device("sanitize").stream().zeros::<u32>(8)?;
    let segments = values.segments(&[5u32, 1, 4, 2, 8]);
    assert_error(segments, InvalidArgument, &["row 0"]);
    Ok(())
}

/// The line of the first way to make one.
const WAYS: u32 = line!() + 6;
#[kernel(reduce = Sum)]
fn spoil(i: usize, way: u32, x: &[f64], y: &mut [f64], total: &[Atomic<f64>]) -> f64 {
    let v = x[i];
    y[i] += v.asinh() + v.cbrt().hypot(1.0) + (v * v).tanh();
    match way {
        0 => y[i] *= (v - 2.0) / (2.0 - v),
        1 => y[i] += (1.0 - v).ln(),
        2 => _ = total[0].fetch_add((v - 1.5) * f64::INFINITY),
        3 => return (v - 1.5) * f64::INFINITY,
        _ => {}
    }
    0.0
}

#[test]
fn the_first_nan_is_printed_once_and_is_no_error() {
    for way in 0..5 {
        let variables = [("ISOTACH_DEVICE", "sanitize"), ("WAY", &way.to_string())];
        let printed = in_child(&variables, || {
            let (stream, mut y) = (Device::best()?.stream(), [0.0; 4]);
            // A NaN that is given to a kernel is not made by it.
            spoil(&stream, 1, 1, &[f64::NAN], &mut [0.0], &mut [0.0])?;
            for _ in 0..2 {
                spoil(&stream, 4, way, &[0.0, -3.0, 2.0, 2.0], &mut y, &mut [0.0])?.get()?;
            }
            assert_eq!(y.map(f64::is_nan), [false, false, way < 2, way < 2]);
            Ok(())
        });
        let wanted = match way {
            _ if is_child() => continue,
            0..3 => format!("at {}:{}, by item 2 of kernel `spoil`", file!(), WAYS + way),
            3 => "by the reducer of kernel `spoil`".to_owned(),
            _ => String::new(),
        };
        assert!(printed.contains(&wanted), "{way}: {printed}");
        assert_eq!(
            printed.matches("NaN").count(),
            usize::from(way < 4),
            "{printed}"
        );
    }
}
