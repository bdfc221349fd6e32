# The loops of simd.h. Each has a portable twin beside its caller, and gives the same bits.

from libc.stdint cimport uint8_t, uint32_t


cdef extern from "simd.h" nogil:
    enum:
        PORTABLE, AVX2, AVX512

    ctypedef struct RowMap:
        uint32_t* words
        Py_ssize_t n_rows, n_words
        uint32_t mask
        int shift, simd
        bint renumbers

    void prefetch(const void*)
    void prefetch_far(const void*)
    int simd_level()
    Py_ssize_t partition_avx2(const RowMap*, const uint32_t*, Py_ssize_t, uint32_t*, uint32_t*)
    Py_ssize_t partition_avx512(const RowMap*, const uint32_t*, Py_ssize_t, uint32_t*, uint32_t*)
    Py_ssize_t move_avx2(uint32_t*, int, const uint8_t*, Py_ssize_t, uint32_t*)
    Py_ssize_t find_avx2(const uint8_t*, Py_ssize_t, const uint8_t*, uint32_t*)
    void add_block_sse2(const double*, const uint32_t*, uint32_t, double*)
