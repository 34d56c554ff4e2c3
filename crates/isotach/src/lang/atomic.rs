//! Elements that any item may read and write.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::exec::{ATOMIC, Exec, Place};
use super::fault::{Flow, Site};
use super::leaves;
use super::memory::Opaque;
use super::ops::{Number, assert};
use super::prim::{
    ADD, AND, ATOMIC_ADD, ATOMIC_AND, ATOMIC_COMPARE_EXCHANGE, ATOMIC_LOAD, ATOMIC_MAX, ATOMIC_MIN,
    ATOMIC_OR, ATOMIC_STORE, ATOMIC_SWAP, ATOMIC_XOR, EQ, MAX, MIN, NEG, OR, Prim, XOR,
};
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::value::{Element, V, Val, Visit, any};

/// An element that any item may read and write, as in `counts: &[Atomic<u32>]`. The caller passes
/// a plain buffer by `&mut`.
///
/// Every operation is relaxed. A struct, a tuple or an array is loaded and stored number by number.
#[repr(transparent)]
pub struct Atomic<T>(UnsafeCell<T>);

/// The memory, the element's number, and whether those came from a checked index.
type Parts = (usize, usize, bool);

/// The memory and the element's number. A blank has none, and fails the item. Only a variable that
/// was never assigned can be one, so the check folds away.
#[inline(always)]
fn locate<'a, E: Exec, T: Element>(
    this: &'a V<E, Atomic<T>>,
    cx: &mut E,
) -> Flow<[&'a E::Num<usize>; 2]> {
    const UNASSIGNED: &Site = &Site {
        file: file!(),
        line: line!(),
        text: "an `&Atomic` was never assigned",
    };
    let (memory, element, is_real) = &this.__rep.0.__rep;
    assert(is_real, UNASSIGNED, cx)?;
    Ok([memory, element])
}

// SAFETY: `Rep` is transparent over the parts.
unsafe impl<T: Element> Val for Atomic<T> {
    type Rep<E: Exec> = Opaque<E, Parts>;
    const STORABLE: bool = false;
    const BLANK_IS_ZEROS: bool = false;
    const HOLDS_BORROW: bool = true;
    const SHARED_ACCESS: u8 = ATOMIC;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        Parts::__leaves(visit, rep, host);
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            __rep: Opaque((self.0.get().expose_provenance(), 0, true).__lift()),
        }
    }
    #[inline]
    unsafe fn __lower(_: &V<Scalar, Self>) -> Self {
        Self(UnsafeCell::new(T::__blank()))
    }
    #[inline]
    unsafe fn __fetch<E: Exec>(
        memory: &E::Num<usize>,
        element: &E::Num<usize>,
        cx: &mut E,
    ) -> V<E, Self> {
        V {
            __rep: Opaque(V {
                __rep: (
                    V {
                        __rep: cx.read(memory),
                    },
                    V { __rep: *element },
                    true.__lift(),
                ),
            }),
        }
    }
}

impl<T: Element> Atomic<T> {
    /// The value.
    pub fn load(&self) -> T {
        any()
    }

    /// Replaces the value.
    pub fn store(&self, _value: T) {
        any()
    }

    dispatchers! {
        pub fn __call_load[][&self,](this: &V<E, Self>; cx) -> T {
            load(this, cx)
        }
        pub fn __call_store[][&self,](this: &V<E, Self>, value: &V<E, T>; cx) -> () {
            store(this, value, cx)
        }
    }
}

#[inline]
fn load<E: Exec, T: Element>(this: &V<E, Atomic<T>>, cx: &mut E) -> Flow<V<E, T>> {
    let [memory, element] = locate(this, cx)?;
    // SAFETY: only a checked index into atomic memory makes such a value.
    Ok(unsafe { leaves::load::<ATOMIC, E, T>(memory, element, cx) })
}

#[inline]
fn store<E: Exec, T: Element>(
    this: &V<E, Atomic<T>>,
    value: &V<E, T>,
    cx: &mut E,
) -> Flow<V<E, ()>> {
    let [memory, element] = locate(this, cx)?;
    // SAFETY: as for `load`.
    unsafe { leaves::store::<ATOMIC, true, E, T>(memory, element, value, cx) };
    Ok(().__lift())
}

/// A number of 32 or 64 bits, which has every atomic operation. Only Isotach implements it.
pub trait AtomicNumber: Number {
    /// The unsigned integer of its size.
    #[doc(hidden)]
    type Bits: Prim;
}

macro_rules! atomic_numbers {
    ($bits:ty: $($t:ty)*) => {$(
        impl AtomicNumber for $t {
            type Bits = $bits;
        }
    )*};
}

atomic_numbers!(u32: i32 u32 f32);
atomic_numbers!(u64: i64 u64 isize usize f64);

#[inline]
fn apply<const OP: u8, E: Exec, T: AtomicNumber>(
    this: &V<E, Atomic<T>>,
    operand: &E::Num<T>,
    expected: &E::Num<T>,
    cx: &mut E,
) -> Flow<V<E, T>> {
    let [memory, element] = locate(this, cx)?;
    let place = Place {
        memory,
        element,
        size: size_of::<T>(),
        leaf: 0,
    };
    // SAFETY: only a checked index into atomic memory makes such a value.
    Ok(T::__wrap(unsafe {
        cx.atomic::<OP, T>(&place, operand, expected)
    }))
}

macro_rules! operations {
    ([$($bound:tt)*] $($(#[$doc:meta])* $name:ident $twin:ident $op:ident $($negate:ident)?;)*) => {
        impl<T: AtomicNumber $($bound)*> Atomic<T> {$(
            $(#[$doc])*
            pub fn $name(&self, _value: T) -> T {
                any()
            }

            dispatchers! {
                pub fn $twin[][&self,](this: &V<E, Self>, value: &V<E, T>; cx) -> T {
                    let value = T::__num(value);
                    $(let value = &cx.unary::<$negate, T>(value);)?
                    apply::<$op, E, T>(this, value, value, cx)
                }
            }
        )*}
    };
}

operations! {
    []
    /// Replaces the value, and returns the old one.
    swap __call_swap ATOMIC_SWAP;
    /// Adds, wrapping, and returns the old value. The bits of a float sum depend on the schedule.
    fetch_add __call_fetch_add ATOMIC_ADD;
    /// Subtracts, wrapping, and returns the old value.
    fetch_sub __call_fetch_sub ATOMIC_ADD NEG;
    /// Keeps the lesser, as `min` does, and returns the old value.
    fetch_min __call_fetch_min ATOMIC_MIN;
    /// Keeps the greater, as `max` does, and returns the old value.
    fetch_max __call_fetch_max ATOMIC_MAX;
}

operations! {
    [+ std::ops::BitAnd]
    /// Applies `&`, and returns the old value.
    fetch_and __call_fetch_and ATOMIC_AND;
    /// Applies `|`, and returns the old value.
    fetch_or __call_fetch_or ATOMIC_OR;
    /// Applies `^`, and returns the old value.
    fetch_xor __call_fetch_xor ATOMIC_XOR;
}

impl Atomic<i64> {
    /// A deposit's `fetch_add`. Where it takes two steps, the result is right only in this: the
    /// high halves of it and of its sum with the term are those before and after the second step.
    #[allow(
        dead_code,
        reason = "only a deposit's text names it, and that never runs"
    )]
    pub(super) fn add_in_halves(&self, _term: i64) -> i64 {
        any()
    }

    dispatchers! {
        pub(super) fn __call_add_in_halves[][&self,](this: &V<E, Self>, term: &V<E, i64>; cx) -> i64 {
            apply::<ATOMIC_ADD, E, i64>(this, i64::__num(term), &E::constant(0i64), cx)
        }
    }
}

impl<T: AtomicNumber> Atomic<T> {
    /// Stores `new` if the value has the bits of `current`. Returns the old value: in `Ok` if so,
    /// and in `Err` if not.
    pub fn compare_exchange(&self, _current: T, _new: T) -> Result<T, T> {
        any()
    }

    dispatchers! {
        pub fn __call_compare_exchange[][&self,](this: &V<E, Self>, current: &V<E, T>, new: &V<E, T>; cx) -> Result<T, T> {
            compare_exchange(this, current, new, cx)
        }
    }
}

#[inline]
fn compare_exchange<E: Exec, T: AtomicNumber>(
    this: &V<E, Atomic<T>>,
    current: &V<E, T>,
    new: &V<E, T>,
    cx: &mut E,
) -> Flow<V<E, Result<T, T>>> {
    let old = apply::<ATOMIC_COMPARE_EXCHANGE, E, T>(this, T::__num(new), T::__num(current), cx)?;
    let found = cx.reinterpret::<T, T::Bits>(T::__num(&old));
    let wanted = cx.reinterpret::<T, T::Bits>(T::__num(current));
    Ok(V {
        __rep: (
            V {
                __rep: cx.compare::<EQ, T::Bits>(&found, &wanted),
            },
            old,
            old,
        ),
    })
}

/// Does an [`Rmw`](super::prim::Rmw) on the host.
///
/// # Safety
///
/// The address is aligned and valid, and all that touch it at the same time are atomic.
#[inline]
pub unsafe fn on_host<const OP: u8, P: Prim>(at: *mut P, operand: P, expected: P) -> P {
    macro_rules! with {
        ($atomic:ty) => {{
            // SAFETY: the caller's promise, and the sizes agree.
            let cell = unsafe { <$atomic>::from_ptr(at.cast()) };
            let bits = operand.to_word() as _;
            let update = |change: fn(P, P) -> P| {
                let changed = |old| {
                    let new = change(P::from_word(u64::from(old)), operand).to_word() as _;
                    (new != old).then_some(new)
                };
                cell.fetch_update(Relaxed, Relaxed, changed)
                    .unwrap_or_else(|old| old)
            };
            P::from_word(u64::from(match OP {
                ATOMIC_LOAD => cell.load(Relaxed),
                ATOMIC_STORE => {
                    cell.store(bits, Relaxed);
                    bits
                }
                ATOMIC_SWAP => cell.swap(bits, Relaxed),
                ATOMIC_ADD if P::TYPE.is_float() => update(P::binary::<ADD>),
                ATOMIC_ADD => cell.fetch_add(bits, Relaxed),
                ATOMIC_AND => update(P::binary::<AND>),
                ATOMIC_OR => update(P::binary::<OR>),
                ATOMIC_XOR => update(P::binary::<XOR>),
                ATOMIC_MIN => update(P::binary::<MIN>),
                ATOMIC_MAX => update(P::binary::<MAX>),
                _ => cell
                    .compare_exchange(expected.to_word() as _, bits, Relaxed, Relaxed)
                    .unwrap_or_else(|old| old),
            }))
        }};
    }

    if const { size_of::<P>() == 1 } {
        with!(AtomicU8)
    } else if const { size_of::<P>() == 2 } {
        with!(AtomicU16)
    } else if const { size_of::<P>() == 4 } {
        with!(AtomicU32)
    } else {
        with!(AtomicU64)
    }
}
