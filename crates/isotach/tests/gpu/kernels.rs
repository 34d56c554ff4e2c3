//! How many kernels some work takes, from the simulator's log.

use std::{env, fs};

use isotach::Result;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::gpus;
use crate::launches::{dot, saxpy};
use crate::overlap::{ALL_LONG, LOG, is_simulated};
use crate::tuning::Table;

/// The kernels that run during some work, but for the copies that measure the device.
fn kernels(work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    let read = || fs::read_to_string(env::var_os(LOG).unwrap()).unwrap();
    let before = read().len();
    work()?;
    let name = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["ran", _, "kernel", name, ..] if !name.starts_with("copy_") => Some(name.to_owned()),
        _ => None,
    };
    Ok(read()[before..].lines().filter_map(name).collect())
}

fn chain(stream: &Stream) -> Result<Vec<String>> {
    const N: usize = 1 << 14;
    let [p, mut x, mut r, mut z] = [(); 4].map(|()| stream.upload(&[1.0f32; N]).unwrap());
    kernels(|| {
        saxpy(stream, N, 1.0, &p, &mut x)?;
        saxpy(stream, N, 2.0, &p, &mut r)?;
        saxpy(stream, N, 1.0, &r, &mut z)?;
        assert_eq!(dot(stream, N, &r, &z)?.get()?, 12.0 * N as f32);
        Ok(())
    })
}

#[test_needing(cxx)]
fn three_launches_and_a_dot_product_are_one() -> Result<()> {
    if is_simulated(&[]) {
        let fused = ["saxpy_saxpy_saxpy_dot_blocks"];
        assert_eq!(chain(&gpus().next().unwrap())?, fused);
        // Long launches are submitted at once, until they have been seen to be followed.
        let stream = Table::new(ALL_LONG).gpus(false).next().unwrap();
        assert!((0..100).any(|_| chain(&stream).unwrap() == fused));
    }
    Ok(())
}

#[test_needing(cxx)]
fn a_reduction_is_one_whether_its_items_are_light_or_heavy() -> Result<()> {
    #[kernel(reduce = Sum)]
    fn bits(i: usize) -> u64 {
        let (mut rest, mut count) = (i, 0);
        while rest > 0 {
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        count
    }

    if is_simulated(&[]) {
        let stream = gpus().next().unwrap();
        let x = stream.upload(&vec![1.0f32; 1 << 19])?;
        let names = kernels(|| {
            assert_eq!(dot(&stream, 1 << 19, &x, &x)?.get()?, 524_288.0);
            assert_eq!(bits(&stream, 1 << 19)?.get()?, 19 << 18);
            Ok(())
        });
        assert_eq!(names?, ["dot_blocks", "bits_blocks"]);
    }
    Ok(())
}
