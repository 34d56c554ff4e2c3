//! Costs that can be counted: submissions, writes, schedules and groups.

use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy, yax};
use crate::{counts, detail, gpus};

/// A kernel's buffers, and a launch of it that adds all the inputs to an output.
type Wide = (usize, fn(&Stream, &[Buffer<f32>], &mut Buffer<f32>));

macro_rules! wide {
    ($($x:ident)*) => {{
        #[kernel]
        fn wide(i: usize, $($x: &[f32],)* y: &mut [f32]) {
            $(y[i] += $x[i];)*
        }

        (1 + [$(stringify!($x)),*].len(), |stream, inputs, y| {
            let [$($x,)* ..] = inputs else { panic!("too few inputs") };
            wide(stream, y.len(), $($x,)* y).unwrap();
        })
    }};
}

/// Two buffers, and as many as lavapipe 22, lavapipe 26 and PoCL allow. CUDA has no limit.
const WIDE: [Wide; 4] = [
    wide!(aa),
    wide!(aa ab ac ad ae ag ah aj ak al am an ap aq ar at ba bb bc bd be bg bh bj bk bl bm bn),
    wide!(
    aa ab ac ad ae ag ah aj ak al am an ap aq ar at ba bb bc bd be bg bh bj bk bl bm bn bp bq
    br bt ca cb cc cd ce cg ch cj ck cl cm cn
    ),
    wide!(
    aa ab ac ad ae ag ah aj ak al am an ap aq ar at ba bb bc bd be bg bh bj bk bl bm bn bp bq
    br bt ca cb cc cd ce cg ch cj ck cl cm cn cp cq cr ct da db dc dd de dg dh dj dk dl dm dn
    dp dq dr dt ea eb ec ed ee eg eh ej ek el em en ep eq er et fa fb fc fd fe fg fh fj fk fl
    fm fo fp fq fr ft ga gb gc gd ge gg gh gj gk gl gm gn gp gq gr gt ha hb hc hd he hg hh hj
    hk hl hm
    ),
];

#[test_needing(gpu)]
fn mixed_work_is_a_few_submissions_with_one_write_each() {
    for stream in gpus() {
        let most = detail(&stream, "buffers in a kernel").unwrap_or(usize::MAX);
        let widest = WIDE
            .into_iter()
            .rfind(|&(buffers, _)| buffers <= most)
            .unwrap();
        if widest.0 < most {
            eprintln!(
                "{} is given {} buffers, and allows more",
                stream.device(),
                widest.0
            );
        }
        for (buffers, launch) in [WIDE[0], widest] {
            let input = |_| stream.upload(&[1.0f32; 100]).unwrap();
            let inputs: Vec<_> = (1..buffers).map(input).collect();
            let [mut x, mut y] = [(); 2].map(|()| stream.zeros::<f32>(100).unwrap());
            stream.wait().unwrap();
            let (before, mut expected) = (counts(&stream), [0.0; 2]);
            for k in 0..2689 {
                if k % 7 == 0 {
                    expected[0] = (k % 5) as f32;
                    stream.fill(&mut x, expected[0]).unwrap();
                } else if k % 11 == 0 {
                    expected[0] = 1.0;
                    stream.copy(&inputs[0], &mut x).unwrap();
                } else if k % 5 != 0 {
                    expected[1] += inputs.len() as f32;
                    launch(&stream, &inputs, &mut y);
                } else {
                    expected[1] += (k % 3) as f32 * expected[0];
                    saxpy(&stream, 100, (k % 3) as f32, &x, &mut y).unwrap();
                }
            }
            assert_eq!(y.to_vec().unwrap(), [expected[1]; 100]);
            let after = counts(&stream);
            let submissions = after.submissions - before.submissions;
            assert!(submissions <= 27, "{submissions} on {}", stream.device());
            assert_eq!(after.argument_writes - before.argument_writes, submissions);
        }
    }
}

#[test_needing(gpu)]
fn a_step_that_repeats_is_scheduled_once() {
    for stream in gpus() {
        let [mut x, mut y] = [(); 2].map(|()| stream.upload(&[1.0f32; 5000]).unwrap());
        for step in 0..20 {
            saxpy(&stream, 5000, step as f32 / 64.0, &x, &mut y).unwrap();
            dot(&stream, 4999, &x, &y).unwrap().get().unwrap();
            std::mem::swap(&mut x, &mut y);
        }
        let counts = counts(&stream);
        assert_eq!((counts.submissions, counts.schedules), (20, 1));
    }
}

#[test_needing(gpu)]
fn the_groups_never_fall_as_the_range_grows() {
    let around = |power: u32| {
        [
            (1 << power) - 1,
            1 << power,
            (1 << power) + 1,
            3 << (power - 1),
        ]
    };
    for stream in gpus() {
        let x = stream.zeros::<f32>(3 << 19).unwrap();
        let mut y = stream.zeros::<f32>(3 << 19).unwrap();
        let a = stream.zeros_nd([3 << 13, 2], Layout::RowMajor).unwrap();
        let sweep = |name, highest, launch: &mut dyn FnMut(usize)| {
            let mut groups = Vec::new();
            for n in (2..=highest).flat_map(around) {
                launch(n);
                stream.wait().unwrap();
                groups.push(counts(&stream).groups);
            }
            assert!(
                groups.is_sorted() && groups[0] < groups[groups.len() - 1],
                "{name}: {groups:?}"
            );
        };
        stream.wait().unwrap();
        sweep("saxpy", 20, &mut |n| {
            saxpy(&stream, n, 1.0, &x, &mut y).unwrap()
        });
        sweep("dot", 20, &mut |n| drop(dot(&stream, n, &x, &y).unwrap()));
        sweep("yax", 14, &mut |n| {
            drop(yax(&stream, n, &y, &a, &x.slice(..2).unwrap()).unwrap())
        });
    }
}

#[kernel(reduce = Sum)]
fn one_more(i: usize, growth: usize) -> usize {
    1 + (i == 0) as usize * growth
}

#[test_needing(gpu)]
fn a_chain_of_counted_launches_is_one_submission_and_one_wait() -> Result<()> {
    for stream in gpus() {
        let chain = |growth| {
            let (before, mut count) = (counts(&stream), stream.value(1)?);
            for _ in 0..10 {
                count = one_more(&stream, &count, growth)?;
            }
            assert_eq!(count.get()?, 1 + 10 * growth);
            let after = counts(&stream);
            Result::<_>::Ok([
                after.submissions - before.submissions,
                after.waits - before.waits,
            ])
        };
        assert_eq!(chain(100)?, [1, 1]);
        // Counts that outgrow the guess cost waits only the first time.
        assert!(chain(5000)?[1] > 1);
        assert_eq!(chain(5000)?, [1, 1]);
    }
    Ok(())
}
