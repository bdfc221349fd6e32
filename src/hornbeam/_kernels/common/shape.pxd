from libc.stdint cimport int64_t


cpdef int check_links(const int64_t[::1] left, const int64_t[::1] right) except -1
