//! OpenCL 1.2.
//!
//! A buffer may not be changed in one queue while another uses it, and every kernel is given the
//! heap. So there is one channel. Copies have a queue of their own, which waits for the channel only
//! where a running submission has the same buffer.

mod devices;
mod staging;

use std::collections::{HashMap, VecDeque};
use std::ptr::{null, null_mut};
use std::time::Duration;

use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{self, ClError};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

pub use self::devices::find;
use self::devices::{describe, has_extension, resident_groups, unit_local_bytes};
use self::staging::Staging;
use super::ring::{ARGUMENT_SLOT_BYTES, DATA_SLOT_BYTES, Ring};
use super::{
    Description, Driver, Function, Handle, Lent, Refusal, Report, Step, Submission, Unit,
    compile_error, device_error,
};
use crate::launch::backend::PlanState;
use crate::launch::error::{Error, ErrorKind, Result};

/// Makes the error for a call that has failed.
fn failed(action: &'static str) -> impl Fn(ClError) -> Error {
    move |error| match error.0 {
        error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | error_codes::CL_OUT_OF_HOST_MEMORY => {
            let message = format!("out of memory: OpenCL gave {error} when {action}");
            Error::new(ErrorKind::OutOfMemory, message)
        }
        _ => device_error(format!("OpenCL gave {error} when {action}")),
    }
}

struct OpenCl {
    channel: Ring<Staging>,
    copies: Ring<Staging>,
    /// The uploads of `copies` that the channel has been made to follow.
    followed: usize,
    /// The buffers of each submission that has not been waited for.
    running: VecDeque<Vec<Handle>>,
    /// Each function and its group's size.
    kernels: Vec<(Kernel, usize)>,
    buffers: HashMap<Handle, Buffer<u8>>,
    /// The markers whose times have not been read, oldest first.
    stamps: VecDeque<Event>,
    context: Context,
    device: Device,
    description: Description,
}

impl OpenCl {
    fn open(device: Device) -> Result<Self> {
        let description = describe(&device).map_err(failed("describing the device"))?;
        let has_long = device
            .profile()
            .is_ok_and(|profile| profile == "FULL_PROFILE")
            || has_extension(&device, "cles_khr_int64");
        if !has_long || !device.endian_little().unwrap_or(false) {
            let model = &description.model;
            return Err(device_error(format!(
                "{model} lacks little-endian 64-bit integers"
            )));
        }
        let context = Context::from_device(&device).map_err(failed("making a context"))?;
        let ring = |slot_bytes| {
            let staging = Staging::new(&context, slot_bytes);
            staging.map(Ring::new).map_err(failed("making a queue"))
        };
        Ok(Self {
            channel: ring(ARGUMENT_SLOT_BYTES)?,
            copies: ring(DATA_SLOT_BYTES)?,
            followed: 0,
            running: VecDeque::new(),
            kernels: Vec::new(),
            buffers: HashMap::new(),
            stamps: VecDeque::new(),
            context,
            device,
            description,
        })
    }

    fn build(&mut self, program: &mut Program, unit: &Unit<'_>) -> Result<Vec<Function>> {
        let id = self.device.id();
        program
            .build(&[id], &self.options(unit.fast_math))
            .map_err(|error| {
                let log = program.get_build_log(id).unwrap_or_default();
                compile_error("OpenCL", &format!("{error}\n{log}"))
            })?;
        let mut functions = Vec::new();
        for entry in unit.entries {
            let kernel =
                Kernel::create(program, entry.symbol).map_err(failed("finding a kernel"))?;
            // Queuing it would fail, with an error that does not say why.
            if let Ok(most) = kernel.get_work_group_size(id)
                && most < entry.group_size as usize
            {
                let message = format!(
                    "its groups have {} threads, and the device has room for {most}; set ISOTACH_GROUP_SIZE",
                    entry.group_size
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            let local = kernel.get_local_mem_size(id).unwrap_or(0);
            functions.push(Function {
                number: self.kernels.len(),
                resident: resident_groups(entry.group_size, local, unit_local_bytes(&self.device)),
            });
            self.kernels.push((kernel, entry.group_size as usize));
        }
        Ok(functions)
    }

    /// Makes the channel's later commands come after the writes so far.
    fn follow_writes(&mut self) -> Result<()> {
        let fence = self.copies.fence_of_uploads(&mut self.followed);
        fence.map_or(Ok(()), |fence| {
            self.channel.pinned.follow(&self.copies.pinned, fence)
        })
    }

    /// Makes later copies come after the running submissions, if one of those has this buffer.
    fn follow_users(&self, buffer: Handle) -> Result<()> {
        if self.running.iter().any(|buffers| buffers.contains(&buffer)) {
            let fence = self.channel.fence_of_submissions();
            self.copies.pinned.follow(&self.channel.pinned, fence)?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Driver::submit`].
    unsafe fn enqueue(&self, submission: &Submission<'_>, step: &Step) -> opencl3::Result<()> {
        let (common, (kernel, group_size)) = (&submission.common, &self.kernels[step.function]);
        let own = &submission.buffers[step.buffers.clone()];
        let (queue, threads) = (
            &self.channel.pinned.queue,
            step.groups as usize * group_size,
        );
        // SAFETY: these are the convention's parameters, a handle is a `cl_mem`, and the caller
        // vouches for what they hold.
        unsafe {
            kernel.set_arg(0, &common.arguments)?;
            kernel.set_arg(1, &step.at)?;
            for (index, buffer) in (2..).zip([common.status, common.heap].iter().chain(own)) {
                kernel.set_arg(index, buffer)?;
            }
            queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &threads, group_size, &[])?;
        }
        Ok(())
    }
}

impl Driver for OpenCl {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Handle> {
        // SAFETY: no host pointer is given, and the buffer has a first byte.
        let buffer = unsafe {
            Buffer::create(&self.context, memory::CL_MEM_READ_WRITE, bytes, null_mut()).and_then(
                |mut buffer| {
                    // Drivers find the memory at its first use. Running out here is an error that
                    // can be lived with, and in the middle of a batch it is not.
                    (self.copies.pinned.queue).enqueue_write_buffer(
                        &mut buffer,
                        CL_BLOCKING,
                        0,
                        &[0u8],
                        &[],
                    )?;
                    Ok(buffer)
                },
            )
        };
        let buffer = buffer.map_err(failed("allocating a buffer"))?;
        let handle = buffer.get().expose_provenance() as Handle;
        self.buffers.insert(handle, buffer);
        Ok(handle)
    }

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
        self.follow_users(to)?;
        // SAFETY: the caller's promise.
        unsafe { self.copies.write(to, offset, from, bytes)? };
        let flushed = self.copies.pinned.queue.flush();
        flushed.map_err(failed("submitting a copy"))
    }

    unsafe fn read(
        &mut self,
        from: Handle,
        offset: usize,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        self.follow_users(from)?;
        // SAFETY: the caller's promise.
        unsafe { self.copies.read(from, offset, to, bytes) }
    }

    fn options(&self, fast_math: bool) -> String {
        let rounding = match (fast_math, self.description.is_exact) {
            (true, _) => " -cl-mad-enable",
            (false, true) => " -cl-fp32-correctly-rounded-divide-sqrt",
            (false, false) => "",
        };
        // Without `-w`, some drivers count their warnings on the program's standard error.
        format!("-cl-std=CL1.2 -w{rounding}")
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        let program = Program::create_from_source(&self.context, unit.source);
        let mut program = program.map_err(failed("taking source"))?;
        let functions = self.build(&mut program, unit)?;
        let code = program.get_binaries().ok().and_then(|mut all| all.pop());
        Ok((functions, code.filter(|code| !code.is_empty())))
    }

    unsafe fn load(&mut self, unit: &Unit<'_>, code: &[u8]) -> Result<Vec<Function>> {
        // SAFETY: the device is the context's, and the caller vouches for the code.
        let program =
            unsafe { Program::create_from_binary(&self.context, &[self.device.id()], &[code]) };
        self.build(&mut program.map_err(failed("taking cached code"))?, unit)
    }

    unsafe fn submit(
        &mut self,
        submission: &Submission<'_>,
        _: &mut PlanState,
    ) -> Result<Option<Refusal>> {
        self.follow_writes()?;
        let buffers = submission.buffers.iter().copied();
        (self.running).push_back(buffers.chain([submission.common.heap]).collect());
        // SAFETY: the caller's promise.
        let refusal = unsafe {
            self.channel.write_arguments(submission)?;
            let refusal = submission.queue_each(|step| {
                self.enqueue(submission, step)
                    .map_err(failed("queuing a kernel"))
            });
            self.channel.ask_report(submission)?;
            refusal
        };
        let flushed = self.channel.pinned.queue.flush();
        flushed.map(|()| refusal).map_err(failed("submitting work"))
    }

    fn has_ended(&mut self, _: usize) -> bool {
        self.channel.has_report()
    }

    fn wait(&mut self, _: usize) -> Result<Report> {
        self.running.pop_front();
        self.channel.report()
    }

    fn stamp(&mut self, _: usize) -> Result<bool> {
        self.follow_writes()?;
        let queue = &self.channel.pinned.queue;
        // SAFETY: the list is empty, so it waits for all earlier commands.
        let marker = unsafe { queue.enqueue_marker_with_wait_list(&[]) };
        // Unless it is flushed, it may be passed only when someone waits for it.
        let marker = marker.and_then(|marker| queue.flush().map(|()| marker));
        self.stamps
            .push_back(marker.map_err(failed("queuing an event"))?);
        Ok(true)
    }

    fn read_stamp(&mut self, _: usize) -> Result<Option<Duration>> {
        let Some(marker) = self.stamps.pop_front() else {
            return Ok(None);
        };
        marker.wait().map_err(failed("waiting for an event"))?;
        // Some drivers do not time markers.
        let end = marker.profiling_command_end().ok().filter(|&end| end > 0);
        Ok(end.map(Duration::from_nanos))
    }

    fn lend(&mut self) -> Result<Lent> {
        self.follow_writes()?;
        Ok(Lent {
            queue: self.channel.pinned.queue.get().expose_provenance(),
            context: self.context.get().expose_provenance(),
            _current: None,
        })
    }

    fn drain(&mut self) -> Result<()> {
        ([&self.copies, &self.channel].iter())
            .try_for_each(|ring| ring.pinned.queue.finish())
            .map_err(failed("waiting for the queues"))
    }
}
