// Kernel `saxpy`, translated by Isotach.

var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;
@group(1) @binding(0) var<storage, read_write> buffer_0: array<f32>;
@group(1) @binding(1) var<storage, read_write> buffer_1: array<f32>;

fn saxpy_items_item(i0: u64, v1: f32, m1_x: u32, m2_y: u32) {
    let v5: f32 = buffer_0[m1_x / 4u + u32(i0)];
    let v8: f32 = buffer_1[m2_y / 4u + u32(i0)];
    buffer_1[m2_y / 4u + u32(i0)] = (v1 * v5) + v8;
}

fn value_word(index: u32) -> u32 {
    if (index < 0x20000000u) { return heap[index]; }
    return u32(arguments[(index - 0x20000000u) / 2u] >> (index % 2u * 32u));
}

@compute @workgroup_size(256)
fn saxpy_items(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let t: u32 = thread_id;
    let count: u32 = u32(select(0lu, arguments[at + 2u], atomicLoad(&status[0]) >= u32(arguments[at + 0u])));
    let first: u32 = u32(arguments[at + 1u]);
    let start0: u32 = u32(arguments[at + 7u]);
    var m0: u32 = select(0x80000000u + 8u * (at + 10u), u32(arguments[at + 9u]), u32(arguments[at + 9u]) != 0u);
    var m1_x: u32 = u32(arguments[at + 11u]);
    var m2_y: u32 = u32(arguments[at + 13u]);
    let v1: f32 = bitcast<f32>(value_word(m0 / 4u + 0u));
    var p: u32 = group_id.x * 256u + t;
    for (; p < count; p += groups.x * 256u) {
        let place: u32 = first + p;
        saxpy_items_item(u64(start0 + place), v1, m1_x, m2_y);
    }
}
