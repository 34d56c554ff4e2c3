//! Names that would mean one function to Rust, and another to a kernel.

mod library {
    use isotach::prelude::*;

    #[portable]
    pub fn scale(x: f32) -> f32 { 2.0 * x }

    #[portable]
    pub fn other(x: f32) -> f32 { x }

    #[portable]
    pub fn first<T: Copy>(x: &[T], _: impl Copy) -> T { x[0] }

    #[portable]
    pub fn give_up() {}
}

mod by_a_function_over_a_glob {
    use super::library::*;

    fn scale(x: f32) -> f32 { x }
    fn first<T: Copy>(x: &[T], _: impl Copy) -> T { x[1] }
    fn give_up() -> ! { panic!() }

    #[isotach::kernel]
    fn calls(i: usize, x: &[f32], y: &mut [f32]) {
        y[i] = scale(1.0);
        //~ `scale`: a kernel cannot call this function, which hides a portable one of the same name
        y[i] = first(x, 1);
        //~ `first`: a kernel cannot call this function, which hides a portable one of the same name
        y[i] = x.iter().copied().map(scale).sum();
        //~ `scale`: a kernel cannot call this function, which hides a portable one of the same name
        give_up();
        //~ `give_up`: a kernel cannot call this function, which hides a portable one of the same name
    }
}

mod by_an_import_or_a_pointer {
    use super::library::*;
    use std::convert::identity as scale;

    #[allow(non_upper_case_globals)]
    static other: fn(f32) -> f32 = |x| -x;

    #[isotach::portable]
    fn calls(x: f32) -> f32 {
        let x = scale(x);
        //~ `scale`: a kernel cannot call this function, which hides a portable one of the same name
        other(x)
        //~ `other`: a kernel cannot call this function, which hides a portable one of the same name
    }
}

fn in_a_block() {
    #[isotach::portable]
    fn local(x: f32) -> f32 { x }

    {
        fn local(x: f32) -> f32 { -x }

        #[isotach::portable]
        fn calls(x: f32) -> f32 { local(x) }
        //~ `local`: a kernel cannot call this function, which hides a portable one of the same name
    }
}

mod by_a_type_of_its_name {
    use super::library::*;

    #[allow(non_camel_case_types)]
    type scale = other;

    #[isotach::portable]
    fn calls(x: f32) -> f32 { scale(x) }
    //~ `scale`: a kernel cannot call this function, which hides a portable one of the same name
}

mod in_a_closure {
    use super::library::*;

    #[isotach::portable]
    fn calls(x: f32) -> f32 {
        let twice = |x| scale(x);
        if x > 0.0 {
            use other as scale;
            return twice(x);
            //~ `twice`: in a kernel, an item of this block may hide a name that this closure uses; move the item out, or rename it
        }
        x
    }
}

mod names_of_std {
    use std::result::Result::{self, Err as Ok};

    mod mem {
        pub fn swap<T>(_: &mut T, _: &mut T) {}
        pub fn replace<T>(_: &mut T, new: T) -> T { new }
    }

    mod cmp {
        pub use std::cmp::max as min;
    }

    fn from_fn(_: impl Fn(usize) -> u32) -> [u32; 2] { [0; 2] }

    #[isotach::portable]
    fn calls(mut a: u32, mut b: u32) -> Result<u32, u32> {
        mem::swap(&mut a, &mut b);
        //~ `mem::swap`: a kernel takes this name for std's, but here it means something else
        mem::replace(&mut a, b);
        //~ `mem::replace`: a kernel takes this name for std's, but here it means something else
        cmp::min(a, b);
        //~ `cmp::min`: a kernel takes this name for std's, but here it means something else
        let _: [u32; 2] = from_fn(|_| a);
        //~ `from_fn`: a kernel takes this name for std's, but here it means something else
        Ok(a)
        //~ `Ok`: a kernel takes this name for std's, but here it means something else
    }
}

mod constructors {
    use std::option::Option::{self, Some as Just};

    mod library {
        #[isotach::portable]
        pub struct Metres(pub f32);
    }

    use library::*;

    #[allow(non_snake_case)]
    fn Metres(feet: f32) -> Metres { library::Metres(0.3048 * feet) }

    #[isotach::portable]
    fn makes(x: f32) -> Metres { Metres(x) }
    //~ E0532

    #[isotach::portable]
    //~ `#[isotach::portable]`: a kernel knows no variant of `Option<_>` that has fields and this name
    fn wraps(x: bool) -> Option<bool> { Just(x) }
    //~ `Just`: a kernel knows no variant of `Option<_>` that has fields and this name

    #[isotach::portable]
    fn unwraps(x: Option<bool>) -> bool { if let Just(x) = x { x } else { true } }
    //~ `Just`: a kernel knows no variant of `Option<bool>` that has fields and this name
}

mod methods {
    use isotach::prelude::*;

    #[portable]
    trait Shape {
        fn area(&self) -> f32;
        fn unit() -> Self;
        fn side(&self) -> f32;
    }

    #[portable]
    struct Square(f32);

    impl Square {
        fn area(&self) -> f32 { 0.0 }
        fn unit() -> Self { Self(0.0) }
        fn from(_: f32) -> Self { Self(0.0) }
    }

    #[portable]
    impl Shape for Square {
        fn area(&self) -> f32 { self.0 * self.0 }
        //~ `area`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel
        fn unit() -> Self { Self(1.0) }
        //~ `unit`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel
        fn side(&self) -> f32 { self.0 }
    }

    #[portable]
    impl From<f32> for Square {
        fn from(side: f32) -> Self { Self(side) }
        //~ `from`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel
    }

    #[portable]
    #[derive(Clone, Copy)]
    struct Tagged(f32, u32);

    impl std::ops::Deref for Tagged {
        type Target = f32;
        fn deref(&self) -> &f32 { &self.0 }
    }

    impl std::ops::DerefMut for Tagged {
        fn deref_mut(&mut self) -> &mut f32 { &mut self.0 }
    }

    #[portable]
    fn copies_the_number(to: &mut Tagged, from: Tagged) {
        **to = *from;
        //~ E0283
    }

    #[portable]
    fn copies_both(to: &mut Tagged, from: &Tagged) {
        *to = *from;
    }
}

mod unreachable_text {
    use isotach::prelude::*;

    /// Rust finds this before the methods of arrays, and borrow-checks nothing after one that never returns.
    trait Stop: Sized {
        fn reverse(self) -> ! { panic!() }
        fn clone(self) -> [usize; 1] { [1] }
    }

    impl Stop for [usize; 2] {}

    #[kernel]
    fn races_through_a_borrow(i: usize, team: Team) {
        let mut shared = team.scratch(64, 0u32);
        [0usize; 2].reverse();
        let first = &mut shared[0];
        team.for_each(64, |j| shared[j] = *first + 1);
        //~ `first`: this closure writes `shared` in parallel, so another turn may be writing this element; read it in a loop of its own, into scratch
    }

    #[kernel]
    fn owns_half_an_index(i: usize, team: Team, y: &mut View<u32, 2>) {
        team.for_each([4usize; 2].clone(), |[row]| y[[i, row]] += 1);
        //~ E0034
        //~ E0308
    }
}

mod by_a_glob_over_a_local {
    mod sizes {
        #[allow(non_upper_case_globals)]
        pub const n: u32 = 100;
    }

    #[isotach::kernel]
    fn reads(i: usize, y: &mut [u32]) {
        let n = 1u32;
        //~ E0530
        let n = n + 1;
        //~ E0530
        y[i] = n;
        {
            use sizes::*;
            y[i] += n;
        }
    }
}

mod by_a_constants_own_index {
    use std::ops::{Index, RangeFull};

    struct FromOne([u32; 3]);

    impl Index<usize> for FromOne {
        type Output = u32;
        fn index(&self, k: usize) -> &u32 { &self.0[k - 1] }
    }

    impl Index<RangeFull> for FromOne {
        type Output = [u32];
        fn index(&self, _: RangeFull) -> &[u32] { &self.0 }
    }

    const TABLE: FromOne = FromOne([10, 20, 30]);

    #[isotach::kernel]
    fn reads(i: usize, y: &mut [u32]) {
        y[i] = TABLE[i + 1];
        //~ `TABLE[`: a kernel cannot index the constant `FromOne`, which is not an array or a slice
    }
}
