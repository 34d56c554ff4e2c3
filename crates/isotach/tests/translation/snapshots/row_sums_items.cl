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

static inline f32 row_sums_items_join1(f32 left, f32 right) {
    return left + right;
}

static inline f32 row_sums_items_identity_0() {
    return 0.0f;
}

static inline __attribute__((always_inline)) void row_sums_items_item(u64 i0, u64 v2, u64 v3, u64 v4, __global const f32* restrict m0_a, __global f32* m1_sums, u32 t, __local f32* exchange_f32) {
    {
        const u64 positions = v3;
        u32 power = 9u;
        while ((1lu << power) < positions / 4lu + min(positions % 4lu, 1lu)) { power += 1u; }
        const u64 run = 1lu << power;
        const u64 begin = min(u64(t / 32u) << power, positions);
        const u64 end = begin + min(run, positions - begin);
        const u32 filled = u32(positions >> power) * 32u + u32(min(positions & (run - 1lu), 32lu));
        u64 position = begin + u64(t % 32u);
        f32 total = {0};
        f32 waiting[40];
        u32 depth = 0u;
        while (position < end) {
            const u64 first = position;
            const u64 stop = first + min(end - first, 512lu);
            for (; position < stop; position += 32lu) {
                const u64 v6 = position;
                const f32 v11 = m0_a[(i0 * v2) + (v6 * v4)];
                const f32 value = v11;
                if (position == first) { total = value; } else { total = row_sums_items_join1(total, value); }
            }
            const bool is_last = position >= end;
            for (u64 node = (first - begin) / 512lu; depth > 0u && (is_last || (node & 1lu) != 0lu); node = node >> 1u) {
                depth -= 1u;
                total = row_sums_items_join1(waiting[depth], total);
            }
            if (!is_last) {
                waiting[depth] = total;
                depth += 1u;
            }
        }
        exchange_f32[t] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < 32u) {
            for (u32 d = 32u; d < filled; d *= 2u) {
                for (u32 k = t; k + d < filled; k += 2u * d) { exchange_f32[k] = row_sums_items_join1(exchange_f32[k], exchange_f32[k + d]); }
            }
            total = exchange_f32[t];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t == 0u) {
            for (u32 d = 16u; d > 0u; d /= 2u) {
                for (u32 k = 0u; k < d && k + d < filled; k += 1u) { exchange_f32[k] = row_sums_items_join1(exchange_f32[k], exchange_f32[k + d]); }
            }
            total = exchange_f32[0];
        }
        if (t == 0u && filled == 0u) { total = row_sums_items_identity_0(); }
        if (t == 0u) { exchange_f32[0] = total; }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    const f32 v12 = exchange_f32[0];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (t == 0u) {
        m1_sums[i0] = v12;
    }
}

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void
row_sums_items(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap, __global u8* buffer0, __global u8* buffer1) {
    __local f32 exchange_f32[128];
    const u32 t = get_local_id(0);
    const u32 count = u32((status[0] >= u32(arguments[at + 0u])) ? arguments[at + 2u] : 0lu);
    const u32 first = u32(arguments[at + 1u]);
    const u32 start0 = u32(arguments[at + 7u]);
    __global const f32* m0_a = (__global const f32*)(buffer0 + arguments[at + 9u]);
    __global f32* m1_sums = (__global f32*)(buffer1 + arguments[at + 14u]);
    const u64 v2 = arguments[at + 12u];
    const u64 v3 = arguments[at + 11u];
    const u64 v4 = arguments[at + 13u];
    u32 p = get_group_id(0);
    for (; p < count; p += u32(get_num_groups(0)) * 1u) {
        const u32 place = first + p;
        row_sums_items_item(u64(start0 + place), v2, v3, v4, m0_a, m1_sums, t, exchange_f32);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
