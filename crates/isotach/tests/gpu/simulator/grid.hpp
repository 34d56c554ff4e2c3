// What the simulated driver and a compiled kernel share.
#pragma once

struct Index { unsigned x; };

// What follows a block's dynamic shared memory, and must not be written.
constexpr int SHARED_GUARD_BYTES = 1024;

// The thread that is running.
struct Machine {
    Index thread, block, block_size, grid_size;
    void (*barrier)();
    unsigned long long (*shuffle)(unsigned long long value, unsigned lane);
};

// One dispatch, with the parameters that every entry point has.
struct Launch {
    void (*kernel)(void* arguments, unsigned at, void* status, void* heap);
    unsigned blocks, threads;
    void* arguments;
    unsigned at;
    void *status, *heap;
    // A hand-written kernel, whose name begins with `twin_`, takes some of these instead.
    bool is_twin;
    unsigned long long words[8];
};

extern Machine machine;
void run_grid(const Launch& launch);

// Ends the process unless a rule of CUDA's has been kept.
void require(bool holds, const char* rule);
