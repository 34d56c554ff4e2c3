// Runs a grid on one thread of the host. A block's threads are fibers, which take turns at barriers.
//
// Blocks and warps run last to first, since a GPU promises no order.

#include "grid.hpp"

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>
#include <ucontext.h>

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
// A real thread has at most 512 KiB of local memory.
constexpr size_t STACK = 640 << 10;

enum State { DONE, AT_BARRIER, AT_SHUFFLE };

struct Fiber {
    bool exists;
    State state;
    jmp_buf place;
    unsigned long long offered;
} fibers[MAX_THREADS];

// `swapcontext` makes a system call, so only a fiber's start uses a context.
jmp_buf scheduler;
const Launch* running;
bool is_on_fiber;

void run_thread() {
    if (!running->is_twin) return running->kernel(running->arguments, running->at, running->status, running->heap);
    using W = unsigned long long;
    const W* w = running->words;
    ((void (*)(W, W, W, W, W, W, W, W))running->kernel)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
}

void yield(State state) {
    require(is_on_fiber, "all of a block's threads come to a barrier, or none");
    Fiber& fiber = fibers[machine.thread.x];
    fiber.state = state;
    if (!_setjmp(fiber.place)) _longjmp(scheduler, 1);
}

void serve() {
    for (;;) {
        run_thread();
        yield(DONE);
    }
}

[[noreturn]] void enter(Fiber& fiber) {
    if (fiber.exists) _longjmp(fiber.place, 1);
    fiber.exists = true;
    ucontext_t context;
    getcontext(&context);
    void* stack = mmap(nullptr, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    context.uc_stack = {stack, 0, STACK};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    setcontext(&context);
    abort();
}

State resume(unsigned thread) {
    machine.thread.x = thread;
    is_on_fiber = true;
    if (!_setjmp(scheduler)) enter(fibers[thread]);
    is_on_fiber = false;
    return fibers[machine.thread.x].state;
}

// Takes a warp to its next barrier or its end.
State run_warp(unsigned first, bool is_new) {
    for (;; is_new = false) {
        const State state = resume(first);
        for (unsigned lane = 1; lane < WARP; lane++) {
            // Threads that never meet need no fibers.
            if (is_new && state == DONE) machine.thread.x = first + lane, run_thread();
            else require(resume(first + lane) == state, "a warp's lanes come to the same barriers and shuffles");
        }
        if (state != AT_SHUFFLE) return state;
    }
}

void run_block(unsigned threads) {
    for (bool is_new = true;; is_new = false) {
        unsigned first = threads - WARP;
        const State state = run_warp(first, is_new);
        while (first > 0) require(run_warp(first -= WARP, is_new) == state, "a block's warps come to the same barriers");
        if (state == DONE) return;
    }
}

unsigned long long shuffle(unsigned long long value, unsigned lane) {
    const unsigned thread = machine.thread.x;
    fibers[thread].offered = value;
    yield(AT_SHUFFLE);
    value = fibers[thread / WARP * WARP + lane % WARP].offered;
    yield(AT_SHUFFLE);
    return value;
}

}  // namespace

Machine machine = {{}, {}, {}, {}, [] { yield(AT_BARRIER); }, shuffle};

void require(bool holds, const char* rule) {
    if (holds) return;
    fprintf(stderr, "simulator: this rule was broken: %s\n", rule);
    abort();
}

void run_grid(const Launch& launch) {
    require(launch.blocks > 0, "a grid has a block");
    require(launch.threads % WARP == 0 && launch.threads - 1 < MAX_THREADS, "a block has from 1 to 32 whole warps");
    running = &launch;
    machine.block_size.x = launch.threads;
    machine.grid_size.x = launch.blocks;
    for (unsigned block = launch.blocks; block-- > 0;) {
        machine.block.x = block;
        run_block(launch.threads);
    }
}
