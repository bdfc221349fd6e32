from hornbeam._kernels.search.level_sums cimport Levels


cdef int offer_subsets(Levels* levels) except -1 nogil
