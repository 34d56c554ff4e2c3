//! With `--cfg hidden`, a private function hides the one that the macro's kernel would call.

use isotach::prelude::*;

#[portable]
#[derive(Clone, Copy)]
pub struct Ball { radius: f64 }

#[portable]
pub trait Shape {
    fn area(&self) -> f64;
}

#[portable]
impl Shape for Ball {
    fn area(&self) -> f64 { self.radius }
}

mod inner {
    use super::*;

    #[cfg(hidden)]
    impl Ball {
        fn area(&self) -> f64 { 0.0 }
    }

    measuring::measure!(Ball);
}
