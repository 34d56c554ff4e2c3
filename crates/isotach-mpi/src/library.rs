//! Functions that only some MPI libraries have. They are looked up in the running process.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::LazyLock;

/// The address of a function in any library that is loaded, or null.
pub fn find(name: &CStr) -> *mut c_void {
    #[cfg(target_os = "linux")]
    // SAFETY: the name ends in a zero, and the call only reads it.
    return unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    #[cfg(not(target_os = "linux"))]
    {
        _ = name;
        std::ptr::null_mut()
    }
}

/// Whether MPI, which has started, says that it can send from a back end's memory and receive into it.
pub fn takes_memory_of(backend: &str) -> bool {
    let queries: &[&CStr] = match backend {
        "cuda" => &[c"MPIX_Query_cuda_support"],
        // Open MPI's name, and MPICH's.
        "hip" => &[c"MPIX_Query_rocm_support", c"MPIX_Query_hip_support"],
        _ => &[],
    };
    queries.iter().any(|name| {
        // SAFETY: both libraries declare these as `int (void)`, and a null address becomes `None`.
        let query: Option<extern "C" fn() -> c_int> = unsafe { transmute(find(name)) };
        query.is_some_and(|query| query() == 1)
    })
}

/// Runs a poll in which Open MPI does not yield the core, as it otherwise does on a crowded host.
pub fn without_yielding<T>(poll: impl FnOnce() -> T) -> T {
    static SET: LazyLock<Option<extern "C" fn(bool) -> bool>> = LazyLock::new(|| {
        // SAFETY: that is its type in `opal_progress.h`. It sets a flag, and returns the old value.
        unsafe { transmute(find(c"opal_progress_set_yield_when_idle")) }
    });
    let Some(set) = *SET else { return poll() };
    let before = set(false);
    let polled = poll();
    set(before);
    polled
}
