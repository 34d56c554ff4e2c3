//! The constructs of the language, each beside the same text as plain Rust.

mod calls;
mod control;
mod data;
mod enums;
mod slices;

use calls::calls_traits_and_closures;
use control::{branches, loops_and_jumps};
use data::arrays_structs_and_enums;
use enums::enums_with_fields;
use slices::{adapters_and_passed_closures, slices_orders_and_conversions};

use crate::rig::{list, scrambled};

cases![
    branches,
    loops_and_jumps,
    arrays_structs_and_enums,
    calls_traits_and_closures,
    enums_with_fields,
    slices_orders_and_conversions,
    adapters_and_passed_closures,
];

/// An `a` in −20..=20 and a `b` in 0..8. Groups of lanes first differ, then agree in `b`, then in
/// both, and then in all but one item.
fn operands() -> Vec<(i32, i32)> {
    list(1021, |i| {
        let (a, b) = match i / 256 {
            0 => (i, i),
            1 => (i, i / 32),
            2 => (i / 32, i / 32),
            _ if i % 37 == 0 => (i, i),
            _ => (i / 32, i / 32),
        };
        ((scrambled(a) % 41) as i32 - 20, (scrambled(b) >> 61) as i32)
    })
}
