//! Builds and runs one program of random kernels.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::generate;

/// The kernels of some seeds, and how to run them.
pub struct Batch<'a> {
    /// Each seed gives one kernel, which depends on nothing else.
    pub seeds: Range<u64>,
    /// The GPUs to run them on, by name. The CPU runs them in every form.
    pub gpus: &'a [String],
    /// Whether to compile as a release build does, which takes many times as long.
    pub optimises: bool,
    /// Where the source and the program go.
    pub folder: &'a Path,
}

impl Batch<'_> {
    /// Prints each difference and a tally, and fails if there is a difference.
    pub fn run(&self) -> Result<(), String> {
        let Range { start, end } = self.seeds;
        let program = self.folder.join(format!("kernels_{start}_{end}"));
        let source = program.with_extension("rs");
        std::fs::create_dir_all(self.folder)
            .and_then(|()| std::fs::write(&source, generate::program(self.seeds.clone())))
            .map_err(|error| format!("cannot write {}: {error}", source.display()))?;
        succeeds(&mut self.compiler(&source, &program)?, &source)?;
        // Otherwise PoCL would compile each kernel a second time.
        let mut command = Command::new(&program);
        command.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
        // These kernels never come again, so they are kept out of the usual caches.
        let cache = program.with_extension("cache");
        for variable in ["ISOTACH_CACHE", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR"] {
            command.env(variable, &cache);
        }
        let outcome = succeeds(command.args(self.gpus), &source);
        let _ = std::fs::remove_dir_all(cache);
        outcome?;
        let _ = [program, source].map(std::fs::remove_file);
        Ok(())
    }

    fn compiler(&self, source: &Path, program: &Path) -> Result<Command, String> {
        let library = library().ok_or("this crate's library is not beside the running program")?;
        let folder = library.parent().unwrap_or(&library);
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc
            .args([source, "-o".as_ref(), program])
            .arg(format!("--extern=isotach_fuzz={}", library.display()))
            .arg(format!("-Ldependency={}", folder.display()))
            // Without debug assertions plain Rust wraps, as a kernel does.
            .args([
                "--edition=2024",
                "-Cdebug-assertions=off",
                "-Cstrip=debuginfo",
            ])
            // With no passes nothing is inlined, so all kernels share the code of each operation.
            .arg(if self.optimises {
                "-Copt-level=3"
            } else {
                "-Cno-prepopulate-passes"
            });
        Ok(rustc)
    }
}

fn succeeds(command: &mut Command, source: &Path) -> Result<(), String> {
    let name = command.get_program().display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!(
            "{name} ended with {status}; the kernels are in {}",
            source.display()
        )),
        Err(error) => Err(format!("cannot run {name}: {error}")),
    }
}

/// The last build of this crate before the running test or example was linked.
fn library() -> Option<PathBuf> {
    let running = std::env::current_exe().ok()?;
    let age = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    let files = running.parent()?.with_file_name("deps").read_dir().ok()?;
    let builds = files.flatten().map(|file| file.path()).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("libisotach_fuzz-")
            && name.ends_with(".rlib")
            && age(path) <= age(&running)
    });
    builds.max_by_key(age)
}
