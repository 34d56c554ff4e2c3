//! Loads and stores.
//!
//! Each memory has a variable that says where it begins. In C that is a pointer. In WGSL it is an
//! offset in bytes into an array, whose cells have the memory's one type if it has one, and are
//! otherwise words.

use std::cell::RefCell;

use super::Emitter;
use super::spelling::{bare, unsigned};
use crate::gpu::convention::Target;
use crate::lang::fault::Cause;
use crate::lang::prim::Type;
use isotach_compiler::ir::fold::ones;
use isotach_compiler::ir::visit::walk;
use isotach_compiler::ir::{
    Access, Expression, Operand, Origin, Place, Program, Statement, intern,
};

const ROUTINES_ONLY: &str = "only the CPU's routines have such memories";

/// Marks, in WGSL, the offset of a value that lies among the arguments and not in the heap.
const INLINE: u32 = 1 << 31;

/// How a program uses its memories.
pub struct Memories {
    uses: Vec<Use>,
    /// The bytes of all the tables.
    pub tables: Vec<u8>,
    /// The buffers that the entry takes.
    bindings: RefCell<Vec<Binding>>,
}

#[derive(Clone, Default)]
struct Use {
    types: Vec<Type>,
    /// Whether less than a word is stored.
    has_small_store: bool,
    /// Where a table begins among the tables.
    offset: usize,
}

/// A buffer, and for WGSL the cells that it is taken as.
#[derive(Clone, Copy, PartialEq)]
struct Binding {
    memory: usize,
    ty: Type,
    is_atomic: bool,
}

/// One of WGSL's arrays.
pub struct Cells {
    pub array: String,
    pub ty: Type,
    pub is_atomic: bool,
}

/// The place that a statement reaches, and the type there.
pub fn access(statement: &Statement) -> Option<(Place, Type)> {
    match *statement {
        Statement::Let(value, Expression::Load(_, place) | Expression::Atomic(_, place, ..)) => {
            Some((place, value.ty))
        }
        Statement::Store(place, value) => Some((place, value.ty())),
        _ => None,
    }
}

impl Memories {
    pub fn of(program: &Program) -> Self {
        let (mut uses, mut tables) = (vec![Use::default(); program.memories.len()], Vec::new());
        for function in program.all_functions() {
            walk(&function.region.body, &mut |statement| {
                let Some((place, ty)) = access(statement) else {
                    return;
                };
                let used = &mut uses[place.memory];
                if let (Origin::Table(bytes), true) = (
                    &program.memories[place.memory].origin,
                    used.types.is_empty(),
                ) {
                    used.offset = tables.len();
                    tables.extend(bytes);
                    tables.resize(tables.len().next_multiple_of(8), 0);
                }
                used.has_small_store |= ty.size() < 4 && matches!(statement, Statement::Store(..));
                if !used.types.contains(&ty) {
                    used.types.push(ty);
                }
            });
        }
        Self {
            uses,
            tables,
            bindings: RefCell::default(),
        }
    }

    /// The type of all of a memory's accesses, if they have one.
    fn sole_type(&self, memory: usize) -> Option<Type> {
        if let [ty] = self.uses[memory].types[..] {
            Some(ty)
        } else {
            None
        }
    }
}

/// `element * scale + offset`, less whatever changes nothing.
fn linear(element: Option<String>, scale: usize, offset: usize) -> String {
    let element = element.map(|element| {
        if scale == 1 {
            element
        } else {
            format!("{element} * {scale}u")
        }
    });
    match (element, offset) {
        (Some(element), 0) => element,
        (Some(element), _) => format!("{element} + {offset}u"),
        (None, _) => format!("{offset}u"),
    }
}

impl Emitter<'_> {
    /// The variable for a memory. It carries the argument's name, if some check knows that.
    pub(super) fn memory_name(&self, memory: usize) -> String {
        let is_name = |text: &&str| {
            text.starts_with(char::is_alphabetic)
                && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
        };
        let names = self.program.checks.iter().filter_map(|check| {
            match (check.cause, &self.program.memories[memory].origin) {
                (
                    Cause::Index {
                        argument: Some(argument),
                        ..
                    },
                    Origin::Buffer(word),
                ) if argument as usize == *word => Some(check.site.text),
                _ => None,
            }
        });
        names
            .into_iter()
            .find(is_name)
            .map_or_else(|| format!("m{memory}"), |name| format!("m{memory}_{name}"))
    }

    /// The type of a pointer into a memory, in C.
    fn pointer_to(&self, memory: usize, ty: Type) -> String {
        let memory = &self.program.memories[memory];
        let space = if memory.origin == Origin::Scratch {
            self.local()
        } else {
            self.global()
        };
        let qualifier = match memory.access {
            Access::Read => "const ",
            Access::Write => "",
            Access::Atomic => "volatile ",
        };
        format!("{space}{qualifier}{}*", self.stored(ty))
    }

    /// The type of a memory's variable.
    pub(super) fn memory_type(&self, memory: usize) -> String {
        if self.is_wgsl() {
            "u32".to_owned()
        } else {
            self.pointer_to(memory, self.memories.sole_type(memory).unwrap_or(Type::U8))
        }
    }

    /// A memory's variable, as a parameter of the item.
    pub(super) fn memory_parameter(&self, memory: usize) -> String {
        // A compiler may keep what a restricted pointer points to across a barrier.
        let is_alone = match self.program.memories[memory].access {
            Access::Read => true,
            Access::Write => !self.program.has_team,
            Access::Atomic => false,
        };
        let restrict = if is_alone {
            self.spell(" __restrict__", " restrict", "")
        } else {
            ""
        };
        format!(
            "{}: {}{restrict}",
            self.memory_name(memory),
            self.memory_type(memory)
        )
    }

    /// What a memory's variable is set to, given the address of its first byte in C.
    pub(super) fn pointing_at(&self, memory: usize, address: &str) -> String {
        format!("({})({})", self.memory_type(memory), bare(address))
    }

    /// Declares the variable of an argument or a table.
    pub(super) fn locate(&mut self, memory: usize) {
        let start = match self.program.memories[memory].origin {
            Origin::Buffer(word) => match self.target() {
                Target::Cuda => self.argument(word),
                Target::OpenCl => format!(
                    "buffer{} + {}",
                    self.bind(memory, Type::U8, false),
                    self.argument(word)
                ),
                Target::Wgsl => format!("u32({})", self.argument(word)),
            },
            Origin::Value(word) => {
                let (place, inline) = (self.argument(word), self.argument_index(word + 1));
                match self.is_wgsl() {
                    true => self.choose(
                        &format!("u32({place}) != 0u"),
                        &format!("u32({place})"),
                        &format!("{INLINE:#x}u + 8u * ({inline})"),
                    ),
                    false => format!(
                        "{place} ? heap + {place} : ({}const u8*)&arguments[{inline}]",
                        self.global()
                    ),
                }
            }
            Origin::Table(_) => format!("tables + {}u", self.memories.uses[memory].offset),
            Origin::Scratch => {
                return self.line(format!(
                    "var {}: {};",
                    self.memory_name(memory),
                    self.memory_type(memory)
                ));
            }
            _ => unreachable!("{ROUTINES_ONLY}"),
        };
        let start = if self.is_wgsl() {
            start
        } else {
            self.pointing_at(memory, &start)
        };
        self.line(format!(
            "var {}: {} = {start};",
            self.memory_name(memory),
            self.memory_type(memory)
        ));
    }

    fn bind(&self, memory: usize, ty: Type, is_atomic: bool) -> usize {
        intern(
            &mut self.memories.bindings.borrow_mut(),
            Binding {
                memory,
                ty,
                is_atomic,
            },
        )
    }

    /// The argument of each of the entry's buffers.
    pub(super) fn bound_words(&self) -> Vec<u32> {
        let word = |binding: &Binding| match self.program.memories[binding.memory].origin {
            Origin::Buffer(word) => Some(word as u32),
            _ => None,
        };
        self.memories
            .bindings
            .borrow()
            .iter()
            .filter_map(word)
            .collect()
    }

    /// WGSL's declarations of the entry's buffers.
    pub(super) fn buffer_variables(&self) -> Vec<String> {
        let declare = |(k, binding): (usize, &Binding)| {
            format!(
                "@group(1) @binding({k}) var<storage, read_write> buffer_{k}: array<{}>;",
                self.cell_type(binding.ty, binding.is_atomic)
            )
        };
        self.memories
            .bindings
            .borrow()
            .iter()
            .enumerate()
            .map(declare)
            .collect()
    }

    pub(super) fn cell_type(&self, ty: Type, is_atomic: bool) -> String {
        if is_atomic {
            format!("atomic<{}>", self.ty(ty))
        } else {
            self.ty(ty)
        }
    }

    /// Whether threads may write to different bytes of one word of scratch.
    pub(super) fn scratch_shares_words(&self) -> bool {
        let mut all = self.program.memories.iter().zip(&self.memories.uses);
        all.any(|(memory, used)| memory.origin == Origin::Scratch && used.has_small_store)
    }

    /// The array in which WGSL reaches a type in a memory.
    pub(super) fn cells(&self, memory: usize, ty: Type) -> Cells {
        let words = |array: &str, is_atomic| Cells {
            array: array.to_owned(),
            ty: Type::U32,
            is_atomic,
        };
        let is_shared = self.program.memories[memory].access == Access::Atomic;
        match self.program.memories[memory].origin {
            Origin::Buffer(_) => {
                let sole = self
                    .memories
                    .sole_type(memory)
                    .filter(|ty| ty.size() >= 4 && !(is_shared && ty.is_float()));
                // An atomic number must not be read in halves.
                let ty = sole.unwrap_or(if is_shared && ty.size() == 8 {
                    Type::U64
                } else {
                    Type::U32
                });
                let is_atomic = is_shared || self.memories.uses[memory].has_small_store;
                self.require_atomics(if is_atomic { ty } else { Type::U32 });
                Cells {
                    array: format!("buffer_{}", self.bind(memory, ty, is_atomic)),
                    ty,
                    is_atomic,
                }
            }
            Origin::Value(_) => words("", false),
            Origin::Table(_) => words("heap", false),
            Origin::Scratch => words("scratch", self.scratch_shares_words()),
            _ => unreachable!("{ROUTINES_ONLY}"),
        }
    }

    /// A place as a multiple of `unit` bytes from the start of its memory.
    fn offset(&self, place: &Place, ty: Type, unit: usize) -> String {
        if !place.size.is_multiple_of(ty.size()) || !place.leaf.is_multiple_of(ty.size()) {
            self.refuse(
                "it reaches a field of a packed struct, and a GPU needs each number to be aligned",
            );
        }
        let (scale, leaf) = (place.size / unit, place.leaf / unit);
        match place.element {
            // In WGSL a constant must not overflow, and this one may be behind a failed check.
            Operand::Constant(_, element) if self.is_wgsl() || element == 0 => linear(
                None,
                1,
                (element as usize).wrapping_mul(scale).wrapping_add(leaf) as u32 as usize,
            ),
            element => linear(
                Some(if self.is_wgsl() {
                    self.low_word(element)
                } else {
                    self.operand(element)
                }),
                scale,
                leaf,
            ),
        }
    }

    /// A place as a multiple of `unit` bytes from the start of its array, in WGSL.
    pub(super) fn index(&self, place: &Place, ty: Type, unit: usize) -> String {
        let (start, offset) = (self.memory_name(place.memory), self.offset(place, ty, unit));
        if unit == 1 {
            format!("{start} + {offset}")
        } else {
            format!("{start} / {unit}u + {offset}")
        }
    }

    /// A place, in C.
    pub(super) fn lvalue(&self, place: &Place, ty: Type) -> String {
        let name = self.memory_name(place.memory);
        match self.memories.sole_type(place.memory) {
            Some(_) => format!("{name}[{}]", bare(&self.offset(place, ty, ty.size()))),
            None => format!(
                "*({})({name} + ({}))",
                self.pointer_to(place.memory, ty),
                bare(&self.offset(place, ty, 1))
            ),
        }
    }

    pub(super) fn read_cell(&self, cells: &Cells, index: &str) -> String {
        if cells.array.is_empty() {
            let function = self.helper("value_word", &[("index", Type::U32)], Type::U32, || {
                let inline = INLINE / 4;
                format!("if (index < {inline:#x}u) {{ return heap[index]; }}\nreturn u32(arguments[(index - {inline:#x}u) / 2u] >> (index % 2u * 32u));")
            });
            return format!("{function}({index})");
        }
        let cell = format!("{}[{index}]", cells.array);
        if cells.is_atomic {
            format!("atomicLoad(&{cell})")
        } else {
            cell
        }
    }

    fn write_cell(&mut self, cells: &Cells, index: &str, value: &str) {
        let (cell, value) = (format!("{}[{index}]", cells.array), bare(value));
        self.line(if cells.is_atomic {
            format!("atomicStore(&{cell}, {value});")
        } else {
            format!("{cell} = {value};")
        });
    }

    /// What a place holds.
    pub(super) fn load(&mut self, place: &Place, ty: Type) -> String {
        if !self.is_wgsl() {
            let (lvalue, is_constant) = (
                self.lvalue(place, ty),
                self.program.memories[place.memory].access == Access::Read,
            );
            return if is_constant && self.target() == Target::Cuda {
                format!("__ldg(&{lvalue})")
            } else {
                lvalue
            };
        }
        let cells = self.cells(place.memory, ty);
        if ty.size() == cells.ty.size() {
            self.reinterpret(
                cells.ty,
                ty,
                &self.read_cell(&cells, &self.index(place, ty, ty.size())),
            )
        } else if ty.size() == 8 {
            let word = self.temporary("word", Type::U32, &self.index(place, ty, 4));
            self.of_halves(
                ty,
                &self.read_cell(&cells, &word),
                &self.read_cell(&cells, &format!("{word} + 1u")),
            )
        } else {
            let byte = self.temporary("byte", Type::U32, &self.index(place, ty, 1));
            self.of_bits(
                ty,
                Type::U32,
                &format!(
                    "({} >> ({byte} % 4u * 8u))",
                    self.read_cell(&cells, &format!("{byte} / 4u"))
                ),
            )
        }
    }

    /// Writes to a place.
    pub(super) fn store(&mut self, place: &Place, value: Operand) {
        let ty = value.ty();
        if !self.is_wgsl() {
            return self.line(format!(
                "{} = {};",
                self.lvalue(place, ty),
                bare(&self.operand(value))
            ));
        }
        let cells = self.cells(place.memory, ty);
        // A constant is converted here, since WGSL refuses one that its new type cannot hold.
        let bits = value.bits().map_or_else(
            || self.reinterpret(ty, unsigned(ty), &self.operand(value)),
            |bits| self.constant(unsigned(ty), bits),
        );
        if ty.size() == cells.ty.size() {
            let value = if cells.ty == ty {
                self.operand(value)
            } else {
                bits
            };
            self.write_cell(&cells, &self.index(place, ty, ty.size()), &value);
        } else if ty.size() == 8 {
            let (word, bits) = (
                self.temporary("word", Type::U32, &self.index(place, ty, 4)),
                self.temporary("bits", Type::U64, &bits),
            );
            for (k, half) in self.to_words(Type::U64, &bits).iter().enumerate() {
                self.write_cell(&cells, &format!("{word} + {k}u"), half);
            }
        } else {
            let byte = self.temporary("byte", Type::U32, &self.index(place, ty, 1));
            let (index, shift) = (format!("{byte} / 4u"), format!("({byte} % 4u * 8u)"));
            let flips = |old: &str| {
                format!(
                    "(({old} ^ ({bits} << {shift})) & ({:#x}u << {shift}))",
                    ones(ty)
                )
            };
            if self.program.memories[place.memory].access == Access::Atomic {
                let cell = self.atomic_cell(cells, &index);
                self.update(&cell, &|_, old| format!("({old} ^ {})", flips(old)));
            } else {
                // The rest of the word may be another thread's, but these bytes are not.
                self.line(format!(
                    "atomicXor(&{}[{index}], {});",
                    cells.array,
                    bare(&flips(&self.read_cell(&cells, &index)))
                ));
            }
        }
    }
}
