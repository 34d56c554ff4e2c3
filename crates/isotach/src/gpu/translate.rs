//! Has the compiler write one entry point for a device.

use isotach_compiler::ir::Program;
use isotach_compiler::source::print;
use isotach_compiler::threads::{Options, lower};

use super::convention::{Capabilities, Emitted, Entry, header};
use super::shape::Variant;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::setting;

/// What an entry point is made for on a device, if nothing is assumed of its launch.
pub fn options(entry: Entry, variant: Variant, device: &Capabilities) -> Result<Options> {
    let mut language = device.target.dialect().language;
    if setting::switch("ISOTACH_FLATTEN")? == Some(true) {
        language.deepest = 0;
    }
    Ok(Options {
        group_size: variant.threads as usize,
        rows_are_teams: variant.rows_are_teams,
        local_bytes: device.local_bytes,
        most_local_bytes: device.most_local_bytes(),
        scratch_bytes: variant.scratch_bytes,
        longest: variant.longest,
        strides: variant.strides,
        serial_groups: device.serial_groups,
        shuffles: variant.shuffles,
        finishes: device.finishes_reductions,
        fuses: device.fuses,
        cuts_loops: device.cuts_loops,
        ..Options::new(entry, language)
    })
}

/// Writes an entry point, or says what the device lacks for it. The caller adds the kernel's name to that.
pub fn translate(
    program: Program,
    options: &Options,
    symbol: &str,
    device: &Capabilities,
) -> Result<Emitted> {
    let refusal = |why: &str| Error::new(ErrorKind::Unsupported, why);
    let block = header::WORDS + 2 * program.rank;
    let (thread, tiling) = lower(device.soften(program), options).map_err(|why| refusal(&why))?;
    let source = print(&thread, symbol, tiling.group_size, device.target.dialect());
    if source.uses_atomics_64 && !device.has_atomics_64 {
        return Err(refusal(
            "it uses atomics of 64 bits, which this device lacks",
        ));
    }
    Ok(Emitted {
        name: thread.name,
        source: source.text,
        fast_math: thread.fast_math,
        tiling,
        dynamic_local_bytes: source.dynamic_bytes,
        buffers: source
            .buffers
            .into_iter()
            .map(|word| word - block)
            .collect(),
        tables: source.tables,
        checks: thread.checks,
    })
}
