//! Asks PMIx, the library through which a launcher describes a job to its ranks.

use std::ffi::CStr;

/// One of the job's facts that is text, if the MPI in this process has started PMIx.
#[cfg(target_os = "linux")]
pub fn job_text(key: &CStr) -> Option<String> {
    use std::ffi::{c_char, c_int, c_void};
    use std::ptr::{null, null_mut};

    /// `pmix_proc_t`.
    #[repr(C)]
    struct Process {
        namespace: [u8; 256],
        rank: u32,
    }

    /// The start of a `pmix_value_t`.
    #[repr(C)]
    struct Value {
        kind: u16,
        text: *mut c_char,
    }

    type Get = unsafe extern "C" fn(
        *const Process,
        *const c_char,
        *const c_void,
        usize,
        *mut *mut Value,
    ) -> c_int;
    const RANK_WILDCARD: u32 = u32::MAX - 1;
    const STRING: u16 = 3;

    let name = std::env::var("PMIX_NAMESPACE").ok()?;
    let mut job = Process {
        namespace: [0; _],
        rank: RANK_WILDCARD,
    };
    (job.namespace[..255].get_mut(..name.len())?).copy_from_slice(name.as_bytes());
    let mut value = null_mut();
    // SAFETY: the function and the layouts are those of the PMIx standard, and both strings end in
    // a zero. The call fails if PMIx has not started. If it succeeds, the value and its text are
    // ours and come from `malloc`, and the text is read only if the kind says that there is one.
    unsafe {
        let get = crate::library::find(c"PMIx_Get");
        let get = std::mem::transmute::<*mut c_void, Option<Get>>(get)?;
        if get(&job, key.as_ptr(), null(), 0, &mut value) != 0 || value.is_null() {
            return None;
        }
        let text = ((*value).kind == STRING && !(*value).text.is_null()).then(|| {
            let text = CStr::from_ptr((*value).text).to_string_lossy().into_owned();
            libc::free((*value).text.cast());
            text
        });
        libc::free(value.cast());
        text
    }
}

#[cfg(not(target_os = "linux"))]
pub fn job_text(_key: &CStr) -> Option<String> {
    None
}
