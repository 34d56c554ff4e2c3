// The OpenMP twin of `multigrid.rs`: the same cycle, data and output.
//
//     g++ -O3 -march=native -fopenmp multigrid.cpp

#include "harness.hpp"

constexpr int SWEEPS = 2;
// A level with fewer cells on a side is left to one thread.
constexpr long PARALLEL_FROM = 128;

// Each grid has `n` cells on a side, and so rows of `n + 1` points.

KERNEL void relax(long n, long colour, In<double> f, Out<double> u) {
    const long w = n + 1;
#pragma omp parallel for if (n >= PARALLEL_FROM)
    for (long i = 1; i < n; i++)
#pragma omp simd
        for (long p = i * w + 1 + (i + 1 + colour) % 2; p < i * w + n; p += 2)
            u[p] = 0.25 * (u[p - w] + u[p + w] + u[p - 1] + u[p + 1] + f[p]);
}

KERNEL void find_residual(long n, In<double> f, In<double> u, Out<double> r) {
    const long w = n + 1;
#pragma omp parallel for if (n >= PARALLEL_FROM)
    for (long i = 1; i < n; i++)
#pragma omp simd
        for (long p = i * w + 1; p < i * w + n; p++) r[p] = u[p - w] + u[p + w] + u[p - 1] + u[p + 1] + f[p] - 4 * u[p];
}

// Here and below, `n` is the coarse level's.
KERNEL void restrict_residual(long n, In<double> r, Out<double> f, Out<double> u) {
    const long w = n + 1, fine = 2 * n + 1;
#pragma omp parallel for if (2 * n >= PARALLEL_FROM)
    for (long i = 1; i < n; i++)
#pragma omp simd
        for (long j = 1; j < n; j++) {
            auto row = [&](long p) { return 0.5 * (r[p - 1] + r[p + 1]) + r[p]; };
            long p = 2 * i * fine + 2 * j;
            f[i * w + j] = 0.5 * (row(p - fine) + row(p + fine)) + row(p);
            u[i * w + j] = 0;
        }
}

KERNEL void correct(long n, In<double> e, Out<double> u) {
    const long w = n + 1, fine = 2 * n + 1;
#pragma omp parallel for if (2 * n >= PARALLEL_FROM)
    for (long i = 0; i < n; i++)
#pragma omp simd
        for (long j = 0; j < n; j++) {
            long c = i * w + j, p = 2 * i * fine + 2 * j;
            double near = e[c] + e[c + 1], far = e[c + w] + e[c + w + 1];
            u[p] += e[c];
            u[p + 1] += 0.5 * near;
            u[p + fine] += 0.5 * (e[c] + e[c + w]);
            u[p + fine + 1] += 0.25 * (near + far);
        }
}

struct Level {
    long n;
    vector<double> u, f, r;

    explicit Level(long n) : n(n), u((n + 1) * (n + 1)), f(u), r(u) {}

    void smooth() {
        for (int colour = 0; colour < 2 * SWEEPS; colour++) relax(n, colour, f.data(), u.data());
    }
};

static void cycle(vector<Level> &levels, size_t k) {
    Level &fine = levels[k];
    fine.smooth();
    if (k + 1 == levels.size()) return;
    Level &coarse = levels[k + 1];
    find_residual(fine.n, fine.f.data(), fine.u.data(), fine.r.data());
    restrict_residual(coarse.n, fine.r.data(), coarse.f.data(), coarse.u.data());
    cycle(levels, k + 1);
    correct(coarse.n, coarse.u.data(), fine.u.data());
    fine.smooth();
}

static Outcome multigrid(Timer &timer) {
    const int cycles = 2, n = 1024;
    vector<Level> levels;
    for (long side = n; side >= 2; side /= 2) levels.emplace_back(side);
    const double step = M_PI / n;
    for (long i = 1; i < n; i++)
        for (long j = 1; j < n; j++) {
            double long_wave = sin(i * step) * sin(j * step), short_wave = 0.1 * sin(7 * i * step) * sin(4 * j * step);
            levels[0].f[i * (n + 1) + j] = step * step * (2 * long_wave + 65 * short_wave);
        }
    timer.run([&] {
        for (int k = 0; k < cycles; k++) cycle(levels, 0);
    });
    return {shape({cycles, n, n}), checksum(levels[0].u)};
}

int main(int argc, char **argv) { run({{"multigrid", multigrid}}, argc, argv); }
