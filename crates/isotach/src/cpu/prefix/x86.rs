//! Prefix sums within x86-64's vectors.

use std::arch::x86_64::*;

use crate::lang::ops::Number;

/// Scans the first elements, and returns their number and the sum so far.
///
/// # Safety
///
/// Both sides have `count` elements, and are the same or apart.
pub unsafe fn in_vectors<T: Number, const INCLUSIVE: bool>(
    from: *const T,
    to: *mut T,
    count: usize,
    before: T,
) -> (usize, T) {
    let (size, start) = (size_of::<T>(), before.to_word() as i64);
    let has_avx2 = std::is_x86_feature_detected!("avx2");
    // SAFETY: both sides have so many whole vectors, and the processor has been asked.
    let (done, total) = unsafe {
        match size {
            4 if has_avx2 => (
                count / 8 * 8,
                avx2::<INCLUSIVE, false>(from.cast(), to.cast(), count / 8, start),
            ),
            8 if has_avx2 => (
                count / 4 * 4,
                avx2::<INCLUSIVE, true>(from.cast(), to.cast(), count / 4, start),
            ),
            _ => (0, start),
        }
    };
    (done, T::from_word(total as u64))
}

/// Scans vectors of 32-bit integers, or of `LONG` ones. Each half of a vector has its own carry,
/// which grows by the two halves before it, so that only one shuffle a turn crosses the middle.
///
/// # Safety
///
/// Both sides have that many vectors.
#[target_feature(enable = "avx2")]
unsafe fn avx2<const INCLUSIVE: bool, const LONG: bool>(
    from: *const __m256i,
    to: *mut __m256i,
    vectors: usize,
    before: i64,
) -> i64 {
    let add = |a, b| match LONG {
        true => _mm256_add_epi64(a, b),
        false => _mm256_add_epi32(a, b),
    };
    let mut carries = match LONG {
        true => _mm256_set1_epi64x(before),
        false => _mm256_set1_epi32(before as i32),
    };
    let mut earlier = _mm256_setzero_si256();
    let mut advance = |totals| {
        let between = _mm256_permute2x128_si256::<0x21>(earlier, totals);
        carries = add(carries, add(earlier, between));
        earlier = totals;
        carries
    };
    for k in 0..vectors {
        // SAFETY: the caller's promise.
        let values = unsafe { _mm256_loadu_si256(from.add(k)) };
        let pairs = match LONG {
            true => values,
            false => add(values, _mm256_slli_si256::<4>(values)),
        };
        let own = add(pairs, _mm256_slli_si256::<8>(pairs));
        let totals = match LONG {
            true => _mm256_shuffle_epi32::<0xee>(own),
            false => _mm256_shuffle_epi32::<0xff>(own),
        };
        let sums = add(own, advance(totals));
        let result = match (INCLUSIVE, LONG) {
            (true, _) => sums,
            (false, true) => _mm256_sub_epi64(sums, values),
            (false, false) => _mm256_sub_epi32(sums, values),
        };
        // SAFETY: the caller's promise.
        unsafe { _mm256_storeu_si256(to.add(k), result) };
    }
    _mm256_extract_epi64::<0>(advance(_mm256_setzero_si256()))
}
