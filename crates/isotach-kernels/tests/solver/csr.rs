use isotach::ErrorKind::InvalidArgument;
use isotach_kernels::sparse::{Csr, Stencil};

#[test]
fn arrays_are_ordered_and_checked() {
    let a = Csr::new(
        3,
        vec![0, 3, 3, 4],
        vec![2, 0, 2, 1],
        vec![1.0, 2.0, 4.0, 8.0],
    )
    .unwrap();
    assert_eq!(
        a.entries().collect::<Vec<_>>(),
        [(0, 0, 2.0), (0, 2, 5.0), (2, 1, 8.0)]
    );
    assert_eq!(a.row_sums().unwrap(), [7.0, 0.0, 8.0]);
    for (starts, columns) in [
        (vec![], vec![0]),
        (vec![1, 1], vec![0]),
        (vec![0, 2, 1], vec![0]),
        (vec![0, 1], vec![3]),
        (vec![0, 1], vec![]),
    ] {
        assert!(matches!(
            Csr::new(3, starts, columns, vec![1.0]),
            Err(error) if error.kind() == InvalidArgument
        ));
    }
    assert!(matches!(
        Csr::from_triplets(2, 2, [(0, 2, 1.0)]),
        Err(error) if error.kind() == InvalidArgument
    ));
    assert!(matches!(
        Csr::from_triplets(1 << 40, 2, []),
        Err(error) if error.kind() == InvalidArgument
    ));
}

#[test]
fn laplacians_have_their_stencils() {
    for (stencil, rows, nonzeros, diagonal) in [
        (Stencil::FivePoint, 16, 64, 4.0),
        (Stencil::SevenPoint, 64, 352, 6.0),
        (Stencil::TwentySevenPoint, 64, 1000, 26.0),
    ] {
        let a = Csr::laplacian(stencil, 4).unwrap();
        assert_eq!(
            (
                a.rows(),
                a.nonzeros(),
                a.get(5, 5),
                a.get(5, 9),
                a.get(3, 4)
            ),
            (rows, nonzeros, diagonal, -1.0, 0.0)
        );
        assert_eq!(a, Csr::from_triplets(rows, rows, a.entries()).unwrap());
        assert!(
            a.entries()
                .all(|(row, col, value)| a.get(col, row) == value)
        );
    }
    assert!(matches!(
        Csr::laplacian(Stencil::SevenPoint, usize::MAX),
        Err(error) if error.kind() == InvalidArgument
    ));
}
