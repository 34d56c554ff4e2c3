//! Every operation of every available set, against [`Prim`].

mod arithmetic;
mod memory;
mod samples;

use isotach_testing::test_needing;

use super::{Avx2, Avx512, Baseline, Isa, Simd};
use crate::lang::prim::Prim;

/// The vector whose lanes have the first of these bits.
fn vector<S: Simd, P: Prim>(words: &[u64]) -> S::Vector<P> {
    let mut vector = S::splat(P::NIL);
    for (l, &word) in words[..S::WIDTH].iter().enumerate() {
        vector.as_mut()[l] = P::from_word(word);
    }
    vector
}

fn words<P: Prim>(lanes: &[P]) -> Vec<u64> {
    lanes.iter().map(|lane| lane.to_word()).collect()
}

fn run<S: Simd>(isa: Isa, test: fn()) {
    assert!(isa.is_available(), "this processor lacks {}", isa.name());
    // SAFETY: the processor has the set.
    unsafe { S::enter(test) }
}

macro_rules! suite {
    (#[$test:meta] $name:ident, $isa:ident, $set:ty, $types:tt) => {
        mod $name {
            use super::*;

            suite!(@each $test, $isa, $set, $types, $types);

            #[$test]
            fn masks() {
                run::<$set>(Isa::$isa, arithmetic::masks::<$set>);
            }
        }
    };
    (@each $test:meta, $isa:ident, $set:ty, [$($lane:ident)*], $types:tt) => {
        #[$test]
        fn operations() {
            $(run::<$set>(Isa::$isa, arithmetic::operations::<$set, $lane>);)*
        }

        #[$test]
        fn casts() {
            $(suite!(@casts $isa, $set, $lane, $types);)*
        }

        #[$test]
        fn moves_between_lanes() {
            $(run::<$set>(Isa::$isa, arithmetic::moves::<$set, $lane>);)*
        }

        #[$test]
        fn memory_accesses() {
            $(run::<$set>(Isa::$isa, memory::accesses::<$set, $lane>);)*
        }
    };
    (@casts $isa:ident, $set:ty, $from:ident, [$($to:ident)*]) => {
        $(run::<$set>(Isa::$isa, arithmetic::cast::<$set, $from, $to>);)*
    };
}

suite!(#[test] baseline, Baseline, Baseline, [i8 i16 i32 i64 u8 u16 u32 usize f32 f64]);
suite!(#[test_needing(avx2)] avx2, Avx2, Avx2, [i8 i16 i32 i64 u8 u16 u32 usize f32 f64]);
suite!(#[test_needing(avx512)] avx512, Avx512, Avx512, [i8 i16 i32 i64 u8 u16 u32 usize f32 f64]);
// The other widths differ only in how registers are walked, so a type of each size is enough.
suite!(#[test_needing(avx2)] avx2_wide, Avx2, Avx2<32>, [u8 i16 f32 i64]);
suite!(#[test_needing(avx512)] avx512_narrow, Avx512, Avx512<16>, [u8 i16 f32 i64]);

#[test]
fn the_sets_are_in_order_of_width() {
    for (place, isa) in Isa::ALL.into_iter().enumerate() {
        assert_eq!(isa as usize, place);
        let wider = Isa::ALL
            .into_iter()
            .any(|other| other > isa && other.is_available());
        assert!(isa.is_available() || !wider, "{}", isa.name());
    }
}
