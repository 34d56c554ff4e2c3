// The OpenMP twin of `varied.rs`: the same loops, data and output.
//
//     g++ -O3 -march=native -fopenmp varied.cpp

#include "harness.hpp"

using std::array;
using Triple = array<double, 3>;

template <class T> KERNEL void copy_all(int n, In<T> from, Out<T> to) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) to[i] = from[i];
}

struct Vec3 {
    float x, y, z;
    Vec3 operator+(Vec3 o) const { return {x + o.x, y + o.y, z + o.z}; }
    Vec3 operator-(Vec3 o) const { return {x - o.x, y - o.y, z - o.z}; }
    Vec3 operator*(float s) const { return {x * s, y * s, z * s}; }
    float dot(Vec3 o) const { return x * o.x + y * o.y + z * o.z; }
    Vec3 cross(Vec3 o) const { return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x}; }
};

static Vec3 random_vec3(int seed, int i) {
    auto at = [&](int d) { return float(noise(seed, 3 * i + d) - 0.5); };
    return {at(0), at(1), at(2)};
}

static vector<Triple> triples(int seed, int n, double scale, double shift) {
    vector<Triple> values(n);
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 3; d++) values[i][d] = scale * noise(seed, 3 * i + d) + shift;
    return values;
}

// 1. Streaming through several arrays, with offsets.

static inline double minmod(double a, double b) { return a * b <= 0 ? 0 : std::abs(a) < std::abs(b) ? a : b; }

KERNEL void limited_flux(int n, In<double> q, In<double> velocity, In<double> area, Out<double> flux) {
#pragma omp parallel for simd
    for (int i = 2; i < n - 1; i++) {
        double left = q[i - 1] + 0.5 * minmod(q[i - 1] - q[i - 2], q[i] - q[i - 1]);
        double right = q[i] - 0.5 * minmod(q[i] - q[i - 1], q[i + 1] - q[i]);
        double v = 0.5 * (velocity[i - 1] + velocity[i]);
        flux[i] = area[i] * v * (v > 0 ? left : right);
    }
}

static Outcome muscl(Timer &timer) {
    int n = 183001;
    vector<double> q = random(1, n, 1, 2), velocity = random(2, n, -1, 1), area = random(3, n, 0.5, 1.5), flux(n);
    timer.run([&] { limited_flux(n, q.data(), velocity.data(), area.data(), flux.data()); });
    return {shape({n}), checksum(flux)};
}

KERNEL void mix(int n, int delay, int gain, In<int16_t> voice, In<int16_t> music, Out<int16_t> out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        int sample = voice[i] + music[i] / 2;
        if (i >= delay) sample += (gain * voice[i - delay]) >> 8;
        out[i] = sample < -32768 ? -32768 : sample > 32767 ? 32767 : sample;
    }
}

static Outcome echo(Timer &timer) {
    int n = 749700;
    vector<int16_t> voice(n), music(n), out(n);
    for (int i = 0; i < n; i++) voice[i] = pick(1, i, 50000) - 25000, music[i] = pick(2, i, 50000) - 25000;
    timer.run([&] { mix(n, 11025, 150, voice.data(), music.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

// 2. A stencil in three dimensions.

constexpr float SECOND_DERIVATIVE[5] = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};

KERNEL void propagate(int nz, int ny, int nx, In<float> speed, In<float> p, Out<float> old) {
#pragma omp parallel for collapse(2)
    for (int z = 4; z < nz - 4; z++)
        for (int y = 4; y < ny - 4; y++)
#pragma omp simd
            for (int x = 4; x < nx - 4; x++) {
                int at = (z * ny + y) * nx + x;
                float laplacian = 3 * SECOND_DERIVATIVE[0] * p[at];
                for (int r = 1; r <= 4; r++)
                    laplacian += SECOND_DERIVATIVE[r] * (p[at + r] + p[at - r] + p[at + r * nx] + p[at - r * nx] +
                                                         p[at + r * nx * ny] + p[at - r * nx * ny]);
                old[at] = 2 * p[at] - old[at] + speed[at] * speed[at] * laplacian;
            }
}

static Outcome seismic(Timer &timer) {
    int nz = 59, ny = 75, nx = 109, n = nz * ny * nx;
    auto speed = singles(1, n, 0.1, 0.4), p = singles(2, n, -1, 1), old = singles(3, n, -1, 1);
    timer.run([&] { propagate(nz, ny, nx, speed.data(), p.data(), old.data()); });
    return {shape({nz, ny, nx}), checksum(old)};
}

KERNEL void eddy_viscosity(int ni, int nj, int nk, double hi, double hj, double hk, double length, In<double> u,
                           Out<double> nu) {
#pragma omp parallel for collapse(2)
    for (int i = 1; i < ni - 1; i++)
        for (int j = 1; j < nj - 1; j++)
            for (int k = 1; k < nk - 1; k++) {
                double gradient[3][3], strain = 0;
                for (int c = 0; c < 3; c++) {
                    int at = ((c * ni + i) * nj + j) * nk + k;
                    gradient[c][0] = (u[at + nj * nk] - u[at - nj * nk]) / (2 * hi);
                    gradient[c][1] = (u[at + nk] - u[at - nk]) / (2 * hj);
                    gradient[c][2] = (u[at + 1] - u[at - 1]) / (2 * hk);
                }
                for (int a = 0; a < 3; a++)
                    for (int b = 0; b < 3; b++) {
                        double s = 0.5 * (gradient[a][b] + gradient[b][a]);
                        strain += s * s;
                    }
                nu[(i * nj + j) * nk + k] = length * length * std::sqrt(2 * strain);
            }
}

static Outcome smagorinsky(Timer &timer) {
    int ni = 66, nj = 50, nk = 35;
    vector<double> u = random(1, 3 * ni * nj * nk, -1, 1), nu(ni * nj * nk);
    timer.run([&] { eddy_viscosity(ni, nj, nk, 0.1, 0.2, 0.05, 0.017, u.data(), nu.data()); });
    return {shape({ni, nj, nk}), checksum(nu)};
}

// 3. A periodic stencil.

static inline float periodic_laplacian(const float *a, int rows, int cols, int i, int j) {
    int up = i == 0 ? rows - 1 : i - 1, down = i == rows - 1 ? 0 : i + 1;
    int left = j == 0 ? cols - 1 : j - 1, right = j == cols - 1 ? 0 : j + 1;
    return a[up * cols + j] + a[down * cols + j] + a[i * cols + left] + a[i * cols + right] - 4 * a[i * cols + j];
}

KERNEL void react(int rows, int cols, float feed, float kill, In<float> u, In<float> v, Out<float> next_u,
                  Out<float> next_v) {
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++) {
            float a = u[i * cols + j], b = v[i * cols + j];
            next_u[i * cols + j] = a + 0.16f * periodic_laplacian(u, rows, cols, i, j) - a * b * b + feed * (1 - a);
            next_v[i * cols + j] = b + 0.08f * periodic_laplacian(v, rows, cols, i, j) + a * b * b - (feed + kill) * b;
        }
}

static Outcome gray_scott(Timer &timer) {
    int rows = 430, cols = 570;
    auto field = [&](int seed) { return singles(seed, rows * cols, 0, 1); };
    auto u = field(1), v = field(2), next_u = field(3), next_v = field(4);
    timer.run([&] { react(rows, cols, 0.035f, 0.065f, u.data(), v.data(), next_u.data(), next_v.data()); });
    return {shape({rows, cols}), checksum(next_u) + checksum(next_v)};
}

KERNEL int64_t bond_energy(int side, In<int8_t> spins) {
    int64_t energy = 0;
#pragma omp parallel for collapse(2) reduction(+ : energy)
    for (int x = 0; x < side; x++)
        for (int y = 0; y < side; y++)
            for (int z = 0; z < side; z++) {
                auto wrap = [=](int c) { return (c + side) % side; };
                auto spin = [=](int x, int y, int z) { return spins[(wrap(x) * side + wrap(y)) * side + wrap(z)]; };
                int field = spin(x - 1, y, z) + spin(x + 1, y, z) + spin(x, y - 1, z) + spin(x, y + 1, z) +
                            spin(x, y, z - 1) + spin(x, y, z + 1);
                energy += -spin(x, y, z) * field;
            }
    return energy;
}

static Outcome ising(Timer &timer) {
    int n = 54;
    vector<int8_t> spins(n * n * n);
    for (int i = 0; i < n * n * n; i++) spins[i] = noise(1, i) < 0.7 ? 1 : -1;
    int64_t energy = 0;
    timer.run([&] { energy = bond_energy(n, spins.data()); });
    return {shape({n, n, n}), checksum(vector<double>{double(energy)})};
}

// 4. Reading down columns.

KERNEL void weigh_water(int ny, int nx, In<double> dz, In<int> wet_levels, In<double> density, Out<double> pressure) {
#pragma omp parallel for
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            double above = 0;
            for (int k = 0; k < wet_levels[j * nx + i]; k++) {
                double weight = 9.81 * density[(k * ny + j) * nx + i] * dz[k];
                pressure[(k * ny + j) * nx + i] = above + 0.5 * weight;
                above += weight;
            }
        }
}

static Outcome hydrostatic(Timer &timer) {
    int nz = 42, ny = 73, nx = 145;
    vector<int> levels(ny * nx);
    for (int c = 0; c < ny * nx; c++) levels[c] = std::clamp(c % nx / 2 + pick(2, c, 5) - 8, 0, nz);
    vector<double> dz = random(1, nz, 5, 50), density = random(3, nz * ny * nx, 1020, 1030), pressure(nz * ny * nx);
    timer.run([&] { weigh_water(ny, nx, dz.data(), levels.data(), density.data(), pressure.data()); });
    return {shape({nz, ny, nx}), checksum(pressure)};
}

KERNEL void z_score(int rows, int cols, In<float> data, Out<float> scores) {
#pragma omp parallel for simd
    for (int col = 0; col < cols; col++) {
        float mean = 0, variance = 0;
        for (int r = 0; r < rows; r++) mean += data[r * cols + col];
        mean /= rows;
        for (int r = 0; r < rows; r++) variance += (data[r * cols + col] - mean) * (data[r * cols + col] - mean);
        float deviation = std::sqrt(variance / (rows - 1));
        for (int r = 0; r < rows; r++) scores[r * cols + col] = (data[r * cols + col] - mean) / deviation;
    }
}

static Outcome standardize(Timer &timer) {
    int rows = 365, cols = 813;
    vector<float> data = singles(1, rows * cols, -5, 25), scores(rows * cols);
    timer.run([&] { z_score(rows, cols, data.data(), scores.data()); });
    return {shape({rows, cols}), checksum(scores)};
}

// 5. A small dense product.

KERNEL void element_divergence(int elements, int p, In<double> d, In<double> jacobian, In<double> f, In<double> g,
                               Out<double> out) {
#pragma omp parallel for
    for (int e = 0; e < elements; e++)
        for (int i = 0; i < p; i++)
            for (int j = 0; j < p; j++) {
                double sum = 0;
                for (int m = 0; m < p; m++)
                    sum += d[i * p + m] * f[(e * p + m) * p + j] + d[j * p + m] * g[(e * p + i) * p + m];
                out[(e * p + i) * p + j] = sum / jacobian[e];
            }
}

static Outcome spectral(Timer &timer) {
    int elements = 1350, p = 7;
    auto field = [&](int seed) { return random(seed, elements * p * p, -1, 1); };
    auto d = random(1, p * p, -1, 1), jacobian = random(2, elements, 0.5, 1.5), f = field(3), g = field(4), out = field(5);
    timer.run([&] { element_divergence(elements, p, d.data(), jacobian.data(), f.data(), g.data(), out.data()); });
    return {shape({elements, p, p}), checksum(out)};
}

KERNEL void two_hops(int n, In<int> distance, Out<int> shorter) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
#pragma omp simd
        for (int j = 0; j < n; j++) {
            int best = distance[i * n + j];
            for (int k = 0; k < n; k++) {
                int through = distance[i * n + k] + distance[k * n + j];
                best = through < best ? through : best;
            }
            shorter[i * n + j] = best;
        }
}

static Outcome min_plus(Timer &timer) {
    int n = 139;
    vector<int> distance(n * n), shorter(n * n);
    for (int i = 0; i < n * n; i++) distance[i] = 1 + pick(1, i, 1000);
    timer.run([&] { two_hops(n, distance.data(), shorter.data()); });
    return {shape({n, n, n}), checksum(shorter)};
}

// 6. Small local matrices.

static inline void cofactors(const double a[3][3], double c[3][3]) {
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            int i1 = (i + 1) % 3, i2 = (i + 2) % 3, j1 = (j + 1) % 3, j2 = (j + 2) % 3;
            c[i][j] = a[i1][j1] * a[i2][j2] - a[i1][j2] * a[i2][j1];
        }
}

KERNEL void piola_stress(int n, double mu, double lambda, In<double> displacement_gradient, Out<double> stress) {
#pragma omp parallel for
    for (int q = 0; q < n; q++) {
        double f[3][3], c[3][3];
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j < 3; j++) f[i][j] = displacement_gradient[9 * q + 3 * i + j];
            f[i][i] += 1;
        }
        cofactors(f, c);
        double det = f[0][0] * c[0][0] + f[0][1] * c[0][1] + f[0][2] * c[0][2];
        double scale = lambda * (det - 1) - mu / det;
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++) stress[9 * q + 3 * i + j] = mu * f[i][j] + scale * c[i][j];
    }
}

static Outcome neo_hooke(Timer &timer) {
    int n = 41976;
    vector<double> gradient = random(1, 9 * n, -0.2, 0.2), stress(9 * n);
    timer.run([&] { piola_stress(n, 0.8, 1.2, gradient.data(), stress.data()); });
    return {shape({n}), checksum(stress)};
}

template <int R, int C> struct Matrix {
    float m[R][C];
    float *operator[](int r) { return m[r]; }
    const float *operator[](int r) const { return m[r]; }
};

template <int R, int K, int C> static inline Matrix<R, C> matmul(const Matrix<R, K> &a, const Matrix<K, C> &b) {
    Matrix<R, C> out;
    for (int r = 0; r < R; r++)
        for (int c = 0; c < C; c++) {
            float sum = 0;
            for (int k = 0; k < K; k++) sum += a[r][k] * b[k][c];
            out[r][c] = sum;
        }
    return out;
}

template <int R, int C> static inline Matrix<C, R> transposed(const Matrix<R, C> &a) {
    Matrix<C, R> out;
    for (int r = 0; r < R; r++)
        for (int c = 0; c < C; c++) out[c][r] = a[r][c];
    return out;
}

KERNEL void track(int n, float dt, float q, float r, In<array<float, 2>> seen, Out<array<float, 4>> state,
                  Out<Matrix<4, 4>> covariance) {
#pragma omp parallel for
    for (int t = 0; t < n; t++) {
        Matrix<4, 4> f = {{{1, 0, dt, 0}, {0, 1, 0, dt}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
        auto old = state[t];
        float x[4] = {old[0] + dt * old[2], old[1] + dt * old[3], old[2], old[3]};
        auto p = matmul(matmul(f, covariance[t]), transposed(f));
        for (int d = 0; d < 4; d++) p[d][d] += q;
        float det = (p[0][0] + r) * (p[1][1] + r) - p[0][1] * p[1][0];
        Matrix<2, 2> inverse = {{{(p[1][1] + r) / det, -p[0][1] / det}, {-p[1][0] / det, (p[0][0] + r) / det}}};
        Matrix<4, 2> left;
        Matrix<2, 4> top;
        for (int a = 0; a < 4; a++)
            for (int b = 0; b < 2; b++) left[a][b] = p[a][b], top[b][a] = p[b][a];
        auto gain = matmul(left, inverse);
        auto correction = matmul(gain, top);
        for (int a = 0; a < 4; a++) {
            state[t][a] = x[a] + gain[a][0] * (seen[t][0] - x[0]) + gain[a][1] * (seen[t][1] - x[1]);
            for (int b = 0; b < 4; b++) covariance[t][a][b] = p[a][b] - correction[a][b];
        }
    }
}

static Outcome kalman(Timer &timer) {
    int n = 17389;
    vector<array<float, 2>> seen(n);
    vector<array<float, 4>> start(n), state(n);
    vector<Matrix<4, 4>> prior(n), covariance(n);
    for (int t = 0; t < n; t++) {
        for (int d = 0; d < 2; d++) seen[t][d] = noise(1, 2 * t + d);
        for (int a = 0; a < 4; a++) {
            start[t][a] = noise(2, 4 * t + a);
            for (int b = 0; b < 4; b++) prior[t][a][b] = a == b ? 1 + noise(3, 4 * t + a) : 0.125;
        }
    }
    timer.run([&] {
        copy_all<array<float, 4>>(n, start.data(), state.data());
        copy_all<Matrix<4, 4>>(n, prior.data(), covariance.data());
        track(n, 0.1f, 0.01f, 0.25f, seen.data(), state.data(), covariance.data());
    });
    vector<float> flat;
    for (auto &p : covariance)
        for (auto &row : p.m) flat.insert(flat.end(), row, row + 4);
    return {shape({n}), checksum(state) + checksum(flat)};
}

// 7. An array of structs.

struct Body {
    Vec3 position, velocity, spin, axis;
    float w, inverse_mass;
    bool asleep;

    void advance(Vec3 force, float dt) {
        velocity = velocity + force * (inverse_mass * dt);
        position = position + velocity * dt;
        Vec3 next_axis = axis + (spin * w + spin.cross(axis)) * (0.5f * dt);
        float next_w = w - 0.5f * dt * spin.dot(axis);
        float scale = 1 / std::sqrt(next_w * next_w + next_axis.dot(next_axis));
        axis = next_axis * scale;
        w = next_w * scale;
    }
};

KERNEL void move_bodies(int n, float dt, In<Vec3> forces, Out<Body> bodies) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        if (!bodies[i].asleep) bodies[i].advance(forces[i], dt);
}

static Outcome rigid(Timer &timer) {
    int n = 52117;
    vector<Body> bodies(n);
    vector<Vec3> forces(n);
    for (int i = 0; i < n; i++) {
        bodies[i] = {random_vec3(1, i), random_vec3(2, i), random_vec3(3, i), random_vec3(4, i),
                     0.75f, float(0.5 + noise(5, i)), noise(6, i) < 0.1};
        forces[i] = random_vec3(7, i);
    }
    timer.run([&] { move_bodies(n, 0.05f, forces.data(), bodies.data()); });
    vector<array<float, 7>> values;
    for (auto &b : bodies) values.push_back({b.position.x, b.position.y, b.position.z, b.axis.x, b.axis.y, b.axis.z, b.w});
    return {shape({n}), checksum(values)};
}

struct Conserved {
    double density, momentum[2], energy;
    uint32_t material;
};

struct Primitive {
    double velocity[2], pressure, sound;
};

struct StiffenedGas {
    double gamma, stiffness;
};

KERNEL void recover(int n, In<StiffenedGas> gases, In<Conserved> cells, Out<Primitive> out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        const Conserved &cell = cells[i];
        auto [gamma, stiffness] = gases[cell.material];
        double u = cell.momentum[0] / cell.density, v = cell.momentum[1] / cell.density;
        double kinetic = 0.5 * cell.density * (u * u + v * v);
        double pressure = std::max((gamma - 1) * (cell.energy - kinetic) - gamma * stiffness, 1e-6);
        out[i] = {{u, v}, pressure, std::sqrt(gamma * (pressure + stiffness) / cell.density)};
    }
}

static Outcome primitives(Timer &timer) {
    int n = 77777;
    vector<StiffenedGas> gases = {{1.4, 0}, {1.67, 0}, {4.4, 1.5}};
    vector<Conserved> cells(n);
    vector<Primitive> out(n);
    for (int i = 0; i < n; i++)
        cells[i] = {0.5 + noise(1, i), {noise(2, 2 * i) - 0.5, noise(2, 2 * i + 1) - 0.5}, 2 + noise(3, i),
                    uint32_t(pick(4, i / 50, 3))};
    timer.run([&] { recover(n, gases.data(), cells.data(), out.data()); });
    vector<array<double, 4>> values;
    for (auto &p : out) values.push_back({p.velocity[0], p.velocity[1], p.pressure, p.sound});
    return {shape({n}), checksum(values)};
}

// 8. Gathers over an unstructured mesh.

KERNEL void cell_residual(int n, int faces, In<int> neighbours, In<float> conductance, In<float> t, Out<float> residual) {
#pragma omp parallel for
    for (int cell = 0; cell < n; cell++) {
        float sum = 0;
        for (int face = 0; face < faces; face++) {
            int other = neighbours[cell * faces + face];
            if (other < 0) continue;
            sum += conductance[cell * faces + face] * (t[other] - t[cell]);
        }
        residual[cell] = sum;
    }
}

static Outcome ellpack(Timer &timer) {
    int n = 61403, faces = 6;
    vector<int> neighbours(n * faces);
    for (int k = 0; k < n * faces; k++) neighbours[k] = noise(1, k) < 0.06 ? -1 : (k / faces + n - 400 + pick(2, k, 801)) % n;
    vector<float> conductance = singles(3, n * faces, 0.5, 1.5), t = singles(4, n, 0, 1), residual(n);
    timer.run([&] { cell_residual(n, faces, neighbours.data(), conductance.data(), t.data(), residual.data()); });
    return {shape({n}), checksum(residual)};
}

KERNEL void vertex_normal(int n, In<size_t> starts, In<size_t> incident, In<array<size_t, 3>> triangles, In<Vec3> points,
                          Out<Vec3> out) {
#pragma omp parallel for
    for (int v = 0; v < n; v++) {
        Vec3 sum = {0, 0, 0};
        for (size_t k = starts[v]; k < starts[v + 1]; k++) {
            auto [a, b, c] = triangles[incident[k]];
            sum = sum + (points[b] - points[a]).cross(points[c] - points[a]);
        }
        out[v] = sum * (1 / std::sqrt(sum.dot(sum)));
    }
}

static Outcome normals(Timer &timer) {
    int rows = 151, cols = 187, n = rows * cols;
    vector<Vec3> points(n), out(n);
    for (int v = 0; v < n; v++) points[v] = Vec3{float(v % cols), float(v / cols), 0} + random_vec3(1, v) * 0.5f;
    vector<array<size_t, 3>> triangles;
    for (size_t a = 0; a < size_t(n - cols); a++) {
        if (int(a % cols) + 1 == cols) continue;
        size_t b = a + 1, c = a + cols + 1, d = a + cols;
        if (noise(2, a) < 0.5) triangles.push_back({a, b, c}), triangles.push_back({a, c, d});
        else triangles.push_back({a, b, d}), triangles.push_back({b, c, d});
    }
    vector<vector<size_t>> lists(n);
    for (size_t t = 0; t < triangles.size(); t++)
        for (size_t v : triangles[t]) lists[v].push_back(t);
    vector<size_t> starts = {0}, incident;
    for (auto &list : lists) {
        incident.insert(incident.end(), list.begin(), list.end());
        starts.push_back(incident.size());
    }
    timer.run([&] { vertex_normal(n, starts.data(), incident.data(), triangles.data(), points.data(), out.data()); });
    vector<array<float, 3>> values;
    for (Vec3 v : out) values.push_back({v.x, v.y, v.z});
    return {shape({n}), checksum(values)};
}

// 9. A scatter. Both twins reduce over private arrays, as OpenMP users do where the target is small.

struct Bar {
    uint32_t from, to;
    double rest, stiffness;
};

KERNEL void bar_forces(int n, int nodes, In<Bar> bars, In<Triple> x, double *force) {
#pragma omp parallel for reduction(+ : force[:3 * nodes])
    for (int e = 0; e < n; e++) {
        Bar bar = bars[e];
        double along[3];
        for (int d = 0; d < 3; d++) along[d] = x[bar.to][d] - x[bar.from][d];
        double length = std::sqrt(along[0] * along[0] + along[1] * along[1] + along[2] * along[2]);
        double tension = bar.stiffness * (length - bar.rest) / length;
        for (int d = 0; d < 3; d++) {
            force[3 * bar.from + d] += tension * along[d];
            force[3 * bar.to + d] -= tension * along[d];
        }
    }
}

static Outcome truss(Timer &timer) {
    int nodes = 7919, n = 4 * nodes;
    vector<Bar> bars(n);
    for (int e = 0; e < n; e++)
        bars[e] = {uint32_t(e / 4), uint32_t((e / 4 + 1 + pick(1, e, 120)) % nodes), 0.25 + noise(2, e), 1 + noise(3, e)};
    auto x = triples(4, nodes, 1, 0);
    vector<double> force(3 * nodes);
    timer.run([&] {
        std::fill(force.begin(), force.end(), 0.0);
        bar_forces(n, nodes, bars.data(), x.data(), force.data());
    });
    return {shape({n}), checksum(force)};
}

KERNEL void measure_regions(int rows, int cols, int regions, In<uint16_t> labels, In<uint16_t> image, uint32_t *area,
                            uint64_t *total, uint32_t *peak) {
#pragma omp parallel for reduction(+ : area[:regions], total[:regions]) reduction(max : peak[:regions])
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            int label = labels[i * cols + j];
            if (label != 0) {
                uint32_t value = image[i * cols + j];
                area[label] += 1;
                total[label] += value;
                peak[label] = std::max(peak[label], value);
            }
        }
}

static Outcome zonal(Timer &timer) {
    int rows = 347, cols = 463, regions = 211;
    vector<uint16_t> labels(rows * cols), image(rows * cols);
    for (int c = 0; c < rows * cols; c++) {
        int patch = c / cols / 13 * 100 + c % cols / 17;
        labels[c] = noise(1, patch) < 0.3 ? 0 : pick(2, patch, regions);
        image[c] = pick(3, c, 4096);
    }
    vector<uint32_t> area(regions), peak(regions);
    vector<uint64_t> total(regions);
    timer.run([&] {
        std::fill(area.begin(), area.end(), 0);
        std::fill(total.begin(), total.end(), 0);
        std::fill(peak.begin(), peak.end(), 0);
        measure_regions(rows, cols, regions, labels.data(), image.data(), area.data(), total.data(), peak.data());
    });
    return {shape({rows, cols}), checksum(area) + checksum(total) / 2048 + checksum(peak)};
}

// 10. A loop that diverges.

struct Lcg {
    uint64_t state;

    double uniform() {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return (double(state >> 40) + 0.5) / 16777216.0;
    }
};

KERNEL void scatter_photon(int n, double thickness, double albedo, Out<double> path, Out<uint32_t> collisions) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        Lcg rng{(uint64_t(i) + 1) * 0x9e3779b97f4a7c15u};
        double depth = 0, mu = 1, travelled = 0;
        uint32_t count = 0;
        for (;;) {
            double step = -std::log(rng.uniform());
            depth += mu * step;
            travelled += step;
            if (depth < 0 || depth > thickness || rng.uniform() > albedo) break;
            mu = 2 * rng.uniform() - 1;
            count++;
        }
        path[i] = travelled;
        collisions[i] = count;
    }
}

static Outcome photons(Timer &timer) {
    int n = 12345;
    vector<double> path(n);
    vector<uint32_t> collisions(n);
    timer.run([&] { scatter_photon(n, 5, 0.93, path.data(), collisions.data()); });
    return {shape({n}), checksum(path) + checksum(collisions)};
}

static inline float gamma_series(float a, float x) {
    float term = 1 / a, sum = term;
    for (int k = 1; k < 200; k++) {
        term *= x / (a + k);
        sum += term;
        if (term < 1e-7f * sum) return sum;
    }
    return NAN;
}

KERNEL void lower_gamma(int n, In<float> a, In<float> x, Out<float> out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) out[i] = x[i] <= 0 ? 0 : gamma_series(a[i], x[i]) * std::exp(a[i] * std::log(x[i]) - x[i]);
}

static Outcome incomplete_gamma(Timer &timer) {
    int n = 23456;
    vector<float> a = singles(1, n, 0.5, 4), x = singles(2, n, -0.5, 12), out(n);
    timer.run([&] { lower_gamma(n, a.data(), x.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

// 11. Elementary functions.

static inline float saturation_pressure(float kelvin) {
    float celsius = kelvin - 273.15f;
    if (celsius >= 0) return 6.112f * std::exp(17.67f * celsius / (celsius + 243.5f));
    return 6.112f * std::exp(22.46f * celsius / (celsius + 272.62f));
}

KERNEL void equivalent_temperature(int n, In<float> t, In<float> p, In<float> humidity, Out<float> out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        float e = humidity[i] * saturation_pressure(t[i]);
        float r = 0.622f * e / (p[i] - e);
        float condensation = 2840 / (3.5f * std::log(t[i]) - std::log(e) - 4.805f) + 55;
        float theta = t[i] * std::pow(1000 / p[i], 0.2854f * (1 - 0.28f * r));
        out[i] = theta * std::exp((3376 / condensation - 2.54f) * r * (1 + 0.81f * r));
    }
}

static Outcome theta_e(Timer &timer) {
    int n = 181 * 360;
    vector<float> t = singles(1, n, 245, 305), p = singles(2, n, 600, 1020), humidity = singles(3, n, 0.1, 1), out(n);
    timer.run([&] { equivalent_temperature(n, t.data(), p.data(), humidity.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

KERNEL void diffract(int n, int m, In<Triple> waves, In<Triple> atoms, In<double> charges, Out<double> intensity) {
#pragma omp parallel for
    for (int k = 0; k < n; k++) {
        double kx = waves[k][0], ky = waves[k][1], kz = waves[k][2], real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
        for (int a = 0; a < m; a++) {
            double phase = kx * atoms[a][0] + ky * atoms[a][1] + kz * atoms[a][2];
            real += charges[a] * std::cos(phase);
            imaginary += charges[a] * std::sin(phase);
        }
        intensity[k] = (real * real + imaginary * imaginary) * std::exp(-0.05 * (kx * kx + ky * ky + kz * kz));
    }
}

static Outcome structure(Timer &timer) {
    int n = 342, m = 217;
    auto waves = triples(1, n, 6, -3), atoms = triples(2, m, 18.6, 0);
    vector<double> charges = random(3, m, -1, 1), intensity(n);
    timer.run([&] { diffract(n, m, waves.data(), atoms.data(), charges.data(), intensity.data()); });
    return {shape({n, m}), checksum(intensity)};
}

// 12. A time loop of small kernels, with a reduction.

KERNEL void helmholtz(int rows, int cols, In<double> p, Out<double> ap) {
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++) {
            int c = i * cols + j;
            double sum = 4.1 * p[c];
            if (i > 0) sum -= p[c - cols];
            if (i + 1 < rows) sum -= p[c + cols];
            if (j > 0) sum -= p[c - 1];
            if (j + 1 < cols) sum -= p[c + 1];
            ap[c] = sum;
        }
}

KERNEL double dot(int n, const double *a, const double *b) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

KERNEL double descend(int n, double alpha, In<double> p, In<double> ap, Out<double> x, Out<double> r) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * ap[i];
        sum += r[i] * r[i];
    }
    return sum;
}

KERNEL void redirect(int n, double beta, In<double> r, Out<double> p) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) p[i] = r[i] + beta * p[i];
}

static Outcome conjugate(Timer &timer) {
    int rows = 97, cols = 123, steps = 35, n = rows * cols;
    vector<double> b = random(1, n, -1, 1), x(n), r(n), p(n), ap(n);
    timer.run([&] {
        std::fill(x.begin(), x.end(), 0.0);
        r = b, p = b;
        double rr = dot(n, r.data(), r.data());
        for (int step = 0; step < steps; step++) {
            helmholtz(rows, cols, p.data(), ap.data());
            double alpha = rr / dot(n, p.data(), ap.data());
            double next = descend(n, alpha, p.data(), ap.data(), x.data(), r.data());
            redirect(n, next / rr, r.data(), p.data());
            rr = next;
        }
    });
    return {shape({steps, rows, cols}), checksum(x)};
}

constexpr float GRAVITY = 9.81f;

static inline float larger(float a, float b) { return a > b ? a : b; }
static inline float wave_speed(float h, float hu) { return std::abs(hu / h) + std::sqrt(GRAVITY * h); }

KERNEL float fastest_wave(int n, In<float> h, In<float> hu) {
    float fastest = 0;
#pragma omp parallel for simd reduction(max : fastest)
    for (int i = 0; i < n; i++) fastest = larger(fastest, wave_speed(h[i], hu[i]));
    return fastest;
}

KERNEL void rusanov(int n, In<float> h, In<float> hu, Out<float> mass, Out<float> momentum) {
#pragma omp parallel for simd
    for (int face = 0; face <= n; face++) {
        int l = face > 0 ? face - 1 : 0, r = face < n ? face : n - 1;
        float a = larger(wave_speed(h[l], hu[l]), wave_speed(h[r], hu[r]));
        float push_l = hu[l] * hu[l] / h[l] + 0.5f * GRAVITY * h[l] * h[l];
        float push_r = hu[r] * hu[r] / h[r] + 0.5f * GRAVITY * h[r] * h[r];
        mass[face] = 0.5f * (hu[l] + hu[r] - a * (h[r] - h[l]));
        momentum[face] = 0.5f * (push_l + push_r - a * (hu[r] - hu[l]));
    }
}

KERNEL void apply_fluxes(int n, float ratio, In<float> mass, In<float> momentum, Out<float> h, Out<float> hu) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        h[i] -= ratio * (mass[i + 1] - mass[i]);
        hu[i] -= ratio * (momentum[i + 1] - momentum[i]);
    }
}

static Outcome dam_break(Timer &timer) {
    int n = 9001, steps = 45;
    vector<float> start(n), h(n), hu(n), mass(n + 1), momentum(n + 1);
    for (int i = 0; i < n; i++) start[i] = (i < n / 3 ? 2 : 1) + 0.125 * noise(1, i);
    timer.run([&] {
        h = start;
        std::fill(hu.begin(), hu.end(), 0.f);
        for (int step = 0; step < steps; step++) {
            float ratio = 0.45f / fastest_wave(n, h.data(), hu.data());
            rusanov(n, h.data(), hu.data(), mass.data(), momentum.data());
            apply_fluxes(n, ratio, mass.data(), momentum.data(), h.data(), hu.data());
        }
    });
    return {shape({steps, n}), checksum(h) + 50 * checksum(hu)};
}

// A mini-app: D2Q9 lattice Boltzmann flow past a cylinder in a channel.

constexpr int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constexpr int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
constexpr double WEIGHTS[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

static inline Triple moments(const double *f, int cells, int c) {
    double rho = 0, mx = 0, my = 0;
    for (int q = 0; q < 9; q++) {
        rho += f[q * cells + c];
        mx += CX[q] * f[q * cells + c];
        my += CY[q] * f[q * cells + c];
    }
    return {rho, mx / rho, my / rho};
}

KERNEL void collide(int ny, int nx, double omega, double drive, In<uint8_t> solid, In<double> f, Out<double> post) {
#pragma omp parallel for
    for (int y = 0; y < ny; y++)
#pragma omp simd
        for (int x = 0; x < nx; x++) {
            int cells = ny * nx, c = y * nx + x;
            if (solid[c]) {
                for (int q = 0; q < 9; q++) post[q * cells + c] = f[OPPOSITE[q] * cells + c];
                continue;
            }
            auto [rho, ux, uy] = moments(f, cells, c);
            ux += drive / omega;
            for (int q = 0; q < 9; q++) {
                double cu = CX[q] * ux + CY[q] * uy;
                double equilibrium = WEIGHTS[q] * rho * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
                post[q * cells + c] = f[q * cells + c] + omega * (equilibrium - f[q * cells + c]);
            }
        }
}

KERNEL void pull(int ny, int nx, In<double> post, Out<double> f) {
#pragma omp parallel for
    for (int y = 0; y < ny; y++)
        for (int x = 0; x < nx; x++)
            for (int q = 0; q < 9; q++) {
                int from_y = (y - CY[q] + ny) % ny, from_x = (x - CX[q] + nx) % nx;
                f[(q * ny + y) * nx + x] = post[(q * ny + from_y) * nx + from_x];
            }
}

KERNEL double total_speed(int ny, int nx, In<uint8_t> solid, In<double> f) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int y = 0; y < ny; y++)
        for (int x = 0; x < nx; x++) {
            if (solid[y * nx + x]) continue;
            auto [rho, ux, uy] = moments(f, ny * nx, y * nx + x);
            sum += std::sqrt(ux * ux + uy * uy);
        }
    return sum;
}

static Outcome boltzmann(Timer &timer) {
    int ny = 51, nx = 170, steps = 8;
    vector<uint8_t> solid(ny * nx);
    for (int y = 0; y < ny; y++)
        for (int x = 0; x < nx; x++)
            solid[y * nx + x] = y == 0 || y == ny - 1 || (y - 24) * (y - 24) + (x - 40) * (x - 40) < 50;
    vector<double> f(9 * ny * nx), post(9 * ny * nx);
    for (int k = 0; k < 9 * ny * nx; k++) f[k] = WEIGHTS[k / (ny * nx)] * (1 + 0.1 * noise(1, k));
    double speed = 0;
    timer.run([&] {
        for (int step = 0; step < steps; step++) {
            collide(ny, nx, 1.2, 1e-5, solid.data(), f.data(), post.data());
            pull(ny, nx, post.data(), f.data());
        }
        speed = total_speed(ny, nx, solid.data(), f.data());
    });
    return {shape({steps, ny, nx}), checksum(f) + 1000 * speed};
}

// A mini-app: Lennard-Jones dynamics in a periodic box, with a neighbour list.

constexpr int MOST_NEIGHBOURS = 120;

// `rint` is one instruction, where `round` is a call. They differ only at half a box, which is beyond the cutoff.
static inline double separation(const Triple &a, const Triple &b, double side, double r[3]) {
    for (int d = 0; d < 3; d++) {
        r[d] = a[d] - b[d];
        r[d] -= side * std::rint(r[d] / side);
    }
    return r[0] * r[0] + r[1] * r[1] + r[2] * r[2];
}

KERNEL void list_neighbours(int n, double side, double reach, In<Triple> x, Out<uint32_t> list, Out<uint32_t> counts) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int count = 0;
        for (int j = 0; j < n; j++) {
            double r[3], r2 = separation(x[i], x[j], side, r);
            if (j != i && r2 < reach * reach && count < MOST_NEIGHBOURS) list[i * MOST_NEIGHBOURS + count++] = j;
        }
        counts[i] = count;
    }
}

KERNEL double pair_forces(int n, double side, double cutoff, In<Triple> x, In<uint32_t> list, In<uint32_t> counts,
                          Out<Triple> force) {
    double energy = 0;
#pragma omp parallel for reduction(+ : energy)
    for (int i = 0; i < n; i++) {
        Triple total = {0, 0, 0};
        for (int k = 0; k < int(counts[i]); k++) {
            double r[3], r2 = separation(x[i], x[list[i * MOST_NEIGHBOURS + k]], side, r);
            if (r2 < cutoff * cutoff) {
                double inverse2 = 1 / r2, inverse6 = inverse2 * inverse2 * inverse2;
                for (int d = 0; d < 3; d++) total[d] += 48 * inverse6 * (inverse6 - 0.5) * inverse2 * r[d];
                energy += 2 * inverse6 * (inverse6 - 1);
            }
        }
        force[i] = total;
    }
    return energy;
}

KERNEL void leapfrog(int n, double dt, In<Triple> force, Out<Triple> v, Out<Triple> x) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 3; d++) {
            v[i][d] += dt * force[i][d];
            x[i][d] += dt * v[i][d];
        }
}

static Outcome lennard_jones(Timer &timer) {
    int cells = 7, steps = 6, n = cells * cells * cells, strides[3] = {1, cells, cells * cells};
    double spacing = 1.1, side = cells * spacing, energy = 0;
    vector<Triple> x = triples(1, n, 0.1, 0), v = triples(2, n, 1, -0.5), force(n);
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 3; d++) x[i][d] += spacing * (i / strides[d] % cells);
    vector<uint32_t> list(n * MOST_NEIGHBOURS), counts(n);
    timer.run([&] {
        list_neighbours(n, side, 2.8, x.data(), list.data(), counts.data());
        for (int step = 0; step < steps; step++) {
            energy = pair_forces(n, side, 2.5, x.data(), list.data(), counts.data(), force.data());
            leapfrog(n, 0.004, force.data(), v.data(), x.data());
        }
    });
    return {shape({steps, n}), checksum(v) + std::abs(energy)};
}

static const Workloads WORKLOADS = {
    {"muscl", muscl},             {"echo", echo},
    {"seismic", seismic},         {"smagorinsky", smagorinsky},
    {"gray_scott", gray_scott},   {"ising", ising},
    {"hydrostatic", hydrostatic}, {"standardize", standardize},
    {"spectral", spectral},       {"min_plus", min_plus},
    {"neo_hooke", neo_hooke},     {"kalman", kalman},
    {"rigid", rigid},             {"primitives", primitives},
    {"ellpack", ellpack},         {"normals", normals},
    {"truss", truss},             {"zonal", zonal},
    {"photons", photons},         {"gamma", incomplete_gamma},
    {"theta_e", theta_e},         {"structure", structure},
    {"conjugate", conjugate},     {"dam_break", dam_break},
    {"boltzmann", boltzmann},     {"lennard_jones", lennard_jones},
};

int main(int argc, char **argv) { run(WORKLOADS, argc, argv); }
