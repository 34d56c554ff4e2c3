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
fn reads_a_neighbour(i: usize, y: &mut [f32]) {
    y[i] = y[i - 1];
    //~ `i - 1`: another item may own this element of `y`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn shares_an_element(i: usize, y: &mut [f32]) {
    y[i / 2] += 1.0;
    //~ `i / 2`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel]
fn writes_a_constant(i: usize, y: &mut [f32]) {
    y[0] = 1.0;
    //~ `0`: every item would write this element of `y`; return a value with `reduce = …`, or make it `Atomic`
}

#[kernel]
fn lends_a_neighbour(i: usize, y: &mut [f32]) {
    bump(&mut y[i ^ 1]);
    //~ `i ^ 1`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel]
fn names_a_neighbour(i: usize, y: &mut [f32]) {
    let other = &mut y[0];
    //~ `0`: every item would write this element of `y`; return a value with `reduce = …`, or make it `Atomic`
}

#[kernel]
fn calls_a_method_on_a_neighbour(i: usize, y: &mut [f32]) {
    y[i] = y[0].abs();
    //~ `0`: another item may own this element of `y`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn assigns_in_a_pattern(i: usize, y: &mut [f32]) {
    (y[i], y[0]) = (1.0, 2.0);
    //~ `0`: every item would write this element of `y`; return a value with `reduce = …`, or make it `Atomic`
}

#[kernel]
fn goes_through_a_closure(i: usize, y: &mut [f32]) {
    let mut set = |k: usize| y[k] = 0.0;
    //~ `k`: the closure's parameter `k` hides which item owns this element of `y`; use `i` itself in the closure, or have the closure return the value
    set(i);
}

#[kernel]
fn hides_in_an_assertion(i: usize, y: &mut [f32]) {
    assert!(y[0] > 0.0);
    //~ `0`: another item may own this element of `y`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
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
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn lends_the_whole(i: usize, y: &mut [f32]) {
    clear(y);
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn renames_the_output(i: usize, y: &mut [f32]) {
    let z = y;
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn reborrows_the_output(i: usize, y: &mut [f32]) {
    let z = &mut *y;
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn takes_a_sub_slice(i: usize, y: &mut [f32]) {
    y[i..][1] = 0.0;
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn walks_the_output(i: usize, y: &mut [f32]) {
    for x in y.iter_mut() {}
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn sums_the_output(i: usize, y: &mut [f32]) {
    y[i] = y.iter().sum();
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn swaps(i: usize, y: &mut [f32]) {
    y.swap(i, 0);
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel]
fn omits_an_index([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    y[i] = 0.0;
    //~ `i`: items that differ only in `j` would write this element of `y`; give each index an axis or a stride, as in `y[i * n + j]`, or loop over one of them inside the item
}

#[kernel]
fn repeats_an_index([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    a[[i, i]] = 0.0;
    //~ `[i, i]`: items that differ only in `j` would write this element of `a`; give each index an axis or a stride, as in `a[i * n + j]`, or loop over one of them inside the item
}

#[kernel]
fn transposes_in_place([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    a[[i, j]] = a[[j, i]];
    //~ `[j, i]`: `i` stands on another axis of `a` here than in its other accesses, so another item may own this element; read from a second buffer
}

#[kernel]
fn moves_to_other_axes([i, j]: [usize; 2], y: &mut [f32], a: &mut View<f32, 2>, g: &mut View<f32, 3>) {
    g[[0, i, j]] = g[[i, j, 0]];
    //~ `[i, j, 0]`: `i` stands on another axis of `g` here than in its other accesses, so another item may own this element; read from a second buffer
}

#[kernel]
fn leaves_an_index_unnamed([i, _]: [usize; 2], y: &mut [f32]) {
    y[i] = 0.0;
    //~ `i`: items that differ only in `_` would write this element of `y`; give each index an axis or a stride, as in `y[i * n + j]`, or loop over one of them inside the item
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

#[kernel]
fn has_two_offsets(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i] = 0.0;
    y[i + 1] = 1.0;
    //~ `i + 1`: `i` has another offset in `y` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `y[2 * i + 1]`, or by another axis
}

#[kernel]
fn reads_beside_its_offset(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i + 1] = y[i];
    //~ `i`: another item may own this element of `y`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn writes_from_both_ends(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i] = 0.0;
    y[n - i] = 1.0;
    //~ `n - i`: `i` has another offset in `y` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `y[2 * i + 1]`, or by another axis
}

#[kernel]
fn has_two_strides(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[2 * i] = 0.0;
    y[3 * i + 1] = 1.0;
    //~ `3 * i + 1`: `i` has another stride in `y` here than in its other accesses, so two items may meet; give them all one stride, as in `y[3 * i]` and `y[3 * i + 1]`
}

#[kernel]
fn has_a_stride_only_once(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[n * i] = 0.0;
    y[i] = 1.0;
    //~ `i`: `i` has another stride in `y` here than in its other accesses, so two items may meet; give them all one stride, as in `y[3 * i]` and `y[3 * i + 1]`
}

#[kernel]
fn has_a_variable_offset(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let mut by = 0;
    by += i % 2;
    y[i + by] = 0.0;
    //~ `i + by`: the variable `by` hides which item owns this element of `y`; make the subscript of `i` and of names that are not `mut`, as in `y[i * n + k]`
}

#[kernel]
fn has_a_loops_offset(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    for k in 0..n { y[i + k] = 0.0; }
    //~ `i + k`: two items' runs of `y` may overlap; count `k` from 0 and give `i` a stride, as in `y[i * n + k]`, or make it `Atomic` if they do overlap
}

#[kernel]
fn has_a_stride_of_its_own(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let width = i % 3;
    y[i * width] = 0.0;
    //~ `i * width`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel]
fn shadows_its_offset(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i + n] = 0.0;
    let n = n + 1;
    y[i + n] = 1.0;
    //~ `i + n`: `i` has another offset in `y` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `y[2 * i + 1]`, or by another axis
}

#[kernel]
fn changes_a_copy_of_its_index(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    let mut k = i;
    k /= 2;
    y[k] = 0.0;
    //~ `k`: the variable `k` hides which item owns this element of `y`; make the subscript of `i` and of names that are not `mut`, as in `y[i * n + k]`
}

#[kernel]
fn cancels_its_index(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i - i] = 0.0;
    //~ `i - i`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel]
fn narrows_its_index(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i as u8 as usize] = 0.0;
    //~ `i as u8 as usize`: the cast of `i` hides which item owns this element of `y`; leave `i` a `usize`, and cast its offset instead, which may be negative
}

#[kernel]
fn writes_through_a_list(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[list[i]] = 0.0;
    //~ `list[i]`: two items may be given one element of `y`; launch over `stream.indices(&list)` and write `y[i]`, or make it `Atomic` if the list has repeats
}

#[kernel]
fn fills_a_run(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    for k in list[i]..list[i + 1] { y[k] = 0.0; }
    //~ `k`: two items' runs of `y` may overlap; take it as `&mut Segments<T>` and write `y[i][k]`, and pass `segments_mut(&starts)` of the buffer
}

#[kernel]
fn changes_its_offset(i: usize, mut n: usize, y: &mut [f32]) {
    n += i;
    y[i + n] = 0.0;
    //~ `i + n`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel]
fn adds_its_indices([i, j]: [usize; 2], n: usize, y: &mut [f32], g: &mut View<f32, 3>) {
    y[i + j] = 0.0;
    //~ `i + j`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel]
fn leaves_an_index_out_of_its_stride([i, j]: [usize; 2], n: usize, y: &mut [f32], g: &mut View<f32, 3>) {
    for d in 0..3 { y[3 * i + d] = 0.0; }
    //~ `3 * i + d`: items that differ only in `j` would write this element of `y`; give each index an axis or a stride, as in `y[i * n + j]`, or loop over one of them inside the item
}

#[kernel]
fn swaps_its_digits([i, j]: [usize; 2], n: usize, y: &mut [f32], g: &mut View<f32, 3>) {
    y[i * n + j] = 0.0;
    y[j * n + i] = 1.0;
    //~ `j * n + i`: `i` has another stride in `y` here than in its other accesses, so two items may meet; give them all one stride, as in `y[3 * i]` and `y[3 * i + 1]`
}

#[kernel]
fn lends_a_row_of_two_items([i, j]: [usize; 2], n: usize, y: &mut [f32], g: &mut View<f32, 3>) {
    g.row_mut(i)[[0, 0]] = 0.0;
    //~ `[0, 0]`: items that differ only in `j` would write this element of `g`; give each index an axis or a stride, as in `g[i * n + j]`, or loop over one of them inside the item
}

#[kernel(in_place)]
fn writes_a_neighbour_in_place(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i] = y[i - 1];
    y[i - 1] = 0.0;
    //~ `i - 1`: `i` has another offset in `y` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `y[2 * i + 1]`, or by another axis
}

#[kernel(in_place)]
fn lends_a_neighbour_in_place(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i] = 0.0;
    bump(&mut y[list[i]]);
    //~ `list[i]`: two items may be given one element of `y`; launch over `stream.indices(&list)` and write `y[i]`, or make it `Atomic` if the list has repeats
}

#[kernel(in_place)]
fn reads_the_whole_in_place(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    y[i] = first(y);
    //~ `y`: `y` is written by other items too, so it can only be indexed; give a helper one element, as `y[…]` or `&mut y[…]`; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`
}

#[kernel(in_place)]
fn reads_across_the_items_in_place(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    a[[0, i]] = first(a.row(1));
    //~ `1`: several items own parts of this row of `a`; read its elements one by one
}

#[kernel(in_place)]
fn fills_a_neighbours_run_in_place(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    runs[i][0] = 0.0;
    runs[i + 1].fill(1.0);
    //~ `fill`: this method takes `&mut self`, and a kernel can change only an element that its item owns
}

#[portable]
#[derive(Clone, Copy)]
struct Count(u32);

#[portable]
impl Count {
    fn bump(&mut self) {
        self.0 += 1;
    }
}

#[kernel(in_place)]
fn changes_a_neighbour_with_a_method(i: usize, counts: &mut [Count]) {
    counts[i].bump();
    counts[i + 1].bump();
    //~ `bump`: this method takes `&mut self`, and a kernel can change only an element that its item owns
}

#[kernel]
fn lends_a_fixed_row(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    clear(a.row_mut(0));
    //~ `0`: every item would write this element of `a`; return a value with `reduce = …`, or make it `Atomic`
}

#[kernel]
fn lends_two_rows(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    clear(a.row_mut(i));
    clear(a.row_mut(i + 1));
    //~ `i + 1`: `i` has another offset in `a` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `a[2 * i + 1]`, or by another axis
}

#[kernel]
fn lends_a_row_and_writes_a_column(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    clear(a.row_mut(i));
    a[[0, i]] = 1.0;
    //~ `[0, i]`: `i` stands on another axis of `a` here than in its other accesses, so another item may own this element; write it in a launch of its own
}

#[kernel]
fn reads_anothers_row(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    a[[i, 0]] = first(a.row(n));
    //~ `n`: another item may own this element of `a`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn lends_the_whole_view(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    clear_all(a);
    //~ `a`: `a` is written by other items too, so it can only be indexed; give a helper the item's own row, as `a.row_mut(…)`, or one element
}

#[kernel]
fn chooses_a_row(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    clear(if n > 0 { a.row_mut(i) } else { a.row_mut(0) });
    //~ `row_mut`: in a kernel, a row from `row_mut` is indexed, given to a function or bound with `let`; choose between indices instead
}

#[kernel]
fn writes_a_row_of_an_input(i: usize, b: &View<f32, 2>) {
    clear(b.row_mut(i));
    //~ `b`: a kernel can only read this; take it as `&mut View`, or write `row` for `row_mut`
}

#[kernel]
fn writes_anothers_run(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    runs[0][i] = 0.0;
    clear(&mut runs[i]);
    //~ `i`: `i` stands on another axis of `runs` here than in its other accesses, so another item may own this element; write it in a launch of its own
}

#[kernel]
fn reads_anothers_run(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    runs[i][0] = first(&runs[i + 1]);
    //~ `i + 1`: another item may own this element of `runs`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn lends_part_of_anothers_run(i: usize, n: usize, list: &[usize], y: &mut [f32], a: &mut View<f32, 2>, runs: &mut Segments<f32>) {
    clear(&mut runs[n][i..]);
    //~ `n`: every item would write this element of `runs`; return a value with `reduce = …`, or make it `Atomic`
}

#[portable]
fn clear_all(a: &mut View<f32, 2>) {}

#[portable]
fn takes_all_segments(runs: &mut Segments<f32>) {}
//~ `&mut Segments<f32>`: a helper cannot take whole segments, whose other rows other items write; take one row as `&mut [T]`

#[portable]
struct Domain<'a> {
    x: &'a mut [f32],
    counts: &'a mut [Count],
    v: &'a [f32],
    weights: [f32; 4],
    time: f32,
}

#[portable]
struct HoldsOneValue<'a> {
    total: &'a mut f32,
    //~ `&'a mut f32`: every item would write this one value; make the field a `&mut [T]`, a `&mut View` or a `&[Atomic<T>]`
}

#[kernel]
fn writes_a_fields_neighbour(i: usize, d: &mut Domain) {
    d.x[i] = d.x[i + 1];
    //~ `i + 1`: another item may own this element of `d.x`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn spells_a_field_in_two_ways(i: usize, d: &mut Domain) {
    d.x[i] = 0.0;
    d.r#x[i + 1] = 1.0;
    //~ `i + 1`: `i` has another offset in `d.x` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `d.x[2 * i + 1]`, or by another axis
}

#[kernel]
fn reads_an_output_field_anywhere(i: usize, d: &mut Domain) {
    let sum = d.x[i] + d.x[0];
    //~ `[`: a kernel's `&mut` field is written by other items too, so an item can only index it at its own elements
}

#[kernel]
fn changes_a_fields_neighbour_with_a_method(i: usize, d: &mut Domain) {
    d.counts[i / 2].bump();
    //~ `[`: a kernel's `&mut` field is written by other items too, so an item can only index it at its own elements
    //~ `bump`: this method takes `&mut self`, and a kernel can change only an element that its item owns
}

#[kernel]
fn walks_an_output_field(i: usize, d: &mut Domain) {
    d.x[i] = d.x.iter().sum();
    //~ `x`: a kernel's `&mut` field is written by other items too, so an item can only index it at its own elements
}

#[kernel]
fn lends_an_output_field(i: usize, d: &mut Domain) {
    clear(d.x);
    //~ `x`: a kernel's `&mut` field is written by other items too, so an item can only index it at its own elements
    //~ E0308
}

#[kernel]
fn borrows_an_output_field(i: usize, d: &mut Domain) {
    let x = &mut d.x;
    //~ `d.x`: every item shares `d.x`, so none can change it whole; index it, or copy it with `let mut`
}

#[kernel]
fn changes_a_shared_field(i: usize, d: &mut Domain) {
    d.time += 1.0;
    //~ `d.time`: every item shares `d.time`, so none can change it whole; index it, or copy it with `let mut`
}

#[kernel]
fn changes_a_shared_array(i: usize, d: &mut Domain) {
    d.weights[i] = 1.0;
    //~ `[`: a kernel can write only to a struct's `&mut` fields, since all items share the others
}

#[kernel]
fn takes_its_struct_apart(i: usize, d: &mut Domain) {
    let Domain { x, .. } = d;
    //~ `d`: `d` has fields that other items write too, so it cannot be used whole; name a field, as in `d.x[…]`
}

#[kernel]
//~ `#[kernel]`: a kernel cannot hold `Domain<'static>`
fn takes_its_struct_by_value(i: usize, d: Domain) {
//~ `takes_its_struct_by_value`: `Domain<'_>` has `&mut` fields, so it can only be a kernel's own parameter, taken by `&mut`
    d.x[i] += d.v[i];
}

#[kernel]
//~ `#[kernel]`: every item of the kernel would write this one `Count`
fn shares_a_struct(i: usize, count: &mut Count) {}

#[kernel]
fn takes_two(i: usize, a: &mut Domain, b: &mut Domain) {}

fn passes_a_struct_twice(stream: &Stream, x: &mut [f32], counts: &mut [Count]) {
    let mut domain = Domain::bind(x, counts, &[0.0], [0.0; 4], 0.0);
    takes_two(stream, 1, &domain, &mut domain);
    //~ E0277
}

#[portable]
fn cell(i: usize, j: usize, n: usize) -> usize {
    i * n + j
}

#[kernel]
fn flattens_in_a_helper([i, j]: [usize; 2], n: usize, y: &mut [f32]) {
    y[cell(i, j, n)] = 0.0;
    //~ `cell(i, j, n)`: the call of `cell` hides which item owns this element of `y`; write the subscript out, as in `y[i * n + k]`, and pass any offset or stride as a parameter
}

#[kernel]
fn scatters_to_its_nodes(e: usize, nodes: &[[u32; 3]], y: &mut [f32]) {
    for k in 0..3 { y[nodes[e][k] as usize] += 1.0; }
    //~ `nodes[e][k] as usize`: several items may scatter to one element of `y`; make it `Atomic` and use `fetch_add`, or a `Deposit` for sums of floats with the same bits, or launch over its elements and have each gather
}

#[kernel]
fn scatters_to_what_it_walks(i: usize, columns: &Segments<usize>, y: &mut [f32]) {
    for &column in &columns[i] { y[column] += 1.0; }
    //~ `column`: several items may scatter to one element of `y`; make it `Atomic` and use `fetch_add`, or a `Deposit` for sums of floats with the same bits, or launch over its elements and have each gather
}

#[kernel]
fn fills_a_run_from_its_start(i: usize, starts: &[usize], x: &Segments<f32>, y: &mut [f32]) {
    for (k, &value) in x[i].iter().enumerate() { y[starts[i] + k] = value; }
    //~ `starts[i] + k`: two items' runs of `y` may overlap; take it as `&mut Segments<T>` and write `y[i][k]`, and pass `segments_mut(&starts)` of the buffer
}

#[kernel]
fn counts_in_bins(i: usize, x: &[usize], y: &mut [f32]) {
    y[x[i] / 4] += 1.0;
    //~ `x[i] / 4`: several items may scatter to one element of `y`; make it `Atomic` and use `fetch_add`, or a `Deposit` for sums of floats with the same bits, or launch over its elements and have each gather
}

#[kernel]
fn takes_a_ticket(i: usize, next: &[Atomic<usize>], y: &mut [f32]) {
    y[next[0].fetch_add(1)] = 0.0;
    //~ `next[0].fetch_add(1)`: nothing shows that an atomic gives each item another element of `y`; make it `Atomic` and `store` to it, or use `compact` from `isotach-kernels`, which also keeps the order
}

#[kernel]
fn walks_its_run(i: usize, n: usize, y: &mut [f32]) {
    for k in i * n..(i + 1) * n { y[k] = 0.0; }
    //~ `k`: two items' runs of `y` may overlap; count `k` from 0 and give `i` a stride, as in `y[i * n + k]`, or make it `Atomic` if they do overlap
}

#[kernel]
fn takes_its_index_apart(i: usize, n: usize, a: &mut View<f32, 2>) {
    a[[i / n, i % n]] = 0.0;
    //~ `[i / n, i % n]`: nothing shows that these parts of `i` tell the items of `a` apart; launch over two indices, as in `[i, j]: [usize; 2]`
}

#[kernel]
fn has_a_negative_stride(i: usize, n: usize, y: &mut [f32]) {
    y[n - 2 * i] = 0.0;
    //~ `n - 2 * i`: two items may write this element of `y`, since `i` can only have an offset and a positive stride that are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`
}

#[kernel(in_place)]
fn changes_a_neighbour_in_a_pattern(i: usize, y: &mut [[f32; 2]]) {
    y[i][0] = 0.0;
    let [ref mut first, _] = y[i + 1];
    //~ `i + 1`: `i` has another offset in `y` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `y[2 * i + 1]`, or by another axis
}

#[kernel(in_place)]
fn walks_a_neighbours_row_in_place(i: usize, a: &mut View<f32, 2>) {
    a[[i, 0]] = 0.0;
    for x in a.row_mut(i + 1).iter_mut() {}
    //~ `i + 1`: `i` has another offset in `a` here than in its other accesses, so two items may meet; give each item its elements by a stride, as in `a[2 * i + 1]`, or by another axis
}

#[portable]
struct Mesh<'a> {
    a: &'a mut View<f32, 2>,
    runs: &'a mut Segments<f32>,
}

#[kernel]
fn reads_another_row_of_a_field(i: usize, d: &mut Mesh) {
    d.a[[i, 0]] = first(d.a.row(i + 1));
    //~ `i + 1`: another item may own this element of `d.a`; read from a second buffer, or mark the kernel `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`
}

#[kernel]
fn reads_any_row_of_an_output_field(i: usize, d: &mut Mesh) {
    d.runs[i][0] = first(d.a.row(0));
    //~ `row`: a kernel's `&mut` field is written by other items too, so an item can only index it at its own elements
}

#[kernel(in_place)]
fn reverses_a_neighbours_run_of_a_field(i: usize, d: &mut Mesh) {
    d.runs[i][0] = 0.0;
    d.runs[i + 1][1..].reverse();
    //~ `reverse`: this method takes `&mut self`, and a kernel can change only an element that its item owns
}

#[kernel]
fn rows_in_a_tuple(i: usize, x: &mut View<f32, 2>, y: &mut View<f32, 2>) {
    let (own, shared) = (x.row_mut(i), y.row_mut(0));
    //~ `0`: every item would write this element of `y`; return a value with `reduce = …`, or make it `Atomic`
    shared[1] = own[1];
}
