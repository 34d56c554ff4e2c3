//! A group's local memory: how it is shared out, and a team's scratch in it.

use super::Emitter;
use super::reduce::tuple_bytes;
use super::team::MAILBOX;
use crate::gpu::convention::{Capabilities, Entry, Request};
use crate::lang::prim::Type;
use crate::lang::reducer::ACCUMULATORS as LANES;
use isotach_compiler::ir::visit::{any, walk};
use isotach_compiler::ir::{Operand, Program, Reducer, Statement};

/// The local memory for a team's mailbox and its alarm.
const RESERVED: usize = 8 * MAILBOX + 16;

/// The bytes of scratch that a team which reduces nothing can take.
pub fn most_scratch(device: &Capabilities) -> usize {
    device.local_bytes.saturating_sub(RESERVED) / 8 * 8
}

/// The threads in a group, and the bytes of local memory that their reductions leave for scratch.
pub fn share_local_memory(
    program: &Program,
    request: &Request,
    device: &Capabilities,
) -> Result<(u32, usize), String> {
    let (mut reducers, mut reserved): (Vec<&Reducer>, _) = (Vec::new(), 0);
    if request.entry != Entry::Items {
        reducers.extend(&program.reducer);
    } else if program.has_team {
        reserved = RESERVED;
        walk(&program.item.region.body, &mut |statement| {
            if let Statement::TeamReduce { reducer, .. } = statement
                && reducers.iter().all(|other| other.leaves != reducer.leaves)
            {
                reducers.push(reducer);
            }
        });
    }
    let each: usize = reducers.into_iter().map(tuple_bytes).sum();
    let scratch = if reserved > 0 {
        fixed_scratch(program).unwrap_or(0)
    } else {
        0
    };
    let room = |threads: u32| {
        device
            .local_bytes
            .checked_sub(reserved + each * threads as usize)
    };
    let mut threads = request.group_size;
    while threads as usize > LANES && each > 0 && room(threads).is_none_or(|room| room < scratch) {
        threads /= 2;
    }
    let (needed, most) = (reserved + each * threads as usize, device.local_bytes);
    let room = room(threads).ok_or_else(|| {
        format!("its reduction needs {needed} bytes of local memory, and this device has {most}")
    })?;
    Ok((threads, room / 8 * 8))
}

/// The most scratch that a team can take, unless that depends on its arguments.
fn fixed_scratch(program: &Program) -> Option<usize> {
    let mut total = Some(0usize);
    walk(&program.item.region.body, &mut |statement| {
        if let Statement::Scratch { memory, count, .. } = *statement {
            let bytes = || {
                (count.bits()? as usize)
                    .checked_mul(program.memories[memory].element)?
                    .checked_next_multiple_of(8)
            };
            total = total.and_then(|total| total.checked_add(bytes()?));
        }
    });
    total
}

impl Emitter<'_> {
    /// Declares the scratch of an item, if it has any.
    pub(super) fn start_scratch(&mut self, statements: &[Statement]) {
        if any(statements, &|statement| {
            matches!(statement, Statement::Scratch { .. })
        }) {
            let bytes = fixed_scratch(self.program)
                .unwrap_or(usize::MAX)
                .min(self.scratch_room)
                .max(8);
            let cell = if self.is_wgsl() { Type::U32 } else { Type::U64 };
            self.group_array(
                "scratch",
                &self.cell_type(cell, self.is_wgsl() && self.scratch_shares_words()),
                bytes / cell.size(),
            );
            self.line("var taken: u32 = 0u;");
        }
    }

    pub(super) fn take_scratch(&mut self, memory: usize, count: Operand, check: usize) {
        let (size, room) = (
            self.long(self.program.memories[memory].element),
            self.long(self.scratch_room),
        );
        let bytes = self.temporary(
            "bytes",
            Type::U64,
            &self.saturating_product(&self.operand(count), &size),
        );
        if fixed_scratch(self.program).is_none_or(|total| total > self.scratch_room) {
            self.check(
                &format!("({bytes} <= {room} - u64(taken))"),
                check,
                &format!("max({bytes}, {bytes} + u64(taken))"),
                &room,
            );
        }
        let start = if self.is_wgsl() {
            "taken".to_owned()
        } else {
            self.pointing_at(memory, "scratch + taken / 8u")
        };
        let name = self.memory_name(memory);
        self.line(format!("let before{memory}: u32 = taken;\n{name} = {start};\ntaken += (u32({bytes}) + 7u) / 8u * 8u;"));
    }
}
