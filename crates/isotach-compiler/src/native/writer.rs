//! Writes instructions, without repeating one whose result is at hand, and outside the loops that
//! they do not depend on.

use std::hash::{Hash, Hasher};

use super::Target;
use super::code::{Class, Code, Instruction, Kind, Label, Op, Reg, Register, Source};
use crate::ir::fold::ones;
use crate::table::{Table, hash};

/// What a stretch of code is.
#[derive(Clone, Copy, PartialEq)]
pub enum Stretch {
    /// Code that may be skipped.
    Arm,
    /// The same, but rarely run. Nothing is moved out of it.
    Cold,
    /// A loop.
    Loop,
}

/// An open stretch, whose instructions join its parent's when it closes.
struct Scope {
    number: u32,
    stretch: Stretch,
    is_cold: bool,
    instructions: Vec<Instruction>,
}

/// What the writer knows of a register.
#[derive(Clone, Copy)]
struct Made {
    /// The place among the open scopes of the one that defines it.
    depth: u32,
    /// Its instruction, if that depends on its inputs alone.
    by: Option<Instruction>,
}

/// An instruction without its result.
#[derive(PartialEq)]
struct Key(Instruction);

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c, _] = self.0.ins;
        state.write_u64(
            (a.0 as u64) << 40 ^ (b.0 as u64) << 20 ^ c.0 as u64 ^ (self.0.immediate as u64) << 7,
        );
    }
}

/// An address in memory.
#[derive(Clone, Copy)]
pub struct Address {
    /// See [`Instruction::memory`].
    pub memory: u32,
    /// Its start.
    pub base: Reg,
    /// What to add to that, times the scale, or none.
    pub index: Reg,
    /// 1, 2, 4 or 8.
    pub scale: u8,
    /// The constant part.
    pub offset: i64,
}

impl Address {
    /// So many bytes from a base.
    pub fn new(memory: u32, base: Reg, offset: usize) -> Self {
        Self {
            memory,
            base,
            index: Reg::NONE,
            scale: 1,
            offset: offset as i64,
        }
    }

    /// So many bytes further on.
    pub fn plus(self, bytes: i64) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

/// See the [module's documentation](self).
pub struct Writer<'a> {
    /// What the instructions are for.
    pub target: &'a dyn Target,
    /// What has been written.
    pub code: Code,
    made: Vec<Made>,
    scopes: Vec<Scope>,
    is_open: Vec<bool>,
    /// Each result, and the number of the scope that has it.
    known: Table<Key, (Reg, u32)>,
    constants: Table<[u64; 3], Reg>,
    /// Some variables, each with a copy of what it holds now.
    copies: Vec<(Reg, Reg)>,
    has_mask_registers: bool,
}

impl<'a> Writer<'a> {
    /// One with no instructions.
    pub fn new(target: &'a dyn Target) -> Self {
        let mut writer = Self {
            target,
            code: Code {
                labels: Label::EXITS.len() as u32,
                ..Code::default()
            },
            made: Vec::with_capacity(512),
            scopes: Vec::new(),
            is_open: Vec::new(),
            known: Table::new(),
            constants: Table::new(),
            copies: Vec::new(),
            has_mask_registers: target.registers(Class::Mask) > 0,
        };
        for _reserved in [Reg::NONE, Reg::FRAME] {
            writer.register(Kind::WORD, Source::Computed, 0, None);
        }
        writer
    }

    /// Whether masks have registers of their own.
    pub fn has_mask_registers(&self) -> bool {
        self.has_mask_registers
    }

    /// The class of the registers for a kind.
    #[inline(always)]
    pub fn class(&self, kind: Kind) -> Class {
        if kind.is_mask && self.has_mask_registers {
            Class::Mask
        } else if kind.bytes != 0 || kind.ty.is_float() {
            Class::Vector
        } else {
            Class::General
        }
    }

    fn register(
        &mut self,
        kind: Kind,
        source: Source,
        depth: usize,
        by: Option<Instruction>,
    ) -> Reg {
        let class = self.class(kind);
        self.code.registers.push(Register {
            kind,
            class,
            source,
        });
        self.made.push(Made {
            depth: depth as u32,
            by,
        });
        Reg(self.made.len() as u32 - 1)
    }

    /// A new label.
    pub fn label(&mut self) -> Label {
        self.code.labels += 1;
        Label(self.code.labels - 1)
    }

    /// Takes aligned room in the frame, and gives its offset.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let start = self.code.frame.next_multiple_of(64);
        self.code.frame = start.saturating_add(bytes);
        start
    }

    /// Starts a stretch. Any jump that skips it must be inside it, so that what is moved out stays before that.
    pub fn open(&mut self, stretch: Stretch) {
        let is_cold =
            stretch == Stretch::Cold || self.scopes.last().is_some_and(|outer| outer.is_cold);
        let number = self.is_open.len() as u32;
        self.is_open.push(true);
        self.scopes.push(Scope {
            number,
            stretch,
            is_cold,
            instructions: Vec::new(),
        });
    }

    /// Ends the innermost stretch. The outermost is a part of the code.
    pub fn close(&mut self) {
        let mut scope = self.scopes.pop().expect("a stretch opens before it closes");
        self.is_open[scope.number as usize] = false;
        self.copies.clear();
        match self.scopes.last_mut() {
            Some(outer) => outer.instructions.append(&mut scope.instructions),
            None => self.code.parts.push(scope.instructions),
        }
    }

    /// How deeply the instruction for a register is nested. A constant's is 0.
    pub fn depth(&self, register: Reg) -> u32 {
        self.made[register.at()].depth
    }

    /// The instruction that computes a register from its inputs alone, if one does.
    pub fn definition(&self, register: Reg) -> Option<Instruction> {
        self.made[register.at()].by
    }

    /// A constant whose lane `k` is `first + k * step`.
    pub fn ramp(&mut self, kind: Kind, first: u64, step: u64) -> Reg {
        let (first, step) = (first & ones(kind.ty), step & ones(kind.ty));
        let key = [
            first,
            step,
            (kind.ty as u64) << 16 | (kind.bytes as u64) << 1 | kind.is_mask as u64,
        ];
        let hash = hash(&(first ^ step << 20 ^ key[2] << 40));
        self.constants.get(hash, &key).unwrap_or_else(|| {
            let register = self.register(kind, Source::Constant { first, step }, 0, None);
            self.constants.insert(hash, key, register);
            register
        })
    }

    /// A constant with the same bits in every lane.
    pub fn constant(&mut self, kind: Kind, bits: u64) -> Reg {
        self.ramp(kind, bits, 0)
    }

    /// A constant `U64`.
    pub fn word(&mut self, bits: u64) -> Reg {
        self.ramp(Kind::WORD, bits, 0)
    }

    /// The bits of each lane of a register, seen as a kind, if they are one constant.
    pub fn bits(&self, kind: Kind, register: Reg) -> Option<u64> {
        let Register {
            kind: own, source, ..
        } = self.code.registers[register.at()];
        match source {
            Source::Constant { first, step: 0 }
                if own.is_wide() == kind.is_wide() || !own.is_vector() && own.is_wide() =>
            {
                Some(first & ones(kind.ty))
            }
            _ => None,
        }
    }

    /// Adds an instruction here, as it is.
    pub fn push(&mut self, mut instruction: Instruction) {
        let last = self.scopes.len() - 1;
        let scope = &mut self.scopes.as_mut_slice()[last];
        instruction.is_cold = scope.is_cold;
        scope.instructions.push(instruction);
    }

    /// Adds an instruction with neither inputs nor a result.
    pub fn mark(&mut self, op: Op) {
        self.copies.clear();
        self.push(Instruction::new(op, Kind::WORD, Reg::NONE, Reg::NONE));
    }

    /// Adds an instruction here, and gives its result, which is of this kind.
    pub fn perform(&mut self, result: Kind, mut instruction: Instruction) -> Reg {
        instruction.out = self.register(result, Source::Computed, self.scopes.len() - 1, None);
        self.push(instruction);
        instruction.out
    }

    /// The result, of this kind, of an instruction that cannot fault and depends on its inputs
    /// alone. No input is a variable.
    pub fn compute(&mut self, result: Kind, mut instruction: Instruction) -> Reg {
        let key = Key(instruction);
        let hash = hash(&key);
        let (made, scopes) = (self.made.as_slice(), self.scopes.as_slice());
        // Rare code computes its own vectors, which the usual path may then do without.
        let is_apart = result.is_vector() && scopes[scopes.len() - 1].is_cold;
        let known = (self.known.get(hash, &key)).filter(|known| self.is_open[known.1 as usize]);
        if let Some((register, _)) = known
            && (!is_apart || scopes[made[register.at()].depth as usize].is_cold)
        {
            return register;
        }
        let (mut needed, mut k) = (0, 0);
        while k < 4 {
            let depth = made[instruction.ins[k].at()].depth as usize;
            needed = if depth > needed { depth } else { needed };
            k += 1;
        }
        let (mut depth, mut inner) = (scopes.len() - 1, scopes.len() - 1);
        while inner > needed && scopes[inner].stretch != Stretch::Cold {
            inner -= 1;
            if scopes[inner + 1].stretch == Stretch::Loop {
                depth = inner;
            }
        }
        let (number, is_cold) = (scopes[depth].number, scopes[depth].is_cold);
        instruction.out = self.register(result, Source::Computed, depth, Some(instruction));
        instruction.is_cold = is_cold;
        self.scopes[depth].instructions.push(instruction);
        if known.is_none() {
            self.known.insert(hash, key, (instruction.out, number));
        }
        instruction.out
    }

    /// An instruction on `a` and `b`, with `b` as its immediate if it can be.
    pub fn with_operands(&self, op: Op, kind: Kind, a: Reg, b: Reg) -> Instruction {
        let mut instruction = Instruction::new(op, kind, a, b);
        let compared = if let Op::Choose(_, ty) = op {
            Kind::scalar(ty)
        } else {
            kind
        };
        if let Some(bits) = self.bits(compared, b) {
            let immediate = if compared.is_wide() {
                bits as i64
            } else {
                bits as i32 as i64
            };
            if self.target.takes_immediate(op, kind, immediate) {
                (instruction.ins[1], instruction.immediate) = (Reg::NONE, immediate);
            }
        }
        instruction
    }

    /// Computes an operation on one register, whose result has the operation's kind.
    pub fn unary(&mut self, op: Op, kind: Kind, a: Reg) -> Reg {
        self.compute(kind, Instruction::new(op, kind, a, Reg::NONE))
    }

    /// The same for two, unless a constant settles it.
    pub fn binary(&mut self, op: Op, kind: Kind, mut a: Reg, mut b: Reg) -> Reg {
        if kind.ty.is_float() {
            return self.compute(kind, Instruction::new(op, kind, a, b));
        } else if op.commutes() && self.bits(kind, a).is_some() {
            (a, b) = (b, a);
        }
        match (op, self.bits(kind, a), self.bits(kind, b)) {
            (_, _, None) => self.compute(kind, Instruction::new(op, kind, a, b)),
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::AndNot, _, Some(0))
            | (Op::Mul, _, Some(1)) => a,
            (Op::And, _, Some(bits)) if bits == ones(kind.ty) => a,
            (Op::Mul | Op::And, _, Some(0)) => self.constant(kind, 0),
            (Op::Add, Some(x), Some(y)) => self.constant(kind, x.wrapping_add(y)),
            (Op::Sub, Some(x), Some(y)) => self.constant(kind, x.wrapping_sub(y)),
            (Op::Mul, Some(x), Some(y)) => self.constant(kind, x.wrapping_mul(y)),
            (Op::Mul, _, Some(factor)) if factor.is_power_of_two() => {
                self.with_constant(Op::Shl, kind, a, factor.ilog2().into())
            }
            _ => self.compute(kind, self.with_operands(op, kind, a, b)),
        }
    }

    /// The same, with a constant for `b`.
    pub fn with_constant(&mut self, op: Op, kind: Kind, a: Reg, bits: u64) -> Reg {
        let b = self.constant(kind, bits);
        self.binary(op, kind, a, b)
    }

    /// A new variable, which no instruction but a `Move` may name.
    pub fn variable(&mut self, kind: Kind) -> Reg {
        self.register(kind, Source::Variable, 0, None)
    }

    /// A new variable that holds a value.
    pub fn variable_of(&mut self, kind: Kind, value: Reg) -> Reg {
        let variable = self.variable(kind);
        self.set(variable, value);
        variable
    }

    /// What a variable holds now.
    pub fn get(&mut self, variable: Reg) -> Reg {
        let kind = self.code.registers[variable.at()].kind;
        if let Some(known) = (self.copies.iter().rev().take(16)).find(|it| it.0 == variable) {
            return known.1;
        }
        let copy = self.perform(kind, Instruction::new(Op::Move, kind, variable, Reg::NONE));
        (self.copies)
            .extend((kind.is_vector() && kind.ty.is_integer()).then_some((variable, copy)));
        copy
    }

    /// Writes to a variable.
    pub fn set(&mut self, variable: Reg, value: Reg) {
        let kind = self.code.registers[variable.at()].kind;
        self.copies.retain(|it| it.0 != variable);
        self.push(Instruction {
            out: variable,
            ..Instruction::new(Op::Move, kind, value, Reg::NONE)
        });
    }

    /// An instruction on `a` and `b` that reaches memory.
    pub fn access(
        &mut self,
        op: Op,
        kind: Kind,
        (a, b): (Reg, Reg),
        mut address: Address,
    ) -> Instruction {
        // A margin is left for what an assembler adds.
        if address.offset.unsigned_abs() > 1 << 30 {
            address.base =
                self.with_constant(Op::Add, Kind::WORD, address.base, address.offset as u64);
            address.offset = 0;
        }
        Instruction {
            ins: [a, b, address.base, address.index],
            immediate: address.offset,
            scale: address.scale,
            memory: address.memory,
            ..Instruction::new(op, kind, a, b)
        }
    }

    /// Loads a whole register.
    pub fn load(&mut self, kind: Kind, address: Address) -> Reg {
        let load = self.access(Op::Load(kind.ty), kind, (Reg::NONE, Reg::NONE), address);
        self.perform(kind, load)
    }

    /// Stores one.
    pub fn store(&mut self, kind: Kind, address: Address, value: Reg) {
        let store = self.access(Op::Store(kind.ty), kind, (value, Reg::NONE), address);
        self.push(store);
    }

    /// Loads a word that is always there and never changes.
    pub fn fixed_word(&mut self, base: Reg, word: usize) -> Reg {
        let address = Address::new(0, base, 8 * word);
        let load = self.access(
            Op::Load(Kind::WORD.ty),
            Kind::WORD,
            (Reg::NONE, Reg::NONE),
            address,
        );
        self.compute(Kind::WORD, load)
    }

    /// An address as one number.
    pub fn flatten(&mut self, address: Address) -> Reg {
        let mut sum = self.with_constant(Op::Add, Kind::WORD, address.base, address.offset as u64);
        if address.index != Reg::NONE {
            let scaled =
                self.with_constant(Op::Mul, Kind::WORD, address.index, address.scale.into());
            sum = self.binary(Op::Add, Kind::WORD, sum, scaled);
        } else if sum == Reg::FRAME {
            sum = self.unary(Op::Move, Kind::WORD, sum);
        }
        sum
    }
}
