use isotach::prelude::*;

#[kernel]
fn text(i: usize, x: &[f32], y: &mut [f32]) {
    let name = "x";
    //~ `"x"`: a kernel cannot hold text; use a number or a field-less enum
}

#[kernel]
fn unsafe_block(i: usize, x: &[f32], y: &mut [f32]) {
    y[i] = unsafe { *x.get_unchecked(i) };
    //~ `unsafe { *x.get_unchecked(i) }`: a kernel is safe Rust; use indexing, whose checks cost little
}

#[kernel]
fn asynchronous(i: usize, x: &[f32], y: &mut [f32]) {
    let later = async {};
    //~ `async {}`: a kernel cannot be asynchronous; its launch already is
}

#[kernel]
fn chosen_reference(i: usize, x: &[f32], y: &mut [f32]) {
    let (mut a, mut b) = (0, 0);
    *(if i > 0 { &mut a } else { &mut b }) = 1;
    //~ `&mut a`: `&mut` can only be an argument, or be bound with `let`; choose between values or indices instead
}

#[kernel]
fn moved_reference(i: usize, x: &[f32], y: &mut [f32]) {
    let own = &mut y[i];
    *{ own } = 1.0;
    //~ `own`: `&mut` can only be an argument, or be bound with `let`; choose between values or indices instead
}

#[kernel]
fn repointed_reference(i: usize, x: &[f32], y: &mut [f32]) {
    let mut own = &mut y[i];
    //~ `mut own`: in a kernel, a `&mut` is bound to one name that keeps its target; write `let name = &mut …` for each
}

#[kernel]
fn references_in_one_name(i: usize, x: &[f32], y: &mut [f32]) {
    let mut a = [0; 2];
    for mut pair in a.iter_mut().enumerate() {}
    //~ `mut pair`: in a kernel, each `&mut` of an item needs a name of its own; write the pattern as `(a, b)`
}

#[kernel]
fn stored_closure(i: usize, x: &[f32], y: &mut [f32]) {
    let pair = (|| 1, 2);
    //~ `|| 1`: a kernel's closure must be bound with `let`, or be an argument
}

#[kernel]
fn copied_closure(i: usize, x: &[f32], y: &mut [f32]) {
    let f = || 1;
    let both = [f, f];
    //~ `f`: a kernel's closure can only be called, or passed to a function
}

#[kernel]
fn moving_closure(i: usize, x: &[f32], y: &mut [f32]) {
    let mut a = 0;
    let f = move || a;
    //~ `move`: in a kernel, a `move` closure cannot capture a `mut` variable; copy it with `let` first, or drop the `move`
}

#[kernel]
fn moving_into_an_inner_loop(i: usize, y: &mut [u32]) {
    let mut end = 2;
    for k in (0..3).flat_map(move |j| j..end) { end += 1; }
    //~ `move`: in a kernel, a `move` closure cannot capture a `mut` variable; copy it with `let` first, or drop the `move`
}

#[kernel]
fn closure_arity(i: usize, x: &[f32], y: &mut [f32]) {
    let f = |a: f32| a;
    y[i] = f(1.0, 2.0);
    //~ `f(1.0, 2.0)`: this closure takes 1 argument, and is given 2
}

#[kernel]
fn called_value(i: usize, x: &[f32], y: &mut [f32]) {
    y[i] = (x[i])(1.0);
    //~ `(x[i])`: a kernel can call a `#[portable]` function by its name, or a closure that is a parameter or is bound with `let`
}

#[kernel]
fn other_macro(i: usize, x: &[f32], y: &mut [f32]) {
    let v = vec![0.0; 3];
    //~ `vec`: a kernel can call `assert!`, `panic!`, `matches!`, `println!` and their kin, but cannot see into other macros; write a `#[portable]` function
}

#[kernel]
fn empty_assertion(i: usize, x: &[f32], y: &mut [f32]) {
    assert!();
    //~ `assert!()`: this assertion lacks its condition
}

#[kernel]
fn configured(i: usize, x: &[f32], y: &mut [f32]) {
    #[cfg(unix)]
    //~ `#[cfg(unix)]`: a kernel cannot have `#[cfg]` inside it; write `if cfg!(…)`
    let a = 1;
}

#[kernel]
fn unset_pair(i: usize, x: &[f32], y: &mut [f32]) {
    let (a, b);
    //~ `(a, b)`: in a kernel, a `let` with no value declares one name; write a `let` for each
}

#[kernel]
fn assigned_struct(i: usize, x: &[f32], y: &mut [f32]) {
    let a;
    Some(a) = Some(1);
    //~ `Some(a)`: a kernel can assign to a variable, a field, an element, or a tuple or array of those; assign the parts one by one
}

#[kernel]
fn stray_break(i: usize, x: &[f32], y: &mut [f32]) {
    break;
    //~ `break`: no loop or block here for this to leave; write `return` to end the item
}

#[kernel]
fn collected(i: usize, x: &[f32], y: &mut [f32]) {
    let v: Vec<f32> = x.iter().copied().collect();
    //~ `collect`: a kernel cannot call `collect` on an iterator: it is not supported in kernels; write the loop, or see Isotach's docs/language.md for those that are
}

#[kernel]
fn empty_braces(i: usize, x: &[f32], y: &mut [f32]) {
    if let Option::None {} = Some(i) {}
    //~ `Option`: a kernel knows no variant of `Option<usize>` that has fields and this name
}

#[kernel]
fn wide_integer(i: usize, x: &[f32], y: &mut [f32]) {
    let a = i as u128;
    //~ `u128`: a kernel cannot hold this type; use integers up to 64 bits, `f32`, `f64` or `bool`
}

#[kernel]
fn inner_struct(i: usize, x: &[f32], y: &mut [f32]) {
    struct Local;
    //~ `struct Local;`: a kernel can hold only `fn`, `const`, `use` and `type` items; move this one out, and mark it `#[portable]`
}

#[kernel]
fn leading_rest(i: usize, x: &[f32], y: &mut [f32]) {
    let (.., last) = (1, 2, 3);
    //~ `..`: in a kernel, `..` can only end a tuple's pattern; write `_` for each part
}

#[kernel]
fn advanced_range(i: usize, x: &[f32], y: &mut [f32]) {
    let mut steps = 0..i;
    steps.any(|k| k == 2);
    //~ `steps`: a kernel cannot advance a range that has a name; bind `(a..b).into_iter()` instead
}

#[kernel]
fn both_ends(i: usize, x: &[f32], y: &mut [f32]) {
    let mut items = x.iter().map(|v| v + 1.0).take(3);
    items.next_back();
    //~ `next_back`: a kernel can take from both ends of an iterator only if it has no adapters but `map` and `filter`; index the slice instead
}

#[kernel]
fn paused_inner_loop(i: usize, x: &[f32], y: &mut [f32]) {
    for pair in x.iter().zip((0..i).flat_map(|k| 0..k)) {}
    //~ `zip`: a kernel cannot pause `flat_map` or `flatten`, as this would; write the two loops
}

#[kernel]
fn held_optional_reference(i: usize, x: &[f32], y: &mut [f32]) {
    let mut v = [0; 2];
    match v.get_mut(i) { found => {} }
    //~ `found`: a kernel cannot hold an `Option` of a `&mut`; match it with `Some(name)` at once
}

#[portable]
fn twice(mut act: impl FnMut(usize)) {
    (0..2).for_each(|k| act(k));
}

#[kernel]
fn closure_writes_anywhere(i: usize, x: &[f32], y: &mut [f32]) {
    twice(|k| y[k] = 0.0);
    //~ `k`: every item would write this element of `y`; return a value with `reduce = …`, or make it `Atomic`
}
