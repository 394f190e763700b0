// A flat program as the arrays that kernels/flat.cl runs, and the errands that the kernel leaves to the host.
#pragma once

#include "flat.hpp"

namespace engine {

constexpr const char* FLAT_OPERATION_NAMES = FCL_PURE_OPERATIONS(FCL_PURE_NAME, FCL_PURE_NAME)
    FCL_OPERATORS(FCL_SPELLING) FCL_FLAT_OPERATIONS(FCL_SPELLING);

// It begins with where each part starts, and where the last one ends.
template <class Part>
std::vector<Box> end_to_end(const std::vector<Part>& parts) {
    std::vector<Box> words{Box(parts.size() + 1)};
    for (const Part& part : parts) words.push_back(words.back() + Box(part.size()));
    for (const Part& part : parts) words.insert(words.end(), part.begin(), part.end());
    return words;
}

struct Exported {
    std::vector<Box> lists, tables;
    std::vector<Box> errands;  // of each: its step, how many values it takes, its first result, and how many

    Exported() = default;
    explicit Exported(const FlatProgram& program)
        : lists(end_to_end(program.lists)), tables(end_to_end(program.tables)) {
        for (const FlatStep& step : program.steps)
            if (step.op == Flat::ERRAND) {
                const Errand& errand = program.errands[step.c];
                errands.insert(errands.end(),
                               {&step - program.steps.data(), Box(program.lists[step.b].size()),
                                errand.first_result, result_count(errand)});
            }
    }

    static Box result_count(const Errand& errand) {
        return errand.form.is_reference() ? 1 : std::max<Box>(size(errand.form.rect), 1);
    }
};

// Both arrays have a row for each lane. Call it without the GIL.
inline void run_errand(FlatProgram& program, size_t index, const Box* given, size_t taken, Box* found,
                       size_t count, size_t lanes) {
    const FlatStep& step = program.steps.at(index);
    require(step.op == Flat::ERRAND, "the step is no errand");
    const auto& list = program.lists[step.b];
    const Errand& errand = program.errands[step.c];
    require(taken == list.size() && Box(count) == Exported::result_count(errand), "the arrays do not fit");
    std::unique_ptr<Box[]> file(new Box[program.registers]), results(new Box[program.results]);
    for (size_t lane = 0; lane < lanes; ++lane, given += taken) {
        if (!lane || !std::equal(given, given + taken, given - taken)) {
            for (size_t k = 0; k < taken; ++k) file[list[k]] = given[k];
            program.run_one(step, {file.get(), results.get(), nullptr, nullptr, 1});
        }
        found = std::copy_n(&results[errand.first_result], count, found);
    }
}

}  // namespace engine
