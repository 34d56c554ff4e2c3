//! Runs a traced program one statement at a time, for the `sanitize` device and so that tests can
//! compare the back ends with it.

use std::cell::RefCell;
use std::ops::Range;

use super::fault::Fault;
use super::fold::{compute, look_up};
use super::prim::{Binary, Rmw, Type};
use super::program::{
    Expression, Function, Operand, Origin, Place, Program, Reducer, Region, Slot, Statement, Value,
};
use super::sanitize::Sanitizer;
use super::{ACCUMULATORS, BLOCK};

/// The bits of a value's leaves.
pub type Bits = Vec<u64>;

/// An access: its memory's number, the bytes from that one's address, and whether they were written.
pub type Logged = (usize, Range<i64>, bool);

/// One launch of a program.
pub struct Interpreter<'a> {
    program: &'a Program,
    arguments: *const u64,
    /// The address of each memory but the tables.
    addresses: Vec<usize>,
    scratch: *mut [u8],
    /// The bytes of scratch that are in use.
    taken: usize,
    /// If it is given one, a log of each access to memory but the tables.
    pub log: Option<RefCell<Vec<Logged>>>,
    /// If it is given one, what is shown each statement.
    pub sanitizer: Option<Sanitizer>,
}

/// Why a block did not run to its end.
enum Exit {
    Break(usize),
    Fault(Fault),
}

/// The values and locals of one call.
struct Frame {
    values: Bits,
    locals: Vec<Bits>,
}

impl Frame {
    fn get(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Constant(_, bits) => bits,
            Operand::Value(value) => self.values[value.id],
        }
    }

    fn all(&self, operands: &[Operand]) -> Bits {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    fn define(&mut self, values: &[Value], bits: &[u64]) {
        for (value, &bits) in values.iter().zip(bits) {
            if self.values.len() <= value.id {
                self.values.resize(2 * value.id + 16, 0);
            }
            self.values[value.id] = bits;
        }
    }

    fn slot(&mut self, slot: &Slot) -> &mut u64 {
        let index = slot.first + self.get(slot.index) as usize;
        &mut self.locals[slot.local][index]
    }
}

/// Steps to the next index below an extent, the last axis fastest, unless this was the last.
pub fn advance(index: &mut [u64], extent: &[u64]) -> bool {
    index.iter_mut().zip(extent).rev().any(|(index, &extent)| {
        *index = (*index + 1) % extent;
        *index != 0
    })
}

/// What an atomic operation leaves in place of some bits, given its operand and what it expects.
pub(super) fn changed(op: Rmw, ty: Type, old: u64, [operand, expected]: [u64; 2]) -> u64 {
    let op = match op {
        Rmw::Add => Binary::Add,
        Rmw::And => Binary::And,
        Rmw::Or => Binary::Or,
        Rmw::Xor => Binary::Xor,
        Rmw::Min => Binary::Min,
        Rmw::Max => Binary::Max,
        Rmw::CompareExchange if old != expected => return old,
        Rmw::Load => return old,
        Rmw::CompareExchange | Rmw::Swap | Rmw::Store => return operand,
    };
    let [old, operand] = [old, operand].map(|bits| Operand::Constant(ty, bits));
    compute(&Expression::Binary(op, old, operand), &Operand::bits).expect("both are constants")
}

impl<'a> Interpreter<'a> {
    /// # Safety
    ///
    /// The program is a kernel's trace, and the argument block is that kernel's. While the
    /// interpreter lasts, the scratch and all that the block points to are live and its alone.
    pub unsafe fn new(program: &'a Program, arguments: *const u64, scratch: *mut [u8]) -> Self {
        // SAFETY: the block has each of the program's arguments.
        let addresses = program.memories.iter().map(|memory| unsafe {
            match memory.origin {
                Origin::Buffer(word) => *arguments.add(word) as usize,
                Origin::Value(word) => match *arguments.add(word) {
                    0 => arguments.wrapping_add(word + 1).expose_provenance(),
                    address => address as usize,
                },
                _ => 0,
            }
        });
        Self {
            program,
            arguments,
            addresses: addresses.collect(),
            scratch,
            taken: 0,
            log: None,
            sanitizer: None,
        }
    }

    /// Runs one item.
    pub fn item(&mut self, indices: &[u64]) -> Result<Bits, Fault> {
        self.taken = 0;
        self.call(&self.program.item, indices)
    }

    /// Reduces values in the fixed order.
    pub fn reduce(&mut self, reducer: &Reducer, values: &[Bits]) -> Result<Bits, Fault> {
        let functions = &self.program.functions;
        if values.is_empty() {
            return self.call(&functions[reducer.identity], &[]);
        }
        let mut absorb = |left: &mut [Bits], right: &[Bits]| {
            left.iter_mut().zip(right).try_for_each(|(left, right)| {
                *left = self.call(&functions[reducer.join], &[&left[..], right].concat())?;
                Ok(())
            })
        };
        // A row of accumulators is short where some are empty.
        let mut joined = |parts: &mut dyn Iterator<Item = &[Bits]>| {
            let mut row = parts.next().unwrap_or_default().to_vec();
            for part in parts {
                absorb(&mut row, part)?;
            }
            Ok(row)
        };
        let blocks = values
            .chunks(BLOCK)
            .map(|block| joined(&mut block.chunks(ACCUMULATORS)));
        let mut rows: Vec<Vec<Bits>> = blocks.collect::<Result<_, Fault>>()?;
        while rows.len() > 1 {
            rows = rows
                .chunks(2)
                .map(|pair| joined(&mut pair.iter().map(Vec::as_slice)))
                .collect::<Result<_, _>>()?;
        }
        let mut row = rows.remove(0);
        while row.len() > 1 {
            row = joined(&mut row.chunks(row.len().next_power_of_two() / 2))?;
        }
        Ok(row.remove(0))
    }

    fn call(&mut self, function: &Function, arguments: &[u64]) -> Result<Bits, Fault> {
        let locals = function
            .locals
            .iter()
            .map(|local| vec![0; local.length])
            .collect();
        self.region(
            &function.region,
            arguments,
            &mut Frame {
                values: Vec::new(),
                locals,
            },
        )
    }

    fn region(
        &mut self,
        region: &Region,
        arguments: &[u64],
        frame: &mut Frame,
    ) -> Result<Bits, Fault> {
        frame.define(&region.parameters, arguments);
        match self.block(&region.body, frame) {
            Err(Exit::Fault(fault)) => Err(fault),
            _ => Ok(frame.all(&region.results)),
        }
    }

    fn block(&mut self, block: &[Statement], frame: &mut Frame) -> Result<(), Exit> {
        let program = self.program;
        for statement in block {
            if self.sanitizer.is_some() {
                self.show_statement(statement, frame);
            }
            match statement {
                Statement::Line(_) => {}
                Statement::Let(value, expression) => {
                    let bits = self.evaluate(expression, frame);
                    if self.sanitizer.is_some() {
                        self.show_result(expression, (value.ty, bits), frame);
                    }
                    frame.define(&[*value], &[bits]);
                }
                Statement::Set(slot, value) => *frame.slot(slot) = frame.get(*value),
                Statement::Store(place, value) => {
                    self.store(value.ty(), place, frame.get(*value), frame)
                }
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => self.block(
                    if frame.get(*condition) != 0 {
                        then
                    } else {
                        otherwise
                    },
                    frame,
                )?,
                Statement::Block { label, body } | Statement::Loop { label, body } => loop {
                    match self.block(body, frame) {
                        Ok(()) if matches!(statement, Statement::Loop { .. }) => {}
                        Ok(()) => break,
                        Err(Exit::Break(target)) if target == *label => break,
                        exit => return exit,
                    }
                },
                Statement::Break(label) => return Err(Exit::Break(*label)),
                Statement::Check {
                    holds,
                    check,
                    value,
                    limit,
                    more,
                } => {
                    if frame.get(*holds) == 0 {
                        let numbers = [value, limit].into_iter().chain(more);
                        let numbers = numbers.map(|&number| frame.get(number));
                        return Err(Exit::Fault(program.checks[*check].fault(numbers)));
                    }
                }
                Statement::Call {
                    function,
                    arguments,
                    results,
                } => {
                    let bits = self
                        .call(&program.functions[*function], &frame.all(arguments))
                        .map_err(Exit::Fault)?;
                    frame.define(results, &bits);
                }
                Statement::Scratch {
                    memory,
                    count,
                    check,
                } => {
                    let size = program.memories[*memory].element as u64;
                    let (at, limit) = (self.taken.next_multiple_of(64), self.scratch.len() as u64);
                    let end = (frame.get(*count).saturating_mul(size)).saturating_add(at as u64);
                    if end > limit {
                        return Err(Exit::Fault(program.checks[*check].fault([end, limit])));
                    }
                    self.addresses[*memory] = self.scratch.expose_provenance() + at;
                    self.taken = end as usize;
                }
                Statement::Release(memory) => {
                    self.taken = self.addresses[*memory] - self.scratch.addr()
                }
                Statement::TeamLoop { extent, region } => {
                    let (mut index, extent) = (vec![0; extent.len()], frame.all(extent));
                    let mut more = !extent.contains(&0);
                    while more {
                        self.region(region, &index, frame).map_err(Exit::Fault)?;
                        more = advance(&mut index, &extent);
                    }
                }
                Statement::TeamReduce {
                    count,
                    region,
                    reducer,
                    results,
                } => {
                    let values: Result<Vec<Bits>, Fault> = (0..frame.get(*count))
                        .map(|position| self.region(region, &[position], frame))
                        .collect();
                    let bits = values
                        .and_then(|values| self.reduce(reducer, &values))
                        .map_err(Exit::Fault)?;
                    frame.define(results, &bits);
                }
                _ => unreachable!("only a routine has the other statements"),
            }
        }
        Ok(())
    }

    /// Shows the sanitizer a statement that is about to run.
    fn show_statement(&mut self, statement: &Statement, frame: &Frame) {
        let ty = match statement {
            Statement::Let(value, _) => value.ty,
            Statement::Store(_, value) => value.ty(),
            _ => Type::U8,
        };
        let access = statement.place().map(|place| {
            let memory = &self.program.memories[place.memory];
            let address = self.locate((ty, place), false, frame);
            ((memory, frame.get(place.element)), (address, ty.size()))
        });
        let Some(sanitizer) = &mut self.sanitizer else {
            return;
        };
        sanitizer.before(statement, &|operand| frame.get(operand));
        if let Some((element, place)) = access {
            // SAFETY: a trace checks each place before it reaches it.
            unsafe { sanitizer.before_access(statement, element, place) };
        }
    }

    /// Shows the sanitizer what an expression has given.
    fn show_result(&mut self, expression: &Expression, (ty, bits): (Type, u64), frame: &Frame) {
        let left = match expression {
            Expression::Atomic(_, place, ..) => Some(self.load(ty, place, frame)),
            _ => None,
        };
        if let Some(sanitizer) = &mut self.sanitizer {
            sanitizer.after(expression, (ty, bits, left), &|operand| frame.get(operand));
        }
    }

    fn evaluate(&self, expression: &Expression, frame: &mut Frame) -> u64 {
        match *expression {
            // SAFETY: the block is the program's, and this word is a length, an extent or a stride.
            Expression::Word(word) => unsafe { *self.arguments.add(word) },
            Expression::Get(slot) => *frame.slot(&slot),
            Expression::Load(ty, place) => self.load(ty, &place, frame),
            Expression::Atomic(op, place, operand, expected) => {
                let (ty, operands) = (operand.ty(), [operand, expected].map(|one| frame.get(one)));
                let old = self.load(ty, &place, frame);
                self.store(ty, &place, changed(op, ty, old, operands), frame);
                old
            }
            _ => compute(expression, &|operand| Some(frame.get(operand)))
                .expect("the rest is arithmetic"),
        }
    }

    fn locate(&self, (ty, place): (Type, &Place), writes: bool, frame: &Frame) -> *mut u8 {
        let offset = (frame.get(place.element) as usize).wrapping_mul(place.size);
        if let Some(log) = &self.log {
            let first = offset.wrapping_add(place.leaf) as i64;
            (log.borrow_mut()).push((place.memory, first..first + ty.size() as i64, writes));
        }
        std::ptr::with_exposed_provenance_mut::<u8>(self.addresses[place.memory])
            .wrapping_add(offset)
            .wrapping_add(place.leaf)
    }

    fn load(&self, ty: Type, place: &Place, frame: &Frame) -> u64 {
        if let Origin::Table(table) = &self.program.memories[place.memory].origin {
            return look_up(table, ty, place, frame.get(place.element))
                .expect("the index has been checked");
        }
        let mut bytes = [0; 8];
        // SAFETY: a trace checks each place before it reaches it.
        unsafe {
            self.locate((ty, place), false, frame)
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), ty.size())
        };
        u64::from_le_bytes(bytes)
    }

    fn store(&self, ty: Type, place: &Place, bits: u64, frame: &Frame) {
        // SAFETY: as for `load`, and the verifier has seen that the memory is writable.
        unsafe {
            self.locate((ty, place), true, frame)
                .copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), ty.size())
        };
    }
}
