//! Scans of whole buffers.

use isotach::prelude::*;

use crate::order::lengths;
use crate::rig::{Check, Rig, list, noise, scrambled};

cases![sums_of_every_length, narrow_sums, operands_keep_their_order];

/// The results of the exclusive, the inclusive and the in-place scan, each with its total.
fn each_kind<T: Element, R: Reducer<T> + Copy>(
    stream: &Stream,
    reducer: R,
    values: &[T],
) -> isotach::Result<[(Vec<T>, T); 3]> {
    let mut input = stream.upload(values)?;
    let (mut before, mut through) = (stream.zeros(values.len())?, stream.zeros(values.len())?);
    let first = stream.scan(reducer, &input, &mut before)?;
    let second = stream.inclusive_scan(reducer, &input, &mut through)?;
    let third = stream.scan_in_place(reducer, &mut input)?;
    Ok([
        (before.to_vec()?, first.get()?),
        (through.to_vec()?, second.get()?),
        (input.to_vec()?, third.get()?),
    ])
}

/// What [`each_kind`] gives, from the join of each prefix, the empty and the whole included.
fn from_prefixes<T: Copy>(prefixes: &[T]) -> [(Vec<T>, T); 3] {
    let n = prefixes.len() - 1;
    [0, 1, 0].map(|shift| (prefixes[shift..][..n].to_vec(), prefixes[n]))
}

fn sums_of_every_length(rig: &Rig) -> Check {
    for n in lengths().chain([1001, 70_001]) {
        let got = each_kind(&rig.stream, Sum, &list(n, |i| i as u32))?;
        let wanted = from_prefixes(&list(n + 1, |i| ((i * i - i) / 2) as u32));
        rig.expect(format_args!("over {n}, the scans"), got, wanted)?;
    }
    Ok(())
}

fn narrow_sums(rig: &Rig) -> Check {
    for n in [10, 700] {
        let mut data = list(n, |i| i as u8);
        let total = rig.stream.scan_in_place(Sum, &mut data)?.get()?;
        data.push(total);
        rig.expect(
            "the scan and its total",
            data,
            list(n + 1, |i| ((i * i - i) / 2) as u8),
        )?;
    }
    Ok(())
}

/// The last value that is not zero. It associates, and does not commute.
#[portable]
#[derive(Clone, Copy)]
struct Latest;

#[portable]
impl Reducer<u32> for Latest {
    fn identity() -> u32 {
        0
    }

    fn join(a: u32, b: u32) -> u32 {
        if b == 0 { a } else { b }
    }
}

fn operands_keep_their_order(rig: &Rig) -> Check {
    for n in [0, 1, 32, 33, 1025, 5000] {
        let mark = |i: usize| scrambled(i).is_multiple_of(20) as u32 * i as u32;
        let values = list(n, |i| (noise(i) as f32, mark(i)));
        let run = |stream: &Stream| each_kind(stream, (Sum, Latest), &values);
        rig.expect_as_reference(format_args!("over {n}, the scans"), run)?;

        let [(mut prefixes, total), ..] = run(&rig.stream)?;
        prefixes.push(total);
        let wanted = list(n + 1, |i| {
            (0..i).rev().map(mark).find(|&m| m != 0).unwrap_or(0)
        });
        rig.expect("the latest marks", list(n + 1, |i| prefixes[i].1), wanted)?;
    }
    Ok(())
}
