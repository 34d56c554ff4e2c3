//! The batches that a device is running beside the host.
//!
//! Such a device has some *channels*. Each runs its batches in order, and different channels run at
//! once. A submitted batch is a *flight* until the queue has seen it end.
//!
//! A flight *follows* an earlier one if they share a stream, or memory that one of them writes. It
//! is put on the channel of those that it follows, and if they are on several channels, the host
//! first waits until one is left. So flights on different channels are independent: they can end in
//! any order, and a failure concerns only those behind it on its own channel. The device skips
//! these, and the queue runs them again, record by record, once it has noted the failure.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::chains::Chains;
use super::footprint::{Touch, conflict, independent_parts};
use super::{Queue, Stage};
use crate::launch::backend::{BATCHES_IN_FLIGHT, Failure, Progress};
use crate::launch::mark::{Mark, Moment, Passed};
use crate::launch::record::{AllocationId, Mode};
use crate::launch::runs::Runs;

/// The most marks and uploads behind one flight. Each mark holds an event of the driver.
const MAX_SEQUELS: usize = 64;
/// The least time between two looks at a busy device for the sake of an early batch. Launches that
/// follow each other faster than this stay in one batch, where they can fuse.
const POLL_INTERVAL: Duration = Duration::from_micros(250);

/// A device's flights.
pub struct Flights {
    /// In the order of their submission.
    running: Vec<Flight>,
    /// Empty ones, whose room is used again.
    spare: Vec<Flight>,
    channels: usize,
    /// When the device was last polled or given a batch.
    polled: Instant,
    /// Which launches to hold back, so that they fuse.
    pub chains: Chains,
}

/// A batch on the device.
#[derive(Default)]
pub struct Flight {
    stage: Stage,
    channel: usize,
    /// The streams of its records, sorted.
    streams: Vec<u64>,
    /// The streams that wait for a mark behind it.
    followers: Vec<u64>,
    /// What has been queued behind it, in order.
    sequels: Vec<Sequel>,
    /// All that it touches, sorted. A program with one stream never needs it.
    footprint: OnceCell<Vec<Touch>>,
    /// Whether it has the last record that was submitted.
    has_latest: bool,
}

/// What is dealt with when a flight has ended.
enum Sequel {
    /// A mark, whose stamp has not been taken.
    Mark(Arc<OnceLock<Passed>>),
    /// A copy from the host that has overtaken its stream's flight. If that fails, reads of the
    /// copy report the error, as if the copy had waited.
    Upload {
        stream: u64,
        id: AllocationId,
        bytes: Range<usize>,
    },
}

/// How a flight ended, once some flight has failed.
enum Outcome {
    Ran,
    Failed(Box<Failure>),
    /// It was behind a failure on its channel.
    Skipped,
}

impl Flights {
    /// None yet.
    pub fn new(channels: usize) -> Self {
        Self {
            running: Vec::new(),
            spare: Vec::new(),
            channels,
            polled: Instant::now(),
            chains: Chains::default(),
        }
    }

    /// Whether the device is idle.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// The newest one's stage, which holds back the memory that is released now.
    #[inline]
    pub(super) fn newest(&mut self) -> Option<&mut Stage> {
        self.running.last_mut().map(|flight| &mut flight.stage)
    }

    /// The memory that they hold back.
    pub fn retired_bytes(&self) -> usize {
        (self.running.iter().map(|flight| flight.stage.retired_bytes)).sum()
    }

    /// Whether a stream has a record in one of them.
    pub fn have_stream(&self, stream: u64) -> bool {
        (self.running.iter()).any(|flight| flight.streams.contains(&stream))
    }

    /// Makes a stream's later work follow a mark.
    pub fn follow(&mut self, stream: u64, mark: &Mark) {
        if let Some(flight) = self.running.iter_mut().find(|flight| flight.has_mark(mark)) {
            flight.lead(stream);
        }
    }

    /// Notes a copy from the host that a stream has made while its earlier work runs.
    pub fn note_upload(&mut self, stream: u64, id: AllocationId, bytes: Range<usize>) {
        let mut flights = self.running.iter_mut();
        if let Some(flight) = flights.rfind(|flight| flight.streams.contains(&stream)) {
            flight.sequels.push(Sequel::Upload { stream, id, bytes });
            flight.footprint.take();
        }
    }

    fn load(&self, channel: usize) -> usize {
        let flights = self.running.iter();
        flights.filter(|flight| flight.channel == channel).count()
    }

    /// Whether a batch can be given to any channel without a wait.
    fn have_room(&self) -> bool {
        (0..self.channels).all(|channel| self.load(channel) < BATCHES_IN_FLIGHT)
    }
}

impl Flight {
    /// Whether a stream's later work comes after it.
    pub fn precedes(&self, stream: u64) -> bool {
        self.streams.contains(&stream) || self.followers.contains(&stream)
    }

    /// Makes a stream's later work come after it.
    fn lead(&mut self, stream: u64) {
        if !self.precedes(stream) {
            self.followers.push(stream);
        }
    }

    /// Whether it must end before the host reads or writes some bytes.
    pub fn conflicts(&self, touch: &Touch) -> bool {
        self.touches().any(|own| own.conflicts(touch))
    }

    /// Whether a mark is behind it.
    pub fn has_mark(&self, mark: &Mark) -> bool {
        self.sequels.iter().any(|sequel| match (sequel, mark) {
            (Sequel::Mark(own), Mark::Queued(cell)) => Arc::ptr_eq(own, cell),
            _ => false,
        })
    }

    /// Whether nothing more may be queued behind it.
    pub fn is_crowded(&self) -> bool {
        self.sequels.len() >= MAX_SEQUELS
    }

    fn touches(&self) -> impl Iterator<Item = Touch> {
        let uploads = self.sequels.iter().filter_map(|sequel| match sequel {
            Sequel::Upload { id, bytes, .. } => Some(Touch::new(*id, bytes.clone(), Mode::Write)),
            Sequel::Mark(_) => None,
        });
        (self.stage.recording.accesses.iter().map(Touch::of)).chain(uploads)
    }

    fn footprint(&self) -> &[Touch] {
        self.footprint.get_or_init(|| {
            let mut touches = Vec::from_iter(self.touches());
            touches.sort_unstable();
            touches.dedup();
            touches
        })
    }

    fn follows(&self, earlier: &Self) -> bool {
        self.streams.iter().any(|&stream| earlier.precedes(stream))
            || conflict(self.footprint(), earlier.footprint())
    }

    fn list_streams(&mut self) {
        let runs = (self.stage.recording.records).chunk_by(|a, b| a.stream == b.stream);
        self.streams.extend(runs.map(|run| run[0].stream));
        self.streams.sort_unstable();
        self.streams.dedup();
    }
}

impl Queue {
    /// Whether the device should start on the pending batch as it is after its last record: if the
    /// batch is long, and can be given without a wait.
    #[inline(never)]
    pub(super) fn is_due(&mut self) -> bool {
        let batch = self.pending.recording.batch();
        let Some(record) = batch.records.last() else {
            return false;
        };
        let (touched, stream) = (&mut self.pending.touched_bytes, record.stream);
        for access in batch.accesses_of(record) {
            // A launch may use only a little of a large buffer, and too low a guess only defers it.
            let by_items = record.work.count().saturating_mul(access.element);
            *touched = touched.saturating_add(access.bytes.min(by_items));
        }
        if !self.engine.backend.is_worth_submitting(*touched)
            || (self.flights.chains).holds_back(batch, record, self.flights.polled)
        {
            return false;
        }
        if self.flights.have_stream(stream) || !self.flights.have_room() {
            if self.flights.polled.elapsed() < POLL_INTERVAL {
                return false;
            }
            self.poll();
            self.flights.polled = Instant::now();
        }
        self.flights.have_room()
    }

    /// Submits the pending batch, as a flight for each part that is independent of the others.
    #[inline(never)]
    pub(super) fn submit_flights(&mut self) {
        self.poll();
        let mut whole = self.flights.spare.pop().unwrap_or_default();
        std::mem::swap(&mut whole.stage, &mut self.pending);
        whole.list_streams();
        let (batch, channels) = (whole.stage.recording.batch(), self.flights.channels);
        let parts = match whole.streams.len().min(channels) {
            1 => Vec::new(),
            most => independent_parts(batch, &whole.streams, most),
        };
        let count = parts.iter().max().map_or(1, |highest| highest + 1);
        if count > 1 {
            let part_of = |stream| parts[whole.streams.partition_point(|&known| known < stream)];
            let mut flights = Vec::new();
            flights.resize_with(count, || self.flights.spare.pop().unwrap_or_default());
            for record in batch.records {
                let recording = &mut flights[part_of(record.stream)].stage.recording;
                recording.push_copy(batch, record);
            }
            // The part with the last record goes last, and holds back what the batch has retired.
            let last = flights.remove(part_of(batch.records[batch.records.len() - 1].stream));
            for mut flight in flights {
                flight.list_streams();
                self.start(flight);
            }
            let mut rest = std::mem::replace(&mut whole, last);
            whole.stage.take_retired(&mut rest.stage);
            whole.list_streams();
            self.retire(rest, 0);
        }
        self.start(whole);
        self.flights.polled = Instant::now();
    }

    fn start(&mut self, mut flight: Flight) {
        let has_one_channel = self.flights.channels == 1;
        flight.channel = self.channel_after(
            |earlier| has_one_channel || flight.follows(earlier),
            BATCHES_IN_FLIGHT - 1,
        );
        let mut needs_idle = self.engine.needs_idle();
        let progress = loop {
            if needs_idle {
                self.finish_all();
            }
            self.engine.backend.use_channel(flight.channel);
            self.engine.failures.take_latest();
            self.is_interrupted = true;
            // SAFETY: `push` vouched for the records, and their memory is retired and not recycled
            // if it is released. The flights that use it are ahead on this channel, which has room.
            let progress = unsafe { self.engine.start(flight.stage.recording.batch()) };
            self.is_interrupted = false;
            if progress != Progress::NeedsIdle {
                break progress;
            }
            needs_idle = true;
        };
        for earlier in &mut self.flights.running {
            earlier.has_latest = false;
        }
        flight.has_latest = true;
        match progress {
            Progress::Running => self.flights.running.push(flight),
            _ => self.retire(flight, self.flights.running.len()),
        }
    }

    /// A channel on which work comes after all the flights that it `follows`, and that has at most
    /// `most` flights. The host waits until there is one.
    fn channel_after(&mut self, follows: impl Fn(&Flight) -> bool, most: usize) -> usize {
        loop {
            let flights = &self.flights;
            let followed = flights.running.iter().filter(|flight| follows(flight));
            let mut channels = followed.map(|flight| flight.channel);
            let channel = channels.next_back().unwrap_or_else(|| {
                let least_busy = (0..flights.channels).min_by_key(|&channel| flights.load(channel));
                least_busy.expect("a device has a channel")
            });
            let elsewhere = channels.find(|&other| other != channel);
            match elsewhere.or((flights.load(channel) > most).then_some(channel)) {
                Some(busy) => self.finish_oldest(busy),
                None => return channel,
            }
        }
    }

    /// Submits the pending batch, and marks the end of a stream's work. It waits for that work
    /// unless the device has its own clock.
    pub fn mark(&mut self, stream: u64) -> Mark {
        self.flush();
        self.cutter.restart();
        self.finish_where(&Flight::is_crowded);
        let channel = self.channel_after(|flight| flight.precedes(stream), BATCHES_IN_FLIGHT);
        self.engine.backend.use_channel(channel);
        let mut flights = self.flights.running.iter_mut();
        let moment = match flights.rfind(|flight| flight.channel == channel) {
            _ if !self.engine.backend.stamp() => {
                self.finish_where(&|flight| flight.channel == channel);
                Moment::now()
            }
            Some(flight) => {
                let cell = Arc::default();
                // The flight may be another stream's, and this one's later marks must come later.
                flight.lead(stream);
                flight.sequels.push(Sequel::Mark(Arc::clone(&cell)));
                return Mark::Queued(cell);
            }
            None => self.engine.backend.take_stamp(),
        };
        let failures = self.engine.failures.count();
        Mark::Passed(Passed { failures, moment })
    }

    /// Deals with the flights that have ended, without waiting for any.
    fn poll(&mut self) {
        for channel in 0..self.flights.channels {
            while self.flights.load(channel) > 0 {
                self.engine.backend.use_channel(channel);
                if !self.engine.backend.has_ended() {
                    break;
                }
                self.finish_oldest(channel);
            }
        }
    }

    /// Waits for some flights. If anything has failed it waits for all, since a report of the
    /// failure changes what becomes of the records behind it.
    #[inline(never)]
    pub(super) fn finish_where(&mut self, is_needed: &dyn Fn(&Flight) -> bool) {
        let find = |queue: &Self| {
            let is_any = !queue.engine.failures.is_empty();
            let mut flights = queue.flights.running.iter();
            let needed = flights.find(|flight| is_any || is_needed(flight));
            needed.map(|flight| flight.channel)
        };
        while let Some(channel) = find(self) {
            self.finish_oldest(channel);
        }
    }

    /// Waits for every flight.
    #[inline]
    pub(super) fn finish_all(&mut self) {
        if !self.flights.is_empty() {
            self.finish_where(&|_| true);
        }
    }

    /// Waits for the oldest flight of a channel that has one.
    fn finish_oldest(&mut self, channel: usize) {
        let mut flights = self.flights.running.iter();
        let index = flights.position(|flight| flight.channel == channel);
        let index = index.expect("the channel has a flight");
        match self.wait_for_flight(index) {
            Outcome::Ran => {
                let mut flight = self.flights.running.remove(index);
                self.pass_sequels(&mut flight, true);
                self.retire(flight, index);
            }
            failed => self.recover(index, failed),
        }
    }

    fn wait_for_flight(&mut self, index: usize) -> Outcome {
        let flight = &self.flights.running[index];
        self.engine.backend.use_channel(flight.channel);
        self.is_interrupted = true;
        let outcome = self.engine.wait(flight.stage.recording.batch());
        self.is_interrupted = false;
        outcome.map_or_else(Outcome::Failed, |()| Outcome::Ran)
    }

    /// Ends every flight, after the one at `failed` has failed.
    #[cold]
    fn recover(&mut self, failed: usize, outcome: Outcome) {
        // The device must be idle before anything is run again.
        let (mut known, mut stopped, mut outcomes) = (Some(outcome), Vec::new(), Vec::new());
        for index in 0..self.flights.running.len() {
            let channel = self.flights.running[index].channel;
            let outcome = match known.take_if(|_| index == failed) {
                Some(outcome) => outcome,
                None if stopped.contains(&channel) => Outcome::Skipped,
                None => self.wait_for_flight(index),
            };
            stopped.extend(matches!(outcome, Outcome::Failed(_)).then_some(channel));
            outcomes.push(outcome);
        }
        for outcome in outcomes {
            self.is_interrupted = true;
            let mut flight = self.flights.running.remove(0);
            let (batch, has_run) = (
                flight.stage.recording.batch(),
                matches!(outcome, Outcome::Ran),
            );
            let latest = self.engine.failures.take_latest();
            self.engine.backend.use_channel(flight.channel);
            match outcome {
                Outcome::Ran => {}
                // SAFETY: the flight still holds its memory back, and the device is idle.
                Outcome::Failed(failure) => unsafe { self.engine.recover(batch, *failure) },
                // SAFETY: as above.
                Outcome::Skipped => unsafe { self.engine.run_singly(batch) },
            }
            if !flight.has_latest {
                self.engine.failures.restore_latest(latest);
            }
            self.is_interrupted = false;
            self.pass_sequels(&mut flight, has_run);
            self.retire(flight, 0);
        }
    }

    /// Deals with what was queued behind a flight that has ended. The channel in use is its own.
    fn pass_sequels(&mut self, flight: &mut Flight, has_run: bool) {
        let (backend, failures) = (&mut self.engine.backend, &mut self.engine.failures);
        for sequel in flight.sequels.drain(..) {
            match sequel {
                Sequel::Mark(mark) => {
                    let stamped = backend.take_stamp();
                    // What followed a failure has been run again, after the stamp.
                    let moment = if has_run { stamped } else { Moment::now() };
                    let failures = failures.count();
                    mark.get_or_init(|| Passed { failures, moment });
                }
                Sequel::Upload { .. } if failures.is_empty() => {}
                Sequel::Upload { stream, id, bytes } => {
                    failures.note_write(stream, id, Runs::new(bytes));
                }
            }
        }
    }

    /// Forgets a flight that has ended. What it held back may still be in use by the `earlier`
    /// flights that are running.
    fn retire(&mut self, mut flight: Flight, earlier: usize) {
        if let Some(before) = self.flights.running[..earlier].last_mut() {
            before.stage.take_retired(&mut flight.stage);
        }
        flight.stage.clear(&mut self.pool, &mut self.engine);
        flight.streams.clear();
        flight.followers.clear();
        flight.footprint.take();
        self.flights.spare.push(flight);
    }
}
