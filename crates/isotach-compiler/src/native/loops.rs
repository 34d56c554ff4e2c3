//! Chooses what a loop keeps in registers.
//!
//! Its own values and its variables come first. The registers that those leave go to what the loop
//! only reads, the most read first, and any that remain to what passes through unread.

use super::allocate::{Allocator, Set, members};
use super::code::{Instruction, Op, Reg, Source};

/// What a loop needs.
struct Needs {
    /// By class, the most of its own values that are live at once.
    own: [i32; 3],
    /// The registers from before it that it names.
    named: Vec<Reg>,
    is_innermost: bool,
}

impl Allocator<'_> {
    /// Looks through the loop from here to `end`, and weighs the registers that it names.
    fn survey(&mut self, end: u32) -> Needs {
        let (head, part) = (self.at, self.part);
        let (starts, ends) = (self.lives.starts.as_slice(), self.lives.ends.as_slice());
        let (registers, weights) = (self.code.registers.as_slice(), self.weights.as_mut_slice());
        let mut needs = Needs {
            own: [0; 3],
            named: Vec::new(),
            is_innermost: true,
        };
        let mut deaths = vec![[0; 3]; (end - head + 1) as usize];
        let (deaths, mut live, mut inner_ends, mut at) =
            (deaths.as_mut_slice(), [0; 3], Vec::new(), head);
        let is_cold_loop = part[head as usize - 1].is_cold;
        while at < end {
            let Instruction {
                op,
                out,
                ins,
                is_cold,
                ..
            } = &part[at as usize];
            at += 1;
            let (died, is_rare) = (deaths[(at - head) as usize], *is_cold && !is_cold_loop);
            live = [live[0] - died[0], live[1] - died[1], live[2] - died[2]];
            if op.is_barrier() {
                while inner_ends.pop_if(|inner| *inner < at).is_some() {}
                if let (Op::Loop(label), false) = (op, is_rare) {
                    inner_ends.push(self.lives.last_jumps[label.0 as usize]);
                    needs.is_innermost = false;
                }
            }
            if is_rare {
                continue;
            }
            let (weight, mut k) = (
                1 << (3 * if inner_ends.len() < 4 {
                    inner_ends.len()
                } else {
                    4
                }),
                0,
            );
            while k < 5 {
                let register = if k < 4 { ins[k] } else { *out };
                k += 1;
                if register.is_virtual() && starts[register.at()] < head {
                    if weights[register.at()] == 0 {
                        needs.named.push(register);
                    }
                    weights[register.at()] = weights[register.at()].saturating_add(weight);
                }
            }
            if out.is_virtual() && starts[out.at()] == at {
                let (class, death) = (registers[out.at()].class as usize, ends[out.at()]);
                live[class] += 1;
                needs.own[class] = if live[class] > needs.own[class] {
                    live[class]
                } else {
                    needs.own[class]
                };
                if death < end {
                    deaths[(if death > at { death } else { at + 1 } - head) as usize][class] += 1;
                }
            }
        }
        needs
    }

    /// Arranges the registers for the loop from here to `end`, and says whether it holds no other.
    pub fn enter_loop(&mut self, end: u32) -> bool {
        let Needs {
            own,
            mut named,
            is_innermost,
        } = self.survey(end);
        let is_variable = |allocator: &Self, register| {
            matches!(allocator.register(register).source, Source::Variable)
        };
        let mut room: [i32; 3] =
            std::array::from_fn(|class| self.usable[class].count_ones() as i32 - own[class]);
        let mut wanted = [0; 3];
        for &register in &named {
            wanted[self.register(register).class as usize] += 1;
            if is_variable(self, register) {
                self.weights[register.at()] = self.weights[register.at()].saturating_mul(4);
            }
        }
        // What stays in memory needs a register now and then.
        (0..3).for_each(|class| room[class] -= i32::from(wanted[class] > room[class]));
        named.sort_by_key(|register| !self.weights[register.at()]);
        let (mut kept, mut staying): (Vec<Reg>, Set) = (Vec::new(), 0);
        for register in named {
            let (class, is_variable) = (
                self.register(register).class as usize,
                is_variable(self, register),
            );
            self.weights[register.at()] = 0;
            // A variable that leaves its register within a turn costs a store as well as a load.
            if room[class] > 0 || is_variable && room[class] > -own[class] / 3 {
                room[class] -= 1;
                kept.push(register);
                staying |= self.physical(register).map_or(0, |physical| 1 << physical);
            }
        }
        for physical in members(self.state.taken & !staying) {
            room[physical / 32] -= 1;
            if room[physical / 32] < 0 {
                self.evict(physical);
            }
        }
        for register in kept {
            if self.physical(register).is_none() {
                staying |= 1 << self.fetch(register, staying);
            }
        }
        for physical in members(self.state.taken) {
            self.state.dirty |=
                Set::from(is_variable(self, self.state.holders[physical])) << physical;
        }
        self.loops.push((self.at, end, staying));
        is_innermost
    }
}
