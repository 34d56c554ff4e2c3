//! What a kernel's launcher calls.

use std::ops::Range;
use std::panic::Location;

use super::Element;
use super::device::{Device, Owner};
use super::invalid;
use super::packer::Packer;
use super::range::IntoRange;
use super::recorder::Recorder;
use super::shape::product;
use super::stream::Stream;
use super::value::Value;
use crate::launch::error::{Error, Result};
use crate::launch::kernel::{Kernel, MAX_RANK};
use crate::launch::record::{Access, Dispatch, Mode, Use, Work};

/// A launch that is being recorded. It holds its device's lock, so that its arguments go straight
/// into the batch.
pub struct Launch<'s> {
    packer: Packer<'s>,
    device: &'s Device,
    dispatch: Dispatch,
}

impl<'s> Launch<'s> {
    /// Begins a launch.
    #[inline]
    #[track_caller]
    pub fn new<const N: usize>(
        stream: &'s Stream,
        kernel: &'static Kernel,
        range: impl IntoRange<N>,
    ) -> Self {
        const { assert!(N >= 1 && N <= MAX_RANK, "a kernel has one to four indices") };
        Self::over(stream, kernel, &range.into_axes())
    }

    #[track_caller]
    fn over(stream: &'s Stream, kernel: &'static Kernel, axes: &[Range<usize>]) -> Self {
        let device = stream.device();
        let (mut queue, mut problem) = device.shared().lock_anyway();
        let id = queue.kernels().id(kernel);
        let known = queue.kernels().entry(id);
        let names = known.arguments.is_none().then(Vec::new);
        if let Some(refusal) = &known.refusal {
            problem = Some(refusal.clone());
        }
        let (mut start, mut extent) = ([0; MAX_RANK], [1; MAX_RANK]);
        for (axis, range) in axes.iter().enumerate() {
            (start[axis], extent[axis]) = (range.start, range.len());
        }
        let items = product(&extent).unwrap_or_else(|| {
            problem = Some(invalid(format!(
                "the range {axes:?} has more than 2⁶⁴ − 1 items"
            )));
            0
        });
        let recorder = Recorder::new(device.shared(), queue, stream.id(), Location::caller());
        let mut packer = Packer::new(recorder, kernel.has_team);
        (packer.problem, packer.names) = (problem, names);
        let dispatch = Dispatch {
            kernel,
            id,
            start,
            extent,
            items,
            result: 0,
        };
        Self {
            packer,
            device,
            dispatch,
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
    /// order and with the same true [`Use`] at every launch, and all are still borrowed.
    #[inline]
    pub unsafe fn run(mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue() }
    }

    /// Queues a kernel that reduces.
    ///
    /// # Safety
    ///
    /// As for [`Launch::run`], and `T` is the reduction's type.
    #[inline]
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
        recorder.queue.recording().accesses.push(Access {
            allocation,
            word: u32::MAX,
            handle: memory.handle,
            offset: 0,
            bytes: size,
            element: size,
            rank: 0,
            mode: Mode::Write,
            usage: Use::Anywhere,
            strided: false,
        });
        self.dispatch.result = memory.address;
        // SAFETY: the caller's promise, and the result is the last access.
        let outcome = unsafe { recorder.queue(Work::Launch(self.dispatch)) };
        // An `Owner` would lock the device again as it was dropped.
        outcome.inspect_err(|_| recorder.queue.release(allocation))?;
        Ok(Owner::new(self.device, (allocation, memory)))
    }

    /// Reports the first problem, or keeps the names that a first launch has learnt.
    #[inline]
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
