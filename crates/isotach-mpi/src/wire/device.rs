//! Halos that go from a GPU's memory to another's, where MPI can take that memory.
//!
//! A head is in the host's memory, so it cannot carry such a halo. In a job in which any rank sends
//! from its GPU, every rank therefore sends each halo as a body.

use isotach::prelude::*;
use isotach::{NativeMemory, Part};

use super::Wire;
use super::operation::{Operation, Outgoing};
use crate::library;

impl Wire {
    /// Settles whether halos leave from the memory of this rank's device, which is `None` if it is
    /// not to be asked. Collective.
    pub fn offer_device(&mut self, device: Option<&str>) {
        let backend = device.map(backend_of);
        let taken = backend.filter(|backend| library::takes_memory_of(backend));
        let any = self.first("device memory", Vec::from_iter(taken.map(|_| true)));
        (self.device_backend, self.inlines_halos) = (taken.map(str::to_owned), any.is_empty());
    }

    /// Whether halos go straight from the memory of a stream's device.
    pub fn takes_memory_of(&self, stream: &Stream) -> bool {
        (self.device_backend.as_ref())
            .is_some_and(|taken| taken == backend_of(stream.device().name()))
    }

    /// As [`Self::begin`], for a step whose messages may be in a GPU's memory.
    pub fn begin_halo<T: Element>(&self, kind: &str) -> Operation<'_, T> {
        Operation {
            may_inline: self.inlines_halos,
            ..self.begin(kind)
        }
    }
}

fn backend_of(device: &str) -> &str {
    device
        .split_once(':')
        .map_or(device, |(backend, _)| backend)
}

impl<T: Element> Operation<'_, T> {
    /// As [`Self::trade_during`], from parts of buffers and into the `inbox`, on a device whose
    /// memory MPI takes. The parts have no gaps.
    pub fn trade_on_device<R>(
        &self,
        stream: &Stream,
        sends: &[(usize, Part<'_, T>)],
        (receives, inbox): (&[(usize, usize)], &mut Buffer<T>),
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let incoming: usize = receives.iter().map(|&(_, count)| count).sum();
        assert!(self.wire.takes_memory_of(stream) && !self.may_inline && incoming == inbox.len());
        let address = |memory: NativeMemory| memory.base.cast::<u8>().wrapping_add(memory.offset);
        // SAFETY: MPI takes these addresses, and no head copies from or to them. It only reads the
        // parts, which are borrowed, so `work` cannot write them. It fills the inbox, which `work`
        // cannot reach and which has the room, with other ranks' `T`s, or else the job ends.
        unsafe {
            stream.with_native(|native| {
                let mut outgoing = Vec::new();
                for (to, part) in sends {
                    let (first, bytes) = (
                        native.input(&part.reshape([part.len()])?)?,
                        part.len() * size_of::<T>(),
                    );
                    outgoing.push(Outgoing {
                        to: *to,
                        first: address(first),
                        bytes,
                    });
                }
                let room = address(native.output(inbox)?);
                // MPI knows nothing of the device's streams, so uploads must have ended too.
                stream.with_native(|_| Ok(()))?;
                self.trade_bytes(&outgoing, (receives, room), work)
            })
        }
    }
}
