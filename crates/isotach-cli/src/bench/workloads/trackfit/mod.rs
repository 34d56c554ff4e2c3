//! A Kalman fit of each track, against the same arithmetic under rayon.

mod filter;
mod plain;

use filter::{Fit, Tracks, fit_tracks};
use rayon::prelude::*;

use super::prelude::*;
use crate::bench::harness::{Checksum, RAYON};

impl Checksum for Vec<Fit> {
    fn numbers(&self) -> Result<Vec<f64>> {
        let numbers = |fit: &Fit| {
            fit.state
                .into_iter()
                .chain(fit.variances)
                .chain([fit.chi_square])
        };
        Ok(self.iter().flat_map(numbers).map(f64::from).collect())
    }
}

struct OnDevice(Buffer<Fit>);

impl Checksum for OnDevice {
    fn numbers(&self) -> Result<Vec<f64>> {
        self.0.to_vec()?.numbers()
    }
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let tracks = Tracks::simulate(size[0]);
    let (starts, hits) = (stream.upload(&tracks.starts)?, stream.upload(&tracks.hits)?);
    let n = tracks.truths.len();
    harness.time(
        Work::Items(n),
        &mut OnDevice(stream.zeros(n)?),
        |OnDevice(fits)| {
            fit_tracks(stream, n, &starts, &hits, fits)?;
            Ok(stream.wait()?)
        },
    )?;
    harness.time_baseline(
        RAYON,
        Work::Items(n),
        &mut vec![Fit::default(); n],
        |fits| {
            let fits = fits.par_iter_mut().enumerate();
            fits.for_each(|(track, fit)| *fit = plain::fit(tracks.hits_of(track)));
            Ok(())
        },
    )
}
