//! Translates kernels to C and WGSL, by the [convention](super::convention).
//!
//! There is one emitter for all three targets, so that a device that tests can run proves nearly
//! the text that the others compile. It writes what the languages have in common, and
//! [`spelling`] holds what they do not.

mod arithmetic;
mod assume;
mod atomic;
mod body;
mod collective;
mod convert;
mod entry;
mod failure;
mod flat;
mod function;
mod memory;
mod nesting;
mod reduce;
mod scratch;
mod serial;
mod skeleton;
mod spelling;
mod team;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use self::body::Body;
use self::memory::Memories;
pub use self::scratch::most_scratch;
use super::convention::{Capabilities, Emitted, Request, Target};
use crate::lang::prim::Type;
use crate::launch::kernel::Kernel;
use crate::launch::setting;
use isotach_compiler::ir::{Program, Statement, visit};

/// Traces a kernel and writes one of its entry points, or says what the device lacks for it.
/// The caller adds the kernel's name to that.
pub fn emit(
    kernel: &'static Kernel,
    request: &Request<'_>,
    device: &Capabilities,
) -> Result<Emitted, String> {
    let mut program = (kernel.trace)()?;
    if device.target == Target::Wgsl {
        nesting::check_loops(&program)?;
    }
    let flattens_all = setting::switch("ISOTACH_FLATTEN").map_err(|error| error.to_string())?;
    let runs_items = request.entry.runs_items();
    let assumed = if request.is_usual && runs_items {
        assume::remove_checks(&mut program)
    } else {
        Vec::new()
    };
    let (group_size, scratch_room) = scratch::share_local_memory(&program, request, device)?;
    let mut emitter = Emitter {
        program: &program,
        device,
        request: Request {
            group_size,
            ..*request
        },
        is_serial: serial::is_serial(&program, request.entry, device),
        flattens_all: flattens_all.unwrap_or(false),
        scratch_room,
        memories: Memories::of(&program),
        body: Body::default(),
        top: RefCell::default(),
        defined: RefCell::default(),
        tuples: RefCell::default(),
        group_arrays: Vec::new(),
        lack: RefCell::default(),
        uses_f64: Cell::new(false),
    };
    let tile = emitter.entry();
    if emitter.uses_f64.get() && !device.has_f64 {
        return Err("it uses `f64`, which this device lacks".to_owned());
    }
    if let Some(lack) = emitter.lack.take() {
        return Err(lack);
    }
    Ok(Emitted {
        source: emitter.source(),
        fast_math: program.fast_math,
        group_size: emitter.threads(),
        tile,
        buffers: emitter.bound_words(),
        tables: emitter.memories.tables,
        slot_bytes: program
            .reducer
            .as_ref()
            .map_or(0, |reducer| 4 * reduce::slot_words(reducer)),
        checks: program
            .checks
            .iter()
            .map(|check| (check.site, check.cause))
            .collect(),
        assumed,
    })
}

/// Writes one entry point. Expressions are built through `&self`, and add what they call to `top`.
struct Emitter<'a> {
    program: &'a Program,
    device: &'a Capabilities,
    request: Request<'a>,
    /// Whether one thread does the work of a whole group.
    is_serial: bool,
    /// Whether all code is written flat, and not only that which nests deeply.
    flattens_all: bool,
    /// The bytes of local memory that are left for a team's scratch.
    scratch_room: usize,
    memories: Memories,
    /// The function that is being written.
    body: Body,
    /// Finished declarations, each after all that it names.
    top: RefCell<String>,
    /// Their names.
    defined: RefCell<HashSet<String>>,
    /// The fields of each struct that holds a value of several leaves.
    tuples: RefCell<Vec<Vec<Type>>>,
    /// The arrays in local memory.
    group_arrays: Vec<GroupArray>,
    /// The first reason why the device cannot run the kernel.
    lack: RefCell<Option<String>>,
    uses_f64: Cell<bool>,
}

/// An array that a group's threads share.
struct GroupArray {
    name: String,
    element: String,
    length: usize,
}

impl Emitter<'_> {
    fn target(&self) -> Target {
        self.device.target
    }

    fn is_wgsl(&self) -> bool {
        self.target() == Target::Wgsl
    }

    /// The threads in a group.
    fn threads(&self) -> u32 {
        if self.is_serial {
            1
        } else {
            self.request.group_size
        }
    }

    fn refuse(&self, why: &str) {
        self.lack.borrow_mut().get_or_insert_with(|| why.to_owned());
    }

    /// Makes sure that the group has an array with at least this length.
    fn group_array(&mut self, name: &str, element: &str, length: usize) {
        match self
            .group_arrays
            .iter_mut()
            .find(|array| array.name == name)
        {
            Some(array) => array.length = array.length.max(length),
            None => self.group_arrays.push(GroupArray {
                name: name.to_owned(),
                element: element.to_owned(),
                length,
            }),
        }
    }
}

/// Whether an item may take long.
pub fn is_heavy(program: &Program) -> bool {
    let is_loop = |statement: &Statement| matches!(statement, Statement::Loop { .. });
    visit::any(&program.item.region.body, &is_loop)
}
