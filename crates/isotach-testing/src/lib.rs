//! Makes a test that cannot run count as ignored, and not as passed.
//!
//! Rust's harness must know at compile time which tests to ignore, so `build.rs` looks at the
//! machine, and looks again when a driver or one of its variables changes.

use std::path::Path;
use std::{env, fs};

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

const GPU_SOFTWARE: Option<&str> = Some("scripts/install-gpu-software");
const MPI: Option<&str> = Some("scripts/install-mpi");
const PYTHON: Option<&str> = Some("scripts/install-python");

/// What a test can need: its name, its description, and the script that installs it, if one can.
const NEEDS: &[(&str, &str, Option<&str>)] = &[
    ("avx2", "a processor with AVX2", None),
    ("avx512", "a processor with AVX-512", None),
    ("clang", "clang 19", GPU_SOFTWARE),
    ("cuda", "a CUDA device", None),
    ("cuobjdump", "NVIDIA's cuobjdump and nvdisasm", GPU_SOFTWARE),
    ("cxx", "a C++ compiler", GPU_SOFTWARE),
    ("gdb", "gdb 13 or later, with Python", GPU_SOFTWARE),
    ("hip", "a HIP device", None),
    ("hiprtc", "hipRTC, and LLVM 19's objdump", GPU_SOFTWARE),
    ("mpi", "Open MPI and UCX", MPI),
    ("numpy", "NumPy in python3", PYTHON),
    ("nvrtc", "NVRTC", GPU_SOFTWARE),
    ("oclgrind", "Oclgrind", GPU_SOFTWARE),
    ("open_mpi_5", "Open MPI 5 in the folder OPEN_MPI_5", None),
    ("opencl", "an OpenCL device", GPU_SOFTWARE),
    (
        "real_matrices",
        "matrices in the folder REAL_MATRICES",
        None,
    ),
    ("system_lavapipe", "the system's lavapipe", GPU_SOFTWARE),
    ("vtk", "VTK in python3", PYTHON),
    ("wgpu", "a wgpu device", GPU_SOFTWARE),
];

/// Runs the rest of a test in a process of its own. ROCm has a copy of LLVM, which crashes the one
/// in lavapipe if one process loads both.
const ALONE: &str = r#"
    if std::env::var_os("TEST_IS_ALONE").is_none() {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--include-ignored", "--exact", std::thread::current().name().unwrap()])
            .env("TEST_IS_ALONE", "1")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains("1 passed"), "{}\n{text}", output.status);
        return OUTCOME;
    }
"#;

/// Stands in place of `#[test]` on a test that needs something of the machine.
///
/// `#[test_needing(real_matrices, cuda | opencl)]` needs the matrices and one of the two devices.
/// `gpu` is short for `cuda | hip | opencl | wgpu`. If the test's crate has a cargo feature with a need's
/// name, that must be on as well.
///
/// Where a need is not met, the test is ignored. With `CI=true` it fails instead, if anything that
/// it names is missing and a script can install it.
#[proc_macro_attribute]
pub fn test_needing(needs: TokenStream, test: TokenStream) -> TokenStream {
    let (mut conditions, mut reasons, mut checks) = (Vec::new(), Vec::new(), String::new());
    for need in needs.to_string().split(',').map(str::trim) {
        let need = if need == "gpu" {
            "cuda|hip|opencl|wgpu"
        } else {
            need
        };
        let (mut usable, mut described) = (Vec::new(), Vec::new());
        for name in need.split('|').map(str::trim) {
            let known = NEEDS.iter().find(|known| known.0 == name);
            let (_, what, script) = known.unwrap_or_else(|| panic!("there is no need `{name}`"));
            let (is_built, feature) = match has_feature(name) {
                true => (
                    format!("feature = {name:?}"),
                    format!(" with --features {name}"),
                ),
                false => ("all()".to_owned(), String::new()),
            };
            described.push(format!("{what}{feature}"));
            if env!("MACHINE_HAS").split(' ').any(|had| had == name) {
                usable.push(is_built);
            } else if let (Some(script), Some("true")) = (script, option_env!("CI")) {
                let message = format!("CI needs {what}; run {script}");
                checks += &format!("if cfg!({is_built}) {{ panic!({message:?}) }}");
                usable.push(is_built);
            }
        }
        conditions.push(format!("any({})", usable.join(",")));
        reasons.push(described.join(" or "));
    }
    let (condition, reason) = (conditions.join(","), reasons.join(", and "));
    let marks = format!(r#"#[test] #[cfg_attr(not(all({condition})), ignore = "needs {reason}")]"#);

    let mut test = Vec::from_iter(test);
    let Some(TokenTree::Group(body)) = test.pop() else {
        panic!("a test is a function")
    };
    if needs.to_string().contains("hiprtc") {
        let gives_a_result = matches!(test.last(), Some(TokenTree::Punct(_)));
        checks += &ALONE.replace("OUTCOME", if gives_a_result { "Ok(())" } else { "" });
    }
    let statements = tokens(&checks).into_iter().chain(body.stream());
    let mut checked = Group::new(Delimiter::Brace, statements.collect());
    checked.set_span(body.span());
    test.push(checked.into());
    tokens(&marks).into_iter().chain(test).collect()
}

fn tokens(text: &str) -> TokenStream {
    text.parse().unwrap()
}

/// Whether the crate that is being compiled declares a cargo feature.
fn has_feature(name: &str) -> bool {
    let folder = env::var_os("CARGO_MANIFEST_DIR").unwrap();
    let manifest = fs::read_to_string(Path::new(&folder).join("Cargo.toml")).unwrap();
    manifest.contains(&format!("\n{name} = ["))
}
