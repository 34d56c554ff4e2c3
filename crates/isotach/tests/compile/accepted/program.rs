#![forbid(unsafe_code)]

use helpers::{series, Divisor, Term};
use isotach::{Device, ErrorKind};

#[isotach::portable]
#[derive(Clone, Copy)]
struct Harmonic {
    pole: u32,
}

#[isotach::portable]
impl Term for Harmonic {
    fn at(&self, k: u32) -> u32 {
        Divisor::new(k.abs_diff(self.pole)).divide(helpers::double(6))
    }
}

#[isotach::kernel]
fn shift(i: usize, x: &[u32], y: &mut [u32]) {
    assert!(x[i] < 10);
    y[i] = helpers::longer(x, x)[i + 1];
}

fn main() -> isotach::Result<()> {
    assert!(cfg!(panic = "abort"));
    let stream = Device::open("cpu")?.stream();
    let sum = |items, pole| series(&stream, items, Harmonic { pole })?.get();
    let error = sum(100_000, 77_777).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Division);
    assert!(error.to_string().contains("helpers.rs"), "{error}");
    for (x, kind) in [(1, ErrorKind::OutOfRange), (10, ErrorKind::Assertion)] {
        let error = shift(&stream, 3, &vec![x; 3], &mut vec![0; 3]).unwrap_err();
        assert_eq!(error.kind(), kind);
    }
    assert_eq!(sum(4, 4)?, 3 + 4 + 6 + 12);
    Ok(())
}
