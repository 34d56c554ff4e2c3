//! Makes one kernel of several that have one range, and meet only at each item's own element.
//!
//! The fused item runs its members' items in order, and stops at the first check that fails. All
//! that the earlier members write for that item has then been written, apart from what a later one
//! was to overwrite, which the failure spoils. So the failure that counts is that of the earliest
//! member, and of its lowest item.

use crate::analysis::lock_step::spins;
use crate::ir::prim::Type;
use crate::ir::visit::{any, can_fail, join_can_fail, walk, walk_mut};
use crate::ir::{
    Access, Block, Builder, Expression, Function, Memory, Operand, Origin, Program, Reducer,
    Region, Statement, intern,
};
use crate::opt::{dead_stores, remove_dead_code, renumber, simplify};

/// One of the kernels to fuse.
pub struct Member<'a> {
    /// Its trace.
    pub program: &'a Program,
    /// Where each word of its argument block lies in the fused block. Words that go to one place
    /// must be equal, and a value's must stay side by side.
    ///
    /// Buffers whose addresses go to one place become one memory. Any others must not overlap,
    /// unless neither is written.
    pub words: Vec<usize>,
}

/// A kernel that does the work of several.
pub struct Fused {
    /// Its code, which has only what a trace can have. It reduces what its last member does.
    pub program: Program,
    /// The member that each of its checks belongs to. A check still names an argument by its word
    /// in that member's own block.
    pub owners: Vec<usize>,
}

impl Fused {
    /// Its code with each store to a buffer that is also loaded moved behind all that can fail, if
    /// that can be done. An item that fails has then changed nothing that it reads, so its members
    /// can run it again one by one. Its earlier members' outputs are whole only once they have.
    pub fn with_stores_last(mut self) -> Option<Program> {
        let Program {
            item,
            functions,
            memories,
            ..
        } = &mut self.program;
        let body = &mut item.region.body;
        let fails = |statement: &Statement| can_fail(std::slice::from_ref(statement), functions);
        let mut is_loaded = vec![false; memories.len()];
        walk(body, &mut |statement| {
            if let (Statement::Let(..), Some(place)) = (statement, statement.place()) {
                is_loaded[place.memory] = true;
            }
        });
        let cannot_repeat = |statement: &Statement| match statement {
            Statement::Store(place, _) => is_loaded[place.memory],
            _ => matches!(statement, Statement::Let(_, Expression::Atomic(..))),
        };
        let rest = body.split_off(body.iter().rposition(fails).map_or(0, |last| last + 1));
        let mut deferred: Vec<Statement> = Vec::new();
        for statement in std::mem::take(body) {
            let meets = |inner: &Statement| deferred.iter().any(|store| overlap(store, inner));
            if matches!(statement, Statement::Store(..)) && cannot_repeat(&statement) {
                deferred.push(statement);
            } else if any(std::slice::from_ref(&statement), &|inner| {
                cannot_repeat(inner) || meets(inner)
            }) {
                return None;
            } else {
                body.push(statement);
            }
        }
        body.extend(deferred.into_iter().chain(rest));
        Some(self.program)
    }
}

/// Whether two statements may reach the same byte.
fn overlap(a: &Statement, b: &Statement) -> bool {
    let reach = |statement: &Statement| match *statement {
        Statement::Let(value, _) => Some((*statement.place()?, value.ty)),
        Statement::Store(place, value) => Some((place, value.ty())),
        _ => None,
    };
    (reach(a).zip(reach(b))).is_some_and(|(a, b)| a.0.may_overlap(a.1, &b.0, b.1))
}

/// Whether one kernel can be the member after another. Nothing can follow a reduction, whose result
/// would be lost if a later member failed.
pub fn can_follow(earlier: &Program, later: &Program) -> bool {
    let is_plain = |program: &Program| !program.has_team && !program.needs_host && !spins(program);
    let join_fails = |reducer| join_can_fail(reducer, &later.functions);
    (earlier.rank, earlier.fast_math) == (later.rank, later.fast_math)
        && earlier.reducer.is_none()
        && !later.reducer.as_ref().is_some_and(join_fails)
        && is_plain(earlier)
        && is_plain(later)
}

/// Fuses one or more kernels, each of which [can follow](can_follow) the one before.
///
/// `temporaries` are the words of the fused block that hold the addresses of buffers which nothing
/// reads afterwards. What would be stored there stays in registers where it can.
pub fn fuse(members: &[Member], temporaries: &[usize]) -> Fused {
    let ends = members.iter().flat_map(|member| &member.words);
    let (mut builder, mut region) = Builder::open(Program {
        name: "fused",
        words: ends.max().map_or(0, |last| last + 1),
        memories: Vec::new(),
        checks: Vec::new(),
        functions: Vec::new(),
        item: Function {
            name: "item",
            locals: Vec::new(),
            region: Region::default(),
        },
        reducer: None,
        ..*members[0].program
    });
    let mut owners = Vec::new();
    for _ in 0..builder.program.rank {
        region.parameters.push(builder.value(Type::U64));
    }
    let indices: Vec<Operand> = region.parameters.iter().map(|&one| one.into()).collect();
    region.body = builder.nested(|builder| {
        for (number, member) in members.iter().enumerate() {
            let item = adopt(&mut builder.program, member);
            owners.resize(builder.program.checks.len(), number);
            builder.program.functions.push(item);
            region.results = builder.inline(builder.program.functions.len() - 1, &indices);
            builder.program.functions.pop();
        }
    });

    simplify::run(&mut builder, &mut region);
    remove_dead_code(&mut region, &builder.program.functions);
    for (number, memory) in builder.program.memories.iter().enumerate() {
        if matches!(memory.origin, Origin::Buffer(word) if temporaries.contains(&word))
            && memory.access == Access::Write
        {
            remove_unread_stores(&mut region.body, number);
        }
    }
    dead_stores::run(&mut builder, &mut region);
    remove_dead_code(&mut region, &builder.program.functions);
    let mut program = builder.close(region);
    renumber(&mut program.item);
    Fused { program, owners }
}

/// Adds all that a member's item needs to the fused program, and gives that item in its terms.
fn adopt(fused: &mut Program, member: &Member) -> Function {
    let Member { program, words } = member;
    let mut places = Places {
        words,
        memories: Vec::new(),
        functions: Vec::new(),
        first_check: fused.checks.len(),
    };
    fused.checks.extend(&program.checks);
    for memory in &program.memories {
        places.memories.push(merge(fused, memory, words));
    }
    for function in &program.functions {
        let function = places.translate(function);
        places
            .functions
            .push(intern(&mut fused.functions, function));
    }
    fused.reducer = program.reducer.clone().map(|reducer| Reducer {
        identity: places.functions[reducer.identity],
        join: places.functions[reducer.join],
        ..reducer
    });
    places.translate(&program.item)
}

/// The number of the fused program's memory for one of a member's.
fn merge(fused: &mut Program, memory: &Memory, words: &[usize]) -> usize {
    let origin = match memory.origin {
        Origin::Buffer(word) => Origin::Buffer(words[word]),
        Origin::Value(word) => Origin::Value(words[word]),
        ref other => other.clone(),
    };
    let is_same = |known: &Memory| (&known.origin, known.element) == (&origin, memory.element);
    let Some(number) = fused.memories.iter().position(is_same) else {
        fused.memories.push(Memory { origin, ..*memory });
        return fused.memories.len() - 1;
    };
    let known = &mut fused.memories[number].access;
    if *known == Access::Read || memory.access == Access::Atomic {
        *known = memory.access;
    }
    number
}

/// Where the things that a member numbers lie in the fused program.
struct Places<'a> {
    words: &'a [usize],
    memories: Vec<usize>,
    functions: Vec<usize>,
    first_check: usize,
}

impl Places<'_> {
    fn translate(&self, function: &Function) -> Function {
        let mut function = function.clone();
        walk_mut(&mut function.region.body, &mut |inner| match inner {
            Statement::Let(_, Expression::Word(word)) => *word = self.words[*word],
            Statement::Let(_, Expression::Load(_, place) | Expression::Atomic(_, place, ..))
            | Statement::Store(place, _) => place.memory = self.memories[place.memory],
            Statement::Check { check, .. } => *check += self.first_check,
            Statement::Call { function, .. } => *function = self.functions[*function],
            _ => {}
        });
        function
    }
}

/// Removes the stores to a memory that come after the last statement of the item which loads from it.
fn remove_unread_stores(item: &mut Block, memory: usize) {
    let loads = |statement: &Statement| {
        any(std::slice::from_ref(statement), &|inner| {
            !matches!(inner, Statement::Store(..))
                && inner.place().is_some_and(|at| at.memory == memory)
        })
    };
    let is_kept =
        |inner: &Statement| !matches!(inner, Statement::Store(at, _) if at.memory == memory);
    let mut unread = item.split_off(item.iter().rposition(loads).map_or(0, |last| last + 1));
    walk_mut(&mut unread, &mut |inner| {
        inner.blocks_mut().for_each(|block| block.retain(is_kept))
    });
    item.extend(unread.into_iter().filter(is_kept));
}
