//! `ndarray`'s arrays and views as arguments.

use isotach::ErrorKind::InvalidArgument;
use isotach::Layout;
use ndarray::{ArcArray2, Array1, Array2, s};

use super::kernels::{mix, mix_grid, sum};
use super::{assert_error, on_each_device};

fn grid() -> Array2<u64> {
    Array2::from_shape_fn((40, 70), |(i, j)| (100 * i + j) as u64)
}

#[test]
fn views_may_be_transposed_stepped_reversed_or_broadcast() {
    on_each_device(|stream| {
        let (x, row) = (grid(), Array1::from_iter(0..35u64));
        let sources = [
            x.slice(s![..20, ..35]),
            x.slice(s![..;-2, ..;-2]),
            x.slice(s![..35, ..20]).reversed_axes(),
            row.broadcast((20, 35)).unwrap(),
        ];
        for source in sources {
            let (mut y, mut expected) = (grid(), grid());
            mix_grid(stream, [20, 35], &source, &mut y.slice_mut(s![..;2, ..;-2]))?;
            let mut part = expected.slice_mut(s![..;2, ..;-2]);
            part.zip_mut_with(&source, |y, x| *y = 3 * *y + x);
            assert_eq!(y, expected);

            let mut buffer = stream.zeros_nd([20, 35], Layout::ColumnMajor)?;
            let mut back = Array2::zeros((20, 35));
            stream.copy(&source, &mut buffer)?;
            stream.copy(&buffer, &mut back)?;
            assert_eq!(back, source);
        }
        Ok(())
    });
}

#[test]
fn a_slice_must_be_contiguous() {
    on_each_device(|stream| {
        let mut x = grid();
        assert_eq!(sum(stream, 3, &x.row(1))?.get()?, 303);
        let strided = mix(stream, 3, 1, &[0; 3], &mut x.column_mut(1));
        assert_error(strided, InvalidArgument, &["argument `y`", "70 apart"]);
        Ok(())
    });
}

#[test]
fn a_shared_array_is_copied_before_it_is_written() {
    on_each_device(|stream| {
        let x = ArcArray2::from(grid());
        let mut y = x.clone();
        mix_grid(stream, [40, 70], &x, &mut y)?;
        assert_eq!((x.to_owned(), y.to_owned()), (grid(), 4 * grid()));
        Ok(())
    });
}
