// A growing run of bytes, whose appends inline to a comparison and a copy.
#pragma once

#include <cstdlib>
#include <new>
#include <utility>

#include "cells.hpp"

namespace xlsx {

class Output {
  public:
    Output() = default;
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output() { std::free(begin_); }

    void swap(Output& other) {
        std::swap(begin_, other.begin_), std::swap(end_, other.end_), std::swap(limit_, other.limit_);
    }

    char* data() const { return begin_; }
    size_t size() const { return end_ - begin_; }
    void truncate(size_t size) { end_ = begin_ + size; }

    // Where up to `length` more bytes may be written. `advance` then takes their end.
    char* room(size_t length) {
        if (size_t(limit_ - end_) <= length) grow(length);
        return end_;
    }
    void advance(char* end) { end_ = end; }

    Output& operator+=(string_view text) {
        if (!text.empty()) std::memcpy(room(text.size()), text.data(), text.size());
        end_ += text.size();
        return *this;
    }

    template <size_t N>
    Output& operator+=(const char (&literal)[N]) {
        std::memcpy(room(N), literal, N - 1);
        end_ += N - 1;
        return *this;
    }

    template <class... Texts>
    void add(const Texts&... texts) {
        ((*this += texts), ...);
    }

  private:
    FCL_APART void grow(size_t length) {
        size_t used = size(), capacity = used * 2 + length + 1;
        char* grown = static_cast<char*>(std::realloc(begin_, capacity));
        if (!grown) throw std::bad_alloc();
        begin_ = grown, end_ = grown + used, limit_ = grown + capacity;
    }

    char *begin_ = nullptr, *end_ = nullptr, *limit_ = nullptr;
};

}  // namespace xlsx
