//! The places where installers put the vendors' compilers and AMD's runtime, which are seldom on the library path.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use libloading::Library;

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

/// What to look for.
pub struct Search {
    /// The variables that may name its toolkit.
    pub variables: [&'static str; 2],
    /// How its toolkit's folder begins, in `/usr/local` or `/opt`.
    pub toolkit: &'static str,
    /// Whether a copy that the process has loaded goes first. A process must have only one HIP
    /// runtime, and another library, such as PyTorch, may have brought its own.
    pub prefers_loaded: bool,
    /// Each name that it may have, the best first, with how the names of its companions begin.
    pub names: Vec<(String, Vec<String>)>,
}

/// A library to try.
#[derive(Debug, PartialEq, Eq)]
pub struct Candidate {
    /// Its path, or a bare name for the system's loader to find.
    pub file: PathBuf,
    /// The libraries beside it that it needs, and asks the loader for by name.
    pub companions: Vec<PathBuf>,
}

impl Search {
    /// Loads for good the first library that `accept` makes something of. If there is none, it
    /// returns why each that is there will not do.
    pub fn load<T>(
        &self,
        mut accept: impl FnMut(&Library) -> Result<T, String>,
    ) -> Result<(T, &'static Library), Vec<String>> {
        let (mut tried, mut rejected) = (HashSet::new(), Vec::new());
        for Candidate { file, companions } in self.candidates() {
            let is_bare = file.components().count() == 1;
            let real = file.canonicalize().ok().filter(|_| !is_bare);
            if !tried.insert(real.unwrap_or_else(|| file.clone())) {
                continue;
            }
            // SAFETY: these are the vendors' libraries, whose initialisers ask nothing of their caller.
            let open = |file: &PathBuf| unsafe { Library::new(file) };
            // The loader answers a name with a library that it already has.
            let companions = Vec::from_iter(companions.iter().flat_map(open));
            let why = match open(&file) {
                Ok(library) => match accept(&library) {
                    Ok(made) => {
                        std::mem::forget(companions);
                        return Ok((made, Box::leak(Box::new(library))));
                    }
                    Err(why) => why,
                },
                Err(_) if is_bare => continue,
                Err(error) => {
                    let cause = std::error::Error::source(&error).unwrap_or(&error);
                    format!("does not load: {cause}")
                }
            };
            rejected.push(format!("{} {why}", file.display()));
        }
        Err(rejected)
    }

    /// Every candidate, the best first: those that a variable names, those on the library path, and
    /// then those in the usual places. Each folder is searched only if the earlier ones will not do.
    fn candidates(&self) -> impl Iterator<Item = Candidate> {
        let named = self.variables.into_iter().filter_map(setting::path);
        let by_name = self.names.iter().map(|(name, _)| Candidate {
            file: name.into(),
            companions: Vec::new(),
        });
        let usual = std::iter::once_with(|| usual_roots(self.toolkit)).flatten();
        let loaded = (by_name.clone()).filter(|one| self.prefers_loaded && is_loaded(&one.file));
        (loaded.chain(named.flat_map(|root| self.under(&root))))
            .chain(by_name)
            .chain(usual.flat_map(|root| self.under(&root)))
    }

    /// The candidates under a toolkit's, an environment's or a Python package folder.
    pub fn under(&self, root: &Path) -> Vec<Candidate> {
        let pythons = entries(&root.join("lib"), "python");
        let packages = (pythons.chain([root.join("Lib"), root.to_owned()]))
            .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
            .chain([root.to_owned()]);
        // NVIDIA's wheels have `nvidia/cuda_nvrtc` for CUDA 12, and `nvidia/cu13` for 13.
        let wheels = packages.flat_map(|packages| entries(&packages.join("nvidia"), "cu"));
        let mut found = Vec::new();
        for base in [root.to_owned()].into_iter().chain(wheels) {
            let folders = LIBRARY_FOLDERS.iter().map(|folder| base.join(folder));
            for folder in folders.filter(|folder| folder.is_dir()) {
                for (name, prefixes) in &self.names {
                    let file = folder.join(name);
                    if file.is_file() {
                        let first = |prefix: &String| entries(&folder, prefix).next();
                        let companions = prefixes.iter().filter_map(first).collect();
                        found.push(Candidate { file, companions });
                    }
                }
            }
        }
        found
    }
}

fn is_loaded(name: &Path) -> bool {
    #[cfg(unix)]
    // SAFETY: with these flags nothing is loaded, so no initialiser runs.
    let loaded = unsafe {
        libloading::os::unix::Library::open(Some(name), libc::RTLD_NOLOAD | libc::RTLD_LAZY)
    };
    #[cfg(windows)]
    let loaded = libloading::os::windows::Library::open_already_loaded(name);
    loaded.is_ok()
}

/// The active environments, the toolkits, and where pip installs with no environment.
fn usual_roots(toolkit: &str) -> Vec<PathBuf> {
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
        for folder in ["/usr/local", "/opt"] {
            roots.extend(entries(Path::new(folder), toolkit));
        }
        roots.extend(setting::path("HOME").map(|home| home.join(".local")));
        roots.extend(["/usr/local", "/usr"].map(PathBuf::from));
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

/// Why a search has found nothing that will do.
pub fn problem(name: &str, what: &str, rejected: &[String]) -> String {
    match rejected {
        [] => format!("{name}, {what}, was not found"),
        _ => format!("no {name} that was found will do ({})", rejected.join("; ")),
    }
}
