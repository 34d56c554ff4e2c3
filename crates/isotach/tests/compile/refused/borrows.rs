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
