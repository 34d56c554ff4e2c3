//! Whether the phases of a pass are faster tiled, and in which code.

use super::Rest;
use super::batch::BATCHES;
use crate::tune::{Parameter, Race, Rules, Shape};

/// The kernels' own races may take up a turn of plain launches for a while, but not for ever.
const PASSES: Rules = Rules {
    most_launches: 64,
    ..BATCHES
};
/// The runs before the first race, so that a short loop pays for none.
const FIRST_REST: f32 = 6.0;

/// How a pass runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// Tiled, with each kernel in the first guess at its shape.
    Guessed,
    /// Tiled, with each in the shape that won by itself. That may have been by chance, if memory held
    /// all shapes to one speed.
    Tuned,
    /// One phase after another.
    Plain,
}

impl Way {
    const ALL: [Self; 3] = [Self::Guessed, Self::Tuned, Self::Plain];

    fn shape(self) -> Shape {
        Shape::default().with(Parameter::Way, self as u32)
    }
}

/// The choice for the passes of one schedule.
pub struct PassTuning {
    race: Race,
    /// Absent until a pass has run.
    rest: Option<Rest>,
}

impl PassTuning {
    pub fn new() -> Self {
        let mut race = Race::new(PASSES, Way::Guessed.shape(), []);
        race.stop();
        Self { race, rest: None }
    }

    /// How the next pass is to run.
    pub fn way(&self) -> Way {
        Way::ALL[self.race.shape()[Parameter::Way].unwrap_or(0) as usize]
    }

    /// Takes the nanoseconds of a pass, which are not steady if it held a kernel's trial. `rivals` gives
    /// the ways that are worth a try.
    pub fn report(
        &mut self,
        time: f32,
        is_steady: bool,
        rivals: impl FnOnce() -> [Option<Way>; 3],
    ) {
        let rest = self.rest.get_or_insert(Rest {
            left: FIRST_REST * time,
            ..Rest::default()
        });
        if self.race.winner().is_none() {
            self.race.report_launch(time.into(), 1.0, is_steady);
        } else if rest.left > time {
            rest.left -= time;
            return;
        } else {
            let rivals = rivals().into_iter().flatten().map(Way::shape);
            self.race.restart(PASSES, self.race.best(), rivals);
            if self.race.shapes().len() == 1 {
                self.race.stop();
            }
        }
        rest.spent += time;
        if self.race.winner().is_some() {
            rest.begin();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fastest_way_runs_nearly_always() {
        for best in Way::ALL {
            let mut tuning = PassTuning::new();
            let in_the_best = (0..10_000).filter(|_| {
                let is_best = tuning.way() == best;
                tuning.report(if is_best { 2e6 } else { 3e6 }, true, || Way::ALL.map(Some));
                is_best
            });
            assert!(in_the_best.count() > 9_800);
        }
    }
}
