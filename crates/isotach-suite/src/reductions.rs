//! Every reducer, and the fixed order.

use isotach::prelude::*;

use crate::order::{self, Shape, lengths, sum_and_shape};
use crate::rig::{Check, Rig, list, noise, scrambled};

cases![
    fixed_order,
    fixed_order_over_rectangles,
    fixed_order_in_f64,
    extremes_and_ties,
    extremes_with_infinities_and_nans,
    integer_and_boolean_reducers,
    narrow_types_over_a_grid,
];

#[kernel(reduce = (Sum, Shape))]
fn along(i: usize, x: &[f32], seen: &mut [u32]) -> (f32, u32) {
    seen[i] += 1;
    (x[i], x[i].to_bits())
}

fn fixed_order(rig: &Rig) -> Check {
    let values = list(70_100, |k| noise(k) as f32);
    let x = rig.stream.upload(&values)?;
    for n in lengths().chain([70_001]) {
        let start = if n % 2 == 0 { 0 } else { n % 45 };
        let mut seen = rig.stream.zeros(start + n)?;
        let (sum, shape) = along(&rig.stream, start..start + n, &x, &mut seen)?;
        let (what, wanted) = (
            format!("over {n} from {start}, "),
            sum_and_shape(&values[start..][..n]),
        );
        rig.expect(
            what.clone() + "the result",
            (sum.get()?, shape.get()?),
            wanted,
        )?;
        rig.expect(
            what + "seen",
            seen.to_vec()?,
            list(start + n, |i| (i >= start) as u32),
        )?;
    }
    Ok(())
}

#[kernel(reduce = Shape)]
fn across([i, j]: [usize; 2], x: &View<u32, 2>) -> u32 {
    x[[i, j]]
}

fn fixed_order_over_rectangles(rig: &Rig) -> Check {
    let at = |i, j| scrambled(i * 5000 + j) as u32;
    for [rows, columns] in [
        [0, 5],
        [5, 0],
        [1, 1],
        [700, 3],
        [9, 64],
        [41, 77],
        [3, 1200],
    ] {
        for (layout, top, left) in [
            (Layout::RowMajor, 0, 0),
            (Layout::RowMajor, 2, 5),
            (Layout::ColumnMajor, 1, 0),
        ] {
            let [height, width] = [top + rows, left + columns];
            let stored = list(height * width, |p| match layout {
                Layout::RowMajor => at(p / width, p % width),
                _ => at(p % height, p / height),
            });
            let x = rig.stream.upload_nd(&stored, [height, width], layout)?;
            let got = across(&rig.stream, [top..height, left..width], &x)?.get()?;
            let values = list(rows * columns, |p| {
                at(top + p / columns, left + p % columns)
            });
            let wanted = order::reduce(&values, Shape::join).unwrap_or(Shape::identity());
            rig.expect(
                format_args!("over {rows} by {columns} in {layout:?}, the result"),
                got,
                wanted,
            )?;
        }
    }
    Ok(())
}

#[kernel(reduce = Sum)]
fn dot<T: Float>(i: usize, x: &[T], y: &[T]) -> T {
    x[i] * y[i]
}

fn fixed_order_in_f64(rig: &Rig) -> Check {
    if rig.is_exact() {
        let sum: f64 = dot(
            &rig.stream,
            5000,
            &list(5000, |_| -0.0),
            &list(5000, |_| 1.0),
        )?
        .get()?;
        rig.expect(
            "the sign of a sum of negative zeros",
            sum.is_sign_negative(),
            true,
        )?;
    }
    for n in [0, 1, 33, 513, 5000] {
        let (x, y) = (list(n, noise), list(n, |k| noise(k + n)));
        let wanted = order::reduce(&list(n, |k| x[k] * y[k]), |a, b| a + b).unwrap_or(0.0);
        rig.expect(
            format_args!("the product of {n}"),
            dot(&rig.stream, n, &x, &y)?.get()?,
            wanted,
        )?;
    }
    Ok(())
}

type Located = (f32, u32);

#[kernel(reduce = (Min, Max, MinLoc, MaxLoc))]
fn extremes(i: usize, x: &[f32]) -> (f32, f32, Located, Located) {
    (x[i], x[i], (x[i], i as u32), (x[i], i as u32))
}

fn expect_extremes(rig: &Rig, x: &[f32], least: Located, most: Located) -> Check {
    let (a, b, c, d) = extremes(&rig.stream, x.len(), x)?;
    let got = (a.get()?, b.get()?, c.get()?, d.get()?);
    rig.expect(
        format_args!("of {} values, the extremes", x.len()),
        got,
        (least.0, most.0, least, most),
    )
}

fn extremes_and_ties(rig: &Rig) -> Check {
    expect_extremes(rig, &[-3.0, -1.0, -2.0], (-3.0, 0), (-1.0, 1))?;
    expect_extremes(rig, &[4.0; 1500], (4.0, 0), (4.0, 0))?;
    // The later of each pair lies in a lower accumulator.
    let mut x = list(1500, |k| noise(k) as f32);
    (x[63], x[1024], x[530], x[1025]) = (-2.0, -2.0, 2.0, 2.0);
    expect_extremes(rig, &x, (-2.0, 63), (2.0, 530))
}

fn extremes_with_infinities_and_nans(rig: &Rig) -> Check {
    let infinity = f32::INFINITY;
    expect_extremes(rig, &[], (infinity, u32::MAX), (-infinity, u32::MAX))?;
    for x in [infinity, -infinity] {
        expect_extremes(rig, &[x; 10], (x, 0), (x, 0))?;
    }
    for first in [0, 31, 700, 1499] {
        let mut x = list(1500, |k| noise(k) as f32);
        (x[5], x[first], x[1499]) = (-infinity, f32::NAN, f32::NAN);
        expect_extremes(rig, &x, (f32::NAN, first as u32), (f32::NAN, first as u32))?;
    }
    Ok(())
}

#[kernel(reduce = (Product, BitAnd, BitOr, BitXor, All, Any, Sum))]
fn logical(i: usize, x: &[u32]) -> (u32, u32, u32, u32, bool, bool, [u32; 2]) {
    let (word, bit) = (x[i], 1 << (i / 40));
    (word | 1, !bit, bit, word, i != 600, i == 64, [word, 1])
}

fn integer_and_boolean_reducers(rig: &Rig) -> Check {
    for n in [0, 1, 64, 65, 600, 601, 1100] {
        let x = list(n, |k| scrambled(k) as u32);
        let (product, and, or, xor, all, any, sums) = logical(&rig.stream, n, &x)?;
        let fold = |start, join: fn(u32, u32) -> u32| x.iter().copied().fold(start, join);
        let bits = (1 << n.div_ceil(40)) - 1;
        let numbers = [
            fold(1, |a, b| a.wrapping_mul(b | 1)),
            !bits,
            bits,
            fold(0, |a, b| a ^ b),
        ];
        let got = (
            [product.get()?, and.get()?, or.get()?, xor.get()?],
            [all.get()?, any.get()?],
            sums.get()?,
        );
        let wanted = (
            numbers,
            [n <= 600, n > 64],
            [fold(0, u32::wrapping_add), n as u32],
        );
        rig.expect(format_args!("over {n}, the results"), got, wanted)?;
    }
    Ok(())
}

#[kernel(reduce = (Sum, Min, Sum, All))]
fn narrow([i, j]: [usize; 2]) -> (u16, i16, i8, bool) {
    (2, ((i + 1) * (j + 1)) as i16, 1, true)
}

fn narrow_types_over_a_grid(rig: &Rig) -> Check {
    for (range, wanted) in [
        ([1..100, 1..100], (19602, 4, 73, true)),
        ([0..8, 0..2], (32, 1, 16, true)),
    ] {
        let (a, b, c, d) = narrow(&rig.stream, range)?;
        rig.expect(
            "the results",
            (a.get()?, b.get()?, c.get()?, d.get()?),
            wanted,
        )?;
    }
    Ok(())
}
