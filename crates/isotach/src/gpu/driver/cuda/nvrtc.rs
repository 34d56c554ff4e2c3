//! NVRTC, which compiles CUDA C++ with no toolkit and no GPU.

use std::ffi::c_int;

use libloading::Library;

use super::api::{Entry, Object, Version, entry_points};
use super::compiler::{Compiler, Entries, call};
use super::locate::{Search, problem};
use crate::gpu::driver::device_error;
use crate::launch::error::Result;

const OLDEST: Version = Version(12, 0);
/// The newest major version that is known, and the lowest compute capability that it compiles for.
const NEWEST: (i32, i32) = (13, 75);

entry_points! {
    /// What only NVRTC has.
    Own {
        version: nvrtcVersion(*mut c_int, *mut c_int);
        architecture_count: nvrtcGetNumSupportedArchs(*mut c_int);
        architectures: nvrtcGetSupportedArchs(*mut c_int);
        ptx_size: nvrtcGetPTXSize(Object, *mut usize);
        ptx: nvrtcGetPTX(Object, *mut u8);
    }
}

/// What to compile for.
#[derive(Clone, Copy, Debug)]
enum Architecture {
    /// Machine code for this compute capability.
    Real(i32),
    /// PTX, which the driver compiles for a GPU that is newer than NVRTC.
    Virtual(i32),
}

/// The first NVRTC that makes code which a driver of this version takes, for a compute capability.
pub fn find(driver: Option<Version>, capability: i32) -> Result<Compiler> {
    let newest = driver.map_or(NEWEST.0, |driver| driver.0.max(NEWEST.0));
    // SAFETY: it is a copy of NVRTC, and the one that is accepted is never unloaded.
    let accept = |library: &Library| unsafe { accept(library, driver, capability) };
    let found = search(cfg!(windows), newest).load(accept);
    found.map(|(compiler, _)| compiler).map_err(|rejected| {
        let problem = problem("NVRTC", "CUDA's compiler library", &rejected);
        let needs_twelve = driver.is_some_and(|driver| driver.0 == 12) || capability < NEWEST.1;
        let (package, major) = match needs_twelve {
            true => ("nvidia-cuda-nvrtc-cu12".to_owned(), 12),
            false => (format!("\"nvidia-cuda-nvrtc=={}.*\"", NEWEST.0), NEWEST.0),
        };
        device_error(format!(
            "{problem}; run `pip install {package}`, or set CUDA_PATH to a CUDA {major} toolkit"
        ))
    })
}

/// Its files, from a major version down. It opens its builtins by name, when it first compiles.
fn search(is_windows: bool, newest: i32) -> Search {
    let names = |major| match is_windows {
        // Every minor version has the name of the first.
        true => (
            format!("nvrtc64_{major}0_0.dll"),
            vec![format!("nvrtc-builtins64_{major}")],
        ),
        false => (
            format!("libnvrtc.so.{major}"),
            vec![format!("libnvrtc-builtins.so.{major}.")],
        ),
    };
    Search {
        variables: ["CUDA_PATH", "CUDA_HOME"],
        toolkit: "cuda",
        prefers_loaded: false,
        names: (OLDEST.0..=newest).rev().map(names).collect(),
    }
}

/// The compiler in a library, or why it will not do.
///
/// # Safety
///
/// The library is NVRTC, and stays loaded for as long as the compiler is used.
unsafe fn accept(
    library: &Library,
    driver: Option<Version>,
    capability: i32,
) -> Result<Compiler, String> {
    let (lacks, mut version, mut count) = (|name| format!("lacks {name}"), Version(0, 0), 0);
    // SAFETY: the caller keeps the library, and each pointer has room for what is written to it.
    let (mut entries, own, known) = unsafe {
        let own = Own::find(library, "nvrtc").map_err(lacks)?;
        call!(own.version, &mut version.0, &mut version.1)?;
        call!(own.architecture_count, &mut count)?;
        let mut known = vec![0; count.max(0) as usize];
        call!(own.architectures, known.as_mut_ptr())?;
        (Entries::find(library, "nvrtc").map_err(lacks)?, own, known)
    };
    let architecture = Architecture::choose(version, &known, driver, capability)
        .map_err(|why| format!("is version {version}, {why}"))?;
    let architecture = match architecture {
        Architecture::Real(number) => format!("sm_{number}"),
        Architecture::Virtual(number) => {
            (entries.code_size, entries.code) = (own.ptx_size, own.ptx);
            format!("compute_{number}")
        }
    };
    let options = |fast_math: bool| {
        let exact = !fast_math;
        format!(
            "--gpu-architecture={architecture} --std=c++17 --ftz=false --fmad={fast_math} --prec-div={exact} --prec-sqrt={exact}"
        )
    };
    Ok(Compiler {
        name: "NVRTC",
        version,
        entries,
        options: [false, true].map(options),
    })
}

impl Architecture {
    /// The best that a version which knows some compute capabilities can do, or why it will not do.
    fn choose(
        version: Version,
        known: &[i32],
        driver: Option<Version>,
        capability: i32,
    ) -> Result<Self, String> {
        let nearest = known
            .iter()
            .copied()
            .filter(|&known| known <= capability)
            .max();
        let too_new = |driver| {
            Err(format!(
                "too new for the driver, which is for CUDA {driver}"
            ))
        };
        match (nearest, driver) {
            _ if version < OLDEST => Err(format!("and {OLDEST} is the least")),
            // A driver takes the machine code of any later minor version, but not its PTX.
            (_, Some(driver)) if version.0 > driver.0 => too_new(driver),
            (Some(nearest), _) if nearest == capability => Ok(Self::Real(nearest)),
            (Some(_), Some(driver)) if version > driver => too_new(driver),
            (Some(nearest), Some(_)) => Ok(Self::Virtual(nearest)),
            _ => Err(format!("which does not compile for sm_{capability}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::locate::Candidate;
    use super::*;

    #[test]
    fn the_toolkits_and_wheels_of_windows_are_found() {
        let root = std::env::temp_dir().join(format!("isotach-nvrtc-{}", std::process::id()));
        let search = search(true, 13);
        let (twelve, thirteen) = (
            ["nvrtc64_120_0.dll", "nvrtc-builtins64_129.dll"],
            ["nvrtc64_130_0.dll", "nvrtc-builtins64_130.dll"],
        );
        for (folder, files) in [
            ("bin", twelve),
            ("bin/x64", thirteen),
            ("Library/bin", twelve),
            ("Lib/site-packages/nvidia/cuda_nvrtc/bin", twelve),
            ("Lib/site-packages/nvidia/cu13/bin/x86_64", thirteen),
        ] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
            let [file, builtins] = files.map(|name| root.join(folder).join(name));
            for path in [&file, &builtins] {
                std::fs::write(path, "").unwrap();
            }
            let companions = vec![builtins];
            assert_eq!(search.under(&root), [Candidate { file, companions }]);
            std::fs::remove_dir_all(&root).unwrap();
        }
    }
}
