//! What the macros' output names. It is not part of the API.

pub use crate::cpu::available_memory;
pub use crate::gpu::choice::Offer;
pub use crate::gpu::convention::Target;
pub use crate::gpu::find::BACKENDS as GPU_BACKENDS;
pub use crate::gpu::{Counts, KernelSource};
pub use crate::host::on_host;
pub use crate::lang::body::{Body, Items};
pub use crate::lang::callable::{Callable, arity, in_memory};
pub use crate::lang::calls::{
    Captured, Exclusive, Receiver, Returns, Signature, evaluate, put_slot, replace, swap,
};
pub use crate::lang::compare::{
    Lexicographic, Ordered, Total, is_above, max_by, max_by_key, min_by, min_by_key,
};
pub use crate::lang::compound::{Discriminant, array, tuple};
pub use crate::lang::convert::{Attempted, Converted};
pub use crate::lang::exec::{Exec, READ_ONLY, READ_WRITE, WRITE_ONLY, for_executor};
pub use crate::lang::fault::{Flow, Site};
pub use crate::lang::fields::{
    Field, Fields, HoldsNoOutput, Readable, is_input, is_output, measurable, written,
};
pub use crate::lang::hiding::{
    Absent, InBlanket, InStd, IsUnhidden, Nominal, Origin, Searched, Unsearched, is_function,
    is_trusted, is_unhidden,
};
pub use crate::lang::host::{FloatInAConstFn, holds_borrow, run_text};
pub use crate::lang::identity::{Callees, Function, has_no_deref, is_portable, standard};
pub use crate::lang::index::{Indexed, IndexedMut, Spare, Table, look_up};
pub use crate::lang::interval::Interval;
pub use crate::lang::iterate::{Cursor, Cut, Iterable, Pieces, Walk, advance, count, stride};
pub use crate::lang::leaves::{assign, blank, declare, identical, known, read, variable};
pub use crate::lang::lookup::{
    ByValue, Decoy, FloatMustBeInScope, Found, Level, Shared, Unique, either, found_on, is_decoy,
    iterator, steps,
};
pub use crate::lang::memory::{Borrowed, Grid, Handle, Slice, after, borrow_mut};
pub use crate::lang::message::{assert_showing, formats};
pub use crate::lang::methods::{Tried, cloned, err, expect, ok, some};
pub use crate::lang::missing::{Portable, Unsupported, probe, supported};
pub use crate::lang::operands::{
    are_alike, are_operands, attempts_values, converts_values, indexes_values, is_value,
};
pub use crate::lang::ops::{
    Cast, Equal, NOWHERE, Number, Op, OpAssign, UnaryOp, also_equal, assert, branch,
    equal_variants, logic, not, proceed,
};
pub use crate::lang::order::{Order, is_left_first, order_of, tie_order};
pub use crate::lang::ownership::{
    Unowned, check_owner, check_stride, combine, steady, subscript, uniform,
};
pub use crate::lang::part::{fits, from_end, part, peek, whole};
pub use crate::lang::prim::{
    ADD, AND, DIV, GE, GT, LE, LT, MUL, NEG, NOT, OR, REM, SHL, SHR, SUB, XOR,
};
pub use crate::lang::print::print;
pub use crate::lang::range::ItemSet;
pub use crate::lang::reducer::Discard;
pub use crate::lang::rows::{Owned, Rows};
pub use crate::lang::scalar::Scalar;
pub use crate::lang::sealed::{Answer, Call};
pub use crate::lang::segments::Ragged;
pub use crate::lang::sequence::{Sequence, element_of, sub_range};
pub use crate::lang::slices::copy_from_slice;
pub use crate::lang::team::{
    atomic_scratch as team_atomic_scratch, distance, for_each as team_for_each,
    reduce as team_reduce, scan as team_scan, scratch as team_scratch,
};
pub use crate::lang::value::{
    V, Val, Visit, any, blank_of, first_error, lit, plain, same, witness,
};
pub use crate::lang::variants::{
    Enum, Name, Payload, Variant, Variants, also_equal_if, next_field,
};
pub use crate::launch::record::Use;
pub use crate::runtime::export::{download_box, layout_of};
pub use crate::runtime::{Bound, Held, HeldAtomic, Launch, Packer, Split, cpu_counts, gpu_counts};
pub use crate::runtime::{BoundMut, FieldUses};
pub use crate::runtime::{Merge, Ranks, kernel_for, spanning};
pub use crate::trace::Trace;
pub use isotach_macros::{search, unmarked_trait};

/// What `isotach evidence` runs its hand-written kernels with.
pub mod foreign {
    pub use crate::gpu::driver::{Call, Function};
    pub use crate::gpu::source::nvrtc;
    pub use crate::runtime::foreign::{Sequence, address, compile};
}

/// What `isotach-python` shares memory with Python by.
pub mod lending {
    pub use crate::host::fork::ProcessMutex;
    pub use crate::runtime::lending::{Source, Target, Window, host_address, strided, wait_for};
}

/// What `isotach-mpi` shares out a host's cores with.
pub mod machine {
    pub use crate::cpu::{cores_of, cpus_of, pin_self};
}

/// What `isotach tune` asks of a device and a table.
pub mod tuning {
    pub use crate::runtime::tuning::{conclude, raced, shapes};
    pub use crate::tune::store::{Outcome, rows};
    pub use crate::tune::table::Row;
}

/// The portable traits of numbers.
pub mod numbers {
    pub use crate::lang::compare::{Extremes as _, OrderingMethods as _};
    #[cfg(feature = "num-complex")]
    pub use crate::lang::complex::{ComplexFloatMethods as _, ComplexMethods as _};
    pub use crate::lang::convert::Bytes as _;
    pub use crate::lang::host::OrderedReference as _;
    pub use crate::lang::math::float::Float as _;
    pub use crate::lang::math::integer::{Boolean as _, Integer as _};
    pub use crate::lang::math::overflow::Overflow as _;
}

/// The traits that hold the markers of the methods of Rust's own types.
pub mod markers {
    pub use super::numbers::*;
    pub use crate::lang::lookup::markers::*;
    pub use crate::lang::lookup::slice_markers::*;
    pub use crate::lang::missing::Peeled as _;
}

/// The traits that hold the twins of the methods of Rust's own types.
pub mod methods {
    pub use super::numbers::*;
    pub use crate::lang::callable::{Constant as __Argument, Named as _};
    pub use crate::lang::compare::{Compared as _, PartlyCompared as _};
    pub use crate::lang::convert::{
        AttemptInto as _, Attempted as _, Convert as _, Converted as _,
    };
    pub use crate::lang::hiding::ThroughType as _;
    pub use crate::lang::interval::IntervalMethods as _;
    pub use crate::lang::methods::{
        Cloned as _, Fallible as _, NestedOptionMethods as _, OptionMethods as _,
        ResultMethods as _,
    };
    pub use crate::lang::order::AnyOperands as _;
    pub use crate::lang::part::Rest as _;
    pub use crate::lang::slices::{ArrayMethods as _, Dividing as _, Reading as _, Writing as _};
    pub use crate::lang::variants::Struct as _;

    /// What a called name is imported over.
    pub type __Callee = crate::lang::missing::Unmarked;
}
