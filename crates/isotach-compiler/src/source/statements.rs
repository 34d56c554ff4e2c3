//! The statements of a function.

use std::collections::HashMap;

use super::dialect::{Addressing, fill};
use super::numbers::Code;
use super::{BUILTINS, Printer};
use crate::ir::prim::Type;
use crate::ir::print::list;
use crate::ir::visit::{any, size};
use crate::ir::{Builtin, Expression, Function, Local, Operand, Origin, Slot, Statement, Value};
use crate::table::ByNumber;

/// The longest expression that is written where it is used, and not given a name.
const LONGEST_INLINE: usize = 60;
/// The most statements in a loop that is worth unrolling.
const BRIEF: usize = 64;

/// A function while it is printed.
#[derive(Default)]
pub struct Body {
    /// Its lines so far.
    pub text: String,
    depth: usize,
    locals: Vec<Local>,
    is_declared: Vec<bool>,
    /// What stands for each value that is not called by its number.
    names: HashMap<usize, Code>,
    /// The `U32`s of which some `U64`s are copies.
    narrow: HashMap<usize, Code>,
    /// By value, whether it is used just once, and in the block that defines it.
    is_used_nearby: Vec<bool>,
    temporaries: usize,
}

impl Body {
    /// The empty body of a function.
    pub fn of(function: &Function) -> Self {
        let mut uses = Uses {
            homes: ByNumber::new(0),
            counts: Vec::new(),
            blocks: 0,
        };
        uses.block(&function.region.body, &function.region.results);
        Self {
            depth: 1,
            locals: function.locals.clone(),
            is_declared: function
                .locals
                .iter()
                .map(|local| local.length > 1)
                .collect(),
            is_used_nearby: uses.counts.into_iter().map(|count| count == 1).collect(),
            ..Self::default()
        }
    }

    /// The `U32` that a value has been extended from, if there is one.
    pub fn narrow(&self, value: Value) -> Option<Code> {
        self.narrow.get(&value.id).cloned()
    }
}

/// Counts the uses of values. One from another block counts as two.
struct Uses {
    homes: ByNumber<usize>,
    counts: Vec<u32>,
    blocks: usize,
}

impl Uses {
    fn block(&mut self, block: &[Statement], results: &[Operand]) {
        self.blocks += 1;
        let own = self.blocks;
        for statement in block {
            statement.operands(&mut |operand| self.note(operand, own));
            statement.blocks().for_each(|block| self.block(block, &[]));
            (statement.defined().iter()).for_each(|value| self.homes.set(value.id, own));
        }
        results.iter().for_each(|result| self.note(result, own));
    }

    fn note(&mut self, operand: &Operand, block: usize) {
        if let Operand::Value(Value { id, .. }) = *operand {
            self.counts.resize(self.counts.len().max(id + 1), 0);
            self.counts[id] += if self.homes.get(id) == block { 1 } else { 2 };
        }
    }
}

impl Printer<'_> {
    /// Adds a line.
    pub(super) fn line(&mut self, text: impl AsRef<str>) {
        let indent = "    ".repeat(self.body.depth);
        self.body.text.extend([&indent, text.as_ref(), "\n"]);
    }

    /// Adds a head, and some lines in braces after it.
    pub(super) fn braces(&mut self, head: &str, write: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{"));
        self.indented(write);
        self.line("}");
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.body.depth += 1;
        write(self);
        self.body.depth -= 1;
    }

    /// A name that the function does not have yet.
    pub(super) fn fresh(&mut self, stem: &str) -> String {
        self.body.temporaries += 1;
        format!("{stem}_{}", self.body.temporaries)
    }

    /// Gives an expression a name.
    pub(super) fn define(&mut self, name: String, ty: &str, value: &Code) -> Code {
        self.line(fill(self.dialect.syntax.constant, &[&name, &ty, &value.bare()]) + ";");
        Code::atom(name)
    }

    /// Gives an expression a new name.
    pub(super) fn temporary(&mut self, stem: &str, ty: &str, value: &Code) -> Code {
        let name = self.fresh(stem);
        self.define(name, ty, value)
    }

    /// Has some values stand for the fields of something that has a name.
    pub(super) fn unpack(
        &mut self,
        values: &[Value],
        whole: &Code,
        field: impl Fn(usize) -> String,
    ) {
        for (k, value) in values.iter().enumerate() {
            self.body
                .names
                .insert(value.id, Code::atom(format!("{whole}.{}", field(k))));
        }
    }

    pub(super) fn operand(&self, operand: Operand) -> Code {
        match operand {
            Operand::Constant(ty, bits) => self.constant(ty, bits),
            Operand::Value(Value { id, .. }) => match self.body.names.get(&id) {
                Some(code) => code.clone(),
                None => Code::atom(format!("v{id}")),
            },
        }
    }

    fn slot(
        &self,
        &Slot {
            local,
            first,
            index,
        }: &Slot,
    ) -> String {
        match (self.body.locals[local].length, index.bits()) {
            (1, _) => format!("l{local}"),
            // An index past the end is behind a check that fails.
            (length, Some(index)) => format!(
                "l{local}[{}]",
                first.saturating_add(index as usize).min(length - 1)
            ),
            _ if first == 0 => format!("l{local}[{}]", self.low_word(index).bare()),
            _ => format!("l{local}[{first}u + {}]", self.low_word(index)),
        }
    }

    fn compute(&mut self, value: Value, expression: &Expression) {
        if let Expression::Cast(Type::U64, narrow) = *expression
            && narrow.ty() == Type::U32
        {
            self.body.narrow.insert(value.id, self.operand(narrow));
        }
        let code = match (
            self.arithmetic(expression),
            *expression,
            &self.dialect.memory,
        ) {
            (Some(code), ..) => {
                if code.bare().len() <= LONGEST_INLINE
                    && self.body.is_used_nearby.get(value.id) == Some(&true)
                {
                    self.body.names.insert(value.id, code);
                    return;
                }
                code
            }
            (_, Expression::Builtin(builtin), _) => {
                let name = BUILTINS.get(builtin as usize);
                let name = name.unwrap_or(&self.dialect.builtins[Builtin::Zero as usize]);
                self.body.names.insert(value.id, Code::atom(*name));
                return;
            }
            (_, Expression::Word(word), _) => Code::atom(self.word(word)),
            (_, Expression::Get(slot), _) => Code::atom(self.slot(&slot)),
            (_, Expression::Shuffle(x, lane), _) => Code::atom(fill(
                self.dialect.shuffle,
                &[&self.operand(x).bare(), &self.operand(lane).bare()],
            )),
            (_, Expression::Load(ty, place), Addressing::Pointers(pointers)) => {
                self.load(pointers, &place, ty, false)
            }
            (_, Expression::Load(ty, place), Addressing::Cells) => self.load_cells(&place, ty),
            (_, Expression::Atomic(op, place, x, expected), Addressing::Pointers(pointers)) => {
                self.atomic(pointers, op, &place, [x, expected])
            }
            (_, Expression::Atomic(op, place, x, expected), Addressing::Cells) => {
                self.atomic_cell(op, &place, [x, expected])
            }
            _ => unreachable!("a thread has no lanes"),
        };
        self.define(format!("v{}", value.id), &self.ty(value.ty), &code);
    }

    pub(super) fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let (dialect, syntax) = (self.dialect, &self.dialect.syntax);
        match (statement, &dialect.memory) {
            (Statement::Let(value, expression), _) => self.compute(*value, expression),
            (Statement::Set(slot, value), _) => {
                let (place, text) = (self.slot(slot), self.operand(*value));
                match std::mem::replace(&mut self.body.is_declared[slot.local], true) {
                    true => self.line(format!("{place} = {};", text.bare())),
                    false => self.line(
                        fill(
                            syntax.variable,
                            &[&place, &self.ty(value.ty()), &text.bare()],
                        ) + ";",
                    ),
                }
            }
            (Statement::Store(place, value), Addressing::Pointers(pointers)) => {
                let place = self.lvalue(pointers, place, value.ty(), false);
                self.line(format!("{place} = {};", self.operand(*value).bare()));
            }
            (Statement::Store(place, value), Addressing::Cells) => self.store_cells(place, *value),
            (Statement::LoadWide(place, results), Addressing::Pointers(pointers)) => {
                self.load_wide(pointers, place, results)
            }
            (Statement::StoreWide(place, values), Addressing::Pointers(pointers)) => {
                self.store_wide(pointers, place, values)
            }
            (
                Statement::If {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => self.branch(*condition, then, otherwise),
            (Statement::Block { body, .. } | Statement::Loop { body, .. }, _) => {
                self.braces("for (;;)", |this| {
                    this.block(body);
                    if !statement.is_loop() && !matches!(body.last(), Some(Statement::Break(_))) {
                        this.line("break;");
                    }
                })
            }
            (Statement::Break(_), _) => self.line("break;"),
            (
                &Statement::For {
                    counter,
                    from,
                    to,
                    step,
                    ref body,
                    ..
                },
                _,
            ) => {
                if !syntax.unroll.is_empty()
                    && counter.ty == Type::U32
                    && self.waits_for_memory(body)
                {
                    self.line(syntax.unroll);
                }
                let name = self.operand(counter.into());
                let start = fill(
                    syntax.variable,
                    &[&name, &self.ty(counter.ty), &self.operand(from).bare()],
                );
                let (to, step) = (self.operand(to), self.constant(counter.ty, step));
                self.braces(
                    &format!("for ({start}; {name} < {to}; {name} += {step})"),
                    |this| this.block(body),
                );
            }
            (
                Statement::Call {
                    function,
                    arguments,
                    results,
                },
                _,
            ) => {
                let arguments = arguments
                    .iter()
                    .map(|&one| self.operand(one).bare().to_owned());
                let arguments = list(arguments.chain(self.tables().map(|(name, ..)| name)));
                let (call, ty) = (
                    Code::atom(format!("{}({arguments})", self.function_name(*function))),
                    self.result_type(*function),
                );
                if let [only] = results[..] {
                    self.define(format!("v{}", only.id), &ty, &call);
                } else {
                    let whole = self.temporary("results", &ty, &call);
                    self.unpack(results, &whole, |k| format!("f{k}"));
                }
            }
            (Statement::Barrier(barrier), _) => self.line(dialect.barriers[*barrier as usize]),
            _ => unreachable!("the other statements have been lowered"),
        }
    }

    /// Whether a loop does little but load from buffers, so that several turns should do so at once.
    fn waits_for_memory(&self, body: &[Statement]) -> bool {
        let loads = |statement: &Statement| {
            matches!(statement, Statement::Let(_, Expression::Load(_, place))
                if matches!(self.program.memories[place.memory].origin, Origin::Buffer(_) | Origin::Heap(_)))
        };
        size(body) <= BRIEF && any(body, &loads) && !any(body, &Statement::is_loop)
    }

    fn branch(&mut self, condition: Operand, then: &[Statement], otherwise: &[Statement]) {
        let condition = self.operand(condition);
        let (head, then, otherwise) = match then {
            [] => (format!("if (!{condition}) {{"), otherwise, then),
            _ => (format!("if ({}) {{", condition.bare()), then, otherwise),
        };
        if let ([Statement::Break(_)], []) = (then, otherwise) {
            return self.line(format!("{head} break; }}"));
        }
        self.line(head);
        self.indented(|this| this.block(then));
        if !otherwise.is_empty() {
            self.line("} else {");
            self.indented(|this| this.block(otherwise));
        }
        self.line("}");
    }
}
