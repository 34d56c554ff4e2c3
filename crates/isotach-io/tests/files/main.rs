//! Files against their own readers: NumPy's and VTK's.

mod damage;
mod numpy;
mod restart;
mod vtk;

use std::path::{Path, PathBuf};
use std::process::Command;

use isotach::ErrorKind;
use isotach::prelude::*;

/// A scratch folder.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn names(&self) -> Vec<String> {
        let name = |entry: std::io::Result<std::fs::DirEntry>| entry.unwrap().file_name();
        let names = std::fs::read_dir(&self.0).unwrap().map(name);
        let mut names = Vec::from_iter(names.map(|name| name.into_string().unwrap()));
        names.sort();
        names
    }

    /// Runs a script there, with NumPy as `np`.
    #[track_caller]
    fn python(&self, script: &str) {
        let mut command = Command::new("python3");
        command.args(["-c", &format!("import numpy as np\n{script}")]);
        let output = command.current_dir(&self.0).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "{errors}");
    }
}

fn stream(device: &str) -> Stream {
    Device::open(device).unwrap().stream()
}

/// Counts from 0 in row-major order of the indices, as `np.arange(n).reshape(shape)` does.
fn counting<const N: usize>(stream: &Stream, shape: [usize; N], layout: Layout) -> Buffer<f64, N> {
    let numbers = Vec::from_iter((0..shape.iter().product()).map(|k: usize| k as f64));
    let counted = stream.upload_nd(&numbers, shape, Layout::RowMajor).unwrap();
    laid_out(stream, &counted, layout)
}

fn laid_out<T: Element, const N: usize>(
    stream: &Stream,
    from: &Buffer<T, N>,
    layout: Layout,
) -> Buffer<T, N> {
    let mut to = stream.zeros_nd(from.shape(), layout).unwrap();
    stream.copy(from, &mut to).unwrap();
    to
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it is refused");
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}
