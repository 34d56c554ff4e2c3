//! Points and stretches in a stream's work.

use std::time::{Duration, Instant};

use super::device::Device;
use super::invalid;
use super::stream::Stream;
use crate::launch::backend::Timing;
use crate::launch::error::Result;
use crate::launch::mark::{Mark, Passed};

/// The point at which a stream has done all that was queued before [`Stream::record`].
#[derive(Clone, Debug)]
pub struct Event {
    device: Device,
    stream: u64,
    mark: Mark,
}

impl Event {
    pub(super) fn record(stream: &Stream) -> Result<Self> {
        Ok(Self {
            device: stream.device().clone(),
            stream: stream.id(),
            mark: stream.device().shared().lock()?.mark(stream.id()),
        })
    }

    /// Waits for the work before it, and leaves that work's errors where they are.
    fn reach(&self) -> Result<Passed> {
        let reach = || Ok(self.device.shared().lock()?.reach(&self.mark));
        self.mark.passed().map_or_else(reach, Ok)
    }

    /// Makes a stream's later work come after it.
    pub(super) fn precede(&self, stream: &Stream) -> Result<()> {
        if self.device != *stream.device() {
            self.reach()?;
        } else if self.mark.passed().is_none() {
            (self.device.shared().lock()?).follow(stream.id(), &self.mark);
        }
        Ok(())
    }

    /// Waits for the work before it, and reports an error of that work that nobody has seen.
    pub fn wait(&self) -> Result<()> {
        let mut queue = self.device.shared().lock()?;
        let passed = queue.reach(&self.mark);
        queue.wait_for_mark(self.stream, passed)
    }

    /// Waits for both events, and returns the time from `start` to this one.
    ///
    /// They may be of different streams and devices. Between two of one GPU that is not wgpu's, it
    /// is the time by that device's clock. It is an error if `start` is the later.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        start.wait()?;
        self.wait()?;
        let mut end = self.reach()?.moment;
        end.device.take_if(|_| self.device != start.device);
        end.since(start.reach()?.moment).map_err(|early| {
            invalid(format!(
                "the event came {early:?} before the start it was given; call `end.elapsed_since(&start)`"
            ))
        })
    }
}

/// Waits for a stream's work, and returns when it ended.
fn end_of_work(stream: &Stream) -> Result<Instant> {
    Ok(Event::record(stream)?.reach()?.moment.host)
}

/// A named stretch of a stream's work, from [`Stream::region`] until this is dropped.
#[derive(Debug)]
#[must_use = "a region ends when it is dropped, so bind it to a name such as `_region`"]
pub struct Region<'a> {
    stream: &'a Stream,
    /// Its name and its start, if anyone is profiling.
    open: Option<(String, Instant)>,
}

impl<'a> Region<'a> {
    #[inline]
    pub(super) fn begin(stream: &'a Stream, name: &str) -> Self {
        let profiler = stream.device().shared().profiler;
        let start = profiler.and_then(|_| end_of_work(stream).ok());
        let open = start.map(|start| (name.to_owned(), start));
        Self { stream, open }
    }

    #[cold]
    fn end(&self, name: &str, start: Instant) {
        let device = self.stream.device();
        if let (Some(profiler), Ok(end)) = (device.shared().profiler, end_of_work(self.stream)) {
            let track = profiler.track(&format!("{device} stream {}", self.stream.id()));
            profiler.add_region(track, name, Timing { start, end });
        }
    }
}

impl Drop for Region<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((name, start)) = &self.open {
            self.end(name, *start);
        }
    }
}
