//! Adapters in any order, and ranges and iterators that have names.

#![allow(
    clippy::while_let_on_iterator,
    clippy::iter_skip_next,
    clippy::iter_nth,
    clippy::manual_inspect,
    clippy::double_ended_iterator_last
)]

twice! {
    fn mix(digest: i32, x: i32) -> i32 {
        digest.wrapping_mul(31).wrapping_add(x + 7)
    }

    fn mix_pair(digest: i32, (k, x): (usize, i32)) -> i32 {
        mix(mix(digest, k as i32), x)
    }

    pub fn forwards(a: i32, b: i32, all: &[i32]) -> [i32; 8] {
        let (n, v) = (b as usize, &all[..12]);
        let odd = |x: &i32| (x + a) % 2 != 0;
        [
            v.iter().map(|x| x * a).enumerate().fold(0, mix_pair),
            v.iter().copied().filter(odd).enumerate().skip(n / 2).step_by(2).fold(0, mix_pair),
            (a..).filter(|x| x % 3 == 0).take(n).fold(0, mix),
            (0..9).map(|x| x + a).zip(v.iter().copied().filter(odd).skip(1)).fold(0, |h, (x, y)| mix(mix(h, x), y)),
            v.iter().skip_while(|&&x| x < b).take_while(|&&x| x != a).copied().fold(0, mix),
            v.iter().filter_map(|&x| a.checked_div(x)).map_while(|x| (x < 9).then_some(x)).fold(0, mix),
            (0..b).chain(v.iter().copied().filter(odd)).chain([a, 1]).skip(1).fold(0, mix),
            v.iter().scan(a, |sum, x| { *sum += x; (*sum < 9).then_some(*sum) }).fold(0, mix),
        ]
    }

    pub fn backwards(a: i32, b: i32, all: &[i32]) -> [i32; 6] {
        let (n, v) = (b as usize, &all[..11]);
        let scale = |x: &i32| x * a + 1;
        [
            v.iter().map(scale).enumerate().rev().fold(0, mix_pair),
            v.iter().map(scale).skip(n).take(7).rev().enumerate().fold(0, mix_pair),
            v.iter().map(scale).step_by(n + 1).rev().skip(1).rev().fold(0, mix),
            (0..n).map(|k| 2 * k).zip(v.iter().map(scale).skip(7)).rev().fold(0, mix_pair),
            (0..b).chain(a..3).filter(|x| x % 2 == 0).rev().fold(0, mix),
            v.iter().map(scale).skip(2 * n).step_by(2).len() as i32,
        ]
    }

    pub fn each_closure_runs_as_often_as_in_rust(a: i32, b: i32, all: &[i32]) -> [i32; 5] {
        let (n, mut calls) = (b as usize, [0; 4]);
        let skipped = (0..8).map(|x| { calls[0] += x; x }).skip(n).step_by(3).fold(0, mix);
        let taken = (0..).map(|x| { calls[1] += 1; x + a }).filter(|x| x % 2 == 0).take(n).fold(0, mix);
        let ended = all.iter().inspect(|_| calls[2] += 1).take_while(|&&x| x != b).count() as i32;
        let nested = (0..5).flat_map(|k| { calls[3] += 1; 0..k }).take(n).fold(0, mix);
        let zipped: i32 = (0..9).map(|k| all[..n][k]).zip(&all[1..=n]).map(|(x, y)| x * y).sum();
        [calls[0], calls[1], calls[2], calls[3], skipped ^ taken ^ ended ^ nested ^ zipped]
    }

    fn next(count: &mut i32) -> i32 {
        *count += 1;
        *count
    }

    pub fn the_iterator_is_made_before_the_argument(a: i32, b: i32, _: &[i32]) -> i32 {
        let mut count = b;
        (a % 3..next(&mut count)).fold(next(&mut count), mix)
    }

    pub fn nested(a: i32, b: i32, all: &[i32]) -> [i32; 3] {
        let (mut digest, k) = (0, 100);
        'pairs: for (i, j) in (0..b).flat_map(|k| (0..k).map(move |j| (k, j))) {
            if (i + j + a) % 5 == 0 {
                continue 'pairs;
            } else if i * j > a + 15 {
                break;
            }
            digest = mix(digest, i * k + j);
        }
        let present = [Some(a), None, a.checked_rem(b)].into_iter().flatten().fold(0, mix);
        [digest, present, all[..6].chunks(4).flat_map(|row| row.iter().rev()).copied().fold(a, mix)]
    }

    fn halves(whole: std::ops::Range<usize>) -> std::ops::Range<usize> {
        let middle = whole.start + whole.len() / 2;
        middle..whole.end
    }

    pub fn named(a: i32, b: i32, all: &[i32]) -> [i32; 9] {
        let (range, closed) = (b as usize..9, a..=b);
        let row = 2..b as usize + 3;
        let mut digest = 0;
        for k in halves(range.clone()) {
            digest = mix(digest, k as i32);
        }
        let mut items = all[row.clone()].iter().map(|x| x + a);
        let (first, last) = (items.next().unwrap_or(-1), items.next_back().unwrap_or(-1));
        let found = items.position(|x| x > a + 2).map_or(-1, |k| k as i32);
        let mut counted = (a..a + 9).filter(|x| x % 3 != 0).enumerate();
        let head = counted.by_ref().take(b as usize).fold(0, mix_pair);
        while let Some(pair) = counted.next() {
            digest = mix_pair(digest, pair);
        }
        let flags = closed.contains(&3) as i32 + 2 * closed.is_empty() as i32 + *closed.end() + range.end as i32;
        [digest, first, last, found, items.sum(), head, flags, row.rev().map(|k| all[k]).fold(0, mix), closed.into_iter().sum()]
    }

    pub fn endings(a: i32, b: i32, all: &[i32]) -> [i32; 8] {
        let v = &all[b as usize..2 * b as usize + 1];
        let position = |pair: Option<(usize, &i32)>| pair.map_or(-1, |(k, _)| k as i32);
        [
            position(v.iter().enumerate().min_by(|x, y| (x.1 % 3).cmp(&(y.1 % 3)))),
            position(v.iter().enumerate().max_by(|x, y| (x.1 % 3).cmp(&(y.1 % 3)))),
            position(v.iter().enumerate().min_by_key(|(_, x)| (*x - a).abs())),
            position(v.iter().enumerate().max_by_key(|&(_, &x)| (x % 2, x > a))),
            v.iter().map(|x| x + a).last().unwrap() + v.iter().nth(2).unwrap_or(&50),
            v.iter().rposition(|&x| x > 2).map_or(-1, |k| k as i32),
            v.iter().find_map(|&x| (x > 3).then(|| x * a)).unwrap_or_default(),
            v.iter().zip(0..).map(|(&x, k)| (x, k)).max().unwrap().1,
        ]
    }

    pub fn exclusive_items(a: i32, b: i32, all: &[i32]) -> [i32; 6] {
        let mut v = [a, b, 1, -2, 3, 4];
        for (x, y) in v.iter_mut().zip(all.iter().filter(|&&y| y != b).map(|y| y * a)) {
            *x += y;
        }
        for (k, x) in v.iter_mut().filter(|x| **x > 0).enumerate().skip(1) {
            *x -= k as i32;
        }
        let mut rest = &all[..4];
        for x in rest.iter() {
            rest = &rest[1..];
            v[0] += x * rest.len() as i32;
        }
        v
    }
}

same_as_rust! {
    forwards -> [i32; 8];
    backwards -> [i32; 6];
    each_closure_runs_as_often_as_in_rust -> [i32; 5];
    the_iterator_is_made_before_the_argument -> i32;
    nested -> [i32; 3];
    named -> [i32; 9];
    endings -> [i32; 8];
    exclusive_items -> [i32; 6];
}
