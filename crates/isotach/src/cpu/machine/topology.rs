//! The CPUs that this process may use, with their cores, NUMA domains and caches.

use std::collections::BTreeSet;

use super::{ReadFile, cgroup, os, read_file};

const SYSTEM: &str = "/sys/devices/system";
const ASSUMED_CACHE: usize = 16 << 20;

/// A logical CPU. CPUs sort by domain, then by core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cpu {
    /// The operating system's number for its NUMA node.
    pub domain: usize,
    /// The lowest number among the CPUs of its core.
    pub core: usize,
    /// The operating system's number for it.
    pub id: usize,
}

/// The part of the machine that this process may use.
#[derive(Clone, Debug)]
pub struct Topology {
    /// Sorted, and never empty.
    pub cpus: Vec<Cpu>,
    /// The CPUs' worth of time that the control group grants.
    pub quota: Option<usize>,
    /// The bytes in all the last-level caches of `cpus`.
    pub cache: usize,
    /// Whether the CPUs' numbers are real, so that threads can be pinned to them.
    pub can_pin: bool,
}

impl Topology {
    /// Reads this machine's. What cannot be read is taken as one domain of separate cores.
    pub fn detect() -> Self {
        let allowed = os::allowed_cpus();
        let can_pin = allowed.is_some();
        let allowed = allowed.unwrap_or_else(|| {
            (0..std::thread::available_parallelism().map_or(1, usize::from)).collect()
        });
        Self {
            can_pin,
            ..Self::read(&read_file, &allowed)
        }
    }

    fn read(read: ReadFile, allowed: &[usize]) -> Self {
        let list = |path: &str| parse_list(&read(&format!("{SYSTEM}/{path}"))?);
        let mut ids = allowed.to_vec();
        if let Some(online) = list("cpu/online")
            && ids.iter().any(|id| online.contains(id))
        {
            ids.retain(|id| online.contains(id));
        }
        let nodes: Vec<_> = (list("node/online").into_iter().flatten())
            .filter_map(|node| Some((node, list(&format!("node/node{node}/cpulist"))?)))
            .collect();
        let describe = |&id: &usize| {
            let node = nodes.iter().find(|(_, cpus)| cpus.contains(&id));
            let siblings = list(&format!("cpu/cpu{id}/topology/thread_siblings_list"));
            Cpu {
                domain: node.or(nodes.first()).map_or(0, |(node, _)| *node),
                core: siblings
                    .and_then(|cpus| cpus.first().copied())
                    .unwrap_or(id),
                id,
            }
        };
        let mut cpus: Vec<_> = ids.iter().map(describe).collect();
        cpus.sort();
        Self {
            cpus,
            quota: cgroup::cpu_quota(read),
            cache: last_level_cache(read, &ids).unwrap_or(ASSUMED_CACHE),
            can_pin: true,
        }
    }

    /// How many threads can run at once.
    pub fn capacity(&self) -> usize {
        self.cpus.len().min(self.quota.unwrap_or(usize::MAX))
    }

    /// The threads to use. Kernels never block, so those beyond the capacity only take turns, and
    /// each adds to the cost of every fork. A few are granted, to show that a result does not depend on them.
    pub fn threads_for(&self, asked: Option<usize>) -> usize {
        let most = (2 * self.capacity()).max(8);
        asked.map_or(self.capacity(), |asked| asked.min(most))
    }

    /// The number of cores.
    pub fn cores(&self) -> usize {
        self.cpus.chunk_by(|a, b| a.core == b.core).count()
    }

    /// The number of domains.
    pub fn domains(&self) -> usize {
        self.cpus.chunk_by(|a, b| a.domain == b.domain).count()
    }
}

/// Groups some CPUs into their cores, domain by domain. With `None` it takes all that are online.
pub fn cores_of(cpus: Option<&[usize]>) -> Vec<Vec<usize>> {
    let online = || parse_list(&read_file(&format!("{SYSTEM}/cpu/online"))?);
    let ids = cpus.map_or_else(|| online().into_iter().flatten().collect(), <[_]>::to_vec);
    let topology = Topology::read(&read_file, &ids);
    let cores = topology.cpus.chunk_by(|a, b| a.core == b.core);
    cores
        .map(|core| core.iter().map(|cpu| cpu.id).collect())
        .collect()
}

fn last_level_cache(read: ReadFile, ids: &[usize]) -> Option<usize> {
    let mut counted = BTreeSet::new();
    let mut bytes = 0;
    for &id in ids {
        if counted.contains(&id) {
            continue;
        }
        let file = |index, name| read(&format!("{SYSTEM}/cpu/cpu{id}/cache/index{index}/{name}"));
        let (index, size) = (0..5).rev().find_map(|k| Some((k, file(k, "size")?)))?;
        bytes += size.trim().strip_suffix('K')?.parse::<usize>().ok()? << 10;
        counted.extend(parse_list(&file(index, "shared_cpu_list")?)?);
    }
    (bytes > 0).then_some(bytes)
}

/// Parses a list such as `0-3,8`.
fn parse_list(text: &str) -> Option<BTreeSet<usize>> {
    let mut ids = BTreeSet::new();
    for run in text.trim().split_terminator(',') {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        ids.extend((first..=last).map(usize::from));
    }
    Some(ids)
}

#[cfg(test)]
mod tests {
    use super::super::made_up;
    use super::*;

    fn read(files: &[(&str, &str)], allowed: &[usize]) -> Topology {
        let files = made_up(files);
        Topology::read(&|path| files(path.strip_prefix(SYSTEM)?), allowed)
    }

    fn places(topology: &Topology) -> Vec<[usize; 3]> {
        let place = |cpu: &Cpu| [cpu.domain, cpu.core, cpu.id];
        topology.cpus.iter().map(place).collect()
    }

    /// No node 0, sparse nodes, one without CPUs, interleaved numbers, and CPU 5 offline.
    const ODD: &[(&str, &str)] = &[
        ("/cpu/online", "0-4"),
        ("/node/online", "2,8,252"),
        ("/node/node2/cpulist", "1,3"),
        ("/node/node8/cpulist", "0,2,4"),
        ("/node/node252/cpulist", ""),
        ("/cpu/cpu0/topology/thread_siblings_list", "0,4"),
        ("/cpu/cpu4/topology/thread_siblings_list", "0,4"),
        ("/cpu/cpu0/cache/index0/size", "32K"),
        ("/cpu/cpu0/cache/index3/size", "2048K"),
        ("/cpu/cpu0/cache/index3/shared_cpu_list", "0,2,4"),
        ("/cpu/cpu1/cache/index2/size", "1024K"),
        ("/cpu/cpu1/cache/index2/shared_cpu_list", "1,3"),
    ];

    #[test]
    fn an_odd_machine_is_read() {
        let topology = read(ODD, &[0, 1, 2, 3, 4, 5]);
        let expected = [[2, 1, 1], [2, 3, 3], [8, 0, 0], [8, 0, 4], [8, 2, 2]];
        assert_eq!(places(&topology), expected);
        assert_eq!((topology.domains(), topology.cores()), (2, 4));
        assert_eq!((topology.capacity(), topology.cache), (5, 3 << 20));
    }

    #[test]
    fn the_affinity_mask_hides_the_rest() {
        let topology = read(ODD, &[4]);
        assert_eq!(places(&topology), [[8, 0, 4]]);
        assert_eq!((topology.domains(), topology.capacity()), (1, 1));
    }

    #[test]
    fn missing_or_garbled_files_give_one_domain() {
        let garbled = [("/cpu/online", ""), ("/node/online", "0-x")];
        for files in [&[], &garbled[..]] {
            let topology = read(files, &[3, 7]);
            assert_eq!(places(&topology), [[0, 3, 3], [0, 7, 7]]);
            assert_eq!(topology.cache, ASSUMED_CACHE);
        }
    }

    #[test]
    fn threads_far_beyond_the_capacity_are_not_granted() {
        let granted = |cpus: usize, asked| read(&[], &Vec::from_iter(0..cpus)).threads_for(asked);
        let asked = [None, Some(1), Some(7), Some(4096)];
        assert_eq!(asked.map(|asked| granted(1, asked)), [1, 1, 7, 8]);
        assert_eq!(asked.map(|asked| granted(64, asked)), [64, 1, 7, 128]);
    }

    #[test]
    fn the_quota_caps_the_capacity() {
        let machine = made_up(&[
            ("/proc/self/cgroup", "0::/"),
            ("/sys/fs/cgroup/cpu.max", "200000 100000"),
        ]);
        assert_eq!(Topology::read(&machine, &[0, 1, 2, 3]).capacity(), 2);
    }
}
