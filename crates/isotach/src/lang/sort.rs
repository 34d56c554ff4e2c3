//! Searching and sorting slices. Nothing here recurses or needs room of its own.

use std::cmp::Ordering;

use isotach_macros::standard as portable;

/// The longest slice that an unstable sort takes by insertion. std's does the same, so up to this length
/// the two agree on the order of equal elements too.
const SHORT: usize = 20;

#[portable]
pub fn is_sorted<T: PartialOrd>(items: &[T]) -> bool {
    (1..items.len()).all(|k| items[k - 1] <= items[k])
}

/// Of several matches it finds the last. The number of turns depends on the length alone, so SIMD lanes
/// stay together.
#[portable]
pub fn binary_search_by<T>(
    items: &[T],
    mut order: impl FnMut(&T) -> Ordering,
) -> Result<usize, usize> {
    let (mut low, mut count) = (0, items.len());
    if count == 0 {
        return Err(0);
    }
    while count > 1 {
        let step = count / 2;
        low += if order(&items[low + step]).is_gt() {
            0
        } else {
            step
        };
        count -= step;
    }
    match order(&items[low]) {
        Ordering::Equal => Ok(low),
        missed => Err(low + usize::from(missed.is_lt())),
    }
}

#[portable]
pub fn binary_search<T: Ord>(items: &[T], wanted: &T) -> Result<usize, usize> {
    binary_search_by(items, |item| item.cmp(wanted))
}

#[portable]
pub fn binary_search_by_key<T, K: Ord>(
    items: &[T],
    wanted: &K,
    mut key: impl FnMut(&T) -> K,
) -> Result<usize, usize> {
    binary_search_by(items, |item| key(item).cmp(wanted))
}

#[portable]
pub fn partition_point<T>(items: &[T], mut holds: impl FnMut(&T) -> bool) -> usize {
    let side = |item: &T| {
        if holds(item) {
            Ordering::Less
        } else {
            Ordering::Greater
        }
    };
    let (Ok(point) | Err(point)) = binary_search_by(items, side);
    point
}

#[portable]
fn insertion_sort<T: Copy>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for sorted in 1..items.len() {
        let (item, mut hole) = (items[sorted], sorted);
        while hole > 0 && is_less(&item, &items[hole - 1]) {
            items[hole] = items[hole - 1];
            hole -= 1;
        }
        items[hole] = item;
    }
}

/// One loop first builds the heap and then empties it, so a kernel has one copy of the sifting.
#[portable]
fn heap_sort<T: Copy>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    let (mut unbuilt, mut size) = (items.len() / 2, items.len());
    while size > 1 {
        if unbuilt > 0 {
            unbuilt -= 1;
        } else {
            size -= 1;
            items.swap(0, size);
        }
        let mut parent = unbuilt;
        while 2 * parent + 1 < size {
            let left = 2 * parent + 1;
            let is_right = left + 1 < size && is_less(&items[left], &items[left + 1]);
            let child = left + usize::from(is_right);
            if !is_less(&items[parent], &items[child]) {
                break;
            }
            items.swap(parent, child);
            parent = child;
        }
    }
}

#[portable]
fn unstable_sort<T: Copy>(items: &mut [T], is_less: impl FnMut(&T, &T) -> bool) {
    if items.len() <= SHORT {
        insertion_sort(items, is_less);
    } else {
        heap_sort(items, is_less);
    }
}

/// Values that a kernel's `Ord` calls equal are the same, so this is stable too.
#[portable]
pub fn sort<T: Copy + Ord>(items: &mut [T]) {
    unstable_sort(items, |a, b| *a < *b);
}

/// Defines the sorts by a closure that are built on one algorithm.
macro_rules! sorts {
    ($($algorithm:ident: $by:ident, $by_key:ident;)*) => {$(
        #[portable]
        #[allow(dead_code, reason = "only its twin is called")]
        pub fn $by<T: Copy>(items: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
            $algorithm(items, |a, b| compare(a, b).is_lt());
        }

        #[portable]
        #[allow(dead_code, reason = "only its twin is called")]
        pub fn $by_key<T: Copy, K: Ord>(items: &mut [T], mut key: impl FnMut(&T) -> K) {
            $algorithm(items, |a, b| key(a) < key(b));
        }
    )*};
}

sorts! {
    insertion_sort: sort_by, sort_by_key;
    unstable_sort: sort_unstable_by, sort_unstable_by_key;
}
