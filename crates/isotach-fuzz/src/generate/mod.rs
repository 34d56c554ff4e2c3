//! Writes random kernels, as text that is valid Rust with and without Isotach's macros.
//!
//! Every loop is bounded, and every index and divisor is safe but for a few in some kernels.

mod expression;
mod idioms;
mod items;
mod numbers;
mod statement;
mod types;

use std::ops::Range;

use crate::run::{Floats, scrambled};
use types::{INTEGERS, Type};

/// A whole program, with a kernel for each seed.
pub fn program(seeds: Range<u64>) -> String {
    let modules: String = seeds.clone().map(items::module).collect();
    let cases: String = seeds.map(|seed| format!("seed_{seed}::CASE, ")).collect();
    format!(
        "#![allow(warnings, arithmetic_overflow, unconditional_panic)]
extern crate self as isotach;
pub use isotach_fuzz::isotach::*;

{modules}fn main() -> Result<std::process::ExitCode> {{
    isotach_fuzz::run::main(&[{cases}])
}}
"
    )
}

/// A variable, or an element of an output.
#[derive(Clone)]
struct Variable {
    text: String,
    ty: Type,
    is_mutable: bool,
    /// Whether a closure that is kept may capture it.
    never_changes: bool,
}

/// A slice that is only read.
#[derive(Clone)]
struct Slice {
    name: &'static str,
    element: Type,
    length: usize,
}

/// A function, a method of `Pair` or a closure.
#[derive(Clone)]
struct Callee {
    name: String,
    parameters: Vec<Type>,
    /// The type of a last parameter that is a `&mut`.
    changes: Option<Type>,
    takes_slice: Option<Type>,
    result: Type,
}

/// What the code that is being written may name and do.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    slices: Vec<Slice>,
    callees: Vec<Callee>,
    /// Indices that are below 200.
    counters: Vec<String>,
    /// The statements that jump out of here.
    jumps: Vec<String>,
    /// What a `return` gives, if there may be one. That of a function with no result is `None`.
    returns: Option<Option<Type>>,
    has_cells: bool,
}

struct Generator {
    state: u64,
    /// The expressions and statements that are left to spend.
    budget: i32,
    names: usize,
    floats: Floats,
    /// Whether it may write something that can fail.
    is_reckless: bool,
    /// A kernel keeps to a few types of number, so that its variables meet.
    numbers: Vec<Type>,
    pair: Option<Type>,
    scope: Scope,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut this = Self {
            state: scrambled(seed),
            budget: 0,
            names: 0,
            floats: Floats::Whole,
            is_reckless: false,
            numbers: Vec::new(),
            pair: None,
            scope: Scope::default(),
        };
        this.is_reckless = this.one_in(4);
        this.numbers = (0..3)
            .map(|_| Type::Integer(this.pick(&INTEGERS)))
            .collect();
        if this.one_in(2) {
            let float = Type::Float(this.pick(&["f32", "f64"]));
            this.numbers.push(float.clone());
            if this.one_in(2) {
                this.floats = Floats::Any;
                this.numbers.push(float);
            }
        }
        this
    }

    fn below(&mut self, count: usize) -> usize {
        self.state = self.state.wrapping_add(1);
        (scrambled(self.state) >> 8) as usize % count
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn pick_any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(choices))
    }

    /// Whether to leave out the guard of something that can fail.
    fn dares(&mut self) -> bool {
        self.is_reckless && self.one_in(5)
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn declare(&mut self, text: &str, ty: &Type, is_mutable: bool) {
        self.scope.variables.push(Variable {
            text: text.to_owned(),
            ty: ty.clone(),
            is_mutable,
            never_changes: !is_mutable,
        });
    }

    /// Declares a new variable that is not `mut`.
    fn bind(&mut self, ty: &Type) -> String {
        let name = self.name("v");
        self.declare(&name, ty, false);
        name
    }

    /// Writes code whose declarations end with it.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }

    /// Writes code that neither changes anything outside it nor jumps out, as the borrow checker
    /// asks of an index, a guard or a closure.
    fn pure<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            let scope = &mut this.scope;
            scope
                .variables
                .retain(|variable| !variable.text.starts_with("out["));
            scope
                .variables
                .iter_mut()
                .for_each(|variable| variable.is_mutable = false);
            (scope.jumps, scope.returns, scope.has_cells) = (Vec::new(), None, false);
            write(this)
        })
    }

    fn number(&mut self) -> Type {
        match self.below(12) {
            0 => Type::Integer(self.pick(&INTEGERS)),
            1 => types::INDEX,
            _ => self.pick(&self.numbers.clone()),
        }
    }

    fn integer(&mut self) -> Type {
        match self.number() {
            Type::Float(_) => Type::Integer("i32"),
            integer => integer,
        }
    }

    fn any_type(&mut self) -> Type {
        match (self.below(20), self.pair.clone()) {
            (0 | 1, _) => Type::Bool,
            (2, _) => Type::Kind,
            (3 | 4, _) => Type::Array(Box::new(self.number()), 1 + self.below(5)),
            (5, _) => Type::Tuple(vec![self.number(), self.any_type()]),
            (6, _) => Type::Option(Box::new(self.number())),
            (7, _) => Type::Array(Box::new(self.any_type()), 2),
            (8..=10, Some(pair)) => pair,
            (11, _) => Type::Choice,
            _ => self.number(),
        }
    }
}
