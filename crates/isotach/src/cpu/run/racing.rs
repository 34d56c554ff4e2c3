//! The phases whose shapes the tuner is still trying.

use std::time::Instant;

use super::Engine;
use super::program::Program;
use crate::launch::record::Batch;

impl Engine {
    /// Runs a phase of one task in the shape whose turn it is, and reports its time.
    ///
    /// # Safety
    ///
    /// As for [`Self::run_phase`].
    #[cold]
    pub(super) unsafe fn race_phase(
        &mut self,
        program: &mut Program,
        (index, subject): (usize, usize),
        batch: &Batch,
        threshold: f32,
    ) {
        let state = &self.tuning.subjects[subject];
        program.pin(index, state.race.next, &mut self.compiler, &mut self.tuner);
        if !state.race.is_running {
            program.phases[index].race = None;
            let task = program.phases[index].tasks.start;
            program.tasks[task].measured = state.measured();
        }
        self.refresh(program, index, batch);
        let start = Instant::now();
        // SAFETY: as the caller promises.
        unsafe { self.run_phase(program, index, batch, threshold) };
        let time = start.elapsed().as_nanos() as f64;
        let phase = &program.phases[index];
        let items = (program.tasks[phase.tasks.start].items).saturating_mul(phase.stages.len());
        if !self.failures.any() {
            self.tuning.report(subject, time, items, !phase.is_trial);
        }
    }
}
