//! A team's loops under the `Scalar` executor, which runs one index after another.

use super::fault::Flow;
use super::reducer::{ACCUMULATORS, BLOCK, Reducer};
use super::scalar::Scalar;
use super::value::{Element, V, Val};

/// Runs `body` for each index below `extent`, the last axis fastest.
#[inline]
pub fn team_loop<const N: usize>(
    extent: &V<Scalar, [usize; N]>,
    cx: &mut Scalar,
    body: impl Fn(&V<Scalar, [usize; N]>, &mut Scalar) -> Flow<()>,
) -> Flow<()> {
    const { assert!(N > 0, "a team's loop needs at least one axis") };
    let limits = extent.__rep.map(|axis| axis.__rep);
    let (mut index, mut is_inside) = ([0; N], !limits.contains(&0));
    while is_inside {
        body(&index.__lift(), cx)?;
        is_inside = step(&mut index, &limits);
    }
    Ok(())
}

/// Moves to the next index below `limits`, and says whether there is one.
#[inline]
fn step(index: &mut [usize], limits: &[usize]) -> bool {
    for axis in (0..index.len()).rev() {
        index[axis] += 1;
        if index[axis] < limits[axis] {
            return true;
        }
        index[axis] = 0;
    }
    false
}

/// Reduces `value` of each position below `count`, in the fixed order.
#[inline]
pub fn team_reduce<T: Element, R: Reducer<T>>(
    count: usize,
    cx: &mut Scalar,
    value: impl Fn(&V<Scalar, usize>, &mut Scalar) -> Flow<V<Scalar, T>>,
) -> Flow<V<Scalar, T>> {
    reduce::<T, R>(count, cx, &value)
}

/// The same, compiled once for all the loops with one reducer.
fn reduce<T: Element, R: Reducer<T>>(
    count: usize,
    cx: &mut Scalar,
    value: &Position<T>,
) -> Flow<V<Scalar, T>> {
    let identity = R::__iso_identity(cx)?;
    // The accumulators of the latest block. Those with no position are never joined.
    let mut row = [identity; ACCUMULATORS];
    // The rows that wait for partners: one for each set bit of the number of finished blocks.
    let mut pending = Vec::new();
    let blocks = count.div_ceil(BLOCK);
    for block in 0..blocks {
        let start = block * BLOCK;
        for offset in 0..(count - start).min(BLOCK) {
            let (item, k) = (
                value(&(start + offset).__lift(), cx)?,
                offset % ACCUMULATORS,
            );
            row[k] = match offset < ACCUMULATORS {
                true => item,
                false => R::__iso_join(&row[k], &item, cx)?,
            };
        }
        let is_last = block + 1 == blocks;
        let unpaired = if is_last { 0 } else { block & (block + 1) };
        let mut before = block;
        while before > unpaired {
            let mut left: [_; ACCUMULATORS] = pending.pop().expect("each set bit has a row");
            for k in 0..(count - before * BLOCK).min(ACCUMULATORS) {
                left[k] = R::__iso_join(&left[k], &row[k], cx)?;
            }
            row = left;
            before &= before - 1;
        }
        if !is_last {
            pending.push(row);
        }
    }
    let mut live = count.min(ACCUMULATORS);
    while live > 1 {
        let half = live.next_power_of_two() / 2;
        for k in half..live {
            row[k - half] = R::__iso_join(&row[k - half], &row[k], cx)?;
        }
        live = half;
    }
    Ok(row[0])
}

/// Gives the value at a position.
type Position<'a, T> = dyn Fn(&V<Scalar, usize>, &mut Scalar) -> Flow<V<Scalar, T>> + 'a;
