//! Runs a span in groups of lanes, with the scalar copy for what does not fit.

use super::Driver;
use super::cursor::Cursor;
use crate::cpu::lanes::{Lanes, Number};
use crate::cpu::sheet::Held;
use crate::cpu::simd::Simd;
use crate::lang::body::{Body, Item, Items};
use crate::lang::fault::Fault;
use crate::lang::reducer::{ACCUMULATORS, BLOCK};
use crate::lang::scalar::cold;
use crate::lang::team::Arena;
use crate::lang::value::Val;
use crate::launch::kernel::Span;

impl<K: Body, S: Simd> Items<Lanes<S, false>, K::Out> for Driver<K> {
    type Done = bool;

    #[inline(always)]
    fn each(self, cx: &mut Lanes<S, false>, item: impl Item<Lanes<S, false>, K::Out>) -> bool {
        // SAFETY: see `Driver`.
        unsafe {
            if cx.is_misled() {
                return (self.general)(&mut *self.span);
            }
            let span = self.span.read();
            Cursor::<K>::for_each_row(
                &span,
                #[inline(always)]
                |cursor, end| self.row_in_lanes(&span, cursor, end, &item),
            )
        }
    }
}

/// Why a run of groups ended.
enum Pause {
    /// Less than a group is left.
    Tail,
    /// The next group is for the scalar copy.
    Unusual,
    /// The cursor is at the item that failed.
    Failed(Fault),
}

impl<K: Body> Driver<K> {
    /// Whether each group must start at a multiple of the width.
    #[inline(always)]
    fn is_aligned(span: &Span) -> bool {
        K::RANK == 1 || K::REDUCES && span.sink.accumulate
    }

    /// Runs as many whole groups as it can.
    ///
    /// # Safety
    ///
    /// See `Driver`. For rank 1, and where the sink accumulates, the cursor's index is a multiple of
    /// the width; in the second case so is its position.
    #[inline(always)]
    unsafe fn groups<S: Simd>(
        span: &Span,
        cursor: &mut Cursor<K>,
        end: usize,
        item: &impl Item<Lanes<S, false>, K::Out>,
    ) -> Pause {
        let (last, mut failure) = (K::RANK - 1, None);
        if const { K::RANK == 1 } {
            // This changes nothing, but lets LLVM see that `i / 32` is uniform.
            cursor.item[last] &= !(S::WIDTH - 1);
        }
        let failure_at = &raw mut failure;
        // SAFETY: the caller's promise.
        let fresh = unsafe { Lanes::new(span.arguments, Arena::NONE, failure_at) }.caching_as(span);
        let holds = const { K::REDUCES && Held::<S, K::Out>::FITS } && span.sink.accumulate;
        let stop = end.saturating_sub(S::WIDTH - 1);
        // A group that can be run again may be overlapped by the next. So a long row goes on from an
        // aligned index after its first group, and any row's last group ends with it.
        let overlaps = !Self::is_aligned(span);
        let is_long = end - cursor.item[last] >= 4 * S::WIDTH;
        let alignment = if is_long { !(S::WIDTH - 1) } else { !0 };
        // Where the accumulators are held, each turn of this loop goes to the end of a block.
        while cursor.item[last] < stop {
            let start = cursor.position();
            let block_start = cursor.item[last].wrapping_sub(start % BLOCK);
            let (mut held, mut stop, mut unusual) = (Held::blank(), stop, false);
            if holds {
                // SAFETY: the caller's promise.
                held = unsafe { Held::load(span.sink, start, &mut { fresh }) };
                stop = stop.min(cursor.item[last].saturating_add(BLOCK - start % BLOCK));
            }
            while cursor.item[last] < stop {
                let (mut cx, mut index) = (fresh, cursor.item.__lift::<Lanes<S, false>>());
                // LLVM loses sight of the alignment across a reduction's two loops.
                let aligned = if const { K::RANK == 1 && K::REDUCES } {
                    !(S::WIDTH - 1)
                } else {
                    !0
                };
                index[last].__rep = Number::counting(cursor.item[last] & aligned);
                unusual = match item(&index, &mut cx) {
                    Ok(value) if holds => held
                        .add::<K::Reducer>(
                            cursor.item[last].wrapping_sub(block_start) < ACCUMULATORS,
                            &value,
                            &mut cx,
                        )
                        .is_err(),
                    // SAFETY: the caller's promise.
                    Ok(value) => unsafe { cursor.deposit(value, &mut cx) }.is_err(),
                    Err(_) => true,
                };
                if unusual {
                    break;
                }
                if cx.has_failed()
                    // SAFETY: nothing else has the failure now.
                    && let Some((lane, fault)) = unsafe { *failure_at }
                {
                    cursor.item[last] += lane;
                    return Pause::Failed(fault);
                }
                cursor.item[last] += S::WIDTH;
                if overlaps && cx.is_clean() {
                    if cursor.item[last] < stop {
                        cursor.item[last] &= alignment;
                    } else if cursor.item[last] < end {
                        cold();
                        cursor.item[last] = end - S::WIDTH;
                    }
                }
            }
            if holds {
                // SAFETY: as for the load.
                unsafe { held.store(span.sink, start, cursor.position(), &mut { fresh }) };
            }
            if unusual {
                return Pause::Unusual;
            } else if !holds {
                break;
            }
        }
        Pause::Tail
    }

    /// Runs a row in groups, and what is left over with the scalar copy.
    ///
    /// # Safety
    ///
    /// See `Driver`.
    #[inline(always)]
    unsafe fn row_in_lanes<S: Simd>(
        &self,
        span: &Span,
        cursor: &mut Cursor<K>,
        end: usize,
        item: &impl Item<Lanes<S, false>, K::Out>,
    ) -> bool {
        let (last, accumulates) = (K::RANK - 1, K::REDUCES && span.sink.accumulate);
        while cursor.item[last] < end {
            let misalignment = if Self::is_aligned(span) {
                cursor.item[last].wrapping_neg() % S::WIDTH
            } else {
                0
            };
            let leftover = if accumulates && !cursor.shift.is_multiple_of(ACCUMULATORS) {
                usize::MAX
            } else if misalignment != 0 {
                misalignment
            } else {
                // SAFETY: the alignment has just been checked.
                match unsafe { Self::groups(span, cursor, end, item) } {
                    Pause::Tail if cursor.item[last] == end => break,
                    Pause::Tail | Pause::Unusual => S::WIDTH,
                    Pause::Failed(fault) => {
                        // SAFETY: see `Driver`.
                        unsafe { (*self.span).failure = Some((cursor.item, fault)) };
                        return false;
                    }
                }
            };
            // SAFETY: these items lie within the span.
            if !unsafe {
                cursor.fall_back(
                    leftover.min(end - cursor.item[last]),
                    self.scalar,
                    self.span,
                )
            } {
                return false;
            }
        }
        true
    }
}
