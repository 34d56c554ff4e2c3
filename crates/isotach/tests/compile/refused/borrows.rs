use isotach::prelude::*;

#[kernel]
fn copy(i: usize, x: &[f32], y: &mut [f32]) {}

#[kernel]
fn two(i: usize, x: &mut [f32], y: &mut [f32]) {}

#[kernel]
fn count(i: usize, x: &[f32], cells: &[Atomic<f32>]) {}

#[kernel]
fn tiled(i: usize, x: &[f32], y: &mut View<f32, 2>) {}

#[portable]
struct Tables<'a> {
    x: &'a [f32],
}

#[kernel]
fn look_up(i: usize, tables: Tables, y: &mut [f32]) {}

#[kernel]
fn spread(i: usize, x: &[f32], cells: &Deposit<f32, 1>) {}

fn one_buffer_twice(stream: &Stream, mut b: Buffer<f32>) -> isotach::Result<()> {
    copy(stream, 4, &b, &mut b)?;
    //~ E0502
    two(stream, 4, &mut b, &mut b)?;
    //~ E0499
    count(stream, 4, &b, &mut b)?;
    //~ E0502
    copy(stream, 4, &b.slice(1..)?, &mut b.slice_mut(..4)?)?;
    //~ E0502
    tiled(stream, 4, &b, &mut b.tiles_mut([2])?)?;
    //~ E0502
    look_up(stream, 4, Tables::bind(&b), &mut b)?;
    //~ E0502
    spread(stream, 4, &b, &mut b.deposit(0.5)?)
    //~ E0502
}

fn two_threads(stream: &Stream, x: Buffer<f32>, mut y: Buffer<f32>) {
    std::thread::scope(|scope| {
        scope.spawn(|| copy(stream, 4, &x, &mut y));
        scope.spawn(|| copy(stream, 4, &x, &mut y));
        //~ E0499
    });
}

fn shared_outputs(stream: &Stream, x: Buffer<f32>, y: Buffer<f32>) -> isotach::Result<()> {
    copy(stream, 4, &x, &y)?;
    //~ E0308
    count(stream, 4, &x, &y)?;
    //~ E0308
    copy(stream, 4, &x, &mut y.slice(..)?)
    //~ E0277
}

#[portable]
struct Pair<'a> {
    x: &'a mut [f32],
    y: &'a mut [f32],
    z: &'a [f32],
}

#[kernel]
fn paired(i: usize, pair: &mut Pair, x: &[f32]) {}

#[kernel]
fn ragged(i: usize, x: &[f32], runs: &mut Segments<f32>) {}

#[kernel]
fn transpose([i, j]: [usize; 2], x: &View<f32, 2>, y: &mut View<f32, 2>) {}

fn one_buffer_in_two_fields(stream: &Stream, [mut a, mut b, c]: [Buffer<f32>; 3]) -> isotach::Result<()> {
    paired(stream, 4, Pair::bind(&mut a, &mut a, &c), &c)?;
    //~ E0499
    paired(stream, 4, Pair::bind(&mut a, &mut b, &a), &c)?;
    //~ E0502
    let mut pair = Pair::bind(&mut a, &mut b, &c);
    paired(stream, 4, &mut pair, &a)
    //~ E0502
}

fn parts_that_overlap(stream: &Stream, mut b: Buffer<f32>, mut grid: Buffer<f32, 2>) -> isotach::Result<()> {
    ragged(stream, 1, &b, &mut b.segments_mut(&[0u32, 4])?)?;
    //~ E0502
    transpose(stream, [2, 2], &grid.permuted([1, 0])?, &mut grid)?;
    //~ E0502
    two(stream, 2, &mut grid.row_mut(0)?, &mut grid.permuted_mut([1, 0])?.row_mut(0)?)
    //~ E0499
}

fn shared_segments(stream: &Stream, x: Buffer<f32>) -> isotach::Result<()> {
    ragged(stream, 1, &x, &mut x.segments(&[0u32, 4])?)
    //~ E0277
}
