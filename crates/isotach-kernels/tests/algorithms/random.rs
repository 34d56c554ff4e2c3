use isotach::prelude::*;
use isotach_kernels::random::{Philox, fill_normal, fill_uniform, philox};

use crate::on_each_device;

#[kernel]
fn encrypt(i: usize, inputs: &[([u32; 4], [u32; 2])], outputs: &mut [[u32; 4]]) {
    outputs[i] = philox(inputs[i].0, inputs[i].1);
}

/// Items draw different numbers of words, so that lanes refill at different times.
#[portable]
fn draw(item: usize) -> (f32, f64) {
    let mut random = Philox::new(u64::MAX - 1, item as u64, 9);
    for _ in 0..item % 7 {
        random.next_u32();
    }
    (random.uniform(), random.normal())
}

#[kernel]
fn draw_all(i: usize, out: &mut [(f32, f64)]) {
    out[i] = draw(i);
}

#[test]
fn the_published_vectors_of_random123() {
    let inputs = [
        ([0; 4], [0; 2]),
        ([u32::MAX; 4], [u32::MAX; 2]),
        (
            [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
            [0xa4093822, 0x299f31d0],
        ),
    ];
    let expected = [
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ];
    assert_eq!(inputs.map(|(counter, key)| philox(counter, key)), expected);
    on_each_device(|stream| {
        let mut outputs = vec![[0; 4]; 99];
        encrypt(stream, 99, &inputs.repeat(33), &mut outputs)?;
        assert_eq!(outputs, expected.repeat(33));
        Ok(())
    });
}

#[test]
fn a_sequence_counts_through_blocks() {
    let mut random = Philox::new(2 << 32 | 1, 4 << 32 | 3, 5);
    for block in 0..3 {
        assert_eq!(
            [(); 4].map(|()| random.next_u32()),
            philox([block, 5, 3, 4], [1, 2])
        );
    }
}

#[test]
fn kernels_draw_what_the_host_does() {
    let expected: Vec<_> = (0..200).map(draw).collect();
    on_each_device(|stream| {
        let mut out = stream.zeros(200)?;
        draw_all(stream, 200, &mut out)?;
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    });
}

/// The Kolmogorov–Smirnov test at the 0.1% level.
fn assert_distributed<T: Float>(sample: Vec<T>, cumulative: impl Fn(f64) -> f64) {
    let mut sample: Vec<f64> = sample.into_iter().map(T::to_f64).collect();
    sample.sort_by(f64::total_cmp);
    let n = sample.len() as f64;
    for (below, x) in sample.into_iter().enumerate() {
        assert!(
            (cumulative(x) - below as f64 / n).abs() < 1.95 / n.sqrt(),
            "at {x}"
        );
    }
}

fn assert_distributions<T: Float>() -> isotach::Result<()> {
    let stream = Device::best()?.stream();
    let mut sample = stream.zeros::<T>(20_000)?;
    fill_uniform(&stream, 3, &mut sample)?;
    assert!(
        sample
            .to_vec()?
            .iter()
            .all(|x| (T::ZERO..T::ONE).contains(x))
    );
    assert_distributed(sample.to_vec()?, |x| x);
    fill_normal(&stream, 4, &mut sample)?;
    assert_distributed(sample.to_vec()?, |x| 0.5 * Float::erfc(-x / 2f64.sqrt()));
    Ok(())
}

#[test]
fn distributions() -> isotach::Result<()> {
    assert_distributions::<f32>()?;
    assert_distributions::<f64>()
}
