//! `isotach report`: one page of measurements, which needs no other file.

mod chart;
mod sections;

use std::path::PathBuf;

use clap::Args;

use crate::failure::{Failure, Result};
use crate::{bench, devices, output};
use sections::{Survey, escape};

#[derive(Args)]
pub struct Report {
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    output: PathBuf,
    /// The device, as `isotach devices` names it [default: the best]
    #[arg(long, value_name = "D")]
    device: Option<String>,
}

pub fn run(arguments: &Report) -> Result {
    let path = &arguments.output;
    let unwritable = |error| Failure::unwritable(path, error);
    isotach_files::check(path).map_err(unwritable)?;
    let device = devices::open(arguments.device.as_deref(), None)?;
    bench::warn_if_unoptimised();
    let info = device.info();
    let facts = info
        .details
        .iter()
        .map(|(what, fact)| vec![(*what).to_owned(), fact.clone()]);
    let build = if cfg!(debug_assertions) {
        "debug, so the times mean little"
    } else {
        "release"
    };
    let version = vec![
        "Isotach".to_owned(),
        format!("{}, {build}", env!("CARGO_PKG_VERSION")),
    ];
    let page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n{}\n{}</html>\n",
        include_str!("style.css"),
        sections::table(&[], facts.chain([version])),
        Survey::new(&device).sections()?,
        title = escape(&format!("Isotach on {}: {}", info.name, info.model)),
    );
    isotach_files::write(path, page.as_bytes()).map_err(unwritable)?;
    output::line(format!("Wrote {}.", path.display()))
}
