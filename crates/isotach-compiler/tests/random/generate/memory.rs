//! Random accesses to arguments, tables and locals.

use isotach_compiler::ir::fault::Cause;
use isotach_compiler::ir::prim::{Binary, Compare, Rmw, Type};
use isotach_compiler::ir::{Access, Expression, Leaf, Operand, Origin, Place, Slot, Statement};

use super::Generator;
use super::layout::{Argument, Element, Role};
use crate::case::Buffer;

/// Past this many arguments, a program makes do with those that it has where it can.
const MOST_ARGUMENTS: usize = 10;
const MOST_ELEMENTS: u64 = 8000;

impl Generator {
    pub(super) fn load(&mut self, leaf: Leaf, mut place: Place) -> Operand {
        place.leaf += leaf.offset;
        let stored = if leaf.ty == Type::Bool {
            Type::U8
        } else {
            leaf.ty
        };
        let loaded = self.compute(Expression::Load(stored, place));
        self.cast(leaf.ty, loaded)
    }

    pub(super) fn store(&mut self, leaf: Leaf, mut place: Place, mut value: Operand) {
        place.leaf += leaf.offset;
        if leaf.ty == Type::Bool {
            value = self.cast(Type::U8, value);
        }
        self.push(Statement::Store(place, value));
    }

    /// Loads a leaf of this type, and often all the others too, for later statements to use.
    fn load_one(&mut self, element: &Element, place: Place, ty: Type) -> Operand {
        let leaves = element.leaves.iter().filter(|leaf| leaf.ty == ty);
        let wanted = self.one_of(&leaves.copied().collect::<Vec<_>>());
        let (mut loaded, takes_all) = (self.load(wanted, place), self.chance(50));
        for &leaf in element
            .leaves
            .iter()
            .filter(|&&leaf| takes_all && leaf != wanted)
        {
            let other = self.load(leaf, place);
            self.body.scope.values.push(other);
            if self.chance(70) {
                let other = self.cast(ty, other);
                loaded = self.mix(loaded, other);
            }
        }
        loaded
    }

    /// One of the arguments that pass a test, unless it is time for a new one.
    fn existing(&mut self, percent: u32, test: impl Fn(&Argument) -> bool) -> Option<usize> {
        let found = (0..self.arguments.len()).filter(|&k| test(&self.arguments[k]));
        let found = self.rng.choice(found.collect::<Vec<_>>());
        found.filter(|_| self.arguments.len() >= MOST_ARGUMENTS || self.chance(percent))
    }

    /// Checks an argument's indices, and gives their element's place.
    pub(super) fn locate(&mut self, argument: &Argument, indices: &[Operand]) -> Place {
        let mut element = Operand::size(0);
        for (axis, &index) in argument.axes.iter().zip(indices) {
            let (_, extent) = self.one_of(&axis.extents);
            self.check_index(index, extent);
            let stride = axis.stride.map_or(Operand::size(1), |stride| stride.1);
            let offset = self.binary(Binary::Mul, index, stride);
            element = self.binary(Binary::Add, element, offset);
        }
        Place {
            memory: argument.memory,
            element,
            size: argument.element.size,
            leaf: 0,
        }
    }

    /// The place of any element of an argument, which grows to have it.
    fn any_element(&mut self, number: usize) -> Place {
        let mut indices = Vec::new();
        for k in 0..self.arguments[number].axes.len() {
            let extent = self.arguments[number].axes[k].extents[0].1;
            let mut index = self.index(extent);
            if self.fails && self.chance(12) {
                index.operand = self.stray(index.operand);
            }
            let axes = &mut self.arguments[number].axes;
            let others = axes.iter().map(|axis| axis.need).product::<u64>() / axes[k].need;
            if others * index.bound <= MOST_ELEMENTS {
                axes[k].need = axes[k].need.max(index.bound);
                indices.push(index.operand);
            } else {
                indices.push(self.binary(Binary::Rem, index.operand, extent));
            }
        }
        self.locate(&self.arguments[number].clone(), &indices)
    }

    /// Reads the item's own element of a new slice of numbers.
    pub(super) fn plain_input(&mut self, ty: Type) -> Operand {
        let index = self.offsets[self.offsets.len() - 1];
        let role = (Role::Input, Access::Read);
        let number = self.add_argument(Element::primitive(ty), role, &[index.bound], false);
        let argument = self.arguments[number].clone();
        let place = self.locate(&argument, &[index.operand]);
        self.load(argument.element.leaves[0], place)
    }

    /// Reads an argument that nothing writes.
    pub(super) fn input(&mut self, ty: Type) -> Operand {
        let found = self.existing(50, |one| one.role == Role::Input && one.element.has(ty));
        let number = found.unwrap_or_else(|| {
            let (element, axes) = (self.element(ty), self.one_of(&[0, 0, 0, 0, 1, 2, 2, 3]));
            let needs = &[1; 3][..axes.max(1)];
            self.add_argument(element, (Role::Input, Access::Read), needs, axes > 0)
        });
        let argument = self.arguments[number].clone();
        let (length, size) = (argument.axes[0].extents[0].1, argument.element.size);
        let place = |element| Place {
            memory: argument.memory,
            element,
            size,
            leaf: 0,
        };
        match self.rng.u32(
            ..if argument.axes[0].stride.is_none() {
                16
            } else {
                1
            },
        ) {
            // The tracer leaves out a check that a branch has made.
            14 => {
                let (index, moved) = (self.index(length), self.rng.i64(-3..=3) as usize);
                let need = &mut self.arguments[number].axes[0].need;
                *need = index.bound.min(MOST_ELEMENTS).max(*need);
                let index = match self.rng.u32(..6) {
                    0 => self.leaf_of_index(Type::U64),
                    1 => self.stray(index.operand),
                    _ => self.binary(Binary::Add, index.operand, Operand::size(moved)),
                };
                let (is_inside, outside) =
                    (self.compare(Compare::Lt, index, length), self.constant(ty));
                let result = self.variable(outside);
                self.when(is_inside, |g| {
                    let loaded = g.load_one(&argument.element, place(index), ty);
                    g.set(result, loaded);
                });
                self.get(result)
            }
            15 => {
                let (start, part) = (self.index(length), self.rng.u64(1..5));
                let need = &mut self.arguments[number].axes[0].need;
                *need = (start.bound.min(MOST_ELEMENTS) - 1 + part).max(*need);
                let limit = self.given(Type::U64, part);
                let end = self.binary(Binary::Add, start.operand, limit);
                for [low, high] in [[start.operand, end], [end, length]] {
                    let holds = self.compare(Compare::Le, low, high);
                    self.check(holds, Cause::SubSlice, [low, high]);
                }
                let index = self.index_within(limit, part);
                self.check_index(index, limit);
                let element = self.binary(Binary::Add, start.operand, index);
                self.load_one(&argument.element, place(element), ty)
            }
            _ => {
                let place = self.any_element(number);
                self.load_one(&argument.element, place, ty)
            }
        }
    }

    /// Reads an argument that is passed by value: a number, a struct or an array.
    pub(super) fn uniform(&mut self, ty: Type) -> Operand {
        let (element, count) = (self.element(ty), self.one_of(&[1, 1, 1, 1, 5, 9]));
        let ((bytes, columns), word) = (self.contents(&element, count), self.words.len());
        let memory = self.memory(Origin::Value(word), Access::Read, bytes.len());
        self.words.push(0);
        let is_inline = self.chance(70);
        for chunk in bytes.chunks(8) {
            let mut inline = [0; 8];
            inline[..chunk.len()].copy_from_slice(chunk);
            self.words.push(if is_inline {
                u64::from_le_bytes(inline)
            } else {
                0
            });
        }
        if !is_inline {
            self.values.push(Buffer {
                memory,
                word,
                bytes,
                columns,
                origin: 0,
                writers: Vec::new(),
            });
        }
        let place = self.in_array(memory, &element, count);
        match count {
            1 => self.at_start(|g| g.load_one(&element, place, ty)),
            _ => self.load_one(&element, place, ty),
        }
    }

    /// The place of an element of an array of constant length.
    fn in_array(&mut self, memory: usize, element: &Element, count: usize) -> Place {
        let mut index = Operand::size(0);
        if count > 1 {
            index = self.index_within(Operand::size(count), count as u64);
            self.check_index(index, Operand::size(count));
        }
        Place {
            memory,
            element: index,
            size: element.size,
            leaf: 0,
        }
    }

    /// Reads a constant table.
    pub(super) fn look_up(&mut self, ty: Type) -> Operand {
        let (element, count) = (self.element(ty), self.one_of(&[2, 5, 8, 16, 17, 32, 70]));
        let (bytes, _) = self.contents(&element, count);
        let memory = self.memory(Origin::Table(bytes), Access::Read, element.size);
        let place = self.in_array(memory, &element, count);
        self.load_one(&element, place, ty)
    }

    /// Whether the present code may write to the elements that its item owns of an argument.
    fn can_own(&self) -> impl Fn(&Argument) -> bool + use<> {
        let least = self.body.scope.member.map_or(1, |member| member.bound);
        move |argument| matches!(argument.role, Role::Owned(slots) if slots >= least)
    }

    pub(super) fn add_owned(&mut self, element: Element, access: Access) -> usize {
        let slots = match self.body.scope.member {
            Some(member) => member.bound,
            None => self.one_of(&[1, 1, 1, 1, 1, 1, 2, 3, 4, 9]),
        };
        let mut needs: Vec<u64> = self.offsets.iter().map(|offset| offset.bound).collect();
        needs.extend((slots > 1).then_some(slots));
        let is_view = self.chance(if needs.len() > 1 { 60 } else { 20 });
        if !is_view {
            needs = vec![needs.iter().product()];
        }
        self.add_argument(element, (Role::Owned(slots), access), &needs, is_view)
    }

    /// The place of one of the elements that the item, or this turn of its team's loop, has to itself.
    pub(super) fn own_element(&mut self, argument: &Argument) -> Place {
        let Role::Owned(slots) = argument.role else {
            unreachable!("the argument is shared")
        };
        let slot = match self.body.scope.member {
            Some(member) => member.operand,
            None if slots == 1 => Operand::size(0),
            None => self.index_within(Operand::size(slots as usize), slots),
        };
        self.own_slot(argument, slot, slots)
    }

    /// The place of a given one of the item's elements, of which it has so many.
    pub(super) fn own_slot(&mut self, argument: &Argument, slot: Operand, slots: u64) -> Place {
        let mut indices: Vec<Operand> = self.offsets.iter().map(|offset| offset.operand).collect();
        indices.push(slot);
        if argument.axes[0].stride.is_none() {
            let mut flat = indices[0];
            for (k, &index) in indices.iter().enumerate().skip(1) {
                let extent = match self.offsets.get(k).map_or(slots, |offset| offset.bound) {
                    1 => Operand::size(1),
                    extent => self.given(Type::U64, extent),
                };
                let scaled = self.binary(Binary::Mul, flat, extent);
                flat = self.binary(Binary::Add, scaled, index);
            }
            indices = vec![flat];
        }
        self.locate(argument, &indices)
    }

    /// Stores a number where nothing else is stored, and often the rest of its struct too.
    pub(super) fn output(&mut self, value: Operand) {
        let element = self.element(value.ty());
        let number = self.add_owned(element.clone(), Access::Write);
        let (mut first, fills_all) = (Some(value), self.chance(70));
        let mut stores = Vec::new();
        for leaf in element.leaves {
            match first.take_if(|value| value.ty() == leaf.ty) {
                Some(value) => stores.push((leaf, value)),
                None if fills_all => stores.push((leaf, self.value(leaf.ty, 0))),
                None => {}
            }
        }
        let place = self.own_element(&self.arguments[number].clone());
        for (leaf, value) in stores {
            self.store(leaf, place, value);
        }
    }

    /// Makes a wrong number show in what the program gives.
    pub(super) fn observe(&mut self, value: Operand) {
        if self.body.is_item
            && self.arguments.len() < MOST_ARGUMENTS
            && self.chance(if self.theme.is_terse() { 10 } else { 70 })
        {
            return self.output(value);
        }
        let digest = self.body.digest.unwrap_or_else(|| self.local(Type::U64, 1));
        self.body.digest = Some(digest);
        let (old, fingerprint) = (self.get(digest), self.fingerprint(value));
        let new = self.mix(old, fingerprint);
        self.set(digest, new);
    }

    /// Adds one to a number of the item's own, at no cost in fuel.
    pub(super) fn increment(&mut self) {
        let (fuel, ty) = (self.fuel, self.integer_type());
        let number = self.add_owned(Element::primitive(ty), Access::Write);
        let place = self.own_element(&self.arguments[number].clone());
        let old = self.compute(Expression::Load(ty, place));
        let new = self.binary(Binary::Add, old, Operand::Constant(ty, 1));
        self.push(Statement::Store(place, new));
        self.fuel = fuel;
    }

    /// Reads, changes or overwrites an element of the item's own.
    pub(super) fn update(&mut self) {
        let (ty, can_own) = (self.any_type(), self.can_own());
        let is_plain: Vec<bool> = (self.program.memories.iter())
            .map(|memory| memory.access == Access::Write)
            .collect();
        let found = self.existing(70, |one| can_own(one) && is_plain[one.memory]);
        let number = found.unwrap_or_else(|| {
            let element = self.element(ty);
            self.add_owned(element, Access::Write)
        });
        let argument = self.arguments[number].clone();
        let (place, kind) = (self.own_element(&argument), self.rng.u32(..6));
        for &leaf in &argument.element.leaves {
            if argument.element.leaves.len() > 1 && self.chance(25) {
                continue;
            } else if kind == 0 {
                let loaded = self.load(leaf, place);
                return self.observe(loaded);
            }
            let mut value = self.value(leaf.ty, 1);
            if kind > 1 {
                let old = self.load(leaf, place);
                self.body.scope.values.push(old);
                value = self.mix(old, value);
            }
            self.store(leaf, place, value);
        }
    }

    /// Applies an atomic operation whose outcome does not depend on the order of the items.
    pub(super) fn atomic(&mut self) {
        use Rmw::{Add, And, CompareExchange, Load, Max, Min, Or, Store, Swap, Xor};
        use Type::{F32, F64, I32, I64, U32, U64};
        let (ty, can_own) = (self.one_of(&[I32, I64, U32, U64, F32, F64]), self.can_own());
        let is_atomic: Vec<bool> = (self.program.memories.iter())
            .map(|memory| memory.access == Access::Atomic)
            .collect();
        let is_usable = |one: &Argument| can_own(one) || matches!(one.role, Role::Shared(_));
        let found = self.existing(60, |one| is_atomic[one.memory] && is_usable(one));
        let number = found.unwrap_or_else(|| match self.chance(50) {
            true => self.add_owned(Element::primitive(ty), Access::Atomic),
            false => {
                let ops = [Min, Max, Add, Add, And, Or, Xor];
                let op = self.one_of(&ops[..if ty.is_float() { 2 } else { 7 }]);
                let role = (Role::Shared(op), Access::Atomic);
                self.add_argument(Element::primitive(ty), role, &[1], false)
            }
        });
        let argument = self.arguments[number].clone();
        let ty = argument.element.leaves[0].ty;
        let (operand, zero) = (self.value(ty, 1), Operand::Constant(ty, 0));
        if let Role::Shared(op) = argument.role {
            let place = self.any_element(number);
            self.compute(Expression::Atomic(op, place, operand, zero));
            return;
        }
        let ops = [
            Load,
            Store,
            Swap,
            CompareExchange,
            Add,
            Min,
            Max,
            And,
            Or,
            Xor,
        ];
        let op = self.one_of(&ops[..if ty.is_float() { 7 } else { 10 }]);
        let place = self.own_element(&argument);
        let old = match op {
            Store => return self.push(Statement::Store(place, operand)),
            Load => self.compute(Expression::Load(ty, place)),
            CompareExchange => {
                let (now, other) = (self.compute(Expression::Load(ty, place)), self.value(ty, 0));
                let is_right = self.condition();
                let expected = self.select(is_right, now, other);
                let expected = self.without_nan(expected);
                self.compute(Expression::Atomic(op, place, operand, expected))
            }
            _ => self.compute(Expression::Atomic(op, place, operand, zero)),
        };
        self.body.scope.values.push(old);
        if self.chance(60) {
            self.observe(old);
        }
    }

    /// Declares a variable or an array.
    pub(super) fn declare(&mut self) {
        let ty = self.any_type();
        let length = match self.rng.u32(..40) {
            0..6 => self.rng.usize(2..9),
            6 => self.rng.usize(9..40),
            7 if self.work * 20 < self.most_work => self.one_of(&[100, 130, 300]),
            _ => 1,
        };
        if self.chance(15) {
            return self.declare_position();
        }
        let (local, mut value) = (self.local(ty, length), self.value(ty, 1));
        let (fuel, is_fill) = (self.fuel, length > 8 || self.chance(50));
        for first in 0..length {
            if first == 0 && self.chance(30) {
                value = self.constant(ty);
            } else if first > 0 && (!is_fill || self.rng.u32(..200) == 0) {
                value = self.value(ty, 0);
            }
            self.push(Statement::Set(
                Slot {
                    first,
                    ..Slot::whole(local)
                },
                value,
            ));
        }
        self.fuel = fuel - 1;
        self.body.scope.variables.push(local);
    }

    /// Declares a variable that starts at an index, and that [`Self::assign`] mostly steps along.
    fn declare_position(&mut self) {
        let start = self
            .counter()
            .map_or(Operand::size(0), |counter| counter.operand);
        let local = self.variable(start);
        self.body.scope.variables.push(local);
        self.body.positions.push(local);
    }

    /// An element of a local, behind its check.
    fn slot(&mut self, local: usize) -> Slot {
        let length = self.body.locals[local].length;
        if length == 1 || self.chance(25) {
            let first = self.rng.usize(..length);
            return Slot {
                first,
                ..Slot::whole(local)
            };
        }
        let first = if self.chance(20) {
            self.rng.usize(..length - 1)
        } else {
            0
        };
        let limit = Operand::size(length - first);
        let index = match self.fails && self.chance(10) {
            true => self.index(limit).operand,
            false => self.index_within(limit, (length - first) as u64),
        };
        self.check_index(index, limit);
        match index.bits() {
            Some(k) => Slot {
                first: first.saturating_add(k as usize).min(length - 1),
                ..Slot::whole(local)
            },
            None => Slot {
                local,
                first,
                index,
            },
        }
    }

    pub(super) fn read_local(&mut self, local: usize) -> Operand {
        let slot = self.slot(local);
        self.compute(Expression::Get(slot))
    }

    /// Reads a variable, of this type if there is one.
    pub(super) fn read_variable(&mut self, ty: Type) -> Option<Operand> {
        let variables = self.body.scope.variables.iter().copied();
        let alike = variables.filter(|&local| self.body.locals[local].ty == ty);
        let alike = self.rng.choice(alike.collect::<Vec<_>>());
        let local = alike.or(self.rng.choice(&self.body.scope.variables).copied())?;
        Some(self.read_local(local))
    }

    /// Changes a variable, and says whether there is one that may be changed.
    pub(super) fn assign(&mut self) -> bool {
        let scope = &self.body.scope;
        let Some(&local) = self.rng.choice(&scope.variables[scope.frozen..]) else {
            return false;
        };
        let (ty, slot) = (self.body.locals[local].ty, self.slot(local));
        // Such changes leave a variable uniform or affine, unless lanes part ways around them.
        if self.body.positions.contains(&local) && self.chance(85) || self.chance(25) {
            let (old, step) = (self.compute(Expression::Get(slot)), self.rng.u64(1..9));
            let step = self.given(ty, step);
            let op = if ty == Type::Bool {
                Binary::Xor
            } else {
                Binary::Add
            };
            let new = self.binary(op, old, step);
            self.push(Statement::Set(slot, new));
            self.body.scope.values.push(old);
            return true;
        }
        let mut value = match self.chance(20) {
            true => self.constant(ty),
            false => self.value(ty, 2),
        };
        if self.chance(60) {
            let old = self.compute(Expression::Get(slot));
            self.body.scope.values.push(old);
            value = match self.chance(50) {
                true => self.mix(old, value),
                false => {
                    let op = self.operator(ty);
                    self.binary(op, old, value)
                }
            };
        }
        self.push(Statement::Set(slot, value));
        true
    }
}
