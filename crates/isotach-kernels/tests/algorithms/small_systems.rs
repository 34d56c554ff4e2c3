//! The tridiagonal solver and LU, on each kind of row that an item can own.

use isotach::prelude::*;
use isotach_kernels::{lu, tridiagonal};

use crate::{assert_error, on_each_device, words};

fn uniform(len: usize) -> Vec<f64> {
    words(len)
        .iter()
        .map(|&word| word as i64 as f64 / i64::MAX as f64)
        .collect()
}

#[kernel]
fn solve_lines(
    i: usize,
    beside: &Segments<f64>,
    diagonal: &mut Segments<f64>,
    rhs: &mut Segments<f64>,
) {
    let upper = &beside[i + 1][..rhs[i].len()];
    tridiagonal::solve(&beside[i], &mut diagonal[i], upper, &mut rhs[i]);
}

#[test]
fn tridiagonal_systems_of_every_length_are_solved() {
    // Row `i` has `i` unknowns.
    let (rows, starts) = (
        20,
        Vec::from_iter((0..22usize).map(|i| i * i.saturating_sub(1) / 2)),
    );
    let (beside, x) = (
        uniform(starts[rows + 1]),
        uniform(starts[rows] + 7).split_off(7),
    );
    let mut rhs = Vec::from_iter(x.iter().map(|x| 3.0 * x));
    for (i, k) in (0..rows).flat_map(|i| (1..i).map(move |k| (i, k))) {
        rhs[starts[i] + k] += beside[starts[i] + k] * x[starts[i] + k - 1];
        rhs[starts[i] + k - 1] += beside[starts[i + 1] + k - 1] * x[starts[i] + k];
    }
    on_each_device(|stream| {
        let (beside, own) = (stream.upload(&beside)?, &starts[..=rows]);
        let solve = |diagonal: f64| {
            let (mut diagonal, mut found) = (
                stream.upload(&vec![diagonal; x.len()])?,
                stream.upload(&rhs)?,
            );
            let (mut diagonal, mut rhs) = (diagonal.segments_mut(own)?, found.segments_mut(own)?);
            solve_lines(
                stream,
                rows,
                &beside.segments(&starts)?,
                &mut diagonal,
                &mut rhs,
            )?;
            stream.wait()?;
            found.to_vec()
        };
        assert!(
            solve(3.0)?
                .iter()
                .zip(&x)
                .all(|(a, b)| (a - b).abs() < 1e-14)
        );
        assert_error(solve(0.0), "a pivot of zero");
        Ok(())
    });
}

const N: usize = 4;

/// Solves each system in a local array and then in its own rows, and says whether that went alike.
#[kernel]
fn solve_twice(i: usize, a: &mut View<f64, 3>, b: &mut View<f64, 2>, outcome: &mut [[bool; 2]]) {
    let mut local: [f64; N * N] = std::array::from_fn(|k| a[[i, k / N, k % N]]);
    let (mut x, mut pivots): ([f64; N], _) = (std::array::from_fn(|k| b[[i, k]]), [0; N]);
    let is_regular = lu::factor(&mut local, &mut pivots);
    lu::solve(&local, &pivots, &mut x);
    let is_alike = lu::view::factor(a.row_mut(i), &mut pivots) == is_regular;
    lu::view::solve(a.row(i), &pivots, b.row_mut(i));
    outcome[i] = [
        is_regular,
        is_alike && (0..N).all(|k| x[k] == b[[i, k]] || !is_regular),
    ];
}

#[test]
fn lu_pivots_and_reports_a_singular_matrix() {
    let count = 40;
    let (mut a, x) = (uniform(count * N * N), uniform(count * N + 9).split_off(9));
    // No matrix can be factored without pivoting, and the last has a column of zeros.
    a.iter_mut().step_by(N * N).for_each(|corner| *corner = 0.0);
    (0..N).for_each(|i| a[(count - 1) * N * N + i * N + 2] = 0.0);
    let product = |row: usize| (0..N).map(|j| a[row * N + j] * x[row / N * N + j]).sum();
    let rhs = Vec::<f64>::from_iter((0..count * N).map(product));
    let (mut factors, mut on_host, mut pivots) = (a[..N * N].to_vec(), rhs[..N].to_vec(), [0; N]);
    assert!(lu::factor(&mut factors, &mut pivots));
    lu::solve(&factors, &pivots, &mut on_host);
    on_each_device(|stream| {
        let mut matrices = stream.upload_nd(&a, [count, N, N], Layout::RowMajor)?;
        let (mut b, mut outcome) = (
            stream.upload_nd(&rhs, [count, N], Layout::RowMajor)?,
            vec![[false; 2]; count],
        );
        solve_twice(stream, count, &mut matrices, &mut b, &mut outcome)?;
        assert_eq!(
            outcome,
            Vec::from_iter((1..=count).map(|i| [i < count, true]))
        );
        let found = b.to_vec()?;
        assert_eq!(found[..N], on_host);
        assert!(
            found
                .iter()
                .zip(&x[..(count - 1) * N])
                .all(|(a, b)| (a - b).abs() < 1e-11)
        );
        let mut wide = stream.zeros_nd([count, N, N + 1], Layout::RowMajor)?;
        assert_error(
            solve_twice(stream, count, &mut wide, &mut b, &mut outcome),
            "must be square",
        );
        Ok(())
    });
}
