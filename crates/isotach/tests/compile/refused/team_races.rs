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
    //~ `t`: this closure writes `y` in parallel, so all turns that differ only in `j` would write this element; use `team.reduce`, or write it outside the closure
}

#[kernel]
fn writes_another_teams_element(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| y[j] = 1.0);
    //~ `j`: every item would write this element of `y`; return a value with `reduce = …`, or make it `Atomic`
}

#[kernel]
fn reads_a_neighbour(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| a[[t, j]] = a[[t, j + 1]]);
    //~ `[t, j + 1]`: this closure writes `a` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
}

#[kernel]
fn leaves_its_index_unnamed(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |_| a[[t, 0]] = 1.0);
    //~ `[t, 0]`: this closure writes `a` in parallel, so all turns that differ only in `_` would write this element; use `team.reduce`, or write it outside the closure
}

#[kernel]
fn omits_an_index(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each([8, 8], |[r, c]| a[[t, r]] = 1.0);
    //~ `[t, r]`: this closure writes `a` in parallel, so all turns that differ only in `c` would write this element; use `team.reduce`, or write it outside the closure
}

#[kernel]
fn lends_the_teams_element(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.for_each(8, |j| bump(&mut y[t]));
    //~ `t`: this closure writes `y` in parallel, so all turns that differ only in `j` would write this element; use `team.reduce`, or write it outside the closure
}

#[kernel]
fn writes_in_a_reduction(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.reduce(Sum, 8, |j| { y[t] = 1.0; 1 });
    //~ `t`: this closure writes `y` in parallel, so all turns that differ only in `j` would write this element; use `team.reduce`, or write it outside the closure
}

#[kernel]
fn writes_in_a_scan(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    team.scan(Sum, 8, |j| 1usize, |j, before| a[[t, before]] = 1.0);
    //~ `[t, before]`: this closure writes `a` in parallel, so all turns that differ only in `j` would write this element; use `team.reduce`, or write it outside the closure
}

#[kernel]
fn reverses_scratch_in_place(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut s = team.scratch(8, 0.0f32);
    team.for_each(8, |j| s[j] = s[7 - j]);
    //~ `7 - j`: this closure writes `s` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
}

#[kernel]
fn transposes_scratch_in_place(t: usize, team: Team, y: &mut [f32], a: &mut View<f32, 2>, counts: &mut [Count]) {
    let mut s = team.scratch([8, 8], 0.0f32);
    team.for_each([8, 8], |[r, c]| s[[r, c]] = s[[c, r]]);
    //~ `[c, r]`: this closure writes `s` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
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
    //~ `barrier`: a team has `for_each(extent, f)`, `reduce(reducer, extent, f)`, `scan(reducer, extent, f, g)`, `scratch(shape, value)` and `atomic_scratch(shape, value)`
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

#[kernel]
fn shifts_by_two_offsets(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let mut s = team.scratch(9, 0.0f32);
    team.for_each(8, |j| { s[j] = 1.0; s[j + n] = 2.0; });
    //~ `j + n`: this closure writes `s` in parallel, so `j` must have one axis, one offset and one stride in all of its accesses to it; write this in a loop of its own
}

#[kernel]
fn shifts_by_what_it_loads(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let mut s = team.scratch(9, 0usize);
    team.for_each(8, |j| { let by = s[j]; s[j + by] = 1; });
    //~ `j + by`: this closure writes `s` in parallel, so `j` can only have an offset and a stride here; for elements that several turns may write, use `team.atomic_scratch` or `Atomic`
}

#[kernel]
fn shares_a_strided_element(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    team.for_each(8, |j| y[t * n + j / 2] = 1.0);
    //~ `t * n + j / 2`: this closure writes `y` in parallel, so `j` can only have an offset and a stride here; for elements that several turns may write, use `team.atomic_scratch` or `Atomic`
}

#[kernel(in_place)]
fn reads_a_neighbour_in_place(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    team.for_each(8, |j| a[[t, j]] = a[[t + 1, j + 1]]);
    //~ `[t + 1, j + 1]`: this closure writes `a` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
}

#[kernel]
fn lends_the_teams_row(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    team.for_each(8, |j| a.row_mut(t).fill(0.0));
    //~ `fill`: a team's closure runs in parallel, so this method cannot change what the whole team shares
}

#[kernel]
fn shifts_its_row(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let row = a.row_mut(t);
    team.for_each(8, |j| row[j] = row[j + 1]);
    //~ `j + 1`: this closure writes `a` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
}

#[kernel]
fn sums_the_row_that_it_writes(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    team.for_each(8, |j| runs[t][j] = runs[t].iter().sum());
    //~ `t`: this closure writes `runs` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
}

#[kernel]
fn writes_a_range_of_its_row(t: usize, team: Team, n: usize, y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let rest = &mut runs[t][1..];
    team.for_each(8, |j| rest[0] = 1.0);
    //~ `rest`: a team's closure runs in parallel, so it cannot change the captured `rest`; use `team.reduce`, or scratch
}

#[kernel]
fn has_two_constants_of_one_name(t: usize, team: Team, a: &mut View<f32, 2>) {
    team.for_each(8, |j| {
        { const BY: usize = 0; a[[t, j + BY]] = 1.0; }
        { const BY: usize = 1; a[[t, j + BY]] = 2.0; }
        //~ `[t, j + BY]`: this closure writes `a` in parallel, so `j` must have one axis, one offset and one stride in all of its accesses to it; write this in a loop of its own
    });
}

#[kernel]
fn hides_the_constant_of_a_local(t: usize, team: Team, a: &mut View<f32, 2>) {
    const BY: usize = 0;
    team.for_each(8, |j| {
        let by = BY;
        { const BY: usize = 1; a[[t, j + by]] = a[[t, j + BY]]; }
        //~ `[t, j + BY]`: this closure writes `a` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
    });
}

#[kernel]
fn counts_in_plain_scratch(t: usize, team: Team, x: &[usize]) {
    let mut bins = team.scratch(8, 0u32);
    team.for_each(x.len(), |j| bins[x[j]] += 1);
    //~ `x[j]`: this closure writes `bins` in parallel, so `j` can only have an offset and a stride here; for elements that several turns may write, use `team.atomic_scratch` or `Atomic`
}

#[portable]
struct Mesh<'a> {
    a: &'a mut View<f32, 2>,
}

#[kernel]
fn sums_the_row_of_a_field_that_it_writes(t: usize, team: Team, d: &mut Mesh) {
    team.for_each(8, |j| d.a[[t, j]] = d.a.row(t).iter().sum());
    //~ `t`: this closure writes `d.a` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
}
