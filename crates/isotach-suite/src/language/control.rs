//! Branches, loops and jumps, which lanes turn into masks.

#![allow(clippy::needless_return, clippy::needless_late_init)]

use crate::rig::{Check, Rig};

twice! {
    const LIMIT: i32 = 15;

    fn classify(a: i32, b: i32) -> i32 {
        match (a, b) {
            (0, _) | (_, 0) => 0,
            (LIMIT, _) => 1,
            (x @ -9..=-1, y) if x + y > 0 => x * y,
            (..-15, 1 | 2) => return -1,
            (x, y) if y > 3 && x % y == 0 => x / y,
            _ => 7,
        }
    }

    pub fn branching(i: usize, a: i32, b: i32, all: &[i32]) -> [i32; 8] {
        // The skipped side of each of these would fail.
        let new_run = i == 0 || all[i - 1] != all[i];
        let ahead = if i + 3 < all.len() { all[i + 3] } else { -1 };
        let quotient = if b != 0 { a / b } else { a };
        let far = if a >= 0 { all[a as usize * 50] } else { 0 };

        let (mut x, mut flag) = (1, false);
        if a > 5 {
            x += b;
            if b % 2 == 0 {
                flag = true;
            } else if a > 12 {
                x *= -3;
            }
        } else if i % 64 < 40 {
            x = i as i32;
        }
        let late;
        if flag || { x += 2; x > 100 } { late = x } else { late = -x }
        let found = 'search: {
            if a < -10 {
                break 'search 1;
            }
            x += 10;
            let 1..=4 = b else { break 'search 2 };
            x += 100;
            3
        };
        let flags = new_run as i32 + 2 * flag as i32 + 4 * matches!(a, 1..10 if b > 2) as i32;
        [flags, ahead, quotient, far, x, late, found, classify(a, b)]
    }

    fn first_factors(product: i32, limit: i32) -> i32 {
        for p in 2..limit {
            let mut q = p;
            while q < 9 {
                if p * q == product {
                    return 10 * p + q;
                }
                q += 1;
            }
        }
        -1
    }

        /// Counters that are read after their loops, which items leave in each way.
    fn counted(a: i32, b: i32) -> i32 {
        let (mut up, mut down, mut sum) = (0, 50, 0.0f32);
        'turns: while sum < a as f32 && up < 9 {
            sum += up as f32;
            let mut inner = b;
            loop {
                if inner + up == 11 {
                    break 'turns;
                } else if inner > 5 {
                    break;
                }
                inner += 2;
            }
            if inner == 7 {
                sum += 1.0;
                continue;
            }
            up += 1;
            down -= 3;
        }
        if a % 2 == 0 {
            while up < b {
                up += 1;
            }
        }
        100 * down + up
    }

    pub fn looping(_: usize, a: i32, b: i32, all: &[i32]) -> [i32; 8] {
        let (mut n, mut steps) = (a.abs() + 1, 0);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        let (mut total, mut rows) = (0, 0);
        'rows: for row in 0..b {
            for column in (a..=a + 6).rev().step_by(2) {
                if column == row {
                    continue 'rows;
                } else if column + row == 9 {
                    break 'rows;
                } else if column % 3 == 0 {
                    continue;
                }
                total += column * (row + 1);
                if total < -60 {
                    break;
                }
            }
            rows += 1;
        }
        // `square` is dead after its loop, and `k` is not.
        let (mut k, mut square) = (0, 0);
        let over = loop {
            if square > a * b {
                break square - a;
            }
            square += 2 * k + 1;
            k += 1;
        };
        let mut weighted = 0;
        for (k, (x, y)) in all[b as usize..].iter().take(b as usize).zip(all).enumerate() {
            weighted += (k as i32 + x) * y;
        }
        [steps, total, rows, k, over, first_factors(a, b), weighted, counted(a, b)]
    }
}

probes! {
    branching: i32 => i32;
    looping: i32 => i32;
}

pub fn branches(rig: &Rig) -> Check {
    branching(rig, &super::operands())
}

pub fn loops_and_jumps(rig: &Rig) -> Check {
    looping(rig, &super::operands())
}
