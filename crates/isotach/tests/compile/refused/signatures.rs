use isotach::prelude::*;

#[kernel]
fn no_index() {}
//~ `no_index`: a kernel's first parameter is its index: write `i: usize`

#[kernel]
fn narrow_index(i: u32, y: &mut [f32]) {}
//~ `u32`: a kernel's first parameter is its index: write `i: usize`, or `[i, j]: [usize; 2]` with up to four

/// A refused kernel's callers have no errors of their own.
fn caller(stream: &Stream, y: &mut Buffer<f32>) -> isotach::Result<()> {
    narrow_index(stream, 3, y)
}

#[kernel]
fn five_indices(index: [usize; 5]) {}
//~ `[usize; 5]`: a kernel's first parameter is its index: write `i: usize`, or `[i, j]: [usize; 2]` with up to four

#[kernel(reduction = Sum)]
//~ `reduction`: unknown option; a kernel takes `reduce = REDUCER`, `fast_math` and `in_place`
fn unknown_option(i: usize) {}

#[kernel]
fn no_reducer(i: usize) -> f32 { 0.0 }
//~ `f32`: say how to join what the items return, as in `#[kernel(reduce = Sum)]`, or write it to an output

#[kernel(reduce = Sum)]
//~ `Sum`: there is nothing to reduce; give the kernel a return type
fn no_result(i: usize) {}

#[kernel(reduce = (Sum, Max))]
fn too_few_results(i: usize) -> f32 { 0.0 }
//~ `f32`: with 2 reducers, write the return type as a tuple of 2

#[kernel]
fn late_team(i: usize, n: usize, team: Team) {}
//~ `team: Team`: `team: Team` comes straight after the index

#[kernel]
fn unnamed_team(i: usize, _: Team) {}
//~ `_`: give the team a name: `team: Team`

#[kernel]
fn view_by_value(i: usize, a: View<f32, 2>) {}
//~ `View<f32, 2>`: take a slice or a view by reference: `&` to read it, or `&mut` to write it

#[kernel]
fn exclusive_atomics(i: usize, a: &mut [Atomic<u32>]) {}
//~ `&mut [Atomic<u32>]`: atomics are shared between items; write `&`, not `&mut`

#[kernel]
fn dynamic(i: usize, f: &dyn Send) {}
//~ `dyn Send`: a kernel cannot call through `dyn`; use a generic parameter with a portable trait

#[kernel]
fn function_pointer(i: usize, f: fn(f32) -> f32) {}
//~ `fn(f32) -> f32`: a kernel cannot hold a function pointer; use a generic parameter with a portable trait

#[kernel]
fn closure(i: usize, f: impl Fn(f32) -> f32) {}
//~ `Fn(f32) -> f32`: only a portable function can take a closure, as a parameter of its own; here, take a type that implements a `#[portable]` trait

#[kernel]
fn pointer(i: usize, p: *const f32) {}
//~ `*const f32`: a kernel cannot hold a raw pointer; use a slice and an index

#[kernel]
fn text(i: usize, name: &str) {}
//~ `str`: a kernel cannot hold this type; use integers up to 64 bits, `f32`, `f64` or `bool`

#[kernel]
const fn constant(i: usize) {}
//~ `const`: a kernel is launched at run time; drop the `const`

#[kernel]
async fn asynchronous(i: usize) {}
//~ `async`: kernel code cannot be `async`; drop it, since a launch does not wait anyway

#[kernel]
unsafe fn not_safe(i: usize) {}
//~ `unsafe`: kernel code is safe Rust; drop the `unsafe`

#[kernel]
extern "C" fn foreign(i: usize) {}
//~ `extern "C"`: kernel code has no ABI; drop the `extern`, and call it from a wrapper

#[kernel]
struct NotAFunction;
//~ `struct NotAFunction;`: `#[kernel]` goes on a function; mark what kernels use `#[portable]`

struct Grid;

impl Grid {
    #[kernel]
    fn method(&self, i: usize) {}
    //~ `&self`: a kernel is a free function; pass the value as a `#[portable]` struct
}
