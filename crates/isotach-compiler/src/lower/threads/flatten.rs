//! Leaves no nesting but that of loops, in code that is too deep for a device's compiler.
//!
//! Clang allows 256 levels, and an unoptimised wgpu overflows a 2 MiB stack at about 45. lavapipe
//! silently ignores conditions past 80, and to it all that follows an early exit is a level deeper.
//!
//! Every jump goes forwards, so a local can stand for it: `skip` is 0 while the thread runs, and
//! otherwise the number of the point that it is on its way to. Statements lie in *stretches* under
//! `if skip == 0`, and one that may jump is the last of its stretch.
//!
//! ```text
//! if c { a } else { b }     if skip == 0 { if !c { skip = 1 } }
//!                           if skip == 0 { a; skip = 2 }
//!                           if skip == 1 { skip = 0 }
//!                           if skip == 0 { b }
//!                           if skip == 2 { skip = 0 }
//! ```

use super::exits::uncount;
use super::options::Options;
use super::write::{Term, forever, ir, leave_if, small};
use crate::ir::visit::walk_mut;
use crate::ir::{Block, Builder, Function, Operand, Region, Statement};
use crate::table::ByNumber;

/// The deepest statement that keeps its structure inside flat code.
const SHALLOW: usize = 6;

/// How deep some statements are to a compiler, with the functions that they call.
fn depth(block: &[Statement], functions: &[Function], exits_nest: bool) -> usize {
    let (mut deepest, mut exits) = (0, 0);
    for statement in block {
        let own = match statement {
            Statement::Let(..) => continue,
            Statement::Call { function, .. } => {
                depth(&functions[*function].region.body, functions, exits_nest)
            }
            _ => statement
                .blocks()
                .map(|block| 1 + depth(block, functions, exits_nest))
                .max()
                .unwrap_or(0),
        };
        deepest = deepest.max(exits + own);
        exits += usize::from(exits_nest && statement.escapes());
    }
    deepest.max(exits)
}

/// The most loops around a statement.
pub fn loops(block: &[Statement]) -> usize {
    let own = |statement: &Statement| {
        let inside = statement.blocks().map(|block| loops(block)).max();
        usize::from(statement.is_loop()) + inside.unwrap_or(0)
    };
    block.iter().map(own).max().unwrap_or(0)
}

/// Runs the pass.
pub fn run(b: &mut Builder, region: &mut Region, options: &Options) {
    let language = options.language;
    if depth(&region.body, &b.program.functions, language.exits_nest) <= language.deepest {
        return;
    }
    let mut flat = Flat {
        skip: b.local(crate::ir::prim::Type::U32, 1),
        exits_nest: language.exits_nest,
        shallow: SHALLOW.min(language.deepest + 1),
        points: 0,
        ends: ByNumber::new(0),
        stretch: Vec::new(),
        number: 0,
        homes: ByNumber::new(None),
    };
    let mut code = b.nested(|b| {
        flat.block(b, std::mem::take(&mut region.body));
        flat.end_stretch(b);
        region
            .results
            .iter_mut()
            .for_each(|result| flat.fetch(b, result));
    });
    // Any stretch may name any local.
    region.body = b.nested(|b| {
        for (number, local) in b.locals().to_vec().into_iter().enumerate() {
            b.set(number, 0.of(local.ty));
        }
        b.block.append(&mut code);
    });
    crate::opt::remove_dead_code(region, &b.program.functions);
}

struct Flat {
    skip: usize,
    exits_nest: bool,
    shallow: usize,
    /// The points so far.
    points: u32,
    /// By label, the point at the end of a block or a loop.
    ends: ByNumber<u32>,
    /// The open stretch, and its number.
    stretch: Block,
    number: usize,
    /// By value, the stretch that defines it, and the local that keeps it for the others.
    homes: ByNumber<Option<(usize, usize)>>,
}

impl Flat {
    fn new_point(&mut self) -> u32 {
        self.points += 1;
        self.points
    }

    fn jump(&self, point: u32) -> Statement {
        Statement::Set(crate::ir::Slot::whole(self.skip), small(point))
    }

    fn fetch(&self, b: &mut Builder, operand: &mut Operand) {
        if let Operand::Value(value) = *operand
            && let Some((home, local)) = self.homes.get(value.id)
            && home != self.number
        {
            *operand = b.get(local);
        }
    }

    /// Adds a statement to the open stretch as it is.
    fn add(&mut self, b: &mut Builder, mut statement: Statement) {
        let mut code = b.nested(|b| {
            walk_mut(std::slice::from_mut(&mut statement), &mut |inner| {
                inner.operands_mut(&mut |operand| self.fetch(b, operand))
            });
            let defined = statement.defined().to_vec();
            b.push(statement);
            for value in defined {
                self.homes
                    .set(value.id, Some((self.number, b.variable(value.into()))));
            }
        });
        self.stretch.append(&mut code);
    }

    fn end_stretch(&mut self, b: &mut Builder) {
        self.number += 1;
        if !self.stretch.is_empty() {
            let runs = ir!(b, eq(get({ self.skip }), 0));
            b.when(runs, |b| b.block.append(&mut self.stretch));
        }
    }

    /// Adds a statement that may jump.
    fn leap(&mut self, b: &mut Builder, statement: Statement) {
        self.add(b, statement);
        self.end_stretch(b);
    }

    fn arrive(&mut self, b: &mut Builder, point: u32) {
        self.end_stretch(b);
        let has_arrived = ir!(b, eq(get({ self.skip }), point));
        b.when(has_arrived, |b| b.push(self.jump(0)));
    }

    fn block(&mut self, b: &mut Builder, block: Block) {
        block
            .into_iter()
            .for_each(|statement| self.statement(b, statement));
    }

    fn statement(&mut self, b: &mut Builder, mut statement: Statement) {
        let is_shallow = statement.blocks().next().is_none()
            || depth(
                std::slice::from_ref(&statement),
                &b.program.functions,
                self.exits_nest,
            ) <= self.shallow;
        if is_shallow && !statement.escapes() {
            return self.add(b, statement);
        }
        let leaves_last = |arm: &Block| match &arm[..] {
            [before @ .., Statement::Break(_)] | before => !before.iter().any(Statement::escapes),
        };
        match statement {
            Statement::If { .. } if is_shallow && statement.blocks().all(leaves_last) => {
                for arm in statement.blocks_mut() {
                    if let Some(last @ &mut Statement::Break(label)) = arm.last_mut() {
                        *last = self.jump(self.ends.get(label));
                    }
                }
                self.leap(b, statement);
            }
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                let [middle, end] = [(); 2].map(|()| self.new_point());
                let test = Statement::If {
                    condition,
                    then: Vec::new(),
                    otherwise: vec![self.jump(middle)],
                };
                self.leap(b, test);
                self.block(b, then);
                if otherwise.is_empty() {
                    return self.arrive(b, middle);
                }
                self.leap(b, self.jump(end));
                self.arrive(b, middle);
                self.block(b, otherwise);
                self.arrive(b, end);
            }
            Statement::Block { label, body } => {
                let end = self.new_point();
                self.ends.set(label, end);
                self.block(b, body);
                self.arrive(b, end);
            }
            // A thread that is skipping a loop passes through it once.
            Statement::Loop { label, body } => {
                let end = self.new_point();
                self.ends.set(label, end);
                self.end_stretch(b);
                forever(b, |b, own| {
                    self.block(b, body);
                    self.end_stretch(b);
                    let skips = ir!(b, ne(get({ self.skip }), 0));
                    leave_if(b, skips, own, |_| {});
                });
                self.arrive(b, end);
            }
            Statement::Break(label) => self.leap(b, self.jump(self.ends.get(label))),
            _ => {
                let plain = b.nested(|b| uncount(b, statement));
                self.block(b, plain);
            }
        }
    }
}
