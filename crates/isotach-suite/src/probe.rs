//! Runs a portable function of two operands in a kernel, beside the same function in plain Rust.

use std::fmt::Debug;

use crate::answer::Answer;
use crate::rig::{Check, Rig, list};

/// Defines the items twice: as they are in `plain`, and marked `#[portable]` in `portable`.
macro_rules! twice {
    ($($item:item)*) => {
        mod plain {
            $($item)*
        }

        mod portable {
            $(#[isotach::portable] $item)*
        }
    };
}

/// Defines `fn $name(rig, operands)`, which compares `portable::$name` in a kernel with
/// `plain::$name`. Each takes `(i, a, b, all_b)` and returns an array.
macro_rules! probes {
    ($($name:ident: $operand:ty => $result:ty;)*) => {$(
        fn $name(rig: &crate::rig::Rig, operands: &[($operand, $operand)]) -> crate::rig::Check {
            #[isotach::kernel]
            fn $name(i: usize, a: &[$operand], b: &[$operand], out: &mut isotach::View<$result, 2>) {
                for (k, result) in portable::$name(i, a[i], b[i], b).into_iter().enumerate() {
                    out[[k, i]] = result;
                }
            }

            let (a, b): (Vec<_>, Vec<_>) = operands.iter().copied().unzip();
            let wanted = crate::rig::list(a.len(), |i| plain::$name(i, a[i], b[i], &b));
            let shape = [wanted[0].len(), a.len()];
            let mut out = rig.stream.zeros_nd(shape, isotach::Layout::RowMajor)?;
            $name(&rig.stream, a.len(), &a, &b, &mut out)?;
            crate::probe::compare(rig, operands, &out.to_vec()?, &wanted)
        }
    )*};
}

/// `got` has each item's first result, then each item's second, and so on.
pub fn compare<A: Debug, T: Answer + Copy, const N: usize>(
    rig: &Rig,
    operands: &[A],
    got: &[T],
    wanted: &[[T; N]],
) -> Check {
    for (i, (pair, &wanted)) in operands.iter().zip(wanted).enumerate() {
        let got = std::array::from_fn(|k| got[k * operands.len() + i]);
        rig.expect(
            format_args!("for item {i} and {pair:?}, result"),
            got,
            wanted,
        )?;
    }
    Ok(())
}

/// Every pair of the values.
pub fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    let count = values.len();
    list(count * count, |k| (values[k / count], values[k % count]))
}
