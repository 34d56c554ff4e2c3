//! Records fills and copies.

use std::panic::Location;

use super::device::{Locked, Shared};
use super::invalid;
use super::recorder::Recorder;
use super::shape::{Elements, product};
use super::staging::copy_on_host;
use super::stream::Stream;
use super::window::{Place, Window};
use crate::launch::error::Result;
use crate::launch::record::{Axis, Mode, Transfer, Work};
use crate::launch::runs::Runs;

/// The stream that downloads are queued on.
const DOWNLOADS: u64 = 0;
/// A smaller download is faster on one thread, with no record.
const PARALLEL_DOWNLOAD: usize = 256 << 10;

/// The source or the target of a transfer.
#[derive(Clone, Copy)]
struct Side<'a> {
    place: Place<'a>,
    elements: Elements<'a>,
    is_dense: bool,
}

impl<'a> Side<'a> {
    fn of<T, const N: usize>(window: &'a Window<'_, T, N>, action: &str) -> Result<Self> {
        window.shape.check_whole(action)?;
        Ok(Self {
            place: window.place,
            elements: Elements::of::<T, N>(&window.shape),
            is_dense: window.shape.is_dense(),
        })
    }

    fn bytes(&self) -> usize {
        self.elements.span * self.elements.size
    }

    /// Waits until the host may read it, and fails if it is spoiled.
    fn wait(&self, queue: &mut Locked<'_>) -> Result<()> {
        let Elements {
            size,
            extents,
            strides,
            ..
        } = self.elements;
        let bytes = || Runs::of_part((self.place.offset, size), extents, strides, extents);
        queue.wait_for_memory(self.place.allocation, bytes)
    }
}

/// The loops of a copy, simplified.
fn axes(from: &Side<'_>, to: &Side<'_>) -> Vec<Axis> {
    let axis = |(k, &extent): (usize, &usize)| Axis {
        extent,
        from: from.elements.strides[k],
        to: to.elements.strides[k],
    };
    let mut axes = Vec::from_iter(to.elements.extents.iter().enumerate().map(axis));
    Axis::simplify(&mut axes, 0);
    axes
}

/// Queues a fill.
///
/// # Safety
///
/// The window may be written.
#[track_caller]
pub unsafe fn fill<T: Copy, const N: usize>(
    stream: &Stream,
    to: Window<'_, T, N>,
    value: T,
) -> Result<()> {
    let to = Side::of(&to, "fill")?;
    let device = stream.device().shared();
    let mut recorder = Recorder::new(device, device.lock()?, stream.id(), Location::caller());
    // SAFETY: `value` is a `T`, and the caller lends the target.
    unsafe {
        recorder.push_bytes((&raw const value).cast(), size_of::<T>());
        record(&mut recorder, None, to)
    }
}

/// Queues a copy.
///
/// # Safety
///
/// The target may be written, and is apart from the source.
#[track_caller]
pub unsafe fn copy<T, const N: usize>(
    stream: &Stream,
    from: Window<'_, T, N>,
    to: Window<'_, T, N>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        copy_sides(
            stream,
            Side::of(&from, "copy from")?,
            Side::of(&to, "copy to")?,
        )
    }
}

/// Refuses a copy between different shapes.
pub fn check_shapes(source: &[usize], target: &[usize]) -> Result<()> {
    if source != target {
        return Err(invalid(format!(
            "cannot copy from the shape {source:?} to the shape {target:?}; slice or reshape one to match the other"
        )));
    }
    Ok(())
}

#[track_caller]
unsafe fn copy_sides(stream: &Stream, from: Side<'_>, to: Side<'_>) -> Result<()> {
    check_shapes(from.elements.extents, to.elements.extents)?;
    let device = stream.device().shared();
    let mut queue = device.lock()?;
    let is_here = |side: &Side<'_>| side.place.device.is_some_and(|d| std::ptr::eq(d, device));
    if is_here(&from) && to.place.device.is_none() {
        queue.wait_for_stop(stream.id())?;
        from.wait(&mut queue)?;
    }
    let is_one_run = from.is_dense && to.is_dense && from.elements.strides == to.elements.strides;
    if !device.info.shares_host_memory && is_one_run {
        let (source, target) = (from.place.memory, to.place.memory);
        if from.place.device.is_none() && is_here(&to) {
            let target = (to.place.allocation, target);
            // SAFETY: both sides are one run of these bytes.
            return unsafe { queue.upload(stream.id(), target, source.address as _, to.bytes()) };
        }
        if is_here(&from) && to.place.device.is_none() {
            // SAFETY: as above, and what writes the source has been waited for.
            return unsafe { queue.read(source, target.address as _, to.bytes()) };
        }
    }
    let mut recorder = Recorder::new(device, queue, stream.id(), Location::caller());
    // SAFETY: the caller's promise.
    unsafe { record(&mut recorder, Some(from), to) }
}

/// Copies elements to the host, and first waits for them if they are a device's.
///
/// # Safety
///
/// The target may be written, is dense, and has the source's extents and layout.
#[track_caller]
pub unsafe fn download<T, const N: usize>(
    from: Window<'_, T, N>,
    to: Window<'_, T, N>,
) -> Result<()> {
    let (from, to) = (Side::of(&from, "download")?, Side::of(&to, "download")?);
    let Some(device) = from.place.device else {
        let (source, target) = (from.place.memory.address, to.place.memory.address);
        // SAFETY: both sides are the host's, and have these axes.
        unsafe { copy_on_host(source as _, target as _, size_of::<T>(), &axes(&from, &to)) };
        return Ok(());
    };
    // SAFETY: the caller's promise.
    unsafe { download_sides(device, device.lock()?, from, to) }
}

#[track_caller]
unsafe fn download_sides(
    device: &Shared,
    mut queue: Locked<'_>,
    from: Side<'_>,
    to: Side<'_>,
) -> Result<()> {
    from.wait(&mut queue)?;
    if from.is_dense && (to.bytes() < PARALLEL_DOWNLOAD || !device.info.shares_host_memory) {
        // SAFETY: both sides are one run of these bytes, and what writes the source has ended.
        return unsafe { queue.read(from.place.memory, to.place.memory.address as _, to.bytes()) };
    }
    let mut recorder = Recorder::new(device, queue, DOWNLOADS, Location::caller());
    // SAFETY: the caller's promise.
    unsafe { record(&mut recorder, Some(from), to) }
}

/// Queues a copy, or with no source a fill with the recorder's words.
///
/// # Safety
///
/// The sides have the same extents and type, are apart, and are borrowed.
unsafe fn record(recorder: &mut Recorder<'_>, from: Option<Side<'_>>, to: Side<'_>) -> Result<()> {
    let first_axis = recorder.queue.recording().axes.len();
    let axes = to.elements.extents.iter().map(|&extent| Axis {
        extent,
        from: 0,
        to: 0,
    });
    recorder.queue.recording().axes.extend(axes);
    let mut addresses = [0; 2];
    for (side, mode) in [(from, Mode::Read), (Some(to), Mode::Write)] {
        let Some(mut side) = side else { continue };
        let is_source = mode == Mode::Read;
        let mut dense = None;
        if !recorder.owns(&side.place) {
            let subject = if is_source {
                "the source"
            } else {
                "the target"
            };
            // SAFETY: the side is borrowed, and the target is written whole.
            let reached =
                unsafe { recorder.reach(&mut side.place, &mut side.elements, mode, is_source) };
            dense = reached.map_err(|why| why.explain(subject, recorder.device))?;
        }
        let recording = recorder.queue.recording();
        let strides = dense.as_deref().unwrap_or(side.elements.strides);
        for (axis, &stride) in recording.axes[first_axis..].iter_mut().zip(strides) {
            *if is_source {
                &mut axis.from
            } else {
                &mut axis.to
            } = stride;
        }
        recording
            .accesses
            .push(side.place.access(mode, side.bytes(), side.elements.size));
        addresses[usize::from(!is_source)] = side.place.memory.address;
    }
    if to.bytes() == 0 {
        return Ok(());
    }
    let axes = &mut recorder.queue.recording().axes;
    Axis::simplify(axes, first_axis);
    if axes.len() == first_axis {
        axes.push(Axis {
            extent: 1,
            from: isize::from(from.is_some()),
            to: 1,
        });
    }
    let transfer = Transfer {
        from: addresses[0],
        to: addresses[1],
        element: to.elements.size,
        count: product(to.elements.extents).expect("a target's elements are all in memory"),
        axes: first_axis..axes.len(),
    };
    let work = if from.is_some() {
        Work::Copy(transfer)
    } else {
        Work::Fill(transfer)
    };
    // SAFETY: the record has its accesses and axes, and the caller still lends both sides.
    unsafe { recorder.queue(work) }
}
