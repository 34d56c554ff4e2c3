//! On the host, a function that gives a borrow runs once, and has a kernel's bits.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isotach::portable;

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Scaled<'a> {
    values: &'a [f32],
    factor: f32,
}

#[portable]
fn tangent(t: f32) -> f32 {
    t.tan()
}

/// Arguments among which std's tangent and Isotach's differ.
fn angles() -> impl Iterator<Item = f32> {
    let angles = (1..20_000).map(|k| k as f32 / 16.0);
    assert!(angles.clone().any(|t| tangent(t) != t.tan()));
    angles
}

#[portable]
impl<'a> Scaled<'a> {
    fn new(values: &'a [f32], t: f32) -> Self {
        let [factor] = [t].map(f32::tan);
        Self { values, factor }
    }

    fn turn(&mut self, values: &'a [f32], t: f32, calls: &mut [u32]) {
        calls[0] += 1;
        *self = Self {
            values,
            factor: f32::tan(t),
        };
    }

    fn tan(&self) -> f32 {
        self.factor
    }
}

#[portable]
impl std::ops::Index<f32> for Scaled<'_> {
    type Output = f32;

    fn index(&self, t: f32) -> &f32 {
        &self.values[(t.tan() == self.tan()) as usize]
    }
}

#[test]
fn a_struct_with_a_slice_has_a_kernels_bits() {
    let (first, second) = ([1.0], [2.0]);
    for t in angles() {
        let (mut scaled, mut calls, factor) = (Scaled::new(&first, t), [0], tangent(t));
        assert_eq!(
            scaled,
            Scaled {
                values: &first,
                factor
            }
        );
        scaled.turn(&second, t, &mut calls);
        assert_eq!(
            (scaled, calls),
            (
                Scaled {
                    values: &second,
                    factor
                },
                [1]
            )
        );
    }
}

#[test]
fn a_borrow_is_chosen_as_a_kernel_chooses_it() {
    #[portable]
    fn slice(values: &[f32], t: f32, wanted: f32) -> &[f32] {
        debug_assert!(t < 0.0);
        assert_eq!(t.tan(), wanted);
        &values[(t.tan() == wanted) as usize..]
    }

    #[portable]
    fn element(values: &[f32], t: f32, wanted: f32) -> Option<&f32> {
        values.get(matches!(t.tan(), x if x == wanted) as usize)
    }

    #[portable]
    fn either<T>(a: T, b: T, t: f32, wanted: f32) -> T {
        if t.tan() == wanted { b } else { a }
    }

    let values = [1.0, 2.0];
    for t in angles() {
        let factor = tangent(t);
        let scaled = Scaled {
            values: &values,
            factor,
        };
        assert_eq!(slice(&values, t, factor), [2.0]);
        assert_eq!(element(&values, t, factor), Some(&2.0));
        assert_eq!(scaled[t], 2.0);
        assert_eq!(either(Scaled::new(&[], 0.0), scaled, t, factor), scaled);
    }
}

#[test]
fn the_body_runs_once() {
    static MADE: AtomicU32 = AtomicU32::new(0);

    #[portable]
    struct Counted(f32);

    impl Default for Counted {
        fn default() -> Self {
            Self(MADE.fetch_add(1, Relaxed) as f32)
        }
    }

    #[portable]
    fn make(values: &[f32]) -> Scaled<'_> {
        Scaled {
            values,
            factor: Counted::default().0,
        }
    }

    assert_eq!([make(&[]).factor, make(&[]).factor], [0.0, 1.0]);
}

#[test]
fn extremes_keep_their_meaning() {
    #[portable]
    const fn ends(a: f64, b: f64) -> [f64; 2] {
        [a.min(b), f64::max(a, b)]
    }

    #[portable]
    fn larger<'a>(a: &'a u32, b: &'a u32, all: &[u32]) -> &'a u32 {
        if all.iter().max().is_some() {
            a.max(b)
        } else {
            a
        }
    }

    for (a, b) in [(0.0, -0.0), (-0.0, 0.0)] {
        assert_eq!(ends(a, b).map(f64::is_sign_negative), [true, false]);
    }
    assert_eq!(
        (ends(f64::NAN, 1.0), ends(2.0, 1.0)),
        ([1.0; 2], [1.0, 2.0])
    );
    assert_eq!(larger(&1, &2, &[0]), &2);
}
