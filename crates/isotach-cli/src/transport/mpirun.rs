//! An `mpirun` command that sets only what the user has not.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::thread::available_parallelism;

use isotach_transport::Settings;

use super::binding;
pub use super::process::cannot_run;

pub const LOOPBACK: &str = if cfg!(target_os = "linux") {
    "lo"
} else {
    "lo0"
};

// Options are spelled here without their dashes, since `mpirun` takes one or two.
const SETS_MCA: &[&str] = &["mca", "gmca", "omca", "prtemca", "pmixmca"];
const NAMES_HOSTS: &[&str] = &["hostfile", "machinefile", "default-hostfile", "app"];
const PLACES: &str = "map-by bind-to rank-by cpu-set cpu-list cpus-per-proc cpus-per-rank ppr N npernode \
                      npersocket rankfile rf";
const PLACES_BARE: &str =
    "use-hwthread-cpus bind-to-core bind-to-socket bycore bynode byslot pernode";
const TAKES_A_VALUE: &str = "x H host n np c prefix wdir wd path timeout output output-filename display \
                             launch-agent xterm stdin preload-files report-pid report-uri";
const PLACING_SETTINGS: &str = "hwloc_base_bind hwloc_base_cpu hwloc_base_slot hwloc_base_use_hwthreads \
                                hwloc_default_ rmaps_base_mapping rmaps_base_schedule \
                                rmaps_default_ rmaps_base_n_per rmaps_base_pernode rmaps_base_cpus_per \
                                rmaps_base_by rmaps_ppr rmaps_rank_file orte_rankfile";
/// Where these are set, `mpirun` takes its hosts from a scheduler or a file.
const ALLOCATIONS: &str = "SLURM_JOB_ID SLURM_JOBID PBS_NODEFILE LSB_JOBID PE_HOSTFILE FLUX_JOB_ID \
                           OMPI_MCA_orte_default_hostfile OMPI_MCA_orte_default_dash_host \
                           OMPI_MCA_orte_rankfile PRTE_MCA_prte_default_hostfile";

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

/// Whether an option, or a mapping such as `core:NOOVERSUBSCRIBE`, allows or forbids it.
fn mentions_oversubscription(text: &str) -> bool {
    text.to_lowercase().contains("oversubscribe")
}

pub struct Mpirun {
    ranks: u64,
    /// The user's options for `mpirun`, and perhaps the program after them.
    arguments: Vec<OsString>,
    /// The user's settings, those among the options included.
    pub settings: Settings,
    /// Whether ranks may start on other hosts.
    pub has_hosts: bool,
    /// Whether the options set `UCX_TLS`, which nothing in the environment can then change.
    pub fixes_transport: bool,
    /// Whether the options name a file of settings, over which the environment would win.
    pub has_settings_file: bool,
    is_placed: bool,
    chooses_oversubscription: bool,
    /// The names that the options export.
    exported: Vec<String>,
}

impl Mpirun {
    pub fn new(ranks: u64, arguments: &[OsString]) -> Self {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let mut mpirun = Self {
            ranks,
            arguments: arguments.into(),
            settings: Settings::from_environment(),
            has_hosts: ALLOCATIONS.split_whitespace().any(is_set) || has_default_hosts(),
            fixes_transport: false,
            has_settings_file: false,
            is_placed: false,
            chooses_oversubscription: false,
            exported: Vec::new(),
        };
        let mut words = arguments.iter().map(|word| word.to_string_lossy());
        while let Some(word) = words.next().filter(|word| word.starts_with('-')) {
            let option = word.trim_start_matches('-');
            let (name, mut attached) = option.split_once('=').unzip();
            mpirun.note(name.unwrap_or(option), || match attached.take() {
                Some(value) => value.into(),
                None => words.next().unwrap_or_default().into(),
            });
        }
        let list = mpirun.mca("mca_base_env_list").unwrap_or("").to_string();
        list.split(';').for_each(|entry| mpirun.note_export(entry));
        mpirun
    }

    /// Takes note of one option, and consumes its values.
    fn note(&mut self, option: &str, mut value: impl FnMut() -> String) {
        self.is_placed |= lists(PLACES, option) || lists(PLACES_BARE, option);
        self.has_hosts |= NAMES_HOSTS.contains(&option) || lists("rankfile rf", option);
        self.chooses_oversubscription |= mentions_oversubscription(option);
        if SETS_MCA.contains(&option) {
            let name = format!("OMPI_MCA_{}", value());
            self.has_hosts |= lists(ALLOCATIONS, &name);
            self.settings.insert(&name, &value());
        } else if option == "x" {
            self.note_export(&value());
        } else if option == "H" || option == "host" {
            let is_here =
                |host: &str| lists("localhost 127.0.0.1", host.split(':').next().unwrap_or(""));
            self.has_hosts |= !value().split(',').all(is_here);
        } else if option == "tune" || option == "am" {
            self.has_settings_file = true;
            value();
        } else if lists(PLACES, option) {
            self.chooses_oversubscription |= mentions_oversubscription(&value());
        } else if lists(TAKES_A_VALUE, option) || NAMES_HOSTS.contains(&option) {
            value();
        }
    }

    fn note_export(&mut self, entry: &str) {
        if let Some((name, value)) = entry.split_once('=') {
            self.fixes_transport |= name == "UCX_TLS";
            self.settings.insert(name, value);
        }
        self.exported
            .extend(entry.split('=').next().map(String::from));
    }

    fn mca(&self, name: &str) -> Option<&str> {
        self.settings.get(&format!("OMPI_MCA_{name}"))
    }

    /// Whether the user has listed transports of Open MPI's own, which the `pml` of UCX would ignore.
    pub fn prefers_open_mpi_transports(&self) -> bool {
        let names_some = |list: &str| !list.starts_with('^') && !["", "self"].contains(&list);
        let mut lists = ["btl", "mtl"].into_iter().filter_map(|name| self.mca(name));
        self.mca("pml").is_none() && lists.any(names_some)
    }

    /// The ranks that can run at once, where that is known.
    pub fn room(&self) -> Option<u64> {
        let processors = available_parallelism().ok().filter(|_| !self.has_hosts)?;
        Some(processors.get() as u64)
    }

    /// Loopback has no RC, DC or UD, so it is no place for a user who asks for those alone.
    pub fn keeps_to_loopback(&self) -> bool {
        let settings = &self.settings;
        !self.has_hosts && settings.get("UCX_NET_DEVICES").is_none() && !settings.requires_fabric()
    }

    /// The command, which ends with the user's arguments. `ucx_tls` replaces the user's value.
    pub fn command(&self, uses_ucx: bool, ucx_tls: Option<&str>) -> Command {
        let mut command = Command::new("mpirun");
        command.envs(ucx_tls.map(|value| ("UCX_TLS", value)));
        // The first name is set, unless the user has set any of them.
        let mut prefer = |names: &[&str], value: &str| {
            if names.iter().all(|name| self.mca(name).is_none()) {
                command.env(format!("OMPI_MCA_{}", names[0]), value);
            }
        };
        if uses_ucx {
            // Debian turns UCX off, and Open MPI passes it over on all but a few devices.
            prefer(&["pml"], "ucx");
            prefer(&["pml_ucx_tls", "opal_common_ucx_tls"], "any");
            prefer(&["pml_ucx_devices", "opal_common_ucx_devices"], "any");
        }
        if self.room().is_some_and(|room| self.ranks > room) {
            prefer(&["mpi_yield_when_idle"], "1");
        }
        if !self.has_hosts {
            prefer(&["oob_tcp_if_include", "oob_tcp_if_exclude"], LOOPBACK);
            prefer(&["btl_tcp_if_include", "btl_tcp_if_exclude"], LOOPBACK);
        }
        if self.keeps_to_loopback() {
            command.env("UCX_NET_DEVICES", LOOPBACK);
        }
        self.export(&mut command);
        self.place(&mut command);
        command.args(["-n", &self.ranks.to_string()]);
        command.args(&self.arguments);
        command
    }

    /// Only `OMPI_*` variables reach other hosts unasked.
    fn export(&self, command: &mut Command) {
        let own = command.get_envs().map(|(name, _)| name.to_owned());
        let all = own.chain(env::vars_os().map(|(name, _)| name));
        let mut names: Vec<_> = all.filter_map(|name| name.into_string().ok()).collect();
        names.retain(|name| name.starts_with("UCX_") || name.starts_with("ISOTACH_"));
        names.retain(|name| !self.exported.contains(name));
        names.sort();
        names.dedup();
        // Open MPI refuses `-x` beside this list.
        match self.mca("mca_base_env_list") {
            Some(_) if !self.has_hosts => {}
            Some(list) => {
                names.insert(0, list.into());
                command.env("OMPI_MCA_mca_base_env_list", names.join(";"));
            }
            None => {
                command.args(names.iter().flat_map(|name| ["-x", name]));
            }
        }
    }

    fn has_more_programs(&self) -> bool {
        self.arguments.iter().any(|word| word == ":")
    }

    fn place(&self, command: &mut Command) {
        let has = |prefix: &str| self.settings.has_any(&format!("OMPI_MCA_{prefix}"));
        if !self.is_placed && !PLACING_SETTINGS.split_whitespace().any(has) {
            // A share would leave no cores for another program's ranks.
            let can_share = !self.has_hosts && !self.has_more_programs();
            // Unbound ranks of Isotach's share out their host's cores themselves.
            match binding::options(self.ranks).filter(|_| can_share) {
                Some(options) => {
                    command.args(options);
                    return;
                }
                None => command.args(["--bind-to", "none"]),
            };
        }
        let mappings = ["rmaps_base_mapping_policy", "rmaps_default_mapping_policy"];
        let is_chosen = has("rmaps_base_oversubscribe")
            || has("rmaps_base_no_oversubscribe")
            || mappings
                .iter()
                .filter_map(|name| self.mca(name))
                .any(mentions_oversubscription);
        // Under Open MPI 5 the option cancels the user's binding, so it is given only where needed.
        let is_needed = !self.has_hosts && (self.has_more_programs() || !binding::fits(self.ranks));
        if is_needed && !self.chooses_oversubscription && !is_chosen {
            command.arg("--oversubscribe");
        }
    }
}

/// Whether the installation's own file of hosts names any.
fn has_default_hosts() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let bin = env::split_paths(&path).find(|folder| folder.join("mpirun").is_file());
    let folders = [
        Some(PathBuf::from("/etc/openmpi")),
        bin.map(|bin| bin.join("../etc")),
    ];
    let names = ["openmpi-default-hostfile", "prte-default-hostfile"];
    let mut files =
        (folders.iter().flatten()).flat_map(|folder| names.map(|name| folder.join(name)));
    files.any(|file| {
        let text = fs::read_to_string(file).unwrap_or_default();
        let mut hosts = text
            .lines()
            .filter_map(|line| line.split_whitespace().next());
        hosts.any(|host| !host.starts_with('#') && host != "localhost")
    })
}
