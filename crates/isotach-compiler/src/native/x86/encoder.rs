//! Lays out the bytes of x86-64 instructions: prefixes, operands, jumps and references to data.

use super::forms::{Form, Legacy, M0F, Reach};
use crate::native::code::Label;
use crate::table::ByNumber;

/// The operand that can be in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// A register, by its number in the processor.
    Register(u8),
    /// `base + index * scale + offset`. The index is not `rsp`.
    Memory {
        base: u8,
        index: Option<u8>,
        scale: u8,
        offset: i32,
    },
    /// So many bytes into the routine's data.
    Data(i32),
}

/// The parts of a vector instruction that most lack.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    /// The mask register, or 0.
    pub mask: u8,
    /// Whether lanes outside the mask become zero.
    pub zeroes: bool,
    /// Whether it must have the EVEX prefix.
    pub is_evex: bool,
    pub immediate: Option<u8>,
}

impl Extras {
    pub const NONE: Self = Self {
        mask: 0,
        zeroes: false,
        is_evex: false,
        immediate: None,
    };

    pub fn immediate(byte: u8) -> Self {
        Self {
            immediate: Some(byte),
            ..Self::NONE
        }
    }
}

/// The bytes so far.
pub struct Encoder {
    pub bytes: Vec<u8>,
    labels: ByNumber<Option<u32>>,
    /// Where the distances of 32 bits to labels end.
    jumps: Vec<(u32, Label)>,
    /// Where the distances of 32 bits to the data start. Each is still counted from the data's start.
    references: Vec<u32>,
}

/// The bits that extend the numbers of an operand's index, and of its base or register.
fn extensions(operand: Operand) -> (u8, u8) {
    match operand {
        Operand::Register(register) => (register >> 4, register >> 3 & 1),
        Operand::Memory { base, index, .. } => (index.unwrap_or(0) >> 3, base >> 3),
        Operand::Data(_) => (0, 0),
    }
}

impl Encoder {
    pub fn new() -> Self {
        Self {
            bytes: Vec::with_capacity(4096),
            labels: ByNumber::new(None),
            jumps: Vec::new(),
            references: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Writes the ModRM byte and what follows it. A short offset counts in `unit`s, and `after`
    /// bytes of immediate are still to come.
    fn operands(&mut self, register: u8, operand: Operand, unit: i32, after: usize) {
        let register = (register & 7) << 3;
        match operand {
            Operand::Register(other) => self.bytes.push(0xc0 | register | other & 7),
            Operand::Data(offset) => {
                self.bytes.push(register | 5);
                self.references.push(self.bytes.len() as u32);
                let end = self.bytes.len() + 4 + after;
                self.put(&(offset - end as i32).to_le_bytes());
            }
            Operand::Memory {
                base,
                index,
                scale,
                offset,
            } => {
                let is_short = offset % unit == 0 && offset / unit == (offset / unit) as i8 as i32;
                let mode = if offset == 0 && base & 7 != 5 {
                    0
                } else if is_short {
                    0x40
                } else {
                    0x80
                };
                if index.is_some() || base & 7 == 4 {
                    let scale = (scale.trailing_zeros() as u8) << 6;
                    self.put(&[
                        mode | register | 4,
                        scale | (index.unwrap_or(4) & 7) << 3 | base & 7,
                    ]);
                } else {
                    self.bytes.push(mode | register | base & 7);
                }
                match mode {
                    0 => {}
                    0x40 => self.bytes.push((offset / unit) as u8),
                    _ => self.put(&offset.to_le_bytes()),
                }
            }
        }
    }

    /// Writes an instruction on general registers, with the bytes of its immediate.
    pub fn legacy(
        &mut self,
        form: Legacy,
        is_wide: bool,
        register: u8,
        operand: Operand,
        immediate: &[u8],
    ) {
        if form.prefix != 0 {
            self.bytes.push(form.prefix);
        }
        let (index, base) = extensions(operand);
        let rex = (is_wide as u8) << 3 | register >> 3 << 2 | index << 1 | base;
        if rex != 0 || form.has_byte {
            self.bytes.push(0x40 | rex);
        }
        if form.map == M0F {
            self.bytes.push(0x0f);
        }
        self.bytes.push(form.opcode);
        self.operands(register, operand, 1, immediate.len());
        if !immediate.is_empty() {
            self.put(immediate);
        }
    }

    /// Writes an instruction on vectors of `length` bytes, with the shortest prefix that it can
    /// have. `second` is the register that the prefix names, or 0 if it takes none.
    pub fn vector(
        &mut self,
        form: Form,
        length: u8,
        register: u8,
        second: u8,
        operand: Operand,
        extras: Extras,
    ) {
        let (index, base) = extensions(operand);
        let is_high = register | second > 15 || matches!(operand, Operand::Register(16..));
        let (extended, named) = (
            !(register >> 3 << 7 | index << 6 | base << 5) & 0xe0,
            (!second & 15) << 3 | form.prefix,
        );
        let mut unit = 1;
        match form.vex {
            Some(is_wide) if !is_high && length < 64 && extras.mask == 0 && !extras.is_evex => {
                let last = named | (length >> 5) << 2;
                if form.map == M0F && !is_wide && index | base == 0 {
                    self.put(&[0xc5, extended & 0x80 | last, form.opcode]);
                } else {
                    self.put(&[
                        0xc4,
                        extended | form.map,
                        (is_wide as u8) << 7 | last,
                        form.opcode,
                    ]);
                }
            }
            _ => {
                let is_wide = form.evex.expect("only AVX-512 has what needs its prefix");
                let first = extended | (!register & 16) | form.map;
                let third = (extras.zeroes as u8) << 7
                    | (length >> 5) << 5
                    | (!second & 16) >> 1
                    | extras.mask;
                self.put(&[
                    0x62,
                    first,
                    (is_wide as u8) << 7 | named | 4,
                    third,
                    form.opcode,
                ]);
                unit = match form.reach {
                    Reach::Part(part) => length / part,
                    Reach::Bytes(bytes) => bytes,
                };
            }
        }
        self.operands(
            register,
            operand,
            unit as i32,
            extras.immediate.is_some() as usize,
        );
        if let Some(immediate) = extras.immediate {
            self.bytes.push(immediate);
        }
    }

    /// Writes an instruction that holds its register in its opcode.
    pub fn short(&mut self, opcode: u8, is_wide: bool, register: u8) {
        if is_wide || register > 7 {
            self.bytes.push(0x40 | (is_wide as u8) << 3 | register >> 3);
        }
        self.bytes.push(opcode | register & 7);
    }

    /// Writes an opcode, and the distance to a label.
    pub fn far(&mut self, opcode: &[u8], to: Label) {
        self.put(opcode);
        self.put(&[0; 4]);
        self.jumps.push((self.bytes.len() as u32, to));
    }

    /// Writes a jump, always or under a condition.
    pub fn jump(&mut self, condition: Option<u8>, to: Label) {
        let back = self
            .labels
            .get(to.0 as usize)
            .map(|start| start as isize - self.bytes.len() as isize - 2);
        match (
            back.and_then(|distance| i8::try_from(distance).ok()),
            condition,
        ) {
            (Some(distance), _) => self.put(&[
                condition.map_or(0xeb, |condition| 0x70 | condition),
                distance as u8,
            ]),
            (None, Some(condition)) => self.far(&[0x0f, 0x80 | condition], to),
            (None, None) => self.far(&[0xe9], to),
        }
    }

    /// Writes a jump, under a condition, over the few bytes that `write` adds.
    pub fn skip(&mut self, condition: u8, write: impl FnOnce(&mut Self)) {
        self.put(&[0x70 | condition, 0]);
        let start = self.bytes.len();
        write(self);
        self.bytes[start - 1] = (self.bytes.len() - start) as u8;
    }

    /// Places a label here.
    pub fn bind(&mut self, label: Label) {
        self.labels
            .set(label.0 as usize, Some(self.bytes.len() as u32));
    }

    /// Pads to a multiple of so many bytes, with instructions that do nothing.
    pub fn align(&mut self, multiple: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0x00],
            &[0x0f, 0x1f, 0x40, 0x00],
            &[0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
            &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        ];
        let end = self.bytes.len().next_multiple_of(multiple);
        while self.bytes.len() < end {
            self.put(NOPS[(end - self.bytes.len()).min(NOPS.len()) - 1]);
        }
    }

    /// Adds the data, and fills in the distances to it and to the labels.
    pub fn finish(&mut self, data: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.bytes);
        let start = bytes.len().next_multiple_of(64);
        let mut add = |at: usize, amount: i32| {
            let field: &mut [u8; 4] = (&mut bytes[at..at + 4])
                .try_into()
                .expect("it has four bytes");
            *field = (i32::from_le_bytes(*field) + amount).to_le_bytes();
        };
        for &(end, label) in &self.jumps {
            let target = self
                .labels
                .get(label.0 as usize)
                .expect("every label has its place");
            add(end as usize - 4, target as i32 - end as i32);
        }
        self.references
            .iter()
            .for_each(|&at| add(at as usize, start as i32));
        bytes.resize(start, 0xcc);
        bytes.extend_from_slice(data);
        bytes
    }
}
