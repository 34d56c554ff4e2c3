//! A grid cut along its first axis, with ghost layers.

use std::ops::Range;
use std::path::Path;

use isotach::prelude::*;
use isotach_io::Storable;

use crate::{Partition, World, files, invalid};

/// This rank's part of a grid with `N` axes, which is cut along the first into runs of layers: the
/// rows of a plane, or the planes of a volume.
///
/// A field is a row-major buffer from [`zeros`](Self::zeros). It has `depth` ghost layers, then the
/// rank's own, and then `depth` more. An exchange copies the neighbouring layers into the ghosts,
/// however many ranks they come from. Ghosts beyond the grid's ends are yours to fill, unless it is periodic.
#[derive(Clone, Debug)]
pub struct Slab<'w, const N: usize> {
    layers: Partition<'w>,
    grid: [usize; N],
    depth: usize,
    /// The layers of a field that go to other ranks, and those that come from them.
    sends: Vec<(usize, Range<usize>)>,
    receives: Vec<(usize, Range<usize>)>,
}

/// Ghost layers that are neighbours in one rank's field too.
struct Run {
    owner: usize,
    /// The first, in the owner's field.
    source: usize,
    ghosts: Range<usize>,
}

impl<'w, const N: usize> Slab<'w, N> {
    /// Cuts a grid evenly, for a stencil that reaches `depth` layers each way. Collective.
    pub fn new(world: &'w World, grid: [usize; N], depth: usize) -> Result<Self> {
        Self::cut(world, grid, depth, false)
    }

    /// As [`new`](Self::new), for a grid whose last layer is next to its first.
    pub fn periodic(world: &'w World, grid: [usize; N], depth: usize) -> Result<Self> {
        Self::cut(world, grid, depth, true)
    }

    fn cut(world: &'w World, grid: [usize; N], depth: usize, is_periodic: bool) -> Result<Self> {
        const { assert!(N > 0, "a grid needs an axis to cut") };
        let own = (grid, depth, is_periodic);
        let first = world.wire.first("grid", vec![own])[0];
        let points = grid.iter().try_fold(3isize, |n, &extent| {
            n.checked_mul(extent.max(1).try_into().ok()?)
        });
        world.agree(if first != own {
            Err(invalid(format!(
                "the ranks differ in a grid's extents, depth or being periodic: rank 0 has {first:?}, and not {own:?}"
            )))
        } else if points.is_none() {
            Err(invalid(format!("a grid of {grid:?} has too many points")))
        } else if depth > grid[0].max(1) {
            Err(invalid(format!("{depth} ghost layers are more than a grid of {grid:?} has")))
        } else {
            Ok(())
        })?;
        let layers = Partition::even(world, grid[0], 1);
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for rank in 0..world.size() {
            for Run {
                owner,
                source,
                ghosts,
            } in ghost_runs(&layers, rank, depth, is_periodic)
            {
                if owner == world.rank() {
                    sends.push((rank, source..source + ghosts.len()));
                }
                if rank == world.rank() {
                    receives.push((owner, ghosts));
                }
            }
        }
        Ok(Self {
            layers,
            grid,
            depth,
            sends,
            receives,
        })
    }

    /// Which rank owns which of the grid's layers.
    pub fn partition(&self) -> &Partition<'w> {
        &self.layers
    }

    /// A field's extents, ghosts included.
    pub fn shape(&self) -> [usize; N] {
        let mut shape = self.grid;
        shape[0] = self.owned().end + self.depth;
        shape
    }

    /// This rank's own layers in a field.
    pub fn owned(&self) -> Range<usize> {
        self.local(0..self.grid[0])
    }

    /// Where in a field those of the grid's `layers` are that this rank owns. It may be empty.
    pub fn local(&self, layers: Range<usize>) -> Range<usize> {
        let own = self.layers.range();
        let place = |layer: usize| layer.clamp(own.start, own.end) - own.start + self.depth;
        place(layers.start)..place(layers.end.max(layers.start))
    }

    /// What to add to a layer's index in a field, to get its index in the grid.
    pub fn origin(&self) -> isize {
        self.layers.range().start as isize - self.depth as isize
    }

    /// A field of zeros.
    pub fn zeros<T: Element>(&self, stream: &Stream) -> Result<Buffer<T, N>> {
        stream.zeros_nd(self.shape(), Layout::RowMajor)
    }

    /// A field with this rank's layers of the `whole` grid, which is row-major and which only rank 0
    /// need have. Its ghosts are zero. Collective.
    pub fn scatter<T: Element>(
        &self,
        stream: &Stream,
        whole: Option<&[T]>,
    ) -> Result<Buffer<T, N>> {
        let own = self.layers.scatter(whole, self.width())?;
        let field = self.zeros(stream).and_then(|mut field| {
            write(stream, &own, &mut field, self.owned())?;
            Ok(field)
        });
        self.layers.world().agree(field)
    }

    /// The whole grid, row-major, on rank 0, and `None` on the others. Collective.
    pub fn gather<T: Element>(&self, field: &Buffer<T, N>) -> Result<Option<Vec<T>>> {
        let own = self
            .check(field)
            .and_then(|()| field.slice(self.owned())?.to_vec());
        self.layers.gather(own, self.width())
    }

    /// Writes the whole grid, without ghosts, to one `.npy` file. Collective.
    ///
    /// Rank 0 writes it, and holds only a few MiB of the others' layers at a time. The file does not
    /// depend on the number of ranks.
    pub fn save<T: Storable>(&self, path: impl AsRef<Path>, field: &Buffer<T, N>) -> Result<()> {
        let own = self.check(field).and_then(|()| field.slice(self.owned()));
        files::save(path.as_ref(), (&self.layers, self.grid), own)
    }

    /// A field with this rank's layers of a `.npy` file that has the grid's shape, which rank 0 reads.
    /// Its ghosts are zero. Collective.
    pub fn load<T: Storable>(
        &self,
        stream: &Stream,
        path: impl AsRef<Path>,
    ) -> Result<Buffer<T, N>> {
        let field = (self.zeros(stream), self.depth);
        files::load(stream, path.as_ref(), (&self.layers, self.grid), field)
    }

    /// Brings a field's ghosts up to date. Collective.
    pub fn exchange<T: Element>(&self, stream: &Stream, field: &mut Buffer<T, N>) -> Result<()> {
        self.overlap(stream, field, 0..0, |_, _| Ok(()))
    }

    /// As [`exchange`](Self::exchange), and runs a stencil over this rank's part of the grid's `layers`.
    ///
    /// `stencil` is called three times, with the field and a range of its layers that may be empty:
    /// first for those that need no ghost, while the ghosts travel, and then for each edge.
    pub fn overlap<T: Element>(
        &self,
        stream: &Stream,
        field: &mut Buffer<T, N>,
        layers: Range<usize>,
        mut stencil: impl FnMut(&Buffer<T, N>, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        self.check(field)?;
        let (all, owned) = (self.local(layers), self.owned());
        let low = (owned.start + self.depth).clamp(all.start, all.end);
        let high = (owned.end - self.depth).clamp(low, all.end);
        self.trade(stream, field, |field| {
            stencil(field, low..high)?;
            stream.flush()
        })?;
        stencil(field, all.start..low)?;
        stencil(field, high..all.end)
    }

    /// Fills the ghosts, and runs `interior` while they travel. They land apart from the field, which
    /// `interior` may be reading.
    fn trade<T: Element>(
        &self,
        stream: &Stream,
        field: &mut Buffer<T, N>,
        interior: impl FnOnce(&Buffer<T, N>) -> Result<()>,
    ) -> Result<()> {
        let (wire, width) = (&self.layers.world().wire, self.width());
        let mut parts = Vec::new();
        for (to, layers) in &self.sends {
            parts.push((
                *to,
                field
                    .slice(layers.clone())?
                    .reshape([layers.len() * width])?,
            ));
        }
        let count = |(from, layers): &(usize, Range<usize>)| (*from, layers.len() * width);
        let counts = Vec::from_iter(self.receives.iter().map(count));
        // Each run of ghost layers, and where it is among all that arrive.
        let mut ghosts = self.receives.iter().scan(0, |end, (_, layers)| {
            let start = std::mem::replace(end, *end + layers.len() * width);
            Some((layers.clone(), start..*end))
        });
        let operation = wire.begin_halo("slab");
        if wire.takes_memory_of(stream) {
            let mut inbox = stream.zeros(counts.iter().map(|&(_, count)| count).sum())?;
            operation.trade_on_device(stream, &parts, (&counts, &mut inbox), || interior(field))?;
            return ghosts
                .try_for_each(|(layers, run)| write(stream, &inbox.slice(run)?, field, layers));
        }
        let outgoing: Vec<_> = parts
            .iter()
            .map(|(_, part)| part.to_vec())
            .collect::<Result<_>>()?;
        let sends = Vec::from_iter(
            parts
                .iter()
                .zip(&outgoing)
                .map(|((to, _), data)| (*to, &data[..])),
        );
        let (inbox, ()) = operation.trade_during(&sends, &counts, || interior(field))?;
        ghosts.try_for_each(|(layers, run)| write(stream, &inbox[run], field, layers))
    }

    /// The points in a layer.
    fn width(&self) -> usize {
        self.grid[1..].iter().product()
    }

    fn check<T: Element>(&self, field: &Buffer<T, N>) -> Result<()> {
        let (shape, layout, needed) = (field.shape(), field.layout(), self.shape());
        if shape != needed || (N > 1 && layout != Layout::RowMajor) {
            return Err(invalid(format!(
                "the field is {shape:?} and {layout:?}, but this rank's slab is {needed:?} and RowMajor; make it with `Slab::zeros`"
            )));
        }
        Ok(())
    }
}

fn write<T: Element, const N: usize>(
    stream: &Stream,
    data: &(impl Input<T> + ?Sized),
    field: &mut Buffer<T, N>,
    layers: Range<usize>,
) -> Result<()> {
    stream.copy(
        data,
        &mut field.slice_mut(layers)?.reshape_mut([data.len()])?,
    )
}

/// Where a rank's ghosts come from. A rank that owns no layers needs none.
fn ghost_runs(layers: &Partition, rank: usize, depth: usize, is_periodic: bool) -> Vec<Run> {
    let (own, total, mut runs) = (layers.range_of(rank), layers.total(), Vec::<Run>::new());
    let after = depth + own.len();
    for ghost in (0..depth)
        .chain(after..after + depth)
        .filter(|_| !own.is_empty())
    {
        let layer = match is_periodic {
            true => (own.start + ghost + total - depth) % total,
            false => (own.start + ghost).wrapping_sub(depth),
        };
        let Some(owner) = layers.owner(layer) else {
            continue;
        };
        let source = layer - layers.range_of(owner).start + depth;
        match runs.last_mut() {
            Some(run)
                if (run.owner, run.source + run.ghosts.len(), run.ghosts.end)
                    == (owner, source, ghost) =>
            {
                run.ghosts.end += 1;
            }
            _ => runs.push(Run {
                owner,
                source,
                ghosts: ghost..ghost + 1,
            }),
        }
    }
    runs
}
