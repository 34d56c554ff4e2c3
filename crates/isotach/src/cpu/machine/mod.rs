//! What the machine offers, and which part of it this process uses.

mod cgroup;
mod instruction_set;
pub mod os;
mod seats;
mod settings;
mod topology;

pub use instruction_set::InstructionSet;
pub use seats::Seats;
pub use settings::{Options, Settings};
pub use topology::{Topology, cores_of};

/// Reads a file of the kernel's. Tests pass made-up machines.
type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

fn read_file(path: &str) -> Option<String> {
    if cfg!(all(target_os = "linux", not(miri))) {
        std::fs::read_to_string(path).ok()
    } else {
        None
    }
}

/// The value after the first `key:` in a file of `/proc`.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(name, _)| name.trim() == key)?;
    Some(value.trim())
}

/// The processor's model, or its architecture where the model is not known.
pub fn model_name() -> String {
    let text = read_file("/proc/cpuinfo").unwrap_or_default();
    match field(&text, "model name") {
        Some(name) => name.to_owned(),
        None => format!("{} processor", std::env::consts::ARCH),
    }
}

/// The bytes after `key:` in `/proc/meminfo`.
fn memory_field(text: &str, key: &str) -> Option<usize> {
    let kib: usize = field(text, key)?.strip_suffix(" kB")?.parse().ok()?;
    Some(kib * 1024)
}

/// The machine's memory and swap space in bytes, if that is known.
pub fn total_memory() -> Option<u64> {
    let text = read_file("/proc/meminfo")?;
    let swap = memory_field(&text, "SwapTotal").unwrap_or(0);
    Some((memory_field(&text, "MemTotal")? + swap) as u64)
}

/// The bytes that this process can still touch without being killed, if that is known.
pub fn available_memory() -> Option<usize> {
    available_memory_in(&read_file)
}

fn available_memory_in(read: ReadFile) -> Option<usize> {
    let machine = read("/proc/meminfo").and_then(|text| {
        let swap = memory_field(&text, "SwapFree").unwrap_or(0);
        Some(memory_field(&text, "MemAvailable")? + swap)
    });
    machine.into_iter().chain(cgroup::free_memory(read)).min()
}

#[cfg(test)]
fn made_up(files: &[(&str, &str)]) -> impl Fn(&str) -> Option<String> + use<> {
    let files: std::collections::HashMap<_, _> = files
        .iter()
        .map(|(path, text)| (path.to_string(), format!("{text}\n")))
        .collect();
    move |path| files.get(path).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn available_memory_is_the_lower_of_the_machines_and_the_groups() {
        let machine = ("/proc/meminfo", "MemAvailable:  30 kB\nSwapFree: 2 kB");
        assert_eq!(available_memory_in(&made_up(&[])), None);
        assert_eq!(available_memory_in(&made_up(&[machine])), Some(32768));
        let limited = made_up(&[
            machine,
            ("/proc/self/cgroup", "0::/"),
            ("/sys/fs/cgroup/memory.max", "5000"),
            ("/sys/fs/cgroup/memory.current", "1000"),
        ]);
        assert_eq!(available_memory_in(&limited), Some(4000));
    }
}
