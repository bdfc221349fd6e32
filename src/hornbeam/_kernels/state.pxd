# What the steps of growth share: one fit, its open nodes, and the records of the finished tree.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from hornbeam._kernels.common.routing cimport Rule
from hornbeam._kernels.criteria.statistics cimport CriterionSpec, Interval, Layout, NodeStats
from hornbeam._kernels.presort.lists cimport (
    KnownValues, ListReader, SortedFeature, SortedList, SortedRows
)
from hornbeam._kernels.screen.buckets cimport BucketedFeature


cdef struct Stopping:
    # A node is split only within all of these. Sizes count the rows of positive weight.
    Py_ssize_t max_depth, min_split, min_leaf
    double min_weight, min_split_weight, min_gain
    double alpha  # The price of a leaf. Branches that cannot pay it are not grown.


cdef struct SearchOptions:
    # Per-feature arrays are NULL if they have no say.
    Py_ssize_t max_features, max_competitors, max_surrogates
    bint random_cuts
    bint surrogate_mode         # Missing rows are left out of the search, and directed afterwards.
    const int8_t* monotonic
    const double* costs
    double max_cost
    const uint8_t* regularized  # These features' levels are shrunk in the search.
    bint for_scoring            # Only splits that rows of this matrix can fail need surrogates.
    Py_ssize_t first_feature    # Where the features start, if they are a block of a wider table.
    double one_count            # The weight of one row, if weights are counts; otherwise 0.
    double* profile             # If set, receives every candidate's gain, and none is chosen.
    Py_ssize_t error_depth      # From this depth on, cuts compete by the errors that they save.


cdef struct KernelConventions:
    # The fields of `Conventions` that bear on growth, which documents them.
    bint first_column_wins, needs_gain, cut_is_high, rpart_subsets
    bint rpart_level_surrogates, agreement_among_present
    bint asks_surrogates, follows_majority, tied_majority_stays, absent_level_stays


cdef struct RowArrays:
    # One entry per row, owned by the builder. A node has one range of each, so that nodes can be
    # worked on side by side. These four move with their rows; classes have `labels`, others `y`.
    uint32_t* ids  # The row's index in the caller's matrix.
    double* y
    int32_t* labels
    double* weight
    # These hold what belongs to the node that has the range now.
    double* values     # Its `NodeStats`.
    int32_t* channels
    uint8_t* sides     # Where its split sends each row.
    uint32_t* row_map  # The same, packed.


cdef struct Fit:
    # All that stays the same while a tree grows.
    const SortedFeature* features
    const BucketedFeature* bucketed  # NULL unless the root is screened.
    const KnownValues* known         # Those of the same buckets.
    double listed_share              # About how many of the cells would be in lists.
    Py_ssize_t n_features
    Py_ssize_t n_slots               # The boundaries of the buckets of all features.
    CriterionSpec criterion
    Layout layout
    Stopping stopping
    SearchOptions options
    KernelConventions conventions
    RowArrays rows
    bint weighted      # Rows differ in mass.
    uint32_t row_mask  # Takes the row out of a list's entry.
    int row_bits, simd


cdef struct Cut:
    # The best candidate of one feature so far; `score` is minus infinity if there is none.
    double score, runner_up
    int64_t order   # Identifies the candidate; the lowest wins a tie within the feature.
    uint64_t rank   # Of the feature; the lowest wins a tie between features.
    double middle   # Halfway between the two sides' predictions.
    bint reverse    # The left side has the higher mean. In a surrogate, low values go right.


cdef struct SplitRecord:
    # A row of `Splits`, which documents it. `score` is what it was chosen by.
    Rule rule
    double below, above, gain, adjusted, score
    int32_t feature, n_rows
    uint8_t role, reverse, missing_left


cdef struct NodeRecord:
    # A node of the finished tree, in an arena. Its outcome follows it in memory. A leaf has no
    # children, but may have splits that were not worth making.
    NodeRecord* left
    NodeRecord* right
    SplitRecord* splits
    double weight, impurity, risk
    int32_t n_rows, n_splits
    uint8_t route  # Of a row that no split directs.


cdef struct Position:
    # All that a node's ancestors mean to its branch.
    Py_ssize_t depth
    uint64_t seed
    Interval bounds
    double allowance  # The most risk that the branch can save without being pruned away.
    double surrogate_cost  # Per row, that of the open buckets of its ancestors' surrogates.
    int32_t hint      # The parent's feature, which is likely to be good again.


cdef struct Tally:
    # Integer totals of some rows. `screen/tallies.pxd` says what the words hold.
    uint64_t words[2]


cdef struct Totals:
    # The head of one allocation, with all that it points at. The rows of `stats` add up to exactly
    # its `tallies`, which are in planes of `n_slots`, each of the buckets before a boundary.
    const NodeStats* stats
    Tally* tallies
    Py_ssize_t n_slots
    double* origins    # Per output, what is taken off a target before it is tallied.
    double* shifts     # Per output, what turns that into a centred value.
    double sum_unit, square_unit, mass_unit
    double mass_scale  # The same unit, less the rows' average rounding.
    double least_squares  # A node with less needs finer units.
    bint is_whole      # All of the node's features are totalled, and not only those drawn.


cdef struct OpenNode:
    # A node that may yet be split. It is one allocation with its lists' headers and its sums.
    NodeRecord* record
    Py_ssize_t start, n_rows  # Its range of the `RowArrays`.
    SortedList* lists         # Of the features in which its rows differ.
    Py_ssize_t n_lists, n_cells
    const SortedFeature* features  # They describe the lists. While NULL, those have no entries.
    SortedRows* sorted_rows   # If set, it is a user of these.
    bint is_screened          # It is not to be sorted, so far.
    Totals* totals            # Its own, if it has any.
    NodeStats stats
    Position position
    bint splittable
    Py_ssize_t chosen         # The list of its primary split, and `cut`, once it is searched.
    Cut cut
    int64_t serial            # Counts the nodes in the order in which they were opened.
    OpenNode* children[2]     # Its own, until a frontier takes them.


cdef inline double* outcome_of(const NodeRecord* record) noexcept nogil:
    """Return a node's predictions and totals."""
    return <double*>(record + 1)


cdef inline ListReader reader_of(
    const Fit* fit, const OpenNode* node, int32_t feature
) noexcept nogil:
    """Return what reads the values of a node's list."""
    cdef const SortedFeature* features = fit.features if node.is_screened else node.features
    return ListReader(features + feature, fit.rows.ids + node.start, fit.row_mask)


cdef inline double cost_of(const Fit* fit, Py_ssize_t feature) noexcept nogil:
    """Return what divides a feature's gains."""
    return 1 if fit.options.costs == NULL else fit.options.costs[feature]
