//! What HIP has of its own: on the simulator, and with AMD's real library where there is no GPU.

use isotach::ErrorKind;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::simulated::run_on;

/// The suite has the dialect's tests, so these are only the driver's. The GPU is not the thread's
/// current one, which shows a call that has not made it so.
#[test_needing(cxx)]
fn the_drivers_tests_pass_on_the_simulator() {
    let second = [("HIP_VISIBLE_DEVICES", "0,1"), ("ONLY_DEVICE", "1")];
    for filter in [
        "events::",
        "streams::",
        "memory::a_",
        "a_row_by_hand",
        "lend_their_stream",
    ] {
        assert!(run_on("hip", filter, &second).contains("simulator: "));
    }
    let printed = run_on("hip", "a_step_that_repeats_is_scheduled_once", &second);
    assert!(printed.contains(" and 19 graph launches"), "{printed}");
}

#[test_needing(cxx)]
fn the_best_device_is_a_gpu_that_hip_shows() {
    const EXPECTED: &str = "EXPECTED_DEVICE";
    if let Ok(expected) = std::env::var(EXPECTED) {
        return assert_eq!(Device::best().unwrap().name(), expected);
    }
    let hip = |mask| ("HIP_VISIBLE_DEVICES", mask);
    for (set, expected, why) in [
        (&[hip("2,1")][..], "hip:0", None),
        (&[("ROCR_VISIBLE_DEVICES", "3")], "hip:0", None),
        (&[hip("")], "cpu", None),
        (&[hip("-1")], "cpu", None),
        (&[("ROCR_VISIBLE_DEVICES", "")], "cpu", None),
        (&[hip("0"), ("CUDA_VISIBLE_DEVICES", "")], "cpu", None),
        (&[hip("0"), ("SIMULATED_HIP_INTEGRATED", "1")], "cpu", None),
        (
            &[hip("1,2")],
            "hip:1",
            Some("`hip:0`: the device is busy (HIP error 46 from hipStreamCreateWithFlags)"),
        ),
        (
            &[hip("0"), ("SIMULATED_HIP_VERSION", "50731921")],
            "cpu",
            Some("cannot start HIP: AMD's runtime is for HIP 5.7, and 6.0 is the least"),
        ),
    ] {
        let own = [
            (EXPECTED, expected),
            ("ISOTACH_DEVICE", ""),
            ("SIMULATED_CUDA_BUSY", "1"),
        ];
        let printed = run_on("hip", "a_gpu_that_hip_shows", &[&own, set].concat());
        let lines = printed.matches("isotach: ").count();
        assert_eq!(lines, usize::from(why.is_some()), "{set:?}: {printed}");
        assert!(why.is_none_or(|why| printed.contains(why)), "{printed}");
    }
}

#[test_needing(hiprtc)]
fn amds_own_library_opens_a_gpu_or_says_that_it_has_none() {
    // SAFETY: a test that needs hipRTC has a process to itself, and has started no thread.
    unsafe { std::env::set_var("HIP_VISIBLE_DEVICES", "0") };
    match Device::open("hip") {
        Ok(device) => assert!(device.is_exact()),
        Err(error) => {
            let reason = "cannot open device `hip:0`: its driver has no device";
            assert_eq!(
                (error.kind(), &*error.to_string()),
                (ErrorKind::Device, reason)
            );
        }
    }
}
