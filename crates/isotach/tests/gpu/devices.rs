//! Finding and naming devices.

use isotach::ErrorKind;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::{BACKENDS, gpus};

#[test]
fn a_back_end_is_listed_or_says_why_not() {
    let (all, absent) = (Device::all(), Device::absent());
    for (name, is_built) in BACKENDS {
        let why = absent.iter().find(|(backend, _)| *backend == name);
        match (Device::open(name), why) {
            (Ok(device), None) => {
                assert!(all.contains(&device));
                assert_eq!(Device::open(&format!("{name}:0")).unwrap(), device);
                assert_eq!(Device::open(device.name()).unwrap(), device);
                let error = Device::open(&format!("{name}:99")).unwrap_err();
                assert!(
                    error
                        .to_string()
                        .contains(&format!("the choices are: {device}")),
                    "{error}"
                );
            }
            (Err(error), Some((_, why))) => {
                assert_eq!((&error, error.kind()), (why, ErrorKind::Device));
                assert_eq!(
                    error.to_string().contains("cargo feature"),
                    !is_built,
                    "{error}"
                );
            }
            other => panic!("{name}: {other:?}"),
        }
    }
    for name in ["cuda:", "cuda:-1", "opencl:x", "vulkan"] {
        let error = Device::open(name).unwrap_err().to_string();
        assert!(
            error.ends_with(
                "the choices are: cpu, reference, sanitize, cuda, hip, opencl, wgpu, metal"
            ),
            "{error}"
        );
    }
}

#[test_needing(gpu)]
fn a_software_gpu_comes_after_the_cpu() {
    let is_software = |device: &Device| {
        device
            .info()
            .details
            .contains(&("software", "yes".to_owned()))
    };
    let all = Device::all();
    assert!(
        !all.iter()
            .take_while(|device| device.name() != "cpu")
            .any(is_software)
    );
    if std::env::var_os("ISOTACH_DEVICE").is_none() {
        assert_eq!(Device::best().unwrap(), all[0]);
    }
}

#[test_needing(gpu)]
fn only_cuda_hip_and_opencl_lend_their_stream() {
    for stream in gpus().chain([crate::reference()]) {
        let x = stream.zeros::<f32>(8).unwrap();
        // SAFETY: nothing is queued.
        let lent = unsafe {
            stream.with_native(|native| {
                assert!(!native.stream().is_null());
                assert_eq!(
                    native.context().is_null(),
                    stream.device().name().starts_with("hip")
                );
                assert_eq!(
                    native.input(&[1.0f32]).unwrap_err().kind(),
                    ErrorKind::InvalidArgument
                );
                Ok((native.input(&x)?, native.input(&x.slice(3..)?)?))
            })
        };
        match stream.device().name() {
            "wgpu" | "metal" | "reference" => {
                assert_eq!(lent.unwrap_err().kind(), ErrorKind::Unsupported)
            }
            _ => {
                let (whole, part) = lent.unwrap();
                assert_eq!((part.base, whole.offset, part.offset), (whole.base, 0, 12));
            }
        }
    }
}

#[cfg(feature = "opencl")]
#[test_needing(opencl)]
fn native_work_runs_between_the_work_before_and_after() {
    use std::ptr::null;
    for stream in gpus().filter(|stream| stream.device().name() == "opencl") {
        let (mut x, mut y) = (
            stream.zeros::<u32>(4).unwrap(),
            stream.zeros::<u32>(6).unwrap(),
        );
        stream.fill(&mut x, 7).unwrap();
        // SAFETY: it copies the four elements of one part to those of another.
        let copied = unsafe {
            stream.with_native(|native| {
                let (from, to) = (native.input(&x)?, native.output(&mut y.slice_mut(1..5)?)?);
                let copy = opencl3::command_queue::enqueue_copy_buffer;
                let event = copy(
                    native.stream(),
                    from.base,
                    to.base,
                    from.offset,
                    to.offset,
                    16,
                    0,
                    null(),
                );
                Ok(event.map(opencl3::event::Event::new))
            })
        };
        copied.unwrap().unwrap();
        stream.fill(&mut y.slice_mut(4..).unwrap(), 9).unwrap();
        assert_eq!(y.to_vec().unwrap(), [0, 7, 7, 7, 9, 9]);
    }
}
