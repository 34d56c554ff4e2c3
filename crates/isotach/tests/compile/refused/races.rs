use isotach::prelude::*;

#[portable]
fn bump(x: &mut f32) {
    *x += 1.0;
}

#[portable]
fn first(x: &[f32]) -> f32 {
    x[0]
}

#[portable]
fn clear(x: &mut [f32]) {
    x.fill(0.0);
}

#[kernel]
fn writes_a_neighbour(i: usize, y: &mut [f32]) {
    y[i + 1] = 0.0;
    //~ `i + 1`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn reads_a_neighbour(i: usize, y: &mut [f32]) {
    y[i] = y[i - 1];
    //~ `i - 1`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn shares_an_element(i: usize, y: &mut [f32]) {
    y[i / 2] += 1.0;
    //~ `i / 2`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn writes_a_constant(i: usize, y: &mut [f32]) {
    y[0] = 1.0;
    //~ `0`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn copies_the_index(i: usize, y: &mut [f32]) {
    let j = i;
    y[j] = 0.0;
    //~ `j`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn lends_a_neighbour(i: usize, y: &mut [f32]) {
    bump(&mut y[i ^ 1]);
    //~ `i ^ 1`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn names_a_neighbour(i: usize, y: &mut [f32]) {
    let other = &mut y[0];
    //~ `0`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn calls_a_method_on_a_neighbour(i: usize, y: &mut [f32]) {
    y[i] = y[0].abs();
    //~ `0`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn assigns_in_a_pattern(i: usize, y: &mut [f32]) {
    (y[i], y[0]) = (1.0, 2.0);
    //~ `0`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn goes_through_a_closure(i: usize, y: &mut [f32]) {
    let mut set = |k: usize| y[k] = 0.0;
    //~ `k`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
    set(i);
}

#[kernel]
fn hides_in_an_assertion(i: usize, y: &mut [f32]) {
    assert!(y[0] > 0.0);
    //~ `0`: another item may own this element of `y`: `i` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn shadows_the_index(i: usize, y: &mut [f32]) {
    let i = 0;
    //~ `i`: `i` is an index, which says what this item owns and cannot be shadowed; choose another name
}

#[kernel]
fn shadows_it_in_a_loop(i: usize, y: &mut [f32]) {
    for i in 0..4 {}
    //~ `i`: `i` is an index, which says what this item owns and cannot be shadowed; choose another name
}

#[kernel]
fn shadows_it_in_a_pattern(i: usize, y: &mut [f32]) {
    if let Some(i) = Some(0) {}
    //~ `i`: `i` is an index, which says what this item owns and cannot be shadowed; choose another name
}

#[kernel]
fn shadows_it_in_a_closure(i: usize, y: &mut [f32]) {
    let zeros: [usize; 2] = std::array::from_fn(|i| 0);
    //~ `i`: `i` is an index, which says what this item owns and cannot be shadowed; choose another name
}

#[kernel]
fn shadows_it_with_a_constant(i: usize, y: &mut [f32]) {
    const i: usize = 0;
    //~ `i`: in a kernel, a `const` cannot shadow a local; choose another name
}

#[kernel]
fn reads_the_whole(i: usize, y: &mut [f32]) {
    y[i] = first(y);
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn lends_the_whole(i: usize, y: &mut [f32]) {
    clear(y);
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn renames_the_output(i: usize, y: &mut [f32]) {
    let z = y;
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn reborrows_the_output(i: usize, y: &mut [f32]) {
    let z = &mut *y;
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn takes_a_sub_slice(i: usize, y: &mut [f32]) {
    y[i..][1] = 0.0;
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn walks_the_output(i: usize, y: &mut [f32]) {
    for x in y.iter_mut() {}
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn sums_the_output(i: usize, y: &mut [f32]) {
    y[i] = y.iter().sum();
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn swaps(i: usize, y: &mut [f32]) {
    y.swap(i, 0);
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`
}

#[kernel]
fn omits_an_index([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    y[i] = 0.0;
    //~ `i`: another item may own this element of `y`: each of `i` and `j` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn flattens_the_indices([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    y[i * 8 + j] = 0.0;
    //~ `i * 8 + j`: another item may own this element of `y`: each of `i` and `j` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn repeats_an_index([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    a[[i, i]] = 0.0;
    //~ `[i, i]`: another item may own this element of `a`: each of `i` and `j` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn transposes_in_place([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    a[[i, j]] = a[[j, i]];
    //~ `[i, j]`: another item may own this element of `a`: each of `i` and `j` must stand on the same axis as in its other accesses; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn moves_to_other_axes([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    g[[0, i, j]] = g[[i, j, 0]];
    //~ `[0, i, j]`: another item may own this element of `g`: each of `i` and `j` must stand on the same axis as in its other accesses; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn builds_the_subscript([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    let at = [i, j];
    a[at] = 0.0;
    //~ `at`: another item may own this element of `a`: each of `i` and `j` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn leaves_an_index_unnamed([i, _]: [usize; 2], y: &mut [f32]) {
    y[i] = 0.0;
    //~ `i`: another item may own this element of `y`: each of `i` and `_` must stand bare on an axis of its own; pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`
}

#[kernel]
fn changes_the_index(mut i: usize, y: &mut [f32]) {}
//~ `mut i`: an index is a plain name, which says what is owned and cannot be `mut`; copy it with `let` to change it

#[kernel]
fn repoints_the_output(i: usize, mut y: &mut [f32]) {}
//~ `mut y`: a kernel's slice or view cannot be pointed elsewhere; drop this `mut`

#[kernel]
fn shares_a_value(i: usize, total: &mut f32) {}
//~ `&mut f32`: every item would write this one value; use `&mut [T]`, `&[Atomic<T>]`, or return it with `reduce = …`

#[portable]
struct HoldsAnOutput<'a> {
    y: &'a mut [f32],
    //~ `&'a mut [f32]`: a struct cannot hold an output, since every item would share it; pass it by itself, or use `&[Atomic<T>]`
}

#[portable]
fn takes_a_whole_view(a: &mut View<f32, 2>) {}
//~ `&mut View<f32, 2>`: a helper cannot take a whole output, which other items write too; take one element as `&mut T`
