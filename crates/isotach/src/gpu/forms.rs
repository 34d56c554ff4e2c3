//! Each kernel's item, and the forms of it that launches have needed.
//!
//! A *form* leaves out the checks that the host has made for a whole launch, and relies on whatever
//! else it has found to be true.

use std::collections::hash_map::{Entry, HashMap};

use isotach_compiler::ir::Program;
use isotach_compiler::ir::visit::can_fail;
use isotach_compiler::threads::{self, Assumption, Item, Launch};

use super::shape::{Shapes, TeamShape};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::record::{Batch, Dispatch, Record};

/// A kernel with this many forms gets only one more, which assumes nothing, or two.
const MOST_FORMS: usize = 4;

/// One form of a kernel.
pub struct Form {
    /// By assumption, whether it is made.
    held: Vec<bool>,
    /// Its code.
    pub program: Program,
    /// Whether the range's ends and its number of items fit 30 bits.
    pub is_narrow: bool,
    /// The words of the buffers in which the first item's own element is aligned for a wide access.
    pub aligned: Vec<usize>,
    /// Whether an item can still fail.
    pub can_fail: bool,
    /// Whether an item may take long.
    pub is_heavy: bool,
    /// Whether several groups can share a team's first reduction.
    is_divisible: bool,
}

/// All that a launch's code depends on, apart from its shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fit {
    /// The kernel's number.
    pub id: usize,
    /// The number of its form.
    pub form: usize,
    /// Whether a value on the device says how many items there are.
    pub is_counted: bool,
    /// What its teams need.
    pub team: TeamShape,
}

/// A device's kernels.
pub struct Forms {
    kernels: HashMap<usize, (Item, Vec<Form>)>,
    defaults: Shapes,
    has_wide_access: bool,
}

impl std::ops::Index<Fit> for Forms {
    type Output = Form;

    fn index(&self, fit: Fit) -> &Form {
        &self.kernels[&fit.id].1[fit.form]
    }
}

/// A launch, with all that is known of it.
#[derive(Clone, Copy)]
pub struct Queued<'a> {
    /// Its batch.
    pub batch: Batch<'a>,
    /// Its record.
    pub record: &'a Record,
    /// That record's work.
    pub launch: &'a Dispatch,
}

impl Queued<'_> {
    /// Shows it as the compiler's bounds read it. With `by_offsets`, a buffer's word is its offset.
    fn view<T>(self, by_offsets: bool, look: impl FnOnce(&Launch) -> T) -> T {
        let words = &self.batch.words[self.record.words.clone()];
        let read = |word: usize, bytes: usize| {
            let mut accesses = self.batch.accesses_of(self.record).iter();
            if by_offsets && let Some(access) = accesses.find(|access| access.word as usize == word)
            {
                return access.offset as u64;
            }
            let mut number = [0; 8];
            // SAFETY: a bound reads only lengths, extents, strides, a value's first word, and the bytes of
            // a value that is one number and is in the block. None of those is padding.
            unsafe {
                number
                    .as_mut_ptr()
                    .copy_from_nonoverlapping(words[word].as_ptr().cast(), bytes.min(8))
            };
            u64::from_le_bytes(number)
        };
        look(&Launch {
            start: &self.launch.start,
            extent: &self.launch.extent,
            read: &read,
        })
    }

    fn holds(self, assumption: &Assumption) -> bool {
        let is_alignment = matches!(assumption, Assumption::Aligned(..));
        // A share's steps begin at the ends of the whole reduction's blocks.
        let is_shifted = self
            .launch
            .share()
            .is_some_and(|positions| !positions.start.is_multiple_of(4));
        !(is_alignment && is_shifted) && self.view(is_alignment, |launch| assumption.holds(launch))
    }

    fn team(self, item: &Item, form: &Form, defaults: &Shapes) -> TeamShape {
        if !self.launch.kernel.has_team {
            return TeamShape::default();
        }
        let sizes = self.view(false, |launch| item.team_sizes(launch));
        defaults.team(sizes, self.launch.items, form.is_divisible)
    }
}

impl Forms {
    /// None yet.
    pub fn new(defaults: Shapes, has_wide_access: bool) -> Self {
        Self {
            kernels: HashMap::new(),
            defaults,
            has_wide_access,
        }
    }

    /// The form in which a launch is to run.
    pub fn fit(&mut self, queued: Queued<'_>) -> Result<Fit> {
        let id = queued.launch.id;
        let (item, forms) = match self.kernels.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let traced = (queued.launch.kernel.trace)()
                    .map_err(|why| Error::new(ErrorKind::Unsupported, why))?;
                new.insert((Item::new(traced), Vec::new()))
            }
        };
        let is_useful = |one: &Assumption| {
            !matches!(one, Assumption::Aligned(..)) || self.has_wide_access && self.defaults.strides
        };
        let mut held = Vec::from_iter(
            item.assumptions
                .iter()
                .map(|one| is_useful(one) && queued.holds(one)),
        );
        let mut known = forms.iter().position(|form| form.held == held);
        if known.is_none() && forms.len() >= MOST_FORMS {
            known = forms.iter().position(|form| {
                form.held
                    .iter()
                    .zip(&held)
                    .all(|(made, holds)| made <= holds)
            });
            (held.iter_mut().zip(&item.assumptions))
                .for_each(|(held, one)| *held &= *one == Assumption::Narrow);
        }
        let form = known.unwrap_or_else(|| {
            forms.push(Form::new(item, held));
            forms.len() - 1
        });
        let team = queued.team(item, &forms[form], &self.defaults);
        let is_counted = queued.launch.is_counted();
        Ok(Fit {
            id,
            form,
            is_counted,
            team,
        })
    }

    /// Whether a launch can run as an earlier one of its plan did.
    pub fn still_fits(&self, fit: Fit, queued: Queued<'_>) -> bool {
        let (item, forms) = &self.kernels[&fit.id];
        let mut made = item.assumptions.iter().zip(&forms[fit.form].held);
        // A plan fixes the range and the offsets.
        made.all(|(one, &held)| !held || !matches!(one, Assumption::Below(..)) || queued.holds(one))
            && queued.team(item, &forms[fit.form], &self.defaults) == fit.team
    }
}

impl Form {
    fn new(item: &Item, held: Vec<bool>) -> Self {
        let program = item.assuming(&held);
        let made = || {
            item.assumptions
                .iter()
                .zip(&held)
                .filter(|(_, held)| **held)
                .map(|(one, _)| one)
        };
        let word = |one: &Assumption| match *one {
            Assumption::Aligned(word, _) => Some(word),
            _ => None,
        };
        Self {
            is_narrow: made().any(|one| *one == Assumption::Narrow),
            aligned: made().filter_map(word).collect(),
            can_fail: can_fail(&program.item.region.body, &program.functions),
            is_heavy: threads::is_heavy(&program),
            is_divisible: threads::is_divisible(&program),
            held,
            program,
        }
    }
}
