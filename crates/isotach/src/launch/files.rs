//! Where Isotach keeps files, and when it writes the last of them.

use std::path::PathBuf;

use super::setting;

/// `ISOTACH_CACHE`, or else Isotach's part of the user's cache folder.
pub fn cache_folder() -> Option<PathBuf> {
    let under = |variable, path| Some(setting::path(variable)?.join(path));
    let usual = match cfg!(target_os = "macos") {
        true => "Library/Caches/isotach",
        false => ".cache/isotach",
    };
    setting::path("ISOTACH_CACHE")
        .or_else(|| under("XDG_CACHE_HOME", "isotach"))
        .or_else(|| under("LOCALAPPDATA", "isotach"))
        .or_else(|| under("HOME", usual))
}

/// Has a function called when the process exits.
pub fn at_exit(callback: extern "C" fn()) {
    // SAFETY: every C runtime has `atexit` with this signature.
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(callback);
}
