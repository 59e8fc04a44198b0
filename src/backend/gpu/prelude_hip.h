// What AMD's GPUs supply to the traced kernels. Shuffles work in groups of 32 lanes on either wavefront width.
#define LANE_BELOW(x) __shfl_up(x, 1, 32)
// HIP's second bound counts wavefronts per execution unit, not blocks; the compiler's own choice avoids scratch.
#define BOUNDS(threads, blocks) __launch_bounds__(threads)
#define PREFETCH(x)
#define LOAD_ONCE(x) (x)

// Estimates good to about 23 bits.
__device__ __forceinline__ double reciprocal_estimate(double x) { return __builtin_amdgcn_rcp(x); }

__device__ __forceinline__ double inverse_root_estimate(double x) { return __builtin_amdgcn_rsq(x); }

// Each lane brings its own part to a reduction.
__device__ __forceinline__ double gather_in_one_lane(double x) { return x; }

__device__ __forceinline__ unsigned long long least_in_one_lane(unsigned long long x) { return x; }
