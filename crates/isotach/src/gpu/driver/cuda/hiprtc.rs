//! hipRTC, which compiles HIP with no GPU.

use libloading::Library;

use super::api::Version;
use super::compiler::{Compiler, Entries};
use super::locate::{Search, problem};
use super::vendor::{HIP_MAJORS, ROCM_VARIABLES};
use crate::gpu::driver::device_error;
use crate::launch::error::Result;

/// The hipRTC of a runtime's major version, or else any, for an architecture such as `gfx90a`.
pub fn find(runtime: Option<Version>, architecture: &str) -> Result<Compiler> {
    let is_wanted = |major: &i32| runtime.is_none_or(|runtime| runtime.0 == *major);
    let search = Search {
        variables: ROCM_VARIABLES,
        toolkit: "rocm",
        prefers_loaded: true,
        names: HIP_MAJORS
            .into_iter()
            .filter(is_wanted)
            .flat_map(names)
            .collect(),
    };
    let accept = |library: &Library| {
        // SAFETY: it is a copy of hipRTC, and the one that is accepted is never unloaded.
        unsafe { Entries::find(library, "hiprtc") }.map_err(|name| format!("lacks {name}"))
    };
    let (entries, _) = search.load(accept).map_err(|rejected| {
        let problem = problem("hipRTC", "HIP's compiler library", &rejected);
        device_error(format!(
            "{problem}; it comes with ROCm and with AMD's HIP SDK, so set ROCM_PATH to the folder of one"
        ))
    })?;
    // It contracts unless it is told not to, and fails with an empty log if it has no architecture.
    let options = |arithmetic| {
        format!(
            "--offload-arch={architecture} -std=c++17 -O3 -fno-gpu-flush-denormals-to-zero {arithmetic}"
        )
    };
    Ok(Compiler {
        name: "hipRTC",
        // Its own function for this gives that of the API, which has long stayed the same.
        version: runtime.unwrap_or(Version(0, 0)),
        entries,
        options: [
            options("-ffp-contract=off -fhip-fp32-correctly-rounded-divide-sqrt"),
            options("-ffp-contract=fast -fno-hip-fp32-correctly-rounded-divide-sqrt"),
        ],
    })
}

/// The names that a major version's library may have. On Windows they have the minor version too.
fn names(major: i32) -> Vec<(String, Vec<String>)> {
    if !cfg!(windows) {
        return vec![(format!("libhiprtc.so.{major}"), Vec::new())];
    }
    let of_minor = |minor: i32| {
        let number = format!("{major:02}{minor:02}");
        let numbered = ["amd_comgr", "hiprtc-builtins"].map(|stem| format!("{stem}{number}"));
        let companions = ["amd_comgr_", "amd_comgr.dll"]
            .map(String::from)
            .into_iter()
            .chain(numbered);
        (format!("hiprtc{number}.dll"), companions.collect())
    };
    (0..16).rev().map(of_minor).collect()
}
