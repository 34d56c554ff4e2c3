// Kernel `saxpy`, translated by Isotach.

var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;
@group(1) @binding(0) var<storage, read_write> buffer_0: array<f32>;
@group(1) @binding(1) var<storage, read_write> buffer_1: array<f32>;

fn saxpy_items_value_word(index: u32) -> u32 {
    if (index < 0x20000000u) { return heap[index]; }
    return u32(arguments[(index - 0x20000000u) / 2u] >> (index % 2u * 32u));
}

fn saxpy_items_thread(t: u32, group: u32, groups: u32) {
    let m0: u32 = select((0x80000000u + 8u * (at + 12u)), u32(arguments[at + 11u]), (u32(arguments[at + 11u]) != 0u));
    let m1_x: u32 = u32(arguments[at + 13u]);
    let m2_y: u32 = u32(arguments[at + 15u]);
    let v3: u32 = atomicLoad(&status[0u]);
    let v4: u64 = arguments[at + 0u];
    let v7: u64 = arguments[at + 2u];
    let v9: u32 = u32(select(0lu, v7, (u32(v4) <= v3)));
    let v10: u32 = v9 >> 10u;
    let v13: u32 = select(0u, v10, (groups <= (v10 + 1u)));
    var l0: u32 = group;
    let v14: u64 = arguments[at + 9u];
    let v15: u32 = u32(v14);
    let v16: u64 = arguments[at + 1u];
    let v17: u32 = u32(v16);
    let v18: f32 = bitcast<f32>(saxpy_items_value_word(m0 / 4u + 0u));
    for (;;) {
        let v19: u32 = l0;
        if (!(v19 < v13)) { break; }
        let v22: u32 = (v19 * 1024u) + t;
        let v28: u64 = u64(v15 + (v17 + v22));
        let v31: u64 = u64(v15 + (v17 + (v22 + 256u)));
        let v34: u64 = u64(v15 + (v17 + (v22 + 512u)));
        let v37: u64 = u64(v15 + (v17 + (v22 + 768u)));
        let v38: f32 = buffer_0[m1_x / 4u + (v15 + (v17 + v22))];
        let v39: f32 = buffer_0[m1_x / 4u + (v15 + (v17 + (v22 + 256u)))];
        let v40: f32 = buffer_0[m1_x / 4u + (v15 + (v17 + (v22 + 512u)))];
        let v41: f32 = buffer_0[m1_x / 4u + (v15 + (v17 + (v22 + 768u)))];
        let v46: f32 = buffer_1[m2_y / 4u + (v15 + (v17 + v22))];
        let v47: f32 = buffer_1[m2_y / 4u + (v15 + (v17 + (v22 + 256u)))];
        let v48: f32 = buffer_1[m2_y / 4u + (v15 + (v17 + (v22 + 512u)))];
        let v49: f32 = buffer_1[m2_y / 4u + (v15 + (v17 + (v22 + 768u)))];
        buffer_1[m2_y / 4u + (v15 + (v17 + v22))] = (v18 * v38) + v46;
        buffer_1[m2_y / 4u + (v15 + (v17 + (v22 + 256u)))] = (v18 * v39) + v47;
        buffer_1[m2_y / 4u + (v15 + (v17 + (v22 + 512u)))] = (v18 * v40) + v48;
        buffer_1[m2_y / 4u + (v15 + (v17 + (v22 + 768u)))] = (v18 * v41) + v49;
        l0 = v19 + groups;
    }
    let v55: u32 = v13 * 1024u;
    let v58: u32 = ((v9 - v55) + 31u) >> 5u;
    let v59: bool = groups == 0u;
    let v62: u32 = select((v58 / select(groups, 1u, v59)), 0u, v59);
    let v65: u32 = v58 % select(groups, 1u, (groups == 0u));
    let v66: bool = v62 < 8u;
    let v75: u32 = select((group * 8u), ((group * v62) + min(group, v65)), v66) * 32u;
    let v76: u32 = v55 + v75;
    let v80: u32 = select(v9, min(v76 + ((v62 + select(0u, 1u, (group < v65))) * 32u), v9), v66);
    let v82: u32 = groups * 256u;
    var l1: u32 = v76 + t;
    for (;;) {
        let v83: u32 = l1;
        if (!(v83 < v80)) { break; }
        let v87: u64 = u64(v15 + (v17 + v83));
        let v88: f32 = buffer_0[m1_x / 4u + (v15 + (v17 + v83))];
        let v90: f32 = buffer_1[m2_y / 4u + (v15 + (v17 + v83))];
        buffer_1[m2_y / 4u + (v15 + (v17 + v83))] = (v18 * v88) + v90;
        l1 = v83 + v82;
    }
}

@compute @workgroup_size(256)
fn saxpy_items(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) group_count: vec3<u32>) {
    saxpy_items_thread(
        thread_id,
        group_id.x,
        group_count.x);
}
