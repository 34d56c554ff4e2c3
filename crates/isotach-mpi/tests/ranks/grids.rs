use isotach::prelude::*;
use isotach_mpi::Slab;
use isotach_testing::test_needing;

use crate::{Random, assert_refused, bits, on_ranks};

#[test_needing(mpi)]
fn ghosts_are_the_neighbouring_layers_however_thin_the_slabs() {
    on_ranks(|world, stream| {
        for (layers, depth) in [(0, 1), (1, 1), (3, 2), (7, 0), (7, 3), (40, 1)] {
            for is_periodic in [false, true] {
                let new = if is_periodic {
                    Slab::periodic
                } else {
                    Slab::new
                };
                let slab = new(world, [layers, 3], depth)?;
                let cell = |layer: isize, k: u8| (layer as i32 + 1, k);
                let row = |layer| (0..3).map(move |k| cell(layer, k));
                let whole: Vec<_> = (0..layers as isize).flat_map(row).collect();
                let mut field = slab.scatter(stream, Some(&whole))?;
                slab.exchange(stream, &mut field)?;
                for (index, &found) in field.to_vec()?.iter().enumerate() {
                    let (layer, k) = (slab.origin() + index as isize / 3, index as u8 % 3);
                    let expected = match layer {
                        _ if slab.owned().is_empty() => (0, 0),
                        _ if is_periodic => cell(layer.rem_euclid(layers as isize), k),
                        _ if (0..layers as isize).contains(&layer) => cell(layer, k),
                        _ => (0, 0),
                    };
                    assert_eq!(found, expected, "{slab:?}");
                }
                assert_eq!(slab.gather(&field)?, (world.rank() == 0).then_some(whole));
            }
        }
        let slab = Slab::new(world, [9, 4], 1)?;
        let mut other = stream.zeros_nd::<f32, 2>(slab.shape(), Layout::ColumnMajor)?;
        assert_refused(slab.exchange(stream, &mut other), "Slab::zeros");
        assert_refused(Slab::new(world, [9, 4], 10), "10 ghost layers");
        assert_refused(Slab::new(world, [usize::MAX, 4], 1), "too many points");
        if world.size() > 1 {
            assert_refused(
                Slab::new(world, [9 + world.rank(), 4], 1),
                "the ranks differ",
            );
        }
        Ok(())
    });
}

#[kernel]
fn smooth([i, j, k]: [usize; 3], u: &View<f64, 3>, next: &mut View<f64, 3>) {
    let along = u[[i - 2, j, k]] + u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i + 2, j, k]];
    next[[i, j, k]] = 0.15 * (along + u[[i, j - 1, k]] + u[[i, j, k + 1]]);
}

#[kernel(reduce = Sum)]
fn total([i, j, k]: [usize; 3], u: &View<f64, 3>) -> f64 {
    u[[i, j, k]]
}

#[test_needing(mpi)]
fn a_volume_steps_and_sums_as_in_one_process() {
    on_ranks(|world, stream| {
        for grid @ [planes, rows, cols] in [[6, 5, 7], [29, 11, 13]] {
            let start = Random(2).numbers(planes * rows * cols);
            let inner = |planes| [planes, 1..rows, 0..cols - 1];
            let slab = Slab::new(world, grid, 2)?;
            let mut across = [slab.scatter(stream, Some(&start))?, slab.zeros(stream)?];
            let mut alone = [
                stream.upload_nd(&start, grid, Layout::RowMajor)?,
                stream.zeros_nd(grid, Layout::RowMajor)?,
            ];
            for _ in 0..4 {
                let [u, next] = &mut across;
                slab.overlap(stream, u, 2..planes - 2, |u, planes| {
                    smooth(stream, inner(planes), u, next)
                })?;
                let [u, next] = &mut alone;
                smooth(stream, inner(2..planes - 2), u, next)?;
                across.reverse();
                alone.reverse();
            }
            let sum = world.reduce(|| total(stream, inner(slab.local(1..planes)), &across[0]))?;
            assert_eq!(
                sum.get()?.to_bits(),
                total(stream, inner(1..planes), &alone[0])?.get()?.to_bits()
            );
            if let Some(whole) = slab.gather(&across[0])? {
                assert_eq!(bits(&whole), bits(&alone[0].to_vec()?));
            }
        }
        Ok(())
    });
}
