from hornbeam._kernels.criteria cimport Scan
from hornbeam._kernels.structs cimport Cut, Segment, Split


cdef int scan_levels(Scan* scan, const Segment* segment) except -1 nogil
cdef double describe_levels(
    Scan* scan, const Segment* segment, const Cut* cut, Split* split, double cost
) except? -1 nogil
