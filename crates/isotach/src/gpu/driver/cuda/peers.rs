//! Copies from one of a vendor's GPUs straight to another.

use std::ffi::{c_int, c_uint};

use libloading::Library;

use super::api::{Entry, Object, call, code, entry_points};
use super::context::{COPIES, Context};
use super::vendor::Vendor;
use crate::launch::error::Result;

entry_points! {
    /// CUDA names a peer by its context.
    CudaPeers {
        can_access: cuDeviceCanAccessPeer(*mut c_int, c_int, c_int);
        enable: cuCtxEnablePeerAccess(Object, c_uint);
        copy: cuMemcpyPeerAsync(u64, Object, u64, Object, usize, Object);
    }
}

entry_points! {
    /// HIP names it by its number.
    HipPeers {
        can_access: hipDeviceCanAccessPeer(*mut c_int, c_int, c_int);
        enable: hipDeviceEnablePeerAccess(c_int, c_uint);
        copy: hipMemcpyPeerAsync(u64, c_int, u64, c_int, usize, Object);
    }
}

/// A vendor's entry points for peers.
pub enum Peers {
    Cuda(CudaPeers),
    Hip(HipPeers),
}

impl Peers {
    /// Finds them, unless the library has no notion of peers.
    ///
    /// # Safety
    ///
    /// It is the vendor's library, and stays loaded.
    pub unsafe fn find(library: &Library, vendor: Vendor) -> Option<Self> {
        let prefix = vendor.facts().prefix;
        // SAFETY: the library is this vendor's, and stays loaded.
        unsafe {
            match vendor {
                Vendor::Nvidia => CudaPeers::find(library, prefix).map(Self::Cuda).ok(),
                Vendor::Amd => HipPeers::find(library, prefix).map(Self::Hip).ok(),
            }
        }
    }
}

impl Context {
    /// Lets it reach a peer's memory, and says whether it can. Two devices of the library may be one GPU.
    pub fn open_peer(&self, peer: &Self) -> bool {
        let (Some(peers), true) = (&self.api.peers, self.api.vendor == peer.api.vendor) else {
            return false;
        };
        let (Ok(_current), mut can) = (self.enter(), 0) else {
            return false;
        };
        if self.device == peer.device {
            return true;
        }
        let can_access = match peers {
            Peers::Cuda(cuda) => cuda.can_access.function,
            Peers::Hip(hip) => hip.can_access.function,
        };
        // SAFETY: both devices are the vendor's, this context is current, and the flags must be 0.
        unsafe {
            if can_access(&mut can, self.device, peer.device) != code::SUCCESS || can == 0 {
                return false;
            }
            let enabled = match peers {
                Peers::Cuda(cuda) => (cuda.enable.function)(peer.raw, 0),
                Peers::Hip(hip) => (hip.enable.function)(peer.device, 0),
            };
            matches!(enabled, code::SUCCESS | code::PEER_ALREADY_ENABLED)
        }
    }

    /// Waits for its copies to and from the host.
    pub fn finish_copies(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is live, and its context is current.
        unsafe { call!(self.api, stream_synchronize(self.streams[COPIES])) }
    }

    /// Copies from an address of a peer, behind its own uploads, and waits for that.
    ///
    /// # Safety
    ///
    /// It has opened the peer. Both sides are valid, nothing writes the source, and nothing uses the target.
    pub unsafe fn copy_from(
        &self,
        to: u64,
        (peer, from): (&Self, u64),
        bytes: usize,
    ) -> Result<()> {
        let (_current, api, stream) = (self.enter()?, self.api, self.streams[COPIES]);
        // SAFETY: the caller vouches for both sides, and both contexts are retained.
        unsafe {
            match api.peers.as_ref().expect("a peer has been opened") {
                Peers::Cuda(cuda) => {
                    call!(api, cuda => copy(to, self.raw, from, peer.raw, bytes, stream))?
                }
                Peers::Hip(hip) => {
                    call!(api, hip => copy(to, self.device, from, peer.device, bytes, stream))?
                }
            }
        }
        self.finish_copies()
    }
}
