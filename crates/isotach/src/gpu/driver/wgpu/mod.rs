//! Vulkan, Metal and DirectX 12, through wgpu.

mod adapters;
mod errors;
mod watchdog;

use std::collections::{HashMap, VecDeque};
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferUsages, CommandEncoder, ComputePipeline};

pub use self::adapters::find;
use self::errors::Errors;
use self::watchdog::{Kind, Watchdog};
use super::{
    Description, Driver, Function, Handle, Refusal, Report, Step, Submission, THREADS_PER_UNIT,
    Unit, compile_error, device_error,
};
use crate::gpu::convention::header;
use crate::gpu::failure;
use crate::launch::backend::{BATCHES_IN_FLIGHT, PlanState};
use crate::launch::error::Result;

/// The bindings of group 0.
const COMMON_BINDINGS: usize = 3;
/// wgpu copies whole words.
const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;
/// The most that is staged at once, either way.
const STAGED_BYTES: usize = 8 << 20;
/// What the smallest write is counted as, since each has a staging buffer of its own.
const LEAST_STAGED_BYTES: usize = 16 << 10;
const MAX_BIND_GROUPS: usize = 4096;

struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    errors: Errors,
    description: Description,
    buffers: HashMap<Handle, Buffer>,
    last_handle: Handle,
    pipelines: Vec<ComputePipeline>,
    common_layout: BindGroupLayout,
    /// By the number of buffers.
    layouts: HashMap<usize, BindGroupLayout>,
    /// By their buffers. The common group's are never a kernel's own, so it is here too.
    bind_groups: HashMap<Box<[Handle]>, BindGroup>,
    /// Where reports arrive. The first is the next submission's.
    reports: [Buffer; BATCHES_IN_FLIGHT],
    /// Where other reads arrive.
    arrivals: Buffer,
    /// The submissions that have not been waited for, oldest first.
    running: VecDeque<Running>,
    watchdog: Watchdog,
    /// What has been written since the device was last waited for.
    staged_bytes: usize,
}

/// A submission that has not been waited for.
struct Running {
    mapping: Mapping,
    report: Buffer,
    start: Instant,
    steps: Vec<Kind>,
}

/// A buffer that is being mapped, behind some commands.
struct Mapping {
    commands: Option<wgpu::SubmissionIndex>,
    has_ended: Arc<AtomicBool>,
}

impl Wgpu {
    fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let description = adapters::describe(adapter)?;
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapters::REQUIRED | (adapters::OPTIONAL & adapter.features()),
            required_limits: adapter.limits(),
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request).map_err(|error| {
            device_error(format!("wgpu cannot open {}: {error}", description.model))
        })?;
        let errors = Errors::of(&device);
        let readable = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let driver = Self {
            common_layout: layout(&device, [true, false, false]),
            reports: std::array::from_fn(|_| buffer(&device, size_of::<Report>(), readable)),
            running: VecDeque::new(),
            watchdog: Watchdog::default(),
            arrivals: buffer(&device, STAGED_BYTES, readable),
            device,
            queue,
            errors,
            description,
            buffers: HashMap::new(),
            last_handle: 0,
            pipelines: Vec::new(),
            layouts: HashMap::new(),
            bind_groups: HashMap::new(),
            staged_bytes: 0,
        };
        driver.errors.check().map(|()| driver)
    }

    /// The bind group of some buffers, which are the common ones or a kernel's own.
    fn bind_group(&mut self, handles: &[Handle], is_common: bool) -> &BindGroup {
        if !self.bind_groups.contains_key(handles) {
            if self.bind_groups.len() >= MAX_BIND_GROUPS {
                self.bind_groups.clear();
            }
            let entry = |(binding, handle)| wgpu::BindGroupEntry {
                binding,
                resource: self.buffers[handle].as_entire_binding(),
            };
            let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: if is_common {
                    &self.common_layout
                } else {
                    &self.layouts[&handles.len()]
                },
                entries: &(0..).zip(handles).map(entry).collect::<Vec<_>>(),
            });
            self.bind_groups.insert(handles.into(), group);
        }
        &self.bind_groups[handles]
    }

    /// Submits the encoder with some last copies to a buffer, whose first bytes are then mapped.
    /// A copy is as one of [`Submission::reads`].
    fn submit_with_reads(
        &self,
        mut encoder: CommandEncoder,
        reads: impl IntoIterator<Item = (Handle, usize, usize, usize)>,
        to: &Buffer,
        bytes: usize,
    ) -> Result<Mapping> {
        for (from, offset, at, bytes) in reads {
            encoder.copy_buffer_to_buffer(
                &self.buffers[&from],
                offset as u64,
                to,
                at as u64,
                bytes as u64,
            );
        }
        let commands = self.submit_commands(encoder)?;
        let has_ended = Arc::new(AtomicBool::new(false));
        let (errors, flag) = (self.errors.clone(), has_ended.clone());
        to.map_async(wgpu::MapMode::Read, ..bytes as u64, move |mapped| {
            if let Err(error) = mapped {
                errors.note(device_error(format!(
                    "wgpu cannot read from the device: {error}"
                )));
            }
            flag.store(true, Ordering::Release);
        });
        self.errors.check()?;
        Ok(Mapping {
            commands,
            has_ended,
        })
    }

    fn submit_commands(&self, encoder: CommandEncoder) -> Result<Option<wgpu::SubmissionIndex>> {
        let commands = encoder.finish();
        self.errors.check()?;
        Ok(self.queue.submit([commands]))
    }

    /// Encodes some of a submission's steps.
    fn encode(&mut self, submission: &Submission<'_>, steps: &[Step]) -> CommandEncoder {
        let common = submission.common;
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let shared = [common.arguments, common.status, common.heap];
        pass.set_bind_group(0, self.bind_group(&shared, true), &[]);
        let (mut function, mut bound) = (None, &[][..]);
        for step in steps {
            if function.replace(step.function) != Some(step.function) {
                pass.set_pipeline(&self.pipelines[step.function]);
            }
            let own = &submission.buffers[step.buffers.clone()];
            if !own.is_empty() && own != bound {
                pass.set_bind_group(1, self.bind_group(own, false), &[]);
                bound = own;
            }
            pass.set_immediates(0, &step.at.to_ne_bytes());
            pass.dispatch_workgroups(step.groups, 1, 1);
        }
        drop(pass);
        encoder
    }

    /// Waits for some commands, or else for all.
    fn poll(&mut self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let polled = self.device.poll(wgpu::PollType::Wait {
            submission_index,
            timeout: None,
        });
        self.staged_bytes = 0;
        self.errors.check()?;
        polled
            .map(drop)
            .map_err(|error| device_error(format!("wgpu says: {error}")))
    }

    /// Writes whole words.
    unsafe fn write_words(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        for done in (0..bytes).step_by(STAGED_BYTES) {
            if self.staged_bytes >= 2 * STAGED_BYTES {
                self.drain()?;
            }
            let part = (bytes - done).min(STAGED_BYTES);
            self.staged_bytes += part.max(LEAST_STAGED_BYTES);
            let (buffer, at) = (&self.buffers[&to], (offset + done) as u64);
            let view = NonZeroU64::new(part as u64)
                .and_then(|size| self.queue.write_buffer_with(buffer, at, size));
            self.errors.check()?;
            let mut view = view.ok_or_else(|| device_error("wgpu has no staging memory"))?;
            let target = view.slice(..).as_raw_ptr().cast::<u8>().as_ptr();
            // SAFETY: the view has `part` bytes, and the caller vouches for the source. That may
            // hold padding, so it cannot be given to wgpu as a slice.
            unsafe { target.copy_from_nonoverlapping(from.add(done), part) };
        }
        self.errors.check()
    }
}

fn buffer(device: &wgpu::Device, bytes: usize, usage: BufferUsages) -> Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    })
}

/// A layout of storage buffers, given whether each is read-only.
fn layout(device: &wgpu::Device, read_only: impl IntoIterator<Item = bool>) -> BindGroupLayout {
    let entry = |(binding, read_only)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            // Spares wgpu a check at each dispatch.
            min_binding_size: NonZeroU64::new(64),
        },
        count: None,
    };
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &(0..).zip(read_only).map(entry).collect::<Vec<_>>(),
    })
}

/// Lends the first bytes of a mapped buffer, and unmaps it.
fn take_mapped<R>(buffer: &Buffer, bytes: usize, take: impl FnOnce(&[u8]) -> R) -> Result<R> {
    let taken = buffer
        .get_mapped_range(..bytes as u64)
        .map(|view| take(&view));
    buffer.unmap();
    taken.map_err(|error| device_error(format!("wgpu cannot read from the device: {error}")))
}

impl Driver for Wgpu {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Handle> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = buffer(&self.device, bytes, usage);
        self.errors.check()?;
        self.last_handle += 1;
        self.buffers.insert(self.last_handle, buffer);
        Ok(self.last_handle)
    }

    unsafe fn free(&mut self, buffer: Handle) {
        self.bind_groups
            .retain(|handles, _| !handles.contains(&buffer));
        self.buffers.remove(&buffer);
    }

    unsafe fn write(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let head = (offset.next_multiple_of(WORD) - offset).min(bytes);
        let body = (bytes - head) / WORD * WORD;
        // SAFETY: the caller's promise. A buffer is whole words, so those at the ends are inside it.
        unsafe {
            for (done, part) in [(0, head), (head + body, bytes - head - body)] {
                if part > 0 {
                    let (start, inside) = ((offset + done) / WORD * WORD, (offset + done) % WORD);
                    let mut word = MaybeUninit::<[u8; WORD]>::uninit();
                    let word = word.as_mut_ptr().cast::<u8>();
                    self.read(to, start, word, WORD)?;
                    word.add(inside)
                        .copy_from_nonoverlapping(from.add(done), part);
                    self.write_words(to, start, word, WORD)?;
                }
            }
            self.write_words(to, offset + head, from.add(head), body)
        }
    }

    unsafe fn read(
        &mut self,
        from: Handle,
        offset: usize,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let mut done = 0;
        while done < bytes {
            let skipped = (offset + done) % WORD;
            let part = (bytes - done).min(STAGED_BYTES - skipped);
            let words = (skipped + part).next_multiple_of(WORD);
            let encoder = self.device.create_command_encoder(&Default::default());
            self.submit_with_reads(
                encoder,
                [(from, offset + done - skipped, 0, words)],
                &self.arrivals,
                words,
            )?;
            self.poll(None)?;
            take_mapped(&self.arrivals, words, |arrived| {
                // SAFETY: `part` bytes follow the skipped ones, and the caller vouches for the target.
                unsafe {
                    to.add(done)
                        .copy_from_nonoverlapping(arrived[skipped..].as_ptr(), part)
                }
            })?;
            done += part;
        }
        Ok(())
    }

    fn options(&self, _fast_math: bool) -> String {
        String::new()
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        self.errors.check()?;
        let source = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(unit.source.into()),
        };
        // SAFETY: emitted code checks its own indices and divisors. A loop that never ends is left
        // to the driver, as it is with the other APIs.
        let module = unsafe {
            self.device
                .create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked())
        };
        if let Err(error) = self.errors.check() {
            // The error itself does not say what is wrong.
            let notes = pollster::block_on(module.get_compilation_info()).messages;
            let notes: Vec<_> = notes.iter().map(|note| note.message.as_str()).collect();
            return Err(compile_error(
                "wgpu",
                &format!("{}\n{error}", notes.join("\n")),
            ));
        }
        let mut functions = Vec::new();
        for entry in unit.entries {
            let own = (self.layouts.entry(entry.buffers))
                .or_insert_with(|| layout(&self.device, vec![false; entry.buffers]));
            let groups = [Some(&self.common_layout), Some(&*own)];
            let layout = self
                .device
                .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label: None,
                    bind_group_layouts: &groups[..1 + usize::from(entry.buffers > 0)],
                    immediate_size: size_of::<u32>() as u32,
                });
            let pipeline = self
                .device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(entry.symbol),
                    layout: Some(&layout),
                    module: &module,
                    entry_point: Some(entry.symbol),
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &[],
                        zero_initialize_workgroup_memory: false,
                    },
                    cache: None,
                });
            self.errors
                .check()
                .map_err(|error| compile_error("wgpu", &error.to_string()))?;
            functions.push(Function {
                number: self.pipelines.len(),
                resident: THREADS_PER_UNIT / entry.group_size,
            });
            self.pipelines.push(pipeline);
        }
        // The drivers under wgpu keep their own caches.
        Ok((functions, None))
    }

    unsafe fn submit(
        &mut self,
        submission: &Submission<'_>,
        _: &mut PlanState,
    ) -> Result<Option<Refusal>> {
        let (words, start) = (submission.words, Instant::now());
        let arguments = submission.common.arguments;
        // SAFETY: the words are borrowed, and the caller vouches for the buffer's room. The write
        // takes effect behind the running submissions, which have read their own by then.
        unsafe { self.write_words(arguments, 0, words.as_ptr().cast(), size_of_val(words))? };
        let kind = |step: &Step| {
            let count = words.get(step.at as usize + header::COUNT);
            // SAFETY: only a value's bytes can be padding, and this word is a header's.
            let count = count.map_or(0, |word| unsafe { word.assume_init() });
            Kind::new(step.function, count)
        };
        let (steps, mut done) = (Vec::from_iter(submission.steps.iter().map(kind)), 0);
        let last = loop {
            let count = self.watchdog.fitting(&steps[done..]);
            let encoder = self.encode(submission, &submission.steps[done..done + count]);
            done += count;
            if done == steps.len() {
                break encoder;
            }
            self.submit_commands(encoder)?;
        };
        let report = self.reports[0].clone();
        self.reports.rotate_left(1);
        let mapping =
            self.submit_with_reads(last, submission.reads(), &report, size_of::<Report>())?;
        self.running.push_back(Running {
            mapping,
            report,
            start,
            steps,
        });
        Ok(None)
    }

    fn has_ended(&mut self, _: usize) -> bool {
        let has_ended = |running: &Running| running.mapping.has_ended.load(Ordering::Acquire);
        self.device.poll(wgpu::PollType::Poll).is_err()
            || self.running.front().is_none_or(has_ended)
    }

    fn wait(&mut self, _: usize) -> Result<Report> {
        let running = self.running.pop_front().expect("a submission is running");
        self.poll(running.mapping.commands)?;
        // wgpu may put off a mapping until what was submitted after it has ended.
        if !running.mapping.has_ended.load(Ordering::Acquire) {
            self.poll(None)?;
        }
        let report = take_mapped(&running.report, size_of::<Report>(), |bytes| {
            // SAFETY: there are as many bytes as a report has, and any make a valid one.
            unsafe { bytes.as_ptr().cast::<Report>().read_unaligned() }
        })?;
        // The steps after a failure are skipped, so their time says nothing.
        if report.failed == failure::NONE {
            self.watchdog.learn(running.steps, running.start.elapsed());
        }
        Ok(report)
    }

    fn drain(&mut self) -> Result<()> {
        self.queue.submit([]);
        self.poll(None)
    }
}
