/* The loops that gain from SIMD. Each gives the same bits as its portable twin. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { PORTABLE, AVX2, AVX512 };

/* The sides of a node's rows. Each word serves 2^shift rows: it has one bit for each that goes
 * right, below the number of earlier rows that do. With SIMD the shift is above 0, which keeps
 * the map of a large node in the cache. */
typedef struct {
    uint32_t *words;
    ptrdiff_t n_rows, n_words;
    uint32_t mask; /* Of the row in an entry. */
    int shift, renumbers, simd;
} RowMap;

#ifdef __GNUC__
#define prefetch __builtin_prefetch
#define prefetch_far(address) __builtin_prefetch(address, 0, 2) /* More can be under way. */
#else
#define prefetch(address) ((void)0)
#define prefetch_far prefetch
#endif

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER) && !defined(HORNBEAM_NO_SIMD)
#include <immintrin.h>
#define WITH_AVX512 __attribute__((target("avx512f,popcnt"))) static inline
#define WITH_AVX2 __attribute__((target("avx2,popcnt"))) static inline

static inline int simd_level(void) {
    return __builtin_cpu_supports("avx512f") ? AVX512
           : __builtin_cpu_supports("avx2")  ? AVX2
                                             : PORTABLE;
}

WITH_AVX512 __mmask16 first_lanes(ptrdiff_t n) { return n >= 16 ? 0xFFFF : n > 0 ? (1u << n) - 1 : 0; }

WITH_AVX512 __m512i look_up_four(const uint32_t *table, const uint32_t *indices) {
    __m512i found = _mm512_set1_epi32((int)table[indices[0]]);
    found = _mm512_mask_set1_epi32(found, 0x2222, (int)table[indices[1]]);
    found = _mm512_mask_set1_epi32(found, 0x4444, (int)table[indices[2]]);
    return _mm512_mask_set1_epi32(found, 0x8888, (int)table[indices[3]]);
}

/* Sixteen plain loads take half the time of one gather instruction. */
WITH_AVX512 __m512i look_up(const uint32_t *table, const uint32_t *indices) {
    __m512i a = look_up_four(table, indices), b = look_up_four(table, indices + 4);
    __m512i c = look_up_four(table, indices + 8), d = look_up_four(table, indices + 12);
    return _mm512_shuffle_i32x4(_mm512_shuffle_i32x4(a, b, 0), _mm512_shuffle_i32x4(c, d, 0), 0x88);
}

WITH_AVX512 ptrdiff_t partition_lanes(RowMap map, __m512i entry, __m512i word, __mmask16 live, uint32_t *left,
                            uint32_t *right) {
    const __m512i one = _mm512_set1_epi32(1), group = _mm512_set1_epi32(1 << map.shift);
    const __m512i n_bits = _mm512_setr_epi32(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    __m512i row = _mm512_and_si512(entry, _mm512_set1_epi32((int)map.mask));
    __m512i bit = _mm512_sllv_epi32(one, _mm512_and_si512(row, _mm512_sub_epi32(group, one)));
    __m512i earlier = _mm512_and_si512(word, _mm512_sub_epi32(bit, one));
    __m512i rank = _mm512_add_epi32(
        _mm512_add_epi32(_mm512_srlv_epi32(word, group), _mm512_permutexvar_epi32(earlier, n_bits)),
        _mm512_permutexvar_epi32(_mm512_srli_epi32(earlier, 4), n_bits));
    __mmask16 to_right = _mm512_mask_test_epi32_mask(live, word, bit);
    if (map.renumbers)
        entry = _mm512_sub_epi32(entry, _mm512_mask_sub_epi32(rank, to_right, row, rank));
    _mm512_mask_storeu_epi32(left, live, _mm512_maskz_compress_epi32(live ^ to_right, entry));
    _mm512_mask_storeu_epi32(right, live, _mm512_maskz_compress_epi32(to_right, entry));
    return __builtin_popcount(to_right);
}

WITH_AVX512 ptrdiff_t partition_avx512(const RowMap *rows, const uint32_t *entries, ptrdiff_t n,
                             uint32_t *left, uint32_t *right) {
    const RowMap map = *rows;
    const __m512i mask = _mm512_set1_epi32((int)map.mask), shift = _mm512_set1_epi32(map.shift);
    ptrdiff_t i, n_right = 0;
    if (map.n_words <= 32) { /* The whole map fits two registers. */
        __m512i low = _mm512_maskz_loadu_epi32(first_lanes(map.n_words), map.words);
        __m512i high = _mm512_maskz_loadu_epi32(first_lanes(map.n_words - 16), map.words + 16);
        for (i = 0; i < n; i += 16) {
            __m512i entry = _mm512_maskz_loadu_epi32(first_lanes(n - i), entries + i);
            __m512i index = _mm512_srlv_epi32(_mm512_and_si512(entry, mask), shift);
            n_right += partition_lanes(map, entry, _mm512_permutex2var_epi32(low, index, high),
                                  first_lanes(n - i), left + i - n_right, right + n_right);
        }
        return n - n_right;
    }
    uint32_t indices[256];
    for (ptrdiff_t start = 0; start < n; start += 256) {
        ptrdiff_t stop = n < start + 256 ? n : start + 256;
        for (i = start; i < stop; i += 16) {
            __m512i entry = _mm512_maskz_loadu_epi32(first_lanes(n - i), entries + i);
            _mm512_storeu_si512(indices + i - start,
                                _mm512_srlv_epi32(_mm512_and_si512(entry, mask), shift));
        }
        for (i = start; i < stop; i += 16) {
            prefetch(entries + i + 768);
            n_right += partition_lanes(map, _mm512_maskz_loadu_epi32(first_lanes(n - i), entries + i),
                                  look_up(map.words, indices + i - start), first_lanes(n - i),
                                  left + i - n_right, right + n_right);
        }
    }
    return n - n_right;
}

/* For each set of lanes, their numbers in order, four bits each. */
#define LANE(set, k) (((set) >> k & 1u) * k << 4 * __builtin_popcount((set) & ((1 << k) - 1)))
#define SET(s) (LANE(s, 1) | LANE(s, 2) | LANE(s, 3) | LANE(s, 4) | LANE(s, 5) | LANE(s, 6) | \
                LANE(s, 7))
#define SETS_4(s) SET(s), SET(s + 1), SET(s + 2), SET(s + 3)
#define SETS_16(s) SETS_4(s), SETS_4(s + 4), SETS_4(s + 8), SETS_4(s + 12)
#define SETS_64(s) SETS_16(s), SETS_16(s + 16), SETS_16(s + 32), SETS_16(s + 48)

WITH_AVX2 __m256i compress(__m256i lanes, int set) {
    static const uint32_t orders[256] = {SETS_64(0), SETS_64(64), SETS_64(128), SETS_64(192)};
    __m256i shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    return _mm256_permutevar8x32_epi32(
        lanes, _mm256_srlv_epi32(_mm256_set1_epi32((int)orders[set]), shifts));
}

/* Partition eight entries, writing eight to each side. Return which went right. */
WITH_AVX2 int partition_eight(RowMap map, const uint32_t *entries, uint32_t *left, uint32_t *right) {
    typedef uint32_t Lanes __attribute__((vector_size(32)));
    const __m256i n_bits = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    Lanes entry = (Lanes)_mm256_loadu_si256((const __m256i *)entries), row = entry & map.mask;
    Lanes index = row >> map.shift, bit = 1u << (row & ((1u << map.shift) - 1));
    const uint32_t *w = map.words;
    Lanes word = {w[index[0]], w[index[1]], w[index[2]], w[index[3]],
                  w[index[4]], w[index[5]], w[index[6]], w[index[7]]};
    Lanes earlier = word & (bit - 1), to_right = (Lanes)((word & bit) == bit);
    Lanes rank = (word >> (1 << map.shift)) +
                 (Lanes)_mm256_shuffle_epi8(n_bits, (__m256i)(earlier & 15)) +
                 (Lanes)_mm256_shuffle_epi8(n_bits, (__m256i)(earlier >> 4));
    int set = _mm256_movemask_ps((__m256)to_right);
    if (map.renumbers)
        entry -= (to_right & (row - rank)) | (~to_right & rank);
    _mm256_storeu_si256((__m256i *)left, compress((__m256i)entry, set ^ 255));
    _mm256_storeu_si256((__m256i *)right, compress((__m256i)entry, set));
    return set;
}

/* Partition all but the last n % 8 entries. Return how many went right. */
WITH_AVX2 ptrdiff_t partition_avx2(const RowMap *rows, const uint32_t *entries, ptrdiff_t n, uint32_t *left,
                         uint32_t *right) {
    const RowMap map = *rows;
    ptrdiff_t n_right = 0;
    for (ptrdiff_t i = 0; i + 8 <= n; i += 8) {
        prefetch(entries + i + 768);
        n_right +=
            __builtin_popcount(partition_eight(map, entries + i, left + i - n_right, right + n_right));
    }
    return n_right;
}

/* Move rows of `width` words, 1 or 2, in whole vectors: the left ones down, and the right ones to
 * `right`. `n` is a multiple of 8. Return how many went right. */
WITH_AVX2 ptrdiff_t move_avx2(uint32_t *words, int width, const uint8_t *sides, ptrdiff_t n,
                              uint32_t *right) {
    ptrdiff_t n_right = 0;
    for (ptrdiff_t i = 0; i < n * width; i += 8, sides += width == 1 ? 8 : 4) {
        uint64_t eight = 0;
        memcpy(&eight, sides, width == 1 ? 8 : 4); /* The product gives each side `width` bits. */
        int set = width == 1 ? eight * 0x0102040810204080 >> 56 : eight * 0x030C30C0 >> 24 & 255;
        __m256i lanes = _mm256_loadu_si256((const __m256i *)(words + i));
        _mm256_storeu_si256((__m256i *)(words + i - n_right), compress(lanes, set ^ 255));
        _mm256_storeu_si256((__m256i *)(right + n_right), compress(lanes, set));
        n_right += __builtin_popcount(set);
    }
    return n_right / width;
}

/* Write the positions of the bytes that are in a set, which `ByteSet` describes. `n` is a multiple
 * of 32. Return how many they are. */
WITH_AVX2 ptrdiff_t find_avx2(const uint8_t *bytes, ptrdiff_t n, const uint8_t *set, uint32_t *found) {
    typedef uint8_t Bytes __attribute__((vector_size(32)));
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set));
    const __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set + 1));
    const __m256i powers = _mm256_set1_epi64x((long long)0x8040201008040201);
    ptrdiff_t n_found = 0;
    for (ptrdiff_t i = 0; i < n; i += 32) {
        Bytes byte = (Bytes)_mm256_loadu_si256((const __m256i *)(bytes + i));
        Bytes bits = (Bytes)(_mm256_shuffle_epi8(low, (__m256i)byte) |
                             _mm256_shuffle_epi8(high, (__m256i)(byte ^ 128)));
        Bytes bit = (Bytes)_mm256_shuffle_epi8(powers, (__m256i)(byte >> 4));
        uint32_t hits = (uint32_t)_mm256_movemask_epi8((__m256i)((bits & bit) == bit));
        for (int k = 0; k < (hits ? 32 : 0); k += 8) {
            __m256i rows = _mm256_add_epi32(_mm256_set1_epi32((int)i + k),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
            _mm256_storeu_si256((__m256i *)(found + n_found), compress(rows, hits >> k & 255));
            n_found += __builtin_popcount(hits >> k & 255);
        }
    }
    return n_found;
}

static inline __m128d load_pair(const double *values, const uint32_t *entries, uint32_t row_mask) {
    uint64_t rows;
    memcpy(&rows, entries, 8);
    rows &= row_mask * 0x100000001ull;
    return _mm_loadh_pd(_mm_load_sd(values + (uint32_t)rows), values + (rows >> 32));
}

/* Add the values of 32 entries to sums[0], and their magnitudes to sums[1]. */
static inline void add_block_sse2(const double *values, const uint32_t *entries, uint32_t row_mask,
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
#define simd_level() PORTABLE
#define partition_avx2(rows, entries, n, left, right) 0
#define partition_avx512(rows, entries, n, left, right) 0
#define move_avx2(words, width, sides, n, right) 0
#define find_avx2(bytes, n, set, found) 0
#define add_block_sse2(values, entries, row_mask, sums) ((void)0)
#endif
