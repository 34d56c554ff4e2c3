//! Finds the distances from one vertex of a random graph.
//!
//! Shows a launch whose range is counted on the device, and a graph's edges as rows of different lengths.

#[path = "../check.rs"]
mod check;
mod model;

use std::collections::VecDeque;

use check::{Outcome, check};
use isotach::prelude::*;
use model::{FAR, Search, random_graph};

const VERTICES: usize = 200_000;
const SOURCE: u32 = 17;

/// The same search with a plain queue.
fn on_the_host(starts: &[u32], targets: &[u32]) -> Vec<u32> {
    let (mut distance, mut queue) = (vec![FAR; VERTICES], VecDeque::from([SOURCE as usize]));
    distance[SOURCE as usize] = 0;
    while let Some(v) = queue.pop_front() {
        for &target in &targets[starts[v] as usize..starts[v + 1] as usize] {
            if distance[target as usize] == FAR {
                distance[target as usize] = distance[v] + 1;
                queue.push_back(target as usize);
            }
        }
    }
    distance
}

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let (starts, targets) = random_graph(VERTICES);
    let (edges, mut search) = (stream.upload(&targets)?, Search::new(&stream, VERTICES)?);
    search.run(&stream, &edges.segments(&starts)?, SOURCE)?;

    let (found, expected) = (search.distance.to_vec()?, on_the_host(&starts, &targets));
    let reached = || found.iter().filter(|&&distance| distance != FAR);
    println!(
        "reached {} of {VERTICES} vertices, in {} levels",
        reached().count(),
        reached().max().unwrap_or(&0)
    );
    let wrong = found.iter().zip(&expected).filter(|(a, b)| a != b).count();
    check("wrong distances", wrong as f64, 0.0, 0.0)
}
