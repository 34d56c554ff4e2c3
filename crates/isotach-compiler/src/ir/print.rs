//! A program as text, and its hash.

use std::fmt::{self, Display, Formatter};

use super::fault::Cause;
use super::fold::literal;
use super::prim::Type;
use super::program::{
    Check, Expression, Function, Operand, Origin, Place, Program, Reducer, Region, Slot, Statement,
    Value,
};

/// A type's or an operation's name, in lower case.
pub fn lower(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

/// Items with commas between them.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

fn declared(values: &[Value]) -> String {
    list(
        values
            .iter()
            .map(|value| format!("v{}: {}", value.id, lower(value.ty))),
    )
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Value(value) => write!(f, "v{}", value.id),
            Self::Constant(ty, bits) => match literal(ty, bits).as_str() {
                "NaN" => write!(f, "NaN{bits:#x}_{}", lower(ty)),
                text if matches!(ty, Type::Bool | Type::U64) => f.write_str(text),
                text => write!(f, "{text}_{}", lower(ty)),
            },
        }
    }
}

impl Display for Slot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self {
            local,
            first,
            index,
        } = *self;
        match (first, index.bits()) {
            (0, Some(0)) => write!(f, "l{local}"),
            (_, Some(0)) => write!(f, "l{local}[{first}]"),
            (0, _) => write!(f, "l{local}[{index}]"),
            _ => write!(f, "l{local}[{first} + {index}]"),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self {
            memory,
            element,
            size,
            leaf,
        } = self;
        write!(f, "m{memory}[{element} * {size} + {leaf}]")
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Lane => f.write_str("lane"),
            Self::Builtin(builtin) => write!(f, "builtin {}", lower(builtin)),
            Self::Shuffle(a, lane) => write!(f, "shuffle {a}, {lane}"),
            Self::Word(word) => write!(f, "word {word}"),
            Self::Unary(op, a) => write!(f, "{} {a}", lower(op)),
            Self::Binary(op, a, b) => write!(f, "{} {a}, {b}", lower(op)),
            Self::Fused(a, b, c) => write!(f, "fused {a}, {b}, {c}"),
            Self::Compare(op, a, b) => write!(f, "{} {a}, {b}", lower(op)),
            Self::Cast(_, a) => write!(f, "cast {a}"),
            Self::Reinterpret(_, a) => write!(f, "reinterpret {a}"),
            Self::Select(c, a, b) => write!(f, "select {c}, {a}, {b}"),
            Self::Get(slot) => write!(f, "{slot}"),
            Self::Load(_, place) => write!(f, "{place}"),
            Self::Atomic(op, place, a, expected) => {
                write!(f, "atomic {} {place}, {a}, {expected}", lower(op))
            }
        }
    }
}

/// What fails, and not where, so that moving a kernel does not change its text.
impl Display for Check {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let cause = match self.cause {
            Cause::Index { .. } => "index".to_owned(),
            Cause::Message(_) => lower(Cause::Assertion),
            cause => lower(cause),
        };
        write!(f, "{cause} {:?}", self.site.text)
    }
}

impl Display for Reducer {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self {
            size,
            leaves,
            identity,
            join,
        } = self;
        let leaves = list(
            leaves
                .iter()
                .map(|leaf| format!("{} at {}", lower(leaf.ty), leaf.offset)),
        );
        write!(
            f,
            "reduce ({leaves}) of {size} bytes from f{identity} by f{join}"
        )
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let team = if self.has_team { ", team" } else { "" };
        let fast = if self.fast_math { ", fast_math" } else { "" };
        let host = if self.needs_host { ", needs host" } else { "" };
        writeln!(
            f,
            "kernel {}: rank {}, {} words{team}{fast}{host}",
            self.name, self.rank, self.words
        )?;
        for (number, memory) in self.memories.iter().enumerate() {
            write!(
                f,
                "m{number}: {}, {} bytes each, ",
                lower(memory.access),
                memory.element
            )?;
            match &memory.origin {
                Origin::Buffer(word) => writeln!(f, "buffer at word {word}"),
                Origin::Value(word) => writeln!(f, "value at word {word}"),
                Origin::Table(bytes) => {
                    f.write_str("table x")?;
                    bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                    writeln!(f)
                }
                Origin::Parameter(parameter) => writeln!(f, "parameter {parameter}"),
                Origin::Frame { length, is_private } => {
                    let whose = if *is_private { "private" } else { "shared" };
                    writeln!(f, "{whose} frame of {length}")
                }
                Origin::Scratch => writeln!(f, "scratch"),
                Origin::Group(length) => writeln!(f, "group of {length}"),
                Origin::Heap(word) => writeln!(f, "heap at word {word}"),
                Origin::Status => writeln!(f, "status"),
            }?;
        }
        self.reducer
            .iter()
            .try_for_each(|reducer| writeln!(f, "{reducer}"))?;
        let mut printer = Printer {
            f,
            checks: &self.checks,
            depth: 0,
        };
        for (number, function) in self.functions.iter().enumerate() {
            printer.function(&format!("f{number} {}", function.name), function)?;
        }
        printer.function("item", &self.item)
    }
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    checks: &'a [Check],
    depth: usize,
}

impl Printer<'_, '_> {
    fn line(&mut self, text: impl Display) -> fmt::Result {
        writeln!(self.f, "{:indent$}{text}", "", indent = 2 * self.depth)
    }

    fn function(&mut self, name: &str, function: &Function) -> fmt::Result {
        let locals = function
            .locals
            .iter()
            .enumerate()
            .map(|(number, local)| match local.length {
                1 => format!("l{number}: {}", lower(local.ty)),
                length => format!("l{number}: [{}; {length}]", lower(local.ty)),
            });
        let locals = if function.locals.is_empty() {
            String::new()
        } else {
            format!(" with {}", list(locals))
        };
        self.region(
            &format!("{name}({}){locals}", declared(&function.region.parameters)),
            &function.region,
        )
    }

    fn region(&mut self, head: &str, region: &Region) -> fmt::Result {
        self.block(head, &region.body)?;
        if !region.results.is_empty() {
            self.line(format_args!("  give {}", list(&region.results)))?;
        }
        Ok(())
    }

    fn block(&mut self, head: &str, block: &[Statement]) -> fmt::Result {
        self.line(head)?;
        self.depth += 1;
        block
            .iter()
            .try_for_each(|statement| self.statement(statement))?;
        self.depth -= 1;
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> fmt::Result {
        let (checks, defined) = (self.checks, declared(statement.defined()));
        let text = match statement {
            Statement::Let(_, expression) => format!("{defined} = {expression}"),
            Statement::Set(slot, value) => format!("{slot} = {value}"),
            Statement::Store(place, value) => format!("{place}: {} = {value}", lower(value.ty())),
            Statement::If {
                condition,
                then,
                otherwise,
            } if then.is_empty() => return self.block(&format!("unless {condition}"), otherwise),
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                self.block(&format!("if {condition}"), then)?;
                return if otherwise.is_empty() {
                    Ok(())
                } else {
                    self.block("else", otherwise)
                };
            }
            Statement::Block { label, body } => {
                return self.block(&format!("block b{label}"), body);
            }
            Statement::Loop { label, body } => return self.block(&format!("loop b{label}"), body),
            Statement::Break(label) => format!("break b{label}"),
            Statement::Check {
                holds,
                check,
                value,
                limit,
                more,
            } => {
                let numbers = list([value, limit].into_iter().chain(more));
                format!("check {holds} or {}, {numbers}", checks[*check])
            }
            Statement::Line(line) => format!("# {}:{}", line.file, line.number),
            Statement::Call {
                function,
                arguments,
                ..
            } => format!("{defined} = f{function}({})", list(arguments)),
            Statement::Scratch {
                memory,
                count,
                check,
            } => format!("take m{memory}, {count} or {}", checks[*check]),
            Statement::Release(memory) => format!("release m{memory}"),
            Statement::TeamLoop { extent, region } => {
                return self.region(
                    &format!(
                        "team for {} below {}",
                        declared(&region.parameters),
                        list(extent)
                    ),
                    region,
                );
            }
            Statement::TeamReduce {
                count,
                region,
                reducer,
                ..
            } => {
                return self.region(
                    &format!(
                        "{defined} = team {reducer}, for {} below {count}",
                        declared(&region.parameters)
                    ),
                    region,
                );
            }
            Statement::For {
                counter,
                from,
                to,
                step,
                is_parallel,
                body,
            } => {
                let kind = if *is_parallel { "parallel" } else { "for" };
                let by = if *step == 1 {
                    String::new()
                } else {
                    format!(" by {step}")
                };
                let counter = declared(&[*counter]);
                return self.block(&format!("{kind} {counter} from {from} to {to}{by}"), body);
            }
            Statement::Lanes { width, count, body } => {
                return self.block(&format!("lanes {count} of {width}"), body);
            }
            Statement::Checkpoint(position) => format!("checkpoint {position}"),
            Statement::Barrier(barrier) => format!("barrier {}", lower(barrier)),
            Statement::LoadWide(place, _) => format!("{defined} = wide {place}"),
            Statement::StoreWide(place, values) => format!("wide {place} = {}", list(values)),
            Statement::Guard(holds) => format!("guard {holds}"),
            Statement::Accumulate {
                sheet,
                first,
                shift,
                width,
                reducer,
                values,
            } => format!(
                "accumulate m{sheet}[{first}] at {shift} in {width}, {reducer}: {}",
                list(values)
            ),
        };
        self.line(text)
    }
}

/// The 64-bit FNV-1a hash, which unlike std's is the same in every build.
pub fn hash(bytes: &[u8]) -> u64 {
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix)
}

impl Program {
    /// A hash of what it does, which depends on no path, line, address or build profile.
    pub fn hash(&self) -> u64 {
        hash(self.to_string().as_bytes())
    }
}
