# cython: language_level=3, auto_pickle=False, boundscheck=False, wraparound=False
"""What Python and native code share of a buffer: its version, and for a column where its cells lie."""

cdef int64_t made = 0


cdef int64_t columns_made() noexcept:
    return made


cdef class Storage:
    @property
    def version(self):
        return self.line.version

    @version.setter
    def version(self, int64_t version):
        self.line.version = version

    @property
    def fetch(self):
        return self.pending_fetch

    @fetch.setter
    def fetch(self, fetch):
        self.pending_fetch = fetch
        self.line.at_hand = self.line.stored if fetch is None else 0

    def show(self, int32_t top, given):
        global made
        cdef const int64_t[::1] array = given
        if top < 0 or top + array.shape[0] >= 1 << 31:
            raise OverflowError("a column cannot have so many rows")
        made += self.line.words == NULL
        self.view = array
        self.line.words, self.line.top, self.line.stored = <int64_t*>&array[0], top, array.shape[0]
        self.line.is_writable = given.flags.writeable
        self.fetch = self.pending_fetch


def gather(dict columns, int64_t top, int64_t left, int64_t right, int64_t[:, :] boxes not None):
    cdef Storage column
    cdef int64_t number, row
    for number in range(left, min(right, left + boxes.shape[1])):
        column = columns.get(number)
        if column is None or column.line.top >= top + boxes.shape[0] or column.line.top + column.line.stored <= top:
            continue
        if column.pending_fetch is not None:
            column.pending_fetch()
        for row in range(max(top, column.line.top), min(top + boxes.shape[0], column.line.top + column.line.stored)):
            boxes[row - top, number - left] = column.line.words[row - column.line.top]
