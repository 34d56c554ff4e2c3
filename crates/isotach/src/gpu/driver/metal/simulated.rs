//! Stands in for `objects.rs` in tests, where there is no Metal. The library that `SIMULATED_METAL`
//! names compiles Metal source as the host's C++, and runs it. Work runs only when it is waited for.

use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use libloading::Library;

use super::Facts;
use crate::gpu::driver::device_error;
use crate::launch::error::Result;
use crate::launch::setting;

const BINDINGS: usize = 31;

type Compile = unsafe extern "C" fn(*const c_char, *mut *const c_char) -> usize;
type Find = unsafe extern "C" fn(usize, *const c_char) -> usize;
type Dispatch = unsafe extern "C" fn(usize, u32, u32, *const [*mut c_void; BINDINGS]);

/// One of the library's functions.
fn function<F: Copy>(name: &str) -> Option<F> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: it is the simulator, which is never unloaded, and each caller has its function's type.
    unsafe {
        let library = LIBRARY.get_or_init(|| Library::new(setting::path("SIMULATED_METAL")?).ok());
        library.as_ref()?.get(name).ok().map(|function| *function)
    }
}

/// The command buffers that have been committed and not run.
type Queue = Arc<Mutex<VecDeque<Commands>>>;

pub struct Device(Queue, Instant);

#[derive(Clone)]
pub struct Buffer(Arc<Memory>);

struct Memory(*mut [MaybeUninit<u128>]);

// SAFETY: it is plain memory, and the driver keeps its users apart as it would for a GPU.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and nothing else has it.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

pub struct Pipeline(usize);

#[derive(Clone)]
pub struct Commands {
    queue: Queue,
    origin: Instant,
    work: Arc<Mutex<Vec<Work>>>,
    end: Arc<OnceLock<f64>>,
}

type Work = Box<dyn FnOnce() + Send>;

#[derive(Clone)]
enum Binding {
    Buffer(Buffer, usize),
    Word(u32),
}

#[derive(Default)]
pub struct Pass {
    bound: [Option<Binding>; BINDINGS],
    work: Vec<Work>,
}

impl Device {
    pub fn all() -> Result<Vec<Self>> {
        function::<Dispatch>("dispatch").ok_or_else(|| device_error(super::super::NO_METAL))?;
        Ok(vec![Self(Queue::default(), Instant::now())])
    }

    pub(super) fn facts(&self) -> Facts {
        Facts {
            model: "Simulator".to_owned(),
            system: "simulated".to_owned(),
            cores: Some(3),
            memory: 1 << 30,
            max_buffer_bytes: 768 << 20,
            local_bytes: 32 << 10,
        }
    }

    pub fn buffer(&self, bytes: usize) -> Option<Buffer> {
        let memory = Box::into_raw(Box::new_uninit_slice(bytes.div_ceil(size_of::<u128>())));
        Some(Buffer(Arc::new(Memory(memory))))
    }

    pub fn compile(&self, source: &str, symbols: &[&str]) -> Result<Vec<Pipeline>, String> {
        let (compile, find): (Compile, Find) = function("compile").zip(function("find")).unwrap();
        let (text, mut log) = (|text| CString::new(text).unwrap(), c"".as_ptr());
        // SAFETY: the strings outlive the calls, and the log lasts until this thread compiles again.
        unsafe {
            match compile(text(source).as_ptr(), &mut log) {
                0 => Err(CStr::from_ptr(log).to_string_lossy().into_owned()),
                library => Ok((symbols.iter())
                    .map(|&symbol| Pipeline(find(library, text(symbol).as_ptr())))
                    .collect()),
            }
        }
    }

    pub fn commands(&self) -> Option<Commands> {
        Some(Commands {
            queue: self.0.clone(),
            origin: self.1,
            work: Arc::default(),
            end: Arc::default(),
        })
    }
}

impl Buffer {
    pub fn contents(&self) -> *mut u8 {
        self.0.0.cast()
    }

    pub fn bytes(&self) -> usize {
        self.0.0.len() * size_of::<u128>()
    }
}

impl Pipeline {
    pub fn max_group_size(&self) -> usize {
        1024
    }
}

impl Commands {
    pub fn compute(&self, encode: impl FnOnce(&mut Pass)) -> Option<()> {
        let mut pass = Pass::default();
        encode(&mut pass);
        self.work.lock().unwrap().extend(pass.work);
        Some(())
    }

    pub unsafe fn copy<'a>(
        &self,
        to: &Buffer,
        copies: impl Iterator<Item = (&'a Buffer, usize, usize, usize)>,
    ) -> Option<()> {
        for (from, offset, at, bytes) in copies {
            assert!(offset + bytes <= from.bytes() && at + bytes <= to.bytes());
            assert!((offset | at | bytes).is_multiple_of(4));
            let (from, to) = (from.clone(), to.clone());
            // SAFETY: both sides are inside their buffers, which the closure keeps.
            let copy = move || unsafe {
                from.contents()
                    .add(offset)
                    .copy_to(to.contents().add(at), bytes)
            };
            self.work.lock().unwrap().push(Box::new(copy));
        }
        Some(())
    }

    pub fn commit(&self) {
        self.queue.lock().unwrap().push_back(self.clone());
    }

    pub fn has_ended(&self) -> bool {
        self.end.get().is_some()
    }

    pub fn wait(&self) -> Result<f64, String> {
        while !self.has_ended() {
            let next = self.queue.lock().unwrap().pop_front();
            let next = next.expect("a command buffer is committed before it is waited for");
            next.work.lock().unwrap().drain(..).for_each(|work| work());
            next.end.get_or_init(|| self.origin.elapsed().as_secs_f64());
        }
        Ok(*self.end.wait())
    }
}

impl Pass {
    pub unsafe fn bind(&mut self, index: usize, buffer: &Buffer, offset: usize) {
        assert!(offset < buffer.bytes() && offset.is_multiple_of(256));
        self.bound[index] = Some(Binding::Buffer(buffer.clone(), offset));
    }

    pub unsafe fn bind_word(&mut self, index: usize, word: u32) {
        self.bound[index] = Some(Binding::Word(word));
    }

    pub unsafe fn dispatch(&mut self, pipeline: &Pipeline, groups: u32, group_size: u32) {
        let (code, mut bound) = (pipeline.0, self.bound.clone());
        let dispatch: Dispatch = function("dispatch").unwrap();
        self.work.push(Box::new(move || {
            let addresses = bound.each_mut().map(|binding| match binding {
                Some(Binding::Buffer(buffer, offset)) => {
                    buffer.contents().wrapping_add(*offset).cast()
                }
                Some(Binding::Word(word)) => (&raw mut *word).cast(),
                None => std::ptr::null_mut(),
            });
            // SAFETY: the closure keeps what is bound, and the caller has vouched for what that holds.
            unsafe { dispatch(code, groups, group_size, &addresses) };
        }));
    }
}
