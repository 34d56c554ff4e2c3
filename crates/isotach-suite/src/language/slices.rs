//! The methods and patterns of slices, orders, conversions, adapters, and closures as arguments.

use crate::rig::{Check, Rig};

twice! {
    fn digest(items: &[i32]) -> i32 {
        items.iter().fold(1, |all, x| (7 * all + x) % 10_007)
    }

    pub fn slices(i: usize, a: i32, b: i32, all: &[i32]) -> [i32; 6] {
        let (k, mut local) = (b as usize, [a, b, 3, -a, 0, 0, 9]);
        local[4..6].copy_from_slice(&all[i / 2..][..2]);
        local[..k].sort_unstable();
        let ends = match &local[k / 2..k] {
            [] => -1,
            [only] => *only,
            [first, middle @ .., last] => first - last + digest(middle),
        };
        let order = (a % 3, b).cmp(&(b % 3, a)).then((a as f32).total_cmp(&1.5));
        [
            digest(&local),
            ends,
            local[..k].partition_point(|&x| x < a) as i32,
            all[i / 2..][..k].windows(2).map(|pair| pair[0] * pair[1]).sum(),
            order as i32 + i32::from(u8::try_from(9 * a).unwrap_or(7)),
            i32::from_le_bytes((a * 0x0001_0203 + b).to_be_bytes()),
        ]
    }

    fn bisect(mut low: i32, mut high: i32, mut is_past: impl FnMut(i32) -> bool) -> i32 {
        while low < high {
            let middle = low + (high - low) / 2;
            if is_past(middle) { high = middle } else { low = middle + 1 }
        }
        low
    }

    pub fn adapters(i: usize, a: i32, b: i32, all: &[i32]) -> [i32; 5] {
        fn mix(all: i32, (k, x): (usize, i32)) -> i32 {
            (7 * all + k as i32 + x) % 10_007
        }
        let (near, mut calls) = (i / 2..i / 2 + 6, 0);
        let root = bisect(0, 3 * b + 1, |x| { calls += 1; x * x > a });
        let kept = all[near.clone()].iter().filter(|&&x| x != b).map(|x| x * a);
        [
            root + 100 * calls,
            near.clone().map(|k| all[k] + a).enumerate().skip(b as usize / 2).rev().fold(0, mix),
            (0..).zip(kept).take_while(|&(_, x)| x < 40).fold(0, mix),
            (0..b / 2).chain([a % 4]).flat_map(|k| k..b).sum(),
            near.min_by_key(|&k| (all[k] - a).abs()).map_or(-1, |k| k as i32),
        ]
    }
}

probes!(slices: i32 => i32; adapters: i32 => i32;);

pub fn slices_orders_and_conversions(rig: &Rig) -> Check {
    slices(rig, &super::operands())
}

pub fn adapters_and_passed_closures(rig: &Rig) -> Check {
    adapters(rig, &super::operands())
}
