//! What a device knows of the kernels that it has met.

use std::collections::HashMap;

use super::error::{Error, ErrorKind};
use super::kernel::Kernel;
use super::record::Habits;
use super::room::{self, Room};
use crate::trace::has_edges;
use isotach_compiler::ir::{Program, Statement, visit};

const RECENT: usize = 64;
/// In lanes, a number takes up to 320 bytes of stack, and an array is copied a few times. The
/// caller runs items too, and a spawned thread has only 2 MiB.
const MAX_ARRAY_ELEMENTS: usize = 1024;
/// A deeper trace has a large array, even if the IR has none.
const MAX_DEPTH: usize = 1 << 20;
/// A team's reduction keeps 32 accumulators of each number.
const MAX_TEAM_LEAVES: usize = 64;

/// A device's kernels, by [`Dispatch::id`](super::record::Dispatch::id).
pub struct Kernels {
    known: Vec<KnownKernel>,
    ids: HashMap<usize, usize>,
    /// Addresses and their ids, in front of the map.
    recent: [(usize, usize); RECENT],
    /// The stack that they run on.
    pub room: Room,
}

/// What a kernel's first launch taught.
pub struct KnownKernel {
    /// The kernel.
    pub kernel: &'static Kernel,
    /// Why it cannot run, if it cannot.
    pub refusal: Option<Error>,
    /// What its IR shows.
    pub habits: Habits,
    /// Each argument's first word and its name. Absent until a launch has packed them all.
    pub arguments: Option<Vec<(u32, String)>>,
}

impl Kernels {
    /// No kernels.
    pub fn new() -> Self {
        Self {
            known: Vec::new(),
            ids: HashMap::new(),
            recent: [(0, 0); RECENT],
            room: Room::default(),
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

    /// Those that can run, in the order of their first launches.
    pub fn all(&self) -> Vec<&'static Kernel> {
        let valid = self.known.iter().filter(|known| known.refusal.is_none());
        valid.map(|known| known.kernel).collect()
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
                kernel,
                habits: Habits {
                    is_bulky: depth > MAX_DEPTH || program.as_ref().is_ok_and(is_bulky),
                    has_edges: program.as_ref().is_ok_and(has_edges),
                    stack_mib: stack_mib.clone().unwrap_or(0),
                },
                refusal: program
                    .err()
                    .map(|why| Error::new(ErrorKind::Unsupported, why))
                    .or(stack_mib.err()),
                arguments: None,
            });
            self.known.len() - 1
        })
    }
}

fn is_bulky(program: &Program) -> bool {
    let locals = program.all_functions().flat_map(|f| &f.locals);
    let lengths = locals.map(|local| local.length).filter(|&n| n > 1);
    let item = &program.item.region;
    let has_large_row = |statement: &Statement| matches!(statement, Statement::TeamReduce { results, .. } if results.len() > MAX_TEAM_LEAVES);
    lengths.sum::<usize>().max(item.results.len()) > MAX_ARRAY_ELEMENTS
        || visit::any(&item.body, &has_large_row)
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;

    #[kernel]
    fn tally<const N: usize>(i: usize, y: &mut [usize]) {
        let mut counts = [0usize; N];
        counts[i % N] += 1;
        y[i] = counts[y[i]];
    }

    #[kernel]
    fn team_tally<const N: usize>(i: usize, team: Team, y: &mut [usize]) {
        y[i] = team.reduce(Sum, 3, |j| [j; N])[0];
    }

    #[test]
    fn only_large_arrays_make_a_kernel_bulky() -> Result<()> {
        let stream = Device::open_with("reference", &Default::default())?.stream();
        tally::<100>(&stream, 1, &mut [0])?;
        tally::<1100>(&stream, 1, &mut [0])?;
        team_tally::<9>(&stream, 1, &mut [0])?;
        team_tally::<70>(&stream, 1, &mut [0])?;
        let kernels = stream.device().kernels()?.into_iter();
        let bulky = kernels.map(|kernel| super::is_bulky(&(kernel.trace)().unwrap()));
        assert!(bulky.eq([false, true, false, true]));
        Ok(())
    }
}
