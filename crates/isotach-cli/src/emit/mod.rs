//! `isotach emit`.

#[cfg(test)]
mod amd_code;
#[cfg(test)]
mod machine_code;

use isotach::__private::{KernelSource, Target};
use isotach::{Device, DeviceOptions};

use crate::bench::Workload;
use crate::failure::{Failure, Result};
use crate::output;

pub fn run(workload: &str, target: Target) -> Result {
    let unknown = || Failure::Usage(format!("there is no workload {workload}"));
    let workload = Workload::named(workload).ok_or_else(unknown)?;
    for source in sources(workload, workload.sizes[0], target)? {
        output::line(source.text)?;
    }
    Ok(())
}

/// What a GPU compiles to run a workload once.
fn sources(workload: &Workload, size: &[usize], target: Target) -> Result<Vec<KernelSource>> {
    // `cpu` has some kernels that no GPU gets.
    let device = Device::open_with("reference", &DeviceOptions::new().batch(true))?;
    device.keep_batches()?;
    workload.numbers(&device.stream(), size)?;
    Ok(device.emit(target)?)
}
