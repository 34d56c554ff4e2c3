//! Buffers, their parts, fills and copies.

use isotach::ErrorKind::{InvalidArgument, OutOfMemory, OutOfRange};
use isotach::prelude::*;

use crate::kernels::{bump, mix_grid};
use crate::{assert_error, counting, on_each_device};

const LAYOUTS: [Layout; 2] = [Layout::RowMajor, Layout::ColumnMajor];

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Solid = 4,
    Liquid = 7,
}

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(256))]
struct Padded {
    flag: bool,
    mass: f64,
}

#[kernel]
fn number_tiles([ti, tj, r, c]: [usize; 4], limit: [usize; 2], out: &mut View<u64, 4>) {
    let (i, j) = (2 * ti + r, 3 * tj + c);
    if i < limit[0] && j < limit[1] {
        out[[ti, tj, r, c]] = (10 * i + j) as u64;
    }
}

/// `f` at each index of a shape, in a layout's order.
fn table<const N: usize>(
    shape: [usize; N],
    layout: Layout,
    f: impl Fn([usize; N]) -> u64,
) -> Vec<u64> {
    let index = |mut position: usize| {
        let mut index = [0; N];
        for k in 0..N {
            let axis = if layout == Layout::RowMajor {
                N - 1 - k
            } else {
                k
            };
            index[axis] = position % shape[axis];
            position /= shape[axis];
        }
        index
    };
    (0..shape.iter().product())
        .map(|position| f(index(position)))
        .collect()
}

fn digits<const N: usize>(index: [usize; N]) -> u64 {
    index
        .iter()
        .fold(0, |number, &digit| 1000 * number + digit as u64)
}

#[test]
fn data_comes_back_at_every_size() {
    on_each_device(|stream| {
        for len in [0, 1, 7, 513, 100_003] {
            let data = counting(len);
            let buffer = stream.upload(&data)?;
            assert_eq!(
                (buffer.len(), buffer.shape(), buffer.is_empty()),
                (len, [len], len == 0)
            );
            assert_eq!(buffer.to_vec()?, data);
            let mut into = vec![9; len];
            buffer.download(&mut into)?;
            assert_eq!(into, data);
            // The pool hands this the memory that held the data.
            drop(buffer);
            assert_eq!(stream.zeros::<u64>(len)?.to_vec()?, vec![0; len]);
        }
        Ok(())
    });
}

#[test]
fn elements_may_be_enums_padded_over_aligned_or_empty() {
    on_each_device(|stream| {
        let mut phases = stream.zeros::<Phase>(3)?;
        stream.fill(&mut phases.slice_mut(2..)?, Phase::Liquid)?;
        assert_eq!(
            phases.to_vec()?,
            [Phase::Solid, Phase::Solid, Phase::Liquid]
        );

        let heavy = Padded {
            flag: true,
            mass: 2.5,
        };
        let mut padded = stream.zeros::<Padded>(2)?;
        stream.fill(&mut padded.slice_mut(..1)?, heavy)?;
        assert_eq!(
            padded.to_vec()?,
            [
                heavy,
                Padded {
                    flag: false,
                    mass: 0.0
                }
            ]
        );
        assert_eq!(stream.value(heavy)?.get()?, heavy);

        let mut triples = stream.zeros::<[u8; 3]>(1001)?;
        stream.fill(&mut triples, [1, 2, 3])?;
        assert_eq!(triples.to_vec()?, vec![[1, 2, 3]; 1001]);

        assert_eq!(stream.zeros::<[u8; 0]>(5)?.to_vec()?.len(), 5);
        assert_eq!(stream.value([7u32; 3000])?.get()?, [7; 3000]);
        Ok(())
    });
}

#[test]
fn copies_keep_each_index_between_layouts() {
    fn check<const N: usize>(stream: &Stream, shape: [usize; N]) -> isotach::Result<()> {
        for (from, to) in LAYOUTS
            .into_iter()
            .flat_map(|from| LAYOUTS.map(|to| (from, to)))
        {
            let source = stream.upload_nd(&table(shape, from, digits), shape, from)?;
            let mut target = stream.zeros_nd(shape, to)?;
            stream.copy(&source, &mut target)?;
            assert_eq!(target.layout(), to);
            assert_eq!(target.to_vec()?, table(shape, to, digits), "{shape:?}");
        }
        Ok(())
    }
    on_each_device(|stream| {
        check(stream, [])?;
        check(stream, [1, 1])?;
        check(stream, [0, 5])?;
        check(stream, [301, 257])?;
        check(stream, [3, 1, 5])?;
        check(stream, [2, 3, 4, 1, 3, 2])
    });
}

#[test]
fn a_box_is_indexed_from_zero_and_leaves_the_rest_alone() {
    on_each_device(|stream| {
        for layout in LAYOUTS {
            let source = stream.upload_nd(&table([6, 7], layout, digits), [6, 7], layout)?;
            let part = source.slice([1..4, 2..6])?;
            let inside = |[i, j]: [usize; 2]| digits([i + 1, j + 2]);
            assert_eq!(part.to_vec()?, table([3, 4], layout, inside));
            assert_eq!(
                part.slice(2..)?.to_vec()?,
                table([1, 4], layout, |[_, j]| inside([2, j]))
            );

            let mut target = stream.zeros_nd::<u64, 2>([5, 5], layout)?;
            mix_grid(stream, [3, 4], &part, &mut target.slice_mut([2..5, 0..4])?)?;
            stream.fill(&mut target.slice_mut([0..5, 4..5])?, 1)?;
            let expected = |[i, j]: [usize; 2]| match (i, j) {
                (_, 4) => 1,
                (2.., _) => inside([i - 2, j]),
                _ => 0,
            };
            assert_eq!(target.to_vec()?, table([5, 5], layout, expected));
        }
        Ok(())
    });
}

#[test]
fn the_halves_of_a_split_can_meet_in_one_launch_or_copy() {
    on_each_device(|stream| {
        let mut line = stream.upload(&counting(6))?;
        let (mut left, right) = line.split_at_mut(2)?;
        stream.copy(&right.slice(2..)?, &mut left)?;
        assert_eq!(line.to_vec()?, [4, 5, 2, 3, 4, 5]);
        assert_eq!(line.split_at_mut(6)?.1.len(), 0);

        // Column-major halves interleave in memory.
        let mut grid = stream.upload_nd(&counting(8), [4, 2], Layout::ColumnMajor)?;
        let (top, mut bottom) = grid.split_at_mut(2)?;
        mix_grid(stream, [2, 2], &top, &mut bottom)?;
        assert_eq!(grid.to_vec()?, [0, 1, 6, 10, 4, 5, 22, 26]);
        Ok(())
    });
}

#[test]
fn a_reshape_keeps_the_order_in_memory() {
    on_each_device(|stream| {
        let ones = stream.upload_nd(&[1u64; 6], [2, 3], Layout::RowMajor)?;
        let mut line = stream.zeros::<u64>(7)?;
        mix_grid(
            stream,
            [1, 2],
            &ones,
            &mut line.slice_mut(1..)?.reshape_mut([2, 3])?,
        )?;
        assert_eq!(line.to_vec()?, [0, 1, 1, 0, 0, 0, 0]);

        let mut grid = stream.zeros_nd::<u64, 2>([2, 3], Layout::ColumnMajor)?;
        bump(stream, 0..3, 5, &mut grid.reshape_mut([6])?)?;
        assert_eq!(grid.slice(..1)?.to_vec()?, [5, 5, 0]);
        assert_error(
            grid.slice(..1)?.reshape([3]),
            InvalidArgument,
            &["not contiguous"],
        );
        assert_error(
            grid.reshape_mut([4, 2]),
            InvalidArgument,
            &["[2, 3]", "[4, 2]"],
        );
        assert_error(
            grid.reshape_mut([1 << 63, 2, 6]),
            InvalidArgument,
            &["multiply to 6"],
        );
        Ok(())
    });
}

#[test]
fn ragged_tiles_are_clipped() {
    on_each_device(|stream| {
        for layout in LAYOUTS {
            let mut grid = stream.zeros_nd::<u64, 2>([5, 7], layout)?;
            let mut tiles = grid.tiles_mut([2, 3])?;
            assert_eq!((tiles.shape(), tiles.len()), ([3, 3, 2, 3], 35));
            number_tiles(stream, tiles.shape(), [5, 7], &mut tiles)?;
            assert_error(tiles.to_vec(), InvalidArgument, &["ragged"]);
            assert_error(stream.fill(&mut tiles, 0), InvalidArgument, &["ragged"]);
            assert_error(tiles.slice(1..), InvalidArgument, &["ragged"]);
            assert_eq!(
                grid.to_vec()?,
                table([5, 7], layout, |[i, j]| (10 * i + j) as u64)
            );

            let past = number_tiles(stream, [3, 3, 2, 3], [5, 8], &mut grid.tiles_mut([2, 3])?);
            assert_error(
                past.and_then(|()| stream.wait()),
                OutOfRange,
                &["item [0, 2, 0, 1]"],
            );
        }
        let mut line = stream.zeros::<u64>(7)?;
        let mut other = stream.zeros_nd::<u64, 2>([2, 4], Layout::RowMajor)?;
        let read = mix_grid(stream, [2, 4], &line.tiles_mut([4])?, &mut other);
        assert_error(
            read,
            InvalidArgument,
            &["`mix_grid`", "argument `x`", "ragged"],
        );
        assert_error(line.tiles_mut([0]), InvalidArgument, &["at least 1"]);
        assert_eq!(line.tiles_mut([usize::MAX])?.len(), 7);
        Ok(())
    });
}

#[test]
fn host_slices_can_be_filled_and_copied() {
    on_each_device(|stream| {
        let mut buffer = stream.zeros::<u64>(3)?;
        let mut host = vec![0u64; 5];
        stream.fill(&mut host, 8)?;
        stream.copy(&[1, 2, 3], &mut buffer)?;
        stream.copy(&buffer, &mut host[1..4])?;
        assert_eq!(host, [8, 1, 2, 3, 8]);
        Ok(())
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn bad_shapes_are_refused() {
    on_each_device(|stream| {
        let mut line = stream.zeros::<u64>(5)?;
        assert_error(line.slice(2..6), InvalidArgument, &["2..6", "length 5"]);
        assert_error(line.slice(9..), InvalidArgument, &["out of range"]);
        assert_error(
            line.slice(..=usize::MAX),
            InvalidArgument,
            &["out of range"],
        );
        assert_error(line.slice_mut(3..2), InvalidArgument, &["reversed"]);
        assert_error(line.split_at_mut(6), InvalidArgument, &["length 5"]);
        assert_error(
            line.download(&mut [0; 4]),
            InvalidArgument,
            &["5 elements", "of 4"],
        );
        assert_error(
            stream.copy(&[0; 4], &mut line),
            InvalidArgument,
            &["[4]", "[5]"],
        );
        let upload = stream.upload_nd(&[0u8; 5], [2, 3], Layout::RowMajor);
        assert_error(upload, InvalidArgument, &["5 elements", "[2, 3]"]);
        Ok(())
    });
}

#[test]
fn an_allocation_that_cannot_be_met_is_an_error() {
    on_each_device(|stream| {
        for len in [1 << 44, 1 << 58, usize::MAX] {
            assert_error(stream.zeros::<f64>(len), OutOfMemory, &[]);
        }
        assert_error(
            stream.zeros_nd::<u8, 2>([1 << 32, 1 << 32], Layout::RowMajor),
            OutOfMemory,
            &[],
        );
        let empty = stream.zeros_nd::<u8, 3>([usize::MAX, usize::MAX, 0], Layout::ColumnMajor)?;
        assert!(empty.slice(5..)?.to_vec()?.is_empty());
        assert_eq!(stream.zeros::<f64>(2)?.to_vec()?, [0.0; 2]);
        Ok(())
    });
}
