"""Number the distinct values of a column in the order of their appearance.

Text is hashed as bytes where it lies, so only a distinct value costs a Python object. Each
`factorize` function returns the code of each row, with -1 for missing, and the labels.
"""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from hornbeam._kernels.common.memory cimport Buffer, allocate, extend
from hornbeam._kernels.encode.arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema, string_at


cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) noexcept
    const char* utf8_of "PyUnicode_AsUTF8AndSize"(object text, Py_ssize_t* size) except NULL

cdef enum:
    ROWS_PER_CHECK = 65536  # For Ctrl-C.
    FEW_SLOTS = 32768  # A table that stays in the cache is kept sparse, so few probes collide.

# It differs between processes, so that no file can be made to collide. No code depends on it.
cdef uint64_t SEED = <int64_t>hash("hornbeam")


cdef struct Key:
    # Some bytes. `head` and `tail` hold all of up to 16, and otherwise the first and the last 8.
    uint64_t head, tail
    const char* data
    Py_ssize_t size


cdef struct Slot:
    uint32_t hash
    int32_t code  # -1 if the slot is empty.


cdef inline uint64_t word_at(const char* data, size_t size) noexcept:
    """Return up to 8 bytes, which need not be aligned."""
    cdef uint64_t word = 0
    memcpy(&word, data, size)
    return word


cdef inline uint64_t stirred(uint64_t state, uint64_t word) noexcept:
    """Add a word to a hash. A product carries bits upward only, so its halves then swap."""
    state = (state ^ word ^ word >> 32) * 0x9E3779B97F4A7C15ULL
    return state >> 32 | state << 32


@cython.final
cdef class Codes:
    """The codes of a column's rows, and a hash table of its labels with linear probing."""

    cdef object array
    cdef int32_t[::1] rows
    cdef list labels
    cdef int32_t n_labels
    cdef Buffer keys  # By code. Their bytes must outlive the table.
    cdef Slot* slots
    cdef size_t n_slots

    def __cinit__(self, Py_ssize_t n_rows):
        if n_rows >= 2**31:
            raise ValueError(f"A column has {n_rows:,} rows, but the limit is {2**31 - 1:,}.")
        self.rows = self.array = np.empty(n_rows, np.int32)
        self.labels = []
        self.rehash(64)

    def __dealloc__(self):
        free(self.keys.data)
        free(self.slots)

    cdef int rehash(self, size_t n_slots) except -1:
        """Move to a table of this size, a power of two."""
        cdef size_t old, new, size = n_slots * sizeof(Slot)
        cdef Slot* slots = <Slot*>memset(allocate(size), -1, size)
        for old in range(self.n_slots):
            if self.slots[old].code >= 0:
                new = self.slots[old].hash & n_slots - 1
                while slots[new].code >= 0:
                    new = new + 1 & n_slots - 1
                slots[new] = self.slots[old]
        free(self.slots)
        self.slots, self.n_slots = slots, n_slots
        return 0

    cdef inline int32_t code_of(self, const char* data, Py_ssize_t size) except -1:
        """Return the code of some bytes. That of new ones is `n_labels`, and `add` must follow."""
        cdef uint64_t head = 0, tail = 0, state = SEED + size
        cdef Py_ssize_t start
        if size >= 8:  # The loads overlap, so that none passes the end.
            head, tail = word_at(data, 8), word_at(data + size - 8, 8)
            for start in range(8, size - 8, 8):
                state = stirred(state, word_at(data + start, 8))
        elif size >= 4:
            head, tail = word_at(data, 4), word_at(data + size - 4, 4)
        elif size:
            head, tail = <uint8_t>data[0] << 16 | <uint8_t>data[size >> 1] << 8, data[size - 1]
        cdef uint32_t hash = stirred(stirred(state, head), tail)
        cdef size_t place = hash & self.n_slots - 1
        cdef const Key* key
        while self.slots[place].code >= 0:
            key = <Key*>self.keys.data + self.slots[place].code
            if (
                self.slots[place].hash == hash
                and key.head == head and key.tail == tail and key.size == size
                and (size <= 16 or not memcmp(key.data, data, size))
            ):
                return self.slots[place].code
            place = place + 1 & self.n_slots - 1
        self.slots[place] = Slot(hash, self.n_labels)
        self.next_key()[0] = Key(head, tail, data, size)
        return self.n_labels

    cdef Key* next_key(self) except NULL:
        """Return the key of the label that comes next."""
        return <Key*>extend(&self.keys, self.n_labels + 1, sizeof(Key)) + self.n_labels

    cdef int32_t add(self, label) except -1:
        """Give the next code to a label, and return it."""
        self.labels.append(label)
        self.n_labels += 1
        if <size_t>self.n_labels * (16 if self.n_slots < FEW_SLOTS else 2) > self.n_slots:
            self.rehash(2 * self.n_slots)
        return self.n_labels - 1

    cdef inline int write(self, Py_ssize_t row, int32_t code) except -1:
        """Give a row its code."""
        self.rows[row] = code
        return 0 if row + 1 & ROWS_PER_CHECK - 1 else PyErr_CheckSignals()

    cdef int read_chunk(self, const ArrowArray* chunk, char layout, Py_ssize_t first) except -1:
        """Code a chunk of Arrow strings, which starts at this row."""
        cdef const uint8_t* is_valid = <const uint8_t*>chunk.buffers[0]
        cdef const char* text
        cdef Py_ssize_t i, size = 0
        cdef int32_t code
        for i in range(chunk.offset, chunk.offset + chunk.length):
            code = -1
            if is_valid == NULL or is_valid[i >> 3] >> (i & 7) & 1:
                text = string_at(chunk, layout, i, &size)
                code = self.code_of(text, size)
                if code == self.n_labels:
                    label = text[:size].decode()
                    self.next_key().data = utf8_of(label, NULL)  # The chunk will be released.
                    self.add(label)
            self.write(first + i - chunk.offset, code)
        return 0


@cython.final
cdef class Cells:
    """The cells of a 1-D array of a kind that no typed memoryview takes."""

    cdef Py_buffer view

    def __cinit__(self, array, str kinds):
        if array.ndim != 1 or array.dtype.kind not in kinds:
            raise TypeError(f"Expected a vector of the kinds {kinds!r}, got {array.dtype}.")
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef inline const char* at(self, Py_ssize_t row) noexcept:
        """Return the bytes of a cell."""
        return <const char*>self.view.buf + row * self.view.strides[0]

    cdef inline object object_at(self, Py_ssize_t row):
        """Return the object in a cell, which need not be aligned."""
        cdef PyObject* item
        memcpy(&item, self.at(row), sizeof(item))
        return None if item == NULL else <object>item


def types_in(objects):
    """Return the types in an array of objects."""
    cdef Cells cells = Cells(objects, "O")
    cdef set types = set()
    cdef Py_ssize_t row
    latest = None
    for row in range(len(objects)):
        item = cells.object_at(row)
        if type(item) is not latest:
            latest = type(item)
            types.add(latest)
    return types


def factorize_objects(objects):
    """Factorize an array of hashable objects. None and a float's NaN are missing."""
    cdef Cells cells = Cells(objects, "O")
    cdef Codes codes = Codes(len(objects))
    cdef dict others = {}
    cdef Py_ssize_t row, size = 0
    cdef const char* text
    cdef int32_t code
    for row in range(len(objects)):
        item = cells.object_at(row)
        text = PyUnicode_AsUTF8AndSize(item, &size) if isinstance(item, str) else NULL
        if text != NULL:
            code = codes.code_of(text, size)
        else:
            PyErr_Clear()  # A lone surrogate has no UTF-8.
            is_missing = item is None or (isinstance(item, float) and item != item)
            code = -1 if is_missing else others.setdefault(item, codes.n_labels)
        codes.write(row, codes.add(item) if code == codes.n_labels else code)
    return codes.array, codes.labels


def factorize_fixed_width(strings):
    """Factorize an array of NumPy's fixed-width strings or bytes."""
    cdef Cells cells = Cells(strings, "US")
    cdef Codes codes = Codes(len(strings))
    cdef Py_ssize_t row
    cdef int32_t code
    for row in range(len(strings)):
        code = codes.code_of(cells.at(row), cells.view.itemsize)
        codes.write(row, codes.add(row) if code == codes.n_labels else code)
    return codes.array, strings[codes.labels].tolist()


def factorize_arrow(series):
    """Factorize a series of strings that has Arrow's stream interface."""
    cdef Codes codes = Codes(len(series))
    capsule = series.__arrow_c_stream__()  # It releases the stream.
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef ArrowSchema schema
    cdef ArrowArray chunk
    cdef Py_ssize_t n_read = 0, n_rows = len(codes.array)
    if stream.get_schema(stream, &schema):
        raise ValueError("The type of an Arrow column cannot be read.")
    cdef bytes layout = schema.format
    schema.release(&schema)
    if layout not in (b"u", b"U", b"vu"):
        raise TypeError(f"Expected Arrow strings, got the format {layout!r}.")
    while n_read <= n_rows and not stream.get_next(stream, &chunk) and chunk.release != NULL:
        try:
            if chunk.length <= n_rows - n_read:
                codes.read_chunk(&chunk, layout[0], n_read)
            n_read += chunk.length
        finally:
            chunk.release(&chunk)
    if n_read != n_rows:
        raise ValueError(f"An Arrow column of {n_rows} rows gave {n_read}.")
    return codes.array, codes.labels
