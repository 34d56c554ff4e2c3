//! Copies to and from other devices.

use isotach::prelude::*;
use isotach::{DeviceOptions, ErrorKind};

use crate::ranges::{add, add_place};
use crate::rig::{Check, Rig, list};

cases![copies_between_devices, spoiled_data_does_not_cross];

fn other_device() -> isotach::Result<Stream> {
    Ok(Device::open_with("reference", &DeviceOptions::new().batch(true))?.stream())
}

/// Each copy follows work that is still queued on both devices.
fn copies_between_devices(rig: &Rig) -> Check {
    let other = other_device()?;
    for (here, there) in [(&rig.stream, &other), (&other, &rig.stream)] {
        for stream in [here, there] {
            let mut from = there.zeros_nd([5, 8], Layout::RowMajor)?;
            let mut to = here.zeros_nd([5, 8], Layout::ColumnMajor)?;
            add_place(there, [5, 8], 8, 1, &mut from)?;
            add_place(here, [5, 8], 0, 0, &mut to)?;
            let (inner, corner) = ([1..4, 2..6], [0..3, 0..4]);
            stream.copy(&from.slice(inner)?, &mut to.slice_mut(corner)?)?;
            there.fill(&mut from, 0)?;
            let wanted = list(40, |p| match (p % 5, p / 5) {
                (i @ 0..3, j @ 0..4) => (11 + 8 * i + j) as u32,
                _ => 1,
            });
            rig.expect("the target", to.to_vec()?, wanted)?;
        }
        let (mut from, mut to, mut host) = (there.zeros(9)?, there.zeros(9)?, [0; 9]);
        add(there, 9, 4, &mut from)?;
        here.copy(&from, &mut to)?;
        here.copy(&to, &mut host)?;
        here.copy(&[7, 7], &mut from.slice_mut(..2)?)?;
        let got = (host, from.slice(..3)?.to_vec()?);
        rig.expect("through another's stream", got, ([4; 9], vec![7, 7, 4]))?;
    }
    Ok(())
}

fn spoiled_data_does_not_cross(rig: &Rig) -> Check {
    let (other, kind) = (other_device()?, ErrorKind::OutOfRange);
    let (mut from, mut to) = (other.zeros(4)?, rig.stream.zeros(4)?);
    add(&other, 5, 1, &mut from)?;
    rig.expect_error(rig.stream.copy(&from, &mut to), kind, &["at item 4"])?;
    rig.expect_error(to.to_vec(), kind, &["at item 4"])?;
    let copy = rig.stream.copy(&from.slice(..3)?, &mut to);
    rig.expect_error(copy, ErrorKind::InvalidArgument, &["shape"])?;
    other.fill(&mut from, 3)?;
    rig.stream.copy(&from, &mut to)?;
    rig.expect("the target", to.to_vec()?, vec![3; 4])
}
