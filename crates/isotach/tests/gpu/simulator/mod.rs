//! Builds the simulator for a test. The tests of other crates include this file too.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

/// The folder in which it has been built. Test programs that may run at once each have their own.
pub fn folder() -> &'static str {
    static FOLDER: OnceLock<String> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let profile = if cfg!(debug_assertions) {
            "debug"
        } else {
            "release"
        };
        let (parent, name) = (env!("CARGO_TARGET_TMPDIR"), env!("CARGO_PKG_NAME"));
        let folder = format!("{parent}/simulated-cuda/{name}-{profile}");
        let build =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../isotach/tests/gpu/simulator/build");
        assert!(Command::new(build).arg(&folder).status().unwrap().success());
        folder
    })
}

/// The variables that put it in place of NVIDIA's libraries.
pub fn variables() -> [(&'static str, &'static str); 4] {
    [
        ("LD_LIBRARY_PATH", folder()),
        ("CUDA_PATH", folder()),
        ("ISOTACH_CACHE", folder()),
        ("CUDA_VISIBLE_DEVICES", "0"),
    ]
}
