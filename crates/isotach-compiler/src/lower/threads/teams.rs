//! Gives each team a group of threads, or a row of one.

use super::convention::Entry;
use super::convention::header::{PARTS, SOURCE, TARGET};
use super::failures::Fault;
use super::folds::Crew;
use super::members::{ANOTHERS, MAILBOX, Members, Part};
use super::options::{Options, Tiling};
use super::reduction::fit;
use super::slots::{Slots, slot_bytes};
use super::step::Step;
use super::write::{ir, labelled, small, stride};
use super::{scratch, serial};
use crate::ir::prim::Type;
use crate::ir::visit::{any, can_fail, walk};
use crate::ir::{
    ACCUMULATORS as LANES, Access, BLOCK, Builder, Operand, Program, Reducer, Region, Statement,
};

/// The local memory for a team's mailbox and its alarm.
const RESERVED: usize = 8 * MAILBOX + 16;

/// The bytes of scratch that a team which reduces nothing can take.
pub fn most_scratch(local_bytes: usize) -> usize {
    local_bytes.saturating_sub(RESERVED) / scratch::ALIGNMENT * scratch::ALIGNMENT
}

/// The place among a team's statements of the one reduction that several groups can share, if it has
/// such. All up to there is run once for each part, so it may have no effect and cannot fail.
pub fn divisible(program: &Program, body: &[Statement]) -> Option<usize> {
    let at = body
        .iter()
        .position(|statement| matches!(statement, Statement::TeamReduce { .. }))?;
    let has_effect = |statement: &Statement| {
        matches!(statement, Statement::Store(..) | Statement::Scratch { .. })
            || (statement.place())
                .is_some_and(|place| program.memories[place.memory].access == Access::Atomic)
    };
    let is_collective = |statement: &Statement| statement.region().is_some();
    let (start, functions) = (&body[..=at], &program.functions);
    (!any(start, &has_effect) && !can_fail(start, functions) && !any(&body[..at], &is_collective))
        .then_some(at)
}

/// Runs the pass.
pub fn run(
    builder: &mut Builder,
    region: &mut Region,
    options: &Options,
) -> Result<Tiling, String> {
    let divided = matches!(options.entry, Entry::Parts | Entry::Wholes).then(|| {
        divisible(&builder.program, &region.body).ok_or("its reduction cannot be cut into parts")
    });
    let divided = divided.transpose()?;
    if let Some(at) = divided.filter(|_| options.entry == Entry::Parts) {
        region.body.truncate(at + 1);
        (region.results, builder.program.reducer) = (Vec::new(), None);
    }
    Step::write(builder, region, options, |b, mut step| {
        let mut reducers: Vec<Reducer> = Vec::new();
        walk(&step.item.body, &mut |statement| {
            if let Statement::TeamReduce { reducer, .. } = statement
                && reducers.iter().all(|other| other.leaves != reducer.leaves)
            {
                reducers.push(reducer.clone());
            }
        });
        let (threads, teams) = share_local_memory(b, &mut step, &reducers)?;
        let crew = Crew {
            t: ir!(b, rem({ step.t }, { threads / teams })),
            size: threads / teams,
            shuffles: options.shuffles,
        };
        let row = if teams > 1 {
            ir!(b, div({ step.t }, LANES))
        } else {
            small(0)
        };
        let (fault, position) = (Fault::new(b), b.variable(small(0)));
        let slots = step
            .reducer
            .as_ref()
            .map(|reducer| Slots::heap(b, reducer, TARGET, Access::Write));
        let mut members = Members::new(b, crew, (row, teams), fault, options.longest);
        // Neighbouring teams go to different groups, so that a few of them are spread over the device.
        let (first, mut count) = (
            ir!(b, add(mul(row, { step.groups }), { step.group })),
            step.count,
        );
        let (parts, power) = (ir!(b, low(word(PARTS))), ir!(b, shr(word(PARTS), 32)));
        if options.entry == Entry::Parts {
            count = b.mul(count, parts);
        }
        let mut can_fail = false;
        let code = b.nested(|b| {
            labelled(b, |b, exit| {
                let one_team = |b: &mut Builder, mut p: Operand| {
                    members.part = match options.entry {
                        Entry::Parts => {
                            let (node, number) = (p, ir!(b, rem(p, parts)));
                            p = b.div(p, parts);
                            Some(Part::One {
                                number,
                                power,
                                word: TARGET,
                                node,
                            })
                        }
                        Entry::Wholes => Some(Part::All {
                            power,
                            word: SOURCE,
                            node: b.mul(p, parts),
                        }),
                        _ => None,
                    };
                    b.set(position, p);
                    for (&parameter, index) in step.item.parameters.iter().zip(step.indices(b, p)) {
                        b.define(parameter, index);
                    }
                    members.item(b, &step.item, exit);
                    if let Some(slots) = slots {
                        crew.first(b, 1, |b| slots.store(b, p, &step.item.results));
                    }
                };
                let every_team = |b: &mut Builder| {
                    if options.strides {
                        let by = ir!(b, mul({ step.groups }, teams));
                        return stride(b, (first, count), by, one_team);
                    }
                    let (exists, mut one_team) = (b.lt(first, count), one_team);
                    b.when(exists, |b| one_team(b, first));
                };
                can_fail = fault.note(b, exit, every_team);
            });
        });
        can_fail |= members.start(b);
        b.block.extend(code);
        if can_fail {
            // A failure between a team's loops is every thread's, and one of them is enough.
            let (check, inner) = (b.get(fault.check), b.get(fault.inner));
            let is_own = ir!(b, and(ne(check, 0), ne(check, ANOTHERS)));
            let logs = ir!(b, and(is_own, or(eq({ crew.t }, 0), ne(inner, 0))));
            let p = b.get(position);
            fault.log(b, logs, p);
        }
        let stored = if options.entry == Entry::Parts {
            reducers.first()
        } else {
            step.reducer.as_ref()
        };
        Ok(Tiling {
            group_size: threads,
            tile: teams,
            grain: 1,
            slot_bytes: stored.map_or(0, slot_bytes),
            finishes: false,
        })
    })
}

/// Puts the scratch in what the reductions leave of local memory. Gives a group's threads and teams.
fn share_local_memory(
    b: &mut Builder,
    step: &mut Step,
    reducers: &[Reducer],
) -> Result<(usize, usize), String> {
    let (options, memories) = (step.options, &b.program.memories);
    if !options.language.has_pointers && scratch::mixes_wide_atomics(memories, &step.item.body) {
        return Err("it has atomic scratch of 64 bits beside scratch of smaller numbers, and this device takes only one or the other".to_owned());
    }
    let fixed = scratch::fixed_bytes(memories, &step.item.body);
    let wanted = fixed.unwrap_or(usize::try_from(options.scratch_bytes).unwrap_or(usize::MAX));
    let rows_are_teams = options.rows_are_teams
        && options.shuffles
        && options.strides
        && !scratch::is_taken(memories);
    let (threads, needed) = if options.serial_groups {
        if !reducers
            .iter()
            .all(|reducer| serial::has_room(reducer, options.longest, BLOCK))
        {
            return Err("it reduces a type that is too large for this device".to_owned());
        }
        (1, RESERVED)
    } else if rows_are_teams {
        (options.group_size, RESERVED)
    } else {
        let each: usize = reducers
            .iter()
            .map(|reducer| slot_bytes(reducer).next_multiple_of(Type::U64.size()))
            .sum();
        let needed = |threads| match threads == LANES && options.shuffles {
            true => RESERVED,
            false => RESERVED + each * threads,
        };
        // Fewer threads may leave room for scratch of a known size.
        let declared = fixed
            .unwrap_or(0)
            .saturating_sub(options.most_local_bytes - options.local_bytes);
        let with_scratch = fit(options, |threads| needed(threads).saturating_add(declared));
        let threads = with_scratch.or_else(|_| fit(options, needed))?;
        (threads, needed(threads))
    };
    let room =
        options.most_local_bytes.saturating_sub(needed) / scratch::ALIGNMENT * scratch::ALIGNMENT;
    let bytes = wanted.min(room).next_multiple_of(scratch::ALIGNMENT);
    scratch::lower(
        b,
        &mut step.item.body,
        bytes,
        fixed.is_none_or(|fixed| fixed > room),
    );
    Ok((
        threads,
        if rows_are_teams && threads > 1 {
            threads / LANES
        } else {
            1
        },
    ))
}
