use isotach::prelude::*;
use isotach::{Error, ErrorKind};
use isotach_kernels::vector;
use isotach_mpi::{Partition, Vector};
use isotach_testing::test_needing;

use crate::{Random, assert_refused, bits, on_ranks};

#[kernel(reduce = (Sum, MinLoc, Any))]
fn survey(i: usize, x: &[f64]) -> (f32, (f64, usize), bool) {
    (x[i] as f32, (x[i], i), x[i] == 0.0)
}

#[test_needing(mpi)]
fn reductions_have_the_bits_of_one_process() {
    on_ranks(|world, stream| {
        let mut random = Random(1);
        for len in [0, 1, 33, 512, 513, 2048, 5000, 70_001] {
            let (x, y) = (random.numbers(len), random.numbers(len));
            let uneven = Partition::from_count(world, random.count(world, len))?;
            for partition in [Partition::new(world, len), uneven] {
                let surveyed = |(a, b, c): (Value<f32>, Value<(f64, usize)>, Value<bool>)| {
                    Ok::<_, Error>((a.get()?.to_bits(), b.get()?, c.get()?))
                };
                let across = world.reduce(|| survey(stream, partition.range(), &x))?;
                assert_eq!(
                    surveyed(across)?,
                    surveyed(survey(stream, len, &x)?)?,
                    "{partition:?}"
                );

                let u = Vector::scatter(stream, &partition, (world.rank() == 0).then_some(&x))?;
                let v = Vector::new(&partition, stream.upload(&y[partition.range()])?)?;
                let across = [u.dot(stream, &v)?.get()?, u.norm(stream)?];
                let alone = [
                    vector::dot(stream, &x, &y)?.get()?,
                    vector::norm(stream, &x)?,
                ];
                assert_eq!(bits(&across), bits(&alone), "{partition:?}");
                assert_eq!(v.gather()?, (world.rank() == 0).then(|| y.clone()));
            }
        }
        Ok(())
    });
}

#[test_needing(mpi)]
fn partitions_cover_their_range_and_errors_are_shared() {
    on_ranks(|world, stream| {
        let (rank, last) = (world.rank(), world.size() - 1);
        for len in [0, 5, 1025, 100_000, usize::MAX] {
            let partition = Partition::new(world, len);
            let ranges: Vec<_> = (0..=last).map(|rank| partition.range_of(rank)).collect();
            assert_eq!((ranges[0].start, ranges[last].end), (0, len));
            for (rank, range) in ranges
                .iter()
                .enumerate()
                .filter(|(_, range)| !range.is_empty())
            {
                assert!(
                    range.start % 512 == 0 && range.len().saturating_sub(512) <= len / world.size()
                );
                let owners = [range.start, range.end - 1].map(|index| partition.owner(index));
                assert_eq!(owners, [Some(rank); 2]);
            }
            assert_eq!(partition.owner(len), None);
        }
        let all: Vec<_> = (0..=last).map(|rank| (rank as u8, rank == 1)).collect();
        assert_eq!(world.all_gather(all[rank]), all);
        // Two of these just fit in a message's head, and more do not.
        let long: Vec<_> = (0..=last).map(|rank| [rank as u8; 4096]).collect();
        assert!(world.all_gather(long[rank]) == long);

        let own = Error::new(ErrorKind::OutOfMemory, "no room");
        let error = world
            .agree(if rank == last { Err(own) } else { Ok(()) })
            .unwrap_err();
        assert!(error.kind() == ErrorKind::OutOfMemory && error.to_string().starts_with("no room"));
        assert_eq!(world.agree(Ok(rank)), Ok(rank));

        let partition = Partition::new(world, 3);
        assert_refused(
            Vector::<f64>::scatter(stream, &partition, None),
            "rank 0 must have",
        );
        assert_refused(
            Vector::scatter(stream, &partition, Some(&[1.0])),
            "1 elements to scatter, but 3",
        );
        assert_refused(
            Vector::new(&partition, stream.zeros::<f64>(4)?),
            "has 4 elements",
        );
        assert_refused(
            partition.reduce(|| survey(stream, 4, &[0.0; 4])),
            "has 4 items",
        );
        let x = Vector::<f64>::zeros(stream, &partition)?;
        let y = Vector::zeros(stream, &Partition::new(world, 4))?;
        assert_refused(x.dot(stream, &y), "another partition");
        Ok(())
    });
}
