//! Launch shapes: the size of a group, and how many a step gets.

use super::convention::MAX_COUNT;
use super::driver::{Description, THREADS_PER_UNIT};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::{ACCUMULATORS, BLOCK};
use crate::launch::setting;

/// How a device's grids are laid out.
#[derive(Clone, Copy, Debug)]
pub struct Shapes {
    /// The threads wanted in a group of items.
    pub group_size: u32,
    /// The threads wanted in a team.
    pub team_size: u32,
    /// The device's compute units.
    pub units: usize,
    /// Whether groups stride over the tiles.
    pub strides: bool,
    /// The most groups in a step.
    pub max_groups: u32,
}

impl Shapes {
    /// The defaults for a device, unless `ISOTACH_GROUP_SIZE` sets both sizes.
    pub fn new(description: &Description, units: usize) -> Result<Self> {
        let most = description.capabilities.max_group_size;
        let choices = || (5..=most.ilog2()).map(|power| 1 << power);
        let (group_size, team_size) = match setting::text("ISOTACH_GROUP_SIZE") {
            // On a CPU a team's threads take turns, so more of them only cost time.
            None if description.is_software => (256, 32),
            None => (256, 128),
            Some(text) => {
                let size = choices().find(|size: &u32| size.to_string() == text);
                size.map(|size| (size, size)).ok_or_else(|| {
                    let choices: Vec<_> = choices().collect();
                    let message =
                        format!("ISOTACH_GROUP_SIZE is `{text}`, and the choices are {choices:?}");
                    Error::new(ErrorKind::InvalidSetting, message)
                })?
            }
        };
        Ok(Self {
            group_size: group_size.min(most),
            team_size: team_size.min(most),
            units,
            strides: description.capabilities.strides,
            max_groups: description.max_groups,
        })
    }

    /// The groups for some positions: one for each tile, until the device is full. So the count
    /// never falls as the range grows.
    pub fn groups(&self, count: usize, tile: usize, resident: u32) -> u32 {
        let most = match self.strides {
            true => (self.units * resident as usize).clamp(1, self.max_groups as usize),
            false => self.max_groups as usize,
        };
        count.div_ceil(tile).clamp(1, most) as u32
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
