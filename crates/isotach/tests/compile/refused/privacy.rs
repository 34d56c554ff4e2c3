//! Functions that hide a portable trait's, and are private to a module that the trait's `impl` is outside.

use isotach::prelude::*;

#[portable]
#[derive(Clone, Copy)]
pub struct Ball { radius: f64 }

#[portable]
#[derive(Clone, Copy)]
pub struct Pair<T> { first: T }

#[portable]
pub trait Shape {
    fn area(&self, scale: f64) -> f64;
    fn unit() -> f64 { 1.0 }
    fn volume(&self) -> f64 { 2.0 }
}

#[portable]
impl Shape for Ball {
    fn area(&self, scale: f64) -> f64 { scale * self.radius }
}

#[portable]
impl<T: Float> Shape for Pair<T> {
    fn area(&self, scale: f64) -> f64 { scale }
}

mod inner {
    use super::*;

    impl Ball {
        fn area(&self, _: f64) -> f64 { 0.0 }
        fn unit() -> f64 { 0.0 }
    }

    impl<T> Pair<T> {
        fn volume(&self) -> f64 { 0.0 }
    }

    #[kernel]
    fn calls(i: usize, ball: Ball, pair: Pair<f32>, y: &mut [f64]) {
        y[i] = ball.volume() + pair.area(1.0) + Shape::area(&ball, 1.0) + Pair::<f32>::unit();
        y[i] = ball.area(Shape::volume(&ball) + pair.area(2.0));
        //~ unfulfilled_lint_expectations
        y[i] = Ball::unit();
        //~ unfulfilled_lint_expectations
        y[i] = pair.volume().sqrt();
        //~ unfulfilled_lint_expectations
        y[i] = Pair::volume(&pair);
        //~ unfulfilled_lint_expectations
    }
}

mod elsewhere {
    use super::*;

    #[kernel]
    fn sees_none_of_them(i: usize, ball: Ball, pair: Pair<f32>, y: &mut [f64]) {
        y[i] = ball.area(1.0) + Ball::unit() + pair.volume();
    }
}

#[allow(deprecated)]
mod dated {
    use super::*;

    #[portable]
    #[deprecated]
    pub trait Dated {
        fn old(&self) -> f64 { 1.0 }
        fn older(&self) -> f64 { 2.0 }
    }

    #[portable]
    impl Dated for Ball {}

    mod inner {
        use super::*;

        impl Ball {
            fn old(&self) -> f64 { 0.0 }
        }

        #[kernel]
        fn calls(i: usize, ball: Ball, y: &mut [f64]) {
            y[i] = ball.older();
            y[i] = ball.old();
            //~ unfulfilled_lint_expectations
        }
    }
}
