//! Calls compiled routines, and hands what they give up on to the `Scalar` executor.

use std::mem::MaybeUninit;
use std::sync::Arc;

use isotach_compiler::{Axes, Outcome, Routine, parameters};

use super::Copies;
use crate::cpu::memory::Arena;
use crate::launch::kernel::{Kernel, Sink, Slot, Span};

/// The kernels that one is fused of, each with the first word of its own argument block.
pub type Members = Arc<[(&'static Kernel, usize)]>;

/// One way to run a kernel's spans.
#[derive(Clone)]
pub struct Code {
    pub(super) kernel: &'static Kernel,
    pub(super) routine: Option<Arc<Routine>>,
    /// In place of that, a routine that needs its atomics to itself.
    pub(super) on_copies: Option<(Arc<Routine>, Arc<Copies>)>,
    /// Those of a fused kernel. Its own kernel is the last of them.
    pub(super) members: Option<Members>,
    /// The order of a span's axes.
    pub(super) axes: Axes,
    /// Whether it is faster on spans of several whole rows.
    pub is_jammed: bool,
}

impl Code {
    /// A kernel's scalar copy.
    pub fn scalar(kernel: &'static Kernel) -> Self {
        Self {
            kernel,
            routine: None,
            on_copies: None,
            members: None,
            axes: Axes::default(),
            is_jammed: false,
        }
    }

    /// Runs a span with the `Scalar` executor. The members of a fused kernel take turns at each item.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn run_scalar(&self, span: &mut Span) -> bool {
        if self.members.is_none() && self.axes == Axes::default() {
            // SAFETY: as the caller promises.
            return unsafe { (self.kernel.scalar)(span) };
        }
        let alone = [(self.kernel, 0)];
        let members = self.members.as_deref().unwrap_or(&alone);
        for position in 0..span.rows * span.count {
            for (member, &(kernel, first_word)) in members.iter().enumerate() {
                let mut item = Span {
                    arguments: span.arguments.wrapping_add(first_word),
                    ..span.part(kernel.rank, position, [1, 1])
                };
                item.first = self.axes.restore(item.first);
                // SAFETY: the item is one of the span's, and those words are this member's block.
                if !unsafe { (kernel.scalar)(&mut item) } {
                    (span.failure, span.failed_member) = (item.failure, member);
                    return false;
                }
            }
        }
        true
    }

    /// Runs a span as a [`SpanFn`](crate::launch::kernel::SpanFn) does.
    ///
    /// # Safety
    ///
    /// As for one of those.
    #[inline(always)]
    pub unsafe fn run(&self, span: &mut Span, frame: &mut Arena) -> bool {
        let mut outcome = Outcome::GaveUp(0);
        if let Some(routine) = &self.routine
            && let Ok(frame) = frame.reserve(routine.frame_bytes())
        {
            // SAFETY: the frame is this thread's and large enough, and the span is valid for the routine's kernel.
            outcome = unsafe { routine.call(frame, span.arguments, &span.parameters()) };
        }
        // SAFETY: the span is valid, and the outcome says how far it has got.
        matches!(outcome, Outcome::Done) || unsafe { self.finish(span, outcome, frame) }
    }

    /// # Safety
    ///
    /// As for [`Self::run`], which has got this far with the span.
    #[inline(never)]
    unsafe fn finish(&self, span: &mut Span, mut outcome: Outcome, frame: &mut Arena) -> bool {
        if let Some((routine, copies)) = &self.on_copies {
            // SAFETY: as the caller promises. Such code has no other routine, so nothing has run yet.
            outcome = unsafe { copies.run(routine, span.arguments, &span.parameters(), frame) };
        }
        let (Span { count, rows, .. }, rank) = (*span, self.kernel.rank);
        let mut position = match outcome {
            Outcome::Done => return true,
            Outcome::GaveUp(position) => position,
            Outcome::Failed(position, fault) => {
                let item = span.part(rank, position, [1, 1]).first;
                span.failure = Some((self.axes.restore(item), fault));
                return false;
            }
        };
        // The rest of one row, and then the whole rows after it.
        while position < rows * count {
            let (row, column) = (position / count, position % count);
            let rows = if column == 0 { rows - row } else { 1 };
            let mut rest = span.part(rank, position, [rows, count - column]);
            // SAFETY: those items lie within the span, and may run again if they have begun.
            if !unsafe { self.run_scalar(&mut rest) } {
                (span.failure, span.failed_member) = (rest.failure, rest.failed_member);
                return false;
            }
            position += rest.rows * rest.count;
        }
        true
    }
}

impl Span {
    /// What a routine is given to run it.
    #[inline(always)]
    fn parameters(&self) -> [usize; parameters::TOTAL] {
        use parameters::*;
        const {
            assert!(matches!(
                [
                    FIRST,
                    COUNT,
                    ROWS,
                    SHEET,
                    POSITION,
                    ACCUMULATORS,
                    SCRATCH,
                    SCRATCH_BYTES
                ],
                [0, 4, 5, 6, 7, 8, 9, 10]
            ))
        };

        let Span {
            first: [i, j, k, l],
            count,
            rows,
            sink,
            scratch,
            ..
        } = *self;
        let (sheet, start) = (sink.sheet as usize, scratch as *mut u8 as usize);
        [
            i,
            j,
            k,
            l,
            count,
            rows,
            sheet,
            sink.position,
            sink.accumulators,
            start,
            scratch.len(),
        ]
    }

    /// So many rows and columns of it, from a position on.
    fn part(&self, rank: usize, position: usize, [rows, count]: [usize; 2]) -> Self {
        let mut first = self.first;
        first[rank - 1] += position % self.count;
        first[rank.saturating_sub(2)] += position / self.count;
        let sink = Sink {
            position: self.sink.position + position,
            ..self.sink
        };
        Self {
            first,
            rows,
            count,
            sink,
            ..*self
        }
    }
}

/// A frame that is small enough for the stack.
#[repr(align(64))]
struct SmallFrame(MaybeUninit<[u8; 3 << 10]>);

/// The routines that do the work of a [`Reduction`](crate::launch::kernel::Reduction)'s `join` and `finish`.
pub struct Joins {
    join: Routine,
    finish: Routine,
}

impl Joins {
    /// Unless they need much room.
    pub fn new(join: Routine, finish: Routine) -> Option<Self> {
        (join.frame_bytes().max(finish.frame_bytes()) <= size_of::<SmallFrame>())
            .then_some(Self { join, finish })
    }

    /// # Safety
    ///
    /// The parameters are what the routine, which is one of these, takes.
    #[inline(always)]
    unsafe fn call(routine: &Routine, [a, b, c, d, e, f]: [usize; 6]) {
        let mut frame = SmallFrame(MaybeUninit::uninit());
        // SAFETY: `new` has seen that the frame is large enough, and these routines read no arguments.
        unsafe {
            routine.call(
                frame.0.as_mut_ptr().cast(),
                std::ptr::null(),
                &[a, b, c, d, e, f, 0, 0, 0, 0, 0],
            )
        };
    }

    /// # Safety
    ///
    /// As for a reduction's `join`.
    #[inline]
    pub unsafe fn join(&self, into: Slot, from: Slot, count: usize, pairs: usize) {
        // SAFETY: the slots are filled, in sheets of the reducer's type.
        unsafe {
            Self::call(
                &self.join,
                [
                    into.sheet as usize,
                    into.index,
                    from.sheet as usize,
                    from.index,
                    count,
                    pairs,
                ],
            )
        }
    }

    /// # Safety
    ///
    /// As for a reduction's `finish`.
    #[inline]
    pub unsafe fn finish(&self, sheet: *mut u8, filled: usize, result: *mut u8) {
        // SAFETY: the slots are filled, and the result has room for the reducer's type.
        unsafe {
            Self::call(
                &self.finish,
                [sheet as usize, filled, result as usize, 0, 0, 0],
            )
        }
    }
}
