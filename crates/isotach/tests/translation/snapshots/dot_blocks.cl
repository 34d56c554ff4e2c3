// Kernel `dot`, translated by Isotach.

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

#ifndef ISOTACH_F64
#define ISOTACH_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define f64(x) ((f64)(x))
#endif

static inline __attribute__((always_inline)) void dot_blocks_thread(u32 t, u32 group, u32 groups, __global const u64* restrict arguments, u32 at, __global const f64* restrict m0_x, __global const f64* restrict m1_y, __global const u32* m2_status, __local f64* m3_local, __global f64* m5_slots, __global u32* m6_slots) {
    const u32 v3 = m2_status[0u];
    const u64 v4 = arguments[at + 0u];
    const bool v6 = u32(v4) <= v3;
    const u64 v7 = arguments[at + 2u];
    const u32 v9 = u32((v6 ? v7 : 0lu));
    const u64 v10 = arguments[at + 6u];
    const bool v12 = (v6 ? v10 : 0lu) != 0lu;
    const u32 v15 = max((v9 + 8191u) >> 13u, 1u);
    u32 l0 = group;
    const u32 v16 = t * 2u;
    const u32 v18 = (v16 >> 5u) * 512u;
    const u32 v20 = v18 + (v16 & 31u);
    const u32 v21 = v18 + 512u;
    const u64 v22 = arguments[at + 9u];
    const u32 v23 = u32(v22);
    const u64 v24 = arguments[at + 1u];
    const u32 v25 = u32(v24);
    const u64 v26 = u64(v16);
    const u64 v28 = u64(v16 + 1u);
    const bool v29 = t < 32u;
    const u64 v30 = u64(t);
    const bool v31 = t < 1u;
    for (;;) {
        const u32 v32 = l0;
        if (!(v32 < v15)) { break; }
        f64 l1 = 0.0;
        const u32 v34 = v32 * 8192u;
        const u32 v37 = min(v9 - min(v34, v9), 8192u);
        if (v21 <= v37) {
            f64 l2 = 0.0;
            f64 l3 = 0.0;
            const u32 v39 = v34 + v20;
            u32 l4 = 0u;
            for (;;) {
                const u32 v40 = l4;
                if (!(v40 < 512u)) { break; }
                const u32 v42 = v39 + v40;
                const u64 v48 = u64(v23 + (v25 + v42));
                const u64 v51 = u64(v23 + (v25 + (v42 + 32u)));
                const u64 v54 = u64(v23 + (v25 + (v42 + 64u)));
                const u64 v57 = u64(v23 + (v25 + (v42 + 96u)));
                const double2 wide_1 = *(__global const double2*)&m0_x[v48];
                const double2 wide_2 = *(__global const double2*)&m0_x[v51];
                const double2 wide_3 = *(__global const double2*)&m0_x[v54];
                const double2 wide_4 = *(__global const double2*)&m0_x[v57];
                const double2 wide_5 = *(__global const double2*)&m1_y[v48];
                const double2 wide_6 = *(__global const double2*)&m1_y[v51];
                const double2 wide_7 = *(__global const double2*)&m1_y[v54];
                const double2 wide_8 = *(__global const double2*)&m1_y[v57];
                const f64 v74 = wide_1.x * wide_5.x;
                const f64 v75 = wide_1.y * wide_5.y;
                const bool v82 = v40 == 0u;
                if (v82) {
                    l2 = v74;
                } else {
                    const f64 v83 = l2;
                    l2 = v83 + v74;
                }
                if (v82) {
                    l3 = v75;
                } else {
                    const f64 v85 = l3;
                    l3 = v85 + v75;
                }
                const f64 v87 = l2;
                const f64 v88 = v87 + (wide_2.x * wide_6.x);
                l2 = v88;
                const f64 v89 = l3;
                const f64 v90 = v89 + (wide_2.y * wide_6.y);
                l3 = v90;
                const f64 v91 = v88 + (wide_3.x * wide_7.x);
                l2 = v91;
                const f64 v92 = v90 + (wide_3.y * wide_7.y);
                l3 = v92;
                l2 = v91 + (wide_4.x * wide_8.x);
                l3 = v92 + (wide_4.y * wide_8.y);
                l4 = v40 + 128u;
            }
            const f64 v96 = l2;
            m3_local[v16] = v96;
            const f64 v97 = l3;
            m3_local[v16 + 1u] = v97;
        }
        if (v29) {
            const u32 v98 = v37 >> 9u;
            const u32 v100 = (v98 * 512u) + t;
            if (v100 < v37) {
                const u32 v102 = v34 + v100;
                for (u32 v104 = 0u; v104 < (v37 - v100); v104 += 32u) {
                    const u64 v108 = u64(v23 + (v25 + (v102 + v104)));
                    const f64 v109 = m0_x[v108];
                    const f64 v110 = m1_y[v108];
                    const f64 v111 = v109 * v110;
                    if (v104 == 0u) {
                        l1 = v111;
                    } else {
                        const f64 v113 = l1;
                        l1 = v113 + v111;
                    }
                }
                const f64 v115 = l1;
                m3_local[(v98 * 32u) + t] = v115;
            }
        }
        const u32 v119 = v37 >> 9u;
        const u32 v124 = (v119 * 32u) + min(v37 - (v119 << 9u), 32u);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (v29) {
            u32 l5 = 32u;
            for (;;) {
                const u32 v125 = l5;
                if (!(v125 < v124)) { break; }
                const u32 v127 = v124 - v125;
                const u32 v128 = v125 + v125;
                u32 l6 = t;
                for (;;) {
                    const u32 v129 = l6;
                    if (!(v129 < v127)) { break; }
                    const u64 v132 = u64(v129);
                    const f64 v133 = m3_local[v129];
                    const f64 v135 = m3_local[v129 + v125];
                    m3_local[v129] = v133 + v135;
                    l6 = v129 + v128;
                }
                l5 = v128;
            }
            const f64 v138 = m3_local[t];
            l1 = v138;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const u32 v139 = min(v37, 32u);
        if (v12) {
            if (v31) {
                for (u32 v140 = 0u; v140 < 5u; v140 += 1u) {
                    const u32 v141 = 16u >> (v140 & 31u);
                    for (u32 v145 = 0u; v145 < min(max(v139, v141) - v141, v141); v145 += 1u) {
                        const u64 v147 = u64(v145);
                        const f64 v148 = m3_local[v145];
                        const f64 v150 = m3_local[v145 + v141];
                        m3_local[v145] = v148 + v150;
                    }
                }
                const f64 v152 = m3_local[t];
                l1 = v152;
            }
            if (v31) {
                if (v139 == 0u) {
                    l1 = 0.0;
                }
            }
            if (v31) {
                const f64 v154 = l1;
                const u64 v155 = as_ulong(v154);
                m6_slots[0u] = u32(v155);
                m6_slots[1u] = u32(v155 >> 32u);
            }
        } else {
            if (t < v139) {
                const f64 v160 = l1;
                m5_slots[(v32 * 32u) + t] = v160;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        l0 = v32 + groups;
    }
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
dot_blocks(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap, __global u8* buffer0, __global u8* buffer1) {
    __local u64 m3_local[512];
    dot_blocks_thread(
        u32(get_local_id(0)),
        u32(get_group_id(0)),
        u32(get_num_groups(0)),
        arguments,
        at,
        (__global const f64*)(buffer0 + arguments[at + 11u]),
        (__global const f64*)(buffer1 + arguments[at + 13u]),
        (__global const u32*)(status),
        (__local f64*)(m3_local),
        (__global f64*)(heap + arguments[at + 5u]),
        (__global u32*)(heap + arguments[at + 6u]));
}
