//! A function while it is being traced: its open scopes, and what is known in them.
//!
//! A scope's statements join its parent's only when it closes. Whatever was learnt in a scope
//! holds for as long as that scope is open.

use std::collections::HashMap;

use super::variables::Variables;
use crate::lang::prim::{Binary, Compare, Type, Unary};
use isotach_compiler::ir::fold::fold;
use isotach_compiler::ir::{Block, Expression, Line, Operand, Region, Statement, Value};

/// A block that is still being written.
pub struct Scope {
    /// Its number, which is also its label.
    pub id: usize,
    pub body: Block,
    /// The number of the innermost loop that it is, or is in.
    pub innermost_loop: usize,
    /// Whether no item gets to its present end.
    pub has_ended: bool,
    /// Whether some `Break` leaves it.
    is_left: bool,
}

/// What is known of a value.
struct Known {
    /// How it is computed, unless it is a parameter or a call's result.
    expression: Option<Expression>,
    /// How many scopes were open around its own.
    depth: usize,
    /// What a condition is, and the scope in which that holds.
    truth: Option<(bool, usize)>,
}

/// See the [module's documentation](self).
#[derive(Default)]
pub struct Draft {
    /// The open scopes, outermost first.
    pub scopes: Vec<Scope>,
    pub variables: Variables,
    /// The line that its statements are given, in a trace [with lines](super::with_lines).
    pub line: Option<Line>,
    /// By number, whether each scope so far is open.
    is_open: Vec<bool>,
    /// The first arm of each `if` whose second is open.
    first_arms: Vec<Scope>,
    values: Vec<Known>,
    /// Expressions that always give the same, and the scope in which each was computed.
    computed: HashMap<Expression, (Value, usize)>,
}

/// An `if` whose arms are being traced.
///
/// It has nothing to drop, so a twin needs no code to unwind it.
#[derive(Clone, Copy)]
pub struct Branch {
    /// A constant here means that the one arm goes straight into the scope around it.
    condition: Operand,
}

impl Draft {
    /// The innermost open scope.
    pub fn scope(&self) -> &Scope {
        self.scopes.last().expect("a function's body is a scope")
    }

    fn scope_mut(&mut self) -> &mut Scope {
        self.scopes
            .last_mut()
            .expect("a function's body is a scope")
    }

    /// Whether the scope with this number is open.
    pub fn is_open(&self, scope: usize) -> bool {
        self.is_open[scope]
    }

    /// Whether some item may get here.
    #[inline(never)]
    pub fn is_reached(&self) -> bool {
        self.scopes.last().is_none_or(|scope| !scope.has_ended)
    }

    /// Adds a statement, unless no item gets here.
    pub fn push(&mut self, statement: Statement) {
        if self.is_reached() {
            if let Some(line) = self.line
                && let Statement::Let(..)
                | Statement::Set(..)
                | Statement::Store(..)
                | Statement::Call { .. } = statement
            {
                self.scope_mut().body.push(Statement::Line(line));
            }
            self.scope_mut().body.push(statement);
        }
    }

    /// A new value of the innermost scope.
    pub fn value(&mut self, ty: Type) -> Value {
        self.values.push(Known {
            expression: None,
            depth: self.scopes.len() - 1,
            truth: None,
        });
        Value {
            id: self.values.len() - 1,
            ty,
        }
    }

    /// How an operand is computed.
    pub fn definition(&self, operand: Operand) -> Option<Expression> {
        match operand {
            Operand::Value(value) => self.values[value.id].expression,
            Operand::Constant(..) => None,
        }
    }

    /// The place in [`Draft::scopes`] of the outermost scope that can name the operand.
    pub fn depth(&self, operand: Operand) -> usize {
        match operand {
            Operand::Value(value) => self.values[value.id].depth,
            Operand::Constant(..) => 0,
        }
    }

    /// Computes an expression here and now.
    pub fn evaluate(&mut self, ty: Type, expression: Expression) -> Operand {
        if !self.is_reached() {
            return Operand::Constant(ty, 0);
        }
        let value = self.value(ty);
        self.values[value.id].expression = Some(expression);
        self.push(Statement::Let(value, expression));
        Operand::Value(value)
    }

    /// The value of an expression that depends on its operands alone.
    pub fn compute(&mut self, ty: Type, expression: Expression) -> Operand {
        if let Some(operand) = fold(ty, &expression).or_else(|| self.undo(&expression)) {
            return operand;
        }
        if let Some(&(value, scope)) = self.computed.get(&expression)
            && self.is_open(scope)
        {
            return Operand::Value(value);
        }
        let operand = self.evaluate(ty, expression);
        if let Operand::Value(value) = operand {
            self.computed.insert(expression, (value, self.scope().id));
        }
        operand
    }

    /// The operand that an expression gets back to by undoing the one before it.
    fn undo(&self, expression: &Expression) -> Option<Operand> {
        let (Expression::Unary(_, inner)
        | Expression::Reinterpret(_, inner)
        | Expression::Compare(_, inner, _)) = *expression
        else {
            return None;
        };
        match (*expression, self.definition(inner)?) {
            (Expression::Unary(Unary::Not, _), Expression::Unary(Unary::Not, a)) => Some(a),
            (Expression::Reinterpret(ty, _), Expression::Reinterpret(_, a)) if a.ty() == ty => {
                Some(a)
            }
            (Expression::Compare(Compare::Ne, _, zero), Expression::Select(c, a, b))
                if !a.ty().is_float()
                    && [zero, a, b].map(Operand::bits) == [Some(0), Some(1), Some(0)] =>
            {
                Some(c)
            }
            _ => None,
        }
    }

    /// The condition, or a constant if earlier branches and checks have decided it.
    pub fn decide(&self, condition: Operand) -> Operand {
        match condition {
            Operand::Value(value) => match self.values[value.id].truth {
                Some((holds, scope)) if self.is_open(scope) => Operand::truth(holds),
                _ => condition,
            },
            Operand::Constant(..) => condition,
        }
    }

    /// Notes what a condition is for the rest of the innermost scope.
    pub fn assume(&mut self, condition: Operand, holds: bool) {
        let Operand::Value(value) = self.decide(condition) else {
            return;
        };
        self.values[value.id].truth = Some((holds, self.scope().id));
        match (self.definition(condition), holds) {
            (Some(Expression::Unary(Unary::Not, a)), _) => self.assume(a, !holds),
            (Some(Expression::Binary(Binary::And, a, b)), true)
            | (Some(Expression::Binary(Binary::Or, a, b)), false) => {
                // One level is enough, and a long chain would otherwise be as deep a recursion.
                for part in [a, b] {
                    if let Operand::Value(part) = self.decide(part) {
                        self.values[part.id].truth = Some((holds, self.scope().id));
                    }
                }
            }
            _ => {}
        }
    }

    /// Ends the item unless the condition holds.
    pub fn check(&mut self, holds: Operand, check: usize, numbers: &[Operand]) {
        let [value, limit] = [0, 1].map(|k| numbers.get(k).copied().unwrap_or(Operand::size(0)));
        self.push(Statement::Check {
            holds,
            check,
            value,
            limit,
            more: numbers.get(2..).unwrap_or_default().to_vec(),
        });
        self.assume(holds, true);
        self.scope_mut().has_ended |= holds.bits() == Some(0);
    }

    /// Opens a scope, and gives its number.
    #[inline(never)]
    pub fn open(&mut self, is_loop: bool) -> usize {
        let id = self.is_open.len();
        let outer = self.scopes.last().filter(|_| !is_loop);
        let innermost_loop = outer.map_or(id, |outer| outer.innermost_loop);
        let has_ended = !self.is_reached();
        self.is_open.push(true);
        self.scopes.push(Scope {
            id,
            body: Vec::new(),
            innermost_loop,
            has_ended,
            is_left: false,
        });
        id
    }

    fn pop(&mut self) -> Scope {
        let scope = self.scopes.pop().expect("scopes open before they close");
        self.is_open[scope.id] = false;
        scope
    }

    /// Leaves the open scope with this number.
    #[inline(never)]
    pub fn leave(&mut self, label: usize) {
        if self.is_reached() {
            self.push(Statement::Break(label));
            self.scope_mut().has_ended = true;
            self.scopes
                .iter_mut()
                .for_each(|scope| scope.is_left |= scope.id == label);
        }
    }

    /// Closes the innermost scope, which is a loop or a block.
    #[inline(never)]
    pub fn close(&mut self) {
        let Scope {
            id: label,
            body,
            innermost_loop,
            has_ended,
            is_left,
        } = self.pop();
        let is_loop = innermost_loop == label;
        self.push(if is_loop {
            Statement::Loop { label, body }
        } else {
            Statement::Block { label, body }
        });
        self.scope_mut().has_ended |= !is_left && (is_loop || has_ended);
    }

    /// Opens the scope of a region, and gives its parameters.
    pub fn open_region(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        self.open(false);
        types.into_iter().map(|ty| self.value(ty)).collect()
    }

    /// Closes it.
    pub fn close_region(&mut self, parameters: Vec<Value>, mut results: Vec<Operand>) -> Region {
        if !self.is_reached() {
            results
                .iter_mut()
                .for_each(|result| *result = Operand::Constant(result.ty(), 0));
        }
        Region {
            parameters,
            body: self.pop().body,
            results,
        }
    }

    /// Starts an `if`.
    pub fn branch(&self, condition: Operand) -> Branch {
        let condition = if self.is_reached() {
            self.decide(condition)
        } else {
            Operand::truth(false)
        };
        Branch { condition }
    }

    /// Starts the first arm or the second, and says whether to trace it.
    #[inline(never)]
    pub fn arm(&mut self, branch: &Branch, is_first: bool) -> bool {
        if let Some(holds) = branch.condition.bits() {
            return (holds != 0) == is_first && self.is_reached();
        }
        if !is_first {
            let then = self.pop();
            self.first_arms.push(then);
        }
        self.open(false);
        self.assume(branch.condition, is_first);
        true
    }

    /// Ends an `if`.
    #[inline(never)]
    pub fn join(&mut self, Branch { condition }: Branch) {
        if condition.bits().is_some() {
            return;
        }
        let (then, otherwise) = (
            self.first_arms.pop().expect("both arms have begun"),
            self.pop(),
        );
        self.push(Statement::If {
            condition,
            then: then.body,
            otherwise: otherwise.body,
        });
        match (then.has_ended, otherwise.has_ended) {
            (true, true) => self.scope_mut().has_ended = true,
            (false, false) => {}
            (_, holds) => self.assume(condition, holds),
        }
    }
}
