use isotach::prelude::*;
use isotach_mpi::mpi::topology::Color;
use isotach_mpi::mpi::traits::*;
use isotach_mpi::{Partition, mpi};
use isotach_testing::test_needing;

use crate::mpirun::SHARED_MEMORY;
use crate::{assert_passed, case, launch};

#[kernel(reduce = Sum)]
fn count(i: usize) -> usize {
    i
}

#[test_needing(mpi)]
fn a_world_can_be_the_callers_communicator() {
    if case().is_none() {
        return assert_passed(&launch(5, SHARED_MEMORY, "", |command| command), 5);
    }
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let parity = universe.world().rank() % 2;
    let half = universe
        .world()
        .split_by_color(Color::with_value(parity))
        .unwrap();
    let len = 2000 + parity as usize;
    let sum = isotach_mpi::run_on(&half, |world| {
        assert_eq!(world.size(), 3 - parity as usize);
        let (stream, partition) = (world.device()?.stream(), Partition::new(world, len));
        world.communicator().barrier();
        partition
            .reduce(|| count(&stream, partition.range()))?
            .get()
    });
    assert_eq!(sum, len * (len - 1) / 2);
    // MPI is still the caller's.
    assert_eq!(isotach_mpi::run(|world| world.agree(Ok(world.size()))), 5);
    universe.world().barrier();
}

#[cfg(target_os = "linux")]
#[test_needing(mpi)]
fn ranks_share_out_the_hosts_cores() {
    let Some(case) = case() else {
        let capacity = std::thread::available_parallelism().unwrap().get();
        for (ranks, options) in [
            (1, ""),
            (1, "--display-map"),
            (2, ""),
            (2, "--bind-to none"),
            (5, "--bind-to none"),
        ] {
            let output = launch(ranks, SHARED_MEMORY, &capacity.to_string(), |command| {
                let command = command
                    .env_remove("ISOTACH_THREADS")
                    .env_remove("ISOTACH_PIN");
                command.args(options.split_whitespace())
            });
            assert_passed(&output, ranks);
        }
        return;
    };
    isotach_mpi::run_with_device(Some("cpu"), |world| -> Result<()> {
        let (capacity, ranks): (usize, _) = (case.parse().unwrap(), world.size());
        let device = world.device()?;
        assert_eq!(device, world.device()?);
        let threads: usize = world.all_gather(device.info().compute_units).iter().sum();
        let fair = capacity / ranks * ranks..=capacity.max(ranks);
        assert!(
            fair.contains(&threads),
            "{threads} threads for {capacity} CPUs"
        );

        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let list = status
            .split("Cpus_allowed_list:")
            .nth(1)
            .unwrap()
            .trim_start();
        let first: usize = list
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap()
            .parse()
            .unwrap();
        let firsts = world.all_gather(first);
        assert!(ranks > capacity || firsts.iter().filter(|&&cpu| cpu == first).count() == 1);
        Ok(())
    });
}
