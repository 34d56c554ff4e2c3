//! The blocks behind buffers: aligned, refused when they cannot be met, and kind to the caches.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use super::fenced;
use super::machine::{self, Seats, os};
use crate::launch::backend::Memory;
use crate::launch::error::{Error, ErrorKind, Result};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// From this size a block gets fresh pages, whose first touch decides their domain.
const MAPPED: usize = 128 << 10;
/// Large blocks start at different distances from a page's start. Otherwise `x[i]`, `y[i]` and all
/// the rest share one cache set, and loads wait for stores whose low 12 address bits match.
const COLOURS: usize = 16;
const COLOUR_STEP: usize = PAGE + 7 * 256;
/// The free memory is looked up once in this many bytes. This many, and a 64th of the rest,
/// are left for page tables and the program.
const CHECK_EVERY: usize = 16 << 20;

/// Allocates the blocks of one device.
pub struct Allocator {
    /// The smallest block that gets huge pages.
    huge: usize,
    colour: usize,
    /// Bytes handed out that the system does not count yet, since nothing has touched them.
    untouched: usize,
    unchecked: usize,
    /// Whether its blocks are [`fenced`].
    pub is_fenced: bool,
}

impl Allocator {
    /// An allocator for threads in these seats.
    pub fn new(seats: &Seats) -> Self {
        // A huge page lies in one domain, so each domain's part must be many of them.
        let domains = seats.all.chunk_by(|a, b| a.domain == b.domain).count();
        let huge = match seats.span_domains() {
            true => domains * 12 * HUGE_PAGE,
            false => HUGE_PAGE / 2,
        };
        Self {
            huge,
            colour: 0,
            untouched: 0,
            unchecked: 0,
            is_fenced: false,
        }
    }

    /// Notes that a batch has run, and so has touched the new blocks.
    #[inline]
    pub fn note_touched(&mut self) {
        self.untouched = 0;
    }

    /// A block whose handle is the start of its allocation. `align` is a power of two.
    pub fn allocate(&mut self, bytes: usize, align: usize) -> Result<Memory> {
        self.check_room(bytes, machine::available_memory)?;
        if self.is_fenced {
            return fenced::allocate(bytes, align)
                .ok_or_else(|| refusal(bytes, "the system refused"));
        }
        let block = match bytes < MAPPED {
            true => allocate_small(bytes, align).map(|start| (start, 0)),
            false => self.allocate_large(bytes, align),
        };
        let (start, offset) = block.ok_or_else(|| refusal(bytes, "the system refused"))?;
        self.untouched += bytes;
        let handle = start.as_ptr().expose_provenance() as u64;
        let address = handle + offset as u64;
        Ok(Memory { handle, address })
    }

    /// Linux grants memory that it lacks, and kills the process that touches it. So ask first.
    fn check_room(&mut self, bytes: usize, available: fn() -> Option<usize>) -> Result<()> {
        self.unchecked = self.unchecked.saturating_add(bytes);
        if self.unchecked < CHECK_EVERY {
            return Ok(());
        }
        let kept = |free: usize| self.untouched + CHECK_EVERY + free / 64;
        let free = available().map(|free| free.saturating_sub(kept(free)));
        if let Some(free) = free.filter(|&free| bytes > free) {
            return Err(refusal(bytes, &format!("only {free} are free")));
        }
        self.unchecked = 0;
        Ok(())
    }

    fn allocate_large(&mut self, bytes: usize, align: usize) -> Option<(NonNull<u8>, usize)> {
        let length = self.mapped_length(bytes, align)?;
        let start = os::map(length)?;
        self.colour = (self.colour + 1) % COLOURS;
        let colour = (self.colour * COLOUR_STEP).next_multiple_of(align);
        let address = start.addr().get();
        let skipped = address.next_multiple_of(self.boundary(bytes, align)) - address;
        if bytes >= self.huge {
            // To the nearest huge page: a short tail does without.
            let advised = (colour + bytes + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
            os::advise_huge_pages(start.as_ptr().wrapping_add(skipped), advised, true);
        } else if self.huge > HUGE_PAGE {
            os::advise_huge_pages(start.as_ptr(), length, false);
        }
        Some((start, skipped + colour))
    }

    fn boundary(&self, bytes: usize, align: usize) -> usize {
        align.max(if bytes >= self.huge { HUGE_PAGE } else { PAGE })
    }

    /// Room for any colour, and for both ends to reach a boundary. What is not touched is free.
    fn mapped_length(&self, bytes: usize, align: usize) -> Option<usize> {
        let slack = self.boundary(bytes, align).checked_mul(3)?;
        bytes.checked_add(slack)?.checked_add(COLOURS * COLOUR_STEP)
    }

    /// # Safety
    ///
    /// The arguments are those of one `allocate`, and nothing uses the block any more.
    pub unsafe fn free(&self, memory: Memory, bytes: usize, align: usize) {
        let start = ptr::with_exposed_provenance_mut(memory.handle as usize);
        // SAFETY: `allocate` made the block in the same way, with this layout or length.
        unsafe {
            if self.is_fenced {
                fenced::free(memory, bytes, align);
            } else if bytes < MAPPED {
                alloc::dealloc(
                    start,
                    Layout::from_size_align_unchecked(bytes.max(1), align),
                );
            } else if let Some(length) = self.mapped_length(bytes, align) {
                os::unmap(NonNull::new_unchecked(start), length);
            }
        }
    }
}

fn allocate_small(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(bytes.max(1), align).ok()?;
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { alloc::alloc(layout) })
}

fn refusal(bytes: usize, reason: &str) -> Error {
    let message = format!("out of memory: cannot allocate {bytes} bytes, as {reason}");
    Error::new(ErrorKind::OutOfMemory, message)
}

/// Working memory of the back end's own, in whole cache lines. It grows and never shrinks.
#[derive(Default)]
pub struct Arena(Vec<std::mem::MaybeUninit<Line>>);

#[repr(align(64))]
struct Line(#[allow(dead_code)] [u8; 64]);

impl Arena {
    /// The start of at least `bytes`, which hold what they did.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Result<*mut u8> {
        if bytes > self.0.len() * size_of::<Line>() {
            self.grow(bytes)?;
        }
        Ok(self.start())
    }

    /// The start of what has been reserved.
    #[inline]
    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> Result<()> {
        let lines = bytes.div_ceil(size_of::<Line>());
        let reserved = self.0.try_reserve(lines - self.0.len());
        reserved.map_err(|_| refusal(bytes, "the system refused"))?;
        // SAFETY: the room is there, and the elements need no initialising.
        unsafe { self.0.set_len(lines) };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::machine::Topology;

    fn allocator() -> Allocator {
        Allocator::new(&Seats::new(&Topology::detect(), 1, false))
    }

    #[test]
    fn blocks_are_aligned_and_usable_to_the_end() {
        let mut allocator = allocator();
        for bytes in [1, MAPPED - 1, MAPPED, HUGE_PAGE / 2, 3 * HUGE_PAGE + 1] {
            for align in [64, 1 << 13, 1 << 22] {
                let memory = allocator.allocate(bytes, align).unwrap();
                assert_eq!(memory.address % align as u64, 0);
                let start = ptr::with_exposed_provenance_mut::<u8>(memory.address as usize);
                // SAFETY: the block is this long, and is freed once.
                unsafe {
                    start.write_bytes(1, bytes);
                    allocator.free(memory, bytes, align);
                }
            }
        }
    }

    #[test]
    fn large_blocks_start_in_different_cache_sets() {
        let mut allocator = allocator();
        let mut offsets = std::collections::BTreeSet::new();
        for _ in 0..COLOURS {
            let memory = allocator.allocate(HUGE_PAGE, 64).unwrap();
            offsets.insert(memory.address % PAGE as u64);
            // SAFETY: the block is unused.
            unsafe { allocator.free(memory, HUGE_PAGE, 64) };
        }
        assert_eq!(offsets.len(), COLOURS);
    }

    #[test]
    #[cfg_attr(miri, ignore = "Miri stops at a huge allocation")]
    fn an_impossible_block_is_an_error() {
        for bytes in [1 << 60, usize::MAX] {
            let error = allocator().allocate(bytes, 64).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        }
    }

    #[test]
    fn blocks_that_fit_only_one_at_a_time_are_refused() {
        let mut allocator = allocator();
        let available = || Some(1 << 30);
        assert!(allocator.check_room(600 << 20, available).is_ok());
        allocator.untouched = 600 << 20;
        assert!(allocator.check_room(600 << 20, available).is_err());
    }
}
