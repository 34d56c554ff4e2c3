//! The exchange of any pattern of a vector's elements.

use isotach::prelude::*;

use crate::{Partition, Vector, invalid};

/// Copies of some elements of a [`Vector`], wherever they are owned: the neighbours of a mesh's
/// cells, or the columns of a matrix's rows.
#[derive(Debug)]
pub struct Halo<'w, T: Element> {
    partition: Partition<'w>,
    /// The ranks that want elements of this one, with how many, and then those elements in order.
    takers: Vec<(usize, usize)>,
    pub(crate) exports: Buffer<usize>,
    pub(crate) outbox: Buffer<T>,
    /// Likewise for the ranks that own what this one wants.
    givers: Vec<(usize, usize)>,
    inbox: Buffer<T>,
    /// Where each ghost is, among this rank's elements followed by the inbox.
    sources: Buffer<usize>,
    ghosts: Buffer<T>,
}

#[kernel]
fn halo_pack<T: Element>(k: usize, exports: &[usize], x: &[T], outbox: &mut [T]) {
    outbox[k] = x[exports[k]];
}

#[kernel]
fn halo_unpack<T: Element>(k: usize, sources: &[usize], x: &[T], inbox: &[T], ghosts: &mut [T]) {
    let source = sources[k];
    ghosts[k] = if source < x.len() {
        x[source]
    } else {
        inbox[source - x.len()]
    };
}

impl<'w, T: Element> Halo<'w, T> {
    /// Plans the exchange in which ghost `k` is element `wanted[k]` of the whole vector. Collective.
    ///
    /// The indices may come in any order, repeat, and be this rank's own.
    pub fn new(stream: &Stream, partition: &Partition<'w>, wanted: &[usize]) -> Result<Self> {
        let (world, own, total) = (partition.world(), partition.range(), partition.total());
        partition.check_agreed()?;
        world.agree(match wanted.iter().find(|&&index| index >= total) {
            Some(index) => Err(invalid(format!(
                "the halo wants index {index}, which is out of range for a partition of {total}"
            ))),
            None => Ok(()),
        })?;
        let mut foreign: Vec<_> = wanted
            .iter()
            .copied()
            .filter(|index| !own.contains(index))
            .collect();
        foreign.sort_unstable();
        foreign.dedup();
        let requests = partition.by_owner(&foreign, |&index| index);
        let (takers, mut exports) = world.wire.deliver(&requests);
        exports.iter_mut().for_each(|index| *index -= own.start);
        let source = |index: &usize| match foreign.binary_search(index) {
            Ok(place) => own.len() + place,
            Err(_) => index - own.start,
        };
        let on_device = || {
            Ok(Self {
                partition: partition.clone(),
                takers,
                exports: stream.upload(&exports)?,
                outbox: stream.zeros(exports.len())?,
                givers: requests
                    .iter()
                    .map(|(rank, part)| (*rank, part.len()))
                    .collect(),
                inbox: stream.zeros(foreign.len())?,
                sources: stream.upload(&wanted.iter().map(source).collect::<Vec<_>>())?,
                ghosts: stream.zeros(wanted.len())?,
            })
        };
        world.agree(on_device())
    }

    /// Brings the ghosts up to date with `x`. Collective.
    pub fn exchange(&mut self, stream: &Stream, x: &Vector<T>) -> Result<()> {
        self.overlap(stream, x, || Ok(()))
    }

    /// As [`exchange`](Self::exchange), and runs what `interior` launches while the elements travel.
    pub fn overlap<R>(
        &mut self,
        stream: &Stream,
        x: &Vector<T>,
        interior: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        x.check("`x`", &self.partition)?;
        self.pack(stream, x.local())?;
        let done = self.trade(stream, interior)?;
        self.unpack(stream, x.local())?;
        Ok(done)
    }

    /// The elements that were wanted, as of the last exchange.
    pub fn ghosts(&self) -> &Buffer<T> {
        &self.ghosts
    }

    pub(crate) fn pack(&mut self, stream: &Stream, x: &Buffer<T>) -> Result<()> {
        halo_pack(
            stream,
            self.exports.len(),
            &self.exports,
            x,
            &mut self.outbox,
        )
    }

    /// Sends the outbox and fills the inbox. Collective.
    pub(crate) fn trade<R>(
        &mut self,
        stream: &Stream,
        interior: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let wire = &self.partition.world().wire;
        let operation = wire.begin_halo("halo");
        let work = || {
            let done = interior()?;
            stream.flush().map(|()| done)
        };
        let runs = self.takers.iter().scan(0, |end, &(rank, count)| {
            *end += count;
            Some((rank, *end - count..*end))
        });
        if wire.takes_memory_of(stream) {
            let parts = runs.map(|(rank, run)| Ok((rank, self.outbox.slice(run)?)));
            let sends: Vec<_> = parts.collect::<Result<_>>()?;
            return operation.trade_on_device(
                stream,
                &sends,
                (&self.givers, &mut self.inbox),
                work,
            );
        }
        let outbox = self.outbox.to_vec()?;
        let sends = Vec::from_iter(runs.map(|(rank, run)| (rank, &outbox[run])));
        let (inbox, done) = operation.trade_during(&sends, &self.givers, work)?;
        stream.copy(&inbox, &mut self.inbox)?;
        Ok(done)
    }

    pub(crate) fn unpack(&mut self, stream: &Stream, x: &Buffer<T>) -> Result<()> {
        halo_unpack(
            stream,
            self.ghosts.len(),
            &self.sources,
            x,
            &self.inbox,
            &mut self.ghosts,
        )
    }
}
