// The OpenMP twin of `search.rs`, on the same graph. It searches as an OpenMP programmer would: each thread
// claims vertices by an exchange, and adds them to the next frontier in batches.
//
//     g++ -O3 -march=native -fopenmp search.cpp

#include "harness.hpp"

constexpr int32_t FAR = -1;
constexpr size_t BATCH = 4096;

// Writes the next frontier, and returns its length.
KERNEL size_t expand(size_t count, int32_t level, In<uint32_t> frontier, In<uint32_t> starts, In<uint32_t> targets,
                     int32_t *distance, uint32_t *next) {
    size_t length = 0;
#pragma omp parallel
    {
        uint32_t found[BATCH];
        size_t held = 0;
        auto flush = [&] {
            std::copy_n(found, held, next + __atomic_fetch_add(&length, held, __ATOMIC_RELAXED));
            held = 0;
        };
#pragma omp for schedule(dynamic, 1024) nowait
        for (size_t k = 0; k < count; k++)
            for (uint32_t edge = starts[frontier[k]], end = starts[frontier[k] + 1]; edge < end; edge++) {
                int32_t *own = distance + targets[edge], far = FAR;
                if (__atomic_load_n(own, __ATOMIC_RELAXED) != FAR) continue;
                if (!__atomic_compare_exchange_n(own, &far, level, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) continue;
                found[held++] = targets[edge];
                if (held == BATCH) flush();
            }
        flush();
    }
    return length;
}

static Outcome search(Timer &timer) {
    const int vertices = 1 << 20, source = 17;
    uint64_t state = 1;
    auto below = [&](uint64_t limit) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return uint32_t((state >> 33) % limit);
    };
    vector<uint32_t> starts{0}, targets, frontier(vertices), next(vertices);
    for (int v = 0; v < vertices; v++) {
        for (uint32_t degree = 2 + below(13); degree > 0; degree--) targets.push_back(below(vertices));
        starts.push_back(targets.size());
    }
    vector<int32_t> distance(vertices);
    timer.run([&] {
#pragma omp parallel for simd
        for (int v = 0; v < vertices; v++) distance[v] = v == source ? 0 : FAR;
        frontier[0] = source;
        for (size_t count = 1, level = 1; count > 0; level++) {
            count = expand(count, level, frontier.data(), starts.data(), targets.data(), distance.data(), next.data());
            frontier.swap(next);
        }
    });
    return {shape({vertices}), checksum(distance)};
}

int main(int argc, char **argv) { run({{"search", search}}, argc, argv); }
