//! Machine code before registers are allocated: one list of instructions for all instruction sets.
//!
//! An instruction works on one register's worth of data, and is close to what a processor has. The
//! vectoriser asks [`Target::has`](super::Target::has) before it uses one that some lack.
//!
//! Integers of 8 and 16 bits live in 32, extended by their signs. A scalar of 32 bits leaves
//! anything in the rest of its register, as does a vector that is shorter than its register.

use crate::ir::prim::{Compare, Rmw, Type};

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    /// No register.
    pub const NONE: Self = Self(0);
    /// The address of the routine's frame, which has a register to itself. Only an address, a `Move`
    /// or an `Add` may name it.
    pub const FRAME: Self = Self(1);

    /// Whether it needs allocating.
    #[inline(always)]
    pub fn is_virtual(self) -> bool {
        self.0 > 1
    }

    /// Its place in a table.
    #[inline(always)]
    pub fn at(self) -> usize {
        self.0 as usize
    }
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// The type of a lane, which has 32 or 64 bits. A scalar `bool` is a `U32` that is 0 or 1.
    pub ty: Type,
    /// The size of a vector, or 0 for a scalar.
    pub bytes: u8,
    /// Whether it is a mask for such a vector. A mask register has one bit for each lane, and zeros
    /// above those. Where there are none, a mask is a vector whose lanes are all ones or all zeros.
    pub is_mask: bool,
}

impl Kind {
    /// A `U64`.
    pub const WORD: Self = Self::scalar(Type::U64);
    /// A `bool`.
    pub const TRUTH: Self = Self::scalar(Type::U32);

    /// That of one number of a type.
    pub const fn scalar(ty: Type) -> Self {
        let ty = match ty {
            Type::I8 | Type::I16 => Type::I32,
            Type::Bool | Type::U8 | Type::U16 => Type::U32,
            wide => wide,
        };
        Self {
            ty,
            bytes: 0,
            is_mask: false,
        }
    }

    /// That of so many numbers, or with 1 of a scalar.
    pub const fn of(ty: Type, lanes: usize) -> Self {
        let scalar = Self::scalar(ty);
        Self {
            bytes: if lanes > 1 {
                (lanes * scalar.ty.size()) as u8
            } else {
                0
            },
            ..scalar
        }
    }

    /// How many numbers it has.
    pub const fn lanes(self) -> usize {
        if self.bytes == 0 {
            1
        } else {
            self.bytes as usize / self.ty.size()
        }
    }

    /// The same lanes, of another type.
    pub const fn with(self, ty: Type) -> Self {
        Self::of(ty, self.lanes())
    }

    /// The same bits, as unsigned integers.
    pub const fn unsigned(self) -> Self {
        self.with(if self.is_wide() { Type::U64 } else { Type::U32 })
    }

    /// The same bits, as signed integers.
    pub const fn signed(self) -> Self {
        self.with(if self.is_wide() { Type::I64 } else { Type::I32 })
    }

    /// What comparing two of these gives.
    pub const fn condition(self) -> Self {
        if self.bytes == 0 {
            Self::TRUTH
        } else {
            Self {
                is_mask: true,
                ..self.unsigned()
            }
        }
    }

    /// Whether a lane has 64 bits.
    pub const fn is_wide(self) -> bool {
        self.ty.size() == 8
    }

    /// Whether it is a vector or a mask.
    pub const fn is_vector(self) -> bool {
        self.bytes != 0
    }
}

/// A set of registers that can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// For scalar integers.
    General,
    /// For vectors and floats.
    Vector,
    /// For masks, where a target has such registers.
    Mask,
}

/// Where a register's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// One instruction, which comes before every use on every path.
    Computed,
    /// Any number of instructions.
    Variable,
    /// No instruction: lane `k` is `first + k * step`. A mask has ones or zeros in every lane.
    Constant {
        /// The bits of the first lane.
        first: u64,
        /// What each further lane adds.
        step: u64,
    },
}

/// What is known of a virtual register.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// The most that it holds. An instruction may see the same bits as another kind, or fewer of them.
    pub kind: Kind,
    /// Where it can live.
    pub class: Class,
    /// What writes it.
    pub source: Source,
}

/// A place to jump to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

impl Label {
    /// The routine's ways out. Each returns its own number, and needs no register to hold anything.
    pub const EXITS: [Self; 3] = [Self::DONE, Self::GIVE_UP, Self::FAILED];
    /// Every item has run.
    pub const DONE: Self = Self(0);
    /// A guard does not hold.
    pub const GIVE_UP: Self = Self(1);
    /// A check has failed.
    pub const FAILED: Self = Self(2);
}

/// What an instruction does, to its inputs `a`, `b`, `c` and `d`, which have its kind unless it says otherwise.
///
/// Where an operation takes `b` and that is [`Reg::NONE`], `b` is the instruction's immediate. One
/// that reaches memory does so at `c + d * scale + immediate`, in which `d` may be missing. Arithmetic
/// that has a `c` and no `b` [reads that](super::Target::takes_address) from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The bits of `a`, which may be of another class. A mask register takes and gives them as a `U32`.
    Move,
    /// `a + b`. Integers wrap.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`. An integer divisor is neither 0 nor −1.
    Div,
    /// `a % b` of scalar integers, likewise.
    Rem,
    /// `a & b`, also of floats' bits and of masks.
    And,
    /// `a & !b`, likewise.
    AndNot,
    /// `a | b`, likewise.
    Or,
    /// `a ^ b`, likewise.
    Xor,
    /// `a << b`. A scalar's count is masked. A vector's is below the width, but for x86, where a larger one leaves 0.
    Shl,
    /// `a >> b`, likewise.
    Shr,
    /// `if a < b { a } else { b }`.
    Min,
    /// `if a > b { a } else { b }`.
    Max,
    /// The lesser of two floats, which skips a quiet NaN and puts −0 below +0. A signalling NaN gives a quiet one.
    MinNumber,
    /// The greater, likewise.
    MaxNumber,
    /// The upper half of the product of two scalar `U64`s.
    MulHigh,
    /// The product of the lower halves of the lanes of two vectors of `U64`.
    MulHalves,
    /// `a * b + c` of floats, rounded once.
    Fused,
    /// The square root of `a`.
    Sqrt,
    /// `a` rounded down.
    Floor,
    /// `a` rounded up.
    Ceil,
    /// `a` rounded towards zero.
    Trunc,
    /// `a` rounded to the nearest, and a tie to even.
    RoundEven,
    /// The ones of `a`.
    CountOnes,
    /// Its leading zeros.
    LeadingZeros,
    /// Its trailing zeros.
    TrailingZeros,
    /// `a`, whose lanes have this type, as the instruction's. Integers wrap, and a float is in range
    /// of the integer that it becomes, or else the result is anything.
    Convert(Type),
    /// The float `a` of this type as the nearest integer in range, or 0 for a NaN. That integer is no larger than it.
    Saturate(Type),
    /// The [`Kind::condition`] of comparing `a` with `b`. Vectors have only `Lt`, `Le`, `Eq` and `Ne`.
    /// With mask registers, `c` may be a mask to `&` it with.
    Compare(Compare),
    /// Of vectors, `b` where the mask `a` is set, and elsewhere `c`.
    Select,
    /// Of scalars, `c` if comparing `a` with `b`, which have this type, holds, and otherwise `d`.
    Choose(Compare, Type),
    /// The scalar `a` in each lane.
    Splat,
    /// The lower or, with `true`, the upper half of `a`, which is twice as long as the instruction's kind.
    Half(bool),
    /// The lanes of `a` and then those of `b`, which are half as long as the instruction's kind.
    Join,
    /// Within each 16 bytes, the lanes of the lower or, with `true`, the upper halves of `a` and `b` in turns.
    Interleave(bool),
    /// The even lanes of `a`, and then the odd lanes of `b`. There are at least four.
    Alternate,
    /// A `U32` with a bit for each lane of the mask `a`.
    MaskBits,
    /// The address of the routine's data, plus the immediate.
    Data,
    /// Loads a scalar, or consecutive lanes, of this type. With a mask `b`, the other lanes are not
    /// touched in memory, and get anything. An unsigned scalar is extended to all of its register.
    Load(Type),
    /// Stores `a` likewise. Lanes that are stored as 8 or 16 bits have zeros above those.
    Store(Type),
    /// Stores a whole register at an aligned address, past the cache.
    Stream,
    /// Loads one number into each lane.
    LoadSplat,
    /// The 16 bytes of `a`, with this lane loaded as this type. For lane 0 there is no `a`.
    LoadLane(Type, u8),
    /// Stores this lane of the first 16 bytes of `a`, as this type.
    StoreLane(Type, u8),
    /// `a`, with this one of its blocks of 16 bytes loaded. For block 0 there is no `a`.
    LoadBlock(u8),
    /// Stores this block of `a`.
    StoreBlock(u8),
    /// Asks for the cache line of an address, which need not be valid.
    Prefetch,
    /// `Add`, `Swap` or `CompareExchange` of a scalar integer with `a`, expecting `b`. Gives what was there.
    Atomic(Rmw),
    /// The place of a label.
    Label(Label),
    /// The same, at the head of a loop. Only such a label is jumped to from below.
    Loop(Label),
    /// Goes to a label.
    Jump(Label),
    /// Goes there if comparing the scalars `a` and `b` comes out as the `bool` says.
    Branch(Compare, bool, Label),
    /// Goes there if whether a lane of the masks `a` or `b` is set is as the `bool` says.
    BranchIfAny(bool, Label),
    /// Runs the subroutine at a label, which may change any register, and calls no other.
    Call(Label),
    /// Ends a subroutine.
    Return,
}

impl Op {
    /// Whether it may write memory.
    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::Store(_)
                | Self::Stream
                | Self::StoreLane(..)
                | Self::StoreBlock(_)
                | Self::Atomic(_)
        )
    }

    /// Whether no instruction may be moved past it.
    #[inline(always)]
    pub fn is_barrier(self) -> bool {
        matches!(
            self,
            Self::Label(_)
                | Self::Loop(_)
                | Self::Jump(_)
                | Self::Branch(..)
                | Self::BranchIfAny(..)
                | Self::Call(_)
                | Self::Return
        )
    }

    /// Where it may go.
    #[inline(always)]
    pub fn target(self) -> Option<Label> {
        match self {
            Self::Jump(label) | Self::Branch(_, _, label) | Self::BranchIfAny(_, label) => {
                Some(label)
            }
            _ => None,
        }
    }

    /// Whether `a` and `b` may change places.
    pub fn commutes(self) -> bool {
        matches!(
            self,
            Self::Add
                | Self::Mul
                | Self::And
                | Self::Or
                | Self::Xor
                | Self::Fused
                | Self::MulHalves
        )
    }
}

/// An instruction, with virtual registers or with the [`Location`](super::Location)s that they were given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction<R = Reg> {
    /// What it does.
    pub op: Op,
    /// To what.
    pub kind: Kind,
    /// Its result, which may be the same register as any input.
    pub out: R,
    /// `a`, `b`, `c` and `d`.
    pub ins: [R; 4],
    /// An operand, or the constant part of an address, which then fits an `i32`.
    pub immediate: i64,
    /// The factor of an address's index: 1, 2, 4 or 8.
    pub scale: u8,
    /// What it reads or writes. Accesses to different memories never overlap, and nothing writes memory 0.
    pub memory: u32,
    /// Whether it runs rarely.
    pub is_cold: bool,
}

impl Instruction {
    /// One with no result yet, and these first inputs.
    #[inline(always)]
    pub fn new(op: Op, kind: Kind, a: Reg, b: Reg) -> Self {
        Self {
            op,
            kind,
            out: Reg::NONE,
            ins: [a, b, Reg::NONE, Reg::NONE],
            immediate: 0,
            scale: 1,
            memory: 0,
            is_cold: false,
        }
    }
}

/// A routine and its subroutines.
#[derive(Default)]
pub struct Code {
    /// The routine's instructions, and then each subroutine's.
    pub parts: Vec<Vec<Instruction>>,
    /// By number.
    pub registers: Vec<Register>,
    /// How many labels there are.
    pub labels: u32,
    /// Its tables, to which the constants that it loads are added.
    pub data: Vec<u8>,
    /// The bytes of its frame so far, to which spilled registers are added.
    pub frame: usize,
}
