//! Copies between two GPUs, on the simulator.

use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::ONLY_BACKEND;
use crate::launches::saxpy;
use crate::simulated::run_on;

/// Each copy follows an upload or a launch that is still queued on its source, and one on its target.
fn copy_between_two(backend: &str) -> Result<()> {
    let open = |number| Device::open(&format!("{backend}:{number}")).map(|gpu| gpu.stream());
    let (here, there) = (open(0)?, open(1)?);
    let numbers = Vec::from_iter((0..60).map(|k| k as f32));
    let (x, mut y) = (there.upload(&numbers)?, here.zeros(60)?);
    here.copy(&x, &mut y)?;
    assert_eq!(y.to_vec()?, numbers);

    let (mut sums, mut grid) = (
        there.zeros(60)?,
        here.zeros_nd([4, 3], Layout::ColumnMajor)?,
    );
    saxpy(&there, 60, 2.0, &x, &mut sums)?;
    let face = sums.reshape([6, 10])?.slice([1..3, 4..7])?;
    there.copy(&face, &mut grid.slice_mut([1..3, 0..3])?)?;
    there.fill(&mut sums, 0.0)?;
    let wanted = [0, 28, 48, 0, 0, 30, 50, 0, 0, 32, 52, 0].map(|k| k as f32);
    assert_eq!(grid.to_vec()?, wanted);
    Ok(())
}

#[test_needing(cxx)]
fn gpus_copy_directly_if_they_are_peers_and_otherwise_through_the_host() -> Result<()> {
    const PEERS: &str = "SIMULATED_PEERS";
    if let (Ok(backend), Ok(_)) = (std::env::var(ONLY_BACKEND), std::env::var(PEERS)) {
        return copy_between_two(&backend);
    }
    for (backend, peers) in [("cuda", "1"), ("cuda", "0"), ("hip", "1"), ("hip", "0")] {
        let variables = [("CUDA_VISIBLE_DEVICES", "0,1"), (PEERS, peers)];
        let printed = run_on(backend, "peers::", &variables);
        let direct = printed.lines().filter_map(|line| {
            let (_, copy) = line.split_once("simulator: ")?;
            copy.strip_suffix(" bytes from GPU 1 to GPU 0")
        });
        let wanted: &[&str] = if peers == "1" { &["240", "24"] } else { &[] };
        assert_eq!(Vec::from_iter(direct), wanted, "{backend}: {printed}");
    }
    Ok(())
}
