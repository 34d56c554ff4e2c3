// Kernel `dot`, translated by Isotach.

enable wgpu_f64;

var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;
@group(1) @binding(0) var<storage, read_write> buffer_0: array<f64>;
@group(1) @binding(1) var<storage, read_write> buffer_1: array<f64>;
var<workgroup> m3_local: array<f64, 256>;

fn dot_blocks_thread(t: u32, group: u32, groups: u32) {
    let m0_x: u32 = u32(arguments[at + 11u]);
    let m1_y: u32 = u32(arguments[at + 13u]);
    let m5_slots: u32 = u32(arguments[at + 5u]);
    let m6_slots: u32 = u32(arguments[at + 6u]);
    let v3: u32 = atomicLoad(&status[0u]);
    let v4: u64 = arguments[at + 0u];
    let v6: bool = u32(v4) <= v3;
    let v7: u64 = arguments[at + 2u];
    let v9: u32 = u32(select(0lu, v7, v6));
    let v10: u64 = arguments[at + 6u];
    let v12: bool = select(0lu, v10, v6) != 0lu;
    let v15: u32 = max((v9 + 4095u) >> 12u, 1u);
    var l0: u32 = group;
    let v17: u32 = (t >> 5u) * 512u;
    let v19: u32 = v17 + (t & 31u);
    let v20: u32 = v17 + 512u;
    let v21: u64 = arguments[at + 9u];
    let v22: u32 = u32(v21);
    let v23: u64 = arguments[at + 1u];
    let v24: u32 = u32(v23);
    let v25: u64 = u64(t);
    let v26: bool = t < 32u;
    let v27: bool = t < 1u;
    for (;;) {
        let v28: u32 = l0;
        if (!(v28 < v15)) { break; }
        var l1: f64 = 0.0lf;
        let v30: u32 = v28 * 4096u;
        let v33: u32 = min(v9 - min(v30, v9), 4096u);
        if (v20 <= v33) {
            var l2: f64 = 0.0lf;
            let v35: u32 = v30 + v19;
            var l3: u32 = 0u;
            for (;;) {
                let v36: u32 = l3;
                if (!(v36 < 512u)) { break; }
                let v38: u32 = v35 + v36;
                let v44: u64 = u64(v22 + (v24 + v38));
                let v47: u64 = u64(v22 + (v24 + (v38 + 32u)));
                let v50: u64 = u64(v22 + (v24 + (v38 + 64u)));
                let v53: u64 = u64(v22 + (v24 + (v38 + 96u)));
                let v54: f64 = buffer_0[m0_x / 8u + (v22 + (v24 + v38))];
                let v55: f64 = buffer_0[m0_x / 8u + (v22 + (v24 + (v38 + 32u)))];
                let v56: f64 = buffer_0[m0_x / 8u + (v22 + (v24 + (v38 + 64u)))];
                let v57: f64 = buffer_0[m0_x / 8u + (v22 + (v24 + (v38 + 96u)))];
                let v58: f64 = buffer_1[m1_y / 8u + (v22 + (v24 + v38))];
                let v59: f64 = buffer_1[m1_y / 8u + (v22 + (v24 + (v38 + 32u)))];
                let v60: f64 = buffer_1[m1_y / 8u + (v22 + (v24 + (v38 + 64u)))];
                let v61: f64 = buffer_1[m1_y / 8u + (v22 + (v24 + (v38 + 96u)))];
                let v62: f64 = v54 * v58;
                if (v36 == 0u) {
                    l2 = v62;
                } else {
                    let v67: f64 = l2;
                    l2 = v67 + v62;
                }
                let v69: f64 = l2;
                let v70: f64 = v69 + (v55 * v59);
                l2 = v70;
                let v71: f64 = v70 + (v56 * v60);
                l2 = v71;
                l2 = v71 + (v57 * v61);
                l3 = v36 + 128u;
            }
            let v74: f64 = l2;
            m3_local[t] = v74;
        }
        if (v26) {
            let v75: u32 = v33 >> 9u;
            let v77: u32 = (v75 * 512u) + t;
            if (v77 < v33) {
                let v79: u32 = v30 + v77;
                for (var v81: u32 = 0u; v81 < (v33 - v77); v81 += 32u) {
                    let v85: u64 = u64(v22 + (v24 + (v79 + v81)));
                    let v86: f64 = buffer_0[m0_x / 8u + (v22 + (v24 + (v79 + v81)))];
                    let v87: f64 = buffer_1[m1_y / 8u + (v22 + (v24 + (v79 + v81)))];
                    let v88: f64 = v86 * v87;
                    if (v81 == 0u) {
                        l1 = v88;
                    } else {
                        let v90: f64 = l1;
                        l1 = v90 + v88;
                    }
                }
                let v92: f64 = l1;
                m3_local[(v75 * 32u) + t] = v92;
            }
        }
        let v96: u32 = v33 >> 9u;
        let v101: u32 = (v96 * 32u) + min(v33 - (v96 << 9u), 32u);
        workgroupBarrier();
        if (v26) {
            var l4: u32 = 32u;
            for (;;) {
                let v102: u32 = l4;
                if (!(v102 < v101)) { break; }
                let v104: u32 = v101 - v102;
                let v105: u32 = v102 + v102;
                var l5: u32 = t;
                for (;;) {
                    let v106: u32 = l5;
                    if (!(v106 < v104)) { break; }
                    let v109: u64 = u64(v106);
                    let v110: f64 = m3_local[v106];
                    let v112: f64 = m3_local[v106 + v102];
                    m3_local[v106] = v110 + v112;
                    l5 = v106 + v105;
                }
                l4 = v105;
            }
            let v115: f64 = m3_local[t];
            l1 = v115;
        }
        workgroupBarrier();
        let v116: u32 = min(v33, 32u);
        if (v12) {
            if (v27) {
                for (var v117: u32 = 0u; v117 < 5u; v117 += 1u) {
                    let v118: u32 = 16u >> (v117 & 31u);
                    for (var v122: u32 = 0u; v122 < min(max(v116, v118) - v118, v118); v122 += 1u) {
                        let v124: u64 = u64(v122);
                        let v125: f64 = m3_local[v122];
                        let v127: f64 = m3_local[v122 + v118];
                        m3_local[v122] = v125 + v127;
                    }
                }
                let v129: f64 = m3_local[t];
                l1 = v129;
            }
            if (v27) {
                if (v116 == 0u) {
                    l1 = 0.0lf;
                }
            }
            if (v27) {
                let v131: f64 = l1;
                let v132: u64 = bitcast<u64>(v131);
                heap[m6_slots / 4u + 0u] = u32(v132);
                heap[m6_slots / 4u + 1u] = u32(v132 >> 32u);
            }
        } else {
            if (t < v116) {
                let v137: f64 = l1;
                let bits_1: u64 = bitcast<u64>(v137);
                let word_2: u32 = m5_slots / 4u + (((v28 * 32u) + t) * 2u);
                heap[word_2] = u32(bits_1);
                heap[word_2 + 1u] = u32(bits_1 >> 32u);
            }
        }
        workgroupBarrier();
        l0 = v28 + groups;
    }
}

@compute @workgroup_size(256)
fn dot_blocks(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) group_count: vec3<u32>) {
    dot_blocks_thread(
        thread_id,
        group_id.x,
        group_count.x);
}
