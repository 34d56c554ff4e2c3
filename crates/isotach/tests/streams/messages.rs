//! Which messages of assertions show their values. The suite has them on every device.

use std::fmt::{self, Display};

use isotach::ErrorKind::{Assertion, OutOfRange};
use isotach::prelude::*;

use crate::{assert_error, private_device};

#[portable]
#[derive(Clone, Copy)]
struct Metres(f32);

impl Display for Metres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} m", self.0)
    }
}

const UNIT: &str = "kg";

fn on_the_host(x: u32) -> String {
    x.to_string()
}

#[portable]
fn twice(x: u32) -> u32 {
    2 * x
}

#[portable]
fn take(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter
}

#[portable]
fn positive<T: Float + Display>(x: T, all: &[u32]) -> T {
    assert!(all.len() < 3, "{all:?}");
    assert!(x > T::ZERO, "{x} is not positive");
    x
}

#[kernel]
fn say(i: usize, way: u32, x: &[u32], y: &mut [u32]) {
    let (v, long) = (twice(x[i]), [x[i]; 9]);
    y[i] = v;
    match way {
        0 => panic!("{} and {:?}", "text", (long[v as usize % 2], 0.5)),
        1 => {
            let length = Metres(v as f32);
            panic!("{length} {0:>1$}|{0:<4x?}|{{}}", twice(v), i + 3)
        }
        2 => panic!("{} is the host's", on_the_host(v)),
        3 => panic!("{long:?} is too long"),
        4 => panic!("{:?} is borrowed", x),
        5 => panic!("{} is another item's", y[i + 1]),
        6 => panic!("{{no}} values"),
        7 => assert_eq!(v, 1, "{}", format!("{v}").trim()),
        8 => {
            let mut counter = 0;
            assert_eq!(take(&mut counter), take(&mut counter), "{counter}")
        }
        9 => y[i] = positive(-0.1f32, &x[..1]) as u32,
        10 => y[i] = positive(1.0f64, x) as u32,
        11 => assert!(v > 0, "{}", x[i + 100] / (v - 14)),
        12 => panic!("{:?} {}", (UNIT, v, (x[i],)), 1u128 << 70),
        _ => assert!(v == 0, "{}", x[i + 100]),
    }
}

#[test]
fn kernel_code_is_shown_and_the_rest_stays_as_written() {
    for stream in ["cpu", "interpreter"].map(|name| private_device(name).stream()) {
        let run = |way| say(&stream, 1, way, &[7, 8, 9], &mut [0; 2]);
        for (way, message) in [
            (0, ": text and (7, 0.5), at"),
            (1, ": 14 m  28|1c  |{}, at"),
            (2, ": {} is the host's, at"),
            (3, ": {long:?} is too long, at"),
            (4, ": {:?} is borrowed, at"),
            (5, ": {} is another item's, at"),
            (6, ": {no} values, at"),
            (7, "`v == 1` failed: {} (left: 14, right: 1), at"),
            (8, ": 2 (left: 1, right: 2), at"),
            (9, ": -0.1 is not positive, at"),
            (10, ": {all:?}, at"),
            (12, r#": ("kg", 14, (7,)) 1180591620717411303424, at"#),
        ] {
            assert_error(run(way), Assertion, &[message]);
        }
        // As in Rust, only an item that fails evaluates the arguments.
        run(11).unwrap();
        assert_error(run(13), OutOfRange, &["index 100"]);
    }
}

#[test]
#[should_panic(expected = "-2.5 is not positive")]
fn a_call_from_the_host_panics_with_the_values() {
    positive(-2.5, &[]);
}
