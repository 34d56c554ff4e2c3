//! Ranks and GPUs, on the simulator of CUDA and HIP.

use std::fs;
use std::process::{Command, Output};
use std::sync::LazyLock;

use isotach::Result;
use isotach_mpi::{Halo, Partition, Slab, Vector, World};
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

/// Exchanges a slab's and a vector's ghosts. Their messages have 1,000 and 1,048 bytes, and 24,000.
fn exchange_halos(world: &World) -> Result<()> {
    let stream = world.device()?.stream();
    for width in [125, 3000] {
        let slab = Slab::periodic(world, [6, width], 1)?;
        let whole = Vec::from_iter(0..6 * width as u64);
        let mut field = slab.scatter(&stream, Some(&whole))?;
        let mut copy = slab.zeros(&stream)?;
        slab.overlap(&stream, &mut field, 0..6, |field, _| {
            stream.copy(field, &mut copy)
        })?;
        let layers = (0..4).map(|layer| (slab.origin() + layer).rem_euclid(6) as usize);
        let expected = layers.flat_map(|layer| &whole[layer * width..][..width]);
        assert!(copy.to_vec()?.iter().eq(expected));
    }
    let partition = Partition::from_count(world, 200)?;
    let wanted = Vec::from_iter((0..131).map(|k| (partition.range().end + k) % 600));
    let mut halo = Halo::new(&stream, &partition, &wanted)?;
    let x = Vector::new(
        &partition,
        stream.upload(&Vec::from_iter(partition.range().map(|k| k as f64)))?,
    )?;
    halo.exchange(&stream, &x)?;
    let ghosts = halo.ghosts().slice(..130)?.to_vec()?;
    assert!(
        ghosts
            .into_iter()
            .eq(wanted[..130].iter().map(|&k| k as f64))
    );
    Ok(())
}

/// The simulator's memory is the host's, so any MPI can take it. Only the answer to the query is made up.
#[test_needing(mpi, cxx)]
fn halos_stay_on_the_gpus_if_mpi_says_that_it_takes_their_memory() {
    if case().is_some() {
        return isotach_mpi::run(exchange_halos);
    }
    let folder = tempfile::tempdir().unwrap();
    let [source, library, log] =
        ["query.cpp", "query.so", "log"].map(|name| folder.path().join(name));
    let query = r#"extern "C" int MPIX_Query_cuda_support() { return *getenv("ANSWER") == 'y'; }"#;
    fs::write(&source, format!("#include <cstdlib>\n{query}")).unwrap();
    let mut compiler = Command::new("c++");
    compiler
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &source]);
    assert!(compiler.status().unwrap().success());
    for (answer, setting, downloads) in [
        ("yes", "", [0; 3]),
        ("yes", "0", [4, 2, 4]),
        ("no", "", [4, 2, 4]),
    ] {
        fs::write(&log, "").unwrap();
        let variables = [
            ("LD_PRELOAD", library.to_str().unwrap()),
            ("SIMULATED_LOG", log.to_str().unwrap()),
            ("ANSWER", answer),
            ("ISOTACH_DEVICE_HALOS", setting),
        ];
        // The last rank is on the CPU.
        assert_passed(&job(&["0", "1", ""], "", &variables), 3);
        let log = fs::read_to_string(&log).unwrap();
        let count = |bytes| {
            let is_halo = |line: &&str| {
                line.starts_with("ran") && line.ends_with(&format!("download {bytes}"))
            };
            log.lines().filter(is_halo).count()
        };
        assert_eq!([1000, 1048, 24_000].map(count), downloads, "{log}");
    }
}
