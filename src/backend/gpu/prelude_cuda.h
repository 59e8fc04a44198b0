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

// Likewise, integers with the same minimum, of which only one is not all ones.
__device__ __forceinline__ unsigned long long least_in_one_lane(unsigned long long x) {
    if (__activemask() != 0xffffffffu || !__any_sync(0xffffffffu, x != ~0ull)) return x;
    for (int by = 16; by > 0; by /= 2) x = min(x, __shfl_xor_sync(0xffffffffu, x, by));
    return threadIdx.x % 32 == 0 ? x : ~0ull;
}

// It sorts like the magnitude below 2^1017, and is NaN above. Comparing it takes no double-precision unit.
__device__ __forceinline__ float size_of(double x) { return fabsf(__int_as_float(__double2hiint(x))); }

// The steps of the compiler's own IEEE division, without its branch. `sure` is cleared where they may round wrongly:
// if the remainder, the reciprocal or the quotient could leave the normal range. Zero over a number is always right.
__device__ __forceinline__ double usual_quotient(double a, double b, bool& sure) {
    const double estimate = __hiloint2double(__double2hiint(reciprocal_estimate(b)), 1), e = fma(-b, estimate, 1.0);
    const double near = fma(estimate, fma(e, e, e), estimate), r = fma(near, fma(-b, near, 1.0), near);
    const double first = a * r, q = fma(r, fma(-b, first, a), first);
    const bool is_normal = (size_of(a) >= size_of(0x1p-969)) & (size_of(b) < size_of(0x1p1016))
                           & (size_of(q) > size_of(0x1p-1022));
    sure &= is_normal | (a == 0.0 && first == 0.0);
    return copysign(q, first);
}

__device__ __noinline__ double any_quotient(double a, double b) { return a / b; }
