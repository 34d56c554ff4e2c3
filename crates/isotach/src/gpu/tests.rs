//! What no working device shows: a driver that fails, and the fills and copies of CUDA and HIP.

use std::mem::MaybeUninit;

use super::backend::Gpu;
use super::convention::{Capabilities, Target};
use super::driver::{
    Description, Driver, Function, Handle, RESULT_BYTES, Refusal, Report, Submission, Unit,
    compile_error, device_error,
};
use super::failure::NONE;
use crate::launch::backend::PlanState;
use crate::prelude::*;
use crate::{ErrorKind, Result};

/// Runs nothing, and fails at one kind of call.
#[derive(Clone, Copy, PartialEq)]
enum Broken {
    Compiler,
    Submission,
    Wait,
}

impl Broken {
    fn at(self, call: Self) -> Result<()> {
        if self == call {
            Err(device_error("timed out"))
        } else {
            Ok(())
        }
    }
}

impl Driver for Broken {
    fn describe(&self) -> Description {
        Description {
            model: "broken".to_owned(),
            driver: "none".to_owned(),
            capabilities: Capabilities::typical(Target::OpenCl),
            is_exact: true,
            is_software: true,
            compute_units: Some(1),
            memory: Some(8 << 20),
            max_buffer_bytes: 4 << 20,
            max_buffers: 2,
            max_groups: 100,
            max_dynamic_local_bytes: 0,
            channels: 1,
        }
    }

    fn allocate(&mut self, _: usize) -> Result<Handle> {
        Ok(1)
    }

    unsafe fn free(&mut self, _: Handle) {}

    unsafe fn write(&mut self, _: Handle, _: usize, _: *const u8, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&mut self, _: Handle, _: usize, _: *mut u8, _: usize) -> Result<()> {
        panic!("what no kernel has written must not be read");
    }

    fn options(&self, _: bool) -> String {
        String::new()
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        if *self == Self::Compiler && unit.source.contains("total_blocks") {
            return Err(compile_error("the compiler", "line 3: no"));
        }
        Ok((
            vec![
                Function {
                    number: 0,
                    resident: 1
                };
                unit.entries.len()
            ],
            None,
        ))
    }

    unsafe fn submit(&mut self, _: &Submission<'_>, _: &mut PlanState) -> Result<Option<Refusal>> {
        self.at(Self::Submission).map(|()| None)
    }

    fn has_ended(&mut self, _: usize) -> bool {
        false
    }

    fn wait(&mut self, _: usize) -> Result<Report> {
        self.at(Self::Wait).map(|()| Report {
            result: [MaybeUninit::uninit(); RESULT_BYTES],
            failed: NONE,
        })
    }

    fn drain(&mut self) -> Result<()> {
        Ok(())
    }
}

fn stream(broken: Broken) -> Stream {
    let tuning = crate::tune::Options {
        tune: Some(false),
        table: Some("".as_ref()),
        afresh: false,
    };
    let gpu = Gpu::new(
        "broken".to_owned(),
        Box::new(broken),
        tuning,
        Default::default(),
    )
    .unwrap();
    Device::new(Box::new(gpu), true).unwrap().stream()
}

#[kernel(reduce = Sum)]
fn total<T: Float>(i: usize, x: &[T]) -> T {
    x[i]
}

#[kernel]
fn add(i: usize, x: &[f32], y: &[f32], z: &mut [f32]) {
    z[i] = x[i] + y[i];
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.err().expect("an error");
    assert!(
        error.kind() == kind && words.iter().all(|word| error.to_string().contains(word)),
        "{error:?}"
    );
}

#[test]
fn a_lost_device_never_gives_data() {
    for broken in [Broken::Submission, Broken::Wait] {
        let (stream, words) = (stream(broken), ["device broken is lost: timed out"]);
        let (old, x) = (stream.value(1u32).unwrap(), stream.zeros::<f32>(9).unwrap());
        let value = total(&stream, 9, &x).unwrap();
        for _ in 0..2 {
            assert_fails(value.get(), ErrorKind::Device, &words);
            assert_fails(old.get(), ErrorKind::Device, &words);
            assert_fails(x.to_vec(), ErrorKind::Device, &words);
        }
        assert_fails(stream.upload(&[1u8]), ErrorKind::Device, &words);
    }
}

#[test]
fn a_kernel_that_the_device_cannot_take_is_named_and_the_rest_go_on() {
    let stream = stream(Broken::Compiler);
    let (x, mut z) = (
        stream.zeros::<f32>(9).unwrap(),
        stream.zeros::<f32>(9).unwrap(),
    );
    assert_fails(
        total(&stream, 9, &x).unwrap().get(),
        ErrorKind::Device,
        &["`total`", "line 3: no"],
    );
    add(&stream, 9, &x, &x, &mut z).unwrap();
    assert_fails(
        stream.wait(),
        ErrorKind::Unsupported,
        &["`add`", "3 buffers", "allows 2"],
    );
    stream.fill(&mut z, 1.0).unwrap();
    stream.wait().unwrap();
}

#[test]
fn memory_that_runs_out_comes_back() {
    let stream = stream(Broken::Compiler);
    let first = stream.zeros::<u8>(3 << 20).unwrap();
    assert_fails(
        stream.zeros::<u8>(4 << 20),
        ErrorKind::OutOfMemory,
        &["needs 4194304 bytes"],
    );
    drop(first);
    stream.zeros::<u8>(4 << 20).unwrap();
}

/// The source of every form of fill and copy, up to three axes.
#[cfg(any(feature = "cuda", feature = "hip"))]
fn fills_and_copies(target: Target) -> String {
    let mut source = String::new();
    for is_fill in [false, true] {
        for (unit, axes) in [1, 4, 16]
            .into_iter()
            .flat_map(|unit| [1, 2, 3].map(|axes| (unit, axes)))
        {
            let form = super::transfer::Form {
                is_fill,
                unit,
                axes,
            };
            source += &form.emit(target, 256).source;
        }
    }
    source
}

#[cfg(feature = "cuda")]
#[isotach_testing::test_needing(nvrtc)]
fn nvrtc_compiles_the_fills_and_copies() {
    let cubin = super::source::nvrtc(&fills_and_copies(Target::Cuda), 90, false).unwrap();
    assert!(cubin.starts_with(b"\x7fELF"));
}

#[cfg(feature = "hip")]
#[isotach_testing::test_needing(hiprtc)]
fn hiprtc_compiles_the_fills_and_copies_exactly_and_with_fast_math() {
    for fast_math in [false, true] {
        let source = fills_and_copies(Target::Hip);
        let code = super::driver::cuda::compile_hip_offline(&source, "gfx90a", fast_math);
        assert!(code.unwrap().starts_with(b"\x7fELF"));
    }
}
