//! The bounded cache of plans, keyed on a batch's structure.

use super::backend::PlanState;
use super::plan::Plan;
use super::planner::Planner;
use super::record::{Batch, Work};

const MAX_PLANS: usize = 256;
/// The length of all keys together: 6 MiB, or about sixty full batches.
const MAX_KEYS_LEN: usize = 1 << 18;

/// A batch's structure: an entry for each axis and each access of each record, and for each of its
/// buffers that has been dropped.
type Key = Vec<[u64; 3]>;

/// A plan, and what its back end keeps for it.
#[derive(Default)]
pub struct CachedPlan {
    /// The plan.
    pub plan: Plan,
    /// The back end's state.
    pub state: PlanState,
    key: Key,
    last_used: u64,
}

/// The plans used most recently.
#[derive(Default)]
pub struct PlanCache {
    plans: Vec<CachedPlan>,
    /// A hash of each plan's key.
    hashes: Vec<u64>,
    keys_len: usize,
    latest: usize,
    lookups: u64,
    /// The key of the batch in hand.
    key: Key,
    numbering: Numbering,
    planner: Planner,
}

impl PlanCache {
    /// The plan for a batch, and whether it was there already.
    #[inline]
    pub fn get(&mut self, batch: Batch<'_>) -> (&mut CachedPlan, bool) {
        self.lookups += 1;
        // A loop mostly has one plan, and comparing with it is cheaper than writing a key.
        let repeats = self.plans.get(self.latest).is_some_and(|plan| {
            let mut key = plan.key.iter();
            let differs =
                |[a, b, c]: [u64; 3], [x, y, z]: &[u64; 3]| (a ^ x) | (b ^ y) | (c ^ z) != 0;
            let matches = |entry| key.next().is_some_and(|known| !differs(entry, known));
            self.numbering.walk(batch, matches) && key.next().is_none()
        });
        let replayed = repeats || self.find_or_make(batch);
        let plan = &mut self.plans[self.latest];
        plan.last_used = self.lookups;
        (plan, replayed)
    }

    /// The plan that `get` gave last.
    pub fn latest(&self) -> &Plan {
        &self.plans[self.latest].plan
    }

    /// Points `latest` at the plan for a batch, and says whether it was found.
    fn find_or_make(&mut self, batch: Batch<'_>) -> bool {
        self.key.clear();
        self.numbering.walk(batch, |entry| {
            self.key.push(entry);
            true
        });
        let mix = |hash: u64, &word: &u64| hash.rotate_left(11).wrapping_add(word);
        let hash = self.key.as_flattened().iter().fold(0, mix);
        let mut candidates = self.hashes.iter().zip(&self.plans);
        if let Some(index) = candidates.position(|(&h, plan)| h == hash && plan.key == self.key) {
            self.latest = index;
            return true;
        }
        let mut new = CachedPlan::default();
        while self.plans.len() >= MAX_PLANS || self.keys_len + self.key.len() > MAX_KEYS_LEN {
            let oldest = (0..self.plans.len()).min_by_key(|&index| self.plans[index].last_used);
            let Some(oldest) = oldest else { break };
            self.hashes.swap_remove(oldest);
            new = self.plans.swap_remove(oldest);
            new.state = None;
            self.keys_len -= new.key.len();
        }
        new.key.clone_from(&self.key);
        new.key.shrink_to_fit();
        self.planner.plan(batch, &mut new.plan);
        new.plan.groups.shrink_to_fit();
        self.keys_len += new.key.len();
        self.latest = self.plans.len();
        self.plans.push(new);
        self.hashes.push(hash);
        false
    }
}

/// Numbers a batch's allocations in order of appearance, so that swapped buffers give the same key.
#[derive(Default)]
struct Numbering {
    /// By allocation: its latest number, plus what `count` was before that walk.
    marks: Vec<u64>,
    count: u64,
}

impl Numbering {
    /// Shows `visit` each entry of a batch's key, unless it returns `false` first. An argument's
    /// type, mode and use are left out, as they follow from its kernel and its word.
    #[inline(always)]
    fn walk(&mut self, batch: Batch<'_>, mut visit: impl FnMut([u64; 3]) -> bool) -> bool {
        let before = self.count;
        // No walk gives out more numbers than this, so marks up to `before` are all stale.
        self.count += batch.accesses.len() as u64;
        let mut count = before;
        let mut stream = batch.records[0].stream;
        for record in batch.records {
            let accesses = batch.accesses_of(record);
            let stream_changes = u64::from(record.stream != stream);
            stream = record.stream;
            let head = record.work.kind() << 32 | (accesses.len() as u64) << 1 | stream_changes;
            let same = match &record.work {
                Work::Launch(launch) => {
                    (0..launch.kernel.rank).all(|axis| {
                        visit([head, launch.start[axis] as u64, launch.extent[axis] as u64])
                    }) && launch
                        .share_end
                        .is_none_or(|end| visit([u64::MAX, end.get() as u64, 0]))
                }
                Work::Fill(transfer) | Work::Copy(transfer) => {
                    let mut axes = batch.axes_of(transfer).iter();
                    visit([head, transfer.element as u64, axes.len() as u64])
                        && axes.all(|axis| {
                            visit([axis.extent as u64, axis.from as u64, axis.to as u64])
                        })
                }
            };
            if !same {
                return false;
            }
            for access in accesses {
                let allocation = access.allocation.0;
                if allocation >= self.marks.len() {
                    self.grow(allocation);
                }
                let mark = &mut self.marks[allocation];
                // The host is always 0, as it alone never makes a dependency.
                if *mark <= before && allocation != 0 {
                    count += 1;
                    *mark = count;
                }
                let name = mark.saturating_sub(before) << 32 | u64::from(access.word);
                if !visit([name, access.offset as u64, access.bytes as u64]) {
                    return false;
                }
                if access.rank != 0 {
                    let (extents, strides) =
                        batch.geometry(record, access).split_at(access.rank.into());
                    let mut axes = extents.iter().zip(strides);
                    if !axes.all(|(&extent, &stride)| visit([extent, stride, 0])) {
                        return false;
                    }
                }
            }
        }
        let marks = batch.dropped.iter().filter_map(|id| self.marks.get(id.0));
        let mut used = marks.filter(|&&mark| mark > before);
        used.all(|mark| visit([u64::MAX - 1, mark - before, 0]))
    }

    #[cold]
    fn grow(&mut self, allocation: usize) {
        self.marks.resize(allocation + 1, 0);
    }
}
