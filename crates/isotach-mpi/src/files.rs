//! Arrays that are cut along their first axis, to and from one `.npy` file.
//!
//! Only rank 0 opens the file, so the ranks need share no file system, and the file is replaced in
//! one step. The others' layers pass through it in order, a few MiB at a time.

use std::ops::Range;
use std::path::Path;

use isotach::Part;
use isotach::prelude::*;
use isotach_io::__private::{ArrayReader, ArrayWriter, Failure, pieces, reading, upload, writing};
use isotach_io::Storable;

use crate::Partition;

/// The pieces of a rank's layers of an array, with those layers counted from 0.
fn pieces_of<T, const N: usize>(
    layers: Range<usize>,
    mut shape: [usize; N],
    layout: Layout,
) -> impl Iterator<Item = [Range<usize>; N]> {
    shape[0] = layers.len();
    pieces::<T, N>(shape.map(|extent| 0..extent), layout)
}

fn shifted<const N: usize>(mut piece: [Range<usize>; N], layers: usize) -> [Range<usize>; N] {
    piece[0] = piece[0].start + layers..piece[0].end + layers;
    piece
}

/// Writes an array of which each rank has its `own` layers, row-major. Collective.
pub fn save<T: Storable, const N: usize>(
    path: &Path,
    (partition, shape): (&Partition, [usize; N]),
    own: Result<Part<'_, T, N>>,
) -> Result<()> {
    let world = partition.world();
    partition.check_agreed()?;
    let own = world.agree(own)?;
    let create = || writing(path, || Ok(ArrayWriter::create(path, &shape)?));
    let mut file = world.agree((world.rank() == 0).then(create).transpose())?;

    let operation = world.wire.begin::<T>("save");
    let pieces_of = |rank| pieces_of::<T, N>(partition.range_of(rank), shape, Layout::RowMajor);
    let download = |piece| writing(path, || Ok(own.slice(piece)?.to_vec()?));
    // A rank that fails still takes its part in each message, so that the ranks stay in step.
    let mut outcome = Ok(());
    if let Some(file) = &mut file {
        let mut write = |elements: &[T]| writing(path, || Ok(file.write(elements)?));
        outcome = pieces_of(0).try_for_each(|piece| write(&download(piece)?));
        for rank in 1..world.size() {
            // The rank naps until it is asked.
            operation.pass(Some((rank, &[])), None);
            for _ in pieces_of(rank) {
                let elements = operation.pass(None, Some(rank));
                outcome = outcome.and_then(|()| write(&elements));
            }
        }
    } else {
        operation.pass(None, Some(0));
        for piece in pieces_of(world.rank()) {
            let elements = download(piece);
            operation.pass(Some((0, elements.as_deref().unwrap_or(&[]))), None);
            outcome = outcome.and(elements.map(drop));
        }
    }
    world.agree(outcome)?;
    let finish = |file: ArrayWriter<T>| writing(path, || Ok(file.finish()?));
    world.agree(file.map_or(Ok(()), finish))
}

/// Reads each rank's layers of an array into its `buffer`, from layer `first` of that. Collective.
pub fn load<T: Storable, const N: usize>(
    stream: &Stream,
    path: &Path,
    (partition, shape): (&Partition, [usize; N]),
    (buffer, first): (Result<Buffer<T, N>>, usize),
) -> Result<Buffer<T, N>> {
    let world = partition.world();
    partition.check_agreed()?;
    let mut buffer = world.agree(buffer)?;
    let open = || match ArrayReader::<T, N>::open(path)? {
        file if file.shape == shape => Ok(file),
        file => Err(Failure::data(format!(
            "it has the shape {:?}, but the ranks have cut up {shape:?}",
            file.shape
        ))),
    };
    let file = world.agree((world.rank() == 0).then(|| reading(path, open)).transpose())?;
    let is_row_major = file.iter().map(|file| file.layout == Layout::RowMajor);
    let layout = match world.wire.first("layout", is_row_major.collect())[0] {
        true => Layout::RowMajor,
        false => Layout::ColumnMajor,
    };

    let operation = world.wire.begin::<T>("load");
    let pieces_of = |rank| pieces_of::<T, N>(partition.range_of(rank), shape, layout);
    let mut keep = |elements: &[T], piece| {
        upload(
            stream,
            (elements, layout),
            &mut buffer,
            shifted(piece, first),
        )
    };
    let mut outcome = Ok(());
    if let Some(mut file) = file {
        let mut elements = Vec::new();
        for rank in 0..world.size() {
            for piece in pieces_of(rank) {
                let in_file = shifted(piece.clone(), partition.range_of(rank).start);
                let read = || Ok(file.read(&in_file, &mut elements)?);
                outcome = outcome.and_then(|()| reading(path, read));
                match (rank, &outcome) {
                    (0, Ok(())) => outcome = keep(&elements, piece),
                    (0, Err(_)) => {}
                    (_, Ok(())) => _ = operation.pass(Some((rank, &elements)), None),
                    (_, Err(_)) => _ = operation.pass(Some((rank, &[])), None),
                }
            }
        }
    } else {
        for piece in pieces_of(world.rank()) {
            // An empty piece stands for rank 0's error, which comes below.
            let elements = operation.pass(None, Some(0));
            if !elements.is_empty() {
                outcome = outcome.and_then(|()| keep(&elements, piece));
            }
        }
    }
    world.agree(outcome.map(|()| buffer))
}
