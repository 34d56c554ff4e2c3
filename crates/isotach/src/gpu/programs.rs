//! Every entry point that a device has met: emitted once, and compiled with its batch.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::cache::{Cache, dump};
use super::convention::{Capabilities, Emitted, Entry, Request, Target};
use super::driver::{Description, Driver, EntryPoint, Function, Unit};
use super::emit::{emit, is_heavy};
use super::shape::{Shapes, Variant};
use super::transfer::Form;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::Kernel;
use crate::launch::record::Dispatch;
use crate::launch::setting;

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Kernel {
        id: usize,
        entry: Entry,
        is_usual: bool,
        variant: Variant,
    },
    Transfer(Form),
}

/// Gives out names that any compiler takes, each once.
#[derive(Default)]
pub struct Symbols(HashSet<String>);

impl Symbols {
    /// A name for one of a kernel's entries.
    pub fn make(&mut self, kernel: &Kernel, entry: Entry) -> String {
        let words = kernel.name.split(|c: char| !c.is_ascii_alphanumeric());
        let mut stem = words
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert_str(0, "kernel");
        }
        let suffix = match entry {
            Entry::Items => "items",
            Entry::Blocks => "blocks",
            Entry::FoldValues => "fold_values",
            Entry::FoldNodes => "fold_nodes",
        };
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
    /// By kernel, whether its items are heavy.
    heavy: HashMap<usize, bool>,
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
            heavy: HashMap::new(),
            compiled: 0,
            capabilities: description.capabilities.clone(),
            max_buffers: description.max_buffers,
            shapes,
            cache,
            dump: setting::path("ISOTACH_DUMP"),
            compilations: 0,
        }
    }

    /// Whether a kernel's items may each take long.
    fn is_heavy(&mut self, launch: &Dispatch) -> bool {
        *self
            .heavy
            .entry(launch.id)
            .or_insert_with(|| (launch.kernel.trace)().is_ok_and(|program| is_heavy(&program)))
    }

    /// The entry point that runs a launch's items.
    pub fn runner(&mut self, launch: &Dispatch, shapes: &Shapes) -> Entry {
        let folds = launch.kernel.reduction.is_some()
            && !launch.kernel.has_team
            && (shapes.folds_heavy(launch.items) || !self.is_heavy(launch));
        if folds { Entry::Blocks } else { Entry::Items }
    }

    /// The number of one of a launch's entry points.
    pub fn kernel(
        &mut self,
        launch: &Dispatch,
        shapes: &Shapes,
        entry: Entry,
        is_usual: bool,
    ) -> Result<usize> {
        let (id, kernel, is_usual) = (launch.id, launch.kernel, is_usual || !entry.runs_items());
        let variant = shapes.variant(kernel, entry);
        let key = Key::Kernel {
            id,
            entry,
            is_usual,
            variant,
        };
        self.number(key, |this| {
            let symbol = this.symbols.make(kernel, entry);
            let request = Request {
                entry,
                symbol: &symbol,
                group_size: variant.threads,
                is_usual,
            };
            let capabilities = Capabilities {
                shuffle_width: this.capabilities.shuffle_width.filter(|_| variant.shuffles),
                strides: variant.strides,
                ..this.capabilities.clone()
            };
            let emitted = emit(kernel, &request, &capabilities);
            let emitted = emitted.map_err(|why| Error::new(ErrorKind::Unsupported, why))?;
            this.add(symbol, emitted.buffers.len(), emitted)
        })
    }

    /// The number of a fill's or a copy's entry point.
    pub fn transfer(&mut self, form: Form) -> Result<usize> {
        self.number(Key::Transfer(form), |this| {
            let target = this.capabilities.target;
            let buffers = if target == Target::Cuda {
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
            self.numbers.insert(key, made);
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
                group_size: program.emitted.group_size,
                buffers: program.buffers,
                dynamic_local_bytes: 0,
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
