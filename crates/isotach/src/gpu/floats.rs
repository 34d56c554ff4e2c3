//! Which floats a device computes in software.

use isotach_compiler::ir::Program;
use isotach_compiler::ir::prim::Type;
use isotach_compiler::soft;

use super::convention::Capabilities;
use super::driver::Description;

/// What is asked of a device's arithmetic as it opens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arithmetic {
    /// Whether it must give the CPU's bits, however slowly.
    pub is_exact: bool,
    /// For tests: whether it is taken to lack `f64` and 64-bit atomics, as Apple's GPUs do.
    pub is_narrow: bool,
}

impl Arithmetic {
    /// Makes a device's description that of the device as it will be used.
    pub(super) fn apply(self, description: &mut Description) {
        let capabilities = &mut description.capabilities;
        capabilities.has_f64 &= !self.is_narrow;
        capabilities.has_atomics_64 &= !self.is_narrow;
        capabilities.has_soft_floats = self.is_exact && !description.is_exact;
        description.is_exact |= self.is_exact;
    }
}

impl Capabilities {
    /// The floats that it computes in software, in words.
    pub(super) fn soft_floats(&self) -> Option<&'static str> {
        match (self.has_soft_floats, self.has_f64) {
            (true, _) => Some("f32 and f64"),
            (false, false) => Some("f64"),
            (false, true) => None,
        }
    }

    /// Writes on integers whatever arithmetic of a kernel the device cannot be left to do.
    pub(super) fn soften(&self, mut program: Program) -> Program {
        if !self.has_atomics_64 {
            program = soft::split_deposits(program);
        }
        // A kernel with `fast_math` has asked for speed, and is promised no bits.
        let types: &[Type] = match (self.has_soft_floats && !program.fast_math, self.has_f64) {
            (true, _) => &[Type::F32, Type::F64],
            (false, false) => &[Type::F64],
            (false, true) => return program,
        };
        soft::floats(program, types, true)
    }
}
