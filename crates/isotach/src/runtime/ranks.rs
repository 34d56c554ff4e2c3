//! What `isotach-mpi` needs of the library: reductions that span processes.

use std::any::TypeId;
use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::invalid;
use crate::cpu::partial::Partial;
use crate::host::on_host;
use crate::lang::fault::Fault;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::Kernel;

/// Makes one message of two, of which the first is from the lower ranks.
pub type Merge<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<Vec<u8>>;

/// The processes whose launches, in order, make one reduction.
///
/// # Safety
///
/// `fold` hands on only messages that a `fold` with the same `kind` was given or merged.
pub unsafe trait Ranks {
    /// The items of the lower ranks' launches, given those of this one's.
    fn items_before(&self, items: usize) -> Result<usize>;

    /// Merges all ranks' messages, always neighbours with neighbours, and gives each the result.
    fn fold(&self, kind: u64, message: Vec<u8>, merge: Merge<'_>) -> Result<Vec<u8>>;
}

thread_local! {
    /// Set only while the `spanning` that was lent it is running.
    static RANKS: Cell<Option<*const dyn Ranks>> = const { Cell::new(None) };
}

/// Puts back, when dropped, the ranks that reductions spanned before it.
pub(super) struct Span(Option<*const dyn Ranks>);

impl Span {
    /// Keeps reductions to this process.
    pub fn none() -> Self {
        Self(RANKS.take())
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        RANKS.set(self.0);
    }
}

/// Runs `work`, in which each reduction that this thread launches spans `ranks`.
pub fn spanning<T>(ranks: &dyn Ranks, work: impl FnOnce() -> T) -> T {
    // SAFETY: only the lifetime changes, and the pointer is taken away before the borrow ends.
    let ranks = unsafe { std::mem::transmute::<&dyn Ranks, *const dyn Ranks>(ranks) };
    let _span = Span(RANKS.replace(Some(ranks)));
    work()
}

/// Whether a launch of a kernel now would be a reduction that spans ranks.
pub(super) fn span(kernel: &Kernel) -> bool {
    kernel.reduction.is_some() && RANKS.get().is_some()
}

/// The ranks that a reduction launched now would span. They last until that launch returns.
#[inline]
pub(super) fn current() -> Option<*const dyn Ranks> {
    RANKS.get()
}

/// Joins this rank's share with the others', and writes the result.
///
/// # Safety
///
/// `slots` are what `kernel` left of `positions`. `element` is its type, for which `result` has room.
pub(super) unsafe fn join(
    ranks: &dyn Ranks,
    (kernel, element): (&Kernel, TypeId),
    (positions, slots): (Range<usize>, &[u8]),
    result: *mut u8,
) -> Result<()> {
    let reduction = kernel.reduction.as_ref().expect("it has left a share");
    let failed = |fault: Fault| {
        let (name, why) = (kernel.name, fault.describe(None));
        let message = format!("kernel `{name}` failed in its reducer, between ranks: {why}");
        Error::new(ErrorKind::Assertion, message)
    };
    let mut kind = DefaultHasher::new();
    (kernel.name, element, reduction.size).hash(&mut kind);

    let mut partial = Partial::new(reduction)?;
    let mut merge = |left: &[u8], right: &[u8]| {
        let ((low, left), (high, right)) = (decode(left), decode(right));
        if low.end != high.start {
            return Err(invalid(format!(
                "the ranks disagree on where their parts of kernel `{}` meet: at {} or at {}",
                kernel.name, low.end, high.start
            )));
        }
        // SAFETY: messages of this kind are shares of this type.
        let append = || unsafe {
            partial.append(low.clone(), left)?;
            partial.append(high.clone(), right)
        };
        on_host(append).map_err(failed)?;
        Ok(encode(low.start..high.end, &partial.take()))
    };
    let whole = ranks.fold(kind.finish(), encode(positions, slots), &mut merge)?;
    let (positions, slots) = decode(&whole);
    assert_eq!(positions.start, 0, "no items come before the first rank's");
    // SAFETY: as above, and as the caller promises.
    let finish = || unsafe {
        partial.append(positions, slots)?;
        partial.finish(result)
    };
    on_host(finish).map_err(failed)
}

fn encode(positions: Range<usize>, slots: &[u8]) -> Vec<u8> {
    let ends = [positions.start, positions.end].map(usize::to_le_bytes);
    [ends.as_flattened(), slots].concat()
}

fn decode(message: &[u8]) -> (Range<usize>, &[u8]) {
    let (ends, slots) = message.split_at(16);
    let [start, end] = [0, 1].map(|k| usize::from_le_bytes(ends.as_chunks().0[k]));
    (start..end, slots)
}
