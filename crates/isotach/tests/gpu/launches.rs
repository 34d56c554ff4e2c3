//! What the layer adds to a kernel: grids, passes, values, replays and failures.

use isotach::prelude::*;
use isotach::{ErrorKind, Result};
use isotach_testing::test_needing;

use crate::{gpus, reference};

#[kernel]
pub fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

#[kernel(reduce = Sum)]
pub fn dot(i: usize, x: &[f32], y: &[f32]) -> f32 {
    x[i] * y[i]
}

#[kernel(reduce = Sum)]
pub fn yax(row: usize, team: Team, y: &[f32], a: &View<f32, 2>, x: &[f32]) -> f32 {
    y[row] * team.reduce(Sum, x.len(), |j| a[[row, j]] * x[j])
}

/// Commutative and not associative, so that any other order shows, even where rounding is loose.
#[portable]
#[derive(Clone, Copy)]
pub struct Scramble;

#[portable]
impl Reducer<u32> for Scramble {
    fn identity() -> u32 {
        12345
    }

    fn join(a: u32, b: u32) -> u32 {
        ((a ^ (a >> 7)) + (b ^ (b >> 7))) * 2_654_435_769 + 1
    }
}

#[kernel(reduce = Scramble)]
fn light(i: usize) -> u32 {
    i as u32
}

#[kernel(reduce = Scramble)]
fn heavy(i: usize) -> u32 {
    let mut x = i as u32;
    while x & 3 != 0 {
        x >>= 1;
    }
    x
}

#[kernel(reduce = Scramble)]
pub fn teams(i: usize, team: Team) -> u32 {
    team.reduce(Scramble, i % 70 * 9, |j| (i + j) as u32)
}

#[kernel]
fn gather([i, j]: [usize; 2], from: &[u32], at: &View<u32, 2>, to: &mut View<u32, 2>) {
    to[[i, j]] = from[at[[i, j]] as usize];
}

#[kernel]
fn add(i: usize, amount: u32, y: &mut [u32]) {
    y[i] += amount + [10, 20, 30][i % 3];
}

/// Checks that some work gives what it gives on `reference`.
pub fn agree<T: PartialEq + std::fmt::Debug>(work: impl Fn(&Stream) -> Result<T>) {
    let expected = work(&reference());
    for stream in gpus() {
        assert_eq!(work(&stream), expected, "{}", stream.device());
    }
}

#[test_needing(gpu)]
fn reductions_keep_the_fixed_order_across_passes() {
    agree(|stream| {
        let mut results = Vec::new();
        for n in [0, 1, 31, 33, 513, 4096, 4097, 9000, 524_288, 524_289] {
            results.extend([
                light(stream, 5..5 + n)?,
                heavy(stream, n)?,
                teams(stream, n.min(4200))?,
            ]);
        }
        results.push(light(stream, 1 << 40..(1 << 40) + 5000)?);
        results.iter().map(Value::get).collect::<Result<Vec<_>>>()
    });
}

#[test_needing(gpu)]
fn nodes_of_several_leaves_keep_the_fixed_order() {
    #[kernel(reduce = (Scramble, MinLoc, Any))]
    fn mixed(i: usize) -> (u32, (i16, usize), bool) {
        (i as u32, ((i * 7919) as i16, i), i == 61_444)
    }
    // After the first pass, the threads of a row have 15 nodes or 16, and then 16 or 1.
    agree(|stream| {
        let reduce = |n| {
            let (scrambled, least, any) = mixed(stream, n)?;
            Ok((scrambled.get()?, least.get()?, any.get()?))
        };
        [61_445, 65_536, 65_540]
            .into_iter()
            .map(reduce)
            .collect::<Result<Vec<_>>>()
    });
}

#[test_needing(gpu)]
fn a_replay_takes_its_new_scalars_values_and_buffers() {
    agree(|stream| {
        let (mut x, mut y) = (stream.zeros::<u32>(3000)?, stream.zeros::<u32>(3000)?);
        for step in 0..6 {
            add(stream, 3000, step, &mut x)?;
            let (mut low, mut high) = y.split_at_mut(1000)?;
            add(stream, 1000, &light(stream, 100)?, &mut low)?;
            add(stream, 7..2000, &stream.value(step * step)?, &mut high)?;
            stream.flush()?;
            std::mem::swap(&mut x, &mut y);
        }
        Ok((x.to_vec()?, y.to_vec()?))
    });
}

#[test_needing(gpu)]
fn the_error_is_the_first_failed_launchs_lowest_item() {
    agree(|stream| {
        let shape = [300, 500];
        let at: Vec<u32> = (0..150_000)
            .map(|k| if k > 70_123 { k } else { 0 })
            .collect();
        let (from, at) = (
            stream.upload(&[7u32])?,
            stream.upload_nd(&at, shape, Layout::RowMajor)?,
        );
        let (mut to, mut y) = (
            stream.zeros_nd(shape, Layout::RowMajor)?,
            stream.zeros::<u32>(9)?,
        );
        add(stream, 9, 1, &mut y)?;
        gather(stream, [2..300, 3..500], &from, &at, &mut to)?;
        add(stream, 10, 1, &mut y)?;
        let first = stream.wait().unwrap_err();
        assert!(
            first
                .to_string()
                .contains("at item [140, 124]: index 70124"),
            "{first}"
        );
        add(stream, 2000, 1, &mut stream.zeros::<u32>(1234)?)?;
        let second = stream.wait().unwrap_err();
        assert_eq!(second.kind(), ErrorKind::OutOfRange);
        assert_eq!(y.to_vec(), Err(first.clone()));
        stream.fill(&mut y, 1)?;
        add(stream, 9, 1, &mut y)?;
        Ok((first, second, y.to_vec()?))
    });
}

#[test_needing(gpu)]
fn a_long_loop_runs_to_its_end_or_is_an_error() {
    #[kernel(reduce = Max)]
    fn long(i: usize, turns: u32) -> u32 {
        let mut x = i as u32;
        for _ in 0..turns {
            x = (x ^ (x >> 15)) * 2_654_435_769 + 1;
        }
        x
    }
    for stream in gpus() {
        let is_cut = stream
            .device()
            .info()
            .details
            .iter()
            .any(|(key, _)| *key == "long loops");
        for turns in [1000, 100_000] {
            let found = long(&stream, 3, turns).unwrap().get();
            if is_cut && turns > 65_535 {
                assert!(found.unwrap_err().to_string().contains("cut a loop short"));
            } else {
                assert_eq!(found, long(&reference(), 3, turns).unwrap().get());
            }
        }
    }
}
