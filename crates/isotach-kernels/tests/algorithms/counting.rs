use isotach_kernels::compact::compact;
use isotach_kernels::histogram::{count_bins, histogram};

use crate::{assert_error, on_each_device, words};

#[test]
fn compaction_keeps_the_order_and_leaves_the_rest() {
    let input = words(3000);
    on_each_device(|stream| {
        for (len, share) in [
            (0, 2),
            (1, 4),
            (31, 2),
            (33, 2),
            (3000, 0),
            (3000, 1),
            (3000, 4),
        ] {
            let keep: Vec<bool> = input[..len].iter().map(|word| word % 4 < share).collect();
            let mut expected: Vec<u64> = input[..len]
                .iter()
                .copied()
                .filter(|word| word % 4 < share)
                .collect();
            let mut output = stream.upload(&vec![7; len])?;
            assert_eq!(
                compact(stream, &input[..len], &keep, &mut output)?.get()?,
                expected.len()
            );
            expected.resize(len, 7);
            assert!(output.to_vec()? == expected);
        }
        assert_error(
            compact(stream, &[1u64; 3], &[true; 2], &mut [0; 3]),
            "`keep` has 2",
        );
        assert_error(
            compact(stream, &[1u64; 3], &[true; 3], &mut [0; 2]),
            "too short",
        );
        Ok(())
    });
}

#[test]
fn bins_are_counted_as_by_a_loop() {
    let words = words(5000);
    on_each_device(|stream| {
        for (len, bins) in [(0, 3), (5, 0), (5000, 1), (5000, 37), (5000, 6000)] {
            let values: Vec<u32> = words[..len]
                .iter()
                .map(|&word| word as u32 % (bins as u32 + 2))
                .collect();
            let mut expected = vec![10; bins + 2];
            values.iter().for_each(|&bin| expected[bin as usize] += 1);
            let mut counts = stream.upload(&vec![10; bins])?;
            let outside = count_bins(stream, &values, &mut counts)?.get()?;
            assert_eq!(outside, expected[bins] + expected[bins + 1] - 20);
            assert!(counts.to_vec()? == expected[..bins]);
        }
        Ok(())
    });
}

#[test]
fn a_histogram_is_closed_below_and_open_above() {
    on_each_device(|stream| {
        let values = [
            -1.0,
            -0.5,
            0.0,
            1f32.next_down(),
            1.0,
            (-1f32).next_down(),
            f32::NAN,
            f32::INFINITY,
        ];
        let mut counts = [0; 4];
        assert_eq!(
            histogram(stream, &values, -1.0..1.0, &mut counts)?.get()?,
            4
        );
        assert_eq!(counts, [1; 4]);
        for (low, high) in [
            (1.0, 1.0),
            (2.0, 1.0),
            (0.0, f32::INFINITY),
            (f32::NAN, 1.0),
            (f32::MIN, f32::MAX),
        ] {
            assert_error(
                histogram(stream, &values, low..high, &mut counts),
                "a finite range that rises",
            );
        }
        assert_error(
            histogram(stream, &values, 0.0..1.0, &mut [0; 0]),
            "into 0 bins",
        );
        Ok(())
    });
}

#[test]
fn whole_numbers_on_edges_are_counted_as_by_numpy() {
    on_each_device(|stream| {
        // The counts are those of `numpy.histogram(numpy.arange(end), bins, (0, end))`.
        for (end, expected) in [
            (196, &[49, 49, 49, 49][..]),
            (98, &[49, 49]),
            (10, &[4, 3, 3]),
            (94, &[16, 16, 15, 16, 16, 15]),
        ] {
            let mut counts = vec![0; expected.len()];
            let wide = Vec::from_iter((0..end).map(f64::from));
            histogram(stream, &wide, 0.0..f64::from(end), &mut counts)?;
            let narrow = Vec::from_iter(wide.iter().map(|&x| x as f32));
            histogram(stream, &narrow, 0.0..end as f32, &mut counts)?;
            assert_eq!(counts, Vec::from_iter(expected.iter().map(|n| 2 * n)));
        }
        // NumPy's edges 3, 6 and 7 lie just above these tenths.
        let tenths = Vec::from_iter((0..10).map(|k| f64::from(k) / 10.0));
        let mut counts = [0; 10];
        histogram(stream, &tenths, 0.0..1.0, &mut counts)?;
        assert_eq!(counts, [1, 1, 2, 0, 1, 2, 1, 0, 1, 1]);
        Ok(())
    });
}

#[test]
fn each_edge_is_the_first_value_of_its_bin() {
    let words = words(60);
    on_each_device(|stream| {
        macro_rules! check {
            ($float:ty, $words:expr) => {
                let low = ($words[0] % 2001) as $float / 7.0 - 100.0;
                let high = low + (1 + $words[1] % 999) as $float / 13.0;
                let bins = 1 + $words[2] as usize % 300;
                let step = (f64::from(high) - f64::from(low)) / bins as f64;
                let edges = (0..bins).map(|k| (k as f64 * step + f64::from(low)) as $float);
                let values = Vec::from_iter(edges.chain([high]).flat_map(|x| [x.next_down(), x]));
                let mut counts = vec![0; bins];
                let outside = histogram(stream, &values, low..high, &mut counts)?.get()?;
                assert_eq!((outside, counts), (2, vec![2; bins]), "{low}..{high}");
            };
        }
        for words in words.chunks(3) {
            check!(f32, words);
            check!(f64, words);
        }
        Ok(())
    });
}
