//! Every entry point that a device has met: emitted once, and compiled with its batch.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use isotach_compiler::threads::{can_stage, slot_bytes};

use super::cache::{Cache, dump};
use super::convention::{Capabilities, Emitted, Entry, Target};
use super::driver::{Description, Driver, EntryPoint, Function, Unit};
use super::forms::Forms;
use super::fusion::Run;
use super::shape::{Shapes, Variant};
use super::transfer::Form;
use super::translate::{options, translate};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::setting;

/// The most kernels that a device makes by fusing launches. A program whose batches never repeat
/// would otherwise compile for ever.
const MOST_FUSED: usize = 128;

/// An entry point.
pub struct Program {
    /// Its name.
    pub symbol: String,
    /// Its source, and how to call it.
    pub emitted: Emitted,
    /// The buffers that it takes after the heap.
    pub buffers: usize,
    /// The place of its tables, once they are in the heap.
    pub tables: Option<u64>,
    /// Its code, or why there is none. Absent until it has been compiled.
    pub function: Option<Result<Function>>,
    /// Whether the tuner has timed it. Some drivers finish compiling at the first run.
    pub is_warm: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Items(Run, Entry, Variant),
    /// One that has only the reducer of the kernel with this number.
    Fold(usize, Entry, Variant),
    Transfer(Form),
}

/// Gives out names that any compiler takes, each once.
#[derive(Default)]
struct Symbols(HashSet<String>);

impl Symbols {
    /// A name for one of a kernel's entries.
    fn make(&mut self, name: &str, entry: Entry) -> String {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric());
        let mut stem = words
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert_str(0, "kernel");
        }
        let suffix = entry.name();
        let (mut symbol, mut number) = (format!("{stem}_{suffix}"), 1);
        while !self.0.insert(symbol.clone()) {
            number += 1;
            symbol = format!("{stem}{number}_{suffix}");
        }
        symbol
    }
}

/// A device's entry points, by number.
pub struct Programs {
    all: Vec<Program>,
    numbers: HashMap<Key, Result<usize>>,
    symbols: Symbols,
    /// The kernels that they come from.
    pub forms: Forms,
    fused: HashSet<Run>,
    /// Those from here on have not been compiled.
    compiled: usize,
    capabilities: Capabilities,
    max_buffers: usize,
    shapes: Shapes,
    cache: Cache,
    dump: Option<PathBuf>,
    /// The times that the compiler has been run.
    pub compilations: u64,
}

impl std::ops::Index<usize> for Programs {
    type Output = Program;

    fn index(&self, number: usize) -> &Program {
        &self.all[number]
    }
}

impl std::ops::IndexMut<usize> for Programs {
    fn index_mut(&mut self, number: usize) -> &mut Program {
        &mut self.all[number]
    }
}

impl Programs {
    /// None yet.
    pub fn new(description: &Description, shapes: Shapes, cache: Cache) -> Self {
        Self {
            all: Vec::new(),
            numbers: HashMap::new(),
            symbols: Symbols::default(),
            forms: Forms::new(
                shapes,
                description
                    .capabilities
                    .target
                    .dialect()
                    .language
                    .has_wide_access,
            ),
            fused: HashSet::new(),
            compiled: 0,
            capabilities: description.capabilities.clone(),
            max_buffers: description.max_buffers,
            shapes,
            cache,
            dump: setting::path("ISOTACH_DUMP"),
            compilations: 0,
        }
    }

    /// Whether some launches may be made one kernel.
    pub fn may_fuse(&mut self, run: &Run) -> bool {
        self.fused.contains(run) || self.fused.len() < MOST_FUSED && self.fused.insert(run.clone())
    }

    /// The entry point that runs so many items of a kernel.
    pub fn runner(&self, run: &Run, items: usize, shapes: &Shapes) -> Entry {
        let (program, device) = (&self.forms[run.last()].program, &self.capabilities);
        let Some(reducer) = program.reducer.as_ref().filter(|_| !program.has_team) else {
            return Entry::Items;
        };
        let is_heavy = run.members.iter().any(|&(fit, _)| self.forms[fit].is_heavy);
        let stages = shapes.strides
            && !device.serial_groups
            && can_stage(slot_bytes(reducer), device.local_bytes);
        if !is_heavy || stages || shapes.folds_heavy(items) {
            Entry::Blocks
        } else {
            Entry::Items
        }
    }

    /// The number of one of a kernel's entry points.
    pub fn kernel(&mut self, run: &Run, shapes: &Shapes, entry: Entry) -> Result<usize> {
        let last = run.last();
        let variant = shapes.variant(
            self.forms[last].program.has_team.then_some(last.team),
            entry,
        );
        let key = match entry.runs_items() {
            true => Key::Items(run.without_sizes(), entry, variant),
            false => Key::Fold(last.id, entry, variant),
        };
        self.number(key, |this| {
            let mut options = options(entry, variant, &this.capabilities)?;
            let program;
            (program, options.aligned) = match entry.runs_items() {
                true => run.program(&this.forms),
                false => (this.forms[last].program.clone(), Vec::new()),
            };
            options.is_narrow = this.forms[last].is_narrow;
            options.is_counted = last.is_counted;
            // A group that does not stride may lie past the count, and must not take part in finishing.
            options.finishes &= options.strides || !last.is_counted;
            let symbol = this.symbols.make(program.name, entry);
            let emitted = translate(program, &options, &symbol, &this.capabilities)?;
            this.add(symbol, emitted.buffers.len(), emitted)
        })
    }

    /// The number of a fill's or a copy's entry point.
    pub fn transfer(&mut self, form: Form) -> Result<usize> {
        self.number(Key::Transfer(form), |this| {
            let target = this.capabilities.target;
            let buffers = if target.has_addresses() {
                0
            } else {
                2 - usize::from(form.is_fill)
            };
            this.add(
                form.symbol(),
                buffers,
                form.emit(target, this.shapes.fold_size),
            )
        })
    }

    fn number(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Result<usize>) -> Result<usize> {
        if !self.numbers.contains_key(&key) {
            let made = make(self);
            self.numbers.insert(key.clone(), made);
        }
        self.numbers[&key].clone()
    }

    fn add(&mut self, symbol: String, buffers: usize, emitted: Emitted) -> Result<usize> {
        if let Some(folder) = &self.dump {
            dump(folder, &symbol, self.capabilities.target, &emitted.source)?;
        }
        if buffers > self.max_buffers {
            let message = format!(
                "it uses {buffers} buffers, and the device allows {}",
                self.max_buffers
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.all.push(Program {
            symbol,
            emitted,
            buffers,
            tables: None,
            function: None,
            is_warm: false,
        });
        Ok(self.all.len() - 1)
    }

    /// Compiles all that are new: together where their options agree, since most of a compiler's
    /// time on a small kernel goes on starting.
    pub fn compile_new(&mut self, driver: &mut dyn Driver) {
        let new = std::mem::replace(&mut self.compiled, self.all.len())..self.all.len();
        let (fast, exact): (Vec<_>, Vec<_>) =
            new.partition(|&number| self[number].emitted.fast_math);
        for numbers in [exact, fast] {
            let may_share = numbers.len() > 1 && self.capabilities.target != Target::Wgsl;
            if may_share && self.compile(driver, &numbers).is_ok() {
                continue;
            }
            // Alone, so that an error belongs to one kernel.
            for number in numbers {
                if let Err(error) = self.compile(driver, &[number]) {
                    self[number].function = Some(Err(error));
                }
            }
        }
    }

    fn compile(&mut self, driver: &mut dyn Driver, numbers: &[usize]) -> Result<()> {
        let programs = || numbers.iter().map(|&number| &self.all[number]);
        let source = programs()
            .map(|program| &*program.emitted.source)
            .collect::<Vec<_>>()
            .join("\n");
        let entries: Vec<_> = programs()
            .map(|program| EntryPoint {
                symbol: &program.symbol,
                group_size: program.emitted.tiling.group_size as u32,
                buffers: program.buffers,
                dynamic_local_bytes: program.emitted.dynamic_local_bytes as u32,
            })
            .collect();
        let fast_math = programs().all(|program| program.emitted.fast_math);
        let unit = Unit {
            source: &source,
            fast_math,
            entries: &entries,
        };
        let key = [&*driver.options(fast_math), &source];
        // SAFETY: the cache has checked the code's checksum and its whole key.
        let cached = self
            .cache
            .load(&key)
            .and_then(|code| unsafe { driver.load(&unit, &code) }.ok());
        let functions = match cached {
            Some(functions) => functions,
            None => {
                self.compilations += 1;
                let (functions, code) = driver.compile(&unit)?;
                if let Some(code) = code {
                    self.cache.store(&key, &code);
                }
                functions
            }
        };
        for (&number, function) in numbers.iter().zip(functions) {
            self[number].function = Some(Ok(function));
        }
        Ok(())
    }
}
