//! Tests that need a back end of their own, or loom's lock.

pub mod lock;
mod model;
mod plans;
mod remote;

// The random programs and the `ndarray` tests also run here, on a device like a GPU.
#[path = "../../../tests/streams/checks.rs"]
mod checks;
#[path = "../../../tests/streams/kernels.rs"]
mod kernels;
#[cfg(feature = "ndarray")]
#[path = "../../../tests/streams/ndarray.rs"]
mod ndarray;
#[path = "../../../tests/streams/programs.rs"]
mod programs;
#[path = "../../../tests/streams/spoiled.rs"]
mod spoiled;

use std::panic::{AssertUnwindSafe, catch_unwind};

use checks::{assert_error, counting, on_each_device};
use kernels::{bump, mix, sum};
use remote::{Remote, Trouble};

use crate::{Device, ErrorKind, Layout, Result};

fn devices() -> Vec<Device> {
    vec![Remote::open().0]
}

#[test]
fn host_data_reaches_a_device_with_its_own_memory() {
    on_each_device(|stream| {
        let mut host = counting(4);
        mix(stream, 4, 2, &[1; 4], &mut host)?;
        stream.fill(&mut host[3..], 0)?;
        assert_eq!(host, [2, 5, 8, 0]);
        let mut grid = stream.upload_nd(&host, [2, 2], Layout::ColumnMajor)?;
        assert_eq!(grid.slice(1..)?.to_vec()?, [5, 0]);
        bump(stream, 4, 1, &mut grid.reshape_mut([4])?)?;
        stream.copy(&grid.reshape([4])?, &mut host)?;
        assert_eq!(host, [7, 16, 25, 1]);
        Ok(())
    });
}

#[test]
fn a_value_that_is_ready_does_not_wait_for_later_work() -> Result<()> {
    let (device, log) = Remote::open();
    let stream = device.stream();
    let mut y = stream.upload(&counting(4))?;
    let total = sum(&stream, 4, &y)?;
    stream.flush()?;
    bump(&stream, 4, 1, &mut y)?;
    assert_eq!((total.get()?, log.get().batches.len()), (6, 1));
    Ok(())
}

#[test]
fn the_pool_reuses_blocks_gives_them_up_when_memory_is_short_and_frees_all() -> Result<()> {
    const MIB: usize = 1 << 20;
    let (device, log) = Remote::open();
    log.get().capacity = 20 * MIB;
    let stream = device.stream();
    for _ in 0..20 {
        stream.zeros::<u8>(9 * MIB)?;
    }
    assert_eq!(log.get().allocations, 1);
    stream.zeros::<u8>(7 * MIB)?;
    let large = stream.zeros::<u8>(19 * MIB)?;
    assert_error(stream.zeros::<u8>(2 * MIB), ErrorKind::OutOfMemory, &[]);
    let value = stream.value(1u8)?;
    drop((device, stream, large, value));
    assert_eq!(log.get().bytes, 0);
    Ok(())
}

#[crate::kernel]
fn raise(i: usize, flags: &mut [bool]) {
    flags[i] = true;
}

#[test]
fn a_buffer_that_the_device_failed_to_fill_is_never_read() -> Result<()> {
    let (device, log) = Remote::open();
    let stream = device.stream();
    let mut flags = stream.zeros::<bool>(4)?;
    log.get().trouble = Some(Trouble::Fail);
    assert_error(
        stream.wait(),
        ErrorKind::Device,
        &["the fill queued at", "mod.rs", "unplugged"],
    );
    // A launch that leaves some elements as they were must not make them readable.
    raise(&stream, 1, &mut flags)?;
    assert_error(flags.to_vec(), ErrorKind::Device, &["unplugged"]);
    stream.fill(&mut flags, true)?;
    assert_eq!(flags.to_vec()?, [true; 4]);
    assert_eq!(stream.zeros::<bool>(4)?.to_vec()?, [false; 4]);
    Ok(())
}

#[test]
fn after_a_panic_under_the_lock_nothing_runs_again() -> Result<()> {
    let (device, log) = Remote::open();
    let stream = device.stream();
    let mut y = stream.zeros::<u64>(4)?;
    log.get().trouble = Some(Trouble::Panic);
    assert!(
        catch_unwind(AssertUnwindSafe(|| mix(
            &stream,
            4,
            1,
            &counting(4),
            &mut y
        )))
        .is_err()
    );
    assert_error(stream.wait(), ErrorKind::Device, &["panicked"]);
    assert_error(
        mix(&stream, 4, 1, &counting(4), &mut y),
        ErrorKind::Device,
        &["panicked"],
    );
    assert_error(y.to_vec(), ErrorKind::Device, &["panicked"]);
    drop((y, stream));
    assert_eq!(log.get().batches.len(), 1);
    Ok(())
}
