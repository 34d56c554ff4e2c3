//! One team's loops across the lanes, and short reductions with a team in each lane.

use super::number::{Number, Truth};
use super::{Active, Forget, Lanes};
use crate::cpu::simd::Simd;
use crate::lang::fault::Flow;
use crate::lang::leaves::{self, Leafwise, blank, select};
use crate::lang::prim::{NE, Prim};
use crate::lang::reducer::{ACCUMULATORS, BLOCK, Reducer};
use crate::lang::serial_team::{Pending, Room, for_each_index};
use crate::lang::value::{Element, V, Val};

/// The most positions of a reduction that needs only two accumulators.
pub const SHORT: usize = 4;

/// Moves each lane's leaves down by `BY` lanes.
struct ShiftDown<const BY: usize>;

impl<S: Simd, const TEAM: bool, const BY: usize> Leafwise<Lanes<S, TEAM>> for ShiftDown<BY> {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut Number<S, P>, _: usize) {
        *leaf = Number::varying(S::shift_down::<BY, P>(&leaf.vector));
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut Truth<S>, _: usize) {
        let numbers = S::select(&leaf.mask, &S::splat(1u32), &S::splat(0));
        *leaf = Truth::varying(S::compare::<NE, u32>(
            &S::shift_down::<BY, u32>(&numbers),
            &S::splat(0),
        ));
    }
}

/// Copies lane 0 to all.
struct Broadcast;

impl<S: Simd, const TEAM: bool> Leafwise<Lanes<S, TEAM>> for Broadcast {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut Number<S, P>, _: usize) {
        *leaf = Number::uniform(leaf.vector.as_ref()[0]);
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut Truth<S>, _: usize) {
        *leaf = Truth::uniform(S::to_bits(&leaf.mask) & 1 != 0);
    }
}

impl<S: Simd, const TEAM: bool> Lanes<S, TEAM> {
    /// Reduces `1..=SHORT` positions for the team in each lane, without leaving the registers.
    #[inline(always)]
    pub(super) fn reduce_short<T: Element, R: Reducer<T>>(
        &mut self,
        count: usize,
        value: &impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<V<Self, T>> {
        // The fixed order joins `k` with `k + 2`, and then the even with the odd.
        let (mut even, mut odd) = (blank::<Self, T>(), blank::<Self, T>());
        leaves::for_each(&mut even, &mut Forget);
        leaves::for_each(&mut odd, &mut Forget);
        for position in 0..count {
            let mut item = value(&position.__lift(), self)?;
            if position >= 2 {
                item = R::__iso_join(&even, &item, self)?;
            }
            leaves::for_each(&mut item, &mut Forget);
            (even, odd) = (odd, item);
        }
        if count % 2 == 1 {
            (even, odd) = (odd, even);
        }
        if count == 1 {
            Ok(even)
        } else {
            R::__iso_join(&even, &odd, self)
        }
    }

    /// Runs `work` as part of a team's loop, in the first `count` lanes or with `None` in all.
    #[inline(always)]
    fn in_lanes<T>(
        &mut self,
        count: Option<usize>,
        work: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let (outer, depth) = (self.active, self.active.depth + 1);
        let mask = match count {
            Some(count) => S::from_bits(Self::FULL >> (S::WIDTH - count.min(S::WIDTH))),
            None => S::mask_splat(true),
        };
        self.active = Active {
            mask,
            all: count.is_none(),
            reach: count.map_or(S::WIDTH, |count| count.min(S::WIDTH)),
            depth,
            whole_from: depth,
            in_loop: true,
        };
        (self.single, self.loads) = (false, 0);
        let result = work(self);
        (self.active, self.single, self.ragged) = (outer, true, false);
        result
    }

    #[inline(always)]
    pub(super) fn loop_across<const N: usize>(
        &mut self,
        extent: [usize; N],
        body: impl Fn(&V<Self, [usize; N]>, &mut Self) -> Flow<()>,
    ) -> Flow<()> {
        for_each_index(
            extent,
            S::WIDTH,
            #[inline(always)]
            |first| {
                let mut index = first.__lift::<Self>();
                index[N - 1].__rep = Number::counting(first[N - 1]);
                match extent[N - 1] - first[N - 1] {
                    rest if rest < S::WIDTH => self.in_lanes(
                        Some(rest),
                        #[inline(always)]
                        |cx| body(&index, cx),
                    ),
                    _ => self.in_lanes(
                        None,
                        #[inline(always)]
                        |cx| body(&index, cx),
                    ),
                }
            },
        )
    }

    /// Joins `right` on to `left` in the first `count` lanes, of which there is at least one.
    #[inline(always)]
    fn absorb<T: Element, R: Reducer<T>>(
        &mut self,
        left: &V<Self, T>,
        right: &V<Self, T>,
        count: usize,
    ) -> Flow<V<Self, T>> {
        self.absorb_within::<T, R>(left, right, count, S::WIDTH)
    }

    /// The same, where only the first `wanted` lanes of the result will be read.
    #[inline(always)]
    fn absorb_within<T: Element, R: Reducer<T>>(
        &mut self,
        left: &V<Self, T>,
        right: &V<Self, T>,
        count: usize,
        wanted: usize,
    ) -> Flow<V<Self, T>> {
        self.in_lanes(
            Some(count),
            #[inline(always)]
            |cx| {
                let mut joined = R::__iso_join(left, right, cx)?;
                if count < wanted {
                    joined = select(&Truth::varying(cx.active.mask), &joined, left, cx);
                }
                leaves::for_each(&mut joined, &mut Forget);
                Ok(joined)
            },
        )
    }

    /// Joins lane `k + BY` on to lane `k`, among the first `count` lanes.
    #[inline(always)]
    fn halve<const BY: usize, T: Element, R: Reducer<T>>(
        &mut self,
        value: &mut V<Self, T>,
        count: usize,
    ) -> Flow<()> {
        if const { BY < S::WIDTH } && count > BY {
            let mut upper = *value;
            leaves::for_each(&mut upper, &mut ShiftDown::<BY>);
            *value = self.absorb_within::<T, R>(value, &upper, (count - BY).min(BY), BY)?;
        }
        Ok(())
    }

    /// The accumulators of the block of `length` positions from `start`, in `G` groups of lanes.
    #[inline(always)]
    fn reduce_block<const G: usize, T: Element, R: Reducer<T>>(
        &mut self,
        start: usize,
        length: usize,
        value: &impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<[V<Self, T>; G]> {
        let mut row = [blank::<Self, T>(); G];
        let whole = length - length % ACCUMULATORS;
        let mut offset = 0;
        while offset < whole {
            #[allow(
                clippy::needless_range_loop,
                reason = "an iterator would keep the row in memory"
            )]
            for group in 0..G {
                let position = V {
                    __rep: Number::counting(start + offset + group * S::WIDTH),
                };
                row[group] = self.in_lanes(
                    None,
                    #[inline(always)]
                    |cx| {
                        let item = value(&position, cx)?;
                        if offset == 0 {
                            Ok(item)
                        } else {
                            R::__iso_join(&row[group], &item, cx)
                        }
                    },
                )?;
                leaves::for_each(&mut row[group], &mut Forget);
            }
            offset += ACCUMULATORS;
        }
        if whole < length {
            // The row turns by one group each time, so that no index into it is a variable and it
            // can stay in registers.
            for group in 0..G {
                let (first, mut front) = (whole + group * S::WIDTH, row[0]);
                if first < length {
                    let position = V {
                        __rep: Number::counting(start + first),
                    };
                    let item = self.in_lanes(
                        Some(length - first),
                        #[inline(always)]
                        |cx| value(&position, cx),
                    )?;
                    front = if whole == 0 {
                        item
                    } else {
                        self.absorb::<T, R>(&front, &item, length - first)?
                    };
                }
                leaves::for_each(&mut front, &mut Forget);
                row = leaves::build(
                    #[inline(always)]
                    |k| if k + 1 < G { row[k + 1] } else { front },
                );
            }
        }
        Ok(row)
    }

    /// Joins the first `count` accumulators by halving: whole groups first, and then lanes.
    #[inline(always)]
    fn fold_row<const G: usize, T: Element, R: Reducer<T>>(
        &mut self,
        mut row: [V<Self, T>; G],
        count: usize,
    ) -> Flow<V<Self, T>> {
        for (left, right) in [(0, 2), (1, 3), (0, 1)] {
            if right < G && count > right * S::WIDTH {
                row[left] =
                    self.absorb::<T, R>(&row[left], &row[right], count - right * S::WIDTH)?;
            }
        }
        let mut total = row[0];
        self.halve::<16, T, R>(&mut total, count)?;
        self.halve::<8, T, R>(&mut total, count)?;
        self.halve::<4, T, R>(&mut total, count)?;
        self.halve::<2, T, R>(&mut total, count)?;
        self.halve::<1, T, R>(&mut total, count)?;
        leaves::for_each(&mut total, &mut Broadcast);
        Ok(total)
    }

    #[inline(always)]
    fn reduce_in_groups<const G: usize, T: Element, R: Reducer<T>>(
        &mut self,
        count: usize,
        value: impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<V<Self, T>> {
        let mut room = Room::empty();
        let (mut start, mut pending) = (0, Pending::new(count, &mut room));
        loop {
            let last = count - start <= BLOCK;
            let mut row =
                self.reduce_block::<G, T, R>(start, (count - start).min(BLOCK), &value)?;
            pending.add(
                &mut row,
                #[inline(always)]
                |left: &[V<Self, T>; G], right, at| {
                    for group in 0..G {
                        let present = (count - at).saturating_sub(group * S::WIDTH);
                        right[group] = if present == 0 {
                            left[group]
                        } else {
                            self.absorb::<T, R>(&left[group], &right[group], present)?
                        };
                        leaves::for_each(&mut right[group], &mut Forget);
                    }
                    Ok(())
                },
            )?;
            if last {
                // A full row needs no masks.
                return if count >= ACCUMULATORS {
                    self.fold_row::<G, T, R>(row, ACCUMULATORS)
                } else {
                    self.fold_row::<G, T, R>(row, count)
                };
            }
            start += BLOCK;
        }
    }

    #[inline(always)]
    pub(super) fn reduce_across<T: Element, R: Reducer<T>>(
        &mut self,
        count: usize,
        value: impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<V<Self, T>> {
        if count == 0 {
            R::__iso_identity(self)
        } else if const { S::WIDTH == ACCUMULATORS } {
            self.reduce_in_groups::<1, T, R>(count, value)
        } else if const { 2 * S::WIDTH == ACCUMULATORS } {
            self.reduce_in_groups::<2, T, R>(count, value)
        } else {
            const { assert!(4 * S::WIDTH >= ACCUMULATORS) };
            self.reduce_in_groups::<4, T, R>(count, value)
        }
    }
}
