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

static inline __attribute__((always_inline)) f64 dot_blocks_item(u64 i0, __global const f64* restrict m0_x, __global const f64* restrict m1_y) {
    const f64 v4 = m0_x[i0];
    const f64 v6 = m1_y[i0];
    return v4 * v6;
}

static inline f64 dot_blocks_join1(f64 left, f64 right) {
    return left + right;
}

static inline f64 dot_blocks_identity_0() {
    return 0.0;
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
dot_blocks(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap, __global u8* buffer0, __global u8* buffer1) {
    __local f64 exchange_f64[256];
    const u32 t = get_local_id(0);
    const u32 count = u32((status[0] >= u32(arguments[at + 0u])) ? arguments[at + 2u] : 0lu);
    const u32 first = u32(arguments[at + 1u]);
    const u32 start0 = u32(arguments[at + 7u]);
    __global const f64* m0_x = (__global const f64*)(buffer0 + arguments[at + 9u]);
    __global const f64* m1_y = (__global const f64*)(buffer1 + arguments[at + 11u]);
    const u32 slots = u32(arguments[at + 5u] >> 2u);
    const u32 result = u32(((status[0] >= u32(arguments[at + 0u])) ? arguments[at + 6u] : 0lu) >> 2u);
    u32 p = {0};
    u32 tile = get_group_id(0);
    for (; tile * 4096u < max(count, 1u); tile += u32(get_num_groups(0)) * 1u) {
        const u32 rest = min(count - min(tile * 4096u, count), 4096u);
        f64 total = {0};
        const u32 filled = rest / 512u * 32u + min(rest % 512u, 32u);
        const u32 begin = tile * 4096u + t / 32u * 512u + t % 32u;
        const u32 end = min(begin + 512u, count);
        {
            for (p = begin; p < end; p += 32u) {
                const u32 place = first + p;
                const f64 value = dot_blocks_item(u64(start0 + place), m0_x, m1_y);
                if (p == begin) { total = value; } else { total = dot_blocks_join1(total, value); }
            }
        }
        exchange_f64[t] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < 32u) {
            for (u32 d = 32u; d < filled; d *= 2u) {
                for (u32 k = t; k + d < filled; k += 2u * d) { exchange_f64[k] = dot_blocks_join1(exchange_f64[k], exchange_f64[k + d]); }
            }
            total = exchange_f64[t];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (result != 0u) {
            if (t == 0u) {
                for (u32 d = 16u; d > 0u; d /= 2u) {
                    for (u32 k = 0u; k < d && k + d < filled; k += 1u) { exchange_f64[k] = dot_blocks_join1(exchange_f64[k], exchange_f64[k + d]); }
                }
                total = exchange_f64[0];
            }
            if (t == 0u && filled == 0u) { total = dot_blocks_identity_0(); }
            if (t == 0u) {
                ((__global u32*)heap)[result + 0u] = u32(as_ulong(total));
                ((__global u32*)heap)[result + 1u] = u32(as_ulong(total) >> 32u);
            }
        } else {
            if (t < min(filled, 32u)) {
                const u32 slot_1 = slots + (tile * 32u + t) * 2u;
                ((__global u32*)heap)[slot_1 + 0u] = u32(as_ulong(total));
                ((__global u32*)heap)[slot_1 + 1u] = u32(as_ulong(total) >> 32u);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
