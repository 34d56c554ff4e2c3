//! A share of this host's cores for each rank.

use std::collections::HashSet;
use std::fs;

/// The options that give each rank as many cores as any other, if that can be done.
///
/// Left alone, `mpirun` may bind each rank to a single core.
pub fn options(ranks: u64) -> Option<[String; 4]> {
    let (cores, packages) = cores_and_packages()?;
    let share = share(ranks, cores, packages)?;
    let mapping = format!("slot:PE={share}");
    Some(["--map-by", &mapping, "--bind-to", "core"].map(String::from))
}

/// Open MPI 5 refuses a share that spans packages.
fn share(ranks: u64, cores: u64, packages: u64) -> Option<u64> {
    Some(cores / ranks)
        .filter(|&share| share > 0 && (packages == 1 || (cores / packages).is_multiple_of(share)))
}

/// It is `None` off Linux, and where this process is confined: `mpirun` would bind outside a `taskset`.
fn cores_and_packages() -> Option<(u64, u64)> {
    let read = |name: &str| fs::read_to_string(format!("/sys/devices/system/cpu/{name}")).ok();
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let allowed = (status.lines()).find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let (allowed, online) = (list(allowed?)?, list(&read("online")?)?);
    if !online.is_subset(&allowed) {
        return None;
    }
    let count = |name: &str| {
        let each = (online.iter()).map(|cpu| read(&format!("cpu{cpu}/topology/{name}")));
        Some(each.collect::<Option<HashSet<_>>>()?.len() as u64)
    };
    Some((
        count("thread_siblings_list")?,
        count("physical_package_id")?,
    ))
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
