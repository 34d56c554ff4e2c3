use isotach::ErrorKind::InvalidArgument;
use isotach_kernels::cg::{Options, Outcome, Refusal, Report, Solver};
use isotach_kernels::sparse::{Csr, Stencil};

use crate::{Random, bits, streams};

pub fn options(tolerance: f64, max_iterations: Option<usize>) -> Options {
    let mut options = Options::default();
    (options.tolerance, options.max_iterations) = (tolerance, max_iterations);
    options
}

/// The report, x and the true residual, on which the devices must agree.
pub fn solve_with(a: &Csr, b: &[f64], options: Options) -> (Report, Vec<f64>, f64) {
    let [cpu, reference] = streams().map(|stream| {
        let mut solver = Solver::new(&stream, a).unwrap();
        let (b, mut x) = (
            stream.upload(b).unwrap(),
            stream.upload(&vec![f64::NAN; b.len()]).unwrap(),
        );
        let report = solver.solve(&stream, &b, &mut x, options).unwrap();
        (
            report,
            x.to_vec().unwrap(),
            solver.residual(&stream, &b, &x).unwrap(),
        )
    });
    assert_eq!(
        (cpu.0.outcome, cpu.0.iterations, bits(&cpu.1)),
        (
            reference.0.outcome,
            reference.0.iterations,
            bits(&reference.1)
        )
    );
    cpu
}

pub fn solve(a: &Csr, b: &[f64]) -> (Report, Vec<f64>, f64) {
    solve_with(a, b, Options::default())
}

pub fn dense<const N: usize>(rows: [[f64; N]; N]) -> Csr {
    Csr::from_triplets(N, N, (0..N * N).map(|k| (k / N, k % N, rows[k / N][k % N]))).unwrap()
}

pub fn scaled(a: &Csr, factor: f64) -> Csr {
    Csr::from_triplets(
        a.rows(),
        a.cols(),
        a.entries()
            .map(|(row, col, value)| (row, col, factor * value)),
    )
    .unwrap()
}

fn grid(side: usize) -> (Csr, Vec<f64>) {
    let mut random = Random(4);
    (
        Csr::laplacian(Stencil::FivePoint, side).unwrap(),
        (0..side * side).map(|_| random.value()).collect(),
    )
}

/// Indefinite, though its diagonal and its 2 × 2 minors are positive.
fn saddle() -> Csr {
    dense([[4.0, -3.0, -3.0], [-3.0, 4.0, -3.0], [-3.0, -3.0, 4.0]])
}

#[test]
fn the_identity_takes_one_iteration_and_zero_takes_none() {
    let identity = dense([[1.0, 0.0], [0.0, 1.0]]);
    let (report, x, residual) = solve(&identity, &[3.0, -0.1]);
    assert_eq!(
        (report.outcome, report.iterations, x, residual),
        (Outcome::Converged, 1, vec![3.0, -0.1], 0.0)
    );
    for (a, b) in [(identity, vec![0.0; 2]), (dense([]), vec![])] {
        let (report, x, residual) = solve(&a, &b);
        assert_eq!(
            (report.outcome, report.iterations, x, residual),
            (Outcome::Converged, 0, b, 0.0)
        );
    }
}

#[test]
fn x_is_that_of_the_first_iteration_to_converge() {
    let (a, b) = grid(14);
    for tolerance in [1e-1, 1e-5, 1e-6, 1e-12] {
        let (report, x, residual) = solve_with(&a, &b, options(tolerance, None));
        assert!(report.outcome == Outcome::Converged && residual <= tolerance);
        assert!((residual / report.residual - 1.0).abs() < 0.01);
        let (stopped, same_x, _) = solve_with(&a, &b, options(0.0, Some(report.iterations)));
        assert_eq!(
            (stopped.outcome, bits(&same_x)),
            (Outcome::IterationLimit, bits(&x))
        );
        assert_eq!(
            solve_with(&a, &b, options(tolerance, Some(report.iterations))).0,
            report
        );
        let (short, ..) = solve_with(&a, &b, options(tolerance, Some(report.iterations - 1)));
        assert_eq!(
            (short.outcome, short.iterations),
            (Outcome::IterationLimit, report.iterations - 1)
        );
    }
}

#[test]
fn a_solver_can_be_reused_and_watched() {
    let [stream, _] = streams();
    let (a, b) = grid(20);
    let mut solver = Solver::new(&stream, &a).unwrap();
    let (b, mut x) = (
        stream.upload(&b).unwrap(),
        stream.zeros::<f64>(400).unwrap(),
    );
    let first = solver
        .solve(&stream, &b, &mut x, Options::default())
        .unwrap();
    let mut seen = Vec::new();
    let second = solver.solve_watched(&stream, &b, &mut x, Options::default(), |progress| {
        seen.push(progress.iterations)
    });
    assert_eq!(second.unwrap(), first);
    assert_eq!(
        (seen.last(), seen.len()),
        (Some(&first.iterations), first.iterations.div_ceil(32))
    );

    let mut short = stream.zeros::<f64>(399).unwrap();
    assert!(
        matches!(solver.solve(&stream, &b, &mut short, Options::default()), Err(error) if error.kind() == InvalidArgument)
    );
    assert!(
        matches!(solver.solve(&stream, &b, &mut x, options(f64::NAN, None)), Err(error) if error.kind() == InvalidArgument)
    );
}

#[test]
fn long_rows_take_part() {
    let n = 200;
    let spokes = (1..n).flat_map(|i| [(0, i, -1.0), (i, 0, -1.0), (i, i, 1.0 + i as f64)]);
    let a = Csr::from_triplets(n, n, spokes.chain([(0, 0, 50.0)])).unwrap();
    let (report, x, _) = solve(&a, &a.row_sums().unwrap());
    assert!(report.outcome == Outcome::Converged && x.iter().all(|x| (x - 1.0).abs() < 1e-9));
}

#[test]
fn unsuitable_matrices_are_refused_at_every_scale() {
    let [stream, _] = streams();
    for scale in [1e-200, 1.0, 1e200] {
        let refusal = |a: Csr| {
            Solver::new(&stream, &scaled(&a, scale))
                .err()
                .unwrap()
                .to_string()
        };
        assert!(refusal(Csr::from_triplets(1, 2, []).unwrap()).contains("not square"));
        assert!(refusal(dense([[0.0, 1.0], [2.0, 1.0]])).contains("not symmetric"));
        for rows in [
            [[1.0, 0.0], [0.0, 0.0]],
            [[-1.0, 0.0], [0.0, 1.0]],
            [[1.0, 2.0], [2.0, 1.0]],
        ] {
            assert!(refusal(dense(rows)).contains("not positive definite"));
        }
        let (report, ..) = solve(&scaled(&saddle(), scale), &[scale, 0.0, 0.0]);
        assert_eq!(
            (report.outcome, report.iterations),
            (Outcome::NotPositiveDefinite, 1)
        );
        let (report, ..) = solve(
            &scaled(&dense([[1.0, 1.0], [1.0, 1.0]]), scale),
            &[1.0, -1.0],
        );
        assert_eq!(
            (report.outcome, report.iterations),
            (Outcome::NotPositiveDefinite, 0)
        );
    }
}

#[test]
fn scaling_by_powers_of_two_changes_no_digit() {
    let (a, b) = grid(8);
    let (plain, plain_x, plain_residual) = solve(&a, &b);
    for (of_a, of_b) in [
        (-664, -664),
        (664, 664),
        (-980, -980),
        (1000, 1000),
        (0, -900),
        (0, 900),
        (700, 0),
        (-700, 0),
    ] {
        let b: Vec<_> = b.iter().map(|b| b * 2f64.powi(of_b)).collect();
        let (report, x, residual) = solve(&scaled(&a, 2f64.powi(of_a)), &b);
        let x: Vec<_> = x.iter().map(|x| x * 2f64.powi(of_a - of_b)).collect();
        assert_eq!(
            (report, bits(&x), residual),
            (plain, bits(&plain_x), plain_residual),
            "2^{of_a}, 2^{of_b}"
        );
    }
}

#[test]
fn rows_may_differ_widely_in_scale() {
    let a = dense([[2e-200, 1.0, 0.0], [1.0, 2e200, 1e100], [0.0, 1e100, 2.0]]);
    let (report, _, residual) = solve(&a, &a.row_sums().unwrap());
    assert!(
        report.outcome == Outcome::Converged && residual <= 1e-8,
        "{report:?} {residual}"
    );
}

#[test]
fn what_f64_cannot_hold_is_neither_convergence_nor_a_verdict() {
    for (diagonal, b) in [
        ([1e-200; 2], [1e200; 2]),
        ([1e200; 2], [1e-200; 2]),
        ([1e-300; 2], [1e300; 2]),
        ([1e300; 2], [1e-300; 2]),
        ([1.0, 1e300], [1e-100; 2]),
        ([1e-320; 2], [1.0; 2]),
        ([1.0; 2], [1.0, f64::INFINITY]),
        ([1.0; 2], [f64::NAN, 0.0]),
    ] {
        let (report, ..) = solve(&dense([[diagonal[0], 0.0], [0.0, diagonal[1]]]), &b);
        assert_eq!(report.outcome, Outcome::OutOfRange, "{diagonal:?} {b:?}");
    }
}

#[test]
fn symmetry_is_judged_alike_at_every_scale() {
    let [stream, _] = streams();
    for scale in [1e-300, 1e-200, 1.0, 1e200, 1e307] {
        let refusal = |upper, lower| {
            Solver::new(
                &stream,
                &scaled(&dense([[1.0, upper], [lower, 1.0]]), scale),
            )
            .err()
        };
        // The last three are what an assembly leaves where its terms cancel.
        for (upper, lower) in [
            (0.1 + 0.2, 0.3),
            (3e-17, -1e-16),
            (2e-15, 0.0),
            (0.0, 2e-15),
        ] {
            assert_eq!(refusal(upper, lower), None, "{scale} {upper} {lower}");
        }
        for (upper, lower) in [(0.5, 0.5 + 1e-12), (9.0, -9.0), (0.0, 0.5), (0.5, 0.0)] {
            assert!(
                matches!(refusal(upper, lower), Some(Refusal::NotSymmetric { .. })),
                "{scale} {upper} {lower}"
            );
        }
    }
    let stored_zero = Csr::from_triplets(2, 2, [(0, 0, 1.0), (0, 1, 0.0), (1, 1, 1.0)]).unwrap();
    assert_eq!(Solver::new(&stream, &stored_zero).err(), None);
    // Small rows are held to their own diagonal, whatever else the matrix has.
    let small = dense([[1e30, 0.0, 0.0], [0.0, 1e-20, 1e-22], [0.0, 2e-22, 1e-20]]);
    let refusal = Solver::new(&stream, &small).err().unwrap().to_string();
    assert!(refusal.contains("not symmetric: entry (2, 3)"), "{refusal}");
}

#[isotach_testing::test_needing(cuda | opencl)]
fn a_gpu_is_waited_for_at_most_once_in_16_iterations() {
    let reads = |device: &isotach::Device| Some(isotach::__private::gpu_counts(device)?.reads);
    let mut gpus = isotach::Device::all();
    gpus.retain(|device| reads(device).is_some());
    assert!(!gpus.is_empty());
    let a = Csr::laplacian(Stencil::FivePoint, 70).unwrap();
    let b: Vec<f64> = (0..a.rows()).map(|k| (k % 11) as f64).collect();
    let (expected, expected_x, _) = solve(&a, &b);
    for device in gpus {
        let stream = device.stream();
        let mut solver = Solver::new(&stream, &a).unwrap();
        let (b, mut x) = (stream.upload(&b).unwrap(), stream.zeros(b.len()).unwrap());
        let before = reads(&device).unwrap();
        let report = solver
            .solve(&stream, &b, &mut x, Options::default())
            .unwrap();
        let waits = (reads(&device).unwrap() - before) as usize;
        assert_eq!(report.outcome, Outcome::Converged);
        assert!(16 * waits <= report.iterations, "{waits} waits: {report:?}");
        if device.is_exact() {
            assert_eq!(report.iterations, expected.iterations);
            assert_eq!(bits(&x.to_vec().unwrap()), bits(&expected_x));
        }
    }
}
