//! Tells Open MPI's default binding from one that the user asked for.
//!
//! Unasked, Open MPI holds each rank to one core: version 4 in a job of one or two ranks, and
//! version 5 in larger ones too. That would leave the rest of the host idle.

use std::{env, fs};

use isotach::__private::machine::{cores_of, cpus_of};

use super::cores::Core;
use super::{Turn, pmix};

/// How the names of `mpirun` and of its daemons on other hosts begin.
const PROGRAMS: [&str; 4] = ["mpirun", "mpiexec", "orte", "prte"];

/// How the options and settings that place ranks begin, and the programs that bind another.
const PLACING: &str = "bind-to bycore cpu-list cpu-set cpus-per hwloc_base_ hwloc_default_ map-by \
                       orte_rankfile rmaps_ hwloc-bind numactl taskset";
const MOVING_NONE: [&str; 4] = ["oversubscribe", "display", "report", "verbose"];

/// The process of Open MPI's that started this rank, perhaps through a script.
pub struct Launcher {
    id: u32,
    /// The CPUs that it may run on.
    pub cpus: Vec<usize>,
}

impl Launcher {
    pub fn find() -> Option<Self> {
        env::var_os("OMPI_COMM_WORLD_SIZE")?;
        let is_launcher = |&id: &u32| {
            let program = words(id, "cmdline").into_iter().next().unwrap_or_default();
            PROGRAMS
                .iter()
                .any(|start| base_name(&program).starts_with(start))
        };
        let mut ancestors = std::iter::successors(parent(std::process::id()), |&id| parent(id));
        let id = ancestors.find(is_launcher)?;
        let cpus = cpus_of(id);
        Some(Self { id, cpus })
    }

    /// Whether this rank can tell that the user has placed the ranks.
    pub fn was_asked_to_place(&self) -> bool {
        // PMIx has the policies on every host, wherever they were set. A default binding is the one
        // with `IF-SUPPORTED`, but `--map-by core` looks like the default and shows only in words.
        let differs = |key, usual| pmix::job_text(key).is_some_and(|text| !text.starts_with(usual));
        let variables = [self.id, std::process::id()].map(|id| words(id, "environ"));
        let settings = (variables.iter().flatten())
            .filter_map(|variable| Some(variable.split('=').next()?.split_once("_MCA_")?.1));
        let arguments = words(self.id, "cmdline");
        let options = arguments
            .iter()
            .map(|word| base_name(word).trim_start_matches('-'));
        differs(c"pmix.bindto", "CORE:IF-SUPPORTED")
            || differs(c"pmix.mapby", "BYCORE")
            || settings.chain(options).any(places_ranks)
    }

    /// Whether a rank has just the core that the default gives it, so that no script has moved it.
    pub fn has_left_on_one_core(&self, own: &[usize], turn: Turn) -> bool {
        let is_own = |cores: &[Core]| cores.get(turn.index).is_some_and(|core| core == own);
        let allowed = cores_of(Some(&self.cpus));
        // Open MPI counts from the host's first core even where `taskset` keeps it to others.
        allowed.len() >= turn.of && (is_own(&allowed) || is_own(&cores_of(None)))
    }
}

fn places_ranks(word: &str) -> bool {
    PLACING
        .split_whitespace()
        .any(|start| word.starts_with(start))
        && !MOVING_NONE.iter().any(|part| word.contains(part))
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A process's arguments or variables. There are none off Linux.
fn words(id: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.split_terminator('\0').map(String::from).collect()
}

fn parent(id: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok()
}
