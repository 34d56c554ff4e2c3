//! A few random kernels, the same in every run.

use isotach::Device;
use isotach_fuzz::Batch;

#[test]
fn a_batch_agrees_with_plain_rust() -> Result<(), String> {
    // The CPU takes part anywhere, and each GPU where it is there.
    let is_there = |name: &&str| Device::open(name).is_ok();
    let gpus = ["opencl", "wgpu"].into_iter().filter(is_there);
    Batch {
        seeds: 0..16,
        gpus: &gpus.map(String::from).collect::<Vec<_>>(),
        optimises: false,
        folder: concat!(env!("CARGO_TARGET_TMPDIR"), "/random-kernels").as_ref(),
    }
    .run()
}
