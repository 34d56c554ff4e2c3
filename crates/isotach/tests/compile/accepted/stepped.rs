//! A program for a debugger to step through. The test finds a line by the name in its comment.

use isotach::prelude::*;

#[portable]
#[derive(Clone, Copy)]
enum Phase {
    Solid,
    Liquid,
}

#[portable]
#[derive(Clone, Copy)]
struct Cell {
    heat: f64,
    phase: Phase,
}

#[portable]
impl Cell {
    fn warmed(&self, by: f64) -> f64 {
        let warm = self.heat + by; // warm
        warm * 2.0 // doubled
    }
}

#[portable]
fn blend(a: f64, b: f64) -> f64 {
    let sum = a + b; // sum
    let sum = sum * 0.5; // halved
    sum + 1.0 // blended
}

#[kernel]
fn relax(i: usize, rate: f64, x: &[f64], grid: &View<u32, 2>, y: &mut [f64]) {
    let scaled = rate * x[i]; // scaled
    let mut total = 0.0; // total
    for k in 0..2 { // for
        total += scaled + grid[[k, i]] as f64; // add
    } // next
    if total > 100.0 { // if
        total = 0.0;
    } else { // else
        total -= 1.0; // less
    } // joined
    let cell = Cell { heat: total, phase: Phase::Liquid }; // cell
    let pair = (Some(i), [true, false]); // pair
    let mean = blend(total, scaled); // mean
    y[i] = cell.warmed(mean); // store
}

#[kernel]
fn rows(i: usize, team: Team, out: &mut View<usize, 2>) {
    team.for_each(3, |j| {
        let place = 10 * i + j; // place
        out[[i, j]] = place; // placed
    });
}

fn main() -> Result<()> {
    let stream = Device::best()?.stream();
    let x = stream.upload(&[1.0, 2.0, 3.0])?;
    let grid = stream.upload_nd(&[1, 2, 3, 4, 5, 6], [2, 3], Layout::RowMajor)?;
    let mut y = stream.zeros(3)?;
    relax(&stream, 3, 0.25, &x, &grid, &mut y)?;
    let mut out = stream.zeros_nd([2, 3], Layout::RowMajor)?;
    rows(&stream, 2, &mut out)?;
    stream.wait()
}
