//! Whole functions, and the values of several leaves that pass between them.

use std::collections::BTreeSet;

use super::Emitter;
use super::body::Body;
use super::memory::access;
use super::spelling::bare;
use crate::gpu::convention::Target;
use crate::lang::prim::Type;
use isotach_compiler::ir::print::list;
use isotach_compiler::ir::visit::{can_fail, walk};
use isotach_compiler::ir::{Expression, Function, Operand, Origin, Statement, Value, intern};

/// The most numbers from value arguments that are read once for all of a thread's items.
const MOST_HOISTED: usize = 64;

/// The item's function, and what the entry must do before it calls that.
pub struct Item {
    /// The memories that the entry locates.
    pub memories: BTreeSet<usize>,
    /// The reads of arguments that it makes.
    pub hoisted: Vec<(Value, Expression)>,
    /// The arguments that follow the indices.
    pub arguments: Vec<String>,
    pub can_fail: bool,
}

/// A leaf of a tuple that has `count`.
pub fn field(tuple: &str, k: usize, count: usize) -> String {
    if count == 1 {
        tuple.to_owned()
    } else {
        format!("{tuple}.f{k}")
    }
}

fn memories_of(block: &[Statement]) -> BTreeSet<usize> {
    let mut memories = BTreeSet::new();
    walk(block, &mut |statement| {
        memories.extend(access(statement).map(|(place, _)| place.memory));
        if let Statement::Scratch { memory, .. } = statement {
            memories.insert(*memory);
        }
    });
    memories
}

impl Emitter<'_> {
    /// The type that holds some leaves. With none it is a word that is always 0.
    pub(super) fn tuple(&self, leaves: impl IntoIterator<Item = Type>) -> String {
        let leaves: Vec<Type> = leaves.into_iter().collect();
        if leaves.len() <= 1 {
            return self.ty(leaves.first().copied().unwrap_or(Type::U32));
        }
        let name = format!(
            "{}_tuple{}",
            self.request.symbol,
            intern(&mut self.tuples.borrow_mut(), leaves.clone())
        );
        if self.is_new(&name) {
            self.declare(
                &self.structure(
                    &name,
                    leaves
                        .iter()
                        .enumerate()
                        .map(|(k, &ty)| (format!("f{k}"), ty)),
                ),
            );
        }
        name
    }

    /// Gathers leaves into a tuple, and gives its name.
    pub(super) fn pack(&mut self, leaves: &[(Type, String)]) -> String {
        if let [(_, only)] = leaves {
            return only.clone();
        }
        let name = self.fresh("tuple");
        self.line(format!(
            "var {name}: {};",
            self.tuple(leaves.iter().map(|&(ty, _)| ty))
        ));
        for (k, (_, leaf)) in leaves.iter().enumerate() {
            self.line(format!(
                "{} = {};",
                field(&name, k, leaves.len()),
                bare(leaf)
            ));
        }
        name
    }

    pub(super) fn pack_operands(&mut self, operands: &[Operand]) -> String {
        self.pack(
            &operands
                .iter()
                .map(|&operand| (operand.ty(), self.operand(operand)))
                .collect::<Vec<_>>(),
        )
    }

    /// Evaluates a tuple, and makes its leaves these values.
    pub(super) fn unpack(&mut self, values: &[Value], tuple: &str) {
        if let [only] = values {
            return self.define(*only, tuple);
        }
        let name = self.fresh("tuple");
        self.line(format!(
            "let {name}: {} = {tuple};",
            self.tuple(values.iter().map(|value| value.ty))
        ));
        self.body.names.extend(
            values
                .iter()
                .enumerate()
                .map(|(k, value)| (value.id, field(&name, k, values.len()))),
        );
    }

    pub(super) fn has_tables(&self) -> bool {
        !self.memories.tables.is_empty()
    }

    /// The type of the variable that says where the tables are.
    pub(super) fn tables_type(&self) -> String {
        if self.is_wgsl() {
            "u32".to_owned()
        } else {
            format!("{}const u8*", self.global())
        }
    }

    /// What every function takes last, as parameters or, given a pointer to a fault, as arguments.
    fn context(
        &self,
        function: &Function,
        fault: Option<&str>,
    ) -> impl Iterator<Item = String> + use<> {
        let tables = self.has_tables().then(|| {
            if fault.is_some() {
                "tables".to_owned()
            } else {
                format!("tables: {}", self.tables_type())
            }
        });
        let fails = can_fail(&function.region.body, &self.program.functions);
        tables
            .into_iter()
            .chain(fails.then(|| fault.map_or_else(|| self.fault_parameter(), str::to_owned)))
    }

    /// Writes a function, given the statements of its body that are left to it. `parameters` is
    /// asked last, when all that the body needs is known.
    fn write_function(
        &mut self,
        name: &str,
        function: &Function,
        statements: &[Statement],
        mut body: Body,
        parameters: impl FnOnce(&Self) -> Vec<String>,
    ) {
        let (results, is_item) = (&function.region.results, name == self.item_name());
        let result = (!is_item || self.program.reducer.is_some())
            .then(|| self.tuple(results.iter().map(|result| result.ty())));
        body.failed_result = if result.is_some() { " nothing" } else { "" };
        let caller = std::mem::replace(&mut self.body, body);
        if let Some(result) = result
            .as_ref()
            .filter(|_| can_fail(statements, &self.program.functions))
        {
            self.line(format!("var nothing: {result};"));
        }
        for memory in memories_of(statements) {
            match self.program.memories[memory].origin {
                Origin::Table(_) | Origin::Scratch => self.locate(memory),
                // Without this, a pointer that was read from memory is taken to be of any kind.
                Origin::Buffer(_) if self.target() == Target::Cuda => {
                    self.line(format!(
                        "__builtin_assume(__isGlobal((const void*){}));",
                        self.memory_name(memory)
                    ));
                }
                _ => {}
            }
        }
        for (number, local) in function
            .locals
            .iter()
            .enumerate()
            .filter(|(_, local)| local.length > 1)
        {
            self.body.declared.insert(number);
            self.line(format!(
                "var l{number}: array<{}, {}>;",
                self.ty(local.ty),
                local.length
            ));
        }
        self.start_scratch(statements);
        if is_item && self.program.has_team && !self.is_serial {
            self.start_team(statements);
        }
        self.closed_block(statements);
        if result.is_some() {
            let value = self.pack_operands(results);
            self.line(format!("return {};", bare(&value)));
        }
        let parameters = list(
            parameters(self)
                .into_iter()
                .chain(self.context(function, None)),
        );
        let result = result.map_or_else(String::new, |result| format!(" -> {result}"));
        self.declare(&format!(
            "fn {name}({parameters}){result} {{\n{}}}",
            self.written()
        ));
        self.body = caller;
    }

    fn parameter(&self, value: Value) -> String {
        format!("{}: {}", self.name(value), self.ty(value.ty))
    }

    /// A call of one of the program's functions.
    pub(super) fn call(&mut self, number: usize, arguments: Vec<String>, fault: &str) -> String {
        let function = &self.program.functions[number];
        let stem: String = function
            .name
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect();
        let name = format!("{}_{stem}_{number}", self.request.symbol);
        if self.is_new(&name) {
            let parameters = |this: &Self| {
                function
                    .region
                    .parameters
                    .iter()
                    .map(|&value| this.parameter(value))
                    .collect()
            };
            self.write_function(
                &name,
                function,
                &function.region.body,
                Body::of(function),
                parameters,
            );
        }
        format!(
            "{name}({})",
            list(
                arguments
                    .into_iter()
                    .chain(self.context(function, Some(fault)))
            )
        )
    }

    /// A call of a reducer's join, with two tuples.
    pub(super) fn call_join(
        &mut self,
        number: usize,
        [left, right]: [&str; 2],
        fault: &str,
    ) -> String {
        let function = &self.program.functions[number];
        let name = format!("{}_join{number}", self.request.symbol);
        if self.is_new(&name) {
            let (mut body, count) = (Body::of(function), function.region.results.len());
            for (k, value) in function.region.parameters.iter().enumerate() {
                body.names.insert(
                    value.id,
                    field(["left", "right"][k / count], k % count, count),
                );
            }
            let ty = self.tuple(function.region.results.iter().map(|result| result.ty()));
            self.write_function(&name, function, &function.region.body, body, |_| {
                vec![format!("left: {ty}"), format!("right: {ty}")]
            });
        }
        format!(
            "{name}({})",
            list(
                [left, right]
                    .map(str::to_owned)
                    .into_iter()
                    .chain(self.context(function, Some(fault)))
            )
        )
    }

    pub(super) fn item_name(&self) -> String {
        format!("{}_item", self.request.symbol)
    }

    /// Writes the item's function.
    pub(super) fn item(&mut self) -> Item {
        let (program, function) = (self.program, &self.program.item);
        let (mut hoisted, mut rest, mut values) = (Vec::new(), Vec::new(), 0);
        for statement in &function.region.body {
            match *statement {
                Statement::Let(value, expression @ Expression::Word(_)) => {
                    hoisted.push((value, expression))
                }
                Statement::Let(value, expression @ Expression::Load(_, place))
                    if matches!(program.memories[place.memory].origin, Origin::Value(_))
                        && place.element.bits() == Some(0)
                        && values < MOST_HOISTED =>
                {
                    values += 1;
                    hoisted.push((value, expression));
                }
                _ => rest.push(statement.clone()),
            }
        }
        let is_argument = |memory: &usize| {
            matches!(
                program.memories[*memory].origin,
                Origin::Buffer(_) | Origin::Value(_)
            )
        };
        let passed: Vec<usize> = memories_of(&rest).into_iter().filter(is_argument).collect();
        let mut body = Body::of(function);
        body.names.extend(
            function
                .region
                .parameters
                .iter()
                .enumerate()
                .map(|(axis, index)| (index.id, format!("i{axis}"))),
        );
        self.write_function(&self.item_name(), function, &rest, body, |this| {
            let values = function
                .region
                .parameters
                .iter()
                .chain(hoisted.iter().map(|(value, _)| value));
            let memories = passed.iter().map(|&memory| this.memory_parameter(memory));
            values
                .map(|&value| this.parameter(value))
                .chain(memories)
                .chain(
                    this.team_parameters()
                        .map(|(name, ty)| format!("{name}: {ty}")),
                )
                .collect()
        });
        let arguments = (hoisted.iter().map(|&(value, _)| self.name(value)))
            .chain(passed.iter().map(|&memory| self.memory_name(memory)))
            .chain(self.team_parameters().map(|(name, _)| name))
            .chain(self.context(function, Some("&fault")))
            .collect();
        let memories = memories_of(&function.region.body)
            .into_iter()
            .filter(is_argument)
            .collect();
        Item {
            memories,
            hoisted,
            arguments,
            can_fail: can_fail(&rest, &program.functions),
        }
    }
}
