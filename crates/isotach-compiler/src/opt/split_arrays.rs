//! Gives each element of a local array a local of its own, if all its indices are constants.

use crate::ir::visit::{walk, walk_mut};
use crate::ir::{Builder, Region, Slot};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let mut can_split: Vec<bool> = builder
        .locals()
        .iter()
        .map(|local| local.length > 1)
        .collect();
    if !can_split.contains(&true) {
        return;
    }
    walk(&region.body, &mut |statement| {
        if let Some(slot) = statement.slot() {
            can_split[slot.local] &= slot.index.bits().is_some();
        }
    });
    // By array, the first of the locals that take its place.
    let mut firsts = vec![None; can_split.len()];
    walk_mut(&mut region.body, &mut |statement| {
        if let Some(slot) = statement.slot_mut().filter(|slot| can_split[slot.local]) {
            let array = builder.locals()[slot.local];
            let first = *firsts[slot.local].get_or_insert_with(|| {
                (0..array.length).for_each(|_| _ = builder.local(array.ty, 1));
                builder.locals().len() - array.length
            });
            // An index past the end is behind a check that fails.
            let index = slot
                .first
                .saturating_add(slot.index.bits().unwrap_or(0) as usize);
            *slot = Slot::whole(first + index.min(array.length - 1));
        }
    });
}
