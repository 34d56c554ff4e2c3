//! The ranks of a job, and how it starts and ends.

use std::fmt::{self, Display};
use std::panic::{self, AssertUnwindSafe};

use isotach::{Device, Element, Result};
use mpi::Threading;
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::host::Host;
use crate::wire::Wire;

/// The ranks that work together, from [`run`] or [`run_on`]. It stays on the thread that got it.
pub struct World {
    pub(crate) wire: Wire,
    host: Host,
    communicator: SimpleCommunicator,
}

/// For the command: whether `mpirun`, `srun` or their like started this process. It does not start MPI.
#[doc(hidden)]
pub fn is_launched() -> bool {
    ["OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"]
        .iter()
        .any(|name| std::env::var_os(name).is_some())
}

/// Starts MPI, runs `job` on every rank, ends MPI, and returns what the job did on this rank.
///
/// If the job fails on any rank, the cause is printed and all ranks end: with status 1 for an error,
/// and 101 for a panic. An error that all ranks have is printed once. Without a launcher the world
/// has one rank. If the program has started MPI itself, it is left running.
///
/// # Panics
///
/// If MPI has ended already. It starts only once in a process.
pub fn run<T, E: Display>(job: impl FnOnce(&World) -> Result<T, E>) -> T {
    run_with_device(None, job)
}

/// For the command: [`run`], with a name in place of `ISOTACH_DEVICE`.
#[doc(hidden)]
pub fn run_with_device<T, E: Display>(
    name: Option<&str>,
    job: impl FnOnce(&World) -> Result<T, E>,
) -> T {
    assert!(
        !mpi::environment::is_finalized(),
        "MPI has ended, and cannot start again; call `isotach_mpi::run` once, around all the work"
    );
    // The CPU's workers never call MPI.
    let _universe = mpi::initialize_with_threading(Threading::Funneled);
    start(&SimpleCommunicator::world(), name, job)
}

/// As [`run`], on the ranks of your own communicator, which all call it. You start and end MPI,
/// with [`Threading::Funneled`] or more.
pub fn run_on<T, E: Display>(
    communicator: &impl Communicator,
    job: impl FnOnce(&World) -> Result<T, E>,
) -> T {
    start(communicator, None, job)
}

fn start<T, E: Display>(
    communicator: &impl Communicator,
    device: Option<&str>,
    job: impl FnOnce(&World) -> Result<T, E>,
) -> T {
    assert!(
        !communicator.test_inter(),
        "a world is one group of ranks; merge the intercommunicator first"
    );
    let mut wire = Wire::new(communicator);
    let host = Host::new(&wire, communicator, device);
    wire.offer_device(host.device_for_halos());
    let world = World {
        host,
        wire,
        communicator: communicator.duplicate(),
    };
    match panic::catch_unwind(AssertUnwindSafe(|| job(&world))) {
        Ok(Ok(value)) => {
            world.wire.finish();
            value
        }
        Ok(Err(error)) => world.abort(error),
        Err(panic) => world.wire.abort_for_panic(&*panic),
    }
}

impl World {
    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.wire.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.wire.size
    }

    /// For the command: the number of ranks that share this one's memory, itself included. Collective.
    #[doc(hidden)]
    pub fn ranks_on_host(&self) -> usize {
        self.communicator.split_shared(0).size() as usize
    }

    /// The same ranks, for your own messages. Isotach's never meet them.
    pub fn communicator(&self) -> &SimpleCommunicator {
        &self.communicator
    }

    /// This rank's share of the best device, or of the one that `ISOTACH_DEVICE` names.
    ///
    /// The ranks on a host are spread evenly over the GPUs that they see. If one rank's GPU does not
    /// open and another's does, this is an error on every rank. The name `cuda` is each rank's turn
    /// among those GPUs, and `cuda:1` is that very one.
    ///
    /// Ranks that may run on the same cores split them, and the calling thread is held to its rank's
    /// part, unless `ISOTACH_PIN` is 0.
    pub fn device(&self) -> Result<Device> {
        self.host.device(None)
    }

    /// For the command: [`device`](Self::device), with threads in place of `ISOTACH_THREADS`.
    #[doc(hidden)]
    pub fn device_with_threads(&self, threads: Option<usize>) -> Result<Device> {
        self.host.device(threads)
    }

    /// Runs `launches`, in which every reduction that this thread launches spans all ranks. Collective.
    ///
    /// The ranks' ranges count as one, end to end in order of rank, and every rank gets the bits that
    /// one launch over that range would give. It holds for any kernel, reducer and cut, and a range
    /// may be empty. Such a launch returns when all ranks have made it. Scans stay local.
    pub fn reduce<T>(&self, launches: impl FnOnce() -> T) -> T {
        self.wire.span(None, launches)
    }

    /// Every rank's value, in order of rank. Collective.
    pub fn all_gather<T: Element>(&self, value: T) -> Vec<T> {
        let mut all = self.wire.concatenate("all gather", vec![value]);
        // Values of no size do not travel.
        all.resize(self.size(), value);
        all
    }

    /// Turns an error on any rank into the same error on all, so that they can recover together.
    /// It is that of the lowest rank that has one. Collective.
    pub fn agree<T>(&self, result: Result<T>) -> Result<T> {
        self.wire.agree(result)
    }

    /// Prints the cause, and ends every rank with status 1.
    pub fn abort(&self, cause: impl Display) -> ! {
        self.wire.abort(&cause.to_string(), 1)
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
