//! Stable sorts: by radix on a CPU, and by merging on a GPU.

mod merge;
mod radix;

use isotach::Result;
use isotach::prelude::*;

use crate::checks::check_length;

/// What can be sorted: integers, floats, and the user's own portable types.
///
/// Floats are in the order of `total_cmp`: −0 before +0, and each NaN at the end that its sign gives.
#[portable]
pub trait Key: Element {
    /// How many low bytes of [`rank`](Self::rank) count. On a CPU each takes one pass.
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

/// Queues a sort of the keys, the lowest first. It borrows as much memory again from the device.
#[track_caller]
pub fn sort<K: Key>(stream: &Stream, keys: &mut (impl Output<K> + ?Sized)) -> Result<()> {
    match merges::<K>(stream) {
        true => merge::sort::<K, u32, false>(stream, keys, &mut stream.zeros(0)?),
        false => radix::sort(stream, keys),
    }
}

/// Like [`sort`], and moves each value with its key. Equal keys keep their order.
#[track_caller]
pub fn sort_pairs<K: Key, T: Element>(
    stream: &Stream,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    check_length("values", values.len(), keys.len())?;
    match merges::<K>(stream) {
        true => merge::sort::<K, T, true>(stream, keys, values),
        false => radix::sort_pairs(stream, keys, values),
    }
}

/// Keys of which no byte counts are in order already, which the radix sort finds in no passes.
fn merges<K: Key>(stream: &Stream) -> bool {
    const { assert!(K::BYTES <= 8, "a key's rank has eight bytes") };
    K::BYTES > 0 && merge::suits::<K>(stream)
}
