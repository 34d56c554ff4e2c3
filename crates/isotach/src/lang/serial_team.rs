//! A team's loops, run one index after another: by a scalar thread, or by each lane for its own team.
//!
//! The extents may differ between lanes, so each loop runs to the longest, under a branch.

use std::mem::MaybeUninit;

use super::exec::Exec;
use super::fault::Flow;
use super::leaves::{assign, declare, read};
use super::prim::{AND, LT};
use super::reducer::{ACCUMULATORS, BLOCK, Reducer};
use super::value::{Element, V, Val};

/// Runs `then` for the items for which the condition holds.
#[inline(always)]
pub fn when<E: Exec>(
    condition: &E::Bool,
    cx: &mut E,
    then: impl FnOnce(&mut E) -> Flow<()>,
) -> Flow<()> {
    let mut branch = cx.branch(condition)?;
    if cx.then::<false>(&mut branch) {
        then(cx)?;
    }
    cx.otherwise::<true>(&mut branch);
    cx.join::<false>(branch);
    Ok(())
}

/// Calls `visit` with each index below `limits`, the last axis fastest and in steps of `step`.
#[inline(always)]
pub fn for_each_index<const N: usize>(
    limits: [usize; N],
    step: usize,
    mut visit: impl FnMut([usize; N]) -> Flow<()>,
) -> Flow<()> {
    const { assert!(N > 0, "a team's loop needs at least one axis") };
    if limits.contains(&0) {
        return Ok(());
    }
    let mut index = [0; N];
    loop {
        index[N - 1] = 0;
        while index[N - 1] < limits[N - 1] {
            visit(index)?;
            index[N - 1] = index[N - 1].saturating_add(step);
        }
        let mut carry = true;
        for axis in (0..N - 1).rev() {
            if carry {
                index[axis] += 1;
                carry = index[axis] == limits[axis];
                if carry {
                    index[axis] = 0;
                }
            }
        }
        if carry {
            return Ok(());
        }
    }
}

/// [`Exec::team_loop`], where no running item's extent is over `longest`.
#[inline(always)]
pub fn team_loop<E: Exec, const N: usize>(
    extent: &V<E, [usize; N]>,
    longest: [usize; N],
    cx: &mut E,
    body: impl Fn(&V<E, [usize; N]>, &mut E) -> Flow<()>,
) -> Flow<()> {
    for_each_index(
        longest,
        1,
        #[inline(always)]
        |index| {
            let index = index.__lift::<E>();
            let mut inside = E::truth(true);
            for axis in 0..N {
                let below = cx.compare::<LT, usize>(&index[axis], &extent[axis]);
                inside = cx.logic::<AND>(&inside, &below);
            }
            when(
                &inside,
                cx,
                #[inline(always)]
                |cx| body(&index, cx),
            )
        },
    )
}

/// Room on the stack for the [`Pending`] rows of most reductions, so that they need not allocate.
#[repr(align(64))]
pub struct Room(MaybeUninit<[u8; 6 << 10]>);

impl Room {
    /// An empty one.
    #[inline(always)]
    pub fn empty() -> Self {
        Self(MaybeUninit::uninit())
    }
}

/// Finished blocks that wait for their partners, in the pairwise tree of a reduction.
pub struct Pending<'a, Row> {
    /// A row for each bit that is set in the number of finished blocks, from the highest.
    rows: *mut Row,
    finished: usize,
    blocks: usize,
    _room: (&'a mut Room, Vec<Row>),
}

impl<'a, Row: Copy> Pending<'a, Row> {
    /// For a reduction of `count` positions, at least one.
    #[inline(always)]
    pub fn new(count: usize, room: &'a mut Room) -> Self {
        let blocks = count.div_ceil(BLOCK);
        let most = blocks.ilog2() as usize;
        let fits =
            most * size_of::<Row>() <= size_of::<Room>() && align_of::<Row>() <= align_of::<Room>();
        let mut heap = if fits {
            Vec::new()
        } else {
            Vec::with_capacity(most)
        };
        let rows = if fits {
            room.0.as_mut_ptr().cast()
        } else {
            heap.as_mut_ptr()
        };
        Self {
            rows,
            finished: 0,
            blocks,
            _room: (room, heap),
        }
    }

    /// Takes the next block's row, and joins whatever pairs it completes. After the last block all
    /// are joined, and `row` is the result. `join(left, right, at)` is given the position at which
    /// its right side begins, and leaves its result on the right.
    #[inline(always)]
    pub fn add(
        &mut self,
        row: &mut Row,
        mut join: impl FnMut(&Row, &mut Row, usize) -> Flow<()>,
    ) -> Flow<()> {
        let mut before = self.finished;
        self.finished += 1;
        let last = self.finished >= self.blocks;
        let unpaired = if last { 0 } else { before & self.finished };
        while before > unpaired {
            // SAFETY: there is a row for each set bit of the blocks before this one.
            let left = unsafe { &*self.rows.add(before.count_ones() as usize - 1) };
            join(left, row, before * BLOCK)?;
            before &= before - 1;
        }
        if !last {
            // SAFETY: a number below `blocks` has at most `blocks.ilog2()` bits set.
            unsafe { self.rows.add(before.count_ones() as usize).write(*row) };
        }
        Ok(())
    }
}

/// [`Exec::team_reduce`], where no running item's count is over `longest`.
#[inline(always)]
pub fn team_reduce<E: Exec, T: Element, R: Reducer<T>>(
    count: &E::Num<usize>,
    longest: usize,
    cx: &mut E,
    value: impl Fn(&V<E, usize>, &mut E) -> Flow<V<E, T>>,
) -> Flow<V<E, T>> {
    /// Joins `right` on to `left`, for the items that have the position at which `right` begins.
    #[inline(always)]
    fn absorb<E: Exec, T: Element, R: Reducer<T>>(
        left: &mut V<E, T>,
        right: &V<E, T>,
        position: usize,
        count: &E::Num<usize>,
        cx: &mut E,
    ) -> Flow<()> {
        let present = cx.compare::<LT, usize>(&E::constant(position), count);
        let mut result = *left;
        declare(&mut result, cx);
        when(
            &present,
            cx,
            #[inline(always)]
            |cx| {
                assign(&mut result, &R::__iso_join(left, right, cx)?, cx);
                Ok(())
            },
        )?;
        *left = result;
        Ok(())
    }

    let identity = R::__iso_identity(cx)?;
    if longest == 0 {
        return Ok(identity);
    }
    let mut row = [MaybeUninit::<V<E, T>>::uninit(); ACCUMULATORS];
    let mut room = Room::empty();
    let mut pending = Pending::new(longest, &mut room);
    // SAFETY: a block writes accumulator `k` at its position `k`, so every accumulator whose first
    // position is below `longest` is written, and no other is read.
    unsafe {
        for start in (0..longest).step_by(BLOCK) {
            let length = (longest - start).min(BLOCK);
            for offset in 0..length {
                let position = (start + offset).__lift::<E>();
                let present = cx.compare::<LT, usize>(&position, count);
                let mut item = identity;
                declare(&mut item, cx);
                when(
                    &present,
                    cx,
                    #[inline(always)]
                    |cx| {
                        assign(&mut item, &value(&position, cx)?, cx);
                        Ok(())
                    },
                )?;
                let accumulator = &mut row[offset % ACCUMULATORS];
                if offset < ACCUMULATORS {
                    accumulator.write(item);
                } else {
                    absorb::<E, T, R>(
                        accumulator.assume_init_mut(),
                        &item,
                        start + offset,
                        count,
                        cx,
                    )?;
                }
            }
            pending.add(
                &mut row,
                #[inline(always)]
                |left, right, at| {
                    for k in 0..ACCUMULATORS {
                        let mut joined = left[k].assume_init();
                        if at + k < longest {
                            absorb::<E, T, R>(
                                &mut joined,
                                right[k].assume_init_ref(),
                                at + k,
                                count,
                                cx,
                            )?;
                        }
                        right[k].write(joined);
                    }
                    Ok(())
                },
            )?;
        }
        let mut live = longest.min(ACCUMULATORS);
        while live > 1 {
            let half = live.next_power_of_two() / 2;
            for k in half..live {
                let right = row[k].assume_init();
                absorb::<E, T, R>(row[k - half].assume_init_mut(), &right, k, count, cx)?;
            }
            live = half;
        }
        Ok(read(row[0].assume_init_ref(), cx))
    }
}
