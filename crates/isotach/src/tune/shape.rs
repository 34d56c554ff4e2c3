//! What can be tuned.

use std::fmt;
use std::ops::{Index, IndexMut};

/// A choice that changes no result. The first are the [`COLUMNS`] of the table, and the others
/// are only ever timed while a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The CPU's threads.
    Threads,
    /// The CPU's code: scalar, lanes, or a team across the lanes.
    Form,
    /// The width of the CPU's tiles, or 0 for none. For a fused group of rank 1, a tile's items.
    Tile,
    /// Whether the CPU's stores bypass the cache.
    Streaming,
    /// The threads in a GPU's group of items.
    GroupSize,
    /// The groups for each of a GPU's compute units.
    GroupsPerUnit,
    /// The threads in a GPU's team.
    TeamSize,
    /// How a GPU's group reduces: 0 in local memory, and 1 by shuffles.
    Reduction,

    /// Whether the CPU asks for inputs ahead of their loads.
    Prefetching,
    /// Whether the CPU leaves rows whole where a test of the index changes, or an index wraps.
    Uncut,
    /// Where the CPU runs several rows together: nowhere, where that is sure to gain, or where it may.
    Jam,
    /// Whether one thread runs all of a launch with atomics, and so needs no atomic instructions.
    Alone,
    /// Whether the CPU's code is AVX2, on a processor that has AVX-512. It stays last, as it counts them all.
    Avx2,
}

/// The parameters that the table holds, each with its column and, unless it is a number, the
/// names of its values from 0.
pub const COLUMNS: [(Parameter, &str, &[&str]); 8] = [
    (Parameter::Threads, "threads", &[]),
    (Parameter::Form, "form", &["scalar", "lanes", "team-lanes"]),
    (Parameter::Tile, "tile", &[]),
    (Parameter::Streaming, "streaming", &["no", "yes"]),
    (Parameter::GroupSize, "group_size", &[]),
    (Parameter::GroupsPerUnit, "groups_per_unit", &[]),
    (Parameter::TeamSize, "team_size", &[]),
    (Parameter::Reduction, "reduction", &["local", "shuffle"]),
];

/// A value for some of the parameters. The others have their defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape([Option<u32>; Parameter::Avx2 as usize + 1]);

impl Shape {
    /// The same, with one parameter set.
    #[must_use]
    pub fn with(mut self, parameter: Parameter, value: u32) -> Self {
        self[parameter] = Some(value);
        self
    }

    /// Whether a parameter that says yes or no says yes.
    #[inline]
    pub fn has(&self, parameter: Parameter) -> bool {
        self[parameter] == Some(1)
    }

    /// The columns that it sets, each with its value as the table spells it.
    pub fn cells(self) -> impl Iterator<Item = (&'static str, String)> {
        (COLUMNS.into_iter()).filter_map(move |(parameter, name, words)| {
            let value = self[parameter]?;
            let word = words.get(value as usize);
            Some((name, word.map_or(value.to_string(), |&word| word.into())))
        })
    }
}

impl Index<Parameter> for Shape {
    type Output = Option<u32>;

    #[inline]
    fn index(&self, parameter: Parameter) -> &Option<u32> {
        &self.0[parameter as usize]
    }
}

impl IndexMut<Parameter> for Shape {
    fn index_mut(&mut self, parameter: Parameter) -> &mut Option<u32> {
        &mut self.0[parameter as usize]
    }
}

/// As in `threads=2 form=lanes`, or `default`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = self.cells().map(|(name, value)| format!("{name}={value}"));
        let text = Vec::from_iter(cells).join(" ");
        f.pad(if text.is_empty() { "default" } else { &text })
    }
}
