//! The `interpreter` device, on which tests run kernels from their IR.

use std::collections::HashMap;
use std::time::Instant;

use crate::cpu::{Cpu, SCRATCH};
use crate::launch::backend::{
    Backend, DeviceInfo, Failure, Memory, PlanState, Progress, Reason, Timing,
};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::plan::{Group, Plan};
use crate::launch::ranges;
use crate::launch::record::{Batch, Dispatch, Work};
use isotach_compiler::ir::Program;
use isotach_compiler::ir::interpret::{Interpreter, advance};

/// The name that opens it.
pub const NAME: &str = "interpreter";

/// The `reference` device, but for its launches.
pub struct Interpreted {
    reference: Cpu,
    /// By [`Dispatch::id`].
    programs: HashMap<usize, Result<Program, String>>,
    scratch: Vec<u8>,
}

impl Interpreted {
    /// The device.
    pub fn new() -> Self {
        Self {
            reference: Cpu::reference(),
            programs: HashMap::new(),
            scratch: vec![0; SCRATCH],
        }
    }

    /// # Safety
    ///
    /// As for [`Backend::run`].
    unsafe fn launch(&mut self, dispatch: &Dispatch, arguments: *const u64) -> Result<(), Reason> {
        if dispatch.share_end.is_some() {
            let why = "the interpreter does not reduce across ranks";
            return Err(Reason::Device(Error::new(ErrorKind::Unsupported, why)));
        }
        let program = self
            .programs
            .entry(dispatch.id)
            .or_insert_with(dispatch.kernel.trace)
            .as_ref();
        let program =
            program.map_err(|why| Reason::Device(Error::new(ErrorKind::Unsupported, why)))?;
        // SAFETY: the caller's promise.
        let mut interpreter =
            unsafe { Interpreter::new(program, arguments, &raw mut self.scratch[..]) };
        let (mut offset, extent) = ([0; 4], dispatch.extent.map(|extent| extent as u64));
        let mut values = Vec::new();
        for _ in 0..dispatch.items {
            let item = std::array::from_fn(|axis| dispatch.start[axis] + offset[axis] as usize);
            let value = interpreter.item(&item.map(|index| index as u64));
            let value = value.map_err(|fault| Reason::Item(item, fault))?;
            values.extend(program.reducer.is_some().then_some(value));
            advance(&mut offset, &extent);
        }
        if let Some(reducer) = &program.reducer {
            let result = std::ptr::with_exposed_provenance_mut::<u8>(dispatch.result as usize);
            for (leaf, bits) in reducer.leaves.iter().zip(
                interpreter
                    .reduce(reducer, &values)
                    .map_err(Reason::Reducer)?,
            ) {
                // SAFETY: the result has room for the reducer's type.
                unsafe {
                    result
                        .add(leaf.offset)
                        .copy_from(bits.to_le_bytes().as_ptr(), leaf.ty.size())
                };
            }
        }
        Ok(())
    }
}

impl Backend for Interpreted {
    fn describe(&self) -> DeviceInfo {
        DeviceInfo {
            name: NAME.to_owned(),
            ..self.reference.describe()
        }
    }

    fn allocate(&mut self, bytes: usize, align: usize) -> Result<Memory> {
        self.reference.allocate(bytes, align)
    }

    unsafe fn free(&mut self, memory: Memory, bytes: usize, align: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.reference.free(memory, bytes, align) }
    }

    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        _: &mut PlanState,
        timings: &mut [Timing],
    ) -> Result<Progress, Box<Failure>> {
        let alone = Plan {
            groups: vec![Group {
                records: 0..1,
                barrier: false,
                bytes: 0,
            }],
        };
        for (number, group) in plan.groups.iter().enumerate() {
            let start = Instant::now();
            for record in group.records.clone() {
                // SAFETY: as the caller promises, and a fill or a copy is a group by itself.
                let done = unsafe {
                    match &batch.records[record].work {
                        Work::Launch(dispatch) => {
                            let record = &batch.records[record];
                            let dispatch = match dispatch.is_counted() {
                                true => dispatch.with_items(ranges::count(&batch, record)),
                                false => *dispatch,
                            };
                            self.launch(&dispatch, batch.arguments(record))
                        }
                        _ => self
                            .reference
                            .run(batch.part(record..record + 1), &alone, &mut None, &mut [])
                            .map(drop)
                            .map_err(|failure| failure.reason),
                    }
                };
                done.map_err(|reason| Failure { record, reason })?;
            }
            if let Some(timing) = timings.get_mut(number) {
                *timing = Timing {
                    start,
                    end: Instant::now(),
                };
            }
        }
        Ok(Progress::Done)
    }
}
