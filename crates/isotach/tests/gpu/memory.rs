//! Uploads, downloads, fills, copies and values.

use std::fmt::Debug;

use isotach::prelude::*;
use isotach::{ErrorKind, Result};
use isotach_testing::test_needing;

use crate::launches::dot;
use crate::{detail, gpus, reference};

/// Every kind of transfer, into parts that begin and end at every alignment.
fn transfers<T: Element>(stream: &Stream, make: fn(usize) -> T) -> Result<Vec<Vec<T>>> {
    let mut seen = Vec::new();
    let long = (70 << 10) / size_of::<T>() + 1;
    for (from, to, len) in [
        (0, 0, 1),
        (0, 0, 48),
        (1, 2, 5),
        (3, 1, 16),
        (4, 4, 12),
        (0, 16, long),
        (1, 0, long),
    ] {
        let host: Vec<T> = (0..len + 20).map(make).collect();
        let (source, mut target) = (stream.upload(&host)?, stream.zeros::<T>(len + 20)?);
        stream.fill(&mut target.slice_mut(to..to + len)?, make(1000))?;
        seen.push(target.to_vec()?);
        stream.copy(
            &source.slice(from..from + len)?,
            &mut target.slice_mut(to..to + len)?,
        )?;
        seen.push(target.to_vec()?);
        stream.copy(&host[7..7 + len], &mut target.slice_mut(from..from + len)?)?;
        seen.extend([target.to_vec()?, target.slice(to..to + len)?.to_vec()?]);
    }
    let host: Vec<T> = (0..3 * 5 * 7).map(make).collect();
    let rows = stream.upload_nd(&host, [3, 5, 7], Layout::RowMajor)?;
    let mut columns = stream.zeros_nd([3, 5, 7], Layout::ColumnMajor)?;
    stream.copy(&rows, &mut columns)?;
    seen.push(columns.to_vec()?);
    stream.fill(&mut columns.slice_mut(1..2)?, make(2000))?;
    seen.push(columns.to_vec()?);
    Ok(seen)
}

fn same_as_reference<T: Element + PartialEq + Debug>(stream: &Stream, make: fn(usize) -> T) {
    let (found, expected) = (
        transfers(stream, make).unwrap(),
        transfers(&reference(), make).unwrap(),
    );
    let wrong = found
        .iter()
        .zip(&expected)
        .position(|(found, expected)| found != expected);
    assert_eq!(
        wrong,
        None,
        "{} on {}",
        std::any::type_name::<T>(),
        stream.device()
    );
}

#[test_needing(gpu)]
fn transfers_of_any_element_and_alignment_are_the_references() {
    for stream in gpus() {
        same_as_reference(&stream, |k| (k * 7 + 1) as u8);
        same_as_reference(&stream, |k| (k * 771) as i16);
        same_as_reference(&stream, |k| [k as u8, 2, (k >> 8) as u8]);
        same_as_reference(&stream, |k| k as f32);
        same_as_reference(&stream, |k| k as f64 / 3.0);
        same_as_reference(&stream, |k| [k as u32, 5, !k as u32]);
        same_as_reference(&stream, |k| (k as u8, [k; 3]));
    }
}

#[test_needing(gpu)]
fn a_transfer_longer_than_the_staging_ring_arrives_whole() {
    let host: Vec<u64> = (0..(20 << 17) + 3).collect();
    for stream in gpus() {
        assert!(
            stream.upload(&host).unwrap().to_vec().unwrap() == host,
            "{}",
            stream.device()
        );
    }
}

#[test_needing(gpu)]
fn values_survive_the_growth_of_their_heap() {
    for stream in gpus() {
        let small = stream.value(200u8).unwrap();
        let large: Vec<_> = (0..300).map(|k| stream.value([k; 1024]).unwrap()).collect();
        assert_eq!(small.get().unwrap(), 200);
        for (k, value) in (0u64..).zip(&large).step_by(13) {
            assert_eq!(value.get().unwrap(), [k; 1024]);
        }
    }
}

#[test_needing(gpu)]
fn a_value_in_the_place_of_a_result_is_not_that_result() {
    for stream in gpus() {
        let x = stream.upload(&[3.0f32; 2]).unwrap();
        for k in 0..4 {
            assert_eq!(dot(&stream, 2, &x, &x).unwrap().get(), Ok(18.0));
            assert_eq!(stream.value(k as f32).unwrap().get(), Ok(k as f32));
            let both = [1, 2].map(|n| dot(&stream, n, &x, &x).unwrap());
            assert_eq!(both.map(|value| value.get().unwrap()), [9.0, 18.0]);
        }
    }
}

#[test_needing(gpu)]
fn a_team_can_take_just_the_scratch_that_its_device_lists() {
    #[kernel]
    fn last(i: usize, team: Team, len: usize, y: &mut [u64]) {
        let sevens = team.scratch(len, 7u64);
        y[i] = sevens[len - 1];
    }
    for stream in gpus() {
        let (len, mut y) = (detail(&stream, "team scratch").unwrap() / 8, [0]);
        last(&stream, 1, len, &mut y).unwrap();
        assert_eq!(y, [7], "{}", stream.device());
        let error = last(&stream, 1, len + 1, &mut y).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    }
}

#[test_needing(gpu)]
fn a_buffer_over_the_limit_is_refused_and_the_device_goes_on() {
    for stream in gpus() {
        let limit = detail(&stream, "largest buffer").unwrap();
        let error = stream.zeros::<u8>(limit + 1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert!(error.to_string().contains(&limit.to_string()), "{error}");
        assert_eq!(stream.zeros::<u8>(3).unwrap().to_vec().unwrap(), [0; 3]);
    }
}
