//! Where each lane's element of a memory is.

use super::held::{Held, Parts};
use super::{Emitter, FIRST_MEMORY};
use crate::frame;
use crate::ir::prim::{Compare, Type};
use crate::ir::{Access, Memory, Operand, Origin, Place};
use crate::native::code::{Instruction, Kind, Op, Reg};
use crate::native::writer::Address;

/// Lanes that do not run are aimed at so many spare bytes, plus an offset below this.
const SPARE_BYTES: i64 = 1024;

/// The addresses of all lanes.
#[derive(Clone, Copy)]
pub struct Site {
    /// The first lane's, but for `offsets`.
    pub address: Address,
    /// The bytes from each lane's to the next's.
    pub step: Reg,
    /// What else each lane adds, and its factor: 1, 2, 4 or 8. The step is then 0.
    pub offsets: Option<(Parts, u8)>,
    /// If those are a multiple of one number of 32 bits or fewer, that number and its factor.
    narrow: Option<(Operand, u64)>,
    /// Whether the address is a constant number of bytes from the memory's start.
    is_at_start: bool,
}

/// Gives the address of one lane after another.
pub enum Cursor {
    /// They are a constant number of bytes apart.
    Even(Address, i64),
    /// They are so many bytes apart, and twice so many. The address is that of the latest even lane.
    Stepping(Address, Reg, Reg),
    /// Each lane's integer, times a factor, is its index for the address or, if that has no
    /// base, its base. An index is never read from its own buffer again once it has been checked,
    /// since a thread in another language may have changed it there.
    Listed(Address, (Type, Parts), u64),
}

impl Emitter<'_> {
    /// The address of a memory's start.
    fn start_of(&mut self, memory: usize) -> Address {
        let known = &self.program.memories[memory];
        let is_atomic = |memory: &Memory| memory.access == Access::Atomic;
        let class = match known.access {
            Access::Read => 0,
            Access::Write => FIRST_MEMORY + memory as u32,
            // One buffer of atomics may be several arguments.
            Access::Atomic => {
                let first = self.program.memories.iter().position(is_atomic);
                FIRST_MEMORY + first.unwrap_or(memory) as u32
            }
        };
        let writer = &mut *self.writer;
        let base = match known.origin {
            Origin::Parameter(parameter) => {
                writer.fixed_word(Reg::FRAME, frame::PARAMETERS + parameter)
            }
            Origin::Buffer(word) | Origin::Value(word) => {
                let arguments = writer.fixed_word(Reg::FRAME, frame::ARGUMENTS);
                let address = writer.fixed_word(arguments, word);
                if let Origin::Buffer(_) = known.origin {
                    address
                } else {
                    let (inline, zero) = (
                        writer.with_constant(Op::Add, Kind::WORD, arguments, 8 * word as u64 + 8),
                        writer.word(0),
                    );
                    writer.choose(
                        super::numbers::Test(Compare::Eq, Kind::WORD, address, zero),
                        Kind::WORD,
                        inline,
                        address,
                    )
                }
            }
            Origin::Table(ref bytes) => {
                let immediate = *self.offsets[memory].get_or_insert_with(|| {
                    let start = writer.code.data.len().next_multiple_of(64);
                    writer.code.data.resize(start, 0);
                    writer.code.data.extend_from_slice(bytes);
                    start
                }) as i64;
                writer.compute(
                    Kind::WORD,
                    Instruction {
                        immediate,
                        ..Instruction::new(Op::Data, Kind::WORD, Reg::NONE, Reg::NONE)
                    },
                )
            }
            Origin::Frame { length, is_private } => {
                let bytes = length * known.element * if is_private { self.widest } else { 1 };
                let offset = *self.offsets[memory].get_or_insert_with(|| writer.reserve(bytes));
                return Address::new(class, Reg::FRAME, offset);
            }
            Origin::Scratch => unreachable!("scratch has been lowered"),
            Origin::Group(_) | Origin::Heap(_) | Origin::Status => unreachable!("it is a GPU's"),
        };
        Address::new(class, base, 0)
    }

    /// The addresses of a place that holds this type.
    pub(super) fn locate(&mut self, place: &Place, ty: Type) -> Site {
        let (mut address, element) = (
            self.start_of(place.memory),
            self.definitions.affine(place.element),
        );
        // In a private memory the lanes' copies of each number lie side by side.
        let is_private = self.width > 1
            && matches!(
                self.program.memories[place.memory].origin,
                Origin::Frame {
                    is_private: true,
                    ..
                }
            );
        let (copies, own) = if is_private {
            (self.width, ty.size())
        } else {
            (1, 0)
        };
        let (size, mut step) = ((place.size * copies) as u64, self.writer.word(own as u64));
        address = address.plus(
            element
                .constant
                .wrapping_mul(size)
                .wrapping_add((place.leaf * copies) as u64) as i64,
        );

        let (mut scalars, mut vectors) = (Vec::new(), Vec::new());
        for &(value, factor) in &element.terms {
            let bytes = factor.wrapping_mul(size);
            match self.values.get(value.id) {
                Held::Varying(parts) => vectors.push((parts, bytes, value)),
                Held::Uniform(scalar) => scalars.push((self.writer.depth(scalar), scalar, bytes)),
                Held::Linear(first, more) => {
                    let more = self.writer.with_constant(Op::Mul, Kind::WORD, more, bytes);
                    step = self.writer.binary(Op::Add, Kind::WORD, step, more);
                    scalars.push((self.writer.depth(first), first, bytes));
                }
            }
        }
        // Adding the outermost terms first leaves sums that move out of the inner loops.
        scalars.retain(|term| self.writer.bits(Kind::WORD, term.1) != Some(0));
        if scalars.len() > 1 {
            scalars.sort_unstable();
        }
        let is_at_start = scalars.is_empty();
        // An address has a scale, and a factor of 3, 5 or 9 takes one quick instruction.
        let cut = |bytes: u64| {
            let shift = bytes.trailing_zeros().min(3);
            (bytes >> shift, 1 << shift)
        };
        if let Some((_, index, bytes)) =
            scalars.pop_if(|last| vectors.is_empty() && matches!(cut(last.2).0, 1 | 3 | 5 | 9))
        {
            let (factor, scale) = cut(bytes);
            address.index = (self.writer).with_constant(Op::Mul, Kind::WORD, index, factor);
            address.scale = scale;
        }
        for (_, scalar, bytes) in scalars {
            let term = self
                .writer
                .with_constant(Op::Mul, Kind::WORD, scalar, bytes);
            address.base = self.writer.binary(Op::Add, Kind::WORD, address.base, term);
        }
        if vectors.is_empty() {
            return Site {
                address,
                step,
                offsets: None,
                narrow: None,
                is_at_start,
            };
        }

        let (kind, zero) = (self.kind(Type::U64), self.writer.word(0));
        let shift = if step == zero {
            vectors
                .iter()
                .fold(8, |all, term| all | term.1)
                .trailing_zeros()
        } else {
            0
        };
        let mut sum = self.spread(
            kind,
            if step == zero {
                Held::Uniform(zero)
            } else {
                Held::Linear(zero, step)
            },
        );
        for &(parts, bytes, _) in &vectors {
            let factor = self.writer.constant(kind, (bytes as i64 >> shift) as u64);
            sum = sum.map(|k, before| {
                let term = self.writer.multiply(kind, parts.regs[k], factor);
                self.writer.binary(Op::Add, kind, before, term)
            });
        }
        let narrow = match vectors[..] {
            [(_, bytes, index)] if step == zero => {
                (self.widened_from(index.into())).zip(Some((bytes as i64 >> shift) as u64))
            }
            _ => None,
        };
        Site {
            address,
            step: zero,
            offsets: Some((sum, 1 << shift)),
            narrow,
            is_at_start,
        }
    }

    /// Each lane's address, without the constant part.
    pub(super) fn addresses(&mut self, site: &Site) -> Held {
        let (first, kind) = (
            self.writer.flatten(Address {
                offset: 0,
                ..site.address
            }),
            self.kind(Type::U64),
        );
        let Some((offsets, scale)) = site.offsets else {
            return Held::Linear(first, site.step);
        };
        let first = self.splat(kind, first);
        Held::Varying(offsets.map(|_, part| {
            let bytes = self.writer.with_constant(Op::Mul, kind, part, scale.into());
            self.writer.binary(Op::Add, kind, bytes, first)
        }))
    }

    /// A cursor for loads. Where it can, it gives the lanes that do not run the index 0, since indices
    /// are narrower than addresses, and serve other loads too.
    pub(super) fn cursor_for_loads(&mut self, site: Site) -> Cursor {
        let (Some(_), Some((_, scale))) = (self.active, site.offsets) else {
            return self.cursor(site);
        };
        // The index 0 will do if it is sure to lie between the start and the address of a lane that runs.
        let zero_will_do = |&(index, factor): &(Operand, u64)| {
            // With a shorter offset than this, a negative index would lie before the start.
            let end = if index.ty().is_signed() {
                factor * u64::from(scale)
            } else {
                1 << 30
            };
            site.is_at_start && (site.address.offset as u64) < end
        };
        let narrow = site.narrow.filter(|it| (1..1 << 20).contains(&it.1));
        let Some((index, factor)) = narrow.filter(zero_will_do) else {
            return self.cursor(site);
        };
        let address = Address {
            scale,
            ..site.address
        };
        Cursor::Listed(address, (Type::U32, self.zero_if_idle(index)), factor)
    }

    /// The same address, with its index added to its base.
    fn without_index(&mut self, address: Address) -> Address {
        let base = self.writer.flatten(Address {
            offset: 0,
            ..address
        });
        Address::new(address.memory, base, 0).plus(address.offset)
    }

    /// A number of 32 bits or fewer, with 0 in the lanes that do not run.
    pub(super) fn zero_if_idle(&mut self, number: Operand) -> Parts {
        let (kind, own) = (self.kind(Type::U32), self.vector(number));
        let Some(active) = self.active_as(false) else {
            return own;
        };
        let zero = self.writer.constant(kind, 0);
        own.map(|k, part| self.writer.select(kind, active.regs[k], part, zero))
    }

    /// A cursor over a site's addresses, for accesses of up to 16 bytes. Those of the lanes that do
    /// not run are spare bytes of the frame.
    pub(super) fn cursor(&mut self, mut site: Site) -> Cursor {
        let (listed, address) = match (
            self.active_as(true),
            site.offsets,
            self.writer.bits(Kind::WORD, site.step),
        ) {
            (None, None, Some(step)) => return Cursor::Even(site.address, step as i64),
            (None, None, None) => {
                let twice = (self.writer).binary(Op::Add, Kind::WORD, site.step, site.step);
                return Cursor::Stepping(self.without_index(site.address), site.step, twice);
            }
            (None, Some((offsets, scale)), _) => {
                site.address.scale = scale;
                if let Some((index, factor)) = site.narrow {
                    return Cursor::Listed(site.address, (index.ty(), self.vector(index)), factor);
                }
                (offsets, site.address)
            }
            (Some(active), ..) => {
                let Address { base, offset, .. } = &mut site.address;
                if !(0..SPARE_BYTES).contains(offset) {
                    *base = self.writer.with_constant(
                        Op::Add,
                        Kind::WORD,
                        *base,
                        std::mem::take(offset) as u64,
                    );
                }
                let (kind, addresses) = (self.kind(Type::U64), self.addresses(&site));
                let spare = *self
                    .spare
                    .get_or_insert_with(|| self.writer.reserve(SPARE_BYTES as usize + 16));
                let spare =
                    self.writer
                        .with_constant(Op::Add, Kind::WORD, Reg::FRAME, spare as u64);
                let (own, spare) = (
                    self.spread(kind, addresses),
                    self.spread(kind, Held::Uniform(spare)),
                );
                (
                    self.blend(kind, active, own, spare),
                    Address {
                        base: Reg::NONE,
                        index: Reg::NONE,
                        scale: 1,
                        ..site.address
                    },
                )
            }
        };
        Cursor::Listed(address, (Type::U64, listed), 1)
    }

    /// The address of a lane. The lanes are asked for in order.
    pub(super) fn lane_address(&mut self, cursor: &mut Cursor, lane: usize) -> Address {
        match cursor {
            Cursor::Even(first, step) => first.plus(step.wrapping_mul(lane as i64)),
            Cursor::Stepping(even, step, _) if lane % 2 == 1 => Address {
                index: *step,
                ..*even
            },
            Cursor::Stepping(even, _, twice) => {
                if lane > 0 {
                    even.base = self.writer.perform(
                        Kind::WORD,
                        Instruction::new(Op::Add, Kind::WORD, even.base, *twice),
                    );
                }
                *even
            }
            Cursor::Listed(address, (ty, numbers), factor) => {
                let word = self.extract(*ty, *numbers, lane);
                let word = (self.writer).with_constant(Op::Mul, Kind::WORD, word, *factor);
                match address.base {
                    Reg::NONE => Address {
                        base: word,
                        ..*address
                    },
                    _ => Address {
                        index: word,
                        ..*address
                    },
                }
            }
        }
    }
}
