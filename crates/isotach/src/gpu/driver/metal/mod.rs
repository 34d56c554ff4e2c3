//! Metal, on Apple's own GPUs.
//!
//! They share the host's memory, so a copy to or from the host is a plain `memcpy`. There is one
//! channel, and a submission is one command buffer. Metal orders those by the buffers that they use,
//! and every step uses the status. Each ends by signalling a shared event.

#[cfg_attr(not(target_os = "macos"), path = "simulated.rs")]
mod objects;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use self::objects::{Buffer, Commands, Device, Pipeline};
use super::{
    APPLE, Description, Driver, Found, Function, Handle, Listing, Refusal, Report, Submission,
    Unit, compile_error, device_error,
};
use crate::gpu::convention::{Capabilities, Target};
use crate::launch::backend::PlanState;
use crate::launch::error::{Error, ErrorKind, Result};

/// The last four of a kernel's 31 bindings are `arguments`, `at`, `status` and `heap`.
const FIRST_COMMON_BINDING: usize = 27;
/// Where the arguments begin in a submission's own buffer, after its report.
const ARGUMENTS: usize = size_of::<Report>().next_multiple_of(256);
/// The threads that a core holds at once, if they need few registers.
const THREADS_PER_CORE: u32 = 3072;

/// What Metal says of a device.
struct Facts {
    model: String,
    /// The version of the system, whose part the driver is.
    system: String,
    cores: Option<usize>,
    memory: u64,
    max_buffer_bytes: u64,
    local_bytes: usize,
}

/// The GPUs of Apple's own design.
pub fn find() -> Result<Vec<Found>> {
    let found = |device: Device| Found {
        listing: Listing {
            model: device.facts().model,
            identity: None,
            vendor: APPLE,
            is_discrete: false,
            is_exact: false,
            has_f64: false,
        },
        open: Box::new(|| {
            Ok(Box::new(Metal {
                device,
                buffers: HashMap::new(),
                last_handle: 0,
                pipelines: Vec::new(),
                running: VecDeque::new(),
                spare: Vec::new(),
                stamps: VecDeque::new(),
            }))
        }),
    };
    Ok(Device::all()?.into_iter().map(found).collect())
}

struct Metal {
    device: Device,
    buffers: HashMap<Handle, Buffer>,
    last_handle: Handle,
    /// Each function and its group's size.
    pipelines: Vec<(Pipeline, u32)>,
    /// The submissions that have not been waited for, oldest first. Each has a buffer of its own for
    /// its report and its arguments, since the host writes the next one's while it runs.
    running: VecDeque<(Commands, Buffer)>,
    /// Such buffers that no submission has.
    spare: Vec<Buffer>,
    /// The stamps that have not been read, oldest first. Each is the end of the last command buffer
    /// before it, or of an empty one if the device was idle.
    stamps: VecDeque<Commands>,
}

impl Metal {
    fn buffer(&self, bytes: usize) -> Result<Buffer> {
        let full = || {
            Error::new(
                ErrorKind::OutOfMemory,
                "out of memory: Metal has no room for it",
            )
        };
        self.device.buffer(bytes).ok_or_else(full)
    }

    fn commands(&self) -> Result<Commands> {
        (self.device.commands()).ok_or_else(|| device_error("Metal gave no command buffer"))
    }
}

/// Waits for a command buffer, and returns the time of its end if Metal has kept that.
fn wait_for(commands: &Commands) -> Result<Option<Duration>> {
    let seconds = (commands.wait()).map_err(|why| device_error(format!("Metal says: {why}")))?;
    Ok(Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|time| !time.is_zero()))
}

impl Driver for Metal {
    fn describe(&self) -> Description {
        let facts = self.device.facts();
        Description {
            model: facts.model,
            driver: format!("Metal, {}", facts.system),
            capabilities: Capabilities {
                local_bytes: facts.local_bytes,
                ..Capabilities::typical(Target::Metal)
            },
            // It may flush subnormals.
            is_exact: false,
            is_software: false,
            // No GPU that it takes has fewer.
            compute_units: facts.cores.or(Some(7)),
            memory: Some(facts.memory),
            max_buffer_bytes: facts.max_buffer_bytes,
            max_buffers: FIRST_COMMON_BINDING,
            // A grid's threads are counted in 32 bits.
            max_groups: u32::MAX / 1024,
            max_dynamic_local_bytes: 0,
            channels: 1,
        }
    }

    fn allocate(&mut self, bytes: usize) -> Result<Handle> {
        let buffer = self.buffer(bytes)?;
        self.last_handle += 1;
        self.buffers.insert(self.last_handle, buffer);
        Ok(self.last_handle)
    }

    // A command buffer keeps the buffers that it uses.
    unsafe fn free(&mut self, buffer: Handle) {
        self.buffers.remove(&buffer);
    }

    unsafe fn write(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: both sides are valid, and no running submission uses them, as the caller vouches.
        unsafe { from.copy_to_nonoverlapping(self.buffers[&to].contents().add(offset), bytes) };
        Ok(())
    }

    unsafe fn read(
        &mut self,
        from: Handle,
        offset: usize,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: both sides are valid, and no running submission writes them, as the caller vouches.
        unsafe { to.copy_from_nonoverlapping(self.buffers[&from].contents().add(offset), bytes) };
        Ok(())
    }

    fn options(&self, _fast_math: bool) -> String {
        String::new()
    }

    // Fast math would assume that no number is a NaN, so the source alone allows contraction.
    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        let symbols = Vec::from_iter(unit.entries.iter().map(|entry| entry.symbol));
        let pipelines = self.device.compile(unit.source, &symbols);
        let mut functions = Vec::new();
        for (pipeline, entry) in (pipelines.map_err(|log| compile_error("Metal", &log))?)
            .into_iter()
            .zip(unit.entries)
        {
            let (wanted, most) = (entry.group_size, pipeline.max_group_size());
            // Metal would end the process at the dispatch.
            if most < wanted as usize {
                let message = format!(
                    "its groups have {wanted} threads, and the device has room for {most}; set ISOTACH_GROUP_SIZE"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            functions.push(Function {
                number: self.pipelines.len(),
                resident: THREADS_PER_CORE / wanted,
            });
            self.pipelines.push((pipeline, wanted));
        }
        // The system keeps its own cache.
        Ok((functions, None))
    }

    unsafe fn submit(
        &mut self,
        submission: &Submission<'_>,
        _: &mut PlanState,
    ) -> Result<Option<Refusal>> {
        let (words, common) = (submission.words, submission.common);
        let bytes = ARGUMENTS + size_of_val(words);
        let own = match self.spare.pop().filter(|spare| spare.bytes() >= bytes) {
            Some(spare) => spare,
            None => self.buffer(bytes.next_power_of_two())?,
        };
        let commands = self.commands()?;
        // SAFETY: nothing uses the buffer, which has room for the words and the report. The bindings
        // are the convention's, and the caller vouches for what they hold.
        let encoded = unsafe {
            (own.contents().add(ARGUMENTS))
                .copy_from_nonoverlapping(words.as_ptr().cast(), size_of_val(words));
            let stepped = commands.compute(|pass| {
                pass.bind(FIRST_COMMON_BINDING, &own, ARGUMENTS);
                pass.bind(FIRST_COMMON_BINDING + 2, &self.buffers[&common.status], 0);
                pass.bind(FIRST_COMMON_BINDING + 3, &self.buffers[&common.heap], 0);
                for step in submission.steps {
                    let (pipeline, group_size) = &self.pipelines[step.function];
                    for (index, handle) in
                        submission.buffers[step.buffers.clone()].iter().enumerate()
                    {
                        pass.bind(index, &self.buffers[handle], 0);
                    }
                    pass.bind_word(FIRST_COMMON_BINDING + 1, step.at);
                    pass.dispatch(pipeline, step.groups, *group_size);
                }
            });
            // The next submission may have changed the status by the time that this one is waited for.
            let reads = submission.reads();
            stepped.and(commands.copy(
                &own,
                reads.map(|(from, offset, at, bytes)| (&self.buffers[&from], offset, at, bytes)),
            ))
        };
        encoded.ok_or_else(|| device_error("Metal gave no encoder"))?;
        commands.commit();
        self.running.push_back((commands, own));
        Ok(None)
    }

    fn has_ended(&mut self, _: usize) -> bool {
        (self.running.front()).is_none_or(|(commands, _)| commands.has_ended())
    }

    fn wait(&mut self, _: usize) -> Result<Report> {
        let (commands, own) = self.running.pop_front().expect("a submission is running");
        wait_for(&commands)?;
        // SAFETY: the buffer begins with a report's bytes, any of which are valid, and nothing writes them.
        let report = unsafe { own.contents().cast::<Report>().read_unaligned() };
        self.spare.push(own);
        Ok(report)
    }

    fn stamp(&mut self, _: usize) -> Result<bool> {
        let commands = match self.running.back().filter(|(last, _)| !last.has_ended()) {
            Some((last, _)) => last.clone(),
            None => self.commands().inspect(Commands::commit)?,
        };
        self.stamps.push_back(commands);
        Ok(true)
    }

    fn read_stamp(&mut self, _: usize) -> Result<Option<Duration>> {
        self.stamps.pop_front().as_ref().map_or(Ok(None), wait_for)
    }

    fn drain(&mut self) -> Result<()> {
        (self.running.iter()).try_for_each(|(commands, _)| wait_for(commands).map(drop))
    }
}
