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
