use isotach::prelude::*;

#[kernel]
fn text(i: usize, x: &[f32], y: &mut [f32]) {
    let name = "x";
    //~ `"x"`: a kernel cannot hold text; use a number or a field-less enum
}

#[kernel]
fn range(i: usize, x: &[f32], y: &mut [f32]) {
    let range = 0..i;
    //~ `0..i`: a kernel cannot hold a range; write it in the `for`, or keep its two ends
}

#[kernel]
fn endless_range(i: usize, x: &[f32], y: &mut [f32]) {
    for k in 0.. {}
    //~ `0..`: a kernel's range needs both of its ends; write `a..b`, or use `loop`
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
fn let_in_a_chain(i: usize, x: &[f32], y: &mut [f32]) {
    if i > 0 && let Some(k) = Some(1) {}
    //~ `let Some(k) = Some(1)`: in a kernel, `let` can only come first in a condition; nest another `if let`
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
fn ref_mut(i: usize, x: &[f32], y: &mut [f32]) {
    let ref mut a = 1;
    //~ `ref mut a`: a kernel cannot bind with `ref mut`; write `let name = &mut …`
}

#[kernel]
fn stored_closure(i: usize, x: &[f32], y: &mut [f32]) {
    let pair = (|| 1, 2);
    //~ `|| 1`: a kernel's closure must be bound with `let`, or given straight to a team, an iterator, an `Option` or `array::from_fn`
}

#[kernel]
fn copied_closure(i: usize, x: &[f32], y: &mut [f32]) {
    let f = || 1;
    let g = f;
    //~ `f`: a kernel's closure can only be called; to pass code around, implement a `#[portable]` trait
}

#[kernel]
fn moving_closure(i: usize, x: &[f32], y: &mut [f32]) {
    let mut a = 0;
    let f = move || a;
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
    //~ `(x[i])`: a kernel can call a `#[portable]` function by its name, or a closure bound with `let`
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
fn inner_function(i: usize, x: &[f32], y: &mut [f32]) {
    fn helper() {}
    //~ `fn helper() {}`: a kernel can hold only `const`, `use` and `type` items; move this one out, and mark it `#[portable]`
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
    //~ `collect`: in a kernel, an iterator heads a `for` or ends in `sum`, `product`, `fold`, `reduce`, `count`, `min`, `max`, `any`, `all`, `find`, `position` or `for_each`; write the loop
}

#[kernel]
fn other_adapter(i: usize, x: &[f32], y: &mut [f32]) {
    for v in x.iter().chain(x) {}
    //~ `chain`: a kernel's iterator takes `rev`, `step_by`, `skip`, `take`, `enumerate`, `zip` and `copied`, and after those `map` and `filter`; do the rest in the loop's body
}

#[kernel]
fn leading_rest(i: usize, x: &[f32], y: &mut [f32]) {
    let [.., last] = [1, 2, 3];
    //~ `..`: in a kernel, `..` can only end a pattern; write `_` for each part
}

#[kernel]
fn binding_in_alternatives(i: usize, x: &[f32], y: &mut [f32]) {
    let ((a, 0) | (_, a)) = (i, i);
    //~ `(a, 0) | (_, a)`: in a kernel, a pattern with `|` cannot bind names; write an arm for each case
}

#[kernel]
fn empty_braces(i: usize, x: &[f32], y: &mut [f32]) {
    if let Option::None {} = Some(i) {}
    //~ `Option::None {}`: in a kernel, write this pattern without its braces, or as `_`
}

#[kernel]
fn wide_integer(i: usize, x: &[f32], y: &mut [f32]) {
    let a = i as u128;
    //~ `u128`: a kernel cannot hold this type; use integers up to 64 bits, `f32`, `f64` or `bool`
}
