//! Finds the launches of a batch that run as one kernel.
//!
//! They are neighbours in a group of the plan, and none of them can fail. So a failure always belongs
//! to a kernel of one launch.

use std::ops::Range;

use isotach_compiler::fuse::{Member, can_follow, fuse};
use isotach_compiler::ir::Program;
use isotach_compiler::ir::visit::size;

use super::forms::{Fit, Forms, Queued};
use crate::launch::record::{AllocationId, Mode};

/// The most launches in a kernel.
const MOST_LAUNCHES: usize = 8;
/// The most statements. A longer kernel gains little, and takes long to compile.
const MOST_STATEMENTS: usize = 400;

/// One or more launches that are one kernel. Its argument block is theirs, end to end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    /// Each launch's form, and the length of its argument block.
    pub members: Vec<(Fit, usize)>,
    /// The words that name a buffer again, each with the word that named it first. A kernel has
    /// one pointer to a buffer, since it tells the driver's compiler that its pointers never alias.
    aliases: Vec<(usize, usize)>,
}

/// How many of some launches, from the first on, can be one kernel. They are of one group.
pub fn fusible(forms: &Forms, fits: &[Fit]) -> usize {
    let (mut count, mut statements) = (0, 0);
    for (k, &fit) in fits.iter().enumerate().take(MOST_LAUNCHES) {
        let form = &forms[fit];
        statements += size(&form.program.item.region.body);
        let follows = k == 0 || can_follow(&forms[fits[k - 1]].program, &form.program);
        if form.can_fail || !follows || statements > MOST_STATEMENTS {
            break;
        }
        count += 1;
    }
    count.max(1)
}

impl Run {
    /// The run of some launches.
    pub fn new(launches: &[Queued<'_>], fits: &[Fit]) -> Self {
        let (mut aliases, mut earlier, mut start) = (Vec::new(), Vec::new(), 0);
        for queued in launches {
            let arguments = queued.batch.accesses_of(queued.record);
            let arguments = &arguments[..arguments.len() - usize::from(queued.launch.result != 0)];
            for access in arguments
                .iter()
                .filter(|one| one.allocation != AllocationId::HOST && one.mode != Mode::Atomic)
            {
                let (place, word) = (
                    (access.allocation, access.offset, access.element),
                    start + access.word as usize,
                );
                match earlier.iter().find(|(other, _)| *other == place) {
                    // A launch alone only reads a buffer that it names twice.
                    Some(&(_, first)) if launches.len() > 1 => aliases.push((word, first)),
                    _ => earlier.push((place, word)),
                }
            }
            start += queued.record.words.len();
        }
        let lengths = launches.iter().map(|queued| queued.record.words.len());
        Self {
            members: fits.iter().copied().zip(lengths).collect(),
            aliases,
        }
    }

    /// The form of its last launch, which is the one that may reduce.
    pub fn last(&self) -> Fit {
        self.members[self.members.len() - 1].0
    }

    /// The same, less what its teams need, of which their code takes only a part.
    pub fn without_sizes(&self) -> Self {
        let mut run = self.clone();
        run.members
            .iter_mut()
            .for_each(|(fit, _)| fit.team = Default::default());
        run
    }

    /// Each launch's form, and its words in the whole block.
    pub fn blocks(&self) -> impl Iterator<Item = (Fit, Range<usize>)> {
        self.members.iter().scan(0, |end, &(fit, words)| {
            *end += words;
            Some((fit, *end - words..*end))
        })
    }

    /// Its code, and the words of the buffers that are aligned for a wide access.
    pub fn program(&self, forms: &Forms) -> (Program, Vec<usize>) {
        if let [(fit, _)] = self.members[..] {
            return (forms[fit].program.clone(), forms[fit].aligned.clone());
        }
        let (mut members, mut aligned, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (fit, block) in self.blocks() {
            let (form, mut words) = (&forms[fit], Vec::from_iter(block));
            for memory in &form.program.memories {
                if let isotach_compiler::ir::Origin::Buffer(word) = memory.origin {
                    let alias = self.aliases.iter().find(|alias| alias.0 == words[word]);
                    words[word] = alias.map_or(words[word], |alias| alias.1);
                }
            }
            aligned.extend(form.aligned.iter().map(|&word| words[word]));
            names.push(form.program.name);
            members.push(Member {
                program: &form.program,
                words,
            });
        }
        let mut program = fuse(&members, &[]).program;
        // A device fuses only so many runs, so this leaks little.
        (program.name, program.checks) = (names.join(" + ").leak(), Vec::new());
        (program, aligned)
    }
}
