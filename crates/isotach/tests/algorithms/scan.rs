use std::fmt::Debug;

use isotach::prelude::*;
use isotach::{Layout, Result};

use crate::{assert_error, hash, on_each_device};

/// Composes maps `x ↦ a·x + b`, which does not commute.
#[portable]
#[derive(Clone, Copy)]
struct Compose;

#[portable]
impl Reducer<(u32, u32)> for Compose {
    fn identity() -> (u32, u32) {
        (1, 0)
    }
    fn join(f: (u32, u32), g: (u32, u32)) -> (u32, u32) {
        (g.0 * f.0, g.0 * f.1 + g.1)
    }
}

/// The join of every prefix, the empty and the whole included, on which all three scans must agree.
fn prefixes<T, R>(stream: &Stream, reducer: R, data: &[T]) -> Result<Vec<T>>
where
    T: Element + PartialEq + Debug,
    R: Reducer<T> + Copy,
{
    let (mut input, mut output) = (stream.upload(data)?, stream.zeros(data.len())?);
    let total = stream.scan(reducer, &input, &mut output)?.get()?;
    let exclusive = [output.to_vec()?, vec![total]].concat();
    assert_eq!(
        stream.inclusive_scan(reducer, &input, &mut output)?.get()?,
        total
    );
    assert!(
        output.to_vec()? == exclusive[1..],
        "{} inclusive",
        data.len()
    );
    assert_eq!(stream.scan_in_place(reducer, &mut input)?.get()?, total);
    assert!(
        input.to_vec()? == exclusive[..data.len()],
        "{} in place",
        data.len()
    );
    Ok(exclusive)
}

fn assert_serial<T, R>(reducer: R, lengths: &[usize], element: impl Fn(usize) -> T)
where
    T: Element + PartialEq + Debug,
    R: Reducer<T> + Copy,
{
    let data: Vec<T> = (0..*lengths.iter().max().unwrap()).map(element).collect();
    let mut serial = vec![R::identity()];
    for (i, &x) in data.iter().enumerate() {
        serial.push(R::join(serial[i], x));
    }
    on_each_device(|stream| {
        for &len in lengths {
            let scanned = prefixes(stream, reducer, &data[..len])?;
            assert!(scanned == serial[..=len], "{len} on {}", stream.device());
        }
        Ok(())
    });
}

fn short_and_around(boundaries: &[usize]) -> Vec<usize> {
    let around = boundaries.iter().flat_map(|&n| n - 1..=n + 1);
    (0..=300).chain(around).collect()
}

#[test]
fn known_totals() {
    on_each_device(|stream| {
        let counting: Vec<i64> = (0..1001).collect();
        assert_eq!(prefixes(stream, Sum, &counting)?[1001], 500_500);
        assert_eq!(
            prefixes(stream, Sum, &[0u8, 1, 2, 3, 4, 5, 6, 7, 8, 9])?[10],
            45
        );
        assert_eq!(prefixes::<f32, _>(stream, Min, &[])?, [f32::INFINITY]);
        Ok(())
    });
}

#[test]
fn integer_sums_are_the_serial_loop() {
    assert_serial(Sum, &short_and_around(&[512, 1024, 65_536, 98_304]), hash);
    let lengths = [0, 1, 4, 7, 8, 77, 70_001];
    assert_serial(Sum, &lengths, |i| hash(i) as u8);
    assert_serial(Sum, &lengths, |i| hash(i) as i16);
    assert_serial(Sum, &lengths, |i| i64::from(hash(i)) << 31);
}

#[test]
fn operands_keep_their_order() {
    let lengths = short_and_around(&[992, 1024, 1056, 32_768]);
    assert_serial(Compose, &lengths, |i| (hash(i) | 1, hash(7 * i)));
}

#[test]
fn other_reducers() {
    assert_serial(Max, &[0, 1500], |i| (hash(i) >> 24) + i as u32);
    assert_serial((Sum, All), &[0, 1500], |i| (hash(i), i != 1100));
}

#[test]
fn elements_too_large_for_a_gpus_scratch() {
    assert_serial(Sum, &[0, 1500], |i| [u64::from(hash(i)); 32]);
}

#[test]
fn float_bits_depend_on_the_prefix_alone() -> Result<()> {
    let data: Vec<f32> = (0..40_000).map(|i| hash(i) as f32 / 4e9).collect();
    let expected = prefixes(&Device::open("reference")?.stream(), Sum, &data)?;
    let mut exact = 0.0;
    for (x, sum) in data.iter().zip(&expected[1..]) {
        exact += f64::from(*x);
        assert!((f64::from(*sum) / exact - 1.0).abs() < 1e-6);
    }
    on_each_device(|stream| {
        for len in [31, 32, 1023, 1024, 5000, 32_767, 32_768, 40_000] {
            assert!(prefixes(stream, Sum, &data[..len])? == expected[..=len]);
        }
        Ok(())
    });
    Ok(())
}

#[test]
fn host_slices_and_parts() {
    on_each_device(|stream| {
        let mut host = vec![0; 3];
        assert_eq!(stream.scan(Sum, &[1u32, 2, 3], &mut host)?.get()?, 6);
        assert_eq!(host, [0, 1, 3]);
        let mut host = [1.0f32; 35];
        assert_eq!(stream.scan_in_place(Sum, &mut host[1..34])?.get()?, 33.0);
        assert_eq!(
            (host[0], host[1], host[33], host[34]),
            (1.0, 0.0, 32.0, 1.0)
        );

        let mut rows = stream.upload_nd(&[1u32; 14], [2, 7], Layout::RowMajor)?;
        let mut flat = rows.reshape_mut([14])?;
        let (first, mut second) = flat.split_at_mut(7)?;
        stream.inclusive_scan(Sum, &first.slice(1..6)?, &mut second.slice_mut(1..6)?)?;
        assert_eq!(rows.to_vec()?[6..], [1, 1, 1, 2, 3, 4, 5, 1]);
        Ok(())
    });
}

#[test]
fn mismatches_are_errors() {
    let stranger = Device::open_with("reference", &Default::default()).unwrap();
    on_each_device(|stream| {
        let (three, mut four) = (stream.zeros::<u32>(3)?, stream.upload(&[9u32; 4])?);
        assert_error(
            stream.scan(Sum, &three, &mut four),
            "3 elements into an output of 4",
        );
        assert_error(stream.inclusive_scan(Sum, &[0; 5], &mut four), "5 elements");
        let foreign = stranger.stream().zeros::<u32>(4)?;
        assert_error(stream.scan(Sum, &foreign, &mut four), "another device");
        assert_eq!(four.to_vec()?, [9; 4]);
        Ok(())
    });
}

#[test]
fn threads_scan_at_once() {
    on_each_device(|stream| {
        std::thread::scope(|scope| {
            for thread in 0..8u32 {
                scope.spawn(move || {
                    let own = stream.device().stream();
                    let stream = if thread % 2 == 0 { &own } else { stream };
                    let sums = prefixes(stream, Sum, &[thread; 2000]).unwrap();
                    assert!(sums.into_iter().eq((0..=2000).map(|i| i * thread)));
                });
            }
        });
        Ok(())
    });
}
