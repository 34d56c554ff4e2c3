use isotach::prelude::*;

trait Shape {
    fn area(&self) -> f32;
}

#[portable]
struct Ball(f32);

#[portable]
impl Shape for Ball {
//~ `Shape`: a kernel cannot use this trait, which is not marked `#[portable]`; mark it, or take `#[portable]` off this `impl`
//~ E0432
    fn area(&self) -> f32 { self.0 }
}
