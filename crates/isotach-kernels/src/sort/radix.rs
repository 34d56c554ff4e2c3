//! A stable radix sort for CPUs, one byte at a time from the lowest.

use isotach::Result;
use isotach::prelude::*;

use super::Key;
use crate::runs::Runs;

const DIGITS: usize = 256;
/// Keeps the counts smaller than the keys.
const SHORTEST_RUN: usize = 4 * DIGITS;

#[portable]
fn digit<K: Key>(key: K, byte: u32) -> usize {
    (key.rank() >> (8 * byte)) as usize % DIGITS
}

#[kernel]
fn count_digits<K: Key>(
    run: usize,
    runs: Runs,
    byte: u32,
    keys: &[K],
    counts: &mut View<usize, 2>,
) {
    for d in 0..DIGITS {
        counts[[d, run]] = 0;
    }
    for i in runs.start(run)..runs.end(run) {
        counts[[digit(keys[i], byte), run]] += 1;
    }
}

#[kernel]
fn move_keys<K: Key>(
    run: usize,
    runs: Runs,
    byte: u32,
    next: &mut View<usize, 2>,
    keys: &[K],
    sorted: &[Atomic<K>],
) {
    for &key in &keys[runs.start(run)..runs.end(run)] {
        let d = digit(key, byte);
        let place = next[[d, run]];
        next[[d, run]] = place + 1;
        sorted[place].store(key);
    }
}

#[kernel]
fn move_pairs<K: Key, T: Element>(
    run: usize,
    runs: Runs,
    byte: u32,
    next: &mut View<usize, 2>,
    keys: &[K],
    values: &[T],
    sorted_keys: &[Atomic<K>],
    sorted_values: &[Atomic<T>],
) {
    for i in runs.start(run)..runs.end(run) {
        let (key, d) = (keys[i], digit(keys[i], byte));
        let place = next[[d, run]];
        next[[d, run]] = place + 1;
        sorted_keys[place].store(key);
        sorted_values[place].store(values[i]);
    }
}

/// Finds where each run's keys with each digit go.
struct Places {
    runs: Runs,
    /// By digit and run, with each run's together so that threads share no cache line.
    next: Buffer<usize, 2>,
    /// The same in the order of the sorted keys.
    ordered: Buffer<usize, 2>,
}

impl Places {
    #[track_caller]
    fn new(stream: &Stream, len: usize) -> Result<Self> {
        let runs = Runs::new(stream, len, SHORTEST_RUN);
        let shape = [DIGITS, runs.count()];
        Ok(Self {
            runs,
            next: stream.zeros_nd(shape, Layout::ColumnMajor)?,
            ordered: stream.zeros_nd(shape, Layout::RowMajor)?,
        })
    }

    #[track_caller]
    fn find<K: Key>(
        &mut self,
        stream: &Stream,
        byte: u32,
        keys: &(impl Input<K> + ?Sized),
    ) -> Result<()> {
        count_digits(
            stream,
            self.runs.count(),
            self.runs,
            byte,
            keys,
            &mut self.next,
        )?;
        stream.copy(&self.next, &mut self.ordered)?;
        stream.scan_in_place(Sum, &mut self.ordered.reshape_mut([self.next.len()])?)?;
        stream.copy(&self.ordered, &mut self.next)
    }

    #[track_caller]
    fn pass<K: Key>(
        &mut self,
        stream: &Stream,
        byte: u32,
        from: &(impl Input<K> + ?Sized),
        to: &mut (impl Output<K> + ?Sized),
    ) -> Result<()> {
        self.find(stream, byte, from)?;
        move_keys(
            stream,
            self.runs.count(),
            self.runs,
            byte,
            &mut self.next,
            from,
            to,
        )
    }

    #[track_caller]
    fn pass_pairs<K: Key, T: Element>(
        &mut self,
        stream: &Stream,
        byte: u32,
        from: (&(impl Input<K> + ?Sized), &(impl Input<T> + ?Sized)),
        to: (
            &mut (impl Output<K> + ?Sized),
            &mut (impl Output<T> + ?Sized),
        ),
    ) -> Result<()> {
        self.find(stream, byte, from.0)?;
        let (runs, next) = (self.runs, &mut self.next);
        move_pairs(
            stream,
            runs.count(),
            runs,
            byte,
            next,
            from.0,
            from.1,
            to.0,
            to.1,
        )
    }
}

#[track_caller]
pub fn sort<K: Key>(stream: &Stream, keys: &mut (impl Output<K> + ?Sized)) -> Result<()> {
    let mut places = Places::new(stream, keys.len())?;
    let mut spare = stream.zeros::<K>(keys.len())?;
    for byte in (0..K::BYTES).step_by(2) {
        places.pass(stream, byte, keys, &mut spare)?;
        if byte + 1 == K::BYTES {
            return stream.copy(&spare, keys);
        }
        places.pass(stream, byte + 1, &spare, keys)?;
    }
    Ok(())
}

#[track_caller]
pub fn sort_pairs<K: Key, T: Element>(
    stream: &Stream,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    let len = keys.len();
    let mut places = Places::new(stream, len)?;
    let mut spare = (stream.zeros::<K>(len)?, stream.zeros::<T>(len)?);
    for byte in (0..K::BYTES).step_by(2) {
        places.pass_pairs(stream, byte, (keys, values), (&mut spare.0, &mut spare.1))?;
        if byte + 1 == K::BYTES {
            stream.copy(&spare.0, keys)?;
            return stream.copy(&spare.1, values);
        }
        places.pass_pairs(stream, byte + 1, (&spare.0, &spare.1), (keys, values))?;
    }
    Ok(())
}
