//! Compiles a kernel's twin into functions that run a [`Span`] of items.

mod cursor;
mod groups;

use std::marker::PhantomData;

use cursor::Cursor;

use super::lanes::Lanes;
use super::sheet;
use super::simd::{Avx2, Avx512, Baseline, Simd};
use crate::lang::body::{Body, Item, Items};
use crate::lang::scalar::Scalar;
use crate::lang::team::Arena;
use crate::lang::value::Val;
use crate::launch::kernel::{CpuCode, FoursFn, JoinFn, Kernel, Reduction, Span, SpanFn};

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
        is_cpu_only: K::CPU_ONLY,
        // AVX-512 adds nothing to scalar code.
        cpu: [
            code::<K, Baseline, Baseline>(!cfg!(target_arch = "x86_64")),
            code::<K, Avx2, Avx2>(true),
            code::<K, Avx512, Avx2>(true),
        ],
        reduction: if K::REDUCES {
            Some(Reduction {
                size: size_of::<K::Out>(),
                join: [
                    join::<K, Baseline>(),
                    join::<K, Avx2>(),
                    join::<K, Avx512>(),
                ],
                join_fours: [
                    join_fours::<K, Baseline>(),
                    join_fours::<K, Avx2>(),
                    join_fours::<K, Avx512>(),
                ],
                copy: sheet::copy::<K::Out>,
                slot_bytes: sheet::slot_bytes::<K::Out>,
                pack: sheet::repack::<K::Out, true>,
                unpack: sheet::repack::<K::Out, false>,
                finish: sheet::finish::<K::Out, K::Reducer>,
            })
        } else {
            None
        },
        trace: crate::trace::trace::<K>,
    };
}

/// Only the functions that this returns are compiled. Unoptimised lanes are far slower than the
/// scalar copy, so debug builds have none.
///
/// An instruction set that `is_common` gets lanes for views with contiguous rows. Other views then
/// share the lanes of `Narrow`.
const fn code<K: Body, S: Simd, Narrow: Simd>(is_common: bool) -> CpuCode {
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
        } else if K::VIEWS && is_common {
            Some(lanes::<K, S, Narrow, true>)
        } else {
            Some(lanes::<K, S, Narrow, false>)
        },
        team_lanes: if !K::TEAM {
            None
        } else if K::VIEWS && is_common {
            Some(team_lanes::<K, S, Narrow, true>)
        } else {
            Some(team_lanes::<K, S, Narrow, false>)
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

const fn join_fours<K: Body, S: Simd>() -> Option<FoursFn> {
    if K::OPTIMISED && sheet::Held::<S, K::Out>::FITS {
        Some(sheet::join_fours::<S, K::Out, K::Reducer>)
    } else {
        None
    }
}

/// Drives one form of a kernel's code over a span, for which the promises of a [`SpanFn`] hold.
struct Driver<K> {
    span: *mut Span,
    scalar: SpanFn,
    /// The same form, for views of any layout.
    general: SpanFn,
    kernel: PhantomData<K>,
}

impl<K: Body> Items<Scalar, K::Out> for Driver<K> {
    type Done = bool;

    #[inline(always)]
    fn each(self, _: &mut Scalar, item: impl Item<Scalar, K::Out>) -> bool {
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
    fn each(self, cx: &mut Lanes<S, true>, item: impl Item<Lanes<S, true>, K::Out>) -> bool {
        // SAFETY: see `Driver`.
        unsafe {
            if cx.is_misled() {
                return (self.general)(&mut *self.span);
            }
            let (span, mut failure) = (self.span.read(), None);
            Cursor::<K>::for_each_row(
                &span,
                #[inline(always)]
                |cursor, end| {
                    while cursor.item[K::RANK - 1] < end {
                        let mut cx =
                            Lanes::new(span.arguments, Arena::new(span.scratch), &raw mut failure)
                                .caching_as(&span);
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
                        general: scalar::<K, S>,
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
        unsafe fn $name<K: Body, S: Simd, Narrow: Simd, const DENSE: bool>(span: &mut Span) -> bool {
            // SAFETY: the caller's promise. Unpacking cannot fail, and a driver asks if it misled.
            unsafe {
                S::enter(#[inline(always)] move || {
                    let streaming = span.streaming;
                    let mut cx = Lanes::<S, $team>::new(span.arguments, Arena::NONE, std::ptr::null_mut());
                    if DENSE {
                        cx.assume_dense();
                    }
                    let general = const { if DENSE { $name::<K, Narrow, Narrow, false> as SpanFn } else { scalar::<K, Narrow> } };
                    let done = K::run(&mut cx, Driver::<K> { span, scalar: scalar::<K, Narrow>, general, kernel: PhantomData });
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
