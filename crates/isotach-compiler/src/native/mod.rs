//! From instructions on virtual registers to machine code that can run.

mod allocate;
mod arm;
mod coalesce;
pub mod code;
pub mod executable;
mod fold_loads;
mod layout;
mod lives;
mod loops;
mod moves;
mod schedule;
#[cfg(test)]
mod testing;
pub mod writer;
mod x86;

use crate::options::Isa;
use code::{Class, Code, Instruction, Kind, Label, Op};

/// Where an operand of an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// There is no such operand.
    None,
    /// A register, by its number among those of its class that can be allocated. The next number
    /// is one that the assembler keeps for itself, and that a `Move` leaves alone.
    Register(Class, u8),
    /// The register that holds the frame's address.
    FrameAddress,
    /// So many bytes into the frame, aligned to the operand's size and to at least 8.
    Frame(i32),
    /// So many bytes into the routine's data, likewise.
    Data(i32),
    /// This number. Only a `Move` to a general register takes it.
    Immediate(u64),
}

/// An instruction whose registers have been allocated.
///
/// A `Move` may go from or to the frame, or come from the data. A scalar float has 16 bytes there.
/// No `Move` changes the result of a [`Assembler::test`].
pub type Placed = Instruction<Location>;

/// What an instruction set can do.
pub trait Target {
    /// How many registers of a class can be allocated: at most 32, or 8 masks.
    fn registers(&self, class: Class) -> usize;
    /// Whether it has an instruction. For a `Load` or a `Store`, whether it has that with a mask.
    fn has(&self, op: Op, kind: Kind) -> bool;
    /// Whether an instruction can take this immediate for its `b`, which is sign-extended from its kind.
    fn takes_immediate(&self, op: Op, kind: Kind, immediate: i64) -> bool;
    /// A bit for each input of an instruction that may be in the frame or the data, one at a time.
    fn takes_memory(&self, op: Op, kind: Kind) -> u8;
    /// Whether an operation on `a` and `b` can read `b` at an address, as a `Load` of its kind would.
    fn takes_address(&self, _op: Op, _kind: Kind) -> bool {
        false
    }
    /// The input of a `Fused` that its instruction overwrites, if there is no choice of that.
    fn fused_input(&self, _kind: Kind) -> Option<usize> {
        None
    }
    /// Whether a masked store is about as quick as a plain one.
    fn masks_are_cheap(&self) -> bool;
    /// An assembler with no code yet.
    fn assembler(&self) -> Box<dyn Assembler>;
}

/// Encodes one routine.
///
/// The routine is a C function, on x86-64 by the System V convention on every platform. It takes
/// the frame's address, and returns the number of the [exit](Label::EXITS) that it leaves by.
pub trait Assembler {
    /// Encodes an instruction that is neither a label nor a jump.
    fn encode(&mut self, instruction: &Placed);
    /// Encodes the test of a branch, and gives the condition under which the branch is taken.
    /// Flipping the lowest bit of a condition gives its opposite.
    fn test(&mut self, branch: &Placed) -> u8;
    /// Goes to a label, always or under a condition.
    fn jump(&mut self, condition: Option<u8>, to: Label);
    /// Places a label here. The head of an innermost loop is worth aligning.
    fn bind(&mut self, label: Label, is_hot: bool);
    /// Adds the entry, the exits and the data, and fills in all that refers to them.
    fn finish(&mut self, data: &[u8]) -> Image;
}

/// A routine's machine code, which can run at any address that is a multiple of 64.
pub struct Image {
    /// The instructions, and then the data.
    pub bytes: Vec<u8>,
    /// Where in them it starts.
    pub entry: usize,
    /// Where the instructions end.
    pub length: usize,
}

/// The back end for an instruction set.
pub fn target(isa: Isa) -> &'static dyn Target {
    match isa {
        Isa::Avx2 => &x86::X86 { has_avx512: false },
        Isa::Avx512 => &x86::X86 { has_avx512: true },
        Isa::Neon => &arm::Arm,
    }
}

/// Tidies code, allocates its registers and encodes it. Gives the size of its frame too.
pub fn assemble(mut code: Code, target: &dyn Target) -> (Image, usize) {
    let mut assembler = target.assembler();
    for mut part in std::mem::take(&mut code.parts) {
        coalesce::remove_dead(&mut part, &code);
        coalesce::remove_copies(&mut part, &code);
        fold_loads::run(&mut part, &code, target);
        let mut lives = lives::Lives::of(&part, &code);
        if schedule::run(&mut part, &code, &lives, target.registers(Class::Vector)) {
            lives = lives::Lives::of(&part, &code);
        }
        allocate::run(&part, &mut code, &lives, target, &mut *assembler);
    }
    (assembler.finish(&code.data), code.frame)
}
