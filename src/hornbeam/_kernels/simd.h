/* The loops that gain from instructions which not every x86-64 processor has. Each has a portable
 * twin with the same result. */
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
#include <immintrin.h>

static inline int has_avx512(void) { return __builtin_cpu_supports("avx512f") != 0; }

__attribute__((target("avx512f,popcnt"))) static inline ptrdiff_t
deal_avx512(const uint32_t *entries, ptrdiff_t n, const uint32_t *row_map, uint32_t row_mask,
            uint32_t *left, uint32_t *right) {
    const __m512i mask = _mm512_set1_epi32((int)row_mask), zero = _mm512_setzero_si512();
    ptrdiff_t n_left = 0, n_right = 0;
    for (ptrdiff_t i = 0; i < n; i += 16) {
        __mmask16 live = n - i >= 16 ? 0xFFFF : (__mmask16)((1u << (n - i)) - 1);
        __m512i entry = _mm512_maskz_loadu_epi32(live, entries + i);
        __m512i rows = _mm512_and_si512(entry, mask);
        __m512i mapped = _mm512_mask_i32gather_epi32(zero, live, rows, row_map, 4);
        __mmask16 to_right = _mm512_cmplt_epi32_mask(mapped, zero), to_left = live & ~to_right;
        entry = _mm512_ternarylogic_epi32(mask, mapped, entry, 0xCA); /* mask ? mapped : entry */
        _mm512_mask_storeu_epi32(left + n_left, live, _mm512_maskz_compress_epi32(to_left, entry));
        _mm512_mask_storeu_epi32(right + n_right, live,
                                 _mm512_maskz_compress_epi32(to_right, entry));
        n_left += __builtin_popcount(to_left);
        n_right += __builtin_popcount(to_right);
    }
    return n_left;
}

#else
#define has_avx512() 0
#define deal_avx512(entries, n, row_map, row_mask, left, right) 0
#endif
