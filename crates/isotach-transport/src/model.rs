//! Transports and their constants.

use std::fs;

use crate::names;

/// The nanoseconds that a full handshake adds to DC, unless it is set.
const HANDSHAKE: f64 = 110.0;

/// The most transports in a model, since they are compared in pairs.
pub const MOST_TRANSPORTS: usize = 64;

/// Transports, each with the constants that estimate a message's time.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// One for each device of each transport.
    pub(crate) transports: Vec<Transport>,
    /// `cma` and its like, where they are not part of the transports.
    pub(crate) single_copy: Vec<String>,
    /// What `UCX_TLS` must hold for GPUs' memory to stay usable.
    pub(crate) accelerators: Vec<String>,
    pub(crate) measured: bool,
    pub(crate) notes: Vec<String>,
}

/// Times are in nanoseconds.
#[derive(Clone, Debug)]
pub struct Transport {
    /// As UCX has it, or several joined by `+`.
    pub name: String,
    pub device: Option<String>,
    /// Its part of `UCX_TLS`.
    pub selector: String,
    pub reaches_other_hosts: bool,
    pub latency: f64,
    pub overhead: f64,
    pub per_endpoint: f64,
    pub handshake: f64,
    /// Bytes a second, at rising sizes. There is at least one.
    pub bandwidths: Vec<(f64, f64)>,
}

impl Transport {
    pub fn new(name: &str, reaches_other_hosts: bool, bandwidth: f64) -> Self {
        let is_dc = names::covers("dc", name);
        Self {
            name: name.into(),
            device: None,
            selector: names::selector(name).into(),
            reaches_other_hosts,
            latency: 0.0,
            overhead: 0.0,
            per_endpoint: 0.0,
            handshake: if is_dc { HANDSHAKE } else { 0.0 },
            bandwidths: vec![(1.0, bandwidth)],
        }
    }

    /// Whether it is a network better than TCP.
    fn is_fabric(&self) -> bool {
        self.reaches_other_hosts && self.name != "tcp"
    }

    /// Whether its device is Mellanox's. A system may rename a device, so its driver counts too.
    fn is_mellanox(&self) -> bool {
        let has_driver = |device: &str| {
            let adapter = device.split(':').next().unwrap_or(device);
            let link = fs::read_link(format!("/sys/class/infiniband/{adapter}/device/driver"));
            let driver = link
                .as_ref()
                .ok()
                .and_then(|link| link.file_name()?.to_str());
            driver.unwrap_or(adapter).starts_with("mlx")
        };
        self.name.ends_with("_mlx5") || self.device.as_deref().is_some_and(has_driver)
    }

    pub fn has_own_handshake(&self) -> bool {
        self.handshake != 0.0 && self.handshake != HANDSHAKE
    }

    /// Between two known sizes, the time is linear in the bytes.
    pub fn bandwidth(&self, bytes: f64) -> f64 {
        let known = &self.bandwidths;
        match known.partition_point(|&(size, _)| size < bytes) {
            0 => known[0].1,
            above if above == known.len() => known[above - 1].1,
            above => {
                let ((small, slow), (large, fast)) = (known[above - 1], known[above]);
                let share = (bytes - small) / (large - small);
                bytes / ((1.0 - share) * small / slow + share * large / fast)
            }
        }
    }
}

/// Adds `word` to a list that lacks it.
pub fn include(list: &mut Vec<String>, word: &str) {
    if !list.iter().any(|present| present == word) {
        list.push(word.into());
    }
}

impl Model {
    /// Whether a network better than TCP reaches other hosts.
    pub fn has_fabric(&self) -> bool {
        self.transports.iter().any(Transport::is_fabric)
    }

    /// Drops the fabrics that are not Mellanox's, such as Omni-Path, where Open MPI has better
    /// transports than UCX's. Measurements name no devices, so theirs are looked up in `available`.
    #[must_use]
    pub fn without_other_fabrics(mut self, available: Option<&Self>) -> Self {
        let listed = available.map_or(&[][..], |model| &model.transports);
        self.transports.retain(|transport| {
            let mut namesakes = listed.iter().filter(|other| other.name == transport.name);
            !transport.is_fabric()
                || transport.is_mellanox()
                || self.measured && namesakes.any(Transport::is_mellanox)
        });
        self
    }

    /// Whether `available`, which `ucx_info` gave, has each of this model's transports.
    pub fn is_within(&self, available: &Self) -> bool {
        let names = available.names();
        let listed = |part: &str| (names.iter().chain(&available.single_copy)).any(|n| n == part);
        (self.transports.iter()).all(|transport| transport.name.split('+').all(listed))
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for transport in &self.transports {
            include(&mut names, &transport.name);
        }
        names
    }
}
