//! The forms that a launch's code takes: fused, without its checks, several items or teams to a group,
//! and one team to several groups.

use isotach::Result;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::launches::{Scramble, agree, saxpy};
use crate::{counts, gpus};

#[kernel]
fn mix(i: usize, a: u32, x: &[u32], y: &mut [u32]) {
    y[i] = y[i] * 3 + a * x[i];
}

#[kernel]
fn widen(i: usize, x: &[u32], y: &mut [u64]) {
    y[i] += (x[i] as u64) << 7;
}

#[kernel(reduce = Scramble)]
fn stir(i: usize, x: &[u32], y: &[u64]) -> u32 {
    x[i] ^ y[i] as u32
}

#[kernel]
fn look_up(i: usize, at: &[u32], y: &mut [u32]) {
    y[i] += at[at[i] as usize];
}

fn numbers(count: usize) -> Vec<u32> {
    (0..count as u32)
        .map(|k| k.wrapping_mul(0x9e37_79b9) >> 9)
        .collect()
}

#[test_needing(gpu)]
fn fused_launches_give_what_they_give_apart() {
    agree(|stream| {
        let mut all = Vec::new();
        // Only some of these begin at a multiple of 16 bytes.
        for (start, end) in [(0, 20_000), (0, 1), (4, 9001), (1, 9001), (0, 513)] {
            let [mut x, mut y] = [(); 2].map(|()| stream.upload(&numbers(end)).unwrap());
            let mut z = stream.zeros::<u64>(end)?;
            mix(stream, start..end, 5, &x, &mut y)?;
            mix(stream, start..end, 7, &y, &mut x)?;
            widen(stream, start..end, &x, &mut z)?;
            let stirred = stir(stream, start..end, &y, &z)?;
            mix(stream, start..end, &stirred, &x, &mut y)?;
            widen(stream, start..end, &y, &mut z)?;
            all.push((stirred.get()?, x.to_vec()?, y.to_vec()?, z.to_vec()?));
        }
        Ok(all)
    });
}

#[test_needing(gpu)]
fn a_launch_that_fails_among_those_that_fuse_leaves_the_earlier_ones_whole() {
    agree(|stream| {
        let mut at = vec![0; 3000];
        at[1700] = 3000;
        let (at, short) = (stream.upload(&at)?, stream.upload(&numbers(2999))?);
        let [mut x, mut y, mut z] = [(); 3].map(|()| stream.upload(&numbers(3000)).unwrap());
        let mut errors = Vec::new();
        for is_short in [false, true] {
            let mut last = stream.zeros(3000)?;
            mix(stream, 3000, 5, &x, &mut y)?;
            mix(stream, 3000, 9, &y, &mut x)?;
            match is_short {
                true => mix(stream, 3000, 1, &short, &mut last)?,
                false => look_up(stream, 3000, &at, &mut last)?,
            }
            mix(stream, 3000, 2, &x, &mut z)?;
            errors.push(stream.wait().unwrap_err().to_string());
        }
        Ok((errors, x.to_vec()?, y.to_vec()?))
    });
}

#[test_needing(gpu)]
fn a_replay_keeps_a_check_that_its_scalars_no_longer_pass() {
    #[kernel(reduce = Sum)]
    fn rows(i: usize, width: usize, shift: usize, x: &[u32]) -> u32 {
        let mut sum = x[i / 4 + shift];
        for j in 0..width {
            sum += x[i * width + j];
        }
        sum
    }

    agree(|stream| {
        let (x, eight) = (stream.upload(&numbers(800))?, stream.value(8usize)?);
        let outcome = |sum: Result<Value<u32>>| {
            sum.and_then(|sum| sum.get())
                .map_err(|error| error.to_string())
        };
        let shapes = [
            (8, 775),
            (8, 776),
            (9, 0),
            (0, 0),
            (1 << 62, 0),
            (1, usize::MAX),
            (7, 3),
        ];
        let mut all = Vec::from_iter(
            shapes.map(|(width, shift)| outcome(rows(stream, 100, width, shift, &x))),
        );
        all.extend([100, 101].map(|count| outcome(rows(stream, count, &eight, 0, &x))));
        assert_eq!(all.iter().filter(|one| one.is_ok()).count(), 4);
        Ok(all)
    });
}

#[test_needing(gpu)]
fn teams_of_any_length_keep_the_fixed_order() {
    #[kernel]
    fn rows(row: usize, team: Team, length: usize, y: &mut [u32]) {
        let first = y[row];
        y[row] = first + team.reduce(Scramble, length, |j| first * 31 + j as u32);
    }

    agree(|stream| {
        let few_and_long = [(1, 300_001), (3, 70_000), (2, 2049), (5, 4096)];
        let many = [(1, 0), (7, 1), (33, 40), (500, 512), (30, 513), (200, 1500)];
        let run = |(count, length)| {
            let mut y = stream.upload(&numbers(count))?;
            rows(stream, count, length, &mut y)?;
            y.to_vec()
        };
        few_and_long
            .into_iter()
            .chain(many)
            .map(run)
            .collect::<Result<Vec<_>>>()
    });
}

#[test_needing(gpu)]
fn a_few_items_are_spread_over_a_real_device() {
    for stream in gpus().filter(|stream| stream.device().name().starts_with("cuda")) {
        let [x, mut y] = [(); 2].map(|()| stream.upload(&[1.0f32; 200]).unwrap());
        saxpy(&stream, 200, 2.0, &x, &mut y).unwrap();
        assert_eq!(y.to_vec().unwrap(), [3.0; 200]);
        assert_eq!(
            counts(&stream).groups as usize,
            stream.device().info().compute_units.min(7)
        );
    }
}

#[test]
fn a_large_arrays_first_value_is_a_loop() -> Result<()> {
    #[kernel(reduce = Sum)]
    fn large(i: usize) -> u32 {
        let mut seen = [0u32; 32768];
        seen[i * 7] = 1;
        seen[i * i]
    }

    let device = Device::open_with("reference", &isotach::DeviceOptions::new())?;
    device.keep_batches()?;
    assert_eq!(large(&device.stream(), 9)?.get()?, 2);
    for target in ["cuda", "opencl", "wgsl"] {
        let sources = device.emit(target.parse()?)?;
        assert!(
            sources
                .iter()
                .all(|source| source.text.lines().count() < 1000)
        );
    }
    Ok(())
}

#[test]
fn a_fused_kernel_has_one_pointer_to_a_buffer_that_a_launch_names_twice() -> Result<()> {
    #[kernel]
    fn multiply(i: usize, a: &[u32], b: &[u32], y: &mut [u32]) {
        y[i] = a[i] * b[i];
    }

    let pointers = |names_twice: bool| -> Result<usize> {
        let device = Device::open_with("reference", &isotach::DeviceOptions::new())?;
        let stream = device.stream();
        let [mut x, other, mut y] = [(); 3].map(|()| stream.upload(&numbers(64)).unwrap());
        stream.wait()?;
        device.keep_batches()?;
        multiply(
            &stream,
            64,
            &x,
            if names_twice { &x } else { &other },
            &mut y,
        )?;
        mix(&stream, 64, 3, &y, &mut x)?;
        stream.wait()?;
        let sources = device.emit("cuda".parse()?)?;
        assert_eq!(sources.len(), 1);
        Ok(sources[0].text.matches("__restrict__").count())
    };
    assert_eq!(pointers(true)? + 1, pointers(false)?);
    Ok(())
}
