//! Closures and functions as arguments, and functions inside a body.

use isotach::prelude::*;

twice! {
    fn midpoint_step(f: impl Fn(f64) -> f64, y: f64, h: f64) -> f64 {
        y + h * f(y + 0.5 * h * f(y))
    }

    fn two_steps<F>(f: &F, y: f64) -> f64 where F: Fn(f64) -> f64 {
        midpoint_step(f, midpoint_step(|y| 2.0 * f(y), y, 0.25), 0.5)
    }

    fn square<T: Copy + std::ops::Mul<Output = T>>(x: T) -> T {
        x * x
    }

    #[allow(non_upper_case_globals)]
    const step: f64 = 0.125;

    pub fn functions(a: i32, b: i32, _: &[i32]) -> [f64; 6] {
        let (k, y) = (a as f64, b as f64);
        let decay = |y: f64| -k * y;
        [
            midpoint_step(|y| if y > 3.0 { y.abs() } else { -k * y }, y, step),
            { let same = &decay; midpoint_step(same, y, 0.5) },
            two_steps(&decay, y),
            two_steps(&square, y),
            midpoint_step(f64::abs, k, 0.5),
            [k, y].map(f64::signum).map(square)[1],
        ]
    }

    fn best<K: PartialOrd>(items: &[i32], mut key: impl FnMut(&i32) -> K) -> usize {
        (1..items.len()).fold(0, |best, k| if key(&items[k]) > key(&items[best]) { k } else { best })
    }

    fn repeat(count: i32, state: &mut [i32; 2], mut change: impl FnMut(&mut [i32; 2], i32)) {
        for k in 0..count {
            change(state, k);
        }
    }

    fn either(first: bool, a: impl FnOnce() -> i32, b: impl FnOnce() -> i32) -> i32 {
        if first { a() } else { b() }
    }

    fn over_windows(items: &[i32], f: impl Fn(&[i32]) -> i32) -> i32 {
        items.windows(2).map(|w| f(w) + 1).sum()
    }

    #[derive(Clone, Copy)]
    pub struct Tally {
        sum: i32,
        last: Option<i32>,
    }

    impl Tally {
        fn add(&mut self, x: i32) -> i32 {
            self.sum += x;
            self.sum
        }

        fn doubled(&self) -> i32 {
            2 * self.sum
        }

        fn map(self, f: impl Fn(i32) -> i32) -> Self {
            Self { sum: f(self.sum), last: self.last.map(f) }
        }

        fn add_last(&mut self) -> Option<i32> {
            self.last.map(|x| self.add(x))
        }
    }

    pub trait Field {
        fn at(&self, x: i32) -> i32;

        fn visit(&self, count: i32, mut f: impl FnMut(i32, i32)) {
            (0..count).for_each(|x| f(x, self.at(x)));
        }
    }

    impl Field for Tally {
        fn at(&self, x: i32) -> i32 {
            self.sum * x
        }
    }

    pub fn captures(a: i32, b: i32, all: &[i32]) -> [i32; 9] {
        let (mut calls, mut state, mut seen) = (0, [a, 1], 0);
        let found = best(&all[..9], |x| { calls += 1; (x % 3, -(x - a).abs()) });
        repeat(b, &mut state, |s, k| s[k as usize % 2] += k + calls);
        repeat(b, &mut state, move |s: &mut [i32; 2], _| { calls += 1; s.swap(0, 1); s[0] += calls });
        let mut tally = Tally { sum: a, last: (b > 2).then_some(b) }.map(|x| x.abs() + 1);
        let added = tally.add_last().unwrap_or(0);
        tally.visit(b, |x, y| { if x == 3 { return; } seen += y });
        let chosen = either(a > 0, || tally.doubled(), || tally.at(3));
        [found as i32, calls, state[0], state[1], added, tally.sum, seen, chosen, over_windows(&all[..5], |w| w[0] * a - w[1])]
    }

    pub fn a_move_closure_changes_its_own_copy(a: i32, b: i32, _: &[i32]) -> [i32; 3] {
        let mut count = a;
        let [first, second] = std::array::from_fn(move |_| { count += b; count });
        [first, second, count]
    }

    pub fn inner_functions(a: i32, b: i32, all: &[i32]) -> [i32; 3] {
        const SCALE: i32 = 3;
        let first = outer(a, b);
        fn outer(a: i32, b: i32) -> i32 {
            fn square(x: i32) -> i32 { x * x * SCALE }
            square(a).max(b) + total(&[a, b])
        }
        fn total<T: Copy + std::iter::Sum + std::ops::Add<Output = T> + Default>(items: &[T]) -> T {
            items.iter().fold(T::default(), |sum, &x| sum + x)
        }
        const fn count() -> usize { 2 }
        [first, total(&all[..b as usize]) + square(a), [a; count()].map(|x| outer(x, 0))[1]]
    }
}

same_as_rust! {
    functions -> [f64; 6];
    captures -> [i32; 9];
    a_move_closure_changes_its_own_copy -> [i32; 3];
    inner_functions -> [i32; 3];
}

#[portable]
fn each_neighbour(i: usize, count: usize, mut visit: impl FnMut(usize)) {
    for j in [i.wrapping_sub(1), i + 1] {
        if j < count {
            visit(j);
        }
    }
}

#[kernel]
fn neighbours(i: usize, x: &[f32], y: &mut [f32]) {
    fn half(x: f32) -> f32 {
        0.5 * x
    }
    each_neighbour(i, x.len(), |j| y[i] += half(x[j]));
}

#[test]
fn a_closure_that_is_passed_writes_the_items_own_element() -> Result<()> {
    for device in crate::devices()? {
        let mut y = [1.0; 4];
        neighbours(&device.stream(), 4, &[2.0, 4.0, 8.0, 16.0], &mut y)?;
        assert_eq!(y, [3.0, 6.0, 11.0, 5.0], "{}", device.name());
    }
    Ok(())
}

#[test]
fn the_host_passes_any_closure_and_may_call_back_in() {
    let mut names = Vec::new();
    each_neighbour(1, 3, |j| {
        each_neighbour(j, 3, |k| names.push(format!("{j}{k}")))
    });
    assert_eq!(names, ["01", "21"]);
}
