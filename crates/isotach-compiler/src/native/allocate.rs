//! The register allocator, which hands each instruction to the assembler as it goes.
//!
//! It makes one pass. When registers run out, the value that is next needed furthest away goes to
//! the frame. The first jump to a label fixes where each value is there, and every later way to that
//! label [moves](super::moves) its values to match. So a rare arm pays for its own spills. The head
//! of a loop [chooses](super::loops) what stays in registers throughout.
//!
//! A live value that is in no register is in its slot of the frame, or is a constant.

use super::code::{Class, Code, Instruction, Kind, Label, Op, Reg, Register, Source};
use super::layout::Layout;
use super::lives::Lives;
use super::{Assembler, Location, Placed, Target};

/// Physical registers are numbered by class, from `32 * class`.
pub const PHYSICAL: usize = 72;
const NOWHERE: u8 = u8::MAX;
const NEVER: u32 = u32::MAX;
const NO_SLOT: i32 = -1;
/// An operand that is needed again within so many instructions is worth a free register.
const SOON: u32 = 12;

/// A set of physical registers.
pub type Set = u128;

/// The members of a set.
pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// A physical register as the assembler knows it.
#[inline(always)]
pub fn location(physical: usize) -> Location {
    Location::Register(
        [Class::General, Class::Vector, Class::Mask][physical / 32],
        (physical % 32) as u8,
    )
}

/// What the physical registers hold.
#[derive(Clone)]
pub struct State {
    pub holders: [Reg; PHYSICAL],
    pub taken: Set,
    /// Those whose values are not in the frame too.
    pub dirty: Set,
}

/// What the allocator knows of a virtual register.
#[derive(Clone, Copy)]
struct Track {
    physical: u8,
    /// The register that it had last, to which a variable should return.
    home: u8,
    /// Its place in the frame or, for a constant, in the data.
    slot: i32,
    next_use: u32,
}

/// See the [module's documentation](self).
pub struct Allocator<'a> {
    pub part: &'a [Instruction],
    pub code: &'a mut Code,
    pub lives: &'a Lives,
    pub target: &'a dyn Target,
    pub assembler: Layout<'a>,
    pub state: State,
    /// By class, the registers that can be allocated.
    pub usable: [Set; 3],
    /// The position of the present instruction.
    pub at: u32,
    /// For each open loop: its head, its end, and the registers of the values that it keeps.
    pub loops: Vec<(u32, u32, Set)>,
    /// By register, a tally for [`super::loops`], which is 0 between uses.
    pub weights: Vec<u32>,
    tracks: Vec<Track>,
    /// By the logarithm of their size, slots that can be used again.
    free_slots: [Vec<i32>; 7],
    /// By label.
    states: Vec<Option<Box<State>>>,
}

/// Allocates the registers of one part of a routine, and assembles it.
pub fn run(
    part: &[Instruction],
    code: &mut Code,
    lives: &Lives,
    target: &dyn Target,
    assembler: &mut dyn Assembler,
) {
    let unplaced = Track {
        physical: NOWHERE,
        home: NOWHERE,
        slot: NO_SLOT,
        next_use: NEVER,
    };
    let mut tracks = vec![unplaced; code.registers.len()];
    // For each input and the result of each instruction, where that register is next read.
    let mut next_uses = vec![[NEVER; 5]; part.len()];
    let (all, mut at) = (tracks.as_mut_slice(), part.len());
    while at > 0 {
        let (
            Instruction {
                out,
                ins: [a, b, c, d],
                ..
            },
            position,
        ) = (part[at - 1], at as u32);
        at -= 1;
        let [a, b, c, d] = [a.at(), b.at(), c.at(), d.at()];
        next_uses.as_mut_slice()[at] = [
            all[a].next_use,
            all[b].next_use,
            all[c].next_use,
            all[d].next_use,
            all[out.at()].next_use,
        ];
        (
            all[a].next_use,
            all[b].next_use,
            all[c].next_use,
            all[d].next_use,
        ) = (position, position, position, position);
    }
    let usable = |class: Class| ((1 << target.registers(class)) - 1) << (32 * class as usize);
    let mut allocator = Allocator {
        part,
        lives,
        target,
        assembler: Layout::new(assembler),
        state: State {
            holders: [Reg::NONE; PHYSICAL],
            taken: 0,
            dirty: 0,
        },
        usable: [Class::General, Class::Vector, Class::Mask].map(usable),
        at: 0,
        loops: Vec::new(),
        weights: vec![0; code.registers.len()],
        tracks,
        free_slots: Default::default(),
        states: vec![None; code.labels as usize],
        code,
    };
    let mut is_reached = true;
    while (allocator.at as usize) < part.len() {
        let at = allocator.at as usize;
        allocator.at += 1;
        allocator.instruction(part[at], &next_uses.as_slice()[at], is_reached);
        is_reached = !matches!(part[at].op, Op::Jump(_) | Op::Return)
            && (is_reached || matches!(part[at].op, Op::Label(_) | Op::Loop(_)));
    }
    allocator.assembler.finish();
}

fn slot_bytes(register: &Register) -> usize {
    match register.class {
        Class::Vector => usize::from(register.kind.bytes).max(16),
        Class::General | Class::Mask => 8,
    }
}

impl Allocator<'_> {
    #[inline(always)]
    pub fn register(&self, register: Reg) -> &Register {
        &self.code.registers.as_slice()[register.at()]
    }

    #[inline(always)]
    fn track(&mut self, register: Reg) -> &mut Track {
        &mut self.tracks.as_mut_slice()[register.at()]
    }

    /// The physical register that holds a value.
    #[inline(always)]
    pub fn physical(&self, register: Reg) -> Option<usize> {
        match self.tracks.as_slice()[register.at()].physical {
            NOWHERE => None,
            physical => Some(physical as usize),
        }
    }

    #[inline(always)]
    pub fn end(&self, register: Reg) -> u32 {
        self.lives.ends.as_slice()[register.at()]
    }

    /// Where a value is while it has no register.
    pub fn backing(&mut self, register: Reg) -> Location {
        let known = *self.register(register);
        let (bytes, slot) = (slot_bytes(&known), self.track(register).slot);
        match known.source {
            Source::Constant { first, .. } if known.class == Class::General => {
                return Location::Immediate(first);
            }
            Source::Constant { first, step } if slot == NO_SLOT => {
                let (data, size) = (&mut self.code.data, known.kind.ty.size());
                let start = data.len().next_multiple_of(bytes);
                data.resize(start, 0);
                if known.class == Class::Mask {
                    data.extend_from_slice(
                        &(first & ((1 << known.kind.lanes()) - 1)).to_le_bytes(),
                    );
                }
                let mut lane = first;
                while data.len() < start + bytes {
                    data.extend_from_slice(&lane.to_le_bytes()[..size]);
                    lane = lane.wrapping_add(step);
                }
                self.track(register).slot = start as i32;
            }
            _ if slot == NO_SLOT => {
                let free = self.free_slots[bytes.ilog2() as usize].pop();
                self.track(register).slot = free.unwrap_or_else(|| {
                    let start = self.code.frame.next_multiple_of(bytes);
                    self.code.frame = start + bytes;
                    start as i32
                });
            }
            _ => {}
        }
        match known.source {
            Source::Constant { .. } => Location::Data(self.track(register).slot),
            _ => Location::Frame(self.track(register).slot),
        }
    }

    /// Assembles a copy of a value.
    pub fn copy(&mut self, register: Reg, out: Location, from: Location) {
        let known = self.register(register);
        let kind = if known.class == Class::General {
            Kind::WORD
        } else {
            known.kind
        };
        let ins = [from, Location::None, Location::None, Location::None];
        self.assembler.encode(&Placed {
            op: Op::Move,
            kind,
            out,
            ins,
            immediate: 0,
            scale: 1,
            memory: 0,
            is_cold: false,
        });
    }

    fn assign(&mut self, register: Reg, physical: usize) {
        self.state.holders[physical] = register;
        self.state.taken |= 1 << physical;
        let track = self.track(register);
        (track.physical, track.home) = (physical as u8, physical as u8);
    }

    fn release(&mut self, physical: usize) {
        self.track(self.state.holders[physical]).physical = NOWHERE;
        self.state.taken &= !(1 << physical);
        self.state.dirty &= !(1 << physical);
    }

    /// Frees a physical register, and saves its value if that is needed.
    pub fn evict(&mut self, physical: usize) {
        let register = self.state.holders[physical];
        if self.state.dirty >> physical & 1 != 0 && self.end(register) >= self.at {
            let slot = self.backing(register);
            self.copy(register, slot, location(physical));
        }
        self.release(physical);
    }

    /// Frees the registers of the values that are not needed from the present instruction on.
    pub fn expire(&mut self) {
        let mut rest = self.state.taken;
        while rest != 0 {
            let physical = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            if self.end(self.state.holders[physical]) < self.at {
                self.release(physical);
            }
        }
    }

    /// A free physical register for a value, which is not one of the locked, and is a liked one if it can be.
    fn take(&mut self, register: Reg, locked: Set, liked: Set) -> usize {
        let usable = self.usable[self.register(register).class as usize];
        let free = usable & !self.state.taken;
        let home = self.track(register).home;
        if home != NOWHERE && free >> home & 1 != 0 {
            return home as usize;
        } else if free != 0 {
            return (if free & liked != 0 {
                free & liked
            } else {
                free
            })
            .trailing_zeros() as usize;
        }
        let (head, _, kept) = self.loops.last().copied().unwrap_or_default();
        let (mut rest, mut victim, mut furthest) = (usable & !locked, 0, 0);
        while rest != 0 {
            let physical = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            let holder = self.state.holders[physical];
            let (end, next_use) = (self.end(holder), self.track(holder).next_use);
            let is_clean = self.state.dirty >> physical & 1 == 0;
            let is_visitor = is_clean
                && kept >> physical & 1 == 0
                && self.lives.starts.as_slice()[holder.at()] < head;
            let distance = match if next_use < end { next_use } else { end } {
                _ if end < self.at => u32::MAX,
                _ if is_visitor && next_use > self.at + 2 => u32::MAX / 2 + (next_use >> 2),
                // What is in memory already costs only its load.
                next => (next.saturating_sub(self.at) + 1) * if is_clean { 3 } else { 2 },
            };
            if distance > furthest {
                (victim, furthest) = (physical, distance);
            }
        }
        self.evict(victim);
        victim
    }

    /// Brings a value into a register that is not one of the locked.
    pub fn fetch(&mut self, register: Reg, locked: Set) -> usize {
        let (physical, from) = (self.take(register, locked, 0), self.backing(register));
        self.copy(register, location(physical), from);
        self.assign(register, physical);
        physical
    }

    /// Makes the registers hold what a label's state says, as far as the allocator is concerned.
    fn adopt(&mut self, state: &State) {
        let mut rest = self.state.taken;
        while rest != 0 {
            self.track(self.state.holders[rest.trailing_zeros() as usize])
                .physical = NOWHERE;
            rest &= rest - 1;
        }
        self.state = state.clone();
        rest = state.taken;
        while rest != 0 {
            let physical = rest.trailing_zeros() as usize;
            self.assign(state.holders[physical], physical);
            rest &= rest - 1;
        }
    }

    /// Finds a place for each input, and gives the registers of those that are not needed again.
    fn inputs(
        &mut self,
        instruction: &mut Instruction,
        next_uses: &[u32; 5],
        places: &mut [Location; 4],
    ) -> Set {
        let (mut locked, mut missing, mut k) = (0, false, 0);
        while k < 4 {
            let register = instruction.ins[k];
            self.track(register).next_use = next_uses[k];
            match self.physical(register) {
                Some(physical) => locked |= 1 << physical,
                None => missing |= register.is_virtual(),
            }
            k += 1;
        }
        let ins = &mut instruction.ins;
        let mut in_memory = if missing {
            self.target.takes_memory(instruction.op, instruction.kind)
        } else {
            0
        };
        if in_memory & 2 != 0
            && instruction.op.commutes()
            && self.physical(ins[0]).is_none()
            && self.physical(ins[1]).is_some()
        {
            ins.swap(0, 1);
        }
        k = 0;
        while k < 4 {
            let register = ins[k];
            places[k] = match self.physical(register) {
                Some(physical) => location(physical),
                None if register == Reg::NONE => Location::None,
                None if register == Reg::FRAME => Location::FrameAddress,
                None if in_memory >> k & 1 != 0
                    && self.can_stay_in_memory(register, &ins[k + 1..]) =>
                {
                    in_memory = 0;
                    self.backing(register)
                }
                None => {
                    let physical = self.fetch(register, locked);
                    locked |= 1 << physical;
                    location(physical)
                }
            };
            k += 1;
        }
        let mut freed = 0;
        k = 0;
        while k < 4 {
            let register = ins[k];
            k += 1;
            if self.end(register) == self.at
                && register != instruction.out
                && !instruction.op.is_barrier()
                && let Some(physical) = self.physical(register)
            {
                self.release(physical);
                freed |= 1 << physical;
            }
        }
        freed
    }

    fn can_stay_in_memory(&mut self, register: Reg, later: &[Reg]) -> bool {
        let Register { class, source, .. } = *self.register(register);
        let has_room = (self.usable[class as usize] & !self.state.taken).count_ones() > 1;
        let is_wanted = has_room && self.track(register).next_use <= self.at + SOON;
        !is_wanted
            && !later.contains(&register)
            && (class != Class::General || !matches!(source, Source::Constant { .. }))
    }

    /// Frees the slots of the inputs that are not needed again.
    fn free_slots(&mut self, ins: [Reg; 4]) {
        let mut k = 0;
        while k < 4 {
            let register = ins[k];
            k += 1;
            if self.track(register).slot != NO_SLOT && self.end(register) == self.at {
                let known = *self.register(register);
                if !matches!(known.source, Source::Constant { .. }) {
                    let slot = std::mem::replace(&mut self.track(register).slot, NO_SLOT);
                    self.free_slots[slot_bytes(&known).ilog2() as usize].push(slot);
                }
            }
        }
    }

    fn instruction(
        &mut self,
        mut instruction: Instruction,
        next_uses: &[u32; 5],
        is_reached: bool,
    ) {
        let Instruction {
            op,
            kind,
            out,
            immediate,
            scale,
            memory,
            is_cold,
            ins: [a, ..],
        } = instruction;
        let mut placed = Placed {
            op,
            kind,
            out: Location::None,
            ins: [Location::None; 4],
            immediate,
            scale,
            memory,
            is_cold,
        };
        match op {
            Op::Label(label) | Op::Loop(label) => {
                return self.arrive(label, matches!(op, Op::Loop(_)), is_reached);
            }
            _ if !is_reached => return,
            Op::Call(_) => members(self.state.taken).for_each(|physical| self.evict(physical)),
            // A copy of what is in memory is a load.
            Op::Move
                if a.is_virtual()
                    && self.physical(a).is_none()
                    && self.register(a).class == self.register(out).class =>
            {
                self.track(a).next_use = next_uses[0];
                (placed.ins[0], instruction.ins[0]) = (self.backing(a), Reg::NONE);
            }
            _ => {}
        }
        let source = placed.ins[0];
        let freed = self.inputs(&mut instruction, next_uses, &mut placed.ins);
        if source != Location::None {
            placed.ins[0] = source;
        }
        if let Some(label) = op.target() {
            return self.leave(&placed, label);
        }
        if out.is_virtual() {
            let physical = match self.physical(out) {
                Some(physical) => physical,
                None => {
                    // The first input's register suits the instructions that overwrite it.
                    let only = if let Op::Fused = op {
                        self.target.fused_input(kind)
                    } else {
                        None
                    };
                    let first =
                        if let Location::Register(class, number) = placed.ins[only.unwrap_or(0)] {
                            freed & 1 << (32 * class as u8 + number)
                        } else {
                            0
                        };
                    let others = if only.is_some() { !freed } else { freed };
                    self.take(out, 0, if first != 0 { first } else { others })
                }
            };
            self.assign(out, physical);
            self.state.dirty |= 1 << physical;
            self.track(out).next_use = next_uses[4];
            placed.out = location(physical);
            if self.end(out) == self.at {
                self.release(physical);
            }
        }
        if !matches!(op, Op::Move) || placed.out != placed.ins[0] {
            self.assembler.encode(&placed);
        }
        self.free_slots(instruction.ins);
    }

    /// Comes to a label.
    fn arrive(&mut self, label: Label, is_loop: bool, is_reached: bool) {
        let end = self.lives.last_jumps[label.0 as usize];
        if let Some(state) = self.states[label.0 as usize].take() {
            if is_reached {
                let moves = self.moves_to(&state, (self.at, self.at));
                self.make(moves);
            }
            self.adopt(&state);
        }
        self.expire();
        while self.loops.pop_if(|open| open.1 < self.at).is_some() {}
        let mut is_innermost = false;
        if is_loop && end > self.at {
            is_innermost = self.enter_loop(end);
            self.states[label.0 as usize] = Some(Box::new(self.state.clone()));
        }
        self.assembler.bind(
            label,
            is_innermost && !self.part[self.at as usize - 1].is_cold,
        );
    }

    fn new_label(&mut self) -> Label {
        self.code.labels += 1;
        Label(self.code.labels - 1)
    }

    /// Jumps or branches to a label.
    fn leave(&mut self, jump: &Placed, label: Label) {
        let condition = (!matches!(jump.op, Op::Jump(_))).then(|| self.assembler.test(jump));
        let is_back = self.lives.labels[label.0 as usize] < self.at;
        match self.states[label.0 as usize].take() {
            _ if (label.0 as usize) < Label::EXITS.len() => self.assembler.jump(condition, label),
            None => {
                let end = self.lives.labels[label.0 as usize] as usize - 1;
                let skipped = self.part.get(self.at as usize..end).unwrap_or_default();
                let is_rare = !skipped.is_empty() && skipped.iter().all(|it| it.is_cold);
                match condition {
                    Some(condition) if is_rare && !jump.is_cold => {
                        let unused = self.new_label();
                        self.assembler.skip_rare(condition, label, unused);
                    }
                    _ => self.assembler.jump(condition, label),
                }
                self.states[label.0 as usize] = Some(Box::new(self.state.clone()));
            }
            Some(state) => {
                let there = self.lives.labels[label.0 as usize];
                let moves = self.moves_to(&state, (there, there.max(self.at)));
                match condition {
                    // All that lives after a loop lives at its head too, so both ways can share the moves.
                    Some(condition) if !is_back && !moves.is_empty() => {
                        let past = self.new_label();
                        self.assembler.jump(Some(condition ^ 1), past);
                        self.make(moves);
                        self.assembler.jump(None, label);
                        self.assembler.bind(past, false);
                    }
                    _ => {
                        self.make(moves);
                        self.assembler.jump(condition, label);
                        if is_back {
                            self.adopt(&state);
                        }
                    }
                }
                self.states[label.0 as usize] = Some(state);
            }
        }
    }
}
