"""An open node that Python holds, and the candidate splits that Python may ask of it."""

from collections import namedtuple

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t
from libc.string cimport memset

from hornbeam._kernels.common.routing cimport Rule
from hornbeam._kernels.grow.frontier cimport Frontier
from hornbeam._kernels.grow.nodes cimport free_node
from hornbeam._kernels.presort.lists cimport ListReader, SortedList, count_up_to, nth_value
from hornbeam._kernels.state cimport reader_of

# A rule by its values, so that it can be tried at any node. `levels` has the bytes of a `Rule`'s.
Candidate = namedtuple("Candidate", "feature threshold missing_left levels")


cdef struct RankedFeature:
    # The values of one feature at one node.
    ListReader reader
    const SortedList* sorted
    Py_ssize_t n_present


cdef class Branch:
    """It owns its node, whose rows and lists are a builder's."""

    def __dealloc__(self):
        free_node(self.node)

    @staticmethod
    def root_of(Builder builder not None):
        """Take the root of a builder that has lists."""
        if builder.open_root == NULL or builder.open_root.features == NULL:
            raise ValueError("The builder has no root with lists.")
        return branch_of(builder, &builder.open_root)

    cdef OpenNode* open_node(self) except NULL:
        """Return the node, if it can be split."""
        if self.node == NULL or not self.can_split:
            raise ValueError("The branch cannot be split.")
        return self.node

    def leave_to(self, Frontier frontier not None):
        """Have a frontier of the same builder grow this branch greedily."""
        if frontier.builder is not self.builder:
            raise ValueError("The frontier has another builder.")
        if self.node != NULL and self.can_split:
            frontier.adopt(&self.node)

    def place_of(self, Py_ssize_t feature, double threshold):
        """Return how many rows are at most a threshold, and how many have the feature."""
        cdef RankedFeature ranked = ranked_feature(self, feature)
        return rows_at_most(&ranked, threshold), ranked.n_present

    def cut_between(self, Py_ssize_t feature, Py_ssize_t low, Py_ssize_t high):
        """Return the place and threshold of a cut amid two places, or None if they have none."""
        cdef RankedFeature ranked = ranked_feature(self, feature)
        if not 0 <= low < high - 1 < ranked.n_present:
            return None
        cdef double value = value_after(&ranked, (low + high - 1) // 2)
        cdef Py_ssize_t above = rows_at_most(&ranked, value)
        cdef Py_ssize_t below = rows_at_most(&ranked, nextafter(value, -INFINITY))
        cdef Py_ssize_t place = above if below == above or above - low <= high - below else below
        return (place, value_after(&ranked, place - 1)) if low < place < high else None


cdef Branch branch_of(Builder builder, OpenNode** owner):
    """Take a node from its owner."""
    cdef Branch branch = Branch.__new__(Branch)
    cdef OpenNode* node = owner[0]
    branch.builder, branch.node, owner[0] = builder, node, NULL
    branch.n_rows, branch.n_cells, branch.depth = node.n_rows, node.n_cells, node.position.depth
    branch.risk, branch.can_split = node.record.risk, node.splittable and node.n_lists > 0
    branch.n_features = node.n_lists
    return branch


cdef RankedFeature ranked_feature(Branch branch, Py_ssize_t feature) except *:
    """Find a feature's list. One that the node has no list of is present in no row."""
    cdef const OpenNode* node = branch.open_node()
    cdef RankedFeature ranked
    cdef Py_ssize_t k
    ranked.n_present = 0
    for k in range(node.n_lists):
        if node.lists[k].feature == feature:
            ranked.reader = reader_of(&branch.builder.fit, node, feature)
            ranked.sorted, ranked.n_present = node.lists + k, node.n_rows - node.lists[k].n_missing
    return ranked


cdef inline double value_after(const RankedFeature* ranked, Py_ssize_t n) noexcept:
    """Return the value that has `n` rows before it."""
    return nth_value(&ranked.reader, ranked.sorted, ranked.n_present, n)


cdef Py_ssize_t rows_at_most(const RankedFeature* ranked, double limit) noexcept:
    """Return how many rows have a value of at most `limit`."""
    if not (ranked.n_present and value_after(ranked, 0) <= limit):
        return 0
    return count_up_to(&ranked.reader, ranked.sorted, ranked.n_present, limit)


cdef object candidate_of(const SplitRecord* split):
    """Return a split's rule."""
    cdef Py_ssize_t size = split.rule.n_levels * sizeof(int32_t)
    return Candidate(
        split.feature, 0.0 if size else split.rule.threshold, split.missing_left != 0,
        (<const char*>split.rule.levels)[:size] if size else b"",
    )


cdef SplitRecord split_of(candidate) except *:
    """Return a record with a candidate's rule, which is valid while the candidate lives."""
    cdef SplitRecord split
    cdef bytes levels
    memset(&split, 0, sizeof(split))
    split.feature, threshold, split.missing_left, levels = candidate
    split.rule = Rule(threshold, <const int32_t*><char*>levels, len(levels) // sizeof(int32_t), 0)
    return split


cdef double toll_of(const Fit* fit, const NodeRecord* record) noexcept nogil:
    """Return the part of a split's drop in risk that is not real, which a search would chase.

    Rows that stay at the node take their share of its risk with them. A category of many levels
    saves by chance whatever its shrunk score lacks of its gain.
    """
    cdef const SplitRecord* split = record.splits
    cdef double toll = 0
    if record.left.n_rows + record.right.n_rows < record.n_rows:
        toll = record.risk * max(1 - (record.left.weight + record.right.weight) / record.weight, 0)
    if fit.options.regularized and fit.options.regularized[split.feature] and split.gain > 0:
        toll += max(record.risk - record.left.risk - record.right.risk - toll, 0) * (
            1 - min(max(split.score, 0) / split.gain, 1)
        )
    return toll
