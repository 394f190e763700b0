cimport cython
from libc.stdint cimport int32_t
from libcpp.string_view cimport string_view


cdef extern from "text.hpp" namespace "xlsx" nogil:
    cdef struct Rect:
        int32_t top, left, bottom, right

    cdef cppclass TextList:
        size_t size()
        string_view at(size_t index) except +
        void add(string_view text) except +


@cython.boundscheck(False)
cdef inline string_view view_of(const unsigned char[::1] data) noexcept nogil:
    return string_view(<const char*>&data[0], data.shape[0]) if data.shape[0] else string_view()
