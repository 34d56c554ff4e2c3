//! Teams: their loops, reductions, scans and scratch.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::order::{Shape, lengths, sum_and_shape};
use crate::rig::{Check, Rig, list, noise};

cases![
    reductions_in_the_fixed_order,
    short_and_empty_rows,
    many_teams_of_narrow_types,
    scans_of_every_length,
    scratch_belongs_to_one_team,
    scratch_that_is_too_large,
    failure_inside_a_loop,
    tiled_transpose,
    atomic_scratch,
    atomic_scratch_of_64_bits,
];

#[kernel]
fn rows(row: usize, team: Team, ends: &[u32], x: &[f32], out: &mut [(f32, u32)]) {
    let (start, end) = (ends[row] as usize, ends[row + 1] as usize);
    out[row] = team.reduce((Sum, Shape), start..end, |j| (x[j], x[j].to_bits()));
}

fn expect_rows(rig: &Rig, lengths: impl Iterator<Item = usize>) -> Check {
    let mut ends = vec![0];
    lengths.for_each(|length| ends.push(ends[ends.len() - 1] + length as u32));
    let count = ends.len() - 1;
    let x = list(ends[count] as usize, |k| noise(k) as f32);
    let mut out = rig.stream.zeros(count)?;
    rows(&rig.stream, count, &ends, &x, &mut out)?;
    let wanted = list(count, |row| {
        sum_and_shape(&x[ends[row] as usize..ends[row + 1] as usize])
    });
    rig.expect("out", out.to_vec()?, wanted)
}

fn reductions_in_the_fixed_order(rig: &Rig) -> Check {
    // Long rows lie beside short ones, and not only at the end.
    expect_rows(rig, lengths().chain((0..40).map(|row| row * row % 5)))
}

fn short_and_empty_rows(rig: &Rig) -> Check {
    expect_rows(rig, 0..0)?;
    expect_rows(rig, [0; 70].into_iter())?;
    expect_rows(rig, (0..500).map(|row| row * row % 11))?;
    for width in 0..7 {
        let x = list(70 * width, |k| noise(k) as f32);
        let mut out = rig.stream.zeros(70)?;
        equal_rows(&rig.stream, 70, width, &x, &mut out)?;
        let wanted = list(70, |row| sum_and_shape(&x[row * width..][..width]).1);
        rig.expect("out", out.to_vec()?, wanted)?;
    }
    Ok(())
}

#[kernel]
fn equal_rows(row: usize, team: Team, width: usize, x: &[f32], out: &mut [u32]) {
    out[row] = team.reduce(Shape, width, |j| x[row * width + j].to_bits());
}

#[kernel(reduce = Sum)]
fn numbered(t: usize, team: Team, width: usize, out: &mut [(u8, i16)]) -> u64 {
    out[t] = team.reduce((Sum, Sum), width, |j| ((t + j) as u8, (1000 * j) as i16));
    t as u64 + 1
}

fn many_teams_of_narrow_types(rig: &Rig) -> Check {
    for (teams, width) in [(0, 1), (100_000, 1), (70, 100)] {
        let mut out = rig.stream.zeros(teams)?;
        let total = numbered(&rig.stream, teams, width, &mut out)?.get()?;
        let below = width * (width - 1) / 2;
        let wanted = list(teams, |t| {
            ((t * width + below) as u8, (1000 * below) as i16)
        });
        rig.expect("the total", total, (teams * (teams + 1) / 2) as u64)?;
        rig.expect("out", out.to_vec()?, wanted)?;
    }
    Ok(())
}

/// Team `t` scans `0..t`, and then each index takes what lies before it from the total.
#[kernel]
fn scans(t: usize, team: Team, after: &mut View<u32, 2>) {
    let total = team.scan(Sum, t, |j| j as u32, |j, before| after[[t, j]] = before);
    team.for_each(t, |j| after[[t, j]] = total - after[[t, j]]);
}

fn scans_of_every_length(rig: &Rig) -> Check {
    let n = 140;
    let mut after = rig.stream.zeros_nd([n, n], Layout::RowMajor)?;
    scans(&rig.stream, n, &mut after)?;
    let wanted = list(n * n, |p| (p % n..p / n).sum::<usize>() as u32);
    rig.expect("after", after.to_vec()?, wanted)
}

#[kernel]
fn reverse(t: usize, team: Team, size: usize, last: usize, out: &mut View<u32, 2>) {
    let mut shared = team.scratch(size, 1000 * t as u32);
    team.for_each(size, |j| shared[j] += j as u32);
    if t.is_multiple_of(3) {
        shared[0] += 500;
    }
    team.for_each(size, |j| out[[t, j]] = shared[last - j]);
}

fn scratch_belongs_to_one_team(rig: &Rig) -> Check {
    for size in [1, 7, 64, 333] {
        let mut out = rig.stream.zeros_nd([64, size], Layout::RowMajor)?;
        reverse(&rig.stream, 64, size, size - 1, &mut out)?;
        let wanted = list(64 * size, |p| {
            let (t, j) = (p / size, size - 1 - p % size);
            (1000 * t + j + 500 * (t % 3 == 0 && j == 0) as usize) as u32
        });
        rig.expect(
            format_args!("with {size} of scratch, out"),
            out.to_vec()?,
            wanted,
        )?;
    }
    Ok(())
}

fn scratch_that_is_too_large(rig: &Rig) -> Check {
    let mut out = rig.stream.zeros_nd([2, 2], Layout::RowMajor)?;
    for size in [1 << 31, 1 << 40, usize::MAX] {
        let launch = reverse(&rig.stream, 2, size, 0, &mut out);
        rig.expect_error(launch, ErrorKind::OutOfMemory, &["`reverse`", "scratch"])?;
    }
    rig.stream.fill(&mut out, 0)?;
    let launch = scans(&rig.stream, 1 << 40..(1 << 40) + 1, &mut out);
    rig.expect_error(launch, ErrorKind::OutOfMemory, &["`scans`", "scratch"])
}

/// A plain loop that writes is left to one of a GPU team's threads.
#[kernel]
fn copy_rows(t: usize, _team: Team, width: usize, x: &[u32], out: &mut View<u32, 2>) {
    for k in 0..width {
        out[[t, k]] = x[t * width + k];
    }
}

fn failure_inside_a_loop(rig: &Rig) -> Check {
    let mut out = rig.stream.zeros_nd([40, 3], Layout::RowMajor)?;
    let launch = copy_rows(&rig.stream, 40, 3, &vec![0; 100], &mut out);
    let words = ["at item 33:", "index 100", "`x`"];
    rig.expect_error(launch, ErrorKind::OutOfRange, &words)?;
    let stream = &rig.stream;
    let mut out = stream.zeros_nd([9, 50], Layout::RowMajor)?;
    let launch = reverse(stream, 3..9, 50, 50, &mut out);
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["at item 3:", "index 50", "`shared`"],
    )?;
    let launch = scans(
        stream,
        40,
        &mut stream.zeros_nd([40, 21], Layout::RowMajor)?,
    );
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["at item 22:", "index 21", "`after`"],
    )?;
    let ends = list(101, |row| 3 * row as u32);
    let launch = rows(stream, 100, &ends, &vec![0.0; 122], &mut stream.zeros(100)?);
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["at item 40:", "index 122", "`x`"],
    )
}

#[kernel]
fn transpose([ti, tj]: [usize; 2], team: Team, a: &View<u32, 2>, out: &mut View<u32, 4>) {
    let [height, width] = [
        (a.shape()[1] - 16 * ti).min(16),
        (a.shape()[0] - 16 * tj).min(16),
    ];
    let mut tile = team.scratch([16, 16], 0u32);
    team.for_each([width, height], |[r, c]| {
        tile[[r, c]] = a[[16 * tj + r, 16 * ti + c]]
    });
    team.for_each([height, width], |[r, c]| out[[ti, tj, r, c]] = tile[[c, r]]);
}

fn tiled_transpose(rig: &Rig) -> Check {
    for [rows, columns] in [[32, 48], [37, 70], [1, 17]] {
        let a = rig.stream.upload_nd(
            &list(rows * columns, |p| p as u32),
            [rows, columns],
            Layout::RowMajor,
        )?;
        let mut out = rig.stream.zeros_nd([columns, rows], Layout::RowMajor)?;
        let tiles = [columns, rows].map(|extent| extent.div_ceil(16));
        transpose(&rig.stream, tiles, &a, &mut out.tiles_mut([16, 16])?)?;
        let wanted = list(rows * columns, |p| (p % rows * columns + p / rows) as u32);
        rig.expect(
            format_args!("of {rows} by {columns}, out"),
            out.to_vec()?,
            wanted,
        )?;
    }
    Ok(())
}

/// Counts a row's numbers by their last digit and finds the least, with scratch of three types.
#[kernel]
fn digits(row: usize, team: Team, x: &View<i32, 2>, out: &mut View<(u32, i32, f32), 2>) {
    let counts = team.atomic_scratch(10, 0u32);
    let least = team.atomic_scratch(10, i32::MAX);
    let halves = team.atomic_scratch(10, 0.0f32);
    team.for_each(x.shape()[1], |j| {
        let digit = x[[row, j]].rem_euclid(10) as usize;
        counts[digit].fetch_add(1);
        least[digit].fetch_min(x[[row, j]]);
        halves[digit].fetch_add(0.5);
    });
    counts[0].fetch_add(1000);
    team.scan(
        Sum,
        10,
        |k| counts[k].load(),
        |k, before| {
            out[[row, k]] = (before, least[k].load(), halves[k].load());
        },
    );
}

fn atomic_scratch(rig: &Rig) -> Check {
    let (rows, width) = (7, 300);
    let x = list(rows * width, |k| (1e4 * noise(k)) as i32);
    let mut out = rig.stream.zeros_nd([rows, 10], Layout::RowMajor)?;
    digits(
        &rig.stream,
        rows,
        &rig.stream.upload(&x)?.reshape([rows, width])?,
        &mut out,
    )?;
    let wanted = list(rows * 10, |k| {
        let (row, digit) = (&x[k / 10 * width..][..width], k as i32 % 10);
        let before = row.iter().filter(|x| x.rem_euclid(10) < digit).count() as u32;
        let own = row.iter().copied().filter(|x| x.rem_euclid(10) == digit);
        let least = own.clone().min().unwrap_or(i32::MAX);
        (
            before + 1000 * u32::from(digit > 0),
            least,
            0.5 * own.count() as f32,
        )
    });
    rig.expect("out", out.to_vec()?, wanted)
}

#[kernel]
fn wide_extremes(row: usize, team: Team, x: &[i64], out: &mut [[i64; 2]]) {
    let found = team.atomic_scratch(2, 0i64);
    team.for_each(x.len() - row, |j| {
        found[0].fetch_add(x[j]);
        found[1].fetch_min(x[j]);
    });
    out[row] = [found[0].load(), found[1].load()];
}

fn atomic_scratch_of_64_bits(rig: &Rig) -> Check {
    let (x, mut out) = (list(200, |k| (1e15 * noise(k)) as i64), [[0; 2]; 3]);
    wide_extremes(&rig.stream, 3, &x, &mut out)?;
    let of = |x: &[i64]| [x.iter().sum(), x.iter().fold(0, |least, &x| x.min(least))];
    rig.expect("out", out, [0, 1, 2].map(|row| of(&x[..200 - row])))
}
