//! Compiles a kernel's twin into functions that run a [`Span`] of items.

use std::marker::PhantomData;

use super::lanes::{Lanes, Number};
use super::sheet::{self, Held, Slotted, deposit};
use super::simd::{Avx2, Avx512, Baseline, Simd};
use crate::lang::body::{Body, Items};
use crate::lang::fault::{Fault, Flow};
use crate::lang::reducer::{ACCUMULATORS, BLOCK};
use crate::lang::scalar::Scalar;
use crate::lang::team::Arena;
use crate::lang::value::{V, Val};
use crate::launch::kernel::{CpuCode, JoinFn, Kernel, MAX_RANK, Reduction, Sink, Span, SpanFn};

/// A kernel's body, as the runtime takes it.
pub trait Compiled: Body {
    /// Its description.
    const KERNEL: &'static Kernel;
}

impl<K: Body> Compiled for K {
    const KERNEL: &'static Kernel = &Kernel {
        name: K::NAME,
        rank: K::RANK,
        has_team: K::TEAM,
        // AVX-512 adds nothing to scalar code.
        cpu: [
            code::<K, Baseline, Baseline>(),
            code::<K, Avx2, Avx2>(),
            code::<K, Avx512, Avx2>(),
        ],
        reduction: if K::REDUCES {
            Some(Reduction {
                size: size_of::<K::Out>(),
                join: [
                    join::<K, Baseline>(),
                    join::<K, Avx2>(),
                    join::<K, Avx512>(),
                ],
                copy: sheet::copy::<K::Out>,
                finish: sheet::finish::<K::Out, K::Reducer>,
            })
        } else {
            None
        },
        trace: crate::ir::trace::<K>,
    };
}

/// Only the functions that this returns are compiled. Unoptimised lanes are far slower than the
/// scalar copy, so debug builds have none.
const fn code<K: Body, S: Simd, Narrow: Simd>() -> CpuCode {
    if !K::OPTIMISED {
        return CpuCode {
            scalar: scalar::<K, Baseline>,
            lanes: None,
            team_lanes: None,
        };
    }
    CpuCode {
        scalar: scalar::<K, Narrow>,
        lanes: if K::SCRATCH {
            None
        } else {
            Some(lanes::<K, S, Narrow>)
        },
        team_lanes: if K::TEAM {
            Some(team_lanes::<K, S, Narrow>)
        } else {
            None
        },
    }
}

const fn join<K: Body, S: Simd>() -> JoinFn {
    // In lanes, a large array would overflow a small stack.
    if K::OPTIMISED && size_of::<K::Out>() <= 4096 {
        sheet::join_lanes::<S, K::Out, K::Reducer>
    } else {
        sheet::join_scalar::<K::Out, K::Reducer>
    }
}

/// Where a span has got to, in registers.
struct Cursor<K> {
    item: [usize; MAX_RANK],
    /// The position of a row's item, less its last index.
    shift: usize,
    sink: Sink,
    kernel: PhantomData<K>,
}

impl<K: Body> Cursor<K> {
    const LAST: usize = K::RANK - 1;

    /// Calls `row` with each row's cursor and the end of its last index, until that returns `false`.
    #[inline(always)]
    fn for_each_row(span: &Span, mut row: impl FnMut(&mut Self, usize) -> bool) -> bool {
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
    fn position(&self) -> usize {
        self.item[Self::LAST].wrapping_add(self.shift)
    }

    /// Hands the sink the value of the item, or of the group of items, that is here.
    ///
    /// # Safety
    ///
    /// As for [`deposit`].
    #[inline(always)]
    unsafe fn deposit<E: Slotted>(&self, value: V<E, K::Out>, cx: &mut E) -> Flow<()> {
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
    unsafe fn fall_back(&mut self, count: usize, scalar: SpanFn, span: *mut Span) -> bool {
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

/// Drives one form of a kernel's code over a span, for which the promises of a [`SpanFn`] hold.
struct Driver<K> {
    span: *mut Span,
    scalar: SpanFn,
    kernel: PhantomData<K>,
}

impl<K: Body> Items<Scalar, K::Out> for Driver<K> {
    type Done = bool;

    #[inline(always)]
    fn each(
        self,
        _: &mut Scalar,
        item: impl Fn(&V<Scalar, [usize; 4]>, &mut Scalar) -> Flow<V<Scalar, K::Out>>,
    ) -> bool {
        // SAFETY: see `Driver`.
        unsafe {
            let span = self.span.read();
            Cursor::<K>::for_each_row(
                &span,
                #[inline(always)]
                |cursor, end| {
                    while cursor.item[K::RANK - 1] < end {
                        let mut cx = Scalar::new(span.arguments, Arena::new(span.scratch));
                        let done = match item(&cursor.item.__lift(), &mut cx) {
                            Ok(value) => cursor.deposit(value, &mut cx),
                            Err(stop) => Err(stop),
                        };
                        if done.is_err() {
                            (*self.span).failure = Some((cursor.item, cx.fault()));
                            return false;
                        }
                        cursor.item[K::RANK - 1] += 1;
                    }
                    true
                },
            )
        }
    }
}

impl<K: Body, S: Simd> Items<Lanes<S, true>, K::Out> for Driver<K> {
    type Done = bool;

    #[inline(always)]
    fn each(
        self,
        _: &mut Lanes<S, true>,
        item: impl Fn(
            &V<Lanes<S, true>, [usize; 4]>,
            &mut Lanes<S, true>,
        ) -> Flow<V<Lanes<S, true>, K::Out>>,
    ) -> bool {
        // SAFETY: see `Driver`.
        unsafe {
            let (span, mut failure) = (self.span.read(), None);
            Cursor::<K>::for_each_row(
                &span,
                #[inline(always)]
                |cursor, end| {
                    while cursor.item[K::RANK - 1] < end {
                        let mut cx = Lanes::new(
                            span.arguments,
                            span.streaming,
                            Arena::new(span.scratch),
                            &raw mut failure,
                        );
                        if let Ok(value) = item(&cursor.item.__lift(), &mut cx)
                            && cursor.deposit(value, &mut cx).is_ok()
                        {
                            cursor.item[K::RANK - 1] += 1;
                        } else if let Some((_, fault)) = failure {
                            (*self.span).failure = Some((cursor.item, fault));
                            return false;
                        } else if !cursor.fall_back(1, self.scalar, self.span) {
                            return false;
                        }
                    }
                    true
                },
            )
        }
    }
}

impl<K: Body, S: Simd> Items<Lanes<S, false>, K::Out> for Driver<K> {
    type Done = bool;

    #[inline(always)]
    fn each(
        self,
        _: &mut Lanes<S, false>,
        item: impl Fn(
            &V<Lanes<S, false>, [usize; 4]>,
            &mut Lanes<S, false>,
        ) -> Flow<V<Lanes<S, false>, K::Out>>,
    ) -> bool {
        // SAFETY: see `Driver`.
        unsafe {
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
    /// Less than a group is left. The last one may be `clean`.
    Tail { clean: bool },
    /// The next group is for the scalar copy.
    Unusual,
    /// The cursor is at the item that failed.
    Failed(Fault),
}

impl<K: Body> Driver<K> {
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
        item: &impl Fn(
            &V<Lanes<S, false>, [usize; 4]>,
            &mut Lanes<S, false>,
        ) -> Flow<V<Lanes<S, false>, K::Out>>,
    ) -> Pause {
        let (last, mut clean, mut failure) = (K::RANK - 1, false, None);
        if const { K::RANK == 1 } {
            // This changes nothing, but lets LLVM see that `i / 32` is uniform.
            cursor.item[last] &= !(S::WIDTH - 1);
        }
        let failure_at = &raw mut failure;
        // SAFETY: the caller's promise.
        let fresh = unsafe { Lanes::new(span.arguments, span.streaming, Arena::NONE, failure_at) };
        let holds = const { K::REDUCES && Held::<S, K::Out>::FITS } && span.sink.accumulate;
        let stop = end.saturating_sub(S::WIDTH - 1);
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
                index[last].__rep = Number::counting(cursor.item[last]);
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
                // SAFETY: nothing else has the failure now.
                if cx.has_failed()
                    && let Some((lane, fault)) = unsafe { *failure_at }
                {
                    cursor.item[last] += lane;
                    return Pause::Failed(fault);
                }
                clean = cx.is_clean();
                cursor.item[last] += S::WIDTH;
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
        Pause::Tail { clean }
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
        item: &impl Fn(
            &V<Lanes<S, false>, [usize; 4]>,
            &mut Lanes<S, false>,
        ) -> Flow<V<Lanes<S, false>, K::Out>>,
    ) -> bool {
        let (last, accumulates) = (K::RANK - 1, K::REDUCES && span.sink.accumulate);
        let aligned = K::RANK == 1 || accumulates;
        // A long row starts with one group, and if that can be run again, goes on from an aligned index.
        let start = cursor.item[last];
        let mut limit =
            if !aligned && end - start >= 4 * S::WIDTH && !start.is_multiple_of(S::WIDTH) {
                start + S::WIDTH
            } else {
                end
            };
        while cursor.item[last] < end {
            let misalignment = if aligned {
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
                let pause = unsafe { Self::groups(span, cursor, limit, item) };
                let head = std::mem::replace(&mut limit, end) < end;
                match pause {
                    Pause::Tail { clean } if head => {
                        cursor.item[last] -= if clean { start % S::WIDTH } else { 0 };
                        continue;
                    }
                    Pause::Tail { .. } if cursor.item[last] == end => break,
                    Pause::Tail { clean: true } if !aligned => {
                        // The group before could be run again, so the last one overlaps it.
                        cursor.item[last] = end - S::WIDTH;
                        continue;
                    }
                    Pause::Tail { .. } | Pause::Unusual => S::WIDTH,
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

/// A [`SpanFn`] that runs one item at a time, with the instructions of `S`.
unsafe fn scalar<K: Body, S: Simd>(span: &mut Span) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        S::enter(
            #[inline(always)]
            move || {
                let mut cx = Scalar::new(span.arguments, Arena::NONE);
                K::run(
                    &mut cx,
                    Driver::<K> {
                        span,
                        scalar: scalar::<K, S>,
                        kernel: PhantomData,
                    },
                )
            },
        )
    }
}

macro_rules! in_lanes {
    ($(#[$doc:meta])* $name:ident, $team:literal) => {
        $(#[$doc])*
        unsafe fn $name<K: Body, S: Simd, Narrow: Simd>(span: &mut Span) -> bool {
            // SAFETY: the caller's promise. Unpacking cannot fail.
            unsafe {
                S::enter(#[inline(always)] move || {
                    let streaming = span.streaming;
                    let mut cx = Lanes::<S, $team>::new(span.arguments, false, Arena::NONE, std::ptr::null_mut());
                    let done = K::run(&mut cx, Driver::<K> { span, scalar: scalar::<K, Narrow>, kernel: PhantomData });
                    if streaming {
                        S::fence();
                    }
                    done
                })
            }
        }
    };
}

in_lanes! {
    /// A [`SpanFn`] that runs an item in each lane.
    lanes, false
}

in_lanes! {
    /// A [`SpanFn`] that runs one team at a time, across the lanes.
    team_lanes, true
}
