//! What an item may write: offsets, strides, neighbours in place, segments, rows and structs of outputs.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::rig::{Check, Rig, list, scrambled};

cases![
    offsets_and_strides,
    a_stride_that_is_overstepped,
    neighbours_of_the_other_colour,
    neighbours_of_the_same_colour,
    neighbours_in_each_kind_of_range,
    ragged_rows,
    starts_that_fall,
    rows_for_helpers,
    a_struct_of_fields,
    strides_and_segments_in_a_team,
];

fn numbers(count: usize) -> Vec<u32> {
    list(count, |k| scrambled(k) as u32 % 1000)
}

const GHOSTS: usize = 2;

#[kernel]
fn place([i, j]: [usize; 2], n: usize, inner: &mut View<u32, 2>, flat: &mut [u32]) {
    inner[[i + 1, j + GHOSTS]] += (10 * i + j) as u32;
    let cell = i * n + j;
    for d in 0..3 {
        flat[3 * cell + d] += inner[[1 + i, GHOSTS + j]] + d as u32;
    }
}

fn offsets_and_strides(rig: &Rig) -> Check {
    let (stream, rows, columns, n) = (&rig.stream, 5, 37, 40);
    let mut wanted = (numbers((rows + 2) * (columns + 4)), numbers(3 * rows * n));
    let (mut inner, mut flat) = (stream.upload(&wanted.0)?, stream.upload(&wanted.1)?);
    place(
        stream,
        [rows, columns],
        n,
        &mut inner.reshape_mut([rows + 2, columns + 4])?,
        &mut flat,
    )?;
    for (i, j) in (0..rows * columns).map(|k| (k / columns, k % columns)) {
        let own = &mut wanted.0[(i + 1) * (columns + 4) + j + GHOSTS];
        *own += (10 * i + j) as u32;
        (0..3).for_each(|d| wanted.1[3 * (i * n + j) + d] += *own + d as u32);
    }
    rig.expect("outputs", (inner.to_vec()?, flat.to_vec()?), wanted)
}

fn a_stride_that_is_overstepped(rig: &Rig) -> Check {
    let fails = |items, n, phrases: &[&str]| {
        let mut inner = rig.stream.zeros_nd([8, 44], Layout::RowMajor)?;
        let launch = place(
            &rig.stream,
            items,
            n,
            &mut inner,
            &mut rig.stream.zeros(999)?,
        );
        rig.expect_error(launch, ErrorKind::OutOfRange, phrases)
    };
    fails(
        [0..3, 0..37],
        33,
        &[
            "item [0, 33]",
            "its stride is 33, and what stands beside that is 33",
        ],
    )?;
    fails([0..3, 0..37], 0, &["item [0, 0]", "its stride is 0"])?;
    // Row 4 would wrap round to row 0.
    fails(
        [4..5, 0..37],
        1 << 62,
        &["item [4, 0]", "`flat[3 * cell + d]` overflows"],
    )
}

#[kernel(in_place)]
fn relax([i, j]: [usize; 2], u: &mut View<u32, 2>) {
    u[[i, j]] = (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]].max(u[[i, j + 1]]) + u[[i, j]]) / 4;
}

fn neighbours_of_the_other_colour(rig: &Rig) -> Check {
    for (rows, n) in [(9, 38), (6, 41)] {
        let mut wanted = numbers(rows * n);
        let mut u = rig.stream.upload(&wanted)?;
        for colour in [0, 1, 0, 1] {
            let cells = Checkerboard::new([1..rows - 1, 1..n - 1], colour);
            relax(&rig.stream, cells, &mut u.reshape_mut([rows, n])?)?;
            let is_item =
                |k: &usize| (1..n - 1).contains(&(k % n)) && (k / n + k % n) % 2 == colour;
            for k in (n..(rows - 1) * n).filter(is_item) {
                let w = &mut wanted;
                w[k] = (w[k - n] + w[k + n] + w[k - 1].max(w[k + 1]) + w[k]) / 4;
            }
        }
        rig.expect("u", u.to_vec()?, wanted)?;
        let launch = relax(
            &rig.stream,
            [2..3, 5..n - 1],
            &mut u.reshape_mut([rows, n])?,
        );
        rig.expect_error(
            launch,
            ErrorKind::Race,
            &["item [2, 5]", "`u[[i, j + 1]]` reads what another item"],
        )?;
    }
    Ok(())
}

/// Adds the cell that lies some way off on a torus, whose rows of `n` cells lie end to end.
#[kernel(in_place)]
fn add_from(
    [i, j]: [usize; 2],
    [rows, n]: [usize; 2],
    by: [usize; 2],
    stride: usize,
    u: &mut [u32],
) {
    u[i * stride + j] += u[(i + by[0]) % rows * n + (j + by[1]) % n];
}

fn neighbours_of_the_same_colour(rig: &Rig) -> Check {
    let run = |shape: [usize; 2], by, stride| {
        let mut u = numbers(shape[0] * shape[1]);
        add_from(
            &rig.stream,
            Checkerboard::new(shape, 0),
            shape,
            by,
            stride,
            &mut u,
        )
        .map(|()| u)
    };
    let start = numbers(4 * 38);
    let wanted = list(start.len(), |k| match (k / 38 + k % 38) % 2 {
        0 => start[k] + start[(k + 38) % start.len()],
        _ => start[k],
    });
    rig.expect("on an even torus, u", run([4, 38], [1, 0], 38)?, wanted)?;
    // An odd extent wraps round to the same colour, and a diagonal keeps it.
    for (shape, by, item) in [
        ([5, 38], [1, 0], "item [4, 0]"),
        ([4, 37], [0, 1], "item [0, 36]"),
        ([4, 38], [1, 1], "item [0, 0]"),
    ] {
        rig.expect_error(run(shape, by, shape[1]), ErrorKind::Race, &[item])?;
    }
    // To find the owner of what it reads, an item divides by the stride before that is checked.
    rig.expect_error(
        run([4, 38], [0, 0], 0),
        ErrorKind::OutOfRange,
        &["item [0, 0]", "its stride is 0"],
    )
}

/// Item `i` owns elements `2 * i + 2` and `2 * i + 3`.
#[kernel(in_place)]
fn follow(i: usize, from: &[u32], y: &mut [u32]) {
    let found = y[from[i] as usize];
    y[2 * (i + 1)] = found + 1;
    y[2 * (i + 1) + 1] = found + 2;
}

/// Has each item read its own element or one that no item owns, and then one item read another's.
fn expect_following(rig: &Rig, range: impl IntoRange<1> + Clone, items: &[usize]) -> Check {
    let is_free = |element: &usize| !items.contains(&(element / 2).wrapping_sub(1));
    let (start, free) = (numbers(202), Vec::from_iter((0..202).filter(is_free)));
    let mut from = list(100, |i| if i % 3 == 0 { 2 * i + 3 } else { free[i * 7 % free.len()] } as u32);
    let (mut y, mut wanted) = (rig.stream.upload(&start)?, start.clone());
    follow(&rig.stream, range.clone(), &from, &mut y)?;
    for &i in items {
        (wanted[2 * i + 2], wanted[2 * i + 3]) =
            (start[from[i] as usize] + 1, start[from[i] as usize] + 2);
    }
    rig.expect("y", y.to_vec()?, wanted)?;
    for owner in [items[0], items[items.len() - 1]] {
        from[items[20]] = 2 * owner as u32 + 3;
        let launch = follow(
            &rig.stream,
            range.clone(),
            &from,
            &mut rig.stream.upload(&start)?,
        );
        rig.expect_error(launch, ErrorKind::Race, &[&format!("item {}:", items[20])])?;
    }
    Ok(())
}

fn neighbours_in_each_kind_of_range(rig: &Rig) -> Check {
    expect_following(rig, 10..77, &Vec::from_iter(10..77))?;
    let listed = list(40, |k| k * 37 % 100);
    expect_following(rig, &rig.stream.indices(&listed)?, &listed)?;
    expect_following(rig, &rig.stream.value(45usize)?, &Vec::from_iter(0..45))?;
    expect_following(rig, Checkerboard::new(10..90, 1), &list(40, |k| 11 + 2 * k))
}

#[portable]
fn accumulate(row: &mut [u32]) {
    for k in 1..row.len() {
        row[k] += row[k - 1];
    }
}

#[portable]
fn total(row: &[u32]) -> u32 {
    row.iter().sum()
}

#[kernel]
fn fill_runs(i: usize, given: &Segments<u32>, runs: &mut Segments<u32>) {
    for k in 0..runs[i].len() {
        runs[i][k] += given[i][k] + total(&given[given.len() - 1 - i]);
    }
    accumulate(&mut runs[i]);
}

/// The starts of rows of many lengths, which leave some elements out at each end.
fn starts(rows: usize) -> Vec<u32> {
    let mut starts = vec![3];
    (0..rows).for_each(|row| starts.push(starts[row] + (row * row % 23) as u32));
    starts
}

fn ragged_rows(rig: &Rig) -> Check {
    let (stream, rows) = (&rig.stream, 70);
    let starts = starts(rows);
    let given = numbers(starts[rows] as usize + 2);
    let (input, mut values, mut wanted) = (
        stream.upload(&given)?,
        stream.upload(&given)?,
        given.clone(),
    );
    let wide = Vec::from_iter(starts.iter().map(|&start| start as usize));
    let (input, mut runs) = (
        input.segments(&wide)?,
        values.segments_mut(&stream.upload(&starts)?)?,
    );
    fill_runs(stream, rows, &input, &mut runs)?;
    for i in 0..rows {
        let (row, other) = (
            wide[i]..wide[i + 1],
            total(&given[wide[rows - 1 - i]..wide[rows - i]]),
        );
        row.clone().for_each(|k| wanted[k] += given[k] + other);
        accumulate(&mut wanted[row]);
    }
    rig.expect("values", values.to_vec()?, wanted)?;
    let launch = fill_runs(stream, rows + 1, &input, &mut values.segments_mut(&starts)?);
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["item 70", "`runs`, of length 70"],
    )
}

fn starts_that_fall(rig: &Rig) -> Check {
    let mut values = rig.stream.zeros::<u32>(10)?;
    for (starts, phrase) in [
        (&[0u32, 4, 3, 10][..], "row 1 would run from 4 back to 3"),
        (&[0, 4, 11], "is 11, which is past the end"),
        (&[], "were given none"),
    ] {
        rig.expect_error(
            values.segments_mut(starts),
            ErrorKind::InvalidArgument,
            &[phrase],
        )?;
    }
    rig.expect("rows", values.segments(&[10u32])?.len(), 0)
}

#[portable]
fn corner(block: &View<u32, 2>) -> u32 {
    block[[0, 0]]
}

#[portable]
fn sweep(block: &mut View<u32, 2>, by: &View<u32, 1>) {
    for k in 0..block.shape()[0] {
        block[[k, 0]] += corner(block) + by[k];
        accumulate(block.row_mut(k));
    }
}

#[kernel]
fn sweep_blocks(i: usize, by: &View<u32, 2>, blocks: &mut View<u32, 3>) {
    sweep(blocks.row_mut(i + 1), by.row(i % 2));
}

#[kernel]
fn sweep_tiles(i: usize, tiles: &mut View<u32, 2>) {
    accumulate(tiles.row_mut(i));
}

fn rows_for_helpers(rig: &Rig) -> Check {
    let (stream, by, mut wanted) = (&rig.stream, numbers(6), numbers(38 * 12));
    let (weights, mut blocks) = (stream.upload(&by)?, stream.upload(&wanted)?);
    sweep_blocks(
        stream,
        37,
        &weights.reshape([2, 3])?,
        &mut blocks.reshape_mut([38, 3, 4])?,
    )?;
    for (i, block) in wanted.chunks_mut(12).skip(1).enumerate() {
        for k in 0..3 {
            block[4 * k] += block[0] + by[i % 2 * 3 + k];
            accumulate(&mut block[4 * k..][..4]);
        }
    }
    // The last tile is clipped, and what follows it must stay as it is.
    sweep_tiles(stream, 15, &mut blocks.slice_mut(..100)?.tiles_mut([7])?)?;
    wanted[..100].chunks_mut(7).for_each(accumulate);
    rig.expect("blocks", blocks.to_vec()?, wanted)?;
    let launch = sweep_blocks(
        stream,
        2,
        &weights.reshape([1, 6])?,
        &mut blocks.reshape_mut([38, 3, 4])?,
    );
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["item 1", "argument `by`", "writes.rs"],
    )
}

#[portable]
struct Domain<'a> {
    x: &'a mut [u32],
    pairs: &'a mut View<u32, 2>,
    v: &'a [u32],
    count: &'a [Atomic<u32>],
    step: u32,
}

#[kernel]
fn advance(i: usize, d: &mut Domain) {
    d.x[i] += d.step * d.v[d.v.len() - 1 - i].min(500);
    d.pairs[[0, i]] = d.x[i] + d.v[2 * (i / 2)];
    d.count[i % 2].fetch_add(1);
}

fn a_struct_of_fields(rig: &Rig) -> Check {
    let (stream, n) = (&rig.stream, 75);
    let given = numbers(n);
    let (mut x, v, mut count) = (stream.upload(&given)?, stream.upload(&given)?, [0; 2]);
    let mut pairs = stream.zeros_nd([2, n], Layout::RowMajor)?;
    advance(
        stream,
        n,
        Domain::bind(&mut x, &mut pairs, &v, &mut count, 1),
    )?;
    {
        let mut domain = Domain::bind(&mut x, &mut pairs, &v, &mut count, 2);
        advance(stream, n, &mut domain)?;
        advance(stream, n, &mut domain)?;
    }
    let wanted = list(n, |i| given[i] + 5 * given[n - 1 - i].min(500));
    let first = list(2 * n, |i| {
        wanted.get(i).map_or(0, |x| x + given[2 * (i / 2)])
    });
    rig.expect(
        "fields",
        (x.to_vec()?, pairs.to_vec()?, count),
        (wanted, first, [114, 111]),
    )
}

#[kernel]
fn spread(t: usize, team: Team, n: usize, runs: &mut Segments<u32>, flat: &mut [u32]) {
    let run = &mut runs[t];
    team.for_each(run.len(), |j| run[j] += j as u32);
    team.for_each(runs[t].len(), |j| {
        flat[t * n + 2 * j] = runs[t][j];
        flat[t * n + 2 * j + 1] = runs[t][runs[t].len() - 1 - j];
    });
}

fn strides_and_segments_in_a_team(rig: &Rig) -> Check {
    let (stream, rows, n) = (&rig.stream, 12, 40);
    let starts = starts(rows);
    let mut wanted = (numbers(starts[rows] as usize), vec![0; rows * n]);
    let (mut values, mut flat) = (stream.upload(&wanted.0)?, stream.upload(&wanted.1)?);
    spread(
        stream,
        rows,
        n,
        &mut values.segments_mut(&starts)?,
        &mut flat,
    )?;
    for t in 0..rows {
        let run = &mut wanted.0[starts[t] as usize..starts[t + 1] as usize];
        (0..).zip(run.iter_mut()).for_each(|(j, x)| *x += j);
        for j in 0..run.len() {
            (wanted.1[t * n + 2 * j], wanted.1[t * n + 2 * j + 1]) =
                (run[j], run[run.len() - 1 - j]);
        }
    }
    rig.expect("outputs", (values.to_vec()?, flat.to_vec()?), wanted)?;
    let launch = spread(
        stream,
        rows,
        30,
        &mut values.segments_mut(&starts)?,
        &mut flat,
    );
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["item 4", "its stride is 30"],
    )
}
