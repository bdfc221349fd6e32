/* The loops that gain from SIMD. Each gives the same bits as its portable twin. */
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __GNUC__
#define prefetch __builtin_prefetch
#else
#define prefetch(address) ((void)0)
#endif

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,popcnt"))) static inline

static inline int has_avx512(void) { return __builtin_cpu_supports("avx512f") != 0; }

/* Sixteen plain loads take half the time of one gather instruction. */
AVX512 __m512i look_up(const uint32_t *table, const uint32_t *entries, uint32_t mask) {
    __m512i found = _mm512_setzero_si512();
#pragma GCC unroll 16
    for (int k = 0; k < 16; k++)
        found = _mm512_mask_set1_epi32(found, (__mmask16)(1 << k), (int)table[entries[k] & mask]);
    return found;
}

AVX512 __mmask16 first_lanes(ptrdiff_t n) { return n >= 16 ? 0xFFFF : n > 0 ? (1u << n) - 1 : 0; }

AVX512 ptrdiff_t deal_lanes(__m512i entry, __m512i mapped, uint32_t row_mask, __mmask16 live,
                            uint32_t *left, uint32_t *right) {
    __mmask16 to_right = _mm512_mask_cmplt_epi32_mask(live, mapped, _mm512_setzero_si512());
    /* Bit by bit, row_mask ? mapped : entry. */
    entry = _mm512_ternarylogic_epi32(_mm512_set1_epi32((int)row_mask), mapped, entry, 0xCA);
    _mm512_mask_storeu_epi32(left, live, _mm512_maskz_compress_epi32(live ^ to_right, entry));
    _mm512_mask_storeu_epi32(right, live, _mm512_maskz_compress_epi32(to_right, entry));
    return __builtin_popcount(to_right);
}

AVX512 ptrdiff_t deal_avx512(const uint32_t *entries, ptrdiff_t n, const uint32_t *row_map,
                             ptrdiff_t n_rows, uint32_t row_mask, uint32_t *left, uint32_t *right) {
    ptrdiff_t i = 0, n_right = 0;
    uint32_t last[16];
    for (; n_rows > 32 && i + 16 <= n; i += 16)
        n_right += deal_lanes(_mm512_loadu_si512(entries + i),
                              look_up(row_map, entries + i, row_mask), row_mask, 0xFFFF,
                              left + i - n_right, right + n_right);
    for (; i < n; i += 16) {
        __m512i mapped, entry = _mm512_maskz_loadu_epi32(first_lanes(n - i), entries + i);
        __m512i rows = _mm512_and_si512(entry, _mm512_set1_epi32((int)row_mask));
        if (n_rows > 32) {
            _mm512_storeu_si512(last, rows);
            mapped = look_up(row_map, last, ~0u);
        } else {
            mapped = _mm512_permutex2var_epi32(
                _mm512_maskz_loadu_epi32(first_lanes(n_rows), row_map), rows,
                _mm512_maskz_loadu_epi32(first_lanes(n_rows - 16), row_map + 16));
        }
        n_right += deal_lanes(entry, mapped, row_mask, first_lanes(n - i), left + i - n_right,
                              right + n_right);
    }
    return n - n_right;
}

static inline __m128d load_pair(const double *values, const uint32_t *entries, uint32_t row_mask) {
    uint64_t rows;
    memcpy(&rows, entries, 8);
    rows &= row_mask * 0x100000001ull;
    return _mm_loadh_pd(_mm_load_sd(values + (uint32_t)rows), values + (rows >> 32));
}

/* Add the values of 32 entries to sums[0], and their magnitudes to sums[1]. */
static inline void add_block(const double *values, const uint32_t *entries, uint32_t row_mask,
                             double *sums) {
    __m128d total = _mm_setzero_pd(), size = total, sign = _mm_set1_pd(-0.0);
#pragma GCC unroll 2 /* Unrolled further, it runs out of registers. */
    for (int k = 0; k < 32; k += 4) {
        __m128d a = load_pair(values, entries + k, row_mask);
        __m128d b = load_pair(values, entries + k + 2, row_mask);
        total += a + b;
        size += _mm_andnot_pd(sign, a) + _mm_andnot_pd(sign, b);
    }
    sums[0] += total[0] + total[1];
    sums[1] += size[0] + size[1];
}

#else
#define has_avx512() 0
#define deal_avx512(entries, n, row_map, n_rows, row_mask, left, right) 0

static inline void add_block(const double *values, const uint32_t *entries, uint32_t row_mask,
                             double *sums) {
    double total[2] = {0}, size[2] = {0};
    for (int k = 0; k < 32; k += 4)
        for (int lane = 0; lane < 2; lane++) {
            double a = values[entries[k + lane] & row_mask];
            double b = values[entries[k + lane + 2] & row_mask];
            total[lane] += a + b;
            size[lane] += fabs(a) + fabs(b);
        }
    sums[0] += total[0] + total[1];
    sums[1] += size[0] + size[1];
}
#endif
