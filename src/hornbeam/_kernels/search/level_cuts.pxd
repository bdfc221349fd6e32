from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.state cimport SplitRecord


cdef int scan_levels(Scan* scan) except -1 nogil
cdef int describe_levels(Scan* scan, SplitRecord* split, double cost) except -1 nogil
