//! A stable radix sort, one byte at a time from the lowest.

use isotach::Result;
use isotach::prelude::*;

use crate::checks::check_length;
use crate::runs::Runs;

const DIGITS: usize = 256;
/// Keeps the counts smaller than the keys.
const SHORTEST_RUN: usize = 4 * DIGITS;

/// What can be sorted: integers, floats, and the user's own portable types.
///
/// Floats are in the order of `total_cmp`: −0 before +0, and each NaN at the end that its sign gives.
#[portable]
pub trait Key: Element {
    /// How many low bytes of [`rank`](Self::rank) count. Each takes one pass.
    const BYTES: u32;

    /// A number that is in the keys' order.
    fn rank(self) -> u64;
}

macro_rules! keys {
    ($($($t:ty),*: |$key:ident| $rank:expr;)*) => {$($(
        #[portable]
        impl Key for $t {
            const BYTES: u32 = size_of::<$t>() as u32;

            fn rank(self) -> u64 {
                let $key = self;
                $rank as u64
            }
        }
    )*)*};
}

keys! {
    u8, u16, u32, u64, usize: |key| key;
    i8, i16, i32, i64, isize: |key| (key ^ Self::MIN).cast_unsigned();
    f32: |key| key.to_bits() ^ if key.is_sign_negative() { u32::MAX } else { 1 << 31 };
    f64: |key| key.to_bits() ^ if key.is_sign_negative() { u64::MAX } else { 1 << 63 };
}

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
    fn new<K: Key>(stream: &Stream, len: usize) -> Result<Self> {
        const { assert!(K::BYTES <= 8, "a key's rank has eight bytes") };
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

/// Queues a sort of the keys, the lowest first. It borrows as much memory again from the device.
#[track_caller]
pub fn sort<K: Key>(stream: &Stream, keys: &mut (impl Output<K> + ?Sized)) -> Result<()> {
    let mut places = Places::new::<K>(stream, keys.len())?;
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

/// Like [`sort`], and moves each value with its key. Equal keys keep their order.
#[track_caller]
pub fn sort_pairs<K: Key, T: Element>(
    stream: &Stream,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    let len = keys.len();
    check_length("values", values.len(), len)?;
    let mut places = Places::new::<K>(stream, len)?;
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
