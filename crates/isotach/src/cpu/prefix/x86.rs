//! Prefix sums within x86-64's vectors.

use std::arch::x86_64::*;

use crate::lang::ops::Number;

/// Scans the first elements, and returns their number and the sum so far.
///
/// # Safety
///
/// Both sides have `count` elements, and are the same or apart. With `AVX2`, the processor has that.
pub unsafe fn in_vectors<T: Number, const INCLUSIVE: bool, const AVX2: bool>(
    from: *const T,
    to: *mut T,
    count: usize,
    before: T,
) -> (usize, T) {
    let (size, start) = (size_of::<T>(), before.to_word() as i64);
    // SAFETY: the caller's promise.
    let (done, total) = unsafe {
        match size {
            4 if AVX2 => (
                count / 8 * 8,
                avx2::<INCLUSIVE, false>(from.cast(), to.cast(), count / 8, start),
            ),
            8 if AVX2 => (
                count / 4 * 4,
                avx2::<INCLUSIVE, true>(from.cast(), to.cast(), count / 4, start),
            ),
            4 => (
                count / 4 * 4,
                sse2::<INCLUSIVE>(from.cast(), to.cast(), count / 4, start),
            ),
            _ => (0, start),
        }
    };
    (done, T::from_word(total as u64))
}

/// Scans vectors of 32-bit integers.
///
/// # Safety
///
/// Both sides have that many vectors.
unsafe fn sse2<const INCLUSIVE: bool>(
    from: *const __m128i,
    to: *mut __m128i,
    vectors: usize,
    before: i64,
) -> i64 {
    // SAFETY: the caller's promise, and every x86-64 processor has SSE2.
    unsafe {
        let mut carry = _mm_set1_epi32(before as i32);
        for k in 0..vectors {
            let values = _mm_loadu_si128(from.add(k));
            let pairs = _mm_add_epi32(values, _mm_slli_si128::<4>(values));
            let own = _mm_add_epi32(pairs, _mm_slli_si128::<8>(pairs));
            let sums = _mm_add_epi32(own, carry);
            let result = if INCLUSIVE {
                sums
            } else {
                _mm_sub_epi32(sums, values)
            };
            _mm_storeu_si128(to.add(k), result);
            // Taken from `own`, so that one addition is all that the next turn waits for.
            carry = _mm_add_epi32(carry, _mm_shuffle_epi32::<0xff>(own));
        }
        _mm_cvtsi128_si64(carry)
    }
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
