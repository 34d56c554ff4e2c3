//! A mark that is missing, and a method that kernels lack, are reported as what they are.

use isotach::prelude::*;

fn square(x: f32) -> f32 { x * x }

mod helpers {
    pub fn apply<T>(x: T, f: impl Fn(T) -> T) -> T { f(x) }
}

#[portable]
#[derive(Clone, Copy)]
struct Ball(f32);

impl Ball {
    fn new(radius: f32) -> Self { Self(radius) }
    fn area(&self) -> f32 { self.0 }
    fn grow(&mut self) {}
}

trait Weighed {
    fn weight(&self) -> f32;
}

impl Weighed for Ball {
    fn weight(&self) -> f32 { self.0 }
}

#[portable]
trait Shape {
    fn corners(&self) -> u32;
}

impl Shape for Ball {
//~ E0046
    fn corners(&self) -> u32 { 0 }
}

#[kernel]
fn function(i: usize, y: &mut [f32]) {
    y[i] = square(y[i]);
    //~ `square`: a kernel cannot call this function, which is not marked `#[portable]`
}

#[kernel]
fn function_in_a_module(i: usize, y: &mut [f32]) {
    y[i] = helpers::apply(y[i], |x| x.abs());
    //~ `apply`: a kernel cannot call this function, which is not marked `#[portable]`
}

#[kernel]
fn function_of_std(i: usize, y: &mut [f32]) {
    y[i] = std::hint::black_box(y[i]);
    //~ `black_box`: a kernel cannot call this function, which is not marked `#[portable]`
}

#[kernel]
fn associated_function(i: usize, y: &mut [Ball]) {
    y[i] = Ball::new(1.0);
    //~ `new`: a kernel cannot call this function, which is not marked `#[portable]`
    //~ `new`: a kernel cannot call this function, which is not marked `#[portable]`
}

#[kernel]
fn method(i: usize, balls: &[Ball], y: &mut [f32]) {
    y[i] = balls.iter().map(|ball| ball.area()).sum();
    //~ `area`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
}

#[kernel]
fn method_that_changes(i: usize, y: &mut [Ball]) {
    y[i].grow();
    //~ `grow`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
}

#[kernel]
fn method_of_a_trait(i: usize, ball: Ball, y: &mut [f32]) {
    y[i] = ball.weight();
    //~ `weight`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
}

#[portable]
fn method_of_a_bound<T: Weighed>(thing: &T) -> f32 {
    thing.weight()
    //~ `weight`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
}

#[kernel]
fn method_of_a_number(i: usize, y: &mut [f32]) {
    y[i].classify();
    //~ `classify`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
}

#[kernel]
fn method_of_a_slice(i: usize, x: &[f32], y: &mut [usize]) {
    x.to_vec();
    //~ `to_vec`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
}
