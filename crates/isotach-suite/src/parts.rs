//! Parts of a buffer with fewer axes, or with its axes in another order.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::ranges::{add, add_place};
use crate::rig::{Check, Rig, list};

cases![rows, permuted_axes, halves_that_interleave];

fn rows(rig: &Rig) -> Check {
    let stream = &rig.stream;
    let mut state = stream.zeros_nd([3, 4, 5], Layout::RowMajor)?;
    add_place(stream, [4, 5], 5, 1, &mut state.row_mut(1)?)?;
    stream.fill(&mut state.row_mut(2)?.row_mut(3)?, 7)?;
    add(stream, 5, 2, &mut state.row_mut(2)?.row_mut(3)?)?;
    let wanted = list(60, |p| match p {
        20..40 => p as u32 - 19,
        55.. => 9,
        _ => 0,
    });
    rig.expect("the state", state.to_vec()?, wanted)?;

    let mut columns = stream.zeros_nd([2, 4, 5], Layout::ColumnMajor)?;
    stream.copy(&state.row(1)?, &mut columns.row_mut(1)?)?;
    let wanted = list(20, |p| (1 + p % 4 * 5 + p / 4) as u32);
    rig.expect("a column-major row", columns.row(1)?.to_vec()?, wanted)?;
    rig.expect("the row before it", columns.row(0)?.to_vec()?, vec![0; 20])?;
    rig.expect_error(state.row(3), ErrorKind::InvalidArgument, &["row 3"])
}

fn permuted_axes(rig: &Rig) -> Check {
    let stream = &rig.stream;
    let mut a = stream.zeros_nd([40, 3], Layout::RowMajor)?;
    add_place(stream, [3, 40], 40, 1, &mut a.permuted_mut([1, 0])?)?;
    let transposed = list(120, |p| 1 + p as u32);
    rig.expect("the transpose", a.permuted([1, 0])?.to_vec()?, transposed)?;
    stream.fill(&mut a.permuted_mut([1, 0])?.row_mut(1)?, 0)?;
    let wanted = list(120, |p| {
        (p % 3 != 1) as u32 * (1 + p % 3 * 40 + p / 3) as u32
    });
    rig.expect("without a column, a", a.to_vec()?, wanted)?;

    let cube = stream.upload_nd(&list(24, |p| p as u32), [2, 3, 4], Layout::RowMajor)?;
    let mut turned = stream.zeros_nd([4, 2, 3], Layout::RowMajor)?;
    stream.copy(&cube.permuted([2, 0, 1])?, &mut turned)?;
    let wanted = list(24, |p| (p % 6 * 4 + p / 6) as u32);
    rig.expect("the turned cube", turned.to_vec()?, wanted)?;
    // A repeated axis would let two items reach one element.
    for axes in [[0, 0], [1, 2]] {
        let kind = ErrorKind::InvalidArgument;
        rig.expect_error(a.permuted_mut(axes), kind, &["each of the 2 axes once"])?;
    }
    Ok(())
}

#[kernel]
fn exchange(at: [usize; 2], left: &mut View<u8, 2>, right: &mut View<u8, 2>) {
    std::mem::swap(&mut left[at], &mut right[at]);
}

/// Each half's elements lie among the other's, even within one word.
fn halves_that_interleave(rig: &Rig) -> Check {
    let mut a = (rig.stream).upload_nd(&list(240, |p| p as u8), [40, 6], Layout::RowMajor)?;
    let mut columns = a.permuted_mut([1, 0])?;
    let (mut left, mut right) = columns.split_at_mut(3)?;
    exchange(&rig.stream, [3, 40], &mut left, &mut right)?;
    let wanted = list(240, |p| (p / 6 * 6 + (p + 3) % 6) as u8);
    rig.expect("a", a.to_vec()?, wanted)
}
