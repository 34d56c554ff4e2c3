//! Functions, methods, operators, traits, generics, closures and `Option`.

use crate::rig::{Check, Rig};

twice! {
    /// A fraction, whose operators divide and so must not run for lanes that skip them.
    #[derive(Clone, Copy)]
    pub struct Ratio(i32, i32);

    impl std::ops::Add for Ratio {
        type Output = i32;

        fn add(self, other: Self) -> i32 {
            self.0 / self.1 + other.0 / other.1
        }
    }

    impl std::ops::AddAssign<i32> for Ratio {
        fn add_assign(&mut self, whole: i32) {
            self.0 += whole * self.1;
        }
    }

    pub trait Step {
        const SIZE: i32;

        fn step(&mut self) -> i32;

        fn two_steps(&mut self) -> i32 {
            self.step() * Self::SIZE - self.step()
        }
    }

    impl Step for Ratio {
        const SIZE: i32 = 3;

        fn step(&mut self) -> i32 {
            if self.0 < 0 {
                return self.1;
            }
            *self += 1;
            self.0
        }
    }

    fn repeat<const N: usize>(walker: &mut impl Step) -> [i32; N] {
        std::array::from_fn(|k| walker.two_steps() + k as i32)
    }

    fn half(x: i32) -> Option<i32> {
        if x % 2 == 0 { Some(x / 2) } else { None }
    }

    fn quarter(x: i32) -> Option<i32> {
        half(half(x)?)
    }

    fn largest(items: &[i32]) -> i32 {
        items.iter().fold(-1, |most, &x| most.max(x))
    }

    pub fn calling(_: usize, a: i32, b: i32, all: &[i32]) -> [i32; 6] {
        let mut ratio = Ratio(a, b);
        let sum = if b > 0 { ratio + ratio } else { 0 };
        let steps = repeat::<2>(&mut ratio);
        let mut calls = 0;
        let mut clipped = |x: i32| {
            if x < b {
                return b;
            }
            calls += 1;
            x
        };
        let both = clipped(a) - clipped(3);
        let mut odd = a + 21;
        while let Some(smaller) = half(odd) {
            odd = smaller;
        }
        let peaks = largest(&steps) + largest(&all[3..3 + b as usize]);
        [sum, ratio.0, both * 10 + calls, odd, quarter(a).unwrap_or(b), peaks]
    }
}

probes!(calling: i32 => i32;);

pub fn calls_traits_and_closures(rig: &Rig) -> Check {
    calling(rig, &super::operands())
}
