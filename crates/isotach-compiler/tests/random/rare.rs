//! Programs that the generator makes too seldom, or that are too large for it.

use isotach_compiler::ir::Leaf;
use isotach_compiler::ir::prim::Type;

use crate::case::{Buffer, Case, Span};
use crate::launch::Machine;
use crate::numbers::Column;

/// Tests the rest of a program whose items each store 8 bytes in `m0`, in all its forms.
fn test(count: usize, rest: &str) {
    let head = "kernel rare: rank 1, 1 words, team\nm0: write, 8 bytes each, buffer at word 0\n";
    let (offset, ty) = (0, Type::U64);
    let case = Case {
        program: (head.to_owned() + rest).parse().unwrap(),
        span: Span {
            first: vec![0],
            count,
            rows: 1,
        },
        words: vec![0],
        numbers: Vec::new(),
        buffers: vec![Buffer {
            memory: 0,
            word: 0,
            bytes: vec![0; 8 * count],
            columns: Column::of_structs(&[Leaf { offset, ty }], 8, count),
            origin: 0,
            writers: Vec::new(),
        }],
        scratch: 1024,
    };
    let mut machine = Machine::default();
    machine.tests_every_form = true;
    assert_eq!(machine.test(&case, 0), Ok(()));
}

/// There are too many numbers for the registers, so the scheduler would like to load them late.
#[test]
fn scratch_is_read_before_it_is_released_and_written_again() {
    let each = |line: &dyn Fn(usize) -> String| (100..140).map(line).collect::<String>();
    let fill = |memory: usize, x: &str| {
        let stores = each(&|k| format!("  m{memory}[{} * 8 + 0]: f64 = {x}\n", k - 100));
        format!("  take m{memory}, 40 or scratch \"s\"\n{stores}")
    };
    let loads = each(&|k| {
        let (index, offset) = (k + 200, k - 100);
        format!("  v{index}: u64 = xor v2, {offset}\n  v{k}: f64 = m1[v{index} * 8 + 0]\n")
    });
    let sums = each(&|k| format!("  v{}: f64 = add v{}, v{k}\n", k + 101, k + 100));
    let (first, second) = (fill(1, "v1"), fill(2, "v200"));
    test(
        3,
        &format!(
            "m1: write, 8 bytes each, scratch
m2: write, 8 bytes each, scratch
item(v0: u64)
  v1: f64 = cast v0
  v2: u64 = and v0, 1
{first}{loads}  release m1
  v200: f64 = add v1, 100.0_f64
{second}{sums}  m0[v0 * 8 + 0]: f64 = v240"
        ),
    );
}

/// The second turn fills `m1` as the first did, but `m2` has had those bytes in between.
#[test]
fn scratch_is_filled_again_each_time_that_it_is_taken() {
    test(
        3,
        "m1: write, 8 bytes each, scratch
m2: write, 8 bytes each, scratch
item(v0: u64) with l0: u64
  v1: u64 = and v0, 1
  l0 = 0
  loop b0
    v2: u64 = l0
    v3: bool = lt v2, 2
    unless v3
      break b0
    v4: u64 = add v2, 1
    l0 = v4
    take m1, 2 or scratch \"first\"
    m1[0 * 8 + 0]: u64 = 5
    m1[1 * 8 + 0]: u64 = 6
    v5: u64 = xor v1, v2
    v6: u64 = m1[v5 * 8 + 0]
    m0[v0 * 8 + 0]: u64 = v6
    release m1
    take m2, 2 or scratch \"second\"
    m2[0 * 8 + 0]: u64 = 7
    m2[1 * 8 + 0]: u64 = 8
    release m2",
    );
}

#[test]
fn an_index_of_any_size_becomes_an_f32() {
    for first in
        [0, 1 << 24, 1 << 30, 1 << 31, 1 << 40, 1 << 63].map(|end: u64| end.wrapping_sub(100))
    {
        test(
            200,
            &format!(
                "item(v0: u64)
  v1: u64 = add v0, {first}
  v2: i64 = cast v1
  v3: f32 = cast v1
  v4: f32 = cast v2
  m0[v0 * 8 + 0]: f32 = v3
  m0[v0 * 8 + 4]: f32 = v4"
            ),
        );
    }
}

#[test]
fn a_narrow_index_is_checked_against_a_limit_of_any_size() {
    for limit in [
        0,
        1,
        99,
        100,
        u64::from(u32::MAX),
        1 << 32,
        (1 << 32) + 5,
        u64::MAX,
    ] {
        for (ty, first) in [
            ("u32", 0),
            ("u32", (1 << 32) - 100),
            ("i32", (1 << 31) - 100),
            ("i32", -50i64),
        ] {
            test(
                100,
                &format!(
                    "item(v0: u64)
  v1: {ty} = cast v0
  v2: {ty} = add v1, {first}_{ty}
  v3: u64 = cast v2
  v4: bool = lt v3, {limit}
  check v4 or index \"x\", v3, {limit}
  m0[v0 * 8 + 0]: u64 = v3"
                ),
            );
        }
    }
}

/// The odd items skip the load, with indices far outside the table.
#[test]
fn a_lane_that_does_not_run_may_have_any_index() {
    let table = "m1: read, 8 bytes each, table x".to_owned() + &"0123456789abcdef".repeat(5);
    for (ty, first, added) in [
        ("u32", 0, 0),
        ("u32", 1, -1),
        ("u32", 0, 1),
        ("i32", 0, 0),
        ("i32", -4, 4),
        ("i8", -1, 1),
    ] {
        let (added, wild) = (added as u64, if ty == "i8" { 90 } else { 1 << 30 });
        test(
            100,
            &format!(
                "{table}
item(v0: u64)
  v1: {ty} = cast v0
  v2: {ty} = and v1, 1_{ty}
  v3: {ty} = mul v2, {wild}_{ty}
  v4: {ty} = and v1, 2_{ty}
  v5: {ty} = add v3, v4
  v6: {ty} = add v5, {first}_{ty}
  v7: bool = eq v2, 0_{ty}
  if v7
    v8: u64 = cast v6
    v9: u64 = add v8, {added}
    v10: bool = lt v9, 5
    check v10 or index \"x\", v9, 5
    v11: u64 = m1[v9 * 8 + 0]
    m0[v0 * 8 + 0]: u64 = v11"
            ),
        );
    }
}

#[test]
fn a_sum_of_negative_zeros_is_negative() {
    for count in [32, 128, 160, 1500] {
        test(
            2,
            &format!(
                "f0 identity()
  give 0.0_f64
f1 join(v0: f64, v1: f64)
  v2: f64 = add v0, v1
  give v2
item(v0: u64)
  v4: f64 = team reduce (f64 at 0) of 8 bytes from f0 by f1, for v1: u64 below {count}
    v2: f64 = cast v1
    v3: f64 = mul v2, -0.0_f64
    give v3
  m0[v0 * 8 + 0]: f64 = v4"
            ),
        );
    }
}

#[test]
fn a_counter_wraps_round_below_an_inclusive_end() {
    test(
        9,
        "item(v0: u64) with l0: u64, l1: u64
  l1 = 0
  v1: u64 = not v0
  l0 = v1
  loop b0
    v2: u64 = l0
    v3: bool = le v2, 18446744073709551615
    unless v3
      break b0
    v4: u64 = add v2, 1
    l0 = v4
    v5: bool = eq v2, 2
    if v5
      break b0
    v6: u64 = l1
    v7: u64 = add v6, 1
    l1 = v7
  v8: u64 = l1
  m0[v0 * 8 + 0]: u64 = v8",
    );
}

/// Only its ends are set and read, which keeps the interpreter quick.
#[test]
fn an_array_is_too_large_for_lanes() {
    test(
        5,
        "item(v0: u64) with l0: [u64; 1200000]
  l0 = 7
  l0[1199999] = v0
  v1: u64 = and v0, 1
  v2: u64 = mul v1, 1199999
  v3: u64 = l0[v2]
  m0[v0 * 8 + 0]: u64 = v3",
    );
}
