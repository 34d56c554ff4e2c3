//! The interface between a twin and whatever runs it: the executor of one item, or the tracer.
//!
//! A twin is a function that the macro has rewritten into calls on an executor. Every value in it
//! is a tree of [`Exec::Num`] and [`Exec::Bool`] leaves.
//!
//! # Control flow
//!
//! ```text
//! let mut b = cx.branch(&c);         let mut l = cx.open_loop();
//! if cx.then(&mut b) { … }           loop {
//! if cx.otherwise(&mut b) { … }          if !cx.proceed(&mut l, &c) { break }   // optional
//! cx.join(b);                            …
//!                                        if !cx.repeat(&mut l) { break }
//! let mut s = cx.open_block();       }
//! … cx.leave(&mut s); …              cx.close::<ESCAPES>(l);
//! cx.close::<ESCAPES>(s);
//! ```
//!
//! `break` leaves a loop, `continue` a block around its body, and `return` a block around the
//! function. After `leave`, and after a failed check that ends a branch, the twin skips to the end
//! of the innermost arm, body or block. After a branch, a loop or a block that holds a `leave` of a
//! scope outside it, which is what `ESCAPES` says, the twin asks [`Exec::running`] and, if not, skips
//! in the same way.
//!
//! # Safety
//!
//! A twin's values have no lifetimes. So a twin keeps no value past its call, lifts no borrow that
//! ends before the launch or the host's call does, changes a variable only through the executor, and
//! follows the protocol above.

use std::any::Any;

use super::fault::{Cause, Flow, Site};
use super::prim::Prim;
use super::reducer::Reducer;
use super::value::{Element, V};

/// Memory that nothing writes during the launch, or a shared borrow of an item's own row.
pub const READ_ONLY: u8 = 0;
/// An output that the kernel never reads.
pub const WRITE_ONLY: u8 = 1;
/// An output that the kernel reads too.
pub const READ_WRITE: u8 = 2;
/// A team's scratch.
pub const SCRATCH: u8 = 3;
/// Memory that is only reached through [`Exec::atomic`].
pub const ATOMIC: u8 = 4;

/// One primitive in memory, at `element * size + leaf` bytes from the start of `memory`.
pub struct Place<'a, E: Exec> {
    /// An address on the CPU, and a number of its own choosing in the tracer.
    pub memory: &'a E::Num<usize>,
    /// The element's number, which wraps where a stride is negative.
    pub element: &'a E::Num<usize>,
    /// The size of an element.
    pub size: usize,
    /// The primitive's offset in it.
    pub leaf: usize,
}

/// A function that [`Exec::outlined`] calls.
pub type Outlined<E, A, R> = fn(&V<E, A>, &mut E) -> Flow<V<E, R>>;

/// Of a function's copies for the two executors, the one for `E`.
#[inline]
pub fn for_executor<E: Exec, First: Exec, Second: Exec, A: Element, R: Element>(
    first: Outlined<First, A, R>,
    second: Outlined<Second, A, R>,
) -> Outlined<E, A, R> {
    let (first, second): (&dyn Any, &dyn Any) = (&first, &second);
    match (first.downcast_ref(), second.downcast_ref()) {
        (Some(&function), _) | (_, Some(&function)) => function,
        (None, None) => unreachable!("there are only two executors"),
    }
}

/// Runs twins. The module's documentation says how.
#[allow(missing_docs)]
pub trait Exec: Sized + 'static {
    /// Whether a variable is just its value, so that `read` and `assign` copy and `declare` does nothing.
    const COPIES: bool;

    /// A number, or a variable that holds one. Any operand may be a variable.
    type Num<P: Prim>: Copy;
    type Bool: Copy;
    type Branch;
    type Scope;

    fn constant<P: Prim>(x: P) -> Self::Num<P>;
    fn truth(x: bool) -> Self::Bool;
    /// The value, if it is at hand. The tracer knows only constants.
    fn known<P: Prim>(x: &Self::Num<P>) -> Option<P>;
    fn known_bool(x: &Self::Bool) -> Option<bool>;

    fn binary<const OP: u8, P: Prim>(&mut self, a: &Self::Num<P>, b: &Self::Num<P>)
    -> Self::Num<P>;
    fn unary<const OP: u8, P: Prim>(&mut self, a: &Self::Num<P>) -> Self::Num<P>;
    fn fused<P: Prim>(
        &mut self,
        a: &Self::Num<P>,
        b: &Self::Num<P>,
        c: &Self::Num<P>,
    ) -> Self::Num<P>;
    fn compare<const OP: u8, P: Prim>(&mut self, a: &Self::Num<P>, b: &Self::Num<P>) -> Self::Bool;
    fn cast<A: Prim, B: Prim>(&mut self, a: &Self::Num<A>) -> Self::Num<B>;
    /// The same bits as another type of the same size.
    fn reinterpret<A: Prim, B: Prim>(&mut self, a: &Self::Num<A>) -> Self::Num<B>;
    fn select<P: Prim>(
        &mut self,
        c: &Self::Bool,
        a: &Self::Num<P>,
        b: &Self::Num<P>,
    ) -> Self::Num<P>;
    /// `AND`, `OR` or `XOR`.
    fn logic<const OP: u8>(&mut self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool;
    fn not(&mut self, a: &Self::Bool) -> Self::Bool;

    /// Turns a value into a new variable that holds it.
    fn declare<P: Prim>(&mut self, x: &mut Self::Num<P>);
    fn declare_bool(&mut self, x: &mut Self::Bool);
    /// The present value of a value or a variable.
    fn read<P: Prim>(&mut self, x: &Self::Num<P>) -> Self::Num<P>;
    fn read_bool(&mut self, x: &Self::Bool) -> Self::Bool;
    fn assign<P: Prim>(&mut self, x: &mut Self::Num<P>, value: &Self::Num<P>);
    fn assign_bool(&mut self, x: &mut Self::Bool, value: &Self::Bool);
    /// Whether the variable may have been assigned, or `put` to, since it was declared.
    fn changed<P: Prim>(&self, x: &Self::Num<P>) -> bool;
    fn changed_bool(&self, x: &Self::Bool) -> bool;
    /// `*at(index)`. An index that is not below `count` has already failed its check.
    ///
    /// If the elements are variables it is one too: either that element itself, or a copy. So it is
    /// read before the array next changes, and is `put` back after it has been assigned.
    fn pick<'a, P: Prim>(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> &'a Self::Num<P>,
        index: &Self::Num<usize>,
    ) -> Self::Num<P>;
    /// Assigns to the variable `at(index)`.
    ///
    /// # Safety
    ///
    /// For each `k < count`, `at(k)` is valid for reading and writing.
    unsafe fn put<P: Prim>(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> *mut Self::Num<P>,
        index: &Self::Num<usize>,
        value: &Self::Num<P>,
    );
    /// [`Exec::pick`] for a `bool`.
    fn pick_bool(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> Self::Bool,
        index: &Self::Num<usize>,
    ) -> Self::Bool;
    /// [`Exec::put`] for a `bool`.
    ///
    /// # Safety
    ///
    /// As for that.
    unsafe fn put_bool(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> *mut Self::Bool,
        index: &Self::Num<usize>,
        value: &Self::Bool,
    );

    fn branch(&mut self, condition: &Self::Bool) -> Self::Branch;
    /// Whether to run the first arm.
    fn then(&mut self, branch: &mut Self::Branch) -> bool;
    /// Whether to run the second arm. Always called, after `then`.
    fn otherwise(&mut self, branch: &mut Self::Branch) -> bool;
    fn join(&mut self, branch: Self::Branch);
    fn open_block(&mut self) -> Self::Scope;
    fn open_loop(&mut self) -> Self::Scope;
    /// Leaves the loop unless the condition holds, and says whether to run the body.
    fn proceed(&mut self, scope: &mut Self::Scope, condition: &Self::Bool) -> bool;
    /// Ends the body, and says whether to run it again. The tracer says no.
    fn repeat(&mut self, scope: &mut Self::Scope) -> bool;
    fn leave(&mut self, scope: &mut Self::Scope);
    fn close<const ESCAPES: bool>(&mut self, scope: Self::Scope);
    /// Whether any item may have reached this point without leaving.
    fn running(&self) -> bool;
    /// Starts one of the user's statements. Only the tracer need listen.
    #[inline(always)]
    fn line(&mut self, _file: &'static str, _line: u32) {}
    /// Starts a portable function, whose name is the site's text. Finds recursion.
    /// `instance` is a closure from the function, so its type tells instantiations apart.
    #[inline]
    fn call<I>(&mut self, _function: &'static Site, _instance: I) -> Flow<()> {
        Ok(())
    }
    #[inline]
    fn returned(&mut self) {}
    /// Calls a function of numbers that never fails, and is too large to repeat at each call.
    #[inline]
    fn outlined<A: Element, R: Element>(
        &mut self,
        arguments: &V<Self, A>,
        function: Outlined<Self, A, R>,
    ) -> Flow<V<Self, R>> {
        function(arguments, self)
    }
    /// Marks the kernel as one that no device may run. Only the tracer need listen.
    #[inline(always)]
    fn refuse(&mut self, _reason: impl FnOnce() -> Option<String>) -> Flow<()> {
        Ok(())
    }

    /// Refuses the kernel unless a number is the same for all items, and wherever it has this name.
    #[inline(always)]
    fn require_uniform(
        &mut self,
        _name: u64,
        _x: &Self::Num<usize>,
        _site: &'static Site,
    ) -> Flow<()> {
        Ok(())
    }

    /// How many operations on atomics have been traced.
    #[inline(always)]
    fn atomics_so_far(&self) -> usize {
        0
    }

    /// Fails each item for which `holds` is false. `value` and `limit` go into its fault.
    fn check(
        &mut self,
        holds: &Self::Bool,
        site: &'static Site,
        cause: Cause,
        value: &Self::Num<usize>,
        limit: &Self::Num<usize>,
    ) -> Flow<()>;
    /// As [`Exec::check`], with all the numbers of a message.
    fn check_showing(
        &mut self,
        holds: &Self::Bool,
        site: &'static Site,
        cause: Cause,
        numbers: &[Self::Num<usize>],
    ) -> Flow<()>;
    /// Fails each item whose index is not below the length.
    #[inline(always)]
    fn check_index(
        &mut self,
        index: &Self::Num<usize>,
        length: &Self::Num<usize>,
        site: &'static Site,
        cause: Cause,
    ) -> Flow<()> {
        let inside = self.compare::<{ super::prim::LT }, usize>(index, length);
        self.check(&inside, site, cause, index, length)
    }

    /// A length, an extent or a stride from the argument block.
    ///
    /// # Safety
    ///
    /// The block has that word.
    unsafe fn word(&mut self, word: usize) -> Self::Num<usize>;
    /// The memory of the slice or view that starts at `word`, whose elements have `size` bytes.
    ///
    /// # Safety
    ///
    /// The block has such an argument there.
    unsafe fn memory_argument(&mut self, word: usize, size: usize, access: u8) -> Self::Num<usize>;
    /// Read-only memory with one element: the value of `size` bytes that starts at `word`.
    ///
    /// # Safety
    ///
    /// The block has such an argument there.
    unsafe fn value_argument(&mut self, word: usize, size: usize) -> Self::Num<usize>;
    /// Read-only memory that holds `table`, for as long as that is borrowed.
    #[inline(always)]
    fn table<T: Element>(&mut self, table: &[T]) -> Self::Num<usize> {
        Self::constant(table.as_ptr().expose_provenance())
    }
    /// # Safety
    ///
    /// For each running item that has failed no check, the place is inside its memory, which allows
    /// the `ACCESS`, and no other item writes it.
    unsafe fn load<const ACCESS: u8, P: Prim>(&mut self, place: &Place<Self>) -> Self::Num<P>;
    /// # Safety
    ///
    /// As for `load`, and no other item reads it.
    unsafe fn store<const ACCESS: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        value: &Self::Num<P>,
    );
    /// Does an `Rmw`. Only `Load` and `Store` are asked of 8- and 16-bit types.
    ///
    /// # Safety
    ///
    /// For each running item that has failed no check, the place is inside atomic memory.
    unsafe fn atomic<const OP: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        operand: &Self::Num<P>,
        expected: &Self::Num<P>,
    ) -> Self::Num<P>;

    /// Memory for `count` elements of `size` bytes, which lasts to the end of the team's item.
    fn scratch(
        &mut self,
        count: &Self::Num<usize>,
        size: usize,
        site: &'static Site,
    ) -> Flow<Self::Num<usize>>;
    /// Lets [`Exec::atomic`] reach some scratch.
    #[inline(always)]
    fn allow_atomics(&mut self, _memory: &Self::Num<usize>) {}
    /// Gives back the latest scratch early.
    fn release(&mut self, memory: &Self::Num<usize>);
    /// Runs `body` for each index below `extent`, in any order or at once, and ends in a barrier.
    fn team_loop<const N: usize>(
        &mut self,
        extent: &V<Self, [usize; N]>,
        body: impl Fn(&V<Self, [usize; N]>, &mut Self) -> Flow<()>,
    ) -> Flow<()>;
    /// Reduces `value` of each position below `count`, in the fixed order, and ends in a barrier.
    fn team_reduce<T: Element, R: Reducer<T>>(
        &mut self,
        count: &Self::Num<usize>,
        value: impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<V<Self, T>>;

    /// Whether this is a call from the host, and no part of a launch.
    #[inline(always)]
    fn is_on_host(&self) -> bool {
        false
    }
    /// Notes that a constant holds a slice, whose address only the host can follow.
    #[inline]
    fn note_host_slice(&self) {}
    /// Whether to print now. The tracer says no, and notes that the kernel prints.
    fn prints(&mut self) -> bool;
}
