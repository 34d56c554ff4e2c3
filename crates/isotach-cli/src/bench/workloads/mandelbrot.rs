//! Escape times: a loop whose length differs from item to item.

use super::prelude::*;

const MOST_STEPS: u32 = 256;

#[kernel]
fn mandelbrot([row, col]: [usize; 2], pixel: f32, counts: &mut View<u32, 2>) {
    let (re, im) = (-2.0 + col as f32 * pixel, -1.5 + row as f32 * pixel);
    let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0u32);
    while x.mul_add(x, y * y) <= 4.0 && count < MOST_STEPS {
        let next = x.mul_add(x, re) - y * y;
        y = (x + x).mul_add(y, im);
        x = next;
        count += 1;
    }
    counts[[row, col]] = count;
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (rows, cols) = (size[0], size[1]);
    let mut counts: Buffer<u32, 2> = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    harness.time(Work::Items(rows * cols), &mut counts, |counts| {
        mandelbrot(stream, [rows, cols], 3.0 / cols as f32, counts)?;
        Ok(stream.wait()?)
    })
}
