//! Each launch's shape: what the table may set, and what the tuner tries.

use std::collections::HashSet;

use isotach_compiler::ir::{Statement, visit};

use super::convention::Capabilities;
use super::shape::{LOCAL, Shapes, group_sizes};
use crate::host::warning::warn;
use crate::launch::error::{Error, ErrorKind};
use crate::launch::record::Dispatch;
use crate::tune::{Parameter, Shape, Tunable, Tuning};

/// The groups for each compute unit that are tried with the default size. The last gives most
/// ranges a group for each tile.
const GROUPS_PER_UNIT: [u32; 5] = [2, 4, 16, 64, 1024];
/// Those for a software device, which by default has a group for each tile.
const SOFTWARE_GROUPS_PER_UNIT: u32 = 16;
/// The sizes and groups that are tried together. Kernels with many registers or a large working
/// set do best with few, small groups.
const PAIRS: [(u32, u32); 4] = [(64, 4), (64, 8), (128, 8), (128, 128)];

/// Gives each launch its shapes.
pub struct Shaper {
    /// The table and the tuner.
    pub tuning: Tuning,
    /// The shapes of a launch that they say nothing of.
    pub defaults: Shapes,
    pub capabilities: Capabilities,
    /// The kernels and shapes that the device has turned out not to run.
    pub refused: HashSet<(usize, Shape)>,
}

impl Shaper {
    /// A launch's subject, unless it has no items or their number is not known.
    fn subject(&mut self, launch: &Dispatch) -> Option<usize> {
        let mut menu = Menu(launch, &self.defaults, &self.capabilities);
        (launch.items > 0 && !launch.is_counted())
            .then(|| self.tuning.subject(&[launch], &mut menu))
    }

    /// A launch's subject, if the tuner is still trying shapes on that.
    pub fn race(&mut self, launch: &Dispatch) -> Option<usize> {
        (self.subject(launch)).filter(|&subject| self.tuning.subjects[subject].race.is_running)
    }

    fn shape(&mut self, launch: &Dispatch) -> Shape {
        let chosen = (self.subject(launch)).map(|it| self.tuning.subjects[it].race.next);
        let runs = |&shape: &Shape| !self.refused.contains(&(launch.id, shape));
        chosen.filter(runs).unwrap_or_default()
    }

    /// The shapes that a launch is to have now.
    pub fn shapes(&mut self, launch: &Dispatch) -> Shapes {
        self.defaults.with(self.shape(launch))
    }

    /// All the others that the tuner may give it.
    pub fn rivals(&self, launch: &Dispatch) -> Vec<Shape> {
        Menu(launch, &self.defaults, &self.capabilities).rivals()
    }

    /// Puts a launch that could not be scheduled back to the defaults, unless it had those.
    pub fn give_up(&mut self, launch: &Dispatch, error: &Error) -> bool {
        let (shape, kernel) = (self.shape(launch), launch.kernel.name);
        if shape == Shape::default() || error.kind() == ErrorKind::InvalidSetting {
            return false;
        } else if self.race(launch).is_none() {
            warn(format!(
                "kernel `{kernel}` cannot run with the tuning table's {shape}; the default is used: {error}"
            ));
        }
        self.refused.insert((launch.id, shape))
    }
}

/// What a launch can be given on a device with these defaults.
struct Menu<'a>(&'a Dispatch, &'a Shapes, &'a Capabilities);

impl Tunable for Menu<'_> {
    fn accepts(&self, parameter: Parameter, value: u32) -> Result<bool, String> {
        let Self(Dispatch { kernel, .. }, defaults, device) = self;
        let is_used = match parameter {
            Parameter::GroupSize => !defaults.is_pinned && !kernel.has_team,
            Parameter::TeamSize => !defaults.is_pinned && kernel.has_team && !device.serial_groups,
            // Striding makes loops, which such a driver could cut.
            Parameter::GroupsPerUnit => !device.cuts_loops,
            Parameter::Reduction => {
                defaults.shuffles && (kernel.has_team || kernel.reduction.is_some())
            }
            _ => false,
        };
        let most_groups = (defaults.max_groups / defaults.units.max(1) as u32).max(1);
        match parameter {
            Parameter::GroupSize | Parameter::TeamSize => {
                // More threads leave a team less scratch. Where its arguments decide how much it
                // takes, that could fail a launch which runs by default.
                let is_open = |it: &Statement| matches!(it, Statement::Scratch { count, .. } if count.bits().is_none());
                let is_bound = is_used
                    && kernel.has_team
                    && (kernel.trace)().is_ok_and(|it| visit::any(&it.item.region.body, &is_open));
                let sizes = group_sizes(device).filter(|&it| !is_bound || it <= defaults.team_size);
                match sizes.clone().any(|size| size == value) {
                    true => Ok(is_used),
                    false => Err(Vec::from_iter(sizes.map(|size| size.to_string())).join(", ")),
                }
            }
            Parameter::GroupsPerUnit if !(1..=most_groups).contains(&value) => {
                Err(format!("1 to {most_groups}"))
            }
            Parameter::Reduction if value != LOCAL && !defaults.shuffles => Err("local".to_owned()),
            _ => Ok(is_used),
        }
    }

    fn rivals(&mut self) -> Vec<Shape> {
        let Self(Dispatch { kernel, items, .. }, defaults, device) = *self;
        let (sized, usual) = match (kernel.has_team, kernel.reduction.is_some()) {
            (true, _) => (Parameter::TeamSize, defaults.team_size),
            (false, true) => (Parameter::GroupSize, defaults.block_size),
            (false, false) => (Parameter::GroupSize, defaults.group_size),
        };
        let mut pairs = match defaults.strides {
            true => [&GROUPS_PER_UNIT.map(|groups| (usual, groups))[..], &PAIRS].concat(),
            false => vec![(usual, SOFTWARE_GROUPS_PER_UNIT)],
        };
        // Where no launch of the size class has more tiles than the least of them gives, all agree.
        let most_items = 2usize.saturating_pow(items.ilog2() + 1);
        let most_tiles = |size: u32| most_items / if kernel.has_team { 1 } else { size as usize };
        pairs.retain(|&(size, _)| most_tiles(size) > defaults.units * GROUPS_PER_UNIT[0] as usize);

        let with = |shape: Shape, parameter, value| {
            (self.accepts(parameter, value) == Ok(true)).then(|| shape.with(parameter, value))
        };
        let plain = Shape::default();
        let of_size = |size| {
            (size == usual)
                .then_some(plain)
                .or(with(plain, sized, size))
        };
        let paired = |&(size, groups): &_| with(of_size(size)?, Parameter::GroupsPerUnit, groups);
        let shapes = (group_sizes(device).map(of_size)).chain(pairs.iter().map(paired));
        Vec::from_iter(
            shapes
                .chain([with(plain, Parameter::Reduction, LOCAL)])
                .flatten(),
        )
    }
}
