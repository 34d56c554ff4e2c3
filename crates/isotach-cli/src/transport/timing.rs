//! The job that times one transport: rank 0 sends, and its peers echo.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};
use std::{iter, process, thread};

use clap::Args;
use isotach_mpi::mpi::environment::processor_name;
use isotach_mpi::mpi::topology::SimpleCommunicator;
use isotach_mpi::mpi::traits::*;
use isotach_mpi::mpi::{Rank, Tag};
use isotach_transport::Timing;

use super::measure::{JOB_LIMIT, MARK, Outcome};
use super::remark;
use crate::failure::Result;
use crate::output;

const SIZES: [usize; 6] = [8, 512, 1 << 12, 1 << 15, 1 << 18, LARGEST];
const LARGEST: usize = 1 << 20;

/// A time is the median of this many batches, each about this long.
const BATCHES: usize = 3;
const BATCH: Duration = Duration::from_micros(300);

/// Everything is timed this often, with a pause in which a hypervisor may move the processors.
const PASSES: usize = 5;
const PAUSE: Duration = Duration::from_millis(5);

const ECHO: Tag = 0;
const REST: Tag = 1;
const END: Tag = 2;

#[derive(Args)]
pub struct Time {
    /// Time the peers on rank 0's host
    #[arg(long)]
    near: bool,
    /// Time the peers on other hosts
    #[arg(long)]
    far: bool,
    /// The ranks that can run at once
    #[arg(long)]
    room: Option<usize>,
}

pub fn run(arguments: &Time) -> Result {
    // A transport that does not work may wait for ever, also while MPI starts or ends.
    thread::spawn(|| {
        thread::sleep(JOB_LIMIT);
        remark(format_args!(
            "the job did not end within {} s",
            JOB_LIMIT.as_secs()
        ));
        process::exit(1);
    });
    let outcome = isotach_mpi::run_with_device(Some("cpu"), |world| {
        let outcome = take_part(world.communicator(), arguments);
        outcome.as_ref().map(serde_json::to_string).transpose()
    });
    outcome.map_or(Ok(()), |json| output::line(format_args!("{MARK}{json}")))
}

/// Rank 0 has the outcome.
fn take_part(world: &SimpleCommunicator, arguments: &Time) -> Option<Outcome> {
    let mut hasher = DefaultHasher::new();
    processor_name().ok().hash(&mut hasher);
    let mut hosts = vec![0u64; world.size() as usize];
    world.all_gather_into(&hasher.finish(), &mut hosts[..]);
    let mut buffer = vec![1u8; LARGEST];
    if world.rank() != 0 {
        serve(world, &mut buffer);
        return None;
    }
    let is_wanted = |&rank: &Rank| match hosts[rank as usize] == hosts[0] {
        true => arguments.near,
        false => arguments.far,
    };
    let peers: Vec<_> = (1..world.size()).filter(is_wanted).collect();
    let powers = iter::successors(Some(1), |count| Some(count * 2));
    let counts = powers.take_while(|&count| count < peers.len());
    let mut timings = Vec::new();
    let counts: Vec<_> = counts.chain([peers.len()]).filter(|&n| n > 0).collect();
    for count in counts.repeat(PASSES) {
        thread::sleep(PAUSE);
        // More ranks than processors would time the scheduler, so the rest only open an endpoint.
        let room = arguments.room.map_or(count, |room| room.saturating_sub(1));
        let (active, idle) = peers[..count].split_at(room.clamp(1, count));
        for peer in idle.chunks(1) {
            exchange(world, peer, &mut buffer[..8], 1);
            tell(world, peer, REST);
        }
        for &bytes in &SIZES[..if count == 1 { SIZES.len() } else { 1 }] {
            let nanoseconds = one_way(world, active, &mut buffer[..bytes]);
            timings.push(Timing::new(count as u32, bytes as u64, nanoseconds));
        }
        tell(world, active, REST);
    }
    tell(world, &Vec::from_iter(1..world.size()), END);
    let hosts = HashSet::<u64>::from_iter(hosts).len() as u64;
    Some(Outcome { hosts, timings })
}

fn tell(world: &SimpleCommunicator, peers: &[Rank], tag: Tag) {
    for &peer in peers {
        world.process_at_rank(peer).send_with_tag(&0u8, tag);
    }
}

fn serve(world: &SimpleCommunicator, buffer: &mut [u8]) {
    let root = world.process_at_rank(0);
    loop {
        // A rank that waited in MPI would spin, and take a core from those being timed.
        while root.immediate_probe().is_none() {
            thread::sleep(Duration::from_millis(2));
        }
        loop {
            let status = root.receive_into(buffer);
            let bytes = status.count(u8::equivalent_datatype()) as usize;
            match status.tag() {
                ECHO => root.send_with_tag(&buffer[..bytes], ECHO),
                REST => break,
                _ => return,
            }
        }
    }
}

/// Visits each peer in turn, `turns` times over.
fn exchange(world: &SimpleCommunicator, peers: &[Rank], buffer: &mut [u8], turns: u32) -> Duration {
    let peers: Vec<_> = peers.iter().map(|&p| world.process_at_rank(p)).collect();
    let start = Instant::now();
    for _ in 0..turns {
        for peer in &peers {
            peer.send_with_tag(buffer, ECHO);
            peer.receive_into_with_tag(buffer, ECHO);
        }
    }
    start.elapsed()
}

fn one_way(world: &SimpleCommunicator, peers: &[Rank], buffer: &mut [u8]) -> f64 {
    // The first messages wake the peers, connect, and touch the transport's buffers.
    exchange(world, peers, buffer, 8);
    let mut turns = 1;
    while exchange(world, peers, buffer, turns).min(exchange(world, peers, buffer, turns)) < BATCH {
        turns *= 2;
    }
    let mut times = [(); BATCHES].map(|()| exchange(world, peers, buffer, turns));
    times.sort();
    times[BATCHES / 2].as_nanos() as f64 / (2.0 * f64::from(turns) * peers.len() as f64)
}
