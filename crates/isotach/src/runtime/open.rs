//! Finds and opens devices.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::device::Device;
#[cfg(feature = "__interpreter")]
use super::interpreter::Interpreted;
use super::sanitize::Sanitize;
use super::serial::{Launcher, Serial};
use crate::cpu::{self, Cpu};
use crate::gpu::Arithmetic;
use crate::gpu::choice::Offer;
use crate::gpu::find::{self, Name};
use crate::host::float_mode::DefaultMode;
use crate::host::fork::ProcessMutex;
use crate::launch::backend::Backend;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::setting;
use crate::tune;

/// The devices that are always there, the best first.
const NAMES: [&str; 3] = ["cpu", "reference", Sanitize::NAME];

/// The devices that `open` has opened, each with the variables that it was opened under.
static OPEN: ProcessMutex<Vec<(Request, Device)>> = ProcessMutex::inherited();

type Request = (String, BTreeMap<OsString, OsString>);

/// Settings for [`Device::open_with`]. One that is left out comes from its environment variable,
/// or else has its default.
///
/// ```
/// # use isotach::{Device, DeviceOptions};
/// let options = DeviceOptions::new().threads(2).instruction_set("baseline");
/// let device = Device::open_with("cpu", &options)?;
/// # Ok::<(), isotach::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceOptions {
    threads: Option<usize>,
    instruction_set: Option<String>,
    pin: Option<bool>,
    batch: Option<bool>,
    tune: Option<bool>,
    table: Option<PathBuf>,
    afresh: bool,
    cpu_form: Option<String>,
    exact: Option<bool>,
    narrow_gpu: bool,
    eager_cache: Option<usize>,
}

impl DeviceOptions {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The CPU's threads, the caller's included, in place of `ISOTACH_THREADS`. At most twice the
    /// allowed processors are granted, or 8 if that is more.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The CPU's instruction set, in place of `ISOTACH_ISA`: `baseline`, `avx2` or `avx512`.
    #[must_use]
    pub fn instruction_set(mut self, name: impl Into<String>) -> Self {
        self.instruction_set = Some(name.into());
        self
    }

    /// Whether the CPU's threads are pinned, in place of `ISOTACH_PIN`.
    #[must_use]
    pub fn pin(mut self, pin: bool) -> Self {
        self.pin = Some(pin);
        self
    }

    /// Whether work is deferred and batched, in place of `ISOTACH_BATCH`.
    #[must_use]
    pub fn batch(mut self, batch: bool) -> Self {
        self.batch = Some(batch);
        self
    }

    /// Whether a device that is not exact computes floats in software, and so becomes exact, in
    /// place of `ISOTACH_EXACT`. That is many times slower. An exact device does not change.
    #[must_use]
    pub fn exact(mut self, exact: bool) -> Self {
        self.exact = Some(exact);
        self
    }

    /// For tests: a GPU is taken to lack `f64` and 64-bit atomics.
    #[doc(hidden)]
    #[must_use]
    pub fn narrow_gpu(mut self) -> Self {
        self.narrow_gpu = true;
        self
    }

    /// Whether launches try other shapes, in place of `ISOTACH_TUNE`.
    #[must_use]
    pub fn tune(mut self, tune: bool) -> Self {
        self.tune = Some(tune);
        self
    }

    /// The tuning table's file, in place of `ISOTACH_TABLE`. With an empty path there is none.
    #[must_use]
    pub fn table(mut self, path: impl Into<PathBuf>) -> Self {
        self.table = Some(path.into());
        self
    }

    /// For the command: tunes what the table has already, too.
    #[doc(hidden)]
    #[must_use]
    pub fn tune_afresh(mut self) -> Self {
        self.afresh = true;
        self.tune(true)
    }

    /// For tests: the form of the kernels that have it, in place of `ISOTACH_CPU_FORM`.
    #[doc(hidden)]
    #[must_use]
    pub fn cpu_form(mut self, name: impl Into<String>) -> Self {
        self.cpu_form = Some(name.into());
        self
    }

    /// For tests: has the CPU fuse and tile at once, as if each thread had so many bytes of cache. Up
    /// to 64 KiB, it tiles even what cannot gain by it.
    #[doc(hidden)]
    #[must_use]
    pub fn eager_cache(mut self, bytes: usize) -> Self {
        self.eager_cache = Some(bytes);
        self
    }

    /// For tests: these options in each form of each instruction set that the processor has, with
    /// names such as `avx2 lanes`.
    #[doc(hidden)]
    pub fn in_each_cpu_form(&self) -> Vec<(String, Self)> {
        let sets = cpu::InstructionSet::ALL
            .into_iter()
            .filter(|set| set.is_available());
        let pairs = sets.flat_map(|set| {
            set.forms()
                .iter()
                .map(move |form| (set.name(), form.name()))
        });
        pairs
            .map(|(set, form)| {
                (
                    format!("{set} {form}"),
                    self.clone().instruction_set(set).cpu_form(form),
                )
            })
            .collect()
    }
}

impl Device {
    /// The fastest exact device, or the one that `ISOTACH_DEVICE` names.
    ///
    /// That is the first exact GPU with its own memory and `f64`, by CUDA, HIP or else OpenCL, that
    /// `CUDA_VISIBLE_DEVICES` and `HIP_VISIBLE_DEVICES` do not hide, or else the CPU. Any other GPU has to be asked for by
    /// name. If a GPU is there that cannot be used, the reason is printed once on standard error.
    pub fn best() -> Result<Self> {
        match setting::text("ISOTACH_DEVICE") {
            Some(name) if !NAMES.contains(&name.as_str()) && Name::parse(&name).is_none() => {
                Err(unknown(&format!("ISOTACH_DEVICE is `{name}`")))
            }
            Some(name) => Self::open(&name),
            None => {
                let mut passed_over = None;
                let device = Self::first_on_offer(&mut passed_over)?;
                static IS_SAID: AtomicBool = AtomicBool::new(false);
                if let Some(why) = passed_over.filter(|_| !IS_SAID.swap(true, Relaxed)) {
                    let line =
                        format!("isotach: using {device}, since a GPU cannot be used: {why}\n");
                    let _ = std::io::stderr().write_all(line.as_bytes());
                }
                Ok(device)
            }
        }
    }

    /// Opens the first GPU that is taken unasked, or the CPU, and notes the first one passed over.
    fn first_on_offer(passed_over: &mut Option<String>) -> Result<Self> {
        for offer in find::BACKENDS.into_iter().map(Offer::unasked) {
            for (name, _) in offer.gpus {
                match Self::open(&name) {
                    // A variable that is set wrongly is an error on any device.
                    Err(error) if error.kind() != ErrorKind::InvalidSetting => {
                        passed_over.get_or_insert(error.to_string());
                    }
                    opened => return opened,
                }
            }
            *passed_over = passed_over.take().or(offer.passed_over);
        }
        Self::open(NAMES[0])
    }

    /// The device with a name: `cpu`; `reference`, which runs one item at a time on the caller;
    /// `sanitize`, which does too, and fails items that race on an atomic; or
    /// `cuda`, `hip`, `opencl`, `wgpu` or `metal`, alone for that back end's first GPU or
    /// with a number, as in `cuda:1`.
    ///
    /// Calls with the same name and the same `ISOTACH_` variables give the same device, which stays
    /// open until the process ends.
    pub fn open(name: &str) -> Result<Self> {
        let is_ours = |(name, _): &(OsString, _)| name.as_encoded_bytes().starts_with(b"ISOTACH_");
        let request = (
            Name::parse(name).map_or_else(|| name.to_owned(), |gpu| gpu.to_string()),
            std::env::vars_os().filter(is_ours).collect(),
        );
        let mut open = OPEN.lock();
        open.retain(|(_, device)| !device.shared().is_orphan());
        if let Some((_, device)) = open.iter().find(|(known, _)| *known == request) {
            return Ok(device.clone());
        }
        let device = Self::open_with(name, &DeviceOptions::new())?;
        open.push((request, device.clone()));
        Ok(device)
    }

    /// A new device with its own threads and memory, which closes when its last handle, stream,
    /// buffer and value have been dropped.
    pub fn open_with(name: &str, options: &DeviceOptions) -> Result<Self> {
        // A driver's threads start in the mode of the thread that spawns them.
        let _mode = DefaultMode::enter();
        let batching = switch(options.batch, "ISOTACH_BATCH")?;
        Self::new(backend(name, options)?, batching.unwrap_or(true))
    }

    /// Every device that opens but `sanitize`, the best first. [`Device::absent`] says why a back end has none.
    ///
    /// If a variable that is set wrongly keeps a device out, that is printed on standard error.
    pub fn all() -> Vec<Self> {
        let offers = find::BACKENDS.into_iter().map(Offer::unasked);
        let best = Vec::from_iter(offers.flat_map(|offer| offer.gpus).map(|gpu| gpu.0));
        let others = find::all().filter(|name| !best.contains(name));
        let [cpu, reference, _] = NAMES.map(str::to_owned);
        let names = best
            .iter()
            .cloned()
            .chain([cpu])
            .chain(others)
            .chain([reference]);
        let open = |name: String| match Self::open(&name) {
            Err(error) if error.kind() == ErrorKind::InvalidSetting => {
                let _ = writeln!(std::io::stderr(), "isotach: {name} is left out: {error}");
                None
            }
            opened => opened.ok(),
        };
        names.filter_map(open).collect()
    }

    /// Each GPU back end whose first device does not open, with the reason.
    pub fn absent() -> Vec<(&'static str, Error)> {
        let absent = |name| Some((name, Self::open(name).err()?));
        find::BACKENDS.into_iter().filter_map(absent).collect()
    }
}

fn backend(name: &str, options: &DeviceOptions) -> Result<Box<dyn Backend>> {
    let tuning = tune::Options {
        tune: options.tune,
        table: options.table.as_deref(),
        afresh: options.afresh,
    };
    let arithmetic = Arithmetic {
        is_exact: switch(options.exact, "ISOTACH_EXACT")? == Some(true),
        is_narrow: options.narrow_gpu,
    };
    match name {
        "cpu" => Ok(Box::new(Cpu::open(
            cpu::Options {
                threads: options.threads,
                instruction_set: options.instruction_set.as_deref(),
                form: options.cpu_form.as_deref(),
                eager_cache: options.eager_cache,
                pin: switch(options.pin, "ISOTACH_PIN")?,
            },
            tuning,
        )?)),
        "reference" => Ok(Box::new(Cpu::reference())),
        Sanitize::NAME => Ok(Box::new(Serial::new(Sanitize::default()))),
        #[cfg(feature = "__interpreter")]
        Interpreted::NAME => Ok(Box::new(Serial::new(Interpreted::default()))),
        _ => match Name::parse(name) {
            Some(gpu) => Ok(Box::new(gpu.open(tuning, arithmetic)?)),
            None => Err(unknown(&format!("there is no device `{name}`"))),
        },
    }
}

/// An option, or else its variable.
fn switch(option: Option<bool>, variable: &str) -> Result<Option<bool>> {
    option.map_or_else(|| setting::switch(variable), |set| Ok(Some(set)))
}

fn unknown(what: &str) -> Error {
    let choices = [&NAMES[..], &find::BACKENDS].concat().join(", ");
    Error::new(
        ErrorKind::InvalidSetting,
        format!("{what}, and the choices are: {choices}"),
    )
}
