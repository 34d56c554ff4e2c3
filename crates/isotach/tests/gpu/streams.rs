//! Streams that run beside each other give what one queue would give, errors included.

use isotach::prelude::*;
use isotach::{ErrorKind, Result};
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy};
use crate::{gpus, reference};

const N: usize = 600;

#[kernel]
fn stir(i: usize, limit: usize, x: &[u32], y: &mut [u32]) {
    assert!(i < limit);
    y[i] = 3 * (y[i] % 65_521) + x[x.len() - 1 - i] % 65_521;
}

#[kernel(reduce = Sum)]
fn total(i: usize, x: &[u32]) -> u32 {
    x[i] % 1000
}

#[kernel]
fn raise(i: usize, by: u32, y: &mut [u32]) {
    y[i] = y[i] % 65_521 + by;
}

/// Runs a random program on five streams, and returns all that it reads and every error.
///
/// Streams mostly keep to their own half of a buffer, so that they are often independent.
fn random_program(device: &Device, mut seed: u64) -> Result<Vec<Result<Vec<u32>>>> {
    let mut below = |limit: usize| {
        seed = seed
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % limit
    };
    let streams = [(); 5].map(|()| device.stream());
    let start = Vec::from_iter(0..2 * N as u32);
    let (table, mut seen) = (streams[0].upload(&start[..N])?, Vec::new());
    let mut buffers = [(); 3].map(|()| streams[0].upload(&start).unwrap());
    let mut value = streams[0].value(1u32)?;
    for step in 0..120 {
        let own = below(streams.len());
        let (stream, half) = (&streams[own], if below(8) == 0 { below(6) } else { own });
        let places = [half / 2, (half / 2 + 1 + below(2)) % 3];
        let [target, source] = buffers.get_disjoint_mut(places).unwrap();
        let mut y = target.slice_mut(half % 2 * N..(half % 2 + 1) * N)?;
        match below(24) {
            0..=8 => stir(stream, N, N, &table, &mut y)?,
            9 => stir(stream, N, N, &source.slice(N / 2..N / 2 + N)?, &mut y)?,
            10 => value = total(stream, N, &y)?,
            11 => raise(stream, N, &value, &mut y)?,
            12 | 13 => stream.copy(&start[step..step + N], &mut y)?,
            14 => stream.fill(&mut y, step as u32)?,
            15 => stir(
                stream,
                N,
                N,
                &stream.upload(&start[step..step + N])?,
                &mut y,
            )?,
            16 => seen.push(y.to_vec()),
            17 => seen.push(value.get().map(|value| vec![value])),
            18 => seen.push(stream.wait().map(|()| Vec::new())),
            19 if below(3) == 0 => stir(stream, N, step, &table, &mut y)?,
            20 => streams[below(5)].wait_for(&stream.record()?)?,
            _ => stream.flush()?,
        }
    }
    seen.extend(
        streams
            .iter()
            .map(|stream| stream.wait().map(|()| Vec::new())),
    );
    seen.extend(buffers.iter().map(Buffer::to_vec));
    Ok(seen)
}

#[test_needing(gpu)]
fn random_programs_read_what_the_reference_reads() -> Result<()> {
    for stream in gpus() {
        let mut errors = 0;
        for seed in 0..40 {
            let expected = random_program(reference().device(), seed)?;
            let found = random_program(stream.device(), seed)?;
            assert!(found == expected, "seed {seed} on {}", stream.device());
            errors += usize::from(expected.iter().any(Result::is_err));
        }
        assert!((10..39).contains(&errors), "{errors}");
    }
    Ok(())
}

#[test_needing(gpu)]
fn a_failure_stops_the_batch_behind_it_and_no_other_stream() -> Result<()> {
    for stream in gpus() {
        let (other, x) = (stream.device().stream(), stream.upload(&[1.0f32; N])?);
        let [mut failed, mut skipped, mut filled, mut apart] =
            [(); 4].map(|()| stream.upload(&[0.0f32; N]).unwrap());
        saxpy(&other, N, 1.0, &x, &mut apart)?;
        saxpy(&stream, N + 1, 1.0, &x, &mut failed)?;
        stream.flush()?;
        let uploaded = stream.upload(&[7u8])?;
        saxpy(&stream, N, 1.0, &x, &mut skipped)?;
        stream.fill(&mut filled, 5.0)?;
        stream.flush()?;
        // A launch with a host slice returns its own outcome, and not that of a later look at another's.
        let mut host = [0.0; N];
        saxpy(&other, N, 2.0, &apart, &mut host)?;
        assert_eq!(
            (host, dot(&other, N, &x, &apart)?.get()?),
            ([2.0; N], N as f32)
        );
        let error = uploaded.to_vec().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfRange);
        assert_eq!(
            (failed.to_vec(), skipped.to_vec()),
            (Err(error.clone()), Err(error))
        );
        assert_eq!(
            (filled.to_vec()?, uploaded.to_vec()?),
            (vec![5.0; N], vec![7])
        );
        stream.wait()?;
    }
    Ok(())
}
