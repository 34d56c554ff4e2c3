//! The readers of `.npy`, `.npz` and `.pvd` files.

#![no_main]

mod allocator;

use std::path::Path;
use std::sync::LazyLock;

use isotach::prelude::*;
use isotach_io::{Storable, npy, npz, vtk};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open("reference").unwrap());

fn load<T: Storable, const N: usize>(path: &Path, file_bytes: usize) {
    let stream = DEVICE.stream();
    if let Ok(array) = npy::load::<T, N>(&stream, path) {
        assert!(size_of_val(&array.to_vec().unwrap()[..]) < file_bytes);
    }
    if let Ok(archive) = npz::open(path) {
        for name in archive.names() {
            _ = (
                archive.load::<T, N>(&stream, name),
                archive.scalar::<T>(name),
            );
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Only a series looks at the extension.
    let file = tempfile::NamedTempFile::with_suffix(".pvd").unwrap();
    std::fs::write(&file, bytes).unwrap();
    load::<f64, 2>(file.path(), bytes.len());
    load::<[i16; 3], 1>(file.path(), bytes.len());
    if vtk::Series::resume(&file).is_ok() {
        vtk::Series::resume(&file).unwrap();
    }
});
