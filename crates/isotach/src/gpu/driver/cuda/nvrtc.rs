//! NVRTC, which compiles CUDA C++ with no toolkit and no GPU.

use std::collections::HashSet;
use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use libloading::Library;

use super::api::{Entry, OLDEST, Object, Version, entry_points};
use super::locate::{Candidate, Names};
use crate::gpu::driver::{compile_error, device_error};
use crate::launch::error::Result;

/// The newest major version that is known, and the lowest compute capability that it compiles for.
const NEWEST: (i32, i32) = (13, 75);

entry_points! {
    /// The compiler's functions.
    Entries {
        version: nvrtcVersion(*mut c_int, *mut c_int);
        architecture_count: nvrtcGetNumSupportedArchs(*mut c_int);
        architectures: nvrtcGetSupportedArchs(*mut c_int);
        create: nvrtcCreateProgram(
            *mut Object, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char
        );
        compile: nvrtcCompileProgram(Object, c_int, *const *const c_char);
        destroy: nvrtcDestroyProgram(*mut Object);
        cubin_size: nvrtcGetCUBINSize(Object, *mut usize);
        cubin: nvrtcGetCUBIN(Object, *mut u8);
        ptx_size: nvrtcGetPTXSize(Object, *mut usize);
        ptx: nvrtcGetPTX(Object, *mut u8);
        log_size: nvrtcGetProgramLogSize(Object, *mut usize);
        log: nvrtcGetProgramLog(Object, *mut u8);
    }
}

/// Calls the compiler, and names the call in its error.
macro_rules! call {
    ($entry:expr, $($argument:expr),* $(,)?) => {
        match ($entry.function)($($argument),*) {
            0 => Ok(()),
            code => Err(format!("{} gave error {code}", $entry.name)),
        }
    };
}

/// A compiler that suits a driver and a device.
pub struct Nvrtc {
    entries: Entries,
    /// Its version.
    pub version: Version,
    architecture: Architecture,
}

/// What to compile for.
#[derive(Clone, Copy, Debug)]
enum Architecture {
    /// Machine code for this compute capability.
    Real(i32),
    /// PTX, which the driver compiles for a GPU that is newer than NVRTC.
    Virtual(i32),
}

impl Nvrtc {
    /// The first that makes code which a driver of this version takes, for a compute capability.
    pub fn find(driver: Option<Version>, capability: i32) -> Result<Self> {
        let names = Names {
            is_windows: cfg!(windows),
            newest: driver.map_or(NEWEST.0, |driver| driver.0.max(NEWEST.0)),
        };
        let (mut tried, mut rejected) = (HashSet::new(), Vec::new());
        for candidate in names.candidates() {
            let file = &candidate.file;
            // A bare name is not a file of the current folder.
            let path = file
                .is_absolute()
                .then(|| file.canonicalize().ok())
                .flatten();
            if !tried.insert(path.unwrap_or_else(|| file.clone())) {
                continue;
            }
            match Self::load(&candidate, driver, capability) {
                Ok(Some(nvrtc)) => return Ok(nvrtc),
                Ok(None) => {}
                Err(why) => rejected.push(format!("{} {why}", file.display())),
            }
        }
        let problem = match rejected.is_empty() {
            true => "NVRTC, CUDA's compiler library, was not found".to_owned(),
            false => format!("no NVRTC that was found will do ({})", rejected.join("; ")),
        };
        let needs_twelve = driver.is_some_and(|driver| driver.0 == 12) || capability < NEWEST.1;
        let (package, major) = match needs_twelve {
            true => ("nvidia-cuda-nvrtc-cu12".to_owned(), 12),
            false => (format!("\"nvidia-cuda-nvrtc=={}.*\"", NEWEST.0), NEWEST.0),
        };
        Err(device_error(format!(
            "{problem}; run `pip install {package}`, or set CUDA_PATH to a CUDA {major} toolkit"
        )))
    }

    /// Loads a candidate for good, or says why it will not do. A name may be of no library at all.
    fn load(
        candidate: &Candidate,
        driver: Option<Version>,
        capability: i32,
    ) -> Result<Option<Self>, String> {
        // SAFETY: it is NVIDIA's library, whose initialisers ask nothing of their caller.
        let library = match unsafe { Library::new(&candidate.file) } {
            Ok(library) => library,
            Err(_) if candidate.file.components().count() == 1 => return Ok(None),
            Err(error) => {
                let cause = std::error::Error::source(&error).unwrap_or(&error);
                return Err(format!("does not load: {cause}"));
            }
        };
        let (mut version, mut count) = (Version(0, 0), 0);
        // SAFETY: the table outlives the library only if that is never unloaded, below. Each pointer
        // has room for what is written to it.
        let (entries, known) = unsafe {
            let entries = Entries::find(&library).map_err(|name| format!("lacks {name}"))?;
            call!(entries.version, &mut version.0, &mut version.1)?;
            call!(entries.architecture_count, &mut count)?;
            let mut known = vec![0; count.max(0) as usize];
            call!(entries.architectures, known.as_mut_ptr())?;
            (entries, known)
        };
        let architecture = Architecture::choose(version, &known, driver, capability)
            .map_err(|why| format!("is version {version}, {why}"))?;
        // The loader answers a name with a library that it already has.
        // SAFETY: as for the compiler itself.
        let builtins = (candidate.builtins.as_ref()).map(|file| unsafe { Library::new(file) });
        std::mem::forget((library, builtins));
        Ok(Some(Self {
            entries,
            version,
            architecture,
        }))
    }

    /// The compiler's options.
    pub fn options(&self, fast_math: bool) -> [String; 6] {
        [
            match self.architecture {
                Architecture::Real(number) => format!("--gpu-architecture=sm_{number}"),
                Architecture::Virtual(number) => format!("--gpu-architecture=compute_{number}"),
            },
            "--std=c++17".to_owned(),
            "--ftz=false".to_owned(),
            format!("--fmad={fast_math}"),
            format!("--prec-div={}", !fast_math),
            format!("--prec-sqrt={}", !fast_math),
        ]
    }

    /// Returns a cubin, or PTX that ends in a zero byte.
    pub fn compile(&self, source: &str, fast_math: bool) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text.replace('\0', " ")).unwrap_or_default();
        let options = self.options(fast_math).map(|option| text(&option));
        let pointers = options.each_ref().map(|option| option.as_ptr());
        let (entries, source, mut program) = (&self.entries, text(source), null_mut());
        let (size, get) = match self.architecture {
            Architecture::Real(_) => (&entries.cubin_size, &entries.cubin),
            Architecture::Virtual(_) => (&entries.ptx_size, &entries.ptx),
        };
        // SAFETY: the strings outlive the calls, and each output is read with its own size.
        let code = unsafe {
            let name = c"isotach.cu".as_ptr();
            call!(
                entries.create,
                &mut program,
                source.as_ptr(),
                name,
                0,
                null(),
                null()
            )
            .map_err(device_error)?;
            let code = match call!(
                entries.compile,
                program,
                pointers.len() as i32,
                pointers.as_ptr()
            ) {
                Ok(()) => output(program, size, get),
                Err(why) => {
                    let log = output(program, &entries.log_size, &entries.log).unwrap_or_default();
                    Err(format!("{why}\n{}", String::from_utf8_lossy(&log)))
                }
            };
            _ = call!(entries.destroy, &mut program);
            code
        };
        code.map_err(|log| compile_error("NVRTC", &log))
    }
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

/// # Safety
///
/// The program is live, and `size` gives the size of what `get` writes.
unsafe fn output(
    program: Object,
    size: &Entry<unsafe extern "system" fn(Object, *mut usize) -> c_int>,
    get: &Entry<unsafe extern "system" fn(Object, *mut u8) -> c_int>,
) -> Result<Vec<u8>, String> {
    let mut len = 0;
    // SAFETY: the program is live, and the bytes are as many as `size` asks for.
    unsafe {
        call!(size, program, &mut len)?;
        let mut bytes = vec![0u8; len];
        call!(get, program, bytes.as_mut_ptr())?;
        Ok(bytes)
    }
}
