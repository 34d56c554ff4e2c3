//! Machine code in memory that can run.
//!
//! The memory is written first, and only then made executable, which makes it read-only. It is
//! unmapped when the code is dropped.

use std::io;

use memmap2::{Mmap, MmapMut};

use super::Image;

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(frame: *mut u64) -> u32;
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(frame: *mut u64) -> u32;

/// A routine's code, mapped.
pub struct Executable {
    memory: Mmap,
    entry: Entry,
    length: usize,
}

impl Executable {
    /// Maps an image, unless the system refuses.
    pub fn new(image: &Image) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(image.bytes.len())?;
        memory.copy_from_slice(&image.bytes);
        let memory = memory.make_exec()?;
        #[cfg(target_arch = "aarch64")]
        {
            let range = memory.as_ptr_range();
            // SAFETY: the range is mapped, and flushing the instruction cache changes no data.
            if !unsafe { clear_cache::clear_cache(range.start, range.end) } {
                return Err(io::Error::other(
                    "the instruction cache could not be flushed",
                ));
            }
        }
        // SAFETY: a function pointer is an address that is not null. Calling it is `run`'s concern.
        let entry =
            unsafe { std::mem::transmute::<*const u8, Entry>(memory[image.entry..].as_ptr()) };
        Ok(Self {
            memory,
            entry,
            length: image.length,
        })
    }

    /// Its instructions, where they are.
    pub fn instructions(&self) -> &[u8] {
        &self.memory[..self.length]
    }

    /// Runs it, and gives the number of its exit.
    ///
    /// # Safety
    ///
    /// The processor has its instruction set, and the frame is what the code expects.
    #[inline(always)]
    pub unsafe fn run(&self, frame: *mut u64) -> u32 {
        // SAFETY: the entry is that of a function with this signature, mapped for as long as `self` lasts.
        unsafe { (self.entry)(frame) }
    }
}
