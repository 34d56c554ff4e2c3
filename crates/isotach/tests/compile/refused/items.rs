use isotach::prelude::*;

#[portable]
#[derive(Clone, Copy, PartialEq)]
struct Point(f32);

#[portable(fast_math)]
//~ `fast_math`: `#[portable]` takes no options; `fast_math` goes on the kernel
fn with_an_option() {}

#[portable]
mod module {}
//~ `mod module {}`: `#[portable]` goes on a function, a struct, an enum, a trait or an `impl` block

#[portable]
fn Capitalised(x: f32) -> f32 { x }
//~ `Capitalised`: a kernel would take this name for a struct's; start it with a lower-case letter

#[portable]
fn opaque_result() -> impl Copy { 1 }
//~ `impl Copy`: a portable function cannot return `impl Trait`; name the type

#[portable]
fn exclusive_result(x: &mut f32) -> &mut f32 { x }
//~ `&mut f32`: `&mut` can only be a parameter's whole type here; pass the value and return the new one

#[portable]
fn reference_in_a_tuple(pair: (&f32, f32)) {}
//~ `(&f32, f32)`: here a portable function can only have a reference to a whole slice or view; use the value, or a `#[portable]` struct of slices

#[portable]
fn pattern_for_a_reference((a, b): &mut (f32, f32)) {}
//~ `(a, b)`: give a `&mut` parameter a plain name

#[portable]
enum Borrowing<'a> { Row(&'a [f32]) }
//~ `'a`: a portable enum cannot borrow; hold the value, or an index

#[portable]
enum Status { Ok(u32), Lost }
//~ `Ok`: a kernel takes this name for std's variant; give this one another

#[portable]
fn copies_a_closure(count: impl FnMut() + Copy) {}
//~ `Copy`: a kernel cannot copy a closure that may change what it holds; pass `&mut` of it instead

#[portable]
fn lends_a_slice(fill: impl Fn(&mut [f32])) {}
//~ `&mut [f32]`: a kernel's closure cannot take a slice or a view by `&mut`; take `&mut [T; N]`, or return the value

#[portable]
enum Empty {}
//~ `Empty`: a portable enum has at least one variant, and is generic only if it has fields

#[portable]
#[repr(C)]
//~ `C`: a portable enum is stored as an integer; write `#[repr(u8)]`, `#[repr(i32)]` or the like, or no `repr`
enum Foreign { A }

#[portable]
enum ConfiguredVariant { A, #[cfg(unix)] B }
//~ `#[cfg(unix)]`: a portable enum's variants cannot have `#[cfg]`; put it on the whole enum

#[portable]
struct ConfiguredField { #[cfg(unix)] a: f32 }
//~ `#[cfg(unix)]`: a portable struct's fields cannot have `#[cfg]`; put it on the whole struct

#[portable]
struct HoldsAReference<'a>(&'a f32);
//~ `&'a f32`: a portable struct's field can be a reference only to a whole slice or view; hold the value

#[portable]
impl std::ops::Add<&Point> for Point {
//~ `&Point`: a kernel applies operators to values; implement this for the type itself, and derive `Copy`
    type Output = f32;
    fn add(self, other: &Point) -> f32 { self.0 + other.0 }
}

#[portable]
impl PartialEq<f32> for Point {
//~ `PartialEq<f32>`: a portable `impl` of this trait has its one required method; drop any other
    fn eq(&self, other: &f32) -> bool { self.0 == *other }
    fn ne(&self, other: &f32) -> bool { self.0 != *other }
}

#[portable]
impl PartialOrd for Point {
//~ `PartialOrd`: a kernel can only use an order that is derived; derive it, or give the type a method such as `is_less`
    fn partial_cmp(&self, _: &Self) -> Option<std::cmp::Ordering> { None }
}

#[portable]
impl std::ops::Deref for Point {
//~ `std::ops::Deref`: a kernel cannot use this trait; write a method, or derive `Clone` and `Copy`
    type Target = f32;
    fn deref(&self) -> &f32 { &self.0 }
}

#[portable]
impl std::ops::Index<usize> for Point {
    type Output = f32;
    fn index(&self, _: usize) -> &f32 { &self.0 }
}

#[portable]
impl std::ops::IndexMut<usize> for Point {
    fn index_mut(&mut self, _: usize) -> &mut f32 { std::convert::identity(&mut self.0) }
    //~ `std::convert::identity(&mut self.0)`: a portable `index_mut` ends in the element itself; write `&mut self.…` here
}

macro_rules! nothing {
    () => {};
}

#[portable]
impl Point { nothing!(); }
//~ `nothing!();`: `#[portable]` cannot see into this macro; put the whole `impl` inside the macro

#[portable]
trait Made { nothing!(); }
//~ `nothing!();`: `#[portable]` cannot see into this macro; put the whole trait inside the macro

#[portable]
trait Dated { #[deprecated] fn old(&self) -> f32; }
//~ `deprecated`: a kernel could not tell this function from a private one that hides it; deprecate the whole trait, or say so in the function's documentation
