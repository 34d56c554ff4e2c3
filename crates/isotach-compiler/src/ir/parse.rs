//! Reads the text that [`print`](super::print) writes, so that a pass can be tested with no kernel.
//!
//! Blocks are marked by indentation, and `#` starts a comment line. Names and the texts of checks
//! are leaked, since the IR holds those of a compiled program.

use std::fmt::Debug;
use std::str::FromStr;

use super::fault::{Cause, Site};
use super::fold::{literal, ones};
use super::prim::{Binary, Compare, Rmw, Type, Unary};
use super::print::lower;
use super::{
    Access, Barrier, Block, Builtin, Check, Expression, Function, Leaf, Local, Memory, Operand,
    Origin, Place, Program, Reducer, Region, Slot, Statement, Value, intern,
};
use crate::table::ByNumber;

type Parsed<T> = Result<T, String>;

/// Tables have room for every value up to the highest, so its number is limited.
const MOST_VALUES: usize = 1 << 22;

const CAUSES: [Cause; 9] = [
    Cause::SubSlice,
    Cause::Stride,
    Cause::Overflow,
    Cause::RaggedRow,
    Cause::Neighbour,
    Cause::DivisionByZero,
    Cause::DivisionOverflow,
    Cause::Assertion,
    Cause::Scratch,
];

impl FromStr for Program {
    type Err = String;

    /// Parses a program and verifies it.
    fn from_str(text: &str) -> Parsed<Self> {
        let lines = text.lines().enumerate();
        let mut parser = Parser {
            lines: lines
                .filter(|(_, line)| !matches!(line.trim().chars().next(), None | Some('#')))
                .collect(),
            next: 0,
            rest: "",
            types: ByNumber::new(None),
            checks: Vec::new(),
        };
        let program = parser.program().map_err(|flaw| {
            let line = parser.lines.get(parser.next.saturating_sub(1));
            format!("line {}: {flaw}", line.map_or(1, |line| line.0 + 1))
        })?;
        program.verify().map(|()| program)
    }
}

struct Parser<'a> {
    /// The lines that say something, and their numbers.
    lines: Vec<(usize, &'a str)>,
    next: usize,
    /// What is left of the present line.
    rest: &'a str,
    /// The types of the present function's values.
    types: ByNumber<Option<Type>>,
    checks: Vec<Check>,
}

fn named<T: Debug + Copy>(all: &[T], word: &str) -> Option<T> {
    all.iter().copied().find(|one| lower(one) == word)
}

fn constant(word: &str) -> Option<Operand> {
    if let Ok(holds) = word.parse() {
        return Some(Operand::truth(holds));
    }
    let (number, ty) = word.rsplit_once('_').unwrap_or((word, "u64"));
    let ty = named(Type::ALL, ty)?;
    let bits = match (number.strip_prefix("NaN0x"), ty) {
        (Some(bits), _) => u64::from_str_radix(bits, 16).ok()?,
        (_, Type::F32) => number.parse::<f32>().ok()?.to_bits().into(),
        (_, Type::F64) => number.parse::<f64>().ok()?.to_bits(),
        _ => number.parse::<i128>().ok()? as u64 & ones(ty),
    };
    // An integer that its type cannot hold, or other bits than a NaN's, would be printed otherwise.
    let is_exact = match number.starts_with("NaN") {
        true => literal(ty, bits) == "NaN",
        false => ty.is_float() || literal(ty, bits) == number,
    };
    is_exact.then_some(Operand::Constant(ty, bits))
}

impl<'a> Parser<'a> {
    /// Goes on to the next line, if it is at this depth and starts with the text, which is skipped.
    fn line(&mut self, depth: usize, start: &str) -> bool {
        let Some((_, line)) = self.lines.get(self.next).filter(|_| self.rest.is_empty()) else {
            return false;
        };
        let text = line.trim_start();
        let is_found = line.len() - text.len() == 2 * depth && text.starts_with(start);
        if is_found {
            (self.next, self.rest) = (self.next + 1, text[start.len()..].trim());
        }
        is_found
    }

    fn skip(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.map_or(self.rest, str::trim_start);
        rest.is_some()
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        match self.skip(text) {
            true => Ok(()),
            false => Err(format!("expected `{text}` at `{}`", self.rest)),
        }
    }

    /// Reads `text`, and then whatever `read` does.
    fn after<T>(&mut self, text: &str, read: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(text)?;
        read(self)
    }

    fn word(&mut self) -> &'a str {
        let is_end = |c: char| !c.is_alphanumeric() && !"_.-#".contains(c);
        let (word, rest) = (self.rest).split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        word
    }

    fn number(&mut self) -> Parsed<usize> {
        let word = self.word();
        word.parse().map_err(|_| format!("`{word}` is no number"))
    }

    fn one_of<T: Debug + Copy>(&mut self, all: &[T]) -> Parsed<T> {
        let word = self.word();
        named(all, word).ok_or_else(|| format!("`{word}` is not known here"))
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.one_of(Type::ALL)
    }

    fn list<T>(&mut self, read: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut all = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with([')', '=']) {
            all.push(read(self)?);
            if !self.skip(",") {
                break;
            }
        }
        Ok(all)
    }

    fn declared(&mut self) -> Parsed<Value> {
        let (id, ty) = (self.after("v", Self::number)?, self.after(":", Self::ty)?);
        if id >= MOST_VALUES {
            return Err(format!("the number of v{id} is too high"));
        }
        self.types.set(id, Some(ty));
        Ok(Value { id, ty })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if self.skip("v") {
            let id = self.number()?;
            let ty = self.types.get(id).ok_or(format!("v{id} is not defined"))?;
            return Ok(Value { id, ty }.into());
        }
        let word = self.word();
        constant(word).ok_or_else(|| format!("`{word}` is no operand"))
    }

    fn next_operand(&mut self) -> Parsed<Operand> {
        self.after(",", Self::operand)
    }

    /// Reads a slot, after its `l`.
    fn slot(&mut self) -> Parsed<Slot> {
        let mut slot = Slot::whole(self.number()?);
        if self.skip("[") {
            if !self.rest.starts_with('v') {
                slot.first = self.number()?;
            }
            if self.skip("+") || self.rest.starts_with('v') {
                slot.index = self.operand()?;
            }
            self.expect("]")?;
        }
        Ok(slot)
    }

    /// Reads a place, after its `m`.
    fn place(&mut self) -> Parsed<Place> {
        let place = Place {
            memory: self.number()?,
            element: self.after("[", Self::operand)?,
            size: self.after("*", Self::number)?,
            leaf: self.after("+", Self::number)?,
        };
        self.expect("]").map(|()| place)
    }

    /// Whether a letter and a digit come next. The letter is then skipped.
    fn numbered(&mut self, letter: &str) -> bool {
        let rest = self.rest.strip_prefix(letter);
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) && self.skip(letter)
    }

    fn expression(&mut self, ty: Type) -> Parsed<Expression> {
        if self.numbered("l") {
            return self.slot().map(Expression::Get);
        } else if self.numbered("m") {
            return self.place().map(|place| Expression::Load(ty, place));
        }
        Ok(match self.word() {
            "lane" => Expression::Lane,
            "builtin" => Expression::Builtin(self.one_of(Builtin::ALL)?),
            "shuffle" => Expression::Shuffle(self.operand()?, self.next_operand()?),
            "word" => Expression::Word(self.number()?),
            "cast" => Expression::Cast(ty, self.operand()?),
            "reinterpret" => Expression::Reinterpret(ty, self.operand()?),
            "fused" => {
                Expression::Fused(self.operand()?, self.next_operand()?, self.next_operand()?)
            }
            "select" => {
                Expression::Select(self.operand()?, self.next_operand()?, self.next_operand()?)
            }
            "atomic" => Expression::Atomic(
                self.one_of(Rmw::ALL)?,
                self.after("m", Self::place)?,
                self.next_operand()?,
                self.next_operand()?,
            ),
            word => match (named(Binary::ALL, word), named(Compare::ALL, word)) {
                (Some(op), _) => Expression::Binary(op, self.operand()?, self.next_operand()?),
                (_, Some(op)) => Expression::Compare(op, self.operand()?, self.next_operand()?),
                _ => {
                    let op = named(Unary::ALL, word).ok_or(format!("`{word}` is no operation"))?;
                    Expression::Unary(op, self.operand()?)
                }
            },
        })
    }

    fn check(&mut self) -> Parsed<usize> {
        let cause = match self.skip("index") {
            true => Cause::Index {
                argument: None,
                axis: None,
            },
            false => self.one_of(&CAUSES)?,
        };
        self.expect("\"")?;
        let (text, rest) = self.rest.rsplit_once('"').ok_or("a text has no end")?;
        self.rest = rest;
        let site = Box::leak(Box::new(Site {
            file: "",
            line: 0,
            text: text.replace("\\\"", "\"").replace("\\\\", "\\").leak(),
        }));
        Ok(intern(&mut self.checks, Check { site, cause }))
    }

    /// Reads a reducer, after its `reduce`.
    fn reducer(&mut self) -> Parsed<Reducer> {
        self.expect("(")?;
        let leaves = self.list(|parser| {
            let (ty, offset) = (parser.ty()?, parser.after("at", Self::number)?);
            Ok(Leaf { offset, ty })
        })?;
        Ok(Reducer {
            leaves,
            size: self.after(") of", Self::number)?,
            identity: self.after("bytes from f", Self::number)?,
            join: self.after("by f", Self::number)?,
        })
    }

    fn block(&mut self, depth: usize) -> Parsed<Block> {
        let mut block = Vec::new();
        let is_end = |parser: &Self| {
            let next = parser.lines.get(parser.next);
            next.is_some_and(|line| line.1.trim_start().starts_with("give "))
        };
        while !is_end(self) && self.line(depth, "") {
            block.push(self.statement(depth)?);
        }
        match self.rest {
            "" => Ok(block),
            rest => Err(format!("`{rest}` is left over")),
        }
    }

    fn region(&mut self, parameters: Vec<Value>, depth: usize) -> Parsed<Region> {
        let body = self.block(depth)?;
        let results = match self.line(depth, "give ") {
            true => self.list(Self::operand)?,
            false => Vec::new(),
        };
        Ok(Region {
            parameters,
            body,
            results,
        })
    }

    /// Reads a statement that starts with the values that it defines.
    fn definition(&mut self, depth: usize) -> Parsed<Statement> {
        let results = self.list(Self::declared)?;
        self.expect("=")?;
        if self.numbered("f") {
            let (function, arguments) =
                (self.number()?, self.after("(", |p| p.list(Self::operand))?);
            self.expect(")")?;
            Ok(Statement::Call {
                function,
                arguments,
                results,
            })
        } else if self.skip("team reduce") {
            let (reducer, position) = (self.reducer()?, self.after(", for", Self::declared)?);
            Ok(Statement::TeamReduce {
                count: self.after("below", Self::operand)?,
                region: self.region(vec![position], depth + 1)?,
                reducer,
                results,
            })
        } else if self.skip("wide m") {
            Ok(Statement::LoadWide(self.place()?, results))
        } else if let [value] = results[..] {
            Ok(Statement::Let(value, self.expression(value.ty)?))
        } else {
            Err("an expression has one value".to_owned())
        }
    }

    fn statement(&mut self, depth: usize) -> Parsed<Statement> {
        if self.rest.starts_with(['v', '=']) {
            return self.definition(depth);
        } else if self.numbered("l") {
            return Ok(Statement::Set(
                self.slot()?,
                self.after("=", Self::operand)?,
            ));
        } else if self.numbered("m") {
            let (place, ty) = (self.place()?, self.after(":", Self::ty)?);
            return match self.after("=", Self::operand)? {
                value if value.ty() == ty => Ok(Statement::Store(place, value)),
                value => Err(format!("{value} has another type")),
            };
        }
        Ok(match self.word() {
            "if" => Statement::If {
                condition: self.operand()?,
                then: self.block(depth + 1)?,
                otherwise: match self.line(depth, "else") {
                    true => self.block(depth + 1)?,
                    false => Vec::new(),
                },
            },
            "unless" => Statement::If {
                condition: self.operand()?,
                then: Vec::new(),
                otherwise: self.block(depth + 1)?,
            },
            "block" => Statement::Block {
                label: self.after("b", Self::number)?,
                body: self.block(depth + 1)?,
            },
            "loop" => Statement::Loop {
                label: self.after("b", Self::number)?,
                body: self.block(depth + 1)?,
            },
            "break" => Statement::Break(self.after("b", Self::number)?),
            "check" => Statement::Check {
                holds: self.operand()?,
                check: self.after("or", Self::check)?,
                value: self.next_operand()?,
                limit: self.next_operand()?,
                more: Vec::new(),
            },
            "take" => Statement::Scratch {
                memory: self.after("m", Self::number)?,
                count: self.next_operand()?,
                check: self.after("or", Self::check)?,
            },
            "release" => Statement::Release(self.after("m", Self::number)?),
            "team" => {
                let indices = self.after("for", |parser| parser.list(Self::declared))?;
                Statement::TeamLoop {
                    extent: self.after("below", |parser| parser.list(Self::operand))?,
                    region: self.region(indices, depth + 1)?,
                }
            }
            word @ ("for" | "parallel") => Statement::For {
                counter: self.declared()?,
                from: self.after("from", Self::operand)?,
                to: self.after("to", Self::operand)?,
                step: if self.skip("by") {
                    self.number()? as u64
                } else {
                    1
                },
                is_parallel: word == "parallel",
                body: self.block(depth + 1)?,
            },
            "lanes" => Statement::Lanes {
                count: self.operand()?,
                width: self.after("of", Self::number)?,
                body: self.block(depth + 1)?,
            },
            "checkpoint" => Statement::Checkpoint(self.operand()?),
            "barrier" => Statement::Barrier(self.one_of(Barrier::ALL)?),
            "wide" => Statement::StoreWide(
                self.after("m", Self::place)?,
                self.after("=", |parser| parser.list(Self::operand))?,
            ),
            "guard" => Statement::Guard(self.operand()?),
            "accumulate" => Statement::Accumulate {
                sheet: self.after("m", Self::number)?,
                first: self.after("[", Self::operand)?,
                shift: self.after("] at", Self::operand)?,
                width: self.after("in", Self::operand)?,
                reducer: self.after(", reduce", Self::reducer)?,
                values: self.after(":", |parser| parser.list(Self::operand))?,
            },
            word => return Err(format!("`{word}` starts no statement")),
        })
    }

    /// Reads the number of a memory, a local or a function, which is its place in their list.
    fn ordinal(&mut self, expected: usize) -> Parsed<()> {
        match self.number()? {
            number if number == expected => Ok(()),
            number => Err(format!("number {number} stands in the place of {expected}")),
        }
    }

    fn memory(&mut self) -> Parsed<Memory> {
        self.expect(":")?;
        let access = self.one_of(&[Access::Read, Access::Write, Access::Atomic])?;
        let element = self.after(",", Self::number)?;
        self.expect("bytes each,")?;
        let origin = match self.word() {
            "buffer" => Origin::Buffer(self.after("at word", Self::number)?),
            "value" => Origin::Value(self.after("at word", Self::number)?),
            "scratch" => Origin::Scratch,
            "group" => Origin::Group(self.after("of", Self::number)?),
            "heap" => Origin::Heap(self.after("at word", Self::number)?),
            "status" => Origin::Status,
            "parameter" => Origin::Parameter(self.number()?),
            "table" => {
                self.expect("x")?;
                let digits = self.word();
                let byte = |k| u8::from_str_radix(digits.get(k..k + 2)?, 16).ok();
                let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
                Origin::Table(bytes.ok_or("a table is not in hexadecimal")?)
            }
            whose @ ("private" | "shared") => Origin::Frame {
                length: self.after("frame of", Self::number)?,
                is_private: whose == "private",
            },
            word => return Err(format!("`{word}` is no place for a memory")),
        };
        Ok(Memory {
            origin,
            access,
            element,
        })
    }

    fn local(&mut self) -> Parsed<Local> {
        self.expect(":")?;
        if !self.skip("[") {
            return self.ty().map(|ty| Local { ty, length: 1 });
        }
        let (ty, length) = (self.ty()?, self.after(";", Self::number)?);
        self.expect("]").map(|()| Local { ty, length })
    }

    fn function(&mut self, name: &str) -> Parsed<Function> {
        self.types = ByNumber::new(None);
        let parameters = self.after("(", |parser| parser.list(Self::declared))?;
        self.expect(")")?;
        let mut locals = Vec::new();
        while self.skip(if locals.is_empty() { "with l" } else { ", l" }) {
            self.ordinal(locals.len())?;
            locals.push(self.local()?);
        }
        Ok(Function {
            name: name.to_owned().leak(),
            locals,
            region: self.region(parameters, 1)?,
        })
    }

    fn program(&mut self) -> Parsed<Program> {
        if !self.line(0, "kernel") {
            return Err("a program starts with `kernel`".to_owned());
        }
        let (name, rank) = (self.word(), self.after(": rank", Self::number)?);
        let words = self.after(",", Self::number)?;
        self.expect("words")?;
        let (has_team, fast_math) = (self.skip(", team"), self.skip(", fast_math"));
        let needs_host = self.skip(", needs host");
        let (mut memories, mut functions) = (Vec::new(), Vec::new());
        while self.line(0, "m") {
            self.ordinal(memories.len())?;
            memories.push(self.memory()?);
        }
        let reducer = self.line(0, "reduce").then(|| self.reducer()).transpose()?;
        while self.line(0, "f") {
            self.ordinal(functions.len())?;
            let name = self.word();
            functions.push(self.function(name)?);
        }
        if !self.line(0, "item") {
            return Err("the item must come next".to_owned());
        }
        let item = self.function("item")?;
        if self.next < self.lines.len() || !self.rest.is_empty() {
            self.next += usize::from(self.rest.is_empty());
            return Err("this line has no place here".to_owned());
        }
        Ok(Program {
            name: name.to_owned().leak(),
            rank,
            has_team,
            fast_math,
            needs_host,
            words,
            memories,
            checks: std::mem::take(&mut self.checks),
            functions,
            item,
            reducer,
        })
    }
}
