//! Solves Poisson's equation by V-cycles.
//!
//! Shows Gauss–Seidel in place on the colours of a checkerboard, and a kernel that writes with a stride.

#[path = "../check.rs"]
mod check;
mod model;

use check::{Outcome, check};
use isotach::prelude::*;

const LEVELS: u32 = 9;
const CYCLES: i32 = 7;

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let mut levels = model::levels(&stream, LEVELS)?;
    let [first, _] = levels[0].measure(&stream)?;
    for _ in 0..CYCLES {
        model::cycle(&stream, &mut levels)?;
    }
    let [last, error] = levels[0].measure(&stream)?;
    check(
        "reduction of the residual by a cycle",
        (last / first).powf(1.0 / f64::from(CYCLES)),
        0.05,
        0.03,
    )?;
    // The five-point stencil is wrong by (π h)² (m⁴ + n⁴) / 12 (m² + n²) of a wave with m and n half periods.
    let scale = (std::f64::consts::PI / f64::from(1 << LEVELS)).powi(2) / 12.0;
    let truncation = scale * (1.0 + 0.1 * (2401.0 + 256.0) / 65.0);
    check(
        "largest error, over that of the stencil",
        error / truncation,
        1.0,
        0.05,
    )
}
