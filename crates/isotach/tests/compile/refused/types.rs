use isotach::prelude::*;

#[derive(Clone, Copy)]
struct Unmarked(f32);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[portable]
struct Point(f32);

impl std::ops::Neg for Point {
    type Output = f32;

    fn neg(self) -> f32 {
        -self.0
    }
}

#[portable]
trait Shape {
    fn corners(&self) -> u32 {
        0
    }
}

/// Kernels would go on using the provided method.
impl Shape for Point {
//~ E0046
    fn corners(&self) -> u32 {
        1
    }
}

#[kernel]
fn applies_an_unmarked_operator(i: usize, p: Point, y: &mut [f32]) {
    y[i] = -p;
    //~ `-`: a kernel cannot use this operator on `Point`
    //~ E0308
}

#[kernel]
fn compares_with_an_unseen_derive(i: usize, p: Point, y: &mut [f32]) {
    if p == p {}
    //~ `=`: a kernel cannot compare values of `Point`
}

#[kernel]
fn orders_structs(i: usize, p: Point, y: &mut [f32]) {
    if p < p {}
    //~ `<`: a kernel cannot compare values of `Point`
}

mod impostor {
    #[isotach::portable]
    #[derive(Clone, Copy)]
    pub struct Atomic<T>(pub [T; 64]);

    #[isotach::kernel(reduce = isotach::Sum)]
    fn reads_past_its_buffer(i: usize, cells: &[Atomic<u32>]) -> u32 {
        cells[i].0[63]
        //~ E0616
    }
}
