//! A device's buffers and values, and the pool that recycles their memory.

use std::collections::VecDeque;

use super::backend::{Backend, Memory};
use super::error::Result;
use super::record::AllocationId;

/// Every block starts and ends on a cache line, so that no two share one.
const LINE: usize = 64;
/// Values are cut from blocks of at least this size.
const VALUE_BLOCK: usize = 4096;
const MAX_SPARE_BLOCKS: usize = 1024;
const MAX_SPARE_BYTES: usize = 1 << 30;
/// How far spare blocks may lift the memory held above the most that was ever in use.
const HEADROOM: usize = 256 << 20;

/// A block from the back end.
#[derive(Clone, Copy, Default)]
struct Block {
    memory: Memory,
    bytes: usize,
    align: usize,
}

/// A buffer's block, or a value's slot in one.
#[derive(Default)]
pub struct Allocation {
    block: Block,
    /// Whether it is a value's.
    pub is_value: bool,
    /// The handles that own it.
    pub owners: usize,
    /// The number of the batch that makes a value.
    pub made_in: u64,
}

impl Allocation {
    /// Its first byte.
    pub fn memory(&self) -> Memory {
        self.block.memory
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.block.bytes
    }
}

/// All the memory that a device's queue has from its back end.
pub struct Pool {
    allocations: Vec<Allocation>,
    unused_ids: Vec<AllocationId>,
    /// Blocks that no buffer has, oldest first.
    spare: VecDeque<Block>,
    spare_bytes: usize,
    live_bytes: usize,
    peak_bytes: usize,
    /// Free slots for values, by the logarithm of their size.
    slots: [Vec<AllocationId>; usize::BITS as usize],
    value_blocks: Vec<Block>,
    /// What buffers' sizes and addresses are multiples of.
    grain: usize,
}

impl Pool {
    /// A pool with nothing in it.
    pub fn new(has_exact_blocks: bool) -> Self {
        Self {
            // The first stands for the host.
            allocations: vec![Allocation::default()],
            unused_ids: Vec::new(),
            spare: VecDeque::new(),
            spare_bytes: 0,
            live_bytes: 0,
            peak_bytes: 0,
            slots: std::array::from_fn(|_| Vec::new()),
            value_blocks: Vec::new(),
            grain: if has_exact_blocks { 1 } else { LINE },
        }
    }

    /// An allocation's entry.
    #[inline]
    pub fn entry(&mut self, id: AllocationId) -> &mut Allocation {
        &mut self.allocations[id.0]
    }

    /// A buffer with one owner, if a spare block fits. `bytes` is at most `isize::MAX`.
    ///
    /// Only the same size fits, since a block's pages lie where launches of its size use them.
    pub fn spare_buffer(&mut self, bytes: usize, align: usize) -> Option<AllocationId> {
        let wanted = rounded(bytes, align, self.grain);
        let fits = |block: &Block| (block.bytes, block.align) == wanted;
        let block = self.spare.remove(self.spare.iter().rposition(fits)?)?;
        self.spare_bytes -= block.bytes;
        Some(self.add_buffer(block))
    }

    /// A buffer with one owner, in a spare block or else a new one.
    pub fn buffer(
        &mut self,
        backend: &mut dyn Backend,
        bytes: usize,
        align: usize,
    ) -> Result<AllocationId> {
        if let Some(id) = self.spare_buffer(bytes, align) {
            return Ok(id);
        }
        let (bytes, align) = rounded(bytes, align, self.grain);
        let below_peak = self.peak_bytes.saturating_sub(self.live_bytes + bytes);
        self.trim(backend, below_peak + HEADROOM);
        let block = self.allocate(backend, Backend::allocate, bytes, align)?;
        Ok(self.add_buffer(block))
    }

    /// A value's slot, with one owner. `bytes` is a multiple of the value's alignment, or 0.
    #[inline]
    pub fn value(&mut self, backend: &mut dyn Backend, bytes: usize) -> Result<AllocationId> {
        let size = bytes.max(LINE).next_power_of_two();
        let id = match self.slots[size.ilog2() as usize].pop() {
            Some(id) => id,
            None => self.add_slots(backend, size)?,
        };
        self.entry(id).owners = 1;
        Ok(id)
    }

    /// Takes back an allocation that has no owner and that no record uses.
    #[inline]
    pub fn recycle(&mut self, backend: &mut dyn Backend, id: AllocationId) {
        let Allocation {
            block, is_value, ..
        } = *self.entry(id);
        if is_value {
            self.slots[block.bytes.ilog2() as usize].push(id);
        } else {
            self.unused_ids.push(id);
            self.live_bytes -= block.bytes;
            self.spare_bytes += block.bytes;
            if block.bytes > MAX_SPARE_BYTES {
                // The next to go, so that it does not push out all the others first.
                self.spare.push_front(block);
            } else {
                self.spare.push_back(block);
            }
            self.trim(backend, MAX_SPARE_BYTES);
        }
    }

    /// Frees all that no buffer has.
    ///
    /// # Safety
    ///
    /// No value is used again.
    pub unsafe fn close(&mut self, backend: &mut dyn Backend) {
        self.spare_bytes += self.value_blocks.iter().map(|b| b.bytes).sum::<usize>();
        self.spare.extend(self.value_blocks.drain(..));
        self.trim(backend, 0);
    }

    fn allocate(
        &mut self,
        backend: &mut dyn Backend,
        allocate: fn(&mut dyn Backend, usize, usize) -> Result<Memory>,
        bytes: usize,
        align: usize,
    ) -> Result<Block> {
        let memory = allocate(backend, bytes, align).or_else(|_| {
            self.trim(backend, 0);
            allocate(backend, bytes, align)
        })?;
        Ok(Block {
            memory,
            bytes,
            align,
        })
    }

    /// Frees the oldest spare blocks until at most `limit` bytes are left.
    fn trim(&mut self, backend: &mut dyn Backend, limit: usize) {
        while self.spare_bytes > limit || self.spare.len() > MAX_SPARE_BLOCKS {
            let Some(block) = self.spare.pop_front() else {
                break;
            };
            self.spare_bytes -= block.bytes;
            // SAFETY: the block is as `allocate` gave it, and nothing uses a spare one.
            unsafe { backend.free(block.memory, block.bytes, block.align) };
        }
    }

    fn add_buffer(&mut self, block: Block) -> AllocationId {
        self.live_bytes += block.bytes;
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
        self.add(Allocation {
            block,
            owners: 1,
            ..Allocation::default()
        })
    }

    /// Cuts a new block into slots, and returns the first.
    #[cold]
    fn add_slots(&mut self, backend: &mut dyn Backend, size: usize) -> Result<AllocationId> {
        let whole = self.allocate(
            backend,
            Backend::allocate_values,
            size.max(VALUE_BLOCK),
            size,
        )?;
        self.value_blocks.push(whole);
        let mut add_slot = |offset: usize| {
            let mut block = Block {
                bytes: size,
                ..whole
            };
            block.memory.address += offset as u64;
            self.add(Allocation {
                block,
                is_value: true,
                ..Allocation::default()
            })
        };
        let first = add_slot(0);
        let others: Vec<_> = (size..whole.bytes).step_by(size).map(add_slot).collect();
        self.slots[size.ilog2() as usize].extend(others);
        Ok(first)
    }

    fn add(&mut self, allocation: Allocation) -> AllocationId {
        if let Some(id) = self.unused_ids.pop() {
            *self.entry(id) = allocation;
            return id;
        }
        let id = self.allocations.len();
        self.allocations.push(allocation);
        AllocationId(id)
    }
}

fn rounded(bytes: usize, align: usize, grain: usize) -> (usize, usize) {
    let align = align.max(grain);
    (bytes.max(1).next_multiple_of(align), align)
}
