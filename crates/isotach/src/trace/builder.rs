//! Builds a program from a twin's calls.
//!
//! Nothing here is generic or inlined, so a user's kernel adds none of it to a build.

use std::cell::Cell;

use super::draft::{Branch, Draft};
use super::simplify::simplify;
use super::uniform::Uniforms;
use super::variables::Target;
use crate::host::stack::note_depth;
use crate::lang::fault::{Cause, Flow, Site, Stop};
use crate::lang::prim::{Binary, Compare, Type, Unary};
use isotach_compiler::ir::{
    Check, Expression, Function, Leaf, Line, Memory, Operand, Program, Reducer, Statement, Value,
    intern,
};

/// A leaf of a twin's value while it is traced.
#[derive(Clone, Copy)]
pub struct Handle {
    pub(super) kind: Kind,
    pub(super) ty: Type,
    /// A constant's bits, or the number of a value, a variable or an element.
    pub(super) bits: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Constant,
    Value,
    Variable,
    Element,
}

impl From<Operand> for Handle {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Constant(ty, bits) => Self {
                kind: Kind::Constant,
                ty,
                bits,
            },
            Operand::Value(value) => value.into(),
        }
    }
}

impl From<Value> for Handle {
    fn from(Value { id, ty }: Value) -> Self {
        Self {
            kind: Kind::Value,
            ty,
            bits: id as u64,
        }
    }
}

impl Handle {
    /// What it names, if it can be assigned.
    pub(super) fn target(&self) -> Option<Target> {
        match self.kind {
            Kind::Variable => Some(Target::Variable(self.bits as usize)),
            Kind::Element => Some(Target::Element(self.bits as usize)),
            Kind::Constant | Kind::Value => None,
        }
    }

    /// One that names a target of this type.
    pub(super) fn naming(target: Target, ty: Type) -> Self {
        let (kind, bits) = match target {
            Target::Variable(variable) => (Kind::Variable, variable as u64),
            Target::Element(element) => (Kind::Element, element as u64),
        };
        Self { kind, ty, bits }
    }
}

/// A value's leaves, and where each lies in the plain type.
#[derive(Default)]
pub(super) struct Leaves {
    pub handles: Vec<Handle>,
    pub layout: Vec<Leaf>,
}

/// Traces code, from the handles of what it takes to the leaves of what it gives.
pub(super) type Code<'a> = &'a mut dyn FnMut(&[Handle], &mut Trace) -> Flow<Leaves>;

/// Traces a reducer's join if it is given two operands' leaves, and its identity if given `None`.
pub(super) type Joining = fn(Option<&[Handle]>, &mut Trace) -> Flow<Leaves>;

/// The executor that builds a [`Program`].
#[derive(Default)]
pub struct Trace {
    /// The function that is being traced.
    pub(super) draft: Draft,
    pub(super) words: usize,
    pub(super) memories: Vec<Memory>,
    checks: Vec<Check>,
    functions: Vec<Function>,
    /// The portable functions that are running, and the names of their instantiations.
    calls: Vec<(&'static Site, &'static str)>,
    /// The line from which each of those was called.
    pub(super) callers: Vec<Option<Line>>,
    /// Whether an item may print.
    pub(super) prints: bool,
    /// Whether a constant has brought in a slice.
    pub(super) has_host_slice: Cell<bool>,
    /// Whether some access is to a slice that is chosen as the item runs.
    pub(super) chooses_slice: bool,
    pub(super) uniforms: Uniforms,
    /// How many operations on atomics there have been.
    pub(super) atomics: usize,
    /// Why no device may run the kernel.
    refusal: Option<String>,
}

/// What a kernel says of itself.
pub(super) struct Heading {
    pub name: &'static str,
    pub rank: usize,
    pub has_team: bool,
    pub fast_math: bool,
    /// Its reducer, and the size of what that reduces.
    pub reducer: Option<(Joining, usize)>,
}

/// Traces a kernel, given the code of an item.
#[inline(never)]
pub(super) fn build(heading: Heading, item: Code) -> Result<Program, String> {
    let Heading {
        name,
        rank,
        has_team,
        fast_math,
        reducer,
    } = heading;
    let mut trace = Trace::default();
    let traced = trace
        .function("item", &vec![Type::U64; rank], item)
        .and_then(|(item, _)| {
            let reducer = reducer.map(|(joining, size)| trace.reducer(joining, size));
            Ok((item, reducer.transpose()?))
        });
    let Trace {
        words,
        memories,
        checks,
        functions,
        prints,
        has_host_slice,
        chooses_slice,
        refusal,
        ..
    } = trace;
    let (Ok((item, reducer)), None) = (traced, &refusal) else {
        return Err(format!(
            "kernel `{name}` cannot run: {}",
            refusal.unwrap_or_default()
        ));
    };
    let program = Program {
        name,
        rank,
        has_team,
        fast_math,
        needs_host: prints || has_host_slice.get() && chooses_slice,
        words,
        memories,
        checks,
        functions,
        item,
        reducer,
    };
    match program.verify() {
        Ok(()) => Ok(program),
        Err(flaw) => Err(format!(
            "kernel `{name}` was traced wrongly, which is a fault in Isotach: {flaw}"
        )),
    }
}

impl Trace {
    /// Refuses the kernel. The first reason is the one that is given.
    pub(super) fn stop(&mut self, reason: String) -> Stop {
        self.refusal.get_or_insert(reason);
        Stop
    }

    #[inline(never)]
    pub(super) fn stop_if(&mut self, reason: Option<String>) -> Flow<()> {
        reason.map_or(Ok(()), |reason| Err(self.stop(reason)))
    }

    /// The present value of a handle.
    pub(super) fn operand(&mut self, handle: &Handle) -> Operand {
        note_depth();
        let Handle { kind, ty, bits } = *handle;
        match kind {
            Kind::Constant => Operand::Constant(ty, bits),
            Kind::Value => Operand::Value(Value {
                id: bits as usize,
                ty,
            }),
            Kind::Variable => self.draft.get(bits as usize),
            Kind::Element => self.draft.read(Target::Element(bits as usize)),
        }
    }

    pub(super) fn operands(&mut self, handles: &[Handle]) -> Vec<Operand> {
        handles.iter().map(|handle| self.operand(handle)).collect()
    }

    #[inline(never)]
    pub(super) fn apply_unary(&mut self, op: u8, a: &Handle) -> Handle {
        let expression = Expression::Unary(Unary::ALL[usize::from(op)], self.operand(a));
        self.draft.compute(a.ty, expression).into()
    }

    #[inline(never)]
    pub(super) fn apply_binary(&mut self, op: u8, a: &Handle, b: &Handle) -> Handle {
        let expression = Expression::Binary(
            Binary::ALL[usize::from(op)],
            self.operand(a),
            self.operand(b),
        );
        self.draft.compute(a.ty, expression).into()
    }

    #[inline(never)]
    pub(super) fn apply_fused(&mut self, a: &Handle, b: &Handle, c: &Handle) -> Handle {
        if !a.ty.is_float() {
            let product = self.apply_binary(Binary::Mul as u8, a, b);
            return self.apply_binary(Binary::Add as u8, &product, c);
        }
        let expression = Expression::Fused(self.operand(a), self.operand(b), self.operand(c));
        self.draft.compute(a.ty, expression).into()
    }

    #[inline(never)]
    pub(super) fn apply_compare(&mut self, op: u8, a: &Handle, b: &Handle) -> Handle {
        let expression = Expression::Compare(
            Compare::ALL[usize::from(op)],
            self.operand(a),
            self.operand(b),
        );
        self.draft.compute(Type::Bool, expression).into()
    }

    #[inline(never)]
    pub(super) fn apply_cast(&mut self, to: Type, a: &Handle) -> Handle {
        let expression = Expression::Cast(to, self.operand(a));
        self.draft.compute(to, expression).into()
    }

    #[inline(never)]
    pub(super) fn apply_reinterpret(&mut self, to: Type, a: &Handle) -> Handle {
        let expression = Expression::Reinterpret(to, self.operand(a));
        self.draft.compute(to, expression).into()
    }

    #[inline(never)]
    pub(super) fn apply_select(&mut self, c: &Handle, a: &Handle, b: &Handle) -> Handle {
        let expression = Expression::Select(self.operand(c), self.operand(a), self.operand(b));
        self.draft.compute(a.ty, expression).into()
    }

    #[inline(never)]
    pub(super) fn make_variable(&mut self, x: &mut Handle) {
        let value = self.operand(x);
        (x.kind, x.bits) = (Kind::Variable, self.draft.declare(value) as u64);
    }

    #[inline(never)]
    pub(super) fn read_variable(&mut self, x: &Handle) -> Handle {
        self.operand(x).into()
    }

    #[inline(never)]
    pub(super) fn write_variable(&mut self, x: &Handle, value: &Handle) {
        let value = self.operand(value);
        match x.target() {
            Some(target) => self.draft.write(target, value),
            None => {
                _ = self.stop(
                    "it assigns to what is not a variable, which is a fault in Isotach".to_owned(),
                )
            }
        }
    }

    #[inline(never)]
    pub(super) fn has_changed(&self, x: &Handle) -> bool {
        x.target()
            .is_none_or(|target| self.draft.variables.has_changed(target))
    }

    #[inline(never)]
    pub(super) fn open_branch(&mut self, condition: &Handle) -> Branch {
        let condition = self.operand(condition);
        self.draft.branch(condition)
    }

    #[inline(never)]
    pub(super) fn leave_unless(&mut self, label: usize, condition: &Handle) -> bool {
        let condition = self.operand(condition);
        let branch = self.draft.branch(condition);
        self.draft.arm(&branch, true);
        if self.draft.arm(&branch, false) {
            self.draft.leave(label);
        }
        self.draft.join(branch);
        self.draft.is_reached()
    }

    /// The number of a way to fail.
    pub(super) fn check_number(&mut self, site: &'static Site, cause: Cause) -> usize {
        intern(&mut self.checks, Check { site, cause })
    }

    #[inline(never)]
    pub(super) fn add_check(
        &mut self,
        holds: &Handle,
        site: &'static Site,
        cause: Cause,
        value: &Handle,
        limit: &Handle,
    ) {
        self.add_check_of(holds, site, cause, &[*value, *limit]);
    }

    /// The same, with any count of numbers.
    #[inline(never)]
    pub(super) fn add_check_of(
        &mut self,
        holds: &Handle,
        site: &'static Site,
        cause: Cause,
        numbers: &[Handle],
    ) {
        let holds = self.operand(holds);
        let holds = self.draft.decide(holds);
        if holds.bits() != Some(1) && self.draft.is_reached() {
            let (check, numbers) = (self.check_number(site, cause), self.operands(numbers));
            self.draft.check(holds, check, &numbers);
        }
    }

    #[inline(never)]
    pub(super) fn enter(&mut self, function: &'static Site, instance: &'static str) -> Flow<()> {
        note_depth();
        let Some(first) = self
            .calls
            .iter()
            .position(|&call| call == (function, instance))
        else {
            self.calls.push((function, instance));
            self.enter_lines();
            return Ok(());
        };
        let between: Vec<String> = self.calls[first + 1..]
            .iter()
            .map(|(site, _)| format!("`{}`", site.text))
            .collect();
        let through = if between.is_empty() {
            String::new()
        } else {
            format!(" through {}", between.join(" and "))
        };
        let Site { file, line, text } = *function;
        Err(self.stop(format!("`{text}`, at {file}:{line}, calls itself{through}, and a kernel cannot use recursion; write a loop")))
    }

    #[inline(never)]
    pub(super) fn exit(&mut self) {
        self.calls.pop();
        self.exit_lines();
    }

    /// Traces code as a function of its own, and gives the layout of its results too.
    fn function(
        &mut self,
        name: &'static str,
        types: &[Type],
        code: Code,
    ) -> Flow<(Function, Vec<Leaf>)> {
        let caller = std::mem::take(&mut self.draft);
        let parameters = self.draft.open_region(types.iter().copied());
        let Leaves { handles, layout } = code(&handles_of(&parameters), self)?;
        let results = self.operands(&handles);
        let mut draft = std::mem::replace(&mut self.draft, caller);
        let mut region = draft.close_region(parameters, results);
        let locals = draft.variables.assign_locals(&mut region.body);
        let mut function = Function {
            name,
            locals,
            region,
        };
        simplify(&mut function, &self.functions, &self.memories);
        Ok((function, layout))
    }

    /// Adds a function to the program, unless that has the same already, and gives its number.
    fn add_function(
        &mut self,
        name: &'static str,
        types: &[Type],
        code: Code,
    ) -> Flow<(usize, Vec<Leaf>)> {
        let (function, layout) = self.function(name, types, code)?;
        Ok((intern(&mut self.functions, function), layout))
    }

    /// Calls a function of numbers.
    #[inline(never)]
    pub(super) fn add_call(&mut self, arguments: &[Handle], code: Code) -> Flow<Vec<Handle>> {
        let arguments = self.operands(arguments);
        if arguments.iter().all(|argument| argument.bits().is_some()) {
            // In line, it folds to constants.
            let constants: Vec<Handle> = arguments.into_iter().map(Handle::from).collect();
            return Ok(code(&constants, self)?.handles);
        }
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let name = self.calls.last().map_or("function", |(site, _)| site.text);
        let (function, layout) = self.add_function(name, &types, code)?;
        let results: Vec<Value> = layout
            .iter()
            .map(|leaf| self.draft.value(leaf.ty))
            .collect();
        let handles = handles_of(&results);
        self.draft.push(Statement::Call {
            function,
            arguments,
            results,
        });
        Ok(handles)
    }

    fn reducer(&mut self, joining: Joining, size: usize) -> Flow<Reducer> {
        let (identity, leaves) =
            self.add_function("identity", &[], &mut |_, trace| joining(None, trace))?;
        let types: Vec<Type> = leaves.iter().chain(&leaves).map(|leaf| leaf.ty).collect();
        let (join, _) = self.add_function("join", &types, &mut |both, trace| {
            joining(Some(both), trace)
        })?;
        Ok(Reducer {
            size,
            leaves,
            identity,
            join,
        })
    }

    /// Spares the checks that a team's loop has made already.
    fn assume_below(&mut self, indices: &[Value], extent: &[Operand]) {
        for (&index, &limit) in indices.iter().zip(extent) {
            let below = Expression::Compare(Compare::Lt, Operand::Value(index), limit);
            let below = self.draft.compute(Type::Bool, below);
            self.draft.assume(below, true);
        }
    }

    #[inline(never)]
    pub(super) fn add_team_loop(&mut self, extent: &[Handle], body: Code) -> Flow<()> {
        let extent = self.operands(extent);
        let indices = self.draft.open_region(extent.iter().map(|_| Type::U64));
        self.assume_below(&indices, &extent);
        body(&handles_of(&indices), self)?;
        let region = self.draft.close_region(indices, Vec::new());
        self.draft.push(Statement::TeamLoop { extent, region });
        Ok(())
    }

    #[inline(never)]
    pub(super) fn add_team_reduce(
        &mut self,
        count: &Handle,
        joining: Joining,
        size: usize,
        value: Code,
    ) -> Flow<Vec<Handle>> {
        let (count, reducer) = (self.operand(count), self.reducer(joining, size)?);
        let position = self.draft.open_region([Type::U64]);
        self.assume_below(&position, &[count]);
        let value = value(&handles_of(&position), self)?;
        let value = self.operands(&value.handles);
        let region = self.draft.close_region(position, value);
        let results: Vec<Value> = reducer
            .leaves
            .iter()
            .map(|leaf| self.draft.value(leaf.ty))
            .collect();
        let handles = handles_of(&results);
        self.draft.push(Statement::TeamReduce {
            count,
            region,
            reducer,
            results,
        });
        Ok(handles)
    }
}

fn handles_of(values: &[Value]) -> Vec<Handle> {
    values.iter().map(|&value| value.into()).collect()
}
