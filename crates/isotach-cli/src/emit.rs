//! `isotach emit`.

use isotach::__private::Target;
use isotach::Device;

use crate::bench::Workload;
use crate::failure::{Failure, Result};
use crate::output;

pub fn run(workload: &str, target: Target) -> Result {
    let unknown = || Failure::Usage(format!("there is no workload {workload}"));
    let workload = Workload::named(workload).ok_or_else(unknown)?;
    // A workload's kernels are those that it launches, and `cpu` has some that no GPU gets.
    let device = Device::open("reference")?;
    workload.measure(&device.stream(), workload.sizes[0])?;
    for source in device.emit(target)? {
        output::line(source.text)?;
    }
    Ok(())
}
