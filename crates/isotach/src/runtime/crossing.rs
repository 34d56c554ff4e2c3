//! Copies that involve another device than their stream's.
//!
//! Such a copy ends before it returns, and holds one device's lock at a time. That is enough, since the
//! caller's borrows keep any other work from writing the source or using the target meanwhile.

use super::buffer::{Buffer, to_vec};
use super::data::{Source, Target};
use super::device::{Device, Shared};
use super::native::gpu;
use super::stream::Stream;
use super::transfer::{self, check_shapes};
use super::window::{Place, Window};
use crate::gpu::driver::Peer;
use crate::lang::Element;
use crate::launch::error::Result;

/// Whether some memory belongs to another device than a stream's.
pub fn is_foreign(place: &Place<'_>, stream: &Stream) -> bool {
    (place.device).is_some_and(|device| !std::ptr::eq(device, stream.device().shared()))
}

/// Copies elements of any device, or of the host, to those of any other.
///
/// # Safety
///
/// The target may be written, and is apart from the source.
#[track_caller]
pub unsafe fn copy<T: Element, const N: usize>(
    stream: &Stream,
    from: Window<'_, T, N>,
    to: Window<'_, T, N>,
) -> Result<()> {
    from.shape.check_whole("copy from")?;
    to.shape.check_whole("copy to")?;
    check_shapes(&from.shape.extents, &to.shape.extents)?;
    // The stream that writes the target, or for the host's memory that reads the source.
    let writer = to.place.device.or(from.place.device);
    let own = (writer.filter(|&device| !std::ptr::eq(device, stream.device().shared())))
        .map(|device| Device::of(device).stream());
    let writer = own.as_ref().unwrap_or(stream);
    // SAFETY: the caller's borrows last until this returns.
    let copied = unsafe {
        match from
            .place
            .device
            .filter(|_| is_foreign(&from.place, writer))
        {
            Some(source) => fetch(writer, (source, from), to),
            None => transfer::copy(writer, from, to),
        }
    };
    copied.and_then(|()| own.map_or(Ok(()), |own| own.wait()))
}

/// Copies another device's elements to those of a stream's own.
///
/// # Safety
///
/// As for [`copy`], and the shapes are equal.
#[track_caller]
unsafe fn fetch<T: Element, const N: usize>(
    stream: &Stream,
    (source, from): (&Shared, Window<'_, T, N>),
    to: Window<'_, T, N>,
) -> Result<()> {
    let made = (source.lock()?).wait_for_memory(from.place.allocation, || from.bytes());
    if let Err(error) = made {
        // As after a copy within one device, the target is spoiled too.
        let mut queue = stream.device().shared().lock()?;
        queue.keep_error(stream.id(), to.place.allocation, to.bytes(), error);
        return queue.wait_for_stop(stream.id());
    }
    let (extents, layout) = (from.shape.extents, from.shape.layout);
    // SAFETY: each window is of elements that are borrowed or this function's own, and are written
    // before they are read. What writes the source has ended.
    unsafe {
        if source.info.shares_host_memory {
            let place = Place::host(from.place.memory.address as *const T);
            return transfer::copy(stream, Window::new(place, from.shape), to);
        } else if !reaches(stream, source)? || from.shape.len() * size_of::<T>() == 0 {
            let staged = to_vec(from)?;
            return transfer::copy(stream, Window::host(staged.as_ptr(), extents, layout), to);
        }
        // A peer copies one run of bytes, so a side with gaps has a dense copy on its own device.
        let (mut packed, mut landing) = (None, None);
        if !from.shape.is_dense() {
            let packer = Device::of(source).stream();
            let packed = packed.insert(Buffer::uninitialized(packer.device(), extents, layout)?);
            transfer::copy(&packer, from, packed.window_mut())?;
            packer.wait()?;
        }
        if !to.shape.is_dense() || to.shape.layout != layout && N > 1 {
            landing = Some(Buffer::uninitialized(stream.device(), extents, layout)?);
        }
        let run = packed.as_ref().map_or(from, Source::window).place.memory;
        let target = landing.as_mut().map_or(to, Target::window_mut).place;
        let (peer, address) = gpu(&mut *source.lock()?)?.lend_to_peer(run)?;
        let bytes = from.shape.len() * size_of::<T>();
        let mut queue = stream.device().shared().lock()?;
        queue.receive(
            stream.id(),
            (target.allocation, target.memory),
            bytes,
            |queue| gpu(queue)?.write_from_peer(target.memory, (&peer, address), bytes),
        )?;
        drop(queue);
        landing.map_or(Ok(()), |landing| {
            transfer::copy(stream, landing.window(), to)
        })
    }
}

/// Whether a stream's device can copy straight from another.
fn reaches(stream: &Stream, source: &Shared) -> Result<bool> {
    let peer: Option<Peer> = gpu(&mut *source.lock()?).ok().and_then(|gpu| gpu.as_peer());
    let mut queue = stream.device().shared().lock()?;
    Ok((peer.zip(gpu(&mut queue).ok())).is_some_and(|(peer, gpu)| gpu.reaches(&peer)))
}
