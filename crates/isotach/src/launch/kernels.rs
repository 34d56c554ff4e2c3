//! What a device knows of the kernels that it has met.

use std::collections::HashMap;

use super::error::{Error, ErrorKind};
use super::kernel::Kernel;
use super::record::{Batch, Recording};
use super::room::{self, Room};

const RECENT: usize = 64;

/// A device's kernels, by [`Dispatch::id`](super::record::Dispatch::id).
pub struct Kernels {
    known: Vec<KnownKernel>,
    ids: HashMap<usize, usize>,
    /// Addresses and their ids, in front of the map.
    recent: [(usize, usize); RECENT],
    /// The stack that they run on.
    pub room: Room,
    /// A batch of each plan, if someone wants them.
    pub batches: Option<Vec<Recording>>,
}

/// What a kernel's first launch taught.
pub struct KnownKernel {
    /// Why it cannot run, if it cannot.
    pub refusal: Option<Error>,
    /// See [`Dispatch::stack_mib`](super::record::Dispatch::stack_mib).
    pub stack_mib: u32,
    /// Each argument's first word and its name. Absent until a launch has packed them all.
    pub arguments: Option<Vec<(u32, String)>>,
    /// If a counted launch has had more items than were guessed, a guess that would have been enough.
    pub most_items: usize,
}

impl Kernels {
    /// No kernels.
    pub fn new() -> Self {
        Self {
            known: Vec::new(),
            ids: HashMap::new(),
            recent: [(0, 0); RECENT],
            room: Room::default(),
            batches: None,
        }
    }

    /// A kernel's number. It is traced the first time.
    #[inline]
    pub fn id(&mut self, kernel: &'static Kernel) -> usize {
        let address = std::ptr::from_ref(kernel).addr();
        let place = address / size_of::<Kernel>() % RECENT;
        if self.recent[place].0 != address {
            self.recent[place] = (address, self.look_up(kernel, address));
        }
        self.recent[place].1
    }

    /// What is known of a kernel.
    #[inline]
    pub fn entry(&mut self, id: usize) -> &mut KnownKernel {
        &mut self.known[id]
    }

    /// Keeps a copy of a batch, if batches are wanted.
    pub fn keep(&mut self, batch: Batch<'_>) {
        if let Some(batches) = &mut self.batches {
            let mut copy = Recording::default();
            (batch.records.iter()).for_each(|record| copy.push_copy(batch, record));
            batches.push(copy);
        }
    }

    /// The name of the argument that begins at a word.
    pub fn argument(&self, id: usize, word: u32) -> Option<&str> {
        let arguments = self.known[id].arguments.as_ref()?;
        let (_, name) = arguments.iter().find(|(first, _)| *first == word)?;
        Some(name)
    }

    #[cold]
    fn look_up(&mut self, kernel: &'static Kernel, address: usize) -> usize {
        *self.ids.entry(address).or_insert_with(|| {
            let (program, depth) = room::trace(kernel);
            let stack_mib = self.room.provide(depth);
            self.known.push(KnownKernel {
                stack_mib: stack_mib.clone().unwrap_or(0),
                refusal: program
                    .err()
                    .map(|why| Error::new(ErrorKind::Unsupported, why))
                    .or(stack_mib.err()),
                arguments: None,
                most_items: 0,
            });
            self.known.len() - 1
        })
    }
}
