use isotach::Result;
use isotach::prelude::*;

use crate::{assert_error, hash, on_each_device};

#[kernel]
fn scatter<T: Float>(i: usize, values: &[T], sums: &Deposit<T, 1>) {
    sums.add(i % sums.len(), values[i]);
}

#[portable]
fn add_at(grid: &Deposit<f32, 2>, row: usize, column: usize) {
    grid.add([row, column], (10 * row + column) as f32);
}

#[kernel]
fn label([i, j]: [usize; 2], grid: &Deposit<f32, 2>) {
    add_at(grid, i, j);
}

fn total<T: Float>(stream: &Stream, values: &[T], quantum: f64) -> Result<T> {
    let (values, mut sum) = (stream.upload(values)?, stream.zeros::<T>(1)?);
    scatter(stream, values.len(), &values, &mut sum.deposit(quantum)?)?;
    Ok(sum.to_vec()?[0])
}

#[test]
fn sums_are_exact_in_quanta_and_add_to_the_contents() {
    let quantum = 2f64.powi(-40);
    let values: Vec<f64> = (0..20_000)
        .map(|i| f64::from(hash(i)) / 3e9 - 0.7)
        .collect();
    let expected: Vec<f64> = (0..7)
        .map(|bin| {
            let terms = values.iter().skip(bin).step_by(7);
            let quanta: i64 = terms.map(|x| (x / quantum).round_ties_even() as i64).sum();
            0.1 + quanta as f64 * quantum
        })
        .collect();
    on_each_device(|stream| {
        let mut sums = stream.upload(&[0.1; 7])?;
        scatter(stream, values.len(), &values, &mut sums.deposit(quantum)?)?;
        assert_eq!(sums.to_vec()?, expected);

        stream.fill(&mut sums, 0.1)?;
        let mut deposit = sums.deposit(quantum)?;
        scatter(stream, 777..values.len(), &values, &mut deposit)?;
        scatter(&stream.device().stream(), 777, &values, &mut deposit)?;
        drop(deposit);
        assert_eq!(sums.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn layouts_and_parts() {
    on_each_device(|stream| {
        let mut grid = stream.zeros_nd([2, 3], Layout::ColumnMajor)?;
        label(stream, [2, 3], &mut grid.deposit(0.5f32)?)?;
        assert_eq!(grid.to_vec()?, [0.0, 10.0, 1.0, 11.0, 2.0, 12.0]);
        let mut grid = stream.upload_nd(&[1.0; 6], [2, 3], Layout::RowMajor)?;
        label(
            stream,
            [2, 2],
            &mut grid.slice_mut([0..2, 1..3])?.deposit(1e-3)?,
        )?;
        assert_eq!(grid.to_vec()?, [1.0, 1.0, 2.0, 1.0, 11.0, 12.0]);
        let failed = label(stream, [3, 3], &mut grid.deposit(1.0)?).and(stream.wait());
        assert_error(
            failed,
            "index 2 is out of range for axis 0 of `deposit` (argument `grid`)",
        );
        Ok(())
    });
}

#[test]
fn what_fixed_point_cannot_hold_is_an_error() {
    on_each_device(|stream| {
        for quantum in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-320] {
            assert_error(total(stream, &[1.0f64], quantum), "quantum must be");
        }
        for value in [f64::NAN, f64::INFINITY, -1e19, 2f64.powi(63)] {
            assert_error(total(stream, &[1.0, value], 1.0), "a deposited value");
        }
        let large = 2f64.powi(62);
        // Four of them wrap to exactly zero.
        for values in [&[large; 2][..], &[large; 4], &[-large; 3]] {
            assert_error(total(stream, values, 1.0), "too large for 63 bits");
        }
        assert_error(
            total(stream, &[f32::MAX; 2], 1e30),
            "too large for its type",
        );
        let cancelling = [large, large, large, 5.0, -large, -large, -large];
        assert_eq!(total(stream, &cancelling, 1.0)?, 5.0);
        Ok(())
    });
}

#[test]
fn a_total_that_is_too_large_fails_the_next_wait() {
    on_each_device(|stream| {
        let (values, mut sum) = (stream.upload(&[6e18f64; 2])?, stream.zeros(1)?);
        scatter(stream, 2, &values, &mut sum.deposit(1.0)?)?;
        assert_error(stream.wait(), "too large for 63 bits");
        stream.wait()
    });
}
