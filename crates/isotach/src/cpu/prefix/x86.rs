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
    let (size, mut done, mut total) = (size_of::<T>(), 0, before.to_word() as i64);
    let routines: [(bool, usize, [Routine; 2]); 2] = [
        (
            std::is_x86_feature_detected!("avx512f"),
            64,
            [avx512::<INCLUSIVE, false>, avx512::<INCLUSIVE, true>],
        ),
        (
            std::is_x86_feature_detected!("avx2"),
            32,
            [avx2::<INCLUSIVE, false>, avx2::<INCLUSIVE, true>],
        ),
    ];
    for (exists, bytes, by_size) in routines {
        if exists && matches!(size, 4 | 8) {
            let vectors = (count - done) * size / bytes;
            // SAFETY: both sides have so many more whole vectors, and the processor has been asked.
            total = unsafe {
                by_size[size / 8](from.add(done).cast(), to.add(done).cast(), vectors, total)
            };
            done += vectors * bytes / size;
        }
    }
    (done, T::from_word(total as u64))
}

/// Takes the input, the output, their length in vectors and the sum before them, and gives the sum after.
type Routine = unsafe fn(*const u8, *mut u8, usize, i64) -> i64;

/// Scans vectors of 32-bit integers, or of `LONG` ones.
///
/// # Safety
///
/// Both sides have that many vectors.
#[target_feature(enable = "avx512f")]
unsafe fn avx512<const INCLUSIVE: bool, const LONG: bool>(
    from: *const u8,
    to: *mut u8,
    vectors: usize,
    before: i64,
) -> i64 {
    let add = |a, b| match LONG {
        true => _mm512_add_epi64(a, b),
        false => _mm512_add_epi32(a, b),
    };
    let (mut carry, last) = match LONG {
        true => (_mm512_set1_epi64(before), _mm512_set1_epi64(15 << 32 | 14)),
        false => (_mm512_set1_epi32(before as i32), _mm512_set1_epi32(15)),
    };
    let zero = _mm512_setzero_si512();
    for k in 0..vectors {
        // SAFETY: the caller's promise.
        let values = unsafe { _mm512_loadu_si512(from.add(64 * k).cast()) };
        let mut own = match LONG {
            true => values,
            false => add(values, _mm512_alignr_epi32::<15>(values, zero)),
        };
        own = add(own, _mm512_alignr_epi32::<14>(own, zero));
        own = add(own, _mm512_alignr_epi32::<12>(own, zero));
        own = add(own, _mm512_alignr_epi32::<8>(own, zero));
        let sums = add(own, carry);
        carry = add(carry, _mm512_permutexvar_epi32(last, own));
        let result = match (INCLUSIVE, LONG) {
            (true, _) => sums,
            (false, true) => _mm512_sub_epi64(sums, values),
            (false, false) => _mm512_sub_epi32(sums, values),
        };
        // SAFETY: the caller's promise.
        unsafe { _mm512_storeu_si512(to.add(64 * k).cast(), result) };
    }
    _mm_cvtsi128_si64(_mm512_castsi512_si128(carry))
}

/// The same in AVX2. Each half of a vector has its own carry,
/// which grows by the two halves before it, so that only one shuffle a turn crosses the middle.
///
/// # Safety
///
/// Both sides have that many vectors.
#[target_feature(enable = "avx2")]
unsafe fn avx2<const INCLUSIVE: bool, const LONG: bool>(
    from: *const u8,
    to: *mut u8,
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
        let values = unsafe { _mm256_loadu_si256(from.add(32 * k).cast()) };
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
        unsafe { _mm256_storeu_si256(to.add(32 * k).cast(), result) };
    }
    _mm256_extract_epi64::<0>(advance(_mm256_setzero_si256()))
}
