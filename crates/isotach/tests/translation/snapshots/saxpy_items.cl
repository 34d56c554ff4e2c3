// Kernel `saxpy`, translated by Isotach.

#pragma OPENCL FP_CONTRACT OFF

#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64; typedef float f32;
#define i32(x) ((i32)(x))
#define i64(x) ((i64)(x))
#define u32(x) ((u32)(x))
#define u64(x) ((u64)(x))
#define f32(x) ((f32)(x))
#endif

static inline __attribute__((always_inline)) void saxpy_items_thread(u32 t, u32 group, u32 groups, __global const u64* restrict arguments, u32 at, __global const f32* restrict m0, __global const f32* restrict m1_x, __global f32* restrict m2_y, __global const u32* m3_status) {
    const u32 v3 = m3_status[0u];
    const u64 v4 = arguments[at + 0u];
    const u64 v7 = arguments[at + 2u];
    const u32 v9 = u32(((u32(v4) <= v3) ? v7 : 0lu));
    const u32 v10 = v9 >> 10u;
    const u32 v13 = ((groups <= (v10 + 1u)) ? v10 : 0u);
    u32 l0 = group;
    const u32 v14 = t * 4u;
    const u64 v15 = arguments[at + 9u];
    const u32 v16 = u32(v15);
    const u64 v17 = arguments[at + 1u];
    const u32 v18 = u32(v17);
    const f32 v19 = m0[0u];
    for (;;) {
        const u32 v20 = l0;
        if (!(v20 < v13)) { break; }
        const u64 v26 = u64(v16 + (v18 + ((v20 * 1024u) + v14)));
        const float4 wide_1 = *(__global const float4*)&m1_x[v26];
        const float4 wide_2 = *(__global float4*)&m2_y[v26];
        float4 wide_3;
        wide_3.x = (v19 * wide_1.x) + wide_2.x;
        wide_3.y = (v19 * wide_1.y) + wide_2.y;
        wide_3.z = (v19 * wide_1.z) + wide_2.z;
        wide_3.w = (v19 * wide_1.w) + wide_2.w;
        *(__global float4*)&m2_y[v26] = wide_3;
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
        const f32 v77 = m1_x[v76];
        const f32 v79 = m2_y[v76];
        m2_y[v76] = (v19 * v77) + v79;
        l1 = v72 + v71;
    }
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
saxpy_items(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap, __global u8* buffer0, __global u8* buffer1) {
    saxpy_items_thread(
        u32(get_local_id(0)),
        u32(get_group_id(0)),
        u32(get_num_groups(0)),
        arguments,
        at,
        (__global const f32*)(arguments[at + 11u] ? heap + arguments[at + 11u] : (__global const u8*)&arguments[at + 12u]),
        (__global const f32*)(buffer0 + arguments[at + 13u]),
        (__global f32*)(buffer1 + arguments[at + 15u]),
        (__global const u32*)(status));
}
