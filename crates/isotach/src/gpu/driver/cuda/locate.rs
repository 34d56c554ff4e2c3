//! The places where installers put NVRTC, which are seldom on the library path.

use std::env;
use std::path::{Path, PathBuf};

use crate::launch::setting;

/// The folders of a toolkit, a conda environment or a wheel that hold libraries.
const LIBRARY_FOLDERS: [&str; 8] = [
    "",
    "lib64",
    "lib",
    "bin",
    "bin/x64",
    "bin/x86_64",
    "Library/bin",
    "Library/bin/x64",
];

/// How a system names NVRTC's files.
#[derive(Clone, Copy)]
pub struct Names {
    pub is_windows: bool,
    /// The newest major version to look for. The oldest is 12.
    pub newest: i32,
}

/// A library to try.
#[derive(Debug, PartialEq, Eq)]
pub struct Candidate {
    /// Its path, or a bare name for the system's loader to find.
    pub file: PathBuf,
    /// The library beside it that it opens by name, when it first compiles.
    pub builtins: Option<PathBuf>,
}

impl Names {
    /// For each major version, newest first: the compiler's name, and how its builtins' begins.
    fn of_majors(self) -> impl Iterator<Item = (String, String)> {
        (12..=self.newest)
            .rev()
            .map(move |major| match self.is_windows {
                // Every minor version has the name of the first.
                true => (
                    format!("nvrtc64_{major}0_0.dll"),
                    format!("nvrtc-builtins64_{major}"),
                ),
                false => (
                    format!("libnvrtc.so.{major}"),
                    format!("libnvrtc-builtins.so.{major}."),
                ),
            })
    }

    /// Every candidate, the best first: those that a variable names, those on the library path, and
    /// then those in the usual places. Each folder is searched only if the earlier ones will not do.
    pub fn candidates(self) -> impl Iterator<Item = Candidate> {
        let named = ["CUDA_PATH", "CUDA_HOME"]
            .into_iter()
            .filter_map(setting::path);
        let by_name = self.of_majors().map(|(name, _)| Candidate {
            file: name.into(),
            builtins: None,
        });
        let usual = std::iter::once_with(usual_roots).flatten();
        (named.flat_map(move |root| self.under(&root)))
            .chain(by_name)
            .chain(usual.flat_map(move |root| self.under(&root)))
    }

    /// The candidates under a toolkit's, an environment's or a Python package folder.
    fn under(self, root: &Path) -> Vec<Candidate> {
        let pythons = entries(&root.join("lib"), "python");
        let packages = (pythons.chain([root.join("Lib"), root.to_owned()]))
            .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
            .chain([root.to_owned()]);
        // Wheels have `nvidia/cuda_nvrtc` for CUDA 12, and `nvidia/cu13` for 13.
        let wheels = packages.flat_map(|packages| entries(&packages.join("nvidia"), "cu"));
        let mut found = Vec::new();
        for base in [root.to_owned()].into_iter().chain(wheels) {
            for folder in LIBRARY_FOLDERS.map(|folder| base.join(folder)) {
                for (name, builtins) in self.of_majors() {
                    let file = folder.join(name);
                    if file.is_file() {
                        let builtins = entries(&folder, &builtins).next();
                        found.push(Candidate { file, builtins });
                    }
                }
            }
        }
        found
    }
}

/// The active environments, the toolkits, and where pip installs with no environment.
fn usual_roots() -> Vec<PathBuf> {
    let list = |variable| {
        let folders = env::var_os(variable).unwrap_or_default();
        Vec::from_iter(env::split_paths(&folders).filter(|folder| folder.is_absolute()))
    };
    let mut roots = Vec::from_iter(
        ["CONDA_PREFIX", "VIRTUAL_ENV"]
            .into_iter()
            .filter_map(setting::path),
    );
    roots.extend(list("PYTHONPATH"));
    // A `bin` or `Scripts` is beside its libraries, and Python on Windows puts its own root on the path.
    for folder in list("PATH") {
        roots.extend(folder.parent().map(Path::to_owned));
        roots.extend(cfg!(windows).then_some(folder));
    }
    if cfg!(windows) {
        let users = setting::path("APPDATA").map(|data| data.join("Python"));
        roots.extend(
            users
                .into_iter()
                .flat_map(|users| entries(&users, "Python")),
        );
    } else {
        roots.extend(entries(Path::new("/usr/local"), "cuda"));
        roots.extend(setting::path("HOME").map(|home| home.join(".local")));
        roots.extend(["/opt/cuda", "/usr/local", "/usr"].map(PathBuf::from));
    }
    roots
}

/// What in a folder has a name that begins with `prefix`, in order.
fn entries(folder: &Path, prefix: &str) -> std::vec::IntoIter<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_toolkits_and_wheels_of_windows_are_found() {
        let root = env::temp_dir().join(format!("isotach-nvrtc-{}", std::process::id()));
        let names = Names {
            is_windows: true,
            newest: 13,
        };
        let (twelve, thirteen) = (
            ["nvrtc64_120_0.dll", "nvrtc-builtins64_129.dll"],
            ["nvrtc64_130_0.dll", "nvrtc-builtins64_130.dll"],
        );
        for (folder, files) in [
            ("bin", twelve),
            ("bin/x64", thirteen),
            ("Library/bin", twelve),
            ("Lib/site-packages/nvidia/cuda_nvrtc/bin", twelve),
            ("Lib/site-packages/nvidia/cu13/bin/x86_64", thirteen),
        ] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
            let [file, builtins] = files.map(|name| root.join(folder).join(name));
            for path in [&file, &builtins] {
                std::fs::write(path, "").unwrap();
            }
            let builtins = Some(builtins);
            assert_eq!(names.under(&root), [Candidate { file, builtins }]);
            std::fs::remove_dir_all(&root).unwrap();
        }
    }
}
