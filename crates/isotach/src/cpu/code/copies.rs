//! Gives each span of a scatter its own copy of the target, to change with plain loads and stores.
//!
//! That needs an operation on integers whose order does not matter, and that no item looks at, or else a deposit.

use std::ptr::{copy_nonoverlapping, null};
use std::sync::Arc;

use isotach_compiler::{Outcome, Routine, Scatter, parameters};

use super::{Compiler, Instance};
use crate::cpu::memory::Arena;
use crate::host::stack::on_vast;
use crate::launch::record::{Access, Batch, Dispatch, Record, Use};

/// The most bytes that a thread's copies may have, so that they stay in its own cache.
const MOST_BYTES: usize = 1 << 20;
/// A span should have so many items for each element of the copies, to pay for merging them.
const ITEMS_FOR_EACH: usize = 64;
const LINE: usize = 64;

/// The targets of one launch.
pub struct Copies {
    targets: Vec<Target>,
    /// The length of its argument block, which lies before the copies, and the bytes of both.
    words: usize,
    bytes: usize,
    /// The room that the targets' routines need.
    frame: usize,
    /// The items that a span should have.
    pub least_items: usize,
}

struct Target {
    /// The word that has its address and, for a deposit's quanta, that of the wraps.
    word: usize,
    wraps: Option<usize>,
    count: usize,
    /// Where its copy starts.
    offset: usize,
    /// Those that clear and merge it.
    routines: Arc<[Routine; 2]>,
}

impl Compiler {
    /// The copies for a launch on so many threads, if it can have them and has items enough to gain.
    pub fn copies(
        &mut self,
        (batch, record, launch): (&Batch, &Record, &Dispatch),
        instance: Instance,
        threads: usize,
    ) -> Option<Arc<Copies>> {
        let scatters = self.kernels[instance.kernel].scatters.clone();
        if scatters.is_empty() || threads == 1 {
            return None;
        }
        let (accesses, rank) = (batch.accesses_of(record), launch.kernel.rank);
        let plane: usize = instance.axes.arrange(launch.extent)[rank.saturating_sub(2)..rank]
            .iter()
            .product();
        let (mut places, mut bytes, mut elements) = (
            Vec::new(),
            (8 * record.words.len()).next_multiple_of(LINE),
            0,
        );
        for scatter in &scatters {
            let at = accesses
                .iter()
                .position(|access| access.word as usize == scatter.word)?;
            let (access, count) = (&accesses[at], accesses[at].bytes / scatter.ty.size());
            let wraps = (access.usage == Use::Quanta).then(|| accesses[at + 1].word as usize);
            let is_reversed = batch
                .geometry(record, access)
                .iter()
                .any(|&stride| (stride as i64) < 0);
            // The order of two operations on one buffer matters.
            let is_mixed = |it: &Scatter| {
                let is_shared = |other: &Access| {
                    other.word as usize == it.word && other.allocation == access.allocation
                };
                it.op != scatter.op && accesses.iter().any(is_shared)
            };
            let is_fit = scatter.is_seen == wraps.is_some() && access.bytes <= MOST_BYTES;
            if !is_fit || is_reversed || scatters.iter().any(is_mixed) {
                return None;
            }
            places.push((wraps, count, bytes));
            (bytes, elements) = (
                bytes + access.bytes.next_multiple_of(LINE),
                elements.max(count),
            );
        }
        if bytes > MOST_BYTES || elements > plane.min(launch.items / threads) {
            return None;
        }
        let mut targets = Vec::new();
        for (scatter, (wraps, count, offset)) in scatters.into_iter().zip(places) {
            let (word, routines) = (scatter.word, self.copiers(instance, scatter)?);
            targets.push(Target {
                word,
                wraps,
                count,
                offset,
                routines,
            });
        }
        let routines = targets.iter().flat_map(|target| target.routines.iter());
        Some(Arc::new(Copies {
            frame: routines.map(Routine::frame_bytes).max()?,
            targets,
            words: record.words.len(),
            bytes,
            least_items: (ITEMS_FOR_EACH * elements).max(1 << 12),
        }))
    }

    fn copiers(&mut self, instance: Instance, scatter: Scatter) -> Option<Arc<[Routine; 2]>> {
        let entry = &self.kernels[instance.kernel];
        if let Some((_, known)) = entry.copiers.iter().find(|known| known.0 == scatter) {
            return Some(Arc::clone(known));
        }
        let (source, isa) = (entry.source.as_ref()?, self.isa?);
        let [clear, merge] = on_vast(|| source.copies(isa, scatter));
        let name = clear.program.name;
        let routines = Arc::new([
            self.load(&clear, name, "clear")?,
            self.load(&merge, name, "merge")?,
        ]);
        (self.kernels[instance.kernel].copiers).push((scatter, Arc::clone(&routines)));
        Some(routines)
    }
}

impl Copies {
    /// Calls a span's routine on fresh copies, and merges all that it has done to them.
    ///
    /// # Safety
    ///
    /// As for [`Routine::call`], but for the frame. The arguments are those of a launch with the plan that these were made for.
    pub(super) unsafe fn run(
        &self,
        routine: &Routine,
        arguments: *const u64,
        given: &[usize; parameters::TOTAL],
        arena: &mut Arena,
    ) -> Outcome {
        let Ok(room) = arena.reserve(self.bytes + self.frame.max(routine.frame_bytes())) else {
            return Outcome::GaveUp(0);
        };
        // SAFETY: the room holds the argument block, each copy and a frame, all aligned. A copy is as long
        // as its target, so the routine's checks keep it inside. Other threads reach a target only atomically.
        unsafe {
            let (words, frame) = (room.cast::<u64>(), room.add(self.bytes));
            copy_nonoverlapping(arguments, words, self.words);
            let call = |target: &Target, routine: &Routine| {
                let mut given = [0; parameters::TOTAL];
                given[..4].copy_from_slice(&[
                    room.add(target.offset).expose_provenance(),
                    target.count,
                    *arguments.add(target.word) as usize,
                    target.wraps.map_or(0, |word| *arguments.add(word) as usize),
                ]);
                routine.call(frame, null(), &given);
            };
            for target in &self.targets {
                *words.add(target.word) = room.add(target.offset).expose_provenance() as u64;
                call(target, &target.routines[0]);
            }
            let outcome = routine.call(frame, words, given);
            (self.targets.iter()).for_each(|target| call(target, &target.routines[1]));
            outcome
        }
    }
}
