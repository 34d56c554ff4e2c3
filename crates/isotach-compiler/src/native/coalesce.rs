//! Removes the instructions that nothing needs, and most copies to and from variables.

use super::code::{Code, Instruction, Op, Reg, Source};
use super::lives::Lives;

/// Removes each instruction whose only effect is a result that is not used.
pub fn remove_dead(part: &mut Vec<Instruction>, code: &Code) {
    let mut is_used = vec![false; code.registers.len()];
    let (is_used, registers, all) = (
        is_used.as_mut_slice(),
        code.registers.as_slice(),
        part.as_mut_slice(),
    );
    let (mut at, mut kept) = (all.len(), all.len());
    while at > 0 {
        at -= 1;
        let Instruction {
            op,
            out,
            ins: [a, b, c, d],
            ..
        } = all[at];
        let is_pure = out.is_virtual()
            && matches!(registers[out.at()].source, Source::Computed)
            && !matches!(op, Op::Atomic(_));
        if !is_pure || is_used[out.at()] {
            (
                is_used[a.at()],
                is_used[b.at()],
                is_used[c.at()],
                is_used[d.at()],
            ) = (true, true, true, true);
            kept -= 1;
            all[kept] = all[at];
        }
    }
    part.drain(..kept);
}

/// Has a copy of a variable be the variable itself, if that does not change while the copy is
/// needed. Likewise has the value that a variable is given be computed in it.
pub fn remove_copies(part: &mut Vec<Instruction>, code: &Code) {
    let registers = code.registers.as_slice();
    let is_variable = |register: Reg| matches!(registers[register.at()].source, Source::Variable);
    let Lives { starts, ends, .. } = Lives::of(part, code);

    // For each copy, the position of the next write to its variable.
    let (mut next_writes, mut upcoming) =
        (vec![u32::MAX; part.len()], vec![u32::MAX; registers.len()]);
    for at in (0..part.len()).rev() {
        if let Instruction {
            op: Op::Move,
            out,
            ins: [from, ..],
            ..
        } = part[at]
        {
            let variable = if is_variable(out) { out } else { from };
            next_writes[at] = upcoming[variable.at()];
            upcoming[out.at()] = at as u32 + 1;
        }
    }

    let (mut names, mut mentions) = (vec![Reg::NONE; registers.len()], vec![0; registers.len()]);
    let (names, mentions, all) = (
        names.as_mut_slice(),
        mentions.as_mut_slice(),
        part.as_mut_slice(),
    );
    let (mut at, mut barrier) = (0, 0);
    while at < all.len() {
        let Instruction { op, out, ins, .. } = all[at];
        let (from, next_write) = (ins[0], next_writes.as_slice()[at]);
        at += 1;
        if op.is_barrier() {
            barrier = at as u32;
        } else if matches!(op, Op::Move) && is_variable(from) && !is_variable(out) {
            if ends[out.at()] <= next_write {
                names[out.at()] = from;
            }
        } else if matches!(op, Op::Move) && is_variable(out) {
            let (value, variable, start) = (
                &registers[from.at()],
                &registers[out.at()],
                starts[from.at()],
            );
            if matches!(value.source, Source::Computed)
                && (value.class, value.kind.bytes) == (variable.class, variable.kind.bytes)
                && names[from.at()] == Reg::NONE
                && start > barrier
                && mentions[out.at()] <= start
                && ends[from.at()] <= next_write
            {
                names[from.at()] = out;
            }
            mentions[out.at()] = at as u32;
        }
        let mut k = 0;
        while k < 4 {
            let name = names[ins[k].at()];
            mentions[if name.is_virtual() {
                name.at()
            } else {
                ins[k].at()
            }] = at as u32;
            k += 1;
        }
    }

    let (mut at, mut kept) = (0, 0);
    while at < all.len() {
        let (mut instruction, mut k) = (all[at], 0);
        while k < 5 {
            let register = if k < 4 {
                &mut instruction.ins[k]
            } else {
                &mut instruction.out
            };
            if names[register.at()].is_virtual() {
                *register = names[register.at()];
            }
            k += 1;
        }
        if !matches!(instruction.op, Op::Move) || instruction.out != instruction.ins[0] {
            all[kept] = instruction;
            kept += 1;
        }
        at += 1;
    }
    part.truncate(kept);
}
