//! Launches that the CPU runs in the order of their data, or several rows at a time.

use isotach::prelude::*;
use isotach::{DeviceOptions, Result};

/// The CPU in each form, on three threads.
pub fn cpus() -> impl Iterator<Item = (String, Stream)> {
    let forms = DeviceOptions::new()
        .threads(3)
        .in_each_cpu_form()
        .into_iter();
    forms.map(|(name, options)| (name, Device::open_with("cpu", &options).unwrap().stream()))
}

#[kernel]
fn drain([i, j, k]: [usize; 3], flow: &View<i32, 3>, level: &mut View<i32, 3>) {
    level[[i, j, k]] -= flow[[i, j, k]];
    assert!(level[[i, j, k]] >= 0, "it has run dry");
}

#[kernel]
fn mark([i, j, k]: [usize; 3], out: &mut View<i32, 3>) {
    out[[i, j, k]] = (1 + i + j + k) as i32;
}

#[kernel(reduce = Sum)]
fn total(at: [usize; 3], u: &View<i32, 3>) -> f32 {
    1.0 / (1 + u[at]) as f32
}

const SHAPE: [usize; 3] = [70, 30, 20];

/// What a few steps give on column-major data, in which some of these places in memory run dry.
fn steps(stream: &Stream, dry: &[usize]) -> Result<(Vec<i32>, Result<f32, String>)> {
    let mut flow = vec![1; SHAPE.iter().product()];
    dry.iter().for_each(|&at| flow[at] = 1000);
    let flow = stream.upload_nd(&flow, SHAPE, Layout::ColumnMajor)?;
    let zeros = || stream.zeros_nd(SHAPE, Layout::ColumnMajor);
    let (mut level, mut earlier) = (zeros()?, zeros()?);
    let mut run = || {
        mark(stream, SHAPE, &mut earlier)?;
        mark(stream, SHAPE, &mut level)?;
        drain(stream, SHAPE, &flow, &mut level)?;
        total(stream, SHAPE, &level)?.get()
    };
    let outcome = run().map_err(|error| error.to_string());
    Ok((earlier.to_vec()?, outcome))
}

#[test]
fn column_major_data_gives_the_same_results_and_the_same_lowest_failure() -> Result<()> {
    let reference = Device::open("reference")?.stream();
    let everywhere = Vec::from_iter(1..42_000);
    for dry in [
        &[][..],
        &[69, 70 * 29 + 3, 41_933, 41_999],
        &[41_999],
        &everywhere,
    ] {
        let expected = steps(&reference, dry)?;
        assert_eq!(expected.1.is_ok(), dry.is_empty());
        for (name, stream) in cpus() {
            assert_eq!(steps(&stream, dry)?, expected, "{name}");
        }
    }
    Ok(())
}

#[test]
fn a_vast_range_over_column_major_data_fails_at_once() -> Result<()> {
    let error = |stream: &Stream, range: [usize; 3]| {
        let mut out = stream.zeros_nd(SHAPE, Layout::ColumnMajor).unwrap();
        (mark(stream, range, &mut out).and_then(|()| stream.wait()))
            .unwrap_err()
            .to_string()
    };
    let (reference, vast) = (Device::open("reference")?.stream(), 1 << 19);
    for range in [
        [1 << 50, 30, 20],
        [70, 1 << 50, 20],
        [70, 30, 1 << 50],
        [vast; 3],
    ] {
        for (name, stream) in cpus() {
            assert_eq!(error(&stream, range), error(&reference, range), "{name}");
        }
    }
    Ok(())
}

#[kernel]
fn product([i, j]: [usize; 2], a: &View<f64, 2>, b: &View<f64, 2>, c: &mut View<f64, 2>) {
    for k in 0..a.shape()[1] {
        c[[i, j]] += a[[i, k]] * b[[k, j]];
    }
}

#[test]
fn a_product_has_the_same_bits_in_every_layout() -> Result<()> {
    let (rows, inner, columns) = (67, 13, 75);
    let multiply = |stream: &Stream, layouts: usize| {
        let matrix = |bit: usize, shape: [usize; 2]| {
            let numbers = Vec::from_iter((0..shape[0] * shape[1]).map(|k| 1.0 / (k + 1) as f64));
            stream.upload_nd(
                &numbers,
                shape,
                [Layout::RowMajor, Layout::ColumnMajor][layouts >> bit & 1],
            )
        };
        let (a, b, mut c) = (
            matrix(0, [rows, inner])?,
            matrix(1, [inner, columns])?,
            matrix(2, [rows, columns])?,
        );
        product(stream, [rows, columns], &a, &b, &mut c)?;
        c.to_vec()
    };
    let reference = Device::open("reference")?.stream();
    let expected: Vec<_> = (0..8)
        .map(|layouts| multiply(&reference, layouts))
        .collect::<Result<_>>()?;
    for (name, stream) in cpus() {
        for (layouts, expected) in expected.iter().enumerate() {
            assert_eq!(&multiply(&stream, layouts)?, expected, "{name}, {layouts}");
        }
    }
    Ok(())
}
