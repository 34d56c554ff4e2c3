//! A reduction's values in sheets, whose layout `launch::kernel` describes.

use super::lanes::{Forget, Lanes, Number};
use super::simd::Simd;
use crate::lang::exec::Exec;
use crate::lang::fault::{Fault, Flow};
use crate::lang::leaves::{self, Leafwise, blank};
use crate::lang::prim::{NE, Prim};
use crate::lang::reducer::{ACCUMULATORS, BLOCK, Reducer};
use crate::lang::scalar::{Scalar, cold};
use crate::lang::team::Arena;
use crate::lang::value::{Element, V, Visit};
use crate::launch::kernel::{Sink, Slot};

/// An executor that can move its lanes to and from consecutive slots.
pub trait Slotted: Exec {
    /// # Safety
    ///
    /// A slot for each lane can be read there.
    unsafe fn read_slots<P: Prim>(from: *const P) -> Self::Num<P>;
    /// # Safety
    ///
    /// A slot for each lane can be written there.
    unsafe fn write_slots<P: Prim>(to: *mut P, value: &Self::Num<P>);
}

impl Slotted for Scalar {
    #[inline(always)]
    unsafe fn read_slots<P: Prim>(from: *const P) -> P {
        // SAFETY: the caller's promise.
        unsafe { from.read() }
    }
    #[inline(always)]
    unsafe fn write_slots<P: Prim>(to: *mut P, value: &P) {
        // SAFETY: the caller's promise.
        unsafe { to.write(*value) }
    }
}

impl<S: Simd> Slotted for Lanes<S, false> {
    #[inline(always)]
    unsafe fn read_slots<P: Prim>(from: *const P) -> Number<S, P> {
        // SAFETY: the caller's promise.
        Number::varying(unsafe { S::load(from) })
    }
    #[inline(always)]
    unsafe fn write_slots<P: Prim>(to: *mut P, value: &Number<S, P>) {
        // SAFETY: the caller's promise.
        unsafe { S::store(to, &value.vector) }
    }
}

/// A team's value is the same in every lane, and takes one slot.
impl<S: Simd> Slotted for Lanes<S, true> {
    #[inline(always)]
    unsafe fn read_slots<P: Prim>(from: *const P) -> Number<S, P> {
        // SAFETY: the caller's promise.
        Number::uniform(unsafe { from.read() })
    }
    #[inline(always)]
    unsafe fn write_slots<P: Prim>(to: *mut P, value: &Number<S, P>) {
        // SAFETY: the caller's promise.
        unsafe { to.write(value.vector.as_ref()[0]) }
    }
}

/// Moves each leaf to or from its slots. Only [`read`] and [`write`] make one.
struct Transfer<'a, E, const WRITE: bool>(Slot, &'a mut E);

impl<E: Slotted, const WRITE: bool> Leafwise<E> for Transfer<'_, E, WRITE> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut E::Num<P>, host: usize) {
        // SAFETY: the promise made to `read` or `write`.
        unsafe {
            let at = self.0.sheet.add(host * BLOCK).cast::<P>().add(self.0.index);
            if const { WRITE } {
                E::write_slots(at, leaf)
            } else {
                *leaf = E::read_slots(at)
            }
        }
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut E::Bool, host: usize) {
        let mut byte = self.1.select(leaf, &E::constant(1u8), &E::constant(0));
        self.num::<u8>(&mut byte, host);
        if const { !WRITE } {
            *leaf = self.1.compare::<NE, u8>(&byte, &E::constant(0));
        }
    }
}

/// # Safety
///
/// The slots are filled, in a sheet of `T`.
#[inline(always)]
unsafe fn read<E: Slotted, T: Element>(from: Slot, cx: &mut E) -> V<E, T> {
    let mut value = blank();
    leaves::for_each(&mut value, &mut Transfer::<E, false>(from, cx));
    value
}

/// # Safety
///
/// The slots are in a sheet of `T`.
#[inline(always)]
unsafe fn write<E: Slotted, T: Element>(to: Slot, mut value: V<E, T>, cx: &mut E) {
    leaves::for_each(&mut value, &mut Transfer::<E, true>(to, cx));
}

/// Puts the values of the positions from `position` on where the sink says.
///
/// # Safety
///
/// The sink is valid for those positions, and if it accumulates, they lie in one row of accumulators.
#[inline(always)]
pub unsafe fn deposit<E: Slotted, T: Element, R: Reducer<T>>(
    sink: Sink,
    position: usize,
    mut value: V<E, T>,
    cx: &mut E,
) -> Flow<()> {
    let mut slot = Slot {
        sheet: sink.sheet,
        index: position,
    };
    // SAFETY: the caller's promise. The first positions of a block have filled its accumulators.
    unsafe {
        if sink.accumulate {
            slot.index = position / BLOCK * ACCUMULATORS + position % ACCUMULATORS;
            if position % BLOCK >= ACCUMULATORS {
                value = R::__iso_join(&read(slot, cx), &value, cx)?;
            }
        }
        write(slot, value, cx);
    }
    Ok(())
}

/// A row of accumulators, held in registers while groups of lanes go through part of one block.
///
/// It turns by a group at each step, so that no index into it is a variable.
pub struct Held<S: Simd, T: Element>([V<Lanes<S, false>, T>; ACCUMULATORS / 8]);

impl<S: Simd, T: Element> Held<S, T> {
    const GROUPS: usize = ACCUMULATORS / S::WIDTH;
    /// Whether a row of `T` leaves any registers for the kernel.
    pub const FITS: bool = size_of::<T>() <= 8;

    /// The slot of the group that is `group` ahead of `position`, in the block of `within`.
    #[inline(always)]
    fn slot(sink: Sink, within: usize, position: usize, group: usize) -> Slot {
        Slot {
            sheet: sink.sheet,
            index: within / BLOCK * ACCUMULATORS + (position + group * S::WIDTH) % ACCUMULATORS,
        }
    }

    /// None, for a sink that does not accumulate.
    #[inline(always)]
    pub fn blank() -> Self {
        Self([blank(); ACCUMULATORS / 8])
    }

    /// Those that the block has before `position`.
    ///
    /// # Safety
    ///
    /// The sink accumulates and is valid for the position, which is a multiple of the width.
    #[inline(always)]
    pub unsafe fn load(sink: Sink, position: usize, cx: &mut Lanes<S, false>) -> Self {
        let mut held = Self::blank();
        for group in 0..Self::GROUPS {
            if position % BLOCK + group * S::WIDTH >= ACCUMULATORS {
                // SAFETY: an earlier position of the block has filled these slots.
                held.0[group] = unsafe { read(Self::slot(sink, position, position, group), cx) };
            }
        }
        held
    }

    /// Takes the next group's values, which are the `first` in their accumulators or are joined on.
    #[inline(always)]
    pub fn add<R: Reducer<T>>(
        &mut self,
        first: bool,
        value: &V<Lanes<S, false>, T>,
        cx: &mut Lanes<S, false>,
    ) -> Flow<()> {
        let mut front = self.0[0];
        leaves::for_each(&mut front, &mut Forget);
        let joined = if first {
            cold();
            *value
        } else {
            R::__iso_join(&front, value, cx)?
        };
        for group in 1..Self::GROUPS {
            self.0[group - 1] = self.0[group];
        }
        self.0[Self::GROUPS - 1] = joined;
        Ok(())
    }

    /// Puts back what was loaded at `start`, and has now got to `position`.
    ///
    /// # Safety
    ///
    /// As for `load`.
    #[inline(always)]
    pub unsafe fn store(
        &self,
        sink: Sink,
        start: usize,
        position: usize,
        cx: &mut Lanes<S, false>,
    ) {
        for group in 0..Self::GROUPS {
            // SAFETY: the slots are the block's. Those that are still empty get blanks.
            unsafe { write(Self::slot(sink, start, position, group), self.0[group], cx) };
        }
    }
}

#[inline(always)]
fn after(slot: Slot, count: usize) -> Slot {
    Slot {
        index: slot.index + count,
        ..slot
    }
}

/// # Safety
///
/// As for [`Reduction::join`](crate::launch::kernel::Reduction::join), for one group of lanes.
#[inline(always)]
unsafe fn join_group<E: Slotted, T: Element, R: Reducer<T>>(
    into: Slot,
    from: Slot,
    k: usize,
    cx: &mut E,
) -> Flow<()> {
    let into = after(into, k % ACCUMULATORS);
    // SAFETY: the caller's promise.
    unsafe {
        let joined = R::__iso_join(&read(into, cx), &read(after(from, k), cx), cx)?;
        write(into, joined, cx);
    }
    Ok(())
}

/// # Safety
///
/// As for [`Reduction::join`](crate::launch::kernel::Reduction::join).
#[inline(always)]
unsafe fn join_from<T: Element, R: Reducer<T>>(
    into: Slot,
    from: Slot,
    done: usize,
    count: usize,
) -> Result<(), Fault> {
    let mut cx = Scalar::new(std::ptr::null(), Arena::NONE);
    // SAFETY: the caller's promise.
    (done..count)
        .try_for_each(|k| unsafe { join_group::<_, T, R>(into, from, k, &mut cx) })
        .map_err(|_| cx.fault())
}

/// [`join_from`], compiled once for all its rare uses.
#[inline(never)]
unsafe fn join_rest<T: Element, R: Reducer<T>>(
    into: Slot,
    from: Slot,
    done: usize,
    count: usize,
) -> Result<(), Fault> {
    // SAFETY: the caller's promise.
    unsafe { join_from::<T, R>(into, from, done, count) }
}

/// [`Reduction::join`](crate::launch::kernel::Reduction::join), one slot at a time.
pub unsafe fn join_scalar<T: Element, R: Reducer<T>>(
    into: Slot,
    from: Slot,
    count: usize,
    pairs: usize,
) -> Result<(), Fault> {
    for (into, from) in each_pair(into, from, pairs) {
        // SAFETY: the caller's promise.
        unsafe { join_rest::<T, R>(into, from, 0, count)? };
    }
    Ok(())
}

/// The pairs of a [`Reduction::join`](crate::launch::kernel::Reduction::join).
#[inline(always)]
pub fn each_pair(into: Slot, from: Slot, pairs: usize) -> impl Iterator<Item = (Slot, Slot)> {
    let step = from.index.wrapping_sub(into.index).wrapping_mul(2);
    (0..pairs).map(move |k| (after(into, k * step), after(from, k * step)))
}

/// [`Reduction::join`](crate::launch::kernel::Reduction::join), in lanes.
pub unsafe fn join_lanes<S: Simd, T: Element, R: Reducer<T>>(
    into: Slot,
    from: Slot,
    count: usize,
    pairs: usize,
) -> Result<(), Fault> {
    // SAFETY: the caller's promise. A reducer has no memory to change, so its groups stay clean.
    unsafe {
        S::enter(
            #[inline(always)]
            move || {
                for (into, from) in each_pair(into, from, pairs) {
                    let (mut done, mut failure) = (0, None);
                    while count - done >= S::WIDTH {
                        let mut cx =
                            Lanes::<S, false>::new(std::ptr::null(), Arena::NONE, &raw mut failure);
                        if join_group::<_, T, R>(into, from, done, &mut cx).is_err() {
                            break;
                        }
                        done += S::WIDTH;
                    }
                    failure.map_or(Ok(()), |(_, fault)| Err(fault))?;
                    if done < count {
                        join_rest::<T, R>(into, from, done, count)?;
                    }
                }
                Ok(())
            },
        )
    }
}

/// [`Reduction::join_fours`](crate::launch::kernel::Reduction::join_fours).
pub unsafe fn join_fours<S: Simd, T: Element, R: Reducer<T>>(
    first: Slot,
    blocks: usize,
) -> Result<(), Fault> {
    // SAFETY: the caller's promise.
    unsafe {
        S::enter(
            #[inline(always)]
            move || {
                let mut step = ACCUMULATORS;
                while 4 * step <= blocks * ACCUMULATORS {
                    let mut start = 0;
                    while start < blocks * ACCUMULATORS {
                        for group in 0..ACCUMULATORS / S::WIDTH {
                            join_four::<S, T, R>(after(first, start + group * S::WIDTH), step)?;
                        }
                        start += 4 * step;
                    }
                    step *= 4;
                }
                Ok(())
            },
        )
    }
}

/// Joins four groups of lanes pairwise into the first.
///
/// # Safety
///
/// They are filled, lie `step` slots apart, and each is within one row of accumulators.
#[inline(always)]
unsafe fn join_four<S: Simd, T: Element, R: Reducer<T>>(a: Slot, step: usize) -> Result<(), Fault> {
    #[inline(always)]
    unsafe fn pair<E: Slotted, T: Element, R: Reducer<T>>(
        left: Slot,
        right: Slot,
        cx: &mut E,
    ) -> Flow<V<E, T>> {
        // SAFETY: the promise made to `join_four`.
        unsafe { R::__iso_join(&read(left, cx), &read(right, cx), cx) }
    }

    let (b, c, d) = (after(a, step), after(a, 2 * step), after(a, 3 * step));
    let mut failure = None;
    // SAFETY: the caller's promise. Lanes that give up have written nothing.
    unsafe {
        let cx = &mut Lanes::<S, false>::new(std::ptr::null(), Arena::NONE, &raw mut failure);
        if let Ok(left) = pair::<_, T, R>(a, b, cx)
            && let Ok(right) = pair::<_, T, R>(c, d, cx)
            && let Ok(whole) = R::__iso_join(&left, &right, cx)
        {
            write(a, whole, cx);
            return failure.map_or(Ok(()), |(_, fault)| Err(fault));
        }
        join_rest::<T, R>(a, b, 0, S::WIDTH)?;
        join_rest::<T, R>(c, d, 0, S::WIDTH)?;
        join_rest::<T, R>(a, c, 0, S::WIDTH)
    }
}

/// [`Reduction::copy`](crate::launch::kernel::Reduction::copy).
pub unsafe fn copy<T: Element>(into: Slot, from: Slot, count: usize) {
    struct Copy(Slot, Slot, usize);

    impl Leafwise<Scalar> for Copy {
        #[inline(always)]
        fn num<P: Prim>(&mut self, _: &mut P, host: usize) {
            // SAFETY: the promise made to `copy`.
            unsafe {
                let at = |slot: Slot| slot.sheet.add(host * BLOCK).cast::<P>().add(slot.index);
                at(self.0).copy_from_nonoverlapping(at(self.1), self.2);
            }
        }
        #[inline(always)]
        fn bool(&mut self, _: &mut bool, host: usize) {
            self.num(&mut 0u8, host);
        }
    }

    leaves::for_each(&mut blank::<Scalar, T>(), &mut Copy(into, from, count));
}

/// Calls `visit` with the offset in `T` and the size of each leaf, in order.
fn each_leaf<T: Element>(visit: &mut dyn FnMut(usize, usize)) {
    struct Leaves<'a>(&'a mut dyn FnMut(usize, usize));

    impl Visit<Scalar> for Leaves<'_> {
        fn num<P: Prim>(&mut self, _: usize, host: usize) {
            self.0(host, size_of::<P>());
        }
        fn bool(&mut self, _: usize, host: usize) {
            self.0(host, 1);
        }
    }

    T::__leaves(&mut Leaves(visit), 0, 0);
}

/// [`Reduction::slot_bytes`](crate::launch::kernel::Reduction::slot_bytes).
pub fn slot_bytes<T: Element>() -> usize {
    let mut bytes = 0;
    each_leaf::<T>(&mut |_, size| bytes += size.max(4));
    bytes.max(4)
}

/// [`Reduction::pack`](crate::launch::kernel::Reduction::pack), or else `unpack`.
pub unsafe fn repack<T: Element, const PACK: bool>(slot: Slot, mut packed: *mut u8, count: usize) {
    let stride = slot_bytes::<T>();
    // SAFETY: the caller's promise. The bytes that no leaf fills are set, so that all can be sent.
    unsafe {
        if PACK {
            packed.write_bytes(0, count * stride);
        }
        each_leaf::<T>(&mut |host, size| {
            let leaf = slot.sheet.add(host * BLOCK + slot.index * size);
            let copy = match size {
                8 => repack_leaf::<8, PACK>,
                4 => repack_leaf::<4, PACK>,
                2 => repack_leaf::<2, PACK>,
                _ => repack_leaf::<1, PACK>,
            };
            copy(leaf, packed, stride, count);
            packed = packed.wrapping_add(size.max(4));
        });
    }
}

unsafe fn repack_leaf<const SIZE: usize, const PACK: bool>(
    leaf: *mut u8,
    packed: *mut u8,
    stride: usize,
    count: usize,
) {
    for k in 0..count {
        // SAFETY: the promise made to `repack`.
        unsafe {
            let (plain, packed) = (leaf.add(k * SIZE), packed.add(k * stride));
            let (from, to) = if PACK {
                (plain, packed)
            } else {
                (packed, plain)
            };
            to.copy_from_nonoverlapping(from, SIZE);
        }
    }
}

/// [`Reduction::finish`](crate::launch::kernel::Reduction::finish).
pub unsafe fn finish<T: Element, R: Reducer<T>>(
    sheet: *mut u8,
    mut filled: usize,
    result: *mut u8,
) -> Result<(), Fault> {
    let (mut cx, first) = (
        Scalar::new(std::ptr::null(), Arena::NONE),
        Slot { sheet, index: 0 },
    );
    // SAFETY: the caller's promise. An element holds no slice.
    unsafe {
        if filled == ACCUMULATORS {
            // Loops of known lengths become a few vector operations.
            for half in [16, 8, 4, 2, 1] {
                join_from::<T, R>(first, after(first, half), 0, half)?;
            }
            filled = 1;
        }
        while filled > 1 {
            let half = filled.next_power_of_two() / 2;
            join_rest::<T, R>(first, after(first, half), 0, filled - half)?;
            filled = half;
        }
        let value = match filled {
            0 => R::__iso_identity(&mut cx).map_err(|_| cx.fault())?,
            _ => read(first, &mut cx),
        };
        result.cast::<T>().write_unaligned(T::__lower(&value));
    }
    Ok(())
}
