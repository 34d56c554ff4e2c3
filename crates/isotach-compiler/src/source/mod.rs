//! Prints a thread's IR in a device's language. Each language is a [`Dialect`], which is only a table.
//!
//! # Parameters
//!
//! ```text
//! CUDA    SYMBOL(const u64* arguments, u32 at, u32* status, u8* heap)
//! OpenCL  SYMBOL(const u64* arguments, u32 at, u32* status, u8* heap, u8* buffer0, …)
//! HIP     as CUDA
//! Metal   as OpenCL, with those four at the bindings 27 to 30, and `bufferK` at K
//! WGSL    var<immediate> at: u32;
//!         @group(0) @binding(0) var<storage, read> arguments: …;
//!         @group(0) @binding(1) var<storage, read_write> status: …;
//!         @group(0) @binding(2) var<storage, read_write> heap: …;
//!         @group(1) @binding(k) var<storage, read_write> buffer_k: …;
//! ```
//!
//! A step's [words](crate::threads::convention) begin at `arguments[at]`. A slice's or view's first
//! word is its address on CUDA and HIP. Elsewhere it is the offset in bytes, a multiple of the element's size,
//! into the buffer that [`Source::buffers`] asked for. Buffers are bound whole, and one may be bound
//! several times, which is why WGSL declares all of them `read_write`. Every binding's size is a
//! multiple of 64 bytes.

mod cells;
mod dialect;
mod dialects;
mod memories;
mod numbers;
mod pointers;
mod statements;

use std::cell::{Cell, RefCell};

use self::cells::Binding;
pub use self::dialect::{Addressing, Dialect, Pointers, Syntax, fill};
pub use self::dialects::{CUDA, HIP, METAL, OPENCL, WGSL};
use self::memories::Memories;
use self::statements::Body;
use crate::ir::prim::Type;
use crate::ir::print::list;
use crate::ir::{Function, Origin, Program};
use crate::threads::called;

/// What the three numbers of a thread's place in the grid are called.
const BUILTINS: [&str; 3] = ["t", "group", "groups"];

/// An entry point's text, and what it needs.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// A whole translation unit. C sources may also be compiled end to end, so each name at their
    /// top level begins with the symbol or is inside an `#ifndef` guard.
    pub text: String,
    /// For each of `buffer0` and the rest, the step's word that holds its offset.
    pub buffers: Vec<usize>,
    /// The bytes of all the constant tables that it reads.
    pub tables: Vec<u8>,
    /// The bytes of local memory that its launch must give it, beside those that it declares.
    pub dynamic_bytes: usize,
    /// Whether it uses atomics of 64 bits.
    pub uses_atomics_64: bool,
}

/// A parameter of the function that has a thread's code: its name, its type, and what it is given.
type Parameter = (String, String, String);

/// Prints what [`lower`](crate::threads::lower) has made, as an entry point for groups of this size.
pub fn print(program: &Program, symbol: &str, group_size: usize, dialect: &Dialect) -> Source {
    let functions = called(program);
    let mut printer = Printer {
        program,
        dialect,
        symbol,
        memories: Memories::of(program, &functions),
        body: Body::default(),
        helpers: RefCell::default(),
        bindings: RefCell::default(),
        uses_f64: Cell::new(false),
        uses_atomics_64: Cell::new(false),
    };
    let mut parts = Vec::from_iter(functions.into_iter().map(|number| printer.function(number)));
    let (entry, dynamic_bytes) = printer.entry(group_size);
    parts.push(entry);
    let module = match dialect.memory {
        Addressing::Pointers(_) => String::new(),
        Addressing::Cells => printer.module_variables(),
    };
    let (uses_f64, uses_atomics_64) = (printer.uses_f64.get(), printer.uses_atomics_64.get());
    let title = format!("// Kernel `{}`, translated by Isotach.", program.name);
    let start = [
        title.as_str(),
        dialect.contraction[usize::from(program.fast_math)],
        dialect.prelude,
        if uses_f64 { dialect.f64_prelude } else { "" },
        if uses_atomics_64 {
            dialect.atomics_64_prelude
        } else {
            ""
        },
        &module,
    ];
    let helpers = printer.helpers.take();
    let all = (start.into_iter())
        .chain(helpers.iter().map(|(_, text)| text.as_str()))
        .chain(parts.iter().map(String::as_str));
    let word = |binding: Binding| match program.memories[binding.memory].origin {
        Origin::Buffer(word) => word,
        _ => unreachable!("only a buffer is bound"),
    };
    Source {
        text: Vec::from_iter(all.filter(|part| !part.is_empty())).join("\n\n") + "\n",
        buffers: printer.bindings.take().into_iter().map(word).collect(),
        tables: printer.memories.tables,
        dynamic_bytes,
        uses_atomics_64,
    }
}

/// Prints one entry point. Expressions are built through `&self`, and note what they need.
struct Printer<'a> {
    program: &'a Program,
    dialect: &'a Dialect,
    symbol: &'a str,
    memories: Memories,
    /// The function that is being printed.
    body: Body,
    /// The names and the texts of the small declarations that it has needed so far.
    helpers: RefCell<Vec<(String, String)>>,
    /// The buffers that it takes.
    bindings: RefCell<Vec<Binding>>,
    uses_f64: Cell<bool>,
    uses_atomics_64: Cell<bool>,
}

impl Printer<'_> {
    /// Declares something once, and gives its name, which `write` is given too.
    fn declare(&self, stem: &str, write: impl FnOnce(&str) -> String) -> String {
        let name = format!("{}_{stem}", self.symbol);
        if self
            .helpers
            .borrow()
            .iter()
            .all(|(other, _)| *other != name)
        {
            let text = write(&name);
            self.helpers.borrow_mut().push((name.clone(), text));
        }
        name
    }

    /// Declares a function of numbers once, given the lines of its body.
    fn helper(
        &self,
        stem: &str,
        parameters: &[(&str, Type)],
        result: Type,
        lines: &[&str],
    ) -> String {
        self.declare(stem, |name| {
            let syntax = &self.dialect.syntax;
            let parameters = list(
                parameters
                    .iter()
                    .map(|(name, ty)| fill(syntax.parameter, &[name, &self.ty(*ty)])),
            );
            let head = fill(syntax.function, &[&name, &parameters, &self.ty(result)]);
            format!("{head} {{\n    {}\n}}", lines.join("\n    "))
        })
    }

    fn function_name(&self, number: usize) -> String {
        let letters = self.program.functions[number].name.chars();
        let stem: String = letters.filter(char::is_ascii_alphanumeric).collect();
        format!("{}_{stem}_{number}", self.symbol)
    }

    /// The type of what a function gives.
    fn result_type(&self, number: usize) -> String {
        let (results, syntax) = (
            &self.program.functions[number].region.results,
            &self.dialect.syntax,
        );
        if let [only] = results[..] {
            return self.ty(only.ty());
        }
        self.declare(&format!("results_{number}"), |name| {
            let field = |(k, result): (usize, &crate::ir::Operand)| {
                fill(syntax.field, &[&format!("f{k}"), &self.ty(result.ty())])
            };
            let fields = Vec::from_iter(results.iter().enumerate().map(field)).join("\n    ");
            let [first, last] = syntax.structure.map(|line| fill(line, &[&name]));
            format!("{first}\n    {fields}\n{last}")
        })
    }

    /// What says where the tables are, which every function takes last if there are any.
    fn tables(&self) -> Option<Parameter> {
        let place = self.word(crate::threads::convention::header::TABLES);
        let (ty, value) = match &self.dialect.memory {
            Addressing::Pointers(pointers) => (
                format!("{}const u8*", pointers.global),
                format!("heap + {place}"),
            ),
            Addressing::Cells => ("u32".to_owned(), format!("u32({place})")),
        };
        (!self.memories.tables.is_empty()).then(|| ("tables".to_owned(), ty, value))
    }

    /// A word of the step.
    fn word(&self, word: usize) -> String {
        format!("arguments[at + {word}u]")
    }

    fn parameters(&self, parameters: &[Parameter]) -> String {
        list(
            parameters
                .iter()
                .map(|(name, ty, _)| fill(self.dialect.syntax.parameter, &[name, ty])),
        )
    }

    /// Begins a function's body, with its arrays.
    fn begin(&mut self, function: &Function) {
        self.body = Body::of(function);
        for (number, local) in function
            .locals
            .iter()
            .enumerate()
            .filter(|(_, local)| local.length > 1)
        {
            let (name, ty) = (format!("l{number}"), self.ty(local.ty));
            self.line(fill(self.dialect.syntax.array, &[&name, &ty, &local.length]) + ";");
        }
    }

    fn function(&mut self, number: usize) -> String {
        let (function, syntax) = (&self.program.functions[number], &self.dialect.syntax);
        let own = function.region.parameters.iter();
        let own = own.map(|value| (format!("v{}", value.id), self.ty(value.ty), String::new()));
        let parameters = self.parameters(&Vec::from_iter(own.chain(self.tables())));
        let (name, result) = (self.function_name(number), self.result_type(number));
        self.begin(function);
        self.block(&function.region.body);
        if let [only] = function.region.results[..] {
            self.line(format!("return {};", self.operand(only).bare()));
        } else {
            self.line(fill(syntax.blank, &[&"results", &result]) + ";");
            for (k, &result) in function.region.results.iter().enumerate() {
                self.line(format!("results.f{k} = {};", self.operand(result).bare()));
            }
            self.line("return results;");
        }
        let head = fill(syntax.function, &[&name, &parameters, &result]);
        format!("{head} {{\n{}}}", self.body.text)
    }

    /// The thread's code and its entry point, and the local memory that the launch gives. The code is
    /// a function of its own, since only a parameter tells C that a pointer is restricted.
    fn entry(&mut self, group_size: usize) -> (String, usize) {
        let (dialect, item) = (self.dialect, &self.program.item);
        let builtins = BUILTINS.iter().zip(dialect.builtins);
        let mut parameters = Vec::from_iter(
            builtins.map(|(&name, value)| (name.to_owned(), "u32".to_owned(), value.to_owned())),
        );
        parameters.extend(self.tables());
        self.begin(item);
        let (mut arrays, mut dynamic_bytes, mut buffers) = (Vec::new(), 0, String::new());
        match &dialect.memory {
            Addressing::Pointers(pointers) => {
                (arrays, dynamic_bytes) = self.pass_pointers(pointers, &mut parameters);
                let count = self.bindings.borrow().len();
                buffers = (0..count)
                    .map(|k| fill(pointers.buffer_parameter, &[&k]))
                    .collect();
            }
            Addressing::Cells => self.locate_cells(),
        }
        self.block(&item.region.body);
        let name = format!("{}_thread", self.symbol);
        let head = fill(dialect.syntax.body, &[&name, &self.parameters(&parameters)]);
        let entry = fill(dialect.entry, &[&self.symbol, &group_size, &buffers]);
        let arguments = Vec::from_iter(parameters.into_iter().map(|(.., value)| value));
        arrays.push(format!(
            "{name}(\n        {});",
            arguments.join(",\n        ")
        ));
        let text = format!(
            "{head} {{\n{}}}\n\n{entry} {{\n    {}\n}}",
            self.body.text,
            arrays.join("\n    ")
        );
        (text, dynamic_bytes)
    }
}
