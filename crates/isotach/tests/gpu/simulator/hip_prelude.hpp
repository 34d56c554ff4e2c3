// The built-in names of HIP, where they differ from CUDA's. WAVE is the threads in a wave.

#include "prelude.hpp"

#define __HIPCC_RTC__
#pragma GCC poison __shfl_sync __shfl_down_sync __shfl_up_sync __isGlobal
#undef __syncwarp

#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_wave_barrier() simulated->shuffle(0, 0)

// A lane is counted within each `width` threads of a wave. The two halves of a wave of 64 may be at
// different places in the code, so a shuffle that reaches the other half stops the process.
template <class T> static T __shfl(T value, unsigned lane, unsigned width = WAVE) {
    const unsigned own = threadIdx.x % WAVE, source = own / width * width + lane % width;
    if (source / 32 != own / 32) __builtin_trap();
    return reinterpret<T>(simulated->shuffle(reinterpret<unsigned long long>(value), source));
}

// A lane whose source is outside its `width` threads keeps its own value.
template <class T> static T __shfl_down(T value, unsigned distance, unsigned width = WAVE) {
    const unsigned own = threadIdx.x % width;
    return __shfl(value, own + distance < width ? own + distance : own, width);
}
template <class T> static T __shfl_up(T value, unsigned distance, unsigned width = WAVE) { return __shfl_down(value, -distance, width); }
