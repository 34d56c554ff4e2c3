struct Parameters { n: u32, a: f32 }

var<immediate> parameters: Parameters;
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;

// 2²⁴ items are one group more than a dimension holds, so the grid has two.
@compute @workgroup_size(256)
fn saxpy(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let i = thread.y * groups.x * 256u + thread.x;
    if i < parameters.n { y[i] += parameters.a * x[i]; }
}

var<workgroup> partial: array<f32, 256>;

fn group_sum(own: f32, thread: u32) -> f32 {
    partial[thread] = own;
    for (var step = 128u; step > 0u; step /= 2u) {
        workgroupBarrier();
        if thread < step { partial[thread] += partial[thread + step]; }
    }
    return partial[thread];
}

// A group takes 4,096 items.
@compute @workgroup_size(256)
fn dot_groups(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var sum = 0.0;
    for (var k = 0u; k < 16u; k++) {
        let i = group.x * 4096u + k * 256u + thread;
        if i < parameters.n { sum += x[i] * y[i]; }
    }
    sum = group_sum(sum, thread);
    if thread == 0u { sums[1u + group.x] = sum; }
}

@compute @workgroup_size(256)
fn dot_total(@builtin(local_invocation_index) thread: u32) {
    var sum = 0.0;
    for (var k = thread; k < parameters.n; k += 256u) { sum += sums[1u + k]; }
    sum = group_sum(sum, thread);
    if thread == 0u { sums[0] = sum; }
}
