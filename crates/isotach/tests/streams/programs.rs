//! Random programs on several streams and threads, against one launch at a time.
//!
//! Each thread runs a world of its own buffers, values and streams. All worlds also share one
//! stream and one table. A world moves to a new thread between rounds, with its work still queued.

use std::ops::Range;
use std::thread;

use isotach::prelude::*;
use isotach::{DeviceOptions, Error, Result};

use super::checks::Random;
use super::devices;
use super::kernels::*;

const WORLDS: u64 = 3;
const ROUNDS: usize = 3;
const BUFFERS: usize = 4;
/// The elements that a buffer has beyond twice the usual range.
const SLACK: usize = 3;

impl Random {
    /// `len` elements: mostly the same ones, so that launches fuse, and otherwise nearly the same.
    fn part(&mut self, len: usize) -> Range<usize> {
        let start = [0, 0, 0, 0, 1, SLACK, len / 2, len][self.below(8)];
        start..start + len
    }
}

/// What a world has seen, up to its first error.
#[derive(Debug, Default)]
struct Outcome {
    reads: Vec<u64>,
    error: Option<Error>,
}

struct World<'a> {
    random: Random,
    /// The side of a square grid, whose elements are the usual range.
    side: usize,
    may_fail: bool,
    /// The oracle's errors come at once, and it goes on, since reads that no error has spoiled
    /// must still agree.
    is_oracle: bool,
    streams: [Stream; 2],
    shared: &'a Stream,
    table: &'a Buffer<u64>,
    buffers: Vec<Buffer<u64>>,
    values: Vec<Value<u64>>,
    events: Vec<Event>,
    outcome: Outcome,
}

fn digest(elements: &[u64]) -> u64 {
    elements
        .iter()
        .fold(0, |digest, &element| Random(digest ^ element).next())
}

impl World<'_> {
    /// Repeats a few steps, with new scalars and rotated buffers each time, so that plans replay.
    fn round(&mut self) {
        for _ in 0..2 {
            let structure = Random(self.random.next());
            let length = 1 + self.random.below(9);
            for _ in 0..1 + self.random.below(3) {
                let mut structure = structure.clone();
                for _ in 0..length {
                    self.attempt(|world| world.step(&mut structure));
                }
                let turn = self.random.below(2);
                self.buffers.rotate_left(turn);
            }
        }
    }

    fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result<()>) {
        if (self.is_oracle || self.outcome.error.is_none())
            && let Err(error) = action(self)
        {
            self.outcome.error.get_or_insert(error);
        }
    }

    fn step(&mut self, structure: &mut Random) -> Result<()> {
        // Everything is drawn first, so that an error does not change what follows.
        let (side, n) = (self.side, self.side * self.side);
        let (scalar, choice) = (self.random.next(), structure.below(26));
        let (from, to) = (structure.part(n), structure.part(n));
        let range = [0..n, 0..n, 0..n, 0..n, 1..n, 0..n / 2, 0..0][structure.below(7)].clone();
        let target = structure.below(BUFFERS);
        let source = (target + 1 + structure.below(BUFFERS - 1)) % BUFFERS;
        let slot = structure.below(self.values.len());
        let stream = match structure.below(8) {
            0 => &self.streams[1],
            // An error that spread to the shared stream would reach other worlds.
            1 if !self.may_fail => self.shared,
            _ => &self.streams[0],
        };
        let [source, target] = self.buffers.get_disjoint_mut([source, target]).unwrap();
        let x = source.slice(from.clone())?;
        let mut y = target.slice_mut(to)?;
        let reads = &mut self.outcome.reads;
        match choice {
            0..=3 => mix(stream, range, scalar, &x, &mut y)?,
            4 => mix(stream, range, &self.values[slot], self.table, &mut y)?,
            5 | 6 => bump(stream, range, &self.values[slot], &mut y)?,
            7 | 8 => mix_reversed(stream, range, &x, &mut y)?,
            9 => mix_grid(
                stream,
                [side; 2],
                &x.reshape([side; 2])?,
                &mut y.reshape_mut([side; 2])?,
            )?,
            10 => mix_transposed(
                stream,
                [side; 2],
                &x.reshape([side; 2])?,
                &mut y.reshape_mut([side; 2])?,
            )?,
            11 => self.values[slot] = sum(stream, range, &x)?,
            12 => self.values[slot] = bump_and_sum(stream, range, scalar, &mut y)?,
            13 => scatter(stream, range, &x, &mut y)?,
            14 => stream.fill(&mut y, scalar)?,
            15 => stream.copy(&x, &mut y)?,
            16 => {
                let (mut left, mut right) = target.split_at_mut(n)?;
                mix(stream, range.clone(), scalar, &left, &mut right)?;
                mix(
                    stream,
                    range,
                    scalar,
                    &right.slice(from.start.min(1)..)?,
                    &mut left,
                )?;
            }
            17 => {
                let mut new = stream.zeros(target.len())?;
                mix(stream, target.len(), scalar, target, &mut new)?;
                *target = new;
            }
            18 => {
                let mut host = vec![scalar; n];
                let outcome = mix(stream, range, scalar, &x, &mut host);
                outcome.map(|()| reads.push(digest(&host)))?;
            }
            19 => reads.push(digest(&x.to_vec()?)),
            20 => reads.push(self.values[slot].get()?),
            21 => {
                self.events.push(stream.record()?);
                let event = &self.events[scalar as usize % self.events.len()];
                self.streams[slot % 2].wait_for(event)?;
                self.events[0].wait()?;
            }
            22 if slot == 0 => stream.wait()?,
            22 => stream.flush()?,
            // Only one stream fails, so that which error is first does not depend on who asks.
            23 if self.may_fail => {
                fail_from(&self.streams[0], n, scalar as usize % (2 * n), &mut y)?
            }
            24 if self.may_fail => mix(&self.streams[0], n, scalar, &x.slice(..n - slot)?, &mut y)?,
            _ => self.values[slot] = stream.value(scalar)?,
        }
        Ok(())
    }

    fn finish(mut self) -> Outcome {
        for index in 0..BUFFERS {
            self.attempt(|world| {
                let elements = world.buffers[index].to_vec()?;
                world.outcome.reads.push(digest(&elements));
                Ok(())
            });
        }
        for stream in &self.streams {
            if let Err(error) = stream.wait() {
                self.outcome.error.get_or_insert(error);
            }
        }
        self.outcome
    }
}

fn run(device: &Device, seed: u64, side: usize, is_oracle: bool) -> Result<Vec<Outcome>> {
    let mut random = Random(seed);
    let shared = device.stream();
    let len = 2 * side * side + SLACK;
    let mut noise = || shared.upload(&(0..len).map(|_| random.next()).collect::<Vec<_>>());
    let table = noise()?;
    let mut worlds = Vec::new();
    for index in 0..WORLDS {
        worlds.push(World {
            random: Random(seed * WORLDS + index),
            side,
            may_fail: index == 0,
            is_oracle,
            streams: [device.stream(), device.stream()],
            shared: &shared,
            table: &table,
            buffers: (0..BUFFERS).map(|_| noise()).collect::<Result<_>>()?,
            values: (1..4)
                .map(|value| shared.value(value))
                .collect::<Result<_>>()?,
            events: Vec::new(),
            outcome: Outcome::default(),
        });
    }
    for _ in 0..ROUNDS {
        if is_oracle || seed.is_multiple_of(2) {
            // Threads flush each other's batches, so half of the programs do without.
            worlds.iter_mut().for_each(World::round);
        } else {
            thread::scope(|scope| {
                for world in &mut worlds {
                    scope.spawn(|| world.round());
                }
            });
        }
    }
    Ok(worlds.into_iter().map(World::finish).collect())
}

#[test]
fn random_programs_give_the_same_bits_or_the_same_first_error() -> Result<()> {
    let oracle = Device::open_with("reference", &DeviceOptions::new().batch(false))?;
    let devices = devices();
    let scale = if cfg!(debug_assertions) { 1 } else { 30 };
    let large = if cfg!(debug_assertions) { 70 } else { 200 };
    let sides = [(3, 120), (23, 6), (large, 1)].into_iter();
    let sides = sides.flat_map(|(side, programs)| vec![side; programs * scale]);
    let (mut failed, mut passed) = (0, 0);
    for (seed, side) in (0..).zip(sides) {
        let expected = run(&oracle, seed, side, true)?;
        for device in &devices {
            for (found, expected) in run(device, seed, side, false)?.iter().zip(&expected) {
                let context = format!("seed {seed} on {device}");
                assert_eq!(found.error, expected.error, "{context}");
                if found.error.is_some() {
                    assert!(expected.reads.starts_with(&found.reads), "{context}");
                    failed += 1;
                } else {
                    assert_eq!(found.reads, expected.reads, "{context}");
                    passed += 1;
                }
            }
        }
    }
    assert!(
        failed > 50 && passed > 200,
        "{failed} failed and {passed} passed"
    );
    Ok(())
}
