//! A vector of which each rank holds a run.

use std::path::Path;

use isotach::prelude::*;
use isotach_io::Storable;
use isotach_kernels::vector;

use crate::{Partition, files, invalid};

/// A vector of which each rank holds its partition's run, on its own device.
///
/// Kernels take [`local`](Self::local) and [`local_mut`](Self::local_mut), as do the element-wise
/// operations of [`isotach_kernels::vector`].
#[derive(Debug)]
pub struct Vector<'w, T: Element> {
    partition: Partition<'w>,
    local: Buffer<T>,
}

impl<'w, T: Element> Vector<'w, T> {
    /// All zeros.
    pub fn zeros(stream: &Stream, partition: &Partition<'w>) -> Result<Self> {
        Self::new(partition, stream.zeros(partition.range().len())?)
    }

    /// Takes this rank's elements.
    pub fn new(partition: &Partition<'w>, local: Buffer<T>) -> Result<Self> {
        let vector = Self {
            partition: partition.clone(),
            local,
        };
        vector.check("the buffer", partition)?;
        Ok(vector)
    }

    /// Hands out the `whole` vector, which only rank 0 need have. Collective.
    pub fn scatter(
        stream: &Stream,
        partition: &Partition<'w>,
        whole: Option<&[T]>,
    ) -> Result<Self> {
        let local = stream.upload(&partition.scatter(whole, 1)?);
        Self::new(partition, partition.world().agree(local)?)
    }

    /// The whole vector on rank 0, and `None` on the others. Collective.
    pub fn gather(&self) -> Result<Option<Vec<T>>> {
        let own = self.check("the vector", &self.partition);
        self.partition
            .gather(own.and_then(|()| self.local.to_vec()), 1)
    }

    /// Who holds what.
    pub fn partition(&self) -> &Partition<'w> {
        &self.partition
    }

    /// This rank's elements, indexed from 0.
    pub fn local(&self) -> &Buffer<T> {
        &self.local
    }

    /// The same, for writing.
    pub fn local_mut(&mut self) -> &mut Buffer<T> {
        &mut self.local
    }

    /// Checks that it is cut as a call needs.
    pub(crate) fn check(&self, name: &str, needed: &Partition) -> Result<()> {
        let (own, range) = (&self.partition, needed.range());
        if own != needed {
            return Err(invalid(format!(
                "{name} has another partition than is needed: this rank owns {:?} of {}, and should own {range:?} of {}",
                own.range(),
                own.total(),
                needed.total()
            )));
        }
        if self.local.len() != range.len() {
            let len = self.local.len();
            return Err(invalid(format!(
                "{name} has {len} elements on this rank, which owns {range:?}"
            )));
        }
        Ok(())
    }
}

impl<'w, T: Storable> Vector<'w, T> {
    /// Writes the whole vector to one `.npy` file, as [`Slab::save`](crate::Slab::save) does. Collective.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let partition = &self.partition;
        let own = self
            .check("the vector", partition)
            .and_then(|()| self.local.slice(..));
        files::save(path.as_ref(), (partition, [partition.total()]), own)
    }

    /// Hands out a `.npy` file with the partition's length, which rank 0 reads. Collective.
    pub fn load(
        stream: &Stream,
        partition: &Partition<'w>,
        path: impl AsRef<Path>,
    ) -> Result<Self> {
        let zeros = (stream.zeros(partition.range().len()), 0);
        let local = files::load(
            stream,
            path.as_ref(),
            (partition, [partition.total()]),
            zeros,
        )?;
        Self::new(partition, local)
    }
}

impl<T: Float> Vector<'_, T> {
    /// The dot product, with the bits of [`vector::dot`] of the whole vectors. Collective.
    pub fn dot(&self, stream: &Stream, other: &Self) -> Result<Value<T>> {
        other.check("the other vector", &self.partition)?;
        self.partition
            .reduce(|| vector::dot(stream, &self.local, &other.local))
    }
}

impl Vector<'_, f64> {
    /// The Euclidean norm, with the bits of [`vector::norm`] of the whole vector. Collective.
    pub fn norm(&self, stream: &Stream) -> Result<f64> {
        self.partition.reduce(|| vector::norm(stream, &self.local))
    }
}
