//! The statements of a function.

use std::collections::{BTreeSet, HashMap};

use super::Emitter;
use super::flat::Flat;
use super::spelling::bare;
use super::team::Unsettled;
use crate::lang::prim::{Binary, Type};
use isotach_compiler::ir::visit::can_fail;
use isotach_compiler::ir::{Expression, Function, Local, Operand, Region, Slot, Statement, Value};

/// The longest expression that is written where it is used, and not given a name.
const LONGEST_INLINE: usize = 60;

/// A function while it is written.
#[derive(Default)]
pub struct Body {
    pub text: String,
    /// What stands for each value that is not called by its number.
    pub names: HashMap<usize, String>,
    /// How each value that is used is used.
    uses: HashMap<usize, Uses>,
    pub locals: Vec<Local>,
    /// The locals that have been declared.
    pub declared: BTreeSet<usize>,
    /// The loops that are open, outermost first. A block is a loop that turns once.
    open: Vec<Open>,
    /// The place in `open` of the loop that a failure leaves. Without one, it returns.
    on_failure: Option<usize>,
    /// What a failure returns.
    pub failed_result: &'static str,
    /// Present while all of a team's threads run the same code.
    pub team: Option<Unsettled>,
    /// Present while branches are written without nesting.
    pub flat: Option<Flat>,
    /// The values that are sums or differences.
    pub sums: BTreeSet<usize>,
    names_made: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Uses {
    /// Once, in the block that defines it.
    Nearby,
    Other,
}

/// WGSL can leave only the innermost loop, so each further one is left by way of a flag.
struct Open {
    label: Option<usize>,
    /// The flag that says that it is being left, if it needs one.
    flag: Option<String>,
    /// The flags of the outer loops that are left from inside it.
    passed: BTreeSet<String>,
}

impl Body {
    /// The empty body of a function.
    pub fn of(function: &Function) -> Self {
        let mut body = Self {
            locals: function.locals.clone(),
            ..Self::default()
        };
        body.count_uses(&function.region.body, &function.region.results);
        body
    }

    fn count_uses(&mut self, block: &[Statement], results: &[Operand]) {
        let own: BTreeSet<usize> = block
            .iter()
            .flat_map(Statement::defined)
            .map(|value| value.id)
            .collect();
        let note = |uses: &mut HashMap<usize, Uses>, operand: &Operand| {
            if let Operand::Value(Value { id, .. }) = *operand {
                let first = if own.contains(&id) {
                    Uses::Nearby
                } else {
                    Uses::Other
                };
                uses.entry(id)
                    .and_modify(|uses| *uses = Uses::Other)
                    .or_insert(first);
            }
        };
        for statement in block {
            if let Statement::Let(
                value,
                Expression::Binary(Binary::Add | Binary::Sub, ..) | Expression::Fused(..),
            ) = statement
            {
                self.sums.insert(value.id);
            }
            statement.operands(&mut |operand| note(&mut self.uses, operand));
            let results = statement
                .region()
                .map_or(&[][..], |Region { results, .. }| results);
            statement
                .blocks()
                .for_each(|block| self.count_uses(block, results));
        }
        results
            .iter()
            .for_each(|result| note(&mut self.uses, result));
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses.contains_key(&value.id)
    }
}

impl Emitter<'_> {
    /// Adds one or more lines.
    pub(super) fn line(&mut self, text: impl AsRef<str>) {
        self.body.text.extend([text.as_ref(), "\n"]);
    }

    /// The lines so far.
    pub(super) fn written(&self) -> &str {
        &self.body.text
    }

    /// A name that the function does not have yet.
    pub(super) fn fresh(&mut self, stem: &str) -> String {
        self.body.names_made += 1;
        format!("{stem}_{}", self.body.names_made)
    }

    /// Gives an expression a new name.
    pub(super) fn temporary(&mut self, stem: &str, ty: Type, value: &str) -> String {
        let name = self.fresh(stem);
        self.line(format!("let {name}: {} = {};", self.ty(ty), bare(value)));
        name
    }

    /// An operand, as an expression that binds tighter than any operator.
    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Constant(ty, bits) => self.constant(ty, bits),
            Operand::Value(value) => self.name(value),
        }
    }

    pub(super) fn name(&self, value: Value) -> String {
        self.body
            .names
            .get(&value.id)
            .cloned()
            .unwrap_or_else(|| format!("v{}", value.id))
    }

    /// Gives a value its name.
    pub(super) fn define(&mut self, value: Value, text: &str) {
        self.line(format!(
            "let {}: {} = {};",
            self.name(value),
            self.ty(value.ty),
            bare(text)
        ));
    }

    /// Writes a loop with this head. If it `takes_failures`, a failure inside leaves it.
    pub(super) fn repeat(
        &mut self,
        head: &str,
        label: Option<usize>,
        takes_failures: bool,
        inside: impl FnOnce(&mut Self),
    ) {
        let (start, on_failure) = (self.body.text.len(), self.body.on_failure);
        if takes_failures {
            self.body.on_failure = Some(self.body.open.len());
        }
        self.body.open.push(Open {
            label,
            flag: None,
            passed: BTreeSet::new(),
        });
        self.line(format!("{head} {{"));
        let flat = self.body.flat.take();
        inside(self);
        self.body.flat = flat;
        self.line("}");
        self.body.on_failure = on_failure;
        let Open { flag, passed, .. } = self.body.open.pop().expect("it was just opened");
        if let Some(flag) = flag {
            self.body
                .text
                .insert_str(start, &format!("var {flag}: bool = false;\n"));
        }
        if !passed.is_empty() {
            self.line(format!(
                "if ({}) {{ break; }}",
                Vec::from_iter(passed).join(" | ")
            ));
        }
    }

    /// Statements that leave the open loop at this depth.
    fn leave(&mut self, depth: usize) -> String {
        if depth + 1 == self.body.open.len() {
            return "break;".to_owned();
        }
        let flag = self.body.open[depth]
            .flag
            .take()
            .unwrap_or_else(|| self.fresh("leaving"));
        self.body.open[depth + 1..]
            .iter_mut()
            .for_each(|inner| _ = inner.passed.insert(flag.clone()));
        format!("{} = true; break;", self.body.open[depth].flag.insert(flag))
    }

    /// The statements that follow a failure.
    pub(super) fn give_up(&mut self) -> String {
        match (&self.body.flat, self.body.on_failure) {
            (Some(flat), _) => flat.give_up(),
            (None, Some(depth)) => self.leave(depth),
            (None, None) => format!("return{};", self.body.failed_result),
        }
    }

    pub(super) fn block(&mut self, block: &[Statement]) {
        for statement in block {
            if self.body.flat.is_some() {
                self.flat_step(statement);
            } else {
                self.step(statement);
            }
        }
    }

    /// Writes a statement as a thread or a whole team runs it.
    pub(super) fn step(&mut self, statement: &Statement) {
        if self.body.team.is_none() || !self.team_statement(statement) {
            self.statement(statement);
        }
    }

    fn slot(&self, slot: &Slot) -> String {
        let Slot {
            local,
            first,
            index,
        } = *slot;
        match (first, index.bits()) {
            _ if self.body.locals[local].length == 1 => format!("l{local}"),
            (_, Some(_)) => format!("l{local}[{first}]"),
            (0, None) => format!("l{local}[{}]", self.low_word(index)),
            _ => format!("l{local}[{first}u + {}]", self.low_word(index)),
        }
    }

    /// The value of any expression. Statements that it needs are written first.
    pub(super) fn evaluate(&mut self, expression: &Expression) -> String {
        match expression {
            Expression::Word(word) => self.argument(*word),
            Expression::Get(slot) => self.slot(slot),
            Expression::Load(ty, place) => self.load(place, *ty),
            Expression::Atomic(op, place, operand, expected) => {
                self.atomic(*op, place, *operand, *expected)
            }
            _ => self.arithmetic(expression).expect("the rest is arithmetic"),
        }
    }

    /// Writes a statement as one thread runs it.
    pub(super) fn statement(&mut self, statement: &Statement) {
        if self.flat_statement(statement) {
            return;
        }
        match statement {
            Statement::Let(value, expression) => match self.arithmetic(expression) {
                Some(text)
                    if text.len() <= LONGEST_INLINE
                        && self.body.uses.get(&value.id) == Some(&Uses::Nearby) =>
                {
                    self.body.names.insert(value.id, text);
                }
                text => {
                    let text = text.unwrap_or_else(|| self.evaluate(expression));
                    self.define(*value, &text);
                }
            },
            Statement::Set(slot, value) => {
                let (place, text) = (self.slot(slot), self.operand(*value));
                let is_new = self.body.declared.insert(slot.local);
                let place = if is_new {
                    format!("var {place}: {}", self.ty(value.ty()))
                } else {
                    place
                };
                self.line(format!("{place} = {};", bare(&text)));
            }
            Statement::Store(place, value) => self.store(place, *value),
            Statement::If {
                condition,
                then,
                otherwise,
            } => self.branch(*condition, then, otherwise),
            Statement::Block { label, body } | Statement::Loop { label, body } => {
                self.repeat("for (;;)", Some(*label), false, |this| {
                    this.block(body);
                    match (statement, body.last()) {
                        (_, Some(Statement::Break(_))) => {}
                        (Statement::Block { .. }, _) => this.line("break;"),
                        _ => this.settle_before_next_turn(body),
                    }
                })
            }
            Statement::Break(label) => {
                let depth = self
                    .body
                    .open
                    .iter()
                    .rposition(|open| open.label == Some(*label));
                let leave = self.leave(depth.expect("a valid program leaves what is open"));
                self.line(leave);
            }
            Statement::Check {
                holds,
                check,
                value,
                limit,
            } => self.check(
                &self.operand(*holds),
                *check,
                &self.operand(*value),
                &self.operand(*limit),
            ),
            Statement::Call {
                function,
                arguments,
                results,
            } => {
                let arguments = arguments
                    .iter()
                    .map(|&argument| self.operand(argument))
                    .collect();
                let call = self.call(*function, arguments, "fault");
                self.unpack(results, &call);
                self.stop_if_failed(statement);
            }
            &Statement::Scratch {
                memory,
                count,
                check,
            } => self.take_scratch(memory, count, check),
            Statement::Release(memory) => self.line(format!("taken = before{memory};")),
            Statement::TeamLoop { extent, region } => {
                self.line("{");
                self.team_loop(extent, region);
                self.line("}");
            }
            Statement::TeamReduce {
                count,
                region,
                reducer,
                results,
            } => {
                self.reduce_serially(*count, region, reducer, results);
                self.stop_if_failed(statement);
            }
            _ => unreachable!("only the CPU's routines have the other statements"),
        }
    }

    /// Follows a statement that calls functions.
    fn stop_if_failed(&mut self, statement: &Statement) {
        if can_fail(std::slice::from_ref(statement), &self.program.functions) {
            let give_up = self.give_up();
            self.line(format!("if {} {{ {give_up} }}", self.has_failed()));
        }
    }

    fn branch(&mut self, condition: Operand, then: &[Statement], otherwise: &[Statement]) {
        let condition = self.operand(condition);
        let (condition, then, otherwise) = if then.is_empty() {
            (format!("!{condition}"), otherwise, then)
        } else {
            (condition, then, otherwise)
        };
        let before = self.body.team;
        self.line(format!("if ({}) {{", bare(&condition)));
        self.block(then);
        let after = std::mem::replace(&mut self.body.team, before);
        let start = self.body.text.len();
        if !otherwise.is_empty() {
            self.line("} else {");
            self.block(otherwise);
        }
        self.body.team = self.body.team.zip(after).map(|(a, b)| a.or(b));
        // An arm that is just another `if` reads better as `else if`.
        let is_chain = matches!(otherwise.last(), Some(Statement::If { .. }))
            && otherwise.iter().rev().skip(1).all(|statement| matches!(statement, Statement::Let(value, _) if self.body.names.contains_key(&value.id)));
        if is_chain
            && self.body.team.is_none()
            && self.body.text[start..].starts_with("} else {\nif (")
        {
            self.body
                .text
                .replace_range(start..start + "} else {\n".len(), "} else ");
        } else {
            self.line("}");
        }
    }
}
