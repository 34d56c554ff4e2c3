//! The types of literals, the order of evaluation, and what a name means.

#![allow(
    clippy::excessive_precision,
    clippy::unnecessary_cast,
    unused_assignments,
    unused_braces,
    unused_parens
)]

twice! {
    // Rounded to f64 first, this literal falls on a tie and then rounds down.
    pub fn float_literals(a: i32, b: i32, _: &[i32]) -> [f32; 9] {
        let (c, unused_elsewhere, typed_later) = (a > 0, 0.1, 0.1);
        let h = a as f32 * 0.5;
        [
            (if c { 1.000_000_059_604_644_8 } else { 0.2 }) as f32,
            (match b { 0 => 1.000_000_059_604_644_8, _ => 0.2 }) as f32,
            1.000_000_059_604_644_8 as f32,
            -(1.000_000_059_604_644_8) as f32,
            { 1.000_000_059_604_644_8 } as f32,
            (0.1 + 0.2 - 0.3) as f32,
            (unused_elsewhere * 3.0 - 0.3) as f32,
            (typed_later * 3.0 - 0.3) as f32,
            typed_later * typed_later * 0.5 * h,
        ]
    }

    pub fn integer_literals(a: i32, b: i32, all: &[i32]) -> [i64; 6] {
        let (one, wide, index) = (1, 1, 2);
        let mut count = 0;
        count += a as i64;
        [
            (one << 31) as i64,
            (wide << 31) + count,
            (if b > 2 { -1 } else { 7 }) as u64 as i64,
            (!index) as u32 as i64 + all[index] as i64,
            (-7 / 2) as i64,
            i64::from(b'a') + i64::from(a > b),
        ]
    }

    fn next(counter: &mut i32) -> i32 {
        *counter = *counter * 2 + 1;
        *counter
    }

    pub struct Pair {
        first: i32,
        second: i32,
    }

    pub fn evaluation_order(a: i32, b: i32, _: &[i32]) -> [i32; 8] {
        let mut n = b;
        let sum = n + next(&mut n) * n;
        let pair = Pair { second: next(&mut n), first: next(&mut n) };
        let mut slots = [a, 1, 2];
        slots[next(&mut n) as usize % 3] = next(&mut n);
        slots[n as usize % 3] += next(&mut n);
        let least = n.min(next(&mut n));
        let mut m = a;
        (m, n) = (n, m);
        m -= { m = 5; n };
        let lazy = a > 0 && next(&mut n) > 3 || next(&mut n) < 0;
        [sum, pair.first - pair.second, slots[0], slots[1] - slots[2], least, m, n, lazy as i32]
    }

    pub fn shadowing(a: i32, b: i32, _: &[i32]) -> [i32; 4] {
        let (left, right) = ([[a, 1], [b, 2]], [[3, b], [a, a]]);
        let mut total = 0;
        for (right, left) in left.iter().zip(right.iter()) {
            total += right[0] * left[1];
        }
        let scaled = |x: i32| x * a;
        let a = b + 1;
        let mut kept = a;
        let target = &mut kept;
        {
            let kept = 100;
            *target += kept;
        }
        [total, scaled(a), kept, { let b = b * 2; b + a } + b]
    }
}

same_as_rust! {
    float_literals -> [f32; 9];
    integer_literals -> [i64; 6];
    evaluation_order -> [i32; 8];
    shadowing -> [i32; 4];
}

mod hygiene {
    macro_rules! with_the_same_names {
        ($total:ident, $a:ident) => {
            twice! {
                pub fn macros_keep_names_apart(a: i32, b: i32, _: &[i32]) -> [i32; 2] {
                    let mut total = 0;
                    for k in 0..b {
                        total += k + a;
                    }
                    let twice = |x: i32| 2 * x;
                    let ($total, $a) = (twice(b), 7);
                    [total + a, $total + $a]
                }
            }
        };
    }

    with_the_same_names!(total, a);

    same_as_rust! {
        macros_keep_names_apart -> [i32; 2];
    }
}
