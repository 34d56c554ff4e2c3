//! Finds and describes wgpu's adapters.

use std::sync::OnceLock;

use wgpu::{Adapter, DeviceType, Features};

use super::{COMMON_BINDINGS, Wgpu};
use crate::gpu::convention::{Capabilities, Target};
use crate::gpu::driver::{Description, Found, Listing, device_error};
use crate::launch::error::Result;

/// What every kernel needs.
pub const REQUIRED: Features = Features::IMMEDIATES.union(Features::SHADER_INT64);
/// What some kernels need.
pub const OPTIONAL: Features = Features::SHADER_F64.union(Features::SHADER_INT64_ATOMIC_ALL_OPS);

/// The adapters of Vulkan, Metal and DirectX 12, real GPUs first.
pub fn find() -> Result<Vec<Found>> {
    static ADAPTERS: OnceLock<Vec<Adapter>> = OnceLock::new();
    let adapters = ADAPTERS.get_or_init(enumerate);
    if adapters.is_empty() {
        return Err(device_error(
            "no Vulkan, Metal or DirectX 12 driver has a device",
        ));
    }
    let found = |adapter: &'static Adapter| Found {
        listing: list(adapter),
        open: Box::new(|| Ok(Box::new(Wgpu::open(adapter)?))),
    };
    Ok(adapters.iter().map(found).collect())
}

fn enumerate() -> Vec<Adapter> {
    let backends = wgpu::Backends::PRIMARY & wgpu::Instance::enabled_backend_features();
    if backends.is_empty() {
        return Vec::new();
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(backends));
    adapters.sort_by_cached_key(|adapter| {
        let is_usable = adapter.features().contains(REQUIRED);
        let listing = list(adapter);
        (
            !is_usable,
            !(listing.is_discrete && listing.has_f64),
            is_software(adapter),
        )
    });
    adapters
}

fn is_software(adapter: &Adapter) -> bool {
    adapter.get_info().device_type == DeviceType::Cpu
}

fn list(adapter: &Adapter) -> Listing {
    let info = adapter.get_info();
    Listing {
        model: info.name,
        identity: Some(info.device_pci_bus_id.into_bytes()).filter(|address| !address.is_empty()),
        vendor: info.vendor,
        is_discrete: info.device_type == DeviceType::DiscreteGpu,
        is_exact: false,
        has_f64: adapter.features().contains(REQUIRED | Features::SHADER_F64),
    }
}

/// Describes an adapter, or says what it lacks.
pub fn describe(adapter: &Adapter) -> Result<Description> {
    let (info, features, limits) = (adapter.get_info(), adapter.features(), adapter.limits());
    if !features.contains(REQUIRED) {
        let (name, missing) = (info.name, REQUIRED - features);
        return Err(device_error(format!("{name} lacks the features {missing}")));
    }
    let group_size = (limits.max_compute_invocations_per_workgroup)
        .min(limits.max_compute_workgroup_size_x)
        .clamp(1, 1024);
    let bindings = (limits.max_storage_buffers_per_shader_stage)
        .min(limits.max_buffers_and_acceleration_structures_per_shader_stage);
    Ok(Description {
        model: info.name,
        driver: format!("{:?}, {} {}", info.backend, info.driver, info.driver_info),
        capabilities: Capabilities {
            has_f64: features.contains(Features::SHADER_F64),
            has_atomics_64: features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS),
            max_group_size: 1 << group_size.ilog2(),
            local_bytes: limits.max_compute_workgroup_storage_size as usize,
            fuses: info.backend != wgpu::Backend::Dx12,
            strides: !is_software(adapter),
            ..Capabilities::typical(Target::Wgsl)
        },
        is_exact: false,
        is_software: is_software(adapter),
        compute_units: None,
        memory: None,
        // WGSL indexes with 32 bits, and emitted code counts bytes.
        max_buffer_bytes: (limits.max_buffer_size)
            .min(limits.max_storage_buffer_binding_size)
            .min(u32::MAX.into()),
        max_buffers: (bindings as usize)
            .saturating_sub(COMMON_BINDINGS)
            .min(limits.max_bindings_per_bind_group as usize),
        max_groups: limits.max_compute_workgroups_per_dimension,
        max_dynamic_local_bytes: 0,
        channels: 1,
    })
}
