//! One line on the terminal that follows a long solve.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use isotach_kernels::cg::Progress;

const FIRST_DRAW: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);
const BAR: usize = 24;
const WIDTH: usize = 78;

/// Draws on standard error if that is a terminal, and wipes its line when dropped.
pub struct Meter {
    tolerance: f64,
    start: Instant,
    due: Option<Duration>,
    drawn: bool,
}

impl Meter {
    pub fn new(tolerance: f64) -> Self {
        let due = io::stderr().is_terminal().then_some(FIRST_DRAW);
        Self {
            tolerance: tolerance.max(f64::MIN_POSITIVE),
            start: Instant::now(),
            due,
            drawn: false,
        }
    }

    pub fn show(
        &mut self,
        Progress {
            iterations,
            residual,
            ..
        }: Progress,
    ) {
        let elapsed = self.start.elapsed();
        if self.due.is_some_and(|due| elapsed >= due) {
            // The residual falls about geometrically, so its logarithm measures the way.
            let bar =
                "#".repeat(((BAR as f64 * residual.ln() / self.tolerance.ln()) as usize).min(BAR));
            draw(&format!(
                "[{bar:.<BAR$}] iteration {iterations}, residual {residual:.1e}, {} s",
                elapsed.as_secs()
            ));
            (self.due, self.drawn) = (Some(elapsed + REDRAW), true);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.drawn {
            draw("");
        }
    }
}

fn draw(text: &str) {
    // A terminal that has gone must not end the solve.
    let _ = io::stderr().write_all(format!("{text:<WIDTH$.WIDTH$}\r").as_bytes());
}
