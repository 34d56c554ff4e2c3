//! Runs several brief items in one thread, statement by statement, with their loads first.
//!
//! A GPU's memory is busy only while about 32 KiB of loads are in flight on each compute unit, which is
//! more than one item to a thread gives. Neighbouring items share accesses of 16 bytes where they can.

use super::step::Step;
use crate::analysis::affine::Definitions;
use crate::ir::visit::{any, size, walk};
use crate::ir::{
    Access, Block, Builder, Cloner, Expression, Operand, Origin, Place, Region, Statement, Value,
};
use crate::table::ByNumber;

/// The most statements in an item that is brief.
const BRIEF: usize = 96;
/// The bytes of a wide access.
pub const WIDE: usize = 16;
/// The most runs of neighbours that a thread takes at once.
const MOST_RUNS: usize = 4;

/// Whether an item is short, and has nothing that orders it among others but its checks.
pub fn is_brief(b: &crate::ir::Program, item: &Region) -> bool {
    let is_slow = |statement: &Statement| {
        statement.is_loop()
            || matches!(statement, Statement::Call { .. })
            || (statement.place())
                .is_some_and(|place| b.memories[place.memory].access == Access::Atomic)
    };
    size(&item.body) <= BRIEF && !any(&item.body, &is_slow)
}

/// The places at which an item of rank 1 reaches its own element of a buffer of plain numbers.
pub fn own_places(item: &Region) -> Vec<Place> {
    let (mut definitions, mut places) = (Definitions::new(), Vec::new());
    walk(&item.body, &mut |statement| {
        let (place, ty) = match statement {
            Statement::Let(_, Expression::Load(ty, place)) => (place, *ty),
            Statement::Let(value, expression) => return definitions.note(*value, expression),
            Statement::Store(place, value) => (place, value.ty()),
            _ => return,
        };
        let element = definitions.affine(place.element);
        if let [index] = item.parameters[..]
            && (element.terms == [(index, 1)] && element.constant == 0)
            && (place.size == ty.size() && place.leaf == 0 && place.size >= 4)
        {
            places.push(*place);
        }
    });
    places
}

/// How a step's items are jammed.
pub struct Jam {
    /// The neighbours in a run.
    pub width: usize,
    /// The runs that a thread takes at once.
    pub runs: usize,
    /// The places that a run reaches by wide accesses.
    wide: Vec<Place>,
}

impl Jam {
    /// The way to have a thread load about so many bytes at once, with no more neighbours than
    /// `widest`, unless one item is best.
    pub fn new(b: &Builder, step: &Step, bytes: usize, widest: usize) -> Option<Self> {
        let (options, memories) = (step.options, &b.program.memories);
        if !options.strides || step.can_fail || !is_brief(&b.program, &step.item) {
            return None;
        }
        let mut wide = own_places(&step.item);
        wide.retain(|place| {
            let is_aligned = |word: usize| options.aligned.contains(&(word - step.block));
            matches!(memories[place.memory].origin, Origin::Buffer(word) if is_aligned(word))
                && options.language.has_wide_access
                && WIDE / place.size <= widest
        });
        let mut loaded = 0;
        walk(&step.item.body, &mut |statement| {
            if let Statement::Let(_, Expression::Load(ty, place)) = statement
                && matches!(memories[place.memory].origin, Origin::Buffer(_))
            {
                loaded += ty.size().max(4);
            }
        });
        let width = wide
            .iter()
            .map(|place| WIDE / place.size)
            .max()
            .unwrap_or(1);
        let runs =
            (bytes / (width * loaded).max(1)).clamp(1, if loaded > 0 { MOST_RUNS } else { 1 });
        let runs = 1 << runs.ilog2();
        (width * runs > 1).then_some(Self { width, runs, wide })
    }

    /// Adds the runs that begin at these positions, and gives the results of all their items in order.
    pub fn run(&self, b: &mut Builder, step: &Step, firsts: &[Operand]) -> Vec<Vec<Operand>> {
        let mut copies = Vec::new();
        for &first in firsts {
            let indices = step.indices(b, first);
            for neighbour in 0..self.width {
                let mut cloner = Cloner::new(&[]);
                for (&parameter, &index) in step.item.parameters.iter().zip(&indices) {
                    let own = b.add(index, Operand::size(neighbour));
                    cloner.replace(parameter, own);
                }
                copies.push(cloner);
            }
        }
        self.block(b, &step.item.body, &mut copies, &mut ByNumber::new(false));
        let results = copies.iter().map(|copy| copy.operands(&step.item.results));
        results.collect()
    }

    fn block(
        &self,
        b: &mut Builder,
        block: &[Statement],
        copies: &mut [Cloner],
        uniform: &mut ByNumber<bool>,
    ) {
        let code = b.nested(|b| {
            for statement in block {
                self.statement(b, statement, copies, uniform);
            }
        });
        loads_first(b, code);
    }

    fn statement(
        &self,
        b: &mut Builder,
        statement: &Statement,
        copies: &mut [Cloner],
        uniform: &mut ByNumber<bool>,
    ) {
        let mut is_uniform = true;
        statement.operands(&mut |operand| {
            is_uniform &= !matches!(operand, Operand::Value(value) if !uniform.get(value.id))
        });
        let is_read = |place: &Place| b.program.memories[place.memory].access == Access::Read;
        let is_wide = statement
            .place()
            .is_some_and(|place| self.wide.contains(place));
        let shifted = |copy: &Cloner, place: &Place| Place {
            element: copy.operand(place.element),
            ..*place
        };
        match statement {
            Statement::Let(value, expression)
                if is_uniform
                    && (expression.is_pure() || statement.place().is_some_and(is_read)) =>
            {
                uniform.set(value.id, true);
                copies[0].copy(b, std::slice::from_ref(statement));
                let shared = copies[0].operand((*value).into());
                copies
                    .iter_mut()
                    .for_each(|copy| copy.replace(*value, shared));
            }
            Statement::If {
                condition,
                then,
                otherwise,
            } if is_uniform => {
                let condition = copies[0].operand(*condition);
                let [then, otherwise] =
                    [then, otherwise].map(|arm| b.nested(|b| self.block(b, arm, copies, uniform)));
                b.push(Statement::If {
                    condition,
                    then,
                    otherwise,
                });
            }
            Statement::Let(value, Expression::Load(ty, place))
                if is_wide && ty.size() == place.size =>
            {
                for run in copies.chunks_mut(WIDE / place.size) {
                    let results: Vec<Value> = run.iter().map(|_| b.value(*ty)).collect();
                    for (copy, &result) in run.iter_mut().zip(&results) {
                        copy.replace(*value, result.into());
                    }
                    b.push(Statement::LoadWide(shifted(&run[0], place), results));
                }
            }
            Statement::Store(place, value) if is_wide && value.ty().size() == place.size => {
                for run in copies.chunks(WIDE / place.size) {
                    let values = run.iter().map(|copy| copy.operand(*value)).collect();
                    b.push(Statement::StoreWide(shifted(&run[0], place), values));
                }
            }
            _ => (copies.iter_mut()).for_each(|copy| copy.copy(b, std::slice::from_ref(statement))),
        }
    }
}

/// Adds some code that has no check, with all that depends on none of its effects at the front.
fn loads_first(b: &mut Builder, code: Block) {
    let (mut is_late, mut written, mut late) = (ByNumber::new(false), Vec::new(), Vec::new());
    for statement in code {
        let mut is_early = match &statement {
            Statement::Let(_, Expression::Load(_, place)) | Statement::LoadWide(place, _) => {
                !written.contains(&place.memory)
            }
            Statement::Let(_, expression) => expression.is_pure(),
            _ => false,
        };
        statement.operands(&mut |operand| {
            is_early &= !matches!(operand, Operand::Value(value) if is_late.get(value.id))
        });
        if is_early {
            b.push(statement);
            continue;
        }
        (statement.defined().iter()).for_each(|value| is_late.set(value.id, true));
        walk(std::slice::from_ref(&statement), &mut |inner| {
            if let Statement::Store(place, _) | Statement::StoreWide(place, _) = inner {
                written.push(place.memory);
            }
        });
        late.push(statement);
    }
    b.block.append(&mut late);
}
