//! Ranks and GPUs, on the simulator of CUDA and HIP.

use std::process::{Command, Output};
use std::sync::LazyLock;

use isotach_testing::test_needing;

use crate::mpirun::{SHARED_MEMORY, mpirun, ranks_of};
use crate::{CASE, assert_passed, case, text, this_test};

const BUILD: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../isotach/tests/gpu/simulator/build"
);

static SIMULATOR: LazyLock<&str> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/simulated-cuda-of-ranks");
    assert!(Command::new(BUILD).arg(folder).status().unwrap().success());
    folder
});

/// Runs the calling test with a rank for each value of `CUDA_VISIBLE_DEVICES`.
fn job(masks: &[&str], expected: &str, variables: &[(&str, &str)]) -> Output {
    mpirun(SHARED_MEMORY, |command| {
        command.env(CASE, expected).env_remove("ISOTACH_DEVICE");
        command.envs(["LD_LIBRARY_PATH", "ISOTACH_CACHE"].map(|name| (name, *SIMULATOR)));
        for (rank, mask) in masks.iter().enumerate() {
            command
                .args((rank > 0).then_some(":"))
                .args(ranks_of(1, "env"));
            command
                .arg(format!("CUDA_VISIBLE_DEVICES={mask}"))
                .args(this_test());
        }
        command.envs(variables.iter().copied())
    })
}

/// In a rank, checks its device against its word in the list.
fn check_device(expected: &str) {
    isotach_mpi::run(|world| {
        let expected = expected.split(' ').nth(world.rank()).unwrap();
        world
            .device()
            .map(|device| assert_eq!(device.name(), expected))
    });
}

fn notes(output: &Output) -> Vec<String> {
    let errors = String::from_utf8_lossy(&output.stderr);
    let ours = errors.lines().filter(|line| line.starts_with("isotach"));
    ours.map(String::from).collect()
}

#[test_needing(mpi, cxx)]
fn ranks_are_spread_over_the_gpus_that_they_see() {
    if let Some(expected) = case() {
        return check_device(&expected);
    }
    // As under Slurm's `--gpu-bind=closest`, which deals the ranks out to the sockets in turn.
    let (closest, all_four) = (["0,1", "2,3", "0,1", "2,3"], "cuda:0 cuda:0 cuda:1 cuda:1");
    for (masks, expected, name) in [
        (&closest[..], all_four, ""),
        (&closest[..], all_four, "cuda"),
        (&["4,5"; 3], "cuda:0 cuda:1 cuda:0", ""),
        (&["4,5"; 2], "cuda:1 cuda:1", "cuda:1"),
    ] {
        let output = job(masks, expected, &[("ISOTACH_DEVICE", name)]);
        assert_passed(&output, masks.len());
        assert_eq!(notes(&output), [""; 0]);
    }
}

#[test_needing(mpi, cxx)]
fn ranks_are_spread_over_amds_gpus_though_their_uuids_are_equal() {
    if let Some(expected) = case() {
        return check_device(&expected);
    }
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/simulated-hip-of-ranks");
    assert!(
        Command::new(BUILD)
            .args([folder, "hip"])
            .status()
            .unwrap()
            .success()
    );
    // HIP reads CUDA's variable where its own is not set.
    let variables = [
        ("LD_LIBRARY_PATH", folder),
        ("ROCM_PATH", folder),
        ("ROCR_VISIBLE_DEVICES", "0,1,2,3"),
    ];
    let output = job(
        &["0,1", "2,3", "0,1", "2,3"],
        "hip:0 hip:0 hip:1 hip:1",
        &variables,
    );
    assert_passed(&output, 4);
    assert_eq!(notes(&output), [""; 0]);
}

#[test_needing(mpi, cxx)]
fn no_rank_falls_back_alone_or_in_silence() {
    if let Some(expected) = case() {
        return check_device(&expected);
    }
    let busy = [("SIMULATED_CUDA_BUSY", "1")];
    let alone = job(&["0,1"; 2], "", &busy);
    let text = text(&alone);
    assert_eq!(alone.status.code(), Some(1), "{text}");
    assert!(text.contains("`cuda:1`: the device is busy"), "{text}");
    assert!(text.contains("(on rank 1)"), "{text}");

    for (masks, expected, words) in [
        (
            ["1", "1"],
            "cpu cpu",
            "rank 0: using cpu, since a GPU cannot be used: cannot open",
        ),
        (
            ["0", ""],
            "cuda:0 cpu",
            "rank 1: using cpu, since it sees no GPU",
        ),
    ] {
        let output = job(&masks, expected, &busy);
        assert_passed(&output, 2);
        let notes = notes(&output);
        assert!(notes.len() == 1 && notes[0].contains(words), "{notes:?}");
    }
}
