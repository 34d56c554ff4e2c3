//! What the queue does for launches whose [range](crate::lang::range) is not a dense box.

use super::backend::{Backend, Memory};
use super::error::Result;
use super::kernel::MAX_RANK;
use super::record::{Batch, Dispatch, Record};
use crate::lang::range::{ItemSet, RangeKind};
use crate::lang::scalar::Scalar;
use crate::lang::team::Arena;
use crate::lang::value::Val;

impl Dispatch {
    /// Whether a value on the device says how many items it has.
    ///
    /// Its own `items` are then only a guess, from above. A CPU reads the value when the launch's turn
    /// comes. A GPU makes room for the guess, and says if that was [too little](super::backend::Reason::TooMany).
    #[inline]
    pub fn is_counted(&self) -> bool {
        self.kernel.range == RangeKind::Counted
    }

    /// The same launch of rank 1, with so many items.
    pub fn with_items(mut self, items: usize) -> Self {
        (self.extent[0], self.items) = (items, items);
        self
    }
}

/// The items of a counted launch.
///
/// # Safety
///
/// Its device shares the host's memory, and the records before it that make values have ended.
pub unsafe fn count(batch: &Batch, record: &Record) -> usize {
    // SAFETY: its first word is the address of a `Value<usize>`, which has been made.
    unsafe { *std::ptr::with_exposed_provenance(*batch.arguments(record) as usize) }
}

/// The item at a position of a launch.
///
/// # Safety
///
/// The record is that launch, on this back end, which has run the item there.
pub unsafe fn item_at(
    (batch, record, launch): (&Batch, &Record, &Dispatch),
    position: [usize; MAX_RANK],
    backend: &mut dyn Backend,
) -> Result<[usize; MAX_RANK]> {
    let (kernel, arguments) = (launch.kernel, batch.arguments(record));
    match kernel.range {
        RangeKind::Dense | RangeKind::Counted => Ok(position),
        RangeKind::List | RangeKind::WideList => {
            let (list, mut bytes) = (&batch.accesses_of(record)[0], [0; 8]);
            // SAFETY: the first word is the list's address. The list has this position, and never changes.
            unsafe {
                let from = Memory {
                    handle: list.handle,
                    address: *arguments + (position[0] * list.element) as u64,
                };
                backend.read(from, bytes.as_mut_ptr(), list.element)?;
            }
            Ok([usize::from_le_bytes(bytes), 0, 0, 0])
        }
        RangeKind::EvenColour | RangeKind::OddColour | RangeKind::FlatColour => {
            let mut cx = Scalar::new(arguments, Arena::NONE);
            // SAFETY: the block starts with a colour's words, which are all that is read.
            let item = unsafe {
                let set = ItemSet::unpack(kernel.range, kernel.rank, false, &mut cx);
                set.find(position.__lift())
            };
            Ok(item.map_or(position, |item| item.__rep.map(|index| index.__rep)))
        }
    }
}
