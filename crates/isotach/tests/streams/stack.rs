//! Kernels with large local arrays, launched from a thread with a small stack.

use isotach::prelude::*;

use crate::on_each_device;

const LEN: usize = 4096;

#[kernel]
#[allow(clippy::needless_range_loop)]
fn look_back(i: usize, y: &mut [f64]) {
    let mut table = [0.0f64; LEN];
    for k in 0..LEN {
        table[k] = (i + k) as f64;
    }
    y[i] = table[LEN - 1 - i];
}

#[kernel(reduce = Sum)]
fn histogram(i: usize) -> [u64; LEN / 2] {
    let mut counts = [0; LEN / 2];
    counts[i % 7] = 1;
    counts
}

#[portable]
#[allow(clippy::needless_range_loop)]
fn scan_table<const N: usize>(i: usize) -> f64 {
    let mut table = [0.0f64; N];
    for k in 0..N {
        table[k] = (i + k) as f64;
    }
    table[N - 1 - i]
}

#[kernel(reduce = Sum)]
fn scan_tables<const N: usize>(i: usize) -> f64 {
    scan_table::<N>(i)
}

/// Its IR has no array, and no statement at all.
#[kernel(reduce = Sum)]
fn constant_table(_: usize) -> f64 {
    let _table = [2.0; 300_000];
    2.0
}

/// Counts the primes below `N`, and one more if `flags` has item `i`'s set.
#[kernel(reduce = Sum)]
#[allow(clippy::needless_range_loop)]
fn sieve<const N: usize>(i: usize, flags: [bool; 2000]) -> u64 {
    let (mut is_composite, mut primes) = ([false; N], 0);
    for k in 2..N {
        if !is_composite[k] {
            primes += 1;
            for multiple in (k * k..N).step_by(k) {
                is_composite[multiple] = true;
            }
        }
    }
    primes + flags[i] as u64
}

#[kernel]
fn team_histogram(i: usize, team: Team, y: &mut [u64]) {
    y[i] = team.reduce(Sum, 3, |j| [j as u64; LEN])[i];
}

fn on_a_small_stack(test: fn(&Stream) -> Result<()>) {
    let on_the_host = move |stream: &Stream| match stream.device().info().shares_host_memory {
        true => test(stream),
        false => Ok(()),
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    let thread = thread.spawn(move || on_each_device(on_the_host));
    thread.unwrap().join().unwrap();
}

#[test]
fn a_large_local_array_fits() {
    on_a_small_stack(|stream| {
        let mut y = [0.0; 70];
        look_back(stream, y.len(), &mut y)?;
        assert_eq!(y, [(LEN - 1) as f64; 70]);
        Ok(())
    });
}

#[test]
fn a_large_array_can_be_summed() {
    on_a_small_stack(|stream| {
        let counts = histogram(stream, 70)?.get()?;
        assert_eq!(counts[..8], [10, 10, 10, 10, 10, 10, 10, 0]);
        Ok(())
    });
}

#[test]
fn an_array_that_is_larger_than_any_threads_stack_fits() {
    on_a_small_stack(|stream| {
        assert_eq!(scan_tables::<100_000>(stream, 8)?.get()?, 8.0 * 99_999.0);
        assert_eq!(constant_table(stream, 8)?.get()?, 16.0);
        Ok(())
    });
}

#[test]
fn a_long_array_of_bools_is_indexed_in_one_step() -> Result<()> {
    let flags = std::array::from_fn(|k| k == 1);
    for name in ["cpu", "interpreter"] {
        let stream = Device::open(name)?.stream();
        assert_eq!(sieve::<50_000>(&stream, 2, flags)?.get()?, 2 * 5133 + 1);
    }
    Ok(())
}

#[test]
fn a_team_can_sum_a_large_array() {
    on_a_small_stack(|stream| {
        let mut y = [0; 4];
        team_histogram(stream, 4, &mut y)?;
        assert_eq!(y, [3; 4]);
        Ok(())
    });
}

#[test]
fn a_portable_function_needs_no_more_stack_on_the_host_than_plain_rust() {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    let found = thread.spawn(|| scan_table::<100_000>(3)).unwrap();
    assert_eq!(found.join().unwrap(), 99_999.0);
}

/// A kernel that gives the first of the steps that its item is below, by one `if` inside another.
macro_rules! staircase {
    ($($step:literal)*) => {
        #[kernel]
        fn staircase(i: usize, x: &[u32], y: &mut [u32]) {
            y[i] = $(if i < $step { x[$step] } else)* { 0 };
        }
    };
}

#[test]
fn deep_branches_are_compiled_from_a_small_stack() {
    staircase!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60
    );
    let run = || {
        let (x, mut y): (Vec<u32>, _) = ((0..=60).collect(), [0; 60]);
        for (name, options) in isotach::DeviceOptions::new().threads(1).in_each_cpu_form() {
            let stream = Device::open_with("cpu", &options).unwrap().stream();
            staircase(&stream, 60, &x, &mut y).unwrap();
            assert_eq!(y[..], x[1..], "{name}");
        }
    };
    let small = std::thread::Builder::new().stack_size(256 << 10);
    small.spawn(run).unwrap().join().unwrap();
}
