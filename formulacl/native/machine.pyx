# cython: language_level=3, auto_pickle=False
"""Python's side of machine.hpp. It holds the GIL, since it often asks Python."""

from cpython.pycapsule cimport PyCapsule_New
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t
from libcpp cimport bool
from libcpp.memory cimport shared_ptr
from libcpp.string_view cimport string_view
from libcpp.vector cimport vector

from formulacl.native.common cimport Rect, packed_text, view_of
from formulacl.native.storage cimport Line, Storage, columns_made
from formulacl.native.tape cimport NativeProgram, Tape

import numpy as np

ctypedef int64_t (*Answer)(void*, int, const int64_t*, size_t) noexcept


cdef extern from "machine.hpp" namespace "engine":
    const char* QUESTION_NAMES
    const char* CELL_OPERATION_NAMES
    const char* FACT_NAMES
    const int64_t RANGE, NATIVE_MISSING "engine::MISSING", LISTED "engine::Host::LISTED"
    const int LAST_WITH_TEXT "int(engine::Question::DEFINE_PATTERN)", LOAD_LINES "int(engine::Question::LOAD_LINES)"
    const int CALL "int(engine::Question::CALL)", FIRST_LATE_STAGE "engine::Order::LATE"

    cdef struct Place:
        int32_t sheet
        Rect rect

    cdef struct Part:
        int32_t group
        Rect rect

    cdef cppclass Group:
        Rect rect
        int32_t sheet
        bint is_outgrown

    cdef struct Costs:
        double cell, python_cell, set_up, long_read
        int64_t most_lesser, small_cells, most_lesser_if_small, sampled_groups, sampled_strips
        int fewest_lines, longest_hole, rows_per_hole

    bint is_wide_stage "engine::Order::is_wide"(int32_t)

    cdef struct Range:
        int32_t sheet
        Rect rect
        const int64_t* boxes
        int64_t stride

    cdef cppclass Item "engine::Round::Item":
        int32_t begin, end

    cdef cppclass Stage "engine::Round::Stage":
        int32_t number, begin, end
        int64_t cells

    cdef cppclass NativeRound "engine::Round":
        vector[Part] parts
        vector[Item] items
        vector[Stage] stages
        bint is_suspended

    cdef cppclass Host:
        string_view text
        vector[int64_t] reply

    cdef cppclass Sheets:
        void set_lines(int, vector[Line*]) except +
        void forget()

    cdef cppclass Formulas:
        vector[Group] groups
        int64_t cells, alive, arrays
        int at(int, int, int) except +

    cdef cppclass Ranges:
        Range operator[](int64_t) except +

    cdef cppclass Calls:
        void set_program(int, const NativeProgram*, int) except +

    cdef cppclass Evaluator:
        Ranges ranges
        Calls calls
        vector[int] hiding

    cdef cppclass Iteration:
        bint is_on
        int count
        double delta

    cdef cppclass Scheduler:
        Iteration iteration
        vector[Place] held
        vector[int64_t] held_values
        int64_t tape_cells
        void run(NativeRound&, size_t) except +
        void run_part "run"(const Part&, bint) except +
        void suspend_from(NativeRound&, size_t) except +
        void settle(const Place&) except +

    cdef cppclass NativeMachine "engine::Machine":
        NativeMachine(Answer, void*, size_t) except +
        Host host
        Sheets sheets
        Formulas formulas
        Evaluator evaluator
        Scheduler scheduler
        int add(int, const Rect&, int, string_view, int, int) except +
        void remove(int) except +
        void set_costs(const Costs&)
        int callee(const vector[int]&, int) except +
        Place place(int, const Rect&) except +
        vector[Part] parts_in(const vector[Place]&) except +
        shared_ptr[NativeRound] everything() except +
        shared_ptr[NativeRound] stale(const vector[Place]&, const vector[Place]&) except +
        shared_ptr[NativeRound] between(const vector[Place]&, int, bool&) except +
        vector[Part] reached(const vector[Place]&, const vector[Place]&) except +
        void rewatch(const NativeRound&) except +
        vector[int32_t] on_circles() except +
        vector[int32_t] circular_arrays() except +
        bint is_ordered()
        vector[int32_t] readers(const Place&) except +
        vector[int32_t] naming_ranges() except +
        bint has_settled_precedents(int, vector[Place]) except +
        vector[Part] unforeseeable() except +
        vector[Part] each_spill(const NativeRound&) except +
        void run_tangled(const vector[Part]&, bint) except +
        vector[int64_t] save(const NativeRound&) except +
        void restore(const NativeRound&, const vector[int64_t]&) except +


OPERATIONS = tuple(CELL_OPERATION_NAMES.decode().split())
FACTS = tuple(FACT_NAMES.decode().split())
MISSING = NATIVE_MISSING
cdef tuple QUESTIONS = tuple(QUESTION_NAMES.decode().lower().split())
cdef size_t CALL_HEAD = 7  # the words before a call's arguments


def is_wide(int32_t stage):
    return is_wide_stage(stage)


cdef Rect as_rect(edges) except *:
    return Rect(edges[0], edges[1], edges[2], edges[3])


cdef list listed(const vector[Part]& parts, size_t begin, size_t end):
    cdef Part part
    found = []
    for index in range(begin, end):
        part = parts[index]
        found.append((part.group, part.rect.top, part.rect.left, part.rect.bottom, part.rect.right))
    return found


cdef class Round:
    cdef shared_ptr[NativeRound] native
    cdef vector[int64_t] saved
    cdef readonly bint is_dynamic

    def stages(self):
        return [(stage.number, stage.cells) for stage in self.native.get().stages]

    def parts(self, stage=None, size_t most=-1):
        cdef NativeRound* native = self.native.get()
        cdef size_t begin = 0, end = native.parts.size()
        if stage is not None:
            begin, end = self.first_part(stage), native.items[native.stages.at(stage).end - 1].end
        return listed(native.parts, begin, begin + min(most, end - begin))

    cdef size_t first_part(self, size_t stage) except? 0:
        return self.native.get().items[self.native.get().stages.at(stage).begin].begin

    @property
    def is_suspended(self):
        return self.native.get().is_suspended

    def resume(self):
        self.native.get().is_suspended = False


cdef Round round_of(shared_ptr[NativeRound] native):
    cdef Round made = Round.__new__(Round)
    made.native = native
    made.resume()
    return made


cdef class Packed:
    """Stands in a list for each of some packed groups."""

    cdef object groups
    cdef Py_ssize_t offset


cdef class Groups:
    cdef list items

    def __cinit__(self):
        self.items = []

    def __len__(self):
        return len(self.items)

    def __getitem__(self, Py_ssize_t number):
        item = self.items[number]
        return (<Packed>item).groups[number + (<Packed>item).offset] if type(item) is Packed else item


cdef int64_t answer(void* self, int question, const int64_t* arguments, size_t count) except? -1:
    return (<Machine>self).answer(question, arguments, count)


cdef class Machine:
    cdef NativeMachine* native
    cdef object __weakref__
    cdef object host
    cdef list sheets, kept
    cdef dict tapes
    cdef int64_t columns_seen
    cdef readonly Groups groups

    LATE = FIRST_LATE_STAGE

    def __cinit__(self, host, sheets, bint iterates, int count, double delta):
        self.host, self.sheets, self.groups, self.kept, self.tapes = host, list(sheets), Groups(), [], {}
        self.native = new NativeMachine(<Answer>answer, <void*>self, len(self.sheets))
        self.native.evaluator.hiding = [
            (3 if sheet.filters else 1) if sheet.hidden_rows else 0 for sheet in self.sheets
        ]
        self.native.scheduler.iteration.is_on = iterates
        self.native.scheduler.iteration.count, self.native.scheduler.iteration.delta = count, delta

    def __dealloc__(self):
        del self.native

    cdef int64_t answer(self, int question, const int64_t* words, size_t count) except? -1:
        cdef string_view text = self.native.host.text
        if question == LOAD_LINES:
            return self.load_lines(words[0])
        cdef list arguments = [words[k] for k in range(count)]
        if question <= LAST_WITH_TEXT:
            arguments.insert(0, PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogatepass"))
        elif question == CALL:
            for k in range(CALL_HEAD, count):
                if RANGE <= words[k] < NATIVE_MISSING:
                    arguments[k] = self.described(words[k])
        reply = getattr(self.host, QUESTIONS[question])(*arguments)
        if reply is None or isinstance(reply, int):
            return reply or 0
        self.native.host.reply = reply
        return LISTED

    cdef described(self, int64_t word):
        cdef Range found = self.native.evaluator.ranges[word]
        cdef int64_t[:, ::1] boxes
        cdef Py_ssize_t row, column
        if found.sheet >= 0:
            return found.sheet, found.rect.top, found.rect.left, found.rect.bottom, found.rect.right
        if found.sheet != -1:
            raise ValueError("a selection is no argument")
        boxes = array = np.empty((found.rect.bottom, found.rect.right), np.int64)
        for row in range(found.rect.bottom):
            for column in range(found.rect.right):
                boxes[row, column] = found.boxes[row * found.stride + column]
        return array

    cdef int load_lines(self, int sheet) except -1:
        cdef dict columns = self.sheets[sheet].columns
        cdef vector[Line*] lines
        cdef Storage column
        lines.resize(<size_t>max(columns, default=0) + 1)
        for number, column in columns.items():
            lines[number] = &column.line
        self.kept.append(list(columns.values()))
        self.native.sheets.set_lines(sheet, lines)
        return 0

    cpdef refresh(self):
        if self.columns_seen != columns_made():
            self.columns_seen = columns_made()
            self.native.sheets.forget()
            self.kept = []

    cdef vector[Place] places(self, given) except *:
        cdef vector[Place] places
        self.refresh()
        for sheet, rect in given:
            places.push_back(self.native.place(sheet, as_rect(rect)))
        return places

    def add(self, int sheet, groups, dict kinds, bint shares):
        cdef const char* text
        cdef Py_ssize_t length
        for group in groups:
            rect, formula = group[0], group[1]
            text = ""
            length = 0
            if shares and group[3] is None:
                try:
                    text = PyUnicode_AsUTF8AndSize(formula[0], &length)
                except UnicodeEncodeError:
                    length = 0
            self.groups.items.append(group)
            kind = kinds[group[2]._value_, group[4]]
            self.native.add(sheet, as_rect(rect), kind, string_view(text, length), formula[1], formula[2])

    def add_packed(self, int sheet, packed, Py_ssize_t begin, Py_ssize_t end, int kind, bint shares):
        cdef const int32_t[:, ::1] table = packed.table
        cdef const int64_t[:, ::1] formulas = packed.formulas
        cdef string_view texts = view_of(packed.text), text
        cdef Py_ssize_t k, form
        cdef Rect rect
        cdef Packed item = Packed()
        item.groups, item.offset = packed, begin - len(self.groups)
        for k in range(begin, end):
            form = table[k, 4]
            if shares:
                text = packed_text(texts, formulas[form, 2], formulas[form, 3])
            self.groups.items.append(item)
            rect = Rect(table[k, 0], table[k, 1], table[k, 2], table[k, 3])
            self.native.add(sheet, rect, kind, text, formulas[form, 0], formulas[form, 1])

    def remove(self, int group):
        self.native.remove(group)
        self.groups.items[group] = None

    def at(self, int sheet, int row, int column):
        return self.native.formulas.at(sheet, row, column)

    def sheet_of(self, size_t group):
        return self.native.formulas.groups.at(group).sheet

    def outgrow(self, size_t group):
        self.native.formulas.groups.at(group).is_outgrown = True

    @property
    def capsule(self):
        return PyCapsule_New(self.native, "formulacl.Machine", NULL)

    @property
    def cells(self):
        return self.native.formulas.cells

    def __len__(self):
        return self.native.formulas.alive

    @property
    def has_arrays(self):
        return self.native.formulas.arrays > 0

    def readers(self, place):
        return self.native.readers(self.places([place])[0])

    def naming_ranges(self):
        return self.native.naming_ranges()

    def unforeseeable(self):
        cdef vector[Part] parts = self.native.unforeseeable()
        return listed(parts, 0, parts.size())

    def may_spill(self, Round round not None):
        cdef vector[Part] parts = self.native.each_spill(round.native.get()[0])
        return listed(parts, 0, parts.size())

    @property
    def tape_cells(self):
        return self.native.scheduler.tape_cells

    @property
    def is_ordered(self):
        return self.native.is_ordered()

    def set_costs(self, costs):
        self.native.set_costs(costs._asdict())

    def callee(self, takes, int flags):
        return self.native.callee(takes, flags)

    def set_program(self, int callee, Tape tape not None, int flags):
        self.native.evaluator.calls.set_program(callee, tape.program, flags)
        self.tapes[callee] = tape

    def everything(self):
        self.refresh()
        return round_of(self.native.everything())

    def stale(self, changed, redone):
        return round_of(self.native.stale(self.places(changed), self.places(redone)))

    def between(self, inputs, int table):
        cdef bool is_dynamic = False
        cdef Round made = round_of(self.native.between(self.places(inputs), table, is_dynamic))
        made.is_dynamic = is_dynamic
        return made

    def reached(self, changed, redone):
        cdef vector[Part] parts = self.native.reached(self.places(changed), self.places(redone))
        return listed(parts, 0, parts.size())

    def has_settled_precedents(self, int group, changed):
        return self.native.has_settled_precedents(group, self.places(changed))

    def on_circles(self):
        self.refresh()
        return self.native.on_circles()

    def circular_arrays(self):
        self.refresh()
        return self.native.circular_arrays()

    def rewatch(self, Round round not None):
        self.native.rewatch(round.native.get()[0])

    def run(self, Round round not None, size_t stage):
        self.refresh()
        self.native.scheduler.run(round.native.get()[0], stage)

    def suspend(self, Round round not None, size_t stage):
        self.refresh()
        self.native.scheduler.suspend_from(round.native.get()[0], round.first_part(stage))

    def run_places(self, places):
        cdef vector[Part] parts = self.native.parts_in(self.places(places))
        for part in parts:
            self.native.scheduler.run_part(part, False)

    def run_tangled(self, places, bint are_pending):
        self.native.run_tangled(self.native.parts_in(self.places(places)), are_pending)

    def settle(self, places):
        cdef vector[Place] wanted = self.places(places)
        for place in wanted:
            self.native.scheduler.settle(place)

    def hold(self, places, boxes):
        self.native.scheduler.held, self.native.scheduler.held_values = self.places(places), boxes

    def save(self, Round round not None):
        self.refresh()
        round.saved = self.native.save(round.native.get()[0])

    def restore(self, Round round not None):
        self.refresh()
        self.native.restore(round.native.get()[0], round.saved)
