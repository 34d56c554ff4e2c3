//! Systems on which the recurrence alone would give the wrong verdict.

use isotach_kernels::cg::{Options, Outcome};
use isotach_kernels::sparse::{Csr, Stencil};

use crate::Random;
use crate::cg::{dense, options, scaled, solve, solve_with};

/// A square of springs that nothing holds, so that constants are in its null space.
fn floating(side: usize, stiffness: f64) -> Csr {
    let grid = Csr::laplacian(Stencil::FivePoint, side).unwrap();
    let springs = (grid.entries().filter(|(row, col, _)| row != col))
        .flat_map(|(row, col, _)| [(row, col, -stiffness), (row, row, stiffness)]);
    Csr::from_triplets(grid.rows(), grid.cols(), springs).unwrap()
}

/// Two systems that do not touch.
fn beside(a: &Csr, b: &Csr) -> Csr {
    let (first, n) = (a.rows(), a.rows() + b.rows());
    let moved = (b.entries()).map(|(row, col, value)| (first + row, first + col, value));
    Csr::from_triplets(n, n, a.entries().chain(moved)).unwrap()
}

fn product(a: &Csr, x: &[f64]) -> Vec<f64> {
    let mut b = vec![0.0; a.rows()];
    (a.entries()).for_each(|(row, col, value)| b[row] += value * x[col]);
    b
}

/// Solves for a known x, whose elements are about 1, and gives the largest error.
#[track_caller]
fn error(a: &Csr, expected: &[f64], options: Options) -> f64 {
    let (report, x, residual) = solve_with(a, &product(a, expected), options);
    assert_eq!(report.outcome, Outcome::Converged, "{report:?}");
    assert!((report.true_residual - residual).abs() < 1e-150);
    let errors = x.iter().zip(expected).map(|(x, y)| (x - y).abs());
    errors.max_by(f64::total_cmp).unwrap()
}

#[test]
fn a_system_without_a_solution_never_converges() {
    let mut inaccurate = 0;
    for side in 2..7 {
        for stiffness in [0.1, 0.3, 1.0, 1.0 / 3.0, 7e8] {
            let (a, mut b) = (floating(side, stiffness), vec![0.0; side * side]);
            b[0] = stiffness;
            let (report, _, residual) = solve_with(&a, &b, options(1e-8, Some(200)));
            assert_ne!(report.outcome, Outcome::Converged, "{side} {stiffness}");
            if report.outcome == Outcome::Inaccurate {
                assert!(report.residual <= 1e-8 && report.true_residual == residual);
                inaccurate += 1;
            }
        }
    }
    assert!(inaccurate >= 3, "{inaccurate}");
}

#[test]
fn nor_does_one_that_a_penalty_hides() {
    for penalty in [1e5, 1e7, 1e12, 1e30, 1e200] {
        for (side, tolerance) in [(3, 1e-8), (4, 1e-8), (3, 0.0)] {
            let held = dense([[penalty, -1.0], [-1.0, 2.0]]);
            let a = beside(&held, &floating(side, 0.1));
            let mut b = vec![0.0; a.rows()];
            (b[0], b[2]) = (penalty, 0.1);
            let (report, ..) = solve_with(&a, &b, options(tolerance, Some(200)));
            assert_ne!(report.outcome, Outcome::Converged, "{penalty} {side}");
        }
    }
}

#[test]
fn a_singular_system_with_a_solution_converges_at_any_tolerance() {
    let mut random = Random(5);
    for side in 2..8 {
        let a = floating(side, 0.1);
        let b = product(&a, &Vec::from_iter((0..a.rows()).map(|_| random.value())));
        for tolerance in [1e-8, 1e-20, 0.0] {
            let (report, _, residual) = solve_with(&a, &b, options(tolerance, None));
            assert!(
                report.outcome == Outcome::Converged && residual <= 1e-8,
                "{side} {tolerance} {report:?}"
            );
        }
    }
}

#[test]
fn a_recurrence_that_wanders_past_the_solution_starts_again() {
    let mut random = Random(9);
    for n in [40, 100, 200] {
        let spring = |k| {
            [
                (k, k, 1.0),
                (k - 1, k - 1, 1.0),
                (k, k - 1, -1.0),
                (k - 1, k, -1.0),
            ]
        };
        let a = Csr::from_triplets(n, n, (1..n).flat_map(spring)).unwrap();
        let loads = Vec::from_iter((0..n).map(|_| random.value()));
        let mean = loads.iter().sum::<f64>() / n as f64;
        let b = Vec::from_iter(loads.iter().map(|load| load - mean));
        let (report, _, residual) = solve_with(&a, &b, options(0.0, None));
        assert!(
            report.outcome == Outcome::Converged && residual <= 1e-8,
            "{n} {report:?}"
        );
    }
}

#[test]
fn penalty_rows_of_any_size_hide_no_other_row() {
    let (side, mut random) = (7, Random(6));
    let (free, n) = (floating(side, 0.37), side * side);
    let sizes = [1e4, 1e6, 1e8, 1e12, 1e20, 1e30, 1e100, 1e300];
    let uniform = sizes.map(|size| vec![size; side]);
    for penalties in uniform.into_iter().chain([sizes[..side].to_vec()]) {
        let held = (penalties.iter().enumerate()).map(|(row, &size)| (row, row, size));
        let a = Csr::from_triplets(n, n, free.entries().chain(held)).unwrap();
        let rough = Vec::from_iter((0..n).map(|_| random.value()));
        let held_at_zero = [&vec![0.0; side], &rough[side..]].concat();
        for expected in [vec![1.0; n], rough, held_at_zero] {
            for (tolerance, bound) in [(1e-8, 1e-5), (1e-12, 1e-9), (0.0, 1e-12)] {
                let error = error(&a, &expected, options(tolerance, None));
                assert!(error < bound, "{penalties:?} {tolerance}: {error}");
            }
        }
    }
}

#[test]
fn the_limit_counts_the_iterations_of_all_rounds() {
    let a = dense([[1e30, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 2.0]]);
    let b = a.row_sums().unwrap();
    let (whole, ..) = solve(&a, &b);
    assert_eq!((whole.outcome, whole.iterations), (Outcome::Converged, 3));
    for limit in 0..whole.iterations {
        let (report, ..) = solve_with(&a, &b, options(1e-8, Some(limit)));
        assert_eq!(
            (report.outcome, report.iterations),
            (Outcome::IterationLimit, limit)
        );
        assert!(report.residual > 0.01);
    }
}

#[test]
fn tiny_rows_and_mixed_units_are_solved_too() {
    let (grid, mut random) = (Csr::laplacian(Stencil::FivePoint, 6).unwrap(), Random(7));
    let expected = Vec::from_iter((0..72).map(|_| random.value()));
    for factor in [1e-250, 1e-30, 1e-10, 1e10, 1e30, 1e250] {
        let a = beside(&grid, &scaled(&grid, factor));
        let error = error(&a, &expected, Options::default());
        assert!(error < 1e-5, "{factor}: {error}");
    }
    let in_units = |digits: f64, random: &mut Random| {
        let units = Vec::from_iter((0..36).map(|_| 10f64.powf(digits * random.value())));
        let entry =
            |(row, col, value): (usize, usize, f64)| (row, col, units[row] * units[col] * value);
        Csr::from_triplets(36, 36, grid.entries().map(entry)).unwrap()
    };
    let a = in_units(5.0, &mut random);
    assert!(error(&a, &expected[..36], Options::default()) < 1e-3);
    // Here x is rightly far larger than D⁻¹ b, as it is wrongly on a singular matrix.
    let a = in_units(20.0, &mut random);
    let stiffest = (0..36).max_by(|&i, &j| a.get(i, i).total_cmp(&a.get(j, j)));
    let b = Vec::from_iter((0..36).map(|row| f64::from(Some(row) == stiffest)));
    assert_eq!(solve(&a, &b).0.outcome, Outcome::Converged);
}

#[test]
fn a_tolerance_beyond_rounding_gives_all_that_rounding_allows() {
    let mut random = Random(8);
    for (side, factor) in [(1, 1.0), (2, 1e-290), (3, 1e290), (9, 1.0)] {
        let a = scaled(&Csr::laplacian(Stencil::FivePoint, side).unwrap(), factor);
        let expected = Vec::from_iter((0..a.rows()).map(|_| random.value()));
        for tolerance in [0.0, 5e-324, 1e-200, 1e-30, 1e-17] {
            assert!(error(&a, &expected, options(tolerance, None)) < 1e-14);
        }
    }
}
