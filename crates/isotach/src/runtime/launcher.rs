//! What a kernel's launcher calls.

use std::any::TypeId;
use std::num::NonZeroUsize;
use std::panic::Location;

use super::device::{Device, Owner};
use super::invalid;
use super::packer::Packer;
use super::range::IntoRange;
use super::ranks::{self, Ranks};
use super::recorder::Recorder;
use super::shape::product;
use super::stream::Stream;
use super::value::Value;
use super::window::Place;
use crate::lang::Element;
use crate::lang::range::RangeKind;
use crate::launch::backend::Memory;
use crate::launch::error::{Error, Result};
use crate::launch::kernel::{Kernel, MAX_RANK};
use crate::launch::kernels::Kernels;
use crate::launch::record::{AllocationId, Dispatch, Mode, Use, Word, Work};
use crate::launch::share;

/// The bounds on the items that a counted launch is guessed to have at most.
const LEAST_GUESS: usize = 1 << 14;
const MOST_GUESS: usize = 1 << 30;

/// A launch that is being recorded. It holds its device's lock, so that its arguments go straight
/// into the batch.
pub struct Launch<'s> {
    packer: Packer<'s>,
    device: &'s Device,
    dispatch: Dispatch,
}

impl<'s> Launch<'s> {
    /// Begins a launch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn new<const N: usize>(
        stream: &'s Stream,
        kernel: &'static Kernel,
        range: &impl IntoRange<N>,
    ) -> Self {
        const { assert!(N >= 1 && N <= MAX_RANK, "a kernel has one to four indices") };
        let (mut start, mut extent) = ([0; MAX_RANK], [1; MAX_RANK]);
        let (positions, device) = (range.positions(stream, kernel), stream.device());
        let (mut queue, mut problem) = device.shared().lock_anyway();
        match positions {
            Ok(positions) => {
                for (axis, range) in positions.into_iter().enumerate() {
                    (start[axis], extent[axis]) = (range.start, range.len());
                }
            }
            Err(error) => problem = Some(error),
        }
        let items = product(&extent[..N]).unwrap_or_else(|| {
            problem = Some(too_many(&extent[..N]));
            0
        });
        let (id, is_new, stack_mib) = identify(queue.kernels(), kernel, &mut problem);
        let recorder = Recorder::new(device.shared(), queue, stream.id(), Location::caller());
        // Built last and inlined, since a copy of it would cost as much as the rest of this.
        Self {
            packer: Packer::new(recorder, kernel.has_team, is_new, problem),
            device,
            dispatch: Dispatch {
                kernel,
                id,
                start,
                extent,
                items,
                result: 0,
                stack_mib,
                share_end: None,
            },
        }
    }

    /// Adds the words of its range, before any argument.
    #[inline]
    pub fn pack_range<const N: usize>(&mut self, range: &impl IntoRange<N>) {
        range.pack(self.dispatch.kernel, &mut self.packer);
    }

    /// Where its arguments go.
    #[inline]
    pub fn packer(&mut self) -> &mut Packer<'s> {
        &mut self.packer
    }

    /// Queues a kernel that reduces nothing.
    ///
    /// # Safety
    ///
    /// The kernel is the one for the range, which has been packed. The arguments are the kernel's, with its types, packed in
    /// order and with the same true `Use` at every launch, and all are still borrowed. The launch
    /// is then only dropped; to take it by value here would copy it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn run(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue() }
    }

    /// Queues a kernel that reduces.
    ///
    /// # Safety
    ///
    /// As for [`Launch::run`], and `T` is the reduction's type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn reduce<T: Element>(&mut self) -> Result<Value<T>> {
        // SAFETY: the caller's promise. The launch writes a `T` to its result.
        unsafe {
            let result = match ranks::current() {
                None => self.queue_reduction(size_of::<T>()),
                Some(ranks) => self.reduce_across(&*ranks, TypeId::of::<T>()),
            };
            result.map(|result| Value::new(Owner::new(self.device, result), 0))
        }
    }

    unsafe fn queue(&mut self) -> Result<()> {
        self.check()?;
        if self.dispatch.items == 0 {
            self.packer.recorder.pass_over(Work::Launch(self.dispatch));
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.packer.recorder.queue(Work::Launch(self.dispatch)) }
    }

    unsafe fn queue_reduction(&mut self, size: usize) -> Result<(AllocationId, Memory)> {
        self.check()?;
        let recorder = &mut self.packer.recorder;
        let (allocation, memory) = recorder.queue.allocate_value(size, true)?;
        let result = Place {
            device: Some(recorder.device),
            allocation,
            memory,
            offset: 0,
        };
        recorder
            .queue
            .recording()
            .accesses
            .push(result.access(Mode::Write, size, size));
        self.dispatch.result = memory.address;
        // SAFETY: the caller's promise, and the result is the last access.
        let outcome = unsafe { recorder.queue(Work::Launch(self.dispatch)) };
        // An `Owner` would lock the device again as it was dropped.
        outcome.inspect_err(|_| recorder.queue.release(allocation))?;
        Ok((allocation, memory))
    }

    /// Runs this rank's share of a reduction, and makes a value of all the ranks' shares.
    #[cold]
    unsafe fn reduce_across(
        &mut self,
        ranks: &dyn Ranks,
        element: TypeId,
    ) -> Result<(AllocationId, Memory)> {
        self.check()?;
        let Dispatch { kernel, items, .. } = self.dispatch;
        let reduction = kernel.reduction.as_ref().expect("the kernel reduces");
        let first = ranks.items_before(items)?;
        let end = first.checked_add(items);
        let end = end.ok_or_else(|| too_many(&[first, items]))?;
        // With no items it is an ordinary launch, whose identity goes unread.
        self.dispatch.share_end = NonZeroUsize::new(end).filter(|_| items > 0);
        let (size, bytes) = (
            reduction.size,
            share::slots(first..end) * (reduction.slot_bytes)(),
        );
        let (mut slots, mut total) = (vec![0; bytes], vec![Word::uninit(); size.div_ceil(8)]);
        // SAFETY: the caller's promise. The launch leaves these slots, and the join a whole value.
        unsafe {
            let (allocation, memory) = self.queue_reduction(bytes.max(size))?;
            let Recorder { queue, stream, .. } = &mut self.packer.recorder;
            let made = queue.wait_for_value(allocation);
            let read = made.and_then(|()| queue.read(memory, slots.as_mut_ptr(), bytes));
            queue.release(allocation);
            read?;
            let total = total.as_mut_ptr().cast();
            ranks::join(ranks, (kernel, element), (first..end, &slots), total)?;
            let value = queue.allocate_value(size, false)?;
            let written = queue.write(*stream, value, total, size);
            written.inspect_err(|_| queue.release(value.0))?;
            Ok(value)
        }
    }

    /// Reports the first problem, or keeps the names that a first launch has learnt.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check(&mut self) -> Result<()> {
        if let Some(problem) = &self.packer.problem {
            return Err(self.refusal(problem));
        }
        if self.packer.names.is_some() {
            let kernels = self.packer.recorder.queue.kernels();
            kernels.entry(self.dispatch.id).arguments = self.packer.names.take();
        }
        if self.dispatch.kernel.range != RangeKind::Dense {
            self.leave_the_box();
        }
        Ok(())
    }

    /// Takes back what its arguments' uses say of a dense box, and guesses a counted launch's items.
    #[inline(never)]
    fn leave_the_box(&mut self) {
        let (recorder, mut longest) = (&mut self.packer.recorder, LEAST_GUESS);
        for access in recorder.accesses() {
            longest = longest.max(access.bytes / access.element.max(1));
            if access.usage == Use::Own {
                access.usage = match access.rank {
                    0 => Use::Anywhere,
                    _ => Use::Rowwise,
                };
            }
        }
        let Dispatch { kernel, id, .. } = self.dispatch;
        if self.dispatch.is_counted() && !ranks::span(kernel) {
            // A team has many elements, and some devices start a group even for one that is not there.
            let guess = if kernel.has_team {
                LEAST_GUESS
            } else {
                longest
            };
            let seen = recorder.queue.kernels().entry(id).most_items;
            self.dispatch = self.dispatch.with_items(guess.max(seen).min(MOST_GUESS));
        }
    }

    #[cold]
    fn refusal(&self, problem: &Error) -> Error {
        let (name, caller) = (self.dispatch.kernel.name, self.packer.recorder.caller);
        let (file, line) = (caller.file(), caller.line());
        let message = format!("cannot launch kernel `{name}` at {file}:{line}: {problem}");
        Error::new(problem.kind(), message)
    }
}

/// A kernel's number, whether its arguments' names are still to be learnt, and the stack that it needs.
#[cfg_attr(not(debug_assertions), inline(always))]
fn identify(
    kernels: &mut Kernels,
    kernel: &'static Kernel,
    problem: &mut Option<Error>,
) -> (usize, bool, u32) {
    let id = kernels.id(kernel);
    let known = kernels.entry(id);
    if let Some(refusal) = &known.refusal {
        *problem = Some(refusal.clone());
    }
    (id, known.arguments.is_none(), known.stack_mib)
}

#[cold]
fn too_many(extents: &[usize]) -> Error {
    invalid(format!(
        "a range of {extents:?} has more than 2⁶⁴ − 1 items"
    ))
}
