//! Floats in software, and deposits without 64-bit atomics.

use isotach::prelude::*;
use isotach::{DeviceOptions, ErrorKind, Result};
use isotach_testing::test_needing;

use crate::run_cases;

fn in_software(device: &Device) -> Option<&str> {
    let mut details = device.info().details.iter();
    let found = details.find(|(what, _)| *what == "floats in software");
    found.map(|(_, types)| types.as_str())
}

#[test_needing(wgpu)]
fn wgpu_conforms_as_an_exact_device() -> Result<()> {
    let device = Device::open_with("wgpu", &DeviceOptions::new().exact(true))?;
    assert!(device.is_exact() && in_software(&device) == Some("f32 and f64"));
    // lavapipe takes as long to compile the one scan of floats as all the rest.
    run_cases(&device, "exact wgpu", |_, case| {
        !case.is_large && case.name() != "operands keep their order"
    });
    Ok(())
}

#[test_needing(opencl)]
fn a_device_that_is_exact_keeps_its_own_floats() -> Result<()> {
    let [plain, asked] =
        [false, true].map(|exact| Device::open_with("opencl", &DeviceOptions::new().exact(exact)));
    let (plain, asked) = (plain?, asked?);
    assert!(asked.is_exact());
    assert_eq!(
        in_software(&asked) == Some("f32 and f64"),
        !plain.is_exact()
    );
    Ok(())
}

/// Compares what some work gives on the CPU, and on each GPU once it lacks `f64` and 64-bit atomics.
fn assert_as_on_the_cpu(work: impl Fn(&Stream) -> Result<Vec<f64>>) {
    let bits = |device: Device| {
        let outcome = work(&device.stream()).map_err(|error| error.to_string());
        outcome.map(|numbers| Vec::from_iter(numbers.into_iter().map(f64::to_bits)))
    };
    let expected = bits(Device::open("cpu").unwrap());
    for device in narrow_gpus() {
        assert_eq!(in_software(&device), Some("f64"));
        assert_eq!(bits(device.clone()), expected, "on {device}");
    }
}

fn narrow_gpus() -> Vec<Device> {
    let open = |name| Device::open_with(name, &DeviceOptions::new().narrow_gpu()).ok();
    let gpus = Vec::from_iter(
        isotach::__private::GPU_BACKENDS
            .into_iter()
            .filter_map(open),
    );
    assert!(!gpus.is_empty());
    gpus
}

#[kernel(reduce = Sum)]
fn mixed(i: usize, scale: f64, x: &[f32], y: &mut [f64]) -> f64 {
    let wide = x[i] as f64 * scale;
    y[i] = (wide.abs().sqrt() / (i as f64 + 0.5)).mul_add(wide, (wide as f32) as f64);
    (y[i] % 3.0).exp()
}

#[test_needing(gpu)]
fn a_device_with_no_f64_gives_the_cpus_bits() {
    assert_as_on_the_cpu(|stream| {
        let x = Vec::from_iter((0..5000).map(|i| (i as f32 - 1234.5) / 7.0));
        let mut y = stream.zeros(x.len())?;
        let total = mixed(stream, x.len(), 0.1, &x, &mut y)?;
        Ok([y.to_vec()?, vec![total.get()?]].concat())
    });
}

/// lavapipe's compiler never finishes this, if it sees that the first test is of constants alone.
#[test_needing(gpu)]
fn a_loop_that_begins_with_constants_compiles() {
    #[kernel]
    fn grow(i: usize, ends: &mut [f64]) {
        let (mut x, mut y) = (0.5f64, 0.25f64);
        while x * x + y / x < 40.0 {
            x += y;
            y = y * 1.5 + i as f64 / 64.0;
        }
        ends[i] = x;
    }

    assert_as_on_the_cpu(|stream| {
        let mut ends = vec![0.0; 100];
        grow(stream, 100, &mut ends).map(|()| ends)
    });
}

#[kernel]
fn scatter(i: usize, terms: &[f64], sums: &Deposit<f64, 1>) {
    sums.add(i % sums.len(), terms[i]);
}

fn deposited(stream: &Stream, terms: &[f64], elements: usize) -> Result<Vec<f64>> {
    let mut sums = stream.zeros::<f64>(elements)?;
    scatter(
        stream,
        terms.len(),
        &stream.upload(terms)?,
        &mut sums.deposit(1.0)?,
    )?;
    sums.to_vec()
}

#[test_needing(gpu)]
fn deposits_need_no_atomics_of_64_bits() {
    // Most of these carry or borrow between the halves.
    let term = |i: i64| (i.wrapping_mul(0x1e37_79b9_7f4a_7c15) >> (24 + i % 16)) as f64;
    assert_as_on_the_cpu(|stream| deposited(stream, &Vec::from_iter((0..9000).map(term)), 7));
    // Partial sums may wrap, as long as the total does not.
    let huge = (1u64 << 62) as f64;
    let cancelling = [[huge; 9], [-huge; 9], [-1.0; 9]].concat();
    assert_as_on_the_cpu(|stream| deposited(stream, &cancelling, 1));
    for device in narrow_gpus() {
        assert_eq!(deposited(&device.stream(), &cancelling, 1), Ok(vec![-9.0]));
        for terms in [&[huge; 2][..], &[huge; 4], &[-huge; 3]] {
            let error = deposited(&device.stream(), terms, 1).unwrap_err();
            assert!(
                error.to_string().contains("too large for 63 bits"),
                "{error}"
            );
        }
    }
}

/// Its result could be a number that the element never held, if it were added in halves.
#[test_needing(gpu)]
fn a_kernels_own_atomic_of_64_bits_is_still_refused() -> Result<()> {
    #[kernel]
    fn take_tickets(i: usize, next: &[Atomic<i64>], tickets: &mut [i64]) {
        tickets[i] = next[0].fetch_add(0) + next[0].fetch_add(1);
    }

    for device in narrow_gpus() {
        let error = take_tickets(&device.stream(), 2, &mut [0], &mut [0; 2]).unwrap_err();
        let is_named = error.to_string().contains("atomics of 64 bits");
        assert!(
            error.kind() == ErrorKind::Unsupported && is_named,
            "{error}"
        );
    }
    Ok(())
}
