//! Slabs and vectors in `.npy` files.

use std::path::{Path, PathBuf};

use isotach::ErrorKind;
use isotach::prelude::*;
use isotach_io::npy;
use isotach_mpi::{Partition, Slab, Vector, World};
use isotach_testing::test_needing;

use crate::mpirun::{SHARED_MEMORY, TCP};
use crate::{Random, assert_passed, assert_refused, bits, case, launch, on_ranks};

const GRID: [usize; 2] = [23, 17];

#[kernel]
fn stir([i, j]: [usize; 2], u: &View<f64, 2>, next: &mut View<f64, 2>) {
    next[[i, j]] = (u[[i - 1, j]] + 0.7 * u[[i + 1, j + 1]]).sin() + u[[i, j]] / 3.0;
}

fn step_from_file(world: &World, from: &str, steps: usize, to: &str) -> Result<()> {
    let (stream, slab) = (world.device()?.stream(), Slab::new(world, GRID, 1)?);
    let (mut u, mut next) = (slab.load(&stream, from)?, slab.load(&stream, from)?);
    for _ in 0..steps {
        slab.overlap(&stream, &mut u, 1..GRID[0] - 1, |u, rows| {
            stir(&stream, [rows, 0..GRID[1] - 1], u, &mut next)
        })?;
        std::mem::swap(&mut u, &mut next);
    }
    slab.save(to, &u)
}

fn restart_on(ranks: usize, device: &str) -> Result<()> {
    if let Some(case) = case() {
        isotach_mpi::run(|world| match case.as_str() {
            "first" => step_from_file(world, "start.npy", 7, "middle.npy"),
            _ => step_from_file(world, "middle.npy", 13, "end.npy"),
        });
        return Ok(());
    }
    let (folder, stream) = (tempfile::tempdir().unwrap(), Device::open("cpu")?.stream());
    let start = || stream.upload_nd(&Random(3).numbers(23 * 17), GRID, Layout::RowMajor);
    let (mut u, mut next) = (start()?, start()?);
    npy::save(folder.path().join("start.npy"), &u)?;
    for (ranks, case, device) in [(3, "first", "cpu"), (ranks, "second", device)] {
        let output = launch(ranks, SHARED_MEMORY, case, |command| {
            command.current_dir(&folder).env("ISOTACH_DEVICE", device)
        });
        assert_passed(&output, ranks);
    }
    for _ in 0..20 {
        stir(&stream, [1..GRID[0] - 1, 0..GRID[1] - 1], &u, &mut next)?;
        std::mem::swap(&mut u, &mut next);
    }
    let restarted = npy::load::<f64, 2>(&stream, folder.path().join("end.npy"))?;
    assert_eq!(bits(&restarted.to_vec()?), bits(&u.to_vec()?));
    Ok(())
}

#[test_needing(mpi)]
fn a_run_saved_on_three_ranks_goes_on_on_two_with_the_same_bits() -> Result<()> {
    restart_on(2, "cpu")
}

#[test_needing(mpi, opencl)]
fn a_run_saved_on_three_ranks_goes_on_on_a_gpu_with_the_same_bits() -> Result<()> {
    restart_on(1, "opencl")
}

/// A scratch folder and a file in it. Each rank has its own, as on hosts that share no disk.
fn scratch() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    (folder, path)
}

#[test_needing(mpi)]
fn a_file_is_that_of_one_process_however_the_array_is_cut() {
    on_ranks(|world, stream| {
        let (_folder, path) = scratch();
        let is_root = world.rank() == 0;
        for grid in [[0, 3, 2], [2, 3, 4], [11, 1, 3]] {
            let slab = Slab::new(world, grid, 1)?;
            let whole = Vec::from_iter((0..grid.iter().product()).map(|k: usize| [k, k * k]));
            let mut other = stream.zeros_nd(grid, Layout::ColumnMajor)?;
            slab.save(&path, &slab.scatter(stream, Some(&whole))?)?;
            assert_eq!(path.exists(), is_root);
            if is_root {
                assert_eq!(npy::load::<[usize; 2], 3>(stream, &path)?.to_vec()?, whole);
            }
            let expected = slab.scatter(stream, Some(&whole))?.to_vec()?;
            assert_eq!(slab.load::<[usize; 2]>(stream, &path)?.to_vec()?, expected);

            let numbers = Random(4).numbers(whole.len());
            stream.copy(
                &stream.upload_nd(&numbers, grid, Layout::RowMajor)?,
                &mut other,
            )?;
            if is_root {
                npy::save(&path, &other)?;
            }
            let expected = slab.scatter(stream, Some(&numbers))?.to_vec()?;
            assert_eq!(slab.load::<f64>(stream, &path)?.to_vec()?, expected);
        }

        let (mut random, whole) = (Random(5), Random(6).numbers(3000));
        let [before, after] =
            [(); 2].map(|()| Partition::from_count(world, random.count(world, 3000)));
        let (before, after) = (before?, after?);
        Vector::scatter(stream, &before, Some(&whole))?.save(&path)?;
        let loaded = Vector::<f64>::load(stream, &after, &path)?;
        assert_eq!(loaded.local().to_vec()?, whole[after.range()]);
        Ok(())
    });
}

#[kernel]
fn spoil(i: usize, is_bad: bool, x: &mut [f64]) {
    assert!(!is_bad);
    x[i] = 1.0;
}

#[test_needing(mpi)]
fn every_rank_gets_the_error_of_any_and_the_old_file_stays() {
    if case().is_none() {
        return assert_passed(&launch(3, TCP, "", |command| command), 3);
    }
    isotach_mpi::run_with_device(Some("cpu"), |world| -> Result<()> {
        let ((_folder, path), stream) = (scratch(), world.device()?.stream());
        let partition = Partition::from_count(world, 5)?;
        let load = |partition| Vector::<f64>::load(&stream, partition, &path);
        assert_eq!(load(&partition).unwrap_err().kind(), ErrorKind::Io);
        let mut x = Vector::zeros(&stream, &partition)?;
        x.save(&path)?;
        assert_refused(x.save(path.join("b.npy")), "cannot write");
        if cfg!(target_os = "linux") {
            assert_refused(x.save(Path::new("/dev/full")), "No space left");
        }
        spoil(&stream, 5, world.rank() == 1, x.local_mut())?;
        assert_refused(x.save(&path), "(on rank 1)");
        assert_eq!(load(&partition)?.local().to_vec()?, [0.0; 5]);
        let other = Partition::new(world, 14);
        assert_refused(load(&other), "shape [15], but the ranks have cut up [14]");
        assert_refused(
            Vector::<f32>::load(&stream, &partition, &path),
            "holds float64",
        );
        Ok(())
    });
}

#[cfg(target_os = "linux")]
#[test_needing(mpi)]
fn no_rank_holds_the_whole() {
    const MEBIBYTES_EACH: usize = 24;
    if case().is_none() {
        return assert_passed(&launch(4, SHARED_MEMORY, "", |command| command), 4);
    }
    isotach_mpi::run_with_device(Some("cpu"), |world| -> Result<()> {
        let ((_folder, path), stream) = (scratch(), world.device()?.stream());
        let before = crate::status("VmHWM");
        let slab = Slab::new(world, [4 * MEBIBYTES_EACH, 1 << 17], 0)?;
        let mut field = slab.zeros(&stream)?;
        for layer in slab.owned() {
            let number = (slab.origin() + layer as isize) as u64;
            stream.fill(&mut field.slice_mut(layer..layer + 1)?, number)?;
        }
        slab.save(&path, &field)?;
        drop(field);
        let column = slab
            .load::<u64>(&stream, &path)?
            .slice([slab.owned(), 9..10])?
            .to_vec()?;
        assert!(
            column
                .into_iter()
                .eq(slab.partition().range().map(|layer| layer as u64))
        );
        let grown = (crate::status("VmHWM") - before) >> 10;
        assert!(grown < 3 * MEBIBYTES_EACH, "{grown} MiB");
        Ok(())
    });
}
