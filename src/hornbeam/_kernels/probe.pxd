from libc.stdint cimport int32_t

from hornbeam._kernels.criteria cimport Scan
from hornbeam._kernels.lists cimport RowMap
from hornbeam._kernels.structs cimport Cut, Fit, Node, Segment, Split, Tally, Worker


cdef struct Search:
    const Fit* fit
    const Node* node
    const Tally* tally
    const RowMap* skip    # If set, the rows that it sends right take no part.
    int32_t* drawn        # The segments to try, ascending, and the best cut of each.
    Cut* cuts
    Py_ssize_t n_drawn, n_wanted, hinted
    double* ceilings      # If set, no cut of a drawn feature gains more.
    double floor          # Known before the search to be no higher than the leaders' tie limit.
    double noise          # In the unit of the scores, which are gains over costs.


cdef struct Probe:
    # A scan, with what only the search needs to know about its feature.
    Scan scan
    Segment segment
    double cost, majority
    double* own_total


cdef int start_probe(Probe* probe, const Search* search, Worker* worker) except -1 nogil
cdef int aim_probe(Probe* probe, const Search* search, Py_ssize_t k) except -1 nogil
cdef int run_probe(Probe* probe) except -1 nogil
cdef double least_gain(const Probe* probe) noexcept nogil
cdef void describe_threshold(
    const Probe* probe, const Segment* whole, const Cut* cut, Split* split
) noexcept nogil
