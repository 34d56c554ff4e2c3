//! Strip-mines each parallel loop into groups of lanes.
//!
//! Whole groups run with no mask. What is left of a row, and the turns before an aligned one, run in
//! groups of one register, masked if need be, or else as scalar code. This also writes out how values reach a reduction's accumulators.

use super::alignment;
use super::sheet::Sheet;
use super::width::{Widths, choose};
use crate::analysis::effects::Effects;
use crate::analysis::shapes::Shapes;
use crate::ir::visit::{self, any, join_can_fail};
use crate::ir::{
    ACCUMULATORS, BLOCK, Block, Builder, Cloner, Expression, Operand, Reducer, Region, Statement,
    Value,
};
use crate::options::{Isa, Options};

/// A shorter run of registers gains less from aligned stores than its first group costs.
const ALIGNED_FROM: usize = 16;
/// In a longer body, a mask costs too little to be worth another copy of the code.
const NARROW_UP_TO: usize = 80;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) {
    let mut pass = Pass {
        effects: Effects::of(&region.body, &builder.program.memories),
        declared: vec![false; builder.locals().len()],
        isa: options.isa,
        streams: options.streams,
    };
    pass.block(builder, &mut region.body);
}

struct Pass {
    effects: Effects,
    /// By number, whether a local has been set before the present statement.
    declared: Vec<bool>,
    isa: Isa,
    streams: bool,
}

/// What an `Accumulate` says.
struct Sink {
    memory: usize,
    first: Operand,
    shift: Operand,
    width: Operand,
    reducer: Reducer,
    values: Vec<Operand>,
}

impl Sink {
    fn take(body: &mut Block) -> Option<Self> {
        match body.pop_if(|last| matches!(last, Statement::Accumulate { .. }))? {
            Statement::Accumulate {
                sheet: memory,
                first,
                shift,
                width,
                reducer,
                values,
            } => Some(Self {
                memory,
                first,
                shift,
                width,
                reducer,
                values,
            }),
            _ => None,
        }
    }

    fn sheet(&self) -> Sheet<'_> {
        Sheet {
            memory: self.memory,
            reducer: &self.reducer,
        }
    }

    /// A turn's position within its block.
    fn offset(&self, b: &mut Builder, turn: Operand) -> Operand {
        let position = b.add(turn, self.shift);
        b.and(position, Operand::size(BLOCK - 1))
    }

    /// A turn's slot.
    fn slot(&self, b: &mut Builder, turn: Operand) -> Operand {
        let (position, mask) = (b.add(turn, self.shift), b.sub(self.width, Operand::size(1)));
        let (block, within) = (
            b.shr(position, Operand::size(BLOCK.ilog2() as usize)),
            b.and(position, mask),
        );
        let row = b.mul(block, Operand::size(ACCUMULATORS));
        let start = b.add(self.first, row);
        b.add(start, within)
    }

    /// Whether a turn's accumulator holds an earlier value.
    fn joins(&self, b: &mut Builder, turn: Operand) -> Operand {
        let offset = self.offset(b, turn);
        b.le(self.width, offset)
    }

    /// Hands over the values of the turn that is `lane` after `turn`, in one row with it.
    fn accumulate(&self, b: &mut Builder, turn: Operand, lane: Operand, values: &[Operand]) {
        let (sheet, first, joins) = (self.sheet(), self.slot(b, turn), self.joins(b, turn));
        let slot = b.add(first, lane);
        let join = |b: &mut Builder| {
            let earlier = sheet.read(b, slot);
            let joined = sheet.join(b, &earlier, values);
            sheet.write(b, slot, &joined);
        };
        b.branch(joins, join, |b| sheet.write(b, slot, values));
    }
}

/// A parallel loop, taken apart.
struct Turns<'a> {
    counter: Value,
    /// Its body up to its checkpoint, if it has one.
    head: Block,
    /// Its body without that checkpoint, and without the sink.
    body: Block,
    sink: Option<Sink>,
    declared: &'a [bool],
}

impl Turns<'_> {
    fn checkpoint(&self, b: &mut Builder, turn: Operand) {
        let mut cloner = Cloner::new(self.declared);
        cloner.replace(self.counter, turn);
        cloner.copy(b, &self.head);
    }

    /// Writes the body for the turn that is `lane` after `first`, and gives the values for the sink.
    fn turn(&self, b: &mut Builder, first: Operand, lane: Operand) -> Vec<Operand> {
        let mut cloner = Cloner::new(self.declared);
        cloner.replace(self.counter, b.add(first, lane));
        cloner.copy(b, &self.body);
        self.sink
            .as_ref()
            .map_or(Vec::new(), |sink| cloner.operands(&sink.values))
    }

    /// Writes one group, of `count` turns from `first`.
    fn group(&self, b: &mut Builder, first: Operand, width: usize, count: Operand) {
        self.checkpoint(b, first);
        let body = b.nested(|b| {
            let lane = b.compute(Expression::Lane);
            let values = self.turn(b, first, lane);
            self.sink
                .iter()
                .for_each(|sink| sink.accumulate(b, first, lane, &values));
        });
        b.push(Statement::Lanes { width, count, body });
    }

    /// Writes the turns in `from..to` as scalar code.
    fn singly(&self, b: &mut Builder, (from, to): (Operand, Operand)) {
        b.count((from, to), 1, false, |b, turn| {
            self.checkpoint(b, turn);
            let values = self.turn(b, turn, Operand::size(0));
            (self.sink.iter()).for_each(|sink| sink.accumulate(b, turn, Operand::size(0), &values));
        });
    }

    /// Writes the whole groups in `from..to`, which share a row of accumulators and hold it in locals.
    fn groups_in_registers(&self, b: &mut Builder, sink: &Sink, (from, to): (Operand, Operand)) {
        self.checkpoint(b, from);
        let (sheet, first, joins) = (sink.sheet(), sink.slot(b, from), sink.joins(b, from));
        let body = b.nested(|b| {
            let lane = b.compute(Expression::Lane);
            let slot = b.add(first, lane);
            // A first turn with loads of its own upsets the processor's prefetcher, so a long sum does without.
            let is_brief = to.bits().is_some_and(|to| to <= 4 * ACCUMULATORS as u64);
            let neutral = sheet.neutral(b).filter(|_| !is_brief);
            let blank =
                || Vec::from_iter(sink.values.iter().map(|it| Operand::Constant(it.ty(), 0)));
            let is_first = neutral.is_none() && joins.bits() == Some(0);
            let initial = match is_first {
                true => self.turn(b, from, lane),
                false => neutral.clone().unwrap_or_else(blank),
            };
            let held = Vec::from_iter(initial.into_iter().map(|value| b.variable(value)));
            let get = |b: &mut Builder| held.iter().map(|&local| b.get(local)).collect::<Vec<_>>();
            let set = |b: &mut Builder, values: &[Operand]| {
                held.iter()
                    .zip(values)
                    .for_each(|(&local, &value)| b.set(local, value))
            };
            let resume = |b: &mut Builder| {
                let earlier = sheet.read(b, slot);
                set(b, &earlier);
            };
            let start = if neutral.is_some() {
                b.when(joins, resume);
                from
            } else {
                if !is_first {
                    b.branch(joins, resume, |b| {
                        let values = self.turn(b, from, lane);
                        set(b, &values);
                    });
                }
                let second = b.add(from, Operand::size(ACCUMULATORS));
                b.select(joins, from, second)
            };
            let step = |b: &mut Builder, turn: Operand| {
                let (values, earlier) = (self.turn(b, turn, lane), get(b));
                let joined = sheet.join(b, &earlier, &values);
                set(b, &joined);
            };
            b.count((start, to), ACCUMULATORS as u64, false, step);
            let totals = get(b);
            sheet.write(b, slot, &totals);
        });
        b.push(Statement::Lanes {
            width: ACCUMULATORS,
            count: Operand::size(ACCUMULATORS),
            body,
        });
    }
}

impl Pass {
    fn block(&mut self, builder: &mut Builder, block: &mut Block) {
        builder.rewrite(block, &mut |builder, mut statement| {
            match &mut statement {
                Statement::Let(..) => return builder.push(statement),
                Statement::Set(slot, _) => self.declared[slot.local] = true,
                Statement::For {
                    counter,
                    from,
                    to,
                    is_parallel: is_parallel @ true,
                    body,
                    ..
                } => {
                    let shapes = Shapes::of(body, Some(*counter), &builder.program.memories);
                    if let Some(widths) = choose(builder, body, &shapes, self.isa) {
                        let mut body = std::mem::take(body);
                        let sink = Sink::take(&mut body);
                        let outer = self.declared.clone();
                        self.block(builder, &mut body);
                        return self.strip(
                            builder,
                            (*counter, *from, *to),
                            (body, sink),
                            widths,
                            &outer,
                        );
                    }
                    *is_parallel = false;
                }
                _ => {}
            }
            let sink = match &mut statement {
                Statement::For { counter, body, .. } => {
                    Sink::take(body).map(|sink| (sink, *counter))
                }
                _ => None,
            };
            for block in statement.blocks_mut() {
                self.block(builder, block);
                if let Some((sink, counter)) = &sink {
                    let turn = (*counter).into();
                    block.extend(
                        builder
                            .nested(|b| sink.accumulate(b, turn, Operand::size(0), &sink.values)),
                    );
                }
            }
            builder.push(statement);
        });
    }

    /// Whether a row of accumulators can stay in registers across many groups. A failure in there
    /// can only go back to the first of them.
    fn can_hold(&self, b: &Builder, turns: &Turns, sink: &Sink) -> bool {
        let has = |test: fn(&Statement) -> bool| any(&turns.body, &test);
        let can_repeat = || {
            !turns
                .body
                .iter()
                .any(|statement| self.effects.dirties(statement))
        };
        !has(|statement| matches!(statement, Statement::Check { .. }) || statement.is_loop())
            && !join_can_fail(&sink.reducer, &b.program.functions)
            && (!has(|statement| matches!(statement, Statement::Guard(_))) || can_repeat())
    }

    fn strip(
        &self,
        b: &mut Builder,
        (counter, from, to): (Value, Operand, Operand),
        (mut body, sink): (Block, Option<Sink>),
        Widths {
            whole,
            ragged,
            ends_singly,
        }: Widths,
        declared: &[bool],
    ) {
        let mut head = Vec::new();
        if let Some(at) = body
            .iter()
            .position(|statement| matches!(statement, Statement::Checkpoint(_)))
        {
            head = body[..=at].to_vec();
            body.remove(at);
        }
        let turns = Turns {
            counter,
            head,
            body,
            sink,
            declared,
        };
        let length = from
            .bits()
            .zip(to.bits())
            .map(|(from, to)| to.saturating_sub(from) as usize);
        if let (Some(length @ 1..), None) = (length, &turns.sink)
            && length <= whole.max(8)
        {
            return turns.group(
                b,
                from,
                length.next_power_of_two().max(4),
                Operand::size(length),
            );
        }

        if let (Some(length), None) = (length, &turns.sink)
            && length.is_multiple_of(whole)
            && length < ALIGNED_FROM * ragged
        {
            let group = |b: &mut Builder, first| turns.group(b, first, whole, Operand::size(whole));
            return b.count((from, to), whole as u64, false, group);
        }

        // Whole groups start where `turn + phase` is a multiple of the alignment.
        let (zero, size) = (Operand::size(0), Operand::size);
        let (phase, below_alignment) = match &turns.sink {
            Some(sink) => (sink.shift, size(whole - 1)),
            None => match alignment::phase(b, &turns.body, counter, self.streams)
                .filter(|_| ragged < whole || !any(&turns.body, &Statement::is_loop))
            {
                Some(phase) => {
                    let length = b.sub(to, from);
                    let is_long = b.le(size(ALIGNED_FROM * ragged), length);
                    (phase, b.select(is_long, size(ragged - 1), zero))
                }
                None => (zero, zero),
            },
        };
        let holds = (turns.sink.as_ref())
            .filter(|sink| whole == ACCUMULATORS && self.can_hold(b, &turns, sink));
        let whole_groups = |b: &mut Builder, now: Operand, left: Operand| {
            let mut length = b.and(left, size(!(whole - 1)));
            if let Some(sink) = holds {
                let (offset, keeps_apart) = (sink.offset(b, now), b.eq(sink.width, size(BLOCK)));
                let in_block = b.sub(size(BLOCK), offset);
                let in_row = b.select(keeps_apart, size(whole), in_block);
                length = b.min(length, in_row);
            }
            let end = b.add(now, length);
            match holds {
                Some(sink) => turns.groups_in_registers(b, sink, (now, end)),
                None => b.count((now, end), whole as u64, false, |b, first| {
                    turns.group(b, first, whole, size(whole))
                }),
            }
            end
        };
        let is_one_block =
            |sink: &Sink| (from, sink.shift, sink.width) == (zero, zero, size(ACCUMULATORS));
        if let Some(length @ 1..=BLOCK) = length
            && length.is_multiple_of(whole)
            && turns.sink.as_ref().is_some_and(is_one_block)
        {
            whole_groups(b, zero, size(length));
            return;
        }
        let is_short = visit::size(&turns.body) <= NARROW_UP_TO;
        let has_narrow_groups = ragged < whole && (ends_singly || 2 * ragged < whole && is_short);
        let next = b.variable(from);
        let has_turn = |b: &mut Builder| {
            let now = b.get(next);
            (b.lt(now, to), now)
        };
        b.repeat(has_turn, |b, now| {
            let (left, phased) = (b.sub(to, now), b.add(now, phase));
            let skew = b.and(phased, below_alignment);
            let (is_aligned, is_enough) = (b.eq(skew, zero), b.le(size(whole), left));
            let is_whole = b.and(is_aligned, is_enough);
            let whole_groups = |b: &mut Builder| {
                let end = whole_groups(b, now, left);
                b.set(next, end);
            };
            b.branch(is_whole, whole_groups, |b| {
                let within = b.and(skew, size(ragged - 1));
                let (is_aligned, is_enough) = (b.eq(within, zero), b.le(size(ragged), left));
                let is_narrow = b.and(is_aligned, is_enough);
                let is_narrow = b.and(is_narrow, Operand::truth(has_narrow_groups));
                let narrow_groups = |b: &mut Builder| {
                    let room = b.sub(size(whole), skew);
                    let length = b.min(left, room);
                    let length = b.and(length, size(!(ragged - 1)));
                    let end = b.add(now, length);
                    b.count((now, end), ragged as u64, false, |b, first| {
                        turns.group(b, first, ragged, size(ragged))
                    });
                    b.set(next, end);
                };
                b.branch(is_narrow, narrow_groups, |b| {
                    let room = b.sub(size(ragged), within);
                    let count = b.min(left, room);
                    let end = b.add(now, count);
                    match ends_singly {
                        true => turns.singly(b, (now, end)),
                        false => turns.group(b, now, ragged, count),
                    }
                    b.set(next, end);
                });
            });
        });
    }
}
