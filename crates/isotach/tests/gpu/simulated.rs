//! The drivers and dialects that no machine of ours can run, on the stand-ins in `simulator`.

use isotach::prelude::*;
use isotach::{Error, ErrorKind};
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy, yax};
use crate::{ONLY_BACKEND, gpus, run_tests, simulator};

/// Runs some tests with the simulator in place of a vendor's libraries, and returns what they print.
pub fn run_on(backend: &str, filter: &str, variables: &[(&str, &str)]) -> String {
    let simulated = simulator::variables(backend);
    let mut all = Vec::from_iter(simulated.iter().map(|(name, value)| (*name, &**value)));
    all.push((ONLY_BACKEND, backend));
    run_tests(filter, &[&all, variables].concat())
}

/// As [`run_on`], for CUDA.
pub fn run_beside_it(filter: &str, variables: &[(&str, &str)]) -> String {
    run_on("cuda", filter, variables)
}

/// As [`run_beside_it`], for tests that must use the simulator.
pub fn simulate(filter: &str, variables: &[(&str, &str)]) -> String {
    let printed = run_beside_it(filter, variables);
    assert!(printed.contains("simulator: "), "{printed}");
    printed
}

#[test_needing(cxx)]
fn the_other_tests_pass_on_it() {
    for filter in [
        "counts::",
        "events::",
        "forms::",
        "launches::",
        "memory::",
        "streams::",
        "tuning::",
        "lend_their_stream",
    ] {
        simulate(filter, &[]);
    }
}

/// The suite has the dialect's tests, so these are only the driver's.
#[test_needing(cxx)]
fn the_tests_of_streams_and_memory_pass_as_metal() {
    for filter in ["events::", "streams::", "memory::a_", "memory::values"] {
        run_on("metal", filter, &[]);
    }
}

#[test_needing(cxx)]
fn a_plan_is_a_graph_from_its_second_run() {
    let printed = simulate("a_step_that_repeats_is_scheduled_once", &[]);
    assert!(
        printed.contains(" 2 kernel launches and 19 graph launches"),
        "{printed}"
    );
}

#[test_needing(cxx)]
fn what_goes_wrong_is_an_error_that_says_so() {
    simulate("simulated::inside::memory", &[]);
    simulate(
        "simulated::inside::a_lost",
        &[("SIMULATED_CUDA_KERNELS", "3")],
    );
    simulate(
        "simulated::inside::a_refused",
        &[("SIMULATED_REFUSAL", "yax")],
    );
}

#[test_needing(cxx)]
fn the_best_device_is_a_visible_gpu_that_opens_or_one_line_says_why_not() {
    const EXPECTED: &str = "EXPECTED_DEVICE";
    if let Ok(expected) = std::env::var(EXPECTED) {
        return (0..2).for_each(|_| assert_eq!(Device::best().unwrap().name(), expected));
    }
    let busy = "cannot open device `cuda:0`: the device is busy";
    for (mask, version, expected, why) in [
        ("2,1", "13000", "cuda:0", None),
        ("", "13000", "cpu", None),
        ("-1", "11080", "cpu", None),
        ("1", "13000", "cpu", Some(busy)),
        ("1,2", "13000", "cuda:1", Some(busy)),
        (
            "0",
            "11080",
            "cpu",
            Some("cannot start CUDA: NVIDIA's driver is for CUDA 11.8"),
        ),
    ] {
        let variables = [
            (EXPECTED, expected),
            ("ISOTACH_DEVICE", ""),
            ("CUDA_VISIBLE_DEVICES", mask),
            ("SIMULATED_CUDA_BUSY", "1"),
            ("SIMULATED_CUDA_VERSION", version),
        ];
        let printed = run_beside_it("the_best_device_is_a_visible_gpu", &variables);
        let lines = printed.matches("isotach: ").count();
        assert_eq!(lines, usize::from(why.is_some()), "{mask}: {printed}");
        if let Some(why) = why {
            let line = format!("isotach: using {expected}, since a GPU cannot be used: {why}");
            assert!(printed.contains(&line), "{printed}");
        }
    }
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
    fn a_refused_launch_fails_alone_and_the_device_works() -> Result<(), Error> {
        for stream in gpus().filter(|_| std::env::var_os("SIMULATED_REFUSAL").is_some()) {
            let (other, x) = (stream.device().stream(), stream.upload(&[1.0f32; 2])?);
            let a = stream.upload_nd(&[1.0; 4], [2, 2], Layout::RowMajor)?;
            // From the second time on, the driver is asked for a graph.
            for _ in 0..3 {
                let [mut y, mut z] = [stream.upload(&[0.0; 2])?, other.upload(&[0.0; 2])?];
                saxpy(&stream, 2, 1.0, &x, &mut y)?;
                let refused = yax(&stream, 2, &y, &a, &x)?;
                saxpy(&other, 2, 1.0, &y, &mut z)?;
                stream.flush()?;
                saxpy(&other, 2, 2.0, &y, &mut z)?;
                let skipped = dot(&stream, 2, &x, &x)?;
                assert_eq!(z.to_vec()?, [3.0; 2]);
                for error in [
                    stream.wait().err(),
                    refused.get().err(),
                    skipped.get().err(),
                ] {
                    let error = error.unwrap();
                    assert!(error.to_string().contains("`yax`"), "{error}");
                    assert_says(
                        error,
                        ErrorKind::Device,
                        "CUDA error 701 from cuLaunchKernel",
                    );
                }
                assert_eq!(dot(&stream, 2, &x, &y)?.get()?, 2.0);
            }
        }
        Ok(())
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
