//! Launch shapes: the size of a group, and how many a step gets.

use isotach_compiler::threads::TeamSizes;

use super::convention::{Capabilities, Entry, MAX_COUNT, Tiling};
use super::driver::{Description, THREADS_PER_UNIT};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::{ACCUMULATORS, BLOCK};
use crate::launch::setting;
use crate::tune::{Parameter, Shape};

/// The values of [`Parameter::Reduction`].
pub const LOCAL: u32 = 0;
const SHUFFLE: u32 = 1;

/// The threads in a team, unless it is short.
const TEAM_SIZE: u32 = 128;
/// The most turns of a loop in a team that is short, and so has one row of threads.
const SHORT_LOOP: u64 = 64;
/// With so many teams for each compute unit, rows of threads fill a device however long they are.
const TEAMS_PER_UNIT: usize = 64;
/// With fewer teams for each unit than this, their reductions are cut into parts.
const PARTS_PER_UNIT: usize = 8;
/// The parts for each of those groups, where there are enough, so that all groups have about as much to do.
const PARTS_PER_GROUP: usize = 4;
/// The lengths for which a team's reduction is compiled: with no tree of blocks, with one in
/// registers, with positions of 32 bits, and with none of those.
const LENGTHS: [u64; 4] = [BLOCK as u64, 64 * BLOCK as u64, MAX_COUNT as u64, u64::MAX];
/// The least scratch that a team's code is compiled for, if its arguments decide that.
const LEAST_SCRATCH: u64 = 4 << 10;

/// What the teams of a launch need, rounded up so that many launches share their code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TeamShape {
    /// Whether one row of threads is enough for each.
    is_short: bool,
    longest: u64,
    scratch_bytes: u64,
    /// How each team's first reduction is cut up, if the teams are too few to fill the device.
    pub parts: Option<Parts>,
}

/// Equal parts of a team's reduction, each of which is a subtree of the fixed order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parts {
    /// How many there are.
    pub count: usize,
    /// The logarithm of the positions in each.
    pub power: u32,
}

fn length_for(positions: u64) -> u64 {
    LENGTHS
        .into_iter()
        .find(|&length| positions <= length)
        .unwrap_or(u64::MAX)
}

/// How grids are laid out: a device's defaults, or those of one launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shapes {
    /// The threads wanted in a group of items.
    pub group_size: u32,
    /// The threads wanted in a group that reduces its items as it goes.
    pub block_size: u32,
    /// The threads wanted in a group that folds what others have left, fills or copies.
    pub fold_size: u32,
    /// The threads wanted in a team.
    pub team_size: u32,
    /// Whether a team that is short gets fewer, as it does unless someone has chosen that size.
    pub shortens_teams: bool,
    /// Whether a team is one thread.
    pub has_serial_teams: bool,
    /// The groups that fill a compute unit, in place of those that fit on one.
    pub groups_per_unit: Option<u32>,
    /// Whether lanes join by shuffles.
    pub shuffles: bool,
    /// The device's compute units.
    pub units: usize,
    /// Whether groups stride over the tiles.
    pub strides: bool,
    /// The most groups in a step.
    pub max_groups: u32,
    /// Whether `ISOTACH_GROUP_SIZE` has set the sizes.
    pub is_pinned: bool,
}

/// What an entry point's source takes from its [`Shapes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The threads wanted in a group.
    pub threads: u32,
    /// See [`Shapes::shuffles`].
    pub shuffles: bool,
    /// See [`Shapes::strides`].
    pub strides: bool,
    /// Whether each row of a group's threads is a team.
    pub rows_are_teams: bool,
    /// The most positions that a team reduces.
    pub longest: u64,
    /// The most scratch that it takes.
    pub scratch_bytes: u64,
}

/// The sizes that a device's groups may have.
pub fn group_sizes(capabilities: &Capabilities) -> impl Iterator<Item = u32> + Clone {
    (5..=capabilities.max_group_size.ilog2()).map(|power| 1 << power)
}

impl Shapes {
    /// The defaults for a device, unless `ISOTACH_GROUP_SIZE` sets all the sizes.
    pub fn new(description: &Description, units: usize) -> Result<Self> {
        let capabilities = &description.capabilities;
        let pinned = setting::text("ISOTACH_GROUP_SIZE").map(|text| {
            let size = group_sizes(capabilities).find(|size| size.to_string() == text);
            size.ok_or_else(|| {
                let choices: Vec<_> = group_sizes(capabilities).collect();
                let message =
                    format!("ISOTACH_GROUP_SIZE is `{text}`, and the choices are {choices:?}");
                Error::new(ErrorKind::InvalidSetting, message)
            })
        });
        let pinned = pinned.transpose()?;
        let size = |usual: u32| pinned.unwrap_or(usual.min(capabilities.max_group_size));
        // With one thread the size only sets the tile, and a long one spares a small range a step.
        let fold_size = size(if capabilities.serial_groups {
            1024
        } else {
            256
        });
        Ok(Self {
            // lavapipe runs all of a group's threads, eight at a time, even where few have an item.
            group_size: size(if description.is_software && !capabilities.serial_groups {
                32
            } else {
                256
            }),
            block_size: fold_size,
            fold_size,
            // On a CPU a team's threads take turns, so more of them only cost time.
            team_size: size(if description.is_software {
                32
            } else {
                TEAM_SIZE
            }),
            shortens_teams: pinned.is_none(),
            has_serial_teams: capabilities.serial_groups,
            groups_per_unit: None,
            shuffles: capabilities.shuffle_width.is_some(),
            units,
            strides: capabilities.strides,
            max_groups: description.max_groups,
            is_pinned: pinned.is_some(),
        })
    }

    /// The same, with what the table or the tuner has chosen.
    pub fn with(self, shape: Shape) -> Self {
        let groups_per_unit = shape[Parameter::GroupsPerUnit];
        Self {
            group_size: shape[Parameter::GroupSize].unwrap_or(self.group_size),
            block_size: shape[Parameter::GroupSize].unwrap_or(self.block_size),
            team_size: shape[Parameter::TeamSize].unwrap_or(self.team_size),
            shortens_teams: self.shortens_teams && shape[Parameter::TeamSize].is_none(),
            groups_per_unit,
            shuffles: shape[Parameter::Reduction].map_or(self.shuffles, |form| form == SHUFFLE),
            strides: self.strides || groups_per_unit.is_some(),
            ..self
        }
    }

    /// What so many teams of these sizes need. A software device has one form for all.
    pub fn team(&self, sizes: TeamSizes, teams: usize, is_divisible: bool) -> TeamShape {
        if !self.strides || self.has_serial_teams {
            return TeamShape {
                longest: u64::MAX,
                scratch_bytes: u64::MAX,
                ..TeamShape::default()
            };
        }
        let fits_a_row = sizes.reduced <= BLOCK as u64 && sizes.turns <= SHORT_LOOP;
        let (groups, shortest) = (
            self.units * PARTS_PER_UNIT,
            TEAM_SIZE as usize / ACCUMULATORS * BLOCK,
        );
        let parts = sizes.first_reduction.and_then(|count| {
            let (count, wanted) = (
                usize::try_from(count).ok()?,
                (groups * PARTS_PER_GROUP).div_ceil(teams.max(1)),
            );
            let power = (count / wanted.max(1)).max(shortest).ilog2();
            let count = count.div_ceil(1 << power);
            (is_divisible && teams < groups && count > 1).then_some(Parts { count, power })
        });
        TeamShape {
            is_short: sizes.scratch == 0 && (fits_a_row || teams >= self.units * TEAMS_PER_UNIT),
            longest: length_for(sizes.reduced),
            scratch_bytes: sizes
                .scratch
                .max(LEAST_SCRATCH)
                .checked_next_power_of_two()
                .unwrap_or(u64::MAX),
            parts,
        }
    }

    /// The form of one of a kernel's entry points.
    pub fn variant(&self, team: Option<TeamShape>, entry: Entry) -> Variant {
        let team = team.filter(|_| entry.runs_items());
        let is_short = self.shortens_teams && team.is_some_and(|team| team.is_short);
        let parts = team
            .and_then(|team| team.parts)
            .filter(|_| entry == Entry::Parts);
        Variant {
            threads: match entry {
                _ if is_short && !self.shuffles => ACCUMULATORS as u32,
                _ if team.is_some() => self.team_size,
                Entry::Blocks => self.block_size,
                Entry::FoldValues | Entry::FoldNodes => self.fold_size,
                _ => self.group_size,
            },
            shuffles: self.shuffles,
            strides: self.strides,
            rows_are_teams: is_short && self.shuffles,
            longest: parts.map_or(team.map_or(0, |team| team.longest), |parts| {
                length_for(1 << parts.power)
            }),
            scratch_bytes: team.map_or(0, |team| team.scratch_bytes),
        }
    }

    /// The groups for some positions: one for each tile until the device is full, and as far as
    /// they go round, one for each compute unit. So the count never falls as the range grows.
    pub fn groups(&self, count: usize, tiling: Tiling, resident: u32) -> u32 {
        let (tiles, most) = (count.div_ceil(tiling.tile), self.max_groups as usize);
        if !self.strides {
            return tiles.clamp(1, most) as u32;
        }
        let full = self.units * self.groups_per_unit.unwrap_or(resident) as usize;
        let spread = count.div_ceil(tiling.grain).min(self.units);
        tiles.max(spread).clamp(1, full.clamp(1, most)) as u32
    }

    /// The groups for the parts of some teams' reductions. They are no more than the fewest teams
    /// that are not cut up would have.
    pub fn groups_of_parts(
        &self,
        teams: usize,
        parts: Parts,
        tiling: Tiling,
        resident: u32,
    ) -> u32 {
        self.groups(
            teams * parts.count,
            tiling,
            resident.min(PARTS_PER_UNIT as u32),
        )
    }

    /// The most positions in a step: a power of two.
    pub fn max_count(&self, tile: usize) -> usize {
        match self.strides {
            true => MAX_COUNT,
            false => MAX_COUNT.min(tile << self.max_groups.ilog2()),
        }
    }

    /// Whether a reduction whose items are heavy should fold them as it goes, 16 to a thread.
    /// Until those threads would fill the device, it is faster to give each item its own.
    pub fn folds_heavy(&self, items: usize) -> bool {
        let filling = self.units * THREADS_PER_UNIT as usize * (BLOCK / ACCUMULATORS);
        items >= if self.strides { filling } else { MAX_COUNT }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most groups in a step of a launch in which each team reduces one row.
    fn groups(shapes: &Shapes, rows: usize, length: u64) -> u32 {
        let sizes = TeamSizes {
            reduced: length,
            first_reduction: Some(length),
            ..TeamSizes::default()
        };
        let team = shapes.team(sizes, rows, true);
        let Variant {
            threads,
            rows_are_teams,
            ..
        } = shapes.variant(Some(team), Entry::Items);
        let tiling = Tiling {
            tile: if rows_are_teams {
                threads as usize / ACCUMULATORS
            } else {
                1
            },
            grain: 1,
            ..Tiling::default()
        };
        let resident = THREADS_PER_UNIT / threads.max(64);
        let of_parts = team
            .parts
            .map(|parts| shapes.groups_of_parts(rows, parts, tiling, resident));
        shapes
            .groups(rows, tiling, resident)
            .max(of_parts.unwrap_or(0))
    }

    #[test]
    fn a_team_reduction_fills_the_device_and_its_groups_never_fall() {
        let around = |power: u32| {
            [
                (1 << power) - 1,
                1 << power,
                (1 << power) + 1,
                3 << (power - 1),
            ]
        };
        let leagues = Vec::from_iter((1..1200).chain((11..23).flat_map(around)));
        for (units, shuffles) in [104, 110, 132, 220, 228, 304]
            .into_iter()
            .flat_map(|units| [(units, true), (units, false)])
        {
            let shapes = Shapes {
                team_size: TEAM_SIZE,
                shortens_teams: true,
                shuffles,
                units,
                strides: true,
                max_groups: u32::MAX,
                ..Shapes::default()
            };
            for length in (2..27).flat_map(around).map(|length| length as u64) {
                let all = Vec::from_iter(leagues.iter().map(|&rows| groups(&shapes, rows, length)));
                assert!(
                    all.is_sorted(),
                    "rows of {length} on {units} units: {all:?}"
                );
                for (&rows, &groups) in leagues.iter().zip(&all) {
                    // A group is worth starting for each 2,048 positions of a row, or for a shorter row.
                    let worth = rows * length.div_ceil(2048) as usize;
                    assert!(
                        groups as usize >= worth.min(units),
                        "{rows} rows of {length} on {units} units have {groups} groups"
                    );
                }
            }
        }
    }
}
