//! The types of elements, and where the elements of slices and views lie.

use isotach_compiler::ir::prim::{Rmw, Type};
use isotach_compiler::ir::{Access, Leaf, Memory, Operand, Origin};

use super::Generator;
use super::themes::Theme;
use crate::case::Buffer;
use crate::numbers::Column;

/// A primitive or a struct.
#[derive(Clone)]
pub struct Element {
    pub leaves: Vec<Leaf>,
    pub size: usize,
}

impl Element {
    pub fn primitive(ty: Type) -> Self {
        Self {
            leaves: vec![Leaf { offset: 0, ty }],
            size: ty.size(),
        }
    }

    pub fn has(&self, ty: Type) -> bool {
        self.leaves.iter().any(|leaf| leaf.ty == ty)
    }
}

/// Who touches which elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Any item reads any.
    Input,
    /// Each item has this many of its own.
    Owned(u64),
    /// Any item applies this operation to any, in an order that does not matter.
    Shared(Rmw),
}

#[derive(Clone)]
pub struct Axis {
    /// The least extent with which no check fails.
    pub need: u64,
    /// The words that hold its extent, which may be one, and what they hold.
    pub extents: [(usize, Operand); 2],
    /// The same of its stride, unless it is a slice's.
    pub stride: Option<(usize, Operand)>,
}

/// A slice or a view.
#[derive(Clone)]
pub struct Argument {
    pub memory: usize,
    pub word: usize,
    pub element: Element,
    pub role: Role,
    pub axes: Vec<Axis>,
}

impl Generator {
    /// A type of element that has a leaf of this type.
    pub(super) fn element(&mut self, ty: Type) -> Element {
        match self.chance(if self.theme == Theme::Mixed { 70 } else { 93 }) {
            true => Element::primitive(ty),
            false => self.structure(ty),
        }
    }

    /// A struct or an array that has a leaf of this type.
    pub(super) fn structure(&mut self, ty: Type) -> Element {
        let (is_packed, is_array) = (self.chance(15), self.chance(50));
        let mut types = vec![ty];
        for _ in 0..self.one_of(&[1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 7, 18]) {
            types.push(if is_array { ty } else { self.any_type() });
        }
        self.rng.shuffle(&mut types);
        let (mut leaves, mut end, mut alignment) = (Vec::new(), 0usize, 1);
        for ty in types {
            let own = if is_packed { 1 } else { ty.size() };
            let offset = end.next_multiple_of(own);
            leaves.push(Leaf { offset, ty });
            (end, alignment) = (offset + ty.size(), alignment.max(own));
        }
        Element {
            leaves,
            size: end.next_multiple_of(alignment),
        }
    }

    pub(super) fn memory(&mut self, origin: Origin, access: Access, element: usize) -> usize {
        self.program.memories.push(Memory {
            origin,
            access,
            element,
        });
        self.program.memories.len() - 1
    }

    /// Some elements with random leaves, and the columns of those.
    pub(super) fn contents(&mut self, element: &Element, count: usize) -> (Vec<u8>, Vec<Column>) {
        let mut bytes = vec![0; count * element.size];
        let columns = Column::of_structs(&element.leaves, element.size, count);
        for column in &columns {
            column.fill(&mut self.rng, &mut bytes);
        }
        (bytes, columns)
    }

    /// Adds a view or a slice that has at least these extents.
    pub(super) fn add_argument(
        &mut self,
        element: Element,
        (role, access): (Role, Access),
        needs: &[u64],
        is_view: bool,
    ) -> usize {
        let word = self.words.len();
        self.words.push(0);
        let axis = |&need| {
            let extent = self.word(0);
            let edge = if self.chance(20) {
                self.word(0)
            } else {
                extent
            };
            Axis {
                need,
                extents: [extent, edge],
                stride: is_view.then(|| self.word(0)),
            }
        };
        let argument = Argument {
            axes: needs.iter().map(axis).collect(),
            memory: self.memory(Origin::Buffer(word), access, element.size),
            word,
            element,
            role,
        };
        self.arguments.push(argument);
        self.arguments.len() - 1
    }

    /// Settles an argument's extents and strides, now that all its accesses are known.
    pub(super) fn lay_out(&mut self, argument: Argument) -> Buffer {
        let mut extents: Vec<u64> = argument.axes.iter().map(|axis| axis.need).collect();
        if self.fails && self.chance(25) {
            let axis = self.rng.usize(..extents.len());
            let any = self.rng.u64(..extents[axis]);
            extents[axis] = self.one_of(&[any, extents[axis] - 1]);
        }
        // The axes, from the fastest to the slowest.
        let mut order: Vec<usize> = (0..extents.len()).rev().collect();
        if self.chance(35) {
            self.rng.shuffle(&mut order);
        }
        let (mut strides, mut count, mut origin) = (vec![1; extents.len()], 1, 0);
        for axis in order {
            let (is_view, steps) = (
                argument.axes[axis].stride.is_some(),
                extents[axis].max(1) - 1,
            );
            let stride = match self.rng.u32(..if is_view { 20 } else { 1 }) {
                17 if argument.role == Role::Input => 0,
                18 | 19 => count + self.rng.u64(1..3),
                _ => count,
            };
            count += steps * stride;
            strides[axis] = stride;
            if is_view && self.chance(8) {
                (strides[axis], origin) = (stride.wrapping_neg(), origin + steps * stride);
            }
        }
        for (k, axis) in argument.axes.iter().enumerate() {
            (axis.extents.iter()).for_each(|extent| self.words[extent.0] = extents[k]);
            (axis.stride.iter()).for_each(|stride| self.words[stride.0] = strides[k]);
        }
        if extents.contains(&0) {
            (count, origin) = (0, 0);
        }
        let (bytes, columns) = self.contents(&argument.element, count as usize);
        let mut writers = Vec::new();
        match argument.role {
            Role::Input => {}
            Role::Shared(_) => writers.resize(count as usize, u32::MAX),
            Role::Owned(slots) => {
                writers.resize(count as usize, 0);
                for position in 0..self.span.items() {
                    for slot in 0..slots {
                        let indices = self.owned_indices(&argument, position, (slot, slots));
                        if indices
                            .iter()
                            .zip(&extents)
                            .all(|(index, extent)| index < extent)
                        {
                            let terms = indices.iter().zip(&strides);
                            let element = terms.fold(origin, |sum, (index, &stride)| {
                                sum.wrapping_add(index.wrapping_mul(stride))
                            });
                            writers[element as usize] = position as u32 + 1;
                        }
                    }
                }
            }
        }
        Buffer {
            memory: argument.memory,
            word: argument.word,
            bytes,
            columns,
            origin: origin as usize * argument.element.size,
            writers,
        }
    }

    /// The indices of one of an item's own elements, as [`Self::own_element`] computes them.
    fn owned_indices(
        &self,
        argument: &Argument,
        position: usize,
        (slot, slots): (u64, u64),
    ) -> [u64; 5] {
        let (mut indices, rank, mut flat) = ([0; 5], self.offsets.len(), 0);
        let steps = [position % self.span.count, position / self.span.count, 0, 0];
        for (axis, offset) in self.offsets.iter().enumerate() {
            indices[axis] = offset.bound - self.span.extent(axis) + steps[rank - 1 - axis] as u64;
            flat = flat * offset.bound + indices[axis];
        }
        indices[rank] = slot;
        if argument.axes[0].stride.is_none() {
            indices[0] = flat * slots + slot;
        }
        indices
    }
}
