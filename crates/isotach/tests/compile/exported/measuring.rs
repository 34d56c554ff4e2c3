//! A macro that writes a kernel for another crate.

#[macro_export]
macro_rules! measure {
    ($shape:ty) => {
        #[isotach::kernel]
        fn areas(i: usize, shapes: &[$shape], y: &mut [f64]) {
            y[i] = shapes[i].area();
        }
    };
}
