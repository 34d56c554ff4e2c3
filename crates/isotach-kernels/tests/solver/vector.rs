use isotach::ErrorKind;
use isotach_kernels::vector;

use crate::streams;

#[test]
fn operations_chain_without_a_wait() -> isotach::Result<()> {
    for stream in streams() {
        let x = stream.upload(&[1.0f32, -2.0, 3.0])?;
        let (mut y, mut z) = (stream.upload(&[4.0f32, 5.0, 6.0])?, stream.zeros::<f32>(3)?);
        vector::axpy(&stream, &vector::dot(&stream, &x, &y)?, &x, &mut y)?;
        assert_eq!(y.to_vec()?, [16.0, -19.0, 42.0]);
        vector::axpby(&stream, 2.0, &x, -1.0, &mut y)?;
        vector::multiply(&stream, &x, &y, &mut z)?;
        vector::scale(&stream, 0.5, &mut z)?;
        assert_eq!(z.to_vec()?, [-7.0, -15.0, -54.0]);
        assert_eq!(vector::max_abs(&stream, &z)?.get()?, 54.0);
        let error = vector::dot(&stream, &x.slice(1..)?, &y).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    }
    Ok(())
}

#[test]
fn norms_neither_overflow_nor_underflow() -> isotach::Result<()> {
    for stream in streams() {
        for scale in [
            0.0,
            5e-324,
            2f64.powi(-700),
            1.0,
            2f64.powi(1021),
            f64::INFINITY,
        ] {
            assert_eq!(
                vector::norm(&stream, &[3.0 * scale, -4.0 * scale])?,
                5.0 * scale
            );
        }
        assert_eq!(vector::norm(&stream, &[])?, 0.0);
        assert!(vector::norm(&stream, &[1.0, f64::NAN])?.is_nan());
    }
    Ok(())
}
