//! Lagrangian hydrodynamics on triangles, with velocities at the nodes and energy in the cells.
//!
//! Each cell pushes on its three corners, and loses the work that it does, so the total energy never
//! changes. A cell writes its own corners' forces, and a node gathers them, so nothing is atomic.

use isotach::prelude::*;

const GAMMA: f64 = 1.4;
const COURANT: f64 = 0.3;

type Vector = [f64; 2];

#[portable]
struct Domain<'a> {
    position: &'a mut [Vector],
    velocity: &'a mut [Vector],
    acceleration: &'a mut [Vector],
    /// Over the latest step.
    mean_velocity: &'a mut [Vector],
    node_mass: &'a [f64],
    /// Each node's corners. Corner `k` of cell `c` has the number `3 * c + k`.
    corners: &'a Segments<u32>,
    /// Each cell's nodes, anticlockwise.
    nodes: &'a [[u32; 3]],
    mass: &'a [f64],
    /// For each unit of mass.
    energy: &'a mut [f64],
    pressure: &'a mut [f64],
    /// On each corner.
    force: &'a mut [Vector],
}

#[portable]
fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// How a triangle's area grows as each corner moves, and that area.
#[portable]
fn geometry(x: [Vector; 3]) -> ([Vector; 3], f64) {
    let normal = |from: Vector, to: Vector| [0.5 * (from[1] - to[1]), 0.5 * (to[0] - from[0])];
    let growth = [normal(x[1], x[2]), normal(x[2], x[0]), normal(x[0], x[1])];
    (
        growth,
        dot(growth[0], [x[0][0] - x[1][0], x[0][1] - x[1][1]]),
    )
}

/// Returns the longest stable step. In place, it can read the nodes' fields, which it never writes.
#[kernel(in_place, reduce = Min)]
fn push_corners(c: usize, d: &mut Domain) -> f64 {
    let nodes = d.nodes[c];
    let (growth, area) = geometry(nodes.map(|node| d.position[node as usize]));
    assert!(area > 0.0, "a cell has turned inside out");
    let (mut expansion, mut steepest) = (0.0, 0.0f64);
    for k in 0..3 {
        expansion += dot(growth[k], d.velocity[nodes[k] as usize]);
        steepest = steepest.max(dot(growth[k], growth[k]));
    }
    let (density, half_side) = (d.mass[c] / area, steepest.sqrt());
    let sound = (GAMMA * (GAMMA - 1.0) * d.energy[c]).sqrt();
    // Artificial viscosity spreads a shock over a few cells.
    let jump = (-expansion / half_side).max(0.0);
    let viscosity = density * jump * (jump + 0.3 * sound);
    d.pressure[c] = (GAMMA - 1.0) * density * d.energy[c];
    let stress = d.pressure[c] + viscosity;
    for (k, [x, y]) in growth.into_iter().enumerate() {
        d.force[3 * c + k] = [stress * x, stress * y];
    }
    COURANT * area / (half_side * (sound + 2.0 * jump))
}

#[kernel(in_place)]
fn gather_forces(node: usize, d: &mut Domain) {
    let mut total = [0.0; 2];
    for &corner in &d.corners[node] {
        let force = d.force[corner as usize];
        total = [total[0] + force[0], total[1] + force[1]];
    }
    d.acceleration[node] = [total[0] / d.node_mass[node], total[1] / d.node_mass[node]];
}

/// It is launched over the list of the nodes on the walls across one axis.
#[kernel]
fn hold(node: usize, axis: usize, d: &mut Domain) {
    d.acceleration[node][axis] = 0.0;
}

#[kernel]
fn move_nodes(node: usize, dt: f64, d: &mut Domain) {
    for axis in 0..2 {
        let change = dt * d.acceleration[node][axis];
        d.mean_velocity[node][axis] = d.velocity[node][axis] + 0.5 * change;
        d.velocity[node][axis] += change;
        d.position[node][axis] += dt * d.velocity[node][axis];
    }
}

#[kernel(in_place)]
fn do_work(c: usize, dt: f64, d: &mut Domain) {
    let mut power = 0.0;
    for k in 0..3 {
        power += dot(d.force[3 * c + k], d.mean_velocity[d.nodes[c][k] as usize]);
    }
    d.energy[c] -= dt * power / d.mass[c];
}

/// Sod's shock tube, which is one unit long.
pub struct Tube {
    pub position: Buffer<Vector>,
    pub velocity: Buffer<Vector>,
    acceleration: Buffer<Vector>,
    mean_velocity: Buffer<Vector>,
    pub node_mass: Buffer<f64>,
    corners: Buffer<u32>,
    corner_starts: Buffer<u32>,
    nodes: Buffer<[u32; 3]>,
    pub mass: Buffer<f64>,
    pub energy: Buffer<f64>,
    pub pressure: Buffer<f64>,
    force: Buffer<Vector>,
    walls: [Indices; 2],
}

/// The nodes and the cells of `rows` by `columns` squares, each cut along one of its diagonals. All nodes
/// but those on the walls and on the diaphragm are moved a little.
fn mesh(rows: usize, columns: usize) -> (Vec<Vector>, Vec<[u32; 3]>) {
    let (mut position, mut nodes) = (Vec::new(), Vec::new());
    for (i, j) in (0..=rows).flat_map(|i| (0..=columns).map(move |j| (i, j))) {
        let (node, width) = (position.len(), columns + 1);
        let wobble = |prime: usize| (node * node % prime) as f64 / prime as f64 - 0.5;
        let x = j as f64
            + if j % (columns / 2) == 0 {
                0.0
            } else {
                0.2 * wobble(101)
            };
        let y = i as f64
            + if i % rows == 0 {
                0.0
            } else {
                0.2 * wobble(103)
            };
        position.push([x / columns as f64, y / columns as f64]);
        let [a, b, c, d] = [node, node + 1, node + width + 1, node + width].map(|it| it as u32);
        if i < rows && j < columns {
            nodes.extend(if wobble(107) < 0.0 {
                [[a, b, c], [a, c, d]]
            } else {
                [[a, b, d], [b, c, d]]
            });
        }
    }
    (position, nodes)
}

impl Tube {
    /// One of so many squares, with an even number of columns. Square `s` is cells `2 * s` and `2 * s + 1`.
    pub fn new(stream: &Stream, rows: usize, columns: usize) -> Result<Self> {
        let (position, nodes) = mesh(rows, columns);
        let (mut mass, mut energy, mut node_mass) =
            (Vec::new(), Vec::new(), vec![0.0; position.len()]);
        let mut corners = vec![Vec::new(); position.len()];
        for (c, cell) in nodes.iter().enumerate() {
            let (density, pressure) = if c / 2 % columns < columns / 2 {
                (1.0, 1.0)
            } else {
                (0.125, 0.1)
            };
            mass.push(density * geometry(cell.map(|node| position[node as usize])).1);
            energy.push(pressure / ((GAMMA - 1.0) * density));
            for (k, &node) in cell.iter().enumerate() {
                node_mass[node as usize] += mass[c] / 3.0;
                corners[node as usize].push((3 * c + k) as u32);
            }
        }
        let mut starts = vec![0];
        starts.extend(corners.iter().scan(0, |end, own| {
            *end += own.len() as u32;
            Some(*end)
        }));
        let wall = |is_on: &dyn Fn(&usize) -> bool| {
            stream.indices(&Vec::from_iter((0..position.len()).filter(is_on)))
        };
        Ok(Self {
            walls: [
                wall(&|node| (node % (columns + 1)).is_multiple_of(columns))?,
                wall(&|node| (node / (columns + 1)).is_multiple_of(rows))?,
            ],
            position: stream.upload(&position)?,
            velocity: stream.zeros(position.len())?,
            acceleration: stream.zeros(position.len())?,
            mean_velocity: stream.zeros(position.len())?,
            node_mass: stream.upload(&node_mass)?,
            corners: stream.upload(&corners.concat())?,
            corner_starts: stream.upload(&starts)?,
            nodes: stream.upload(&nodes)?,
            mass: stream.upload(&mass)?,
            energy: stream.upload(&energy)?,
            pressure: stream.zeros(nodes.len())?,
            force: stream.zeros(3 * nodes.len())?,
        })
    }

    /// Queues some steps. The length of each stays on the device, so the host does not wait for it.
    pub fn run(&mut self, stream: &Stream, steps: usize) -> Result<()> {
        let (nodes, cells) = (self.position.len(), self.nodes.len());
        let corners = self.corners.segments(&self.corner_starts)?;
        let mut d = Domain::bind(
            &mut self.position,
            &mut self.velocity,
            &mut self.acceleration,
            &mut self.mean_velocity,
            &self.node_mass,
            &corners,
            &self.nodes,
            &self.mass,
            &mut self.energy,
            &mut self.pressure,
            &mut self.force,
        );
        for _ in 0..steps {
            let dt = push_corners(stream, cells, &mut d)?;
            gather_forces(stream, nodes, &mut d)?;
            for (axis, wall) in self.walls.iter().enumerate() {
                hold(stream, wall, axis, &mut d)?;
            }
            move_nodes(stream, nodes, &dt, &mut d)?;
            do_work(stream, cells, &dt, &mut d)?;
        }
        Ok(())
    }
}
