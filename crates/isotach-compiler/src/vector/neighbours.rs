//! Loads and stores neighbouring numbers together, and transposes them in registers.
//!
//! Where the lanes lie apart, each moves 16 bytes at once: two numbers of 64 bits, or four of 32.
//! Those are the fields of a struct, or elements whose indices differ by constants.

use super::Emitter;
use super::addresses::Site;
use super::held::Parts;
use crate::ir::prim::Type;
use crate::ir::{Access, Expression, Origin, Place, Statement, Value};
use crate::native::code::{Kind, Op, Reg};

const BLOCK: usize = 16;
/// How many statements are searched for a load's neighbours, and how many earlier anchors and fields.
const AHEAD: usize = 96;
const RECENT: usize = 32;
/// The most stores that wait at once.
const MOST_WAITING: usize = 16;

/// An address without its constant part: a memory, and the bytes that each of some values counts for.
#[derive(PartialEq)]
pub struct Anchor(usize, Vec<(Value, u64)>);

/// Some bytes of every lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    memory: usize,
    /// The number of their anchor.
    anchor: usize,
    offset: u64,
    size: usize,
}

impl Spot {
    fn may_overlap(self, other: Self) -> bool {
        self.memory == other.memory
            && (self.anchor != other.anchor
                || self.offset.wrapping_sub(other.offset) < other.size as u64
                || other.offset.wrapping_sub(self.offset) < self.size as u64)
    }

    /// As many bytes, so many times their size further on.
    fn next(self, count: isize) -> Self {
        let offset = self
            .offset
            .wrapping_add_signed((count * self.size as isize) as i64);
        Self { offset, ..self }
    }
}

/// A number of every active lane.
#[derive(Clone, Copy)]
pub struct Field {
    spot: Spot,
    parts: Parts,
}

/// A store that waits for those of its neighbours.
pub struct Waiting {
    field: Field,
    ty: Type,
    site: Site,
}

impl Emitter<'_> {
    fn spot(&mut self, ty: Type, place: &Place) -> Spot {
        let (mut element, size) = (self.definitions.affine(place.element), place.size as u64);
        (element.terms.iter_mut()).for_each(|term| term.1 = term.1.wrapping_mul(size));
        let (anchor, count) = (Anchor(place.memory, element.terms), self.anchors.len());
        let known = (count.saturating_sub(RECENT)..count).rfind(|&k| self.anchors[k] == anchor);
        self.anchors.extend(known.is_none().then_some(anchor));
        Spot {
            memory: place.memory,
            anchor: known.unwrap_or(count),
            offset: element
                .constant
                .wrapping_mul(size)
                .wrapping_add(place.leaf as u64),
            size: ty.size(),
        }
    }

    /// Whether a place may be reached along with its neighbours.
    pub(super) fn can_share(&self, ty: Type, place: &Place) -> bool {
        let memory = &self.program.memories[place.memory];
        matches!(memory.origin, Origin::Buffer(_) | Origin::Table(_))
            && memory.access != Access::Atomic
            && ty.size() >= 4
    }

    /// How many numbers before a place's a block starts that is safe to load, if there is one: it
    /// lies within the place's struct, or the code goes on to load all of it.
    fn block_around(&mut self, ty: Type, place: &Place) -> Option<usize> {
        if place.size == self.program.memories[place.memory].element
            && place.size >= BLOCK
            && (place.leaf | place.size).is_multiple_of(ty.size())
        {
            let start = (place.leaf / BLOCK * BLOCK).min(place.size - BLOCK);
            return Some((place.leaf - start) / ty.size());
        }
        let (own, count) = (self.spot(ty, place), BLOCK / ty.size());
        let mut wanted = vec![own];
        for statement in self.ahead.iter().take(AHEAD) {
            match statement {
                Statement::Let(_, Expression::Load(ty, other)) if other.memory == place.memory => {
                    wanted.push(self.spot(*ty, other))
                }
                Statement::Let(value, expression) => self.definitions.note(*value, expression),
                Statement::Set(..) | Statement::Store(..) => {}
                _ => break,
            }
        }
        let is_new = |spot: Spot| wanted.contains(&spot) && self.known(spot).is_none();
        (0..count)
            .find(|&before| (0..count).all(|k| is_new(own.next(k as isize - before as isize))))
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

    fn known(&self, spot: Spot) -> Option<Parts> {
        let mut recent = self.loaded.iter().rev().take(RECENT);
        recent
            .find(|field| field.spot == spot)
            .map(|field| field.parts)
    }

    /// A number that has been loaded along with a neighbour.
    pub(super) fn loaded_with_neighbours(&mut self, ty: Type, place: &Place) -> Option<Parts> {
        self.loaded.first()?;
        let spot = self.spot(ty, place);
        self.known(spot)
    }

    /// Loads a number and its neighbours, if it has any.
    pub(super) fn load_with_neighbours(
        &mut self,
        ty: Type,
        place: &Place,
        mut site: Site,
        asks_ahead: bool,
    ) -> Option<Parts> {
        let before = self
            .can_share(ty, place)
            .then(|| self.block_around(ty, place))??;
        let (kind, count) = (self.kind(ty), BLOCK / ty.size());
        site.address = site.address.plus(-((before * ty.size()) as i64));
        let (mut cursor, mut columns) = (self.cursor_for_loads(site), Vec::new());
        for first in (0..self.width).step_by(kind.lanes()) {
            let mut rows = vec![Reg::NONE; count];
            for lane in 0..kind.lanes() {
                let (address, row) = (
                    self.lane_address(&mut cursor, first + lane),
                    &mut rows[lane % count],
                );
                if asks_ahead && lane % count == 0 {
                    self.prefetch(address);
                }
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
        let own = self.spot(ty, place);
        self.loaded.extend((0..count).map(|k| Field {
            spot: own.next(k as isize - before as isize),
            parts: Parts::build(columns.len(), kind.is_wide(), |part| columns[part][k]),
        }));
        self.known(own)
    }

    /// Forgets the numbers that have been loaded, and that a store may change.
    pub(super) fn forget_neighbours(&mut self, ty: Type, place: &Place) {
        if !self.loaded.is_empty() {
            let spot = self.spot(ty, place);
            self.loaded.retain(|field| !field.spot.may_overlap(spot));
        }
    }

    /// Stores lanes that are not side by side, now or with their neighbours.
    pub(super) fn store_with_neighbours(
        &mut self,
        ty: Type,
        place: &Place,
        site: Site,
        parts: Parts,
    ) {
        if !self.can_share(ty, place) {
            return self.scatter(ty, site, parts);
        } else if self.waiting.len() == MOST_WAITING {
            self.finish_stores();
        }
        let spot = self.spot(ty, place);
        self.waiting.push(Waiting {
            field: Field { spot, parts },
            ty,
            site,
        });
    }

    /// Makes the stores that are waiting, if one of them may overlap a place.
    pub(super) fn finish_stores_at(&mut self, ty: Type, place: &Place) {
        if !self.waiting.is_empty() {
            let spot = self.spot(ty, place);
            if self
                .waiting
                .iter()
                .any(|store| store.field.spot.may_overlap(spot))
            {
                self.finish_stores();
            }
        }
    }

    /// Makes the stores that are waiting.
    pub(super) fn finish_stores(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_unstable_by_key(|store| store.field.spot);
        // A load of a neighbour may have brought what these are about to replace.
        self.loaded.retain(|field| {
            !waiting
                .iter()
                .any(|store| store.field.spot.may_overlap(field.spot))
        });
        let mut rest = &waiting[..];
        while let [Waiting { field, ty, site }, ..] = *rest {
            let count = BLOCK / ty.size();
            let follows = |(k, next): (isize, &Waiting)| next.field.spot == field.spot.next(k);
            match rest
                .get(..count)
                .filter(|block| (0..).zip(*block).all(follows))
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
