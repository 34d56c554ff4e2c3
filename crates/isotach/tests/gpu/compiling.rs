//! The compile cache, dumps, the settings that change what is compiled, and NVRTC.

use std::fs;
use std::path::{Path, PathBuf};

use isotach::__private::Target;
use isotach::DeviceOptions;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy, yax};
use crate::{counts, gpus, run_tests};

fn three_kernels(stream: &Stream) -> [f32; 2] {
    let [x, mut y] = [(); 2].map(|()| stream.upload(&[1.0f32; 6]).unwrap());
    let a = stream
        .upload_nd(&[2.0; 36], [6, 6], Layout::RowMajor)
        .unwrap();
    saxpy(stream, 6, 2.0, &x, &mut y).unwrap();
    [dot(stream, 6, &x, &y), yax(stream, 6, &y, &a, &x)].map(|value| value.unwrap().get().unwrap())
}

#[test_needing(gpu)]
fn a_batchs_c_kernels_compile_together() {
    for stream in gpus() {
        assert_eq!(three_kernels(&stream), [18.0, 216.0]);
        if stream.device().name() != "wgpu" {
            let compilations = counts(&stream).compilations;
            assert!(compilations <= 1);
            println!("compilations: {compilations}");
        }
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test_needing(cuda | opencl)]
fn the_cache_spares_a_second_compile_and_survives_damage() {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cache-{}", std::process::id()));
    let dump = folder.join("dump");
    let variables = [
        ("ISOTACH_CACHE", folder.to_str().unwrap()),
        ("ISOTACH_DUMP", dump.to_str().unwrap()),
    ];
    let run = || run_tests("a_batchs_c_kernels_compile_together", &variables);
    assert!(run().contains("compilations: 1"));
    assert!(!run().contains("compilations: 1"));
    for file in files(&folder.join("gpu")) {
        let whole = fs::read(&file).unwrap();
        fs::write(&file, &whole[..whole.len() / 2]).unwrap();
    }
    assert!(run().contains("compilations: 1"));
    let dumped = files(&dump)
        .into_iter()
        .map(|file| fs::read_to_string(file).unwrap());
    assert!(
        dumped
            .into_iter()
            .any(|source| source.contains("yax_items"))
    );
    let _ = fs::remove_dir_all(folder);
}

/// Software devices would otherwise never run the strided grids of real ones.
#[test_needing(gpu)]
fn results_are_the_same_on_any_shape_of_grid() {
    for size in ["32", "128"] {
        run_tests(
            "launches::",
            &[("ISOTACH_GRID_STRIDE", "1"), ("ISOTACH_GROUP_SIZE", size)],
        );
    }
    run_tests("the_groups_never_fall", &[("ISOTACH_GRID_STRIDE", "1")]);
    // PoCL then runs teams and reductions with barriers, as a GPU does.
    let as_on_a_gpu = [("ISOTACH_GRID_STRIDE", "1"), ("ISOTACH_SERIAL_GROUPS", "0")];
    run_tests("forms::", &as_on_a_gpu);
}

#[cfg(feature = "cuda")]
#[test_needing(nvrtc)]
fn nvrtc_compiles_for_sm_90() {
    let device = Device::open_with("reference", &DeviceOptions::new()).unwrap();
    device.keep_batches().unwrap();
    three_kernels(&device.stream());
    let sources = device.emit(Target::Cuda).unwrap();
    assert_eq!(sources.len(), 3);
    for source in sources {
        let cubin = source.compile_with_nvrtc(90).unwrap();
        assert!(cubin.starts_with(b"\x7fELF"));
        let error = source.compile_with_nvrtc(1).unwrap_err().to_string();
        assert!(
            error.contains(source.kernel) && error.contains("does not compile for sm_1)"),
            "{error}"
        );
    }
}

#[test]
fn only_what_a_gpu_would_run_is_emitted() {
    let of_a_scan = |name| {
        let device = Device::open_with(name, &DeviceOptions::new()).unwrap();
        device.keep_batches().unwrap();
        let total = device.stream().scan_in_place(Sum, &mut [1u32, 2, 3]);
        assert_eq!(total.unwrap().get(), Ok(6));
        let sources = device.emit(Target::Cuda).unwrap();
        Vec::from_iter(sources.into_iter().map(|source| source.kernel))
    };
    assert!(of_a_scan("reference").contains(&"scan_tiles_in_place"));
    assert_eq!(of_a_scan("cpu"), [""; 0]);
}
