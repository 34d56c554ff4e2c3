use isotach::prelude::*;

#[portable]
#[derive(Clone, Copy)]
struct Count(u32);

#[portable]
impl Count {
    fn bump(&mut self) {
        self.0 += 1;
    }
}

#[portable]
fn bump(x: &mut f32) {
    *x += 1.0;
}

#[kernel]
fn writes_the_teams_element(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| y[t] += 1.0);
    //~ `t`: this closure writes `y` in parallel, so `j` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn writes_another_teams_element(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| y[j] = 1.0);
    //~ `j`: another item may own this element of `y`: `t` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn reads_a_neighbour(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| a[[t, j]] = a[[t, j + 1]]);
    //~ `[t, j + 1]`: this closure writes `a` in parallel, so `j` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn leaves_its_index_unnamed(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |_| a[[t, 0]] = 1.0);
    //~ `[t, 0]`: this closure writes `a` in parallel, so `_` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn omits_an_index(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each([8, 8], |[r, c]| a[[t, r]] = 1.0);
    //~ `[t, r]`: this closure writes `a` in parallel, so `r` and `c` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn lends_the_teams_element(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| bump(&mut y[t]));
    //~ `t`: this closure writes `y` in parallel, so `j` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn writes_in_a_reduction(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.reduce(Sum, 8, |j| { y[t] = 1.0; 1 });
    //~ `t`: this closure writes `y` in parallel, so `j` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn writes_in_a_scan(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.scan(Sum, 8, |j| 1usize, |j, before| a[[t, before]] = 1.0);
    //~ `[t, before]`: this closure writes `a` in parallel, so `j` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn reverses_scratch_in_place(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut s = team.scratch(8, 0.0f32);
    team.for_each(8, |j| s[j] = s[7 - j]);
    //~ `7 - j`: this closure writes `s` in parallel, so `j` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn transposes_scratch_in_place(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut s = team.scratch([8, 8], 0.0f32);
    team.for_each([8, 8], |[r, c]| s[[r, c]] = s[[c, r]]);
    //~ `[c, r]`: this closure writes `s` in parallel, so `r` and `c` must stand bare on the same axes in every access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`
}

#[kernel]
fn renames_scratch(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut s = team.scratch(8, 0.0f32);
    let other = &mut s;
    //~ `s`: `s` is shared by the team, so it can only be indexed; give a helper one element, as `s[…]` or `&mut s[…]`
}

#[kernel]
fn assigns_a_capture(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut total = 0;
    team.for_each(8, |j| total += j);
    //~ `total`: a team's closure runs in parallel, so it cannot change the captured `total`; use `team.reduce`, or scratch
}

#[kernel]
fn assigns_a_captured_array(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut local = [0; 8];
    team.for_each(8, |j| local[j] = j);
    //~ `local`: a team's closure runs in parallel, so it cannot change the captured `local`; use `team.reduce`, or scratch
}

#[kernel]
fn lends_a_capture(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut total = 0.0;
    team.for_each(8, |j| bump(&mut total));
    //~ `total`: a team's closure runs in parallel, so it cannot change the captured `total`; use `team.reduce`, or scratch
}

#[kernel]
fn assigns_through_a_reference(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let own = &mut y[t];
    team.for_each(8, |j| *own = 1.0);
    //~ `own`: a team's closure runs in parallel, so it cannot change the captured `own`; use `team.reduce`, or scratch
}

#[kernel]
fn assigns_through_a_closure(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut total = 0;
    let mut add = |k: usize| total += k;
    //~ `total`: a team's closure runs in parallel, so it cannot change the captured `total`; use `team.reduce`, or scratch
    team.for_each(8, |j| add(j));
}

#[kernel]
fn changes_a_capture_with_a_method(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut count = Count(0);
    team.for_each(8, |j| count.bump());
    //~ `bump`: a team's closure runs in parallel, so this method cannot change what the whole team shares
}

#[kernel]
fn changes_the_teams_element_with_a_method(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| counts[t].bump());
    //~ `bump`: a team's closure runs in parallel, so this method cannot change what the whole team shares
}

#[kernel]
fn shadows_its_index(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| { let j = 0; });
    //~ `j`: `j` is an index, which says what this item owns and cannot be shadowed; choose another name
}

#[kernel]
fn changes_its_index(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |mut j| j = 0);
    //~ `mut j`: an index is a plain name, which says what is owned and cannot be `mut`; copy it with `let` to change it
}

#[kernel]
fn nests(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| team.for_each(8, |k| {}));
    //~ `for_each`: a team's loops do not nest; give the outer one more axes, or write a `for` here
}

#[kernel]
fn passes_a_named_closure(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let body = |j: usize| {};
    team.for_each(8, body);
    //~ `body`: write this closure in place, as `|index| …`
}

#[kernel]
fn copies_the_team(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let other = team;
    //~ `team`: a team can only be used in the kernel itself, as in `team.for_each(…)`; give a helper the work of one index
}

#[kernel]
fn has_a_barrier(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.barrier();
    //~ `barrier`: a team has `for_each(extent, f)`, `reduce(reducer, extent, f)`, `scan(reducer, extent, f, g)` and `scratch(shape, value)`
}

#[kernel]
fn has_scratch_in_a_loop(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    for k in 0..2 { let s = team.scratch(8, 0); }
    //~ `scratch`: scratch lasts as long as the team, so declare it before any loop
}

#[kernel]
fn leaves_scratch_unnamed(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.scratch(8, 0);
    //~ `scratch`: give scratch a name: `let mut name = team.scratch(shape, value);`
}

#[portable]
fn takes_a_team(team: Team) {}
//~ `Team`: a team can only be used in the kernel itself; give the helper the work of one index
