//! What the user has told UCX and Open MPI.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::{names, text};

const MCA_FILE: &str = ".openmpi/mca-params.conf";
/// The file of PRRTE, which starts and places the ranks of Open MPI 5.
const PRRTE_FILE: &str = ".prte/mca-params.conf";

/// The user's `UCX_*` and `OMPI_MCA_*` settings, by their names in the environment.
#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// Reads UCX's `ucx.conf` files, the user's files for Open MPI and the environment, in rising priority.
    pub fn from_environment() -> Self {
        let mut settings = Self::default();
        let folder = |name| env::var_os(name).map(PathBuf::from);
        let (system, here) = (Some("/etc/ucx".into()), Some(".".into()));
        let folders = [system, folder("HOME"), folder("UCX_CONFIG_DIR"), here];
        for folder in folders.into_iter().flatten() {
            settings.read(&folder.join("ucx.conf"), "", &['#', ';']);
        }
        // A list replaces the usual file, and its first wins.
        let files = match env::var("OMPI_MCA_mca_base_param_files") {
            Ok(list) => list.rsplit(',').map(PathBuf::from).collect(),
            Err(_) => Vec::from_iter(folder("HOME").map(|home| home.join(MCA_FILE))),
        };
        let prrtes = folder("HOME").map(|home| home.join(PRRTE_FILE));
        for file in prrtes.into_iter().chain(files) {
            // Here a semicolon parts the variables of `mca_base_env_list`.
            settings.read(&file, "OMPI_MCA_", &['#']);
        }
        for (name, value) in env::vars_os() {
            settings.insert(&name.to_string_lossy(), &value.to_string_lossy());
        }
        settings
    }

    /// A faulty file is for its owner to report. Sections hold on some processors only, and are skipped.
    fn read(&mut self, path: &Path, prefix: &str, comments: &[char]) {
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        let text = file.and_then(|file| text::read(file, 1).ok());
        let lines = text.as_deref().unwrap_or("").lines().map(str::trim);
        for line in lines.take_while(|line| !line.starts_with('[')) {
            let line = line.split(comments).next().unwrap_or(line);
            if let Some((name, value)) = line.split_once('=') {
                self.insert(&format!("{prefix}{}", name.trim()), value.trim());
            }
        }
    }

    /// Sets or replaces a setting. A name that is neither UCX's nor Open MPI's is ignored.
    /// One of PRRTE's is kept under Open MPI's prefix.
    pub fn insert(&mut self, name: &str, value: &str) {
        if let Some(name) = name.strip_prefix("PRTE_MCA_") {
            self.0.insert(format!("OMPI_MCA_{name}"), value.into());
        } else if name.starts_with("UCX_") || name.starts_with("OMPI_MCA_") {
            self.0.insert(name.into(), value.into());
        }
    }

    /// A setting's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Whether a setting's name starts with `prefix`.
    pub fn has_any(&self, prefix: &str) -> bool {
        self.0.keys().any(|name| name.starts_with(prefix))
    }

    /// The setting, as `NAME=value`, that forces DC's full handshake or turns on adaptive routing.
    pub fn full_handshake(&self) -> Option<String> {
        // Each has several names, and the most specific one that is set holds.
        let prefixes = ["DC_MLX5", "DC", "RC", "IB"];
        let options = [
            ("DCI_FULL_HANDSHAKE", &prefixes[..2]),
            ("DCT_FULL_HANDSHAKE", &prefixes[..2]),
            ("AR_ENABLE", &prefixes[..]),
        ];
        options.into_iter().find_map(|(option, prefixes)| {
            let mut names = prefixes.iter().map(|p| format!("UCX_{p}_{option}"));
            let (name, value) = names.find_map(|name| self.0.get_key_value(&name))?;
            let is_on = ["y", "yes", "on", "1", "try", "maybe"].contains(&&*value.to_lowercase());
            is_on.then(|| format!("{name}={value}"))
        })
    }

    /// Whether Open MPI may send its messages through UCX.
    pub fn allows_ucx(&self) -> bool {
        self.allows("OMPI_MCA_pml", |word| word == "ucx")
    }

    /// Whether `UCX_TLS` leaves neither shared memory nor TCP.
    pub fn requires_fabric(&self) -> bool {
        let local = ["posix", "sysv", "xpmem", "tcp"];
        !local.iter().any(|name| self.allows_transport(name))
    }

    pub(crate) fn allows_transport(&self, name: &str) -> bool {
        self.allows("UCX_TLS", |word| match word.strip_prefix('\\') {
            Some(exact) => exact == name,
            None => names::covers(word, name),
        })
    }

    pub(crate) fn allows_device(&self, device: &str) -> bool {
        let adapter = device.split(':').next();
        self.allows("UCX_NET_DEVICES", |word| {
            word == "all" || word == device || Some(word) == adapter
        })
    }

    /// Whether a list, which `^` negates, lets through what `matches` looks for.
    fn allows(&self, name: &str, matches: impl Fn(&str) -> bool) -> bool {
        let Some(list) = self.get(name).filter(|list| !list.is_empty()) else {
            return true;
        };
        let mut words = list.trim_start_matches('^').split(',').map(str::trim);
        words.any(matches) != list.starts_with('^')
    }

    pub(crate) fn ranks_per_host(&self) -> f64 {
        let count = self.get("UCX_NUM_PPN").and_then(|text| text.parse().ok());
        count.map_or(1.0, |count: u16| count.max(1).into())
    }
}
