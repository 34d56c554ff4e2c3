//! Writes and copies code, for the passes.

use super::fold::fold;
use super::prim::{Binary, Compare, Type, Unary};
use super::visit::walk;
use super::{
    Access, Block, Expression, Leaf, Local, Memory, Operand, Origin, Place, Program, Region, Slot,
    Statement, Value,
};
use crate::analysis::affine::Affine;
use crate::table::ByNumber;

/// Adds statements to a block of a program's item, with new values, locals and labels.
pub struct Builder {
    /// The program, whose item has no code while it is being changed.
    pub program: Program,
    /// Where statements go.
    pub block: Block,
    values: usize,
    labels: usize,
}

/// Declares a method for each operation on two numbers.
macro_rules! operations {
    ($kind:ident: $($name:ident $op:ident)*) => {$(
        #[doc = concat!("Computes `", stringify!($op), "`.")]
        pub fn $name(&mut self, a: Operand, b: Operand) -> Operand {
            self.compute(Expression::$kind($kind::$op, a, b))
        }
    )*};
}

impl Builder {
    /// Takes a program apart, into a builder and the code of its item.
    pub fn open(mut program: Program) -> (Self, Region) {
        let region = std::mem::take(&mut program.item.region);
        let (mut values, mut labels) = (0, 0);
        let mut note = |defined: &[Value]| {
            for value in defined {
                values = values.max(value.id + 1);
            }
        };
        note(&region.parameters);
        walk(&region.body, &mut |statement| {
            note(statement.defined());
            note(statement.parameters());
            if let Statement::Block { label, .. } | Statement::Loop { label, .. } = statement {
                labels = labels.max(label + 1);
            }
        });
        let builder = Self {
            program,
            block: Vec::new(),
            values,
            labels,
        };
        (builder, region)
    }

    /// Puts the program together again.
    pub fn close(mut self, region: Region) -> Program {
        self.program.item.region = region;
        self.program
    }

    /// Panics if a pass has left the program with a flaw.
    pub fn verify(&mut self, region: &mut Region, pass: &str) {
        std::mem::swap(&mut self.program.item.region, region);
        if let Err(flaw) = self.program.verify() {
            panic!("after `{pass}`, {flaw}:\n{}", self.program);
        }
        std::mem::swap(&mut self.program.item.region, region);
    }

    /// A new value.
    pub fn value(&mut self, ty: Type) -> Value {
        self.values += 1;
        Value {
            id: self.values - 1,
            ty,
        }
    }

    /// A new label.
    pub fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    /// The item's locals.
    pub fn locals(&self) -> &[Local] {
        &self.program.item.locals
    }

    /// A new local, which is still to be set.
    pub fn local(&mut self, ty: Type, length: usize) -> usize {
        self.program.item.locals.push(Local { ty, length });
        self.locals().len() - 1
    }

    /// A new memory that can be written.
    pub fn memory(&mut self, origin: Origin, element: usize) -> usize {
        self.program.memories.push(Memory {
            origin,
            access: Access::Write,
            element,
        });
        self.program.memories.len() - 1
    }

    /// Adds a statement.
    #[inline(always)]
    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    /// Gives the statements that `write` adds, as a block of their own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    /// Replaces each statement of a block by those that `rewrite` adds.
    pub fn rewrite(&mut self, block: &mut Block, rewrite: &mut dyn FnMut(&mut Self, Statement)) {
        let outer = std::mem::replace(&mut self.block, Vec::with_capacity(block.len()));
        for statement in std::mem::take(block) {
            rewrite(self, statement);
        }
        *block = std::mem::replace(&mut self.block, outer);
    }

    /// The same at every depth, with the statements inside each rewritten before it.
    pub fn rewrite_all(
        &mut self,
        block: &mut Block,
        rewrite: &mut dyn FnMut(&mut Self, Statement),
    ) {
        self.rewrite(block, &mut |builder, mut statement| {
            if !matches!(statement, Statement::Let(..)) {
                (statement.blocks_mut()).for_each(|block| builder.rewrite_all(block, rewrite));
            }
            rewrite(builder, statement);
        });
    }

    /// Computes an expression, unless it folds.
    pub fn compute(&mut self, expression: Expression) -> Operand {
        let ty = expression.ty(self.locals());
        fold(ty, &expression).unwrap_or_else(|| {
            let value = self.value(ty);
            self.push(Statement::Let(value, expression));
            value.into()
        })
    }

    operations!(Binary: add Add sub Sub mul Mul div Div rem Rem and And or Or shr Shr min Min);
    operations!(Compare: lt Lt le Le eq Eq);

    /// Computes `!a`.
    pub fn not(&mut self, a: Operand) -> Operand {
        self.compute(Expression::Unary(Unary::Not, a))
    }

    /// Computes `a as ty`.
    pub fn cast(&mut self, ty: Type, a: Operand) -> Operand {
        self.compute(Expression::Cast(ty, a))
    }

    /// Computes `if condition { a } else { b }`.
    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.compute(Expression::Select(condition, a, b))
    }

    /// Computes a sum, as a `U64`.
    pub fn sum(&mut self, sum: &Affine) -> Operand {
        let mut total = Operand::size(0);
        for &(value, factor) in &sum.terms {
            let value = self.cast(Type::U64, value.into());
            let term = self.mul(value, Operand::Constant(Type::U64, factor));
            total = self.add(total, term);
        }
        self.add(total, Operand::Constant(Type::U64, sum.constant))
    }

    /// Gives a value that is already in use another's number.
    pub fn define(&mut self, value: Value, operand: Operand) {
        self.push(Statement::Let(value, Expression::copy(operand)));
    }

    /// A new local that holds the operand.
    pub fn variable(&mut self, initial: Operand) -> usize {
        let local = self.local(initial.ty(), 1);
        self.set(local, initial);
        local
    }

    /// Reads a local of length 1.
    pub fn get(&mut self, local: usize) -> Operand {
        self.compute(Expression::Get(Slot::whole(local)))
    }

    /// Writes to a local of length 1.
    pub fn set(&mut self, local: usize, value: Operand) {
        self.push(Statement::Set(Slot::whole(local), value));
    }

    /// Loads a leaf, which may be a `Bool`.
    pub fn load(&mut self, Leaf { ty, .. }: Leaf, place: Place) -> Operand {
        if ty != Type::Bool {
            return self.compute(Expression::Load(ty, place));
        }
        let byte = self.compute(Expression::Load(Type::U8, place));
        self.lt(Operand::Constant(Type::U8, 0), byte)
    }

    /// Stores a leaf, which may be a `Bool`.
    pub fn store(&mut self, place: Place, mut value: Operand) {
        if value.ty() == Type::Bool {
            let byte = |bits| Operand::Constant(Type::U8, bits);
            value = self.select(value, byte(1), byte(0));
        }
        self.push(Statement::Store(place, value));
    }

    /// Adds an `If`, or the one arm that a constant condition picks.
    pub fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match condition.bits() {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let (then, otherwise) = (self.nested(then), self.nested(otherwise));
                self.push(Statement::If {
                    condition,
                    then,
                    otherwise,
                });
            }
        }
    }

    /// Adds an `If` with one arm.
    pub fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        self.branch(condition, then, |_| {});
    }

    /// Adds a loop that goes on while its first part gives a true condition, and hands its second
    /// part whatever else that gives.
    pub fn repeat<T>(
        &mut self,
        test: impl FnOnce(&mut Self) -> (Operand, T),
        body: impl FnOnce(&mut Self, T),
    ) {
        let label = self.label();
        let body = self.nested(|b| {
            let (goes_on, found) = test(b);
            let leave = b.nested(|b| b.push(Statement::Break(label)));
            b.push(Statement::If {
                condition: goes_on,
                then: Vec::new(),
                otherwise: leave,
            });
            body(b, found);
        });
        self.push(Statement::Loop { label, body });
    }

    /// Adds a `For` over `from..to`.
    pub fn count(
        &mut self,
        (from, to): (Operand, Operand),
        step: u64,
        is_parallel: bool,
        body: impl FnOnce(&mut Self, Operand),
    ) {
        let counter = self.value(from.ty());
        let body = self.nested(|b| body(b, counter.into()));
        self.push(Statement::For {
            counter,
            from,
            to,
            step,
            is_parallel,
            body,
        });
    }

    /// Adds the code of one of the program's functions, and gives its results.
    pub fn inline(&mut self, function: usize, arguments: &[Operand]) -> Vec<Operand> {
        let functions = std::mem::take(&mut self.program.functions);
        let function = &functions[function];
        let mut cloner = Cloner::new(&[]);
        for (number, local) in function.locals.iter().enumerate() {
            let own = self.local(local.ty, local.length);
            cloner.locals.set(number, Some(own));
        }
        for (&parameter, &argument) in function.region.parameters.iter().zip(arguments) {
            cloner.replace(parameter, argument);
        }
        cloner.copy(self, &function.region.body);
        let results = cloner.operands(&function.region.results);
        self.program.functions = functions;
        results
    }
}

/// Copies code, with new names for all that it defines, and folds constants on the way.
pub struct Cloner<'a> {
    /// By number, whether a local is declared outside the code, so that its copies share it.
    outer: &'a [bool],
    values: ByNumber<Option<Operand>>,
    locals: ByNumber<Option<usize>>,
    labels: ByNumber<Option<usize>>,
}

impl<'a> Cloner<'a> {
    /// One for a single copy.
    pub fn new(outer: &'a [bool]) -> Self {
        Self {
            outer,
            values: ByNumber::new(None),
            locals: ByNumber::new(None),
            labels: ByNumber::new(None),
        }
    }

    /// Prepares for another copy of the same code.
    pub fn restart(&mut self) {
        self.locals = ByNumber::new(None);
    }

    /// Has the copy use an operand in place of a value.
    pub fn replace(&mut self, value: Value, by: Operand) {
        self.values.set(value.id, Some(by));
    }

    /// What the copy has for an operand.
    #[inline(always)]
    pub fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => self.values.get(value.id).unwrap_or(operand),
            Operand::Constant(..) => operand,
        }
    }

    /// The same for several.
    pub fn operands(&self, operands: &[Operand]) -> Vec<Operand> {
        operands.iter().map(|&one| self.operand(one)).collect()
    }

    fn rename(&mut self, builder: &mut Builder, values: &mut [Value]) {
        for value in values {
            let new = builder.value(value.ty);
            self.replace(*value, new.into());
            *value = new;
        }
    }

    /// Adds a copy of a block to the builder's.
    pub fn copy(&mut self, builder: &mut Builder, block: &[Statement]) {
        for statement in block {
            self.adapt(builder, statement.clone());
        }
    }

    fn adapt(&mut self, builder: &mut Builder, mut statement: Statement) {
        statement.operands_mut(&mut |operand| *operand = self.operand(*operand));
        if let Some(slot) = statement.slot_mut() {
            let is_outer = self.outer.get(slot.local) == Some(&true);
            if let Some(own) = self.locals.get(slot.local) {
                slot.local = own;
            } else if !is_outer {
                let Local { ty, length } = builder.locals()[slot.local];
                let own = builder.local(ty, length);
                self.locals.set(slot.local, Some(own));
                slot.local = own;
            }
        }
        match &mut statement {
            Statement::Let(value, expression) => {
                if let Some(folded) = fold(value.ty, expression) {
                    return self.replace(*value, folded);
                }
                self.rename(builder, std::slice::from_mut(value));
                return builder.push(statement);
            }
            Statement::Block { label, .. } | Statement::Loop { label, .. } => {
                let own = builder.label();
                self.labels.set(*label, Some(own));
                *label = own;
            }
            Statement::Break(label) => *label = self.labels.get(*label).unwrap_or(*label),
            _ => {}
        }
        self.rename(builder, statement.parameters_mut());
        for block in statement.blocks_mut() {
            builder.rewrite(block, &mut |builder, inner| self.adapt(builder, inner));
        }
        if let Statement::TeamReduce { region, .. } = &mut statement {
            region.results = self.operands(&region.results);
        }
        self.rename(builder, statement.defined_mut());
        builder.push(statement);
    }
}
