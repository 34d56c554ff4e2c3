//! A kernel with its helpers, and the code that runs it both ways.

use super::types::{INDEX, Type, WORD};
use super::{Callee, Generator, Scope, Slice};
use crate::run::{COLUMNS, LENGTH, SHAPE};

const REDUCERS: [&str; 4] = ["Sum", "Min", "Max", "BitXor"];
/// Marks the lines that plain Rust goes without.
const ATTRIBUTES: [&str; 2] = ["#[portable]", "#[kernel"];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Line,
    Grid,
    Team,
}

/// What the code that calls a kernel needs to know.
struct Signature {
    form: Form,
    /// The elements of `a`, `b` and `out`.
    elements: [Type; 3],
    reducer: Option<&'static str>,
}

impl Generator {
    fn declare_pair(&mut self) -> String {
        let (first, second) = (self.number(), self.any_type());
        let text = format!(
            "#[portable]\n#[derive(Clone, Copy, PartialEq)]\nstruct Pair {{ first: {first}, second: {second} }}\n"
        );
        self.pair = Some(Type::Struct(
            "Pair",
            vec![("first", first), ("second", second)],
        ));
        text
    }

    /// A function or a method, which later code may call.
    fn helper(&mut self, element: &Type) -> String {
        let callee = Callee {
            name: self.name("helper"),
            parameters: (0..1 + self.below(2)).map(|_| self.any_type()).collect(),
            changes: self.one_in(3).then(|| self.number()),
            takes_slice: self.one_in(4).then(|| element.clone()),
            result: if self.one_in(3) {
                self.any_type()
            } else {
                self.number()
            },
        };
        let is_method = Some(&callee.parameters[0]) == self.pair.as_ref();
        let text = self.scoped(|this| {
            let mut parameters = Vec::new();
            for ty in &callee.parameters {
                let name = if is_method && parameters.is_empty() {
                    "self".to_owned()
                } else {
                    this.name("v")
                };
                this.declare(&name, ty, true);
                parameters.push(
                    format!("mut {name}")
                        + &if name == "self" {
                            String::new()
                        } else {
                            format!(": {ty}")
                        },
                );
            }
            if let Some(element) = callee.takes_slice.clone() {
                parameters.push(format!("slice: &[{element}]"));
                this.scope.slices.push(Slice {
                    name: "slice",
                    element,
                    length: LENGTH,
                });
            }
            if let Some(ty) = &callee.changes {
                parameters.push(format!("changed: &mut {ty}"));
                this.declare("(*changed)", ty, true);
            }
            (this.scope.returns, this.budget) = (Some(Some(callee.result.clone())), 10);
            let body: String = (0..this.below(3)).map(|_| this.statement()).collect();
            this.budget += 6;
            let (name, result) = (&callee.name, &callee.result);
            format!(
                "fn {name}({}) -> {result} {{\n{body}{}\n}}\n",
                parameters.join(", "),
                this.expression(result)
            )
        });
        let name = format!("{}{}", if is_method { "." } else { "" }, callee.name);
        self.scope.callees.push(Callee { name, ..callee });
        match is_method {
            true => format!("#[portable]\nimpl Pair {{\n{text}}}\n"),
            false => format!("#[portable]\n{text}"),
        }
    }

    /// The body of a team's closure, which may change only what it declares and `owned`.
    fn in_parallel(&mut self, owned: Option<(&str, &Type)>, result: Option<&Type>) -> String {
        let has_cells = self.scope.has_cells;
        self.pure(|this| {
            this.budget += 8;
            this.scope.has_cells = has_cells;
            this.scope.counters.push("j".to_owned());
            this.declare("j", &INDEX, false);
            let first = if this.one_in(2) {
                this.statement()
            } else {
                String::new()
            };
            let last = match (owned, result) {
                (Some((place, ty)), _) => {
                    this.scope
                        .slices
                        .retain(|slice| !place.starts_with(slice.name));
                    format!("{place} = {};", this.expression(ty))
                }
                (_, Some(ty)) => this.expression(ty),
                _ => String::new(),
            };
            format!("{{\n{first}{last}\n}}")
        })
    }

    /// Something that a whole team does.
    fn collective(&mut self, output: &Type) -> String {
        let (ty, reducer) = (self.integer(), self.pick(&REDUCERS));
        let count = match self.below(3) {
            0 => COLUMNS.to_string(),
            1 => "n".to_owned(),
            _ => self.index(COLUMNS),
        };
        let shared = self
            .scope
            .slices
            .iter()
            .find(|slice| slice.name == "shared")
            .cloned();
        let text = match (self.below(5), shared) {
            (0, Some(shared)) => self.scoped(|this| {
                this.scope.slices.retain(|slice| slice.name != "shared");
                let body = this.in_parallel(Some(("shared[j]", &shared.element)), None);
                format!("team.for_each({count}, |j| {body});\n")
            }),
            (0 | 1, _) => format!(
                "team.for_each({count}, |j| {});\n",
                self.in_parallel(Some(("out[[i, j]]", output)), None)
            ),
            (2, _) if matches!(output, Type::Integer(_)) => {
                let value = self.pure(|this| this.in_parallel(None, Some(&ty)));
                format!(
                    "seen += team.scan({reducer}, {count}, |j| {value}, |j, before| out[[i, j]] = before as {output}) as u32;\n"
                )
            }
            _ => format!(
                "seen += team.reduce({reducer}, {count}, |j| {}) as u32;\n",
                self.in_parallel(None, Some(&ty))
            ),
        };
        match self.below(6) {
            0 => format!("if {} {{\n{text}}}\n", self.condition()),
            1 => format!("for _ in 0..{} {{\n{text}}}\n", self.index(3)),
            _ => text,
        }
    }

    fn kernel(
        &mut self,
        Signature {
            form,
            elements: [a, b, output],
            reducer,
        }: &Signature,
    ) -> String {
        let (indices, counters, out, own) = match form {
            Form::Line => ("i: usize", &["i"][..], format!("[{output}]"), "[i]"),
            Form::Grid => (
                "[i, j]: [usize; 2]",
                &["i", "j", "j"][..],
                format!("View<{output}, 2>"),
                "[[i, j]]",
            ),
            Form::Team => (
                "i: usize, team: Team",
                &["i"][..],
                format!("View<{output}, 2>"),
                "[i]",
            ),
        };
        let slices = [("a", a), ("b", b)].map(|(name, element)| Slice {
            name,
            element: element.clone(),
            length: LENGTH,
        });
        self.scope = Scope {
            slices: slices.to_vec(),
            counters: counters.iter().map(|&counter| counter.to_owned()).collect(),
            returns: Some(reducer.map(|_| WORD)).filter(|_| self.one_in(2)),
            has_cells: self.one_in(2),
            ..self.scope.clone()
        };
        counters
            .iter()
            .chain(&["n"])
            .for_each(|name| self.declare(name, &INDEX, false));
        if *form != Form::Team && self.one_in(2) {
            self.declare(&format!("out{own}"), output, true);
        }
        self.declare("seen", &WORD, true);
        self.budget = 4;
        let helpers = self.scope.callees.clone();
        let mut body = format!("let mut seen = 0u32;\n{}", self.declaration());
        if *form == Form::Team && self.one_in(2) {
            let element = self.number();
            body += &format!(
                "let mut shared = team.scratch({COLUMNS}, {});\n",
                self.expression(&element)
            );
            self.scope.slices.push(Slice {
                name: "shared",
                element,
                length: COLUMNS,
            });
        }
        for _ in 0..1 + self.below(2) {
            self.budget = self.budget.min(0) / 2 + 12;
            body += &match *form == Form::Team && !self.one_in(3) {
                true => self.collective(output),
                false => self.statement(),
            };
        }
        for callee in helpers {
            self.budget = 3;
            body += &self.observed_call(&callee).unwrap_or_default();
        }
        self.budget = 5;
        if *form != Form::Team {
            let (place, ty) = self.descend(format!("out{own}"), output, &|_| true);
            body += &format!("{place} = {};\n", self.expression(&ty));
        }
        let (attribute, result, end) = match reducer {
            Some(reducer) => (format!("(reduce = {reducer})"), " -> u32", "seen\n"),
            None => (String::new(), "", ""),
        };
        let digests = if *form == Form::Grid {
            "View<u32, 2>"
        } else {
            "[u32]"
        };
        format!(
            "#[kernel{attribute}]
pub fn random({indices}, n: usize, a: &[{a}], b: &[{b}], cells: &[Atomic<u32>], out: &mut {out}, digests: &mut {digests}){result} {{
{body}{}digests{own} = seen;\n{end}}}\n",
            self.digest()
        )
    }
}

/// The functions of a `Case`.
fn callers(
    Signature {
        form,
        elements: [a, b, output],
        reducer,
    }: &Signature,
) -> String {
    let (index, columns, range) = match form {
        Form::Line => ("i", 1, "run.rows.clone()"),
        Form::Grid => ("[i, j]", COLUMNS, "[run.rows.clone(), 0..COLUMNS]"),
        Form::Team => ("i, plain::Team", 1, "run.rows.clone()"),
    };
    let outputs = [
        ("out", *form != Form::Line),
        ("digests", *form == Form::Grid),
    ];
    let [out, digests] = outputs
        .map(|(name, is_view)| format!("&mut {name}{}", if is_view { "" } else { ".elements" }));
    let [out_buffer, digests_buffer] = outputs.map(|(name, is_view)| {
        format!(
            "&mut {name}{}",
            if is_view { ".reshape_mut(SHAPE)?" } else { "" }
        )
    });
    let (identity, join, total) = match reducer {
        Some(reducer) => (
            format!("<plain::{reducer} as plain::Reducer<u32>>::IDENTITY"),
            format!("total = <plain::{reducer} as plain::Reducer<u32>>::join(total, value);"),
            ", run.total(value)",
        ),
        None => ("0u32".to_owned(), String::new(), ""),
    };
    format!(
        "fn in_plain_rust(run: &Run) -> Vec<Numbers> {{
let (a, b, mut total) = (run.data::<{a}>(0, LENGTH), run.data::<{b}>(1, LENGTH), {identity});
let (mut out, mut digests, cells) = (run.view::<{output}>(2), run.view::<u32>(3), run.cells());
for i in run.rows.clone() {{
for j in 0..{columns}usize {{
run.item.set([i, j]);
let value = unmarked::random({index}, run.uniform, &a, &b, &cells, {out}, {digests});
{join}
}}
}}
vec![run.numbers(&out.elements), run.numbers(&digests.elements), run.counted(cells), run.numbers(&[total])]
}}
fn launch(run: &Run, stream: &isotach::Stream) -> isotach::Result<Vec<Reading>> {{
let (a, b) = (run.buffer::<{a}>(0, LENGTH, stream)?, run.buffer::<{b}>(1, LENGTH, stream)?);
let (mut out, mut digests) = (run.buffer::<{output}>(2, OUTPUTS, stream)?, run.buffer::<u32>(3, OUTPUTS, stream)?);
let mut cells = stream.zeros::<u32>(CELLS)?;
let value = marked::random(stream, {range}, run.uniform, &a, &b, &mut cells, {out_buffer}, {digests_buffer})?;
Ok(vec![run.reading(out), run.reading(digests), run.reading(cells){total}])
}}
"
    )
}

/// Indents each line by the braces that are open.
fn indented(text: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        let own = depth - usize::from(line.starts_with('}'));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{}{line}\n", "    ".repeat(own))
    };
    text.lines().map(indent).collect()
}

/// A module with the kernel of a seed, its copy in plain Rust, and their `CASE`.
pub fn module(seed: u64) -> String {
    let mut generator = Generator::new(seed);
    let elements = [(); 3].map(|()| match generator.below(12) {
        0 | 1 => Type::record(),
        2 => Type::Bool,
        _ => generator.number(),
    });
    let form = generator.pick(&[Form::Line, Form::Line, Form::Line, Form::Grid, Form::Team]);
    let reducer = generator.one_in(5).then(|| generator.pick(&REDUCERS));
    let mut items = if generator.one_in(3) {
        generator.declare_pair()
    } else {
        String::new()
    };
    for _ in 0..generator.pick(&[0, 0, 0, 0, 1, 1, 2]) {
        items += &generator.helper(&elements[0]);
    }
    let signature = Signature {
        form,
        elements,
        reducer,
    };
    items += &generator.kernel(&signature);
    let is_plain = |line: &&str| !ATTRIBUTES.iter().any(|mark| line.starts_with(mark));
    let plain: String = items
        .lines()
        .filter(is_plain)
        .flat_map(|line| [line, "\n"])
        .collect();
    let rows = match form {
        Form::Line => generator.pick(&[0..150, 0..150, 3..150, 0..128]),
        Form::Grid => generator.pick(&[0..3, 1..4]),
        Form::Team => 0..SHAPE[0],
    };
    indented(&format!(
        "mod seed_{seed} {{
use isotach_fuzz::{{plain, run::*}};
mod marked {{\nuse isotach::prelude::*;\nuse super::{{Choice, Kind, Record}};\n{items}}}
mod unmarked {{\nuse super::plain::*;\nuse super::{{Choice, Kind, Record}};\n{plain}}}
{}pub const CASE: Case = Case {{ seed: {seed}, floats: Floats::{:?}, has_team: {}, rows: {rows:?}, plain: in_plain_rust, launch }};
}}\n\n",
        callers(&signature),
        generator.floats,
        form == Form::Team,
    ))
}
