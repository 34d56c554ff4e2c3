//! Which launches of a kernel are alike enough to share their choices.

use isotach_compiler::Axes;

use crate::cpu::code::Instance;
use crate::launch::plan::Group;
use crate::launch::record::{Access, Batch, Dispatch, Mode, Record, Use};
use crate::tune::Shape;

/// The launches that share a tuning. Sizes are rounded down to powers of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Class {
    /// The kernel, and the layout of its arguments.
    pub instance: Instance,
    /// The items.
    pub items: usize,
    /// The items in a row, or 0 for rank 1.
    pub row: usize,
    /// Whether the items may run in tiles.
    pub may_tile: bool,
    /// The bytes touched and written, or 0 if it shares a group, whose data should stay cached.
    pub touched: usize,
    pub written: usize,
    /// Whether neighbouring items are known to be apart in memory.
    pub strided: bool,
    /// Whether a large slice is read at other elements than the item's own, and so may be transposed.
    pub irregular: bool,
    /// For teams, a digest of the arguments' rounded sizes and strides.
    pub shapes: u64,
    /// The magnitudes of its [scalars](crate::cpu::scalars).
    pub magnitudes: u32,
    /// What a row of the table, or the race for one, has fixed.
    pub pins: Shape,
}

fn rounded(size: usize) -> usize {
    size.checked_ilog2().map_or(0, |log| 1 << log)
}

impl Class {
    /// The class of a record of `group`.
    pub fn new(
        batch: &Batch,
        record: &Record,
        launch: &Dispatch,
        group: &Group,
        instance: Instance,
    ) -> Self {
        let Dispatch { kernel, items, .. } = *launch;
        let accesses = batch.accesses_of(record);
        let (mut written, mut shapes) = (0usize, 0u64);
        for access in accesses {
            // A launch over a boundary names a whole buffer, but writes little of it.
            let elements = match access.usage {
                _ if kernel.has_team => usize::MAX,
                Use::Rowwise | Use::Anywhere => items.saturating_mul(32),
                _ => items,
            };
            if access.mode == Mode::Write {
                let reached = access.bytes.min(elements.saturating_mul(access.element));
                written = written.saturating_add(reached);
            }
            for size in (batch.geometry(record, access).iter()).chain([&(access.bytes as u64)]) {
                shapes = (shapes.wrapping_mul(67)).wrapping_add(size.leading_zeros().into());
            }
        }
        let is_irregular = |it: &Access| it.usage != Use::Own && it.rank == 0 && it.bytes >= items;
        let (extent, last) = (instance.axes.arrange(launch.extent), kernel.rank - 1);
        let is_in_order = instance.axes == Axes::default();
        let is_collective = instance.spins || kernel.reduction.is_some() || kernel.has_team;
        let class = Self {
            instance,
            items: rounded(items),
            row: if last > 0 { rounded(extent[last]) } else { 0 },
            may_tile: last > 0 && is_in_order && !is_collective,
            strided: is_in_order && accesses.iter().any(|access| access.strided),
            irregular: accesses.iter().any(is_irregular),
            shapes: if kernel.has_team { shapes } else { 0 },
            ..Self::default()
        };
        class.moving((group.records.len() == 1).then_some([group.bytes, written]))
    }

    /// Its own with the bytes that it touches and writes. It has none if it shares a group, whose data
    /// should stay cached.
    pub fn moving(self, bytes: Option<[usize; 2]>) -> Self {
        let [touched, written] = bytes.unwrap_or_default();
        Self {
            touched: rounded(touched),
            written: rounded(written),
            ..self
        }
    }
}
