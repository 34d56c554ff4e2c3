//! Points and stretches in a stream's work.

use std::time::{Duration, Instant};

use super::device::Device;
use super::invalid;
use super::stream::Stream;
use crate::launch::backend::Timing;
use crate::launch::error::Result;

/// The point at which a stream had done all that was queued before [`Stream::record`].
#[derive(Clone, Debug)]
pub struct Event {
    device: Device,
    stream: u64,
    /// Tells the failures before it from those after.
    mark: u64,
    time: Instant,
}

impl Event {
    /// Runs the device's queue, so that the event has passed by the time anyone holds it.
    pub(super) fn record(stream: &Stream) -> Result<Self> {
        let mut queue = stream.device().shared().lock()?;
        let (mark, time) = (queue.mark(), Instant::now());
        Ok(Self {
            device: stream.device().clone(),
            stream: stream.id(),
            mark,
            time,
        })
    }

    /// Waits for the work before it, and reports an error of that work that nobody has seen.
    pub fn wait(&self) -> Result<()> {
        self.device
            .shared()
            .lock()?
            .wait_for_mark(self.stream, self.mark)
    }

    /// Waits for both events, and returns the time from `start` to this one.
    ///
    /// They may be of different streams and devices. It is an error if `start` is the later.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        start.wait()?;
        self.wait()?;
        self.time.checked_duration_since(start.time).ok_or_else(|| {
            let early = start.time - self.time;
            invalid(format!(
                "the event came {early:?} before the start it was given; call `end.elapsed_since(&start)`"
            ))
        })
    }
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
        let start = profiler.and_then(|_| Event::record(stream).ok());
        let open = start.map(|start| (name.to_owned(), start.time));
        Self { stream, open }
    }

    #[cold]
    fn end(&self, name: &str, start: Instant) {
        let device = self.stream.device();
        if let (Some(profiler), Ok(end)) = (device.shared().profiler, Event::record(self.stream)) {
            let track = profiler.track(&format!("{device} stream {}", self.stream.id()));
            profiler.add_region(
                track,
                name,
                Timing {
                    start,
                    end: end.time,
                },
            );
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
