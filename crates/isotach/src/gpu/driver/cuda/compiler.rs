//! NVRTC or hipRTC, once one has been found. They are called alike.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use libloading::Library;

use super::api::{Entry, Object, Version, entry_points};
use crate::gpu::driver::{compile_error, device_error};
use crate::launch::error::Result;

entry_points! {
    /// What both have.
    Entries {
        create: nvrtcCreateProgram | hiprtcCreateProgram(
            *mut Object, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char
        );
        compile: nvrtcCompileProgram | hiprtcCompileProgram(Object, c_int, *const *const c_char);
        destroy: nvrtcDestroyProgram | hiprtcDestroyProgram(*mut Object);
        code_size: nvrtcGetCUBINSize | hiprtcGetCodeSize(Object, *mut usize);
        code: nvrtcGetCUBIN | hiprtcGetCode(Object, *mut u8);
        log_size: nvrtcGetProgramLogSize | hiprtcGetProgramLogSize(Object, *mut usize);
        log: nvrtcGetProgramLog | hiprtcGetProgramLog(Object, *mut u8);
    }
}

/// Calls a compiler, and names the call in its error.
macro_rules! call {
    ($entry:expr, $($argument:expr),* $(,)?) => {
        match ($entry.function)($($argument),*) {
            0 => Ok(()),
            code => Err(format!("{} gave error {code}", $entry.name)),
        }
    };
}
pub(super) use call;

/// A compiler that suits a driver and a device.
pub struct Compiler {
    pub name: &'static str,
    pub version: Version,
    pub entries: Entries,
    /// Its options, with spaces between: those for exact arithmetic, and those for fast.
    pub options: [String; 2],
}

impl Compiler {
    /// Returns machine code, or PTX that ends in a zero byte.
    pub fn compile(&self, source: &str, fast_math: bool) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text.replace('\0', " ")).unwrap_or_default();
        let options = Vec::from_iter(self.options[usize::from(fast_math)].split(' ').map(text));
        let pointers = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let (entries, source, mut program) = (&self.entries, text(source), null_mut());
        let (name, count) = (c"isotach.cu".as_ptr(), pointers.len() as i32);
        // SAFETY: the strings outlive the calls, and each output is read with its own size.
        let code = unsafe {
            call!(
                entries.create,
                &mut program,
                source.as_ptr(),
                name,
                0,
                null(),
                null()
            )
            .map_err(device_error)?;
            let code = match call!(entries.compile, program, count, pointers.as_ptr()) {
                Ok(()) => output(program, &entries.code_size, &entries.code),
                Err(why) => {
                    let log = output(program, &entries.log_size, &entries.log).unwrap_or_default();
                    Err(format!("{why}\n{}", String::from_utf8_lossy(&log)))
                }
            };
            _ = call!(entries.destroy, &mut program);
            code
        };
        code.map_err(|log| compile_error(self.name, &log))
    }
}

/// # Safety
///
/// The program is live, and `size` gives the size of what `get` writes.
unsafe fn output(
    program: Object,
    size: &Entry<unsafe extern "system" fn(Object, *mut usize) -> c_int>,
    get: &Entry<unsafe extern "system" fn(Object, *mut u8) -> c_int>,
) -> Result<Vec<u8>, String> {
    let mut len = 0;
    // SAFETY: the program is live, and the bytes are as many as `size` asks for.
    unsafe {
        call!(size, program, &mut len)?;
        let mut bytes = vec![0u8; len];
        call!(get, program, bytes.as_mut_ptr())?;
        Ok(bytes)
    }
}
