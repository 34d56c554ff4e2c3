//! What a failed or skipped launch should have written fails every read until it is written afresh.

use std::ops::Range;

use isotach::ErrorKind::{Assertion, OutOfRange};
use isotach::prelude::*;

use super::checks::Random;
use super::kernels::{bump, fail_from, mix, mix_grid, scatter, sum};
use super::{assert_error, counting, on_each_device};

#[kernel]
fn set(i: usize, value: u64, y: &mut [u64]) {
    y[i] = value;
}

#[kernel]
fn shift(i: usize, x: &[u64], y: &mut [u64]) {
    y[i] = x[i + 1];
}

#[kernel]
fn set_first(i: usize, y: &mut [(u32, u32)]) {
    y[i].0 = 1 / i as u32;
}

#[kernel]
fn copy_grid([i, j]: [usize; 2], fails: bool, x: &View<u64, 2>, y: &mut View<u64, 2>) {
    assert!(!fails);
    y[[i, j]] = x[[i, j]];
}

#[kernel]
fn set_tiles([a, b, i, j]: [usize; 4], fails: bool, y: &mut View<u64, 4>) {
    assert!(!fails);
    y[[a, b, i, j]] = 1;
}

#[kernel]
fn deposit_each(i: usize, x: &[u64], sums: Deposit<f64>) {
    sums.add(0, x[i] as f64);
}

/// Four elements whose error has been reported.
fn spoiled(stream: &Stream) -> Result<Buffer<u64>> {
    let mut y = stream.zeros(4)?;
    let outcome = fail_from(stream, 4, 2, &mut y).and_then(|()| stream.wait());
    assert_error(outcome, Assertion, &["item 2"]);
    Ok(y)
}

#[track_caller]
fn assert_spoiled<T>(read: Result<T>) {
    assert_error(read, Assertion, &["item 2"]);
}

#[test]
fn taking_the_error_on_one_stream_does_not_hide_it_from_another() {
    on_each_device(|a| {
        let b = a.device().stream();
        let (x, mut y) = (a.upload(&[1; 4])?, a.zeros(4)?);
        shift(a, 4, &x, &mut y)?;
        let (total, sound) = (sum(&b, 4, &y)?, sum(&b, 4, &x)?);
        let error = assert_error(a.wait(), OutOfRange, &["item 3"]);
        assert_eq!(sound.get()?, 4);
        assert_eq!(b.wait(), Err(error.clone()));
        for _ in 0..2 {
            assert_eq!(total.get(), Err(error.clone()));
            assert_eq!(y.to_vec(), Err(error.clone()));
        }
        a.wait().and(b.wait())
    });
}

#[test]
fn a_launch_that_was_skipped_for_another_threads_failure_is_not_read() {
    on_each_device(|shared| {
        let (mut theirs, mut mine) = (shared.zeros(4)?, shared.zeros(4)?);
        std::thread::scope(|scope| {
            let failing = scope.spawn(|| fail_from(shared, 4, 2, &mut theirs));
            failing.join().unwrap()?;
            set(shared, 4, 7, &mut mine)?;
            assert_spoiled(scope.spawn(|| shared.wait()).join().unwrap());
            shared.wait()
        })?;
        assert_spoiled(mine.to_vec());
        set(shared, 4, 7, &mut mine)?;
        assert_eq!(mine.to_vec()?, [7; 4]);
        Ok(())
    });
}

#[test]
fn whatever_is_computed_from_spoiled_data_is_spoiled() {
    type Compute = fn(&Stream, &Buffer<u64>, &mut Buffer<u64>) -> Result<()>;
    let computations: [Compute; 7] = [
        |stream, x, y| shift(stream, 3, x, y),
        |stream, x, y| stream.copy(x, y),
        |stream, x, y| scatter(stream, 4, x, y),
        |stream, x, y| set(stream, 4, &sum(stream, 4, x)?, y),
        |stream, x, y| stream.scan(Sum, x, y).map(drop),
        |stream, x, y| stream.inclusive_scan(Max, x, y).map(drop),
        |stream, x, y| {
            stream.copy(x, y)?;
            stream.scan_in_place(Sum, y).map(drop)
        },
    ];
    on_each_device(|stream| {
        let (other, x) = (stream.device().stream(), spoiled(stream)?);
        for compute in computations {
            let mut y = other.zeros(4)?;
            compute(&other, &x, &mut y)?;
            assert_spoiled(other.wait());
            assert_spoiled(y.download(&mut [0; 4]));
            compute(&other, &other.upload(&counting(4))?, &mut other.zeros(4)?)?;
            other.wait()?;
        }
        let mut sums = other.zeros::<f64>(1)?;
        deposit_each(&other, 4, &x, &mut sums.deposit(1.0)?)?;
        assert_spoiled(other.wait());
        assert_spoiled(sums.to_vec());
        Ok(())
    });
}

#[test]
fn a_deposit_whose_launch_has_returned_its_error_spoils_the_buffer_and_reports_no_more() {
    on_each_device(|stream| {
        let mut sums = stream.zeros::<f64>(1)?;
        let failed = deposit_each(stream, 3, &[1; 2], &mut sums.deposit(1.0)?);
        assert_error(failed, OutOfRange, &["item 2"]);
        stream.wait()?;
        assert_error(sums.to_vec(), OutOfRange, &["item 2"]);
        Ok(())
    });
}

#[test]
fn no_launch_reads_spoiled_data_and_host_slices_are_not_tracked() {
    on_each_device(|stream| {
        let (x, mut host) = (spoiled(stream)?, [5; 4]);
        assert_spoiled(mix(stream, 4, 1, &x, &mut host));
        assert_spoiled(stream.copy(&x, &mut host));
        assert_spoiled(mix(stream, 4, 1, &host, &mut spoiled(stream)?));
        assert_eq!(sum(stream, 4, &host)?.get()?, 20);
        stream.wait()
    });
}

#[test]
fn a_fill_a_copy_or_a_write_only_launch_clears_what_it_is_given() {
    type Write = fn(&Stream, &mut isotach::PartMut<'_, u64>) -> Result<()>;
    let writes: [Write; 7] = [
        |stream, y| stream.fill(y, 1),
        |stream, y| stream.copy(&[1; 2], y),
        |stream, y| stream.copy(&stream.zeros(2)?, y),
        |stream, y| set(stream, 1, 1, y),
        |stream, y| set(stream, 0, 1, y),
        |stream, y| stream.scan(Sum, &[1; 2], y).map(drop),
        |stream, y| stream.scan(Max, &[1; 2], y).map(drop),
    ];
    on_each_device(|stream| {
        for write in writes {
            let mut y = spoiled(stream)?;
            write(stream, &mut y.slice_mut(..2)?)?;
            y.slice(..2)?.to_vec()?;
            assert_spoiled(y.slice(1..3)?.to_vec());
            write(&stream.device().stream(), &mut y.slice_mut(2..)?)?;
            y.to_vec()?;
        }
        stream.wait()
    });
}

#[test]
fn a_launch_that_keeps_some_of_an_element_clears_nothing() {
    on_each_device(|stream| {
        let mut y = spoiled(stream)?;
        bump(stream, 4, 1, &mut y)?;
        assert_spoiled(y.to_vec());
        stream.scan_in_place(Sum, &mut y)?;
        assert_spoiled(y.to_vec());
        let mut pairs = stream.zeros::<(u32, u32)>(3)?;
        set_first(stream, 3, &mut pairs)?;
        let error = stream.wait().unwrap_err();
        set_first(stream, 1..3, &mut pairs)?;
        assert_eq!(pairs.to_vec(), Err(error));
        Ok(())
    });
}

#[test]
fn a_write_only_launch_clears_nothing_before_the_error_is_reported() {
    on_each_device(|stream| {
        let (other, mut y) = (stream.device().stream(), stream.zeros(4)?);
        fail_from(stream, 4, 2, &mut y)?;
        set(&other, 1, 1, &mut y)?;
        assert_spoiled(stream.wait());
        assert_spoiled(y.to_vec());
        other.wait()
    });
}

#[test]
fn ragged_tiles_spoil_only_the_part_that_they_were_cut_from() {
    on_each_device(|stream| {
        let mut y = stream.zeros_nd::<u64, 2>([6, 7], Layout::RowMajor)?;
        let mut part = y.slice_mut([1..4, 1..6])?;
        set_tiles(stream, [1; 4], true, &mut part.tiles_mut([2, 3])?)?;
        assert_error(stream.wait(), Assertion, &[]);
        for (i, j) in (0..42).map(|k| (k / 7, k % 7)) {
            let is_inside = (1..4).contains(&i) && (1..6).contains(&j);
            assert_eq!(y.slice([i..i + 1, j..j + 1])?.to_vec().is_err(), is_inside);
        }
        Ok(())
    });
}

#[test]
fn memory_that_is_used_again_is_not_spoiled() {
    on_each_device(|stream| {
        for _ in 0..3 {
            let y = spoiled(stream)?;
            assert_spoiled(sum(stream, 4, &y)?.get());
            drop(y);
            let again = stream.upload(&counting(4))?;
            assert_eq!(sum(stream, 4, &again)?.get()?, 6);
        }
        stream.wait()
    });
}

const SIDE: usize = 4;

type Rectangle = [Range<usize>; 2];

fn places([rows, columns]: &Rectangle) -> Vec<usize> {
    let row = |i| columns.clone().map(move |j| i * SIDE + j);
    rows.clone().flat_map(row).collect()
}

/// Works on random rectangles of three grids, beside a model in which a spoiled element is `None`.
/// Returns how many reads succeeded and how many failed.
fn compare_with_model(device: &Device, seed: u64) -> Result<[usize; 2]> {
    let (mut random, streams) = (Random(seed), [device.stream(), device.stream()]);
    let layouts = [Layout::RowMajor, Layout::RowMajor, Layout::ColumnMajor];
    let mut grids = layouts.map(|layout| streams[0].zeros_nd([SIDE; 2], layout).unwrap());
    let (mut models, mut reads) = ([[Some(0u64); SIDE * SIDE]; 3], [0; 2]);
    for step in 0..60 {
        let shape = [0; 2].map(|_| 1 + random.below(SIDE - 1));
        let [from, to] = [0; 2].map(|_| {
            shape.map(|extent| {
                let start = random.below(SIDE - extent + 1);
                start..start + extent
            })
        });
        let (stream, target) = (&streams[random.below(2)], random.below(3));
        let source = (target + 1 + random.below(2)) % 3;
        let held = |grid: usize, rectangle: &Rectangle| -> Option<Vec<u64>> {
            places(rectangle).iter().map(|&p| models[grid][p]).collect()
        };
        let (input, old) = (held(source, &from), held(target, &to));
        let [x, y] = grids.get_disjoint_mut([source, target]).unwrap();
        let (x, mut y) = (x.slice(from)?, y.slice_mut(to.clone())?);
        let new = match random.below(8) {
            0 => {
                copy_grid(stream, shape, true, &x, &mut y)?;
                assert_error(stream.wait(), Assertion, &[]);
                None
            }
            1 => stream
                .fill(&mut y, step)
                .map(|()| Some(vec![step; y.len()]))?,
            2 => stream.copy(&x, &mut y).map(|()| input)?,
            3 => copy_grid(stream, shape, false, &x, &mut y).map(|()| input)?,
            4 => {
                mix_grid(stream, shape, &x, &mut y)?;
                let mixed = |(x, y): (&u64, u64)| y.wrapping_mul(3).wrapping_add(*x);
                (input.zip(old)).map(|(x, y)| x.iter().zip(y).map(mixed).collect())
            }
            _ => {
                let in_rows = |found: Vec<u64>| match layouts[target] {
                    Layout::RowMajor => found,
                    _ => (0..found.len())
                        .map(|k| found[k % shape[1] * shape[0] + k / shape[1]])
                        .collect(),
                };
                let found = y.to_vec().ok().map(in_rows);
                assert_eq!(found, old, "seed {seed}, step {step}, on {device}");
                reads[usize::from(old.is_none())] += 1;
                continue;
            }
        };
        for (k, place) in places(&to).into_iter().enumerate() {
            models[target][place] = new.as_ref().map(|new| new[k]);
        }
    }
    Ok(reads)
}

#[test]
fn a_read_fails_exactly_if_a_model_says_that_an_element_is_spoiled() {
    on_each_device(|stream| {
        let (mut sound, mut failed) = (0, 0);
        for seed in 0..30 {
            let reads = compare_with_model(stream.device(), seed)?;
            (sound, failed) = (sound + reads[0], failed + reads[1]);
        }
        assert!(sound > 100 && failed > 100, "{sound} and {failed}");
        Ok(())
    });
}
