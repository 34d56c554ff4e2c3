//! The `main` of a program of random kernels.

mod data;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use isotach::prelude::*;
use isotach::{DeviceOptions, ErrorKind};

use crate::plain;
pub use data::{Choice, Floats, Kind, LENGTH, Record, Sample, scrambled};

/// The extent of a kernel's second index, or of a team's loops.
pub const COLUMNS: usize = 45;
/// The shape of an output that is a matrix.
pub const SHAPE: [usize; 2] = [40, COLUMNS];
/// The elements in an output.
pub const OUTPUTS: usize = SHAPE[0] * COLUMNS;
/// The atomic cells.
pub const CELLS: usize = 4;

/// One random kernel.
pub struct Case {
    /// Its seed.
    pub seed: u64,
    /// How it uses floats.
    pub floats: Floats,
    /// Whether its items are teams.
    pub has_team: bool,
    /// The range of its first index.
    pub rows: Range<usize>,
    /// Runs it as plain Rust.
    pub plain: fn(&Run) -> Vec<Numbers>,
    /// Launches it.
    pub launch: fn(&Run, &Stream) -> Result<Vec<Reading>>,
}

/// One of a kernel's results.
pub type Numbers = Vec<u64>;
/// A result that has yet to be waited for.
pub type Reading = Box<dyn FnOnce() -> Result<Numbers>>;

/// One run of a case.
pub struct Run {
    /// The range of the first index.
    pub rows: Range<usize>,
    /// A small number that is the same for all items, and is not 0.
    pub uniform: usize,
    /// The item that plain Rust is at.
    pub item: Cell<[usize; 2]>,
    seed: u64,
    floats: Floats,
}

impl Run {
    fn new(case: &Case, rows: Range<usize>) -> Self {
        Self {
            rows,
            uniform: [1, 3, 7, 8, 32, 37][case.seed as usize % 6],
            item: Cell::default(),
            seed: case.seed,
            floats: case.floats,
        }
    }

    /// What an argument holds at first.
    pub fn data<T: Sample>(&self, argument: u64, length: usize) -> Vec<T> {
        let start = scrambled(self.seed ^ argument << 40);
        // Some arguments hold long runs, so that all lanes often agree.
        let run = [1, 1, 1, 50][start as usize % 4];
        let sample = |k| T::sample(scrambled(start.wrapping_add(k / run)), self.floats);
        (0..length as u64).map(sample).collect()
    }

    /// The same in a buffer.
    pub fn buffer<T: Sample>(
        &self,
        argument: u64,
        length: usize,
        stream: &Stream,
    ) -> Result<Buffer<T>> {
        stream.upload(&self.data(argument, length))
    }

    /// The same as an output of plain Rust.
    pub fn view<T: Sample>(&self, argument: u64) -> plain::View<T, 2> {
        plain::View {
            elements: self.data(argument, OUTPUTS),
            columns: COLUMNS,
        }
    }

    /// The atomic cells of plain Rust.
    pub fn cells(&self) -> [plain::Atomic<u32>; CELLS] {
        [0; CELLS].map(|zero| plain::Atomic(zero.into()))
    }

    /// What those cells hold.
    pub fn counted(&self, cells: [plain::Atomic<u32>; CELLS]) -> Numbers {
        self.numbers(&cells.map(|cell| cell.0.get()))
    }

    /// A result of plain Rust.
    pub fn numbers<T: Sample>(&self, values: &[T]) -> Numbers {
        numbers(values, self.floats)
    }

    /// A result in a buffer.
    pub fn reading<T: Sample>(&self, buffer: Buffer<T>) -> Reading {
        let floats = self.floats;
        Box::new(move || Ok(numbers(&buffer.to_vec()?, floats)))
    }

    /// The result of a reduction.
    pub fn total<T: Sample>(&self, value: Value<T>) -> Reading {
        let floats = self.floats;
        Box::new(move || Ok(numbers(&[value.get()?], floats)))
    }
}

fn numbers<T: Sample>(values: &[T], floats: Floats) -> Numbers {
    let mut all = Vec::new();
    values.iter().for_each(|value| value.note(floats, &mut all));
    all
}

/// The lowest item that fails, and how.
#[derive(Debug)]
struct Failure {
    item: [usize; 2],
    kind: ErrorKind,
}

type Outcome = std::result::Result<Vec<Numbers>, Failure>;

fn run_plain(case: &Case, run: &Run) -> Outcome {
    catch_unwind(AssertUnwindSafe(|| (case.plain)(run))).map_err(|panic| {
        let text = panic.downcast_ref::<&str>().copied();
        let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
        let says = |words: &[&str]| words.iter().any(|word| text.unwrap_or("").contains(word));
        let kind = if says(&["index"]) {
            ErrorKind::OutOfRange
        } else if says(&["divide", "remainder"]) {
            ErrorKind::Division
        } else {
            ErrorKind::Assertion
        };
        let item = run.item.get();
        Failure { item, kind }
    })
}

/// The runs of a case, with what plain Rust makes of them. If an item fails, the second run stops short of it.
fn expectations(case: &Case) -> Vec<(Run, Outcome)> {
    let whole = Run::new(case, case.rows.clone());
    let outcome = run_plain(case, &whole);
    let before = outcome.as_ref().err().map(|failure| {
        let run = Run::new(case, case.rows.start..failure.item[0]);
        let outcome = run_plain(case, &run);
        (run, outcome)
    });
    [(whole, outcome)].into_iter().chain(before).collect()
}

fn difference(case: &Case, run: &Run, wanted: &Outcome, stream: &Stream) -> Option<String> {
    let found = (case.launch)(run, stream).and_then(|readings| {
        stream.wait()?;
        readings.into_iter().map(|read| read()).collect()
    });
    match (found, wanted) {
        (Ok::<Vec<Numbers>, _>(found), Ok(wanted)) => {
            let mut results = found.iter().zip(wanted).enumerate();
            let (result, (found, wanted)) = results.find(|(_, (a, b))| a != b)?;
            let place = found.iter().zip(wanted).position(|(a, b)| a != b)?;
            let (found, wanted) = (found[place], wanted[place]);
            Some(format!(
                "number {place} of result {result} is {found:#x}, and should be {wanted:#x}"
            ))
        }
        (Err(error), Err(failure @ Failure { item, kind })) => {
            let places = [
                format!("at item {}:", item[0]),
                format!("at item {item:?}:"),
            ];
            let is_there = places.iter().any(|place| error.to_string().contains(place));
            // A team's scan may meet its failures in another order.
            let is_same = is_there && (case.has_team || error.kind() == *kind);
            (!is_same).then(|| format!("{error:?}, and should be {failure:?}"))
        }
        (Err(error), Ok(_)) => Some(format!("{error:?}, and should succeed")),
        (Ok(_), Err(failure)) => Some(format!("it succeeds, and should be {failure:?}")),
    }
}

/// The CPU in each form that it has, and then the GPUs that the command line names.
fn devices() -> Result<Vec<(String, Device)>> {
    let mut devices = vec![("reference".to_owned(), Device::open("reference")?)];
    for (name, options) in DeviceOptions::new().threads(1).in_each_cpu_form() {
        devices.push((name, Device::open_with("cpu", &options)?));
    }
    for name in std::env::args().skip(1) {
        devices.push((name.clone(), Device::open(&name)?));
    }
    Ok(devices)
}

/// Prints each difference from plain Rust, and then the kernels that each device has run.
pub fn main(cases: &[Case]) -> Result<ExitCode> {
    std::panic::set_hook(Box::new(|_| {}));
    let expected: Vec<_> = cases.iter().map(expectations).collect();
    drop(std::panic::take_hook());
    let (mut differences, mut counts) = (0, BTreeMap::new());
    for (name, device) in devices()? {
        let takes = |(case, _): &(&Case, _)| {
            (device.is_exact() || case.floats == Floats::Whole)
                && (case.has_team || !name.ends_with("team-lanes"))
        };
        let (stream, taken) = (device.stream(), cases.iter().zip(&expected).filter(takes));
        if !device.info().shares_host_memory {
            compile_together(taken.clone().map(|(case, _)| case), &stream);
        }
        for (case, runs) in taken.clone() {
            for (run, wanted) in runs {
                if let Some(difference) = difference(case, run, wanted, &stream) {
                    println!(
                        "seed {} on {name}, over {:?}: {difference}",
                        case.seed, run.rows
                    );
                    differences += 1;
                }
            }
        }
        counts.insert(name.clone(), taken.count());
    }
    let first = cases.first().map_or(0, |case| case.seed);
    let failing = expected.iter().filter(|runs| runs.len() > 1).count();
    println!(
        "{} kernels from seed {first}, {failing} with an item that fails: {differences} differences; ran {counts:?}",
        cases.len()
    );
    Ok(ExitCode::from(u8::from(differences > 0)))
}

/// Launches kernels in one batch, since most of a compiler's time on one would go on starting.
fn compile_together<'a>(cases: impl Iterator<Item = &'a Case>, stream: &Stream) {
    // Each of their errors comes again when it runs alone.
    let launch = |case: &Case| (case.launch)(&Run::new(case, case.rows.clone()), stream);
    let launched: Vec<_> = cases.map(launch).collect();
    let _ = stream.wait();
    drop(launched);
}
