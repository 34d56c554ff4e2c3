//! Batches as people write them are fused and tiled, and still give the bits of one launch at a time.

use isotach::__private::cpu_counts;
use isotach::Result;
use isotach::prelude::*;

use crate::kernels::*;
use crate::options;

const STEPS: usize = 12;
const N: usize = 192;
const M: usize = 40;

type Grid<const R: usize> = Buffer<u32, R>;

fn cpu() -> Result<Device> {
    Device::open_with("cpu", &options().threads(2).eager_cache(1 << 17))
}

/// Runs a time loop on two grids that are swapped, and checks that it takes at most so many passes.
#[track_caller]
fn assert_tiled<const R: usize>(
    (shape, layout): ([usize; R], Layout),
    passes: usize,
    step: impl Fn(&Stream, &mut Grid<R>, &mut Grid<R>) -> Result<()>,
) {
    let run = |device: &Device| -> Result<_> {
        let (stream, len) = (device.stream(), shape.iter().product::<usize>() as u32);
        let noise = Vec::from_iter((0..len).map(|k| k.wrapping_mul(k) >> 3));
        let mut x = stream.upload_nd(&noise, shape, layout)?;
        let mut y = stream.upload_nd(&noise, shape, layout)?;
        for _ in 0..STEPS {
            step(&stream, &mut x, &mut y)?;
            std::mem::swap(&mut x, &mut y);
        }
        x.to_vec()
    };
    let (tiled, one_by_one) = (cpu(), Device::open_with("cpu", &options().batch(false)));
    let tiled = tiled.unwrap();
    assert!(run(&tiled).unwrap() == run(&one_by_one.unwrap()).unwrap());
    let [_, found] = cpu_counts(&tiled).unwrap();
    assert!((1..=passes).contains(&found), "it took {found} passes");
}

const PLANE: ([usize; 2], Layout) = ([N, M], Layout::RowMajor);
const INNER: [std::ops::Range<usize>; 2] = [1..N - 1, 1..M - 1];

#[test]
fn stencils_are_tiled_however_they_find_their_neighbours() {
    assert_tiled(PLANE, 1, |s, x, y| star(s, INNER, x, y));
    assert_tiled(PLANE, 1, |s, x, y| upwind(s, [N, M], N, x, y));
    assert_tiled(PLANE, 1, |s, x, y| torus(s, [N, M], [N, M], x, y));
    assert_tiled(PLANE, 1, |s, x, y| {
        blur(s, [N, M], [N as i32, M as i32], 1, x, y)
    });
    assert_tiled(([M, N], Layout::ColumnMajor), 1, |s, x, y| {
        torus(s, [M, N], [M, N], x, y)
    });
    let line = ([N * M], Layout::RowMajor);
    assert_tiled(line, 1, |s, x, y| clamped(s, N * M, x, y));
    assert_tiled(line, 1, |s, x, y| ring(s, N * M, x, y));
    assert_tiled(line, 2, |s, x, y| flat_rows(s, N * M, M, x, y));
}

#[test]
fn volumes_are_tiled_along_two_axes() {
    let cube = ([96, 96, 16], Layout::RowMajor);
    assert_tiled(cube, 3, |s, x, y| cross(s, [1..95, 1..95, 1..15], x, y));
    assert_tiled(cube, 3, |s, x, y| {
        drift(s, [96, 96, 16], [96, 96, 16], [1, -1, 1], x, y)
    });
    assert_tiled(([3, N, M], Layout::RowMajor), 1, |s, x, y| {
        fields(s, INNER, 3, x, y)
    });
}

#[test]
fn boundaries_copies_and_reductions_stay_in_the_pass() {
    assert_tiled(PLANE, 1, |s, x, y| {
        columns(s, N, [M - 2, 0], x)?;
        rows(s, M, [N - 2, 0], N, x)?;
        star(s, INNER, x, y)
    });
    assert_tiled(PLANE, 1, |s, x, y| {
        star(s, INNER, x, y)?;
        s.fill(&mut y.slice_mut([0..N, 0..1])?, 7)?;
        s.copy(y, x)
    });
    assert_tiled(PLANE, 2, |s, x, y| {
        star(s, INNER, x, y)?;
        mix(
            s,
            N * M,
            5,
            &x.reshape([N * M])?,
            &mut y.reshape_mut([N * M])?,
        )
    });
    assert_tiled(([4 * N, M], Layout::RowMajor), 2, |s, x, y| {
        star(s, [1..4 * N - 1, 1..M - 1], x, y)?;
        residual(s, [1..4 * N - 1, 1..M - 1], y).map(drop)
    });
}

/// What a launch leaves out of a spoiled buffer is unspecified, and so shows what was last stored there.
#[test]
fn a_temporary_that_is_to_be_overwritten_is_not_stored() -> Result<()> {
    let stream = cpu()?.stream();
    let (x, mut y) = (stream.upload(&[1; 100])?, stream.zeros::<u32>(100)?);
    let (mut bins, mut t) = (stream.zeros::<u32>(100)?, stream.upload(&[77u32; 100])?);
    scale(&stream, 100, 2, &x, &mut t)?;
    mix(&stream, 100, 0, &t, &mut y)?;
    // It fails, and has atomics, so the launch that waits for it cannot begin.
    count(&stream, 101, &y, &mut bins)?;
    scale(&stream, 100, 3, &bins, &mut t)?;
    assert!(stream.wait().is_err() && t.to_vec().is_err());
    assert_eq!(y.to_vec()?, [7; 100]);
    scale(&stream, 1, 4, &x, &mut t)?;
    assert_eq!(t.to_vec()?[..3], [9, 77, 77]);
    Ok(())
}

#[test]
fn fills_of_new_buffers_do_not_part_a_chain_and_are_made_up_for_after_a_failure() -> Result<()> {
    let stream = cpu()?.stream();
    let x = stream.upload(&[1; 100])?;
    for length in [100, 0] {
        // The pool hands these blocks out again.
        drop([stream.upload(&[77u32; 100])?, stream.upload(&[77u32; 100])?]);
        let mut t = stream.zeros::<u32>(100)?;
        scale(&stream, 100, 2, &x, &mut t)?;
        let mut y = stream.zeros::<u32>(100)?;
        scale(&stream, 100, 0, &t.slice(..length)?, &mut y)?;
        drop(t);
        if length == 100 {
            assert_eq!(y.to_vec()?, [35; 100]);
            assert_eq!(cpu_counts(stream.device()), Some([1, 0]));
        } else {
            assert!(stream.wait().is_err());
            scale(&stream, 1, 4, &x, &mut y)?;
            assert_eq!(y.to_vec()?[..3], [9, 0, 0]);
        }
    }
    Ok(())
}

#[test]
fn a_batch_that_runs_once_is_not_worth_compiling() -> Result<()> {
    let stream = Device::open_with("cpu", &options())?.stream();
    let (x, mut y) = (stream.upload(&[1; 100])?, stream.zeros::<u32>(100)?);
    scale(&stream, 100, 2, &x, &mut y)?;
    mix(&stream, 100, 0, &x, &mut y)?;
    assert_eq!(y.to_vec()?, [22; 100]);
    assert_eq!(cpu_counts(stream.device()), Some([0, 0]));
    Ok(())
}

#[kernel]
fn add_head(i: usize, head: &[u32], y: &mut [u32]) {
    if i < head.len() {
        y[i] += head[i];
    }
}

#[kernel]
fn clear_head(i: usize, head: &mut [u32]) {
    if i < head.len() {
        head[i] = 0;
    }
}

#[test]
fn a_buffer_is_stored_if_only_its_head_is_to_be_overwritten() -> Result<()> {
    for last_writes in [false, true] {
        let stream = cpu()?.stream();
        let (x, mut t, mut y) = (
            stream.upload(&[1; 100])?,
            stream.upload(&[0; 100])?,
            stream.upload(&[0; 100])?,
        );
        scale(&stream, 100, 2, &x, &mut t)?;
        match last_writes {
            true => clear_head(&stream, 100, &mut t.slice_mut(..16)?)?,
            false => add_head(&stream, 100, &t.slice(..16)?, &mut y)?,
        }
        stream.fill(&mut t.slice_mut(..16)?, 1)?;
        assert_eq!(t.to_vec()?, [&[1; 16][..], &[7; 84]].concat());
        assert_eq!(cpu_counts(stream.device()).map(|[fused, _]| fused), Some(1));
    }
    Ok(())
}
