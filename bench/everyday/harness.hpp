// Times workloads, and makes their data, as `harness.rs` does.
//
// Kernels are `noipa`, so their sizes and coefficients are run-time values, as they are for a launch.

#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#define KERNEL __attribute__((noipa)) static
#ifdef __FAST_MATH__
#define PEER "openmp-fast-math"
#else
#define PEER "openmp"
#endif

template <class T> using In = const T *__restrict;
template <class T> using Out = T *__restrict;
using std::to_string;
using std::vector;

// Repeats a call until `budget` is spent, at least once, and keeps the least time.
struct Timer {
    double budget;
    double least = 1e30;

    template <class Call> void run(Call call) {
        using Clock = std::chrono::steady_clock;
        auto since = [](Clock::time_point t) { return std::chrono::duration<double>(Clock::now() - t).count(); };
        auto first = Clock::now();
        do {
            auto start = Clock::now();
            call();
            least = std::min(least, since(start));
        } while (since(first) < budget);
    }
};

struct Outcome {
    std::string size;
    double checksum;
};

// A number in [0, 1) that depends only on its arguments.
static double noise(uint64_t seed, uint64_t i) {
    uint64_t x = ((seed << 40) + i + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93u;
    x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93u;
    return double(x >> 40) / 16777216.0;
}

template <class T = double> static vector<T> random(uint64_t seed, int n, double low, double high) {
    vector<T> values(n);
    for (int i = 0; i < n; i++) values[i] = T(low + (high - low) * noise(seed, i));
    return values;
}

static vector<float> singles(uint64_t seed, int n, double low, double high) { return random<float>(seed, n, low, high); }

// A whole number below `limit`.
static int pick(uint64_t seed, int i, int limit) { return int(noise(seed, i) * limit); }

// Depends on each value's place and sign, and has no cancellation.
template <class T> static double checksum(const vector<T> &values) {
    double sum = 0;
    for (size_t i = 0; i < values.size(); i++) sum += (1 + i % 7) * (values[i] + 2.0 * std::abs(double(values[i])));
    return sum;
}

template <class T, size_t N> static double checksum(const vector<std::array<T, N>> &rows) {
    vector<T> flat;
    for (const auto &row : rows) flat.insert(flat.end(), row.begin(), row.end());
    return checksum(flat);
}

static std::string shape(std::initializer_list<int> extents) {
    std::string text;
    for (int extent : extents) text += (text.empty() ? "" : "x") + to_string(extent);
    return text;
}

using Workloads = vector<std::pair<const char *, Outcome (*)(Timer &)>>;

// Prints a line for each workload whose name contains the program's argument.
static void run(const Workloads &workloads, int argc, char **argv) {
    for (auto [name, workload] : workloads) {
        if (argc > 1 && !std::strstr(name, argv[1])) continue;
        Timer timer{0.2}, once{0};
        workload(timer);
        // The checksum is of one call on fresh data, so it does not depend on the number of repeats.
        Outcome outcome = workload(once);
        std::printf(PEER ",%s,%s,%.6e,%.16e\n", name, outcome.size.c_str(), timer.least, outcome.checksum);
    }
}
