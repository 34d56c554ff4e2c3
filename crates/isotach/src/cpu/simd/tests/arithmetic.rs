//! The operations that touch no memory.

use std::any::type_name;
use std::fmt::Debug;

use super::{Simd, samples, vector, words};
use crate::lang::prim::*;

/// Fails unless the bits are the same, or both are NaN.
#[track_caller]
fn expect<P: Prim>(got: P, wanted: P, what: &dyn Debug, operands: &dyn Debug) {
    let both_nan = P::compare::<NE>(got, got) && P::compare::<NE>(wanted, wanted);
    assert!(
        got.to_word() == wanted.to_word() || both_nan,
        "{what:?} of {operands:?} gave {got:?} as {}, not {wanted:?}",
        type_name::<P>(),
    );
}

/// An operation's name, with its vector and its scalar form.
macro_rules! table {
    ($method:ident, $vector:ty, $scalar:ty, $($op:ident)*) => {
        [$((stringify!($op), S::$method::<$op, P> as $vector, P::$method::<$op> as $scalar)),*]
    };
}

pub fn operations<S: Simd, P: Prim>() {
    let binary = table!(binary, fn(&_, &_) -> _, fn(P, P) -> P,
        ADD SUB MUL DIV REM AND OR XOR SHL SHR MIN MAX);
    let unary = table!(unary, fn(&_) -> _, fn(P) -> P,
        NEG NOT ABS SQRT FLOOR CEIL TRUNC ROUND_EVEN COUNT_ONES LEADING_ZEROS TRAILING_ZEROS);
    let compare = table!(compare, fn(&_, &_) -> _, fn(P, P) -> bool, LT LE GT GE EQ NE);
    assert_eq!(binary.len(), Binary::ALL.len());
    assert_eq!(unary.len(), Unary::ALL.len());

    let [left, right] = samples::pairs(P::TYPE);
    for at in (0..left.len()).step_by(S::WIDTH) {
        let (a, b) = (vector::<S, P>(&left[at..]), vector::<S, P>(&right[at..]));
        let (x, y) = (a.as_ref(), b.as_ref());
        for (name, lanes, scalar) in binary {
            let got: S::Vector<P> = lanes(&a, &b);
            for (l, &got) in got.as_ref().iter().enumerate() {
                expect(got, scalar(x[l], y[l]), &name, &(x[l], y[l]));
            }
        }
        for (name, lanes, scalar) in compare {
            let wanted = (0..S::WIDTH)
                .map(|l| (scalar(x[l], y[l]) as u32) << l)
                .sum();
            assert_eq!(
                S::to_bits(&lanes(&a, &b)),
                wanted,
                "{name} of {x:?} and {y:?}"
            );
        }
        // Adding the negated product leaves only what a separate multiplication would round off.
        let c = S::unary::<NEG, P>(&S::binary::<MUL, P>(&a, &b));
        for (l, &got) in S::fused::<P>(&a, &b, &c).as_ref().iter().enumerate() {
            let z = c.as_ref()[l];
            expect(got, P::fused(x[l], y[l], z), &"fused", &(x[l], y[l], z));
        }
    }
    for chunk in samples::singles(P::TYPE).chunks(S::WIDTH) {
        let a = vector::<S, P>(chunk);
        for (name, lanes, scalar) in unary {
            let got: S::Vector<P> = lanes(&a);
            for (&got, &x) in got.as_ref().iter().zip(a.as_ref()) {
                expect(got, scalar(x), &name, &x);
            }
        }
    }
}

/// Whether Bochs 2.7 gets this conversion wrong. Its unsigned ones mishandle the highest bit.
fn bochs_errs(from: Type, to: Type, x: f64) -> bool {
    match (from, to) {
        (Type::U32, Type::F32) => x >= 2f64.powi(31),
        (Type::U64, Type::F64) => x >= 2f64.powi(63),
        (Type::F32 | Type::F64, Type::U64) => (2f64.powi(63)..2f64.powi(64)).contains(&x),
        _ => false,
    }
}

pub fn cast<S: Simd, A: Prim, B: Prim>() {
    let in_bochs = std::env::var_os("IN_BOCHS").is_some();
    let samples = samples::singles(A::TYPE);
    let mut at = 0;
    while at < samples.len() {
        let a = vector::<S, A>(&samples[at..]);
        let got = S::cast::<A, B>(&a);
        for l in 0..S::WIDTH {
            let x = a.as_ref()[l];
            if !(in_bochs && bochs_errs(A::TYPE, B::TYPE, x.cast())) {
                expect(got.as_ref()[l], x.cast(), &A::TYPE, &x);
            }
        }
        if const { size_of::<A>() == size_of::<B>() } {
            assert_eq!(
                words(S::reinterpret::<A, B>(&a).as_ref()),
                words(a.as_ref())
            );
        }
        at += S::WIDTH;
    }
}

pub fn moves<S: Simd, P: Prim>() {
    let [left, right] = samples::pairs(P::TYPE);
    let (a, b) = (vector::<S, P>(&left), vector::<S, P>(&right));
    let (x, y) = (words(a.as_ref()), words(b.as_ref()));

    assert_eq!(
        words(S::splat(a.as_ref()[1]).as_ref()),
        vec![x[1]; S::WIDTH]
    );
    for (l, &got) in S::iota::<P>().as_ref().iter().enumerate() {
        expect(got, l.cast(), &"iota", &l);
    }
    for bits in samples::masks() {
        let got = words(S::select::<P>(&S::from_bits(bits), &a, &b).as_ref());
        for l in 0..S::WIDTH {
            assert_eq!(
                got[l],
                if bits >> l & 1 == 1 { x[l] } else { y[l] },
                "mask {bits:#x}"
            );
        }
    }

    macro_rules! shifts {
        ($($by:literal)*) => { [$(($by, S::shift_down::<$by, P>(&a))),*] };
    }
    for (by, got) in shifts!(1 2 4 8 16 32) {
        let got = words(got.as_ref());
        if by < S::WIDTH {
            assert_eq!(got[..by], x[by..2 * by], "shift by {by}");
            assert!(got.iter().all(|lane| x.contains(lane)), "shift by {by}");
        } else {
            assert_eq!(got, x, "shift by {by}");
        }
    }
}

pub fn masks<S: Simd>() {
    let all = u32::MAX >> (32 - S::WIDTH);
    assert_eq!(S::to_bits(&S::mask_splat(true)), all);
    assert_eq!(S::to_bits(&S::mask_splat(false)), 0);
    let samples = samples::masks();
    for (&x, &y) in samples.iter().zip(samples.iter().rev()) {
        let (a, b) = (S::from_bits(x), S::from_bits(y));
        assert_eq!(S::to_bits(&a), x & all);
        assert_eq!(S::any(&a), x & all != 0);
        assert_eq!(S::to_bits(&S::mask_not(&a)), !x & all);
        assert_eq!(S::any(&S::mask_not(&a)), !x & all != 0);
        assert_eq!(S::to_bits(&S::mask_binary::<AND>(&a, &b)), x & y & all);
        assert_eq!(S::to_bits(&S::mask_binary::<OR>(&a, &b)), (x | y) & all);
        assert_eq!(S::to_bits(&S::mask_binary::<XOR>(&a, &b)), (x ^ y) & all);
    }
}
