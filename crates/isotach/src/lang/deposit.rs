//! Float sums that any item may add to, held in fixed point so that their order does not matter.

use std::marker::PhantomData;

use isotach_macros::standard as portable;

use super::atomic::Atomic;
use super::exec::Exec;
use super::math::float::Float;
use super::memory::{Axes, Grid, Handle, Opaque};
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::surface::View;
use super::value::{V, Val, Visit, any};

/// An array that any item may add to, with the same bits on any schedule, as in
/// `charge: &Deposit<f64, 2>`. The caller passes `&mut buffer.deposit(quantum)?`.
///
/// Each value is rounded to a whole number of quanta, and those are added exactly.
pub struct Deposit<T, const N: usize = 1>(Parts<N>, PhantomData<T>);

/// Each element's quanta, the net number of times that those have wrapped, and the quanta in 1.
type Parts<const N: usize> = (Grid<Atomic<i64>, N>, Grid<Atomic<i32>, N>, f64);

// SAFETY: `Rep` is transparent over the parts.
unsafe impl<T, const N: usize> Val for Deposit<T, N> {
    type Rep<E: Exec> = Opaque<E, Parts<N>>;
    const STORABLE: bool = false;
    const BLANK_IS_ZEROS: bool = false;
    const HOLDS_BORROW: bool = true;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        Parts::<N>::__leaves(visit, rep, host);
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            __rep: Opaque(self.0.__lift()),
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { Parts::<N>::__lower(&value.__rep.0) }, PhantomData)
    }
    #[inline]
    unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> V<E, Self> {
        // SAFETY: a deposit is packed as its parts, in order.
        let parts = unsafe {
            (
                Val::__unpack(word, cx),
                Val::__unpack(word, cx),
                Val::__unpack(word, cx),
            )
        };
        V {
            __rep: Opaque(V { __rep: parts }),
        }
    }
}

impl<T: Float, const N: usize> Deposit<T, N> {
    /// Adds to an element. The index is an array, or with one axis a `usize`.
    ///
    /// The item fails if the value is a NaN, or is 2⁶³ quanta or more.
    pub fn add(&self, _index: impl Axes<N>, _value: T) {
        any()
    }

    /// The extent of each axis.
    pub fn shape(&self) -> [usize; N] {
        any()
    }

    /// The product of the extents.
    pub fn len(&self) -> usize {
        any()
    }

    /// Whether an extent is zero.
    pub fn is_empty(&self) -> bool {
        any()
    }

    dispatchers! {
        pub fn __call_add[I: Axes<N>,][&self,](this: &V<E, Self>, index: &V<E, I>, value: &V<E, T>; cx) -> () {
            let (quanta, wraps, scale) = &this.__rep.0.__rep;
            add::twin(quanta, wraps, scale, &I::__to_axes(index), value, cx)
        }
        pub fn __call_shape[][&self,](this: &V<E, Self>; cx) -> [usize; N] {
            Ok(Grid::shape(&this.__rep.0.__rep.0, cx))
        }
        pub fn __call_len[][&self,](this: &V<E, Self>; cx) -> usize {
            Ok(Handle::len(&this.__rep.0.__rep.0, cx))
        }
        pub fn __call_is_empty[][&self,](this: &V<E, Self>; cx) -> bool {
            Ok(Handle::is_empty(&this.__rep.0.__rep.0, cx))
        }
    }
}

/// With terms of both signs, whether a partial sum wraps depends on the schedule. Counting the
/// wraps leaves only the total to decide whether there is an error.
#[portable]
fn add<T: Float, const N: usize>(
    deposit: &View<Atomic<i64>, N>,
    wraps: &View<Atomic<i32>, N>,
    scale: f64,
    index: [usize; N],
    value: T,
) {
    let quanta = (value.to_f64() * scale).round_ties_even();
    assert!(
        quanta.abs() < i64::MAX as f64,
        "a deposited value is a NaN, or is too large for 63 bits of the quantum"
    );
    let term = quanta as i64;
    let old = deposit[index].add_in_halves(term);
    let new = old.wrapping_add(term);
    if (old ^ new) & (term ^ new) < 0 {
        wraps[index].fetch_add(if term < 0 { -1 } else { 1 });
    }
}
