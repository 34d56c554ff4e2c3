//! The GPUs' names, and why a back end has none.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Arithmetic;
use super::backend::Gpu;
#[cfg(any(feature = "cuda", feature = "hip"))]
use super::driver::cuda;
use super::driver::{Found, Listing, device_error};
use crate::host::float_mode::DefaultMode;
use crate::host::fork;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::tune;

/// The back ends, the best first. Each is also the name of a cargo feature.
pub const BACKENDS: [&str; 5] = ["cuda", "hip", "opencl", "wgpu", "metal"];

/// A GPU's name, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    backend: &'static str,
    number: usize,
}

impl Name {
    /// A back end, alone for its first device or with a number after a colon.
    pub fn parse(name: &str) -> Option<Self> {
        let (backend, number) = name.split_once(':').unwrap_or((name, "0"));
        let backend = BACKENDS.into_iter().find(|known| *known == backend)?;
        Some(Self {
            backend,
            number: number.parse().ok()?,
        })
    }

    /// Opens it.
    pub fn open(self, tuning: tune::Options, arithmetic: Arithmetic) -> Result<Gpu> {
        let opened = find(self.backend).and_then(|mut found| {
            if found.is_empty() {
                return Err(device_error("its driver has no device"));
            } else if self.number >= found.len() {
                let names: Vec<_> = names(self.backend, found.len())
                    .map(|name| name.to_string())
                    .collect();
                let message = format!(
                    "there is none of that number, and the choices are: {}",
                    names.join(", ")
                );
                return Err(Error::new(ErrorKind::InvalidSetting, message));
            }
            Gpu::new(
                self.to_string(),
                (found.swap_remove(self.number).open)()?,
                tuning,
                arithmetic,
            )
        });
        opened.map_err(|error| {
            Error::new(
                error.kind(),
                format!("cannot open device `{self}`: {error}"),
            )
        })
    }
}

/// The users of CUDA and HIP know their devices by number, so those always have one.
impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self { backend, number: 0 } if !matches!(*backend, "cuda" | "hip") => {
                f.write_str(backend)
            }
            Self { backend, number } => write!(f, "{backend}:{number}"),
        }
    }
}

fn names(backend: &'static str, count: usize) -> impl Iterator<Item = Name> {
    (0..count).map(move |number| Name { backend, number })
}

/// A back end's devices.
fn find(backend: &str) -> Result<Vec<Found>> {
    refuse_inherited_driver(backend)?;
    // A driver's threads start in the mode of the thread that spawns them.
    let _mode = DefaultMode::enter();
    match backend {
        #[cfg(feature = "cuda")]
        "cuda" => cuda::find(cuda::Vendor::Nvidia),
        #[cfg(feature = "hip")]
        "hip" if super::choice::may_have_amd_gpu() => cuda::find(cuda::Vendor::Amd),
        #[cfg(feature = "hip")]
        "hip" => Err(device_error(
            "this machine has no AMD GPU with a driver, since there is no /dev/kfd",
        )),
        #[cfg(any(
            all(feature = "metal", target_os = "macos"),
            feature = "__simulated_metal"
        ))]
        "metal" => super::driver::metal::find(),
        #[cfg(not(any(target_os = "macos", feature = "__simulated_metal")))]
        "metal" => Err(device_error(super::driver::NO_METAL)),
        #[cfg(feature = "opencl")]
        "opencl" => super::driver::opencl::find(),
        #[cfg(feature = "wgpu")]
        "wgpu" => super::driver::wgpu::find(),
        _ => Err(device_error(format!(
            "this program was built without Isotach's cargo feature `{backend}`"
        ))),
    }
}

/// A driver that a parent loaded would wait in a forked child for threads that are not there.
fn refuse_inherited_driver(backend: &str) -> Result<()> {
    /// For each back end, the lowest generation of process that has loaded its driver.
    static LOADED_IN: [AtomicU32; BACKENDS.len()] = [const { AtomicU32::new(u32::MAX) }; _];
    let generation = fork::generation();
    let mut backends = BACKENDS.iter().zip(&LOADED_IN);
    if backends
        .any(|(&name, first)| name == backend && first.fetch_min(generation, Relaxed) < generation)
    {
        return Err(device_error(
            "its driver was loaded before this process was forked, and does not survive that; fork first, or use `cpu`",
        ));
    }
    Ok(())
}

/// A back end's devices, with their names.
pub(super) fn list(backend: &'static str) -> Result<Vec<(Name, Listing)>> {
    let found = find(backend)?;
    let names = names(backend, found.len());
    Ok(names
        .zip(found.into_iter().map(|found| found.listing))
        .collect())
}

/// The names of the GPUs that are there.
pub fn all() -> impl Iterator<Item = String> {
    let listed = BACKENDS.into_iter().flat_map(list).flatten();
    listed.map(|(name, _)| name.to_string())
}

/// Whether this build has CUDA or HIP, and that one's library is installed.
pub(super) fn has_driver(backend: &str) -> bool {
    match backend {
        #[cfg(feature = "cuda")]
        "cuda" => cuda::Vendor::Nvidia.library().is_ok(),
        #[cfg(feature = "hip")]
        "hip" => cuda::Vendor::Amd.library().is_ok(),
        _ => false,
    }
}
