//! Shows compiled code to people and their tools: `ISOTACH_DUMP`, and the map that `perf` reads.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use isotach_compiler::ir::print::hash;
use isotach_compiler::{Compiled, Routine};

use crate::host::warning::warn;
use crate::launch::setting;

/// Where code is shown.
pub struct Publisher {
    dump: Option<PathBuf>,
    has_perf_map: bool,
}

impl Publisher {
    /// As the environment says. `perf` sets `PERF_BUILDID_DIR` for the programs that it starts.
    pub fn new() -> Self {
        let is_wanted = setting::switch("ISOTACH_PERF_MAP").unwrap_or_else(|error| {
            warn(error.to_string());
            None
        });
        Self {
            dump: setting::path("ISOTACH_DUMP"),
            has_perf_map: cfg!(target_os = "linux")
                && is_wanted.unwrap_or_else(|| setting::text("PERF_BUILDID_DIR").is_some()),
        }
    }

    /// Writes a routine's IR and its instructions, under a name that no other routine has.
    pub fn dump(&self, compiled: &Compiled, name: &str, kind: &str) {
        let Some(folder) = &self.dump else { return };
        let (text, code) = (
            compiled.program.to_string(),
            &compiled.image.bytes[..compiled.image.length],
        );
        let stem = format!(
            "{name}-{kind}-{:08x}",
            (hash(text.as_bytes()) ^ hash(code)) as u32
        );
        let text = format!("# compiled in {} µs\n{text}", compiled.time.as_micros());
        for (extension, bytes) in [("ir", text.as_bytes()), ("bin", code)] {
            let path = folder.join(format!("{stem}.{extension}"));
            if let Err(error) =
                fs::create_dir_all(folder).and_then(|()| isotach_files::write(&path, bytes))
            {
                return warn(format!(
                    "ISOTACH_DUMP: cannot write to {}: {error}",
                    folder.display()
                ));
            }
        }
    }

    /// Tells `perf` what is at a routine's addresses.
    pub fn announce(&self, routine: &Routine, name: &str, kind: &str) {
        if self.has_perf_map {
            let (path, code) = (
                format!("/tmp/perf-{}.map", std::process::id()),
                routine.instructions(),
            );
            let line = format!(
                "{:x} {:x} {name} [{kind}]\n",
                code.as_ptr().addr(),
                code.len()
            );
            if let Err(error) = append(&path, &line) {
                warn(format!("cannot write {path}: {error}"));
            }
        }
    }
}

/// Adds a line to a file in a folder that all users share, and so follows no link.
fn append(path: &str, line: &str) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
    options
        .append(true)
        .create(true)
        .open(path)?
        .write_all(line.as_bytes())
}
