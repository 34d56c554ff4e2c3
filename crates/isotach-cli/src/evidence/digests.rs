//! Compares the bits of the workloads' results on a device with those on the CPU.

use isotach::Device;

use crate::bench::{Workload, label};
use crate::failure::{Failure, Result};
use crate::output::{self, digest};

/// The sizes are odd where they may be, and give each reduction and scan several levels.
const CASES: [(&str, &[usize]); 12] = [
    ("saxpy", &[100_003]),
    ("dot", &[300_007]),
    ("yax", &[301, 1003]),
    ("scan", &[100_003]),
    ("stencil", &[301, 403]),
    ("spmv", &[17; 3]),
    ("cg", &[61; 2]),
    ("nbody", &[1021]),
    ("mandelbrot", &[127, 255]),
    ("blackscholes", &[30_011]),
    ("trackfit", &[1021]),
    ("chain", &[100_003]),
];

pub fn run(device: &Device) -> Result {
    let cpu = Device::open("cpu")?;
    let print = |[name, size, own, cpus, verdict]: [&str; 5]| {
        output::line(format!("{name:<13}{size:>9}  {own:<18}{cpus:<18}{verdict}").trim_end())
    };
    print(["workload", "size", device.name(), "cpu", ""])?;
    let mut failed = 0;
    for (name, size) in CASES {
        let workload = Workload::named(name).expect("each case is of a workload");
        let digest_on = |device: &Device| {
            let numbers = workload.numbers(&device.stream(), size);
            numbers.map(|numbers| digest(&numbers))
        };
        let cpus = digest_on(&cpu)?;
        let (own, verdict, is_right) = match digest_on(device) {
            Ok(own) if own == cpus => (own, "same".to_owned(), true),
            Ok(own) if device.is_exact() => (own, "DIFFERENT".to_owned(), false),
            Ok(own) => (
                own,
                "different, as the device is not exact".to_owned(),
                true,
            ),
            Err(failure) => (String::new(), format!("failed: {failure}"), false),
        };
        print([name, &label(size), &own, &cpus, &verdict])?;
        failed += usize::from(!is_right);
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Unmet(format!(
            "{device} did not give the CPU's bits in {failed} of {} workloads",
            CASES.len()
        ))),
    }
}
