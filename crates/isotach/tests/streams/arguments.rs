//! What a launcher accepts.

use std::sync::Arc;

use isotach::ErrorKind::{InvalidArgument, OutOfRange};
use isotach::prelude::*;

use crate::kernels::{bump, mix, mix_grid, sum};
use crate::{assert_error, counting, on_each_device, private_device};

#[kernel]
fn scale<T: Float>(i: usize, a: T, y: &mut [T]) {
    y[i] = a * y[i];
}

#[kernel(reduce = (Sum, Max, Min))]
fn summarize(i: usize, x: &[u64]) -> (u8, u64, u16) {
    (x[i] as u8, x[i], x[i] as u16)
}

#[portable]
struct Lookup<'a> {
    table: &'a [u64],
    weight: u64,
    hits: &'a [Atomic<u32>],
}

#[kernel]
fn look_up(i: usize, lookup: Lookup, y: &mut [u64]) {
    y[i] = lookup.weight * lookup.table[i];
    lookup.hits[0].fetch_add(1);
}

#[test]
fn handles_are_send_and_sync() {
    fn check<T: Send + Sync>() {}
    check::<(
        Device,
        Stream,
        Buffer<f32, 2>,
        Value<f32>,
        Event,
        isotach::Error,
    )>();
    check::<(isotach::Part<'_, u8>, isotach::PartMut<'_, u8>)>();
}

#[test]
fn the_prelude_leaves_the_length_of_an_array_a_constant() {
    const TABLE: [u64; 3] = [1, 2, 3];
    assert_eq!([0; TABLE.len()], [0; 3]);
}

#[test]
fn host_data_goes_by_any_reference() {
    on_each_device(|stream| {
        let x = counting(3);
        let mut y = vec![0u64; 3];
        mix(stream, 3, 1, &x, &mut y)?;
        assert_eq!(y, [0, 1, 2], "the launch ends before it returns");
        let mut array = [0u64; 2];
        mix(stream, 2, 1, &x[1..], &mut array)?;
        let mut borrowed = &mut array[..];
        mix(stream, 2, 1, &Arc::new(stream.upload(&x)?), &mut borrowed)?;
        assert_eq!(array, [3, 7]);
        assert_eq!(sum(stream, 3, &x.into_boxed_slice())?.get()?, 3);
        Ok(())
    });
}

#[test]
fn generic_code_can_name_inputs_and_outputs() {
    fn double<T: Float>(
        stream: &Stream,
        y: &mut (impl Output<T, 1> + ?Sized),
    ) -> isotach::Result<()> {
        assert_eq!((y.shape(), y.is_empty()), ([y.len()], false));
        scale(stream, y.len(), T::from_f64(2.0), y)
    }
    on_each_device(|stream| {
        let mut y = stream.upload(&[1.0f32, 2.0])?;
        double(stream, &mut y)?;
        double(stream, &mut y.slice_mut(1..)?)?;
        scale(stream, 1 << 1, 0.5, &mut y)?;
        assert_eq!(y.to_vec()?, [1.0, 4.0]);
        Ok(())
    });
}

#[test]
fn a_scalar_may_be_a_value_a_reference_or_a_result() {
    on_each_device(|stream| {
        let mut y = stream.upload(&[1u64, 1])?;
        let borrowed: &u64 = &2;
        bump(stream, 1, borrowed, &mut y)?;
        bump(stream, 1..2, &stream.value(4)?, &mut y)?;
        let total = sum(stream, 2, &y)?;
        let copy = total.clone();
        drop(total);
        bump(stream, 2, &copy, &mut y)?;
        assert_eq!((y.to_vec()?, copy.get()?), (vec![27, 33], 12));
        Ok(())
    });
}

#[test]
fn the_fields_of_a_tuple_outlive_each_other() {
    on_each_device(|stream| {
        let x = stream.upload(&[300u64, 70_000, 5])?;
        let (total, highest, lowest) = summarize(stream, 3, &x)?;
        assert_eq!(total.get()?, (70_305 % 256) as u8);
        drop(total);
        let others: Vec<_> = (0..200).map(|_| stream.value(u64::MAX)).collect();
        let mut y = stream.zeros::<u64>(1)?;
        bump(stream, 1, &highest, &mut y)?;
        assert_eq!((y.to_vec()?, lowest.get()?), (vec![70_000], 5));
        drop(others);
        Ok(())
    });
}

#[test]
fn a_bound_struct_serves_many_launches_and_names_its_fields() {
    on_each_device(|stream| {
        let table = counting(4);
        let weight = stream.value(10u64)?;
        let mut hits = stream.zeros::<u32>(1)?;
        let mut y = stream.zeros::<u64>(5)?;
        let lookup = Lookup::bind(&table, &weight, &mut hits);
        look_up(stream, 2, &lookup, &mut y)?;
        look_up(stream, 2..4, lookup, &mut y)?;
        assert_eq!(
            (y.to_vec()?, hits.to_vec()?),
            (vec![0, 10, 20, 30, 0], vec![4])
        );
        // The table is a host slice, so the error comes at once.
        let past = look_up(stream, 5, Lookup::bind(&table, 1, &mut hits), &mut y);
        assert_error(past, OutOfRange, &["`lookup.table`", "length 4"]);
        Ok(())
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn ranges_may_be_empty_or_reversed_but_not_overflow() {
    on_each_device(|stream| {
        let x = stream.zeros_nd::<u64, 2>([1, 1], Layout::RowMajor)?;
        let mut y = stream.upload_nd(&[1u64], [1, 1], Layout::RowMajor)?;
        mix_grid(stream, [0, usize::MAX], &x, &mut y)?;
        mix_grid(stream, [0..9, 7..2], &x, &mut y)?;
        assert_eq!(sum(stream, 7..2, &[1u64; 0])?.get()?, 0);
        let huge = mix_grid(stream, [1 << 32, 1 << 32], &x, &mut y);
        assert_error(huge, InvalidArgument, &["`mix_grid`", "items"]);
        assert_eq!(y.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn another_devices_memory_is_refused_and_leaves_no_trace() -> isotach::Result<()> {
    let (here, there) = (
        private_device("cpu").stream(),
        private_device("reference").stream(),
    );
    let mut y = here.zeros::<u64>(2)?;
    let mut foreign = there.zeros::<u64>(2)?;
    bump(&here, 2, 1, &mut y)?;
    let words = [
        "`mix`",
        "argument `x`",
        "another device (reference)",
        "arguments.rs",
    ];
    assert_error(mix(&here, 2, 1, &foreign, &mut y), InvalidArgument, &words);
    assert_error(
        bump(&here, 2, &there.value(1)?, &mut y),
        InvalidArgument,
        &["argument `a`"],
    );
    assert_error(
        sum(&here, 0, &foreign),
        InvalidArgument,
        &["another device"],
    );
    assert_error(here.fill(&mut foreign, 1), InvalidArgument, &["the target"]);
    bump(&here, 2, 1, &mut y)?;
    assert_eq!(y.to_vec()?, [4, 4]);
    Ok(())
}
