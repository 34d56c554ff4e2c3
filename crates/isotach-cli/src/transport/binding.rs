//! A share of this host's cores for each rank.

use std::collections::HashSet;
use std::fs;

/// The options that give each rank as many cores as any other, if that can be done.
///
/// Left alone, `mpirun` may bind each rank to a single core.
pub fn options(ranks: u64) -> Option<[String; 4]> {
    // `mpirun` would bind outside a `taskset`.
    let host = Allowed::read().filter(|host| host.is_whole_host)?;
    let share = share(ranks, host.cores, host.packages)?;
    let mapping = format!("slot:PE={share}");
    Some(["--map-by", &mapping, "--bind-to", "core"].map(String::from))
}

/// Whether each rank is known to have a core of its own here.
pub fn fits(ranks: u64) -> bool {
    Allowed::read().is_some_and(|host| ranks <= host.cores)
}

/// Open MPI 5 refuses a share that spans packages.
fn share(ranks: u64, cores: u64, packages: u64) -> Option<u64> {
    Some(cores / ranks)
        .filter(|&share| share > 0 && (packages == 1 || (cores / packages).is_multiple_of(share)))
}

/// The part of the host that this process may run on.
struct Allowed {
    cores: u64,
    packages: u64,
    is_whole_host: bool,
}

impl Allowed {
    /// It is `None` off Linux.
    fn read() -> Option<Self> {
        let read = |name: &str| fs::read_to_string(format!("/sys/devices/system/cpu/{name}")).ok();
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let allowed = (status.lines()).find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        let (allowed, online) = (list(allowed?)?, list(&read("online")?)?);
        let count = |name: &str| {
            let cpus = online.intersection(&allowed);
            let each = cpus.map(|cpu| read(&format!("cpu{cpu}/topology/{name}")));
            Some(each.collect::<Option<HashSet<_>>>()?.len() as u64)
        };
        Some(Self {
            cores: count("thread_siblings_list")?,
            packages: count("physical_package_id")?,
            is_whole_host: online.is_subset(&allowed),
        })
    }
}

/// Linux's `0-3,8`.
fn list(text: &str) -> Option<HashSet<u16>> {
    let mut cpus = HashSet::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<u16>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

#[test]
fn a_share_is_whole_cores_within_a_package() {
    let shares = [1, 2, 3, 4, 5, 24, 25].map(|ranks| share(ranks, 24, 2));
    assert_eq!(
        shares,
        [None, Some(12), None, Some(6), Some(4), Some(1), None]
    );
    assert_eq!([1, 3].map(|ranks| share(ranks, 8, 1)), [Some(8), Some(2)]);
    assert_eq!(list("0-2,8\n"), Some([0, 1, 2, 8].into()));
}
