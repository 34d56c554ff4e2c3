//! Text that a kernel never runs still fixes the types of literals. Each `1 << 31` is negative if its
//! literal falls back to `i32`.

#![allow(clippy::unnecessary_cast, clippy::unused_enumerate_index)]

twice! {
    pub fn assertions(a: i32, _: i32, _: &[i32]) -> [i64; 6] {
        let (wide, first, second, third, fourth, fifth) = (a as i64 + 100, 1, 1, 1, 1, 1);
        debug_assert!(first < wide);
        debug_assert_ne!(second, wide);
        assert!(wide > 0, "{}", wide + third);
        if wide < 0 {
            panic!("{sum}", sum = wide + fourth);
        }
        let is_small = |limit: i64| fifth < limit;
        debug_assert!(is_small(wide));
        [
            (first << 31) as i64,
            (second << 31) as i64,
            (third << 31) as i64,
            (fourth << 31) as i64,
            (fifth << 31) as i64,
            wide,
        ]
    }

    pub fn uncalled_closures(a: i32, _: i32, all: &[i32]) -> [i64; 4] {
        let (first, second, third, mut total) = (1, 1, 1, 0);
        let _widens = |wide: i64| wide + first;
        let is_called_in_dead_code = |wide: u32| wide + second;
        let _calls = |to: &mut u32| {
            let nested = |k: usize| all[k] as u32 + third;
            *to = is_called_in_dead_code(nested(0));
        };
        let doubles = |x: i32| 2 * x;
        for k in 0..a {
            total += doubles(k);
        }
        [(first << 31) as i64, (second << 31) as i64, (third << 31) as i64, total as i64]
    }

    pub fn annotations(a: i32, _: i32, _: &[i32]) -> [i64; 6] {
        let (mut results, mut lent, mut pair, matched) = ([0i64; 6], 1, [1, 1], 1);
        (1..2).for_each(|k: u32| results[0] = (k << 31) as i64);
        let same: &mut u32 = &mut lent;
        *same <<= 31;
        results[1] = lent as i64;
        pair.iter_mut().enumerate().for_each(|(_, e): (usize, &mut u32)| *e <<= 31);
        results[2] = pair[0] as i64;
        results[3] = (0..31).fold::<u32, _>(1, |x, _| x << 1) as i64;
        results[4] = match matched {
            0 => a as i64,
            1..=u32::MAX => (matched << 31) as i64,
        };
        results[5] = (std::cmp::max::<u32>(0, 1) << 31) as i64;
        results
    }

    pub struct Holder<T> {
        held: T,
    }

    pub struct Wrapper<T>(T);

    pub fn turbofishes(a: i32, _: i32, _: &[i32]) -> [i64; 7] {
        let (mut results, mut replaced, mut swapped, absent) = ([a as i64; 7], 1, [1, 1], 1);
        if let Some::<u32>(one) = Some(1) {
            results[0] = (one << 31) as i64;
        }
        results[1] = match Some(1) {
            Option::<u32>::Some(one) => (one << 31) as i64,
            None => 0,
        };
        let Holder::<u32> { held } = Holder { held: 1 };
        let Wrapper::<u32>(wrapped) = Wrapper(1);
        (results[2], results[3]) = ((held << 31) as i64, (wrapped << 31) as i64);
        results[4] = (std::mem::replace::<u32>(&mut replaced, 2) << 31) as i64;
        let mut other = [1, 1];
        std::mem::swap::<[u32; 2]>(&mut swapped, &mut other);
        results[5] = (swapped[0] << 31) as i64;
        results[6] = match Some(absent) {
            Some(_) if a > 0 => (absent << 31) as i64,
            Some(_) | None::<u32> => 0,
        };
        results
    }

    pub fn widths(a: i32, _: i32, _: &[i32]) -> [i64; 4] {
        let (captured, named, placed, starred) = (1, 1, 1, 1);
        assert!(a < 99, "{a:captured$} {a:.digits$}", digits = named);
        debug_assert!(a < 99, "{0:1$}", a, placed);
        if a > 99 {
            panic!("{} {:.*}", a, starred, 0.5);
        }
        [(captured << 31) as i64, (named << 31) as i64, (placed << 31) as i64, (starred << 31) as i64]
    }
}

same_as_rust! {
    assertions -> [i64; 6];
    uncalled_closures -> [i64; 4];
    annotations -> [i64; 6];
    turbofishes -> [i64; 7];
    widths -> [i64; 4];
}

#[test]
fn scratch_has_its_stated_type_and_a_debug_assertion_touches_nothing() -> isotach::Result<()> {
    use isotach::prelude::*;

    fn is_on_the_host(_: i64) -> bool {
        false
    }

    #[kernel]
    fn shifted(i: usize, team: Team, y: &mut [i64]) {
        let ones: View<u32, 1> = team.scratch(1, 1);
        let old = y[i] * 2;
        let step = 1;
        debug_assert!(is_on_the_host(old));
        debug_assert!(y[i + step] > 0);
        y[i] = (ones[0] << 31) as i64;
    }

    for device in crate::devices()? {
        let mut y = [0];
        shifted(&device.stream(), 1, &mut y)?;
        assert_eq!(y, [1 << 31]);
    }
    Ok(())
}
