//! Chooses how many turns of a parallel loop run at once.
//!
//! Several registers for each value hide latency and share a turn's overhead, until the registers run out.

use crate::analysis::shapes::{Shape, Shapes};
use crate::ir::prim::{Binary, Type};
use crate::ir::visit::{any, size, walk};
use crate::ir::{ACCUMULATORS, Builder, Expression, Operand, Origin, Statement};
use crate::native::code::{Kind, Op};
use crate::native::target;
use crate::options::Isa;
use crate::table::ByNumber;
use crate::vector::MOST_PARTS;

/// The most operations in a body, counting each register. More would only take longer to compile.
const MOST_OPERATIONS: usize = 600;
/// The most masks at once, counting each register. A few more than AVX-512 has cost less than a narrower group.
const MOST_MASKS: usize = 12;
/// The registers that may be asked for, and some spilled, so that more lanes share a loop's scalar work.
const REGISTERS_TO_SHARE: usize = 40;
/// A chain of so many products, as a math function has, leaves the processor idle unless others run beside it.
/// Such a body may have more operations, and may spill what only waits for the chain's end.
const LONG_CHAIN: usize = 10;
const OPERATIONS_FOR_CHAINS: usize = 1100;
const REGISTERS_FOR_CHAINS: usize = 56;
/// The most bytes of arrays that all lanes together should have, and that they may.
const CACHED_BYTES: usize = 32 << 10;
const MOST_BYTES: usize = 32 << 20;

/// The lanes of a loop's groups.
#[derive(Clone, Copy)]
pub struct Widths {
    /// Those of a whole group.
    pub whole: usize,
    /// Those of a masked group, at a ragged end.
    pub ragged: usize,
    /// Whether scalar code is quicker there, as it is if the masked group would mostly load lane by lane.
    pub ends_singly: bool,
}

/// When a number that takes registers is first and last needed, and its size, which is 0 for a mask.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
    bytes: usize,
    /// The products of floats in the longest chain that leads to it.
    depth: usize,
}

struct Census<'a> {
    shapes: &'a Shapes<'a>,
    lives: Vec<Life>,
    values: ByNumber<Option<usize>>,
    locals: ByNumber<Option<usize>>,
    /// The first and last statement of each open loop.
    loops: Vec<(usize, usize)>,
    number: usize,
    /// The operations on 32 bits or fewer, and on 64.
    operations: [usize; 2],
    /// The operations in inner loops on scalars, and on vectors.
    in_loops: [usize; 2],
}

impl Census<'_> {
    fn begin(&mut self, ty: Type, depth: usize) -> Option<usize> {
        let bytes = if ty == Type::Bool {
            0
        } else {
            ty.size().max(4)
        };
        self.lives.push(Life {
            first: self.number,
            last: self.number,
            bytes,
            depth,
        });
        Some(self.lives.len() - 1)
    }

    fn need(&mut self, life: Option<usize>) {
        if let Some(life) = life.map(|life| &mut self.lives[life]) {
            let around = self.loops.iter().find(|(start, _)| *start > life.first);
            life.last = life.last.max(around.map_or(self.number, |(_, end)| *end));
        }
    }

    /// The [`Life::depth`] of what a statement defines or sets.
    fn depth(&self, statement: &Statement) -> usize {
        let of = |operand: Operand| match operand {
            Operand::Value(value) => self
                .values
                .get(value.id)
                .map_or(0, |it| self.lives[it].depth),
            Operand::Constant(..) => 0,
        };
        match *statement {
            Statement::Let(_, Expression::Fused(a, b, c)) => (1 + of(a).max(of(b))).max(of(c)),
            Statement::Let(value, Expression::Binary(Binary::Mul | Binary::Div, a, b))
                if value.ty.is_float() =>
            {
                1 + of(a).max(of(b))
            }
            _ => {
                let mut depth = 0;
                statement.operands(&mut |&operand| depth = depth.max(of(operand)));
                depth
            }
        }
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.number += 1;
            statement.operands(&mut |operand| {
                if let Operand::Value(value) = operand {
                    self.need(self.values.get(value.id));
                }
            });
            if let Statement::Let(value, expression) = *statement
                && !self.loops.is_empty()
                && !matches!(expression, Expression::Get(_))
            {
                self.in_loops[usize::from(self.shapes.shape(value.into()) == Shape::Varying)] += 1;
            }
            match *statement {
                // What a local holds mostly stays in the local's own register.
                Statement::Let(value, Expression::Get(slot)) => {
                    self.values.set(value.id, self.locals.get(slot.local));
                    self.need(self.locals.get(slot.local));
                }
                Statement::Let(value, _) if self.shapes.shape(value.into()) == Shape::Varying => {
                    let life = self.begin(value.ty, self.depth(statement));
                    self.values.set(value.id, life);
                    self.operations[value.ty.size() / 8] += usize::from(value.ty != Type::Bool);
                }
                Statement::Store(_, value) => self.operations[value.ty().size() / 8] += 1,
                Statement::Set(slot, value)
                    if self.shapes.local(slot.local) == Shape::Varying
                        && self.locals.get(slot.local).is_none() =>
                {
                    let life = self.begin(value.ty(), self.depth(statement));
                    self.locals.set(slot.local, life);
                }
                _ if statement.is_loop() => {
                    self.loops.push((
                        self.number,
                        self.number + size(std::slice::from_ref(statement)),
                    ));
                    statement.blocks().for_each(|block| self.block(block));
                    self.loops.pop();
                }
                Statement::If { condition, .. }
                    if self.shapes.shape(condition) == Shape::Varying =>
                {
                    let active = self.begin(Type::Bool, 0);
                    statement.blocks().for_each(|block| self.block(block));
                    self.need(active);
                }
                _ => statement.blocks().for_each(|block| self.block(block)),
            }
        }
    }

    /// The most that a lane needs at once, by a weight for each size.
    fn pressure(&self, weight: fn(usize) -> usize) -> usize {
        let mut changes = vec![0isize; self.number + 2];
        for life in &self.lives {
            changes[life.first] += weight(life.bytes) as isize;
            changes[life.last.min(self.number + 1)] -= weight(life.bytes) as isize;
        }
        let (mut now, mut most) = (0, 0);
        for change in changes {
            now += change;
            most = most.max(now);
        }
        most as usize
    }
}

/// The bytes of the arrays that each lane has to itself, without a team's rows of accumulators, and with.
fn private_bytes(builder: &Builder) -> (usize, usize) {
    let (mut arrays, mut all) = (0, 0);
    for memory in &builder.program.memories {
        if let Origin::Frame {
            length,
            is_private: true,
        } = memory.origin
        {
            arrays += if length > 1 {
                length * memory.element
            } else {
                0
            };
            all += length * memory.element;
        }
    }
    (arrays, all)
}

/// How many of a body's loads and stores the processor has no masks for.
fn unmaskable(body: &[Statement], shapes: &Shapes, isa: Isa) -> usize {
    let mut count = 0;
    walk(body, &mut |statement| {
        let ty = match *statement {
            Statement::Let(value, Expression::Load(ty, _))
                if shapes.shape(value.into()) != Shape::Uniform =>
            {
                ty
            }
            Statement::Store(_, value) => value.ty(),
            _ => return,
        };
        count += usize::from(!target(isa).has(Op::Load(ty), Kind::of(ty, 4)));
    });
    count
}

/// The widths for a loop's body, unless its arrays are too large for lanes.
pub fn choose(builder: &Builder, body: &[Statement], shapes: &Shapes, isa: Isa) -> Option<Widths> {
    let mut census = Census {
        shapes,
        lives: Vec::new(),
        values: ByNumber::new(None),
        locals: ByNumber::new(None),
        loops: Vec::new(),
        number: 0,
        operations: [0; 2],
        in_loops: [0; 2],
    };
    census.block(body);
    let [narrow, wide] = census.operations;
    let least = (isa.vector_bytes() / if narrow > wide { 4 } else { 8 }).max(4);
    let (arrays, all) = private_bytes(builder);
    let (pressure, has_loops) = (
        census.pressure(|bytes| bytes),
        any(body, &Statement::is_loop),
    );
    let masks = census.pressure(|bytes| (bytes == 0).into());
    let reduces = matches!(body.last(), Some(Statement::Accumulate { .. }));
    let most = (MOST_PARTS * isa.vector_bytes() / 8).min(if reduces { ACCUMULATORS } else { 64 });
    let has_chain = census.lives.iter().any(|life| life.depth >= LONG_CHAIN);
    let (registers, operations) = match census.in_loops {
        _ if has_chain => (REGISTERS_FOR_CHAINS, OPERATIONS_FOR_CHAINS),
        [scalars, vectors] if 2 * scalars > vectors => (REGISTERS_TO_SHARE, MOST_OPERATIONS),
        _ => (isa.vector_registers() - 3, MOST_OPERATIONS),
    };
    let fits = |width: usize| {
        let parts = |bytes: usize| (width * bytes).div_ceil(isa.vector_bytes());
        // A short reduction keeps all its accumulators in registers, and the scheduler makes room.
        let is_short_sum = reduces && width == ACCUMULATORS && !has_loops && narrow + wide <= 12;
        width <= most
            && width * arrays <= CACHED_BYTES
            && width * all <= MOST_BYTES
            && (is_short_sum
                || width <= 4 * least
                    && parts(pressure) <= registers
                    && (has_loops || width / least * masks <= MOST_MASKS)
                    && parts(4) * narrow + parts(8) * wide <= operations)
    };
    let whole = [64, 32, 16, 8]
        .into_iter()
        .find(|&width| width > least && fits(width))
        .unwrap_or(least);
    // A narrow group would wait as long for an inner loop's latencies as a whole one does.
    let masked = if has_loops { whole } else { least };
    // Each lane of such an access takes about five instructions, and a ragged end has three or four turns.
    let ends_singly = 3 * masked * unmaskable(body, shapes, isa) > 2 * size(body);
    let ragged = if ends_singly { least } else { masked };
    (least * all <= MOST_BYTES).then_some(Widths {
        whole,
        ragged,
        ends_singly,
    })
}
