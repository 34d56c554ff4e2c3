//! A reduction's values in sheets, for the `Scalar` executor. `launch::kernel` describes their layout.

use crate::lang::fault::{Fault, Flow};
use crate::lang::leaves::{self, Leafwise, blank};
use crate::lang::prim::Prim;
use crate::lang::reducer::{ACCUMULATORS, BLOCK, Reducer};
use crate::lang::scalar::Scalar;
use crate::lang::team::Arena;
use crate::lang::value::{Element, V, Visit};
use crate::launch::kernel::{Reduction, Sink, Slot};

/// A reducer at one type.
pub const fn reduction<T: Element, R: Reducer<T>>() -> Reduction {
    Reduction {
        size: size_of::<T>(),
        join: join::<T, R>,
        copy: copy::<T>,
        slot_bytes: slot_bytes::<T>,
        pack: repack::<T, true>,
        unpack: repack::<T, false>,
        finish: finish::<T, R>,
    }
}

/// Moves each leaf to or from its slot. Only [`read`] and [`write`] make one.
struct Transfer<const WRITE: bool>(Slot);

impl<const WRITE: bool> Leafwise<Scalar> for Transfer<WRITE> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut P, host: usize) {
        // SAFETY: the slot is in a sheet of this leaf's type, and is filled if it is read.
        unsafe {
            let at = self.0.sheet.add(host * BLOCK).cast::<P>().add(self.0.index);
            if const { WRITE } {
                *at = *leaf
            } else {
                *leaf = *at
            }
        }
    }

    #[inline(always)]
    fn bool(&mut self, leaf: &mut bool, host: usize) {
        let mut byte = u8::from(*leaf);
        self.num(&mut byte, host);
        *leaf = byte != 0;
    }
}

/// # Safety
///
/// The slot is filled, in a sheet of `T`.
#[inline]
unsafe fn read<T: Element>(from: Slot) -> V<Scalar, T> {
    let mut value = blank();
    leaves::for_each(&mut value, &mut Transfer::<false>(from));
    value
}

/// # Safety
///
/// The slot is in a sheet of `T`.
#[inline]
unsafe fn write<T: Element>(to: Slot, mut value: V<Scalar, T>) {
    leaves::for_each(&mut value, &mut Transfer::<true>(to));
}

/// Puts the value of the sink's position where the sink says.
///
/// # Safety
///
/// The sink is valid for that position.
#[inline]
pub unsafe fn deposit<T: Element, R: Reducer<T>>(
    sink: Sink,
    mut value: V<Scalar, T>,
    cx: &mut Scalar,
) -> Flow<()> {
    let Sink {
        sheet,
        position,
        accumulators,
    } = sink;
    let index = position / BLOCK * ACCUMULATORS + (position & (accumulators - 1));
    // SAFETY: the slot is in the sheet, and the first positions of a block have filled its accumulators.
    unsafe {
        if position % BLOCK >= accumulators {
            value = R::__iso_join(&read(Slot { sheet, index }), &value, cx)?;
        }
        write(Slot { sheet, index }, value);
    }
    Ok(())
}

fn after(slot: Slot, count: usize) -> Slot {
    Slot {
        index: slot.index + count,
        ..slot
    }
}

/// The pairs of a [`Reduction::join`].
pub fn each_pair(into: Slot, from: Slot, pairs: usize) -> impl Iterator<Item = (Slot, Slot)> {
    let step = from.index.wrapping_sub(into.index).wrapping_mul(2);
    (0..pairs).map(move |k| (after(into, k * step), after(from, k * step)))
}

/// [`Reduction::join`].
#[inline(never)]
unsafe fn join<T: Element, R: Reducer<T>>(
    into: Slot,
    from: Slot,
    count: usize,
    pairs: usize,
) -> Result<(), Fault> {
    let mut cx = Scalar::new(std::ptr::null(), Arena::NONE);
    for (into, from) in each_pair(into, from, pairs) {
        for k in 0..count {
            let into = after(into, k % ACCUMULATORS);
            // SAFETY: both slots are filled, in sheets of `T`.
            unsafe {
                let joined = R::__iso_join(&read(into), &read(after(from, k)), &mut cx);
                write(into, joined.map_err(|_| cx.fault())?);
            }
        }
    }
    Ok(())
}

/// [`Reduction::finish`].
unsafe fn finish<T: Element, R: Reducer<T>>(
    sheet: *mut u8,
    mut filled: usize,
    result: *mut u8,
) -> Result<(), Fault> {
    let (mut cx, first) = (
        Scalar::new(std::ptr::null(), Arena::NONE),
        Slot { sheet, index: 0 },
    );
    // SAFETY: the slots that are read are filled, the result has room, and an element holds no slice.
    unsafe {
        while filled > 1 {
            let half = filled.next_power_of_two() / 2;
            join::<T, R>(first, after(first, half), filled - half, 1)?;
            filled = half;
        }
        let value = match filled {
            0 => R::__iso_identity(&mut cx).map_err(|_| cx.fault())?,
            _ => read(first),
        };
        result.cast::<T>().write_unaligned(T::__lower(&value));
    }
    Ok(())
}

/// [`Reduction::copy`].
unsafe fn copy<T: Element>(into: Slot, from: Slot, count: usize) {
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

/// [`Reduction::slot_bytes`].
fn slot_bytes<T: Element>() -> usize {
    let mut bytes = 0;
    each_leaf::<T>(&mut |_, size| bytes += size.max(4));
    bytes.max(4)
}

/// [`Reduction::pack`], or else `unpack`.
unsafe fn repack<T: Element, const PACK: bool>(slot: Slot, mut packed: *mut u8, count: usize) {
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
