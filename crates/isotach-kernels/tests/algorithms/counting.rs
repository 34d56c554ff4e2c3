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
