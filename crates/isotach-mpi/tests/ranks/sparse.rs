use std::ops::Range;

use isotach::prelude::*;
use isotach_kernels::cg::{self, Options, Outcome};
use isotach_kernels::sparse::{self, Csr, Stencil};
use isotach_mpi::{Halo, Matrix, Partition, Solver, Vector, scatter_rows};
use isotach_testing::test_needing;

use crate::{Random, assert_refused, bits, on_ranks};

fn rows_of(whole: &Csr, range: Range<usize>) -> Result<Csr> {
    let own = whole.entries().filter(|entry| range.contains(&entry.0));
    let entries = own.map(|(row, col, value)| (row - range.start, col, value));
    Csr::from_triplets(range.len(), whole.cols(), entries)
}

#[test_needing(mpi)]
fn a_halo_brings_any_elements_in_any_order() {
    on_ranks(|world, stream| {
        let whole: Vec<_> = (0..1500).map(|index| [index, -index]).collect();
        let partition = Partition::new(world, whole.len());
        let x = Vector::<[i32; 2]>::scatter(stream, &partition, Some(&whole))?;
        let mut random = Random(world.rank() as u64);
        // Rank 0 wants nothing.
        let wanted: Vec<_> = (0..700 * world.rank())
            .map(|_| random.below(whole.len()))
            .collect();
        let mut halo = Halo::new(stream, &partition, &wanted)?;
        assert_eq!(halo.overlap(stream, &x, || Ok(7))?, 7);
        let expected: Vec<_> = wanted.iter().map(|&index| whole[index]).collect();
        assert_eq!(halo.ghosts().to_vec()?, expected);

        let wanted = [1500 * usize::from(world.rank() + 1 == world.size())];
        assert_refused(Halo::<f64>::new(stream, &partition, &wanted), "index 1500");
        if world.size() > 1 {
            let own = Partition::new(world, 9 + world.rank());
            assert_refused(Halo::<f64>::new(stream, &own, &[]), "different partitions");
        }
        Ok(())
    });
}

#[test_needing(mpi)]
fn products_have_the_bits_of_one_process() {
    on_ranks(|world, stream| {
        let mut random = Random(3);
        for (rows, cols) in [(0, 0), (3, 3), (1700, 1700), (600, 2100), (2100, 40)] {
            let mut entries = Vec::new();
            for (row, value) in (0..rows).cycle().zip(random.numbers(3 * rows)) {
                // Mostly a band, with some far entries, stored zeros and one long row.
                let reach = if random.below(4) == 0 { cols } else { 9 };
                entries.push((row, (row + random.below(reach)) % cols, value));
                entries.push((row, random.below(cols), 0.0));
                entries.push((rows / 2, random.below(cols), value));
            }
            let whole = Csr::from_triplets(rows, cols, entries)?;
            let x = random.numbers(cols);
            let mut expected = vec![0.0; rows];
            sparse::Matrix::new(stream, &whole)?.multiply(stream, &x, &mut expected)?;

            let uneven = Partition::from_count(world, random.count(world, rows))?;
            let own = rows_of(&whole, uneven.range())?;
            let scattered = scatter_rows(world, (world.rank() == 0).then_some(&whole))?;
            assert_eq!(scattered.1, rows_of(&whole, scattered.0.range())?);
            for (partition, own) in [scattered, (uneven, own)] {
                let mut a = Matrix::new(stream, &partition, &own)?;
                let x = Vector::scatter(stream, a.cols(), Some(&x))?;
                let mut y = Vector::zeros(stream, a.rows())?;
                a.multiply(stream, &x, &mut y)?;
                assert_eq!(
                    bits(&y.local().to_vec()?),
                    bits(&expected[partition.range()])
                );
            }
        }
        let two = Csr::from_triplets(2, 5, [])?;
        assert_refused(
            Matrix::new(stream, &Partition::new(world, 5), &two),
            "there are 2 rows",
        );
        assert_refused(scatter_rows(world, None), "rank 0 must have");
        Ok(())
    });
}

#[test_needing(mpi)]
fn solves_and_refusals_are_those_of_one_process() {
    on_ranks(|world, stream| {
        let mut random = Random(4);
        let grid = Csr::laplacian(Stencil::TwentySevenPoint, 11)?;
        let n = grid.rows();
        let both = |row, col, value| [(row, col, value), (col, row, value)];
        let changes = [
            (vec![], Some(Outcome::Converged)),
            (
                [&both(0, n - 1, 0.5)[..], &[(3, 900, 0.0)]].concat(),
                Some(Outcome::Converged),
            ),
            (
                [
                    both(0, 700, -25.0),
                    both(700, 1300, -25.0),
                    both(0, 1300, -25.0),
                ]
                .concat(),
                Some(Outcome::NotPositiveDefinite),
            ),
            // Rounding with no mirror image, by the diagonal of one row, and then of the other.
            (
                vec![(4, 1299, 1e-9), (1298, 4, 1e-9), (4, 4, 1e10)],
                Some(Outcome::Converged),
            ),
            (vec![(4, 1299, 1e-9), (1298, 3, 1e-9)], None),
            (vec![(1300, 2, 1.0), (5, 5, -30.0)], None),
            (
                [&both(1, 1200, 99.0)[..], &[(1100, 1100, -26.0)]].concat(),
                None,
            ),
            ([both(1200, 1, 99.0), both(1290, 1300, 99.0)].concat(), None),
        ];
        for (change, outcome) in changes {
            let whole = Csr::from_triplets(n, n, grid.entries().chain(change))?;
            let partition = Partition::from_count(world, random.count(world, n))?;
            let across = Solver::new(stream, &partition, &rows_of(&whole, partition.range())?);
            let (mut across, mut alone) = match (across, cg::Solver::new(stream, &whole)) {
                (Ok(across), Ok(alone)) => (across, alone),
                (across, alone) => {
                    assert_eq!((across.err(), None), (alone.err(), outcome));
                    continue;
                }
            };
            let b = random.numbers(n);
            let (own_b, b) = (
                Vector::scatter(stream, &partition, Some(&b))?,
                stream.upload(&b)?,
            );
            let (mut own_x, mut x) = (Vector::zeros(stream, &partition)?, stream.zeros(n)?);
            if world.size() > 1 {
                let mut own = Options::default();
                own.tolerance *= (1 + world.rank()) as f64;
                let refused = across.solve(stream, &own_b, &mut own_x, own);
                assert_refused(refused, "the ranks differ in their options");
            }
            let report = across.solve(stream, &own_b, &mut own_x, Options::default())?;
            assert_eq!(report, alone.solve(stream, &b, &mut x, Options::default())?);
            assert_eq!(Some(report.outcome), outcome);
            assert_eq!(
                bits(&own_x.local().to_vec()?),
                bits(&x.to_vec()?[partition.range()])
            );
            assert_eq!(
                across.residual(stream, &own_b, &own_x)?,
                alone.residual(stream, &b, &x)?
            );
        }
        Ok(())
    });
}

#[test]
fn verdicts_and_further_rounds_are_those_of_one_process() {
    on_ranks(|world, stream| {
        let mut random = Random(5);
        let grid = Csr::laplacian(Stencil::TwentySevenPoint, 9)?;
        let n = grid.rows();
        let springs = (grid.entries().filter(|(row, col, _)| row != col))
            .flat_map(|(row, col, _)| [(row, col, -0.1), (row, row, 0.1)]);
        let springs = Vec::from_iter(springs);
        for (penalty, tolerance) in [(1e30, 1e-8), (1e300, 1e-12), (0.0, 1e-8)] {
            let held = (0..n).step_by(7).map(|row| (row, row, penalty));
            let whole = Csr::from_triplets(n, n, springs.iter().copied().chain(held))?;
            let mut b = whole.row_sums()?;
            b[0] += 1.0;
            let mut options = Options::default();
            (options.tolerance, options.max_iterations) = (tolerance, Some(100));

            let partition = Partition::from_count(world, random.count(world, n))?;
            let mut across = Solver::new(stream, &partition, &rows_of(&whole, partition.range())?)?;
            let own_b = Vector::scatter(stream, &partition, Some(&b))?;
            let (mut own_x, mut x) = (Vector::zeros(stream, &partition)?, stream.zeros(n)?);
            let report = across.solve(stream, &own_b, &mut own_x, options)?;
            let mut alone = cg::Solver::new(stream, &whole)?;
            assert_eq!(
                report,
                alone.solve(stream, &stream.upload(&b)?, &mut x, options)?
            );
            let x = x.to_vec()?;
            assert_eq!(bits(&own_x.local().to_vec()?), bits(&x[partition.range()]));
            assert_eq!(report.outcome == Outcome::Converged, penalty > 0.0);
            assert!(penalty == 0.0 || x.iter().all(|x| (x - 1.0).abs() < 1e-6));
        }
        Ok(())
    });
}
