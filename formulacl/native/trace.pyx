# cython: language_level=3, auto_pickle=False
"""Python's side of tracer.hpp, and of the flat program that it writes. A run releases the GIL."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp cimport bool
from libcpp.vector cimport vector

from formulacl.native.common cimport Rect
from formulacl.native.tape cimport NativeProgram, Tape

from itertools import chain

import numpy as np


cdef extern from "tracer.hpp" namespace "engine":
    const char* FLAT_OPERATION_NAMES

    cdef struct Place:
        int32_t sheet
        Rect rect

    cdef struct Part:
        int32_t group
        Rect rect

    cdef cppclass Machine:
        Place place(int, const Rect&) except +

    cdef struct Body "engine::Guide::Body":
        const NativeProgram* program
        bool lists_pool, gives_number

    cdef struct Guide:
        void* self
        Body (*body)(void*, int) noexcept
        void (*reseed)(void*, int64_t) noexcept
        vector[int64_t] (*matches)(void*, Place, int64_t) noexcept

    cdef cppclass Errand:
        int callee, first_result
        int results()
        Part part

    cdef cppclass Errands:
        vector[Errand] all
        void run(int, const int64_t*, size_t, int64_t*, size_t) except + nogil

    cdef cppclass FlatStep:
        int op, result, a, b, c

    cdef struct Strand:
        int64_t* first
        int64_t step
        bool is_raw

    cdef cppclass Ports:
        vector[Strand] inputs, outputs
        int64_t seed
        const int64_t* numbers
        uint8_t* left

    cdef cppclass FlatProgram:
        FlatProgram(Machine&, const Guide&)
        vector[FlatStep] steps
        vector[vector[int32_t]] lists
        vector[vector[int64_t]] tables
        Errands errands
        int inputs, outputs, registers
        int64_t run(const Ports&, int64_t, int64_t) except + nogil

    cdef enum Role "engine::Following::Role":
        SEES_FORMULAS "engine::Following::SEES_FORMULAS"

    cdef cppclass Tracer:
        Tracer(Machine&, FlatProgram&, const Guide&) except +
        vector[int] roles
        vector[int64_t] comparisons
        vector[Place] drawing, doubtful, refused, references
        vector[Part] live_parts
        vector[uint8_t] is_fixed
        int64_t usual_seed, work
        bint iterates_fully, iterates, may_move, answers_as_it_is
        void trace(const vector[Place]&, const vector[Place]&) except +
        Place place_of(const Part&)
        bint calls(int, Role) except +
        vector[Place] reads() except +
        vector[Place] on_circles() except +


cdef extern from "adjoints.hpp" namespace "engine":
    void pull(FlatProgram&, const Ports&, const Ports&, int64_t, int64_t) except + nogil


OPERATIONS = tuple(FLAT_OPERATION_NAMES.decode().split())
ctypedef Body (*FindBody)(void*, int) noexcept
ctypedef void (*Reseed)(void*, int64_t) noexcept
ctypedef vector[int64_t] (*Matches)(void*, Place, int64_t) noexcept


cdef Body body(void* self, int callee) except *:
    cdef Trace trace = <Trace>self
    cdef Tape tape
    found = trace.guide.body(callee)
    if found is None:
        return Body(NULL, False, False)
    tape = found.tape
    trace.tapes.append(tape)
    return Body(tape.program, found.lists_pool, found.gives_number)


cdef void reseed(void* self, int64_t seed) except *:
    (<Trace>self).guide.reseed(seed)


cdef vector[int64_t] matches(void* self, Place cells, int64_t criterion) except *:
    edges = cells.rect.top, cells.rect.left, cells.rect.bottom, cells.rect.right
    return (<Trace>self).guide.matches(cells.sheet, edges, criterion)


cdef object table_of(const vector[Place]& places):
    cdef int32_t[:, ::1] rows = np.empty((places.size(), 5), np.int32)
    for k in range(places.size()):
        rows[k, 0], rows[k, 1], rows[k, 2] = places[k].sheet, places[k].rect.top, places[k].rect.left
        rows[k, 3], rows[k, 4] = places[k].rect.bottom, places[k].rect.right
    return np.asarray(rows)


cdef tuple end_to_end(list parts, dtype):
    return np.cumsum([0, *map(len, parts)], dtype=np.int32), np.fromiter(chain.from_iterable(parts), dtype)


cdef int add_strands(vector[Strand]& strands, columns, sizes, int64_t count) except -1:
    cdef const int64_t[::1] boxes
    cdef int64_t step, size, offset
    cdef bool is_raw
    for column, size in zip(columns, sizes, strict=True):
        if column is None:
            strands.resize(strands.size() + size, Strand(NULL, 0, False))
            continue
        boxes, step, is_raw = column
        if step not in (0, size) or boxes.shape[0] != (count * step if step else size):
            raise ValueError("the arrays do not fit the trace")
        for offset in range(size):
            strands.push_back(Strand(<int64_t*>&boxes[offset], step, is_raw))
    return 0


cdef class Trace:
    cdef object machine, guide
    cdef list tapes, input_sizes, output_sizes
    cdef Machine* native
    cdef Guide answers
    cdef FlatProgram* program
    cdef readonly int64_t work
    cdef readonly bint may_move, iterates, answers_as_it_is
    cdef readonly object steps, cells, groups, errands, drawing, refused, reads, seeing, is_fixed, circles

    def __cinit__(self, machine, guide, inputs, outputs, bint differentiating):
        self.machine, self.guide, self.tapes = machine, guide, []
        self.native = <Machine*>PyCapsule_GetPointer(machine.capsule, "formulacl.Machine")
        self.answers = Guide(<void*>self, <FindBody>body, <Reseed>reseed, <Matches>matches)
        self.program = new FlatProgram(self.native[0], self.answers)
        self.input_sizes, self.output_sizes = [rect.size for _, rect in inputs], [rect.size for _, rect in outputs]
        machine.refresh()
        cdef Tracer* tracer = new Tracer(self.native[0], self.program[0], self.answers)
        try:
            tracer.roles, tracer.comparisons, tracer.usual_seed = guide.roles, guide.comparisons, guide.seed
            tracer.drawing, tracer.doubtful = self.places(guide.drawing), self.places(guide.doubtful)
            tracer.iterates_fully = differentiating
            tracer.trace(self.places(inputs), self.places(outputs))
            self.take_findings(tracer)
        finally:
            del tracer

    def __dealloc__(self):
        del self.program

    cdef vector[Place] places(self, given) except *:
        cdef vector[Place] places
        for sheet, edges in given:
            places.push_back(self.native.place(sheet, Rect(edges[0], edges[1], edges[2], edges[3])))
        return places

    cdef take_findings(self, Tracer* tracer):
        cdef vector[Place] cells
        cdef Part part
        cdef Place place
        cdef Errand* errand
        cdef FlatStep* first = self.program.steps.data()
        self.steps = np.array(<int32_t[: self.program.steps.size(), :5]><int32_t*>first)
        self.work, self.may_move, self.is_fixed = tracer.work, tracer.may_move, tracer.is_fixed
        self.groups, self.seeing, self.errands = [], set(), []
        for part in tracer.live_parts:
            cells.push_back(tracer.place_of(part))
            self.groups.append(part.group)
            if tracer.calls(part.group, SEES_FORMULAS):
                self.seeing.add(part.group)
        for number in self.steps[self.steps[:, 0] == OPERATIONS.index("ERRAND"), 4]:
            errand = &self.program.errands.all[number]
            place = tracer.place_of(errand.part)
            edges = place.rect.top, place.rect.left, place.rect.bottom, place.rect.right
            self.errands.append((errand.callee, errand.part.group, place.sheet, edges))
        self.cells, self.reads = table_of(cells), table_of(tracer.reads())
        self.circles, self.iterates = table_of(tracer.on_circles()), tracer.iterates
        self.answers_as_it_is = tracer.answers_as_it_is
        self.drawing, self.refused = table_of(tracer.drawing), table_of(tracer.refused)

    def exported(self):
        cdef Errand* errand
        errands = []
        for step in np.flatnonzero(self.steps[:, 0] == OPERATIONS.index("ERRAND")):
            errand = &self.program.errands.all[self.steps[step, 4]]
            taken = self.program.lists[self.steps[step, 3]].size()
            errands.append((step, taken, errand.first_result, errand.results()))
        parts = *end_to_end(self.program.lists, np.int32), *end_to_end(self.program.tables, np.int64)
        return OPERATIONS, self.steps, *parts, self.program.registers, np.array(errands, np.int64).reshape(-1, 4)

    def run_errand(self, size_t step, const int64_t[:, ::1] given, int64_t[:, ::1] found):
        cdef FlatStep* own = &self.program.steps.at(step)
        if OPERATIONS[<int>own.op] != "ERRAND" or (given.shape[0], given.shape[1], found.shape[1]) != (
            found.shape[0], self.program.lists[own.b].size(), self.program.errands.all[own.c].results()
        ):
            raise ValueError("the arrays do not fit the errand")
        cdef const int64_t* listed = &given[0, 0]
        cdef int64_t* results = &found[0, 0]
        with nogil:
            self.program.errands.run(own.c, listed, given.shape[1], results, given.shape[0])

    def run(self, inputs, outputs, int64_t seed, const int64_t[::1] numbers, uint8_t[::1] left,
            weights, slopes, int64_t begin, int64_t end):
        cdef Ports ports, doubles
        cdef int64_t count = left.shape[0], spare, work = 0
        cdef bint pulls = len(weights) > 0
        if not 0 <= begin < end <= count or (numbers is not None and numbers.shape[0] != count):
            raise ValueError("no such scenarios")
        add_strands(ports.inputs, inputs, self.input_sizes, count)
        add_strands(ports.outputs, outputs, self.output_sizes, count)
        ports.outputs.push_back(Strand(&spare, 0, False))
        ports.seed, ports.numbers, ports.left = seed, &numbers[0] if numbers is not None else NULL, &left[0]
        if pulls:
            add_strands(doubles.inputs, slopes, self.input_sizes, count)
            add_strands(doubles.outputs, [*weights, None], [*self.output_sizes, 1], count)
        with nogil:
            if pulls:
                pull(self.program[0], ports, doubles, begin, end)
            else:
                work = self.program.run(ports, begin, end)
        return work
