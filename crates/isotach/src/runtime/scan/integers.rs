//! Launches the CPU's own sums of integers.

use std::any::{TypeId, type_name};

use crate::cpu::prefix::{PIECES, PieceSums, PrefixSums};
use crate::cpu::span::Compiled;
use crate::lang::Element;
use crate::lang::ops::Number;
use crate::lang::reducer::Sum;
use crate::launch::error::Result;
use crate::launch::record::Use;
use crate::runtime::data::Source;
use crate::runtime::ranks::Span;
use crate::runtime::{Buffer, Launch, Part, PartMut, Stream, Value};

/// A shorter run saves less than a second pass over the input costs.
const SHORTEST_RUN: usize = 1 << 15;

/// Unoptimised, these hand-written kernels soon lose to the compiled ones of other scans.
const LONGEST: usize = if cfg!(debug_assertions) {
    1 << 11
} else {
    usize::MAX
};

/// Scans, unless the device, the reducer, the type or a stride rules this route out. The input is
/// as long as the output, and is absent exactly if `IN_PLACE`.
#[track_caller]
pub fn scan<T: Element, R, const INCLUSIVE: bool, const IN_PLACE: bool>(
    stream: &Stream,
    input: Option<Part<'_, T>>,
    output: &mut PartMut<'_, T>,
) -> Option<Result<Value<T>>> {
    macro_rules! is_one_of {
        ($($t:ty)*) => { [$(TypeId::of::<$t>()),*].contains(&TypeId::of::<T>()) };
    }

    // A reducer need not be `'static`, and so has no `TypeId`.
    let suits = type_name::<R>() == type_name::<Sum>()
        && output.len() <= LONGEST
        && is_one_of!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize)
        && stream.device().name() == "cpu"
        && output.window().shape.is_dense()
        && input.is_none_or(|input| input.window().shape.is_dense());
    if !suits {
        return None;
    }
    Some(if const { size_of::<T>() == 1 } {
        launch::<T, u8, INCLUSIVE, IN_PLACE>(stream, input, output)
    } else if const { size_of::<T>() == 2 } {
        launch::<T, u16, INCLUSIVE, IN_PLACE>(stream, input, output)
    } else if const { size_of::<T>() == 4 } {
        launch::<T, u32, INCLUSIVE, IN_PLACE>(stream, input, output)
    } else {
        launch::<T, u64, INCLUSIVE, IN_PLACE>(stream, input, output)
    })
}

/// `T` is an integer of the size of `U`, and so adds as `U` does.
#[track_caller]
fn launch<T: Element, U: Number, const INCLUSIVE: bool, const IN_PLACE: bool>(
    stream: &Stream,
    input: Option<Part<'_, T>>,
    output: &mut PartMut<'_, T>,
) -> Result<Value<T>> {
    let len = output.len();
    let threads = stream.device().info().compute_units;
    let run = len.div_ceil((len / SHORTEST_RUN).clamp(1, threads));
    let run = run.next_multiple_of(64 * PIECES).max(1);
    let runs = len.div_ceil(run);
    let source = input.unwrap_or(Part::of(output));
    let no_sums = source.slice(0..0)?;
    let sums = match runs {
        0 | 1 => None,
        _ => Some(sum_pieces::<T, U>(
            stream,
            source,
            run / PIECES,
            (runs - 1) * PIECES,
        )?),
    };

    let mut launch = Launch::new(stream, PrefixSums::<U, INCLUSIVE, IN_PLACE>::KERNEL, &runs);
    let packer = launch.packer();
    packer.immediate(&run, "run");
    match &sums {
        Some(sums) => packer.slice(sums, "sums", Use::Anywhere),
        None => packer.slice(&no_sums, "sums", Use::Anywhere),
    }
    packer.slice_mut(output, "output", Use::Anywhere, !IN_PLACE);
    if let Some(input) = &input {
        packer.slice(input, "input", Use::Anywhere);
    }
    // A scan is one rank's own, wherever it is called.
    let _alone = Span::none();
    // SAFETY: these are the kernel's arguments, each item has a run, and `T` has the bits of `U`.
    unsafe { launch.reduce() }
}

/// The sums of the first `pieces`, which lie within the input.
#[track_caller]
fn sum_pieces<T: Element, U: Number>(
    stream: &Stream,
    input: Part<'_, T>,
    piece: usize,
    pieces: usize,
) -> Result<Buffer<T>> {
    let mut sums = stream.zeros(pieces)?;
    let mut launch = Launch::new(stream, PieceSums::<U>::KERNEL, &pieces);
    let packer = launch.packer();
    packer.immediate(&piece, "piece");
    packer.slice(&input, "input", Use::Anywhere);
    packer.slice_mut(&mut sums, "sums", Use::Own, true);
    // SAFETY: these are the kernel's arguments, and each item has a piece and a sum.
    unsafe { launch.run()? };
    Ok(sums)
}
