//! Kernels run in the default floating-point mode, whatever the caller's is.

use std::arch::asm;
use std::hint::black_box;

use isotach::prelude::*;
use isotach::{DeviceOptions, ErrorKind};

use crate::assert_error;
use crate::kernels::fail_from;

/// Flushing to zero with denormals as zero, as `-Ofast` sets them, and each other rounding.
#[cfg(target_arch = "x86_64")]
const MODES: [u64; 4] = [0x9fc0, 0x3f80, 0x5f80, 0x7f80];
#[cfg(target_arch = "aarch64")]
const MODES: [u64; 4] = [1 << 24, 1 << 22, 2 << 22, 3 << 22];

/// Returns the earlier mode, without x86's flags for the exceptions that have occurred.
fn swap_mode(mode: u64) -> u64 {
    let mut earlier = 0u64;
    // SAFETY: the modes have no reserved bits, and the tests compute nothing themselves under them.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut earlier, in(reg) &raw const mode);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, fpcr", "msr fpcr, {}", inout(reg) earlier, in(reg) mode);
    }
    earlier & !0x3f
}

const TINY: f64 = f64::MIN_POSITIVE;

#[portable]
fn third(x: f64) -> f64 {
    x / 3.0
}

/// The host runs its text, since it gives a borrow.
#[portable]
fn after_a_subnormal(x: &[f64]) -> &[f64] {
    &x[(x[1] / 3.0 > 0.0) as usize..]
}

#[kernel(reduce = Sum)]
fn thirds(i: usize, x: &[f64], y: &mut [f64]) -> f64 {
    y[i] = third(x[i]);
    y[i]
}

/// The tracer folds this test, and would refuse the recursion if it came out wrong.
#[kernel]
fn folded(i: usize, y: &mut [f64]) {
    y[i] = if third(TINY) > 0.0 {
        third(1.0)
    } else {
        endless(0.0)
    };
}

#[portable]
#[allow(unconditional_recursion)]
fn endless(x: f64) -> f64 {
    endless(x) + 1.0
}

#[kernel]
fn deposit_each(i: usize, x: &[f64], sums: Deposit<f64>) {
    sums.add(i % 3, x[i]);
}

/// The bits of many results, on a new device, whose workers this thread spawns.
fn results(name: &str, inputs: &[Vec<f64>]) -> Result<Vec<u64>> {
    let stream = Device::open_with(name, &DeviceOptions::new().threads(3))?.stream();
    let mut all = vec![0.0];
    folded(&stream, 1, &mut all)?;
    for x in inputs {
        let (mut y, mut sums) = (stream.zeros(x.len())?, stream.zeros::<f64>(3)?);
        all.push(thirds(&stream, x.len(), x, &mut y)?.get()?);
        all.push(stream.scan_in_place(Sum, &mut y)?.get()?);
        deposit_each(&stream, x.len(), x, &mut sums.deposit(3e-13)?)?;
        all.extend([y.to_vec()?, sums.to_vec()?].concat());
        all.push(third(black_box(x[1])));
        all.push(after_a_subnormal(black_box(x))[0]);
    }
    let failed = fail_from(&stream, 4, 1, &mut [0; 4]);
    assert_error(failed, ErrorKind::Assertion, &[]);
    Ok(all.into_iter().map(f64::to_bits).collect())
}

#[test]
fn results_have_the_same_bits_in_every_mode_and_the_caller_keeps_its_own() -> Result<()> {
    let input = |scale: f64| (0..5000).map(|k| scale / f64::from(k + 1)).collect();
    let inputs = [input(TINY), input(1.0)];
    let expected = results("reference", &inputs)?;
    assert!(f64::from_bits(expected[4]).is_subnormal());
    for name in ["cpu", "reference", "interpreter"] {
        for mode in MODES {
            let usual = swap_mode(mode);
            let found = results(name, &inputs);
            assert_eq!(swap_mode(usual), mode);
            assert!(found? == expected, "on {name} in mode {mode:#x}");
        }
    }
    Ok(())
}
