//! Learns which launches are at once followed by one that they may fuse with.
//!
//! An idle device is given a long launch early, but then it cannot fuse that with the next. So a launch
//! is held back if the last one from its place in the program was followed at once.

use std::panic::Location;
use std::time::{Duration, Instant};

use crate::launch::record::{Batch, Dispatch, Mode, Record, Use, Work};

/// A longer pause between two launches is the host's own work, which the device should overlap.
const PAUSE: Duration = Duration::from_micros(500);
/// The most launches that are held back in a row, which is one fewer than fuse.
const MOST_HELD: usize = 7;

type Place = &'static Location<'static>;

/// What has been learnt.
#[derive(Default)]
pub struct Chains {
    /// The places whose latest launch was followed at once.
    followed: Vec<Place>,
    /// The latest launch, if another could fuse with it: its place, its stream, itself and its time.
    latest: Option<(Place, u64, Dispatch, Instant)>,
    held: usize,
}

impl Chains {
    /// Notes the latest record of a long batch, and says whether to wait for the next. The device was
    /// last called at `called`, which took none of the host's own time.
    pub fn holds_back(&mut self, batch: Batch<'_>, record: &Record, called: Instant) -> bool {
        let mut writes = batch
            .accesses_of(record)
            .iter()
            .filter(|access| access.mode != Mode::Read);
        let launch = match record.work {
            Work::Launch(launch) if !launch.kernel.has_team => Some(launch),
            _ => None,
        };
        if let Some((place, stream, earlier, time)) = self.latest.take() {
            let has_range =
                |launch: Dispatch| (launch.start, launch.extent) == (earlier.start, earlier.extent);
            let is_followed = launch.is_some_and(has_range)
                && stream == record.stream
                && place != record.caller
                && time.max(called).elapsed() < PAUSE;
            self.followed.retain(|&other| other != place);
            self.followed.extend(is_followed.then_some(place));
        }
        let launch = launch
            .filter(|launch| launch.result == 0 && writes.all(|access| access.usage == Use::Own));
        self.latest = launch.map(|launch| (record.caller, record.stream, launch, Instant::now()));
        let holds =
            launch.is_some() && self.held < MOST_HELD && self.followed.contains(&record.caller);
        self.held = if holds { self.held + 1 } else { 0 };
        holds
    }

    /// Notes that the host has waited, so that nothing follows the latest launch.
    pub fn end(&mut self) {
        if let Some((place, ..)) = self.latest.take() {
            self.followed.retain(|&other| other != place);
        }
        self.held = 0;
    }
}
