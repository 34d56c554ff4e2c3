// Kernel `dot`, translated by Isotach.

enable wgpu_f64;

var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;
@group(1) @binding(0) var<storage, read_write> buffer_0: array<f64>;
@group(1) @binding(1) var<storage, read_write> buffer_1: array<f64>;
var<workgroup> exchange_f64: array<f64, 256>;

fn dot_blocks_item(i0: u64, m0_x: u32, m1_y: u32) -> f64 {
    let v4: f64 = buffer_0[m0_x / 8u + u32(i0)];
    let v6: f64 = buffer_1[m1_y / 8u + u32(i0)];
    return v4 * v6;
}

fn dot_blocks_join1(left: f64, right: f64) -> f64 {
    return left + right;
}

fn dot_blocks_identity_0() -> f64 {
    return 0.0lf;
}

@compute @workgroup_size(256)
fn dot_blocks(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let t: u32 = thread_id;
    let count: u32 = u32(select(0lu, arguments[at + 2u], atomicLoad(&status[0]) >= u32(arguments[at + 0u])));
    let first: u32 = u32(arguments[at + 1u]);
    let start0: u32 = u32(arguments[at + 7u]);
    var m0_x: u32 = u32(arguments[at + 9u]);
    var m1_y: u32 = u32(arguments[at + 11u]);
    let slots: u32 = u32(arguments[at + 5u] >> 2u);
    let result: u32 = u32(select(0lu, arguments[at + 6u], atomicLoad(&status[0]) >= u32(arguments[at + 0u])) >> 2u);
    var p: u32;
    var tile: u32 = group_id.x;
    for (; tile * 4096u < max(count, 1u); tile += groups.x * 1u) {
        let rest: u32 = min(count - min(tile * 4096u, count), 4096u);
        var total: f64;
        let filled: u32 = rest / 512u * 32u + min(rest % 512u, 32u);
        let begin: u32 = tile * 4096u + t / 32u * 512u + t % 32u;
        let end: u32 = min(begin + 512u, count);
        {
            for (p = begin; p < end; p += 32u) {
                let place: u32 = first + p;
                let value: f64 = dot_blocks_item(u64(start0 + place), m0_x, m1_y);
                if (p == begin) { total = value; } else { total = dot_blocks_join1(total, value); }
            }
        }
        exchange_f64[t] = total;
        workgroupBarrier();
        if (t < 32u) {
            for (var d: u32 = 32u; d < filled; d *= 2u) {
                for (var k: u32 = t; k + d < filled; k += 2u * d) { exchange_f64[k] = dot_blocks_join1(exchange_f64[k], exchange_f64[k + d]); }
            }
            total = exchange_f64[t];
        }
        workgroupBarrier();
        if (result != 0u) {
            if (t == 0u) {
                for (var d: u32 = 16u; d > 0u; d /= 2u) {
                    for (var k: u32 = 0u; k < d && k + d < filled; k += 1u) { exchange_f64[k] = dot_blocks_join1(exchange_f64[k], exchange_f64[k + d]); }
                }
                total = exchange_f64[0];
            }
            if (t == 0u && filled == 0u) { total = dot_blocks_identity_0(); }
            if (t == 0u) {
                heap[result + 0u] = u32(bitcast<u64>(total));
                heap[result + 1u] = u32(bitcast<u64>(total) >> 32u);
            }
        } else {
            if (t < min(filled, 32u)) {
                let slot_1: u32 = slots + (tile * 32u + t) * 2u;
                heap[slot_1 + 0u] = u32(bitcast<u64>(total));
                heap[slot_1 + 1u] = u32(bitcast<u64>(total) >> 32u);
            }
        }
        workgroupBarrier();
    }
}
