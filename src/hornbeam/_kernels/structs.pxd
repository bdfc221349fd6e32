# The values that the growth kernels share.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from hornbeam._kernels.memory cimport Arena, Buffer
from hornbeam._kernels.source cimport Source


cdef enum Criterion:
    SQUARED_ERROR, ABSOLUTE_ERROR, POISSON, RATE, GINI, ENTROPY

cdef enum Family:
    SQUARES, DEVIANCE, MEDIANS, AGREEMENT

cdef enum:
    LEFT, RIGHT, STAY

cdef enum:
    PRIMARY, COMPETITOR, SURROGATE


cdef struct Feature:
    Source source
    double common     # The value of the rows that its lists leave out; NaN if they hold all.
    int32_t n_levels  # 0 unless it splits by subsets.
    bint exact        # Whether equal codes in its lists prove equal values.
    bint has_missing


cdef struct Segment:
    # One feature's list at one node: the rows below `common` ascending, then those above it
    # descending, then the missing ones. Both runs thus start at an end of the feature's range.
    # An entry is the low bits of the value's rank (its code) above the row's place in the node.
    uint32_t* entries
    int32_t feature, n_low, n_high, n_missing


cdef struct Fit:
    # The data.
    const Feature* features
    Py_ssize_t n_outputs, n_classes  # The classes of all outputs together.
    const int64_t* class_start
    const double* class_scale   # Multiplies weights in predictions and risks.
    const double* class_factor  # Multiplies weights in the impurity.
    const double* loss
    const int8_t* monotonic
    const double* costs
    double max_cost
    const uint8_t* may_lack     # If set, only these features, or absent levels, need surrogates.
    const uint8_t* regularized  # If set, the levels of these features are shrunk in the search.
    Py_ssize_t first_feature    # Where these features start, if they are a block of a wider table.
    double one_count            # The weight of one row, if weights are counts; otherwise 0.
    double* profile             # If set, receives every candidate's gain, and none is chosen.
    # The rules.
    Criterion criterion
    double unit                 # Turns the kernels' gains into reported ones.
    double prior_events, prior_exposure
    Py_ssize_t max_depth, min_split, min_leaf, max_features, max_competitors, max_surrogates
    double min_weight, min_split_weight, min_gain, alpha
    bint limits_weight, random_cuts, surrogate_mode, prune_by_error, compat
    int use_surrogate, surrogate_style
    # Per row. A node owns one range of each, so that nodes can be worked on side by side.
    uint32_t* ids  # These four move with their rows. `labels` serves classes, and `y` the rest.
    double* y
    int32_t* labels
    double* weight
    uint32_t* row_map
    uint8_t* sides
    double* values
    int32_t* channels
    Py_ssize_t values_per_row, n_targets
    uint32_t row_mask
    int simd  # 0 for none, 1 for AVX2, 2 for AVX-512.


cdef struct Tally:
    # What a node's rows add to the sums of one side. Sums are laid out as the mass, one sum per
    # channel, then (for `values`) one sum of magnitudes per channel.
    Family family
    double* values       # Per row: its mass if `weighted`, then its centred value per channel.
    int32_t* channels    # Or, per row and output, the one channel to which it adds its mass.
    Py_ssize_t n_labels  # Channels per row in `channels`; 0 if `values` is used.
    Py_ssize_t n_channels, n_scored, stride, width
    Py_ssize_t n_rows    # Those of positive weight.
    bint weighted
    bint paired          # The one channel is the second of two classes, and stands for both.
    bint wide            # Masses differ so much that light rows vanish in a subtraction.
    double* total
    double* centre       # Per channel; for `paired` the first class's share follows.
    double* least        # Poisson: a side's sum must exceed this.
    int32_t* classes     # The class behind each channel.
    double largest       # No value is larger in size.
    double impurity      # Times the mass, in the kernels' unit.


cdef struct Cut:
    # The best candidate of one feature.
    double gain, runner_up
    int64_t order     # Identifies the candidate; the lowest wins a tie.
    uint64_t rank     # Of the feature; the lowest wins a tie between features.
    double middle     # Halfway between the two sides' predictions.
    bint reverse


cdef struct Split:
    double threshold, below, above, gain, adjusted
    double score     # What it was chosen by.
    int32_t* levels  # Ascending: twice the level's code, plus its side.
    int32_t n_levels, feature, n_rows
    uint8_t role, reverse, missing_left


cdef struct Record:
    # A node of the finished tree. Its class weights or its predictions follow it in memory.
    Record* left
    Record* right
    Split* splits
    double weight, impurity, risk
    int32_t n_rows, n_splits
    uint8_t route


cdef struct Node:
    # A node that may yet be split.
    Record* record
    Py_ssize_t start, n_rows, depth
    Segment* segments
    Py_ssize_t n_segments, n_cells
    Tally tally
    bint splittable
    double lower, upper  # Monotonic constraints keep the prediction between these.
    double allowance     # The most risk that its branch can save without being pruned away.
    uint64_t seed
    int32_t hint         # The parent's feature, which is likely to be good again.
    Py_ssize_t chosen    # Its segment, and `cut`, once the search is done.
    Cut cut
    int64_t serial
    Node* children[2]


cdef enum Scratch:
    CUTS, DRAWN, LEADERS, SUMS, TABLE, MOVED, FILTERED, EXPANDED, MARKS, LEVELS, KEYS, SORTING
    REORDERED, COSTS, LINKS, SIGNS, CHECKPOINTS, STAND_INS, N_SCRATCH


cdef struct Worker:
    # What one thread needs for itself.
    Buffer scratch[<int>N_SCRATCH]
    Arena arena
    double* x_log_x  # For whole numbers below `n_logs`.
    Py_ssize_t n_logs
    void* team       # If set, a Python object whose threads share the work on large nodes.
    void* check      # A Python callable that raises if the fit is being given up.
    Py_ssize_t work  # Steps since that was last called.


cdef inline int poll(Worker* worker) except -1 with gil:
    worker.work = 0
    PyErr_CheckSignals()
    (<object>worker.check)()
    return 0


cdef inline int spend(Worker* worker, Py_ssize_t n_steps) except -1 nogil:
    """Count steps of a few nanoseconds each, and raise every so often if Ctrl-C was pressed."""
    worker.work += n_steps
    return poll(worker) if worker.work > 4000000 else 0


cdef inline double* numbers_of(const Record* record) noexcept nogil:
    return <double*>(record + 1)


cdef inline uint64_t mix(uint64_t seed, uint64_t salt) noexcept nogil:
    """Hash (SplitMix64). A draw depends on where it is made, never on when."""
    seed += (salt + 1) * 0x9E3779B97F4A7C15ULL
    seed = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9ULL
    seed = (seed ^ seed >> 27) * 0x94D049BB133111EBULL
    return seed ^ seed >> 31


cdef inline uint64_t seed_of_child(uint64_t seed, int side) noexcept nogil:
    return mix(~seed, side)


cdef inline uint64_t tie_rank(uint64_t seed, Py_ssize_t feature) noexcept nogil:
    """Return a feature's place in the order in which features tie at a node."""
    return mix(seed, (<uint64_t>2 << 32) + feature)


cdef inline double uniform(uint64_t seed, uint64_t salt) noexcept nogil:
    return <double>(mix(seed, salt) >> 11) / 9007199254740992.0


cdef inline uint8_t side_of_level(const int32_t* levels, Py_ssize_t n, double code) noexcept nogil:
    """Look a level up in a split's list. One that is not there, or NaN, gives STAY."""
    cdef Py_ssize_t half
    while n > 1:
        half = n // 2
        levels += half if levels[half] >> 1 <= code else 0
        n -= half
    return levels[0] & 1 if n and levels[0] >> 1 == code else STAY
