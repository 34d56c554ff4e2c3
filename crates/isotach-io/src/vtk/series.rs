//! Time series: a file for each step, and ParaView's `.pvd` file that lists them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use isotach::Result;
use quick_xml::XmlVersion;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};

use super::field::check_text;
use super::file::{Document, check_extension};
use crate::failure::{Failure, quoted, reading, writing};

/// The longest list that is read: about a million steps.
const MOST_MEBIBYTES: u64 = 64;

/// What a step of a [`Series`] can be: a [`Grid`](super::Grid) or [`Particles`](super::Particles).
pub trait Dataset: Saving {}

/// Seals [`Dataset`].
pub trait Saving {
    const EXTENSION: &'static str;

    /// Writes a whole file, which is not yet in its place.
    fn write(&self, path: &Path) -> Result<isotach_files::Writer, Failure>;
}

/// The steps of a run, which ParaView plays from one `.pvd` file.
///
/// The steps of `out/heat.pvd` are `out/heat_000000.vti` and so on. The list is brought up to date
/// after each, so it can be opened while the run goes on, or after that was killed.
#[derive(Debug)]
pub struct Series {
    path: PathBuf,
    /// What the names of the steps' files start with.
    stem: String,
    steps: Vec<Step>,
    /// The time of the last step that this run has added.
    latest: Option<f64>,
}

/// An entry of the list. One from an earlier run keeps whatever attributes it had.
#[derive(Debug)]
struct Step {
    time: f64,
    attributes: Vec<(String, String)>,
}

impl Series {
    /// Starts a series with no steps, in a folder that exists. It replaces an older list.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), Vec::new())
    }

    /// Goes on with a series after a restart, or starts it if there is no such file.
    ///
    /// The first step that is added replaces the old ones from its time on.
    pub fn resume(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let steps = reading(path, || match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            file => read_list(file?),
        })?;
        Self::start(path, steps)
    }

    /// Writes a step, and adds it to the list. Its time must be later than that of the one before.
    ///
    /// If the step cannot be written, the series stays as it was.
    pub fn add<D: Dataset>(&mut self, time: f64, dataset: &D) -> Result<()> {
        writing(&self.path, || match self.latest {
            _ if !time.is_finite() => Err(Failure::argument(format!(
                "a step's time must be finite, and is {time}"
            ))),
            Some(latest) if time <= latest => Err(Failure::argument(format!(
                "the time {time:?} is not after that of the last step, {latest:?}"
            ))),
            _ => Ok(()),
        })?;
        let earlier = || self.steps.iter().filter(|step| step.time < time);
        let place = |name: &str| self.path.with_file_name(name);
        let listed = earlier().filter_map(|step| step.get("file"));
        let (listed, kept): (HashSet<_>, _) = (listed.map(place).collect(), earlier().count());
        let name = (kept..)
            .map(|number| format!("{}_{number:06}.{}", self.stem, D::EXTENSION))
            .find(|name| !listed.contains(&place(name)))
            .expect("some number is free");
        let path = place(&name);
        let file = writing(&path, || dataset.write(&path))?;
        // The list must not name a file that is about to hold another step.
        if kept < self.steps.len() {
            self.write_list(earlier())?;
            self.steps.retain(|step| step.time < time);
        }
        writing(&path, || Ok(file.finish()?))?;
        let attributes = vec![
            ("timestep".to_owned(), format!("{time:?}")),
            ("file".to_owned(), name),
        ];
        let step = Step { time, attributes };
        self.write_list(self.steps.iter().chain([&step]))?;
        self.steps.push(step);
        self.latest = Some(time);
        Ok(())
    }

    fn start(path: &Path, steps: Vec<Step>) -> Result<Self> {
        let series = writing(path, || {
            check_extension(path, "pvd")?;
            let stem = path.file_stem().and_then(|stem| stem.to_str());
            let stem = stem.ok_or_else(|| Failure::argument("its name must be valid Unicode"))?;
            check_text(stem)?;
            Ok(Self {
                // The process may change its directory during the run.
                path: std::path::absolute(path)?,
                stem: stem.to_owned(),
                steps,
                latest: None,
            })
        })?;
        series.write_list(&series.steps).map(|()| series)
    }

    fn write_list<'a>(&self, steps: impl IntoIterator<Item = &'a Step>) -> Result<()> {
        writing(&self.path, || {
            let mut list = Document::create(&self.path, "Collection", &[])?;
            for step in steps {
                let attributes = step.attributes.iter();
                list.empty("DataSet", attributes.map(|(key, value)| (&**key, &**value)))?;
            }
            Ok(list.close()?.finish()?)
        })
    }
}

impl Step {
    fn read(element: &BytesStart<'_>) -> Result<Self, String> {
        let read = |attribute: Result<_, _>| {
            let attribute: Attribute<'_> = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            Ok((attribute.key.0.to_owned(), value.into_owned()))
        };
        let attributes: quick_xml::Result<_> = element.attributes().map(read).collect();
        let mut step = Self {
            time: f64::NAN,
            attributes: attributes.map_err(|error| error.to_string())?,
        };
        let (time, _) = (step.get("timestep").zip(step.get("file")))
            .ok_or("a DataSet needs a timestep and a file")?;
        step.time = (time.trim().parse().ok())
            .filter(|time: &f64| time.is_finite())
            .ok_or_else(|| format!("the timestep {} is not a number", quoted(time)))?;
        Ok(step)
    }

    fn get(&self, key: &str) -> Option<&str> {
        Some(&self.attributes.iter().find(|(other, _)| other == key)?.1)
    }
}

fn read_list(file: File) -> Result<Vec<Step>, Failure> {
    let (mut bytes, limit) = (Vec::new(), MOST_MEBIBYTES << 20);
    let decoded = DecodeReaderBytesBuilder::new().build(file);
    if decoded.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Failure::data(format!(
            "it is larger than the limit of {MOST_MEBIBYTES} MiB"
        )));
    }
    let mut xml = quick_xml::Reader::from_reader(&bytes[..]);
    read_steps(&mut xml).map_err(|reason| {
        let before = bytes.iter().take(xml.buffer_position() as usize);
        let line = 1 + before.filter(|&&byte| byte == b'\n').count();
        Failure::data(format!(
            "line {line}: {reason}; repair the list, or start a new one with `Series::create`"
        ))
    })
}

fn read_steps(xml: &mut quick_xml::Reader<&[u8]>) -> Result<Vec<Step>, String> {
    let (mut steps, mut has_collection, mut has_ended) = (Vec::new(), false, false);
    loop {
        match xml.read_event().map_err(|error| error.to_string())? {
            Event::Start(element) | Event::Empty(element) => match element.name().0 {
                "VTKFile" => has_ended = false,
                "Collection" => has_collection = true,
                "DataSet" => steps.push(Step::read(&element)?),
                other => return Err(format!("{} is no part of a .pvd file", quoted(other))),
            },
            Event::End(element) => has_ended = element.name().0 == "VTKFile",
            Event::Eof if has_collection && has_ended => return Ok(steps),
            Event::Eof => return Err("it is cut short, or is not a .pvd file".to_owned()),
            _ => {}
        }
    }
}
