//! What a kernel's arguments can be: structs, values, views, layouts, parts and tiles.

use isotach::ErrorKind;
use isotach::prelude::*;

use crate::ranges::{add, add_place};
use crate::rig::{Check, Rig, list};

cases![
    structs_and_enums_in_buffers,
    a_struct_of_slices,
    parts_of_a_buffer,
    parts_of_a_grid,
    free_axes_and_mixed_layouts,
    ragged_tiles_are_clipped,
];

#[portable]
#[derive(Clone, Copy, PartialEq)]
enum Charge {
    Positive = 1,
    Negative,
}

#[portable]
#[derive(Clone, Copy, PartialEq)]
struct Particle {
    moved: bool,
    place: [f32; 2],
    charge: Charge,
    hits: u16,
}

#[portable]
impl Particle {
    fn drift(&mut self, by: f32) {
        self.place[1] += by;
        self.moved = true;
    }
}

#[kernel]
fn push(i: usize, probe: &Particle, particles: &mut [Particle]) {
    if particles[i].charge == probe.charge {
        particles[i].drift(probe.place[0]);
    } else if i.is_multiple_of(2) {
        particles[i].hits += probe.hits;
    }
}

fn structs_and_enums_in_buffers(rig: &Rig) -> Check {
    let particle = |k: usize| Particle {
        moved: false,
        place: [0.5, k as f32],
        charge: [Charge::Positive, Charge::Negative][k % 3 / 2],
        hits: k as u16,
    };
    let mut particles = rig.stream.upload(&list(100, particle))?;
    push(&rig.stream, 100, particle(5), &mut particles)?;
    push(
        &rig.stream,
        100,
        &rig.stream.value(particle(5))?,
        &mut particles,
    )?;
    let fields = |p: Particle| (p.moved, p.place, p.charge as u8, p.hits);
    let wanted = list(100, |k| match (k % 3, k % 2) {
        (2, _) => (true, [0.5, k as f32 + 1.0], 2, k as u16),
        (_, odd) => (false, [0.5, k as f32], 1, (k + 10 * (1 - odd)) as u16),
    });
    rig.expect(
        "particles",
        particles.to_vec()?.into_iter().map(fields).collect(),
        wanted,
    )?;
    let blank = rig.stream.zeros::<Particle>(1)?.to_vec()?[0];
    rig.expect("a new element", fields(blank), (false, [0.0; 2], 1, 0))
}

#[portable]
struct Graph<'a> {
    starts: &'a [u32],
    targets: &'a [u32],
    weight: u32,
    arrivals: &'a [Atomic<u32>],
}

#[portable]
impl Graph<'_> {
    fn neighbours(&self, node: usize) -> &[u32] {
        &self.targets[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}

#[kernel]
fn visit(i: usize, graph: Graph, sums: &mut [u32]) {
    for &target in graph.neighbours(i) {
        sums[i] += target;
        graph.arrivals[target as usize].fetch_add(graph.weight);
    }
}

fn a_struct_of_slices(rig: &Rig) -> Check {
    let lists = list(90, |node| list(node % 5, |k| ((node + 3 * k) % 8) as u32));
    let starts = list(91, |node| lists[..node].concat().len() as u32);
    let (targets, mut arrivals, mut sums) = (
        rig.stream.upload(&lists.concat())?,
        rig.stream.zeros(8)?,
        vec![0; 90],
    );
    visit(
        &rig.stream,
        90,
        Graph::bind(&starts, &targets, 2, &mut arrivals),
        &mut sums,
    )?;
    rig.expect("sums", sums, list(90, |node| lists[node].iter().sum()))?;
    let count = |node| {
        lists
            .concat()
            .iter()
            .filter(|&&target| target == node as u32)
            .count()
    };
    rig.expect(
        "arrivals",
        arrivals.to_vec()?,
        list(8, |node| 2 * count(node) as u32),
    )
}

#[kernel]
pub fn accumulate(i: usize, x: &[u32], y: &mut [u32]) {
    y[i] += x[i];
}

fn parts_of_a_buffer(rig: &Rig) -> Check {
    let stream = &rig.stream;
    let mut y = stream.upload(&list(200, |k| k as u32))?;
    add(stream, 70, 1000, &mut y.slice_mut(3..73)?)?;
    let (low, mut high) = y.split_at_mut(101)?;
    accumulate(stream, 99, &low.slice(2..)?, &mut high)?;
    let first = |k: usize| k as u32 + 1000 * (3..73).contains(&k) as u32;
    rig.expect(
        "y",
        y.to_vec()?,
        list(200, |k| first(k) + if k > 100 { first(k - 99) } else { 0 }),
    )?;
    let launch = add(stream, 71, 1, &mut y.slice_mut(3..73)?);
    rig.expect_error(launch, ErrorKind::OutOfRange, &["index 70", "length 70"])
}

fn parts_of_a_grid(rig: &Rig) -> Check {
    let mut y = rig.stream.zeros(9 * 50)?;
    let mut grid = y.reshape_mut([9, 50])?;
    add_place(
        &rig.stream,
        [5, 41],
        100,
        1,
        &mut grid.slice_mut([2..7, 4..45])?,
    )?;
    let wanted = list(9 * 50, |p| match (p / 50, p % 50) {
        (i @ 2..7, j @ 4..45) => (1 + 100 * (i - 2) + j - 4) as u32,
        _ => 0,
    });
    rig.expect("y", grid.to_vec()?, wanted)?;
    // The element is inside the buffer, and outside its axis.
    let launch = add_place(
        &rig.stream,
        [5, 42],
        0,
        0,
        &mut grid.slice_mut([2..7, 4..45])?,
    );
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["at item [0, 41]:", "axis 1", "length 41"],
    )
}

#[kernel]
fn gradient([i, j]: [usize; 2], u: &View<i32, 2>, g: &mut View<i32, 3>) {
    let [rows, columns] = u.shape();
    g[[0, i, j]] = u[[(i + 1) % rows, j]] - u[[i, j]];
    g[[1, i, j]] = if j + 1 < columns {
        u[[i, j + 1]] - u[[i, j]]
    } else {
        g[[0, i, j]]
    };
}

fn free_axes_and_mixed_layouts(rig: &Rig) -> Check {
    let (stream, [rows, columns]) = (&rig.stream, [37, 45]);
    let at = |i: usize, j: usize| (i * i * 3 + i * j + j % 7) as i32;
    let wanted = list(2 * rows * columns, |p| {
        match (p / columns % rows, p % columns) {
            (i, j) if p < rows * columns || j + 1 == columns => at((i + 1) % rows, j) - at(i, j),
            (i, j) => at(i, j + 1) - at(i, j),
        }
    });
    let by_columns = list(rows * columns, |p| at(p % rows, p / rows));
    let source = stream.upload_nd(&by_columns, [rows, columns], Layout::ColumnMajor)?;
    let layouts = [Layout::RowMajor, Layout::ColumnMajor];
    for (from, to) in crate::probe::pairs(&layouts) {
        let mut u = stream.zeros_nd([rows, columns], from)?;
        let mut g = stream.zeros_nd([2, rows, columns], to)?;
        let mut result = stream.zeros_nd(g.shape(), Layout::RowMajor)?;
        stream.copy(&source, &mut u)?;
        gradient(stream, [rows, columns], &u, &mut g)?;
        stream.copy(&g, &mut result)?;
        rig.expect(
            format_args!("from {from:?} to {to:?}, g"),
            result.to_vec()?,
            wanted.clone(),
        )?;
    }
    Ok(())
}

fn ragged_tiles_are_clipped(rig: &Rig) -> Check {
    let (stream, mut y) = (&rig.stream, rig.stream.zeros(150)?);
    add_place(stream, [3, 40], 40, 1, &mut y.tiles_mut([40])?)?;
    add_place(stream, [3..4, 0..30], 40, 1, &mut y.tiles_mut([40])?)?;
    rig.expect("y", y.to_vec()?, list(150, |k| k as u32 + 1))?;
    let launch = add_place(stream, [4, 40], 0, 0, &mut y.tiles_mut([40])?);
    rig.expect_error(
        launch,
        ErrorKind::OutOfRange,
        &["at item [3, 30]:", "length 30"],
    )
}
