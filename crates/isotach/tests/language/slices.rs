//! Ranges of slices and of local arrays, their methods, and their patterns.

twice! {
    fn digest(items: &[i32]) -> i32 {
        items.iter().fold(items.len() as i32, |h, x| h.wrapping_mul(31).wrapping_add(*x))
    }

    fn ends(mut items: &[i32]) -> i32 {
        let mut total = 0;
        while let [first, middle @ .., last] = items {
            total = 3 * total + first - last;
            items = middle;
        }
        total + digest(items)
    }

    fn bump(items: &mut [i32], by: i32) {
        if let [first, .., last] = items {
            std::mem::swap(first, last);
            *last += by;
        }
    }

    pub fn ranges(a: i32, b: i32, all: &[i32]) -> [i32; 10] {
        let (n, mut v) = (b as usize, [a, b, 3, -4, 5, 6, 7]);
        v[1..4].copy_from_slice(&all[n..n + 3]);
        bump(&mut v[n / 2..=n], a);
        v[..n].rotate_left(n / 3);
        v[2..].rotate_right(1);
        v.copy_within(1..4, n % 5);
        let (front, back) = v.split_at_mut(2 + n % 2);
        front[..2].swap_with_slice(&mut back[1..3]);
        back[..2].copy_from_slice(&front[..2]);
        std::mem::swap(&mut front[0], &mut back[3]);
        let part: &[i32] = &v[n % 3..];
        let (left, right) = all[..8].split_at(n);
        [
            digest(&v), digest(&part[1..n / 2 + 1]), ends(&v[..n]), ends(left), digest(right),
            v.windows(n + 1).map(digest).fold(0, |h, x| h ^ x),
            v.chunks(n + 1).rev().enumerate().map(|(k, c)| k as i32 * c[c.len() - 1]).sum(),
            all[..9].chunks_exact(n + 1).map(|c| c[n]).sum::<i32>() + digest(all[..9].chunks_exact(n + 1).remainder()),
            left.split_first().map_or(-1, |(x, rest)| x + digest(rest)) + v[..n].split_last().map_or(-1, |(x, rest)| x * ends(rest)),
            v.get(n..5).map_or(-1, digest) + all.starts_with(&[0, 0, b]) as i32 + (left == &all[7..7 + n]) as i32 + v.ends_with(&[6]) as i32,
        ]
    }

    fn dot(x: &[i32], y: &[i32]) -> i32 {
        x.iter().zip(y).map(|(x, y)| x * y).sum()
    }

    fn renames(x: &[i32], y: &[i32]) -> i32 {
        let mut total = 0;
        for x in x { total += x; }
        if let Some(x) = x.first() { total += 3 * x; } else { total -= x.len() as i32; }
        total += match (x, &y[1..]) {
            ([x], [y, ..]) if x > y => x - y,
            ([_, x @ ..], y) => dot(x, y),
            _ => matches!(y.last(), Some(y) if *y > 2) as i32,
        };
        let x = digest(x);
        total + x
    }

    // The `else` has the parameter's `x`, which it chooses.
    fn second(x: &[i32], y: &[i32], from: usize) -> i32 {
        let chosen = if let Some(x) = x.get(from) { &y[*x as usize..] } else { x };
        chosen[1]
    }

    pub fn hidden_slices(a: i32, b: i32, all: &[i32]) -> [i32; 4] {
        let (n, v) = (b as usize, [a, b, 3, -4, 5, 6, 7]);
        [dot(&v, &all[n..]), dot(&v[n..], &v), renames(&v[..n], &[b, 1, a]), second(&all[2..6], all, n)]
    }

    pub fn borrowed_together(a: i32, b: i32, _: &[i32]) -> [i32; 3] {
        let (mut x, mut y, n) = ([a, b, 3], [4, a, b], b as usize % 3);
        let (y, x, n, [first, ..]) = (&mut x, &mut y[n..], n + 1, [a, 2]);
        let (_, last, count) = (x.len(), &mut y[n - 1], 0..n);
        *last += first;
        for k in count { x[0] += y[k]; }
        [digest(x), digest(y), n as i32]
    }

    pub fn patterns(a: i32, b: i32, all: &[i32]) -> [i32; 6] {
        let [first, .., last] = [a, 1, 2, b];
        let [_, rest @ ..] = [a, b, 7];
        let pair: [i32; 2] = rest;
        let kind = match &all[b as usize..(b + a.rem_euclid(5)) as usize] {
            [] => -1,
            [0, ..] => -2,
            [x] | [x, 1] => *x,
            [.., x, y] if x > y => x - y,
            [_, tail @ ..] => digest(tail),
        };
        let mut grid = [[a, b], [1, 2], [3, 4]];
        for [x, y] in &mut grid {
            *x += *y;
        }
        for row in grid[0].chunks_exact_mut(1) {
            row[0] *= 2;
        }
        if let Some(row) = grid.get_mut(b as usize) {
            row.reverse();
        }
        [first + 2 * last, pair[0] * pair[1], kind, grid[0][0], grid[1][0], grid[2][1]]
    }

    pub fn byte_strings(a: i32, b: i32, _: &[i32]) -> [i32; 5] {
        let (n, bases) = (b as usize, b"TAAGT\xff\0ATG");
        let (codon, mut own) = (&bases[n..n + 3], *b"TG");
        own[a.rem_euclid(2) as usize] = b"AGCT"[n % 4];
        let kind = match &own { b"TA" | b"TG" => 1, b"AG" => 2, _ => 3 };
        [matches!(codon, b"TAA" | b"\xff\0A" | b"") as i32, bases[n..].starts_with(b"AG") as i32, (own == *b"TG") as i32, kind, codon[0] as i32]
    }

    pub fn sorting(a: i32, b: i32, all: &[i32]) -> [i32; 8] {
        let n = b as usize;
        let mut long: [i32; 23] = std::array::from_fn(|k| (all[k + n] * a + k as i32) % 11);
        long[..17 + n].sort_unstable();
        let mut pairs: [(i32, i32); 5] = std::array::from_fn(|k| (all[k + n] % 3, k as i32));
        pairs.sort_by_key(|pair| std::cmp::Reverse(pair.0));
        let mut floats = [a as f32, -0.0, 0.0, b as f32 - 3.0];
        floats.sort_unstable_by(f32::total_cmp);
        let sorted = &long[..17];
        let place = |found: Result<usize, usize>| match found { Ok(k) => k as i32, Err(k) => -1 - k as i32 };
        [
            digest(&long),
            digest(&pairs.map(|pair| pair.1)),
            digest(&floats.map(|x| x.to_bits() as i32)),
            place(sorted.binary_search(&a)),
            place(pairs.binary_search_by(|pair| (b % 4).cmp(&pair.0))),
            place(sorted[..n].binary_search_by_key(&2, |x| x / 2)),
            long[..17].partition_point(|&x| x < long[n]) as i32,
            long.is_sorted() as i32,
        ]
    }
}

same_as_rust! {
    borrowed_together -> [i32; 3];
    byte_strings -> [i32; 5];
    hidden_slices -> [i32; 4];
    ranges -> [i32; 10];
    patterns -> [i32; 6];
    sorting -> [i32; 8];
}

#[isotach::kernel]
fn misuses(i: usize, case: u32, two: usize, out: &mut [[u32; 3]]) {
    let mut v = [1, 2, 3];
    match case {
        0 => v[..two].copy_from_slice(&[4, 5, 6]),
        1 => v[0] = v[..two][two],
        2 => v[0] = v[two + 2..].len() as u32,
        3 => v[0] = v.windows(two - 2).count() as u32,
        4 => v[0] = v.split_at(two + 2).0.len() as u32,
        5 => v.rotate_right(two + 2),
        _ => out[i][1..].copy_from_slice(&v[..two]),
    }
    out[i][0] = v[0];
}

#[test]
fn what_would_panic_in_rust_fails_the_item() -> isotach::Result<()> {
    for device in crate::devices()? {
        let (stream, mut out) = (device.stream(), [[0; 3]]);
        for case in 0..6 {
            let failed = misuses(&stream, 1, case, 2, &mut out).is_err();
            assert!(failed, "case {case} on {}", device.name());
        }
        misuses(&stream, 1, 6, 2, &mut out)?;
        assert_eq!(out, [[1, 1, 2]]);
    }
    Ok(())
}
