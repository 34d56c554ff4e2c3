// Kernel `row_sums`, translated by Isotach.

var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;
@group(1) @binding(0) var<storage, read_write> buffer_0: array<f32>;
@group(1) @binding(1) var<storage, read_write> buffer_1: array<f32>;
var<workgroup> m3_local: array<f32, 32>;

fn row_sums_items_thread(t: u32, group: u32, groups: u32) {
    let m0_a: u32 = u32(arguments[at + 11u]);
    let m1_sums: u32 = u32(arguments[at + 16u]);
    let v3: u32 = atomicLoad(&status[0u]);
    let v4: u64 = arguments[at + 0u];
    let v7: u64 = arguments[at + 2u];
    let v9: u32 = u32(select(0lu, v7, (u32(v4) <= v3)));
    let v10: u32 = t & 31u;
    var l0: u32 = group;
    let v11: u64 = arguments[at + 9u];
    let v12: u32 = u32(v11);
    let v13: u64 = arguments[at + 1u];
    let v14: u32 = u32(v13);
    let v15: u64 = arguments[at + 14u];
    let v16: u64 = arguments[at + 13u];
    let v17: u64 = arguments[at + 15u];
    let v18: u32 = u32(v16);
    let v19: u32 = min(v18, 32u);
    let v20: u32 = v10 & 31u;
    let v21: bool = v20 < v18;
    let v23: u32 = min(v18 - v20, 512u);
    let v24: u64 = u64(v10);
    let v25: bool = v10 < 1u;
    let v26: bool = v19 == 0u;
    for (;;) {
        let v27: u32 = l0;
        if (!(v27 < v9)) { break; }
        let v31: u64 = u64(v12 + (v14 + v27));
        let v32: u64 = v31 * v15;
        var l1: f32 = 0.0f;
        if (v21) {
            for (var v33: u32 = 0u; v33 < v23; v33 += 32u) {
                let v38: f32 = buffer_0[m0_a / 4u + u32(v32 + (u64(v20 + v33) * v17))];
                if (v33 == 0u) {
                    l1 = v38;
                } else {
                    let v40: f32 = l1;
                    l1 = v40 + v38;
                }
            }
        }
        let v42: f32 = l1;
        m3_local[v10] = v42;
        workgroupBarrier();
        if (v25) {
            for (var v43: u32 = 0u; v43 < 5u; v43 += 1u) {
                let v44: u32 = 16u >> (v43 & 31u);
                for (var v48: u32 = 0u; v48 < min(max(v19, v44) - v44, v44); v48 += 1u) {
                    let v50: u64 = u64(v48);
                    let v51: f32 = m3_local[v48];
                    let v53: f32 = m3_local[v48 + v44];
                    m3_local[v48] = v51 + v53;
                }
            }
            let v55: f32 = m3_local[v10];
            l1 = v55;
        }
        if (v25) {
            if (v26) {
                l1 = 0.0f;
            }
        }
        if (v25) {
            let v56: f32 = l1;
            m3_local[0u] = v56;
        }
        storageBarrier(); workgroupBarrier();
        let v57: f32 = m3_local[0u];
        storageBarrier(); workgroupBarrier();
        if (v25) {
            buffer_1[m1_sums / 4u + (v12 + (v14 + v27))] = v57;
        }
        storageBarrier(); workgroupBarrier();
        l0 = v27 + groups;
    }
}

@compute @workgroup_size(32)
fn row_sums_items(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) group_count: vec3<u32>) {
    row_sums_items_thread(
        thread_id,
        group_id.x,
        group_count.x);
}
