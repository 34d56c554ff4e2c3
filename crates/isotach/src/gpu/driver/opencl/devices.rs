//! Finds and describes OpenCL's devices.

use std::sync::{Mutex, PoisonError};

use opencl3::device::{self, Device};
use opencl3::error_codes;
use opencl3::platform::get_platforms;

use super::{OpenCl, failed};
use crate::gpu::convention::{Capabilities, Target};
use crate::gpu::driver::{Description, Found, Listing, THREADS_PER_UNIT, device_error};
use crate::launch::error::Result;

/// The parameters before a kernel's own buffers.
const COMMON_PARAMETERS: usize = 4;

/// Every platform's devices, real GPUs first.
pub fn find() -> Result<Vec<Found>> {
    // Some platforms crash or hide their devices when two threads are the first to ask at once.
    static FINDING: Mutex<()> = Mutex::new(());
    let _alone = FINDING.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = get_platforms().map_err(|error| match error.0 {
        error_codes::DLOPEN_RUNTIME_LOAD_FAILED => device_error("the OpenCL library was not found"),
        error_codes::CL_PLATFORM_NOT_FOUND_KHR => device_error("no OpenCL driver is installed"),
        _ => failed("listing platforms")(error),
    })?;
    let mut devices: Vec<_> = (platforms.iter())
        .flat_map(|platform| {
            platform
                .get_devices(device::CL_DEVICE_TYPE_ALL)
                .unwrap_or_default()
        })
        .map(Device::new)
        .collect();
    devices.sort_by_cached_key(|device| {
        let is_capable = is_discrete(device) && has_extension(device, "cl_khr_fp64");
        (!is_capable, is_software(device))
    });
    let found = |device: Device| Found {
        listing: Listing {
            model: device.name().unwrap_or_default().trim().to_owned(),
            identity: identity(&device),
            vendor: device.vendor_id().unwrap_or(0),
            is_discrete: is_discrete(&device),
            is_exact: is_exact(&device),
            has_f64: has_extension(&device, "cl_khr_fp64"),
        },
        open: Box::new(move || Ok(Box::new(OpenCl::open(device)?))),
    };
    Ok(devices.into_iter().map(found).collect())
}

fn is_software(device: &Device) -> bool {
    device
        .dev_type()
        .is_ok_and(|kind| kind & device::CL_DEVICE_TYPE_CPU != 0)
}

fn is_discrete(device: &Device) -> bool {
    device
        .dev_type()
        .is_ok_and(|kind| kind & device::CL_DEVICE_TYPE_GPU != 0)
        && device
            .host_unified_memory()
            .is_ok_and(|is_shared| !is_shared)
}

fn is_exact(device: &Device) -> bool {
    let exact = device::CL_FP_DENORM
        | device::CL_FP_INF_NAN
        | device::CL_FP_ROUND_TO_NEAREST
        | device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    (device.single_fp_config()).is_ok_and(|config| config & exact == exact)
}

fn identity(device: &Device) -> Option<Vec<u8>> {
    let queries = [
        ("cl_khr_device_uuid", device::CL_DEVICE_UUID_KHR),
        ("cl_khr_pci_bus_info", device::CL_DEVICE_PCI_BUS_INFO_KHR),
    ];
    match queries.iter().find(|query| has_extension(device, query.0)) {
        Some(&(_, query)) => device.get_data(query).ok(),
        None if has_extension(device, "cl_amd_device_attribute_query") => {
            let address = device.topology_amd().ok()?;
            Some(vec![address.bus, address.device, address.function])
        }
        None => None,
    }
}

/// Whether a device has an extension.
pub fn has_extension(device: &Device, name: &str) -> bool {
    device
        .extensions()
        .is_ok_and(|all| all.split_whitespace().any(|one| one == name))
}

/// The local memory of a compute unit, which only AMD's driver tells. A group's limit is no guide
/// to it: NVIDIA's is 48 KiB, on units with up to 228.
pub fn unit_local_bytes(device: &Device) -> Option<u64> {
    let is_told = has_extension(device, "cl_amd_device_attribute_query");
    let bytes = is_told.then(|| device.local_mem_size_per_compute_unit_amd().ok())??;
    (bytes > 0).then_some(bytes.into())
}

/// The groups to give a compute unit. Too many only wait their turn, and too few leave it idle, so
/// local memory limits them only where the unit's is known.
pub fn resident_groups(group_size: u32, local_bytes: u64, unit_local_bytes: Option<u64>) -> u32 {
    let by_memory = unit_local_bytes.and_then(|unit| unit.checked_div(local_bytes));
    let by_threads = u64::from(THREADS_PER_UNIT / group_size);
    by_memory.unwrap_or(by_threads).clamp(1, by_threads) as u32
}

/// Describes a device.
pub fn describe(device: &Device) -> opencl3::Result<Description> {
    let widest = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
    let group_size = device.max_work_group_size()?.min(widest).clamp(1, 1024);
    let is_software = is_software(device);
    Ok(Description {
        model: device.name()?.trim().to_owned(),
        driver: format!(
            "{}, {}",
            device.version()?.trim(),
            device.driver_version()?.trim()
        ),
        capabilities: Capabilities {
            has_f64: has_extension(device, "cl_khr_fp64"),
            has_atomics_64: has_extension(device, "cl_khr_int64_base_atomics")
                && has_extension(device, "cl_khr_int64_extended_atomics"),
            max_group_size: 1 << group_size.ilog2(),
            local_bytes: device.local_mem_size()? as usize,
            strides: !is_software,
            // A simulator of GPUs claims to be both.
            serial_groups: is_software && device.dev_type()? & device::CL_DEVICE_TYPE_GPU == 0,
            ..Capabilities::typical(Target::OpenCl)
        },
        is_exact: is_exact(device),
        is_software,
        compute_units: Some(device.max_compute_units()? as usize),
        memory: Some(device.global_mem_size()?),
        max_buffer_bytes: device.max_mem_alloc_size()?,
        max_buffers: (device.max_parameter_size()? / 8).saturating_sub(COMMON_PARAMETERS),
        max_groups: 1 << 30,
        max_dynamic_local_bytes: 0,
        channels: 1,
    })
}

#[cfg(test)]
mod tests {
    use super::resident_groups;

    #[test]
    fn only_a_units_own_local_memory_limits_its_groups() {
        assert_eq!(resident_groups(256, 40 << 10, None), 8);
        assert_eq!(resident_groups(256, 20 << 10, Some(64 << 10)), 3);
        assert_eq!(resident_groups(256, 1 << 10, Some(64 << 10)), 8);
        assert_eq!(resident_groups(1024, 0, Some(64 << 10)), 2);
    }
}
