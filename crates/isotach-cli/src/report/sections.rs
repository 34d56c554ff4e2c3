//! What the report measures, and says of it.

use std::path::PathBuf;

use isotach::__private::tuning::Outcome;
use isotach::Device;

use super::chart::{self, Axis, Series, Style};
use crate::bench::{Row, SHRINK, Work, Workload, label, limits};
use crate::failure::{Failure, Result};
use crate::output::{duration, rounded};
use crate::progress::Bar;
use crate::tune;

const LENGTH: usize = (256 / SHRINK).pow(3);
const SIDE: usize = 4096 / SHRINK / SHRINK;
/// The sweeps end at this many elements.
const LONGEST: usize = if SHRINK == 1 { 1 << 26 } else { 1 << 11 };

/// Workloads, their sizes, and their floating-point operations and bytes for each item.
const ROOFLINE: [(&str, &[usize], f64, f64); 6] = [
    ("triad", &[LENGTH], 2.0, 24.0),
    ("dot", &[LENGTH], 2.0, 16.0),
    ("saxpy", &[2 * LENGTH], 2.0, 12.0),
    ("yax", &[SIDE, SIDE], 2.0, 8.0),
    ("stencil", &[SIDE, SIDE], 4.0, 16.0),
    ("nbody", &[SIDE], 20.0 * SIDE as f64, 28.0),
];
const SHAPED: [(&str, &[usize]); 5] = [
    ("saxpy", &[LENGTH / 4]),
    ("dot", &[LENGTH / 64]),
    ("yax", &[SIDE / 2, SIDE / 2]),
    ("stencil", &[SIDE / 2, SIDE / 2]),
    ("nbody", &[SIDE / 2]),
];

/// The measurements of one device.
pub struct Survey<'a> {
    device: &'a Device,
    bar: Bar,
    /// The workloads that the device cannot run, and why.
    refusals: Vec<Vec<String>>,
}

impl<'a> Survey<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self {
            device,
            bar: Bar::default(),
            refusals: Vec::new(),
        }
    }

    /// Measures, and gives the page's sections.
    pub fn sections(mut self) -> Result<String> {
        let mut html = [self.bandwidth()?, self.roofline()?, self.shapes()?].concat();
        if !self.refusals.is_empty() {
            html += &format!(
                "<h2>Not run</h2>\n{}\n",
                table(&["workload", "size", "why"], self.refusals)
            );
        }
        Ok(html)
    }

    /// A device may lack `f64` or the memory, which leaves out a point and not the page.
    fn attempt<T>(
        &mut self,
        share: f64,
        name: &str,
        size: &[usize],
        run: impl FnOnce(&Workload) -> Result<T>,
    ) -> Result<Option<T>> {
        self.bar.show(share, &format!("{name} {}", label(size)));
        match run(Workload::named(name).expect("the report names only workloads that exist")) {
            Err(Failure::Unmet(why)) => {
                self.refusals.push(vec![name.to_owned(), label(size), why]);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn measure(&mut self, share: f64, name: &str, size: &[usize]) -> Result<Option<Row>> {
        let stream = self.device.stream();
        self.attempt(share, name, size, |workload| {
            Ok(workload.measure(&stream, size)?.remove(0))
        })
    }

    fn bandwidth(&mut self) -> Result<String> {
        let (mut series, mut rows) = (Vec::new(), Vec::new());
        for (k, name) in ["dot", "yax"].into_iter().enumerate() {
            let sweep = Workload::named(name).and_then(|workload| workload.sweep);
            let mut sizes = sweep.map_or(Vec::new(), |sweep| sweep());
            sizes.retain(|size| size.iter().product::<usize>() <= LONGEST);
            let mut points = Vec::new();
            for (done, size) in sizes.iter().enumerate() {
                let share = 0.35 * (k as f64 + done as f64 / sizes.len() as f64);
                let Some(row) = self.measure(share, name, size)? else {
                    break;
                };
                let cells = vec![
                    name.to_owned(),
                    label(size),
                    duration(row.seconds),
                    row.speed(),
                ];
                points.push((row.rate() * row.seconds * 1e9, row.rate()));
                rows.push(cells);
            }
            series.push(Series {
                name: name.to_owned(),
                points,
                style: Style::Curve,
            });
        }
        let x = Axis {
            title: "bytes read",
            base: 4.0,
            spell: bytes,
        };
        let y = Axis {
            title: "GB/s",
            base: 2.0,
            spell: number,
        };
        Ok(section(
            "Bandwidth against size",
            "A dot product, and yᵀAx with a team for each row of a square matrix. Small sizes pay for the launch, \
             and large ones leave the caches. Each point is the best of many launches, each with its wait.",
            &(chart::plot(&x, &y, &series)
                + &figures(&["workload", "size", "time", "speed"], rows)),
        ))
    }

    fn roofline(&mut self) -> Result<String> {
        self.bar.show(0.7, "the device's limits");
        let stream = self.device.stream();
        let (memory, arithmetic) = (limits::memory(&stream)?, limits::arithmetic(&stream)?);
        let roof = |intensity: f64| arithmetic.rate().min(intensity * memory.rate());
        let corners = [1.0 / 16.0, arithmetic.rate() / memory.rate(), 16384.0];
        let mut series = vec![Series {
            name: format!("{} and {} in f32", memory.speed(), arithmetic.speed()),
            points: corners.map(|x| (x, roof(x))).into(),
            style: Style::Limit,
        }];
        let mut rows = Vec::new();
        for (name, size, flops, bytes) in ROOFLINE {
            let Some(row) = self.measure(0.75, name, size)? else {
                continue;
            };
            let intensity = flops / bytes;
            let rate = row.rate()
                * if matches!(row.work, Work::Bytes(_)) {
                    intensity
                } else {
                    1.0
                };
            let share = format!("{:.0}% of the roof", 100.0 * rate / roof(intensity));
            let cells = vec![
                name.to_owned(),
                label(size),
                format!("{} GFLOP/s", rounded(rate)),
                share,
            ];
            series.push(Series {
                name: name.to_owned(),
                points: vec![(intensity, rate)],
                style: Style::Mark,
            });
            rows.push(cells);
        }
        let x = Axis {
            title: "floating-point operations for each byte",
            base: 4.0,
            spell: number,
        };
        let y = Axis {
            title: "GFLOP/s",
            base: 2.0,
            spell: number,
        };
        Ok(section(
            "Roofline",
            "The roof is what plain kernels reach on this device, in memory and in multiply-adds. \
             A point lies above it where some of its data stays in cache, or its stores bypass the cache.",
            &(chart::plot(&x, &y, &series)
                + &figures(&["workload", "size", "speed", "share"], rows)),
        ))
    }

    fn shapes(&mut self) -> Result<String> {
        let mut html = String::new();
        // The reference device has one shape.
        let shaped = SHAPED
            .into_iter()
            .filter(|_| self.device.name() != "reference");
        for (done, (name, size)) in shaped.collect::<Vec<_>>().into_iter().enumerate() {
            let device = tune::open(Some(self.device.name()), PathBuf::new())?;
            let run = |workload: &Workload| tune::tune(&device, workload, size);
            let outcomes = self.attempt(0.8 + 0.04 * done as f64, name, size, run)?;
            for outcome in outcomes
                .iter()
                .flatten()
                .filter(|outcome| outcome.1.rounds() > 0)
            {
                let title = format!("{}, {}", outcome.0.kernel, label(size));
                html += &format!(
                    "<h3>{}</h3>\n{}\n",
                    escape(&title),
                    chart::bars(&title, &race(outcome))
                );
            }
        }
        Ok(section(
            "Time against launch shape",
            "The typical time of each shape that the tuner tries, from interleaved rounds; shorter is better. \
             The default stays unless another wins by more than the noise. All give the same results.",
            &html,
        ))
    }
}

fn race((_, race): &Outcome) -> Vec<chart::Bar> {
    let bar = |k: usize| {
        let (value, is_chosen) = (race.typical(k)?, race.winner() == Some(k));
        let note = duration(value / 1e9) + if is_chosen { ", chosen" } else { "" };
        Some(chart::Bar {
            name: race.candidates[k].to_string(),
            value,
            note,
            is_chosen,
        })
    };
    (0..race.candidates.len()).filter_map(bar).collect()
}

fn section(title: &str, words: &str, body: &str) -> String {
    format!("<h2>{title}</h2>\n<p>{words}</p>\n{body}\n")
}

fn figures(heads: &[&str], rows: Vec<Vec<String>>) -> String {
    format!(
        "\n<details><summary>The figures</summary>{}</details>",
        table(heads, rows)
    )
}

pub fn table(heads: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heads: String = heads
        .iter()
        .map(|head| format!("<th>{head}</th>"))
        .collect();
    let cell = |cell: &String| format!("<td>{}</td>", escape(cell));
    let row =
        |cells: Vec<String>| format!("<tr>{}</tr>\n", cells.iter().map(cell).collect::<String>());
    format!(
        "<table><tr>{heads}</tr>\n{}</table>",
        rows.into_iter().map(row).collect::<String>()
    )
}

/// Text that is safe in HTML.
pub fn escape(text: &str) -> String {
    let replacements = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
    ];
    (replacements.iter()).fold(text.to_owned(), |text, (from, to)| text.replace(*from, to))
}

fn bytes(count: f64) -> String {
    let power = ((count.log2() / 10.0) as usize).min(3);
    format!(
        "{} {}",
        count / 1024f64.powi(power as i32),
        ["B", "KiB", "MiB", "GiB"][power]
    )
}

fn number(value: f64) -> String {
    match value < 1.0 {
        true => format!("1/{}", 1.0 / value),
        false => value.to_string(),
    }
}
