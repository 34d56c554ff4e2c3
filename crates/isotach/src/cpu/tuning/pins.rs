//! The choices that the table or the tuner makes for the CPU. The rest are still found by timing.

use isotach_compiler::Form;

use super::{Class, Limits};
use crate::launch::kernel::BLOCK;
use crate::tune::{Parameter, Shape, Tunable};

/// The widths of tiles that are tried, and the items in the tiles of a fused group.
const WIDTHS: [u32; 5] = [0, 32, 128, 512, 2048];
const FUSED_TILES: [u32; 4] = [1 << 9, 1 << 11, 1 << 13, 1 << 15];

/// A [`Shape`], as the CPU reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pins {
    pub threads: Option<u16>,
    pub form: Option<Form>,
    pub streaming: Option<bool>,
    /// The width of a launch's tiles, if it may have them, and otherwise a fused group's items.
    pub tile: Option<u32>,
}

impl From<Shape> for Pins {
    fn from(shape: Shape) -> Self {
        Self {
            threads: shape[Parameter::Threads].and_then(|threads| threads.try_into().ok()),
            form: shape[Parameter::Form].and_then(form),
            streaming: shape[Parameter::Streaming].map(|streaming| streaming == 1),
            tile: shape[Parameter::Tile],
        }
    }
}

fn form(value: u32) -> Option<Form> {
    Form::ALL.into_iter().find(|&form| form as u32 == value)
}

/// The launches of a group, on a device.
pub struct Options<'a> {
    pub stages: Vec<Class>,
    /// Whether the device compiles kernels.
    pub is_native: bool,
    pub threads: u32,
    pub limits: &'a Limits,
}

impl Options<'_> {
    fn forms(&self) -> impl Iterator<Item = Form> {
        let has = |form| {
            self.stages
                .iter()
                .any(|class| class.instance.forms.has(form))
        };
        Form::ALL.into_iter().filter(move |&form| has(form))
    }
}

impl Tunable for Options<'_> {
    fn accepts(&self, parameter: Parameter, value: u32) -> Result<bool, String> {
        match parameter {
            Parameter::Threads if (1..=self.threads).contains(&value) => Ok(true),
            Parameter::Threads => Err(format!("1 to {}", self.threads)),
            Parameter::Form if self.forms().any(|form| form as u32 == value) => Ok(true),
            // A device that has scalar code alone is no fault of the table's.
            Parameter::Form if !self.is_native => Ok(false),
            Parameter::Form => Err(self.forms().map(Form::name).collect::<Vec<_>>().join(", ")),
            _ => Ok(matches!(parameter, Parameter::Tile | Parameter::Streaming)),
        }
    }

    /// Each sets one parameter, and leaves the others to adapt to it.
    fn candidates(&self) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let mut offer = |parameter, values: Vec<u32>| {
            if values.iter().any(|value| *value != values[0]) {
                shapes.extend(
                    values
                        .iter()
                        .map(|&value| Shape::default().with(parameter, value)),
                );
            }
        };
        let (class, all) = (self.stages[0], self.threads);
        let counts = [all, all * 3 / 4, all / 2, all / 4, all / 8, 1];
        let is_useful = |&threads: &u32| threads >= 1 && threads as usize / 2 < class.items;
        offer(
            Parameter::Threads,
            counts.into_iter().filter(is_useful).collect(),
        );
        if self.limits.form.is_none() {
            offer(
                Parameter::Form,
                self.forms().map(|form| form as u32).collect(),
            );
        }
        let tiles = match self.stages.iter().any(|class| class.may_tile) {
            true => (&WIDTHS[..], class.row),
            false if self.stages.len() > 1 && class.items > BLOCK => {
                (&FUSED_TILES[..], class.items)
            }
            false => (&[][..], 0),
        };
        offer(
            Parameter::Tile,
            tiles
                .0
                .iter()
                .copied()
                .filter(|&tile| (tile as usize) < tiles.1)
                .collect(),
        );
        // With less data, streaming could win here only by making the next launch miss the cache.
        if class.written > 0 && class.touched > self.limits.cache / 2 {
            offer(Parameter::Streaming, vec![0, 1]);
        }
        shapes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_spells_forms_as_the_variable_does() {
        for form in Form::ALL {
            assert_eq!(Parameter::Form.spell(form as u32), form.name());
        }
    }
}
