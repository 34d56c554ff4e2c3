//! Values of a reducer's type, in local memory and in the heap.

use super::convention::header::RESULT;
use super::write::{Array, Term, ir, small};
use crate::ir::prim::Type;
use crate::ir::{Access, Builder, Expression, Operand, Origin, Place, Reducer};

/// The size of a slot. Each leaf has a word of 32 bits, or two.
pub fn slot_bytes(reducer: &Reducer) -> usize {
    let sizes = reducer.leaves.iter().map(|leaf| leaf.ty.size().max(4));
    sizes.sum::<usize>().max(4)
}

/// An array of slots.
#[derive(Clone, Copy)]
pub struct Slots<'a> {
    memory: usize,
    reducer: &'a Reducer,
    /// The slot of the memory that is the array's first, a `U32`.
    first: Operand,
}

impl<'a> Slots<'a> {
    /// Those of a memory whose elements are slots.
    pub fn of(memory: usize, reducer: &'a Reducer) -> Self {
        Self {
            memory,
            reducer,
            first: small(0),
        }
    }

    /// New ones in local memory.
    pub fn local(b: &mut Builder, reducer: &'a Reducer, length: usize) -> Self {
        Self::of(
            b.memory(Origin::Group(length), slot_bytes(reducer)),
            reducer,
        )
    }

    /// Those at the place that a word of the header holds.
    pub fn heap(b: &mut Builder, reducer: &'a Reducer, word: usize, access: Access) -> Self {
        let memory = b.memory(Origin::Heap(word), slot_bytes(reducer));
        b.program.memories[memory].access = access;
        Self::of(memory, reducer)
    }

    /// The same, less so many at the start.
    pub fn after(self, b: &mut Builder, skipped: Operand) -> Self {
        let first = b.add(self.first, skipped);
        Self { first, ..self }
    }

    /// Each leaf's type and place, and whether that is aligned for the type.
    fn leaves(self, b: &mut Builder, slot: Operand) -> Vec<(Type, Place, bool)> {
        let element = ir!(b, long(add(low(slot), { self.first })));
        let (memory, size, mut end) = (self.memory, slot_bytes(self.reducer), 0);
        Vec::from_iter(self.reducer.leaves.iter().map(|own| {
            let (leaf, ty) = (end, own.ty);
            end += ty.size().max(4);
            let place = Place {
                memory,
                element,
                size,
                leaf,
            };
            (ty, place, ty.size() >= 4 && (size | leaf) % ty.size() == 0)
        }))
    }

    /// Reads a slot.
    pub fn load(self, b: &mut Builder, slot: Operand) -> Vec<Operand> {
        let leaves = self.leaves(b, slot).into_iter();
        Vec::from_iter(leaves.map(|(ty, place, is_aligned)| {
            if is_aligned {
                return b.compute(Expression::Load(ty, place));
            }
            let mut bits = b.compute(Expression::Load(Type::U32, place));
            if ty.size() == 8 {
                let leaf = place.leaf + 4;
                let high = b.compute(Expression::Load(Type::U32, Place { leaf, ..place }));
                bits = ir!(b, or(long(bits), shl(long(high), 32)));
            }
            ir!(b, of_bits(ty, bits))
        }))
    }

    /// Writes a slot.
    pub fn store(self, b: &mut Builder, slot: Operand, values: &[Operand]) {
        for ((_, place, is_aligned), &value) in self.leaves(b, slot).into_iter().zip(values) {
            let parts = if is_aligned {
                vec![value]
            } else {
                words(b, value)
            };
            for (k, part) in parts.into_iter().enumerate() {
                let leaf = place.leaf + 4 * k;
                b.store(Place { leaf, ..place }, part);
            }
        }
    }
}

/// A number's words, the low one first.
fn words(b: &mut Builder, value: Operand) -> Vec<Operand> {
    let bits = ir!(b, bits(value));
    let mut words = vec![ir!(b, low(bits))];
    words.extend((bits.ty() == Type::U64).then(|| ir!(b, low(shr(bits, 32)))));
    words
}

/// Writes a reduction's result in Rust's layout, by whole words.
pub fn store_result(b: &mut Builder, reducer: &Reducer, values: &[Operand]) {
    let mut all = vec![small(0); reducer.size.div_ceil(4)];
    for (leaf, &value) in reducer.leaves.iter().zip(values) {
        for (word, part) in all[leaf.offset / 4..].iter_mut().zip(words(b, value)) {
            *word = ir!(b, or({ *word }, shl(part, { leaf.offset % 4 * 8 })));
        }
    }
    let result = Array {
        memory: b.memory(Origin::Heap(RESULT), 4),
        ty: Type::U32,
    };
    for (k, word) in all.into_iter().enumerate() {
        result.store(b, k.of(Type::U64), word);
    }
}
