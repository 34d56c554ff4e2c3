//! Branches, loops, variables and local arrays.

use isotach::prelude::*;

use crate::{agreed, failure};

/// Checks a kernel that calls a portable function of its index, against calls from the host.
macro_rules! case {
    ($($name:ident($n:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            #[portable]
            #[allow(clippy::needless_range_loop)]
            fn function($n: usize) -> usize $body

            #[kernel]
            fn each(i: usize, out: &mut [usize]) {
                out[i] = function(i);
            }

            let out = agreed(|stream| {
                let mut out = stream.zeros(100)?;
                each(stream, 100, &mut out)?;
                out.to_vec()
            });
            assert_eq!(out, (0..100).map(function).collect::<Vec<_>>());
        }
    )*};
}

const PRIMES: [(u8, u32); 6] = [(2, 20), (3, 30), (5, 50), (7, 70), (11, 110), (13, 130)];

case! {
    early_returns(n) {
        if n < 3 { return 1; }
        if n % 7 == 0 {
            if n > 50 { return 2; }
        } else if n == 9 { return 3; }
        match n % 5 { 0 => 4, 1 | 2 if n > 20 => return 5, 3..=4 => n, _ => 6 }
    }
    labels(n) {
        let mut total = 0;
        'outer: for a in 0..n % 9 {
            let mut b = 0;
            loop {
                b += 1;
                if b == 3 { continue; }
                if a + b == 9 { break 'outer; }
                if b > a { continue 'outer; }
                for c in (0..b).rev().step_by(2) {
                    if c + n == 77 { return total; }
                    if c + n == 42 { continue 'outer; }
                    total += c + 1;
                }
                if total % 11 == 0 { break; }
            }
            total *= 3;
        }
        total + 'found: { if n > 5 { while total < 40 { total += 7; if total % 4 == 0 { break 'found 1000; } } } 2000 }
    }
    variables_carried_round_a_loop(n) {
        let (mut a, mut b, mut steady) = (0, 1, 5);
        if n == 1000 { steady = 5; }
        for _ in 0..n % 20 {
            let old = a;
            (a, b) = (b, a + b + steady);
            if old % 2 == 0 { b += old; }
        }
        a * 3 + b
    }
    a_read_keeps_its_value(n) {
        let mut a = n;
        while a > 10 { a -= 7; }
        let before = a + 1;
        a *= 5;
        let mut sum = before * a;
        for k in 0..3 { a += k; sum += a; }
        sum
    }
    short_circuits(n) {
        let small = [4, 0, 2];
        usize::from(n < 3 && small[n] > 0 && 8 / small[n] == 4 || n > 90)
    }
    a_stack(n) {
        let (mut stack, mut top, mut sum) = ([0u16; 12], 0, 0);
        let mut rest = n;
        while rest > 0 { stack[top] = (rest % 3) as u16; top += 1; rest /= 3; }
        stack[11] = 9;
        while top > 0 { top -= 1; sum = sum * 4 + stack[top] as usize; }
        sum + stack[0] as usize + stack[11 - n % 2] as usize
    }
    arrays_of_arrays_and_of_structs(n) {
        let mut grid = [[(1usize, 2.0f32, false, 3usize); 3]; 4];
        for k in 0..n % 13 {
            grid[k % 4][k % 3].0 += k;
            grid[1][k % 3].3 *= 2;
            grid[k % 4][2] = (k, 0.5, true, n);
        }
        let cell = grid[n % 4][n % 3];
        cell.0 + (cell.1 * 10.0) as usize + usize::from(cell.2) + cell.3 + grid[1][2].3
    }
    arrays_of_values(n) {
        let (long, short, fixed) = ([n, n + 1, n * 2, 7, n / 2, n % 3], [n, 3], [9, 8, 7, 6, 5, 4]);
        let mut sum = 0;
        for k in 0..6 {
            let inner = [k, n, k * n, 1, 2];
            sum = sum * 2 + long[(k + n) % 6] + short[k % 2] + fixed[k] + inner[n % 5];
        }
        sum
    }
    tables(n) {
        PRIMES[n % 6].0 as usize * PRIMES[2].1 as usize + PRIMES[n / 20].1 as usize
    }
}

#[test]
fn the_lowest_failing_item_is_named() {
    #[kernel]
    fn follow(i: usize, next: &[u32], out: &mut [u32]) {
        let mut k = i;
        while next[k] != 0 {
            k = next[k] as usize;
        }
        assert!(k != 7, "seven is no end");
        out[i] = k as u32;
    }

    let run =
        |next: &[u32]| failure(|stream| follow(stream, next.len(), next, &mut vec![0; next.len()]));
    let mut next = vec![0; 5000];
    next[7] = 1;
    next[3000..].fill(9000);
    next[2999] = 8000;
    let message = run(&next);
    assert!(
        message.contains("item 2999")
            && message.contains("index 8000")
            && message.contains("length 5000"),
        "{message}"
    );
    next[7] = 0;
    assert!(run(&next).contains("seven is no end"));
}

#[test]
fn a_failure_that_is_certain_waits_for_its_branch() {
    #[kernel(reduce = Sum)]
    fn guarded(i: usize, bad: usize) -> u32 {
        let mut small = [1, 2];
        let (past, zero) = (std::cmp::max(2, 1), std::cmp::min(0, 1));
        if i == bad {
            small[past] = 5;
            return small[past] / zero;
        }
        small[i % 2]
    }

    assert_eq!(agreed(|stream| guarded(stream, 10, 10)?.get()), 15);
    assert!(failure(|stream| guarded(stream, 10, 4)?.get()).contains("index 2"));
}
