//! Floats in software, for a device that lacks `f64` or does not round as IEEE 754 says.
//!
//! The pass leaves no number of the chosen types. Each becomes the unsigned integer with its bits, and
//! each operation a call of a function on integers, which gives what [`prim`](crate::ir::prim) does.
//! An operation takes 20 to 200 statements, so a kernel with a copy at every use would be slow to
//! compile and to fetch. Only a change of sign is written in place.

mod arithmetic;
mod deposits;
mod exact;
mod format;
mod words;

use std::cell::RefCell;

pub use self::deposits::split_deposits;
use self::format::Format;
use self::words::Word;
use crate::ir::prim::{Binary, Compare, Rmw, Type, Unary};
use crate::ir::visit::any;
use crate::ir::{
    Builder, Builtin, Expression, Function, Operand, Place, Program, Reducer, Region, Statement,
    Value,
};

/// Whether a program has a number of one of these types.
pub fn uses(program: &Program, types: &[Type]) -> bool {
    let has_one = |statement: &Statement| {
        let mut is_found = (statement.defined().iter()).any(|value| types.contains(&value.ty));
        statement.operands(&mut |operand| is_found |= types.contains(&operand.ty()));
        is_found
    };
    program.all_functions().any(|Function { region, .. }| {
        any(&region.body, &has_one)
            || (region.parameters.iter()).any(|value| types.contains(&value.ty))
            || (region.results.iter()).any(|result| types.contains(&result.ty()))
    })
}

/// Rewrites a traced program so that it has no floats of these types, and the same results.
///
/// With `hides`, each operation mixes [`Builtin::Zero`] into an operand, so that a GPU's compiler
/// takes none for a constant. Mesa otherwise follows every path back from a loop's first test to
/// the constants that the loop began with, and a few operations have too many for it ever to finish.
pub fn floats(mut program: Program, types: &[Type], hides: bool) -> Program {
    if !uses(&program, types) {
        return program;
    }
    let functions = std::mem::take(&mut program.functions);
    let item = std::mem::replace(&mut program.item, blank_function());
    let mut pass = Pass {
        types,
        hides,
        blank: Program {
            memories: Vec::new(),
            checks: Vec::new(),
            functions: Vec::new(),
            item: blank_function(),
            reducer: None,
            ..program
        },
        functions: Vec::new(),
        numbers: Vec::new(),
        routines: Vec::new(),
    };
    for function in functions {
        let function = pass.function(function);
        pass.numbers.push(pass.functions.len());
        pass.functions.push(function);
    }
    program.item = pass.function(item);
    if let Some(reducer) = &mut program.reducer {
        pass.reducer(reducer);
    }
    program.functions = pass.functions;
    program
}

fn blank_function() -> Function {
    Function {
        name: "",
        locals: Vec::new(),
        region: Region::default(),
    }
}

/// What one of the added functions does.
#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Unary(Unary),
    Binary(Binary),
    Fused,
    Compare(Compare),
    Cast(Type),
}

impl Operation {
    /// Its code, for operands of a type that have been extended to 64 bits.
    fn write<'a>(self, ty: Type, operands: &[Word<'a>]) -> Word<'a> {
        let (format, a) = (Format::of(ty), operands[0]);
        let bits = match self {
            Self::Unary(Unary::Sqrt) => format.square_root(a),
            Self::Unary(op) => format.whole(op, a),
            Self::Binary(Binary::Add) => format.add(a, operands[1]),
            Self::Binary(Binary::Mul) => format.multiply(a, operands[1]),
            Self::Binary(Binary::Div) => format.divide(a, operands[1]),
            Self::Binary(Binary::Rem) => format.remainder(a, operands[1]),
            Self::Binary(op) => format.extreme(op == Binary::Min, a, operands[1]),
            Self::Fused => format.fused(a, operands[1], operands[2]),
            Self::Compare(op) => return format.compare(op, a, operands[1]),
            Self::Cast(to) if !to.is_float() => return format.to_integer(to, a),
            Self::Cast(to) => {
                let bits = match ty.is_float() {
                    true => Format::of(to).of_float(format, a),
                    false => Format::of(to).of_integer(ty.is_signed(), a),
                };
                return bits.cast(holder(to));
            }
        };
        bits.cast(format.holder)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Unary(Unary::Sqrt) => "soft_sqrt",
            Self::Unary(_) => "soft_round",
            Self::Binary(Binary::Add) => "soft_add",
            Self::Binary(Binary::Mul) => "soft_mul",
            Self::Binary(Binary::Div) => "soft_div",
            Self::Binary(Binary::Rem) => "soft_rem",
            Self::Binary(_) => "soft_extreme",
            Self::Fused => "soft_fma",
            Self::Compare(_) => "soft_compare",
            Self::Cast(_) => "soft_cast",
        }
    }
}

/// The integer that has a type's bits.
fn holder(ty: Type) -> Type {
    match ty.is_float() {
        true => Format::of(ty).holder,
        false => ty,
    }
}

struct Pass<'a> {
    types: &'a [Type],
    hides: bool,
    /// A program with nothing in it, in which a builder can write any function.
    blank: Program,
    /// Those of the new program. An added one comes just before the first that calls it.
    functions: Vec<Function>,
    /// The new number of each of the old program's functions.
    numbers: Vec<usize>,
    /// The added functions: what each does, the type of its operands, and its number.
    routines: Vec<(Operation, Type, usize)>,
}

impl Pass<'_> {
    fn retype(&self, ty: &mut Type) {
        if self.types.contains(ty) {
            *ty = holder(*ty);
        }
    }

    fn operand(&self, operand: &mut Operand) {
        let (Operand::Constant(ty, _) | Operand::Value(Value { ty, .. })) = operand;
        self.retype(ty);
    }

    fn reducer(&self, reducer: &mut Reducer) {
        (reducer.leaves.iter_mut()).for_each(|leaf| self.retype(&mut leaf.ty));
        reducer.identity = self.numbers[reducer.identity];
        reducer.join = self.numbers[reducer.join];
    }

    fn open(&self, function: Function) -> (Builder, Region) {
        let mut program = self.blank.clone();
        program.item = function;
        Builder::open(program)
    }

    fn function(&mut self, mut function: Function) -> Function {
        (function.locals.iter_mut()).for_each(|local| self.retype(&mut local.ty));
        let (mut builder, mut region) = self.open(function);
        builder.rewrite_all(&mut region.body, &mut |builder, statement| {
            self.statement(builder, statement)
        });
        (region.parameters.iter_mut()).for_each(|value| self.retype(&mut value.ty));
        (region.results.iter_mut()).for_each(|result| self.operand(result));
        builder.close(region).item
    }

    fn statement(&mut self, builder: &mut Builder, mut statement: Statement) {
        if let Statement::Let(mut value, expression) = statement
            && let Some(result) = self.expression(builder, expression, value.ty)
        {
            self.retype(&mut value.ty);
            return builder.define(value, result);
        }
        statement.operands_mut(&mut |operand| self.operand(operand));
        (statement.defined_mut().iter_mut()).for_each(|value| self.retype(&mut value.ty));
        match &mut statement {
            Statement::Let(_, Expression::Load(ty, _)) => self.retype(ty),
            Statement::Call { function, .. } => *function = self.numbers[*function],
            Statement::TeamReduce {
                region, reducer, ..
            } => {
                (region.results.iter_mut()).for_each(|result| self.operand(result));
                self.reducer(reducer);
            }
            _ => {}
        }
        builder.push(statement);
    }

    /// Writes out an expression, unless it needs only its types changed.
    fn expression(
        &mut self,
        builder: &mut Builder,
        mut expression: Expression,
        result: Type,
    ) -> Option<Operand> {
        let (ty, to) = match expression {
            Expression::Cast(to, a) | Expression::Reinterpret(to, a) => (a.ty(), to),
            Expression::Compare(_, a, _) => (a.ty(), Type::Bool),
            _ => (result, result),
        };
        if !self.types.contains(&ty) && !self.types.contains(&to) {
            return None;
        }
        expression.operands_mut(&mut |operand| self.operand(operand));
        let sign = Format::of(ty).sign_bit();
        let masked = |builder: &mut Builder, op, a, mask| {
            builder.compute(Expression::Binary(
                op,
                a,
                Operand::Constant(holder(ty), mask),
            ))
        };
        let mut call = |builder: &mut Builder, operation, operands: &[Operand]| {
            self.call(builder, operation, ty, operands)
        };
        Some(match expression {
            Expression::Unary(Unary::Neg, a) => masked(builder, Binary::Xor, a, sign),
            Expression::Unary(Unary::Abs, a) => masked(builder, Binary::And, a, sign - 1),
            Expression::Unary(op, a) => call(builder, Operation::Unary(op), &[a]),
            Expression::Binary(Binary::Sub, a, b) => {
                let negated = masked(builder, Binary::Xor, b, sign);
                call(builder, Operation::Binary(Binary::Add), &[a, negated])
            }
            Expression::Binary(op, a, b) => call(builder, Operation::Binary(op), &[a, b]),
            Expression::Fused(a, b, c) => call(builder, Operation::Fused, &[a, b, c]),
            Expression::Compare(op, a, b) => call(builder, Operation::Compare(op), &[a, b]),
            Expression::Cast(to, a) if to == ty => a,
            Expression::Cast(mut to, a) => {
                // One of the two may be a float that stays in hardware.
                let bits = builder.compute(Expression::Reinterpret(holder(ty), a));
                let bits = call(builder, Operation::Cast(to), &[bits]);
                self.retype(&mut to);
                builder.compute(Expression::Reinterpret(to, bits))
            }
            Expression::Reinterpret(mut to, a) => {
                self.retype(&mut to);
                builder.compute(Expression::Reinterpret(to, a))
            }
            Expression::Atomic(op, place, a, _) => {
                let op = match op {
                    Rmw::Add => Binary::Add,
                    Rmw::Min => Binary::Min,
                    Rmw::Max => Binary::Max,
                    _ => return None,
                };
                update(builder, place, a.ty(), |builder, old| {
                    call(builder, Operation::Binary(op), &[old, a])
                })
            }
            _ => return None,
        })
    }

    fn call(
        &mut self,
        builder: &mut Builder,
        operation: Operation,
        ty: Type,
        arguments: &[Operand],
    ) -> Operand {
        let mut known = self.routines.iter();
        let known = known.find(|routine| (routine.0, routine.1) == (operation, ty));
        let function = match known {
            Some(&(.., function)) => function,
            None => self.add_routine(operation, ty, arguments.len()),
        };
        let result = builder.value(self.functions[function].region.results[0].ty());
        builder.push(Statement::Call {
            function,
            arguments: arguments.to_vec(),
            results: vec![result],
        });
        result.into()
    }

    fn add_routine(&mut self, operation: Operation, ty: Type, count: usize) -> usize {
        let (mut builder, mut region) = self.open(blank_function());
        region.parameters = (0..count).map(|_| builder.value(holder(ty))).collect();
        let cell = RefCell::new(builder);
        let extended = |&value: &Value| {
            let (builder, operand) = (&cell, value.into());
            Word { builder, operand }.cast(Type::U64)
        };
        let mut operands = Vec::from_iter(region.parameters.iter().map(extended));
        if self.hides {
            let zero = operands[0].compute(Expression::Builtin(Builtin::Zero));
            operands[0] = zero.cast(Type::U64) ^ operands[0];
        }
        region.results = vec![operation.write(ty, &operands).operand];
        let mut builder = cell.into_inner();
        region.body = std::mem::take(&mut builder.block);
        self.routines.push((operation, ty, self.functions.len()));
        self.functions.push(Function {
            name: operation.name(),
            ..builder.close(region).item
        });
        self.functions.len() - 1
    }
}

/// Replaces the integer at a place by a function of it, atomically, and gives what was there.
fn update(
    builder: &mut Builder,
    place: Place,
    ty: Type,
    change: impl FnOnce(&mut Builder, Operand) -> Operand,
) -> Operand {
    let first = builder.compute(Expression::Load(ty, place));
    let seen = builder.variable(first);
    let has_lost = |builder: &mut Builder| {
        let old = builder.get(seen);
        let new = change(builder, old);
        let found = builder.compute(Expression::Atomic(Rmw::CompareExchange, place, new, old));
        (
            builder.compute(Expression::Compare(Compare::Ne, found, old)),
            found,
        )
    };
    builder.repeat(has_lost, |builder, found| builder.set(seen, found));
    builder.get(seen)
}
