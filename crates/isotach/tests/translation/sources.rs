//! Emitted source, as people and compilers see it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use isotach::__private::Target;
use isotach::DeviceOptions;
use isotach::prelude::*;

/// Checks that NVRTC takes every kernel that a device has run, since no test can count on a GPU.
/// It is an extra where NVRTC is there. The GPUs' own tests insist on it.
pub fn compile_for_cuda(device: &Device) {
    static COMPILED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let sources = match device.emit(Target::Cuda) {
        Err(error) if error.to_string().contains("cannot run") => return,
        sources => sources.unwrap(),
    };
    for source in sources {
        if !COMPILED.lock().unwrap().insert(source.text.clone()) {
            continue;
        }
        let Err(error) = source.compile_with_nvrtc(90) else {
            continue;
        };
        let is_absent = !error.to_string().contains("failed to compile");
        assert!(is_absent, "{error}\n{}", source.text);
    }
}

#[kernel]
fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] = a * x[i] + y[i];
}

#[kernel(reduce = Sum)]
fn dot(i: usize, x: &[f64], y: &[f64]) -> f64 {
    x[i] * y[i]
}

#[kernel]
fn row_sums(row: usize, team: Team, a: &View<f32, 2>, sums: &mut [f32]) {
    sums[row] = team.reduce(Sum, a.shape()[1], |j| a[[row, j]]);
}

/// Run it with `UPDATE_SNAPSHOTS=1` to accept a change.
#[test]
fn sources_match_their_snapshots() -> isotach::Result<()> {
    let device = Device::open_with("reference", &DeviceOptions::new())?;
    device.keep_batches()?;
    let stream = device.stream();
    saxpy(&stream, 1, 2.0, &[1.0], &mut [1.0])?;
    dot(&stream, 1, &[1.0], &[1.0])?;
    row_sums(
        &stream,
        1,
        &stream.zeros_nd([1, 1], Layout::RowMajor)?,
        &mut [0.0],
    )?;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/translation/snapshots");
    for (target, extension) in [
        (Target::Cuda, "cu"),
        (Target::OpenCl, "cl"),
        (Target::Wgsl, "wgsl"),
    ] {
        for symbol in ["saxpy_items", "dot_blocks", "row_sums_items"] {
            let source = device
                .emit(target)?
                .into_iter()
                .find(|source| source.symbol == symbol)
                .unwrap();
            let path = folder.join(symbol).with_extension(extension);
            if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
                std::fs::write(&path, &source.text).unwrap();
            }
            let snapshot = std::fs::read_to_string(&path).unwrap();
            assert!(
                snapshot.lines().eq(source.text.lines()),
                "{} differs:\n{}",
                path.display(),
                source.text
            );
        }
    }
    compile_for_cuda(&device);
    Ok(())
}
