//! Translates kernels to C and WGSL, by the [convention](super::convention).

use super::convention::{Capabilities, Emitted, Request};
use crate::launch::kernel::Kernel;

/// Traces a kernel and writes one of its entry points, or says what the device lacks for it.
/// The caller adds the kernel's name to that.
pub fn emit(
    _kernel: &'static Kernel,
    _request: &Request<'_>,
    device: &Capabilities,
) -> Result<Emitted, String> {
    Err(format!("there is no emitter for {:?} yet", device.target))
}
