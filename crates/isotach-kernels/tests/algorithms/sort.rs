use std::cmp::Ordering;

use isotach::{Device, portable};
use isotach_kernels::sort::{Key, sort, sort_pairs};

use crate::{assert_error, on_each_device, on_those_devices, words};

/// A sort does no arithmetic on floats, so it is exact on any device.
fn assert_sorts<K: Key>(keys: &[K], order: impl Fn(&K, &K) -> Ordering) {
    assert_sorts_on(|_| true, keys, order);
}

/// Compares both sorts with std's stable one.
fn assert_sorts_on<K: Key>(
    is_fit: fn(&Device) -> bool,
    keys: &[K],
    order: impl Fn(&K, &K) -> Ordering,
) {
    let origins: Vec<u32> = (0..keys.len() as u32).collect();
    let mut expected = origins.clone();
    expected.sort_by(|&a, &b| order(&keys[a as usize], &keys[b as usize]));
    let is_sorted = |sorted: &[K]| {
        sorted
            .iter()
            .zip(&expected)
            .all(|(key, &from)| order(key, &keys[from as usize]).is_eq())
    };
    on_those_devices(is_fit, |stream| {
        let (mut sorted, mut values) = (stream.upload(keys)?, stream.upload(&origins)?);
        sort_pairs(stream, &mut sorted, &mut values)?;
        assert!(
            values.to_vec()? == expected && is_sorted(&sorted.to_vec()?),
            "{} pairs",
            keys.len()
        );
        let mut on_host = keys.to_vec();
        sort(stream, &mut on_host)?;
        assert!(is_sorted(&on_host), "{} keys", keys.len());
        Ok(())
    });
}

#[test]
fn equal_keys_keep_their_order() {
    for len in [0, 1, 2, 1023, 1024, 1025, 2048, 3073, 13_001] {
        let keys: Vec<u32> = words(len)
            .into_iter()
            .map(|word| word as u32 & 0xc103_0181)
            .collect();
        assert_sorts(&keys, u32::cmp);
    }
}

#[test]
fn keys_that_are_in_order_reversed_or_all_the_highest() {
    let rising = Vec::from_iter(0..5000u32);
    assert_sorts(&rising, u32::cmp);
    assert_sorts(&Vec::from_iter(rising.into_iter().rev()), u32::cmp);
    assert_sorts(&[u32::MAX; 5000], u32::cmp);
}

/// Its rank has bits above the bytes that count.
#[portable]
#[derive(Clone, Copy)]
struct Particle {
    cell: u32,
    place: [f64; 3],
}

#[portable]
impl Key for Particle {
    const BYTES: u32 = 3;

    fn rank(self) -> u64 {
        self.cell as u64
    }
}

#[test]
fn only_the_bytes_that_count_order_a_users_key() {
    let particle = |word: u64| Particle {
        cell: word as u32 & 0xff81_0003,
        place: [word as f64; 3],
    };
    let particles = Vec::from_iter(words(2500).into_iter().map(particle));
    assert_sorts(&particles, |a, b| (a.cell << 8).cmp(&(b.cell << 8)));
}

#[test]
fn integers_of_each_width_and_sign() {
    let words = [words(1500), vec![0, u64::MAX, 1 << 63, (1 << 63) - 1]].concat();
    // lavapipe takes seconds to compile the kernels of each type.
    macro_rules! check {
        ($($t:ty)*) => {$(assert_sorts_on(Device::is_exact, &words.iter().map(|&word| word as $t).collect::<Vec<_>>(), <$t>::cmp);)*};
    }
    check!(u8 i8 i16 i32 u64 i64);
}

#[test]
fn floats_are_in_their_total_order() {
    let special = [
        0.0,
        -0.0,
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        0.0,
        -1.0,
        1e-42,
    ];
    let doubles = words(1500).into_iter().map(f64::from_bits).chain(special);
    assert_sorts(&doubles.collect::<Vec<_>>(), f64::total_cmp);
    let singles = words(1500)
        .into_iter()
        .map(|word| f32::from_bits(word as u32));
    assert_sorts(
        &singles.chain(special.map(|x| x as f32)).collect::<Vec<_>>(),
        f32::total_cmp,
    );
}

#[test]
fn pairs_of_unequal_lengths_are_refused() {
    on_each_device(|stream| {
        let mut keys = [2u32, 1];
        assert_error(
            sort_pairs(stream, &mut keys, &mut [0u32; 3]),
            "`values` has 3 elements",
        );
        assert_eq!(keys, [2, 1]);
        Ok(())
    });
}
