//! Takes over a driver's device, and describes it.

use std::collections::{HashSet, VecDeque};

use isotach_compiler::threads::most_scratch;

use super::costs::Costs;
use super::{Counts, Gpu};
use crate::gpu::Arithmetic;
use crate::gpu::cache::Cache;
use crate::gpu::clock::Clock;
use crate::gpu::convention::Target;
use crate::gpu::driver::{Description, Driver, device_error};
use crate::gpu::memory::Memories;
use crate::gpu::probe::Probe;
use crate::gpu::programs::Programs;
use crate::gpu::schedule::Packed;
use crate::gpu::shape::Shapes;
use crate::gpu::tuning::Shaper;
use crate::launch::backend::{DeviceInfo, SOFT_FLOATS};
use crate::launch::error::Result;
use crate::launch::setting;
use crate::tune::{self, Tuning};

impl Gpu {
    /// Takes over a driver's device.
    pub(in crate::gpu) fn new(
        name: String,
        mut driver: Box<dyn Driver>,
        options: tune::Options,
        arithmetic: Arithmetic,
    ) -> Result<Self> {
        let mut description = driver.describe();
        let most = description.capabilities.max_group_size;
        if most < 32 {
            return Err(device_error(format!(
                "its groups have at most {most} threads, and 32 are needed"
            )));
        }
        description.capabilities.dynamic_local_bytes = description.max_dynamic_local_bytes;
        // What is measured under a variable says nothing of the device without it.
        let mut traits = Vec::new();
        arithmetic.apply(&mut description);
        if description.capabilities.has_soft_floats {
            traits.push("exact".to_owned());
        }
        if let Some(strides) = setting::switch("ISOTACH_GRID_STRIDE")? {
            description.capabilities.strides = strides;
            traits.push(format!("grid stride {}", u8::from(strides)));
        }
        if setting::switch("ISOTACH_SERIAL_GROUPS")? == Some(false) {
            description.capabilities.serial_groups = false;
            traits.push("no serial groups".to_owned());
        }
        let mut cache = Cache::open(format!("{}\n{}", description.model, description.driver));
        let memories = Memories::new(&mut *driver, &description)?;
        if description.capabilities.target == Target::Wgsl {
            measure(&mut *driver, &memories, &mut cache, &mut description)?;
        }
        let shapes = Shapes::new(&description, description.compute_units.unwrap_or(1))?;
        traits.extend(
            shapes
                .is_pinned
                .then(|| format!("group size {}", shapes.group_size)),
        );
        let mut tuning = Tuning::open(&name, &description.model, &traits, options)?;
        Ok(Self {
            costs: Costs::new(&mut tuning, cache.clone()),
            shaper: Shaper {
                tuning,
                defaults: shapes,
                capabilities: description.capabilities.clone(),
                refused: HashSet::new(),
            },
            entered: HashSet::new(),
            clock: Clock::new(&mut *driver, description.channels)?,
            driver,
            info: info(name, &description, &shapes),
            memories,
            programs: Programs::new(&description, shapes, cache),
            packed: Packed::default(),
            running: (0..description.channels).map(|_| VecDeque::new()).collect(),
            result: None,
            lost: None,
            counts: Counts::default(),
        })
    }
}

/// Fills in what wgpu does not tell. The answers are kept, so only a first run measures.
fn measure(
    driver: &mut dyn Driver,
    memories: &Memories,
    cache: &mut Cache,
    description: &mut Description,
) -> Result<()> {
    let key = ["compute units, and whether loops are cut"];
    let parse = |bytes: Vec<u8>| {
        let (units, cuts_loops) = str::from_utf8(&bytes).ok()?.split_once(' ')?;
        Some((units.parse().ok()?, cuts_loops.parse().ok()?))
    };
    let (units, cuts_loops) = match cache.load(&key).and_then(parse) {
        Some(known) => known,
        None => {
            let group_size = description.capabilities.max_group_size;
            let units = Probe::new(driver, memories.common(), group_size)?.compute_units()?;
            let cuts_loops = Probe::new(driver, memories.common(), 1)?.cuts_loops()?;
            cache.store(&key, format!("{units} {cuts_loops}").as_bytes());
            (units, cuts_loops)
        }
    };
    (
        description.compute_units,
        description.capabilities.cuts_loops,
    ) = (Some(units), cuts_loops);
    Ok(())
}

fn info(name: String, description: &Description, shapes: &Shapes) -> DeviceInfo {
    let capabilities = &description.capabilities;
    let yes_or_no = |fact| if fact { "yes" } else { "no" }.to_owned();
    let mut details = vec![
        ("driver", description.driver.clone()),
        ("software", yes_or_no(description.is_software)),
        ("f64", yes_or_no(capabilities.has_f64)),
        ("64-bit atomics", yes_or_no(capabilities.has_atomics_64)),
        (
            "largest buffer",
            format!("{} bytes", description.max_buffer_bytes),
        ),
        (
            "team scratch",
            format!("{} bytes", most_scratch(capabilities.most_local_bytes())),
        ),
    ];
    if let Some(types) = capabilities.soft_floats() {
        details.push((SOFT_FLOATS, types.to_owned()));
    }
    if description.max_buffers != usize::MAX {
        details.push(("buffers in a kernel", description.max_buffers.to_string()));
    }
    if capabilities.cuts_loops {
        details.push((
            "long loops",
            "cut short by the driver, which is an error".to_owned(),
        ));
    }
    DeviceInfo {
        name,
        model: description.model.clone(),
        is_exact: description.is_exact,
        shares_host_memory: false,
        compute_units: shapes.units,
        memory: description.memory,
        team_scratch: most_scratch(capabilities.most_local_bytes()),
        details,
    }
}
