//! What a program dwells on.
//!
//! A fault often needs several statements of a few kinds to meet, or one rare operand. A small
//! program of all kinds of statement seldom has that, so many programs keep to one theme.

use fastrand::Rng;
use isotach_compiler::ir::prim::{Binary, Compare, Type};
use isotach_compiler::ir::{Access, Operand, Place};

use super::layout::{Element, Role};
use super::{Counter, Generator};

#[derive(Clone, Copy, PartialEq)]
pub enum Theme {
    /// Anything.
    Mixed,
    /// One or two operations on plain arrays.
    Arithmetic,
    /// Functions of the index.
    Indices,
    /// Much control flow around a few variables, with next to no memory.
    Control,
    /// The same around checks, searches and changes to memory.
    Failures,
    /// Loads and stores of the fields of one struct.
    Fields,
    /// Long reductions by a few teams.
    Reductions,
    /// Stencils, products and loops along rows.
    Rows,
}

impl Theme {
    pub fn random(rng: &mut Rng) -> Self {
        match rng.u32(..100) {
            0..18 => Self::Arithmetic,
            18..30 => Self::Indices,
            30..48 => Self::Control,
            48..58 => Self::Failures,
            58..62 => Self::Fields,
            62 => Self::Reductions,
            63..73 => Self::Rows,
            _ => Self::Mixed,
        }
    }

    /// Whether values are kept short, to leave room for statements.
    pub fn is_terse(self) -> bool {
        matches!(self, Self::Control | Self::Failures | Self::Fields)
    }
}

impl Generator {
    /// Writes the statements of an item.
    pub(super) fn compose(&mut self) {
        match self.theme {
            Theme::Mixed => {
                while self.fuel > 0 {
                    self.statements(4);
                }
            }
            Theme::Arithmetic => {
                let (ty, depth) = (self.any_type(), self.one_of(&[1, 1, 2]));
                let value = self.value(ty, depth);
                self.output(value);
            }
            Theme::Indices => {
                let ty = self.one_of(&[Type::Bool, Type::U64, Type::I64, Type::I32]);
                let value = self.leaf_of_index(ty);
                self.output(value);
            }
            Theme::Control | Theme::Failures => {
                (0..self.rng.u32(1..3)).for_each(|_| self.declare());
                self.compound();
                if self.chance(50) {
                    self.observe_variables(0);
                }
            }
            Theme::Fields => self.fields(),
            Theme::Reductions => self.team_reduce(),
            Theme::Rows => self.rows(),
        }
    }

    /// A statement of a terse theme, unless this is one of the times for any other.
    pub(super) fn themed_statement(&mut self, can_nest: bool) -> bool {
        let has_label = !self.body.scope.labels.is_empty();
        let has_failures = self.theme == Theme::Failures && self.body.is_item;
        match self.rng.u32(..if has_failures { 36 } else { 20 }) {
            0..6 if can_nest => self.compound(),
            6..9 if has_label => self.early_exit(),
            9 => self.declare(),
            0..15 if self.assign() => {}
            0..19 => {
                let ty = self.any_type();
                let value = self.value(ty, 0);
                self.observe(value);
            }
            19 => return false,
            20..24 if self.body.scope.member.is_none() => self.increment(),
            24..28 => self.assertion(),
            28..31 if has_label => self.search(),
            28..36 => {
                let ty = self.number_type();
                let value = self.input(ty);
                self.observe(value);
            }
            _ => return false,
        }
        true
    }

    /// An operand that costs one or two statements, or none.
    pub(super) fn terse_leaf(&mut self, ty: Type) -> Option<Operand> {
        match self.rng.u32(..10) {
            0..5 => self.read_variable(ty),
            5..8 => None,
            _ => Some(self.constant(ty)),
        }
        .or_else(|| self.counter().map(|counter| counter.operand))
    }

    /// A condition that holds about as often as not, and may change from turn to turn.
    pub(super) fn coin(&mut self) -> Option<Operand> {
        let mut bits = self.counter()?.operand;
        match self.rng.u32(..8) {
            0 if self.body.is_item => bits = self.word_below(8),
            1..5 if self.body.is_item => {
                let own = self.offsets.last()?.operand;
                bits = self.binary(Binary::Add, bits, own);
            }
            5 => {
                let variable = self.read_variable(Type::U64)?;
                bits = self.fingerprint(variable);
            }
            _ => {}
        }
        let (mask, op) = (
            self.rng.usize(1..8),
            self.one_of(&[Compare::Eq, Compare::Ne]),
        );
        let low = self.binary(Binary::And, bits, Operand::size(mask));
        Some(self.compare(op, low, Operand::size(0)))
    }

    fn word_below(&mut self, bound: u64) -> Operand {
        let bits = self.rng.u64(..bound);
        self.word(bits).1
    }

    /// Reads a slice that is too short for its loop, which a break leaves in time.
    fn search(&mut self) {
        let (Some(Counter { operand, bound }), ty) = (self.counter(), self.number_type()) else {
            return;
        };
        let (length, label) = (self.rng.u64(1..=bound), self.any_label());
        let role = (Role::Input, Access::Read);
        let number = self.add_argument(Element::primitive(ty), role, &[length], false);
        let argument = self.arguments[number].clone();
        let (length, is_checked) = (argument.axes[0].extents[0].1, self.chance(40));
        let index = match is_checked || self.chance(50) {
            true => operand,
            false => self.word_below(2 * bound),
        };
        if is_checked {
            self.check_index(index, length);
        } else {
            let is_inside = self.compare(Compare::Lt, index, length);
            self.leave_unless(is_inside, label);
        }
        let place = Place {
            memory: argument.memory,
            element: index,
            size: ty.size(),
            leaf: 0,
        };
        let value = self.load(argument.element.leaves[0], place);
        self.observe(value);
        if is_checked {
            let next = self.binary(Binary::Add, index, Operand::size(1));
            let has_next = self.compare(Compare::Lt, next, length);
            self.leave_unless(has_next, label);
        }
    }

    /// Loads and stores fields of the item's own elements, in any order.
    fn fields(&mut self) {
        let ty = self.one_of(&[Type::F32, Type::F64, Type::U32, Type::I64]);
        let element = self.structure(ty);
        let number = self.add_owned(element.clone(), Access::Write);
        let argument = self.arguments[number].clone();
        let places = [(); 2].map(|()| self.own_element(&argument));
        let step = |g: &mut Self| {
            let (leaf, place) = (g.one_of(&element.leaves), places[g.rng.usize(..4) / 3]);
            let loaded = g.load(leaf, place);
            let place = places[g.rng.usize(..4) / 3];
            match g.rng.u32(..4) {
                0 => g.observe(loaded),
                kind => {
                    let one = [g.one_of(&element.leaves)];
                    for &leaf in if kind == 1 { &element.leaves[..] } else { &one } {
                        let (old, other) = (g.cast(leaf.ty, loaded), g.constant(leaf.ty));
                        let new = g.mix(old, other);
                        g.store(leaf, place, new);
                    }
                }
            }
        };
        for _ in 0..self.rng.u32(1..6) {
            match self.chance(20) {
                true => {
                    let condition = self.condition();
                    self.when(condition, step);
                }
                false => step(self),
            }
        }
    }
}
