//! The limits of this process's control groups, in versions 1 and 2.

use super::ReadFile;

const ROOT: &str = "/sys/fs/cgroup";

/// The folders that may limit `controller`: the process's group and all its ancestors. A container
/// often mounts its own group as the root, and then only the last of them exists.
fn folders(read: ReadFile, controller: &str) -> Vec<String> {
    let mut folders = Vec::new();
    for line in read("/proc/self/cgroup").unwrap_or_default().lines() {
        let mut fields = line.splitn(3, ':').skip(1);
        let (Some(controllers), Some(path)) = (fields.next(), fields.next()) else {
            continue;
        };
        let mount = if controllers.is_empty() {
            ROOT.to_owned()
        } else if controllers.split(',').any(|name| name == controller) {
            format!("{ROOT}/{controller}")
        } else {
            continue;
        };
        let mut path = Some(path.trim_end_matches('/'));
        while let Some(group) = path {
            folders.push(format!("{mount}{group}"));
            path = group.rsplit_once('/').map(|(parent, _)| parent);
        }
    }
    folders
}

/// A word of a file as a number. `max` and `-1`, which mean no limit, are none.
fn number(read: ReadFile, folder: &str, file: &str, word: usize) -> Option<usize> {
    let text = read(&format!("{folder}/{file}"))?;
    text.split_whitespace().nth(word)?.parse().ok()
}

/// How many threads can run all the time without being throttled: at least one.
pub fn cpu_quota(read: ReadFile) -> Option<usize> {
    let quota = |folder: &String| {
        let get = |file, word| number(read, folder, file, word);
        let time = get("cpu.max", 0).or_else(|| get("cpu.cfs_quota_us", 0))?;
        let period = get("cpu.max", 1).or_else(|| get("cpu.cfs_period_us", 0))?;
        Some(time.checked_div(period)?.max(1))
    };
    folders(read, "cpu").iter().filter_map(quota).min()
}

/// The bytes left under the tightest limit. Cached files count as free, since they are given up.
pub fn free_memory(read: ReadFile) -> Option<usize> {
    let free = |folder: &String| {
        let get = |file| number(read, folder, file, 0);
        let (limit, used, prefix) = match get("memory.max") {
            Some(limit) => (limit, get("memory.current"), ""),
            None => (
                get("memory.limit_in_bytes")?,
                get("memory.usage_in_bytes"),
                "total_",
            ),
        };
        let statistics = read(&format!("{folder}/memory.stat")).unwrap_or_default();
        let cached: usize = statistics
            .lines()
            .filter_map(|line| line.strip_prefix(prefix)?.split_once(' '))
            .filter(|(name, _)| matches!(*name, "active_file" | "inactive_file"))
            .filter_map(|(_, bytes)| bytes.parse::<usize>().ok())
            .sum();
        Some(limit.saturating_sub(used.unwrap_or(0).saturating_sub(cached)))
    };
    folders(read, "memory").iter().filter_map(free).min()
}

#[cfg(test)]
mod tests {
    use super::super::made_up;
    use super::*;

    #[test]
    fn the_tightest_ancestor_sets_the_quota() {
        let machine = made_up(&[
            ("/proc/self/cgroup", "0::/jobs/a:1/step"),
            ("/sys/fs/cgroup/jobs/a:1/step/cpu.max", "max 100000"),
            ("/sys/fs/cgroup/jobs/a:1/cpu.max", "800000 100000"),
            ("/sys/fs/cgroup/jobs/cpu.max", "350000 100000"),
        ]);
        assert_eq!(cpu_quota(&machine), Some(3));
    }

    #[test]
    fn a_version_1_container_has_its_group_at_the_root() {
        let quota = |microseconds| {
            cpu_quota(&made_up(&[
                ("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1f"),
                ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", microseconds),
                ("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"),
            ]))
        };
        assert_eq!(quota("200000"), Some(2));
        assert_eq!(quota("5000"), Some(1));
        assert_eq!(quota("-1"), None);
    }

    #[test]
    fn cached_files_count_as_free_memory() {
        let machine = made_up(&[
            ("/proc/self/cgroup", "4:memory:/a"),
            ("/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1000"),
            ("/sys/fs/cgroup/memory/a/memory.usage_in_bytes", "900"),
            (
                "/sys/fs/cgroup/memory/a/memory.stat",
                "active_file 7\ntotal_active_file 200\ntotal_inactive_file 300",
            ),
        ]);
        assert_eq!(free_memory(&machine), Some(600));
    }
}
