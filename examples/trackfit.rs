//! A Kalman filter fits simulated tracks of 8 to 24 hits, and its errors are as large as it says.
//!
//! Shows one function for each track, with a 5×5 covariance in local arrays and a loop whose length
//! differs between SIMD lanes. The filter is the one that `isotach bench trackfit` times.

mod check;
#[path = "../crates/isotach-cli/src/bench/workloads/trackfit/filter.rs"]
mod filter;
#[path = "../crates/isotach-cli/src/bench/workloads/trackfit/plain.rs"]
mod plain;

use check::{Outcome, check};
use filter::{Fit, State, Tracks, fit_tracks};
use isotach::prelude::*;

const TRACKS: usize = 20_000;

/// Sums χ², and each parameter's squared error over its claimed variance.
#[kernel(reduce = (Sum, Sum))]
fn judge(track: usize, fits: &[Fit], truths: &[State]) -> (f64, [f64; 5]) {
    let fit = fits[track];
    let pulls =
        std::array::from_fn(|k| (fit.state[k] - truths[track][k]).powi(2) / fit.variances[k]);
    (f64::from(fit.chi_square), pulls.map(f64::from))
}

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let tracks = Tracks::simulate(TRACKS);
    let (starts, hits) = (stream.upload(&tracks.starts)?, stream.upload(&tracks.hits)?);
    let mut fits = stream.zeros(TRACKS)?;
    fit_tracks(&stream, TRACKS, &starts, &hits, &mut fits)?;
    let (chi_square, pulls) = judge(&stream, TRACKS, &fits, &tracks.truths)?;

    println!(
        "{TRACKS} tracks with {} hits on {}",
        hits.len(),
        stream.device()
    );
    check(
        "χ² for each measurement",
        chi_square.get()? / (2 * hits.len()) as f64,
        1.0,
        0.02,
    )?;
    for (name, sum) in ["x", "y", "dx/dz", "dy/dz", "q/p"]
        .into_iter()
        .zip(pulls.get()?)
    {
        check(
            &format!("width of the pull of {name}"),
            (sum / TRACKS as f64).sqrt(),
            1.0,
            0.03,
        )?;
    }
    if stream.device().is_exact() {
        let fits = fits.to_vec()?.into_iter().enumerate();
        let unlike = fits.filter(|(track, fit)| *fit != plain::fit(tracks.hits_of(*track)));
        check(
            "fits unlike those of plain Rust",
            unlike.count() as f64,
            0.0,
            0.0,
        )?;
    }
    Ok(())
}
