typedef long long i64;
typedef unsigned long long u64;
#define BITS(x) ((u64)__double_as_longlong(x))
#define FROM_BITS(x) __longlong_as_double((i64)(x))

#if STRICT
__device__ __forceinline__ double reciprocal(double x) { return 1.0 / x; }
// A zero numerator, which uniform flow is full of, would take the compiler's slow path. This gives the same bits.
__device__ __forceinline__ double divide(double a, double b) {
    const double quotient = (a == 0.0 ? 1e-100 : a) / b;
    return a == 0.0 ? a * quotient : quotient;
}
__device__ __forceinline__ double root(double x) { return sqrt(x); }
#else
// One cubic correction: about a unit in the last place, without IEEE division's branch for extreme operands.
__device__ __forceinline__ double reciprocal(double x) {
    const double r = reciprocal_estimate(x), e = fma(-x, r, 1.0);
    return fma(r, fma(e, e, e), r);
}

__device__ __forceinline__ double divide(double a, double b) { return a * reciprocal(b); }

__device__ __forceinline__ double root(double x) {
    const double r = inverse_root_estimate(x), g = x * r, e = fma(-g, r, 1.0);
    return fabs(x) < 1e-300 ? 0.0 : fma(g * e, fma(e, 0.375, 0.5), g);
}
#endif

// Doubles that are not negative sort like their bits, so an integer atomic does; its result has no order.
__device__ __forceinline__ void lower_to(double* least, double value) {
    const bool is_lower = value < 1.7e308 && value < *(volatile double*)least;
    const u64 bits = least_in_one_lane(is_lower ? BITS(fabs(value)) : ~0ull);
    if (bits != ~0ull) atomicMin((u64*)least, bits);
}

// Sums of whole numbers are exact, so they have no order either.
__device__ __forceinline__ void count_in(double* total, double value) {
    value = gather_in_one_lane(value);
    if (value != 0.0) atomicAdd(total, value);
}

// A computed index as an offset, or -1 if it is outside the array. `fault` is where checked mode reports that.
__device__ __forceinline__ i64 offset_of(double index, i64 limit, double* fault, double culprit) {
    const bool inside = index >= 0.0 && index < (double)limit;
    if (CHECKED && !inside && index != -1.0 && atomicCAS((u64*)fault, 0ull, BITS(culprit)) == 0ull) fault[1] = index;
    return inside ? (i64)index : -1;
}
