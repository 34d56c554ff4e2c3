//! Queued work: records, and the batches that hold them.

use std::cmp::Reverse;
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::panic::Location;

use super::kernel::{Kernel, MAX_RANK};

/// A word of an argument block. It may hold a value's padding.
pub type Word = MaybeUninit<u64>;

/// One piece of queued work.
#[derive(Clone)]
pub struct Record {
    /// What to do.
    pub work: Work,
    /// The stream's number, which its device never gives out again.
    pub stream: u64,
    /// The user's call.
    pub caller: &'static Location<'static>,
    /// Its part of [`Batch::words`].
    pub words: Range<usize>,
    /// Its part of [`Batch::accesses`].
    pub accesses: Range<usize>,
}

/// What a record does.
#[derive(Clone)]
pub enum Work {
    /// Runs a kernel. Its words are the argument block.
    Launch(Dispatch),
    /// Sets elements to the one whose bytes are its words, which need not be aligned for it.
    /// [`Transfer::from`] and the source's strides are 0. Its one access is the target.
    Fill(Transfer),
    /// Copies elements to others that they do not overlap. Its accesses are the source and the target.
    Copy(Transfer),
}

impl Work {
    /// A number for its kernel, or for being a fill or a copy.
    #[inline]
    pub fn kind(&self) -> u64 {
        match self {
            Self::Fill(_) => 0,
            Self::Copy(_) => 1,
            Self::Launch(launch) => 2 + launch.id as u64,
        }
    }

    /// Its items or elements.
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Launch(launch) => launch.items,
            Self::Fill(transfer) | Self::Copy(transfer) => transfer.count,
        }
    }
}

/// A kernel over a range.
#[derive(Clone, Copy)]
pub struct Dispatch {
    /// The kernel, which has been traced without error.
    pub kernel: &'static Kernel,
    /// The kernel's number on this device, counted from 0.
    pub id: usize,
    /// The first item. Entries past the rank are 0.
    pub start: [usize; MAX_RANK],
    /// The range's length along each axis. Entries past the rank are 1.
    pub extent: [usize; MAX_RANK],
    /// The product of the extents. Only a reduction can have none, and then gives its identity.
    pub items: usize,
    /// The address of a reduction's result, which is also its last access. Otherwise 0.
    pub result: u64,
    /// The MiB of stack that a thread needs to run its scalar copy, or 0 if any thread has enough.
    pub stack_mib: u32,
    /// For a [share](super::share) of a reduction, the position there after its last item.
    pub share_end: Option<NonZeroUsize>,
}

impl Dispatch {
    /// Its items' positions in a larger reduction, if it is a share of one.
    #[inline]
    pub fn share(&self) -> Option<Range<usize>> {
        self.share_end.map(|end| end.get() - self.items..end.get())
    }
}

/// The elements of a fill or a copy.
#[derive(Clone)]
pub struct Transfer {
    /// The address of the source's first element.
    pub from: u64,
    /// The address of the target's first element.
    pub to: u64,
    /// The size of an element, which is not 0.
    pub element: usize,
    /// The number of elements, which is not 0.
    pub count: usize,
    /// Its part of [`Batch::axes`].
    pub axes: Range<usize>,
}

/// One loop of a transfer.
///
/// A transfer has one or more, with the target's shortest stride last. Neighbours are merged where
/// they can be, so a contiguous transfer has one axis, with strides of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The steps.
    pub extent: usize,
    /// The source's stride, in elements.
    pub from: isize,
    /// The target's stride, in elements.
    pub to: isize,
}

impl Axis {
    /// Sorts and merges `axes[first..]`, and drops those of one step.
    pub fn simplify(axes: &mut Vec<Self>, first: usize) {
        axes[first..].sort_unstable_by_key(|axis| Reverse(axis.to.unsigned_abs()));
        let mut end = first;
        for next in first..axes.len() {
            let inner = axes[next];
            if inner.extent == 1 {
                continue;
            }
            let whole = |stride: isize| stride.checked_mul(inner.extent as isize);
            match axes[first..end].last_mut() {
                Some(outer)
                    if Some(outer.from) == whole(inner.from)
                        && Some(outer.to) == whole(inner.to) =>
                {
                    let extent = outer.extent * inner.extent;
                    *outer = Self { extent, ..inner };
                }
                _ => {
                    axes[end] = inner;
                    end += 1;
                }
            }
        }
        axes.truncate(end);
    }
}

/// Which elements of an argument an item touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// Exactly `x[i]` or `x[[i, j]]`, with all of the item's indices in order.
    Own,
    /// Any of a view, with neighbouring lanes along its last axis. Lanes follow the item's last
    /// index or, in a team, that of the team's loop.
    Rowwise,
    /// Any of a view, with neighbouring lanes along another axis.
    Transposed {
        /// That axis.
        axis: u8,
    },
    /// Any.
    Anywhere,
    /// Any of a deposit's quanta. The next access is to its wraps, which have the same shape.
    Quanta,
}

/// What a record may do to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Read it.
    Read,
    /// Read and write it, each element from one item.
    Write,
    /// Read and write it from any item.
    Atomic,
}

/// A buffer's or a value's number in its device's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AllocationId(pub usize);

impl AllocationId {
    /// Stands for all host slices. A record that has one is the last of its batch.
    pub const HOST: Self = Self(0);
}

/// A record's use of a slice, a view or a `Value`.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Whose memory it is.
    pub allocation: AllocationId,
    /// For a kernel's argument, the word of the argument block that holds its address.
    pub word: u32,
    /// The block's [`handle`](super::backend::Memory::handle).
    pub handle: u64,
    /// The bytes from the allocation's start to the first element. 0 for a host slice.
    pub offset: usize,
    /// The bytes from the start of the first element to the end of the last.
    pub bytes: usize,
    /// The size of an element.
    pub element: usize,
    /// The rank of a kernel's view. 0 for all else.
    pub rank: u16,
    /// Whether it is written.
    pub mode: Mode,
    /// Whether it is an output that the record never reads.
    pub is_write_only: bool,
    /// Where.
    pub usage: Use,
    /// Whether neighbouring lanes are known to be apart in memory, so that
    /// running the range in square tiles would use the cache better.
    pub strided: bool,
}

/// Records to run in order.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// The records.
    pub records: &'a [Record],
    /// Their words, packed densely and in order. It may hold other records' too, before and after.
    pub words: &'a [Word],
    /// Their accesses, likewise.
    pub accesses: &'a [Access],
    /// Their transfers' axes, likewise.
    pub axes: &'a [Axis],
    /// The buffers that have been dropped, so that nothing reads them after it.
    pub dropped: &'a [AllocationId],
}

impl<'a> Batch<'a> {
    /// A launch's argument block, or a fill's element.
    #[inline]
    pub fn arguments(&self, record: &Record) -> *const u64 {
        self.words[record.words.clone()].as_ptr().cast()
    }

    /// All the memory that a record uses.
    #[inline]
    pub fn accesses_of(&self, record: &Record) -> &'a [Access] {
        &self.accesses[record.accesses.clone()]
    }

    /// A view's extents and then its strides. Empty for all else.
    #[inline]
    pub fn geometry(&self, record: &Record, access: &Access) -> &'a [u64] {
        self.view_words(record, access, 0..2)
    }

    /// A view's edges, which are its extents unless it is writable tiles. Empty for all else.
    pub fn edges(&self, record: &Record, access: &Access) -> &'a [u64] {
        let row = if access.mode == Mode::Write { 2 } else { 0 };
        self.view_words(record, access, row..row + 1)
    }

    /// Some of the rows that follow a view's address, each of which has a word for each axis.
    #[inline]
    fn view_words(&self, record: &Record, access: &Access, rows: Range<usize>) -> &'a [u64] {
        let rank = usize::from(access.rank);
        if rank == 0 {
            return &[];
        }
        let first = record.words.start + access.word as usize + 1;
        let words = &self.words[first + rows.start * rank..first + rows.end * rank];
        // SAFETY: only a value's bytes can be padding, and these words are a view's.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
    }

    /// Some of its records.
    pub fn part(&self, records: Range<usize>) -> Self {
        Self {
            records: &self.records[records],
            dropped: &[],
            ..*self
        }
    }

    /// A transfer's loops, outermost first.
    #[inline]
    pub fn axes_of(&self, transfer: &Transfer) -> &'a [Axis] {
        &self.axes[transfer.axes.clone()]
    }
}

/// The storage behind a [`Batch`]. Clearing it keeps its capacity.
#[derive(Default)]
pub struct Recording {
    /// See [`Batch::records`].
    pub records: Vec<Record>,
    /// See [`Batch::words`].
    pub words: Vec<Word>,
    /// See [`Batch::accesses`].
    pub accesses: Vec<Access>,
    /// See [`Batch::axes`].
    pub axes: Vec<Axis>,
    /// See [`Batch::dropped`].
    pub dropped: Vec<AllocationId>,
}

impl Recording {
    /// All of its records.
    #[inline]
    pub fn batch(&self) -> Batch<'_> {
        Batch {
            records: &self.records,
            words: &self.words,
            accesses: &self.accesses,
            axes: &self.axes,
            dropped: &self.dropped,
        }
    }

    /// Adds a copy of a record of another batch.
    pub fn push_copy(&mut self, batch: Batch<'_>, record: &Record) {
        fn append<T: Copy>(to: &mut Vec<T>, from: &[T]) -> Range<usize> {
            to.extend_from_slice(from);
            to.len() - from.len()..to.len()
        }
        let mut copy = record.clone();
        copy.words = append(&mut self.words, &batch.words[record.words.clone()]);
        copy.accesses = append(&mut self.accesses, batch.accesses_of(record));
        if let Work::Fill(transfer) | Work::Copy(transfer) = &mut copy.work {
            transfer.axes = append(&mut self.axes, batch.axes_of(transfer));
        }
        self.records.push(copy);
    }

    /// Forgets everything.
    #[inline]
    pub fn clear(&mut self) {
        self.records.clear();
        self.words.clear();
        self.accesses.clear();
        self.axes.clear();
        self.dropped.clear();
    }
}
