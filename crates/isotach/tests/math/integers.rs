//! The integer methods against std's.

use std::panic::catch_unwind;

use isotach::prelude::*;

use crate::samples::Random;

/// What stands for `None`, and for a call that would panic.
const ABSENT: u64 = 0x5a5a_5a5a_5a5a_5a5a;

/// Words whose low bits are the edges of every integer type, and then seeded ones of every length.
pub fn arguments() -> Vec<[u64; 3]> {
    let centres = [
        0,
        2,
        10,
        1 << 4,
        1 << 7,
        1 << 8,
        1 << 15,
        1 << 31,
        1 << 32,
        1 << 63,
    ];
    let near = |centre: u64| [-1, 0, 1].map(|step| centre.wrapping_add_signed(step));
    let edges: Vec<u64> = centres.into_iter().flat_map(near).chain([!1]).collect();
    let mut random = Random(3);
    let mut word = || (random.word() as i64 >> (random.word() % 64)) as u64;
    let mut pairs: Vec<_> = edges
        .iter()
        .flat_map(|&a| edges.iter().map(move |&b| (a, b)))
        .collect();
    pairs.extend((0..500).map(|_| (word(), word())));
    let counts = (0..67).chain([128, u32::MAX.into()]).cycle();
    pairs
        .into_iter()
        .zip(counts)
        .map(|((a, b), n)| [a, b, n])
        .collect()
}

/// An expression's text, and its value with and without `#[portable]`.
type Case = (&'static str, fn([u64; 3]) -> u64, fn([u64; 3]) -> u64);

macro_rules! case {
    ($t:ident as $other:ident, |$a:ident, $b:ident, $c:ident, $n:ident| $name:expr, $value:expr) => {{
        #[portable]
        fn ours($a: $t, $b: $t, $c: $other, $n: u32) -> u64 {
            $value
        }

        let case: Case = (
            stringify!($name),
            |[a, b, n]| ours(a as $t, b as $t, b as $other, n as u32),
            |[a, b, n]| {
                let ($a, $b, $c, $n) = (a as $t, b as $t, b as $other, n as u32);
                $value
            },
        );
        case
    }};
}

/// A test of three kinds of result: a number, a number with a flag, and an `Option`.
macro_rules! compared {
    (
        $test:ident: $t:ident as $other:ident, |$a:ident, $b:ident, $c:ident, $n:ident|
        plain [$($plain:expr $(, if $guard:expr)?;)*]
        flagged [$($flagged:expr $(, if $flagged_guard:expr)?;)*]
        optional [$($optional:expr;)*]
    ) => {
        #[test]
        #[allow(unused_variables, clippy::nonminimal_bool)]
        fn $test() {
            compare(&[
                $(case!($t as $other, |$a, $b, $c, $n| $plain, {
                    $(if !($guard) { ABSENT } else)? { $plain as u64 }
                }),)*
                $(case!($t as $other, |$a, $b, $c, $n| $flagged, {
                    $(if !($flagged_guard) { ABSENT } else)? {
                        let (value, flag) = $flagged;
                        if flag { value as u64 ^ ABSENT } else { value as u64 }
                    }
                }),)*
                $(case!($t as $other, |$a, $b, $c, $n| $optional, {
                    if let Some(value) = $optional { value as u64 } else { ABSENT }
                }),)*
            ]);
        }
    };
}

fn compare(cases: &[Case]) {
    for words in arguments() {
        for (name, ours, theirs) in cases {
            assert_eq!(ours(words), theirs(words), "{name} of {words:x?}");
        }
    }
}

macro_rules! with_common_methods {
    (
        $test:ident: $t:ident as $other:ident, |$a:ident, $b:ident, $c:ident, $n:ident|
        plain [$($plain:tt)*] flagged [$($flagged:tt)*] optional [$($optional:tt)*]
    ) => {
        compared! {
            $test: $t as $other, |$a, $b, $c, $n|
            plain [
                $a.min($b); $a.max($b); $a.clamp(3, $b), if $b >= 3; $a.abs_diff($b); $a.midpoint($b);
                $a.wrapping_add($b); $a.wrapping_sub($b); $a.wrapping_mul($b); $a.wrapping_neg();
                $a.wrapping_div($b), if $b != 0; $a.wrapping_rem($b), if $b != 0;
                $a.wrapping_div_euclid($b), if $b != 0; $a.wrapping_rem_euclid($b), if $b != 0;
                $a.wrapping_shl($n); $a.wrapping_shr($n); $a.wrapping_pow($n);
                $a.saturating_add($b); $a.saturating_sub($b); $a.saturating_mul($b);
                $a.saturating_div($b), if $b != 0; $a.saturating_pow($n);
                $a.count_ones(); $a.count_zeros(); $a.leading_zeros(); $a.leading_ones();
                $a.trailing_zeros(); $a.trailing_ones(); $a.rotate_left($n); $a.rotate_right($n);
                $a.unbounded_shl($n); $a.unbounded_shr($n); $a.swap_bytes(); $a.reverse_bits();
                $a.isqrt(), if $a > 0; $a.ilog2(), if $a > 0; $a.ilog10(), if $a > 0;
                $a.ilog($b), if $a > 0 && $b > 1;
                $($plain)*
            ]
            flagged [
                $a.overflowing_add($b); $a.overflowing_sub($b); $a.overflowing_mul($b);
                $a.overflowing_div($b), if $b != 0; $a.overflowing_rem($b), if $b != 0;
                $a.overflowing_neg(); $a.overflowing_shl($n); $a.overflowing_shr($n);
                $a.overflowing_pow($n);
                $($flagged)*
            ]
            optional [
                $a.checked_add($b); $a.checked_sub($b); $a.checked_mul($b); $a.checked_div($b);
                $a.checked_rem($b); $a.checked_div_euclid($b); $a.checked_rem_euclid($b);
                $a.checked_neg(); $a.checked_shl($n); $a.checked_shr($n); $a.checked_pow($n);
                $a.checked_ilog2(); ($a < $b).then_some($n);
                $($optional)*
            ]
        }
    };
}

macro_rules! widths {
    ($($signed_test:ident $signed:ident, $unsigned_test:ident $unsigned:ident;)*) => {$(
        with_common_methods! {
            $signed_test: $signed as $unsigned, |a, b, c, n|
            plain [
                a.signum(); a.is_negative(); a.is_positive(); a.cast_unsigned();
                a.wrapping_abs(); a.unsigned_abs(); a.saturating_abs(); a.saturating_neg();
                a.wrapping_add_unsigned(c); a.wrapping_sub_unsigned(c);
                a.saturating_add_unsigned(c); a.saturating_sub_unsigned(c);
            ]
            flagged [a.overflowing_abs(); a.overflowing_add_unsigned(c); a.overflowing_sub_unsigned(c);]
            optional [a.checked_abs(); a.checked_add_unsigned(c); a.checked_sub_unsigned(c);]
        }
        with_common_methods! {
            $unsigned_test: $unsigned as $signed, |a, b, c, n|
            plain [
                a.cast_signed(); a.wrapping_add_signed(c); a.saturating_add_signed(c);
                a.div_ceil(b), if b != 0; a.is_multiple_of(b); a.is_power_of_two();
                (a / 2).next_multiple_of(b), if b != 0; (a / 2).next_power_of_two();
            ]
            flagged [a.overflowing_add_signed(c);]
            optional [a.checked_add_signed(c); a.checked_next_power_of_two();]
        }
    )*};
}

widths! {
    i8_as_in_std i8, u8_as_in_std u8;
    i16_as_in_std i16, u16_as_in_std u16;
    i32_as_in_std i32, u32_as_in_std u32;
    i64_as_in_std i64, u64_as_in_std u64;
    isize_as_in_std isize, usize_as_in_std usize;
}

#[portable]
fn overflowing(lowest: i8, high: u8) -> (i8, u8, u8, u8) {
    (
        lowest.abs(),
        high.pow(3),
        high.next_power_of_two(),
        high.next_multiple_of(150),
    )
}

#[test]
fn overflow_wraps_as_in_a_release_build() {
    assert_eq!(overflowing(i8::MIN, 201), (i8::MIN, 25, 0, 44));
}

#[portable]
fn refused(case: u32, zero: i32) -> i32 {
    match case {
        0 => zero.clamp(1, zero),
        1 => zero.wrapping_div(zero),
        2 => zero.rem_euclid(zero),
        3 => i32::MIN.div_euclid(zero - 1),
        4 => i32::MIN.rem_euclid(zero - 1),
        5 => (zero - 1).isqrt(),
        6 => zero.ilog2() as i32,
        7 => zero.ilog10() as i32,
        8 => 5i32.ilog(zero + 1) as i32,
        9 => 5u32.div_ceil(zero as u32) as i32,
        _ => 5u32.next_multiple_of(zero as u32) as i32,
    }
}

#[test]
fn what_panics_in_std_fails() {
    for case in 0..=10 {
        assert!(catch_unwind(|| refused(case, 0)).is_err(), "case {case}");
    }
}
