//! Runs a span of a kernel's items with the `Scalar` executor.

use std::marker::PhantomData;

use super::sheet;
use crate::lang::body::{Body, Items};
use crate::lang::fault::Flow;
use crate::lang::leaves::blank;
use crate::lang::range::{ItemSet, RangeKind};
use crate::lang::scalar::Scalar;
use crate::lang::team::Arena;
use crate::lang::value::{V, Val};
use crate::launch::kernel::{Kernel, MAX_RANK, Span};

/// A kernel's body, as the runtime takes it.
pub trait Compiled: Body {
    /// Its description.
    const KERNEL: &'static Kernel;
}

impl<K: Body> Compiled for K {
    const KERNEL: &'static Kernel = Over::<K, { RangeKind::Dense as usize }>::KERNEL;
}

/// A kernel's body over the [kind of range](RangeKind::ALL) with this number. All kinds share the
/// body's two compiled copies.
pub struct Over<K, const KIND: usize>(PhantomData<K>);

impl<K: Body, const KIND: usize> Over<K, KIND> {
    /// Its description.
    pub const KERNEL: &'static Kernel = &Kernel {
        name: K::NAME,
        rank: K::RANK,
        range: RangeKind::ALL[KIND],
        asks_range: K::ASKS_RANGE,
        has_team: K::TEAM,
        is_cpu_only: K::CPU_ONLY,
        // SAFETY: a `SpanFn` is given this kernel's argument block, and a valid span.
        scalar: |span| unsafe { run::<K>(span, RangeKind::ALL[KIND]) },
        reduction: if K::REDUCES {
            Some(sheet::reduction::<K::Out, K::Reducer>())
        } else {
            None
        },
        trace: || crate::trace::trace::<K>(RangeKind::ALL[KIND]),
    };
}

/// # Safety
///
/// As for a [`SpanFn`](crate::launch::kernel::SpanFn), of a kernel with this kind of range.
unsafe fn run<K: Body>(span: &mut Span, kind: RangeKind) -> bool {
    let mut cx = Scalar::new(span.arguments, Arena::NONE);
    // SAFETY: the argument block is this kernel's, and the driver is made from a valid span.
    unsafe {
        let range = ItemSet::unpack(kind, K::RANK, K::ASKS_RANGE, &mut cx);
        K::run(&mut cx, Driver::<K>(span, range, PhantomData))
    }
}

/// Drives a kernel's code over a span, for which the promises of a `SpanFn` hold.
struct Driver<'a, K>(&'a mut Span, ItemSet<Scalar>, PhantomData<K>);

impl<K: Body> Items<Scalar, K::Out> for Driver<'_, K> {
    type Done = bool;

    #[inline]
    fn range(&self) -> ItemSet<Scalar> {
        self.1
    }

    #[inline]
    fn each(
        self,
        _: &mut Scalar,
        item: impl Fn(&V<Scalar, [usize; MAX_RANK]>, &mut Scalar) -> Flow<V<Scalar, K::Out>>,
    ) -> bool {
        let Span {
            arguments,
            first,
            count,
            rows,
            mut sink,
            scratch,
            ..
        } = *self.0;
        let (mut index, last) = (first, K::RANK - 1);
        for _ in 0..rows {
            for column in 0..count {
                index[last] = first[last] + column;
                let mut cx = Scalar::new(arguments, Arena::new(scratch));
                // SAFETY: a span holds only positions of its launch.
                let found = unsafe { self.1.find(index.__lift()) };
                let done = match found.map_or_else(|| Ok(blank()), |found| item(&found, &mut cx)) {
                    Ok(value) if const { K::REDUCES } => {
                        // SAFETY: the sink is valid for each of the span's positions.
                        unsafe { sheet::deposit::<K::Out, K::Reducer>(sink, value, &mut cx) }
                            .is_ok()
                    }
                    outcome => outcome.is_ok(),
                };
                if !done {
                    self.0.failure = Some((index, cx.fault()));
                    return false;
                }
                sink.position += 1;
            }
            index[last.saturating_sub(1)] += 1;
        }
        true
    }
}
