//! Every item of a range runs exactly once, and no other does.

use isotach::prelude::*;

use crate::Shortfall;
use crate::order::lengths;
use crate::rig::{Check, Rig, list};

cases![
    empty_ranges,
    every_length_and_offset,
    rectangles_in_each_layout,
    four_indices,
    indices_past_32_bits;
    large: sums_over_a_million_items, more_items_than_groups, more_items_than_32_bits_count,
];

#[kernel]
pub fn add(i: usize, amount: u32, y: &mut [u32]) {
    y[i] += amount;
}

#[kernel]
pub fn add_place([i, j]: [usize; 2], row: u32, column: u32, y: &mut View<u32, 2>) {
    y[[i, j]] += 1 + row * i as u32 + column * j as u32;
}

#[kernel]
pub fn add_digits([i, j, k, l]: [usize; 4], y: &mut View<u32, 4>) {
    y[[i, j, k, l]] += (((i * 100 + j) * 100 + k) * 100 + l) as u32;
}

#[kernel(reduce = (Sum, Sum, Sum))]
fn sums(i: usize, n: u64) -> (u64, u64, u64) {
    (1, i as u64 + 1, n - i as u64)
}

fn sums_of(rig: &Rig, range: std::ops::Range<usize>) -> isotach::Result<(u64, u64, u64)> {
    let (count, up, down) = sums(&rig.stream, range.clone(), range.end as u64)?;
    Ok((count.get()?, up.get()?, down.get()?))
}

fn empty_ranges(rig: &Rig) -> Check {
    let stream = &rig.stream;
    let (mut none, mut some) = (stream.zeros(0)?, stream.zeros(9)?);
    add(stream, 0, 1, &mut none)?;
    add(stream, 5..5, 1, &mut some)?;
    for shape in [[0, 5], [5, 0]] {
        add_place(stream, shape, 1, 1, &mut some.reshape_mut([3, 3])?)?;
        add_place(
            stream,
            shape,
            1,
            1,
            &mut stream.zeros_nd(shape, Layout::RowMajor)?,
        )?;
    }
    rig.expect(
        "the buffers",
        (none.to_vec()?, some.to_vec()?),
        (vec![], vec![0; 9]),
    )
}

fn every_length_and_offset(rig: &Rig) -> Check {
    for n in lengths() {
        let start = n % 7 * 5;
        let mut y = rig.stream.zeros(start + n + 40)?;
        add(&rig.stream, start..start + n, 3, &mut y)?;
        let wanted = list(y.len(), |i| 3 * (start..start + n).contains(&i) as u32);
        rig.expect(
            format_args!("over {n} from {start}, y"),
            y.to_vec()?,
            wanted,
        )?;
    }
    Ok(())
}

fn rectangles_in_each_layout(rig: &Rig) -> Check {
    for [rows, columns] in [[1, 1], [3, 70], [70, 3], [33, 33], [2, 1100], [130, 67]] {
        for (layout, top, left) in [
            (Layout::RowMajor, 0, 0),
            (Layout::RowMajor, 1, 3),
            (Layout::ColumnMajor, 2, 1),
        ] {
            let [height, width] = [top + rows + 1, left + columns + 2];
            let (down, across) = (top..top + rows, left..left + columns);
            let mut y = rig.stream.zeros_nd([height, width], layout)?;
            add_place(
                &rig.stream,
                [down.clone(), across.clone()],
                10_000,
                2,
                &mut y,
            )?;
            let wanted = list(height * width, |p| {
                let by_rows = layout == Layout::RowMajor;
                let (i, j) = if by_rows {
                    (p / width, p % width)
                } else {
                    (p % height, p / height)
                };
                (down.contains(&i) && across.contains(&j)) as u32 * (1 + 10_000 * i + 2 * j) as u32
            });
            rig.expect(
                format_args!("over {down:?} by {across:?} in {layout:?}, y"),
                y.to_vec()?,
                wanted,
            )?;
        }
    }
    Ok(())
}

fn four_indices(rig: &Rig) -> Check {
    let mut y = rig.stream.zeros_nd([3, 4, 5, 41], Layout::RowMajor)?;
    add_digits(&rig.stream, [1..3, 0..4, 2..5, 1..40], &mut y)?;
    let wanted = list(y.len(), |p| {
        let [i, j, k, l] = [p / 820, p / 205 % 4, p / 41 % 5, p % 41].map(|index| index as u32);
        (i >= 1 && k >= 2 && (1..40).contains(&l)) as u32
            * (i * 1_000_000 + j * 10_000 + k * 100 + l)
    });
    rig.expect("y", y.to_vec()?, wanted)
}

fn sums_over_a_million_items(rig: &Rig) -> Check {
    let wanted = (1_000_000, 500_000_500_000, 500_000_500_000);
    rig.expect("the sums", sums_of(rig, 0..1_000_000)?, wanted)
}

fn indices_past_32_bits(rig: &Rig) -> Check {
    for start in [(1 << 32) - 50, (1 << 40) + 3] {
        let wanted = (100, 100 * start as u64 + 5050, 5050);
        rig.expect(
            format_args!("from {start}, the sums"),
            sums_of(rig, start..start + 100)?,
            wanted,
        )?;
    }
    Ok(())
}

fn more_items_than_groups(rig: &Rig) -> Check {
    let n = (1 << 24) + 1;
    let mut line = rig.stream.zeros(n)?;
    add(&rig.stream, n, 1, &mut line)?;
    let mut grid = rig.stream.zeros_nd([2, 1 << 22], Layout::RowMajor)?;
    add_place(&rig.stream, grid.shape(), 0, 0, &mut grid)?;
    let wrong = [line.to_vec()?, grid.to_vec()?].map(|y| y.iter().any(|&y| y != 1));
    rig.expect("whether an element is not 1", wrong, [false; 2])
}

#[kernel(reduce = Sum)]
fn count(_: usize) -> u64 {
    1
}

fn more_items_than_32_bits_count(rig: &Rig) -> Check {
    let device = rig.stream.device();
    // Compiled code is as fast from any build, but x86-64's baseline has none.
    let is_baseline = device
        .info()
        .details
        .iter()
        .any(|(_, fact)| fact == "baseline");
    let is_unoptimised = cfg!(all(debug_assertions, target_arch = "x86_64")) && is_baseline;
    if is_unoptimised || matches!(device.name(), "reference" | "sanitize" | "interpreter") {
        let why = "it needs a device that is made for speed";
        return Err(Shortfall::Skipped(why.to_owned()));
    }
    let n = (1 << 32) + 1;
    rig.expect("the count", count(&rig.stream, n)?.get()?, n as u64)
}
