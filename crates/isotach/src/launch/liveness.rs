//! Finds what a batch writes that nothing will read, because it is overwritten or dropped first.
//!
//! That still holds if the launch that was to overwrite it fails or is skipped, since it is then spoiled.

use std::collections::HashMap;
use std::ops::Range;

use super::record::{Access, AllocationId, Batch, Dispatch, Mode, Record, Use, Work};

/// What is dead in every batch of a plan.
pub struct Liveness {
    /// By place in [`Batch::accesses`], counted from the first record's.
    is_dead: Vec<bool>,
    first: usize,
    /// The fills that need not run, in order.
    pub dead_fills: Vec<DeadFill>,
}

/// A fill whose elements nothing reads.
#[derive(Clone, Copy)]
pub struct DeadFill {
    /// Its record.
    pub record: usize,
    /// Unless the buffer has been dropped, the one later record that writes it. If that does not run
    /// in full the fill must, as even spoiled elements have to be valid ones.
    pub overwriter: Option<usize>,
}

/// What the rest of a batch does with an allocation.
#[derive(Default)]
struct Fate<'a> {
    is_dropped: bool,
    is_read: bool,
    is_copied: bool,
    writers: usize,
    /// The next record that overwrites some of it, unless one reads it before that.
    overwriter: Option<(usize, &'a Access)>,
}

impl Liveness {
    /// `always_stores` says whether every item of a launch stores to the argument at a word.
    pub fn new(batch: &Batch, always_stores: &mut dyn FnMut(&Dispatch, usize) -> bool) -> Self {
        let mut fates: HashMap<AllocationId, Fate> = HashMap::new();
        for &id in batch.dropped {
            fates.entry(id).or_default().is_dropped = true;
        }
        let (mut is_dead, mut dead_fills) = (Vec::new(), Vec::new());
        for (index, record) in batch.records.iter().enumerate().rev() {
            let accesses = batch.accesses_of(record);
            for access in accesses.iter().rev() {
                let fate = fates.entry(access.allocation).or_default();
                let overwriter = fate.overwriter.filter(|&(later, cover)| {
                    covers(batch, (&batch.records[later], cover), (record, access))
                });
                let is_unread = overwriter.is_some() || fate.is_dropped && !fate.is_read;
                is_dead.push(is_unread && access.allocation != AllocationId::HOST);
                // A copy may run in spite of a failure, and must not spread what was never filled.
                let may_skip = !fate.is_copied && (fate.is_dropped || fate.writers == 1);
                if matches!(record.work, Work::Fill(_)) && may_skip && is_dead.ends_with(&[true]) {
                    dead_fills.push(DeadFill {
                        record: index,
                        overwriter: overwriter.map(|it| it.0).filter(|_| !fate.is_dropped),
                    });
                }
            }
            for access in accesses.iter().filter(|access| access.mode != Mode::Read) {
                let fate = fates.entry(access.allocation).or_default();
                fate.writers += 1;
                let overwrites = match &record.work {
                    Work::Launch(launch) => {
                        (access.is_write_only && access.usage == Use::Own)
                            && always_stores(launch, access.word as usize)
                    }
                    _ => true,
                };
                if overwrites {
                    fate.overwriter = Some((index, access));
                }
            }
            for access in accesses.iter().filter(|access| !access.is_write_only) {
                let fate = fates.entry(access.allocation).or_default();
                (fate.is_read, fate.overwriter) = (true, None);
                fate.is_copied |= matches!(record.work, Work::Copy(_));
            }
        }
        is_dead.reverse();
        dead_fills.reverse();
        // A fill that stands in for an earlier one must run.
        dead_fills.retain(|fill| {
            (fill.overwriter)
                .is_none_or(|later| matches!(batch.records[later].work, Work::Launch(_)))
        });
        Self {
            is_dead,
            first: batch.records[0].accesses.start,
            dead_fills,
        }
    }

    /// Whether no later record, and nothing after the batch, reads what a record leaves in the elements
    /// that it touches by one of its accesses.
    pub fn is_dead_after(&self, record: &Record, access: usize) -> bool {
        self.is_dead[record.accesses.start + access - self.first]
    }
}

/// Whether a record that overwrites all that it touches by an access so touches all that another does.
fn covers(batch: &Batch, later: (&Record, &Access), earlier: (&Record, &Access)) -> bool {
    let ((whole, is_dense), (part, _)) = (span(batch, later), span(batch, earlier));
    if is_dense {
        return whole.start <= part.start && part.end <= whole.end;
    }
    let (Work::Launch(a), Work::Launch(b)) = (&later.0.work, &earlier.0.work) else {
        return false;
    };
    let view = |(record, access): (&Record, &Access)| {
        let Access {
            usage,
            offset,
            element,
            bytes,
            ..
        } = *access;
        (
            usage,
            offset,
            element,
            bytes,
            batch.geometry(record, access),
        )
    };
    let holds =
        |k: usize| a.start[k] <= b.start[k] && b.start[k] + b.extent[k] <= a.start[k] + a.extent[k];
    view(later) == view(earlier) && (0..a.kernel.rank).all(holds)
}

/// The bytes of an allocation within which a record keeps by an access, and whether it touches them all.
fn span(batch: &Batch, (record, access): (&Record, &Access)) -> (Range<usize>, bool) {
    let Access {
        offset,
        bytes,
        element,
        ..
    } = *access;
    let fills_it = record.work.count().checked_mul(element) == Some(bytes);
    let is_dense = match &record.work {
        Work::Launch(launch) if access.usage == Use::Own && access.rank == 0 => {
            let at = |item: usize| offset + item.saturating_mul(element).min(bytes);
            return (
                at(launch.start[0])..at(launch.start[0] + launch.items),
                true,
            );
        }
        // A launch that strays beyond its view fails, and so spoils all of it.
        Work::Launch(_) => {
            let extents = &batch.geometry(record, access)[..access.rank.into()];
            fills_it && extents.iter().product::<u64>() == record.work.count() as u64
        }
        _ => fills_it,
    };
    (offset..offset + bytes, is_dense)
}
