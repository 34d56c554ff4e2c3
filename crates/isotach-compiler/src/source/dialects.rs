//! The table of each language.

use super::dialect::{Addressing, Dialect, Pointers, Syntax};
use crate::threads::Language;

const C_LANGUAGE: Language = Language {
    is_strict: true,
    has_remainder: true,
    adds_floats: false,
    has_wide_access: true,
    has_pointers: true,
    deepest: 72,
    exits_nest: false,
    most_loops: usize::MAX,
};

const C_SYNTAX: Syntax = Syntax {
    constant: "const $1 $0 = $2",
    variable: "$1 $0 = $2",
    blank: "$1 $0",
    array: "$1 $0[$2]",
    parameter: "$1 $0",
    function: "static inline $2 $0($1)",
    body: "static inline __attribute__((always_inline)) void $0($1)",
    structure: ["typedef struct {", "} $0;"],
    field: "$1 $0;",
    select: "($0 ? $1 : $2)",
    unroll: "",
};

const C_MATH: [&str; 8] = [
    "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "fma", "fmod",
];

/// CUDA C++, for NVRTC.
pub const CUDA: Dialect = Dialect {
    language: Language {
        adds_floats: true,
        ..C_LANGUAGE
    },
    prelude: "#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
#endif",
    f64_prelude: "",
    atomics_64_prelude: "",
    contraction: ["", ""],
    syntax: Syntax {
        function: "static __device__ inline $2 $0($1)",
        body: "static __device__ __forceinline__ void $0($1)",
        unroll: "#pragma unroll 4",
        ..C_SYNTAX
    },
    suffixes: ["", "u", "ll", "ull", "f", ""],
    bits: [
        "__float_as_uint($0)",
        "__uint_as_float($0)",
        "u64(__double_as_longlong($0))",
        "__longlong_as_double(i64($0))",
    ],
    math: C_MATH,
    single: "f",
    counts: ["u32(__popc($0))", "u32(__clz($0))"],
    builtins: ["threadIdx.x", "blockIdx.x", "gridDim.x", "0u"],
    barriers: [
        "__syncwarp();",
        "__syncthreads();",
        "__syncthreads();",
        "__threadfence();",
    ],
    shuffle: "__shfl_sync(0xffffffffu, $0, $1)",
    entry: "extern \"C\" __global__ void __launch_bounds__($1)
$0(const u64* __restrict__ arguments, u32 at, u32* status, u8* heap)",
    memory: Addressing::Pointers(&CUDA_POINTERS),
};

const CUDA_POINTERS: Pointers = Pointers {
    global: "",
    local: "",
    volatile: "volatile ",
    restrict: " __restrict__",
    buffer_parameter: "",
    buffer: "$0",
    is_global: "__builtin_assume(__isGlobal((const void*)$0));",
    read_only: "__ldg(&$0)",
    group_array: "__shared__ u64 $0[$1];",
    dynamic: Some((48 << 10, "extern __shared__ __align__(16) u64 $0[];")),
    vectors: [
        "int4",
        "uint4",
        "longlong2",
        "ulonglong2",
        "float4",
        "double2",
    ],
    atomic_names: ["Exch", "Add", "And", "Or", "Xor", "Min", "Max"],
    atomic: ["atomic$0(($1*)&$2, $3)"; 2],
    compare_exchange: ["atomicCAS(($0*)&$1, $2, $3)"; 2],
};

/// HIP, for hipRTC. A row of 32 threads is a whole wave on some of AMD's GPUs, and half of one on the others.
pub const HIP: Dialect = Dialect {
    // Only some of them add floats atomically, and those do not round as they should in all memory.
    language: C_LANGUAGE,
    barriers: [
        "__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, \"wavefront\"); __builtin_amdgcn_wave_barrier();",
        "__syncthreads();",
        "__syncthreads();",
        "__threadfence();",
    ],
    shuffle: "__shfl($0, $1, 32)",
    memory: Addressing::Pointers(&Pointers {
        // A pointer that is made straight from a number takes the slower, flat instructions.
        buffer: "(u8*)(__attribute__((address_space(1))) u8*)$0",
        // The compiler does not infer the address space of a volatile access.
        volatile: "volatile __attribute__((address_space(1))) ",
        is_global: "",
        read_only: "$0",
        dynamic: None,
        ..CUDA_POINTERS
    }),
    ..CUDA
};

/// The Metal Shading Language. A kernel's own buffers have the first bindings, and the common ones the last.
pub const METAL: Dialect = Dialect {
    language: Language {
        has_remainder: false,
        ..C_LANGUAGE
    },
    prelude: "#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
#include <metal_stdlib>
using namespace metal;
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64; typedef float f32;
typedef atomic_int atomic_i32; typedef atomic_uint atomic_u32;
// Metal's own may fail although the value was the expected one.
template <typename Cell> static inline u32 compare_and_swap(Cell cell, u32 expected, u32 wanted) {
    u32 found = expected;
    while (!atomic_compare_exchange_weak_explicit(cell, &found, wanted, memory_order_relaxed, memory_order_relaxed)
        && found == expected) {}
    return found;
}
#endif",
    f64_prelude: "",
    atomics_64_prelude: "",
    // The safe mode turns contraction on, so it comes first.
    contraction: [
        "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)",
        "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(fast)",
    ],
    syntax: C_SYNTAX,
    suffixes: ["", "u", "l", "ul", "f", ""],
    bits: ["as_type<u32>($0)", "as_type<f32>($0)", "", ""],
    math: ["fabs", "precise::sqrt", "floor", "ceil", "trunc", "rint", "fma", ""],
    single: "",
    counts: ["popcount($0)", "clz($0)"],
    builtins: ["thread_id", "group_id", "group_count", "0u"],
    barriers: [
        "",
        "threadgroup_barrier(mem_flags::mem_threadgroup);",
        "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);",
        "",
    ],
    shuffle: "",
    entry: "[[max_total_threads_per_threadgroup($1)]] kernel void
$0(device const u64* arguments [[buffer(27)]], constant u32& at [[buffer(28)]],
    device u32* status [[buffer(29)]], device u8* heap [[buffer(30)]],
    u32 thread_id [[thread_position_in_threadgroup]], u32 group_id [[threadgroup_position_in_grid]],
    u32 group_count [[threadgroups_per_grid]]$2)",
    memory: Addressing::Pointers(&Pointers {
        global: "device ",
        local: "threadgroup ",
        volatile: "volatile ",
        restrict: " __restrict",
        buffer_parameter: ",\n    device u8* buffer$0 [[buffer($0)]]",
        buffer: "buffer$1 + $0",
        is_global: "",
        read_only: "$0",
        group_array: "threadgroup u64 $0[$1];",
        dynamic: None,
        vectors: ["int4", "uint4", "long2", "ulong2", "float4", ""],
        atomic_names: ["exchange", "fetch_add", "fetch_and", "fetch_or", "fetch_xor", "fetch_min", "fetch_max"],
        atomic: ["atomic_$0_explicit((volatile $4atomic_$1*)&$2, $3, memory_order_relaxed)", ""],
        compare_exchange: ["compare_and_swap((volatile $4atomic_$0*)&$1, $2, $3)", ""],
    }),
};

/// OpenCL C 1.2.
pub const OPENCL: Dialect = Dialect {
    language: C_LANGUAGE,
    prelude: "#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64; typedef float f32;
#define i32(x) ((i32)(x))
#define i64(x) ((i64)(x))
#define u32(x) ((u32)(x))
#define u64(x) ((u64)(x))
#define f32(x) ((f32)(x))
#endif",
    f64_prelude: "#ifndef ISOTACH_F64
#define ISOTACH_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define f64(x) ((f64)(x))
#endif",
    atomics_64_prelude: "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable",
    contraction: ["#pragma OPENCL FP_CONTRACT OFF", "#pragma OPENCL FP_CONTRACT ON"],
    syntax: C_SYNTAX,
    suffixes: ["", "u", "l", "lu", "f", ""],
    bits: ["as_uint($0)", "as_float($0)", "as_ulong($0)", "as_double($0)"],
    math: C_MATH,
    single: "",
    counts: ["popcount($0)", "clz($0)"],
    builtins: ["u32(get_local_id(0))", "u32(get_group_id(0))", "u32(get_num_groups(0))", "0u"],
    barriers: [
        "",
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        "",
    ],
    shuffle: "",
    entry: "__kernel __attribute__((reqd_work_group_size($1, 1, 1))) void
$0(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap$2)",
    memory: Addressing::Pointers(&Pointers {
        global: "__global ",
        local: "__local ",
        volatile: "volatile ",
        restrict: " restrict",
        buffer_parameter: ", __global u8* buffer$0",
        buffer: "buffer$1 + $0",
        is_global: "",
        read_only: "$0",
        group_array: "__local u64 $0[$1];",
        dynamic: None,
        vectors: ["int4", "uint4", "long2", "ulong2", "float4", "double2"],
        atomic_names: ["xchg", "add", "and", "or", "xor", "min", "max"],
        atomic: [
            "atomic_$0((volatile $4$1*)&$2, $3)",
            "atom_$0((volatile $4$1*)&$2, $3)",
        ],
        compare_exchange: [
            "atomic_cmpxchg((volatile $4$0*)&$1, $2, $3)",
            "atom_cmpxchg((volatile $4$0*)&$1, $2, $3)",
        ],
    }),
};

/// WGSL, with wgpu's native extensions.
pub const WGSL: Dialect = Dialect {
    language: Language {
        is_strict: false,
        has_remainder: false,
        adds_floats: false,
        has_wide_access: false,
        has_pointers: false,
        // lavapipe adds 32 levels when it unrolls a loop that has an exit.
        deepest: 32,
        exits_nest: true,
        most_loops: 24,
    },
    prelude: "",
    f64_prelude: "enable wgpu_f64;",
    atomics_64_prelude: "",
    contraction: ["", ""],
    syntax: Syntax {
        constant: "let $0: $1 = $2",
        variable: "var $0: $1 = $2",
        blank: "var $0: $1",
        array: "var $0: array<$1, $2>",
        parameter: "$0: $1",
        function: "fn $0($1) -> $2",
        body: "fn $0($1)",
        structure: ["struct $0 {", "}"],
        field: "$0: $1,",
        select: "select($2, $1, $0)",
        unroll: "",
    },
    suffixes: ["i", "u", "li", "lu", "f", "lf"],
    bits: ["bitcast<u32>($0)", "bitcast<f32>($0)", "bitcast<u64>($0)", "bitcast<f64>($0)"],
    math: ["abs", "sqrt", "floor", "ceil", "trunc", "round", "fma", ""],
    single: "",
    counts: ["countOneBits($0)", "countLeadingZeros($0)"],
    // The top bit of `at` is 0.
    builtins: ["thread_id", "group_id.x", "group_count.x", "(at >> 31u)"],
    barriers: ["", "workgroupBarrier();", "storageBarrier(); workgroupBarrier();", ""],
    shuffle: "",
    entry: "@compute @workgroup_size($1)
fn $0(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) group_count: vec3<u32>)",
    memory: Addressing::Cells,
};
