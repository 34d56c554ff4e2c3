//! Methods and operators that Rust would find, and a twin would not.

mod inherent_functions {
    use isotach::prelude::*;

    #[portable]
    pub trait Shape {
        fn weight(&self) -> f64 { 1.0 }
        fn size(&self) -> f64;
        fn with<U>(&self, _: U) {}
    }

    #[portable]
    struct Ball(f64);

    impl Ball { fn weight(&self) -> f64 { 2.0 } }

    #[portable]
    impl Shape for Ball { fn size(&self) -> f64 { 0.0 } }
    //~ `Shape`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel

    #[portable]
    struct Pair<T: Float>(T);

    impl Pair<f64> { fn size(&self) -> f64 { 2.0 } }
    impl<T: Float> Pair<T> { fn weight(&self) -> f64 { 2.0 } }

    #[portable]
    impl<T: Float> Shape for Pair<T> {
    //~ `Shape`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel
        fn size(&self) -> f64 { 0.0 }
        //~ `size`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel
    }

    #[portable]
    fn calls_what_could_not_be_searched_for(pair: Pair<f32>) { pair.with(0) }
    //~ E0283

    #[portable]
    struct Row<const N: usize>([f64; N]);

    impl Row<2> { fn size(&self) -> f64 { 2.0 } }

    #[portable]
    impl<const N: usize> Shape for Row<N> { fn size(&self) -> f64 { 0.0 } }
    //~ `size`: an unmarked function of this name in the type's own `impl` would hide a trait's, but not from a kernel

    #[portable]
    #[derive(Clone, Copy)]
    struct Cloned(f64);
    //~ E0592

    impl Cloned { fn clone(&self) -> Self { Self(0.0) } }

    #[portable]
    struct Converted<T>(T);
    //~ E0592

    impl Converted<f64> { fn into(self) -> f64 { 0.0 } }
}

mod functions_of_std {
    use isotach::prelude::*;

    #[portable]
    trait Bytes: Copy {
        fn to_be(self) -> Self { self }
        fn from_be(x: Self) -> Self { x }
    }

    #[portable]
    impl Bytes for u32 {}

    #[portable]
    fn by_method(x: u32) -> u32 { x.to_be() }
    //~ E0283

    #[portable]
    fn by_path(x: u32) -> u32 { u32::from_be(x) }
    //~ E0283
}

mod blanket_impls {
    use isotach::prelude::*;

    #[portable]
    trait Any: Copy {
        fn mass(self) -> f64 { 1.0 }
        fn to_le(self) -> Self { self }
    }

    #[portable]
    impl<T: Copy> Any for T {}

    #[portable]
    #[derive(Clone, Copy)]
    struct Ball(f64);

    impl Ball { fn mass(self) -> f64 { 2.0 } }

    trait Unmarked { fn mass(self) -> f64; }

    #[portable]
    fn by_method(ball: Ball) -> f64 { ball.mass() }
    //~ E0283

    #[portable]
    fn by_path(ball: Ball) -> f64 { Ball::mass(ball) }
    //~ E0283

    #[portable]
    fn on_a_number(x: u32) -> u32 { x.to_le() }
    //~ E0283

    #[portable]
    fn on_a_parameter<T: Copy + Unmarked>(x: T) -> f64 { x.mass() }
    //~ E0283
}

mod receivers {
    use isotach::prelude::*;

    #[portable]
    #[derive(Clone, Copy)]
    struct Ball(f64);

    #[portable]
    impl Ball {
        fn shared(&self) {}
        fn unique(&mut self) {}
        fn owned(self) {}
    }

    trait Earlier: Sized {
        fn shared(self) {}
        fn unique(&self) {}
        fn owned(&self) {}
        fn abs(&self) -> f64 { 0.0 }
        fn len(&self) -> usize { 0 }
        fn iter(&self) -> std::ops::Range<u32> { 0..0 }
        fn is_some(self) -> bool { false }
        fn any(self, _: impl Fn(u32) -> bool) -> bool { false }
    }

    impl Earlier for Ball {}
    impl Earlier for f64 {}
    impl Earlier for [u32; 2] {}
    impl Earlier for Option<u32> {}
    impl Earlier for std::ops::Range<u32> {}

    #[portable]
    fn calls(mut ball: Ball, lent: &Ball, x: &f64, pair: [u32; 2]) {
        ball.shared();
        //~ E0034
        ball.unique();
        //~ `unique`: this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them
        lent.owned();
        //~ `owned`: this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them
        x.abs();
        //~ `abs`: this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them
        pair.len();
        //~ `len`: this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them
        for _ in pair.iter() {}
        //~ `iter`: this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them
        Some(1u32).is_some();
        //~ E0034
        (0..2u32).any(|k| k > 0);
        //~ E0034
    }

    #[portable]
    trait ByValue { fn both(self) -> u32 { 1 } }
    #[portable]
    trait ByReference { fn both(&self) -> u32 { 2 } }
    #[portable]
    impl ByValue for Ball {}
    #[portable]
    impl ByReference for Ball {}

    #[portable]
    fn chooses_between_portable_ones(lent: &Ball) -> u32 { lent.both() }
    //~ `both`: this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them
}

mod unmarked_traits {
    use isotach::portable;

    trait Special: Sized {
        fn erf(self) -> f64 { 42.0 }
        fn erfc(&self) -> f64 { 42.0 }
        fn from_f64(_: f64) -> f32 { 42.0 }
        fn abs(self) -> u32 { 42 }
    }

    impl Special for f32 {}
    impl Special for f64 {}
    impl Special for u32 {}

    trait Counted: Sized { fn count(self) -> usize { 42 } }

    impl Counted for std::ops::Range<f64> {}

    #[portable]
    fn calls(x: f64, n: u32) {
        x.erf();
        //~ E0034
        x.erfc();
        //~ E0034
        f32::from_f64(x);
        //~ E0034
        n.abs();
        //~ E0034
        (x..x).count();
        //~ E0277
    }
}

mod operators {
    use isotach::prelude::*;
    use std::ops::{AddAssign, Index, Mul, Neg};

    #[portable]
    #[derive(Clone, Copy, PartialEq, Debug)]
    struct Ball(f64);

    #[portable]
    impl Mul<f64> for Ball { type Output = f64; fn mul(self, _: f64) -> f64 { 1.0 } }
    #[portable]
    impl Neg for Ball { type Output = f64; fn neg(self) -> f64 { 1.0 } }
    #[portable]
    impl AddAssign for Ball { fn add_assign(&mut self, _: Ball) {} }

    impl Mul<f64> for &Ball { type Output = f64; fn mul(self, _: f64) -> f64 { 2.0 } }
    impl Mul<&f64> for Ball { type Output = f64; fn mul(self, _: &f64) -> f64 { 2.0 } }
    impl Neg for &Ball { type Output = f64; fn neg(self) -> f64 { 2.0 } }
    impl AddAssign<&Ball> for Ball { fn add_assign(&mut self, _: &Ball) {} }
    impl PartialEq<&Ball> for Ball { fn eq(&self, _: &&Ball) -> bool { false } }

    #[portable]
    fn next(n: &mut usize) -> usize { *n }

    #[kernel]
    fn applies(i: usize, mut ball: Ball, lent: &Ball, weights: &[f64]) {
        lent * 2.0;
        //~ `*`: a kernel cannot use an operator that is implemented for a reference
        for weight in weights { ball * weight; }
        //~ `*`: a kernel cannot use an operator that is implemented for a reference
        -lent;
        //~ `-`: a kernel cannot use an operator that is implemented for a reference
        ball += lent;
        //~ `+`: a kernel cannot use an operator that is implemented for a reference
        ball == lent;
        //~ `=`: a kernel can use `==` only on two values of one type, or on two references to them
        assert_ne!(ball, lent);
        //~ `assert_ne`: a kernel can use `==` only on two values of one type, or on two references to them
        let (mut n, mut sums) = (0, [0.0; 2]);
        sums[next(&mut n)] += &weights[next(&mut n)];
        //~ `+`: with a reference on its right this operator evaluates its left side first, but a kernel would not
    }

    #[portable]
    impl From<f64> for Ball { fn from(x: f64) -> Self { Self(x) } }
    //~ E0283
    impl From<&f64> for Ball { fn from(_: &f64) -> Self { Self(0.0) } }

    #[portable]
    impl Index<u8> for Ball { type Output = f64; fn index(&self, _: u8) -> &f64 { &self.0 } }
    //~ E0283
    impl Index<&u8> for Ball { type Output = f64; fn index(&self, _: &u8) -> &f64 { &0.0 } }
}
