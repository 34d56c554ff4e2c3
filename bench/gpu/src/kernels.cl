__kernel void saxpy(uint n, float a, __global const float* restrict x, __global float* restrict y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

__kernel void nbody(
    uint n, __global const float* restrict x, __global const float* restrict y,
    __global const float* restrict z, __global const float* restrict mass,
    __global float* restrict ax, __global float* restrict ay, __global float* restrict az)
{
    size_t i = get_global_id(0);
    if (i >= n) return;
    float xi = x[i], yi = y[i], zi = z[i], sx = 0, sy = 0, sz = 0;
    for (uint j = 0; j < n; j++) {
        float dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
        float w = 1.0f / sqrt(fma(dz, dz, fma(dy, dy, fma(dx, dx, 0.01f))));
        float pull = mass[j] * w * (w * w);
        sx = fma(pull, dx, sx);
        sy = fma(pull, dy, sy);
        sz = fma(pull, dz, sz);
    }
    ax[i] = sx;
    ay[i] = sy;
    az[i] = sz;
}
