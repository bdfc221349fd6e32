from hornbeam._kernels.level_sums cimport Levels


cdef enum:
    ALWAYS_EXACT = 13  # Twelve levels, and the missing rows.


cdef int offer_subsets(Levels* levels) except -1 nogil
