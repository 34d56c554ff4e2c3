//! Loads and stores the neighbouring fields of structs together, and transposes them in registers.
//!
//! Each lane moves 16 bytes of its element at once: two fields of 64 bits, or four of 32.

use super::Emitter;
use super::addresses::Site;
use super::held::Parts;
use crate::ir::prim::Type;
use crate::ir::{Access, Origin, Place};
use crate::native::code::{Kind, Op, Reg};

const BLOCK: usize = 16;

/// A field of every active lane's element.
#[derive(Clone, Copy)]
pub struct Field {
    place: Place,
    size: usize,
    parts: Parts,
}

impl Field {
    fn may_overlap(&self, ty: Type, place: &Place) -> bool {
        let own = if self.size == 8 { Type::U64 } else { Type::U32 };
        self.place.may_overlap(own, place, ty)
    }
}

/// A store that waits for those of its neighbours.
pub struct Waiting {
    field: Field,
    ty: Type,
    site: Site,
}

impl Emitter<'_> {
    /// Whether any 16 bytes of the element around a place may be read along with it.
    fn has_neighbours(&self, ty: Type, place: &Place) -> bool {
        let memory = &self.program.memories[place.memory];
        matches!(memory.origin, Origin::Buffer(_) | Origin::Table(_))
            && memory.access != Access::Atomic
            && place.size == memory.element
            && place.size >= BLOCK
            && ty.size() >= 4
            && (place.leaf | place.size).is_multiple_of(ty.size())
    }

    /// Turns a block of each lane into a register for each field, or back again. Row `r` has the
    /// blocks of the lanes whose numbers are `r` modulo the number of rows.
    fn transpose(&mut self, kind: Kind, rows: &[Reg]) -> Vec<Reg> {
        let mut interleave = |ty, a, b| {
            let kind = Kind { ty, ..kind };
            [false, true].map(|is_upper| self.writer.binary(Op::Interleave(is_upper), kind, a, b))
        };
        let &[a, b, c, d] = rows else {
            return interleave(Type::F64, rows[0], rows[1]).to_vec();
        };
        let (first, second) = (interleave(Type::F32, a, b), interleave(Type::F32, c, d));
        [
            interleave(Type::F64, first[0], second[0]),
            interleave(Type::F64, first[1], second[1]),
        ]
        .concat()
    }

    /// A field that has been loaded along with a neighbour.
    pub(super) fn loaded_with_neighbours(&self, ty: Type, place: &Place) -> Option<Parts> {
        let mut recent = self.loaded.iter().rev().take(32);
        recent
            .find(|field| field.place == *place && field.size == ty.size())
            .map(|field| field.parts)
    }

    /// Loads a field and its neighbours, if it has any.
    pub(super) fn load_with_neighbours(
        &mut self,
        ty: Type,
        place: &Place,
        mut site: Site,
    ) -> Option<Parts> {
        if !self.has_neighbours(ty, place) {
            return None;
        }
        let (kind, count) = (self.kind(ty), BLOCK / ty.size());
        let start = (place.leaf / BLOCK * BLOCK).min(place.size - BLOCK);
        site.address = site.address.plus(start as i64 - place.leaf as i64);
        let (mut cursor, mut columns) = (self.cursor(site), Vec::new());
        for first in (0..self.width).step_by(kind.lanes()) {
            let mut rows = vec![Reg::NONE; count];
            for lane in 0..kind.lanes() {
                let (address, row) = (
                    self.lane_address(&mut cursor, first + lane),
                    &mut rows[lane % count],
                );
                let load = self.writer.access(
                    Op::LoadBlock((lane / count) as u8),
                    kind,
                    (*row, Reg::NONE),
                    address,
                );
                *row = self.writer.perform(kind, load);
            }
            columns.push(self.transpose(kind, &rows));
        }
        self.loaded.extend((0..count).map(|k| Field {
            place: Place {
                leaf: start + k * ty.size(),
                ..*place
            },
            size: ty.size(),
            parts: Parts::build(columns.len(), kind.is_wide(), |part| columns[part][k]),
        }));
        self.loaded_with_neighbours(ty, place)
    }

    /// Forgets the fields that have been loaded, and that a store may change.
    pub(super) fn forget_neighbours(&mut self, ty: Type, place: &Place) {
        self.loaded.retain(|field| !field.may_overlap(ty, place));
    }

    /// Stores lanes that are not side by side, now or with their neighbours.
    pub(super) fn store_with_neighbours(
        &mut self,
        ty: Type,
        place: &Place,
        site: Site,
        parts: Parts,
    ) {
        let is_apart = |Waiting { field, .. }: &Waiting| {
            Place {
                leaf: place.leaf,
                ..field.place
            } == *place
                && !field.may_overlap(ty, place)
        };
        let has_neighbours = self.has_neighbours(ty, place);
        if !has_neighbours || !self.waiting.iter().all(is_apart) || self.waiting.len() == 16 {
            self.finish_stores();
        }
        match has_neighbours {
            true => self.waiting.push(Waiting {
                field: Field {
                    place: *place,
                    size: ty.size(),
                    parts,
                },
                ty,
                site,
            }),
            false => self.scatter(ty, site, parts),
        }
    }

    /// Whether a store that may change a place is waiting.
    pub(super) fn is_waiting(&self, ty: Type, place: &Place) -> bool {
        self.waiting
            .iter()
            .any(|waiting| waiting.field.may_overlap(ty, place))
    }

    /// Makes the stores that are waiting.
    pub(super) fn finish_stores(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_unstable_by_key(|store| store.field.place.leaf);
        // A load of a neighbour may have brought what these are about to replace.
        waiting
            .iter()
            .for_each(|store| self.forget_neighbours(store.ty, &store.field.place));
        let mut rest = &waiting[..];
        while let [Waiting { field, ty, site }, ..] = *rest {
            let count = BLOCK / field.size;
            let follows = |(k, next): (usize, &Waiting)| {
                (next.field.size, next.field.place.leaf)
                    == (field.size, field.place.leaf + k * field.size)
            };
            match rest
                .get(..count)
                .filter(|block| block.iter().enumerate().all(follows))
            {
                Some(block) => {
                    self.store_block(self.kind(ty), site, block);
                    rest = &rest[count..];
                }
                None => {
                    self.scatter(ty, site, field.parts);
                    rest = &rest[1..];
                }
            }
        }
    }

    fn store_block(&mut self, kind: Kind, site: Site, block: &[Waiting]) {
        let mut cursor = self.cursor(site);
        for part in 0..self.width / kind.lanes() {
            let columns: Vec<Reg> = block
                .iter()
                .map(|store| store.field.parts.regs[part])
                .collect();
            let rows = self.transpose(kind, &columns);
            for lane in 0..kind.lanes() {
                let address = self.lane_address(&mut cursor, part * kind.lanes() + lane);
                let (op, row) = (
                    Op::StoreBlock((lane / rows.len()) as u8),
                    rows[lane % rows.len()],
                );
                let store = self.writer.access(op, kind, (row, Reg::NONE), address);
                self.writer.push(store);
            }
        }
    }
}
