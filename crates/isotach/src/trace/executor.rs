//! The generic side of the tracer.
//!
//! All of this is compiled again for each user's kernel, so it only erases types and forwards.

use super::builder::{Handle, Heading, Joining, Kind, Leaves, Trace, build};
use super::draft::Branch;
use crate::host::stack::note_depth;
use crate::lang::body::{Body, Items};
use crate::lang::exec::{Exec, Outlined, Place};
use crate::lang::fault::{Cause, Flow, Site};
use crate::lang::leaves::{self, Leafwise};
use crate::lang::overlap;
use crate::lang::prim::{NOT, Prim, Type};
use crate::lang::range::{ItemSet, RangeKind};
use crate::lang::reducer::Reducer;
use crate::lang::value::{Element, V, Val};
use isotach_compiler::ir::{Leaf, Operand, Program};

/// A kernel's program, or why no device may run it.
pub fn trace<K: Body>(kind: RangeKind) -> Result<Program, String> {
    let reducer = if const { K::REDUCES } {
        Some((
            joining::<K::Out, K::Reducer> as Joining,
            size_of::<K::Out>(),
        ))
    } else {
        None
    };
    let heading = Heading {
        name: K::NAME,
        rank: K::RANK,
        has_team: K::TEAM,
        fast_math: K::FAST_MATH,
        reducer,
    };
    // SAFETY: the tracer reads no argument block.
    build(heading, &mut |indices, cx| unsafe {
        let range = ItemSet::unpack(kind, K::RANK, K::ASKS_RANGE, cx);
        K::run(cx, Once(indices, range))
    })
}

/// Runs an item's code once, at this position of this range.
struct Once<'a>(&'a [Handle], ItemSet<Trace>);

impl<T: Element> Items<Trace, T> for Once<'_> {
    type Done = Flow<Leaves>;

    fn range(&self) -> ItemSet<Trace> {
        self.1
    }

    fn each(
        self,
        cx: &mut Trace,
        item: impl Fn(&V<Trace, [usize; 4]>, &mut Trace) -> Flow<V<Trace, T>>,
    ) -> Self::Done {
        // SAFETY: the traced code is run only at the positions of its launch.
        take_apart(unsafe { self.1.run(&all_indices(self.0), cx, &item) })
    }
}

#[inline(never)]
fn all_indices(indices: &[Handle]) -> V<Trace, [usize; 4]> {
    note_depth();
    let index = |axis| {
        indices
            .get(axis)
            .copied()
            .unwrap_or(Operand::size(0).into())
    };
    V {
        __rep: std::array::from_fn(|axis| V { __rep: index(axis) }),
    }
}

fn joining<T: Element, R: Reducer<T>>(both: Option<&[Handle]>, cx: &mut Trace) -> Flow<Leaves> {
    const {
        assert!(
            !T::OVERLAPS,
            "a kernel cannot reduce an enum with fields; reduce a struct or a tuple that holds a field-less enum beside the data"
        );
    }
    take_apart(match both {
        Some(both) => R::__iso_join(&assemble(both), &assemble(&both[both.len() / 2..]), cx),
        None => R::__iso_identity(cx),
    })
}

impl Leaves {
    #[inline(never)]
    fn push(&mut self, leaf: &Handle, offset: usize) {
        self.handles.push(*leaf);
        self.layout.push(Leaf {
            offset,
            ty: leaf.ty,
        });
    }
}

impl Leafwise<Trace> for Leaves {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut Handle, host: usize) {
        self.push(leaf, host);
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut Handle, host: usize) {
        self.push(leaf, host);
    }
}

fn leaves_of<T: Val>(mut value: V<Trace, T>) -> Leaves {
    let mut found = Leaves::default();
    leaves::for_each(&mut value, &mut found);
    found
}

fn take_apart<T: Val>(value: Flow<V<Trace, T>>) -> Flow<Leaves> {
    Ok(leaves_of(value?))
}

/// The leaves that are still to be handed out.
struct Supply<'a>(&'a [Handle]);

impl Supply<'_> {
    #[inline(never)]
    fn give(&mut self, leaf: &mut Handle) {
        (*leaf, self.0) = (self.0[0], &self.0[1..]);
    }
}

impl Leafwise<Trace> for Supply<'_> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut Handle, _: usize) {
        self.give(leaf);
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut Handle, _: usize) {
        self.give(leaf);
    }
}

/// The value whose leaves are the first of these.
fn assemble<T: Val>(handles: &[Handle]) -> V<Trace, T> {
    let mut value = leaves::blank();
    leaves::for_each(&mut value, &mut Supply(handles));
    value
}

#[inline(always)]
fn constant(ty: Type, bits: u64) -> Handle {
    // Unoptimised, a closure has a frame of its own, and may do nothing but make a large array.
    if cfg!(debug_assertions) {
        note_depth();
    }
    let kind = Kind::Constant;
    Handle { kind, ty, bits }
}

/// Marks each method `#[inline]`.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline] $method)* };
}

impl Exec for Trace {
    const COPIES: bool = false;

    type Num<P: Prim> = Handle;
    type Bool = Handle;
    type Branch = Branch;
    /// Its label.
    type Scope = usize;

    inlined! {
        fn constant<P: Prim>(x: P) -> Handle { constant(P::TYPE, x.to_word()) }
        fn truth(x: bool) -> Handle { constant(Type::Bool, x as u64) }
        fn known<P: Prim>(x: &Handle) -> Option<P> {
            if let Kind::Constant = x.kind { Some(P::from_word(x.bits)) } else { None }
        }
        fn known_bool(x: &Handle) -> Option<bool> { Self::known::<u8>(x).map(|bit| bit != 0) }

        fn binary<const OP: u8, P: Prim>(&mut self, a: &Handle, b: &Handle) -> Handle { self.apply_binary(OP, a, b) }
        fn unary<const OP: u8, P: Prim>(&mut self, a: &Handle) -> Handle { self.apply_unary(OP, a) }
        fn fused<P: Prim>(&mut self, a: &Handle, b: &Handle, c: &Handle) -> Handle { self.apply_fused(a, b, c) }
        fn compare<const OP: u8, P: Prim>(&mut self, a: &Handle, b: &Handle) -> Handle { self.apply_compare(OP, a, b) }
        fn cast<A: Prim, B: Prim>(&mut self, a: &Handle) -> Handle { self.apply_cast(B::TYPE, a) }
        fn reinterpret<A: Prim, B: Prim>(&mut self, a: &Handle) -> Handle { self.apply_reinterpret(B::TYPE, a) }
        fn select<P: Prim>(&mut self, c: &Handle, a: &Handle, b: &Handle) -> Handle { self.apply_select(c, a, b) }
        fn logic<const OP: u8>(&mut self, a: &Handle, b: &Handle) -> Handle { self.apply_binary(OP, a, b) }
        fn not(&mut self, a: &Handle) -> Handle { self.apply_unary(NOT, a) }

        fn declare<P: Prim>(&mut self, x: &mut Handle) { self.make_variable(x) }
        fn declare_bool(&mut self, x: &mut Handle) { self.make_variable(x) }
        fn read<P: Prim>(&mut self, x: &Handle) -> Handle { self.read_variable(x) }
        fn read_bool(&mut self, x: &Handle) -> Handle { self.read_variable(x) }
        fn assign<P: Prim>(&mut self, x: &mut Handle, value: &Handle) { self.write_variable(x, value) }
        fn assign_bool(&mut self, x: &mut Handle, value: &Handle) { self.write_variable(x, value) }
        fn changed<P: Prim>(&self, x: &Handle) -> bool { self.has_changed(x) }
        fn changed_bool(&self, x: &Handle) -> bool { self.has_changed(x) }
        fn pick<'a, P: Prim>(&mut self, count: usize, at: impl Fn(usize) -> &'a Handle, index: &Handle) -> Handle {
            self.pick_element(count, &|k| *at(k), index)
        }
        unsafe fn put<P: Prim>(&mut self, count: usize, at: impl Fn(usize) -> *mut Handle, index: &Handle, value: &Handle) {
            // SAFETY: the caller's promise, since only elements below the count are asked for.
            self.put_element(count, &|k| unsafe { *at(k) }, index, value)
        }
        fn pick_bool(&mut self, count: usize, at: impl Fn(usize) -> Handle, index: &Handle) -> Handle {
            self.pick_element(count, &at, index)
        }
        unsafe fn put_bool(&mut self, count: usize, at: impl Fn(usize) -> *mut Handle, index: &Handle, value: &Handle) {
            // SAFETY: as in `put`.
            self.put_element(count, &|k| unsafe { *at(k) }, index, value)
        }

        fn branch(&mut self, condition: &Handle) -> Branch { self.open_branch(condition) }
        fn then(&mut self, branch: &mut Branch) -> bool { self.draft.arm(branch, true) }
        fn otherwise(&mut self, branch: &mut Branch) -> bool { self.draft.arm(branch, false) }
        fn join(&mut self, branch: Branch) { self.draft.join(branch) }
        fn open_block(&mut self) -> usize { self.draft.open(false) }
        fn open_loop(&mut self) -> usize { self.draft.open(true) }
        fn proceed(&mut self, scope: &mut usize, condition: &Handle) -> bool { self.leave_unless(*scope, condition) }
        fn repeat(&mut self, _: &mut usize) -> bool { false }
        fn leave(&mut self, scope: &mut usize) { self.draft.leave(*scope) }
        fn close<const ESCAPES: bool>(&mut self, _: usize) { self.draft.close() }
        fn running(&self) -> bool { self.draft.is_reached() }
        fn call<I>(&mut self, function: &'static Site, _: I) -> Flow<()> { self.enter(function, std::any::type_name::<I>()) }
        fn returned(&mut self) { self.exit() }
        fn outlined<A: Element, R: Element>(
            &mut self,
            arguments: &V<Self, A>,
            function: Outlined<Self, A, R>,
        ) -> Flow<V<Self, R>> {
            let results = self.add_call(&leaves_of(*arguments).handles, &mut |arguments, cx| {
                take_apart(function(&assemble(arguments), cx))
            })?;
            Ok(assemble(&results))
        }
        fn refuse(&mut self, reason: impl FnOnce() -> Option<String>) -> Flow<()> { self.stop_if(reason()) }
        fn require_uniform(&mut self, name: u64, x: &Handle, site: &'static Site) -> Flow<()> { self.prove_uniform(name, x, site) }
        fn atomics_so_far(&self) -> usize { self.atomics }
        fn check(&mut self, holds: &Handle, site: &'static Site, cause: Cause, value: &Handle, limit: &Handle) -> Flow<()> {
            self.add_check(holds, site, cause, value, limit);
            Ok(())
        }
        fn check_showing(&mut self, holds: &Handle, site: &'static Site, cause: Cause, numbers: &[Handle]) -> Flow<()> {
            self.add_check_of(holds, site, cause, numbers);
            Ok(())
        }
        fn line(&mut self, file: &'static str, line: u32) { self.note_line(file, line) }

        unsafe fn word(&mut self, word: usize) -> Handle { self.read_word(word) }
        unsafe fn memory_argument(&mut self, word: usize, size: usize, access: u8) -> Handle { self.add_buffer(word, size, access) }
        unsafe fn value_argument(&mut self, word: usize, size: usize) -> Handle { self.add_value(word, size) }
        fn table<T: Element>(&mut self, table: &[T]) -> Handle {
            let layout = leaves_of::<T>(leaves::blank()).layout;
            let copy = if const { T::OVERLAPS } { Some(overlap::initialised(table)) } else { None };
            let start = copy.as_ref().map_or(table.as_ptr().cast(), Vec::as_ptr);
            // SAFETY: that is the layout of each element, and each leaf's bytes are initialised.
            unsafe { self.copy_table(start, table.len(), size_of::<T>(), &layout) }
        }
        unsafe fn load<const ACCESS: u8, P: Prim>(&mut self, place: &Place<Self>) -> Handle { self.add_load(ACCESS, P::TYPE, place) }
        unsafe fn store<const ACCESS: u8, P: Prim>(&mut self, place: &Place<Self>, value: &Handle) { self.add_store(ACCESS, place, value); }
        unsafe fn atomic<const OP: u8, P: Prim>(&mut self, place: &Place<Self>, operand: &Handle, expected: &Handle) -> Handle {
            self.add_atomic(OP, place, operand, expected)
        }

        fn scratch(&mut self, count: &Handle, size: usize, site: &'static Site) -> Flow<Handle> { Ok(self.add_scratch(count, size, site)) }
        fn allow_atomics(&mut self, memory: &Handle) { self.make_atomic(memory) }
        fn release(&mut self, memory: &Handle) { self.release_scratch(memory) }
        fn team_loop<const N: usize>(
            &mut self,
            extent: &V<Self, [usize; N]>,
            body: impl Fn(&V<Self, [usize; N]>, &mut Self) -> Flow<()>,
        ) -> Flow<()> {
            self.add_team_loop(&leaves_of(*extent).handles, &mut |index, cx| {
                body(&assemble(index), cx)?;
                Ok(Leaves::default())
            })
        }
        fn team_reduce<T: Element, R: Reducer<T>>(
            &mut self,
            count: &Handle,
            value: impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
        ) -> Flow<V<Self, T>> {
            let mut value = |position: &[Handle], cx: &mut Self| take_apart(value(&assemble(position), cx));
            Ok(assemble(&self.add_team_reduce(count, joining::<T, R>, size_of::<T>(), &mut value)?))
        }

        fn note_host_slice(&self) { self.has_host_slice.set(true) }
        fn prints(&mut self) -> bool {
            self.prints |= self.draft.is_reached();
            false
        }
    }
}
