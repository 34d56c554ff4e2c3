// The built-in names of CUDA C++ that Isotach's source uses, for the host's compiler.

#include "grid.hpp"

// The driver sets it when it loads the module.
extern "C" { Machine* simulated; }
// Dynamic shared memory and its guard. The compiler gives this name to each `extern __shared__` array.
asm(".comm simulated_shared, 228 * 1024, 64");

#define threadIdx (simulated->thread)
#define blockIdx (simulated->block)
#define blockDim (simulated->block_size)
#define gridDim (simulated->grid_size)

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition)
#define __ldg(pointer) (*(pointer))
#define __syncthreads() simulated->barrier()
#define __syncwarp() simulated->shuffle(0, 0)
// Blocks run one after another.
#define __threadfence()

template <class T> struct alignas(16) Four { T x, y, z, w; };
template <class T> struct alignas(16) Two { T x, y; };
using int4 = Four<int>;
using uint4 = Four<unsigned>;
using float4 = Four<float>;
using longlong2 = Two<long long>;
using ulonglong2 = Two<unsigned long long>;
using double2 = Two<double>;

template <class To, class From> static To reinterpret(From from) {
    To to = 0;
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

static inline unsigned __float_as_uint(float x) { return reinterpret<unsigned>(x); }
static inline float __uint_as_float(unsigned x) { return reinterpret<float>(x); }
static inline long long __double_as_longlong(double x) { return reinterpret<long long>(x); }
static inline double __longlong_as_double(long long x) { return reinterpret<double>(x); }
static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }

template <class T> static T __shfl_sync(unsigned, T value, unsigned lane) {
    return reinterpret<T>(simulated->shuffle(reinterpret<unsigned long long>(value), lane));
}

// A lane whose source is outside the warp keeps its own value.
template <class T> static T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
    const unsigned own = threadIdx.x % 32;
    return __shfl_sync(mask, value, own + distance < 32 ? own + distance : own);
}
template <class T> static T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
    return __shfl_down_sync(mask, value, -distance);
}

template <class A, class B> static auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> static auto max(A a, B b) { return a > b ? a : b; }

#define MATH(name) \
    template <class... T> static double name(T... x) { return __builtin_##name(x...); } \
    template <class... T> static float name##f(T... x) { return __builtin_##name##f(x...); }
MATH(ceil) MATH(copysign) MATH(fabs) MATH(floor) MATH(fma) MATH(fmax) MATH(fmin) MATH(fmod) MATH(rint) MATH(sqrt) MATH(trunc)

// Threads change only at barriers, so plain code is atomic.
#define ATOMIC(name, result) \
    template <class T, class X> static T atomic##name(T* cell, X operand) { \
        const T old = *cell, x = operand; \
        *cell = result; \
        return old; \
    }
ATOMIC(Add, old + x) ATOMIC(And, old & x) ATOMIC(Or, old | x) ATOMIC(Xor, old ^ x)
ATOMIC(Min, min(old, x)) ATOMIC(Max, max(old, x)) ATOMIC(Exch, x)

template <class T, class X, class Y> static T atomicCAS(T* cell, X expected, Y wanted) {
    const T old = *cell;
    if (old == T(expected)) *cell = wanted;
    return old;
}
