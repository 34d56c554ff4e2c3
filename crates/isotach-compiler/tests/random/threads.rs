//! Lowers random programs for GPUs of all kinds, and runs their threads in the interpreter of grids.

use fastrand::Rng;
use isotach_compiler::ir::grid::Device;
use isotach_compiler::ir::{ACCUMULATORS, Program};
use isotach_compiler::source::{self, Dialect};
use isotach_compiler::threads::convention::{Entry, header, status};
use isotach_compiler::threads::{Assumption, Item, Launch, Options, Tiling, is_divisible, lower};

use crate::case::Case;
use crate::expected::{Failure, Left};
use crate::generate::generate;
use crate::{seeds, shrink};

/// The host's part in one launch.
struct Host<'a> {
    case: &'a Case,
    rng: Rng,
    device: Device,
    dialect: &'static Dialect,
    program: Program,
    options: Options,
    /// The words that follow the header.
    words: Vec<u64>,
    /// The count and the power of the parts of each team's reduction.
    parts: Option<(usize, u32)>,
}

/// Why a launch has not run to its end.
enum Stop {
    /// No GPU takes it.
    Refused,
    Wrong(String),
}

impl<'a> Host<'a> {
    fn new(case: &'a Case, seed: u64) -> (Self, Vec<usize>) {
        let mut rng = Rng::with_seed(!seed);
        let mut device = Device {
            bytes: vec![0; 64],
            status: vec![0; 4 * status::WORDS],
        };
        device.status[..4 * status::LOGGED].fill(0xff);
        let (mut block, mut places) = (case.words.clone(), Vec::new());
        for buffer in &case.buffers {
            let place = device.bytes.len().next_multiple_of(64) + [0, 0, 0, 8][rng.usize(..4)];
            device.bytes.resize(place, 0);
            device.bytes.extend(&buffer.bytes);
            block[buffer.word] = (place + buffer.origin) as u64;
            places.push(place);
        }
        let (start, extent) = (
            Vec::from_iter(case.span.first.iter().map(|&one| one as usize)),
            case.extents(),
        );
        let launch = Launch {
            start: &start,
            extent: &extent,
            read: &|word, bytes| block[word] & u64::MAX >> (64 - 8 * bytes),
        };
        let (item, assumes) = (Item::new(case.program.clone()), rng.u32(..8) > 0);
        let held = Vec::from_iter(
            item.assumptions
                .iter()
                .map(|one| assumes && one.holds(&launch)),
        );
        let (program, sizes) = (item.assuming(&held), item.team_sizes(&launch));
        let dialect = [&source::CUDA, &source::OPENCL, &source::WGSL][rng.usize(..3)];
        let (is_cuda, is_serial) = (!dialect.shuffle.is_empty(), rng.u32(..4) == 0);
        let mut options = Options {
            group_size: 32 << rng.usize(..3),
            rows_are_teams: rng.bool(),
            most_local_bytes: 1 << 20,
            scratch_bytes: sizes.scratch,
            longest: if rng.bool() { sizes.reduced } else { u64::MAX },
            strides: is_cuda || rng.bool(),
            serial_groups: !is_cuda && is_serial,
            shuffles: is_cuda && rng.u32(..6) > 0,
            finishes: is_cuda,
            cuts_loops: rng.u32(..8) == 0,
            ..Options::new(Entry::Items, dialect.language)
        };
        if rng.u32(..6) == 0 {
            options.language.deepest = 0;
        }
        for (assumption, _) in item.assumptions.iter().zip(held).filter(|(_, held)| *held) {
            match *assumption {
                Assumption::Narrow => options.is_narrow = true,
                Assumption::Aligned(word, _) => options.aligned.push(word),
                Assumption::Below(..) => {}
            }
        }
        let (divides, power) = (
            is_divisible(&program) && !options.serial_groups && options.strides,
            rng.u32(9..12),
        );
        let parts = sizes
            .first_reduction
            .filter(|_| divides)
            .map(|count| (count.div_ceil(1 << power).max(1) as usize, power));
        let range = start.iter().chain(&extent).map(|&word| word as u64);
        let host = Self {
            case,
            rng,
            device,
            dialect,
            program,
            options,
            words: range.chain(block).collect(),
            parts,
        };
        (host, places)
    }

    fn reserve(&mut self, bytes: usize) -> usize {
        let place = self.device.bytes.len().next_multiple_of(64);
        self.device
            .bytes
            .resize(place + bytes.next_multiple_of(64), 0x5a);
        place
    }

    /// Runs a step on what is at `source`. Gives the place and the number of the slots that it leaves, or
    /// no number if it has written the result there.
    fn step(
        &mut self,
        entry: Entry,
        (source, count): (usize, usize),
    ) -> Result<(usize, Option<usize>), Stop> {
        self.options.entry = entry;
        let (thread, tiling) = lower(self.program.clone(), &self.options).or(Err(Stop::Refused))?;
        let Tiling {
            group_size,
            tile,
            slot_bytes,
            finishes,
            ..
        } = tiling;
        let (parts, power) = self.parts.unwrap_or_default();
        let tiles = count.div_ceil(tile).max(1);
        let slots = match entry {
            Entry::Items | Entry::Wholes => Some(count),
            Entry::Parts => Some(count * parts * ACCUMULATORS),
            _ if tiles == 1 || finishes => None,
            _ => Some((tiles - 1) * ACCUMULATORS + (count - (tiles - 1) * tile).min(ACCUMULATORS)),
        };
        let target = self.reserve(slots.unwrap_or(2) * slot_bytes);
        let mut words = vec![0; header::WORDS];
        words[header::COUNT] = count;
        words[header::SOURCE] = source;
        words[if slots.is_some() {
            header::TARGET
        } else {
            header::RESULT
        }] = target;
        words[header::NODES] = self.reserve(2 * ACCUMULATORS * tiles * slot_bytes);
        words[header::PARTS] = (power as usize) << 32 | parts;
        words[header::STEP] = usize::from(!entry.runs_items());
        let words = Vec::from_iter(
            words
                .into_iter()
                .map(|word| word as u64)
                .chain(self.words.clone()),
        );
        let groups = if self.options.strides {
            self.rng.usize(1..=(tiles + 1).min(5))
        } else {
            tiles
        };
        let outcome = self.device.run(&thread, &words, groups, group_size);
        outcome.map_err(|flaw| Stop::Wrong(format!("{flaw}, in\n{thread}")))?;
        // Whatever has been lowered can be printed.
        source::print(&thread, "entry", group_size, self.dialect);
        Ok((target, slots))
    }

    /// Runs all the steps, and gives the place of the result.
    fn run(&mut self) -> Result<usize, Stop> {
        let (items, reduces) = (self.case.span.items(), self.program.reducer.is_some());
        let (mut place, mut slots) = if self.parts.is_some() {
            let (nodes, _) = self.step(Entry::Parts, (0, items))?;
            self.step(Entry::Wholes, (nodes, items))?
        } else if reduces && !self.program.has_team && self.rng.u32(..5) > 0 {
            self.step(Entry::Blocks, (0, items))?
        } else {
            self.step(Entry::Items, (0, items))?
        };
        while let Some(count) = slots.filter(|_| reduces) {
            let are_values = matches!(self.options.entry, Entry::Items | Entry::Wholes);
            (place, slots) = self.step(
                if are_values {
                    Entry::FoldValues
                } else {
                    Entry::FoldNodes
                },
                (place, count),
            )?;
        }
        Ok(place)
    }

    fn failure(&self) -> Option<Failure> {
        let words = |range: std::ops::Range<usize>| {
            Vec::from_iter(
                self.device.status.as_chunks().0[range]
                    .iter()
                    .map(|&word| u32::from_le_bytes(word)),
            )
        };
        let logged = words(status::LOGGED..status::LOG)[0] as usize;
        let log = words(status::LOG..status::LOG + logged * status::ENTRY_WORDS);
        let entry = log
            .chunks(status::ENTRY_WORDS)
            .min_by_key(|entry| (entry[0], entry[1]))?;
        let whole = |k: usize| u64::from(entry[k + 1]) << 32 | u64::from(entry[k]);
        Some(match entry[0] {
            status::IN_REDUCER => Failure::Reducer,
            p => Failure::Item(
                p as usize,
                self.program.checks[entry[2] as usize].fault([whole(4), whole(6)]),
            ),
        })
    }
}

/// Runs a case on a GPU that the seed picks, and gives whether that took it.
pub fn test(case: &Case, seed: u64) -> Result<bool, String> {
    let (mut host, places) = Host::new(case, seed);
    let result = match host.run() {
        Ok(place) => place,
        Err(Stop::Refused) => return Ok(false),
        Err(Stop::Wrong(flaw)) => return Err(flaw),
    };
    let part = |place: usize, bytes: usize| host.device.bytes[place..][..bytes].to_vec();
    let left = Left {
        buffers: places
            .iter()
            .zip(&case.buffers)
            .map(|(&place, buffer)| part(place, buffer.bytes.len()))
            .collect(),
        result: part(
            result,
            case.program
                .reducer
                .as_ref()
                .map_or(0, |reducer| reducer.size),
        ),
    };
    if host.device.status[4 * status::TICKETS..] != [0; 4 * (status::WORDS - status::TICKETS)] {
        return Err("a counter is not 0 again".to_owned());
    }
    let outcome = case.judge(host.failure().map_or(Ok(left), Err));
    outcome
        .map(|()| true)
        .map_err(|flaw| format!("{flaw}, with {:?}", host.options))
}

#[test]
fn threads_do_what_the_interpreter_does() {
    let (mut run, mut wrong, seeds) = (0, Vec::new(), seeds(300));
    let attempt = |case: &Case, seed| crate::caught(|| test(case, seed));
    for seed in seeds.clone() {
        match attempt(&generate(seed), seed) {
            Ok(is_taken) => run += u64::from(is_taken),
            Err(flaw) => {
                eprintln!("seed {seed}: {}", flaw.lines().next().unwrap_or_default());
                wrong.push(seed);
            }
        }
    }
    eprintln!("{run} programs have run");
    if let (&[seed], 1) = (&wrong[..], seeds.end - seeds.start) {
        let case = shrink::shrink(generate(seed), |case| attempt(case, seed).is_err());
        panic!(
            "{:?}\n{}\n{}",
            case.span,
            case.program,
            attempt(&case, seed).unwrap_err()
        );
    }
    assert!(wrong.is_empty(), "these seeds go wrong: {wrong:?}");
    assert!(
        2 * (run + 1) > seeds.end - seeds.start,
        "most programs are refused"
    );
}

/// Where a device may not fuse, `mul_add` is put together from operations that round.
#[test]
fn an_unfused_multiply_add_keeps_the_products_low_digits() {
    let text = "kernel fused: rank 1, 2 words
m0: write, 12 bytes each, buffer at word 0
item(v0: u64)
  v1: f32 = m0[v0 * 12 + 0]
  v2: f32 = m0[v0 * 12 + 4]
  v3: f32 = m0[v0 * 12 + 8]
  v4: f32 = fused v1, v2, v3
  m0[v0 * 12 + 0]: f32 = v4";
    let options = Options {
        fuses: false,
        ..Options::new(Entry::Items, source::WGSL.language)
    };
    let (thread, tiling) = lower(text.parse().unwrap(), &options).unwrap();
    assert!(!thread.to_string().contains("= fused"));
    let mut rng = Rng::with_seed(1);
    let mut triples = vec![
        [f32::MAX, 2.0, 1.0],
        [0.0, -1.0, -0.0],
        [f32::INFINITY, 1.0, 1.0],
        [1.0, 1.0, f32::NEG_INFINITY],
    ];
    for k in 0..2000 {
        let [x, y, z] = [(); 3].map(|()| (rng.f32() - 0.5) * (1 << rng.u32(..16)) as f32);
        // A third cancel all but what the product's rounding loses.
        triples.push([x, y, if k % 3 == 0 { -(x * y) } else { z }]);
    }
    let mut device = Device {
        bytes: triples
            .as_flattened()
            .iter()
            .flat_map(|x| x.to_le_bytes())
            .collect(),
        status: vec![0xff; 4],
    };
    let mut words = vec![0; thread.words];
    words[header::COUNT] = triples.len() as u64;
    device.run(&thread, &words, 1, tiling.group_size).unwrap();
    for (&[x, y, z], found) in triples
        .iter()
        .zip(device.bytes.as_chunks::<4>().0.iter().step_by(3))
    {
        let (found, exact) = (
            u32::from_le_bytes(*found),
            (f64::from(x) * f64::from(y) + f64::from(z)) as f32,
        );
        assert!(
            found.abs_diff(exact.to_bits()) <= u32::from(exact.is_normal()),
            "{x} * {y} + {z} gives {}",
            f32::from_bits(found)
        );
    }
}
