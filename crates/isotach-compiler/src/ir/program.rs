//! The IR's types.
//!
//! Every number is a primitive, and has the meaning that [`super::prim`] gives it. A
//! [`Value`] is computed once and is visible to the end of its block; only a [`Local`] changes.
//!
//! The tracer makes the code of one item. The CPU's passes turn that into a *routine*, which runs
//! many items, and only they make the variants that are marked "in a routine". A GPU's passes turn it
//! into the code of one *thread* of a grid, which has rank 0, and make those marked "in a thread".

use super::fault::{Cause, Fault, Site};
use super::prim::{Binary, Compare, Rmw, Type, Unary};

/// The positions in one block of a reduction.
pub const BLOCK: usize = 512;
/// The running accumulators of a block.
pub const ACCUMULATORS: usize = 32;

/// One instantiation of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The kernel's name.
    pub name: &'static str,
    /// The number of indices.
    pub rank: usize,
    /// Whether an item is a team.
    pub has_team: bool,
    /// Whether contraction and approximate functions are allowed.
    pub fast_math: bool,
    /// Whether an item may do what the IR leaves out: print, or read a slice that a constant holds.
    pub needs_host: bool,
    /// The length of the argument block, in words.
    pub words: usize,
    /// Every argument in order, used or not, and then the tables and the scratch.
    pub memories: Vec<Memory>,
    /// The ways in which an item or a reducer can fail.
    pub checks: Vec<Check>,
    /// Functions of numbers and tables alone. Each calls only those before it.
    pub functions: Vec<Function>,
    /// One item: from its indices to the leaves of what it returns, if the launch reduces.
    pub item: Function,
    /// How the launch reduces its items.
    pub reducer: Option<Reducer>,
}

/// An array that loads and stores reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// Where it is.
    pub origin: Origin,
    /// What may be done to it.
    pub access: Access,
    /// The size of an element.
    pub element: usize,
}

/// Where a [`Memory`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A slice or a view, whose address is this word of the argument block.
    Buffer(usize),
    /// One element. This word is its address, or else is 0 and the element follows it.
    Value(usize),
    /// A constant with these bytes. Padding is zero.
    Table(Vec<u8>),
    /// What the latest [`Statement::Scratch`] for it gave.
    Scratch,
    /// In a routine: its address is this parameter of the routine.
    Parameter(usize),
    /// In a routine: room that lasts for one call, and holds anything at first.
    Frame {
        /// The number of elements.
        length: usize,
        /// Whether each lane of a [`Statement::Lanes`] has a copy of its own.
        is_private: bool,
    },
    /// In a thread: this many elements of its group's local memory, which hold anything at first.
    Group(usize),
    /// In a thread: the part of the device's heap whose offset in bytes is this word.
    Heap(usize),
    /// In a thread: the device's record of failures, and its counters.
    Status,
}

/// What a kernel may do to a [`Memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Load. Nothing writes it during the launch.
    Read,
    /// Load and store, at elements that no other item touches.
    Write,
    /// Anything, from any item. Each load and store is a relaxed atomic one.
    Atomic,
}

/// A way to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// Where.
    pub site: &'static Site,
    /// Why.
    pub cause: Cause,
}

impl Check {
    /// The fault of an item that failed it with these numbers.
    pub fn fault(self, numbers: impl IntoIterator<Item = u64>) -> Fault {
        Fault::new(self.site, self.cause, numbers)
    }
}

/// Where a statement is in the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The file.
    pub file: &'static str,
    /// The line's number.
    pub number: u32,
    /// Whether the statement is the library's, in a function that this line calls.
    pub is_in_library: bool,
}

/// A primitive inside a larger type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// Its offset in bytes.
    pub offset: usize,
    /// Its type. A `Bool` is a byte that is 0 or 1.
    pub ty: Type,
}

/// A reducer at one type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reducer {
    /// The size of the type.
    pub size: usize,
    /// Its leaves, in the order in which functions take and give them.
    pub leaves: Vec<Leaf>,
    /// The function from nothing to the result for no items.
    pub identity: usize,
    /// The function from the left operand's leaves and then the right's to the result's.
    pub join: usize,
}

impl Reducer {
    /// Where a leaf of a slot lies in a sheet: a memory whose one element has `slots` values, with
    /// an array for each leaf. A `Bool` is a `U8` there.
    pub fn place(leaf: Leaf, sheet: usize, slots: usize, slot: Operand) -> Place {
        Place {
            memory: sheet,
            element: slot,
            size: leaf.ty.size(),
            leaf: leaf.offset * slots,
        }
    }
}

/// Code with its own values and locals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// A hint for people, which need be neither unique nor an identifier.
    pub name: &'static str,
    /// Its locals.
    pub locals: Vec<Local>,
    /// Its code.
    pub region: Region,
}

/// A variable, or an array of them. Each element is set before it is read.
///
/// The first mention of a local of length 1 is a [`Statement::Set`], and the rest of that
/// statement's block holds all the others. An array is declared likewise, by setting all its
/// elements in one block, or in a loop there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local {
    /// The type of an element.
    pub ty: Type,
    /// The number of elements.
    pub length: usize,
}

/// Code that takes and gives numbers, and that no [`Statement::Break`] leaves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    /// What it takes.
    pub parameters: Vec<Value>,
    /// What it does.
    pub body: Block,
    /// What it gives, as seen from the end of the body.
    pub results: Vec<Operand>,
}

/// Statements to run in order. Only the last can be a [`Statement::Break`].
pub type Block = Vec<Statement>;

/// The name of a computed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// Its number in its function.
    pub id: usize,
    /// Its type.
    pub ty: Type,
}

/// A number to compute with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A constant, with its bits zero-extended.
    Constant(Type, u64),
    /// A computed number.
    Value(Value),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Operand {
    /// A `usize`.
    pub fn size(n: usize) -> Self {
        Self::Constant(Type::U64, n as u64)
    }

    /// A `bool`.
    pub fn truth(holds: bool) -> Self {
        Self::Constant(Type::Bool, holds.into())
    }

    /// Its type.
    pub fn ty(self) -> Type {
        match self {
            Self::Constant(ty, _) | Self::Value(Value { ty, .. }) => ty,
        }
    }

    /// Its bits, if it is a constant.
    pub fn bits(self) -> Option<u64> {
        match self {
            Self::Constant(_, bits) => Some(bits),
            Self::Value(_) => None,
        }
    }
}

/// Element `first + index` of a local, which earlier checks have shown to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The local's number in its function.
    pub local: usize,
    /// The constant part.
    pub first: usize,
    /// The rest, a `U64`.
    pub index: Operand,
}

impl Slot {
    /// The one element of a local of length 1.
    pub fn whole(local: usize) -> Self {
        Self {
            local,
            first: 0,
            index: Operand::size(0),
        }
    }
}

/// The primitive at byte `element * size + leaf` of a memory, which earlier checks have shown to
/// exist. It is aligned unless its struct is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The memory's number in the program.
    pub memory: usize,
    /// A `U64`, which wraps where a view's stride is negative.
    pub element: Operand,
    /// The bytes from one element to the next.
    pub size: usize,
    /// The constant part.
    pub leaf: usize,
}

impl Place {
    /// Whether a number of a type here may share a byte with one of another type at another place.
    pub fn may_overlap(&self, ty: Type, other: &Self, other_ty: Type) -> bool {
        let start = |place: &Self| {
            place
                .element
                .bits()?
                .checked_mul(place.size as u64)?
                .checked_add(place.leaf as u64)
        };
        let (own, others) = match start(self).zip(start(other)) {
            _ if self.memory != other.memory => return false,
            Some(starts) => starts,
            None if (self.element, self.size) == (other.element, other.size) => {
                (self.leaf as u64, other.leaf as u64)
            }
            None => return true,
        };
        own.wrapping_sub(others) < other_ty.size() as u64
            || others.wrapping_sub(own) < ty.size() as u64
    }
}

/// How a [`Value`] is computed. Unless all are constants, which would have been folded, the
/// operands may be constants or values in any mixture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    /// A word of the argument block: a length, an extent or a stride.
    Word(usize),
    /// Of a `Bool`, only `Not`.
    Unary(Unary, Operand),
    /// Of two `Bool`s, only `And`, `Or` and `Xor`.
    Binary(Binary, Operand, Operand),
    /// `a * b + c` of floats, rounded once.
    Fused(Operand, Operand, Operand),
    /// A comparison of two numbers.
    Compare(Compare, Operand, Operand),
    /// Rust's `as`, from one type of number to another.
    Cast(Type, Operand),
    /// The same bits as another type of the same size.
    Reinterpret(Type, Operand),
    /// The second operand if the first holds, and otherwise the third.
    Select(Operand, Operand, Operand),
    /// What a local holds now.
    Get(Slot),
    /// What memory holds now. The type is not `Bool`.
    Load(Type, Place),
    /// Changes 32 or 64 bits of atomic memory, and gives what was there. The operation is neither
    /// `Load` nor `Store`. The operands are its own, and what `CompareExchange` expects. Other
    /// operations repeat their own there, but a deposit's `Add` has 0: it may be done in two halves.
    Atomic(Rmw, Place, Operand, Operand),
    /// In a routine: the lane's number in the enclosing [`Statement::Lanes`], a `U64`.
    Lane,
    /// In a thread: a `U32` that the device provides.
    Builtin(Builtin),
    /// In a thread: what the first operand is in the thread of its row that the second, a `U32`
    /// below 32, names. A *row* is 32 consecutive threads, and all of them must get here.
    Shuffle(Operand, Operand),
}

/// A number that a device gives to each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// The thread's number in its group.
    Thread,
    /// The group's number in its grid.
    Group,
    /// The number of groups.
    Groups,
    /// 0, which the device's compiler does not know. A function may read it too.
    Zero,
}

impl Builtin {
    /// Every one, in order.
    pub const ALL: &[Self] = &[Self::Thread, Self::Group, Self::Groups, Self::Zero];
}

/// Which threads wait for each other, and which of their earlier accesses come before their later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// The threads of a row, for all memory.
    Row,
    /// The threads of a group, for local memory.
    Local,
    /// The threads of a group, for all memory.
    Group,
    /// Nobody waits, but the whole device sees this thread's accesses in order.
    Fence,
}

impl Barrier {
    /// Every one, in order.
    pub const ALL: &[Self] = &[Self::Row, Self::Local, Self::Group, Self::Fence];
}

impl Expression {
    /// The operand itself.
    pub fn copy(operand: Operand) -> Self {
        Self::Select(Operand::truth(true), operand, operand)
    }

    /// Its type, in a function with these locals.
    pub fn ty(&self, locals: &[Local]) -> Type {
        match *self {
            Self::Word(_) | Self::Lane => Type::U64,
            Self::Builtin(_) => Type::U32,
            Self::Compare(..) => Type::Bool,
            Self::Cast(ty, _) | Self::Reinterpret(ty, _) | Self::Load(ty, _) => ty,
            Self::Get(slot) => locals[slot.local].ty,
            Self::Unary(_, a)
            | Self::Binary(_, a, _)
            | Self::Fused(a, ..)
            | Self::Select(_, a, _)
            | Self::Shuffle(a, _)
            | Self::Atomic(_, _, a, _) => a.ty(),
        }
    }

    /// Whether it depends on its operands alone, and so may be computed anywhere that they are known.
    pub fn is_pure(&self) -> bool {
        !matches!(
            self,
            Self::Get(_) | Self::Load(..) | Self::Atomic(..) | Self::Lane | Self::Shuffle(..)
        )
    }
}

/// A step of a [`Block`].
///
/// In a team, a statement outside the regions of `TeamLoop` and `TeamReduce` runs once. Those
/// regions do not nest, and set no element of a local that is read outside them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Statement {
    /// Computes a value.
    Let(Value, Expression),
    /// Writes to a local.
    Set(Slot, Operand),
    /// Writes to memory. The type is not `Bool`.
    Store(Place, Operand),
    /// Runs one of two blocks.
    If {
        condition: Operand,
        then: Block,
        otherwise: Block,
    },
    /// Runs its body once.
    Block { label: usize, body: Block },
    /// Runs its body again and again.
    Loop { label: usize, body: Block },
    /// Goes to the end of the enclosing `Block` or `Loop` with this label.
    Break(usize),
    /// Unless `holds`, ends the item with one of the program's checks and two `U64`s, and as many
    /// [more](Cause::more) as that check records.
    Check {
        holds: Operand,
        check: usize,
        value: Operand,
        limit: Operand,
        more: Vec<Operand>,
    },
    /// Calls one of the program's functions. If that fails, so does the caller.
    Call {
        function: usize,
        arguments: Vec<Operand>,
        results: Vec<Value>,
    },
    /// Takes room for `count` elements from the top of the team's scratch, until the item ends.
    /// If there is none, fails the check with the bytes needed and the bytes that there are.
    Scratch {
        memory: usize,
        count: Operand,
        check: usize,
    },
    /// Gives back this scratch memory, and all that was taken after it.
    Release(usize),
    /// Runs the region for each index below the extent, in any order, and ends in a barrier. The
    /// failure that counts is that of the lowest index.
    TeamLoop {
        extent: Vec<Operand>,
        region: Region,
    },
    /// Reduces what the region gives for each position below `count`, in the fixed order, and
    /// ends in a barrier.
    TeamReduce {
        count: Operand,
        region: Region,
        reducer: Reducer,
        results: Vec<Value>,
    },
    /// In a trace for the [sanitizer](super::sanitize): the line of the next statement.
    Line(Line),
    /// In a routine: runs its body for each `step`th number from `from` that is below `to`. All are
    /// of one 64-bit type, or in a thread `U32`, and the counter does not overflow.
    /// The turns of a parallel loop may run
    /// in any order, set no local that outlives them, and hold no `Break` that leaves the loop.
    For {
        counter: Value,
        from: Operand,
        to: Operand,
        step: u64,
        is_parallel: bool,
        body: Block,
    },
    /// In a routine: runs its body once in each of the first `count` of `width` lanes, under the
    /// rules of a parallel loop. The count is at least 1. The failure that counts is the lowest lane's.
    Lanes {
        width: usize,
        count: Operand,
        body: Block,
    },
    /// In a routine: every item before this position of the span is done, and no other has begun.
    Checkpoint(Operand),
    /// In a routine: unless this holds, the routine gives up, and its caller runs the items from the
    /// latest checkpoint by other means. Nothing since that checkpoint may be unsafe to repeat.
    Guard(Operand),
    /// In a routine, and last in a `For`: hands a [`sheet`](Reducer::place) the values of position
    /// `p`, which is the loop's counter plus `shift`. They go to slot `first + p / 512 * 32 + p % width`,
    /// where they are stored if `p % 512 < width` and joined on the right otherwise. The width is 32,
    /// or 512 to keep the values of one block apart. Only the values change in the loop.
    Accumulate {
        sheet: usize,
        first: Operand,
        shift: Operand,
        width: Operand,
        reducer: Reducer,
        values: Vec<Operand>,
    },
    /// In a thread: waits for others, all of which must get to this very statement.
    Barrier(Barrier),
    /// In a thread: loads consecutive numbers of one type, which fill 16 aligned bytes.
    LoadWide(Place, Vec<Value>),
    /// In a thread: stores such numbers.
    StoreWide(Place, Vec<Operand>),
}
