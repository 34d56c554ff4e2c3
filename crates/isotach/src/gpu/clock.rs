//! Readings of a device's clock, and their places on the host's.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::driver::Driver;
use crate::launch::error::Result;
use crate::launch::mark::Moment;

/// A device's clock.
#[derive(Default)]
pub struct Clock {
    /// By channel.
    stamps: Vec<Stamps>,
    /// One moment by both clocks. If the host's is off, it is early.
    anchor: Option<(Instant, Duration)>,
}

/// A channel's stamps that have not been taken, oldest first.
#[derive(Clone, Default)]
struct Stamps {
    /// Those that have been read.
    read: VecDeque<Moment>,
    /// When each of the others was queued.
    queued: VecDeque<Instant>,
}

impl Clock {
    /// Sets it by a device that is idle.
    pub fn new(driver: &mut dyn Driver, channels: usize) -> Result<Self> {
        let mut clock = Self {
            stamps: vec![Stamps::default(); channels],
            anchor: None,
        };
        clock.stamp(driver, 0)?;
        clock.take(driver, 0)?;
        Ok(clock)
    }

    /// Queues a stamp, or returns `false` if the driver has none.
    pub fn stamp(&mut self, driver: &mut dyn Driver, channel: usize) -> Result<bool> {
        let now = Instant::now();
        let is_queued = driver.stamp(channel)?;
        self.stamps[channel].queued.extend(is_queued.then_some(now));
        Ok(is_queued)
    }

    /// Waits for a channel's oldest stamp. One that a lost device never queued is the present.
    pub fn take(&mut self, driver: &mut dyn Driver, channel: usize) -> Result<Moment> {
        match self.stamps[channel].read.pop_front() {
            Some(moment) => Ok(moment),
            None => self.read_next(driver, channel),
        }
    }

    /// Waits for every stamp of a channel.
    pub fn catch_up(&mut self, driver: &mut dyn Driver, channel: usize) -> Result<()> {
        while !self.stamps[channel].queued.is_empty() {
            let moment = self.read_next(driver, channel)?;
            self.stamps[channel].read.push_back(moment);
        }
        Ok(())
    }

    /// A channel's newest stamp, after [`Clock::catch_up`].
    pub fn take_newest(&mut self, channel: usize) -> Moment {
        let newest = self.stamps[channel].read.pop_back();
        newest.unwrap_or_else(Moment::now)
    }

    fn read_next(&mut self, driver: &mut dyn Driver, channel: usize) -> Result<Moment> {
        let Some(queued) = self.stamps[channel].queued.pop_front() else {
            return Ok(Moment::now());
        };
        let time = driver.read_stamp(channel)?;
        Ok(time.map_or_else(Moment::now, |time| self.place(time, queued, Instant::now())))
    }

    /// The clocks drift apart, but a stamp lies between its queuing and its reading.
    fn place(&mut self, time: Duration, queued: Instant, read: Instant) -> Moment {
        // Channels are read in any order, so the anchor may be the later.
        let guess = |(host, device): (Instant, Duration)| match time.checked_sub(device) {
            Some(later) => host.checked_add(later),
            None => host.checked_sub(device - time),
        };
        let host = self
            .anchor
            .and_then(guess)
            .unwrap_or(queued)
            .clamp(queued, read);
        self.anchor = Some((host, time));
        Moment {
            host,
            device: Some(time),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_that_is_read_late_is_placed_by_the_devices_clock_within_what_the_host_saw() {
        let (mut clock, origin, ms) = (Clock::default(), Instant::now(), Duration::from_millis);
        let mut place = |time, queued, read| {
            let moment = clock.place(ms(time), origin + ms(queued), origin + ms(read));
            (moment.host - origin).as_millis()
        };
        assert_eq!(place(7000, 0, 1), 0);
        assert_eq!(place(7030, 5, 900), 30);
        // The device's clock runs slow, then fast, and then wraps.
        assert_eq!(place(7990, 1000, 1001), 1000);
        assert_eq!(place(9000, 1990, 2000), 2000);
        assert_eq!(place(3, 2500, 2600), 2500);
    }
}
