//! Checks, loads and stores in lanes.

use super::number::{AFFINE, Number, Truth, UNIFORM, VARYING};
use super::{Failure, Lanes};
use crate::cpu::machine::os::prefetch;
use crate::cpu::simd::Simd;
use crate::lang::atomic::on_host;
use crate::lang::exec::{Place, READ_WRITE, WRITE_ONLY};
use crate::lang::fault::{Cause, Fault, Flow, Site, Stop};
use crate::lang::prim::{ADD, AND, EQ, LT, MUL, Prim};
use crate::lang::scalar::{address, cold};

/// The longest local array that is indexed with a blend for each element, and not lane by lane.
const BLENDED_LENGTH: usize = 8;

/// How far ahead of a load a prefetch reaches, and the bytes that it brings.
const LOOKAHEAD: usize = 3 << 10;
const LINE: usize = 64;

/// Hands a clean group to the scalar copy.
#[inline(always)]
pub fn give_up<T>() -> Flow<T> {
    cold();
    Err(Stop)
}

/// Whether the first `lanes` of an index that is not varying are below the length.
#[inline(always)]
pub fn all_below<S: Simd>(index: &Number<S, usize>, length: usize, lanes: usize) -> bool {
    if index.tag == UNIFORM {
        index.first < length
    } else if index.step == 1 {
        index.first < length.saturating_sub(lanes - 1)
    } else {
        // With a step this small, lanes that wrap cannot come back into range.
        let last = index.first.wrapping_add(index.step.wrapping_mul(lanes - 1));
        (index.step.cast_signed().unsigned_abs() < 1 << 56)
            & (index.first < length)
            & (last < length)
            & (length <= isize::MAX as usize)
    }
}

/// A view's address and stride, hidden from LLVM. It would otherwise keep a pointer for each lane of
/// each access that might be strided, and step them all even while the contiguous path is taken.
#[inline(always)]
fn unhoisted<P>(mut at: *mut P, mut step: usize, size: usize) -> (*mut P, usize) {
    // The stride of a struct's field is a constant, which is worth more seen.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    if size == size_of::<P>() {
        let mut number = at.addr();
        // SAFETY: it has no instructions.
        unsafe {
            std::arch::asm!("/* {0} {1} */", inout(reg) number, inout(reg) step, options(nomem, nostack, preserves_flags))
        };
        at = std::ptr::with_exposed_provenance_mut(number);
    }
    (at, step)
}

/// Calls `visit` with the number of each bit that is set, from the lowest.
#[inline(always)]
fn for_each_lane<S: Simd>(mut lanes: u32, mut visit: impl FnMut(usize)) {
    while lanes != 0 {
        visit(lanes.trailing_zeros() as usize % S::WIDTH);
        lanes &= lanes - 1;
    }
}

/// Notes the lowest of the lanes, unless a lower one has failed.
#[cold]
#[inline(never)]
fn note(
    failure: &mut Failure,
    lanes: u32,
    site: &'static Site,
    cause: Cause,
    values: &[usize],
    limits: &[usize],
) {
    let lane = lanes.trailing_zeros() as usize;
    if failure.is_none_or(|(earlier, _)| lane < earlier) {
        *failure = Some((
            lane,
            Fault {
                site,
                cause,
                value: values[lane],
                limit: limits[lane],
            },
        ));
    }
}

/// Loads along a view's last axis where that is not contiguous. Out of line, it costs the usual
/// case no registers.
///
/// # Safety
///
/// The element of each of the lanes can be read.
#[cold]
#[inline(never)]
unsafe fn load_apart<S: Simd, P: Prim>(at: *mut P, step: usize, lanes: u32) -> S::Vector<P> {
    let mut into = S::splat(P::NIL);
    for_each_lane::<S>(lanes, |lane| {
        let at = at.wrapping_byte_add(lane.wrapping_mul(step));
        // SAFETY: the caller's promise.
        into.as_mut()[lane] = unsafe { at.read_unaligned() };
    });
    into
}

/// The inverse of [`load_apart`].
///
/// # Safety
///
/// The element of each of the lanes can be written.
#[cold]
#[inline(never)]
unsafe fn store_apart<S: Simd, P: Prim>(at: *mut P, step: usize, lanes: u32, from: &S::Vector<P>) {
    // SAFETY: the caller's promise.
    for_each_lane::<S>(lanes, |lane| unsafe {
        at.wrapping_byte_add(lane.wrapping_mul(step))
            .write_unaligned(from.as_ref()[lane])
    });
}

#[inline(always)]
pub fn pick<'a, S: Simd, P: Prim>(
    count: usize,
    at: impl Fn(usize) -> &'a Number<S, P>,
    index: &Number<S, usize>,
) -> Number<S, P> {
    let mut vector = at(0).vector;
    if count <= BLENDED_LENGTH {
        for k in 1..count {
            vector = S::select(
                &S::compare::<EQ, usize>(&index.vector, &S::splat(k)),
                &at(k).vector,
                &vector,
            );
        }
    } else {
        let indices = index.vector;
        for lane in 0..S::WIDTH {
            vector.as_mut()[lane] = at(indices.as_ref()[lane].min(count - 1)).vector.as_ref()[lane];
        }
    }
    Number::varying(vector)
}

impl<S: Simd, const TEAM: bool> Place<'_, Lanes<S, TEAM>> {
    /// Whether the lanes' primitives are next to each other, unless a view's layout is unusual.
    #[inline(always)]
    fn dense<P>(&self) -> bool {
        self.element.dense != 0 && self.size == size_of::<P>()
    }
}

/// Where each lane's primitive lies: `index * size` bytes from `base`.
struct Scattered<S: Simd, P> {
    base: *mut P,
    index: S::Vector<usize>,
    size: usize,
}

impl<S: Simd, const TEAM: bool> Lanes<S, TEAM> {
    /// # Safety
    ///
    /// As for [`Exec::put`](crate::lang::exec::Exec::put).
    #[inline(always)]
    pub(super) unsafe fn put_lanes<P: Prim>(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> *mut Number<S, P>,
        index: &Number<S, usize>,
        value: &Number<S, P>,
    ) {
        // SAFETY: each `k` is below the count, and no two of these references live at once.
        let element = |k: usize| unsafe {
            let element = &mut *at(k);
            (element.tag, element.binding.changed) = (VARYING, 1);
            &mut element.vector
        };
        if count <= BLENDED_LENGTH {
            for k in 0..count {
                let here = S::mask_binary::<AND>(
                    &self.active.mask,
                    &S::compare::<EQ, usize>(&index.vector, &S::splat(k)),
                );
                let vector = element(k);
                *vector = S::select(&here, &value.vector, vector);
            }
        } else {
            let (indices, values) = (index.vector, value.vector);
            for_each_lane::<S>(
                self.live(),
                #[inline(always)]
                |lane| {
                    element(indices.as_ref()[lane].min(count - 1)).as_mut()[lane] =
                        values.as_ref()[lane];
                },
            );
        }
    }

    /// Stops a team, which is one item.
    #[inline(always)]
    pub(super) fn fail_team<T>(&mut self, fault: Fault) -> Flow<T> {
        cold();
        // SAFETY: the failure outlives the executor.
        unsafe { *self.failure = Some((0, fault)) };
        self.dead = Self::FULL;
        Err(Stop)
    }

    #[inline(always)]
    pub(super) fn check_lanes(
        &mut self,
        holds: &Truth<S>,
        site: &'static Site,
        cause: Cause,
        value: &Number<S, usize>,
        limit: &Number<S, usize>,
    ) -> Flow<()> {
        let failing = S::mask_binary::<AND>(&self.active.mask, &S::mask_not(&holds.mask));
        if if holds.tag == UNIFORM {
            holds.first != 0
        } else {
            !S::any(&failing)
        } {
            return Ok(());
        }
        cold();
        if self.clean {
            return Err(Stop);
        }
        let lanes = S::to_bits(&failing) & !self.dead;
        if lanes != 0 {
            // Copies, so that the originals need no address.
            let (values, limits) = (value.vector, limit.vector);
            // SAFETY: the failure outlives the executor.
            note(
                unsafe { &mut *self.failure },
                lanes,
                site,
                cause,
                values.as_ref(),
                limits.as_ref(),
            );
            self.dead |= lanes;
            if TEAM {
                return Err(Stop);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_bounds(
        &mut self,
        index: &Number<S, usize>,
        length: &Number<S, usize>,
        site: &'static Site,
        cause: Cause,
    ) -> Flow<()> {
        if index.tag != VARYING && length.tag == UNIFORM {
            if all_below(index, length.first, self.active.reach) {
                self.ragged |= self.active.reach < S::WIDTH;
                return Ok(());
            }
            if self.active.all && self.clean {
                return give_up();
            }
            cold();
        }
        self.ragged |= index.tag != VARYING;
        self.check_lanes(
            &Truth::varying(S::compare::<LT, usize>(&index.vector, &length.vector)),
            site,
            cause,
            index,
            length,
        )
    }

    #[inline(always)]
    fn scattered<P: Prim>(place: &Place<Self>) -> Scattered<S, P> {
        if place.memory.tag == UNIFORM {
            return Scattered {
                base: address(place.memory.first, 0, 0, place.leaf),
                index: place.element.vector,
                size: place.size,
            };
        }
        let offset = S::binary::<MUL, usize>(&place.element.vector, &S::splat(place.size));
        Scattered {
            base: address(0, 0, 0, place.leaf),
            index: S::binary::<ADD, usize>(&place.memory.vector, &offset),
            size: 1,
        }
    }

    /// The address of lane 0's primitive and the bytes between lanes, if those say where all are.
    #[inline(always)]
    fn regular<P: Prim>(place: &Place<Self>) -> Option<(*mut P, usize)> {
        if place.memory.tag != UNIFORM || place.element.tag == VARYING {
            return None;
        }
        Some((
            address(
                place.memory.first,
                place.element.first,
                place.size,
                place.leaf,
            ),
            place.element.step.wrapping_mul(place.size),
        ))
    }

    /// Calls `visit` with the number and the address of each of the lanes.
    #[inline(always)]
    fn each_address<P: Prim>(
        lanes: u32,
        place: &Place<Self>,
        mut visit: impl FnMut(usize, *mut P),
    ) {
        let (memories, elements) = (place.memory.vector, place.element.vector);
        for_each_lane::<S>(
            lanes,
            #[inline(always)]
            |lane| {
                let memory = if place.memory.tag == UNIFORM {
                    place.memory.first
                } else {
                    memories.as_ref()[lane]
                };
                let element = match place.element.tag {
                    VARYING => elements.as_ref()[lane],
                    _ => place
                        .element
                        .first
                        .wrapping_add(place.element.step.wrapping_mul(lane)),
                };
                visit(lane, address(memory, element, place.size, place.leaf));
            },
        );
    }

    /// Asks for a vector's bytes, `vectors` on from those that lie ahead of `at`. A processor's own
    /// prefetcher cannot fill the bus from one stream.
    #[inline(always)]
    fn fetch_ahead<P>(&self, at: *mut P, vectors: usize) {
        if self.prefetching {
            // A loop that waits for memory has time for a jump.
            cold();
            let ahead = at
                .wrapping_byte_add(LOOKAHEAD)
                .wrapping_add(vectors.wrapping_mul(S::WIDTH));
            for line in 0..(S::WIDTH * size_of::<P>()).div_ceil(LINE) {
                prefetch(ahead.wrapping_byte_add(line * LINE));
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Exec::load`](crate::lang::exec::Exec::load).
    #[inline(always)]
    pub(super) unsafe fn load_lanes<P: Prim>(&mut self, place: &Place<Self>) -> Number<S, P> {
        // SAFETY: only the places of live lanes are read, and at least one lane is running.
        unsafe {
            let Some((at, step)) = Self::regular::<P>(place) else {
                return Number::varying(self.gather(place));
            };
            if place.element.tag == UNIFORM {
                return Number::uniform(if self.dead == 0 || self.live() != 0 {
                    at.read_unaligned()
                } else {
                    P::NIL
                });
            }
            let earlier = self.loads;
            self.loads = earlier.wrapping_add(1);
            Number::varying(if self.dead == 0 && step == size_of::<P>() {
                if self.active.all {
                    // Prefetching further streams was slower than leaving them to the processor.
                    let is_first = (TEAM || !self.active.in_loop) && earlier == 0;
                    if is_first || TEAM && place.dense::<P>() {
                        self.fetch_ahead(at, 0);
                    }
                    S::load(at)
                } else {
                    S::load_masked(&self.active.mask, at)
                }
            } else if self.dead != 0 || place.dense::<P>() {
                // Through a copy, or the other arms would pass through the call's memory too.
                let loaded = load_apart::<S, P>(at, step, self.live());
                S::load(loaded.as_ref().as_ptr())
            } else if self.active.all {
                // The loads of a record's fields share out the records that lie ahead.
                self.fetch_ahead(at, earlier);
                let (at, step) = unhoisted(at, step, place.size);
                S::load_strided(at, step)
            } else {
                self.gather(place)
            })
        }
    }

    /// # Safety
    ///
    /// As for [`Exec::load`](crate::lang::exec::Exec::load).
    #[inline(always)]
    unsafe fn gather<P: Prim>(&self, place: &Place<Self>) -> S::Vector<P> {
        let Scattered { base, index, size } = Self::scattered::<P>(place);
        // SAFETY: only the places of live lanes are read.
        unsafe { S::gather(&self.live_mask(), base, &index, size) }
    }

    /// # Safety
    ///
    /// As for [`Exec::store`](crate::lang::exec::Exec::store).
    #[inline(always)]
    pub(super) unsafe fn store_lanes<const ACCESS: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        value: &Number<S, P>,
    ) {
        // Writing an output that is never read, or scratch, can be done twice.
        self.clean &= ACCESS != READ_WRITE;
        // SAFETY: only the places of live lanes are changed.
        unsafe {
            match Self::regular::<P>(place) {
                Some((at, _)) if self.single && place.element.tag == UNIFORM => {
                    at.write_unaligned(value.vector.as_ref()[0])
                }
                Some((at, step)) if self.dead == 0 && step == size_of::<P>() => {
                    if self.live() != Self::FULL {
                        if self.ragged {
                            S::store_masked(&self.active.mask, at, &value.vector);
                        } else {
                            // Masked stores are slow on some processors. The idle lanes' elements are
                            // in range, and are this group's or this team's too.
                            // Hiding the address keeps LLVM from making it a masked store again.
                            let old = S::load(unhoisted(at, step, step).0);
                            S::store(at, &S::select(&self.active.mask, &value.vector, &old));
                        }
                    } else if const { ACCESS == WRITE_ONLY } && self.streaming {
                        S::store_streaming(at, &value.vector);
                    } else {
                        S::store(at, &value.vector);
                    }
                }
                Some((at, step)) if self.dead != 0 || place.dense::<P>() => {
                    let values = value.vector;
                    store_apart::<S, P>(at, step, self.live(), &values);
                }
                Some((at, step)) if self.active.all && place.element.tag == AFFINE => {
                    let (values, (at, step)) = (value.vector, unhoisted(at, step, place.size));
                    for lane in 0..S::WIDTH {
                        at.wrapping_byte_add(lane.wrapping_mul(step))
                            .write_unaligned(values.as_ref()[lane]);
                    }
                }
                _ => {
                    let Scattered { base, index, size } = Self::scattered::<P>(place);
                    S::scatter(&self.live_mask(), base, &index, size, &value.vector);
                }
            }
        }
    }

    /// The lanes that are to do something that cannot be done twice.
    #[inline(always)]
    pub(super) fn acting(&mut self) -> u32 {
        self.clean = false;
        if self.single { 1 } else { self.live() }
    }

    /// # Safety
    ///
    /// As for [`Exec::atomic`](crate::lang::exec::Exec::atomic).
    #[inline(always)]
    pub(super) unsafe fn atomic_lanes<const OP: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        operand: &Number<S, P>,
        expected: &Number<S, P>,
    ) -> Number<S, P> {
        let (operands, expected, mut old) = (operand.vector, expected.vector, S::splat(P::NIL));
        Self::each_address::<P>(
            self.acting(),
            place,
            #[inline(always)]
            |lane, at| {
                // SAFETY: the lane is live. A buffer's elements are aligned.
                old.as_mut()[lane] = unsafe {
                    on_host::<OP, P>(at, operands.as_ref()[lane], expected.as_ref()[lane])
                };
            },
        );
        if self.single {
            Number::uniform(old.as_ref()[0])
        } else {
            Number::varying(old)
        }
    }
}
