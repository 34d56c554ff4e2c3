// Kernel `row_sums`, translated by Isotach.

#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
#endif

static __device__ __forceinline__ void row_sums_items_thread(u32 t, u32 group, u32 groups, const u64* __restrict__ arguments, u32 at, const f32* __restrict__ m0_a, f32* m1_sums, const u32* m2_status) {
    __builtin_assume(__isGlobal((const void*)m0_a));
    __builtin_assume(__isGlobal((const void*)m1_sums));
    const u32 v3 = __ldg(&m2_status[0u]);
    const u64 v4 = arguments[at + 0u];
    const u64 v7 = arguments[at + 2u];
    const u32 v9 = u32(((u32(v4) <= v3) ? v7 : 0ull));
    const u32 v10 = t & 31u;
    const u32 v14 = groups * 4u;
    u32 l0 = ((t >> 5u) * groups) + group;
    const u64 v15 = arguments[at + 9u];
    const u32 v16 = u32(v15);
    const u64 v17 = arguments[at + 1u];
    const u32 v18 = u32(v17);
    const u64 v19 = arguments[at + 14u];
    const u64 v20 = arguments[at + 13u];
    const u64 v21 = arguments[at + 15u];
    const u32 v22 = u32(v20);
    const u32 v23 = min(v22, 32u);
    const u32 v24 = v10 & 31u;
    const bool v25 = v24 < v22;
    const u32 v27 = min(v22 - v24, 512u);
    const u32 v28 = v10 ^ 16u;
    const bool v31 = (v10 < 16u) & (v28 < v23);
    const u32 v32 = v10 ^ 8u;
    const bool v35 = (v10 < 8u) & (v32 < v23);
    const u32 v36 = v10 ^ 4u;
    const bool v39 = (v10 < 4u) & (v36 < v23);
    const u32 v40 = v10 ^ 2u;
    const bool v43 = (v10 < 2u) & (v40 < v23);
    const u32 v44 = v10 ^ 1u;
    const bool v45 = v10 < 1u;
    const bool v47 = v45 & (v44 < v23);
    const bool v48 = v23 == 0u;
    for (;;) {
        const u32 v49 = l0;
        if (!(v49 < v9)) { break; }
        const u64 v53 = u64(v16 + (v18 + v49));
        const u64 v54 = v53 * v19;
        f32 l1 = 0.0f;
        if (v25) {
            #pragma unroll 4
            for (u32 v55 = 0u; v55 < v27; v55 += 32u) {
                const f32 v60 = __ldg(&m0_a[v54 + (u64(v24 + v55) * v21)]);
                if (v55 == 0u) {
                    l1 = v60;
                } else {
                    const f32 v62 = l1;
                    l1 = v62 + v60;
                }
            }
        }
        const f32 v64 = l1;
        const f32 v65 = __shfl_sync(0xffffffffu, v64, v28);
        if (v31) {
            l1 = v64 + v65;
        }
        const f32 v67 = l1;
        const f32 v68 = __shfl_sync(0xffffffffu, v67, v32);
        if (v35) {
            l1 = v67 + v68;
        }
        const f32 v70 = l1;
        const f32 v71 = __shfl_sync(0xffffffffu, v70, v36);
        if (v39) {
            l1 = v70 + v71;
        }
        const f32 v73 = l1;
        const f32 v74 = __shfl_sync(0xffffffffu, v73, v40);
        if (v43) {
            l1 = v73 + v74;
        }
        const f32 v76 = l1;
        const f32 v77 = __shfl_sync(0xffffffffu, v76, v44);
        if (v47) {
            l1 = v76 + v77;
        }
        if (v45) {
            if (v48) {
                l1 = 0.0f;
            }
        }
        __syncwarp();
        const f32 v79 = l1;
        const f32 v80 = __shfl_sync(0xffffffffu, v79, 0u);
        if (v45) {
            m1_sums[v53] = v80;
        }
        l0 = v49 + v14;
    }
}

extern "C" __global__ void __launch_bounds__(128)
row_sums_items(const u64* __restrict__ arguments, u32 at, u32* status, u8* heap) {
    row_sums_items_thread(
        threadIdx.x,
        blockIdx.x,
        gridDim.x,
        arguments,
        at,
        (const f32*)(arguments[at + 11u]),
        (f32*)(arguments[at + 16u]),
        (const u32*)(status));
}
