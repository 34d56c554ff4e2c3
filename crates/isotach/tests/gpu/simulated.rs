//! CUDA's driver and dialect, on the stand-ins for NVIDIA's libraries in `simulator`.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use isotach::prelude::*;
use isotach::{Error, ErrorKind};
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy};
use crate::{ONLY_BACKEND, gpus, run_tests};

/// Runs some tests on the simulator alone, and returns what they print.
fn simulate(filter: &str, variables: &[(&str, &str)]) -> String {
    static FOLDER: OnceLock<String> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| {
        let folder = format!("{}/simulated-cuda", env!("CARGO_TARGET_TMPDIR"));
        let build = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gpu/simulator/build");
        assert!(Command::new(build).arg(&folder).status().unwrap().success());
        folder
    });
    let folder = folder.as_str();
    let own = [
        ("LD_LIBRARY_PATH", folder),
        ("ISOTACH_CACHE", folder),
        (ONLY_BACKEND, "cuda"),
    ];
    let printed = run_tests(filter, &[&own, variables].concat());
    assert!(printed.contains("simulated CUDA: "), "{printed}");
    printed
}

#[test_needing(cxx)]
fn the_other_tests_pass_on_it() {
    for filter in [
        "counts::",
        "events::",
        "launches::",
        "memory::",
        "tuning::",
        "lend_their_stream",
    ] {
        simulate(filter, &[]);
    }
}

#[test_needing(cxx)]
fn a_plan_is_a_graph_from_its_second_run() {
    let printed = simulate("a_step_that_repeats_is_scheduled_once", &[]);
    assert!(
        printed.contains(" 3 kernel launches and 19 graph launches"),
        "{printed}"
    );
}

#[test_needing(cxx)]
fn what_goes_wrong_is_an_error_that_says_so() {
    simulate("simulated::inside::memory", &[]);
    simulate(
        "simulated::inside::a_lost",
        &[("SIMULATED_CUDA_KERNELS", "7")],
    );
}

/// Tests that need the simulator's own faults.
mod inside {
    use super::*;

    #[track_caller]
    fn assert_says(error: Error, kind: ErrorKind, words: &str) {
        assert!(
            error.kind() == kind && error.to_string().contains(words),
            "{error:?}"
        );
    }

    #[test]
    #[ignore = "it is run on the simulator by another test"]
    fn memory_that_another_process_holds_is_out_of_memory() {
        for stream in gpus().filter(|stream| stream.device().info().model.starts_with("Simulator"))
        {
            let error = stream.zeros::<u8>(900 << 20).unwrap_err();
            assert_says(
                error,
                ErrorKind::OutOfMemory,
                "out of memory (CUDA error 2 from cuMemAlloc",
            );
            assert_eq!(stream.zeros::<u8>(3).unwrap().to_vec().unwrap(), [0; 3]);
        }
    }

    #[test]
    #[ignore = "it is run on the simulator by another test"]
    fn a_lost_device_gives_no_more_data() {
        for stream in gpus().filter(|_| std::env::var_os("SIMULATED_CUDA_KERNELS").is_some()) {
            let [x, mut y] = [(); 2].map(|()| stream.upload(&[1.0f32; 9]).unwrap());
            let step = |y: &mut Buffer<f32>| {
                saxpy(&stream, 9, 1.0, &x, y)?;
                Ok::<_, Error>((dot(&stream, 9, &x, y)?, stream.record()?))
            };
            for expected in [18.0, 27.0, 36.0] {
                assert_eq!(step(&mut y).unwrap().0.get(), Ok(expected));
            }
            let (value, event) = step(&mut y).unwrap();
            for error in [event.wait().err(), value.get().err(), x.to_vec().err()] {
                assert_says(
                    error.unwrap(),
                    ErrorKind::Device,
                    "cuda:0 is lost: the launch timed out",
                );
            }
        }
    }
}
