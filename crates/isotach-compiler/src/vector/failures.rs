//! Guards, checks and checkpoints.

use super::held::{Held, Parts};
use super::numbers::Test;
use super::{Emitter, REPORT};
use crate::analysis::shapes::Shape;
use crate::frame;
use crate::ir::prim::{Compare, Type};
use crate::ir::{Expression, Operand};
use crate::native::code::{Kind, Label, Op, Reg};
use crate::native::writer::{Address, Stretch};

fn report(word: usize) -> Address {
    Address::new(REPORT, Reg::FRAME, 8 * word)
}

impl Emitter<'_> {
    /// Writes a `Checkpoint`.
    pub(super) fn checkpoint(&mut self, position: Operand) {
        let position = self.scalar(position);
        self.writer
            .store(Kind::WORD, report(frame::POSITION), position);
    }

    /// For a condition that a linear index is below a uniform limit, a test of scalars that holds only if
    /// the condition does in every lane. It also says whether the reverse is true, as with a constant step.
    fn for_all_lanes(&mut self, holds: Operand) -> Option<(Test, bool)> {
        let Expression::Compare(Compare::Lt, index, limit) = self.definitions.of(holds)? else {
            return None;
        };
        let (Held::Linear(first, step), Held::Uniform(limit), Type::U64) =
            (self.held(index), self.held(limit), index.ty())
        else {
            return None;
        };
        let (writer, others) = (&mut *self.writer, self.width as u64 - 1);
        let known = writer.bits(Kind::WORD, step);
        let (lowest, spread) = match known.map(|step| i32::try_from(step as i64)) {
            Some(step) => {
                let spread = u64::from(step.ok()?.unsigned_abs()) * others;
                let fall = if step.ok()? < 0 { spread } else { 0 };
                (
                    writer.with_constant(Op::Sub, Kind::WORD, first, fall),
                    writer.word(spread),
                )
            }
            None => {
                let [longest, too_far] = [1 << 32, u64::MAX].map(|bits| writer.word(bits));
                let spread = writer.with_constant(Op::Mul, Kind::WORD, step, others);
                let is_short = Test(Compare::Lt, Kind::WORD, step, longest);
                (first, writer.choose(is_short, Kind::WORD, spread, too_far))
            }
        };
        let limit = writer.extreme(Op::Max, Kind::WORD, limit, spread);
        let room = writer.binary(Op::Sub, Kind::WORD, limit, spread);
        Some((Test(Compare::Lt, Kind::WORD, lowest, room), known.is_some()))
    }

    /// Goes to `passed` if a condition holds in every active lane. Otherwise goes on in a cold
    /// stretch, for the caller to close, and gives the lanes in which it does not.
    fn skip_if_all(&mut self, holds: Operand, passed: Label) -> Parts {
        let quick = self.for_all_lanes(holds);
        let Some(((test, _), expression)) = quick.zip(self.definitions.of(holds)) else {
            let masks = self.native_masks(holds);
            let failing = self.active_without(masks);
            self.branch_if_any(failing, false, passed);
            self.writer.open(Stretch::Cold);
            return failing;
        };
        self.writer.branch_on(test, true, passed);
        self.writer.open(Stretch::Cold);
        let masks = self.condition(&expression);
        let failing = self.active_without(masks);
        self.branch_if_any(failing, false, passed);
        failing
    }

    /// A condition as masks of whichever width it has.
    fn native_masks(&mut self, condition: Operand) -> Parts {
        match self.held(condition) {
            Held::Varying(masks) => masks,
            _ => self.mask(condition, self.is_wide),
        }
    }

    /// Writes a `Guard`.
    pub(super) fn guard(&mut self, holds: Operand) {
        match (self.held(holds), self.for_all_lanes(holds)) {
            (Held::Uniform(truth), _) => self.writer.branch(truth, false, Label::GIVE_UP),
            (_, Some((test, true))) if self.active.is_none() => {
                self.writer.branch_on(test, false, Label::GIVE_UP)
            }
            (_, Some(_)) => {
                let passed = self.writer.label();
                self.skip_if_all(holds, passed);
                self.writer.mark(Op::Jump(Label::GIVE_UP));
                self.writer.mark(Op::Label(passed));
                self.writer.close();
            }
            (_, None) => {
                let failing = self.failing(holds);
                self.branch_if_any(failing, true, Label::GIVE_UP);
            }
        }
    }

    /// For an index that is widened from 32 bits or fewer, compares only the highest in each lane's
    /// place, and at that width. It gives up by itself if the limit is 0.
    fn beyond_narrow(&mut self, index: Operand, limit: Operand) -> Option<Parts> {
        let (narrow, kind) = (self.widened_from(index)?, self.kind(Type::U32));
        let (limit, zero) = (self.scalar(limit), self.writer.word(0));
        (self.writer).branch_on(
            Test(Compare::Eq, Kind::WORD, limit, zero),
            true,
            Label::GIVE_UP,
        );
        // A negative index has a higher bit than any other. No memory is long enough for one.
        let most = u32::MAX >> u32::from(narrow.ty().is_signed());
        let (last, most) = (
            self.writer.with_constant(Op::Sub, Kind::WORD, limit, 1),
            self.writer.word(most.into()),
        );
        let last = self.writer.extreme(Op::Min, Kind::WORD, last, most);
        let (last, parts) = (self.splat(kind, last), self.zero_if_idle(narrow));
        let highest = self.fold(Op::Max, kind, parts, 1);
        Some(highest.map(|_, part| self.writer.compare(Test(Compare::Lt, kind, last, part))))
    }

    /// Masks of which some lane is set just if a condition does not hold in some active lane.
    fn failing(&mut self, holds: Operand) -> Parts {
        if let Some(Expression::Compare(Compare::Lt, index, limit)) = self.definitions.of(holds)
            && (index.ty(), self.shape(limit)) == (Type::U64, Shape::Uniform)
            && let Some(beyond) = self.beyond_narrow(index, limit)
        {
            return beyond;
        }
        // With mask registers, the opposite comparison takes one instruction and its negation two.
        if let Some(Expression::Compare(Compare::Lt, index, limit)) = self.definitions.of(holds)
            && index.ty().is_integer()
            && self.writer.has_mask_registers()
        {
            let masks = self.condition(&Expression::Compare(Compare::Le, limit, index));
            return if self.active.is_some() {
                self.active_within(masks)
            } else {
                masks
            };
        }
        let mut masks = self.native_masks(holds);
        if self.active.is_none() {
            masks = self.fold(Op::And, self.mask_kind(masks.is_wide), masks, 1);
        }
        self.active_without(masks)
    }

    /// Writes a `Check`. Its lanes that fail leave every scope, and `end` is where to go if no others are active.
    pub(super) fn check(&mut self, holds: Operand, check: usize, numbers: &[Operand], end: Label) {
        let passed = self.writer.label();
        if !self.is_partial() {
            let truth = self.scalar(holds);
            self.writer.branch(truth, true, passed);
            self.writer.open(Stretch::Cold);
            self.note_failure(self.active, check, numbers);
            self.writer.mark(Op::Jump(Label::FAILED));
            self.writer.mark(Op::Label(passed));
            return self.writer.close();
        }
        let (staying, active) = (
            self.variables(self.mask_kind(self.is_wide)),
            self.active_masks(),
        );
        self.set_all(staying, active);
        let failing = self.skip_if_all(holds, passed);
        self.note_failure(Some(failing), check, numbers);
        self.withdraw(failing, 0..self.scopes.len());
        let rest = self.active_without(failing);
        let rest = self.resize(rest, self.is_wide);
        self.set_all(staying, rest);
        self.branch_if_any(rest, false, end);
        self.writer.mark(Op::Label(passed));
        self.writer.close();
        self.active = Some(self.get_all(staying));
    }

    /// Reports the lowest of some lanes, or with `None` the first, unless a lower one has failed already.
    fn note_failure(&mut self, lanes: Option<Parts>, check: usize, numbers: &[Operand]) {
        let lane = match lanes.map(|lanes| self.lane_bits(lanes)) {
            Some(bits) => self.writer.unary(Op::TrailingZeros, Kind::WORD, bits),
            None => self.writer.word(0),
        };
        let (lowest, noted) = (
            self.writer.load(Kind::WORD, report(frame::LANE)),
            self.writer.label(),
        );
        self.writer.open(Stretch::Arm);
        self.writer
            .branch_on(Test(Compare::Le, Kind::WORD, lowest, lane), true, noted);
        for (word, &number) in (frame::NUMBERS..).zip(numbers) {
            let held = self.held(number);
            let stored = self.lay_out(Type::U64, held);
            let number = self.lane_of(Type::U64, stored, lane);
            self.writer.store(Kind::WORD, report(word), number);
        }
        let check = self.writer.word(check as u64);
        for (word, number) in [(frame::LANE, lane), (frame::CHECK, check)] {
            self.writer.store(Kind::WORD, report(word), number);
        }
        self.writer.mark(Op::Label(noted));
        self.writer.close();
    }

    /// Ends the routine if some lane has failed.
    pub(super) fn stop_if_failed(&mut self) {
        let (lane, none) = (
            self.writer.load(Kind::WORD, report(frame::LANE)),
            self.writer.word(frame::NO_LANE),
        );
        self.writer.branch_on(
            Test(Compare::Ne, Kind::WORD, lane, none),
            true,
            Label::FAILED,
        );
    }
}
