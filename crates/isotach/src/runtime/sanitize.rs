//! The `sanitize` device, which finds races among atomics and says where the first NaN was made.
//!
//! It interprets each launch's IR while it watches, and takes back what that wrote. The launch then
//! runs as on `reference`, so its results, its errors and its `println!` are that device's.

use std::collections::HashMap;
use std::io::Write;

use isotach_compiler::ir::interpret::{Interpreter, advance};
use isotach_compiler::ir::sanitize::{Nan, Race, Sanitizer};
use isotach_compiler::ir::{Access, Program};

use super::serial::{Launcher, run_plainly};
use crate::cpu::{Cpu, SCRATCH};
use crate::host::stack::on_vast;
use crate::launch::backend::Reason;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::explain::{item_name, line_name};
use crate::launch::ranges;
use crate::launch::record::{Batch, Dispatch};
use crate::trace::with_lines;

/// Its launches.
#[derive(Default)]
pub struct Sanitize {
    /// By [`Dispatch::id`], a kernel's trace with lines.
    programs: HashMap<usize, Result<Program, String>>,
    scratch: Vec<u8>,
    has_seen_nan: bool,
}

impl Launcher for Sanitize {
    const NAME: &'static str = "sanitize";

    unsafe fn launch(
        &mut self,
        single: Batch<'_>,
        launch: &Dispatch,
        reference: &mut Cpu,
    ) -> Result<(), Reason> {
        let record = &single.records[0];
        // SAFETY: the caller vouches for the record, whose own block this is.
        let found = on_vast(|| unsafe { self.watch(launch, single.arguments(record)) });
        let (race, nan) = found.map_err(Reason::Device)?;
        if let Some(Nan { item, line }) = nan.filter(|_| !self.has_seen_nan) {
            let maker = item.map_or("the reducer".to_owned(), |position| {
                // SAFETY: the interpreter has run the item at that position.
                let item =
                    unsafe { ranges::item_at((&single, record, launch), position, reference) };
                item_name(&item.unwrap_or(position)[..launch.kernel.rank])
            });
            let text = format!(
                "isotach: the first NaN was made {}, by {maker} of kernel `{}`, launched at {}:{}\n",
                line_name(line),
                launch.kernel.name,
                record.caller.file(),
                record.caller.line(),
            );
            self.has_seen_nan = true;
            _ = std::io::stderr().write_all(text.as_bytes());
        }
        // SAFETY: the caller vouches for the record, and its memory is as it was.
        let outcome = unsafe { run_plainly(single, reference) };
        race.map_or(outcome, |race| Err(Reason::Race(Box::new(race))))
    }
}

impl Sanitize {
    /// Interprets a launch up to its first failure or race, and takes that back.
    ///
    /// # Safety
    ///
    /// The argument block is the launch's, and all that it names is live and this call's alone.
    unsafe fn watch(
        &mut self,
        launch: &Dispatch,
        arguments: *const u64,
    ) -> Result<(Option<Race>, Option<Nan>)> {
        let kernel = launch.kernel;
        let program = (self.programs.entry(launch.id)).or_insert_with(|| with_lines(kernel.trace));
        let program = (program.as_ref()).map_err(|why| Error::new(ErrorKind::Unsupported, why))?;
        let has_atomics = (program.memories.iter()).any(|memory| memory.access == Access::Atomic);
        if kernel.is_cpu_only || self.has_seen_nan && !has_atomics {
            return Ok((None, None));
        }
        self.scratch.resize(SCRATCH, 0);
        // SAFETY: the program is the trace of the block's kernel, and the scratch is this call's alone.
        let mut interpreter =
            unsafe { Interpreter::new(program, arguments, &raw mut self.scratch[..]) };
        interpreter.sanitizer = Some(Sanitizer::default());
        run_items(&mut interpreter, program, launch);
        let mut sanitizer = interpreter.sanitizer.expect("it was just given one");
        // SAFETY: the launch's memory is still this call's alone.
        unsafe { sanitizer.undo() };
        Ok((sanitizer.race, sanitizer.nan))
    }
}

/// Runs a launch's items in order and joins their values, up to the first failure or race.
fn run_items(interpreter: &mut Interpreter, program: &Program, launch: &Dispatch) -> Option<()> {
    let (mut offset, extent) = ([0; 4], launch.extent.map(|extent| extent as u64));
    let leaves = program.reducer.iter().flat_map(|reducer| &reducer.leaves);
    let types = Vec::from_iter(leaves.map(|leaf| leaf.ty));
    let (mut values, mut has_nan) = (Vec::new(), false);
    for _ in 0..launch.items {
        let item = std::array::from_fn(|axis| launch.start[axis] + offset[axis] as usize);
        interpreter.sanitizer.as_mut()?.begin(Some(item), false);
        let value = interpreter.item(&item.map(|index| index as u64)).ok()?;
        let sanitizer = interpreter
            .sanitizer
            .as_mut()
            .filter(|it| it.race.is_none())?;
        has_nan |= sanitizer.end(types.iter().copied().zip(value.iter().copied()));
        values.extend(program.reducer.is_some().then_some(value));
        advance(&mut offset, &extent);
    }
    // A share's values are joined in another order.
    let reducer = program
        .reducer
        .as_ref()
        .filter(|_| launch.share_end.is_none())?;
    interpreter.sanitizer.as_mut()?.begin(None, has_nan);
    let total = interpreter.reduce(reducer, &values).ok()?;
    (interpreter.sanitizer.as_mut()?).end(types.into_iter().zip(total));
    Some(())
}
