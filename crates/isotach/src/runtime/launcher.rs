//! What a kernel's launcher calls.

use std::panic::Location;

use super::device::{Device, Owner};
use super::invalid;
use super::packer::Packer;
use super::range::IntoRange;
use super::recorder::Recorder;
use super::shape::product;
use super::stream::Stream;
use super::value::Value;
use super::window::Place;
use crate::lang::Element;
use crate::launch::error::{Error, Result};
use crate::launch::kernel::{Kernel, MAX_RANK};
use crate::launch::kernels::Kernels;
use crate::launch::record::{Dispatch, Mode, Work};

/// A launch that is being recorded. It holds its device's lock, so that its arguments go straight
/// into the batch.
pub struct Launch<'s> {
    packer: Packer<'s>,
    device: &'s Device,
    dispatch: Dispatch,
}

impl<'s> Launch<'s> {
    /// Begins a launch.
    #[inline(always)]
    #[track_caller]
    pub fn new<const N: usize>(
        stream: &'s Stream,
        kernel: &'static Kernel,
        range: impl IntoRange<N>,
    ) -> Self {
        const { assert!(N >= 1 && N <= MAX_RANK, "a kernel has one to four indices") };
        let (mut start, mut extent) = ([0; MAX_RANK], [1; MAX_RANK]);
        for (axis, range) in range.into_axes().into_iter().enumerate() {
            (start[axis], extent[axis]) = (range.start, range.len());
        }
        let device = stream.device();
        let (mut queue, mut problem) = device.shared().lock_anyway();
        let items = product(&extent[..N]).unwrap_or_else(|| {
            problem = Some(too_many(&extent[..N]));
            0
        });
        let (id, is_new, is_bulky) = identify(queue.kernels(), kernel, &mut problem);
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
                is_bulky,
            },
        }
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
    /// The range has the kernel's rank. The arguments are the kernel's, with its types, packed in
    /// order and with the same true `Use` at every launch, and all are still borrowed.
    #[inline(always)]
    pub unsafe fn run(mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue() }
    }

    /// Queues a kernel that reduces.
    ///
    /// # Safety
    ///
    /// As for [`Launch::run`], and `T` is the reduction's type.
    #[inline(always)]
    pub unsafe fn reduce<T: Element>(mut self) -> Result<Value<T>> {
        // SAFETY: the caller's promise. The launch writes a `T` to its result.
        unsafe {
            self.queue_reduction(size_of::<T>())
                .map(|owner| Value::new(owner, 0))
        }
    }

    unsafe fn queue(&mut self) -> Result<()> {
        self.check()?;
        if self.dispatch.items == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.packer.recorder.queue(Work::Launch(self.dispatch)) }
    }

    unsafe fn queue_reduction(&mut self, size: usize) -> Result<Owner> {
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
        Ok(Owner::new(self.device, (allocation, memory)))
    }

    /// Reports the first problem, or keeps the names that a first launch has learnt.
    #[inline(always)]
    fn check(&mut self) -> Result<()> {
        if let Some(problem) = &self.packer.problem {
            return Err(self.refusal(problem));
        }
        if self.packer.names.is_some() {
            let kernels = self.packer.recorder.queue.kernels();
            kernels.entry(self.dispatch.id).arguments = self.packer.names.take();
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, problem: &Error) -> Error {
        let (name, caller) = (self.dispatch.kernel.name, self.packer.recorder.caller);
        let (file, line) = (caller.file(), caller.line());
        let message = format!("cannot launch kernel `{name}` at {file}:{line}: {problem}");
        Error::new(problem.kind(), message)
    }
}

/// A kernel's number, whether its arguments' names are still to be learnt, and whether it is bulky.
fn identify(
    kernels: &mut Kernels,
    kernel: &'static Kernel,
    problem: &mut Option<Error>,
) -> (usize, bool, bool) {
    let id = kernels.id(kernel);
    let known = kernels.entry(id);
    if let Some(refusal) = &known.refusal {
        *problem = Some(refusal.clone());
    }
    (id, known.arguments.is_none(), known.is_bulky)
}

#[cold]
fn too_many(extents: &[usize]) -> Error {
    invalid(format!(
        "a range of {extents:?} has more than 2⁶⁴ − 1 items"
    ))
}
