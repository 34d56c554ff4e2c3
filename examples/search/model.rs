//! Breadth-first search, a level at a time.
//!
//! The length of each frontier is a value on the device, which is the range of the next launch. So the
//! host queues several levels before it looks at one.

use isotach::prelude::*;
use isotach_kernels::compact::compact;

/// The distance of a vertex that has not been reached.
pub const FAR: u32 = u32::MAX;
/// The levels between two looks at the frontier. A level after the last finds nothing.
const LEVELS_AT_ONCE: u32 = 4;

#[kernel]
fn start(v: usize, source: u32, vertices: &mut [u32], distance: &mut [u32]) {
    vertices[v] = v as u32;
    distance[v] = if v as u32 == source { 0 } else { FAR };
}

/// Many edges may lead to one vertex, and the least distance wins in any order.
#[kernel]
fn expand(k: usize, level: u32, frontier: &[u32], edges: &Segments<u32>, distance: &[Atomic<u32>]) {
    for &target in &edges[frontier[k] as usize] {
        distance[target as usize].fetch_min(level);
    }
}

#[kernel]
fn mark(v: usize, level: u32, distance: &[u32], is_new: &mut [bool]) {
    is_new[v] = distance[v] == level;
}

/// A directed graph with 2 to 14 edges from each vertex to random others: where each vertex's edges
/// start, and their targets.
pub fn random_graph(vertices: usize) -> (Vec<u32>, Vec<u32>) {
    let (mut starts, mut targets, mut state) = (vec![0], Vec::new(), 1u64);
    let mut below = |limit: usize| {
        state = (state.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        ((state >> 33) % limit as u64) as u32
    };
    for _ in 0..vertices {
        let degree = 2 + below(13);
        targets.extend((0..degree).map(|_| below(vertices)));
        starts.push(targets.len() as u32);
    }
    (starts, targets)
}

/// The buffers of a search.
pub struct Search {
    pub distance: Buffer<u32>,
    vertices: Buffer<u32>,
    frontier: Buffer<u32>,
    is_new: Buffer<bool>,
}

impl Search {
    /// One for a graph with so many vertices.
    pub fn new(stream: &Stream, vertices: usize) -> Result<Self> {
        Ok(Self {
            distance: stream.zeros(vertices)?,
            vertices: stream.zeros(vertices)?,
            frontier: stream.zeros(vertices)?,
            is_new: stream.zeros(vertices)?,
        })
    }

    /// Finds each vertex's distance from a source.
    pub fn run(
        &mut self,
        stream: &Stream,
        edges: &isotach::Segmented<impl Input<u32>>,
        source: u32,
    ) -> Result<()> {
        let Self {
            distance,
            vertices,
            frontier,
            is_new,
        } = self;
        start(stream, edges.len(), source, vertices, distance)?;
        stream.fill(&mut frontier.slice_mut(..1)?, source)?;
        let mut count = stream.value(1usize)?;
        for level in 1.. {
            expand(stream, &count, level, frontier, edges, distance)?;
            mark(stream, edges.len(), level, distance, is_new)?;
            count = compact(stream, vertices, is_new, frontier)?;
            if level % LEVELS_AT_ONCE == 0 && count.get()? == 0 {
                break;
            }
        }
        Ok(())
    }
}
