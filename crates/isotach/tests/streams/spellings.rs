//! The API as people write it, with the prelude alone and as few annotations as Rust allows.

use isotach::prelude::*;

use crate::kernels::{bump, mix, mix_grid, sum};
use crate::on_each_device;

#[kernel]
fn transpose([ti, tj]: [usize; 2], team: Team, a: &View<f32, 2>, out: &mut View<f32, 4>) {
    let mut tile = team.scratch([32, 32], 0.0f32);
    team.for_each([32, 32], |[r, c]| {
        tile[[r, c]] = a[[32 * tj + r, 32 * ti + c]]
    });
    team.for_each([32, 32], |[r, c]| out[[ti, tj, r, c]] = tile[[c, r]]);
}

#[test]
fn the_preludes_result_also_takes_another_error() {
    let parsed: Result<Vec<u8>, _> = ["1", "2"].into_iter().map(str::parse).collect();
    assert_eq!(parsed, Ok(vec![1, 2]));
    let numbers = ["1", "x"].map(str::parse::<u8>);
    assert_eq!(numbers.into_iter().filter_map(Result::ok).count(), 1);
}

#[test]
fn the_prelude_takes_no_name_from_a_users_trait() {
    trait Wire {
        fn blank() -> Self;
        fn pack(&self) -> u8;
    }
    impl Wire for u32 {
        fn blank() -> Self {
            257
        }
        fn pack(&self) -> u8 {
            *self as u8
        }
    }
    assert_eq!(u32::blank().pack(), 1);
}

#[test]
fn types_are_inferred_from_the_launch() {
    on_each_device(|stream| {
        let x = stream.upload_nd(&[1, 2, 3, 4, 5, 6], [2, 3], Layout::ColumnMajor)?;
        let mut y = stream.zeros_nd([2, 3], Layout::RowMajor)?;
        mix_grid(stream, x.shape(), &x, &mut y)?;
        mix_grid(stream, [1..2, 0..1], &x, &mut y)?;
        assert_eq!(y.to_vec()?, [1, 3, 5, 8, 4, 6]);
        let data: Vec<_> = (0..64 * 32).map(|k| k as f32).collect();
        let a = stream.upload_nd(&data, [64, 32], Layout::RowMajor)?;
        let mut out: Buffer<f32, 2> = stream.zeros_nd([32, 64], Layout::ColumnMajor)?;
        transpose(stream, [1, 2], &a, &mut out.tiles_mut([32, 32])?)?;
        assert_eq!(out.to_vec()?, data);
        Ok(())
    });
}

#[test]
fn parts_can_be_filled_copied_and_scanned() {
    on_each_device(|stream| {
        let mut buffer = stream.zeros::<u64>(8)?;
        stream.fill(&mut buffer.slice_mut(1..4)?, 2)?;
        let (mut low, mut high) = buffer.split_at_mut(4)?;
        let total = stream.scan(Sum, &low, &mut high)?;
        stream.copy(&high.slice(2..)?, &mut low.slice_mut(..2)?)?;
        stream.scan_in_place(Max, &mut low.slice_mut(1..)?)?;
        stream.inclusive_scan(Sum, &[1, 1], &mut high.slice_mut(0..2)?)?;
        assert_eq!(buffer.to_vec()?, [2, 0, 4, 4, 1, 2, 2, 4]);
        assert_eq!(total.get()?, 6);
        Ok(())
    });
}

#[test]
fn references_are_reborrowed_in_a_loop() {
    fn steps<'a>(
        stream: &Stream,
        host: &mut [u64],
        mut old: &'a mut Buffer<u64>,
        mut new: &'a mut Buffer<u64>,
    ) -> Result<Value<u64>> {
        for _ in 0..2 {
            bump(stream, host.len(), 1, host)?;
            mix(stream, 1, 1, host, old)?;
            mix(stream, 1, 1, old, new)?;
            std::mem::swap(&mut old, &mut new);
        }
        sum(stream, old.len(), old)
    }
    on_each_device(|stream| {
        let (mut old, mut new) = (stream.zeros(1)?, stream.zeros(1)?);
        assert_eq!(steps(stream, &mut [0], &mut old, &mut new)?.get()?, 10);
        Ok(())
    });
}
