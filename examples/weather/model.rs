//! Dry, compressible flow in a vertical slice, by the method of miniWeather: finite volumes of fourth
//! order, with a Runge–Kutta step of three stages in each direction.
//!
//! The state is each variable's departure from a hydrostatic background, with two ghost cells all round.

use std::f64::consts::PI;

use isotach::prelude::*;

const GRAVITY: f64 = 9.8;
/// Dry air's specific heat at constant pressure, and its gas constant.
const CP: f64 = 1004.0;
const RD: f64 = 287.0;
const SURFACE_PRESSURE: f64 = 1.0e5;
/// The pressure is `C0 * (density * theta).powf(GAMMA)`.
const C0: f64 = 27.562941092972592;
const GAMMA: f64 = 1.400278940027894;
/// The background's potential temperature.
const THETA: f64 = 300.0;
const WIDTH: f64 = 2.0e4;
const HEIGHT: f64 = 1.0e4;
const HYPERVISCOSITY: f64 = 0.05;
const GHOSTS: usize = 2;

const VARIABLES: usize = 4;
const DENSITY: usize = 0;
const MOMENTUM_X: usize = 1;
const MOMENTUM_Z: usize = 2;
const HEAT: usize = 3;

/// The points and weights of Gauss's rule on a cell of unit width.
const QUADRATURE: [[f64; 2]; 3] = [
    [0.11270166537925831, 5.0 / 18.0],
    [0.5, 8.0 / 18.0],
    [0.8872983346207417, 5.0 / 18.0],
];

#[portable]
#[derive(Clone, Copy)]
struct Grid {
    nx: usize,
    nz: usize,
    dx: f64,
    dz: f64,
}

#[derive(Clone, Copy)]
enum Direction {
    X,
    Z,
}

/// The background's density at a height.
#[portable]
fn hydrostatic(z: f64) -> f64 {
    let pressure = SURFACE_PRESSURE * (1.0 - GRAVITY * z / (CP * THETA)).powf(CP / RD);
    (pressure / C0).powf(1.0 / GAMMA) / THETA
}

/// A bubble that is 3 K warmer at its centre, at the pressure of the air around it.
#[kernel]
fn warm_bubble([k, i]: [usize; 2], g: Grid, state: &mut View<f64, 3>) {
    for [up, weight_z] in QUADRATURE {
        for [across, weight_x] in QUADRATURE {
            let (x, z) = ((i as f64 + across) * g.dx, (k as f64 + up) * g.dz);
            let radius = (x - WIDTH / 2.0).hypot(z - 2000.0) / 2000.0;
            if radius <= 1.0 {
                let warmth = 3.0 * (radius * PI / 2.0).cos().powi(2);
                let lightness = hydrostatic(z) * warmth / (THETA + warmth);
                state[[DENSITY, k + GHOSTS, i + GHOSTS]] -= lightness * weight_x * weight_z;
            }
        }
    }
}

/// From four cells in a line, the value at the middle face and the third difference there.
#[portable]
fn reconstruct(s: [f64; 4]) -> (f64, f64) {
    (
        (7.0 * (s[1] + s[2]) - (s[0] + s[3])) * (1.0 / 12.0),
        3.0 * (s[1] - s[2]) + (s[3] - s[0]),
    )
}

#[kernel]
fn flux_x(
    [k, i]: [usize; 2],
    damping: f64,
    background: &[f64],
    state: &View<f64, 3>,
    flux: &mut View<f64, 3>,
) {
    let (mut face, mut third) = ([0.0; VARIABLES], [0.0; VARIABLES]);
    for v in 0..VARIABLES {
        (face[v], third[v]) = reconstruct(std::array::from_fn(|s| state[[v, k + GHOSTS, i + s]]));
    }
    let density = face[DENSITY] + background[k + GHOSTS];
    let heat = face[HEAT] + background[k + GHOSTS] * THETA;
    let (u, pressure) = (face[MOMENTUM_X] / density, C0 * heat.powf(GAMMA));
    flux[[DENSITY, k, i]] = face[MOMENTUM_X] - damping * third[DENSITY];
    flux[[MOMENTUM_X, k, i]] = u * face[MOMENTUM_X] + pressure - damping * third[MOMENTUM_X];
    flux[[MOMENTUM_Z, k, i]] = u * face[MOMENTUM_Z] - damping * third[MOMENTUM_Z];
    flux[[HEAT, k, i]] = u * heat - damping * third[HEAT];
}

/// `background` has the density and the pressure at each face.
#[kernel]
fn flux_z(
    [k, i]: [usize; 2],
    damping: f64,
    background: &[[f64; 2]],
    state: &View<f64, 3>,
    flux: &mut View<f64, 3>,
) {
    let (mut face, mut third) = ([0.0; VARIABLES], [0.0; VARIABLES]);
    for v in 0..VARIABLES {
        (face[v], third[v]) = reconstruct(std::array::from_fn(|s| state[[v, k + s, i + GHOSTS]]));
    }
    // Nothing crosses the ground or the lid.
    if k == 0 || k == background.len() - 1 {
        (face[MOMENTUM_Z], third[DENSITY]) = (0.0, 0.0);
    }
    let density = face[DENSITY] + background[k][0];
    let heat = face[HEAT] + background[k][0] * THETA;
    let (w, pressure) = (
        face[MOMENTUM_Z] / density,
        C0 * heat.powf(GAMMA) - background[k][1],
    );
    flux[[DENSITY, k, i]] = face[MOMENTUM_Z] - damping * third[DENSITY];
    flux[[MOMENTUM_X, k, i]] = w * face[MOMENTUM_X] - damping * third[MOMENTUM_X];
    flux[[MOMENTUM_Z, k, i]] = w * face[MOMENTUM_Z] + pressure - damping * third[MOMENTUM_Z];
    flux[[HEAT, k, i]] = w * heat - damping * third[HEAT];
}

#[kernel]
fn tendency_x([v, k, i]: [usize; 3], g: Grid, flux: &View<f64, 3>, tendency: &mut View<f64, 3>) {
    tendency[[v, k, i]] = (flux[[v, k, i]] - flux[[v, k, i + 1]]) * (1.0 / g.dx);
}

#[kernel]
fn tendency_z(
    [v, k, i]: [usize; 3],
    g: Grid,
    state: &View<f64, 3>,
    flux: &View<f64, 3>,
    tendency: &mut View<f64, 3>,
) {
    tendency[[v, k, i]] = (flux[[v, k, i]] - flux[[v, k + 1, i]]) * (1.0 / g.dz);
    if v == MOMENTUM_Z {
        tendency[[v, k, i]] -= GRAVITY * state[[DENSITY, k + GHOSTS, i + GHOSTS]];
    }
}

#[kernel]
fn predict(
    [v, k, i]: [usize; 3],
    dt: f64,
    state: &View<f64, 3>,
    tendency: &View<f64, 3>,
    stage: &mut View<f64, 3>,
) {
    let cell = [v, k + GHOSTS, i + GHOSTS];
    stage[cell] = state[cell] + dt * tendency[[v, k, i]];
}

#[kernel]
fn advance([v, k, i]: [usize; 3], dt: f64, tendency: &View<f64, 3>, state: &mut View<f64, 3>) {
    state[[v, k + GHOSTS, i + GHOSTS]] += dt * tendency[[v, k, i]];
}

/// The slice is periodic. Each item owns a whole row.
#[kernel]
fn ghosts_x([v, k]: [usize; 2], g: Grid, state: &mut View<f64, 3>) {
    for ghost in 0..GHOSTS {
        state[[v, k + GHOSTS, ghost]] = state[[v, k + GHOSTS, g.nx + ghost]];
        state[[v, k + GHOSTS, g.nx + GHOSTS + ghost]] = state[[v, k + GHOSTS, GHOSTS + ghost]];
    }
}

/// The air slips along the ground and the lid. Each item owns a whole column.
#[kernel]
fn ghosts_z([v, i]: [usize; 2], g: Grid, background: &[f64], state: &mut View<f64, 3>) {
    let top = g.nz + GHOSTS - 1;
    for (ghost, inner) in [(0, GHOSTS), (1, GHOSTS), (top + 1, top), (top + 2, top)] {
        state[[v, ghost, i + GHOSTS]] = match v {
            MOMENTUM_Z => 0.0,
            MOMENTUM_X => state[[v, inner, i + GHOSTS]] / background[inner] * background[ghost],
            _ => state[[v, inner, i + GHOSTS]],
        };
    }
}

#[kernel(reduce = (Sum, Sum, Max))]
fn measure(
    [k, i]: [usize; 2],
    g: Grid,
    background: &[f64],
    state: &View<f64, 3>,
) -> (f64, f64, f64) {
    let at = |v| state[[v, k + GHOSTS, i + GHOSTS]];
    let density = at(DENSITY) + background[k + GHOSTS];
    let pressure = C0 * (at(HEAT) + background[k + GHOSTS] * THETA).powf(GAMMA);
    let kinetic = 0.5 * (at(MOMENTUM_X).powi(2) + at(MOMENTUM_Z).powi(2)) / density;
    let potential = density * GRAVITY * (k as f64 + 0.5) * g.dz;
    let energy = kinetic + potential + pressure / (GAMMA - 1.0);
    (
        density * g.dx * g.dz,
        energy * g.dx * g.dz,
        at(MOMENTUM_Z) / density,
    )
}

/// What a stage needs, apart from the state that it reads.
struct Solver {
    g: Grid,
    /// The background in each row of cells, ghosts included, and at each face between rows.
    cells: Buffer<f64>,
    faces: Buffer<[f64; 2]>,
    flux: Buffer<f64, 3>,
    tendency: Buffer<f64, 3>,
}

impl Solver {
    /// Fills a state's ghost cells, and finds its rate of change from one direction.
    fn differentiate(
        &mut self,
        stream: &Stream,
        state: &mut Buffer<f64, 3>,
        direction: Direction,
        dt: f64,
    ) -> Result<()> {
        let Self {
            g,
            cells,
            faces,
            flux,
            tendency,
        } = self;
        let (damping, all) = (-HYPERVISCOSITY / (16.0 * dt), [VARIABLES, g.nz, g.nx]);
        match direction {
            Direction::X => {
                ghosts_x(stream, [VARIABLES, g.nz], *g, state)?;
                flux_x(stream, [g.nz, g.nx + 1], damping * g.dx, cells, state, flux)?;
                tendency_x(stream, all, *g, flux, tendency)
            }
            Direction::Z => {
                ghosts_z(stream, [VARIABLES, g.nx], *g, cells, state)?;
                flux_z(stream, [g.nz + 1, g.nx], damping * g.dz, faces, state, flux)?;
                tendency_z(stream, all, *g, state, flux, tendency)
            }
        }
    }
}

/// A thermal that rises from rest.
pub struct Weather {
    solver: Solver,
    /// By variable, row and column.
    pub state: Buffer<f64, 3>,
    stage: Buffer<f64, 3>,
    /// The seconds of a step.
    pub dt: f64,
    directions: [Direction; 2],
}

impl Weather {
    /// One that is `nx` cells wide, and half as many high.
    pub fn new(stream: &Stream, nx: usize) -> Result<Self> {
        let nz = nx / 2;
        let (dx, dz) = (WIDTH / nx as f64, HEIGHT / nz as f64);
        let cells = Vec::<f64>::from_iter((0..nz + 2 * GHOSTS).map(|k| {
            let density =
                |[up, weight]: [f64; 2]| weight * hydrostatic((k as f64 - GHOSTS as f64 + up) * dz);
            QUADRATURE.map(density).iter().sum()
        }));
        let faces = (0..=nz).map(|k| hydrostatic(k as f64 * dz));
        let faces = Vec::from_iter(
            faces.map(|density| [density, C0 * Float::powf(density * THETA, GAMMA)]),
        );
        let zeros = |more| stream.zeros_nd([VARIABLES, nz + more, nx + more], Layout::RowMajor);
        let (g, mut state) = (Grid { nx, nz, dx, dz }, zeros(2 * GHOSTS)?);
        warm_bubble(stream, [nz, nx], g, &mut state)?;
        Ok(Self {
            solver: Solver {
                g,
                cells: stream.upload(&cells)?,
                faces: stream.upload(&faces)?,
                flux: zeros(1)?,
                tendency: zeros(0)?,
            },
            state,
            stage: zeros(2 * GHOSTS)?,
            dt: dx.min(dz) / 300.0,
            directions: [Direction::X, Direction::Z],
        })
    }

    /// Queues one step. The two directions take turns to go first.
    pub fn step(&mut self, stream: &Stream) -> Result<()> {
        let Self {
            solver,
            state,
            stage,
            dt,
            directions,
        } = self;
        let (all, dt) = ([VARIABLES, solver.g.nz, solver.g.nx], *dt);
        for direction in *directions {
            solver.differentiate(stream, state, direction, dt / 3.0)?;
            predict(stream, all, dt / 3.0, state, &solver.tendency, stage)?;
            solver.differentiate(stream, stage, direction, dt / 2.0)?;
            predict(stream, all, dt / 2.0, state, &solver.tendency, stage)?;
            solver.differentiate(stream, stage, direction, dt)?;
            advance(stream, all, dt, &solver.tendency, state)?;
        }
        directions.reverse();
        Ok(())
    }

    /// The mass and the energy of a slice one metre deep, and the fastest updraught.
    pub fn measure(&self, stream: &Stream) -> Result<[f64; 3]> {
        let Solver { g, cells, .. } = &self.solver;
        let (mass, energy, updraught) = measure(stream, [g.nz, g.nx], *g, cells, &self.state)?;
        Ok([mass.get()?, energy.get()?, updraught.get()?])
    }
}
