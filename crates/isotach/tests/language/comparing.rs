//! Comparisons and conversions.

twice! {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Rank { Low = -1, High = 3 }

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Card { rank: Rank, number: Option<i32> }

    fn bits<T: PartialOrd>(x: T, y: T) -> i32 {
        let order = x.partial_cmp(&y).map_or(3, |order| order as i32 + 1);
        [x < y, x <= y, x > y, x >= y, x == y].iter().fold(order, |all, &bit| 2 * all + bit as i32)
    }

    pub fn orders(a: i32, b: i32, _: &[i32]) -> [i32; 12] {
        use std::cmp::{self, Ordering, Reverse};
        const FLOATS: [f32; 7] = [-f32::NAN, f32::NEG_INFINITY, -0.0, 0.0, 1e-40, 1.0, f32::NAN];
        let (x, y) = (FLOATS[a.rem_euclid(7) as usize], FLOATS[b as usize]);
        let card = |k: i32| Card { rank: if k % 2 == 0 { Rank::Low } else { Rank::High }, number: (k > 2).then_some(k % 3) };
        let named = match (a % 4).cmp(&(b % 4)).reverse().then_with(|| a.cmp(&b)) {
            Ordering::Less => 1,
            Ordering::Equal => 2,
            Ordering::Greater => 3,
        };
        [
            bits(x, y),
            bits((a % 2, x), (b % 2, y)),
            bits([x, 1.0, y], [y, 1.0, x]),
            bits((a > 0, (b, Reverse(a))), (b > 3, (a, Reverse(b)))),
            bits(card(a), card(b)),
            card(a).cmp(&card(b)).then(Ordering::Less) as i32,
            cmp::max(card(a), card(b)).number.unwrap_or(9),
            x.total_cmp(&y) as i32 + 3 * (y as f64).total_cmp(&(a as f64)).is_ge() as i32,
            named,
            (a % 3, b).min((b % 3, a)).1 + Some(a).max(None).unwrap(),
            cmp::min_by(a, b, |p, q| (p % 3).cmp(&(q % 3))) + 50 * cmp::max_by(a, b, |p, q| (p % 3).cmp(&(q % 3))),
            [a as f32, 0.5, b as f32].iter().max_by(|p, q| p.partial_cmp(q).unwrap()).map_or(0, |x| (2.0 * x) as i32),
        ]
    }

    impl TryFrom<i32> for Rank {
        type Error = i32;

        fn try_from(number: i32) -> Result<Self, Self::Error> {
            match number {
                -1 => Ok(Self::Low),
                3 => Ok(Self::High),
                other => Err(other),
            }
        }
    }

    fn narrow_sum(a: i32, b: i32) -> Result<u8, std::num::TryFromIntError> {
        let sum: i8 = (9 * a).try_into()?;
        Ok(u8::try_from(sum as i32 + b)? / 2)
    }

    pub fn conversions(a: i32, b: i32, all: &[i32]) -> [i64; 8] {
        let wide = a as i64 * 0x0123_4567_89ab + b as i64;
        let bytes = wide.to_le_bytes();
        let triple: Result<[i32; 3], _> = all[..b as usize].try_into();
        [
            u32::from_be_bytes(bytes[1..5].try_into().unwrap()) as i64,
            i64::from_ne_bytes(wide.to_be_bytes()),
            f32::from_le_bytes((a as f32).to_le_bytes()) as i64 + i16::from_le_bytes([b as u8, a as u8]) as i64,
            narrow_sum(a, b).map_or(-1, i64::from),
            usize::try_from(a).is_ok() as i64 + i32::try_from(wide).unwrap_or(7) as i64,
            i64::try_from(wide as u64).ok().unwrap_or(-5),
            triple.map_or(-1, |[x, _, z]| (x + z) as i64),
            Rank::try_from(a).map(|rank| rank as i32).unwrap_or_else(|other| 2 * other) as i64,
        ]
    }

    pub fn fallbacks(a: i32, b: i32, _: &[i32]) -> [i32; 8] {
        let (first, second) = (u8::try_from(a), u8::try_from(b - 3));
        let found = [-6, 0, 4].binary_search(&a);
        [
            first.or(second).map_or(-1, i32::from),
            first.and(second).map_or(-1, i32::from),
            found.or_else(|k| if k < 2 { Ok(9) } else { Err(b) }).map_or_else(|b| -b, |k| k as i32),
            found.is_err_and(|k| k > 1) as i32,
            [-6, 0, 4].binary_search(&(2 * a + 1)).unwrap_err() as i32,
            std::cmp::min_by_key(a, b, |x| x.abs()),
            std::cmp::max_by_key(a, b, |x| x.abs()),
            std::cmp::max_by_key((a, 1), (b, 2), |x| x.0 % 2).1,
        ]
    }
}

same_as_rust! {
    fallbacks -> [i32; 8];
    orders -> [i32; 12];
    conversions -> [i64; 8];
}
