//! The entry points of NVIDIA's driver or AMD's runtime, which is loaded when it is first needed.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use libloading::Library;

use super::peers::Peers;
use super::vendor::Vendor;
use crate::gpu::driver::device_error;
use crate::launch::error::{Error, ErrorKind, Result};

/// A context, stream, event, module, function, graph or node.
pub type Object = *mut c_void;

/// What an entry point returns. The vendors agree on these.
pub mod code {
    pub const SUCCESS: i32 = 0;
    pub const OUT_OF_MEMORY: i32 = 2;
    pub const STUB_LIBRARY: i32 = 34;
    pub const NO_DEVICE: i32 = 100;
    pub const NOT_READY: i32 = 600;
    pub const PEER_ALREADY_ENABLED: i32 = 704;
}

/// A library's function, with its name for errors.
pub struct Entry<F> {
    pub name: &'static str,
    pub function: F,
}

impl<F: Copy> Entry<F> {
    /// Finds the first of those names that begin with a prefix.
    ///
    /// # Safety
    ///
    /// They have the type `F`, and the library stays loaded for as long as the entry is used.
    pub unsafe fn find(
        library: &Library,
        prefix: &str,
        names: &[&'static str],
    ) -> Result<Self, &'static str> {
        let find = |name: &'static str| {
            // SAFETY: the caller vouches for the type and the library's life.
            let function = *unsafe { library.get::<F>(name) }.ok()?;
            Some(Self { name, function })
        };
        let mut own = names
            .iter()
            .copied()
            .filter(|name| name.starts_with(prefix));
        let first = own.clone().next().unwrap_or_default();
        own.find_map(find).ok_or(first)
    }
}

/// Declares a table of functions that return a code. Each has its symbols, of which a library is
/// asked for those with its own prefix, in order.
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
            pub unsafe fn find(library: &Library, prefix: &str) -> Result<Self, &'static str> {
                // SAFETY: the types are those in the vendors' headers, and the caller keeps the library.
                unsafe { Ok(Self { $($field: Entry::find(library, prefix, &[$(stringify!($symbol)),+])?,)* }) }
            }
        }
    };
}
pub(super) use entry_points;

entry_points! {
    /// What old versions have too, so that one which is too old can say so.
    Start {
        init: cuInit | hipInit(c_uint);
        version: cuDriverGetVersion | hipRuntimeGetVersion(*mut c_int);
        error_text: cuGetErrorString | hipDrvGetErrorString(c_int, *mut *const c_char);
    }
}

entry_points! {
    /// The rest of what the vendors share.
    Entries {
        device_count: cuDeviceGetCount | hipGetDeviceCount(*mut c_int);
        device_get: cuDeviceGet | hipDeviceGet(*mut c_int, c_int);
        device_name: cuDeviceGetName | hipDeviceGetName(*mut c_char, c_int, c_int);
        // Unlike CUDA's first version, this one tells the MIG instances of a GPU apart.
        device_uuid: cuDeviceGetUuid_v2 | hipDeviceGetUuid(*mut [u8; 16], c_int);
        device_memory: cuDeviceTotalMem_v2 | hipDeviceTotalMem(*mut usize, c_int);
        device_attribute: cuDeviceGetAttribute | hipDeviceGetAttribute(*mut c_int, c_int, c_int);
        stream_create: cuStreamCreate | hipStreamCreateWithFlags(*mut Object, c_uint);
        stream_destroy: cuStreamDestroy_v2 | hipStreamDestroy(Object);
        stream_synchronize: cuStreamSynchronize | hipStreamSynchronize(Object);
        stream_wait_event: cuStreamWaitEvent | hipStreamWaitEvent(Object, Object, c_uint);
        event_create: cuEventCreate | hipEventCreateWithFlags(*mut Object, c_uint);
        event_destroy: cuEventDestroy_v2 | hipEventDestroy(Object);
        event_record: cuEventRecord | hipEventRecord(Object, Object);
        event_query: cuEventQuery | hipEventQuery(Object);
        event_synchronize: cuEventSynchronize | hipEventSynchronize(Object);
        // The first name is from CUDA 12.8 on.
        event_elapsed: cuEventElapsedTime_v2 | cuEventElapsedTime | hipEventElapsedTime(*mut f32, Object, Object);
        allocate: cuMemAlloc_v2 | hipMalloc(*mut u64, usize);
        free: cuMemFree_v2 | hipFree(u64);
        host_allocate: cuMemHostAlloc | hipHostMalloc(*mut *mut u8, usize, c_uint);
        host_free: cuMemFreeHost | hipHostFree(*mut u8);
        upload: cuMemcpyHtoDAsync_v2 | hipMemcpyHtoDAsync(u64, *const u8, usize, Object);
        download: cuMemcpyDtoHAsync_v2 | hipMemcpyDtoHAsync(*mut u8, u64, usize, Object);
        module_load: cuModuleLoadData | hipModuleLoadData(*mut Object, *const u8);
        module_unload: cuModuleUnload | hipModuleUnload(Object);
        module_function: cuModuleGetFunction | hipModuleGetFunction(*mut Object, Object, *const c_char);
        occupancy: cuOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
            *mut c_int, Object, c_int, usize
        );
        launch: cuLaunchKernel | hipModuleLaunchKernel(
            Object, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Object, *mut *mut c_void, *mut *mut c_void
        );
        graph_create: cuGraphCreate | hipGraphCreate(*mut Object, c_uint);
        graph_destroy: cuGraphDestroy | hipGraphDestroy(Object);
        // The last parameter is each vendor's own struct.
        graph_add_kernel: cuGraphAddKernelNode_v2 | hipGraphAddKernelNode(
            *mut Object, Object, *const Object, usize, *const c_void
        );
        graph_instantiate: cuGraphInstantiateWithFlags | hipGraphInstantiateWithFlags(*mut Object, Object, u64);
        graph_launch: cuGraphLaunch | hipGraphLaunch(Object, Object);
        executable_destroy: cuGraphExecDestroy | hipGraphExecDestroy(Object);
    }
}

entry_points! {
    /// What only CUDA has.
    CudaEntries {
        context_retain: cuDevicePrimaryCtxRetain(*mut Object, c_int);
        context_release: cuDevicePrimaryCtxRelease_v2(c_int);
        context_push: cuCtxPushCurrent_v2(Object);
        context_pop: cuCtxPopCurrent_v2(*mut Object);
        function_attribute: cuFuncGetAttribute(*mut c_int, c_int, Object);
        function_set_attribute: cuFuncSetAttribute(Object, c_int, c_int);
    }
}

entry_points! {
    /// What only HIP has. It has deprecated contexts, for a current device on each thread.
    HipEntries {
        get_device: hipGetDevice(*mut c_int);
        set_device: hipSetDevice(c_int);
        bus_address: hipDeviceGetPCIBusId(*mut c_char, c_int, c_int);
        properties: hipGetDevicePropertiesR0600(*mut HipProperties, c_int);
    }
}

/// `hipDeviceProp_tR0600`, whose name fixes its layout. It alone has the architecture's name.
#[repr(C, align(8))]
pub struct HipProperties {
    _before: [u8; 1160],
    /// Such as `gfx90a:sramecc+:xnack-`, and then zeros.
    pub architecture: [u8; 256],
    _after: [u8; 56],
}

impl HipProperties {
    /// All zeros.
    pub const BLANK: Self = Self {
        _before: [0; _],
        architecture: [0; _],
        _after: [0; _],
    };
}

/// The entry points that only one vendor has.
pub enum Own {
    Cuda(CudaEntries),
    Hip(HipEntries),
}

/// Calls the driver, and names the call in its error.
macro_rules! call {
    ($api:expr, $field:ident($($argument:expr),* $(,)?)) => {
        call!($api, $api.entries => $field($($argument),*))
    };
    ($api:expr, $table:expr => $field:ident($($argument:expr),* $(,)?)) => {
        $api.check($table.$field.name, ($table.$field.function)($($argument),*))
    };
}
pub(super) use call;

/// A driver that has been initialised, and has a device.
pub struct Api {
    pub vendor: Vendor,
    start: Start,
    pub entries: Entries,
    pub own: Own,
    pub peers: Option<Peers>,
    /// The version of CUDA that it is for, or that of HIP.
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

impl Api {
    /// A vendor's driver, or nothing if it has no device.
    pub fn get(vendor: Vendor) -> Result<Option<&'static Self>> {
        static APIS: [OnceLock<Result<Option<Api>>>; 2] = [const { OnceLock::new() }; 2];
        let api = APIS[vendor as usize].get_or_init(|| Self::start(vendor));
        api.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn start(vendor: Vendor) -> Result<Option<Self>> {
        let (library, facts, mut number) = (vendor.library()?, vendor.facts(), 0);
        let lacks = |name| device_error(format!("{} lacks {name}", facts.driver));
        // SAFETY: it is the vendor's library, loaded for good.
        let start = unsafe { Start::find(library, facts.prefix) }.map_err(lacks)?;
        // SAFETY: the flags must be 0, and the pointer has room for the version.
        unsafe {
            let code = (start.init.function)(0);
            if code != code::SUCCESS {
                vendor.check_access()?;
            }
            if code == code::NO_DEVICE {
                return Ok(None);
            }
            start.check(vendor, start.init.name, code)?;
            start.check(
                vendor,
                start.version.name,
                (start.version.function)(&mut number),
            )?;
        }
        let (major, minor) = facts.version_units;
        let version = Version(number / major, number % major / minor);
        if version < facts.oldest {
            return Err(device_error(format!(
                "{} is for {} {version}, and {} is the least",
                facts.driver, facts.name, facts.oldest
            )));
        }
        // SAFETY: it is the vendor's library, loaded for good.
        let (entries, own) = unsafe {
            let own = match vendor {
                Vendor::Nvidia => CudaEntries::find(library, facts.prefix).map(Own::Cuda),
                Vendor::Amd => HipEntries::find(library, facts.prefix).map(Own::Hip),
            };
            (Entries::find(library, facts.prefix), own)
        };
        Ok(Some(Self {
            vendor,
            start,
            entries: entries.map_err(lacks)?,
            own: own.map_err(lacks)?,
            // SAFETY: it is the vendor's library, loaded for good.
            peers: unsafe { Peers::find(library, vendor) },
            version,
        }))
    }

    /// The outcome of a call.
    #[inline]
    pub fn check(&self, function: &str, code: c_int) -> Result<()> {
        self.start.check(self.vendor, function, code)
    }

    /// One of a device's attributes.
    pub fn attribute(&self, device: i32, attribute: i32) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the pointer has room for the value.
        unsafe { call!(self, device_attribute(&mut value, attribute, device)).map(|()| value) }
    }
}

impl Start {
    fn check(&self, vendor: Vendor, function: &str, code: c_int) -> Result<()> {
        let kind = match code {
            code::SUCCESS => return Ok(()),
            // The stub has no text for its own error.
            code::STUB_LIBRARY if vendor == Vendor::Nvidia => {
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
            format!(
                "{text} ({} error {code} from {function})",
                vendor.facts().name
            ),
        ))
    }
}
