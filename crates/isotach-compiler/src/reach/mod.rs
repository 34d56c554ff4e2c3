//! Which bytes of its buffers a box of a kernel's items can touch.
//!
//! The kernel's index arithmetic is run on [sums] in place of numbers, with the launch's own extents,
//! strides and integer arguments. An answer may be too wide, but never too narrow. It is exact where
//! the box is small enough to settle each clamp, wrap and test that an index depends on.

mod evaluate;
mod sums;

pub use sums::Bounds;

use crate::ir::fault::Cause;
use crate::ir::fold::ones;
use crate::ir::prim::Type;
use crate::ir::visit::walk_mut;
use crate::ir::{
    Access, Builder, Expression, Memory, Operand, Origin, Program, Region, Statement, intern,
};
use crate::opt::{count_loops, hoist, inline, remove_dead_code, simplify, split_arrays, unroll};

/// The code of a kernel that decides where it touches some of its buffers.
pub struct Reach {
    /// Each access is a `Store` of its site's number, and each input a `Word` with its own.
    program: Program,
    /// The loads and stores of those buffers.
    pub sites: Vec<Site>,
    /// All that they depend on, beside the item's indices and what buffers hold.
    pub inputs: Vec<Input>,
}

/// A load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The word that holds its buffer's address.
    pub word: usize,
    /// Whether it may write.
    pub writes: bool,
}

/// An integer in the argument block: the bits of `word >> shift` that are in `mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Input {
    pub word: usize,
    pub shift: u32,
    pub mask: u64,
    /// For part of a value, that value's first word. It lies elsewhere unless that word is 0.
    pub value: Option<usize>,
}

/// One side of a box of items. Each of an item's indices is its first plus `step * k` for each of
/// that index's sides, so a flat range can be seen as rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    /// Which of the item's indices it adds to.
    pub index: usize,
    /// How much it adds for each `k`.
    pub step: usize,
    /// The values of `k`.
    pub bounds: Bounds,
}

/// Where the items of a box go at one site. An item touches some of the `size` bytes from
/// `constant + Σ factor * k`, with a `k` from the bounds of each term.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Footprint {
    pub constant: i128,
    /// Each factor and its bounds. First come the sides of the box, cut down to the items that can
    /// get to the site. The others stand for counters, and for what is not known.
    pub terms: Vec<(i128, Bounds)>,
    pub size: usize,
}

impl Reach {
    /// That of a traced kernel without a team, on the buffers whose addresses are at these words.
    pub fn new(program: &Program, buffers: &[usize]) -> Self {
        assert!(!program.has_team, "a team's loops are not followed");
        let (mut builder, mut region) = Builder::open(program.clone());
        region.results.clear();
        let sites = mark_sites(&mut builder, &mut region, buffers);
        remove_dead_code(&mut region, &builder.program.functions);
        // Offsets that lie in a small array are known only once the loop over it is unrolled.
        for pass in [
            inline::run,
            simplify::run,
            hoist::run,
            count_loops::run,
            unroll::run,
            split_arrays::run,
        ] {
            pass(&mut builder, &mut region);
        }
        let checks = builder.program.checks.clone();
        builder.rewrite_all(
            &mut region.body,
            &mut |builder, statement| match statement {
                Statement::Check { check, .. } if !bounds_one_of(checks[check].cause, buffers) => {}
                _ => builder.push(statement),
            },
        );
        remove_dead_code(&mut region, &builder.program.functions);
        let inputs = number_inputs(&mut region, &builder.program.memories);
        Self {
            program: builder.close(region),
            sites,
            inputs,
        }
    }

    /// The footprints of a box, each with its site's number and that of the copy of the site which
    /// it is from, as unrolling makes several. A copy that no item can get to is left out.
    ///
    /// `inputs` has the value of each of [`Self::inputs`], or `None` for one that is not known.
    pub fn footprints(
        &self,
        first: &[usize],
        sides: &[Side],
        inputs: &[Option<u64>],
    ) -> Vec<([usize; 2], Footprint)> {
        evaluate::run(&self.program, first, sides, inputs)
    }
}

fn bounds_one_of(cause: Cause, buffers: &[usize]) -> bool {
    matches!(cause, Cause::Index { argument: Some(word), .. } if buffers.contains(&(word as usize)))
}

/// Puts a store to an atomic memory, which no pass moves or removes, in place of each access to the
/// buffers. What any buffer holds is unknown, so loads stay only to stand for that.
fn mark_sites(builder: &mut Builder, region: &mut Region, buffers: &[usize]) -> Vec<Site> {
    // A routine may store an element that it has loaded, though nothing has changed it.
    let (mut sites, mut is_stored) = (Vec::new(), vec![false; builder.program.memories.len()]);
    crate::ir::visit::walk(&region.body, &mut |statement| {
        if let Statement::Store(place, _) = statement {
            is_stored[place.memory] = true;
        }
    });
    builder.rewrite_all(&mut region.body, &mut |builder, statement| {
        let (ty, writes) = match statement {
            Statement::Let(value, expression) => {
                (value.ty, matches!(expression, Expression::Atomic(..)))
            }
            Statement::Store(_, value) => (value.ty(), true),
            _ => return builder.push(statement),
        };
        if let Some(&place) = statement.place()
            && let memory = &mut builder.program.memories[place.memory]
            && let Origin::Buffer(word) = memory.origin
        {
            memory.access = Access::Atomic;
            if buffers.contains(&word) {
                let number = (sites.len() << 4 | ty.size()) as u64;
                builder.push(Statement::Store(
                    place,
                    Operand::Constant(Type::U64, number),
                ));
                let writes = writes || is_stored[place.memory];
                sites.push(Site { word, writes });
            }
        }
        if !matches!(statement, Statement::Store(..)) {
            builder.push(statement);
        }
    });
    sites
}

/// Lists the integers that are read from the argument block, and has each read name its entry.
fn number_inputs(region: &mut Region, memories: &[Memory]) -> Vec<Input> {
    let (mut inputs, mut copies) = (Vec::new(), 0);
    walk_mut(&mut region.body, &mut |statement| match statement {
        Statement::Let(_, expression) => {
            if let Some(input) = input_of(expression, memories) {
                *expression = Expression::Word(intern(&mut inputs, input));
            }
        }
        Statement::Store(_, Operand::Constant(_, number)) => {
            *number |= copies << 32;
            copies += 1;
        }
        _ => {}
    });
    inputs
}

fn input_of(expression: &Expression, memories: &[Memory]) -> Option<Input> {
    match *expression {
        Expression::Word(word) => Some(Input {
            word,
            shift: 0,
            mask: u64::MAX,
            value: None,
        }),
        Expression::Load(ty, place) if ty.is_integer() => {
            let Memory {
                origin: Origin::Value(first),
                element,
                ..
            } = memories[place.memory]
            else {
                return None;
            };
            let at = (place.element.bits()? as usize).checked_mul(place.size)?;
            let at = at.checked_add(place.leaf).filter(|&at| at < element)?;
            (at % 8 + ty.size() <= 8).then_some(Input {
                word: first + 1 + at / 8,
                shift: at as u32 % 8 * 8,
                mask: ones(ty),
                value: Some(first),
            })
        }
        _ => None,
    }
}

/// Whether every item of a traced kernel that does not fail stores to the buffer whose address is at
/// a word.
pub fn always_stores(program: &Program, word: usize) -> bool {
    fn stores(block: &[Statement], is_meant: &dyn Fn(usize) -> bool) -> bool {
        for statement in block {
            let has_stored = match statement {
                Statement::Store(place, _) => is_meant(place.memory),
                Statement::Block { body, .. } => stores(body, is_meant),
                Statement::If {
                    then, otherwise, ..
                } => stores(then, is_meant) && stores(otherwise, is_meant),
                _ => false,
            };
            if has_stored || statement.escapes() {
                return has_stored;
            }
        }
        false
    }

    stores(&program.item.region.body, &|memory| {
        program.memories[memory].origin == Origin::Buffer(word)
    })
}
