//! The `cpu` and `reference` devices.

use isotach_compiler::Form;

use super::code::Compiler;
use super::machine::{self, InstructionSet, Options, Seats, Settings, Topology};
use super::memory::Allocator;
use super::run::{Engine, Room, SCRATCH};
use super::tuning::Limits;
use crate::host::warning::warn;
use crate::launch::backend::{Backend, DeviceInfo, Failure, Memory, PlanState, Progress, Timing};
use crate::launch::error::Result;
use crate::launch::plan::Plan;
use crate::launch::record::Batch;
use crate::tune::{self, Tuning};

/// A device that runs on the host's processor.
pub struct Cpu {
    engine: Engine,
    allocator: Allocator,
    info: DeviceInfo,
}

impl Cpu {
    /// The `cpu` device.
    pub fn open(options: Options, tuning: tune::Options) -> Result<Self> {
        let settings = Settings::new(options)?;
        if InstructionSet::ALL
            .iter()
            .all(|set| set.isa().is_none() || !set.is_available())
        {
            warn("this processor has neither AVX2 nor NEON, so kernels run slowly, without SIMD");
        }
        let mut cpu = Self::new(settings, false);
        cpu.allocator.is_fenced = settings.form.is_some();
        let threads = cpu.info.compute_units;
        if let Some(bytes) = options.eager_cache {
            cpu.engine.room = Room::eager(threads, bytes);
        }
        let mut traits = vec![settings.isa.name().to_owned(), format!("{threads} threads")];
        traits.extend(cfg!(debug_assertions).then(|| "debug".to_owned()));
        let DeviceInfo { name, model, .. } = &cpu.info;
        cpu.engine.tuning = Tuning::open(name, model, &traits, tuning)?;
        Ok(cpu)
    }

    /// Its use of the table and the tuner. `reference` has none.
    pub fn tuning(&mut self) -> Option<&mut Tuning> {
        (self.info.name == "cpu").then_some(&mut self.engine.tuning)
    }

    /// See [`Engine::counts`].
    pub fn counts(&self) -> [usize; 2] {
        self.engine.counts()
    }

    /// The `reference` device: one thread, scalar code, and every item in order.
    pub fn reference() -> Self {
        let settings = Settings {
            threads: Some(1),
            isa: InstructionSet::Baseline,
            is_isa_forced: true,
            pin: false,
            form: Some(Form::Scalar),
        };
        Self::new(settings, true)
    }

    fn new(settings: Settings, is_reference: bool) -> Self {
        let topology = Topology::detect();
        let threads = topology.threads_for(settings.threads);
        let seats = Seats::new(&topology, threads, settings.pin && threads > 1);
        let mut details = vec![("instruction set", settings.isa.name().to_owned())];
        details.push(("threads", threads.to_string()));
        let unmet = settings.threads.filter(|&asked| asked > threads);
        details.extend(unmet.map(|asked| ("threads asked for", asked.to_string())));
        if !is_reference {
            details.extend(describe(&topology, &seats));
        }
        details.push(("team scratch", format!("{} MiB", SCRATCH >> 20)));
        let limits = Limits {
            form: settings.form,
            in_order: is_reference,
            cache: topology.cache,
            threads,
        };
        let mut compiler = Compiler::new(settings.isa.isa().filter(|_| !is_reference));
        compiler.may_use_avx2 = settings.isa == InstructionSet::Avx512
            && !settings.is_isa_forced
            && InstructionSet::Avx2.is_available();
        Self {
            info: DeviceInfo {
                name: if is_reference { "reference" } else { "cpu" }.to_owned(),
                model: machine::model_name(),
                is_exact: true,
                shares_host_memory: true,
                compute_units: threads,
                memory: machine::total_memory(),
                team_scratch: SCRATCH,
                details,
            },
            allocator: Allocator::new(&seats),
            engine: Engine::new(seats, compiler, limits, Tuning::default()),
        }
    }
}

fn describe(topology: &Topology, seats: &Seats) -> Vec<(&'static str, String)> {
    let pinning = match seats.pinned {
        true => seats.to_string(),
        false => "off".to_owned(),
    };
    let mut details = vec![
        ("domains", topology.domains().to_string()),
        ("cores", topology.cores().to_string()),
        ("allowed CPUs", topology.cpus.len().to_string()),
        ("pinning", pinning),
        ("last-level cache", format!("{} KiB", topology.cache >> 10)),
    ];
    details.extend((topology.quota).map(|quota| ("CPU quota", quota.to_string())));
    details
}

impl Backend for Cpu {
    fn describe(&self) -> DeviceInfo {
        self.info.clone()
    }

    fn wants_exact_blocks(&self) -> bool {
        self.allocator.is_fenced
    }

    fn allocate(&mut self, bytes: usize, align: usize) -> Result<Memory> {
        self.allocator.allocate(bytes, align)
    }

    unsafe fn free(&mut self, memory: Memory, bytes: usize, align: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.allocator.free(memory, bytes, align) }
    }

    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        state: &mut PlanState,
        timings: &mut [Timing],
    ) -> Result<Progress, Box<Failure>> {
        self.allocator.note_touched();
        // SAFETY: as the caller promises.
        unsafe { self.engine.run(&batch, plan, state, timings) }.map(|()| Progress::Done)
    }

    fn finished_transfers(&mut self) -> usize {
        std::mem::take(&mut self.engine.finished_transfers)
    }
}

#[cfg(all(test, target_os = "linux", not(miri)))]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;
    use crate::cpu::machine::os;

    #[test]
    fn one_allowed_cpu_gives_one_thread_and_more_stay_inside_it() {
        let cpu = os::allowed_cpus().unwrap().pop().unwrap();
        let (pinned, wait) = channel();
        let (report, reports) = channel();
        let thread = std::thread::spawn(move || {
            wait.recv().unwrap();
            for threads in [None, Some(2)] {
                let settings = Settings {
                    threads,
                    isa: InstructionSet::Baseline,
                    is_isa_forced: true,
                    pin: true,
                    form: None,
                };
                report.send(Cpu::new(settings, false).describe()).unwrap();
            }
        });
        os::pin(&thread, &[cpu]);
        pinned.send(()).unwrap();
        assert_eq!(reports.recv().unwrap().compute_units, 1);
        let details = reports.recv().unwrap().details;
        let (_, pinning) = details.iter().find(|entry| entry.0 == "pinning").unwrap();
        assert!(pinning.ends_with(&format!("CPUs {cpu} {cpu}")), "{pinning}");
    }
}
