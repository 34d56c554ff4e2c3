//! Traces accesses to memory, and to a twin's arrays.
//!
//! A twin names a memory by one more than its number, so that a blank slice names none. Where that
//! name is not a constant, the access is repeated under a test for each memory that could be meant.

use super::builder::{Handle, Trace};
use super::variables::Target;
use crate::lang::exec::{self, ATOMIC, READ_ONLY};
use crate::lang::fault::{Cause, Site};
use crate::lang::prim::{Compare, Rmw, Type};
use isotach_compiler::ir::fold::look_up;
use isotach_compiler::ir::{
    Access, Expression, Leaf, Memory, Operand, Origin, Place, Statement, intern,
};

/// The longest array of values that is indexed by testing for each element.
const SHORT: usize = 4;
/// The longest array in a buffer's element that is loaded whole to be indexed. A loop over it may be
/// unrolled, and then the loads are those of a struct's fields.
const LOADED_WHOLE: usize = 32;

/// A constant's slice is named by its address on the host, which a device cannot reach.
const ON_THE_HOST: &Site = &Site {
    file: file!(),
    line: line!(),
    text: "it reads a slice of the host's that is not an argument; index a constant by its own name",
};

fn access_of(code: u8) -> Access {
    match code {
        READ_ONLY => Access::Read,
        ATOMIC => Access::Atomic,
        _ => Access::Write,
    }
}

fn name_of(memory: usize) -> Operand {
    Operand::size(memory + 1)
}

impl Trace {
    fn add_memory(&mut self, origin: Origin, access: Access, element: usize) -> usize {
        self.memories.push(Memory {
            origin,
            access,
            element,
        });
        self.memories.len() - 1
    }

    fn add_table(&mut self, bytes: Vec<u8>, element: usize) -> usize {
        intern(
            &mut self.memories,
            Memory {
                origin: Origin::Table(bytes),
                access: Access::Read,
                element,
            },
        )
    }

    #[inline(never)]
    pub(super) fn read_word(&mut self, word: usize) -> Handle {
        self.words = self.words.max(word + 1);
        self.draft.compute(Type::U64, Expression::Word(word)).into()
    }

    #[inline(never)]
    pub(super) fn add_buffer(&mut self, word: usize, size: usize, access: u8) -> Handle {
        self.words = self.words.max(word + 1);
        name_of(self.add_memory(Origin::Buffer(word), access_of(access), size)).into()
    }

    #[inline(never)]
    pub(super) fn add_value(&mut self, word: usize, size: usize) -> Handle {
        self.words = self.words.max(word + 1 + size.div_ceil(8));
        name_of(self.add_memory(Origin::Value(word), Access::Read, size)).into()
    }

    /// Copies a table leaf by leaf, since its padding cannot be read.
    ///
    /// # Safety
    ///
    /// `count` elements with that size and layout start at `start`.
    #[inline(never)]
    pub(super) unsafe fn copy_table(
        &mut self,
        start: *const u8,
        count: usize,
        size: usize,
        layout: &[Leaf],
    ) -> Handle {
        let mut bytes = vec![0; count * size];
        for element in 0..count {
            for leaf in layout {
                let at = element * size + leaf.offset;
                // SAFETY: by the caller's promise, these are a leaf's bytes.
                let from = unsafe { std::slice::from_raw_parts(start.add(at), leaf.ty.size()) };
                bytes[at..at + from.len()].copy_from_slice(from);
            }
        }
        name_of(self.add_table(bytes, size)).into()
    }

    #[inline(never)]
    pub(super) fn add_scratch(
        &mut self,
        count: &Handle,
        size: usize,
        site: &'static Site,
    ) -> Handle {
        let (count, check) = (self.operand(count), self.check_number(site, Cause::Scratch));
        let memory = self.add_memory(Origin::Scratch, Access::Write, size);
        self.draft.push(Statement::Scratch {
            memory,
            count,
            check,
        });
        name_of(memory).into()
    }

    #[inline(never)]
    pub(super) fn make_atomic(&mut self, memory: &Handle) {
        self.memories[memory.bits as usize - 1].access = Access::Atomic;
    }

    #[inline(never)]
    pub(super) fn release_scratch(&mut self, memory: &Handle) {
        self.draft
            .push(Statement::Release(memory.bits as usize - 1));
    }

    /// Does something at a twin's place, and gives the result, of type `ty`.
    fn at_place(
        &mut self,
        place: &exec::Place<Self>,
        code: u8,
        ty: Type,
        act: &dyn Fn(&mut Self, Place) -> Operand,
    ) -> Handle {
        let (name, element) = (self.operand(place.memory), self.operand(place.element));
        let within = |memory| Place {
            memory,
            element,
            size: place.size,
            leaf: place.leaf,
        };
        let nothing = Operand::Constant(ty, 0);
        match name.bits().map(|name| name as usize) {
            // The index has failed its check.
            Some(0) => return nothing.into(),
            Some(name) if name <= self.memories.len() => return act(self, within(name - 1)).into(),
            Some(_) => _ = self.stop(ON_THE_HOST.text.to_owned()),
            None => {
                self.chooses_slice = true;
                let last = Operand::size(self.memories.len());
                let is_known = Expression::Compare(Compare::Le, name, last);
                let (is_known, none) = (
                    self.draft.compute(Type::Bool, is_known),
                    Operand::size(0).into(),
                );
                self.add_check(
                    &is_known.into(),
                    ON_THE_HOST,
                    Cause::Assertion,
                    &none,
                    &none,
                );
            }
        }
        let result = self.draft.declare(nothing);
        for memory in 0..self.memories.len() {
            let Memory {
                ref origin,
                access,
                element,
            } = self.memories[memory];
            let can_be_named = matches!(origin, Origin::Buffer(_) | Origin::Scratch);
            // A shared slice may be a row that the item owns.
            let allows = access == access_of(code) || (code, access) == (READ_ONLY, Access::Write);
            if can_be_named && allows && element == place.size {
                let is_meant = self.draft.compute(
                    Type::Bool,
                    Expression::Compare(Compare::Eq, name, name_of(memory)),
                );
                let branch = self.draft.branch(is_meant);
                if self.draft.arm(&branch, true) {
                    let value = act(self, within(memory));
                    self.draft.set(result, value);
                }
                self.draft.arm(&branch, false);
                self.draft.join(branch);
            }
        }
        self.draft.get(result).into()
    }

    fn load_at(&mut self, ty: Type, place: Place) -> Operand {
        let memory = &self.memories[place.memory];
        if let (Origin::Table(table), Some(element)) = (&memory.origin, place.element.bits()) {
            return Operand::Constant(ty, look_up(table, ty, &place, element).unwrap_or(0));
        }
        match memory.access {
            Access::Read => self.draft.compute(ty, Expression::Load(ty, place)),
            _ => self.draft.evaluate(ty, Expression::Load(ty, place)),
        }
    }

    #[inline(never)]
    pub(super) fn add_load(&mut self, code: u8, ty: Type, place: &exec::Place<Self>) -> Handle {
        self.at_place(place, code, ty, &|trace, place| trace.load_at(ty, place))
    }

    #[inline(never)]
    pub(super) fn add_store(
        &mut self,
        code: u8,
        place: &exec::Place<Self>,
        value: &Handle,
    ) -> Handle {
        let value = self.operand(value);
        self.at_place(place, code, value.ty(), &|trace, place| {
            trace.draft.push(Statement::Store(place, value));
            value
        })
    }

    #[inline(never)]
    pub(super) fn add_atomic(
        &mut self,
        op: u8,
        place: &exec::Place<Self>,
        operand: &Handle,
        expected: &Handle,
    ) -> Handle {
        let ty = operand.ty;
        self.atomics += 1;
        match Rmw::ALL[usize::from(op)] {
            Rmw::Load => self.add_load(ATOMIC, ty, place),
            Rmw::Store => self.add_store(ATOMIC, place, operand),
            op => {
                let operand = self.operand(operand);
                let expected = if op == Rmw::CompareExchange {
                    self.operand(expected)
                } else {
                    Operand::Constant(ty, 0)
                };
                self.at_place(place, ATOMIC, ty, &|trace, place| {
                    trace
                        .draft
                        .evaluate(ty, Expression::Atomic(op, place, operand, expected))
                })
            }
        }
    }

    /// `if index == k { a } else { b }`.
    fn select_at(&mut self, index: Operand, k: usize, a: Operand, b: Operand) -> Operand {
        let is_here = self.draft.compute(
            Type::Bool,
            Expression::Compare(Compare::Eq, index, Operand::size(k)),
        );
        self.draft
            .compute(a.ty(), Expression::Select(is_here, a, b))
    }

    /// Where `values[index]` is, if they were loaded from evenly spaced places of one element that
    /// nothing writes.
    fn place_in_memory(&mut self, values: &[Operand], index: Operand) -> Option<Place> {
        let source = |value: Operand| match self.draft.definition(value)? {
            Expression::Load(_, place) => Some(place),
            _ => None,
        };
        let first = source(values[0])?;
        let stride = source(values[1])?.leaf.checked_sub(first.leaf)?;
        let is_even = (0..values.len()).all(|k| {
            let leaf = first.leaf + k * stride;
            source(values[k]) == Some(Place { leaf, ..first })
        });
        let memory = &self.memories[first.memory];
        let is_short = matches!(memory.origin, Origin::Buffer(_)) && values.len() <= LOADED_WHOLE;
        if !is_even || stride == 0 || memory.access != Access::Read || is_short {
            return None;
        }
        let size = match first.element.bits() {
            Some(0) => stride,
            _ => greatest_common_divisor(first.size, stride),
        };
        let start = (self.draft).offset(Operand::size(0), first.element, first.size / size);
        Some(Place {
            element: self.draft.offset(start, index, stride / size),
            size,
            ..first
        })
    }

    #[inline(never)]
    pub(super) fn pick_element(
        &mut self,
        count: usize,
        at: &dyn Fn(usize) -> Handle,
        index: &Handle,
    ) -> Handle {
        let (handles, index): (Vec<Handle>, _) =
            ((0..count).map(at).collect(), self.operand(index));
        let targets: Option<Vec<Target>> = handles.iter().map(Handle::target).collect();
        let Some(targets) = targets else {
            return self.pick_value(&handles, index).into();
        };
        if self.draft.is_reached()
            && let Some(element) = self.draft.element(&targets, index)
        {
            return Handle::naming(element, handles[0].ty);
        }
        let mut copy = self.pick_value(&handles, index).into();
        self.make_variable(&mut copy);
        copy
    }

    /// The present value of `handles[index]`.
    fn pick_value(&mut self, handles: &[Handle], index: Operand) -> Operand {
        let (count, ty) = (handles.len(), handles[0].ty);
        if !self.draft.is_reached() {
            return Operand::Constant(ty, 0);
        }
        if let Some(k) = index.bits() {
            return self.operand(&handles[(k as usize).min(count - 1)]);
        }
        let values = self.operands(handles);
        if count <= SHORT {
            let test = |rest, k: usize| self.select_at(index, k, values[k], rest);
            return (0..count - 1).rev().fold(values[count - 1], test);
        }
        if ty == Type::Bool {
            // Memory holds no `Bool`s.
            return self.draft.get_copied(values, index);
        }
        let constants: Option<Vec<u64>> = values.iter().map(|value| value.bits()).collect();
        let in_table = constants.map(|constants| {
            let bytes = constants
                .iter()
                .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.size()));
            Place {
                memory: self.add_table(bytes.collect(), ty.size()),
                element: index,
                size: ty.size(),
                leaf: 0,
            }
        });
        match in_table.or_else(|| self.place_in_memory(&values, index)) {
            Some(place) => self.load_at(ty, place),
            None => self.draft.get_copied(values, index),
        }
    }

    #[inline(never)]
    pub(super) fn put_element(
        &mut self,
        count: usize,
        at: &dyn Fn(usize) -> Handle,
        index: &Handle,
        value: &Handle,
    ) {
        if count == 0 || !self.draft.is_reached() {
            return;
        }
        let (handles, index): (Vec<Handle>, _) =
            ((0..count).map(at).collect(), self.operand(index));
        let targets: Option<Vec<Target>> = handles.iter().map(Handle::target).collect();
        let Some(element) = targets.and_then(|targets| self.draft.element(&targets, index)) else {
            let value = self.operand(value);
            for (k, handle) in handles.iter().enumerate() {
                let old = self.operand(handle);
                let new = self.select_at(index, k, value, old);
                self.write_variable(handle, &new.into());
            }
            return;
        };
        // An element that was lent has been assigned where it lies.
        if !(value.target()).is_some_and(|lent| self.draft.variables.are_one(lent, element)) {
            let value = self.operand(value);
            self.draft.write(element, value);
        }
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}
