//! A place in a span, and what every form of a kernel does there.

use std::marker::PhantomData;

use crate::cpu::sheet::{Slotted, deposit};
use crate::lang::body::Body;
use crate::lang::fault::Flow;
use crate::lang::value::V;
use crate::launch::kernel::{MAX_RANK, Sink, Span, SpanFn};

/// Where a span has got to, in registers.
pub struct Cursor<K> {
    pub item: [usize; MAX_RANK],
    /// The position of a row's item, less its last index.
    pub shift: usize,
    sink: Sink,
    kernel: PhantomData<K>,
}

impl<K: Body> Cursor<K> {
    const LAST: usize = K::RANK - 1;

    /// Calls `row` with each row's cursor and the end of its last index, until that returns `false`.
    #[inline(always)]
    pub fn for_each_row(span: &Span, mut row: impl FnMut(&mut Self, usize) -> bool) -> bool {
        let (first, count, sink) = (span.first, span.count, span.sink);
        let mut cursor = Self {
            item: first,
            shift: sink.position.wrapping_sub(first[Self::LAST]),
            sink,
            kernel: PhantomData,
        };
        for _ in 0..if K::RANK == 1 { 1 } else { span.rows } {
            if !row(&mut cursor, first[Self::LAST] + count) {
                return false;
            }
            cursor.item[Self::LAST] = first[Self::LAST];
            cursor.item[Self::LAST.saturating_sub(1)] += 1;
            cursor.shift = cursor.shift.wrapping_add(count);
        }
        true
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.item[Self::LAST].wrapping_add(self.shift)
    }

    /// Hands the sink the value of the item, or of the group of items, that is here.
    ///
    /// # Safety
    ///
    /// As for [`deposit`].
    #[inline(always)]
    pub unsafe fn deposit<E: Slotted>(&self, value: V<E, K::Out>, cx: &mut E) -> Flow<()> {
        if const { K::REDUCES } {
            // SAFETY: the caller's promise.
            unsafe { deposit::<E, K::Out, K::Reducer>(self.sink, self.position(), value, cx)? };
        }
        Ok(())
    }

    /// Runs the next `count` items with the scalar copy, and steps past them.
    ///
    /// # Safety
    ///
    /// As for a [`SpanFn`].
    #[inline(always)]
    pub unsafe fn fall_back(&mut self, count: usize, scalar: SpanFn, span: *mut Span) -> bool {
        #[cold]
        #[inline(never)]
        unsafe fn run(
            scalar: SpanFn,
            span: &mut Span,
            first: [usize; MAX_RANK],
            count: usize,
            position: usize,
        ) -> bool {
            let mut part = Span {
                first,
                count,
                rows: 1,
                sink: Sink {
                    position,
                    ..span.sink
                },
                failure: None,
                ..*span
            };
            // SAFETY: the part lies within the span.
            let done = unsafe { scalar(&mut part) };
            span.failure = part.failure;
            done
        }

        // SAFETY: the caller's promise.
        let done = unsafe { run(scalar, &mut *span, self.item, count, self.position()) };
        self.item[Self::LAST] += count;
        done
    }
}
