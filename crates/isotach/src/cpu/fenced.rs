//! Blocks for tests, each of which ends where a page begins that may not be touched.
//!
//! So a masked or widened access past a buffer's end crashes. Only Linux has the fence.

use std::ptr::{self, NonNull};

use super::machine::os;
use crate::launch::backend::Memory;

/// A multiple of every system's page size.
const FENCE: usize = 64 << 10;

fn mapped_length(bytes: usize, align: usize) -> Option<usize> {
    bytes.checked_add(3 * align.max(FENCE))
}

/// A block whose handle is the start of its mapping. `bytes` is a multiple of `align`.
pub fn allocate(bytes: usize, align: usize) -> Option<Memory> {
    let start = os::map(mapped_length(bytes, align)?)?.as_ptr();
    let handle = start.expose_provenance();
    let end = (handle + bytes).next_multiple_of(align.max(FENCE));
    // SAFETY: these are whole pages of the new mapping, and the block lies before them.
    unsafe { os::forbid(start.with_addr(end), FENCE) };
    Some(Memory {
        handle: handle as u64,
        address: (end - bytes) as u64,
    })
}

/// # Safety
///
/// The arguments are those of one `allocate`, and nothing uses the block any more.
pub unsafe fn free(memory: Memory, bytes: usize, align: usize) {
    let start = NonNull::new(ptr::with_exposed_provenance_mut(memory.handle as usize));
    if let Some((start, length)) = start.zip(mapped_length(bytes, align)) {
        // SAFETY: `allocate` mapped it with this length.
        unsafe { os::unmap(start, length) };
    }
}
