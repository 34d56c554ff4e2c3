//! Checks that a program keeps the promises on its types, so that back ends can trust them.

use super::fold::{applies, ones};
use super::prim::{Binary, Rmw, Type};
use super::program::{
    Access, Builtin, Expression, Function, Memory, Operand, Origin, Place, Program, Reducer,
    Region, Slot, Statement, Value,
};
use crate::analysis::effects;

type Checked<T = ()> = Result<T, String>;

fn require(holds: bool, flaw: &str) -> Checked {
    if holds { Ok(()) } else { Err(flaw.to_owned()) }
}

fn types(values: &[Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty).collect()
}

fn operand_types(operands: &[Operand]) -> Vec<Type> {
    operands.iter().map(|operand| operand.ty()).collect()
}

impl Program {
    /// Says what is wrong with it, if anything.
    pub fn verify(&self) -> Checked {
        for memory in &self.memories {
            let end = match memory.origin {
                Origin::Buffer(word) | Origin::Heap(word) => word.saturating_add(1),
                Origin::Value(word) => word.saturating_add(1 + memory.element.div_ceil(8)),
                Origin::Parameter(parameter) => {
                    require(parameter < self.rank, "a parameter is missing")?;
                    0
                }
                Origin::Table(_) | Origin::Scratch | Origin::Frame { .. } => 0,
                Origin::Group(_) | Origin::Status => 0,
            };
            require(end <= self.words, "an argument is past the argument block")?;
        }
        for (number, function) in self.all_functions().enumerate() {
            let mut verifier = Verifier {
                program: self,
                function,
                number,
                values: Vec::new(),
                locals: vec![Life::Unborn; function.locals.len()],
                labels: Vec::new(),
                is_parallel: false,
                is_in_lanes: false,
            };
            verifier
                .region(&function.region)
                .map_err(|flaw| format!("in `{}`, {flaw}", function.name))?;
        }
        require(
            effects::guards_can_give_up(&self.item.region.body, &self.memories),
            "a guard follows what cannot be repeated",
        )?;
        let Region {
            parameters,
            results,
            ..
        } = &self.item.region;
        require(
            parameters.len() == self.rank && types(parameters) == vec![Type::U64; self.rank],
            "an item does not take its indices",
        )?;
        let reduced = self
            .reducer
            .as_ref()
            .map(|reducer| self.reduced_types(reducer))
            .transpose()?;
        require(
            operand_types(results) == reduced.unwrap_or_default(),
            "an item does not give what is reduced",
        )
    }

    fn reduced_types(&self, reducer: &Reducer) -> Checked<Vec<Type>> {
        let leaves: Vec<Type> = reducer.leaves.iter().map(|leaf| leaf.ty).collect();
        require(
            reducer
                .leaves
                .iter()
                .all(|leaf| leaf.offset.saturating_add(leaf.ty.size()) <= reducer.size),
            "a leaf is past its type",
        )?;
        self.signature(reducer.identity, &[], &leaves)?;
        self.signature(reducer.join, &leaves.repeat(2), &leaves)?;
        Ok(leaves)
    }

    fn signature(&self, function: usize, takes: &[Type], gives: &[Type]) -> Checked {
        let region = &self
            .functions
            .get(function)
            .ok_or("a function is missing")?
            .region;
        require(
            types(&region.parameters) == takes && operand_types(&region.results) == gives,
            "a function has other types",
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unborn,
    Visible(Type),
    Ended,
}

struct Verifier<'a> {
    program: &'a Program,
    function: &'a Function,
    /// The number of functions before it.
    number: usize,
    values: Vec<Life>,
    locals: Vec<Life>,
    labels: Vec<usize>,
    /// Whether this is inside a team's loop.
    is_parallel: bool,
    is_in_lanes: bool,
}

impl<'a> Verifier<'a> {
    fn is_item(&self) -> bool {
        self.number == self.program.functions.len()
    }

    fn define(&mut self, values: &[Value]) -> Checked {
        for value in values {
            self.values
                .resize(self.values.len().max(value.id + 1), Life::Unborn);
            require(
                self.values[value.id] == Life::Unborn,
                "a value is defined twice",
            )?;
            self.values[value.id] = Life::Visible(value.ty);
        }
        Ok(())
    }

    fn is_valid(&self, operand: Operand) -> bool {
        match operand {
            Operand::Constant(ty, bits) => bits <= ones(ty),
            Operand::Value(value) => self.values.get(value.id) == Some(&Life::Visible(value.ty)),
        }
    }

    fn region(&mut self, region: &Region) -> Checked {
        let labels = std::mem::take(&mut self.labels);
        self.define(&region.parameters)?;
        self.block(&region.body, &region.results)?;
        region
            .parameters
            .iter()
            .for_each(|value| self.values[value.id] = Life::Ended);
        self.labels = labels;
        Ok(())
    }

    /// Checks a block, and operands that are read at its end.
    fn block(&mut self, block: &[Statement], results: &[Operand]) -> Checked {
        let mut declared = Vec::new();
        for (k, statement) in block.iter().enumerate() {
            let mut valid = true;
            statement.operands(&mut |&operand| valid &= self.is_valid(operand));
            require(valid, "an operand is out of its scope or its type")?;
            require(
                k + 1 == block.len() || !matches!(statement, Statement::Break(_)),
                "a statement follows a break",
            )?;
            if let Statement::Set(slot, value) = statement
                && self.locals.get(slot.local) == Some(&Life::Unborn)
            {
                self.locals[slot.local] = Life::Visible(value.ty());
                declared
                    .extend((self.function.locals[slot.local].length == 1).then_some(slot.local));
            }
            self.statement(statement)?;
            self.define(statement.defined())?;
        }
        require(
            results.iter().all(|&result| self.is_valid(result)),
            "a result is out of its scope",
        )?;
        block
            .iter()
            .flat_map(Statement::defined)
            .for_each(|value| self.values[value.id] = Life::Ended);
        declared
            .into_iter()
            .for_each(|local| self.locals[local] = Life::Ended);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Checked {
        let program = self.program;
        let are_sizes = |operands: &[Operand]| {
            require(
                operands.iter().all(|a| a.ty() == Type::U64),
                "a size is not a `u64`",
            )
        };
        let has_check = |check: usize| require(check < program.checks.len(), "a check is missing");
        match statement {
            Statement::Let(value, expression) => require(
                self.expression(expression)? == value.ty,
                "a value has another type",
            ),
            Statement::Set(slot, value) => {
                require(self.slot(slot)? == value.ty(), "a local has another type")
            }
            Statement::Store(place, value) => require(
                self.place(place, value.ty())?.access != Access::Read,
                "read-only memory is written",
            ),
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                require(condition.ty() == Type::Bool, "a condition is not a `bool`")?;
                self.block(then, &[])?;
                self.block(otherwise, &[])
            }
            Statement::Block { label, body } | Statement::Loop { label, body } => {
                require(!self.labels.contains(label), "a label hides another")?;
                self.labels.push(*label);
                self.block(body, &[])?;
                self.labels.pop();
                Ok(())
            }
            Statement::Break(label) => {
                require(self.labels.contains(label), "a break has nothing to leave")
            }
            Statement::Check {
                holds,
                check,
                value,
                limit,
                more,
            } => {
                require(holds.ty() == Type::Bool, "a condition is not a `bool`")?;
                has_check(*check)?;
                let is_whole = self.program.checks[*check].cause.more() == more.len();
                require(is_whole, "a check has other numbers than its message")?;
                are_sizes(&[*value, *limit]).and(are_sizes(more))
            }
            Statement::Call {
                function,
                arguments,
                results,
            } => {
                require(*function < self.number, "a function calls a later one")?;
                program.signature(*function, &operand_types(arguments), &types(results))
            }
            Statement::Scratch {
                memory,
                count,
                check,
            } => self
                .scratch(*memory)
                .and(has_check(*check))
                .and(are_sizes(&[*count])),
            Statement::Release(memory) => self.scratch(*memory),
            Statement::TeamLoop { extent, region } => {
                require(
                    !extent.is_empty() && region.results.is_empty(),
                    "a team's loop has no axis, or has results",
                )?;
                are_sizes(extent)?;
                self.parallel(region, extent.len())
            }
            Statement::TeamReduce {
                count,
                region,
                reducer,
                results,
            } => {
                let leaves = program.reduced_types(reducer)?;
                require(
                    types(results) == leaves && operand_types(&region.results) == leaves,
                    "a team reduces another type",
                )?;
                are_sizes(&[*count])?;
                self.parallel(region, 1)
            }
            Statement::For {
                counter,
                from,
                to,
                step,
                is_parallel,
                body,
            } => {
                require(
                    (matches!(counter.ty, Type::U64 | Type::I64)
                        || counter.ty == Type::U32 && self.is_thread())
                        && [from.ty(), to.ty()] == [counter.ty; 2]
                        && *step > 0,
                    "a loop counts in the wrong type",
                )?;
                require(
                    !is_parallel || !statement.escapes(),
                    "a break leaves a parallel loop",
                )?;
                self.define(&[*counter])?;
                self.block(body, &[])?;
                self.values[counter.id] = Life::Ended;
                Ok(())
            }
            Statement::Lanes { width, count, body } => {
                require(
                    !self.is_in_lanes && !statement.escapes() && width.is_power_of_two(),
                    "lanes are nested, or left by a break, or of an odd width",
                )?;
                are_sizes(&[*count])?;
                self.is_in_lanes = true;
                self.block(body, &[])?;
                self.is_in_lanes = false;
                Ok(())
            }
            Statement::Checkpoint(position) => {
                require(!self.is_in_lanes, "a checkpoint is inside lanes")?;
                are_sizes(&[*position])
            }
            Statement::Line(_) => Ok(()),
            Statement::Barrier(_) => require(self.is_thread(), "only threads have barriers"),
            Statement::LoadWide(place, results) => self.wide(place, &types(results)).map(drop),
            Statement::StoreWide(place, values) => require(
                self.wide(place, &operand_types(values))?.access == Access::Write,
                "read-only memory is written",
            ),
            Statement::Guard(holds) => {
                require(holds.ty() == Type::Bool, "a condition is not a `bool`")
            }
            Statement::Accumulate {
                sheet,
                first,
                shift,
                width,
                reducer,
                values,
            } => {
                require(
                    *sheet < program.memories.len()
                        && operand_types(values) == program.reduced_types(reducer)?,
                    "a sheet is missing, or is given another type",
                )?;
                are_sizes(&[*first, *shift, *width])
            }
        }
    }

    fn is_thread(&self) -> bool {
        self.is_item() && self.program.rank == 0
    }

    fn wide(&self, place: &Place, types: &[Type]) -> Checked<&'a Memory> {
        let ty = *types.first().ok_or("a wide access has no number")?;
        require(
            self.is_thread() && place.size == ty.size() && *types == vec![ty; 16 / ty.size()],
            "a wide access is not a thread's, of 16 bytes of one type",
        )?;
        self.place(place, ty)
    }

    fn whole_team(&self) -> Checked {
        require(
            self.is_item() && self.program.has_team && !self.is_parallel,
            "a team's statement is not run by a whole team",
        )
    }

    fn scratch(&self, memory: usize) -> Checked {
        self.whole_team()?;
        require(
            self.program
                .memories
                .get(memory)
                .is_some_and(|memory| memory.origin == Origin::Scratch),
            "scratch is missing",
        )
    }

    fn parallel(&mut self, region: &Region, rank: usize) -> Checked {
        self.whole_team()?;
        require(
            types(&region.parameters) == vec![Type::U64; rank],
            "a team's loop does not take its indices",
        )?;
        self.is_parallel = true;
        self.region(region)?;
        self.is_parallel = false;
        Ok(())
    }

    fn slot(&self, slot: &Slot) -> Checked<Type> {
        let local = self
            .function
            .locals
            .get(slot.local)
            .ok_or("a local is missing")?;
        require(
            self.locals[slot.local] == Life::Visible(local.ty),
            "a local is out of its scope or its type",
        )?;
        require(
            slot.index.ty() == Type::U64 && slot.first < local.length,
            "a slot is not in its local",
        )?;
        Ok(local.ty)
    }

    fn place(&self, place: &Place, ty: Type) -> Checked<&'a Memory> {
        let memory = self
            .program
            .memories
            .get(place.memory)
            .ok_or("a memory is missing")?;
        require(
            self.is_item() || matches!(memory.origin, Origin::Table(_)),
            "a function reaches an argument",
        )?;
        require(
            place.element.ty() == Type::U64 && ty != Type::Bool,
            "an access has the wrong types",
        )?;
        require(
            place.leaf.saturating_add(ty.size()) <= memory.element,
            "a leaf is past its element",
        )?;
        Ok(memory)
    }

    fn expression(&self, expression: &Expression) -> Checked<Type> {
        let (ty, is_typed) = match *expression {
            Expression::Word(word) => (Type::U64, self.is_item() && word < self.program.words),
            Expression::Lane => (Type::U64, self.is_in_lanes),
            Expression::Builtin(which) => (Type::U32, which == Builtin::Zero || self.is_thread()),
            Expression::Shuffle(a, lane) => (a.ty(), self.is_thread() && lane.ty() == Type::U32),
            Expression::Unary(op, a) => (a.ty(), applies(op, a.ty())),
            Expression::Binary(op, a, b) => {
                let applies = match op {
                    Binary::And | Binary::Or | Binary::Xor => !a.ty().is_float(),
                    Binary::Shl | Binary::Shr => !a.ty().is_float() && a.ty() != Type::Bool,
                    _ => a.ty() != Type::Bool,
                };
                (a.ty(), applies && a.ty() == b.ty())
            }
            Expression::Fused(a, b, c) => (
                a.ty(),
                a.ty().is_float() && a.ty() == b.ty() && a.ty() == c.ty(),
            ),
            Expression::Compare(_, a, b) => (Type::Bool, a.ty() == b.ty() && a.ty() != Type::Bool),
            Expression::Cast(to, a) => (to, ![to, a.ty()].contains(&Type::Bool)),
            Expression::Reinterpret(to, a) => (
                to,
                ![to, a.ty()].contains(&Type::Bool) && to.size() == a.ty().size(),
            ),
            Expression::Select(c, a, b) => (a.ty(), c.ty() == Type::Bool && a.ty() == b.ty()),
            Expression::Get(slot) => (self.slot(&slot)?, true),
            Expression::Load(ty, place) => (ty, self.place(&place, ty).map(|_| true)?),
            Expression::Atomic(op, place, a, b) => {
                let is_atomic = self.place(&place, a.ty())?.access == Access::Atomic;
                (
                    a.ty(),
                    is_atomic
                        && a.ty() == b.ty()
                        && a.ty().size() >= 4
                        && !matches!(op, Rmw::Load | Rmw::Store),
                )
            }
        };
        if is_typed {
            Ok(ty)
        } else {
            Err(format!("`{expression}` has the wrong types"))
        }
    }
}
