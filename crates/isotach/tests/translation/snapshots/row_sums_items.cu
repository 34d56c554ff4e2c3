// Kernel `row_sums`, translated by Isotach.

#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
#endif

static __device__ inline f32 row_sums_items_join1(f32 left, f32 right) {
    return left + right;
}

static __device__ inline f32 row_sums_items_identity_0() {
    return 0.0f;
}

static __device__ __forceinline__ void row_sums_items_item(u64 i0, u64 v2, u64 v3, u64 v4, const f32* __restrict__ m0_a, f32* m1_sums, u32 t, f32* exchange_f32) {
    __builtin_assume(__isGlobal((const void*)m0_a));
    __builtin_assume(__isGlobal((const void*)m1_sums));
    {
        const u64 positions = v3;
        u32 power = 9u;
        while ((1ull << power) < positions / 4ull + min(positions % 4ull, 1ull)) { power += 1u; }
        const u64 run = 1ull << power;
        const u64 begin = min(u64(t / 32u) << power, positions);
        const u64 end = begin + min(run, positions - begin);
        const u32 filled = u32(positions >> power) * 32u + u32(min(positions & (run - 1ull), 32ull));
        u64 position = begin + u64(t % 32u);
        f32 total = {0};
        f32 waiting[40];
        u32 depth = 0u;
        while (position < end) {
            const u64 first = position;
            const u64 stop = first + min(end - first, 512ull);
            for (; position < stop; position += 32ull) {
                const u64 v6 = position;
                const f32 v11 = __ldg(&m0_a[(i0 * v2) + (v6 * v4)]);
                const f32 value = v11;
                if (position == first) { total = value; } else { total = row_sums_items_join1(total, value); }
            }
            const bool is_last = position >= end;
            for (u64 node = (first - begin) / 512ull; depth > 0u && (is_last || (node & 1ull) != 0ull); node = node >> 1u) {
                depth -= 1u;
                total = row_sums_items_join1(waiting[depth], total);
            }
            if (!is_last) {
                waiting[depth] = total;
                depth += 1u;
            }
        }
        exchange_f32[t] = total;
        __syncthreads();
        if (t < 32u) {
            for (u32 d = 32u; d < filled; d *= 2u) {
                for (u32 k = t; k + d < filled; k += 2u * d) { exchange_f32[k] = row_sums_items_join1(exchange_f32[k], exchange_f32[k + d]); }
            }
            total = exchange_f32[t];
        }
        if (t < 32u) {
            for (u32 d = 16u; d > 0u; d /= 2u) {
                const f32 right = __shfl_down_sync(0xffffffffu, total, d);
                if (t < d && t + d < filled) { total = row_sums_items_join1(total, right); }
            }
        }
        if (t == 0u && filled == 0u) { total = row_sums_items_identity_0(); }
        if (t == 0u) { exchange_f32[0] = total; }
        __syncthreads();
    }
    const f32 v12 = exchange_f32[0];
    __syncthreads();
    if (t == 0u) {
        m1_sums[i0] = v12;
    }
}

extern "C" __global__ void __launch_bounds__(128)
row_sums_items(const u64* __restrict__ arguments, u32 at, u32* status, u8* heap) {
    __shared__ f32 exchange_f32[128];
    const u32 t = threadIdx.x;
    const u32 count = u32((status[0] >= u32(arguments[at + 0u])) ? arguments[at + 2u] : 0ull);
    const u32 first = u32(arguments[at + 1u]);
    const u32 start0 = u32(arguments[at + 7u]);
    const f32* m0_a = (const f32*)(arguments[at + 9u]);
    f32* m1_sums = (f32*)(arguments[at + 14u]);
    const u64 v2 = arguments[at + 12u];
    const u64 v3 = arguments[at + 11u];
    const u64 v4 = arguments[at + 13u];
    u32 p = blockIdx.x;
    for (; p < count; p += gridDim.x * 1u) {
        const u32 place = first + p;
        row_sums_items_item(u64(start0 + place), v2, v3, v4, m0_a, m1_sums, t, exchange_f32);
        __syncthreads();
    }
}
