//! Arguments of every kind, atomics and reductions.

use isotach::prelude::*;

use crate::{agreed, exactly, failure, noise, ragged};

#[portable]
fn longer<'a>(a: &'a [u32], b: &'a [u32]) -> &'a [u32] {
    if a.len() > b.len() {
        return a;
    }
    b
}

#[test]
fn a_slice_can_be_chosen_at_run_time() {
    #[kernel]
    fn choose(i: usize, x: &[u32], y: &[u32], z: &[u32], out: &mut [[u32; 4]]) {
        let chosen = if i % 2 == 0 { x } else { y };
        let (mut front, mut back) = (x, z);
        for _ in 0..i {
            std::mem::swap(&mut front, &mut back);
        }
        out[i] = [
            chosen[i],
            longer(&y[i..], &z[2..])[0],
            front[1] + 2 * back[1],
            [x, y, z, y, x][i][0],
        ];
    }

    let (x, y, z) = (
        [1, 2, 3, 4, 5],
        [10, 20, 30, 40, 50],
        [100, 200, 300, 400, 500],
    );
    let out = agreed(|stream| {
        let mut out = stream.zeros(4)?;
        choose(stream, 4, &x, &y, &z, &mut out)?;
        out.to_vec()
    });
    assert_eq!(
        out,
        [
            [1, 10, 402, 1],
            [20, 20, 204, 10],
            [3, 300, 402, 100],
            [40, 300, 204, 10]
        ]
    );
}

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Particle {
    alive: bool,
    kind: u8,
    charge: i16,
    mass: f64,
    position: [f32; 3],
}

#[test]
fn structs_and_small_numbers_keep_to_their_own_bytes() {
    #[kernel]
    fn update(
        i: usize,
        model: Particle,
        weights: [i8; 9],
        all: &mut [Particle],
        bytes: &mut [[u8; 3]],
        shorts: &mut [i16],
    ) {
        if i % 3 == 0 {
            all[i] = model;
        }
        all[i].charge -= weights[i % 9] as i16;
        all[i].position[i % 3] += 1.0;
        all[i].alive ^= i % 2 == 0;
        bytes[i][i % 3] += i as u8;
        shorts[i] = all[i].charge * 300;
    }

    let model = Particle {
        alive: true,
        kind: 200,
        charge: -3,
        mass: 0.1,
        position: [1.0, 2.0, 3.0],
    };
    let weights = [1, -2, 3, -4, 5, -6, 7, -8, 9];
    let (all, ..) = agreed(|stream| {
        let (mut all, mut bytes, mut shorts) =
            (stream.zeros(999)?, stream.zeros(1001)?, stream.zeros(1001)?);
        update(
            stream,
            999,
            model,
            weights,
            &mut all,
            &mut bytes.slice_mut(1..)?,
            &mut shorts.slice_mut(1..)?,
        )?;
        update(
            stream,
            5..900,
            &stream.value(model)?,
            &stream.value(weights)?,
            &mut all,
            &mut bytes,
            &mut shorts,
        )?;
        Ok((all.to_vec()?, bytes.to_vec()?, shorts.to_vec()?))
    });
    assert_eq!(
        all[3],
        Particle {
            charge: 1,
            position: [2.0, 2.0, 3.0],
            ..model
        }
    );
}

#[test]
fn views_of_any_layout() {
    #[kernel]
    fn blur([i, j]: [usize; 2], a: &View<i32, 2>, out: &mut View<i32, 2>) {
        out[[i, j]] = a[[i - 1, j]] + 2 * a[[i, j + 1]];
    }

    let data: Vec<i32> = (0..35 * 41).collect();
    let run = |stream: &Stream, rows, columns| {
        let a = stream.upload_nd(&data, [35, 41], Layout::ColumnMajor)?;
        let mut out = stream.zeros_nd([35, 41], Layout::RowMajor)?;
        blur(stream, [rows, columns], &a, &mut out)?;
        out.to_vec()
    };
    assert_eq!(
        agreed(|stream| run(stream, 1..35, 2..40))[41 + 2],
        70 + 2 * 106
    );
    assert!(failure(|stream| run(stream, 1..35, 2..41)).contains("index 41"));
    assert!(failure(|stream| run(stream, 0..35, 2..40)).contains(&usize::MAX.to_string()));
}

#[test]
fn indices_beyond_32_bits() {
    #[kernel(reduce = Sum)]
    fn total([i, j, k]: [usize; 3]) -> usize {
        i * 3 + j * j + k
    }

    let far = 1 << 40;
    let expected: usize = (0..3)
        .flat_map(|i| (0..70).map(move |j| (2 * (far + i) * 3 + 2 * j * j) + 11))
        .sum();
    assert_eq!(
        agreed(|stream| total(stream, [far..far + 3, 0..70, 5..7])?.get()),
        expected
    );
}

macro_rules! atomics {
    ($($name:ident $t:ident,)*) => {$(
        #[test]
        fn $name() {
            #[kernel(reduce = Sum)]
            fn contend(i: usize, cells: &[Atomic<$t>]) -> $t {
                let x = (i as i32 - 100) as $t;
                cells[0].fetch_add(1 as $t);
                cells[1].fetch_min(x);
                cells[2].fetch_max(x);
                let won = cells[3].compare_exchange(5 as $t, 6 as $t).is_ok();
                cells[5 + i].store(cells[5 + i].load() + x);
                cells[4].swap(1 as $t) + u8::from(won) as $t
            }

            let (cells, sum) = agreed(|stream| {
                let mut cells = stream.upload(&[5 as $t; 1005])?;
                let sum = contend(stream, 1000, &mut cells)?;
                Ok((cells.to_vec()?, sum.get()?))
            });
            assert_eq!((cells[0], cells[3], sum), (1005 as $t, 6 as $t, 1005 as $t));
        }
    )*};
}

atomics! {
    atomic_words u32,
    atomic_signed_words i32,
    atomic_longs u64,
    atomic_signed_longs i64,
    atomic_singles f32,
    atomic_doubles f64,
}

#[test]
fn atomic_bits_and_bytes() {
    #[kernel]
    fn mark(i: usize, bits: &[Atomic<u64>], bytes: &[Atomic<(u8, i16)>]) {
        bits[0].fetch_or(1 << i);
        bits[1].fetch_and(!(1 << i));
        bits[2].fetch_xor(3 << i);
        bytes[49 - i].store((bytes[49 - i].load().0 + i as u8, -(i as i16)));
    }

    let (bits, bytes) = agreed(|stream| {
        let (mut bits, mut bytes) = (stream.upload(&[0, !0, 0])?, stream.upload(&[(1, 1); 50])?);
        mark(stream, 50, &mut bits, &mut bytes)?;
        Ok((bits.to_vec()?, bytes.to_vec()?))
    });
    assert_eq!(
        (bits, bytes[0]),
        (vec![(1 << 50) - 1, !0 << 50, 1 << 50 | 1], (50, -49))
    );
}

/// A commutative join that is far from associative, and exact on every device.
#[portable]
#[derive(Clone, Copy)]
pub struct Stir;

#[portable]
impl Reducer<u32> for Stir {
    fn identity() -> u32 {
        77
    }
    fn join(a: u32, b: u32) -> u32 {
        assert!(a != 0xdead && b != 0xdead, "it cannot be stirred");
        (a ^ b) * 31 + (a & b) + 1
    }
}

pub const COUNTS: [usize; 14] = [
    0, 1, 2, 3, 31, 33, 100, 511, 512, 513, 1537, 2600, 4097, 9000,
];

#[test]
fn reductions_keep_the_fixed_order() {
    #[kernel(reduce = (Stir, Sum, All, MinLoc))]
    fn several(i: usize, x: &[u32]) -> (u32, i8, bool, (i16, usize)) {
        (x[i], x[i] as i8, i < 600, (x[i] as i16, i))
    }

    #[kernel(reduce = Sum)]
    fn sum(i: usize, x: &[f32]) -> f32 {
        x[i]
    }

    let (words, floats): (Vec<u32>, _) = (noise(9000).map(|x| x as u32).collect(), ragged(9000));
    for count in COUNTS {
        agreed(|stream| {
            let (a, b, c, d) = several(stream, count, &words)?;
            Ok((a.get()?, b.get()?, c.get()?, d.get()?))
        });
        exactly(|stream| sum(stream, count, &floats)?.get());
    }
}

#[test]
fn a_reducer_can_fail() {
    #[kernel(reduce = Stir)]
    fn stir(i: usize, x: &[u32]) -> u32 {
        x[i]
    }

    assert!(
        failure(|stream| stir(stream, 3, &[1, 0xdead, 3])?.get()).contains("cannot be stirred")
    );
}

#[test]
fn arrays_within_arrays_are_indexed_where_they_lie() {
    #[portable]
    #[derive(Clone, Copy)]
    struct Bin {
        count: u32,
        sums: [u32; 5],
        is_odd: [bool; 6],
    }

    #[portable]
    impl Bin {
        fn add(&mut self, k: usize, x: u32) {
            self.count += 1;
            self.sums[k % 5] += x + self.sums[0] + self.count;
            self.is_odd[k % 6] ^= x % 2 == 1;
        }
    }

    #[kernel]
    fn stir(i: usize, rows: &[(u8, [[u16; 35]; 34])], out: &mut [[[u32; 3]; 2]]) {
        let mut bins = [[Bin {
            count: 0,
            sums: [1; 5],
            is_odd: [false; 6],
        }; 3]; 4];
        let mut total = bins[0][0].sums[0];
        for k in 0..i {
            let x = rows[k % 2].1[k % 34][(i + k) % 35] as u32;
            let (before, p, q) = (bins[k % 4], x as usize % 4, k % 3);
            bins[p][q].add(k, x);
            bins[q][p % 3] = bins[p][q];
            bins.swap(p, q);
            let row = &mut bins[p];
            for r in 0..q {
                row[r].sums[p] += row[q].count;
            }
            total += before[q].sums[p] + bins[1][2].count + bins[q][q].is_odd[p] as u32;
            out[i][p % 2][q] += total;
            total ^= out[i][1][1];
        }
    }

    let mut numbers = noise(2 * 34 * 35).map(|x| x as u16);
    let rows = [0, 1].map(|k| {
        (
            k,
            [[(); 35]; 34].map(|row| row.map(|()| numbers.next().unwrap())),
        )
    });
    let run = |stream: &Stream| {
        let mut out = stream.zeros(50)?;
        stir(stream, 50, &rows, &mut out)?;
        out.to_vec()
    };
    let expected = agreed(run);
    assert_ne!(expected[49], [[0; 3]; 2]);
    for (name, options) in isotach::DeviceOptions::new().threads(1).in_each_cpu_form() {
        let stream = Device::open_with("cpu", &options).unwrap().stream();
        assert_eq!(run(&stream).unwrap(), expected, "{name}");
    }
}
