//! A device's clock, which the driver gives only as the time between two events.

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use super::api::{Object, call};
use super::context::{CHANNELS, Context};
use crate::launch::error::Result;

/// Each reading is the one before plus the time between them, since an `f32` could not keep the
/// time from the first.
pub struct Clock {
    context: Arc<Context>,
    /// By channel, the events that have not been read, oldest first.
    unread: [VecDeque<Object>; CHANNELS],
    /// The one that was read last, and its time.
    last: Option<(Object, Duration)>,
    /// By channel, the last time that was given.
    given: [Duration; CHANNELS],
}

impl Clock {
    /// One that starts at its first stamp.
    pub fn new(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            unread: Default::default(),
            last: None,
            given: Default::default(),
        }
    }

    /// Queues an event.
    pub fn stamp(&mut self, channel: usize) -> Result<()> {
        let (_current, api, mut event) = (self.context.enter()?, self.context.api, null_mut());
        // SAFETY: the context is current, and the stream is in it.
        unsafe {
            call!(api, event_create(&mut event, 0))?;
            self.unread[channel].push_back(event);
            call!(api, event_record(event, self.context.streams[channel]))
        }
    }

    /// Waits for a channel's oldest event that has not been read, and returns its time.
    pub fn read(&mut self, channel: usize) -> Result<Option<Duration>> {
        let (_current, api) = (self.context.enter()?, self.context.api);
        let Some(&event) = self.unread[channel].front() else {
            return Ok(None);
        };
        let (mut time, mut milliseconds) = (Duration::ZERO, 0.0f32);
        // SAFETY: both events are live and have been passed, and the one destroyed is replaced below.
        unsafe {
            call!(api, event_synchronize(event))?;
            if let Some((last, its_time)) = self.last {
                call!(api, event_elapsed(&mut milliseconds, last, event))?;
                _ = call!(api, event_destroy(last));
                time = its_time;
            }
        }
        // Another channel's event may be the later.
        let between = Duration::try_from_secs_f64(f64::from(milliseconds.abs()) / 1e3);
        time = match milliseconds < 0.0 {
            true => time.saturating_sub(between.unwrap_or_default()),
            false => time + between.unwrap_or_default(),
        };
        self.unread[channel].pop_front();
        self.last = Some((event, time));
        // Rounding on the way through another channel must not turn this one's time back.
        self.given[channel] = self.given[channel].max(time);
        Ok(Some(self.given[channel]))
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.context.clean_up(|api| {
            let last = self.last.iter().map(|(event, _)| event);
            for &event in self.unread.iter().flatten().chain(last) {
                // SAFETY: it is this one's own.
                _ = unsafe { call!(api, event_destroy(event)) };
            }
        });
    }
}
