//! Which words of some launches' argument blocks are equal in every batch of a plan.

use super::record::{Access, AllocationId, Batch, Mode, Record};

/// What a word holds, where a plan fixes that.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// An allocation, the bytes from its start, and the size of an element.
    Address(AllocationId, usize, usize),
    /// A length, an extent or a stride.
    Number(u64),
}

/// For each word of each of some launches, the first that must be equal to it. Words are counted from
/// the first of the first launch, so the fused kernel's argument block is the batch's own from there.
///
/// These are the [`words`](isotach_compiler::fuse::Member::words) of the members of a fused kernel.
pub fn word_maps(batch: &Batch, records: &[&Record]) -> Vec<Vec<usize>> {
    let (origin, mut known) = (records[0].words.start, Vec::new());
    let map_of = |record: &&Record| {
        let mut map = Vec::from_iter(record.words.clone().map(|word| word - origin));
        for access in batch.accesses_of(record) {
            for (word, meaning) in (access.word as usize..).zip(meanings(batch, record, access)) {
                match known.iter().find(|(other, _)| *other == meaning) {
                    Some(&(_, first)) => map[word] = first,
                    None => known.push((meaning, map[word])),
                }
            }
        }
        map
    };
    records.iter().map(map_of).collect()
}

/// Those of the first words of a slice or a view. A value has none.
fn meanings(batch: &Batch, record: &Record, access: &Access) -> Vec<Meaning> {
    if access.word == u32::MAX || access.bytes == 0 || access.allocation == AllocationId::HOST {
        return Vec::new();
    }
    let mut numbers = batch.geometry(record, access).to_vec();
    if access.rank == 0 {
        // SAFETY: this is a slice's length, or one of the zeros that follow the address of a `Value`.
        match unsafe { batch.words[record.words.start + access.word as usize + 1].assume_init() } {
            0 => return Vec::new(),
            length => numbers.push(length),
        }
    } else if access.mode == Mode::Write && numbers.starts_with(batch.edges(record, access)) {
        numbers.extend(batch.edges(record, access));
    }
    let address = Meaning::Address(access.allocation, access.offset, access.element);
    ([address]
        .into_iter()
        .chain(numbers.into_iter().map(Meaning::Number)))
    .collect()
}
