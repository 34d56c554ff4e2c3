//! The `interpreter` device, on which tests run kernels from their IR.

use std::collections::HashMap;

use isotach_compiler::ir::Program;
use isotach_compiler::ir::interpret::{Interpreter, advance};

use super::serial::Launcher;
use crate::cpu::{Cpu, SCRATCH};
use crate::launch::backend::Reason;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::record::{Batch, Dispatch};

/// Its launches.
#[derive(Default)]
pub struct Interpreted {
    /// By [`Dispatch::id`].
    programs: HashMap<usize, Result<Program, String>>,
    scratch: Vec<u8>,
}

impl Launcher for Interpreted {
    const NAME: &'static str = "interpreter";

    unsafe fn launch(
        &mut self,
        single: Batch<'_>,
        dispatch: &Dispatch,
        _: &mut Cpu,
    ) -> Result<(), Reason> {
        let arguments = single.arguments(&single.records[0]);
        self.scratch.resize(SCRATCH, 0);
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
            let value = value.map_err(|fault| Reason::Item(item, fault.into()))?;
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
