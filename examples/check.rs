//! How the examples check their physics.

/// The result of an example's `main`.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Prints a measurement, and fails unless it is within `tolerance` of what is expected.
pub fn check(what: &str, measured: f64, expected: f64, tolerance: f64) -> Outcome {
    let report = format!("{what}: {measured:.5e} (expected {expected:.5e} ± {tolerance:.1e})");
    if (measured - expected).abs() <= tolerance {
        println!("{report}");
        Ok(())
    } else {
        Err(report.into())
    }
}
