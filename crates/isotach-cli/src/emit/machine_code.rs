//! Compiles the workloads for an H100, and holds what ptxas makes of them to limits.

use std::collections::HashMap;
use std::process::Command;

use isotach::__private::{KernelSource, Target};
use isotach_testing::test_needing;

use crate::bench::Workload;

/// A workload, its size, and each kernel that it must consist of, with the most registers, the most
/// bytes of stack, and the least KiB of loads in flight on a multiprocessor, of which some are 128-bit if that says so.
type Limits = (
    &'static str,
    &'static [usize],
    &'static [(&'static str, u32, u32, u32, bool)],
);

#[rustfmt::skip]
const LIMITS: &[Limits] = &[
    ("saxpy", &[4096], &[("saxpy_items", 32, 0, 32, true)]),
    ("triad", &[4096], &[("triad_items", 40, 0, 32, true)]),
    ("dot", &[1 << 14], &[("dot_blocks", 64, 0, 32, true)]),
    ("chain", &[1 << 14], &[("add_scaled_add_scaled_precondition_dot_blocks", 80, 0, 32, true)]),
    ("yax", &[256, 64], &[("yax_items", 40, 0, 32, false), ("yax_fold_values", 64, 0, 32, false)]),
    ("yax", &[4, 1 << 13], &[
        ("yax_parts", 64, 0, 32, false),
        ("yax_wholes", 64, 0, 0, false),
        ("yax_fold_values", 64, 0, 32, false),
    ]),
    ("cg", &[32, 32], &[
        // In loops that gather, ptxas spills a few words to keep one more group resident.
        ("cg_curvature_blocks", 80, 16, 32, false),
        ("cg_descend_blocks", 80, 0, 32, true),
        ("cg_turn_items", 64, 0, 32, true),
    ]),
    ("spmv", &[8, 8, 8], &[("sparse_product_items", 80, 16, 24, false)]),
    ("stencil", &[64, 64], &[("stencil_items", 40, 0, 32, false)]),
    ("nbody", &[64], &[("nbody_items", 64, 0, 0, false)]),
    ("mandelbrot", &[16, 16], &[("mandelbrot_items", 32, 0, 0, false)]),
];

/// What a multiprocessor of an H100 holds.
const REGISTERS: u32 = 1 << 16;
const THREADS: u32 = 2048;

/// What a kernel takes and does.
#[derive(Debug)]
struct Figures {
    registers: u32,
    /// Spills are part of it.
    stack: u32,
    kib_in_flight: u32,
    has_wide_loads: bool,
}

fn examine(source: &KernelSource) -> Figures {
    let cubin = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cubin, source.compile_with_nvrtc(90).unwrap()).unwrap();
    let output = Command::new("cuobjdump")
        .args(["-res-usage", "-sass"])
        .arg(cubin.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let listing = String::from_utf8_lossy(&output.stdout);
    let number = |text: &str, after: &str| -> u32 {
        let rest = text
            .split_once(after)
            .unwrap_or_else(|| panic!("no {after} in {text}"))
            .1;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    let (registers, group_size) = (
        number(&listing, "REG:"),
        number(&source.text, "__launch_bounds__("),
    );
    let resident = THREADS.min(REGISTERS / registers.next_multiple_of(8)) / group_size * group_size;
    let code = Vec::from_iter(listing.lines().filter_map(|line| {
        let (address, rest) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        Some((
            u32::from_str_radix(address, 16).ok()?,
            rest.split_once(';')?.0.trim(),
        ))
    }));
    // A loop ends in a branch backwards.
    let loops = code.iter().filter_map(|&(end, text)| {
        let start = u32::from_str_radix(text.split_once("BRA")?.1.rsplit_once("0x")?.1, 16).ok()?;
        Some(
            code.iter()
                .filter(move |one| (start..end).contains(&one.0))
                .map(|one| one.1),
        )
    });
    Figures {
        registers,
        stack: number(&listing, "STACK:"),
        kib_in_flight: loops.map(bytes_in_flight).max().unwrap_or(0) * resident / 1024,
        has_wide_loads: code.iter().any(|one| one.1.contains("LDG.E.128")),
    }
}

/// The most bytes of buffers that a thread asks for before it needs any of them, or branches.
fn bytes_in_flight<'a>(code: impl Iterator<Item = &'a str>) -> u32 {
    let (mut pending, mut most) = (HashMap::new(), 0);
    for text in code {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        let registers =
            Vec::from_iter(words.filter_map(|word| word.strip_prefix('R')?.parse::<u32>().ok()));
        if text.contains("BRA")
            || registers
                .iter()
                .any(|register| pending.contains_key(register))
        {
            pending.clear();
        }
        // The loads that finish a reduction are the strong ones.
        if text.contains("LDG.") && !text.contains("STRONG") {
            let sizes = [("LDG.E.128", 16), ("LDG.E.64", 8), ("16", 2), ("8", 1)];
            let operation = text
                .split_whitespace()
                .find(|word| word.starts_with("LDG"))
                .unwrap_or_default();
            let bytes = sizes
                .into_iter()
                .find(|size| operation.contains(size.0))
                .map_or(4u32, |size| size.1);
            pending.extend((0..bytes.div_ceil(4)).map(|k| (registers[0] + k, bytes.min(4))));
            most = most.max(pending.values().sum());
        }
    }
    most
}

#[test]
fn loads_are_in_flight_until_one_is_needed() {
    let code = [
        "LDG.E.128.CONSTANT R4, desc[UR4][R2.64]",
        "IADD3 R2, R2, 0x10, RZ",
        "@P0 LDG.E.64 R8, desc[UR4][R2.64+0x100]",
        "FADD R10, R7, R10",
        "LDG.E R12, desc[UR4][R2.64]",
    ];
    assert_eq!(bytes_in_flight(code.into_iter()), 24);
}

#[test_needing(nvrtc, cuobjdump)]
fn the_workloads_stay_within_their_limits() {
    let mut flaws = Vec::new();
    for &(workload, size, kernels) in LIMITS {
        let mut sources =
            super::sources(Workload::named(workload).unwrap(), size, Target::Cuda).unwrap();
        // Of a solve, only the iteration counts.
        if let Some(first) = sources
            .iter()
            .position(|source| source.kernel.contains("cg_curvature"))
        {
            let end = sources
                .iter()
                .position(|source| source.kernel.contains("cg_finish"));
            sources = sources[first..end.unwrap()].to_vec();
        }
        let symbols = Vec::from_iter(sources.iter().map(|source| source.symbol.as_str()));
        if !symbols.iter().eq(kernels.iter().map(|kernel| &kernel.0)) {
            flaws.push(format!("{workload} has the kernels {symbols:?}"));
        }
        for source in &sources {
            let (found, symbol) = (examine(source), &source.symbol);
            println!("{workload} {size:?}: {symbol}: {found:?}");
            if let Some(&(_, registers, stack, kib, is_wide)) =
                kernels.iter().find(|kernel| kernel.0 == symbol)
                && (found.registers > registers
                    || found.stack > stack
                    || found.kib_in_flight < kib
                    || is_wide && !found.has_wide_loads)
            {
                flaws.push(format!("{symbol} of {workload} is past a limit: {found:?}"));
            }
        }
    }
    assert!(flaws.is_empty(), "{flaws:#?}");
}
