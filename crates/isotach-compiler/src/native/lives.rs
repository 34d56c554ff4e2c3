//! From which instruction to which each register is needed.
//!
//! Control flow is structured, so one interval of the list covers every path. A register that a
//! loop needs from before its head lives to the loop's end.

use super::code::{Code, Instruction, Op, Source};

/// The intervals of one part of a routine. Positions count instructions from 1.
pub struct Lives {
    /// By register, its first definition, or 0 for a constant.
    pub starts: Vec<u32>,
    /// By register, the last instruction that needs it, or 0.
    pub ends: Vec<u32>,
    /// By label, its position.
    pub labels: Vec<u32>,
    /// By label, the last jump to it.
    pub last_jumps: Vec<u32>,
}

impl Lives {
    /// Those of some instructions.
    pub fn of(part: &[Instruction], code: &Code) -> Self {
        let (registers, mut last_jumps) =
            (code.registers.as_slice(), vec![0; code.labels as usize]);
        let (mut labels, mut at) = (last_jumps.clone(), 0);
        while at < part.len() {
            at += 1;
            if let Some(label) = part[at - 1].op.target() {
                last_jumps[label.0 as usize] = at as u32;
            } else if let Op::Label(label) | Op::Loop(label) = part[at - 1].op {
                labels[label.0 as usize] = at as u32;
            }
        }
        let (mut starts, mut ends) = (vec![0; registers.len()], vec![0; registers.len()]);
        let (first, last) = (starts.as_mut_slice(), ends.as_mut_slice());
        // The head and the end of each open loop.
        let mut loops: Vec<(u32, u32)> = Vec::new();
        let mut at = 0;
        while (at as usize) < part.len() {
            let Instruction { op, out, ins, .. } = &part[at as usize];
            at += 1;
            if let Op::Loop(label) = op {
                loops.push((at, last_jumps[label.0 as usize]));
            }
            if first[out.at()] == 0
                && !matches!(registers[out.at()].source, Source::Constant { .. })
            {
                first[out.at()] = at;
            }
            let (open, mut k) = (loops.as_slice(), 0);
            while k < 5 {
                let register = if k < 4 { ins[k] } else { *out };
                k += 1;
                if register.is_virtual() && last[register.at()] < at {
                    let mut depth = 0;
                    while depth < open.len() && open[depth].0 < first[register.at()] {
                        depth += 1;
                    }
                    last[register.at()] = if depth < open.len() && open[depth].1 > at {
                        open[depth].1
                    } else {
                        at
                    };
                }
            }
            if op.is_barrier() {
                while loops.pop_if(|open| open.1 <= at).is_some() {}
            }
        }
        Self {
            starts,
            ends,
            labels,
            last_jumps,
        }
    }
}
