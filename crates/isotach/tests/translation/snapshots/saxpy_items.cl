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

static inline __attribute__((always_inline)) void saxpy_items_item(u64 i0, f32 v1, __global const f32* restrict m1_x, __global f32* restrict m2_y) {
    const f32 v5 = m1_x[i0];
    const f32 v8 = m2_y[i0];
    m2_y[i0] = (v1 * v5) + v8;
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
saxpy_items(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap, __global u8* buffer0, __global u8* buffer1) {
    const u32 t = get_local_id(0);
    const u32 count = u32((status[0] >= u32(arguments[at + 0u])) ? arguments[at + 2u] : 0lu);
    const u32 first = u32(arguments[at + 1u]);
    const u32 start0 = u32(arguments[at + 7u]);
    __global const f32* m0 = (__global const f32*)(arguments[at + 9u] ? heap + arguments[at + 9u] : (__global const u8*)&arguments[at + 10u]);
    __global const f32* m1_x = (__global const f32*)(buffer0 + arguments[at + 11u]);
    __global f32* m2_y = (__global f32*)(buffer1 + arguments[at + 13u]);
    const f32 v1 = m0[0u];
    u32 p = get_group_id(0) * 256u + t;
    for (; p < count; p += u32(get_num_groups(0)) * 256u) {
        const u32 place = first + p;
        saxpy_items_item(u64(start0 + place), v1, m1_x, m2_y);
    }
}
