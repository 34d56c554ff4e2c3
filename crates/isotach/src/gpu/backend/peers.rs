//! A GPU's two parts in a copy from another.

use super::Gpu;
use crate::gpu::driver::Peer;
use crate::launch::backend::Memory;
use crate::launch::error::Result;

impl Gpu {
    /// What others know it by, if its driver has peers.
    pub fn as_peer(&self) -> Option<Peer> {
        self.driver.as_peer()
    }

    /// Whether it can copy straight from a peer.
    pub fn reaches(&mut self, peer: &Peer) -> bool {
        self.lost.is_none() && self.driver.open_peer(peer)
    }

    /// Waits for its uploads, and gives what a GPU that reaches it needs to read some memory.
    pub fn lend_to_peer(&mut self, memory: Memory) -> Result<(Peer, u64)> {
        self.check()?;
        let (buffer, offset) = self.memories.locate(memory);
        let peer = self.as_peer().expect("a GPU that is reached is a peer");
        (self.driver.finish_writes()).map_err(|error| self.lose(error))?;
        Ok((peer, buffer + offset as u64))
    }

    /// Copies from an address of a peer, and ends before it returns.
    ///
    /// # Safety
    ///
    /// It reaches the peer. Both sides are valid for `bytes`, nothing writes the source, and no
    /// running batch uses the target.
    pub unsafe fn write_from_peer(
        &mut self,
        to: Memory,
        from: (&Peer, u64),
        bytes: usize,
    ) -> Result<()> {
        self.check()?;
        let (buffer, offset) = self.memories.locate(to);
        // SAFETY: the caller vouches for the peer and for both sides.
        let written = unsafe {
            self.driver
                .write_from_peer(buffer + offset as u64, from, bytes)
        };
        written.map_err(|error| self.lose(error))
    }
}
