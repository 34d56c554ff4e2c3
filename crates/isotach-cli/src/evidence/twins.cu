// What a CUDA programmer would write for each job of `isotach evidence`. HIP compiles it too.
//
// These are the peers that Isotach is measured against, so they take every liberty that Isotach does
// not: parameters by value, no bounds checks but the tail's, fused multiply-adds, sums in any order,
// a matrix format that suits only stencils, and blocks that wait for each other. Make them faster if
// you can, and never slower.
//
// Every block has THREADS threads, every parameter has 64 bits, and every length is a multiple of 4.

typedef unsigned int u32;
typedef unsigned long long u64;

#define THREADS 256
#define WARP 32
#define WARPS (THREADS / WARP)
// The 16-byte loads that a thread has in flight from each array.
#define LOADS 4
// The rows of the stencil that a thread slides down.
#define ROWS 8

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

#ifdef __HIPCC_RTC__
#define SHUFFLE(value, lane) __shfl(value, lane, WARP)
#define SHUFFLE_UP(value, distance) __shfl_up(value, distance, WARP)
#define SHUFFLE_DOWN(value, distance) __shfl_down(value, distance, WARP)
#else
#define SHUFFLE(value, lane) __shfl_sync(0xffffffffu, value, lane)
#define SHUFFLE_UP(value, distance) __shfl_up_sync(0xffffffffu, value, distance)
#define SHUFFLE_DOWN(value, distance) __shfl_down_sync(0xffffffffu, value, distance)
#endif

KERNEL twin_copy(double2* __restrict__ to, const double2* __restrict__ from, u64 pairs) {
    const u32 first = blockIdx.x * (LOADS * THREADS) + threadIdx.x;
    double2 held[LOADS];
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        if (first + k * THREADS < (u32)pairs) held[k] = from[first + k * THREADS];
    }
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        if (first + k * THREADS < (u32)pairs) to[first + k * THREADS] = held[k];
    }
}

KERNEL twin_triad(double2* __restrict__ a, const double2* __restrict__ b, const double2* __restrict__ c, u64 pairs) {
    const u32 first = blockIdx.x * (LOADS * THREADS) + threadIdx.x;
    double2 left[LOADS], right[LOADS];
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        if (first + k * THREADS < (u32)pairs) left[k] = b[first + k * THREADS], right[k] = c[first + k * THREADS];
    }
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        if (first + k * THREADS < (u32)pairs) {
            left[k].x += 3.0 * right[k].x;
            left[k].y += 3.0 * right[k].y;
            a[first + k * THREADS] = left[k];
        }
    }
}

// The sum over a block, in its first thread.
__device__ __forceinline__ double block_sum(double value) {
    __shared__ double sums[WARPS];
    for (u32 distance = WARP / 2; distance > 0; distance /= 2) value += SHUFFLE_DOWN(value, distance);
    if (threadIdx.x % WARP == 0) sums[threadIdx.x / WARP] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (u32 warp = 1; warp < WARPS; warp++) value += sums[warp];
    }
    return value;
}

// Stores the sum over the grid. The block that arrives last adds up the others', so it takes no
// second kernel. `work` is a count that is zero between kernels, and then a number for each block.
__device__ __forceinline__ void grid_sum(double value, double* work, double* total) {
    __shared__ bool is_last;
    volatile double* partial = work + 1;
    value = block_sum(value);
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = value;
        __threadfence();
        is_last = atomicAdd((u32*)work, 1u) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    value = 0.0;
    for (u32 block = threadIdx.x; block < gridDim.x; block += THREADS) value += partial[block];
    value = block_sum(value);
    if (threadIdx.x == 0) *total = value, *(u32*)work = 0;
}

// A loop over `0..count` in a grid that just fills the device.
#define STRIDE(i, count) for (u32 i = blockIdx.x * THREADS + threadIdx.x; i < (u32)(count); i += gridDim.x * THREADS)

KERNEL twin_dot(double* total, double* work, const double2* __restrict__ x, const double2* __restrict__ y, u64 pairs) {
    double even = 0.0, odd = 0.0;
    const u32 stride = gridDim.x * THREADS;
    u32 i = blockIdx.x * THREADS + threadIdx.x;
    for (; i + (LOADS - 1) * stride < (u32)pairs; i += LOADS * stride) {
        double2 left[LOADS], right[LOADS];
#pragma unroll
        for (u32 k = 0; k < LOADS; k++) left[k] = x[i + k * stride], right[k] = y[i + k * stride];
#pragma unroll
        for (u32 k = 0; k < LOADS; k++) even += left[k].x * right[k].x, odd += left[k].y * right[k].y;
    }
    for (; i < (u32)pairs; i += stride) even += x[i].x * y[i].x, odd += x[i].y * y[i].y;
    grid_sum(even + odd, work, total);
}

// A thread keeps the column that it slides down in registers. `across` blocks span a row.
KERNEL twin_stencil(double* __restrict__ b, const double* __restrict__ a, u64 side, u64 across) {
    const u32 n = side, j = blockIdx.x % (u32)across * THREADS + threadIdx.x, top = blockIdx.x / (u32)across * ROWS;
    if (j == 0 || j >= n - 1) return;
    double column[ROWS + 2];
#pragma unroll
    for (u32 k = 0; k < ROWS + 2; k++) {
        if (top + k < n) column[k] = a[(top + k) * n + j];
    }
#pragma unroll
    for (u32 k = 1; k <= ROWS; k++) {
        const u32 at = (top + k) * n + j;
        if (top + k < n - 1) b[at] = 0.25 * (column[k - 1] + column[k + 1] + a[at - 1] + a[at + 1]);
    }
}

// One row of a product with a matrix that is stored by diagonals, and so has no column indices.
// Each diagonal takes `pitch` values, and is zero where it is outside the matrix.
template <int DIAGONALS>
__device__ __forceinline__ double row_product(u32 row, const double* __restrict__ values, const int* __restrict__ offsets,
                                              const double* __restrict__ x, u32 rows, u64 pitch) {
    double sum = 0.0;
#pragma unroll
    for (int d = 0; d < DIAGONALS; d++) sum += values[d * pitch + row] * x[min(row + offsets[d], rows - 1)];
    return sum;
}

KERNEL twin_spmv(double* __restrict__ y, const double* __restrict__ values, const int* __restrict__ offsets,
                 const double* __restrict__ x, u64 rows, u64 pitch) {
    const u32 row = blockIdx.x * THREADS + threadIdx.x;
    if (row < (u32)rows) y[row] = row_product<27>(row, values, offsets, x, rows, pitch);
}

// Conjugate gradients with a Jacobi preconditioner, in three kernels an iteration. The sums stay on
// the device, and nothing tests for convergence.
KERNEL twin_cg_start(double* rz, double* work, double* __restrict__ x, double* __restrict__ r, double* __restrict__ p,
                     const double* __restrict__ b, const double* __restrict__ inverse, u64 rows) {
    double sum = 0.0;
    STRIDE(i, rows) {
        const double residual = b[i], z = inverse[i] * residual;
        x[i] = 0.0, r[i] = residual, p[i] = z;
        sum += residual * z;
    }
    grid_sum(sum, work, rz);
}

KERNEL twin_cg_curvature(double* pq, double* work, double* __restrict__ q, const double* __restrict__ values,
                         const int* __restrict__ offsets, const double* __restrict__ p, u64 rows, u64 pitch) {
    double sum = 0.0;
    STRIDE(i, rows) {
        const double product = row_product<5>(i, values, offsets, p, rows, pitch);
        q[i] = product;
        sum += p[i] * product;
    }
    grid_sum(sum, work, pq);
}

KERNEL twin_cg_descend(double* next_rz, double* work, const double* rz, const double* pq, double2* __restrict__ r,
                       const double2* __restrict__ q, const double2* __restrict__ inverse, u64 pairs) {
    const double alpha = *rz / *pq;
    double sum = 0.0;
    STRIDE(i, pairs) {
        const double2 product = q[i], scale = inverse[i];
        double2 residual = r[i];
        residual.x -= alpha * product.x;
        residual.y -= alpha * product.y;
        r[i] = residual;
        sum += residual.x * scale.x * residual.x + residual.y * scale.y * residual.y;
    }
    grid_sum(sum, work, next_rz);
}

KERNEL twin_cg_turn(double2* __restrict__ x, double2* __restrict__ p, const double* next_rz, const double* rz,
                    const double* pq, const double2* __restrict__ r, const double2* __restrict__ inverse, u64 pairs) {
    const double alpha = *rz / *pq, beta = *next_rz / *rz;
    STRIDE(i, pairs) {
        const double2 residual = r[i], scale = inverse[i];
        double2 solution = x[i], direction = p[i];
        solution.x += alpha * direction.x;
        solution.y += alpha * direction.y;
        direction.x = scale.x * residual.x + beta * direction.x;
        direction.y = scale.y * residual.y + beta * direction.y;
        x[i] = solution, p[i] = direction;
    }
}

// An exclusive sum in one pass, by Merrill and Garland's decoupled look-back.
//
// `work` is a count of the tiles that have ever begun, and then a word for each tile: a stamp above
// a sum. In the kernel's nth run, the stamp 2n + 1 marks the tile's own sum, and 2n + 2 the sum of
// everything up to its end. So nothing needs clearing between runs.
KERNEL twin_scan(uint4* __restrict__ output, const uint4* __restrict__ input, u64* work, u64 quads) {
    __shared__ u32 ticket, warp_sums[WARPS], before_tile;
    volatile u64* states = work + 1;
    // Tiles are taken in order, so whichever one a block waits for is running.
    if (threadIdx.x == 0) ticket = atomicAdd((u32*)work, 1u);
    __syncthreads();
    const u32 tile = ticket % gridDim.x, own = ticket / gridDim.x * 2 + 1, whole = own + 1;
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, first = (tile * WARPS + warp) * (LOADS * WARP) + lane;
    uint4 held[LOADS];
    u32 before[LOADS], carried = 0;
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        held[k].x = held[k].y = held[k].z = held[k].w = 0;
        if (first + k * WARP < (u32)quads) held[k] = input[first + k * WARP];
    }
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        const u32 sum = held[k].x + held[k].y + held[k].z + held[k].w;
        u32 through = sum;
        for (u32 distance = 1; distance < WARP; distance *= 2) {
            const u32 other = SHUFFLE_UP(through, distance);
            if (lane >= distance) through += other;
        }
        before[k] = carried + through - sum;
        carried += SHUFFLE(through, WARP - 1);
    }
    if (lane == 0) warp_sums[warp] = carried;
    __syncthreads();
    u32 before_warp = 0, total = 0;
    for (u32 other = 0; other < WARPS; other++) {
        if (other == warp) before_warp = total;
        total += warp_sums[other];
    }
    if (warp == 0) {
        if (lane == 0) states[tile] = (u64)own << 32 | total;
        u32 prefix = 0;
        for (int back = (int)tile - 1 - (int)lane, is_whole = 0; !is_whole; back -= WARP) {
            u64 state = (u64)whole << 32;
            if (back >= 0) {
                do state = states[back];
                while ((u32)(state >> 32) < own);
            }
            // The first lane gets the sum back to the nearest tile that is whole.
            for (u32 distance = 1; distance < WARP; distance *= 2) {
                const u64 further = SHUFFLE_DOWN(state, distance);
                if ((u32)(state >> 32) == own) state = (further >> 32) << 32 | (u32)(state + further);
            }
            prefix += (u32)state;
            is_whole = SHUFFLE((u32)(state >> 32), 0) == whole;
        }
        if (lane == 0) states[tile] = (u64)whole << 32 | (prefix + total), before_tile = prefix;
    }
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) {
        uint4 sums;
        sums.x = before_tile + before_warp + before[k];
        sums.y = sums.x + held[k].x;
        sums.z = sums.y + held[k].y;
        sums.w = sums.z + held[k].z;
        if (first + k * WARP < (u32)quads) output[first + k * WARP] = sums;
    }
}

// One block, whose step needs the whole of the step before.
KERNEL twin_step(u32* __restrict__ to, const u32* __restrict__ from) {
    to[threadIdx.x] = from[(threadIdx.x + 1) % THREADS] + 1;
}
