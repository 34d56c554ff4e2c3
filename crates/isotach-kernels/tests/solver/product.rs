use isotach::ErrorKind::InvalidArgument;
use isotach_kernels::sparse::{Csr, Matrix, Stencil};

use crate::{Random, bits, streams};

/// Each row summed in ascending order of column.
fn plain_product(a: &Csr, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; a.rows()];
    a.entries()
        .filter(|entry| entry.2 != 0.0)
        .for_each(|(row, col, value)| y[row] += value * x[col]);
    y
}

/// Diagonals with holes, scattered entries, stored zeros and a few long rows, in random amounts.
fn mixture(random: &mut Random) -> Csr {
    let (rows, cols) = (1 + random.below(140), 1 + random.below(140));
    let mut places = Vec::new();
    for _ in 0..random.below(8) {
        let (shift, holes) = (random.below(rows + cols), random.below(4));
        let diagonal = (0..rows).map(|row| (row, (row + shift).wrapping_sub(rows)));
        places.extend(diagonal.filter(|&(_, col)| col < cols && random.below(4) >= holes));
    }
    places.extend(
        (0..random.below(3) * random.below(2 * rows))
            .map(|_| (random.below(rows), random.below(cols))),
    );
    for _ in 0..random.below(3) {
        let row = random.below(rows);
        places.extend((0..cols).map(|col| (row, col)));
    }
    let entries = places.into_iter().map(|(row, col)| {
        (
            row,
            col,
            if random.below(20) == 0 {
                0.0
            } else {
                random.value()
            },
        )
    });
    Csr::from_triplets(rows, cols, entries).unwrap()
}

#[test]
fn products_have_the_bits_of_the_plain_loop() {
    let mut random = Random(3);
    for stream in streams() {
        for round in 0..200 {
            let a = mixture(&mut random);
            let mut x: Vec<_> = (0..a.cols()).map(|_| random.value()).collect();
            if round % 2 == 1 {
                for special in [f64::INFINITY, f64::NAN, -0.0] {
                    x[random.below(a.cols())] = special;
                }
            }
            let mut y = vec![7.0; a.rows()];
            Matrix::new(&stream, &a)
                .unwrap()
                .multiply(&stream, &x[..], &mut y[..])
                .unwrap();
            assert_eq!(bits(&y), bits(&plain_product(&a, &x)), "round {round}");
        }
    }
}

#[test]
fn storage_follows_the_nonzeros() {
    let [stream, _] = streams();
    let bytes_per_nonzero =
        |a: Csr| Matrix::new(&stream, &a).unwrap().bytes() as f64 / a.nonzeros() as f64;
    // A grid needs no column indices, whether or not its lines fit the slices.
    for side in [32, 47] {
        assert!(bytes_per_nonzero(Csr::laplacian(Stencil::FivePoint, side).unwrap()) < 8.8);
    }
    // One long row in every slice pads none of its neighbours.
    let n = 1024;
    let long_rows = (0..n)
        .step_by(32)
        .flat_map(|row| (0..n).map(move |col| (row, col, 1.0)));
    let comb = Csr::from_triplets(n, n, long_rows.chain((0..n).map(|i| (i, i, 1.0)))).unwrap();
    assert!(bytes_per_nonzero(comb) < 12.5);
}

#[test]
fn empty_matrices_work_and_lengths_are_checked() {
    for stream in streams() {
        for (rows, cols) in [(0, 0), (0, 3), (40, 0)] {
            let a = Matrix::new(&stream, &Csr::from_triplets(rows, cols, []).unwrap()).unwrap();
            let (x, mut y) = (vec![1.0; cols + 1], vec![1.0; rows + 1]);
            assert!(
                matches!(a.multiply(&stream, &x[..], &mut y[1..]), Err(error) if error.kind() == InvalidArgument)
            );
            assert!(
                matches!(a.multiply(&stream, &x[1..], &mut y[..]), Err(error) if error.kind() == InvalidArgument)
            );
            a.multiply(&stream, &x[1..], &mut y[1..]).unwrap();
            assert_eq!(y[1..], vec![0.0; rows]);
        }
    }
}
