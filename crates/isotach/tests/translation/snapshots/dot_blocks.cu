// Kernel `dot`, translated by Isotach.

#ifndef ISOTACH_TYPES
#define ISOTACH_TYPES
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;
#endif

static __device__ __forceinline__ void dot_blocks_thread(u32 t, u32 group, u32 groups, const u64* __restrict__ arguments, u32 at, const f64* __restrict__ m0_x, const f64* __restrict__ m1_y, const u32* m2_status, f64* m3_local, f64* m5_slots, volatile u32* m6_status, u32* m7_local, volatile f64* m8_slots, u32* m9_slots) {
    __builtin_assume(__isGlobal((const void*)m0_x));
    __builtin_assume(__isGlobal((const void*)m1_y));
    const u32 v3 = __ldg(&m2_status[0u]);
    const u64 v4 = arguments[at + 0u];
    const bool v6 = u32(v4) <= v3;
    const u64 v7 = arguments[at + 2u];
    const u32 v9 = u32((v6 ? v7 : 0ull));
    const u64 v10 = arguments[at + 6u];
    const bool v12 = (v6 ? v10 : 0ull) != 0ull;
    const u32 v15 = max((v9 + 8191u) >> 13u, 1u);
    u32 l0 = group;
    const u32 v16 = t * 2u;
    const u32 v18 = (v16 >> 5u) * 512u;
    const u32 v20 = v18 + (v16 & 31u);
    const u32 v21 = v18 + 512u;
    const u64 v22 = arguments[at + 9u];
    const u32 v23 = u32(v22);
    const u64 v24 = arguments[at + 1u];
    const u32 v25 = u32(v24);
    const u64 v26 = u64(v16);
    const u64 v28 = u64(v16 + 1u);
    const bool v29 = t < 32u;
    const u64 v30 = u64(t);
    const u32 v31 = v9 >> 13u;
    const u32 v36 = (v31 * 32u) + min(v9 - (v31 << 13u), 32u);
    const u32 v37 = t ^ 16u;
    const bool v38 = t < 16u;
    const u32 v39 = t ^ 8u;
    const bool v40 = t < 8u;
    const u32 v41 = t ^ 4u;
    const bool v42 = t < 4u;
    const u32 v43 = t ^ 2u;
    const bool v44 = t < 2u;
    const u32 v45 = t ^ 1u;
    const bool v46 = t < 1u;
    const u32 v48 = (t >> 5u) << 9u;
    const u32 v49 = t & 31u;
    for (;;) {
        const u32 v50 = l0;
        if (!(v50 < v15)) { break; }
        f64 l1 = 0.0;
        const u32 v52 = v50 * 8192u;
        const u32 v55 = min(v9 - min(v52, v9), 8192u);
        if (v21 <= v55) {
            f64 l2 = 0.0;
            f64 l3 = 0.0;
            const u32 v57 = v52 + v20;
            u32 l4 = 0u;
            for (;;) {
                const u32 v58 = l4;
                if (!(v58 < 512u)) { break; }
                const u32 v60 = v57 + v58;
                const u64 v66 = u64(v23 + (v25 + v60));
                const u64 v69 = u64(v23 + (v25 + (v60 + 32u)));
                const u64 v72 = u64(v23 + (v25 + (v60 + 64u)));
                const u64 v75 = u64(v23 + (v25 + (v60 + 96u)));
                const double2 wide_1 = __ldg(&*(const double2*)&m0_x[v66]);
                const double2 wide_2 = __ldg(&*(const double2*)&m0_x[v69]);
                const double2 wide_3 = __ldg(&*(const double2*)&m0_x[v72]);
                const double2 wide_4 = __ldg(&*(const double2*)&m0_x[v75]);
                const double2 wide_5 = __ldg(&*(const double2*)&m1_y[v66]);
                const double2 wide_6 = __ldg(&*(const double2*)&m1_y[v69]);
                const double2 wide_7 = __ldg(&*(const double2*)&m1_y[v72]);
                const double2 wide_8 = __ldg(&*(const double2*)&m1_y[v75]);
                const f64 v92 = wide_1.x * wide_5.x;
                const f64 v93 = wide_1.y * wide_5.y;
                const bool v100 = v58 == 0u;
                if (v100) {
                    l2 = v92;
                } else {
                    const f64 v101 = l2;
                    l2 = v101 + v92;
                }
                if (v100) {
                    l3 = v93;
                } else {
                    const f64 v103 = l3;
                    l3 = v103 + v93;
                }
                const f64 v105 = l2;
                const f64 v106 = v105 + (wide_2.x * wide_6.x);
                l2 = v106;
                const f64 v107 = l3;
                const f64 v108 = v107 + (wide_2.y * wide_6.y);
                l3 = v108;
                const f64 v109 = v106 + (wide_3.x * wide_7.x);
                l2 = v109;
                const f64 v110 = v108 + (wide_3.y * wide_7.y);
                l3 = v110;
                l2 = v109 + (wide_4.x * wide_8.x);
                l3 = v110 + (wide_4.y * wide_8.y);
                l4 = v58 + 128u;
            }
            const f64 v114 = l2;
            m3_local[v16] = v114;
            const f64 v115 = l3;
            m3_local[v16 + 1u] = v115;
        }
        if (v29) {
            const u32 v116 = v55 >> 9u;
            const u32 v118 = (v116 * 512u) + t;
            if (v118 < v55) {
                const u32 v120 = v52 + v118;
                #pragma unroll 4
                for (u32 v122 = 0u; v122 < (v55 - v118); v122 += 32u) {
                    const u64 v126 = u64(v23 + (v25 + (v120 + v122)));
                    const f64 v127 = __ldg(&m0_x[v126]);
                    const f64 v128 = __ldg(&m1_y[v126]);
                    const f64 v129 = v127 * v128;
                    if (v122 == 0u) {
                        l1 = v129;
                    } else {
                        const f64 v131 = l1;
                        l1 = v131 + v129;
                    }
                }
                const f64 v133 = l1;
                m3_local[(v116 * 32u) + t] = v133;
            }
        }
        const u32 v137 = v55 >> 9u;
        const u32 v142 = (v137 * 32u) + min(v55 - (v137 << 9u), 32u);
        __syncthreads();
        if (v29) {
            u32 l5 = 32u;
            for (;;) {
                const u32 v143 = l5;
                if (!(v143 < v142)) { break; }
                const u32 v145 = v142 - v143;
                const u32 v146 = v143 + v143;
                u32 l6 = t;
                for (;;) {
                    const u32 v147 = l6;
                    if (!(v147 < v145)) { break; }
                    const u64 v150 = u64(v147);
                    const f64 v151 = m3_local[v147];
                    const f64 v153 = m3_local[v147 + v143];
                    m3_local[v147] = v151 + v153;
                    l6 = v147 + v146;
                }
                l5 = v146;
            }
            const f64 v156 = m3_local[t];
            l1 = v156;
        }
        u32 l7 = 0u;
        u32 l8 = 0u;
        u32 l9 = 0u;
        u32 l10 = 0u;
        u32 l11 = 0u;
        l7 = v50;
        l8 = min(v55, 32u);
        l9 = v36;
        l10 = 0u;
        l11 = 262160u;
        for (;;) {
            const u32 v158 = l7;
            const u32 v159 = l8;
            const u32 v160 = l9;
            const u32 v161 = l10;
            const u32 v162 = l11;
            const u32 v164 = (v160 + 31u) >> 5u;
            const u32 v165 = v158 >> 7u;
            if (v164 <= 1u) {
                if (v12) {
                    if (v29) {
                        const f64 v167 = l1;
                        const f64 v168 = __shfl_sync(0xffffffffu, v167, v37);
                        if (v38 & (v37 < v159)) {
                            l1 = v167 + v168;
                        }
                        const f64 v172 = l1;
                        const f64 v173 = __shfl_sync(0xffffffffu, v172, v39);
                        if (v40 & (v39 < v159)) {
                            l1 = v172 + v173;
                        }
                        const f64 v177 = l1;
                        const f64 v178 = __shfl_sync(0xffffffffu, v177, v41);
                        if (v42 & (v41 < v159)) {
                            l1 = v177 + v178;
                        }
                        const f64 v182 = l1;
                        const f64 v183 = __shfl_sync(0xffffffffu, v182, v43);
                        if (v44 & (v43 < v159)) {
                            l1 = v182 + v183;
                        }
                        const f64 v187 = l1;
                        const f64 v188 = __shfl_sync(0xffffffffu, v187, v45);
                        if (v46 & (v45 < v159)) {
                            l1 = v187 + v188;
                        }
                    }
                    if (v46) {
                        if (v159 == 0u) {
                            l1 = 0.0;
                        }
                    }
                    if (v46) {
                        const f64 v193 = l1;
                        const u64 v194 = u64(__double_as_longlong(v193));
                        m9_slots[0u] = u32(v194);
                        m9_slots[1u] = u32(v194 >> 32u);
                    }
                } else {
                    if (t < v159) {
                        const f64 v199 = l1;
                        m5_slots[t] = v199;
                    }
                }
                break;
            }
            if (t < v159) {
                const f64 v201 = l1;
                m8_slots[((v158 * 32u) + t) + v161] = v201;
            }
            if (v29) {
                __threadfence();
            }
            __syncthreads();
            const u32 v206 = v165 * 4096u;
            const u32 v207 = v162 + v165;
            const u32 v209 = min(v160 - v206, 4096u);
            if (v46) {
                __threadfence();
                const u64 v210 = u64(v207);
                const u32 v211 = atomicAdd((u32*)&m6_status[v207], 1u);
                const bool v215 = (v211 + 1u) == ((v209 + 31u) >> 5u);
                if (v215) {
                    m6_status[v207] = 0u;
                    __threadfence();
                }
                m7_local[0u] = (v215 ? 1u : 0u);
            }
            __syncthreads();
            const u32 v217 = m7_local[0u];
            if (v217 == 0u) { break; }
            const u32 v219 = v161 + v206;
            const u32 v220 = min(v48, v209);
            const u32 v223 = v220 + min(v209 - v220, 512u);
            const u32 v224 = v209 >> 9u;
            const u32 v229 = (v224 * 32u) + min(v209 - (v224 << 9u), 32u);
            const u32 v230 = v220 + v49;
            if (v230 < v223) {
                const u32 v233 = min(v223 - v230, 512u);
                const u32 v236 = ((v233 - 1u) >> 5u) * 32u;
                const f64 v241 = m8_slots[(v230 + min(v236, 0u)) + v219];
                const f64 v246 = m8_slots[(v230 + min(v236, 32u)) + v219];
                const f64 v251 = m8_slots[(v230 + min(v236, 64u)) + v219];
                const f64 v256 = m8_slots[(v230 + min(v236, 96u)) + v219];
                const f64 v261 = m8_slots[(v230 + min(v236, 128u)) + v219];
                const f64 v266 = m8_slots[(v230 + min(v236, 160u)) + v219];
                const f64 v271 = m8_slots[(v230 + min(v236, 192u)) + v219];
                const f64 v276 = m8_slots[(v230 + min(v236, 224u)) + v219];
                const f64 v281 = m8_slots[(v230 + min(v236, 256u)) + v219];
                const f64 v286 = m8_slots[(v230 + min(v236, 288u)) + v219];
                const f64 v291 = m8_slots[(v230 + min(v236, 320u)) + v219];
                const f64 v296 = m8_slots[(v230 + min(v236, 352u)) + v219];
                const f64 v301 = m8_slots[(v230 + min(v236, 384u)) + v219];
                const f64 v306 = m8_slots[(v230 + min(v236, 416u)) + v219];
                const f64 v311 = m8_slots[(v230 + min(v236, 448u)) + v219];
                const f64 v316 = m8_slots[(v230 + min(v236, 480u)) + v219];
                const f64 v319 = ((32u < v233) ? (v241 + v246) : v241);
                const f64 v325 = ((160u < v233) ? (v261 + v266) : v261);
                const f64 v331 = ((288u < v233) ? (v281 + v286) : v281);
                const f64 v337 = ((416u < v233) ? (v301 + v306) : v301);
                const f64 v343 = ((64u < v233) ? (v319 + ((96u < v233) ? (v251 + v256) : v251)) : v319);
                const f64 v346 = ((192u < v233) ? (v325 + ((224u < v233) ? (v271 + v276) : v271)) : v325);
                const f64 v349 = ((320u < v233) ? (v331 + ((352u < v233) ? (v291 + v296) : v291)) : v331);
                const f64 v352 = ((448u < v233) ? (v337 + ((480u < v233) ? (v311 + v316) : v311)) : v337);
                const f64 v355 = ((128u < v233) ? (v343 + v346) : v343);
                const f64 v361 = ((256u < v233) ? (v355 + ((384u < v233) ? (v349 + v352) : v349)) : v355);
                l1 = v361;
            }
            const f64 v362 = l1;
            m3_local[t] = v362;
            __syncthreads();
            if (v29) {
                u32 l12 = 32u;
                for (;;) {
                    const u32 v363 = l12;
                    if (!(v363 < v229)) { break; }
                    const u32 v365 = v229 - v363;
                    const u32 v366 = v363 + v363;
                    u32 l13 = t;
                    for (;;) {
                        const u32 v367 = l13;
                        if (!(v367 < v365)) { break; }
                        const u64 v370 = u64(v367);
                        const f64 v371 = m3_local[v367];
                        const f64 v373 = m3_local[v367 + v363];
                        m3_local[v367] = v371 + v373;
                        l13 = v367 + v366;
                    }
                    l12 = v366;
                }
                const f64 v376 = m3_local[t];
                l1 = v376;
            }
            const u32 v378 = v160 >> 12u;
            l7 = v165;
            l8 = min(v209, 32u);
            l9 = (v378 * 32u) + min(v160 - (v378 << 12u), 32u);
            l10 = v161 + (v164 * 32u);
            l11 = v162 + ((v164 + 127u) >> 7u);
        }
        __syncthreads();
        l0 = v50 + groups;
    }
}

extern "C" __global__ void __launch_bounds__(256)
dot_blocks(const u64* __restrict__ arguments, u32 at, u32* status, u8* heap) {
    __shared__ u64 m3_local[512];
    __shared__ u64 m7_local[1];
    dot_blocks_thread(
        threadIdx.x,
        blockIdx.x,
        gridDim.x,
        arguments,
        at,
        (const f64*)(arguments[at + 11u]),
        (const f64*)(arguments[at + 13u]),
        (const u32*)(status),
        (f64*)(m3_local),
        (f64*)(heap + arguments[at + 5u]),
        (volatile u32*)(status),
        (u32*)(m7_local),
        (volatile f64*)(heap + arguments[at + 7u]),
        (u32*)(heap + arguments[at + 6u]));
}
