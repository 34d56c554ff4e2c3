// The OpenMP twin of `hydro.rs`: the same step, mesh and output.
//
//     g++ -O3 -march=native -fopenmp hydro.cpp

#include <cstdlib>

#include "harness.hpp"

constexpr double GAMMA = 1.4, COURANT = 0.3;

using Vector = std::array<double, 2>;
using Triangle = std::array<uint32_t, 3>;

static inline double dot(Vector a, Vector b) { return a[0] * b[0] + a[1] * b[1]; }

// Sets how a triangle's area grows as each corner moves, and returns that area.
static inline double geometry(const Vector *position, Triangle nodes, Vector growth[3]) {
    Vector a = position[nodes[0]], b = position[nodes[1]], c = position[nodes[2]];
    auto normal = [](Vector from, Vector to) { return Vector{0.5 * (from[1] - to[1]), 0.5 * (to[0] - from[0])}; };
    growth[0] = normal(b, c), growth[1] = normal(c, a), growth[2] = normal(a, b);
    return dot(growth[0], {a[0] - b[0], a[1] - b[1]});
}

KERNEL double push_corners(long cells, In<Triangle> nodes, In<Vector> position, In<Vector> velocity, In<double> mass,
                           In<double> energy, Out<double> pressure, Out<Vector> force) {
    double dt = 1e300;
#pragma omp parallel for reduction(min : dt)
    for (long c = 0; c < cells; c++) {
        Vector growth[3];
        double area = geometry(position, nodes[c], growth), expansion = 0, steepest = 0;
        for (int k = 0; k < 3; k++) {
            expansion += dot(growth[k], velocity[nodes[c][k]]);
            steepest = std::max(steepest, dot(growth[k], growth[k]));
        }
        double density = mass[c] / area, half_side = sqrt(steepest), sound = sqrt(GAMMA * (GAMMA - 1) * energy[c]);
        double jump = std::max(-expansion / half_side, 0.0);
        pressure[c] = (GAMMA - 1) * density * energy[c];
        double stress = pressure[c] + density * jump * (jump + 0.3 * sound);
        for (int k = 0; k < 3; k++) force[3 * c + k] = {stress * growth[k][0], stress * growth[k][1]};
        dt = std::min(dt, COURANT * area / (half_side * (sound + 2 * jump)));
    }
    // A cell that has turned inside out has a negative area.
    if (dt <= 0) std::abort();
    return dt;
}

KERNEL void gather_forces(long nodes, In<uint32_t> starts, In<uint32_t> corners, In<Vector> force, In<double> mass,
                          Out<Vector> acceleration) {
#pragma omp parallel for
    for (long node = 0; node < nodes; node++) {
        Vector total{};
        for (uint32_t k = starts[node]; k < starts[node + 1]; k++)
            total = {total[0] + force[corners[k]][0], total[1] + force[corners[k]][1]};
        acceleration[node] = {total[0] / mass[node], total[1] / mass[node]};
    }
}

KERNEL void move_nodes(long nodes, double dt, In<Vector> acceleration, Out<Vector> mean_velocity, Out<Vector> velocity,
                       Out<Vector> position) {
#pragma omp parallel for simd
    for (long node = 0; node < nodes; node++)
        for (int axis = 0; axis < 2; axis++) {
            double change = dt * acceleration[node][axis];
            mean_velocity[node][axis] = velocity[node][axis] + 0.5 * change;
            velocity[node][axis] += change;
            position[node][axis] += dt * velocity[node][axis];
        }
}

KERNEL void do_work(long cells, double dt, In<Triangle> nodes, In<Vector> force, In<Vector> mean_velocity,
                    In<double> mass, Out<double> energy) {
#pragma omp parallel for
    for (long c = 0; c < cells; c++) {
        double power = 0;
        for (int k = 0; k < 3; k++) power += dot(force[3 * c + k], mean_velocity[nodes[c][k]]);
        energy[c] -= dt * power / mass[c];
    }
}

struct Tube {
    vector<Vector> position, velocity, acceleration, mean_velocity, force;
    vector<double> node_mass, mass, energy, pressure;
    vector<uint32_t> corners, corner_starts{0}, walls[2];
    vector<Triangle> nodes;

    Tube(uint32_t rows, uint32_t columns) {
        make_mesh(rows, columns);
        vector<vector<uint32_t>> lists(position.size());
        node_mass.resize(position.size());
        for (uint32_t c = 0; c < nodes.size(); c++) {
            bool is_dense = c / 2 % columns < columns / 2;
            Vector growth[3];
            mass.push_back((is_dense ? 1 : 0.125) * geometry(position.data(), nodes[c], growth));
            energy.push_back((is_dense ? 1 : 0.1 / 0.125) / (GAMMA - 1));
            for (uint32_t k = 0; k < 3; k++) {
                node_mass[nodes[c][k]] += mass[c] / 3;
                lists[nodes[c][k]].push_back(3 * c + k);
            }
        }
        for (auto &own : lists) {
            corners.insert(corners.end(), own.begin(), own.end());
            corner_starts.push_back(corners.size());
        }
        velocity = acceleration = mean_velocity = vector<Vector>(position.size());
        pressure.resize(nodes.size()), force.resize(3 * nodes.size());
    }

    void make_mesh(uint32_t rows, uint32_t columns) {
        for (uint32_t i = 0; i <= rows; i++)
            for (uint32_t j = 0; j <= columns; j++) {
                const uint32_t a = position.size(), b = a + 1, d = b + columns, c = d + 1;
                auto wobble = [&](uint64_t prime) { return double(uint64_t(a) * a % prime) / prime - 0.5; };
                double x = j + (j % (columns / 2) ? 0.2 * wobble(101) : 0), y = i + (i % rows ? 0.2 * wobble(103) : 0);
                position.push_back({x / columns, y / columns});
                if (j % columns == 0) walls[0].push_back(a);
                if (i % rows == 0) walls[1].push_back(a);
                if (i == rows || j == columns) continue;
                if (wobble(107) < 0) nodes.insert(nodes.end(), {{a, b, c}, {a, c, d}});
                else nodes.insert(nodes.end(), {{a, b, d}, {b, c, d}});
            }
    }

    void step() {
        const long count = position.size(), cells = nodes.size();
        double dt = push_corners(cells, nodes.data(), position.data(), velocity.data(), mass.data(), energy.data(),
                                 pressure.data(), force.data());
        gather_forces(count, corner_starts.data(), corners.data(), force.data(), node_mass.data(), acceleration.data());
        // These lists are too short to share among threads.
        for (int axis = 0; axis < 2; axis++)
            for (uint32_t node : walls[axis]) acceleration[node][axis] = 0;
        move_nodes(count, dt, acceleration.data(), mean_velocity.data(), velocity.data(), position.data());
        do_work(cells, dt, nodes.data(), force.data(), mean_velocity.data(), mass.data(), energy.data());
    }
};

static Outcome hydro(Timer &timer) {
    const int steps = 10, rows = 128, columns = 512;
    Tube tube(rows, columns);
    timer.run([&] {
        for (int k = 0; k < steps; k++) tube.step();
    });
    return {shape({steps, rows, columns}), checksum(tube.energy) + checksum(tube.velocity)};
}

int main(int argc, char **argv) { run({{"hydro", hydro}}, argc, argv); }
