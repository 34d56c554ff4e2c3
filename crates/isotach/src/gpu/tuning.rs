//! Each launch's shape: what the table may set, and what the tuner tries.

use std::collections::HashSet;

use super::convention::Capabilities;
use super::shape::{LOCAL, Shapes, group_sizes};
use crate::launch::error::{Error, ErrorKind};
use crate::launch::record::Dispatch;
use crate::tune::{self, COLUMNS, Parameter, Shape, Subject, Tunable, Tuning};
use isotach_compiler::ir::{Statement, visit};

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
    capabilities: Capabilities,
    /// By kernel, its latest size class and the subject of that.
    recent: Vec<Option<(u32, Subject)>>,
    /// The kernels and shapes that the device has turned out not to run.
    refused: HashSet<(usize, Shape)>,
}

impl Shaper {
    /// One that has met no launch.
    pub fn new(tuning: Tuning, defaults: Shapes, capabilities: Capabilities) -> Self {
        Self {
            tuning,
            defaults,
            capabilities,
            recent: Vec::new(),
            refused: HashSet::new(),
        }
    }

    /// A launch's subject, unless it has no items or their number is not known.
    fn subject(&mut self, launch: &Dispatch) -> Option<Subject> {
        let size = (launch.items.checked_ilog2()).filter(|_| !launch.is_counted())?;
        self.recent
            .resize(self.recent.len().max(launch.id + 1), None);
        let recent = &mut self.recent[launch.id];
        if recent.is_none_or(|(known, _)| known != size) {
            let choices = Choices {
                launch,
                defaults: &self.defaults,
                capabilities: &self.capabilities,
            };
            *recent = Some((size, self.tuning.subject(&[launch], &choices)));
        }
        recent.map(|(_, subject)| subject)
    }

    /// A launch's subject, if the tuner is still trying shapes on that.
    pub fn race(&mut self, launch: &Dispatch) -> Option<Subject> {
        self.subject(launch)
            .filter(|&subject| self.tuning.is_racing(subject))
    }

    fn shape(&mut self, launch: &Dispatch) -> Shape {
        let chosen = self
            .subject(launch)
            .map(|subject| self.tuning.shape(subject));
        let runs = |&shape: &Shape| !self.refused.contains(&(launch.id, shape));
        chosen.filter(runs).unwrap_or_default()
    }

    /// The shapes that a launch is to have now.
    pub fn shapes(&mut self, launch: &Dispatch) -> Shapes {
        self.defaults.with(self.shape(launch))
    }

    /// All the others that the tuner may give it.
    pub fn candidates(&self, launch: &Dispatch) -> impl Iterator<Item = Shapes> {
        let choices = Choices {
            launch,
            defaults: &self.defaults,
            capabilities: &self.capabilities,
        };
        choices
            .candidates()
            .into_iter()
            .map(|shape| self.defaults.with(shape))
    }

    /// Puts a launch that could not be scheduled back to the defaults, unless it had those.
    pub fn give_up(&mut self, launch: &Dispatch, error: &Error) -> bool {
        let shape = self.shape(launch);
        if shape == Shape::default() || error.kind() == ErrorKind::InvalidSetting {
            return false;
        }
        if self.race(launch).is_none() {
            let kernel = launch.kernel.name;
            tune::warn(format!(
                "kernel `{kernel}` cannot run with the tuning table's {shape}; the default is used: {error}"
            ));
        }
        self.refused.insert((launch.id, shape))
    }
}

/// What a launch can be given.
struct Choices<'a> {
    launch: &'a Dispatch,
    defaults: &'a Shapes,
    capabilities: &'a Capabilities,
}

impl Choices<'_> {
    /// The parameter for the threads in its groups, if they can change.
    fn size_parameter(&self) -> Option<Parameter> {
        match self.launch.kernel.has_team {
            _ if self.defaults.is_pinned => None,
            true if self.capabilities.serial_groups => None,
            true => Some(Parameter::TeamSize),
            false => Some(Parameter::GroupSize),
        }
    }

    /// More threads leave a team less scratch. Where its arguments decide how much it takes, that
    /// could fail a launch which runs by default.
    fn sizes(&self, parameter: Parameter) -> Vec<u32> {
        let is_open = |statement: &Statement| matches!(statement, Statement::Scratch { count, .. } if count.bits().is_none());
        let is_bound = parameter == Parameter::TeamSize
            && self.size_parameter() == Some(parameter)
            && (self.launch.kernel.trace)()
                .is_ok_and(|program| visit::any(&program.item.region.body, &is_open));
        let sizes = group_sizes(self.capabilities);
        sizes
            .filter(|&size| !is_bound || size <= self.defaults.team_size)
            .collect()
    }

    /// Whether the threads of its groups meet.
    fn is_collective(&self) -> bool {
        self.launch.kernel.has_team || self.launch.kernel.reduction.is_some()
    }
}

impl Tunable for Choices<'_> {
    fn accepts(&self, parameter: Parameter, value: u32) -> Result<bool, String> {
        match parameter {
            Parameter::GroupSize | Parameter::TeamSize => {
                let sizes = self.sizes(parameter);
                if sizes.contains(&value) {
                    return Ok(self.size_parameter() == Some(parameter));
                }
                Err(sizes
                    .iter()
                    .map(u32::to_string)
                    .collect::<Vec<_>>()
                    .join(", "))
            }
            Parameter::GroupsPerUnit => {
                let most = (self.defaults.max_groups as usize / self.defaults.units.max(1)).max(1);
                match (1..=most).contains(&(value as usize)) {
                    // Striding makes loops, which such a driver could cut.
                    true => Ok(!self.capabilities.cuts_loops),
                    false => Err(format!("1 to {most}")),
                }
            }
            Parameter::Reduction if value != LOCAL && !self.defaults.shuffles => {
                Err("local".to_owned())
            }
            Parameter::Reduction => Ok(self.defaults.shuffles && self.is_collective()),
            _ => Ok(false),
        }
    }

    fn candidates(&self) -> Vec<Shape> {
        let (kernel, defaults) = (self.launch.kernel, self.defaults);
        let usual = match (kernel.has_team, kernel.reduction.is_some()) {
            (true, _) => defaults.team_size,
            (false, true) => defaults.block_size,
            (false, false) => defaults.group_size,
        };
        let mut pairs: Vec<_> = group_sizes(self.capabilities)
            .map(|size| (size, None))
            .collect();
        if defaults.strides {
            let alone = GROUPS_PER_UNIT.map(|groups| (usual, groups));
            pairs.extend(
                alone
                    .into_iter()
                    .chain(PAIRS)
                    .map(|(size, groups)| (size, Some(groups))),
            );
        } else {
            pairs.push((usual, Some(SOFTWARE_GROUPS_PER_UNIT)));
        }
        // Where no launch of the size class has more tiles than the least of them gives, all agree.
        let most_items = 2usize.saturating_pow(self.launch.items.max(1).ilog2() + 1);
        let most_tiles = |size: u32| most_items / if kernel.has_team { 1 } else { size as usize };
        pairs.retain(|&(size, groups)| {
            groups.is_none() || most_tiles(size) > defaults.units * GROUPS_PER_UNIT[0] as usize
        });
        let sized = if kernel.has_team {
            Parameter::TeamSize
        } else {
            Parameter::GroupSize
        };
        let shape = |(size, groups): (u32, Option<u32>)| {
            let shape = Shape::default();
            let shape = if size == usual {
                shape
            } else {
                shape.with(sized, size)
            };
            groups.map_or(shape, |groups| shape.with(Parameter::GroupsPerUnit, groups))
        };
        let local = Shape::default().with(Parameter::Reduction, LOCAL);
        let is_taken = |shape: &Shape| {
            let mut values = COLUMNS
                .iter()
                .filter_map(|column| Some((column.0, shape[column.0]?)));
            *shape != Shape::default()
                && values.all(|(parameter, value)| self.accepts(parameter, value) == Ok(true))
        };
        pairs
            .into_iter()
            .map(shape)
            .chain([local])
            .filter(is_taken)
            .collect()
    }
}
