//! Times the model of the example `search`. `search.cpp` is its twin in OpenMP.

#[allow(dead_code)]
mod harness;
#[allow(dead_code)]
#[path = "../../examples/search/model.rs"]
mod model;

use harness::{Timer, checksum};
use isotach::prelude::*;

fn search(stream: &Stream, timer: &mut Timer) -> Result<(String, f64)> {
    let vertices = 1 << 20;
    let (starts, targets) = model::random_graph(vertices);
    let (targets, mut search) = (
        stream.upload(&targets)?,
        model::Search::new(stream, vertices)?,
    );
    let edges = targets.segments(&starts)?;
    timer.run(stream, || search.run(stream, &edges, 17))?;
    let distance = search.distance.to_vec()?;
    Ok((
        vertices.to_string(),
        checksum(distance.into_iter().map(|it| it as i32)),
    ))
}

fn main() -> Result<()> {
    harness::run(&[("search", search)])
}
