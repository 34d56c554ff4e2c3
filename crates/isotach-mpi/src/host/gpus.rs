//! How ranks share out GPUs, and what they do when one does not open.

use std::collections::HashMap;
use std::io::{self, Write};

use isotach::__private::{GPU_BACKENDS, Offer};
use isotach::{Device, DeviceOptions, Error, ErrorKind, Result};
use mpi::topology::Communicator;
use mpi::traits::CommunicatorCollectives;

use super::{Host, lowest_rank};
use crate::wire::Wire;

impl Host {
    /// Opens this rank's GPU, if it is to have one. Collective.
    ///
    /// The ranks that name no device try the back ends together. They go on to the next one, or to
    /// the CPU, only if none of them has a GPU yet: one slow rank would hold up all the others.
    pub(super) fn take_gpu(
        &self,
        wire: &Wire,
        neighbours: &impl Communicator,
    ) -> Result<Option<Device>> {
        let name = self.name.as_deref();
        let (mut taken, mut fault, mut any_has_one) = (Ok(None), None, false);
        for backend in GPU_BACKENDS {
            let offer = match (name, &taken) {
                (None, Ok(None)) => Offer::unasked(backend),
                (Some(name), _) if name == backend => Offer::named(backend),
                _ => Offer::default(),
            };
            if let Some(gpu) = self.turn(neighbours, &offer) {
                // This moves the thread, so that the driver's threads start on this rank's cores.
                self.share_of_threads();
                match Device::open_with(gpu, &DeviceOptions::new()) {
                    Err(error) if name.is_none() && error.kind() != ErrorKind::InvalidSetting => {
                        fault.get_or_insert(error.to_string());
                    }
                    opened => taken = opened.map(Some),
                }
            }
            fault = fault.or(offer.passed_over.filter(|_| name.is_none()));

            let has_one = name.is_none() && matches!(taken, Ok(Some(_)));
            any_has_one = lowest_rank(wire, has_one).is_some();
            if any_has_one {
                let alone = fault.as_deref().filter(|_| matches!(taken, Ok(None)));
                wire.agree(alone.map_or(Ok(()), |why| Err(left_alone(why))))?;
            }
        }

        let note = match (&taken, fault) {
            (Ok(device), Some(why)) => {
                let device = device.as_ref().map_or("cpu", Device::name);
                Some(format!("using {device}, since a GPU cannot be used: {why}"))
            }
            (Ok(None), None) if any_has_one && name.is_none() => {
                Some("using cpu, since it sees no GPU, though other ranks do".to_owned())
            }
            _ => None,
        };
        if let (Some(rank), Some(note)) = (lowest_rank(wire, note.is_some()), note)
            && rank == wire.rank
        {
            let _ = io::stderr().write_all(format!("isotach: rank {rank}: {note}\n").as_bytes());
        }
        taken
    }

    /// The name of this rank's GPU among those on offer. Collective on the host.
    fn turn<'a>(&self, neighbours: &impl Communicator, offer: &'a Offer) -> Option<&'a str> {
        let mut counts = vec![0usize; neighbours.size() as usize];
        neighbours.all_gather_into(&offer.gpus.len(), &mut counts[..]);
        let most = counts.iter().copied().max().filter(|&most| most > 0)?;
        let mut own = Vec::from_iter(offer.gpus.iter().map(|gpu| gpu.1));
        own.resize(most, 0);
        let mut all = vec![0; most * counts.len()];
        neighbours.all_gather_into(&own[..], &mut all[..]);
        let seen = Vec::from_iter(
            all.chunks(most)
                .zip(counts)
                .map(|(all, count)| &all[..count]),
        );

        // The launcher's count includes the host's ranks that are outside this world.
        let place = match seen.iter().all(|other| *other == seen[0]) {
            true => self.among_ranks.index % most,
            false => spread(&seen)[neighbours.rank() as usize]?,
        };
        Some(&offer.gpus[place].0)
    }
}

fn left_alone(why: &str) -> Error {
    let message = format!(
        "a rank cannot use its GPU, though others can; repair that, or name a device with ISOTACH_DEVICE: {why}"
    );
    Error::new(ErrorKind::Device, message)
}

/// Gives each rank one of the GPUs that it sees, by its place in that rank's list, so that the
/// GPUs' loads are as even as the lists allow.
fn spread(seen: &[&[u64]]) -> Vec<Option<usize>> {
    let mut places: Vec<Option<usize>> = vec![None; seen.len()];
    for rank in 0..seen.len() {
        let gpu_of = |rank: usize, places: &[Option<usize>]| Some(seen[rank][places[rank]?]);
        let users = |gpu| Vec::from_iter((0..rank).filter(|&r| gpu_of(r, &places) == Some(gpu)));

        // A breadth-first search for the GPUs that can take one rank more: this one, or one that
        // moves to make room for it. Each is noted with that rank, and its place in the rank's list.
        let (mut reached, mut takers) = (Vec::new(), HashMap::new());
        let (mut movers, mut next) = (vec![rank], 0);
        while let Some(&mover) = movers.get(next) {
            next += 1;
            for (place, &gpu) in seen[mover].iter().enumerate() {
                takers.entry(gpu).or_insert_with(|| {
                    let users = users(gpu);
                    reached.push((users.len(), gpu));
                    movers.extend(users);
                    (mover, place)
                });
            }
        }
        let least_loaded = reached.iter().min_by_key(|(load, _)| load);
        let mut vacancy = least_loaded.map(|&(_, gpu)| gpu);
        while let Some((mover, place)) = vacancy.map(|gpu| takers[&gpu]) {
            vacancy = gpu_of(mover, &places);
            places[mover] = Some(place);
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpus(seen: &[&[u64]]) -> Vec<u64> {
        let places = seen.iter().zip(spread(seen));
        places
            .filter_map(|(seen, place)| Some(seen[place?]))
            .collect()
    }

    #[test]
    fn ranks_that_see_the_gpus_of_their_socket_leave_none_idle() {
        let (left, right): (&[u64], &[u64]) = (&[0, 1], &[2, 3]);
        assert_eq!(gpus(&[left, right, left, right]), [0, 2, 1, 3]);
        assert_eq!(gpus(&[left, left, right, right]), [0, 1, 2, 3]);
        assert_eq!(gpus(&[&[0, 1], &[1, 0]]), [0, 1]);
        assert_eq!(gpus(&[&[0, 1], &[], &[1, 2], &[0]]), [1, 2, 0]);
    }

    #[test]
    fn no_assignment_is_more_even() {
        /// The least sum of the loads' squares, by trying every assignment.
        fn least(seen: &[&[u64]], loads: [usize; 3]) -> usize {
            let Some((first, rest)) = seen.split_first() else {
                return loads.iter().map(|load| load * load).sum();
            };
            let with = |&gpu: &u64| {
                let mut loads = loads;
                loads[gpu as usize] += 1;
                least(rest, loads)
            };
            first.iter().map(with).min().unwrap()
        }
        let lists: [&[u64]; 7] = [&[0], &[1], &[2], &[0, 1], &[2, 0], &[1, 2], &[0, 1, 2]];
        for case in 0..7usize.pow(5) {
            let seen = [0, 1, 2, 3, 4].map(|rank| lists[case / 7usize.pow(rank) % 7]);
            let mut loads = [0; 3];
            gpus(&seen).iter().for_each(|&gpu| loads[gpu as usize] += 1);
            assert_eq!(least(&[], loads), least(&seen, [0; 3]), "{seen:?}");
        }
    }
}
