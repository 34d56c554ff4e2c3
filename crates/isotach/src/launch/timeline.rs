//! The file that `ISOTACH_TRACE` names, in the JSON trace-event format that Perfetto opens.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};
use std::time::Instant;

use isotach_files::Writer;

use super::backend::Timing;
use super::error::{Error, ErrorKind, Result};

/// A timeline. Events go to disk as they come, so a long run takes no more memory than a short one.
pub struct Timeline {
    path: PathBuf,
    file: BufWriter<Writer>,
    /// The first write that failed.
    outcome: io::Result<()>,
    origin: Instant,
    process: u32,
}

impl Timeline {
    /// Begins a timeline, so that a path that cannot be written is refused before the run.
    pub fn create(path: &Path) -> Result<Self> {
        Self::try_create(path).map_err(|error| unwritable(path, &error))
    }

    fn try_create(path: &Path) -> io::Result<Self> {
        let process = std::process::id();
        let mut file = BufWriter::new(Writer::create(path)?);
        write!(
            file,
            r#"{{"displayTimeUnit":"ns","traceEvents":[{{"ph":"M","pid":{process},"name":"process_name","args":{{"name":"isotach"}}}}"#
        )?;
        Ok(Self {
            path: path.to_owned(),
            file,
            outcome: Ok(()),
            origin: Instant::now(),
            process,
        })
    }

    /// Gives a track its name.
    pub fn name_track(&mut self, track: usize, name: &str) {
        let name = Quoted(name);
        self.event(
            track,
            format_args!(r#""ph":"M","name":"thread_name","args":{{"name":{name}}}"#),
        );
    }

    /// Adds a span of time, with some numbers to show beside it.
    pub fn add(&mut self, track: usize, name: &str, timing: Timing, facts: &[(&str, u64)]) {
        let start = (timing.start - self.origin).as_secs_f64() * 1e6;
        let length = (timing.end - timing.start).as_secs_f64() * 1e6;
        let facts: Vec<_> = facts
            .iter()
            .map(|(key, number)| format!(r#""{key}":{number}"#))
            .collect();
        let (name, facts) = (Quoted(name), facts.join(","));
        self.event(
            track,
            format_args!(
                r#""ph":"X","name":{name},"ts":{start:.3},"dur":{length:.3},"args":{{{facts}}}"#
            ),
        );
    }

    fn event(&mut self, track: usize, fields: fmt::Arguments<'_>) {
        if self.outcome.is_ok() {
            let (process, thread) = (self.process, track + 1);
            self.outcome = write!(
                self.file,
                ",\n{{\"pid\":{process},\"tid\":{thread},{fields}}}"
            );
        }
    }

    /// Ends the file and puts it in place.
    pub fn finish(mut self) -> Result<()> {
        (self.outcome)
            .and_then(|()| self.file.write_all(b"\n]}\n"))
            .and_then(|()| self.file.into_inner()?.finish())
            .map_err(|error| unwritable(&self.path, &error))
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let message = format!("ISOTACH_TRACE: cannot write {}: {error}", path.display());
    Error::new(ErrorKind::InvalidSetting, message)
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}
