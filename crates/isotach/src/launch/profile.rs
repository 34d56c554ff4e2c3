//! The process's profile: the table that `ISOTACH_PROFILE` prints, and the way to the timeline.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::backend::Timing;
use super::error::Result;
use super::files::at_exit;
use super::kernels::Kernels;
use super::plan::Plan;
use super::planner::bytes_used;
use super::record::{Access, Batch, Record, Use, Work};
use super::setting;
use super::timeline::Timeline;
use crate::host::fork;

/// A group's name lists at most this many kernels.
const MAX_NAMES: usize = 6;
/// With shorter loops a team is one lane, and then the other layout may be the better.
const LONG_TEAM_LOOP: u64 = 32;

static PROFILER: OnceLock<Result<Option<Profiler>>> = OnceLock::new();

/// Collects the timings of all devices.
pub struct Profiler(Mutex<Profile>);

struct Profile {
    prints_table: bool,
    timeline: Option<Timeline>,
    /// The tracks' names, and for a device its totals.
    tracks: Vec<Track>,
    regions: BTreeMap<String, (u64, Duration)>,
    advice: BTreeSet<String>,
}

#[derive(Default)]
struct Track {
    name: String,
    submissions: u64,
    replays: u64,
    rows: BTreeMap<String, Row>,
}

#[derive(Default)]
struct Row {
    calls: u64,
    launches: u64,
    time: Duration,
    bytes: f64,
    submissions: u64,
    last_submission: u64,
}

/// A batch that has run.
pub struct Submission<'a> {
    /// Its device's track.
    pub track: usize,
    /// Its records.
    pub batch: Batch<'a>,
    /// Its plan.
    pub plan: &'a Plan,
    /// Whether the plan came from the cache.
    pub replayed: bool,
    /// When each group ran.
    pub timings: &'a [Timing],
    /// Its device's kernels.
    pub kernels: &'a Kernels,
}

impl Profiler {
    /// The profiler, if the environment asked for one when this was first called.
    pub fn get() -> Result<Option<&'static Self>> {
        if fork::is_child() {
            return Ok(None);
        }
        match PROFILER.get_or_init(Self::from_environment) {
            Ok(profiler) => Ok(profiler.as_ref()),
            Err(error) => Err(error.clone()),
        }
    }

    fn from_environment() -> Result<Option<Self>> {
        let prints_table = setting::switch("ISOTACH_PROFILE")?.unwrap_or(false);
        let path = std::env::var_os("ISOTACH_TRACE").filter(|path| !path.is_empty());
        let timeline = path
            .map(|path| Timeline::create(path.as_ref()))
            .transpose()?;
        if !prints_table && timeline.is_none() {
            return Ok(None);
        }
        at_exit(report_at_exit);
        Ok(Some(Self(Mutex::new(Profile {
            prints_table,
            timeline,
            tracks: Vec::new(),
            regions: BTreeMap::new(),
            advice: BTreeSet::new(),
        }))))
    }

    /// The track with a name, which is added if it is new.
    pub fn track(&self, name: &str) -> usize {
        let Some(mut profile) = self.lock() else {
            return 0;
        };
        if let Some(track) = profile.tracks.iter().position(|track| track.name == name) {
            return track;
        }
        let track = profile.tracks.len();
        let name = name.to_owned();
        if let Some(timeline) = &mut profile.timeline {
            timeline.name_track(track, &name);
        }
        profile.tracks.push(Track {
            name,
            ..Track::default()
        });
        track
    }

    /// Adds one pass through a named region.
    pub fn add_region(&self, track: usize, name: &str, timing: Timing) {
        let Some(mut profile) = self.lock() else {
            return;
        };
        let (calls, time) = profile.regions.entry(name.to_owned()).or_default();
        *calls += 1;
        *time += timing.end - timing.start;
        if let Some(timeline) = &mut profile.timeline {
            timeline.add(track, name, timing, &[]);
        }
    }

    /// Adds a batch.
    #[cold]
    pub fn add_submission(&self, submission: &Submission<'_>) {
        let Some(mut profile) = self.lock() else {
            return;
        };
        let profile = &mut *profile;
        let batch = submission.batch;
        let track = &mut profile.tracks[submission.track];
        track.submissions += 1;
        track.replays += u64::from(submission.replayed);
        for (group, &timing) in submission.plan.groups.iter().zip(submission.timings) {
            let records = &batch.records[group.records.clone()];
            let mut bytes = 0.0;
            for record in records {
                for access in batch.accesses_of(record) {
                    bytes += bytes_used(record, access) as f64;
                    profile.advice.extend(advice(submission, record, access));
                }
            }
            let name = name_of(records);
            if let Some(timeline) = &mut profile.timeline {
                let facts = [
                    ("launches", records.len() as u64),
                    ("bytes", bytes as u64),
                    ("stream", records[0].stream),
                    ("submission", track.submissions),
                ];
                timeline.add(submission.track, &name, timing, &facts);
            }
            let row = track.rows.entry(name).or_default();
            row.calls += 1;
            row.launches += records.len() as u64;
            row.time += timing.end - timing.start;
            row.bytes += bytes;
            row.submissions += u64::from(row.last_submission != track.submissions);
            row.last_submission = track.submissions;
        }
    }

    /// A forked child has no profile: the lock may be held for ever, and the timeline is its parent's.
    fn lock(&self) -> Option<MutexGuard<'_, Profile>> {
        (!fork::is_child()).then(|| self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

extern "C" fn report_at_exit() {
    let Some(Ok(Some(profiler))) = PROFILER.get() else {
        return;
    };
    let Some(mut profile) = profiler.lock() else {
        return;
    };
    let mut report = String::new();
    if profile.prints_table {
        let _ = profile.write_table(&mut report);
    }
    if let Some(Err(error)) = profile.timeline.take().map(Timeline::finish) {
        let _ = writeln!(report, "isotach: {error}");
    }
    // There is nobody left to tell if this fails.
    let _ = std::io::stderr().write_all(report.as_bytes());
}

impl Profile {
    fn write_table(&self, out: &mut String) -> std::fmt::Result {
        for track in self.tracks.iter().filter(|track| track.submissions > 0) {
            let Track {
                name,
                submissions,
                replays,
                ..
            } = track;
            let launches: u64 = track.rows.values().map(|row| row.launches).sum();
            writeln!(
                out,
                "isotach profile of {name}: {launches} launches in {submissions} submissions, {replays} of them replayed"
            )?;
            writeln!(
                out,
                "     calls   launches    time (ms)     GB/s  launches/submission  kernel or fused group"
            )?;
            let mut rows: Vec<_> = track.rows.iter().collect();
            rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.time));
            for (name, row) in rows {
                let Row {
                    calls, launches, ..
                } = *row;
                let milliseconds = row.time.as_secs_f64() * 1e3;
                let speed = row.bytes / row.time.as_nanos().max(1) as f64;
                let each = launches as f64 / row.submissions as f64;
                writeln!(
                    out,
                    "{calls:>10} {launches:>10} {milliseconds:>12.3} {speed:>8.1} {each:>20.1}  {name}"
                )?;
            }
        }
        if !self.regions.is_empty() {
            writeln!(out, "     calls    time (ms)  region")?;
        }
        for (name, (calls, time)) in &self.regions {
            writeln!(
                out,
                "{calls:>10} {:>12.3}  {name}",
                time.as_secs_f64() * 1e3
            )?;
        }
        self.advice
            .iter()
            .try_for_each(|advice| writeln!(out, "advice: {advice}"))
    }
}

/// A group's distinct kernels, in order.
fn name_of(records: &[Record]) -> String {
    let mut names = Vec::new();
    for record in records {
        let name = match &record.work {
            Work::Launch(launch) => launch.kernel.name,
            Work::Fill(_) => "(fill)",
            Work::Copy(_) => "(copy)",
        };
        if names.contains(&name) {
            continue;
        }
        if names.len() == MAX_NAMES {
            names.push("…");
            break;
        }
        names.push(name);
    }
    names.join(" + ")
}

/// What to do about a view that neighbouring items stride through, if its layout is the cause.
fn advice(submission: &Submission<'_>, record: &Record, access: &Access) -> Option<String> {
    let (Work::Launch(launch), true) = (&record.work, access.strided) else {
        return None;
    };
    let rank = usize::from(access.rank);
    let (extents, strides) = submission.batch.geometry(record, access).split_at(rank);
    let axis = match access.usage {
        Use::Transposed { axis } => usize::from(axis),
        _ => rank - 1,
    };
    let (neighbours, are_many) = match launch.kernel.has_team {
        true => ("lanes of a team", extents[axis] >= LONG_TEAM_LOOP),
        false => ("items", launch.extent[launch.kernel.rank - 1] > 1),
    };
    if !are_many || !strides.contains(&1) {
        return None;
    }
    let cure = match axis {
        0 => "`Layout::ColumnMajor` would make them contiguous",
        _ if axis == rank - 1 => "`Layout::RowMajor` would make them contiguous",
        _ => "make that axis the last of a `Layout::RowMajor` buffer",
    };
    let (kernel, caller) = (launch.kernel.name, record.caller);
    let argument = submission.kernels.argument(launch.id, access.word)?;
    Some(format!(
        "kernel `{kernel}`, launched at {}:{}, strides through `{argument}`: neighbouring {neighbours} step along axis {axis}, whose elements lie apart; {cure}",
        caller.file(),
        caller.line(),
    ))
}
