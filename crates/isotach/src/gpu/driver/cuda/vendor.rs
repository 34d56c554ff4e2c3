//! What differs between CUDA and HIP, apart from their entry points and compilers.

use std::ffi::CStr;
use std::fs::File;
use std::io::ErrorKind::PermissionDenied;
use std::sync::OnceLock;

use libloading::Library;

use super::api::{Api, HipProperties, Own, Version, call};
use super::compiler::Compiler;
use super::context::CHANNELS;
use super::locate::{Search, problem};
use super::{hiprtc, nvrtc};
use crate::gpu::convention::{Capabilities, Target};
use crate::gpu::driver::{AMD, Description, Listing, NVIDIA, device_error};
use crate::launch::error::Result;

/// The major versions of HIP that will do, the best first.
pub const HIP_MAJORS: [i32; 2] = [7, 6];
/// The variables that may name ROCm's folder, or that of the HIP SDK.
pub const ROCM_VARIABLES: [&str; 2] = ["ROCM_PATH", "HIP_PATH"];
/// The compute units from which a GPU that shares the host's memory is a server's, as the MI300A is.
const SERVER_UNITS: i32 = 100;

/// Whose driver it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// A vendor's names and numbers.
pub struct Facts {
    /// Its API.
    pub name: &'static str,
    /// What its library is called in errors.
    pub driver: &'static str,
    /// What its symbols begin with.
    pub prefix: &'static str,
    /// What a major and a minor version count for in the number of its version.
    pub version_units: (i32, i32),
    /// The oldest version that will do.
    pub oldest: Version,
    target: Target,
    pci_vendor: u32,
    /// The attribute for the compute units.
    units: i32,
    /// That for the most groups in a grid.
    max_groups: i32,
    /// That for the most local memory of a group.
    max_local_bytes: i32,
}

const CUDA: Facts = Facts {
    name: "CUDA",
    driver: "NVIDIA's driver",
    prefix: "cu",
    version_units: (1000, 10),
    oldest: Version(12, 0),
    target: Target::Cuda,
    pci_vendor: NVIDIA,
    units: 16,
    max_groups: 5,
    max_local_bytes: 97,
};
const CUDA_CAPABILITY_MAJOR: i32 = 75;
const CUDA_CAPABILITY_MINOR: i32 = 76;

const HIP: Facts = Facts {
    name: "HIP",
    driver: "AMD's runtime",
    prefix: "hip",
    version_units: (10_000_000, 100_000),
    oldest: Version(6, 0),
    target: Target::Hip,
    pci_vendor: AMD,
    units: 63,
    max_groups: 29,
    max_local_bytes: 74,
};
const HIP_INTEGRATED: i32 = 16;
const HIP_WAVE_SIZE: i32 = 87;

impl Vendor {
    /// Its names and numbers.
    pub fn facts(self) -> &'static Facts {
        match self {
            Self::Nvidia => &CUDA,
            Self::Amd => &HIP,
        }
    }

    /// Its library, which is never unloaded.
    pub fn library(self) -> Result<&'static Library> {
        static LIBRARIES: [OnceLock<Result<&Library>>; 2] = [const { OnceLock::new() }; 2];
        let load = match self {
            Self::Nvidia => load_cuda,
            Self::Amd => load_hip,
        };
        LIBRARIES[self as usize].get_or_init(load).clone()
    }

    /// Fails if it shows no device only because this user may not use one.
    pub fn check_access(self) -> Result<()> {
        let open = || File::options().read(true).write(true).open("/dev/kfd");
        if self == Self::Amd && open().is_err_and(|error| error.kind() == PermissionDenied) {
            return Err(device_error(
                "this user may not open /dev/kfd; join the group that owns it, which is usually `render`",
            ));
        }
        Ok(())
    }
}

/// NVIDIA's library comes with its kernel driver, so it is always on the library path.
fn load_cuda() -> Result<&'static Library> {
    let names = match cfg!(windows) {
        true => &["nvcuda.dll"][..],
        false => &["libcuda.so.1", "libcuda.so"],
    };
    // SAFETY: it is NVIDIA's library, whose initialisers ask nothing of their caller.
    let library = names
        .iter()
        .find_map(|&name| unsafe { Library::new(name) }.ok());
    let library = library.ok_or_else(|| device_error("NVIDIA's driver library was not found"))?;
    Ok(Box::leak(Box::new(library)))
}

fn load_hip() -> Result<&'static Library> {
    let name = |major| match cfg!(windows) {
        true => format!("amdhip64_{major}.dll"),
        false => format!("libamdhip64.so.{major}"),
    };
    let search = Search {
        variables: ROCM_VARIABLES,
        toolkit: "rocm",
        prefers_loaded: true,
        names: HIP_MAJORS.map(|major| (name(major), Vec::new())).into(),
    };
    let (_, library) = search.load(|_| Ok(())).map_err(|rejected| {
        let problem = problem("HIP runtime", "version 6 or 7", &rejected);
        device_error(format!(
            "{problem}; install AMD's ROCm, or set ROCM_PATH to its folder"
        ))
    })?;
    Ok(library)
}

fn text(bytes: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(bytes).unwrap_or_default();
    text.to_string_lossy().into_owned()
}

/// What is known of a device before it is opened.
pub fn list(api: &Api, device: i32) -> Result<Listing> {
    let (facts, mut name, mut uuid) = (api.vendor.facts(), [0u8; 256], [0; 16]);
    // SAFETY: each pointer has room for what is written to it.
    unsafe {
        call!(api, device_name(name.as_mut_ptr().cast(), 255, device))?;
        call!(api, device_uuid(&mut uuid, device))?;
    }
    let (mut identity, mut is_discrete) = (Vec::from(uuid), true);
    if let Own::Hip(hip) = &api.own {
        // AMD's GPUs with no serial number all have the same UUID.
        let mut address = [0u8; 32];
        // SAFETY: the pointer has room for as many bytes as it is said to.
        unsafe { call!(api, hip => bus_address(address.as_mut_ptr().cast(), 31, device))? };
        identity.extend(address);
        is_discrete = api.attribute(device, HIP_INTEGRATED)? == 0
            || api.attribute(device, facts.units)? >= SERVER_UNITS;
    }
    Ok(Listing {
        model: text(&name),
        identity: Some(identity),
        vendor: facts.pci_vendor,
        is_discrete,
        is_exact: true,
        has_f64: true,
    })
}

/// Describes a device, and finds a compiler for it.
pub fn describe(api: &Api, device: i32) -> Result<(Description, Compiler)> {
    let (facts, ask) = (api.vendor.facts(), |which| api.attribute(device, which));
    // The other limits are the same on all of a vendor's GPUs.
    let mut capabilities = Capabilities::typical(facts.target);
    let mut max_groups = ask(facts.max_groups)? as u32;
    let (mut max_dynamic_local_bytes, mut memory) = (ask(facts.max_local_bytes)? as usize, 0);
    let (compiler, details) = match &api.own {
        Own::Cuda(_) => {
            let capability = 10 * ask(CUDA_CAPABILITY_MAJOR)? + ask(CUDA_CAPABILITY_MINOR)?;
            let compiler = nvrtc::find(Some(api.version), capability)?;
            let details = format!("NVRTC {}, sm_{capability}", compiler.version);
            (compiler, details)
        }
        Own::Hip(hip) => {
            let mut properties = HipProperties::BLANK;
            // SAFETY: the struct has the size and the alignment of the one that is written.
            unsafe { call!(api, hip => properties(&mut properties, device))? };
            let architecture = text(&properties.architecture);
            // A group may declare all the local memory that it can have.
            capabilities.local_bytes = std::mem::take(&mut max_dynamic_local_bytes);
            // A grid's threads must number less than 2³².
            max_groups = max_groups.min(u32::MAX / capabilities.max_group_size);
            let details = format!("{architecture}, waves of {}", ask(HIP_WAVE_SIZE)?);
            (hiprtc::find(Some(api.version), &architecture)?, details)
        }
    };
    // SAFETY: the pointer has room for the size.
    unsafe { call!(api, device_memory(&mut memory, device))? };
    let description = Description {
        model: list(api, device)?.model,
        driver: format!("{} {}, {details}", facts.name, api.version),
        capabilities,
        is_exact: true,
        is_software: false,
        compute_units: Some(ask(facts.units)? as usize),
        memory: Some(memory as u64),
        max_buffer_bytes: memory as u64,
        max_buffers: usize::MAX,
        max_groups,
        max_dynamic_local_bytes,
        channels: CHANNELS,
    };
    Ok((description, compiler))
}
