// Kernel `row_sums`, translated by Isotach.

var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u64>;
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> heap: array<u32>;
@group(1) @binding(0) var<storage, read_write> buffer_0: array<f32>;
@group(1) @binding(1) var<storage, read_write> buffer_1: array<f32>;
var<workgroup> exchange_f32: array<f32, 128>;

fn row_sums_items_join1(left: f32, right: f32) -> f32 {
    return left + right;
}

fn row_sums_items_identity_0() -> f32 {
    return 0.0f;
}

fn row_sums_items_item(i0: u64, v2: u64, v3: u64, v4: u64, m0_a: u32, m1_sums: u32, t: u32) {
    {
        let positions: u64 = v3;
        var power: u32 = 9u;
        while ((1lu << power) < positions / 4lu + min(positions % 4lu, 1lu)) { power += 1u; }
        let run: u64 = 1lu << power;
        let begin: u64 = min(u64(t / 32u) << power, positions);
        let end: u64 = begin + min(run, positions - begin);
        let filled: u32 = u32(positions >> power) * 32u + u32(min(positions & (run - 1lu), 32lu));
        var position: u64 = begin + u64(t % 32u);
        var total: f32;
        var waiting: array<f32, 40>;
        var depth: u32 = 0u;
        while (position < end) {
            let first: u64 = position;
            let stop: u64 = first + min(end - first, 512lu);
            for (; position < stop; position += 32lu) {
                let v6: u64 = position;
                let v11: f32 = buffer_0[m0_a / 4u + u32((i0 * v2) + (v6 * v4))];
                let value: f32 = v11;
                if (position == first) { total = value; } else { total = row_sums_items_join1(total, value); }
            }
            let is_last: bool = position >= end;
            for (var node: u64 = (first - begin) / 512lu; depth > 0u && (is_last || (node & 1lu) != 0lu); node = node >> 1u) {
                depth -= 1u;
                total = row_sums_items_join1(waiting[depth], total);
            }
            if (!is_last) {
                waiting[depth] = total;
                depth += 1u;
            }
        }
        exchange_f32[t] = total;
        workgroupBarrier();
        if (t < 32u) {
            for (var d: u32 = 32u; d < filled; d *= 2u) {
                for (var k: u32 = t; k + d < filled; k += 2u * d) { exchange_f32[k] = row_sums_items_join1(exchange_f32[k], exchange_f32[k + d]); }
            }
            total = exchange_f32[t];
        }
        workgroupBarrier();
        if (t == 0u) {
            for (var d: u32 = 16u; d > 0u; d /= 2u) {
                for (var k: u32 = 0u; k < d && k + d < filled; k += 1u) { exchange_f32[k] = row_sums_items_join1(exchange_f32[k], exchange_f32[k + d]); }
            }
            total = exchange_f32[0];
        }
        if (t == 0u && filled == 0u) { total = row_sums_items_identity_0(); }
        if (t == 0u) { exchange_f32[0] = total; }
        storageBarrier(); workgroupBarrier();
    }
    let v12: f32 = exchange_f32[0];
    storageBarrier(); workgroupBarrier();
    if (t == 0u) {
        buffer_1[m1_sums / 4u + u32(i0)] = v12;
    }
}

@compute @workgroup_size(128)
fn row_sums_items(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let t: u32 = thread_id;
    let count: u32 = u32(select(0lu, arguments[at + 2u], atomicLoad(&status[0]) >= u32(arguments[at + 0u])));
    let first: u32 = u32(arguments[at + 1u]);
    let start0: u32 = u32(arguments[at + 7u]);
    var m0_a: u32 = u32(arguments[at + 9u]);
    var m1_sums: u32 = u32(arguments[at + 14u]);
    let v2: u64 = arguments[at + 12u];
    let v3: u64 = arguments[at + 11u];
    let v4: u64 = arguments[at + 13u];
    var p: u32 = group_id.x;
    for (; p < count; p += groups.x * 1u) {
        let place: u32 = first + p;
        row_sums_items_item(u64(start0 + place), v2, v3, v4, m0_a, m1_sums, t);
        workgroupBarrier();
    }
}
