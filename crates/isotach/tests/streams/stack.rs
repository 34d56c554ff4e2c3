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
