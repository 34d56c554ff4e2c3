//! The memory that failed or skipped work should have written.

use std::collections::HashMap;

use super::error::Error;
use super::record::AllocationId;
use super::runs::Runs;

/// The failure that spoiled some memory, directly or through what was computed from it.
#[derive(Clone)]
pub struct Origin {
    /// Its number among the device's failures.
    pub number: u64,
    /// What a read of the memory returns.
    pub error: Error,
}

/// The bytes of one allocation that one failure has spoiled.
pub struct Stain {
    pub origin: Origin,
    /// Whether a fill or a copy failed here, so that the bytes may not even be valid elements.
    pub is_unmade: bool,
    bytes: Runs,
}

/// A device's spoiled memory.
#[derive(Default)]
pub struct Spoiled(HashMap<AllocationId, Vec<Stain>>);

impl Spoiled {
    /// Whether nothing is spoiled.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any byte of an allocation is spoiled.
    pub fn has(&self, id: AllocationId) -> bool {
        self.0.contains_key(&id)
    }

    /// The stains on some bytes, oldest first.
    pub fn stains<'a>(&'a self, id: AllocationId, bytes: &Runs) -> impl Iterator<Item = &'a Stain> {
        let stains = self.0.get(&id).into_iter().flatten();
        stains.filter(|stain| stain.bytes.overlaps(bytes))
    }

    /// Spoils some bytes, in place of the earlier failures of launches there.
    pub fn add(&mut self, id: AllocationId, bytes: &Runs, origin: &Origin, is_unmade: bool) {
        if bytes.is_empty() {
            return;
        }
        self.clear(id, bytes, |stain| !stain.is_unmade);
        let stains = self.0.entry(id).or_default();
        let is_same = |stain: &&mut Stain| {
            (stain.origin.number, stain.is_unmade) == (origin.number, is_unmade)
        };
        match stains.iter_mut().find(is_same) {
            Some(stain) => stain.bytes.add(bytes),
            None => stains.push(Stain {
                origin: origin.clone(),
                is_unmade,
                bytes: bytes.clone(),
            }),
        }
    }

    /// Takes some bytes out of the chosen stains.
    pub fn clear(&mut self, id: AllocationId, bytes: &Runs, is_chosen: impl Fn(&Stain) -> bool) {
        let Some(stains) = self.0.get_mut(&id) else {
            return;
        };
        for stain in stains.iter_mut().filter(|stain| is_chosen(stain)) {
            stain.bytes.remove(bytes);
        }
        stains.retain(|stain| !stain.bytes.is_empty());
        if stains.is_empty() {
            self.forget(id);
        }
    }

    /// Forgets an allocation.
    pub fn forget(&mut self, id: AllocationId) {
        self.0.remove(&id);
    }
}
