//! Loads and stores.
//!
//! Lanes that lie side by side take one instruction for each register, and every other number takes two loads. All others are loaded and
//! stored lane by lane, which is as quick as a gather instruction on most processors and quicker on many.

use super::Emitter;
use super::addresses::{Cursor, Site};
use super::held::Parts;
use crate::ir::prim::{Compare, Type};
use crate::ir::{Access, Operand, Origin, Place, Value};
use crate::native::code::{Kind, Op, Reg};
use crate::native::writer::{Address, Stretch};

/// How many bytes ahead an input is asked for.
const AHEAD: i64 = 3 << 10;
const LINE: usize = 64;

impl Emitter<'_> {
    /// Loads a value that is the same in every lane.
    pub(super) fn load_scalar(&mut self, value: Value, ty: Type, place: &Place) -> Reg {
        let (address, none) = (self.locate(place, ty).address, (Reg::NONE, Reg::NONE));
        // Of the two loads, one that nothing uses is removed.
        if self.width > 1 && ty.size() >= 4 {
            let splat = self
                .writer
                .access(Op::LoadSplat, self.kind(ty), none, address);
            self.splats
                .set(value.id, self.writer.perform(splat.kind, splat));
        }
        let load = self
            .writer
            .access(Op::Load(ty), Kind::scalar(ty), none, address);
        self.writer.perform(load.kind, load)
    }

    /// Whether the lanes lie side by side, and may be reached together.
    pub(super) fn is_contiguous(&self, site: &Site, place: &Place, ty: Type) -> bool {
        self.writer.bits(Kind::WORD, site.step) == Some(ty.size() as u64)
            && self.program.memories[place.memory].access != Access::Atomic
    }

    /// Writes code twice: with no mask for when every lane is active, and as it is for when not.
    fn unmasked_if_possible(&mut self, mut write: impl FnMut(&mut Self, bool)) {
        let (active, masked, end) = (
            self.active_masks(),
            self.writer.label(),
            self.writer.label(),
        );
        for (is_masked, next) in [(false, masked), (true, end)] {
            self.writer.open(Stretch::Arm);
            if !is_masked {
                self.branch_unless_all(active, masked);
            }
            self.active = is_masked.then_some(active);
            write(self, is_masked);
            if !is_masked {
                self.writer.mark(Op::Jump(end));
            }
            self.writer.mark(Op::Label(next));
            self.writer.close();
        }
    }

    /// Loads a value that varies.
    pub(super) fn load(&mut self, ty: Type, place: &Place) -> Parts {
        if let Some(known) = self.loaded_with_neighbours(ty, place) {
            return known;
        }
        let (site, kind) = (self.locate(place, ty), self.kind(ty));
        let memory = &self.program.memories[place.memory];
        if !self.is_contiguous(&site, place, ty) {
            let asks = site.offsets.is_none() && self.active.is_none() && self.asks_ahead(place);
            return (self.load_with_neighbours(ty, place, site, asks))
                .or_else(|| self.load_alternate(ty, place, site, asks))
                .unwrap_or_else(|| self.gather(ty, site, asks));
        } else if self.active.is_none()
            || matches!(
                memory.origin,
                Origin::Frame {
                    is_private: true,
                    ..
                }
            )
        {
            if self.asks_ahead(place) {
                let lines = (0..self.width * ty.size()).step_by(LINE);
                lines.for_each(|line| self.prefetch(site.address.plus(line as i64)));
            }
            return self.load_rows(ty, site.address, None);
        } else if self.writer.target.has(Op::Load(ty), kind) {
            let active = self.active_as(kind.is_wide());
            return self.load_rows(ty, site.address, active);
        }
        let result = self.variables(kind);
        self.unmasked_if_possible(|emitter, is_masked| {
            let loaded = if is_masked {
                emitter.gather(ty, site, false)
            } else {
                emitter.load_rows(ty, site.address, None)
            };
            emitter.set_all(result, loaded);
        });
        self.get_all(result)
    }

    /// Whether a load is the one that prefetches its memory for the present lanes.
    fn asks_ahead(&mut self, place: &Place) -> bool {
        let asks = self.options.prefetches
            && self.program.memories[place.memory].access == Access::Read
            && !self.prefetched.contains(&place.memory);
        self.prefetched.extend(asks.then_some(place.memory));
        asks
    }

    pub(super) fn prefetch(&mut self, address: Address) {
        let none = (Reg::NONE, Reg::NONE);
        let prefetch = self
            .writer
            .access(Op::Prefetch, Kind::WORD, none, address.plus(AHEAD));
        self.writer.push(prefetch);
    }

    fn load_rows(&mut self, ty: Type, address: Address, masks: Option<Parts>) -> Parts {
        let kind = self.kind(ty);
        self.parts(kind, |emitter, lane| {
            let mask = masks.map_or(Reg::NONE, |masks| masks.regs[lane / kind.lanes()]);
            let load = emitter.writer.access(
                Op::Load(ty),
                kind,
                (Reg::NONE, mask),
                address.plus((lane * ty.size()) as i64),
            );
            emitter.writer.perform(kind, load)
        })
    }

    /// Loads lanes that are every other number of a row, as those of one colour of a checkerboard are.
    /// The numbers in between are loaded too, and none before the first lane's or after the last's.
    fn load_alternate(
        &mut self,
        ty: Type,
        place: &Place,
        site: Site,
        asks_ahead: bool,
    ) -> Option<Parts> {
        let (kind, size) = (self.kind(ty), ty.size());
        let is_alternate = self.writer.bits(Kind::WORD, site.step) == Some(2 * size as u64);
        let is_quick = kind.lanes() >= 4 && self.writer.target.has(Op::Alternate, kind);
        if !(is_alternate && is_quick && self.active.is_none() && self.can_share(ty, place)) {
            return None;
        }
        Some(self.parts(kind, |emitter, lane| {
            let [lower, upper] = [0, kind.lanes() - 1].map(|skipped| {
                let address = site.address.plus(((2 * lane + skipped) * size) as i64);
                if asks_ahead {
                    emitter.prefetch(address);
                }
                let load =
                    (emitter.writer).access(Op::Load(ty), kind, (Reg::NONE, Reg::NONE), address);
                emitter.writer.perform(kind, load)
            });
            emitter.writer.binary(Op::Alternate, kind, lower, upper)
        }))
    }

    fn gather(&mut self, ty: Type, site: Site, asks_ahead: bool) -> Parts {
        let (kind, mut cursor) = (self.kind(ty), self.cursor_for_loads(site));
        self.parts(kind, |emitter, lane| {
            emitter.gather_into(kind, ty, &mut cursor, lane, asks_ahead)
        })
    }

    /// Loads one register's lanes, from this one on.
    fn gather_into(
        &mut self,
        kind: Kind,
        ty: Type,
        cursor: &mut Cursor,
        first: usize,
        asks_ahead: bool,
    ) -> Reg {
        if kind.bytes > 16 {
            let half = Kind {
                bytes: kind.bytes / 2,
                ..kind
            };
            let [lower, upper] = [first, first + half.lanes()]
                .map(|first| self.gather_into(half, ty, cursor, first, asks_ahead));
            return self.join(kind, lower, upper);
        }
        (0..kind.lanes()).fold(Reg::NONE, |so_far, lane| {
            let address = self.lane_address(cursor, first + lane);
            if asks_ahead && lane == 0 {
                self.prefetch(address);
            }
            let load = self.writer.access(
                Op::LoadLane(ty, lane as u8),
                kind,
                (so_far, Reg::NONE),
                address,
            );
            self.writer.perform(kind, load)
        })
    }

    /// Writes a `Store`.
    pub(super) fn store(&mut self, place: &Place, value: Operand) {
        let (ty, site) = (value.ty(), self.locate(place, value.ty()));
        self.finish_stores_at(ty, place);
        self.forget_neighbours(ty, place);
        if self.width == 1 {
            let scalar = self.scalar(value);
            let store = self.writer.access(
                Op::Store(ty),
                Kind::scalar(ty),
                (scalar, Reg::NONE),
                site.address,
            );
            return self.writer.push(store);
        }
        let (kind, mut parts) = (self.kind(ty), self.vector(value));
        if !self.is_contiguous(&site, place, ty) {
            return self.store_with_neighbours(ty, place, site, parts);
        } else if ty.size() < 4 && ty.is_signed() {
            parts = parts.map(|_, part| self.writer.lower_bits(ty, kind, part));
        }
        let has_mask = self.writer.target.has(Op::Store(ty), kind);
        match self.active {
            None if self.can_stream(place, ty) => self.stream(ty, site.address, parts),
            Some(_) if !has_mask || !self.writer.target.masks_are_cheap() => self
                .unmasked_if_possible(|emitter, is_masked| match is_masked && !has_mask {
                    true => emitter.scatter(ty, site, parts),
                    false => emitter.store_rows(Op::Store(ty), ty, site.address, parts),
                }),
            _ => self.store_rows(Op::Store(ty), ty, site.address, parts),
        }
    }

    fn store_rows(&mut self, op: Op, ty: Type, address: Address, parts: Parts) {
        let kind = self.kind(ty);
        let masks = self.active_as(kind.is_wide());
        for (k, &part) in parts.all().iter().enumerate() {
            let mask = masks.map_or(Reg::NONE, |masks| masks.regs[k]);
            let store = self.writer.access(
                op,
                kind,
                (part, mask),
                address.plus((k * kind.lanes() * ty.size()) as i64),
            );
            self.writer.push(store);
        }
    }

    fn can_stream(&self, place: &Place, ty: Type) -> bool {
        self.streamed.get(place.memory) == Some(&true)
            && ty.size() >= 4
            && self.writer.target.has(Op::Stream, self.kind(ty))
    }

    /// Stores past the cache if the address is aligned, and otherwise as usual.
    fn stream(&mut self, ty: Type, address: Address, parts: Parts) {
        let (first, plain, end) = (
            self.writer.flatten(address),
            self.writer.label(),
            self.writer.label(),
        );
        let skew = self.writer.with_constant(
            Op::And,
            Kind::WORD,
            first,
            u64::from(self.kind(ty).bytes) - 1,
        );
        let zero = self.writer.word(0);
        self.writer.open(Stretch::Arm);
        self.writer.branch_on(
            super::numbers::Test(Compare::Ne, Kind::WORD, skew, zero),
            true,
            plain,
        );
        self.store_rows(
            Op::Stream,
            ty,
            Address::new(address.memory, first, 0),
            parts,
        );
        self.writer.mark(Op::Jump(end));
        self.writer.mark(Op::Label(plain));
        self.store_rows(
            Op::Store(ty),
            ty,
            Address::new(address.memory, first, 0),
            parts,
        );
        self.writer.mark(Op::Label(end));
        self.writer.close();
    }

    /// Stores each active lane at its own address.
    pub(super) fn scatter(&mut self, ty: Type, site: Site, parts: Parts) {
        let (kind, mut cursor) = (self.kind(ty), self.cursor(site));
        for (k, &part) in parts.all().iter().enumerate() {
            self.scatter_from(kind, ty, &mut cursor, k * kind.lanes(), part);
        }
    }

    fn scatter_from(
        &mut self,
        kind: Kind,
        ty: Type,
        cursor: &mut Cursor,
        first: usize,
        register: Reg,
    ) {
        if kind.bytes > 16 {
            let half = Kind {
                bytes: kind.bytes / 2,
                ..kind
            };
            for (first, is_upper) in [(first, false), (first + half.lanes(), true)] {
                let piece = self.half(half, register, is_upper);
                self.scatter_from(half, ty, cursor, first, piece);
            }
            return;
        }
        for lane in 0..kind.lanes() {
            let address = self.lane_address(cursor, first + lane);
            let store = self.writer.access(
                Op::StoreLane(ty, lane as u8),
                kind,
                (register, Reg::NONE),
                address,
            );
            self.writer.push(store);
        }
    }
}
