//! The bounded cache of plans, keyed on a batch's structure.

use super::backend::PlanState;
use super::plan::Plan;
use super::planner::Planner;
use super::record::{Batch, Record, Work};

const MAX_PLANS: usize = 256;
/// The words of all keys together: 4 MiB, or about forty full batches.
const MAX_KEY_WORDS: usize = 1 << 19;

/// A plan, and what its back end keeps for it.
#[derive(Default)]
pub struct CachedPlan {
    /// The plan.
    pub plan: Plan,
    /// The back end's state.
    pub state: PlanState,
    key: Vec<u64>,
    last_used: u64,
}

/// The plans used most recently.
#[derive(Default)]
pub struct PlanCache {
    plans: Vec<CachedPlan>,
    /// A hash of each plan's key.
    hashes: Vec<u64>,
    key_words: usize,
    latest: usize,
    lookups: u64,
    /// The key of the batch in hand.
    key: Vec<u64>,
    /// By allocation: the last look-up that met it, and where in the key that first did.
    first_seen: Vec<(u64, u32)>,
    planner: Planner,
}

impl PlanCache {
    /// The plan for a batch, and whether it was there already.
    #[inline]
    pub fn get(&mut self, batch: Batch<'_>) -> (&mut CachedPlan, bool) {
        self.lookups += 1;
        self.make_key(batch);
        let repeats = self
            .plans
            .get(self.latest)
            .is_some_and(|p| p.key == self.key);
        let replayed = repeats || self.find_or_make(batch);
        let plan = &mut self.plans[self.latest];
        plan.last_used = self.lookups;
        (plan, replayed)
    }

    /// The plan that `get` gave last.
    pub fn latest(&self) -> &Plan {
        &self.plans[self.latest].plan
    }

    /// Writes down the structure. An argument's type, mode and use follow from its kernel and word.
    #[inline]
    fn make_key(&mut self, batch: Batch<'_>) {
        let key = &mut self.key;
        key.clear();
        let mut stream = batch.records[0].stream;
        for record in batch.records {
            let accesses = batch.accesses_of(record);
            let stream_changes = u64::from(record.stream != stream);
            stream = record.stream;
            key.push(kind(record) << 32 | (accesses.len() as u64) << 1 | stream_changes);
            match &record.work {
                Work::Launch(launch) => {
                    for axis in 0..launch.kernel.rank {
                        key.extend([launch.start[axis] as u64, launch.extent[axis] as u64]);
                    }
                }
                Work::Fill(transfer) | Work::Copy(transfer) => {
                    key.extend([transfer.element as u64, transfer.axes.len() as u64]);
                    for axis in batch.axes_of(transfer) {
                        key.extend([axis.extent as u64, axis.from as u64, axis.to as u64]);
                    }
                }
            }
            for access in accesses {
                let allocation = access.allocation.0 as usize;
                if allocation >= self.first_seen.len() {
                    self.first_seen.resize(allocation + 1, (0, 0));
                }
                // Allocations go by order of appearance, so that swapped buffers give the same
                // key. The host is always 0, as it alone never makes a dependency.
                let seen = &mut self.first_seen[allocation];
                if seen.0 != self.lookups && allocation != 0 {
                    *seen = (self.lookups, key.len() as u32);
                }
                let name = u64::from(seen.1) << 32 | u64::from(access.word);
                key.extend([name, access.offset as u64, access.bytes as u64]);
                if access.rank != 0 {
                    key.extend_from_slice(batch.geometry(record, access));
                }
            }
        }
    }

    /// Points `latest` at the plan for `key`, and says whether it was found.
    fn find_or_make(&mut self, batch: Batch<'_>) -> bool {
        let mix = |hash: u64, &word: &u64| hash.rotate_left(11).wrapping_add(word);
        let hash = self.key.iter().fold(0, mix);
        let mut candidates = self.hashes.iter().zip(&self.plans);
        if let Some(index) = candidates.position(|(&h, plan)| h == hash && plan.key == self.key) {
            self.latest = index;
            return true;
        }
        let mut new = CachedPlan::default();
        while self.plans.len() >= MAX_PLANS || self.key_words + self.key.len() > MAX_KEY_WORDS {
            let oldest = (0..self.plans.len()).min_by_key(|&index| self.plans[index].last_used);
            let Some(oldest) = oldest else { break };
            self.hashes.swap_remove(oldest);
            new = self.plans.swap_remove(oldest);
            new.state = None;
            self.key_words -= new.key.len();
        }
        new.key.clone_from(&self.key);
        new.key.shrink_to_fit();
        self.planner.plan(batch, &mut new.plan);
        new.plan.groups.shrink_to_fit();
        self.key_words += new.key.len();
        self.latest = self.plans.len();
        self.plans.push(new);
        self.hashes.push(hash);
        false
    }
}

/// A number for what a record runs.
#[inline]
fn kind(record: &Record) -> u64 {
    match &record.work {
        Work::Fill(_) => 0,
        Work::Copy(_) => 1,
        Work::Launch(launch) => 2 + launch.id as u64,
    }
}

/// The shortest distance at which the records repeat their kernels and sizes, or their number.
/// `borders` is working space.
pub fn period(records: &[Record], borders: &mut Vec<usize>) -> usize {
    let outline = |index: usize| match &records[index].work {
        Work::Launch(launch) => (kind(&records[index]), launch.items),
        Work::Fill(transfer) | Work::Copy(transfer) => (kind(&records[index]), transfer.count),
    };
    // `borders[k]` is the length of the longest proper prefix of `records[..=k]` that also ends it.
    borders.clear();
    borders.push(0);
    let mut border = 0;
    for index in 1..records.len() {
        while border > 0 && outline(index) != outline(border) {
            border = borders[border - 1];
        }
        border += usize::from(outline(index) == outline(border));
        borders.push(border);
    }
    records.len() - border
}
