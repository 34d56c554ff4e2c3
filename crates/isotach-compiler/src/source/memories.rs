//! How a thread uses its memories.

use crate::ir::fault::Cause;
use crate::ir::prim::{Rmw, Type};
use crate::ir::visit::walk;
use crate::ir::{Expression, Origin, Program, Statement, intern};

/// The uses of all of a program's memories.
pub struct Memories {
    /// By memory.
    pub uses: Vec<Use>,
    /// The bytes of all the tables.
    pub tables: Vec<u8>,
}

/// The use of one.
#[derive(Clone, Default)]
pub struct Use {
    /// What it is called.
    pub name: String,
    /// The types of its accesses.
    pub types: Vec<Type>,
    /// The signed types of which it keeps a least or a greatest.
    pub ordered: Vec<Type>,
    /// Whether less than a word is stored.
    pub has_small_store: bool,
    /// Where a table begins among the tables.
    pub offset: usize,
}

impl Use {
    /// The type of all its accesses, if they have one.
    pub fn sole_type(&self) -> Option<Type> {
        if let [ty] = self.types[..] {
            Some(ty)
        } else {
            None
        }
    }
}

impl Memories {
    /// Those of an item and of the functions that it calls.
    pub fn of(program: &Program, functions: &[usize]) -> Self {
        let (mut uses, mut tables) = (vec![Use::default(); program.memories.len()], Vec::new());
        let functions = functions.iter().map(|&number| &program.functions[number]);
        for function in functions.chain([&program.item]) {
            walk(&function.region.body, &mut |statement| {
                let Some(place) = statement.place() else {
                    return;
                };
                let used = &mut uses[place.memory];
                let ty = match statement {
                    Statement::Store(_, value) => value.ty(),
                    Statement::StoreWide(_, values) => values[0].ty(),
                    _ => statement.defined()[0].ty,
                };
                if used.types.is_empty() {
                    used.name = name(program, place.memory);
                    if let Origin::Table(bytes) = &program.memories[place.memory].origin {
                        used.offset = tables.len();
                        tables.extend(bytes);
                        tables.resize((tables.len() + 1).next_multiple_of(8), 0);
                    }
                }
                if ty.is_signed()
                    && matches!(
                        statement,
                        Statement::Let(_, Expression::Atomic(Rmw::Min | Rmw::Max, ..))
                    )
                {
                    intern(&mut used.ordered, ty);
                }
                used.has_small_store |= ty.size() < 4 && matches!(statement, Statement::Store(..));
                intern(&mut used.types, ty);
            });
        }
        Self { uses, tables }
    }

    /// The numbers of those that are used.
    pub fn used(&self) -> Vec<usize> {
        (0..self.uses.len())
            .filter(|&memory| !self.uses[memory].types.is_empty())
            .collect()
    }
}

/// A memory's name, which says what it is, or has its argument's name if some check knows that.
fn name(program: &Program, memory: usize) -> String {
    let first_word = |origin: &Origin| match *origin {
        Origin::Buffer(word) | Origin::Value(word) => Some(word),
        _ => None,
    };
    let block = program
        .memories
        .iter()
        .filter_map(|one| first_word(&one.origin))
        .min();
    let is_name = |text: &&str| {
        text.starts_with(char::is_alphabetic)
            && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
    };
    let hint = match program.memories[memory].origin {
        Origin::Buffer(word) => {
            let argument = block.map(|block| (word - block) as u32);
            let checks = program.checks.iter();
            let own = checks.filter(|check| matches!(check.cause, Cause::Index { argument: other, .. } if other == argument));
            own.map(|check| check.site.text).find(is_name)
        }
        Origin::Group(_) => Some("local"),
        Origin::Heap(_) => Some("slots"),
        Origin::Status => Some("status"),
        _ => None,
    };
    hint.map_or_else(|| format!("m{memory}"), |hint| format!("m{memory}_{hint}"))
}
