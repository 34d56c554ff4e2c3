//! Finds a batch's groups and barriers from its records' accesses.

use super::plan::{Group, Plan};
use super::record::{Access, AllocationId, Batch, Mode, Record, Use, Work};

/// With more distinct uses of one allocation than this, a barrier is cheaper than the search.
const MAX_TOUCHES: usize = 64;

/// Makes plans, and keeps its tables from one to the next.
#[derive(Default)]
pub struct Planner {
    /// By allocation, its distinct uses. Those from before the last barrier are stale.
    touches: Vec<Vec<Touch>>,
}

/// A use of an allocation by a group.
struct Touch {
    group: usize,
    record: usize,
    access: Access,
    writes: bool,
}

/// How a record stands to the groups since the last barrier.
#[derive(Default)]
struct Meetings {
    /// It depends on the last group.
    last: bool,
    /// It does so at some element that is not the item's own.
    across_items: bool,
    /// It depends on a group before the last.
    earlier: bool,
}

impl Planner {
    /// Makes the plan for a batch.
    pub fn plan(&mut self, batch: Batch<'_>, plan: &mut Plan) {
        self.plan_without(batch, &[], plan);
    }

    /// Makes a plan that passes over some records, which are in order. Those may lie within a group.
    pub fn plan_without(&mut self, batch: Batch<'_>, skipped: &[usize], plan: &mut Plan) {
        let groups = &mut plan.groups;
        groups.clear();
        // The first group since the last barrier.
        let mut phase = 0;
        let mut latest = None;
        let records = batch.records.iter().enumerate();
        for (index, record) in records.filter(|(index, _)| skipped.binary_search(index).is_err()) {
            let last = groups.len().saturating_sub(1);
            let meetings = self.meetings(batch, record, phase, last);
            let previous = latest.replace(record);
            let stream_changes = previous.is_some_and(|other| other.stream != record.stream);
            let same_items = previous.is_some_and(|other| have_same_items(other, record));
            if same_items && !stream_changes && !meetings.across_items {
                groups[last].records.end = index + 1;
                groups[last].barrier |= meetings.earlier;
            } else {
                groups.push(Group {
                    records: index..index + 1,
                    barrier: stream_changes || meetings.last || meetings.earlier,
                    bytes: 0,
                });
            }
            let group = groups.len() - 1;
            if groups[group].barrier {
                phase = group;
            }
            let bytes = self.remember(batch, index, phase, group);
            groups[group].bytes = groups[group].bytes.saturating_add(bytes);
        }
        for access in batch.records.iter().flat_map(|r| batch.accesses_of(r)) {
            if let Some(touches) = self.touches.get_mut(access.allocation.0) {
                touches.clear();
            }
        }
    }

    fn meetings(&self, batch: Batch<'_>, record: &Record, phase: usize, last: usize) -> Meetings {
        let mut meetings = Meetings::default();
        for access in batch.accesses_of(record) {
            let Some(touches) = self.touches.get(access.allocation.0) else {
                continue;
            };
            if touches.len() >= MAX_TOUCHES {
                (meetings.last, meetings.across_items) = (true, true);
            }
            for touch in touches.iter().filter(|touch| touch.group >= phase) {
                let writes = touch.writes || access.mode != Mode::Read;
                if !writes || !overlap(&touch.access, access) {
                    continue;
                }
                if touch.group < last {
                    meetings.earlier = true;
                } else {
                    meetings.last = true;
                    meetings.across_items |= !touch.has_same_own_elements(batch, record, access);
                }
            }
        }
        meetings
    }

    /// Notes a record's accesses, and returns the bytes that they add to its group's.
    fn remember(&mut self, batch: Batch<'_>, index: usize, phase: usize, group: usize) -> usize {
        let record = &batch.records[index];
        let mut bytes = 0usize;
        for access in batch.accesses_of(record) {
            let allocation = access.allocation.0;
            if allocation >= self.touches.len() {
                self.touches.resize_with(allocation + 1, Vec::new);
            }
            let touches = &mut self.touches[allocation];
            touches.retain(|touch| touch.group >= phase);
            let writes = access.mode != Mode::Read;
            let known = touches
                .iter_mut()
                .find(|touch| touch.group == group && touch.repeats(batch, record, access));
            if let Some(touch) = known {
                touch.writes |= writes;
                continue;
            }
            bytes = bytes.saturating_add(bytes_used(record, access));
            // Only the last record has host slices, and its borrows keep them apart.
            if access.allocation != AllocationId::HOST {
                touches.push(Touch {
                    group,
                    record: index,
                    access: *access,
                    writes,
                });
            }
        }
        bytes
    }
}

impl Touch {
    /// Whether each item reaches the same one element here and there, which no other item reaches.
    fn has_same_own_elements(&self, batch: Batch<'_>, record: &Record, access: &Access) -> bool {
        let own = |record, access| match batch.geometry(record, access) {
            // A view of one contiguous axis is a slice, whatever its length.
            [_, 1] => &[][..],
            geometry => geometry,
        };
        let this = &self.access;
        (this.usage, access.usage) == (Use::Own, Use::Own)
            && (this.offset, this.element) == (access.offset, access.element)
            && own(&batch.records[self.record], this) == own(record, access)
    }

    /// Whether it stands for the other access too, in any comparison.
    fn repeats(&self, batch: Batch<'_>, record: &Record, access: &Access) -> bool {
        let this = &self.access;
        (this.offset, this.bytes, this.usage) == (access.offset, access.bytes, access.usage)
            && (this.usage != Use::Own || self.has_same_own_elements(batch, record, access))
    }
}

/// An estimate of the bytes that a record reads or writes through one access.
pub fn bytes_used(record: &Record, access: &Access) -> usize {
    let elements = match &record.work {
        Work::Launch(launch) if access.usage == Use::Own => launch.items,
        Work::Launch(_) => return access.bytes,
        Work::Fill(transfer) | Work::Copy(transfer) => transfer.count,
    };
    elements.saturating_mul(access.element).min(access.bytes)
}

fn overlap(a: &Access, b: &Access) -> bool {
    a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes
}

fn have_same_items(a: &Record, b: &Record) -> bool {
    match (&a.work, &b.work) {
        (Work::Launch(a), Work::Launch(b)) => {
            (a.kernel.rank, a.start, a.extent) == (b.kernel.rank, b.start, b.extent)
                && a.share_end == b.share_end
                && !(a.is_counted() || b.is_counted())
        }
        _ => false,
    }
}
