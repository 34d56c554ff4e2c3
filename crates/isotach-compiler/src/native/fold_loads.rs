//! Has arithmetic read an operand straight from memory, which saves an instruction and a register.

use super::Target;
use super::code::{Code, Instruction, Op, Reg, Source};

/// The most instructions that a load moves past, since its address needs registers until then.
const FURTHEST: usize = 48;

/// Merges each load into the only instruction that uses it, where the target can.
pub fn run(part: &mut Vec<Instruction>, code: &Code, target: &dyn Target) {
    let (registers, all) = (code.registers.as_slice(), part.as_mut_slice());
    // By register: how often it is read, and the position of its latest write, counted from 1.
    let (mut reads, mut writes) = (vec![0u32; registers.len()], vec![0; registers.len()]);
    let (reads, writes) = (reads.as_mut_slice(), writes.as_mut_slice());
    for instruction in &*all {
        let [a, b, c, d] = instruction.ins;
        reads[a.at()] += 1;
        reads[b.at()] += 1;
        reads[c.at()] += 1;
        reads[d.at()] += 1;
    }
    let (mut barrier, mut is_merged) = (0, vec![false; all.len()]);
    for at in 0..all.len() {
        let Instruction { op, kind, out, .. } = all[at];
        if op.is_barrier() {
            barrier = at + 1;
        } else if target.takes_address(op, kind) {
            let load_of = |register: Reg| {
                let written = writes[register.at()];
                let is_near = written > barrier.max(at.saturating_sub(FURTHEST));
                let load = is_near.then(|| all[written - 1])?;
                let [_, mask, base, index] = load.ins;
                let disturbs = |it: &Instruction| it.memory == load.memory && it.op.writes();
                let is_free = (load.op, load.kind, mask) == (Op::Load(kind.ty), kind, Reg::NONE)
                    && (reads[register.at()], registers[register.at()].source)
                        == (1, Source::Computed)
                    && writes[base.at()].max(writes[index.at()]) < written
                    && !all[written..at].iter().any(disturbs);
                is_free.then_some(written - 1)
            };
            let [a, b, ..] = all[at].ins;
            let first = load_of(a).filter(|_| op.commutes()).map(|load| (load, b));
            if let Some((load, other)) = load_of(b).map(|load| (load, a)).or(first) {
                let ([_, _, base, index], is_cold) = (all[load].ins, all[at].is_cold);
                let ins = [other, Reg::NONE, base, index];
                (all[at], is_merged[load]) = (
                    Instruction {
                        op,
                        out,
                        ins,
                        is_cold,
                        ..all[load]
                    },
                    true,
                );
            }
        }
        if out.is_virtual() {
            writes[out.at()] = at + 1;
        }
    }
    let mut is_merged = is_merged.into_iter();
    part.retain(|_| is_merged.next() == Some(false));
}
