//! Loads and stores in the languages that have pointers. Each memory but a table is a parameter of
//! the thread's code.

use super::dialect::{Pointers, fill};
use super::numbers::{Code, column};
use super::{Parameter, Printer};
use crate::ir::prim::{Rmw, Type};
use crate::ir::{Access, Operand, Origin, Place, Value};
use crate::threads::unsigned;

/// The fields of a vector.
const FIELDS: [&str; 4] = ["x", "y", "z", "w"];
/// The array of local memory whose size the launch gives.
const DYNAMIC: &str = "dynamic_memory";

impl Printer<'_> {
    /// What the type of a pointer into a memory begins with.
    fn space(&self, pointers: &Pointers, memory: usize) -> &'static str {
        match self.program.memories[memory].origin {
            Origin::Group(_) => pointers.local,
            _ => pointers.global,
        }
    }

    /// The type of a pointer into a memory.
    fn pointer(&self, pointers: &Pointers, memory: usize, to: &str) -> String {
        let (space, memory) = (self.space(pointers, memory), &self.program.memories[memory]);
        let qualifier = match memory.access {
            Access::Read => "const ",
            Access::Write => "",
            Access::Atomic if matches!(memory.origin, Origin::Group(_)) => "volatile ",
            Access::Atomic => pointers.volatile,
        };
        format!("{space}{qualifier}{to}*")
    }

    /// Adds the parameters through which the thread's code reaches memory. Gives the entry point's
    /// declarations of local memory, and the bytes of that which the launch must give.
    pub(super) fn pass_pointers(
        &mut self,
        pointers: &Pointers,
        parameters: &mut Vec<Parameter>,
    ) -> (Vec<String>, usize) {
        let (memories, global) = (&self.program.memories, pointers.global);
        let own = |name: &str, ty: String| (name.to_owned(), ty, name.to_owned());
        parameters.push(own(
            "arguments",
            format!("{global}const u64*{}", pointers.restrict),
        ));
        parameters.push(own("at", "u32".to_owned()));
        let bytes = |memory: usize| match memories[memory].origin {
            Origin::Group(length) => (length * memories[memory].element).next_multiple_of(8),
            _ => 0,
        };
        let (used, mut arrays) = (self.memories.used(), Vec::new());
        let total: usize = used.iter().map(|&memory| bytes(memory)).sum();
        let dynamic = pointers.dynamic.filter(|&(most, _)| total > most);
        let largest = dynamic.and(used.iter().copied().max_by_key(|&memory| bytes(memory)));
        for memory in used {
            let name = self.memories.uses[memory].name.clone();
            let (address, is_argument) = match memories[memory].origin {
                Origin::Table(_) => continue,
                Origin::Buffer(word) => {
                    if !pointers.is_global.is_empty() {
                        self.line(fill(pointers.is_global, &[&name]));
                    }
                    let is_bound = !pointers.buffer_parameter.is_empty();
                    let number = if is_bound {
                        self.bind(memory, Type::U8, false)
                    } else {
                        0
                    };
                    (fill(pointers.buffer, &[&self.word(word), &number]), true)
                }
                Origin::Value(word) => {
                    let (place, inline) = (self.word(word), self.word(word + 1));
                    (
                        format!("{place} ? heap + {place} : ({global}const u8*)&{inline}"),
                        true,
                    )
                }
                Origin::Heap(word) => (format!("heap + {}", self.word(word)), false),
                Origin::Status => ("status".to_owned(), false),
                Origin::Group(_) => match dynamic.filter(|_| largest == Some(memory)) {
                    Some((_, declaration)) => {
                        arrays.push(fill(declaration, &[&DYNAMIC]));
                        (DYNAMIC.to_owned(), false)
                    }
                    None => {
                        arrays.push(fill(pointers.group_array, &[&name, &(bytes(memory) / 8)]));
                        (name.clone(), false)
                    }
                },
                _ => unreachable!("a thread has no other memories"),
            };
            // A compiler may keep what a restricted pointer points to across a barrier.
            let is_alone = match memories[memory].access {
                Access::Read => is_argument,
                Access::Write => is_argument && !self.program.has_team,
                Access::Atomic => false,
            };
            let element = self.memories.uses[memory].sole_type().unwrap_or(Type::U8);
            let ty = self.pointer(pointers, memory, &self.stored(element));
            let restrict = if is_alone { pointers.restrict } else { "" };
            parameters.push((
                name,
                format!("{ty}{restrict}"),
                format!("({ty})({address})"),
            ));
        }
        (arrays, largest.map_or(0, bytes))
    }

    /// A place as a multiple of `unit` bytes from the start of its memory.
    pub(super) fn offset(&self, place: &Place, unit: usize, is_narrow: bool) -> Code {
        let (scale, leaf) = ((place.size / unit) as u64, (place.leaf / unit) as u64);
        let element = match place.element {
            // In WGSL a constant must not overflow, and this one may be behind a failed check.
            Operand::Constant(_, element) => {
                let offset = element.wrapping_mul(scale).wrapping_add(leaf);
                let offset = Operand::Constant(Type::U64, offset);
                return if is_narrow {
                    self.low_word(offset)
                } else {
                    self.operand(offset)
                };
            }
            element if is_narrow => self.low_word(element),
            element => self.operand(element),
        };
        match (scale, leaf) {
            (1, 0) => element,
            (1, _) => Code::compound(format!("{element} + {leaf}u")),
            (_, 0) => Code::compound(format!("{element} * {scale}u")),
            _ => Code::compound(format!("{element} * {scale}u + {leaf}u")),
        }
    }

    /// A place that holds a number of this type, or a vector of them.
    pub(super) fn lvalue(
        &self,
        pointers: &Pointers,
        place: &Place,
        ty: Type,
        is_wide: bool,
    ) -> String {
        let (used, origin) = (
            &self.memories.uses[place.memory],
            &self.program.memories[place.memory].origin,
        );
        let (name, is_narrow) = (&used.name, !matches!(origin, Origin::Buffer(_)));
        let pointer = |to: &str| self.pointer(pointers, place.memory, to);
        let array = match origin {
            Origin::Table(_) => format!(
                "(({})(tables + {}u))",
                pointer(&self.stored(ty)),
                used.offset
            ),
            _ if used.sole_type().is_some() => name.clone(),
            _ => format!("(({}){name})", pointer(&self.stored(ty))),
        };
        let number = format!(
            "{array}[{}]",
            self.offset(place, ty.size(), is_narrow).bare()
        );
        match is_wide {
            true => format!("*({})&{number}", pointer(pointers.vectors[column(ty)])),
            false => number,
        }
    }

    /// What a place holds.
    pub(super) fn load(&self, pointers: &Pointers, place: &Place, ty: Type, is_wide: bool) -> Code {
        let lvalue = self.lvalue(pointers, place, ty, is_wide);
        Code::atom(match self.program.memories[place.memory].access {
            Access::Read => fill(pointers.read_only, &[&lvalue]),
            _ => lvalue,
        })
    }

    pub(super) fn load_wide(&mut self, pointers: &Pointers, place: &Place, results: &[Value]) {
        let ty = results[0].ty;
        let vector = self.temporary(
            "wide",
            pointers.vectors[column(ty)],
            &self.load(pointers, place, ty, true),
        );
        self.unpack(results, &vector, |k| FIELDS[k].to_owned());
    }

    pub(super) fn store_wide(&mut self, pointers: &Pointers, place: &Place, values: &[Operand]) {
        let (ty, vector) = (values[0].ty(), self.fresh("wide"));
        self.line(
            fill(
                self.dialect.syntax.blank,
                &[&vector, &pointers.vectors[column(ty)]],
            ) + ";",
        );
        for (field, &value) in FIELDS.iter().zip(values) {
            self.line(format!(
                "{vector}.{field} = {};",
                self.operand(value).bare()
            ));
        }
        self.line(format!(
            "{} = {vector};",
            self.lvalue(pointers, place, ty, true)
        ));
    }

    /// An atomic operation, which gives what the place held.
    pub(super) fn atomic(
        &self,
        pointers: &Pointers,
        op: Rmw,
        place: &Place,
        operands: [Operand; 2],
    ) -> Code {
        let (ty, space) = (operands[0].ty(), self.space(pointers, place.memory));
        let cell = if ty.is_float() || matches!(op, Rmw::Min | Rmw::Max) {
            ty
        } else {
            unsigned(ty)
        };
        let (size, name, place) = (
            usize::from(ty.size() == 8),
            self.ty(cell),
            self.lvalue(pointers, place, ty, false),
        );
        let [operand, expected] = operands.map(|one| self.operand_as(cell, one).bare().to_owned());
        self.uses_atomics_64
            .set(self.uses_atomics_64.get() || size == 1);
        let call = match op {
            Rmw::CompareExchange => fill(
                pointers.compare_exchange[size],
                &[&name, &place, &expected, &operand, &space],
            ),
            _ => {
                let function = pointers.atomic_names[op as usize - Rmw::Swap as usize];
                fill(
                    pointers.atomic[size],
                    &[&function, &name, &place, &operand, &space],
                )
            }
        };
        self.reinterpret(cell, ty, Code::atom(call))
    }
}
