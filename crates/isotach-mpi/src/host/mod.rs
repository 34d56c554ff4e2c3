//! How the ranks on one host share out its cores and GPUs.

mod cores;
mod gpus;
mod open_mpi;
#[allow(unsafe_code)]
mod pmix;

use std::cell::OnceCell;
use std::{env, thread};

use isotach::__private::machine::{cores_of, cpus_of, pin_self};
use isotach::{Device, DeviceOptions, Result};
use mpi::topology::Communicator;
use mpi::traits::CommunicatorCollectives;

use crate::wire::{Wire, hash};
use open_mpi::Launcher;

/// What a launcher calls a rank's number on its host, and the ranks there.
const LOCAL_RANKS: [[&str; 2]; 2] = [
    ["OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["MPI_LOCALRANKID", "MPI_LOCALNRANKS"],
];

/// One of several takers.
#[derive(Clone, Copy)]
struct Turn {
    index: usize,
    of: usize,
}

/// This rank's place on its host.
pub struct Host {
    among_ranks: Turn,
    /// The CPUs that it may use, if they are known, and its turn among the ranks that have the same.
    pool: Vec<usize>,
    in_pool: Turn,
    threads: OnceCell<usize>,
    /// The device that the user has named.
    name: Option<String>,
    /// The GPU that the ranks have settled on for this one.
    gpu: Result<Option<Device>>,
    other_device: OnceCell<Result<Device>>,
}

impl Host {
    /// Collective. `name` stands in place of `ISOTACH_DEVICE`.
    pub fn new(wire: &Wire, ranks: &impl Communicator, name: Option<&str>) -> Self {
        let neighbours = ranks.split_shared(ranks.rank());
        let known = Turn {
            index: neighbours.rank() as usize,
            of: neighbours.size() as usize,
        };
        // The caller's communicator may leave out ranks of this host, which the launcher counts.
        let among_ranks = launchers_turn()
            .filter(|turn| turn.of > known.of)
            .unwrap_or(known);
        let (own, launcher) = (cpus_of(0), Launcher::find());
        let launchers = (launcher.as_ref()).map_or_else(parents_cpus, |found| found.cpus.clone());
        // Only the ranks on `mpirun`'s own host see its options.
        let is_placed = launcher.as_ref().is_some_and(Launcher::was_asked_to_place);
        let is_default = lowest_rank(wire, is_placed).is_none()
            && may_pin()
            && launcher.is_some_and(|found| found.has_left_on_one_core(&own, among_ranks));
        // A rank that spread out alone would run on the others' cores.
        let mut are_default = vec![false; known.of];
        neighbours.all_gather_into(&is_default, &mut are_default[..]);
        let pool = if are_default.contains(&false) {
            own
        } else {
            launchers.clone()
        };

        let (own_pool, mut pools) = (hash(&pool), vec![0; known.of]);
        neighbours.all_gather_into(&own_pool, &mut pools[..]);
        let same = |pools: &[u64]| pools.iter().filter(|&&other| other == own_pool).count();
        let in_pool = match among_ranks.of > known.of && pool == launchers {
            true => among_ranks,
            false => Turn {
                index: same(&pools[..known.index]),
                of: same(&pools),
            },
        };
        let mut host = Self {
            among_ranks,
            pool,
            in_pool,
            threads: OnceCell::new(),
            name: (name.map(str::to_owned)).or_else(|| variable("ISOTACH_DEVICE")),
            gpu: Ok(None),
            other_device: OnceCell::new(),
        };
        host.gpu = host.take_gpu(wire, &neighbours);
        host
    }

    /// This rank's device. The first call decides a CPU's threads.
    pub fn device(&self, threads: Option<usize>) -> Result<Device> {
        let open = || {
            let share = self.share_of_threads();
            let options = match threads {
                None if variable("ISOTACH_THREADS").is_some() => DeviceOptions::new(),
                _ => DeviceOptions::new().threads(threads.unwrap_or(share)),
            };
            Device::open_with(self.name.as_deref().unwrap_or("cpu"), &options)
        };
        match self.gpu.clone()? {
            Some(gpu) => Ok(gpu),
            None => self.other_device.get_or_init(open).clone(),
        }
    }

    /// The name of the device whose memory MPI may be given, unless `ISOTACH_DEVICE_HALOS` is 0.
    pub fn device_for_halos(&self) -> Option<&str> {
        let gpu = self.gpu.as_ref().ok().and_then(Option::as_ref);
        let name = gpu.map(Device::name).or(self.name.as_deref());
        name.filter(|_| number("ISOTACH_DEVICE_HALOS") != Some(0))
    }

    fn share_of_threads(&self) -> usize {
        *self.threads.get_or_init(|| self.take_cores())
    }

    /// Moves the calling thread to this rank's cores, and gives the threads that it can run there.
    fn take_cores(&self) -> usize {
        let (pool, Turn { index, of }) = (cores_of(Some(&self.pool)), self.in_pool);
        if may_pin() {
            pin_self(&self.pool);
        }
        let capacity = thread::available_parallelism().map_or(1, usize::from);
        let share = cores::share(&pool, index, of);
        if may_pin() {
            pin_self(&share);
        }
        // Less than the pool is a quota, which all the host's ranks draw on.
        match pool.is_empty() || capacity < pool.iter().map(Vec::len).sum() {
            true => (capacity / self.among_ranks.of).max(1),
            false => share.len().max(1),
        }
    }
}

/// The CPUs of the process that started this one.
fn parents_cpus() -> Vec<usize> {
    #[cfg(unix)]
    return cpus_of(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    Vec::new()
}

fn variable(name: &str) -> Option<String> {
    let text = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!text.is_empty()).then_some(text)
}

fn number(name: &str) -> Option<usize> {
    variable(name)?.parse().ok()
}

fn may_pin() -> bool {
    number("ISOTACH_PIN") != Some(0)
}

fn launchers_turn() -> Option<Turn> {
    LOCAL_RANKS.iter().find_map(|[index, of]| {
        let (index, of) = (number(index)?, number(of)?);
        (index < of).then_some(Turn { index, of })
    })
}

/// The lowest rank for which something holds. Collective.
fn lowest_rank(wire: &Wire, holds: bool) -> Option<usize> {
    let own = Vec::from_iter(holds.then_some(wire.rank));
    wire.first("lowest rank", own).pop()
}
