use isotach_kernels::Error;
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
            Err(Error::Argument(_))
        ));
    }
    assert!(matches!(
        Csr::from_triplets(2, 2, [(0, 2, 1.0)]),
        Err(Error::Argument(_))
    ));
    assert!(matches!(
        Csr::from_triplets(1 << 40, 2, []),
        Err(Error::Argument(_))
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
        a.check_symmetric().unwrap();
    }
    assert!(matches!(
        Csr::laplacian(Stencil::SevenPoint, usize::MAX),
        Err(Error::Argument(_))
    ));
}

#[test]
fn symmetry_is_judged_alike_at_every_scale() {
    for scale in [1e-300, 1e-200, 1.0, 1e200, 1e307] {
        let check = |upper: f64, lower: f64| {
            Csr::from_triplets(2, 2, [(0, 1, scale * upper), (1, 0, scale * lower)])
                .unwrap()
                .check_symmetric()
        };
        check(0.1 + 0.2, 0.3).unwrap();
        for (upper, lower) in [(1.0, 1.0 + 1e-12), (9.0, -9.0), (0.0, 1.0), (1.0, 0.0)] {
            assert!(
                matches!(check(upper, lower), Err(Error::NotSymmetric { .. })),
                "{scale} {upper} {lower}"
            );
        }
    }
    Csr::from_triplets(2, 2, [(0, 1, 0.0)])
        .unwrap()
        .check_symmetric()
        .unwrap();
}
