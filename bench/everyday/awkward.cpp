// The OpenMP twin of `awkward.rs`: the same data and output, with the loops in the order that suits the layout.
//
//     g++ -O3 -march=native -fopenmp awkward.cpp

#include "harness.hpp"

static vector<double> units(uint64_t seed, int n) { return random(seed, n, 0, 1); }
static vector<float> singles(uint64_t seed, int n) { return random<float>(seed, n, 0, 1); }

// Streaming.

KERNEL void convolve(int n, int m, In<float> taps, In<float> x, Out<float> y) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < m; k++) sum += taps[k] * x[i + k];
        y[i] = sum;
    }
}

static Outcome filter(Timer &timer) {
    int n = 200000, m = 13;
    vector<float> taps = singles(1, m), x = singles(2, n + m), y(n);
    timer.run([&] { convolve(n, m, taps.data(), x.data(), y.data()); });
    return {shape({n}), checksum(y)};
}

KERNEL void speed(int n, In<double> v, Out<double> out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) out[i] = v[3 * i] * v[3 * i] + v[3 * i + 1] * v[3 * i + 1] + v[3 * i + 2] * v[3 * i + 2];
}

static Outcome interleaved(Timer &timer) {
    int n = 40000;
    vector<double> v = units(1, 3 * n), out(n);
    timer.run([&] { speed(n, v.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

// Stencils.

KERNEL void blur(int n, std::array<double, 4> weights, In<double> u, Out<double> out) {
#pragma omp parallel for collapse(2) firstprivate(weights)
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
#pragma omp simd
            for (int k = 1; k < n - 1; k++) {
                double sum = 0;
#pragma GCC unroll 3
                for (int a = -1; a < 2; a++)
#pragma GCC unroll 3
                    for (int b = -1; b < 2; b++)
#pragma GCC unroll 3
                        for (int c = -1; c < 2; c++)
                            sum += weights[(a != 0) + (b != 0) + (c != 0)] * u[((i + a) * n + j + b) * n + k + c];
                out[(i * n + j) * n + k] = sum;
            }
}

static Outcome box27(Timer &timer) {
    int n = 53;
    vector<double> u = units(1, n * n * n), out(n * n * n);
    timer.run([&] { blur(n, {0.4, 0.06, 0.015, 0.0075}, u.data(), out.data()); });
    return {shape({n, n, n}), checksum(out)};
}

KERNEL void relax_columns(int rows, int cols, In<double> u, Out<double> out) {
#pragma omp parallel for
    for (int j = 1; j < cols - 1; j++)
#pragma omp simd
        for (int at = j * rows + 1; at < (j + 1) * rows - 1; at++)
            out[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - rows] + u[at + rows]);
}

static Outcome column_major(Timer &timer) {
    int rows = 500, cols = 400;
    vector<double> u = units(1, rows * cols), out(rows * cols);
    timer.run([&] { relax_columns(rows, cols, u.data(), out.data()); });
    return {shape({rows, cols}), checksum(out)};
}

KERNEL void source(int n, double dt, In<double> q, Out<double> u) {
    int m = n + 1;
#pragma omp parallel for collapse(2)
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
#pragma omp simd
            for (int i = 0; i < n; i++) {
                int at = (k * m + j) * m + i;
                u[(k * n + j) * n + i] += dt * (q[at + 1] + q[at + m] + q[at + m * m] - q[at]);
            }
}

static Outcome column_major3d(Timer &timer) {
    int n = 60;
    vector<double> q = units(1, (n + 1) * (n + 1) * (n + 1)), u = units(2, n * n * n);
    timer.run([&] { source(n, 0.1, q.data(), u.data()); });
    return {shape({n, n, n}), checksum(u)};
}

KERNEL void relax(int rows, int cols, In<double> u, Out<double> out) {
#pragma omp parallel for
    for (int i = 1; i < rows - 1; i++)
#pragma omp simd
        for (int at = i * cols + 1; at < (i + 1) * cols - 1; at++)
            out[at] = 0.25 * (u[at - cols] + u[at + cols] + u[at - 1] + u[at + 1]);
}

static Outcome flat_index(Timer &timer) {
    int rows = 400, cols = 500;
    vector<double> u = units(1, rows * cols), out(rows * cols);
    timer.run([&] { relax(rows, cols, u.data(), out.data()); });
    return {shape({rows, cols}), checksum(out)};
}

KERNEL void upwind(int n, float c, In<float> v, In<float> q, Out<float> out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        const float *row = q + i * n, *above = q + (i + n - 1) % n * n;
#pragma omp simd
        for (int j = 0; j < n; j++) {
            int left = j == 0 ? n - 1 : j - 1, right = j + 1 == n ? 0 : j + 1;
            float w = v[i * n + j] - 0.5f, slope = w > 0 ? row[j] - row[left] : row[right] - row[j];
            out[i * n + j] = row[j] - c * (w * slope + row[j] - above[j]);
        }
    }
}

static Outcome advection(Timer &timer) {
    int n = 300;
    vector<float> v = singles(1, n * n), q = singles(2, n * n), out(n * n);
    timer.run([&] { upwind(n, 0.25f, v.data(), q.data(), out.data()); });
    return {shape({n, n}), checksum(out)};
}

// Rows and columns.

KERNEL void flip(int rows, int cols, In<float> a, Out<float> out) {
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++) out[i * cols + j] = a[j * rows + i];
}

static Outcome transpose(Timer &timer) {
    int rows = 700, cols = 1000;
    vector<float> a = singles(1, rows * cols), out(rows * cols);
    timer.run([&] { flip(rows, cols, a.data(), out.data()); });
    return {shape({rows, cols}), checksum(out)};
}

KERNEL void sum_columns(int rows, int cols, In<double> a, Out<double> sums) {
    std::fill(sums, sums + cols, 0.0);
#pragma omp parallel for reduction(+ : sums[:cols])
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) sums[j] += a[i * cols + j];
}

static Outcome column_sums(Timer &timer) {
    int rows = 600, cols = 700;
    vector<double> a = units(1, rows * cols), sums(cols);
    timer.run([&] { sum_columns(rows, cols, a.data(), sums.data()); });
    return {shape({rows, cols}), checksum(sums)};
}

KERNEL void apply(int rows, int cols, In<double> a, In<double> x, Out<double> y) {
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int k = 0; k < cols; k++) sum += a[i * cols + k] * x[k];
        y[i] = sum;
    }
}

static Outcome matvec(Timer &timer) {
    int rows = 1000, cols = 500;
    vector<double> a = units(1, rows * cols), x = units(2, cols), y(rows);
    timer.run([&] { apply(rows, cols, a.data(), x.data(), y.data()); });
    return {shape({rows, cols}), checksum(y)};
}

KERNEL void eliminate_rows(int rows, int cols, In<double> factors, In<double> pivot, Out<double> a) {
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++) a[i * cols + j] -= factors[i] * pivot[j];
}

static Outcome row_updates(Timer &timer) {
    int rows = 400, cols = 300;
    vector<double> factors = units(1, rows), pivot = units(2, cols), a = units(3, rows * cols);
    timer.run([&] { eliminate_rows(rows, cols, factors.data(), pivot.data(), a.data()); });
    return {shape({rows, cols}), checksum(a)};
}

KERNEL void thomas(int rows, int n, In<double> d, In<double> b, Out<double> c, Out<double> x) {
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        int first = i * n;
        c[first] = -1 / (3 + d[first]);
        x[first] = -b[first] * c[first];
        for (int k = first + 1; k < first + n; k++) {
            double scale = 1 / (3 + d[k] + c[k - 1]);
            c[k] = -scale;
            x[k] = (b[k] + x[k - 1]) * scale;
        }
        for (int k = first + n - 2; k >= first; k--) x[k] -= c[k] * x[k + 1];
    }
}

static Outcome tridiagonal(Timer &timer) {
    int rows = 500, cols = 90, n = rows * cols;
    vector<double> d = units(1, n), b = units(2, n), c(n), x(n);
    timer.run([&] { thomas(rows, cols, d.data(), b.data(), c.data(), x.data()); });
    return {shape({rows, cols}), checksum(x)};
}

// Dense products.

KERNEL void times_transposed(int n, int m, In<double> a, In<double> b, Out<double> c) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int k = 0; k < m; k++) sum += a[i * m + k] * b[j * m + k];
            c[i * n + j] = sum;
        }
}

static Outcome abt(Timer &timer) {
    int n = 160, m = 200;
    vector<double> a = units(1, n * m), b = units(2, n * m), c(n * n);
    timer.run([&] { times_transposed(n, m, a.data(), b.data(), c.data()); });
    return {shape({n, n, m}), checksum(c)};
}

KERNEL void times(int n, In<double> a, In<double> b, Out<double> c) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        std::fill(c + i * n, c + (i + 1) * n, 0.0);
        for (int k = 0; k < n; k++)
#pragma omp simd
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}

static Outcome product(Timer &timer) {
    int n = 384;
    vector<double> a = units(1, n * n), b = units(2, n * n), c(n * n);
    timer.run([&] { times(n, a.data(), b.data(), c.data()); });
    return {shape({n, n, n}), checksum(c)};
}

// Small local matrices.

KERNEL void determinant(int n, In<double> columns, Out<double> out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        double a[6][6], product = 1;
        for (int r = 0; r < 6; r++) {
            for (int c = 0; c <= r; c++) {
                double sum = columns[r * n + i] * columns[c * n + i] + (r == c ? 2 : 0);
                for (int k = 0; k < c; k++) sum -= a[r][k] * a[c][k];
                a[r][c] = r == c ? sqrt(sum) : sum / a[c][c];
            }
            product *= a[r][r];
        }
        out[i] = product;
    }
}

static Outcome cholesky6(Timer &timer) {
    int n = 20000;
    vector<double> columns = units(1, 6 * n), out(n);
    timer.run([&] { determinant(n, columns.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

// An array of structs of mixed types.

struct Ball {
    float position[3], velocity[3];
    uint32_t bounces;
};

KERNEL void fly(int n, float dt, Out<Ball> balls) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 3; d++) {
            Ball &ball = balls[i];
            ball.position[d] += dt * ball.velocity[d];
            if (ball.position[d] < 0 || ball.position[d] > 1) {
                ball.velocity[d] = -ball.velocity[d];
                ball.bounces++;
            }
        }
}

static Outcome bounce(Timer &timer) {
    int n = 60000;
    vector<Ball> balls(n);
    for (int k = 0; k < 3 * n; k++) {
        balls[k / 3].position[k % 3] = noise(1, k);
        balls[k / 3].velocity[k % 3] = float(noise(2, k)) - 0.5f;
    }
    timer.run([&] { fly(n, 0.125f, balls.data()); });
    vector<float> state;
    for (const Ball &ball : balls) state.push_back(ball.position[0] + ball.velocity[2] + ball.bounces);
    return {shape({n}), checksum(state)};
}

// Gathers.

// A node near another, as in a mesh that has been numbered well.
static uint32_t near(int node, int nodes, int draw) { return (node + int(300 * noise(9, draw))) % nodes; }

KERNEL void average(int n, In<uint32_t> starts, In<uint32_t> neighbours, In<double> u, Out<double> out) {
#pragma omp parallel for
    for (int node = 0; node < n; node++) {
        double sum = 0;
        for (uint32_t k = starts[node]; k < starts[node + 1]; k++) sum += u[neighbours[k]];
        out[node] = sum / (starts[node + 1] - starts[node]);
    }
}

static Outcome smoothing(Timer &timer) {
    int n = 40000;
    vector<uint32_t> starts{0}, neighbours;
    for (int node = 0; node < n; node++) {
        for (int k = 0; k < 4 + int(6 * noise(1, node)); k++) neighbours.push_back(near(node, n, neighbours.size()));
        starts.push_back(neighbours.size());
    }
    vector<double> u = units(2, n), out(n);
    timer.run([&] { average(n, starts.data(), neighbours.data(), u.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

KERNEL void flux(int n, In<uint32_t> ends, In<double> lengths, In<double> state, Out<double> out) {
#pragma omp parallel for
    for (long edge = 0; edge < n; edge++) {
        size_t a = ends[2 * edge], b = ends[2 * edge + 1];
        for (int v = 0; v < 4; v++) out[4 * edge + v] = lengths[edge] * (state[4 * a + v] - 0.5 * state[4 * b + v]);
    }
}

static Outcome edge_flux(Timer &timer) {
    int nodes = 15000, n = 45000;
    vector<uint32_t> ends(2 * n);
    for (int k = 0; k < 2 * n; k++) ends[k] = near(k / 6, nodes, k);
    vector<double> lengths = units(1, n), state = units(2, 4 * nodes), out(4 * n);
    timer.run([&] { flux(n, ends.data(), lengths.data(), state.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

// Scatters, in which each thread has a copy of the target.

KERNEL void count_bytes(int n, In<uint8_t> bytes, Out<uint32_t> counts) {
#pragma omp parallel for reduction(+ : counts[:256])
    for (int i = 0; i < n; i++) counts[bytes[i]]++;
}

static Outcome byte_counts(Timer &timer) {
    int n = 300000;
    auto bytes = random<uint8_t>(1, n, 0, 256);
    vector<uint32_t> counts(256);
    timer.run([&] { count_bytes(n, bytes.data(), counts.data()); });
    return {shape({n}), checksum(counts)};
}

KERNEL void spread(int n, int nodes, In<double> x, Out<double> charge) {
#pragma omp parallel for reduction(+ : charge[:nodes])
    for (int i = 0; i < n; i++) {
        int cell = int(x[i]);
        double share = x[i] - cell;
        charge[cell] += 1 - share;
        charge[cell + 1] += share;
    }
}

static Outcome charge(Timer &timer) {
    int n = 100000, cells = 4096;
    vector<double> x = random(1, n, 0, cells), charge(cells + 1);
    timer.run([&] { spread(n, cells + 1, x.data(), charge.data()); });
    return {shape({n}), checksum(charge)};
}

// A loop that diverges, and elementary functions.

KERNEL void anomaly(int n, In<double> mean, In<double> eccentricity, Out<double> out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        double m = mean[i], e = eccentricity[i], x = m;
        for (int turn = 0; turn < 50; turn++) {
            double step = (x - e * sin(x) - m) / (1 - e * cos(x));
            x -= step;
            if (std::abs(step) < 1e-12) break;
        }
        out[i] = x;
    }
}

static Outcome kepler(Timer &timer) {
    int n = 10000;
    vector<double> mean = random(1, n, 0, 6), e = random(2, n, 0, 0.8), out(n);
    timer.run([&] { anomaly(n, mean.data(), e.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

KERNEL void rate(int n, double power, In<double> t, In<double> p, Out<double> out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) out[i] = pow(t[i], power) * exp(-900 / t[i]) * (1 + tanh(log(p[i])));
}

static Outcome rates(Timer &timer) {
    int n = 30000;
    vector<double> t = random(1, n, 300, 2000), p = random(2, n, 0.5, 5), out(n);
    timer.run([&] { rate(n, 0.7, t.data(), p.data(), out.data()); });
    return {shape({n}), checksum(out)};
}

// A time loop that watches its residual.

KERNEL double change(int n, In<double> u, In<double> v) {
    double largest = 0;
#pragma omp parallel for reduction(max : largest)
    for (int i = 1; i < n - 1; i++)
#pragma omp simd reduction(max : largest)
        for (int j = 1; j < n - 1; j++) largest = std::max(largest, std::abs(u[i * n + j] - v[i * n + j]));
    return largest;
}

static Outcome jacobi(Timer &timer) {
    int n = 130, steps = 100;
    vector<double> u = units(1, n * n), v = u, changes(steps);
    timer.run([&] {
        for (double &largest : changes) {
            relax(n, n, u.data(), v.data());
            largest = change(n, u.data(), v.data());
            std::swap(u, v);
        }
    });
    return {shape({steps, n, n}), checksum(u) + checksum(changes)};
}

static const Workloads WORKLOADS = {
    {"filter", filter},           {"interleaved", interleaved},
    {"box27", box27},             {"column_major", column_major},
    {"column_major3d", column_major3d}, {"flat_index", flat_index},
    {"advection", advection},     {"transpose", transpose},
    {"column_sums", column_sums}, {"matvec", matvec},
    {"row_updates", row_updates}, {"tridiagonal", tridiagonal},
    {"abt", abt},                 {"product", product},
    {"cholesky6", cholesky6},     {"bounce", bounce},
    {"smoothing", smoothing},     {"edge_flux", edge_flux},
    {"byte_counts", byte_counts}, {"atomic_charge", charge},
    {"deposit_charge", charge},   {"kepler", kepler},
    {"rates", rates},             {"jacobi", jacobi},
};

int main(int argc, char **argv) { run(WORKLOADS, argc, argv); }
