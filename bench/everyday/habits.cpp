// The OpenMP twin of `habits.rs`: the same loops, data and output.
//
//     g++ -O3 -march=native -fopenmp habits.cpp

#include "harness.hpp"

using std::array;
using Pair = array<float, 2>;
using Triple = array<float, 3>;

template <class T, class F> static vector<T> table(int n, F element) {
    vector<T> values(n);
    for (int i = 0; i < n; i++) values[i] = element(i);
    return values;
}

// A number in [-0.5, 0.5).
static float centred(uint64_t seed, int i) { return float(noise(seed, i) - 0.5); }

template <class T> struct Cplx {
    T re, im;
    Cplx conj() const { return {re, -im}; }
    Cplx operator*(Cplx o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
    void operator+=(Cplx o) { re += o.re, im += o.im; }
};

// 1. Streaming through several arrays, with offsets.

static inline uint8_t clip(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }

KERNEL void to_rgb(int width, int height, In<uint8_t> frame, Out<uint8_t> rgb) {
    int size = width * height;
#pragma omp parallel for
    for (int row = 0; row < height; row++)
        for (int col = 0; col < width; col++) {
            int chroma = (row / 2) * (width / 2) + col / 2;
            int c = frame[row * width + col] - 16;
            int d = frame[size + chroma] - 128;
            int e = frame[size + size / 4 + chroma] - 128;
            int p = (row * width + col) * 3;
            rgb[p] = clip((298 * c + 409 * e + 128) >> 8);
            rgb[p + 1] = clip((298 * c - 100 * d - 208 * e + 128) >> 8);
            rgb[p + 2] = clip((298 * c + 516 * d + 128) >> 8);
        }
}

static Outcome yuv420(Timer &timer) {
    int height = 486, width = 722;
    auto frame = table<uint8_t>(height * width * 3 / 2, [](int i) { return pick(1, i, 256); });
    vector<uint8_t> rgb(3 * height * width);
    timer.run([&] { to_rgb(width, height, frame.data(), rgb.data()); });
    return {shape({height, width}), checksum(rgb)};
}

KERNEL void correlate(int n, int lag, Cplx<float> phase, In<uint8_t> flagged, In<Cplx<float>> a, In<Cplx<float>> b,
                      Out<Cplx<float>> vis, Out<uint16_t> samples) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++)
        if (!(flagged[i] || flagged[i + lag])) {
            vis[i] += a[i + lag] * b[i].conj() * phase;
            samples[i] += 1;
        }
}

static Outcome visibility(Timer &timer) {
    int n = 163841, lag = 37;
    auto signal = [&](int seed) {
        return table<Cplx<float>>(n + lag, [&](int i) { return Cplx<float>{centred(seed, 2 * i), centred(seed, 2 * i + 1)}; });
    };
    auto a = signal(1), b = signal(2);
    auto flagged = table<uint8_t>(n + lag, [](int i) { return noise(3, i / 5) < 0.04; });
    vector<Cplx<float>> vis(n);
    vector<uint16_t> samples(n);
    timer.run([&] { correlate(n, lag, {0.6f, 0.8f}, flagged.data(), a.data(), b.data(), vis.data(), samples.data()); });
    return {to_string(n), checksum(table<Pair>(n, [&](int i) { return Pair{vis[i].re, vis[i].im}; })) + checksum(samples) / 8};
}

// 2. A stencil in three dimensions.

KERNEL void over_relax(int nx, int ny, int nz, int colour, double omega, double cx, double cy, In<double> cz, In<double> rhs,
                       Out<double> p) {
    int sy = nx + 2, sz = sy * (ny + 2);
#pragma omp parallel for
    for (int k = 1; k <= nz; k++)
        for (int j = 1; j <= ny; j++)
#pragma omp simd
            for (int i = 1 + (1 + j + k + colour) % 2; i <= nx; i += 2) {
                int c = i + j * sy + k * sz;
                double diag = 2 * cx + 2 * cy + cz[k - 1] + cz[k];
                double res = cx * (p[c - 1] + p[c + 1]) + cy * (p[c - sy] + p[c + sy]) + cz[k - 1] * p[c - sz] + cz[k] * p[c + sz] - rhs[c];
                p[c] = (1 - omega) * p[c] + omega * res / diag;
            }
}

static Outcome red_black(Timer &timer) {
    int nx = 93, ny = 61, nz = 38, n = (nx + 2) * (ny + 2) * (nz + 2);
    auto rhs = random(1, n, -1, 1), p = random(2, n, -1, 1), cz = random(3, nz + 1, 1, 3);
    timer.run([&] {
        for (int colour = 0; colour < 2; colour++) over_relax(nx, ny, nz, colour, 1.6, 1.0, 0.8, cz.data(), rhs.data(), p.data());
    });
    return {shape({nx, ny, nz}), checksum(p)};
}

KERNEL void find_peaks(int nz, int ny, int nx, uint16_t threshold, In<uint16_t> stack, Out<uint8_t> peak) {
#pragma omp parallel for collapse(2)
    for (int z = 0; z < nz; z++)
        for (int y = 0; y < ny; y++)
            for (int x = 0; x < nx; x++) {
                uint16_t brightest = threshold;
                for (int dz = -1; dz <= 1; dz++)
                    for (int dy = -1; dy <= 1; dy++)
                        for (int dx = -1; dx <= 1; dx++) {
                            if (dz == 0 && dy == 0 && dx == 0) continue;
                            int zz = z + dz, yy = y + dy, xx = x + dx;
                            if (zz < 0 || yy < 0 || xx < 0 || zz >= nz || yy >= ny || xx >= nx) continue;
                            brightest = std::max(brightest, stack[(zz * ny + yy) * nx + xx]);
                        }
                peak[(z * ny + y) * nx + x] = stack[(z * ny + y) * nx + x] > brightest;
            }
}

static Outcome voxel_peaks(Timer &timer) {
    int nz = 17, ny = 59, nx = 83;
    auto stack = table<uint16_t>(nz * ny * nx, [](int i) { return pick(1, i, 4096); });
    vector<uint8_t> peak(nz * ny * nx);
    timer.run([&] { find_peaks(nz, ny, nx, 900, stack.data(), peak.data()); });
    return {shape({nz, ny, nx}), checksum(peak)};
}

// 3. A periodic stencil.

static inline int wrap(int i, int n) {
    while (i < 0) i += n;
    while (i >= n) i -= n;
    return i;
}

KERNEL void trace_back(int nx, int ny, float dt, In<Pair> wind, In<float> q, Out<float> next) {
#pragma omp parallel for
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            float x = i - dt * wind[j * nx + i][0], y = j - dt * wind[j * nx + i][1];
            int ix = int(std::floor(x)), iy = int(std::floor(y));
            float s = x - ix, t = y - iy;
            int i0 = wrap(ix, nx), i1 = wrap(ix + 1, nx), j0 = wrap(iy, ny), j1 = wrap(iy + 1, ny);
            next[j * nx + i] = (1 - t) * ((1 - s) * q[j0 * nx + i0] + s * q[j0 * nx + i1]) +
                               t * ((1 - s) * q[j1 * nx + i0] + s * q[j1 * nx + i1]);
        }
}

static Outcome semi_lagrange(Timer &timer) {
    int ny = 271, nx = 389;
    auto wind = table<Pair>(ny * nx, [&](int c) { return Pair{(c / nx) / 32.0f - 4 + centred(1, c), 3 - (c % nx) / 64.0f + centred(2, c)}; });
    vector<float> q = singles(3, ny * nx, 0, 1), next(ny * nx);
    timer.run([&] { trace_back(nx, ny, 0.75f, wind.data(), q.data(), next.data()); });
    return {shape({ny, nx}), checksum(next)};
}

KERNEL void tendency(int members, int n, In<double> forcing, In<double> x, Out<double> dxdt) {
#pragma omp parallel for
    for (int member = 0; member < members; member++)
        for (int k = 0; k < n; k++) {
            auto roll = [&](int shift) { return x[member * n + (k - shift + n) % n]; };
            dxdt[member * n + k] = (roll(-1) - roll(2)) * roll(1) - x[member * n + k] + forcing[member];
        }
}

static Outcome lorenz96(Timer &timer) {
    int members = 5003, n = 18;
    vector<double> x = random(1, members * n, -5, 10), forcing = random(2, members, 7, 9), dxdt(members * n);
    timer.run([&] { tendency(members, n, forcing.data(), x.data(), dxdt.data()); });
    return {shape({members, n}), checksum(dxdt)};
}

// 4. Reading down columns.

KERNEL void find_cloud_top(int nx, int ny, int nlev, In<float> dp, In<float> qc, In<float> qi, In<float> temp, Out<int> ktop,
                           Out<float> ctt) {
#pragma omp parallel for
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            float tau = 0;
            ktop[i + j * nx] = 0;
            ctt[i + j * nx] = -999;
            for (int k = nlev; k >= 1; k--) {
                int c = i + (j + (k - 1) * ny) * nx;
                tau += (0.145f * qc[c] + 0.272f * qi[c]) * dp[k - 1];
                if (tau >= 1) {
                    ktop[i + j * nx] = k;
                    ctt[i + j * nx] = temp[c] - 273.15f;
                    break;
                }
            }
        }
}

static Outcome cloud_top(Timer &timer) {
    int nx = 143, ny = 97, nlev = 47, n = nx * ny * nlev;
    auto water = [&](int seed) { return table<float>(n, [&](int c) { return noise(seed, c / 11) < 0.08 ? noise(seed + 1, c) : 0; }); };
    vector<float> qc = water(1), qi = water(3), temp = singles(5, n, 210, 300), dp = singles(6, nlev, 1, 3), ctt(nx * ny);
    vector<int> ktop(nx * ny);
    timer.run([&] { find_cloud_top(nx, ny, nlev, dp.data(), qc.data(), qi.data(), temp.data(), ktop.data(), ctt.data()); });
    return {shape({nx, ny, nlev}), checksum(ktop) + checksum(ctt) / 8};
}

constexpr int16_t MISSING = -9999;

KERNEL void gauge_extremes(int days, int gauges, In<int16_t> rain, Out<uint16_t> longest, Out<int> wettest) {
#pragma omp parallel for
    for (int gauge = 0; gauge < gauges; gauge++) {
        int run = 0, best = 0, record = -1, most = 0;
        for (int day = 0; day < days; day++) {
            int amount = rain[day * gauges + gauge];
            if (amount == MISSING) continue;
            if (amount >= 0 && amount <= 9) {
                best = std::max(best, ++run);
            } else {
                run = 0;
                if (record < 0 || amount > most) record = day, most = amount;
            }
        }
        longest[gauge] = best;
        wettest[gauge] = record;
    }
}

static Outcome dry_spells(Timer &timer) {
    int days = 366, gauges = 877;
    auto rain = table<int16_t>(days * gauges, [](int c) {
        int draw = pick(1, c, 100);
        return draw < 2 ? MISSING : draw < 72 ? 0 : pick(2, c, 400);
    });
    vector<uint16_t> longest(gauges);
    vector<int> wettest(gauges);
    timer.run([&] { gauge_extremes(days, gauges, rain.data(), longest.data(), wettest.data()); });
    return {shape({days, gauges}), checksum(longest) + checksum(wettest)};
}

// 5. A small dense product.

KERNEL double assign(int n, int k, int dims, In<float> points, In<float> centres, Out<uint8_t> labels) {
    double inertia = 0;
#pragma omp parallel for reduction(+ : inertia)
    for (int p = 0; p < n; p++) {
        int label = 0;
        float least = 3e38f;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int d = 0; d < dims; d++) {
                float gap = centres[c * dims + d] - points[p * dims + d];
                distance += gap * gap;
            }
            if (distance < least) least = distance, label = c;
        }
        labels[p] = label;
        inertia += least;
    }
    return inertia;
}

static Outcome k_means(Timer &timer) {
    int n = 14323, k = 11, dims = 13;
    auto points = singles(1, n * dims, 0, 1), centres = singles(2, k * dims, 0, 1);
    vector<uint8_t> labels(n);
    double inertia = 0;
    timer.run([&] { inertia = assign(n, k, dims, points.data(), centres.data(), labels.data()); });
    return {shape({n, k, dims}), checksum(labels) + 10 * inertia};
}

KERNEL void superpose(int m, int n, int modes, double beta, In<double> a, int lda, In<double> b, int ldb, Out<double> c, int ldc) {
#pragma omp parallel for
    for (int j = 1; j <= n; j++)
#pragma omp simd
        for (int i = 1; i <= m; i++) {
            double temp = 0;
            for (int l = 1; l <= modes; l++) temp += a[i - 1 + (l - 1) * lda] * b[l - 1 + (j - 1) * ldb];
            c[i - 1 + (j - 1) * ldc] = beta * c[i - 1 + (j - 1) * ldc] + temp;
        }
}

static Outcome modal(Timer &timer) {
    int m = 2711, n = 29, modes = 19, lda = m + 1, ldb = 20, ldc = m + 1;
    auto a = random(1, lda * modes, -1, 1), b = random(2, ldb * n, -1, 1), c = random(3, ldc * n, -1, 1);
    timer.run([&] { superpose(m, n, modes, 0.5, a.data(), lda, b.data(), ldb, c.data(), ldc); });
    return {shape({m, n, modes}), checksum(c)};
}

// 6. Small local matrices.

constexpr double XI[4] = {-1, 1, 1, -1}, ETA[4] = {-1, -1, 1, 1}, GAUSS = 0.5773502691896258;
using Elasticity = array<array<double, 3>, 3>;

KERNEL void element_stiffness(int n, Elasticity d, In<double> coord, Out<double> ke) {
#pragma omp parallel for firstprivate(d)
    for (int e = 0; e < n; e++) {
        double k[8][8] = {};
        for (int gp = 0; gp < 4; gp++) {
            double xi = GAUSS * XI[gp], eta = GAUSS * ETA[gp], der[2][4], jac[2][2] = {};
            for (int a = 0; a < 4; a++) {
                der[0][a] = 0.25 * XI[a] * (1 + eta * ETA[a]);
                der[1][a] = 0.25 * ETA[a] * (1 + xi * XI[a]);
                for (int r = 0; r < 2; r++)
                    for (int c = 0; c < 2; c++) jac[r][c] += der[r][a] * coord[c + 2 * a + 8 * e];
            }
            double det = jac[0][0] * jac[1][1] - jac[0][1] * jac[1][0], b[3][8] = {};
            for (int a = 0; a < 4; a++) {
                double dx = (jac[1][1] * der[0][a] - jac[0][1] * der[1][a]) / det;
                double dy = (jac[0][0] * der[1][a] - jac[1][0] * der[0][a]) / det;
                b[0][2 * a] = dx;
                b[1][2 * a + 1] = dy;
                b[2][2 * a] = dy;
                b[2][2 * a + 1] = dx;
            }
            for (int j = 0; j < 8; j++) {
                double db[3];
                for (int r = 0; r < 3; r++) db[r] = det * (d[r][0] * b[0][j] + d[r][1] * b[1][j] + d[r][2] * b[2][j]);
                for (int i = 0; i < 8; i++) k[j][i] += b[0][i] * db[0] + b[1][i] * db[1] + b[2][i] * db[2];
            }
        }
        for (int j = 0; j < 8; j++)
            for (int i = 0; i < 8; i++) ke[i + 8 * j + 64 * e] = k[j][i];
    }
}

static Outcome quad_stiffness(Timer &timer) {
    int n = 4187;
    auto coord = table<double>(8 * n, [](int c) { return (c % 2 ? ETA : XI)[c / 2 % 4] + 0.5 * noise(1, c); });
    vector<double> ke(64 * n);
    Elasticity d = {{{1.1, 0.33, 0}, {0.33, 1.1, 0}, {0, 0, 0.385}}};
    timer.run([&] { element_stiffness(n, d, coord.data(), ke.data()); });
    return {to_string(n), checksum(ke)};
}

struct Link {
    Cplx<double> m[3][3];

    Link adjoint() const {
        Link out;
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++) out.m[r][c] = m[c][r].conj();
        return out;
    }

    Link operator*(const Link &other) const {
        Link product = {};
        for (int r = 0; r < 3; r++)
            for (int k = 0; k < 3; k++)
                for (int c = 0; c < 3; c++) product.m[r][c] += m[r][k] * other.m[k][c];
        return product;
    }
};

KERNEL void staple(int n, In<Link> u, In<Link> v, In<Link> w, Out<Link> out) {
#pragma omp parallel for
    for (int site = 0; site < n; site++) out[site] = u[site] * v[site] * w[site].adjoint();
}

static Outcome su3(Timer &timer) {
    int n = 10 * 10 * 10 * 14;
    auto links = [&](int seed) {
        vector<Link> all(n);
        for (int k = 0; k < 9 * n; k++) all[k / 9].m[k / 3 % 3][k % 3] = {noise(seed, 2 * k) - 0.5, noise(seed, 2 * k + 1) - 0.5};
        return all;
    };
    vector<Link> u = links(1), v = links(2), w = links(3), out(n);
    timer.run([&] { staple(n, u.data(), v.data(), w.data(), out.data()); });
    vector<double> flat(18 * n);
    std::memcpy(flat.data(), out.data(), n * sizeof(Link));
    return {to_string(n), checksum(flat)};
}

// 7. An array of structs.

constexpr uint8_t DEAD = 1, LOW_GAIN = 2;

struct Hit {
    int64_t clock;
    uint16_t channel, adc[6];
    uint8_t flags;
    float energy, time;
};

struct Channel {
    float pedestal, gain[2];
    int delay;
};

KERNEL void calibrate(int n, int64_t trigger, In<Channel> channels, Out<Hit> hits) {
#pragma omp parallel for
    for (int h = 0; h < n; h++) {
        Hit &hit = hits[h];
        if (hit.flags & DEAD) {
            hit.energy = 0;
            continue;
        }
        const Channel &channel = channels[hit.channel];
        int sum = 0, imax = 0;
        for (int s = 0; s < 6; s++) {
            sum += hit.adc[s];
            if (hit.adc[s] > hit.adc[imax]) imax = s;
        }
        hit.energy = (sum - 6 * channel.pedestal) * channel.gain[hit.flags & LOW_GAIN ? 1 : 0];
        hit.time = float(hit.clock - trigger - channel.delay) * 0.5f + 25.0f * imax;
    }
}

static Outcome calorimeter(Timer &timer) {
    int n = 71993, m = 2592;
    int64_t trigger = 1700000000000;
    auto channels = table<Channel>(m, [](int c) {
        return Channel{200 + 16 * centred(1, c), {0.0625f * (1 + centred(2, c)), 1 + centred(3, c)}, pick(4, c, 40)};
    });
    auto hits = table<Hit>(n, [&](int h) {
        Hit hit = {};
        hit.clock = trigger + pick(5, h, 1000);
        hit.channel = pick(6, h, m);
        for (int s = 0; s < 6; s++) hit.adc[s] = 180 + pick(7, 6 * h + s, 900);
        hit.flags = (noise(8, h) < 0.03) * DEAD + (noise(9, h) < 0.2) * LOW_GAIN;
        return hit;
    });
    timer.run([&] { calibrate(n, trigger, channels.data(), hits.data()); });
    return {to_string(n), checksum(table<Pair>(n, [&](int h) { return Pair{hits[h].energy, hits[h].time}; }))};
}

enum Stage : uint8_t { Susceptible, Exposed, Infectious, Recovered };

struct Person {
    Stage stage;
    uint8_t days;
    float load;
    uint16_t district;
    uint8_t age;
    bool vaccinated;
};

constexpr float RISK_BY_DECADE[10] = {0.4f, 0.6f, 1, 1, 1, 1.1f, 1.2f, 1.4f, 1.6f, 1.8f};

KERNEL void live_a_day(int n, In<float> pressure, In<float> draws, In<Person> today, Out<Person> tomorrow) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        Person p = today[i];
        switch (p.stage) {
        case Susceptible:
            if (draws[i] < pressure[p.district] * RISK_BY_DECADE[p.age / 10] * (p.vaccinated ? 0.25f : 1.0f)) p.stage = Exposed, p.days = 4;
            break;
        case Exposed:
            if (p.days == 0) p.stage = Infectious, p.load = 1 + draws[i];
            else p.days--;
            break;
        case Infectious:
            if (p.load < 0.2f) p.stage = Recovered;
            else p.load *= 0.75f;
            break;
        case Recovered: break;
        }
        tomorrow[i] = p;
    }
}

static Outcome epidemic(Timer &timer) {
    int n = 131759, districts = 419;
    auto today = table<Person>(n, [&](int i) {
        int draw = pick(1, i, 10);
        Stage stage = draw < 6 ? Susceptible : draw == 6 ? Exposed : draw == 7 ? Infectious : Recovered;
        return Person{stage, uint8_t(pick(2, i, 5)), float(noise(2, i)), uint16_t(i * districts / n), uint8_t(pick(3, i, 95)), noise(4, i) < 0.55};
    });
    vector<Person> tomorrow(n);
    auto pressure = singles(5, districts, 0, 0.125), draws = singles(6, n, 0, 1);
    timer.run([&] { live_a_day(n, pressure.data(), draws.data(), today.data(), tomorrow.data()); });
    auto code = [&](int i) {
        Person p = tomorrow[i];
        return p.stage == Susceptible ? p.age / 64.0 : p.stage == Exposed ? 2.0 + p.days : p.stage == Infectious ? 8.0 + p.load : 11.0;
    };
    return {to_string(n), checksum(table<double>(n, code))};
}

// 8. Gathers over an unstructured mesh.

// A node near another, as in a mesh that has been numbered well.
static int near(int seed, int k, int node, int nodes) { return (node + nodes - 150 + pick(seed, k, 301)) % nodes; }

KERNEL void block_product(int n, int nb, In<int> ia, In<int> ja, In<double> a, In<double> x, Out<double> y) {
#pragma omp parallel for
    for (int row = 0; row < n; row++) {
        for (int i = 0; i < nb; i++) y[i + nb * row] = 0;
        for (int k = ia[row]; k <= ia[row + 1] - 1; k++) {
            int col = ja[k - 1];
            for (int j = 0; j < nb; j++)
                for (int i = 0; i < nb; i++) y[i + nb * row] += a[i + nb * (j + nb * (k - 1))] * x[j + nb * (col - 1)];
        }
    }
}

static Outcome block_csr(Timer &timer) {
    int n = 3571, nb = 4;
    vector<int> ia = {1}, ja;
    for (int row = 0; row < n; row++) {
        for (int k = 0; k < 5 + pick(1, row, 11); k++) ja.push_back(near(2, ja.size(), row, n) + 1);
        ia.push_back(ja.size() + 1);
    }
    vector<double> a = random(3, nb * nb * ja.size(), -1, 1), x = random(4, nb * n, -1, 1), y(nb * n);
    timer.run([&] { block_product(n, nb, ia.data(), ja.data(), a.data(), x.data(), y.data()); });
    return {shape({n, nb}), checksum(y)};
}

KERNEL void limit(int n, In<int> starts, In<int> list, In<Pair> centre, In<Pair> gradient, In<float> u, Out<float> phi) {
#pragma omp parallel for
    for (int cell = 0; cell < n; cell++) {
        float low = u[cell], high = u[cell], least = 1;
        for (int k = starts[cell]; k < starts[cell + 1]; k++) {
            low = std::min(low, u[list[k]]);
            high = std::max(high, u[list[k]]);
        }
        auto [x, y] = centre[cell];
        auto [gx, gy] = gradient[cell];
        for (int k = starts[cell]; k < starts[cell + 1]; k++) {
            float rise = 0.5f * (gx * (centre[list[k]][0] - x) + gy * (centre[list[k]][1] - y));
            if (rise > 1e-6f) least = std::min(least, (high - u[cell]) / rise);
            else if (rise < -1e-6f) least = std::min(least, (low - u[cell]) / rise);
        }
        phi[cell] = least;
    }
}

static Outcome barth(Timer &timer) {
    int n = 27449;
    vector<int> starts = {0}, list;
    for (int cell = 0; cell < n; cell++) {
        for (int k = 0; k < 3 + pick(1, cell, 6); k++) list.push_back(near(2, list.size(), cell, n));
        starts.push_back(list.size());
    }
    auto pairs = [&](int seed) { return table<Pair>(n, [&](int c) { return Pair{2 * centred(seed, 2 * c), 2 * centred(seed, 2 * c + 1)}; }); };
    auto centre = pairs(3), gradient = pairs(4);
    vector<float> u = singles(5, n, 0, 1), phi(n);
    timer.run([&] { limit(n, starts.data(), list.data(), centre.data(), gradient.data(), u.data(), phi.data()); });
    return {to_string(n), checksum(phi)};
}

// 9. A scatter.

KERNEL void rasterize(int n, int rows, int cols, Pair origin, float pixel, In<Triple> points, float *ground, int *returns) {
#pragma omp parallel for reduction(min : ground[:rows * cols]) reduction(+ : returns[:rows * cols])
    for (int p = 0; p < n; p++) {
        auto [x, y, z] = points[p];
        int64_t col = int64_t(std::floor((x - origin[0]) / pixel)), row = int64_t(std::floor((y - origin[1]) / pixel));
        if (row < 0 || row >= rows || col < 0 || col >= cols) continue;
        ground[row * cols + col] = std::min(ground[row * cols + col], z);
        returns[row * cols + col] += 1;
    }
}

static Outcome lidar(Timer &timer) {
    int n = 118301, rows = 157, cols = 203;
    auto points = table<Triple>(n, [](int p) {
        return Triple{(p % 431) / 4.0f + centred(1, p), (p / 431) * 0.3125f + centred(2, p), 40 + 16 * centred(3, p)};
    });
    vector<float> ground(rows * cols);
    vector<int> returns(rows * cols);
    timer.run([&] {
        std::fill(ground.begin(), ground.end(), 99.0f);
        std::fill(returns.begin(), returns.end(), 0);
        rasterize(n, rows, cols, {2, 3}, 0.5f, points.data(), ground.data(), returns.data());
    });
    return {to_string(n), checksum(ground) + 10 * checksum(returns)};
}

KERNEL void count_distances(int n, int bins, double side, double delr, In<double> x, In<double> y, In<double> z, int64_t *hist) {
#pragma omp parallel for schedule(dynamic, 8) reduction(+ : hist[:bins])
    for (int i = 0; i < n - 1; i++)
        for (int j = i + 1; j < n; j++) {
            double dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
            dx -= side * std::rint(dx / side);
            dy -= side * std::rint(dy / side);
            dz -= side * std::rint(dz / side);
            int bin = int(std::sqrt(dx * dx + dy * dy + dz * dz) / delr) + 1;
            if (bin <= bins) hist[bin - 1] += 2;
        }
}

static Outcome pair_histogram(Timer &timer) {
    int n = 691, bins = 150;
    double side = 9.4;
    auto x = random(1, n, 0, side), y = random(2, n, 0, side), z = random(3, n, 0, side);
    vector<int64_t> hist(bins);
    timer.run([&] {
        std::fill(hist.begin(), hist.end(), 0);
        count_distances(n, bins, side, 0.5 * side / bins, x.data(), y.data(), z.data(), hist.data());
    });
    return {shape({n, bins}), checksum(hist)};
}

// 10. A loop that diverges.

constexpr float ATTENUATION[4] = {0.001f, 0.02f, 0.05f, 0.6f};

KERNEL void walk(int n, array<int, 3> dims, Triple source, In<Triple> directions, In<uint8_t> tissue, Out<float> depth) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int r = 0; r < n; r++) {
        Triple dir = directions[r];
        int cell[3], step[3];
        float tmax[3], tdelta[3], t = 0, sum = 0;
        for (int a = 0; a < 3; a++) {
            cell[a] = int(source[a]);
            step[a] = dir[a] > 0 ? 1 : -1;
            tdelta[a] = 1 / std::abs(dir[a]);
            tmax[a] = (cell[a] + (step[a] > 0) - source[a]) / dir[a];
        }
        while (sum < 4) {
            int a = tmax[0] < tmax[1] ? 0 : 1;
            if (tmax[2] < tmax[a]) a = 2;
            sum += ATTENUATION[tissue[(cell[2] * dims[1] + cell[1]) * dims[0] + cell[0]]] * (tmax[a] - t);
            t = tmax[a];
            tmax[a] += tdelta[a];
            cell[a] += step[a];
            if (cell[a] < 0 || cell[a] >= dims[a]) break;
        }
        depth[r] = std::min(sum, 4.0f);
    }
}

static Outcome ray_walk(Timer &timer) {
    int n = 3001;
    const uint8_t kinds[10] = {0, 0, 1, 1, 1, 1, 1, 2, 2, 3};
    auto tissue = table<uint8_t>(71 * 67 * 45, [&](int v) { return kinds[pick(1, v / 6, 10)]; });
    auto directions = table<Triple>(n, [](int r) {
        double d[3];
        for (int a = 0; a < 3; a++) d[a] = noise(2, 3 * r + a) - 0.4999999;
        double length = std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
        return Triple{float(d[0] / length), float(d[1] / length), float(d[2] / length)};
    });
    vector<float> depth(n);
    timer.run([&] { walk(n, {71, 67, 45}, {30.3f, 35.6f, 20.2f}, directions.data(), tissue.data(), depth.data()); });
    return {to_string(n), checksum(depth)};
}

static inline bool is(const uint8_t *dna, const char *codon) { return std::memcmp(dna, codon, 3) == 0; }

// The number of codons before the first stop, or -1.
static inline int open_frame(const uint8_t *dna, int length) {
    if (length < 3 || !is(dna, "ATG")) return -1;
    for (int k = 0; k + 3 <= length; k += 3)
        if (is(dna + k, "TAA") || is(dna + k, "TAG") || is(dna + k, "TGA")) return k / 3;
    return -1;
}

KERNEL void longest_frame(int n, int length, In<uint8_t> bases, Out<uint16_t> codons) {
#pragma omp parallel for
    for (int read = 0; read < n; read++) {
        int best = 0;
        for (int start = 0; start < length; start++) best = std::max(best, open_frame(bases + read * length + start, length - start));
        codons[read] = best;
    }
}

static Outcome reading_frames(Timer &timer) {
    int n = 1777, length = 251;
    auto bases = table<uint8_t>(n * length, [](int i) { return "ACGT"[pick(1, i, 4)]; });
    vector<uint16_t> codons(n);
    timer.run([&] { longest_frame(n, length, bases.data(), codons.data()); });
    return {shape({n, length}), checksum(codons)};
}

// 11. Elementary functions.

constexpr float RADIANS = float(M_PI / 180), DEGREES = float(180 / M_PI);

KERNEL void sunlight(int n, int m, float declination, In<float> hours, In<float> latitude, In<Pair> slope, Out<float> out) {
#pragma omp parallel for
    for (int site = 0; site < n; site++)
        for (int h = 0; h < m; h++) {
            float lat = latitude[site] * RADIANS, dec = declination * RADIANS, angle = 15 * (hours[h] - 12) * RADIANS;
            float mu = sinf(lat) * sinf(dec) + cosf(lat) * cosf(dec) * cosf(angle);
            if (mu <= 0) {
                out[site * m + h] = 0;
                continue;
            }
            float zenith = acosf(std::min(mu, 1.0f));
            float azimuth = atan2f(sinf(angle), cosf(angle) * sinf(lat) - tanf(dec) * cosf(lat));
            float air_mass = 1 / (mu + 0.50572f * powf(96.07995f - zenith * DEGREES, -1.6364f));
            float tilt = slope[site][0] * RADIANS, aspect = slope[site][1] * RADIANS;
            float incidence = mu * cosf(tilt) + sinf(zenith) * sinf(tilt) * cosf(azimuth - aspect);
            out[site * m + h] = 1353 * powf(0.7f, powf(air_mass, 0.678f)) * std::max(incidence, 0.0f);
        }
}

static Outcome insolation(Timer &timer) {
    int n = 1931, m = 12;
    vector<float> hours = table<float>(m, [](int h) { return 1 + 2 * h; }), latitude = singles(1, n, -60, 70), out(n * m);
    auto slope = table<Pair>(n, [](int s) { return Pair{float(40 * noise(2, s)), 360 * centred(3, s)}; });
    timer.run([&] { sunlight(n, m, 17.3f, hours.data(), latitude.data(), slope.data(), out.data()); });
    return {shape({n, m}), checksum(out)};
}

KERNEL double log_likelihood(int n, array<double, 4> theta, In<double> dose, In<double> reading, In<uint8_t> censored) {
    double top = theta[0], middle = theta[1], hill = theta[2], spread = theta[3], total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (int i = 0; i < n; i++) {
        double mean = 0.5 * top * (1 + std::tanh(hill * (std::log10(dose[i]) - middle)));
        double sigma = spread * std::exp(0.3 * mean);
        double z = (std::log1p(reading[i]) - mean) / sigma;
        total += censored[i] ? std::log(0.5 * std::erfc(-z / M_SQRT2)) : -0.5 * z * z - std::log(sigma * std::sqrt(2 * M_PI));
    }
    return total;
}

static Outcome tobit(Timer &timer) {
    int n = 21107;
    auto raw = random(2, n, 0, 8), dose = random(1, n, 0.01, 100);
    auto reading = table<double>(n, [&](int i) { return std::max(raw[i], 1.5); });
    auto censored = table<uint8_t>(n, [&](int i) { return raw[i] < 1.5; });
    double total = 0;
    timer.run([&] { total = log_likelihood(n, {2.0, 1.3, 1.1, 0.4}, dose.data(), reading.data(), censored.data()); });
    return {to_string(n), checksum(vector<double>{total})};
}

// 12. A time loop of small kernels, with a reduction.

KERNEL void number_pores(int n, In<uint8_t> pore, Out<int> label) {
#pragma omp parallel for simd
    for (int c = 0; c < n; c++) label[c] = pore[c] ? c + 1 : 0;
}

KERNEL bool spread_labels(int rows, int cols, In<uint8_t> pore, In<int> label, Out<int> next) {
    int changed = 0;
#pragma omp parallel for reduction(| : changed)
    for (int i = 1; i < rows - 1; i++)
#pragma omp simd reduction(| : changed)
        for (int j = 1; j < cols - 1; j++) {
            int c = i * cols + j;
            if (!pore[c]) continue;
            int own = label[c], up = label[c - cols], down = label[c + cols], left = label[c - 1], right = label[c + 1];
            int greatest = std::max(own, std::max(std::max(up, down), std::max(left, right)));
            next[c] = greatest;
            changed |= greatest != own;
        }
    return changed;
}

static Outcome components(Timer &timer) {
    int rows = 101, cols = 139, sweeps = 0;
    auto pore = table<uint8_t>(rows * cols, [&](int c) {
        return c / cols >= 1 && c / cols < rows - 1 && c % cols >= 1 && c % cols < cols - 1 && noise(1, c) < 0.45;
    });
    vector<int> label(rows * cols), next(rows * cols);
    timer.run([&] {
        number_pores(rows * cols, pore.data(), label.data());
        for (sweeps = 1; spread_labels(rows, cols, pore.data(), label.data(), next.data()); sweeps++) label.swap(next);
    });
    return {shape({sweeps, rows, cols}), checksum(label)};
}

struct Peak {
    float value;
    int at;
};

static inline Peak higher(Peak a, Peak b) { return b.value > a.value || (b.value == a.value && b.at < a.at) ? b : a; }
#pragma omp declare reduction(highest : Peak : omp_out = higher(omp_out, omp_in)) initializer(omp_priv = Peak{-1, 0})

KERNEL Peak brightest(int n, In<float> residual) {
    Peak peak = {-1, 0};
#pragma omp parallel for reduction(highest : peak)
    for (int c = 0; c < n; c++)
        if (std::abs(residual[c]) > peak.value) peak = {std::abs(residual[c]), c};
    return peak;
}

KERNEL void subtract_beam(int ny, int nx, int y0, int x0, float flux, In<float> beam, Out<float> residual) {
#pragma omp parallel for
    for (int y = 0; y < ny; y++)
#pragma omp simd
        for (int x = 0; x < nx; x++) residual[y * nx + x] -= flux * beam[(ny + y - y0) * 2 * nx + nx + x - x0];
}

static Outcome hogbom(Timer &timer) {
    int ny = 135, nx = 165, steps = 40;
    auto dirty = table<float>(ny * nx, [](int c) { return centred(1, c) + (noise(2, c) < 0.001 ? 20 + 16 * centred(3, c) : 0); });
    auto beam = table<float>(4 * ny * nx, [&](int c) {
        int dy = c / (2 * nx) - ny, dx = c % (2 * nx) - nx;
        return 1.0 / (1 + dy * dy + dx * dx);
    });
    vector<float> residual(ny * nx);
    timer.run([&] {
        residual = dirty;
        for (int step = 0; step < steps; step++) {
            Peak peak = brightest(ny * nx, residual.data());
            subtract_beam(ny, nx, peak.at / nx, peak.at % nx, 0.125f * peak.value, beam.data(), residual.data());
        }
    });
    return {shape({steps, ny, nx}), checksum(residual)};
}

int main(int argc, char **argv) {
#define W(name) {#name, name}
    run({W(yuv420), W(visibility), W(red_black), W(voxel_peaks), W(semi_lagrange), W(lorenz96), W(cloud_top), W(dry_spells),
         W(k_means), W(modal), W(quad_stiffness), W(su3), W(calorimeter), W(epidemic), W(block_csr), W(barth), W(lidar),
         W(pair_histogram), W(ray_walk), W(reading_frames), W(insolation), W(tobit), W(components), W(hogbom)},
        argc, argv);
}
