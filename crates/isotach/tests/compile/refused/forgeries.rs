//! A twin that is written by hand could forge a slice or an atomic, so its `impl` takes `unsafe`.

use isotach::__private::*;
use isotach::{Reducer, portable};

#[portable]
#[derive(Clone, Copy)]
struct Point(f32);

impl Op<ADD, Self, Self> for Point {
//~ E0200
    fn __op<E: Exec>(a: &V<E, Self>, _: &V<E, Self>, _: &'static Site, _: &mut E) -> Flow<V<E, Self>> { Ok(*a) }
}

impl OpAssign<ADD, Self> for Point {
//~ E0200
    fn __op_assign<E: Exec>(_: &mut V<E, Self>, _: &V<E, Self>, _: &'static Site, _: &mut E) -> Flow<V<E, ()>> { any() }
}

impl UnaryOp<NEG, Self> for Point {
//~ E0200
    fn __unary<E: Exec>(a: &V<E, Self>, _: &mut E) -> Flow<V<E, Self>> { Ok(*a) }
}

impl Equal for Point {
//~ E0200
    fn __equal<E: Exec>(_: &V<E, Self>, _: &V<E, Self>, _: &mut E) -> Flow<V<E, bool>> { any() }
}

impl Converted<Self> for Point {
//~ E0200
    fn __iso_from<E: Exec>(a: &V<E, Self>, _: &mut E) -> Flow<V<E, Self>> { Ok(*a) }
}

impl Indexed<usize> for Point {
//~ E0200
    type Item = Self;
    fn __get<'a, E: Exec>(a: &'a V<E, Self>, _: &V<E, usize>, _: &'a mut Spare<E, Self>, _: &'static Site, _: &mut E) -> Flow<&'a V<E, Self>> { Ok(a) }
}

impl Sequence for Point {
//~ E0200
    fn __length<E: Exec>(_: &V<E, Self>) -> V<E, usize> { any() }
}

#[forbid(unsafe_code)]
impl Reducer<f32> for Point {
    type ThisImplIsNotMarkedPortable = ();
    fn identity() -> f32 { 0.0 }
    fn join(a: f32, _: f32) -> f32 { a }
    fn __iso_identity<E: Exec>(_: &mut E) -> Flow<V<E, f32>> { any() }
    fn __iso_join<E: Exec>(a: &V<E, f32>, _: &V<E, f32>, _: &mut E) -> Flow<V<E, f32>> { Ok(*a) }
    unsafe fn mark_this_impl_portable() {}
    //~ unsafe_code
}

fn makes_an_executor() -> Scalar {
    Scalar::host()
    //~ E0133
}

/// The macros' own `unsafe` covers none of the user's text.
mod user_text {
    use isotach::prelude::*;

    static mut TABLE: [usize; 2] = [0; 2];

    #[kernel]
    fn reads_a_mutable_static(i: usize, y: &mut [usize]) {
        y[i] = TABLE[0];
        //~ E0133
    }

    #[portable]
    impl std::ops::IndexMut<u8> for super::Point {
        fn index_mut(&mut self, _: u8) -> &mut f32 {
            let _ = TABLE[1];
            //~ E0133
            &mut self.0
        }
    }

    #[portable]
    impl std::ops::Index<u8> for super::Point {
        type Output = f32;
        fn index(&self, _: u8) -> &f32 { &self.0 }
    }
}

/// Code that takes the names by which twins are found is given neither values nor the executor.
mod impostors {
    use isotach::__private::*;
    use isotach::portable;

    #[portable]
    #[derive(Clone, Copy)]
    struct Plain(u32);

    impl Plain {
        fn opens(self) {}
        fn answers(self) {}
        fn expects_values(self) {}
        fn make() {}

        fn __call_opens<'c, E: Exec, A>(self, call: Call<'c, E, A>) -> Answer<'c, E, ()> {
            Call::open(call);
            //~ E0133
            any()
        }
        fn __call_answers<'c, E: Exec, A>(self, _: Call<'c, E, A>) -> Answer<'c, E, ()> {
            Answer::new(Ok(blank()))
            //~ E0133
        }
        fn __call_expects_values<E: Exec>(self, _: &V<E, Self>, _: &mut E) -> Flow<V<E, ()>> { any() }
        fn __iso_make<E: Exec>(_: &mut E) -> Flow<V<E, ()>> { any() }
    }

    #[portable]
    fn calls_a_method(plain: Plain) { plain.expects_values() }
    //~ E0061
    //~ `expects_values`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
    //~ `expects_values`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
    //~ E0308

    #[portable]
    fn calls_by_path() { Plain::make() }
    //~ `make`: a kernel cannot call this function, which is not marked `#[portable]`
    //~ `make`: a kernel cannot call this function, which is not marked `#[portable]`

    fn forged() {}

    #[allow(non_camel_case_types)]
    enum forged {}

    impl forged {
        fn twin<E: Exec>(_: &mut E) -> Flow<V<E, ()>> { any() }
        fn __iso_callees<A, B>(_: A, _: B, _: std::marker::PhantomData<()>) {}
    }

    #[portable]
    fn calls_a_function() { forged() }
    //~ `forged`: a kernel cannot call this function, which is not portable

    #[portable]
    fn renames_a_module() { use std::mem as __iso; }
    //~ E0252

    #[portable]
    trait Provided { fn value(&self) {} }

    #[portable]
    impl Provided for Plain { fn __iso_value() {} }
    //~ `__iso_value`: a kernel's twin uses the names that start with `__`; choose another name
    //~ E0046
    //~ E0049
}
