//! Ranges that are no plain box: lists, one colour of a checkerboard, and counts that lie on the device.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::ranges::{add, add_digits, add_place};
use crate::rig::{Check, Rig, list, noise, scrambled};

cases![
    listed_items,
    reductions_go_by_position_in_a_list,
    each_colour_of_any_box,
    a_colour_reduces_in_row_major_order,
    counts_from_the_device,
    counted_reductions,
    teams_over_each_kind,
    failures_name_the_item,
    launches_over_different_ranges_keep_their_order,
];

/// `count` distinct indices below `3 * count`, in no order.
fn shuffled(count: usize) -> Vec<usize> {
    let mut all = list(3 * count, |index| index);
    all.sort_by_key(|&index| scrambled(index));
    all[..count].to_vec()
}

#[kernel(reduce = Sum)]
fn sum(i: usize, x: &[f64]) -> f64 {
    x[i % x.len()]
}

#[kernel(reduce = Sum)]
fn sum_cells([i, j, k]: [usize; 3], x: &View<f64, 3>) -> f64 {
    x[[i, j, k]]
}

#[kernel(reduce = Sum)]
fn sum_rows(i: usize, team: Team, a: &View<f64, 2>, y: &mut [f64]) -> f64 {
    let total = team.reduce(Sum, a.shape()[1], |j| a[[i, j]]);
    y[i] = total;
    total
}

/// The sum of some numbers in the fixed order, by a launch over a plain range.
fn plain_sum(rig: &Rig, terms: &[f64]) -> isotach::Result<f64> {
    sum(&rig.stream, terms.len(), terms)?.get()
}

fn listed_items(rig: &Rig) -> Check {
    for count in [0, 1, 7, 33, 5000] {
        let (nodes, mut y) = (shuffled(count), rig.stream.zeros(3 * count)?);
        let narrow = rig.stream.upload(&list(count, |k| nodes[k] as u32))?;
        add(&rig.stream, &rig.stream.indices(&nodes)?, 1, &mut y)?;
        add(&rig.stream, &rig.stream.indices(&narrow)?, 2, &mut y)?;
        let mut wanted = vec![0; y.len()];
        nodes.iter().for_each(|&node| wanted[node] = 3);
        rig.expect(format_args!("over {count}, y"), y.to_vec()?, wanted)?;
    }
    let repeated = rig.stream.indices(&[4u32, 9, 4]);
    rig.expect_error(repeated, ErrorKind::InvalidArgument, &["index 4"])
}

fn reductions_go_by_position_in_a_list(rig: &Rig) -> Check {
    let x = list(10_007, noise);
    for (count, base) in [(0, 0), (45, 0), (3000, 0), (600, 1 << 40)] {
        let nodes = Vec::from_iter(shuffled(count).iter().map(|node| node + base));
        let got = sum(&rig.stream, &rig.stream.indices(&nodes)?, &x)?.get()?;
        let wanted = plain_sum(rig, &list(count, |k| x[nodes[k] % x.len()]))?;
        rig.expect(
            format_args!("over {count} from {base}, the sum"),
            got,
            wanted,
        )?;
    }
    Ok(())
}

fn each_colour_of_any_box(rig: &Rig) -> Check {
    let shapes = [[1, 1], [5, 1], [4, 0], [6, 70], [7, 71], [67, 131]];
    for (k, [rows, columns]) in shapes.into_iter().enumerate() {
        for colour in [0, 1, 3] {
            let (down, across) = (k % 2..k % 2 + rows, k % 3..k % 3 + columns);
            let width = across.end + k % 2;
            let mut y = (rig.stream).zeros_nd([down.end, width], Layout::RowMajor)?;
            let board = Checkerboard::new([down.clone(), across.clone()], colour);
            add_place(&rig.stream, board, 1000, 1, &mut y)?;
            let wanted = list(y.len(), |p| {
                let (i, j) = (p / width, p % width);
                let is_item = down.contains(&i) && across.contains(&j) && (i + j) % 2 == colour % 2;
                is_item as u32 * (1 + 1000 * i + j) as u32
            });
            rig.expect(format_args!("over {board:?}, y"), y.to_vec()?, wanted)?;
        }
    }
    let mut y = rig.stream.zeros_nd([2, 3, 2, 5], Layout::ColumnMajor)?;
    add_digits(&rig.stream, Checkerboard::new(y.shape(), 1), &mut y)?;
    let wanted = list(y.len(), |p| {
        let [i, j, k, l] = [p % 2, p / 2 % 3, p / 6 % 2, p / 12].map(|index| index as u32);
        (i + j + k + l) % 2 * (i * 1_000_000 + j * 10_000 + k * 100 + l)
    });
    rig.expect("with four indices, y", y.to_vec()?, wanted)
}

fn a_colour_reduces_in_row_major_order(rig: &Rig) -> Check {
    let cells = list(6 * 9 * 40, noise);
    let x = (rig.stream).upload_nd(&cells, [6, 9, 40], Layout::RowMajor)?;
    for axes in [
        [1..6, 0..9, 1..40],
        [0..6, 1..9, 2..39],
        [0..5, 2..9, 0..40],
        [3..4, 0..1, 0..1],
    ] {
        for colour in [0, 1] {
            let is_item = |p: &usize| {
                let cell = [p / 360, p / 40 % 9, p % 40];
                (axes.iter().zip(&cell)).all(|(axis, index)| axis.contains(index))
                    && cell.iter().sum::<usize>() % 2 == colour
            };
            let terms = Vec::from_iter((0..cells.len()).filter(is_item).map(|p| cells[p]));
            let board = Checkerboard::new(axes.clone(), colour);
            let got = sum_cells(&rig.stream, board, &x)?.get()?;
            let wanted = plain_sum(rig, &terms)?;
            rig.expect(format_args!("over {board:?}, the sum"), got, wanted)?;
        }
    }
    Ok(())
}

#[kernel(reduce = Sum)]
fn count_below(i: usize, limit: usize) -> usize {
    (i < limit) as usize
}

fn counts_from_the_device(rig: &Rig) -> Check {
    let mut y = rig.stream.zeros(20_000)?;
    let counts = [5, 0, 20_000, 33, 4097, 5];
    // Each round is a batch of the same structure.
    for round in counts.chunks(2) {
        for &limit in round {
            let count = count_below(&rig.stream, 20_000, limit)?;
            add(&rig.stream, &count, 1, &mut y)?;
        }
        rig.stream.flush()?;
    }
    let wanted = list(y.len(), |i| {
        counts.iter().filter(|&&count| i < count).count() as u32
    });
    rig.expect("y", y.to_vec()?, wanted)
}

fn counted_reductions(rig: &Rig) -> Check {
    let x = rig.stream.upload(&list(1009, noise))?;
    // The longest are more than any argument suggests.
    for count in [0, 1, 33, 513, 9000, 70_001, 40, 8192, 139_000] {
        let value = rig.stream.value(count)?;
        let got = sum(&rig.stream, &value, &x)?;
        let wanted = sum(&rig.stream, count, &x)?;
        let what = format_args!("over {count}, the sum");
        rig.expect(what, got.get()?, wanted.get()?)?;
    }
    Ok(())
}

fn teams_over_each_kind(rig: &Rig) -> Check {
    let stream = &rig.stream;
    let a = stream.upload_nd(&list(9 * 70, noise), [9, 70], Layout::RowMajor)?;
    let (mut all, mut y) = (stream.zeros(9)?, stream.zeros(9)?);
    sum_rows(stream, 9, &a, &mut all)?;
    let all = all.to_vec()?;
    for (kind, rows) in [&[7, 2, 3][..], &[0, 1, 2, 3], &[1, 3, 5, 7]]
        .iter()
        .enumerate()
    {
        stream.fill(&mut y, 0.0)?;
        let total = match kind {
            0 => sum_rows(stream, &stream.indices::<usize>(rows)?, &a, &mut y)?,
            1 => sum_rows(stream, &stream.value(4)?, &a, &mut y)?,
            _ => sum_rows(stream, Checkerboard::new(9, 1), &a, &mut y)?,
        };
        let wanted = (
            list(9, |i| if rows.contains(&i) { all[i] } else { 0.0 }),
            plain_sum(rig, &list(rows.len(), |k| all[rows[k]]))?,
        );
        let what = format_args!("over {rows:?}, the sums");
        rig.expect(what, (y.to_vec()?, total.get()?), wanted)?;
    }
    Ok(())
}

fn failures_name_the_item(rig: &Rig) -> Check {
    let (stream, kind) = (&rig.stream, ErrorKind::OutOfRange);
    let mut nodes = shuffled(700);
    (nodes[300], nodes[650]) = (9000, 8000);
    let launch = add(
        stream,
        &stream.indices(&nodes)?,
        1,
        &mut stream.zeros(2100)?,
    );
    rig.expect_error(launch, kind, &["at item 9000:", "index 9000"])?;

    let mut y = stream.zeros_nd([9, 40], Layout::RowMajor)?;
    let launch = add_place(stream, Checkerboard::new([2..9, 1..44], 1), 0, 0, &mut y);
    rig.expect_error(launch, kind, &["at item [2, 41]:"])?;

    let x = stream.zeros_nd([2, 3, 5], Layout::RowMajor)?;
    let launch = sum_cells(stream, Checkerboard::new([2, 5, 5], 0), &x);
    rig.expect_error(launch, kind, &["at item [0, 3, 1]:"])?;

    for count in [101, 1 << 20] {
        let launch = add(stream, &stream.value(count)?, 1, &mut stream.zeros(100)?);
        rig.expect_error(launch, kind, &["at item 100:"])?;
    }
    Ok(())
}

#[kernel]
fn stamp(i: usize, mark: u32, x: &[u32], y: &mut [u32]) {
    y[i] = 2 * x[i] + mark;
}

/// The three kinds have as many positions as the plain range, and none overwrites all of its output.
fn launches_over_different_ranges_keep_their_order(rig: &Rig) -> Check {
    let (stream, n) = (&rig.stream, 3000);
    let nodes = shuffled(n);
    let (listed, count) = (stream.indices(&nodes)?, stream.value(n / 2)?);
    let mut wanted = [vec![1; 3 * n], vec![7; 3 * n]];
    let items = [
        nodes,
        list(n, |i| i),
        list(n, |k| 2 * k + 1),
        list(n / 2, |i| i),
    ];
    for (mark, items) in items.iter().enumerate() {
        (items.iter()).for_each(|&i| wanted[1][i] = 2 * wanted[0][i] + mark as u32);
        wanted.swap(0, 1);
    }
    let (mut x, mut y) = (stream.zeros(3 * n)?, stream.zeros(3 * n)?);
    for round in 0..4 {
        stream.fill(&mut x, 1)?;
        stream.fill(&mut y, 7)?;
        stamp(stream, &listed, 0, &x, &mut y)?;
        stamp(stream, n, 1, &y, &mut x)?;
        stamp(stream, Checkerboard::new(2 * n, 1), 2, &x, &mut y)?;
        stamp(stream, &count, 3, &y, &mut x)?;
        let got = [x.to_vec()?, y.to_vec()?];
        rig.expect(
            format_args!("in round {round}, x and y"),
            got,
            wanted.clone(),
        )?;
    }
    Ok(())
}
