// Kernel `row_sums`, translated by Isotach.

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

static inline __attribute__((always_inline)) void row_sums_items_thread(u32 t, u32 group, u32 groups, __global const u64* restrict arguments, u32 at, __global const f32* restrict m0_a, __global f32* m1_sums, __global const u32* m2_status, __local f32* m3_local) {
    const u32 v3 = m2_status[0u];
    const u64 v4 = arguments[at + 0u];
    const u64 v7 = arguments[at + 2u];
    const u32 v9 = u32(((u32(v4) <= v3) ? v7 : 0lu));
    const u32 v10 = t & 31u;
    u32 l0 = group;
    const u64 v11 = arguments[at + 9u];
    const u32 v12 = u32(v11);
    const u64 v13 = arguments[at + 1u];
    const u32 v14 = u32(v13);
    const u64 v15 = arguments[at + 14u];
    const u64 v16 = arguments[at + 13u];
    const u64 v17 = arguments[at + 15u];
    const u32 v18 = u32(v16);
    const u32 v19 = min(v18, 32u);
    const u32 v20 = v10 & 31u;
    const bool v21 = v20 < v18;
    const u32 v23 = min(v18 - v20, 512u);
    const u64 v24 = u64(v10);
    const bool v25 = v10 < 1u;
    const bool v26 = v19 == 0u;
    for (;;) {
        const u32 v27 = l0;
        if (!(v27 < v9)) { break; }
        const u64 v31 = u64(v12 + (v14 + v27));
        const u64 v32 = v31 * v15;
        f32 l1 = 0.0f;
        if (v21) {
            for (u32 v33 = 0u; v33 < v23; v33 += 32u) {
                const f32 v38 = m0_a[v32 + (u64(v20 + v33) * v17)];
                if (v33 == 0u) {
                    l1 = v38;
                } else {
                    const f32 v40 = l1;
                    l1 = v40 + v38;
                }
            }
        }
        const f32 v42 = l1;
        m3_local[v10] = v42;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (v25) {
            for (u32 v43 = 0u; v43 < 5u; v43 += 1u) {
                const u32 v44 = 16u >> (v43 & 31u);
                for (u32 v48 = 0u; v48 < min(max(v19, v44) - v44, v44); v48 += 1u) {
                    const u64 v50 = u64(v48);
                    const f32 v51 = m3_local[v48];
                    const f32 v53 = m3_local[v48 + v44];
                    m3_local[v48] = v51 + v53;
                }
            }
            const f32 v55 = m3_local[v10];
            l1 = v55;
        }
        if (v25) {
            if (v26) {
                l1 = 0.0f;
            }
        }
        if (v25) {
            const f32 v56 = l1;
            m3_local[0u] = v56;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        const f32 v57 = m3_local[0u];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (v25) {
            m1_sums[v31] = v57;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        l0 = v27 + groups;
    }
}

__kernel __attribute__((reqd_work_group_size(32, 1, 1))) void
row_sums_items(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap, __global u8* buffer0, __global u8* buffer1) {
    __local u64 m3_local[16];
    row_sums_items_thread(
        u32(get_local_id(0)),
        u32(get_group_id(0)),
        u32(get_num_groups(0)),
        arguments,
        at,
        (__global const f32*)(buffer0 + arguments[at + 11u]),
        (__global f32*)(buffer1 + arguments[at + 16u]),
        (__global const u32*)(status),
        (__local f32*)(m3_local));
}
