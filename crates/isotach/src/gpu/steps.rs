//! Turns a batch's launches into steps: which entry points run, on what, and with which partial results.

use std::ops::Range;

use super::convention::Entry;
use super::forms::{Fit, Queued};
use super::fusion::{Run, fusible};
use super::passes::{Pass, Passes};
use super::programs::Programs;
use super::shape::Shapes;
use crate::launch::error::Result;
use crate::launch::kernel::ACCUMULATORS;
use crate::launch::plan::Plan;
use crate::launch::planner::Planner;
use crate::launch::record::{Batch, Work};

/// The steps of a kernel.
pub struct Steps {
    /// Its launches.
    pub run: Run,
    /// Their shapes.
    pub shapes: Shapes,
    /// The steps in order.
    pub list: Vec<Planned>,
    /// The bytes of workspace that they use.
    pub workspace: usize,
}

/// One step. Its places are offsets in bytes into the workspace.
pub struct Planned {
    /// The number of its entry point.
    pub program: usize,
    /// Which of the kernel's that is.
    pub entry: Entry,
    /// Its first position.
    pub first: usize,
    /// Its positions, or the slots that it reads.
    pub count: usize,
    /// See [`Pass::below`].
    pub below: Option<(usize, usize)>,
    /// What it reads.
    pub source: usize,
    /// What it writes.
    pub target: Written,
    /// Where it passes its nodes on.
    pub nodes: usize,
}

/// What a step writes, apart from its arguments.
#[derive(Clone, Copy)]
pub enum Written {
    /// Nothing.
    Nothing,
    /// The reduction's result.
    Result,
    /// Slots of the workspace.
    Workspace(usize),
    /// Slots of a share's result, from this byte on.
    Share(usize),
}

/// For each record of a batch, the end of its group in the plan.
pub fn group_ends(batch: Batch<'_>) -> Vec<usize> {
    let mut plan = Plan::default();
    Planner::default().plan(batch, &mut plan);
    let groups = plan.groups.iter();
    groups
        .flat_map(|group| group.records.clone().map(|_| group.records.end))
        .collect()
}

/// The launch of a record.
pub fn queued<'a>(batch: Batch<'a>, index: usize) -> Queued<'a> {
    let record = &batch.records[index];
    match &record.work {
        Work::Launch(launch) => Queued {
            batch,
            record,
            launch,
        },
        _ => unreachable!("only a launch has a kernel"),
    }
}

impl Programs {
    /// The steps of the first of a group's launches, and of as many more as fuse with it.
    pub fn steps(
        &mut self,
        batch: Batch<'_>,
        records: Range<usize>,
        shapes: &mut dyn FnMut(Queued<'_>) -> Shapes,
    ) -> Result<Steps> {
        let (mut launches, mut fits) = (Vec::new(), Vec::<Fit>::new());
        for launch in records.map(|index| queued(batch, index)) {
            match self.forms.fit(launch) {
                Ok(fit) => fits.push(fit),
                Err(error) if fits.is_empty() => return Err(error),
                Err(_) => break,
            }
            launches.push(launch);
            if fusible(&self.forms, &fits) < fits.len() {
                break;
            }
        }
        let count = fusible(&self.forms, &fits);
        // Every launch is shown to the table, which warns of a row that is wrong.
        let shapes = Vec::from_iter(launches[..count].iter().map(|&launch| shapes(launch)));
        // What cannot run as one kernel runs as several, each of which may then have an error of its own.
        if count > 1
            && let (run, last) = (
                Run::new(&launches[..count], &fits[..count]),
                launches[count - 1],
            )
            && self.may_fuse(&run)
            && let Ok(steps) = self.steps_of(run, last, shapes[count - 1])
            && steps
                .list
                .iter()
                .all(|step| !matches!(self[step.program].function, Some(Err(_))))
        {
            return Ok(steps);
        }
        self.steps_of(Run::new(&launches[..1], &fits[..1]), launches[0], shapes[0])
    }

    fn steps_of(
        &mut self,
        run: Run,
        Queued { launch, .. }: Queued<'_>,
        shapes: Shapes,
    ) -> Result<Steps> {
        let (items, reduces, parts) = (
            launch.items,
            launch.kernel.reduction.is_some(),
            run.last().team.parts,
        );
        let runner = self.runner(&run, items, &shapes);
        let actual = |entry| {
            if entry == Entry::Items && parts.is_some() {
                Entry::Wholes
            } else {
                entry
            }
        };
        let mut tiling = |entry| {
            let number = self.kernel(&run, &shapes, actual(entry))?;
            Ok(self[number].emitted.tiling)
        };
        let first = tiling(runner)?;
        let passes = match launch.share() {
            Some(positions) => Passes::share(positions, runner, &shapes, &mut tiling)?,
            None if reduces => Passes::reduction(items, runner, &shapes, &mut tiling)?,
            None => Passes::plain(items, first.tile, &shapes)?,
        };
        let (slot_bytes, mut list) = (first.slot_bytes, Vec::new());
        let of_parts = (passes.slots * slot_bytes).next_multiple_of(64);
        let mut workspace = of_parts;
        for Pass {
            entry,
            first,
            count,
            below,
            source,
            target,
            nodes,
        } in passes.list
        {
            let entry = actual(entry);
            let mut step = Planned {
                program: self.kernel(&run, &shapes, entry)?,
                entry,
                first,
                count,
                below,
                source: source * slot_bytes,
                target: match target {
                    None if reduces => Written::Result,
                    None => Written::Nothing,
                    Some(slot) if slot < passes.result_slots => Written::Share(slot * slot_bytes),
                    Some(slot) => Written::Workspace(slot * slot_bytes),
                },
                nodes: nodes * slot_bytes,
            };
            if let (Entry::Wholes, Some(parts)) = (entry, parts) {
                let program = self.kernel(&run, &shapes, Entry::Parts)?;
                let node_bytes = ACCUMULATORS * self[program].emitted.tiling.slot_bytes;
                workspace = workspace.max(of_parts + count * parts.count * node_bytes);
                step.source = of_parts;
                list.push(Planned {
                    program,
                    entry: Entry::Parts,
                    target: Written::Workspace(of_parts),
                    ..step
                });
            }
            list.push(step);
        }
        Ok(Steps {
            run,
            shapes,
            list,
            workspace,
        })
    }
}
