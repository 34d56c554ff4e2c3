//! Runs a task's items in the order of its data, where that is not the order of their indices.
//!
//! Such a task's `start`, `extent` and positions are in its own [`Axes`]. The item to report is still
//! the lowest by its indices, which need not be the first to fail. So after a failure the task goes
//! on with every item that is lower than the lowest so far.

use std::ops::Range;

use isotach_compiler::Axes;

use super::program::{Stage, Task};
use super::unit::{Failed, Local, Run};
use crate::cpu::code::Compiler;
use crate::launch::kernel::MAX_RANK;
use crate::launch::plan::Group;
use crate::launch::record::{Batch, Work};

/// A group, cut wherever one launch wants another order than the last.
pub fn by_order(batch: &Batch, group: &Group, compiler: &mut Compiler) -> Vec<Group> {
    let (mut parts, mut last) = (vec![group.clone()], None);
    for index in group.records.clone().filter(|_| group.records.len() > 1) {
        let record = &batch.records[index];
        if let Work::Launch(launch) = &record.work
            && launch.kernel.rank > 1
            && let axes = compiler.instance(batch, record, launch).axes
            && last.replace(axes).is_some_and(|last| last != axes)
        {
            let before = parts.len() - 1;
            parts[before].records.end = index;
            parts.push(Group {
                records: index..group.records.end,
                barrier: true,
                ..*group
            });
        }
    }
    parts
}

/// The row-major position of some offsets within a box.
fn position(offsets: &[usize], extent: [usize; MAX_RANK]) -> usize {
    (offsets.iter().zip(extent)).fold(0, |position, (offset, extent)| position * extent + offset)
}

impl Task {
    /// Whether its axes are in another order than its kernel's.
    #[inline]
    pub fn is_rearranged(&self) -> bool {
        self.axes != Axes::default()
    }

    /// An item's position in the task, and its position in the order of the indices.
    pub fn positions_of(&self, item: [usize; MAX_RANK]) -> (usize, usize) {
        let item = self.axes.arrange(item);
        let offsets = std::array::from_fn(|axis| item[axis].wrapping_sub(self.start[axis]));
        (
            position(&offsets[..self.rank], self.extent),
            self.rank_of(offsets),
        )
    }

    fn rank_of(&self, offsets: [usize; MAX_RANK]) -> usize {
        position(
            &self.axes.restore(offsets)[..self.rank],
            self.axes.restore(self.extent),
        )
    }

    /// The first position from this one on whose item is among the `limit` lowest, or else the task's end.
    fn next_below(&self, from: usize, limit: usize) -> usize {
        let (mut offsets, mut rest) = ([0; MAX_RANK], from);
        for axis in (0..self.rank).rev() {
            (offsets[axis], rest) = (rest % self.extent[axis], rest / self.extent[axis]);
        }
        if rest > 0 {
            return self.items;
        } else if self.rank_of(offsets) < limit {
            return from;
        }
        // A greater offset only makes a higher item, so the last that is not 0 has to come round.
        let Some(axis) = (0..self.rank).rfind(|&axis| offsets[axis] > 0) else {
            return self.items;
        };
        let period: usize = self.extent[axis..self.rank].iter().product();
        self.next_below(from.next_multiple_of(period), limit)
    }
}

impl Run<'_> {
    /// The first position of a task, from this one on, that one of its records still has to run.
    #[cold]
    pub fn next_needed(&self, task: &Task, record: usize, from: usize) -> usize {
        match self.failures.limit(record) {
            Some(limit) => task.place.skipped + task.next_below(from - task.place.skipped, limit),
            None => from,
        }
    }

    /// Does what [`Self::step`] does, for a task that is rearranged.
    ///
    /// # Safety
    ///
    /// As for that.
    #[inline(never)]
    pub unsafe fn step_rearranged(
        &self,
        task: &Task,
        stage: &Stage,
        mut range: Range<usize>,
        local: &mut Local,
    ) -> Result<(), Failed> {
        let mut outcome = Ok(());
        loop {
            if self.failures.any() && self.failures.limit(stage.record).is_some() {
                outcome = Err(Failed(usize::MAX));
                if !stage.members.is_empty() {
                    for member in &stage.members {
                        // SAFETY: none of the members has run the rest of the range.
                        _ = unsafe { self.step_rearranged(task, member, range.clone(), local) };
                    }
                    return outcome;
                }
                range.start = self.next_needed(task, stage.record, range.start);
            }
            if range.is_empty() {
                return outcome;
            }
            // SAFETY: as the caller promises, and the range starts after all that has run.
            match unsafe { self.stage(task, stage, range.clone(), local) } {
                Ok(()) => return outcome,
                Err(Failed(next)) => range.start = next.min(range.end),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_skips_just_the_items_that_are_not_lower() {
        for axes in [[0, 1, 2, 3], [2, 1, 0, 3], [0, 2, 1, 3]].map(Axes) {
            let task = Task {
                rank: 3,
                extent: axes.arrange([3, 4, 2, 0]),
                items: 24,
                axes,
                ..Task::default()
            };
            let mut positions =
                Vec::from_iter((0..24).map(|k| task.positions_of([k / 8, k / 2 % 4, k % 2, 0])));
            assert!(positions.iter().map(|pair| pair.1).eq(0..24));
            positions.sort();
            for (from, limit) in (0..=24).flat_map(|from| (0..=24).map(move |limit| (from, limit)))
            {
                let expected = positions[from..].iter().find(|pair| pair.1 < limit);
                assert_eq!(
                    task.next_below(from, limit),
                    expected.map_or(24, |pair| pair.0)
                );
            }
        }
    }
}
