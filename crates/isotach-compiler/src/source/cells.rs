//! Loads and stores in WGSL, which has no pointers and no number smaller than a word.
//!
//! A memory begins at an offset in bytes into an array, whose cells have the memory's one type if it
//! has one, and are otherwise words.

use super::Printer;
use super::numbers::Code;
use crate::ir::fold::ones;
use crate::ir::prim::{Rmw, Type};
use crate::ir::{Access, Operand, Origin, Place, intern};
use crate::threads::unsigned;

/// Marks the offset of a value that lies among the arguments and not in the heap.
const INLINE: u32 = 1 << 31;

const COMMON_VARIABLES: &str = "var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;";

/// A buffer that an entry point takes, and the cells that it is taken as.
#[derive(Clone, Copy, PartialEq)]
pub struct Binding {
    /// Its memory.
    pub memory: usize,
    ty: Type,
    is_atomic: bool,
}

/// An array.
struct Cells {
    /// Its name, or nothing for a value, which is in one of two.
    array: Option<String>,
    ty: Type,
    is_atomic: bool,
}

impl Printer<'_> {
    /// The number of a buffer's binding.
    pub(super) fn bind(&self, memory: usize, ty: Type, is_atomic: bool) -> usize {
        intern(
            &mut self.bindings.borrow_mut(),
            Binding {
                memory,
                ty,
                is_atomic,
            },
        )
    }

    fn cell_type(&self, ty: Type, is_atomic: bool) -> String {
        match is_atomic {
            true => format!("atomic<{}>", self.ty(ty)),
            false => self.ty(ty),
        }
    }

    /// The declarations of the parameters and of local memory.
    pub(super) fn module_variables(&self) -> String {
        let mut lines = vec![COMMON_VARIABLES.to_owned()];
        for (k, binding) in self.bindings.borrow().iter().enumerate() {
            let ty = self.cell_type(binding.ty, binding.is_atomic);
            lines.push(format!(
                "@group(1) @binding({k}) var<storage, read_write> buffer_{k}: array<{ty}>;"
            ));
        }
        for memory in self.memories.used() {
            if let Some(bytes) = self.local_bytes(memory) {
                let Cells { ty, is_atomic, .. } = self.cells(memory, Type::U32);
                let (name, cell) = (
                    &self.memories.uses[memory].name,
                    self.cell_type(ty, is_atomic),
                );
                lines.push(format!(
                    "var<workgroup> {name}: array<{cell}, {}>;",
                    bytes / ty.size()
                ));
            }
        }
        lines.join("\n")
    }

    fn local_bytes(&self, memory: usize) -> Option<usize> {
        match self.program.memories[memory].origin {
            Origin::Group(length) => Some(length * self.program.memories[memory].element),
            _ => None,
        }
    }

    /// Names the offset of each memory that has one of its own.
    pub(super) fn locate_cells(&mut self) {
        for memory in self.memories.used() {
            let offset = |word| Code::atom(format!("u32({})", self.word(word)));
            let start = match self.program.memories[memory].origin {
                Origin::Buffer(word) | Origin::Heap(word) => offset(word),
                Origin::Value(word) => {
                    let is_in_heap = Code::compound(format!("{} != 0u", offset(word)));
                    let inline =
                        Code::compound(format!("{INLINE:#x}u + 8u * (at + {}u)", word + 1));
                    self.select(&is_in_heap, &offset(word), &inline)
                }
                _ => continue,
            };
            self.define(self.memories.uses[memory].name.clone(), "u32", &start);
        }
    }

    /// The array in which a type is reached in a memory.
    fn cells(&self, memory: usize, ty: Type) -> Cells {
        let (used, known) = (&self.memories.uses[memory], &self.program.memories[memory]);
        let sole = used
            .sole_type()
            .filter(|ty| ty.size() >= 4)
            .unwrap_or(Type::U32);
        let (array, ty, is_atomic) = match known.origin {
            Origin::Buffer(_) => {
                let (ty, is_atomic) = match known.access {
                    // An atomic number must not be read in halves.
                    Access::Atomic => {
                        let size = ty.size().max(4);
                        let signed = used
                            .ordered
                            .iter()
                            .find(|one| one.size() == size && ty != unsigned(ty));
                        let plain = if size == 8 { Type::U64 } else { Type::U32 };
                        self.uses_atomics_64
                            .set(self.uses_atomics_64.get() || size == 8);
                        (*signed.unwrap_or(&plain), true)
                    }
                    _ => (sole, used.has_small_store),
                };
                (
                    Some(format!("buffer_{}", self.bind(memory, ty, is_atomic))),
                    ty,
                    is_atomic,
                )
            }
            Origin::Value(_) => (None, Type::U32, false),
            Origin::Table(_) | Origin::Heap(_) => (Some("heap".to_owned()), Type::U32, false),
            Origin::Status => (Some("status".to_owned()), Type::U32, true),
            Origin::Group(_) if known.access == Access::Atomic => {
                let is_wide = used.types.iter().all(|ty| ty.size() == 8);
                self.uses_atomics_64
                    .set(self.uses_atomics_64.get() || is_wide);
                let ty = if is_wide { Type::U64 } else { Type::U32 };
                (Some(used.name.clone()), ty, true)
            }
            Origin::Group(_) => (Some(used.name.clone()), sole, used.has_small_store),
            _ => unreachable!("a thread has no other memories"),
        };
        Cells {
            array,
            ty,
            is_atomic,
        }
    }

    /// A place as a multiple of `unit` bytes from the start of its array.
    fn index(&self, place: &Place, unit: usize) -> Code {
        let (used, offset) = (
            &self.memories.uses[place.memory],
            self.offset(place, unit, true),
        );
        let start = match self.program.memories[place.memory].origin {
            // WGSL refuses a constant index that is out of range, even behind a failed check.
            Origin::Group(_)
                if place.element.bits().is_some_and(|element| {
                    element.saturating_mul(place.size as u64)
                        >= self.local_bytes(place.memory).unwrap_or(0) as u64
                }) =>
            {
                return Code::atom("0u");
            }
            Origin::Group(_) | Origin::Status => return offset,
            Origin::Table(_) => format!("(tables + {}u)", used.offset),
            _ => used.name.clone(),
        };
        Code::compound(match unit {
            1 => format!("{start} + {offset}"),
            _ => format!("{start} / {unit}u + {offset}"),
        })
    }

    fn read_cell(&self, cells: &Cells, index: &str) -> Code {
        Code::atom(match &cells.array {
            Some(array) if cells.is_atomic => format!("atomicLoad(&{array}[{index}])"),
            Some(array) => format!("{array}[{index}]"),
            None => {
                let inline = INLINE / 4;
                let in_heap = format!("if (index < {inline:#x}u) {{ return heap[index]; }}");
                let among = format!(
                    "return u32(arguments[(index - {inline:#x}u) / 2u] >> (index % 2u * 32u));"
                );
                let function = self.helper(
                    "value_word",
                    &[("index", Type::U32)],
                    Type::U32,
                    &[&in_heap, &among],
                );
                format!("{function}({index})")
            }
        })
    }

    fn write_cell(&mut self, cells: &Cells, index: &str, value: &Code) {
        let (array, value) = (cells.array.as_deref().unwrap_or_default(), value.bare());
        self.line(match cells.is_atomic {
            true => format!("atomicStore(&{array}[{index}], {value});"),
            false => format!("{array}[{index}] = {value};"),
        });
    }

    /// What a place holds.
    pub(super) fn load_cells(&mut self, place: &Place, ty: Type) -> Code {
        let cells = self.cells(place.memory, ty);
        if ty.size() == cells.ty.size() {
            let cell = self.read_cell(&cells, self.index(place, ty.size()).bare());
            self.reinterpret(cells.ty, ty, cell)
        } else if ty.size() == 8 {
            let word = self.temporary("word", "u32", &self.index(place, 4));
            let [low, high] = [word.to_string(), format!("{word} + 1u")]
                .map(|index| self.read_cell(&cells, &index));
            self.reinterpret(
                Type::U64,
                ty,
                Code::compound(format!("u64({low}) | (u64({high}) << 32u)")),
            )
        } else {
            let byte = self.temporary("byte", "u32", &self.index(place, 1));
            let word = self.convert(
                cells.ty,
                Type::U32,
                self.read_cell(&cells, &format!("{byte} / 4u")),
            );
            self.cast(
                Type::U32,
                ty,
                Code::compound(format!("{word} >> ({byte} % 4u * 8u)")),
            )
        }
    }

    /// Writes to a place.
    pub(super) fn store_cells(&mut self, place: &Place, value: Operand) {
        let (ty, cells) = (value.ty(), self.cells(place.memory, value.ty()));
        if ty.size() == cells.ty.size() {
            return self.write_cell(
                &cells,
                self.index(place, ty.size()).bare(),
                &self.operand_as(cells.ty, value),
            );
        }
        let bits = self.temporary(
            "bits",
            &self.ty(unsigned(ty)),
            &self.operand_as(unsigned(ty), value),
        );
        if ty.size() == 8 {
            let word = self.temporary("word", "u32", &self.index(place, 4));
            self.write_cell(&cells, word.bare(), &Code::atom(format!("u32({bits})")));
            return self.write_cell(
                &cells,
                &format!("{word} + 1u"),
                &Code::atom(format!("u32({bits} >> 32u)")),
            );
        }
        let byte = self.temporary("byte", "u32", &self.index(place, 1));
        let (index, shift) = (format!("{byte} / 4u"), format!("({byte} % 4u * 8u)"));
        let cell = format!("&{}[{index}]", cells.array.as_deref().unwrap_or_default());
        let flips = |old: &str| {
            format!(
                "(({old} ^ ({bits} << {shift})) & ({:#x}u << {shift}))",
                ones(ty)
            )
        };
        if self.program.memories[place.memory].access != Access::Atomic {
            // The rest of the word may be another thread's, but these bytes are not.
            return self.line(format!(
                "atomicXor({cell}, {});",
                flips(&format!("atomicLoad({cell})"))
            ));
        }
        self.braces("for (;;)", |this| {
            this.line(format!("let old = atomicLoad({cell});"));
            this.line(format!(
                "if (atomicCompareExchangeWeak({cell}, old, old ^ {}).exchanged) {{ break; }}",
                flips("old")
            ));
        });
    }

    /// An atomic operation, which gives what the place held.
    pub(super) fn atomic_cell(&mut self, op: Rmw, place: &Place, operands: [Operand; 2]) -> Code {
        let ty = operands[0].ty();
        let (cells, index) = (self.cells(place.memory, ty), self.index(place, ty.size()));
        let (array, index) = (cells.array.unwrap_or_default(), index.bare());
        let [operand, expected] =
            operands.map(|one| self.operand_as(cells.ty, one).bare().to_owned());
        let call = match op {
            Rmw::CompareExchange => {
                let attempt = format!(
                    "    let outcome = atomicCompareExchangeWeak(&{array}[index], expected, wanted);"
                );
                let lines = [
                    "for (;;) {",
                    &attempt,
                    "    if (outcome.old_value != expected) { return outcome.old_value; }",
                    "    if (outcome.exchanged) { break; }",
                    "}",
                    "return expected;",
                ];
                let parameters = [
                    ("index", Type::U32),
                    ("expected", cells.ty),
                    ("wanted", cells.ty),
                ];
                let strong = self.helper(
                    &format!("exchange_in_{array}"),
                    &parameters,
                    cells.ty,
                    &lines,
                );
                format!("{strong}({index}, {expected}, {operand})")
            }
            Rmw::Swap => format!("atomicExchange(&{array}[{index}], {operand})"),
            _ => format!("atomic{op:?}(&{array}[{index}], {operand})"),
        };
        self.reinterpret(cells.ty, ty, Code::atom(call))
    }
}
