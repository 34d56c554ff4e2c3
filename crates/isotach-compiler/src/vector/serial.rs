//! What runs in one lane after another: atomic operations, subroutines, and long divisions.

use super::addresses::Site;
use super::held::{Held, Parts};
use super::numbers::Test;
use super::{Emitter, TEMPORARY};
use crate::analysis::shapes::Shape;
use crate::ir::prim::{Binary, Compare, Rmw, Type};
use crate::ir::visit::any;
use crate::ir::{Operand, Origin, Place, Value};
use crate::lower::parameters::SCRATCH;
use crate::native::code::{Kind, Op, Reg};
use crate::native::writer::{Address, Stretch};

/// A number whose lanes can be picked by an index.
#[derive(Clone, Copy)]
pub enum LaidOut {
    /// It is uniform or linear.
    Held(Held),
    /// Its lanes are in the frame.
    At(Address),
}

impl Emitter<'_> {
    /// Room in the frame for all the lanes of one number, until the statement ends.
    pub(super) fn temporary(&mut self) -> Address {
        if self.temporaries.len() == self.temporaries_taken {
            self.temporaries.push(self.writer.reserve(8 * 64));
        }
        self.temporaries_taken += 1;
        Address::new(
            TEMPORARY,
            Reg::FRAME,
            self.temporaries[self.temporaries_taken - 1],
        )
    }

    /// Stores the lanes of a number, if it varies. A `bool` becomes a `U32`.
    pub(super) fn lay_out(&mut self, ty: Type, held: Held) -> LaidOut {
        let Held::Varying(mut parts) = held else {
            return LaidOut::Held(held);
        };
        let (kind, address) = (self.kind(ty), self.temporary());
        if ty == Type::Bool {
            let [one, zero] = [1, 0].map(|bits| self.writer.constant(kind, bits));
            parts = self
                .resize(parts, false)
                .map(|_, mask| self.writer.select(kind, mask, one, zero));
        }
        for (k, &part) in (0..).zip(parts.all()) {
            self.writer
                .store(kind, address.plus(k * i64::from(kind.bytes)), part);
        }
        LaidOut::At(address)
    }

    /// One lane of such a number.
    pub(super) fn lane_of(&mut self, ty: Type, number: LaidOut, lane: Reg) -> Reg {
        let kind = Kind::scalar(ty);
        match number {
            LaidOut::At(address) => {
                let scale = kind.ty.size() as u8;
                let address = match self.writer.bits(Kind::WORD, lane) {
                    Some(lane) => address.plus(lane as i64 * i64::from(scale)),
                    None => Address {
                        index: lane,
                        scale,
                        ..address
                    },
                };
                self.writer.load(kind, address)
            }
            LaidOut::Held(Held::Linear(first, step)) => {
                let offset = self.writer.binary(Op::Mul, kind, lane, step);
                self.writer.binary(Op::Add, kind, first, offset)
            }
            LaidOut::Held(Held::Uniform(scalar)) => scalar,
            LaidOut::Held(Held::Varying(_)) => unreachable!("what varies is in the frame"),
        }
    }

    /// Runs scalar code for each active lane in order, from its inputs to outputs of these types.
    pub(super) fn lane_by_lane(
        &mut self,
        inputs: &[(Type, Held)],
        outputs: &[Type],
        body: impl FnOnce(&mut Self, &[Reg]) -> Vec<Reg>,
    ) -> Vec<Parts> {
        let stored: Vec<LaidOut> = inputs
            .iter()
            .map(|&(ty, held)| self.lay_out(ty, held))
            .collect();
        let places: Vec<Address> = outputs.iter().map(|_| self.temporary()).collect();
        let all = match self.active {
            Some(active) => self.lane_bits(active),
            None => self.writer.word(u64::MAX >> (64 - self.width)),
        };
        let (left, head, zero) = (
            self.writer.variable_of(Kind::WORD, all),
            self.writer.label(),
            self.writer.word(0),
        );
        self.writer.open(Stretch::Loop);
        self.writer.mark(Op::Loop(head));
        let bits = self.writer.get(left);
        let lane = self.writer.unary(Op::TrailingZeros, Kind::WORD, bits);
        let given: Vec<Reg> = inputs
            .iter()
            .zip(stored)
            .map(|(&(ty, _), number)| self.lane_of(ty, number, lane))
            .collect();
        for ((&ty, &place), result) in outputs.iter().zip(&places).zip(body(self, &given)) {
            let kind = Kind::scalar(ty);
            self.writer.store(
                kind,
                Address {
                    index: lane,
                    scale: kind.ty.size() as u8,
                    ..place
                },
                result,
            );
        }
        let below = self.writer.with_constant(Op::Sub, Kind::WORD, bits, 1);
        let rest = self.writer.binary(Op::And, Kind::WORD, bits, below);
        self.writer.set(left, rest);
        self.writer
            .branch_on(Test(Compare::Ne, Kind::WORD, rest, zero), true, head);
        self.writer.close();
        let results = outputs.iter().zip(places).map(|(&ty, place)| {
            let kind = self.kind(ty);
            self.parts(kind, |emitter, lane| {
                let (part, zero) = (
                    emitter
                        .writer
                        .load(kind, place.plus((lane * kind.ty.size()) as i64)),
                    emitter.writer.constant(kind, 0),
                );
                if ty == Type::Bool {
                    emitter.writer.compare(Test(Compare::Ne, kind, part, zero))
                } else {
                    part
                }
            })
        });
        results.collect()
    }

    /// Writes an `Atomic`.
    pub(super) fn atomic(
        &mut self,
        value: Value,
        op: Rmw,
        place: &Place,
        operand: Operand,
        expected: Operand,
    ) -> Held {
        let (ty, site) = (operand.ty(), self.locate(place, operand.ty()));
        // One thread runs all of a team.
        let is_alone = self.options.is_alone
            || self.program.memories[place.memory].origin == Origin::Parameter(SCRATCH);
        if self.width == 1 {
            let (operand, expected) = (self.scalar(operand), self.scalar(expected));
            let update = if is_alone {
                Self::update_alone
            } else {
                Self::update
            };
            return Held::Uniform(update(self, op, ty, site.address, operand, expected));
        }
        if is_alone {
            return Held::Varying(self.update_lanes(value, op, site, [operand, expected]));
        }
        let inputs = [
            (Type::U64, self.addresses(&site)),
            (ty, self.held(operand)),
            (ty, self.held(expected)),
        ];
        let old = self.lane_by_lane(&inputs, &[ty], |emitter, given| {
            let address = Address::new(site.address.memory, given[0], 0).plus(site.address.offset);
            vec![emitter.update(op, ty, address, given[1], given[2])]
        });
        Held::Varying(old[0])
    }

    /// Changes each lane's number in turn, with no loop and no branch, where no other thread can reach them.
    fn update_lanes(&mut self, value: Value, op: Rmw, site: Site, operands: [Operand; 2]) -> Parts {
        let (ty, mut cursor, results) = (operands[0].ty(), self.cursor(site), self.temporary());
        let operands = operands.map(|operand| {
            let held = self.held(operand);
            self.lay_out(ty, held)
        });
        let is_seen = any(self.ahead, &|statement| {
            let mut names_it = false;
            statement.operands(&mut |&operand| names_it |= operand == value.into());
            names_it
        });
        for lane in 0..self.width {
            let (address, number) = (
                self.lane_address(&mut cursor, lane),
                self.writer.word(lane as u64),
            );
            let [operand, expected] = operands.map(|operand| self.lane_of(ty, operand, number));
            let old = self.update_alone(op, ty, address, operand, expected);
            if is_seen {
                self.writer.store(
                    Kind::scalar(ty),
                    results.plus((lane * ty.size()) as i64),
                    old,
                );
            }
        }
        let kind = self.kind(ty);
        self.parts(kind, |emitter, lane| {
            emitter
                .writer
                .load(kind, results.plus((lane * ty.size()) as i64))
        })
    }

    /// Changes one atomic number, and gives what it was.
    fn update(&mut self, op: Rmw, ty: Type, address: Address, operand: Reg, expected: Reg) -> Reg {
        let (kind, bits) = (Kind::scalar(ty), Kind::scalar(ty).unsigned());
        let change = match op.change() {
            Some(change) if change != Binary::Add || ty.is_float() => change,
            _ => {
                let operand = self.writer.reinterpret(bits, operand);
                let expected = if op == Rmw::CompareExchange {
                    self.writer.reinterpret(bits, expected)
                } else {
                    Reg::NONE
                };
                let update = self
                    .writer
                    .access(Op::Atomic(op), bits, (operand, expected), address);
                let old = self.writer.perform(bits, update);
                return self.writer.reinterpret(kind, old);
            }
        };
        let (head, done, writer) = (self.writer.label(), self.writer.label(), &mut *self.writer);
        let first = writer.load(bits, address);
        let seen = writer.variable_of(bits, first);
        writer.open(Stretch::Loop);
        writer.mark(Op::Loop(head));
        let old = writer.get(seen);
        let number = writer.reinterpret(kind, old);
        let new = writer.arithmetic(change, ty, 1, number, operand);
        let new = writer.reinterpret(bits, new);
        writer.branch_on(Test(Compare::Eq, bits, new, old), true, done);
        let exchange = writer.access(Op::Atomic(Rmw::CompareExchange), bits, (new, old), address);
        let found = writer.perform(bits, exchange);
        writer.branch_on(Test(Compare::Eq, bits, found, old), true, done);
        writer.set(seen, found);
        writer.mark(Op::Jump(head));
        writer.mark(Op::Label(done));
        writer.close();
        let old = writer.get(seen);
        writer.reinterpret(kind, old)
    }

    /// The same, where no other thread can reach the number.
    fn update_alone(
        &mut self,
        op: Rmw,
        ty: Type,
        address: Address,
        operand: Reg,
        expected: Reg,
    ) -> Reg {
        let (kind, writer) = (Kind::scalar(ty), &mut *self.writer);
        let old = writer.load(kind, address);
        let new = match op.change() {
            Some(change) => writer.arithmetic(change, ty, 1, old, operand),
            None if op == Rmw::Swap => operand,
            None => {
                let bits = kind.unsigned();
                let [old, expected, operand] =
                    [old, expected, operand].map(|x| writer.reinterpret(bits, x));
                let new = writer.choose(Test(Compare::Eq, bits, old, expected), bits, operand, old);
                writer.reinterpret(kind, new)
            }
        };
        writer.store(kind, address, new);
        old
    }

    /// Writes a `Call`.
    pub(super) fn call(&mut self, function: usize, arguments: &[Operand], results: &[Value]) {
        let (label, words) =
            self.subroutines
                .entry(self.writer, function, arguments.len().max(results.len()));
        let call = |emitter: &mut Self, given: &[Reg]| {
            for (k, (argument, &scalar)) in (0..).zip(arguments.iter().zip(given)) {
                emitter
                    .writer
                    .store(Kind::scalar(argument.ty()), words.plus(8 * k), scalar);
            }
            emitter.writer.mark(Op::Call(label));
            (0..)
                .zip(results)
                .map(|(k, result)| {
                    emitter
                        .writer
                        .load(Kind::scalar(result.ty), words.plus(8 * k))
                })
                .collect::<Vec<_>>()
        };
        let held: Vec<Held> = if arguments
            .iter()
            .all(|&argument| self.shape(argument) == Shape::Uniform)
        {
            let given: Vec<Reg> = arguments
                .iter()
                .map(|&argument| self.scalar(argument))
                .collect();
            call(self, &given).into_iter().map(Held::Uniform).collect()
        } else {
            let inputs: Vec<_> = arguments
                .iter()
                .map(|&argument| (argument.ty(), self.held(argument)))
                .collect();
            let outputs: Vec<Type> = results.iter().map(|result| result.ty).collect();
            self.lane_by_lane(&inputs, &outputs, call)
                .into_iter()
                .map(Held::Varying)
                .collect()
        };
        results
            .iter()
            .zip(held)
            .for_each(|(result, held)| self.values.set(result.id, held));
    }
}
