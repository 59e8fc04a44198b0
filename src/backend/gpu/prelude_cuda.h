// What NVIDIA's GPUs supply to the traced kernels.
#define LANE_BELOW(x) __shfl_up_sync(0xffffffffu, x, 1)
#define BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#define PREFETCH(x) asm volatile("prefetch.global.L2 [%0];" :: "l"(&(x)))
// Past the first-level cache, which the stencils need.
#define LOAD_ONCE(x) __ldcg(&(x))

// Estimates good to about 20 bits.
__device__ __forceinline__ double reciprocal_estimate(double x) {
    double r;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
    return r;
}

__device__ __forceinline__ double inverse_root_estimate(double x) {
    double r;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
    return r;
}

// Whole numbers with the same sum over the warp, of which only one is not zero if the warp is whole.
__device__ __forceinline__ double gather_in_one_lane(double x) {
    if (__activemask() != 0xffffffffu || !__any_sync(0xffffffffu, x != 0.0)) return x;
    for (int by = 16; by > 0; by /= 2) x += __shfl_xor_sync(0xffffffffu, x, by);
    return threadIdx.x % 32 == 0 ? x : 0.0;
}
