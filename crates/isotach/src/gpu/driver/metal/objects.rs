//! Metal's objects. `simulated.rs` has the same ones for other systems.
//!
//! Metal returns objects that an autorelease pool holds too, and a Rust thread has no pool. So each
//! function that calls it makes one.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr::{NonNull, null};

use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::{AnyObject, ProtocolObject};
use objc2_foundation::{NSError, NSNumber, NSProcessInfo, NSString};
use objc2_metal::{
    MTLBlitCommandEncoder, MTLBuffer, MTLCommandBuffer, MTLCommandBufferStatus, MTLCommandEncoder,
    MTLCommandQueue, MTLCompileOptions, MTLComputeCommandEncoder, MTLComputePipelineState,
    MTLCopyAllDevices, MTLDevice, MTLGPUFamily, MTLLanguageVersion, MTLLibrary, MTLResourceOptions,
    MTLSharedEvent, MTLSize,
};

use super::Facts;
use crate::gpu::driver::device_error;
use crate::launch::error::Result;

type Object<T> = Retained<ProtocolObject<T>>;

/// A GPU, and a queue of it.
pub struct Device {
    gpu: Object<dyn MTLDevice>,
    queue: Object<dyn MTLCommandQueue>,
    /// Each command buffer ends by raising this to its own number.
    event: Object<dyn MTLSharedEvent>,
    last_number: Cell<u64>,
}
/// Memory that the host and the GPU share.
pub struct Buffer(Object<dyn MTLBuffer>);
/// A compiled entry point.
pub struct Pipeline(Object<dyn MTLComputePipelineState>);
/// A command buffer. Clones are the same one.
#[derive(Clone)]
pub struct Commands {
    buffer: Object<dyn MTLCommandBuffer>,
    event: Object<dyn MTLSharedEvent>,
    number: u64,
}
/// Dispatches that run one after another.
pub struct Pass(Object<dyn MTLComputeCommandEncoder>);

// SAFETY: Metal ties neither to a thread, and the device's lock keeps them to one at a time.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Send for Commands {}

#[link(name = "IOKit", kind = "framework")]
unsafe extern "C" {
    fn IOServiceMatching(class: *const c_char) -> *mut c_void;
    fn IOServiceGetMatchingService(port: u32, matching: *mut c_void) -> u32;
    fn IORegistryEntryCreateCFProperty(
        entry: u32,
        key: &NSString,
        allocator: *const c_void,
        options: u32,
    ) -> *mut AnyObject;
    fn IOObjectRelease(object: u32) -> i32;
}

/// The GPU's cores, which only the system's registry tells.
fn cores() -> Option<usize> {
    let key = NSString::from_str("gpu-core-count");
    // SAFETY: the search consumes the dictionary, and port 0 is the default. An `NSString` is a
    // `CFString`, and the property is an object that the caller owns, or null.
    let property = unsafe {
        let service = IOServiceGetMatchingService(0, IOServiceMatching(c"AGXAccelerator".as_ptr()));
        if service == 0 {
            return None;
        }
        let property = IORegistryEntryCreateCFProperty(service, &key, null(), 0);
        IOObjectRelease(service);
        Retained::from_raw(property)?
    };
    Some(property.downcast::<NSNumber>().ok()?.as_usize()).filter(|&cores| cores > 0)
}

fn explain(error: Retained<NSError>) -> String {
    error.localizedDescription().to_string()
}

impl Device {
    /// Those of the M1's family or a later one, which all share the host's memory.
    pub fn all() -> Result<Vec<Self>> {
        autoreleasepool(|_| {
            let all = MTLCopyAllDevices();
            let is_apples = |gpu: &Object<dyn MTLDevice>| gpu.supportsFamily(MTLGPUFamily::Apple7);
            let open = |gpu: Object<dyn MTLDevice>| {
                let made = gpu.newCommandQueue().zip(gpu.newSharedEvent());
                let (queue, event) =
                    made.ok_or_else(|| device_error("Metal gave no queue, or no shared event"))?;
                Ok(Self {
                    gpu,
                    queue,
                    event,
                    last_number: Cell::new(0),
                })
            };
            match Vec::from_iter(all.iter().filter(is_apples)) {
                none if none.is_empty() && !all.is_empty() => Err(device_error(
                    "it takes only the GPUs of Apple's own processors; use `wgpu` or `opencl` for this one",
                )),
                gpus => gpus.into_iter().map(open).collect(),
            }
        })
    }

    /// What Metal says of it.
    pub(super) fn facts(&self) -> Facts {
        autoreleasepool(|_| Facts {
            model: self.gpu.name().to_string(),
            system: NSProcessInfo::processInfo()
                .operatingSystemVersionString()
                .to_string(),
            cores: cores(),
            memory: self.gpu.recommendedMaxWorkingSetSize(),
            max_buffer_bytes: self.gpu.maxBufferLength() as u64,
            local_bytes: self.gpu.maxThreadgroupMemoryLength(),
        })
    }

    /// A buffer, if there is room.
    pub fn buffer(&self, bytes: usize) -> Option<Buffer> {
        let shared = MTLResourceOptions::StorageModeShared;
        autoreleasepool(|_| {
            self.gpu
                .newBufferWithLength_options(bytes, shared)
                .map(Buffer)
        })
    }

    /// Compiles source with fast math off, or returns the compiler's log.
    pub fn compile(&self, source: &str, symbols: &[&str]) -> Result<Vec<Pipeline>, String> {
        autoreleasepool(|_| {
            let (source, options) = (NSString::from_str(source), MTLCompileOptions::new());
            #[allow(deprecated, reason = "its successor needs macOS 15")]
            options.setFastMathEnabled(false);
            // The default follows the SDK that the program was linked with. Every Apple processor has this one.
            options.setLanguageVersion(MTLLanguageVersion::Version2_3);
            let library = self
                .gpu
                .newLibraryWithSource_options_error(&source, Some(&options));
            let library = library.map_err(explain)?;
            let pipeline = |symbol: &&str| {
                let function = library.newFunctionWithName(&NSString::from_str(symbol));
                let function = function.ok_or_else(|| format!("it has no function {symbol}"))?;
                let pipeline = self
                    .gpu
                    .newComputePipelineStateWithFunction_error(&function);
                pipeline.map(Pipeline).map_err(explain)
            };
            symbols.iter().map(pipeline).collect()
        })
    }

    /// An empty command buffer, which keeps the buffers that it is given. It must not be able to end
    /// before an earlier one.
    pub fn commands(&self) -> Option<Commands> {
        self.last_number.update(|number| number + 1);
        Some(Commands {
            buffer: autoreleasepool(|_| self.queue.commandBuffer())?,
            event: self.event.clone(),
            number: self.last_number.get(),
        })
    }
}

impl Buffer {
    /// Its first byte.
    pub fn contents(&self) -> *mut u8 {
        self.0.contents().as_ptr().cast()
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.0.length()
    }
}

impl Pipeline {
    /// The most threads that a group may have.
    pub fn max_group_size(&self) -> usize {
        self.0.maxTotalThreadsPerThreadgroup()
    }
}

impl Commands {
    /// Adds a pass.
    pub fn compute(&self, encode: impl FnOnce(&mut Pass)) -> Option<()> {
        autoreleasepool(|_| {
            let mut pass = Pass(self.buffer.computeCommandEncoder()?);
            encode(&mut pass);
            pass.0.endEncoding();
            Some(())
        })
    }

    /// Adds copies to a buffer, each from a buffer and an offset there, to an offset, of a size.
    ///
    /// # Safety
    ///
    /// Each lies inside both buffers, and its numbers are multiples of 4.
    pub unsafe fn copy<'a>(
        &self,
        to: &Buffer,
        copies: impl Iterator<Item = (&'a Buffer, usize, usize, usize)>,
    ) -> Option<()> {
        autoreleasepool(|_| {
            let encoder = self.buffer.blitCommandEncoder()?;
            for (from, offset, at, bytes) in copies {
                // SAFETY: the command buffer keeps both buffers, and the caller vouches for the places.
                unsafe {
                    encoder.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size(
                        &from.0, offset, &to.0, at, bytes,
                    );
                }
            }
            encoder.endEncoding();
            Some(())
        })
    }

    /// Gives it to the GPU. Nothing may be added afterwards.
    pub fn commit(&self) {
        autoreleasepool(|_| {
            let event = ProtocolObject::from_ref(&*self.event);
            self.buffer.encodeSignalEvent_value(event, self.number);
            self.buffer.commit();
        });
    }

    /// Whether the GPU has no more of it to run. The event may say so before the status does, but
    /// one that has failed may never signal.
    pub fn has_ended(&self) -> bool {
        let ends = [
            MTLCommandBufferStatus::Completed,
            MTLCommandBufferStatus::Error,
        ];
        self.event.signaledValue() >= self.number || ends.contains(&self.buffer.status())
    }

    /// Waits for it, and returns the time of its end in seconds, or what went wrong.
    pub fn wait(&self) -> Result<f64, String> {
        autoreleasepool(|_| {
            self.buffer.waitUntilCompleted();
            match self.buffer.status() {
                MTLCommandBufferStatus::Completed => Ok(self.buffer.GPUEndTime()),
                _ => Err(self
                    .buffer
                    .error()
                    .map_or_else(|| "its work did not end".to_owned(), explain)),
            }
        })
    }
}

impl Pass {
    /// Binds a buffer from an offset on.
    ///
    /// # Safety
    ///
    /// The index is below 31, and the offset is inside the buffer and a multiple of 256.
    pub unsafe fn bind(&mut self, index: usize, buffer: &Buffer, offset: usize) {
        // SAFETY: the command buffer keeps the buffer, and the caller vouches for the numbers.
        unsafe {
            self.0
                .setBuffer_offset_atIndex(Some(&buffer.0), offset, index)
        }
    }

    /// Binds a copy of a word.
    ///
    /// # Safety
    ///
    /// The index is below 31.
    pub unsafe fn bind_word(&mut self, index: usize, word: u32) {
        // SAFETY: the bytes are copied before it returns, and the caller vouches for the index.
        unsafe {
            self.0
                .setBytes_length_atIndex(NonNull::from(&word).cast(), size_of::<u32>(), index)
        }
    }

    /// Adds a dispatch.
    ///
    /// # Safety
    ///
    /// What is bound is as the code requires, and the pipeline has room for the group.
    pub unsafe fn dispatch(&mut self, pipeline: &Pipeline, groups: u32, group_size: u32) {
        let line = |width: u32| MTLSize {
            width: width as usize,
            height: 1,
            depth: 1,
        };
        self.0.setComputePipelineState(&pipeline.0);
        self.0
            .dispatchThreadgroups_threadsPerThreadgroup(line(groups), line(group_size));
    }
}
