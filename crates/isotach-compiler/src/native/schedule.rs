//! Reorders straight code that would need more vector registers than there are.
//!
//! The vectoriser writes each operation for all its registers before the next, which hides
//! latency. That order is kept as far as the registers allow. Working back from the end, whenever
//! too many values are live, the instruction that leaves the fewest goes next, so that loads sink
//! to their uses.

use super::code::{Class, Code, Instruction, Reg, Source};
use super::lives::Lives;

/// How many of the instructions that are ready are compared, which keeps the time linear.
const WINDOW: usize = 24;
/// The registers that are left for constants and for what passes through.
const SPARE: usize = 2;

/// Reorders where that helps, and says whether it did.
pub fn run(part: &mut [Instruction], code: &Code, lives: &Lives, registers: usize) -> bool {
    let mut scheduler = Scheduler {
        code,
        lives,
        limit: registers - SPARE,
        is_live: Vec::new(),
        writers: Vec::new(),
        readers: Vec::new(),
    };
    let (mut start, mut has_changed) = (0, false);
    for end in 0..part.len() {
        if part[end].op.is_barrier() {
            if end - start > scheduler.limit / 2
                && scheduler.is_crowded(&part[start..end], start as u32)
            {
                scheduler.reorder(&mut part[start..end], start as u32);
                has_changed = true;
            }
            start = end + 1;
        }
    }
    has_changed
}

/// Which of the instructions that leave equally few values live goes next.
#[derive(Clone, Copy)]
enum Tie {
    /// The last as they were written. That overlaps more work, and reads memory upwards, as prefetchers expect.
    Place,
    /// The latest to become ready, which finishes one chain before another begins.
    Chain,
}

struct Scheduler<'a> {
    code: &'a Code,
    lives: &'a Lives,
    limit: usize,
    /// The rest is by register, and is clear between stretches.
    is_live: Vec<bool>,
    /// The latest instruction that writes it, counted from 1.
    writers: Vec<u32>,
    /// The instructions that have read a variable since.
    readers: Vec<Vec<u32>>,
}

impl Scheduler<'_> {
    /// Whether a register competes for room. One that a stretch only reads can stay in memory.
    fn counts(&self, register: Reg, before: u32) -> bool {
        let known = &self.code.registers.as_slice()[register.at()];
        matches!(known.class, Class::Vector)
            && (matches!(known.source, Source::Variable)
                || self.lives.starts.as_slice()[register.at()] > before)
    }

    /// `before` is the position before the stretch.
    fn is_crowded(&self, stretch: &[Instruction], before: u32) -> bool {
        let (mut deaths, mut live) = (vec![0; stretch.len() + 1], 0);
        // A variable that comes into the stretch and changes there needs its register throughout.
        let (mut carried, mut most) = (Vec::new(), 0);
        for (at, &Instruction { out, .. }) in stretch.iter().enumerate() {
            live -= deaths[at];
            if !self.counts(out, before) {
            } else if self.lives.starts[out.at()] == before + at as u32 + 1 {
                let end = (self.lives.ends[out.at()] - before - 1) as usize;
                deaths[end.clamp(at + 1, stretch.len())] += 1;
                live += 1;
            } else if !carried.contains(&out) {
                carried.push(out);
            }
            most = most.max(live);
            if most + carried.len() > self.limit {
                return true;
            }
        }
        false
    }

    /// For each instruction, those that must come before it.
    fn dependencies(&mut self, stretch: &[Instruction]) -> Vec<Vec<u32>> {
        // For each memory: its latest write, and the reads since.
        let mut memories: Vec<(u32, Option<u32>, Vec<u32>)> = Vec::new();
        let mut all = Vec::with_capacity(stretch.len());
        for (at, instruction) in (0..).zip(stretch) {
            let mut before = Vec::with_capacity(2);
            for register in instruction
                .ins
                .into_iter()
                .filter(|register| register.is_virtual())
            {
                before.extend(self.writers[register.at()].checked_sub(1));
                if self.code.registers[register.at()].source == Source::Variable {
                    self.readers[register.at()].push(at);
                }
            }
            if instruction.out.is_virtual() {
                let out = instruction.out.at();
                before.extend(std::mem::replace(&mut self.writers[out], at + 1).checked_sub(1));
                before.extend(self.readers[out].drain(..).filter(|&reader| reader != at));
            }
            if instruction.memory != 0 {
                let known = memories
                    .iter()
                    .position(|memory| memory.0 == instruction.memory);
                let known = known.unwrap_or_else(|| {
                    memories.push((instruction.memory, None, Vec::new()));
                    memories.len() - 1
                });
                let (_, write, reads) = &mut memories[known];
                before.extend(*write);
                if instruction.op.writes() {
                    before.append(reads);
                    *write = Some(at);
                } else {
                    reads.push(at);
                }
            }
            all.push(before);
        }
        all
    }

    /// How many more registers are live before an instruction than after it.
    fn growth(&self, Instruction { out, ins, .. }: &Instruction, before: u32) -> i32 {
        let is_live = self.is_live.as_slice();
        let (mut growth, mut k) = (-i32::from(is_live[out.at()]), 0);
        while k < 4 {
            let is_new = ins[k].is_virtual()
                && (!is_live[ins[k].at()] || ins[k].0 == out.0)
                && (k == 0 || ins[k].0 != ins[k - 1].0);
            growth += i32::from(is_new && self.counts(ins[k], before));
            k += 1;
        }
        growth
    }

    fn reorder(&mut self, stretch: &mut [Instruction], before: u32) {
        let count = self.code.registers.len();
        self.is_live.resize(count, false);
        self.writers.resize(count, 0);
        self.readers.resize(count, Vec::new());
        let dependencies = self.dependencies(stretch);
        let mut best = self.order(stretch, before, &dependencies, Tie::Place);
        if best.1 > 0 {
            let other = self.order(stretch, before, &dependencies, Tie::Chain);
            // Where both spill, the chains mostly spill less often, unless they need far more room.
            if other.1 < 2 * best.1 {
                best = other;
            }
        }
        for (place, instruction) in stretch.iter_mut().rev().zip(best.0) {
            for register in instruction.ins.into_iter().chain([instruction.out]) {
                self.writers[register.at()] = 0;
                self.readers[register.at()].clear();
            }
            *place = instruction;
        }
    }

    /// The instructions from the last to the first, and the most values that lack a register at once.
    fn order(
        &mut self,
        stretch: &[Instruction],
        before: u32,
        dependencies: &[Vec<u32>],
        tie: Tie,
    ) -> (Vec<Instruction>, i32) {
        let mut waiting = vec![0u32; stretch.len()];
        dependencies
            .iter()
            .flatten()
            .for_each(|&earlier| waiting[earlier as usize] += 1);
        let (after, mut live) = (before + stretch.len() as u32, 0);
        for &Instruction { out, .. } in stretch {
            if self.counts(out, before)
                && self.lives.ends[out.at()] > after
                && !self.is_live[out.at()]
            {
                (self.is_live[out.at()], live) = (true, live + 1);
            }
        }

        let mut ready: Vec<u32> = (0..stretch.len() as u32)
            .filter(|&at| waiting[at as usize] == 0)
            .collect();
        let (mut order, mut excess) = (Vec::with_capacity(stretch.len()), 0);
        while !ready.is_empty() {
            let candidates = ready.len().saturating_sub(WINDOW)..ready.len();
            let growth = |k: usize| self.growth(&stretch[ready[k] as usize], before);
            let best = match tie {
                _ if live < self.limit as i32 => candidates.max_by_key(|&k| ready[k]),
                Tie::Place => candidates.max_by_key(|&k| (-growth(k), ready[k])),
                Tie::Chain => candidates.max_by_key(|&k| -growth(k)),
            };
            let at = ready.remove(best.unwrap_or(0)) as usize;
            let instruction = stretch[at];
            live += self.growth(&instruction, before);
            excess = excess.max(live - (self.limit + SPARE) as i32);
            self.is_live[instruction.out.at()] = false;
            for register in instruction.ins {
                self.is_live[register.at()] = self.counts(register, before);
            }
            for &earlier in &dependencies[at] {
                waiting[earlier as usize] -= 1;
                if waiting[earlier as usize] == 0 {
                    ready.push(earlier);
                }
            }
            order.push(instruction);
        }
        for register in stretch.iter().flat_map(|instruction| instruction.ins) {
            self.is_live[register.at()] = false;
        }
        (order, excess)
    }
}
