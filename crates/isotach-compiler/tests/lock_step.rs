//! Items that may wait for each other must not run in lanes, and all others may.

use isotach_compiler::{Form, Kernel, spins};

/// A kernel with atomics in `m0`, memory of its own in `m1`, and two locals.
fn kernel(body: &str) -> Kernel {
    let text = format!(
        "kernel k: rank 1, 4 words, team
m0: atomic, 8 bytes each, buffer at word 0
m1: write, 8 bytes each, buffer at word 2
item(v0: u64) with l0: u64, l1: bool
  l0 = 0
  l1 = false{body}"
    );
    Kernel::new(text.parse().unwrap())
}

fn has_lanes(body: &str) -> bool {
    let kernel = kernel(body);
    assert!(kernel.has(Form::Scalar));
    assert_eq!(kernel.has(Form::Lanes), kernel.has(Form::TeamLanes));
    kernel.has(Form::Lanes)
}

/// A loop of `v0` turns, in the tracer's shape, at the top of an item.
const COUNTED: &str = "
  loop b0
    v1: u64 = l0
    v2: bool = lt v1, v0
    unless v2
      break b0
    v3: u64 = add v1, 1
    l0 = v3";

#[test]
fn a_spin_lock_has_none() {
    assert!(!has_lanes(
        "
  loop b0
    v1: u64 = atomic swap m0[0 * 8 + 0], 1, 0
    v2: bool = eq v1, 0
    if v2
      break b0
  m0[0 * 8 + 0]: u64 = 0"
    ));
}

#[test]
fn a_wait_inside_a_teams_loop_has_none() {
    assert!(!has_lanes(
        "
  team for v1: u64 below v0
    loop b0
      v2: u64 = m0[0 * 8 + 0]
      v3: bool = eq v2, v1
      if v3
        break b0
    v4: u64 = atomic add m0[0 * 8 + 0], 1, 0"
    ));
}

#[test]
fn a_loop_that_compares_and_exchanges_has_none() {
    assert!(!has_lanes(
        "
  loop b0
    v1: u64 = l0
    v2: u64 = atomic compareexchange m0[0 * 8 + 0], v0, v1
    l0 = v2
    v3: bool = ne v1, v2
    unless v3
      break b0"
    ));
}

#[test]
fn a_flag_is_followed_through_locals_and_memory() {
    // Each test comes before the load, and so sees it only in the next turn.
    let copied = "
  loop b0
    v1: bool = l1
    if v1
      break b0
    v2: u64 = l0
    v3: bool = ne v2, 0
    l1 = v3
    v4: u64 = m0[0 * 8 + 0]
    l0 = v4";
    let set_in_an_arm = "
  loop b0
    v1: bool = l1
    if v1
      break b0
    v2: u64 = m0[0 * 8 + 0]
    v3: bool = ne v2, 0
    if v3
      l1 = true";
    let set_past_a_break = "
  loop b0
    v1: bool = l1
    if v1
      break b0
    block b1
      v2: u64 = m0[0 * 8 + 0]
      v3: bool = eq v2, 0
      if v3
        break b1
      l1 = true";
    let stored = "
  loop b0
    v1: u64 = m1[v0 * 8 + 0]
    v2: bool = ne v1, 0
    if v2
      break b0
    v3: u64 = m0[0 * 8 + 0]
    m1[v0 * 8 + 0]: u64 = v3";
    for body in [copied, set_in_an_arm, set_past_a_break, stored] {
        assert!(!has_lanes(body), "{body}");
    }
}

#[test]
fn a_wait_that_is_left_from_further_in_has_none() {
    let past_a_continue = "
  loop b0
    block b1
      v1: u64 = m0[0 * 8 + 0]
      v2: bool = eq v1, 0
      if v2
        break b1
      break b0";
    let from_an_inner_loop = "
  loop b0
    v1: u64 = m0[0 * 8 + 0]
    v2: bool = eq v1, v0
    if v2
      loop b1
        v3: bool = lt v0, 100
        if v3
          break b0
        break b1";
    for body in [past_a_continue, from_an_inner_loop] {
        assert!(!has_lanes(body), "{body}");
    }
}

#[test]
fn a_counted_loop_keeps_them_if_its_atomics_only_feed_a_branch() {
    assert!(has_lanes(&format!(
        "{COUNTED}
    v4: u64 = atomic add m0[0 * 8 + 0], 1, 0
    v5: bool = lt v4, 100
    if v5
      m1[v0 * 8 + 0]: u64 = v4"
    )));
}

#[test]
fn a_counted_loop_keeps_them_if_an_atomic_only_skips_the_rest_of_a_turn() {
    assert!(has_lanes(&format!(
        "{COUNTED}
    block b1
      v4: u64 = atomic add m0[0 * 8 + 0], 1, 0
      v5: bool = lt v4, 100
      if v5
        break b1
      m1[v0 * 8 + 0]: u64 = v4"
    )));
}

#[test]
fn only_a_loop_that_asks_the_same_again_spins() {
    for (access, expected) in [
        ("atomic swap m0[v0 * 8 + 0], 1, 0", true),
        ("atomic compareexchange m0[v0 * 8 + 0], 1, 0", true),
        ("m0[0 * 8 + 0]", true),
        // An update that is retried, a table that is probed, and a queue of work.
        ("atomic compareexchange m0[v0 * 8 + 0], 1, v1", false),
        ("atomic compareexchange m0[v1 * 8 + 0], 1, 0", false),
        ("atomic add m0[0 * 8 + 0], 1, 0", false),
    ] {
        let body = format!(
            "
  loop b0
    v1: u64 = l0
    v2: u64 = {access}
    l0 = v2
    v3: bool = eq v2, 0
    if v3
      break b0"
        );
        assert_eq!(spins(kernel(&body).program()), expected, "{access}");
    }
}
