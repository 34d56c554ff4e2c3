// Kernel `saxpy`, translated by Isotach.

#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
#endif

static __device__ __forceinline__ void saxpy_items_thread(u32 t, u32 group, u32 groups, const u64* __restrict__ arguments, u32 at, const f32* __restrict__ m0, const f32* __restrict__ m1_x, f32* __restrict__ m2_y, const u32* m3_status) {
    __builtin_assume(__isGlobal((const void*)m1_x));
    __builtin_assume(__isGlobal((const void*)m2_y));
    const u32 v3 = __ldg(&m3_status[0u]);
    const u64 v4 = arguments[at + 0u];
    const u64 v7 = arguments[at + 2u];
    const u32 v9 = u32(((u32(v4) <= v3) ? v7 : 0ull));
    const u32 v10 = v9 >> 10u;
    const u32 v13 = ((groups <= (v10 + 1u)) ? v10 : 0u);
    u32 l0 = group;
    const u32 v14 = t * 4u;
    const u64 v15 = arguments[at + 9u];
    const u32 v16 = u32(v15);
    const u64 v17 = arguments[at + 1u];
    const u32 v18 = u32(v17);
    const f32 v19 = __ldg(&m0[0u]);
    for (;;) {
        const u32 v20 = l0;
        if (!(v20 < v13)) { break; }
        const u64 v26 = u64(v16 + (v18 + ((v20 * 1024u) + v14)));
        const float4 wide_1 = __ldg(&*(const float4*)&m1_x[v26]);
        const float4 wide_2 = *(float4*)&m2_y[v26];
        float4 wide_3;
        wide_3.x = (v19 * wide_1.x) + wide_2.x;
        wide_3.y = (v19 * wide_1.y) + wide_2.y;
        wide_3.z = (v19 * wide_1.z) + wide_2.z;
        wide_3.w = (v19 * wide_1.w) + wide_2.w;
        *(float4*)&m2_y[v26] = wide_3;
        l0 = v20 + groups;
    }
    const u32 v44 = v13 * 1024u;
    const u32 v47 = ((v9 - v44) + 31u) >> 5u;
    const bool v48 = groups == 0u;
    const u32 v51 = (v48 ? 0u : (v47 / (v48 ? 1u : groups)));
    const u32 v54 = v47 % ((groups == 0u) ? 1u : groups);
    const bool v55 = v51 < 8u;
    const u32 v64 = (v55 ? ((group * v51) + min(group, v54)) : (group * 8u)) * 32u;
    const u32 v65 = v44 + v64;
    const u32 v69 = (v55 ? min(v65 + ((v51 + ((group < v54) ? 1u : 0u)) * 32u), v9) : v9);
    const u32 v71 = groups * 256u;
    u32 l1 = v65 + t;
    for (;;) {
        const u32 v72 = l1;
        if (!(v72 < v69)) { break; }
        const u64 v76 = u64(v16 + (v18 + v72));
        const f32 v77 = __ldg(&m1_x[v76]);
        const f32 v79 = m2_y[v76];
        m2_y[v76] = (v19 * v77) + v79;
        l1 = v72 + v71;
    }
}

extern "C" __global__ void __launch_bounds__(256)
saxpy_items(const u64* __restrict__ arguments, u32 at, u32* status, u8* heap) {
    saxpy_items_thread(
        threadIdx.x,
        blockIdx.x,
        gridDim.x,
        arguments,
        at,
        (const f32*)(arguments[at + 11u] ? heap + arguments[at + 11u] : (const u8*)&arguments[at + 12u]),
        (const f32*)(arguments[at + 13u]),
        (f32*)(arguments[at + 15u]),
        (const u32*)(status));
}
