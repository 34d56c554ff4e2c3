//! The entry points of NVIDIA's driver, which is loaded when it is first needed.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use libloading::Library;

use crate::gpu::driver::device_error;
use crate::launch::error::{Error, ErrorKind, Result};

/// A context, stream, event, module, function, graph or node.
pub type Object = *mut c_void;

/// What an entry point returns.
pub mod code {
    pub const SUCCESS: i32 = 0;
    pub const OUT_OF_MEMORY: i32 = 2;
    pub const STUB_LIBRARY: i32 = 34;
    pub const NO_DEVICE: i32 = 100;
    pub const NOT_READY: i32 = 600;
}

/// A library's function, with its name for errors.
pub struct Entry<F> {
    pub name: &'static str,
    pub function: F,
}

impl<F: Copy> Entry<F> {
    /// Finds the first of some names.
    ///
    /// # Safety
    ///
    /// They have the type `F`, and the library stays loaded for as long as the entry is used.
    pub unsafe fn find(library: &Library, names: &[&'static str]) -> Result<Self, &'static str> {
        let find = |&name: &&'static str| {
            // SAFETY: the caller vouches for the type and the library's life.
            let function = *unsafe { library.get::<F>(name) }.ok()?;
            Some(Self { name, function })
        };
        names.iter().find_map(find).ok_or(names[0])
    }
}

/// Declares a table of functions that return a code. Each has its symbols, the best first.
macro_rules! entry_points {
    ($(#[$doc:meta])* $table:ident { $($field:ident: $($symbol:ident)|+ ($($parameter:ty),*);)* }) => {
        $(#[$doc])*
        pub struct $table {
            $(pub $field: Entry<unsafe extern "system" fn($($parameter),*) -> c_int>,)*
        }

        impl $table {
            /// Finds them all, or names one that is missing.
            ///
            /// # Safety
            ///
            /// It is the vendor's library, and stays loaded for as long as the table is used.
            unsafe fn find(library: &Library) -> Result<Self, &'static str> {
                // SAFETY: the types are those in the vendor's headers, and the caller keeps the library.
                unsafe { Ok(Self { $($field: Entry::find(library, &[$(stringify!($symbol)),+])?,)* }) }
            }
        }
    };
}
pub(super) use entry_points;

entry_points! {
    /// What every version of the driver has, so that one which is too old can say so.
    Start {
        init: cuInit(c_uint);
        version: cuDriverGetVersion(*mut c_int);
        error_text: cuGetErrorString(c_int, *mut *const c_char);
    }
}

entry_points! {
    /// The rest of the driver.
    Entries {
        device_count: cuDeviceGetCount(*mut c_int);
        device_get: cuDeviceGet(*mut c_int, c_int);
        device_name: cuDeviceGetName(*mut c_char, c_int, c_int);
        // Unlike the first version, this one tells the MIG instances of a GPU apart.
        device_uuid: cuDeviceGetUuid_v2(*mut [u8; 16], c_int);
        device_memory: cuDeviceTotalMem_v2(*mut usize, c_int);
        device_attribute: cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        context_retain: cuDevicePrimaryCtxRetain(*mut Object, c_int);
        context_release: cuDevicePrimaryCtxRelease_v2(c_int);
        context_push: cuCtxPushCurrent_v2(Object);
        context_pop: cuCtxPopCurrent_v2(*mut Object);
        stream_create: cuStreamCreate(*mut Object, c_uint);
        stream_destroy: cuStreamDestroy_v2(Object);
        stream_synchronize: cuStreamSynchronize(Object);
        stream_wait_event: cuStreamWaitEvent(Object, Object, c_uint);
        event_create: cuEventCreate(*mut Object, c_uint);
        event_destroy: cuEventDestroy_v2(Object);
        event_record: cuEventRecord(Object, Object);
        event_query: cuEventQuery(Object);
        event_synchronize: cuEventSynchronize(Object);
        // The first name is from CUDA 12.8 on.
        event_elapsed: cuEventElapsedTime_v2 | cuEventElapsedTime(*mut f32, Object, Object);
        allocate: cuMemAlloc_v2(*mut u64, usize);
        free: cuMemFree_v2(u64);
        host_allocate: cuMemHostAlloc(*mut *mut u8, usize, c_uint);
        host_free: cuMemFreeHost(*mut u8);
        upload: cuMemcpyHtoDAsync_v2(u64, *const u8, usize, Object);
        download: cuMemcpyDtoHAsync_v2(*mut u8, u64, usize, Object);
        module_load: cuModuleLoadData(*mut Object, *const u8);
        module_unload: cuModuleUnload(Object);
        module_function: cuModuleGetFunction(*mut Object, Object, *const c_char);
        function_attribute: cuFuncGetAttribute(*mut c_int, c_int, Object);
        function_set_attribute: cuFuncSetAttribute(Object, c_int, c_int);
        occupancy: cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, Object, c_int, usize);
        launch: cuLaunchKernel(
            Object, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Object, *mut *mut c_void, *mut *mut c_void
        );
        graph_create: cuGraphCreate(*mut Object, c_uint);
        graph_destroy: cuGraphDestroy(Object);
        graph_add_kernel: cuGraphAddKernelNode_v2(*mut Object, Object, *const Object, usize, *const c_void);
        graph_instantiate: cuGraphInstantiateWithFlags(*mut Object, Object, u64);
        graph_launch: cuGraphLaunch(Object, Object);
        executable_destroy: cuGraphExecDestroy(Object);
    }
}

/// Calls the driver, and names the call in its error.
macro_rules! call {
    ($api:expr, $field:ident($($argument:expr),* $(,)?)) => {{
        let (api, entry) = (&$api, &$api.entries.$field);
        api.check(entry.name, (entry.function)($($argument),*))
    }};
}
pub(super) use call;

/// A driver that has been initialised, and has a device.
pub struct Api {
    start: Start,
    pub entries: Entries,
    /// The version of CUDA that it is for.
    pub version: Version,
}

/// A major and a minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i32, pub i32);

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The oldest driver and the oldest NVRTC that will do.
pub const OLDEST: Version = Version(12, 0);

/// NVIDIA's driver library, which is never unloaded.
pub fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let names = match cfg!(windows) {
        true => &["nvcuda.dll"][..],
        false => &["libcuda.so.1", "libcuda.so"],
    };
    // SAFETY: it is NVIDIA's library, whose initialisers ask nothing of their caller.
    let load = |&name: &&str| unsafe { Library::new(name) }.ok();
    LIBRARY.get_or_init(|| names.iter().find_map(load)).as_ref()
}

impl Api {
    /// The driver, or nothing if it has no device.
    pub fn get() -> Result<Option<&'static Self>> {
        static API: OnceLock<Result<Option<Api>>> = OnceLock::new();
        let api = API.get_or_init(Self::start).as_ref();
        api.map(Option::as_ref).map_err(Clone::clone)
    }

    fn start() -> Result<Option<Self>> {
        let library =
            library().ok_or_else(|| device_error("NVIDIA's driver library was not found"))?;
        let lacks = |name| device_error(format!("NVIDIA's driver library lacks {name}"));
        // SAFETY: it is NVIDIA's library, loaded for good.
        let (start, mut number) = (unsafe { Start::find(library) }.map_err(lacks)?, 0);
        // SAFETY: the flags must be 0, and the pointer has room for the version.
        unsafe {
            match (start.init.function)(0) {
                code::NO_DEVICE => return Ok(None),
                code => start.check(start.init.name, code)?,
            }
            start.check(start.version.name, (start.version.function)(&mut number))?;
        }
        let version = Version(number / 1000, number % 1000 / 10);
        if version < OLDEST {
            return Err(device_error(format!(
                "NVIDIA's driver is for CUDA {version}, and {OLDEST} is the least"
            )));
        }
        Ok(Some(Self {
            start,
            // SAFETY: it is NVIDIA's library, loaded for good.
            entries: unsafe { Entries::find(library) }.map_err(lacks)?,
            version,
        }))
    }

    /// The outcome of a call.
    #[inline]
    pub fn check(&self, function: &str, code: c_int) -> Result<()> {
        self.start.check(function, code)
    }
}

impl Start {
    fn check(&self, function: &str, code: c_int) -> Result<()> {
        let kind = match code {
            code::SUCCESS => return Ok(()),
            // The stub has no text for its own error.
            code::STUB_LIBRARY => {
                return Err(device_error(
                    "the CUDA toolkit's stub was loaded in place of NVIDIA's driver; take its folder `stubs` off the library path",
                ));
            }
            code::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Device,
        };
        let mut text = null();
        // SAFETY: it gives a static string, or null for a code that it does not know.
        let text = unsafe {
            (self.error_text.function)(code, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text))
        };
        let text = text.unwrap_or(c"unknown error").to_string_lossy();
        Err(Error::new(
            kind,
            format!("{text} (CUDA error {code} from {function})"),
        ))
    }
}
