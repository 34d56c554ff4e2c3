//! Runs a thread's IR on a whole grid, so that tests can compare a GPU's passes with the interpreter.
//!
//! Threads take turns at barriers and shuffles. Groups and threads run last to first, since a device
//! promises no order, and local memory starts full of rubbish.

use super::fold::{compute, look_up};
use super::interpret::changed;
use super::prim::Type;
use super::{
    ACCUMULATORS as ROW, Barrier, Builtin, Expression, Function, Operand, Origin, Place, Program,
    Slot, Statement, Value,
};
use crate::table::ByNumber;

type Outcome<T = ()> = Result<T, String>;

/// A device's memory.
#[derive(Clone, Default)]
pub struct Device {
    /// The heap and the buffers. A buffer's address is its offset here.
    pub bytes: Vec<u8>,
    /// The status.
    pub status: Vec<u8>,
}

impl Device {
    /// Runs a step with these words, or says which rule of the IR it breaks.
    pub fn run(
        &mut self,
        program: &Program,
        words: &[u64],
        groups: usize,
        threads: usize,
    ) -> Outcome {
        for group in (0..groups).rev() {
            let local = program.memories.iter().map(|memory| match memory.origin {
                Origin::Group(length) => vec![0xa5; length * memory.element],
                _ => Vec::new(),
            });
            let mut shared = Group {
                program,
                words: words.iter().flat_map(|word| word.to_le_bytes()).collect(),
                device: self,
                local: local.collect(),
                numbers: [group, groups],
            };
            let mut all = Vec::from_iter((0..threads).map(|t| Thread::new(&program.item, t)));
            shared.run(&mut all)?;
        }
        Ok(())
    }
}

/// What the threads of a group share.
struct Group<'a> {
    program: &'a Program,
    words: Vec<u8>,
    device: &'a mut Device,
    local: Vec<Vec<u8>>,
    /// Its number, and the number of groups.
    numbers: [usize; 2],
}

/// A thread, or its call of a function.
struct Thread<'a> {
    number: usize,
    values: ByNumber<u64>,
    locals: Vec<Vec<u64>>,
    /// Each open block's statement, and what is left of the block.
    open: Vec<(Option<&'a Statement>, &'a [Statement])>,
}

impl<'a> Thread<'a> {
    fn new(function: &'a Function, number: usize) -> Self {
        Self {
            number,
            values: ByNumber::new(0),
            locals: function
                .locals
                .iter()
                .map(|local| vec![0; local.length])
                .collect(),
            open: vec![(None, &function.region.body)],
        }
    }

    fn get(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Constant(_, bits) => bits,
            Operand::Value(value) => self.values.get(value.id),
        }
    }

    fn slot(&mut self, slot: &Slot) -> Outcome<&mut u64> {
        let index = slot.first.wrapping_add(self.get(slot.index) as usize);
        (self.locals[slot.local].get_mut(index)).ok_or_else(|| format!("`{slot}` is out of range"))
    }

    /// Starts a turn of a `For`, unless it has ended.
    fn count(&mut self, statement: &'a Statement, next: u64) {
        if let Statement::For {
            counter, to, body, ..
        } = statement
        {
            let (to, is_signed) = (self.get(*to), counter.ty.is_signed());
            self.values.set(counter.id, next);
            if if is_signed {
                (next as i64) < to as i64
            } else {
                next < to
            } {
                self.open.push((Some(statement), body));
            }
        }
    }
}

/// The statement at which all of some threads have stopped.
fn agreed<'a>(
    mut stops: impl Iterator<Item = Outcome<Option<&'a Statement>>>,
) -> Outcome<Option<&'a Statement>> {
    let first = stops.next().unwrap_or(Ok(None))?;
    for stop in stops {
        if stop?.map(std::ptr::from_ref) != first.map(std::ptr::from_ref) {
            return Err("threads that must meet have gone different ways".to_owned());
        }
    }
    Ok(first)
}

impl<'a> Group<'a> {
    fn run(&mut self, threads: &mut [Thread<'a>]) -> Outcome {
        while agreed(threads.chunks_mut(ROW).rev().map(|row| self.run_row(row)))?.is_some() {}
        Ok(())
    }

    /// Takes a row to the next barrier of the whole group, or to its end.
    fn run_row(&mut self, row: &mut [Thread<'a>]) -> Outcome<Option<&'a Statement>> {
        loop {
            match agreed(row.iter_mut().rev().map(|thread| self.resume(thread)))? {
                Some(Statement::Barrier(Barrier::Row)) => {}
                Some(&Statement::Let(value, Expression::Shuffle(number, lane))) => {
                    let offered = Vec::from_iter(row.iter().map(|thread| thread.get(number)));
                    for thread in row.iter_mut() {
                        let taken = offered.get(thread.get(lane) as usize);
                        thread
                            .values
                            .set(value.id, *taken.ok_or("a shuffle names no lane")?);
                    }
                }
                stop => return Ok(stop),
            }
        }
    }

    /// Runs a thread until it has to wait, and gives the statement where it does.
    fn resume(&mut self, thread: &mut Thread<'a>) -> Outcome<Option<&'a Statement>> {
        while let Some((owner, rest)) = thread.open.last_mut() {
            let Some(statement) = rest.split_off_first() else {
                match *owner {
                    Some(Statement::Loop { body, .. }) => *rest = body,
                    Some(counted @ Statement::For { counter, step, .. }) => {
                        thread.open.pop();
                        thread.count(counted, thread.values.get(counter.id).wrapping_add(*step));
                    }
                    _ => _ = thread.open.pop(),
                }
                continue;
            };
            match statement {
                Statement::Barrier(Barrier::Fence) => {}
                Statement::Barrier(_) | Statement::Let(_, Expression::Shuffle(..)) => {
                    return Ok(Some(statement));
                }
                _ => self.step(thread, statement)?,
            }
        }
        Ok(None)
    }

    fn step(&mut self, thread: &mut Thread<'a>, statement: &'a Statement) -> Outcome {
        match statement {
            Statement::Let(value, expression) => {
                let bits = self.evaluate(thread, expression)?;
                thread.values.set(value.id, bits);
            }
            Statement::Set(slot, value) => *thread.slot(slot)? = thread.get(*value),
            Statement::Store(place, value) => {
                self.store(thread, place, 0, value.ty(), thread.get(*value))?
            }
            Statement::LoadWide(place, results) => {
                self.require_wide(thread, place)?;
                for (k, &Value { id, ty }) in results.iter().enumerate() {
                    thread.values.set(id, self.load(thread, place, k, ty)?);
                }
            }
            Statement::StoreWide(place, values) => {
                self.require_wide(thread, place)?;
                for (k, &value) in values.iter().enumerate() {
                    self.store(thread, place, k, value.ty(), thread.get(value))?;
                }
            }
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                let arm = if thread.get(*condition) != 0 {
                    then
                } else {
                    otherwise
                };
                thread.open.push((Some(statement), arm));
            }
            Statement::Block { body, .. } | Statement::Loop { body, .. } => {
                thread.open.push((Some(statement), body))
            }
            Statement::For { from, .. } => thread.count(statement, thread.get(*from)),
            Statement::Break(target) => {
                while let Some((owner, _)) = thread.open.pop()
                    && !matches!(owner, Some(Statement::Block { label, .. } | Statement::Loop { label, .. }) if label == target)
                {
                }
            }
            Statement::Call {
                function,
                arguments,
                results,
            } => {
                let function = &self.program.functions[*function];
                let mut call = Thread::new(function, thread.number);
                for (parameter, &argument) in function.region.parameters.iter().zip(arguments) {
                    call.values.set(parameter.id, thread.get(argument));
                }
                self.resume(&mut call)?;
                for (result, &given) in results.iter().zip(&function.region.results) {
                    thread.values.set(result.id, call.get(given));
                }
            }
            _ => return Err("a statement has not been lowered".to_owned()),
        }
        Ok(())
    }

    fn word(&self, word: usize) -> u64 {
        u64::from_le_bytes(self.words.as_chunks().0[word])
    }

    fn evaluate(&mut self, thread: &mut Thread, expression: &Expression) -> Outcome<u64> {
        Ok(match *expression {
            Expression::Word(word) => self.word(word),
            Expression::Builtin(Builtin::Thread) => thread.number as u64,
            Expression::Builtin(Builtin::Group) => self.numbers[0] as u64,
            Expression::Builtin(Builtin::Groups) => self.numbers[1] as u64,
            Expression::Builtin(Builtin::Zero) => 0,
            Expression::Get(slot) => *thread.slot(&slot)?,
            Expression::Load(ty, place) => self.load(thread, &place, 0, ty)?,
            Expression::Atomic(op, place, operand, expected) => {
                let (ty, operands) = (operand.ty(), [operand, expected].map(|one| thread.get(one)));
                let old = self.load(thread, &place, 0, ty)?;
                self.store(thread, &place, 0, ty, changed(op, ty, old, operands))?;
                old
            }
            _ => compute(expression, &|operand| Some(thread.get(operand)))
                .ok_or("a thread has no lanes")?,
        })
    }

    /// The bytes that a place is among, and its offset there.
    fn locate(&mut self, thread: &Thread, place: &Place) -> Outcome<(&mut [u8], usize)> {
        let offset = (thread.get(place.element) as usize)
            .wrapping_mul(place.size)
            .wrapping_add(place.leaf);
        Ok(match self.program.memories[place.memory].origin {
            Origin::Value(word) if self.word(word) == 0 => {
                (&mut self.words, offset + 8 * (word + 1))
            }
            Origin::Buffer(word) | Origin::Value(word) | Origin::Heap(word) => {
                let start = self.word(word) as usize;
                (&mut self.device.bytes, offset.wrapping_add(start))
            }
            Origin::Group(_) => (&mut self.local[place.memory], offset),
            Origin::Status => (&mut self.device.status, offset),
            _ => return Err(format!("the memory of `{place}` has not been lowered")),
        })
    }

    fn require_wide(&mut self, thread: &Thread, place: &Place) -> Outcome {
        let is_aligned = self.locate(thread, place)?.1.is_multiple_of(16);
        is_aligned
            .then_some(())
            .ok_or_else(|| format!("`{place}` is not aligned for a wide access"))
    }

    /// The bytes of the `k`th number from a place on.
    fn reach(&mut self, thread: &Thread, place: &Place, k: usize, ty: Type) -> Outcome<&mut [u8]> {
        let (bytes, offset) = self.locate(thread, place)?;
        let rest = bytes
            .get_mut(offset..)
            .filter(|_| offset.is_multiple_of(ty.size()));
        let own = rest.and_then(|rest| rest.chunks_exact_mut(ty.size()).nth(k));
        own.ok_or_else(|| format!("`{place}` is out of range or not aligned"))
    }

    fn load(&mut self, thread: &Thread, place: &Place, k: usize, ty: Type) -> Outcome<u64> {
        if let Origin::Table(table) = &self.program.memories[place.memory].origin {
            let found = look_up(table, ty, place, thread.get(place.element));
            return found.ok_or_else(|| format!("`{place}` is out of range"));
        }
        let mut bytes = [0; 8];
        bytes[..ty.size()].copy_from_slice(self.reach(thread, place, k, ty)?);
        Ok(u64::from_le_bytes(bytes))
    }

    fn store(&mut self, thread: &Thread, place: &Place, k: usize, ty: Type, bits: u64) -> Outcome {
        (self.reach(thread, place, k, ty)?).copy_from_slice(&bits.to_le_bytes()[..ty.size()]);
        Ok(())
    }
}
