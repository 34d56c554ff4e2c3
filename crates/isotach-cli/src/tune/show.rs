//! `isotach tune --show`.

use std::path::Path;

use isotach::__private::tuning::{self, Row};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::output::{self, duration};

pub fn run(table: &Path, must_exist: bool, device: Option<&str>, json: bool) -> Result {
    if must_exist && !table.exists() {
        return Err(Failure::in_file(table, "there is no such file"));
    }
    let mut rows = tuning::rows(table).map_err(Failure::Usage)?;
    for row in rows.iter().filter(|row| !row.is_later) {
        // This warns of what would be wrong with it on any device.
        row.accepted(&|_, _| Ok(true));
    }
    if let Some(device) = device {
        let backend = |name: &str| name.split([':', '/']).next().map(str::to_ascii_lowercase);
        rows.retain(|row| {
            matches!(&*row.device, "" | "*") || backend(&row.device) == backend(device)
        });
    }
    if json {
        return output::json(&rows.iter().map(object).collect::<Vec<_>>());
    }
    if rows.is_empty() {
        return output::line(format!("{} has no rows.", table.display()));
    }
    rows.sort_by(|a, b| {
        (&a.device, &a.kernel, a.size_log2).cmp(&(&b.device, &b.kernel, b.size_log2))
    });
    for rows in rows.chunk_by(|a, b| a.device == b.device) {
        let device = Some(&*rows[0].device).filter(|device| !matches!(*device, "" | "*"));
        output::line(device.unwrap_or("every device"))?;
        output::line(line([
            "size", "default", "best", "state", "shape", "kernel",
        ]))?;
        for row in rows {
            let size = row
                .size_log2
                .map_or("any".to_owned(), |size| format!("2^{size}"));
            let time = |time: Option<f64>| time.map_or(String::new(), |time| duration(time / 1e9));
            let shape = (row.state() != "machine").then(|| row.shape.to_string());
            output::line(line([
                &size,
                &time(row.default_ns),
                &time(row.best_ns),
                row.state(),
                &shape.unwrap_or_default(),
                &row.kernel,
            ]))?;
        }
    }
    Ok(())
}

fn line([size, default, best, state, shape, kernel]: [&str; 6]) -> String {
    format!("{size:>6}{default:>10}{best:>10}  {state:<11} {shape:<18}  {kernel}")
}

fn object(row: &Row) -> Value {
    let value = |text: &str| {
        text.parse::<u32>()
            .map_or_else(|_| text.into(), Value::from)
    };
    let parameters = row.shape.cells().map(|(name, text)| (name, value(&text)));
    json!({
        "kernel": row.kernel,
        "hash": row.hash,
        "device": row.device,
        "size_log2": row.size_log2,
        "parameters": Value::from_iter(parameters),
        "default_ns": row.default_ns,
        "best_ns": row.best_ns,
        "state": row.state(),
    })
}
