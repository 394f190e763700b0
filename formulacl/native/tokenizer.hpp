// A pull tokenizer for UTF-8 XML that arrives in chunks. It knows no DTD, and so no entities but XML's own.
#pragma once

#include <array>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cells.hpp"

namespace xlsx {

struct Tag {
    const char* begin;
    const char* attributes_end;  // at `>` or `/>`
    string_view name, local;     // with and without the prefix
    bool closing, empty;
    string_view prefix() const { return name.substr(0, name.size() - local.size()); }
};

struct Attribute {
    string_view name, value;  // references in the value are not yet replaced
    string_view whole;        // from the space before it to the closing quote
};

// Character data as the file has it. Unless it is plain, `decode` (text.hpp) gives its meaning.
struct RawText {
    string_view bytes;
    bool plain = true;
};

constexpr std::array<bool, 256> byte_set(string_view members) {
    std::array<bool, 256> set{};
    set[0] = true;  // every scan stops at the NUL that follows the input
    for (char c : members) set[uint8_t(c)] = true;
    return set;
}

constexpr size_t PADDING = 32;  // NUL bytes after the input

// A place in the input, which can stay in a register.
struct Cursor {
    const char* p;

    // Steps over these exact bytes if they come next: a short cut for the usual spelling of a tag.
    template <size_t N>
    FCL_INLINE bool accept(const char (&literal)[N]) {
        static_assert(N <= PADDING);
        if (std::memcmp(p, literal, N - 1) != 0) return false;
        p += N - 1;
        return true;
    }

    // The same for `name="digits"`, given up to its opening quote. It gives the number, or -1.
    template <size_t N>
    FCL_INLINE int accept_count(const char (&opening)[N]) {
        const char* before = p;
        if (!accept(opening)) return -1;
        const char* digits = p;
        uint32_t count = 0;
        for (; is_digit(*p); ++p) count = count * 10 + (*p - '0');
        bool whole = *p == '"' && p > digits && p - digits < 10;
        p = whole ? p + 1 : before;
        return whole ? int(count) : -1;
    }
};

class Tokenizer {
  public:
    // Calls `read_unit` until the input runs out. A unit that was cut short is read again with the next
    // chunk, so it must have no effects before its last token. `flush` gets the end of the last whole unit.
    template <class Read, class Flush>
    void feed(string_view chunk, Read read_unit, Flush flush) {
        while (!chunk.empty()) {
            // Slices fit the processor's cache, and grow with a long unit so that it is not read too often.
            string_view slice = chunk.substr(0, std::max(SLICE, buffer_.size()));
            chunk.remove_prefix(slice.size());
            buffer_.append(slice).append(PADDING, '\0');
            unit_ = p_ = buffer_.data();
            end_ = p_ + buffer_.size() - PADDING;
            // Running into the end costs an exception, so the last few units wait for the next slice.
            size_t margin = chunk.empty() ? 0 : MARGIN;
            try {
                for (; size_t(end_ - p_) >= margin; unit_ = p_) read_unit();
            } catch (const NeedMore&) {
            }
            flush(unit_);
            size_t left = end_ - unit_;
            if (left > LONGEST_UNIT) throw PastLimit("one cell, string or tag takes more than 16 MiB");
            buffer_.erase(0, unit_ - buffer_.data()).resize(left);
        }
    }

    const char* position() const { return p_; }
    const char* unit() const { return unit_; }
    const char* start() const { return buffer_.data(); }
    string_view unread() const { return buffer_; }  // between feeds
    void rewind(const char* position) { p_ = position; }

    // The next tag, as far as its name. Unless it is a closing one, `attributes` must read the rest.
    Tag tag() {
        if (*p_ != '<' || p_[1] == '!' || p_[1] == '?') text();
        Tag tag{};
        tag.begin = p_;
        tag.closing = p_[1] == '/';
        const char *name = p_ + 1 + tag.closing, *local = name, *p = name;
        while (*(p = skip_name(p)) == ':') local = ++p;
        if (p == local || !*p) stuck(p, "a tag has no name");
        tag.name = between(name, p);
        tag.local = between(local, p);
        if (tag.closing) {
            p = skip_spaces(p);
            if (*p != '>') stuck(p, "a closing tag does not end");
            ++p;
        }
        p_ = p;
        return tag;
    }

    template <class Visit>
    void attributes(Tag& tag, Visit visit) {
        const char* p = p_;
        for (;;) {
            const char *gap = p, *name = p = skip_spaces(p);
            if (*p == '>' || *p == '/') break;
            while (*(p = skip_name(p)) == ':') ++p;
            const char* name_end = p;
            if (*p != '=') p = skip_spaces(p);
            if (*p != '=' || name == name_end) stuck(p, "an attribute has no value");
            if (*++p != '"') p = skip_spaces(p);
            char quote = *p;
            if (quote != '"' && quote != '\'') stuck(p, "an attribute is not quoted");
            const char* value = ++p;
            for (; *p != quote; ++p)
                if (!*p) stuck(p, "an attribute holds a NUL byte");
            visit(Attribute{between(name, name_end), between(value, p), between(gap, p + 1)});
            ++p;
        }
        tag.attributes_end = p;
        tag.empty = *p == '/';
        p += tag.empty;
        if (*p != '>') stuck(p, "a tag does not end");
        p_ = p + 1;
    }

    void attributes(Tag& tag) {
        attributes(tag, [](const Attribute&) {});
    }

    // Everything up to the next tag: characters, CDATA sections, comments and processing instructions.
    RawText text() {
        const char *begin = p_, *p = p_;
        bool plain = true;
        for (;;) {
            p = skip_plain_text(p);
            if (*p == '<') {
                if (p[1] != '!' && p[1] != '?') break;
                p = skip_section(p);
                plain = false;
            } else {
                if (!*p) stuck(p, "the text holds a NUL byte");
                if (*p != '_' || (p[1] == 'x' && p[2] != 'l')) plain = false;  // not _xlfn and its kin
                ++p;
            }
        }
        p_ = p;
        return {between(begin, p), plain};
    }

    FCL_INLINE RawText text(Cursor& at) {
        const char *begin = at.p, *end = skip_plain_text(begin);
        if (end[0] == '<' && end[1] == '/') return {between(begin, at.p = end), true};
        const char* before = std::exchange(p_, begin);
        RawText found = text();
        at.p = std::exchange(p_, before);
        return found;
    }

    // The text of an element that has no children, and its closing tag.
    RawText content(const Tag& opening) {
        if (opening.empty) return {};
        RawText content = text();
        close(opening.name);
        return content;
    }

    void close(string_view name) { check_closes(tag(), name); }

    static void check_closes(const Tag& tag, string_view name) {
        if (!tag.closing || tag.name != name) throw Malformed("<" + shown(name) + "> is not closed");
    }

    // Calls `visit` with each child's tag, which it must read to the child's end.
    template <class Visit>
    void children(const Tag& parent, Visit visit) {
        if (parent.empty) return;
        Tag child;
        while (!(child = tag()).closing) visit(child);
        check_closes(child, parent.name);
    }

    // Passes over an element whose name has been read.
    void skip(Tag& tag, int depth = 0) {
        if (depth > DEEPEST) throw PastLimit("elements are nested more than 64 deep");
        attributes(tag);
        children(tag, [&](Tag& child) { skip(child, depth + 1); });
    }

    // A short, printable excerpt for a message.
    static string shown(string_view text) {
        string excerpt(text.substr(0, 40));
        for (char& c : excerpt)
            if (c < ' ' || c > '~') c = '?';
        return excerpt;
    }

  private:
    struct NeedMore {};
    static constexpr size_t MARGIN = 1024, SLICE = 64 << 10, LONGEST_UNIT = 16 << 20;
    static constexpr int DEEPEST = 64;

    [[noreturn]] void stuck(const char* p, const char* reason) const {
        if (p >= end_) throw NeedMore();
        throw Malformed(reason);
    }

    static const char* skip_spaces(const char* p) {
        while (is_space(*p)) ++p;
        return p;
    }

    static const char* skip_name(const char* p) {
        static constexpr auto STOPS = byte_set(" \t\r\n/>=:<\"'&");
        while (!STOPS[uint8_t(*p)]) ++p;
        return p;
    }

    static const char* skip_plain_text(const char* p) {
#ifdef __SSE2__
        for (;; p += 16) {
            __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(p));
            auto is = [bytes](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
            if (int stops = _mm_movemask_epi8(is('<') | is('&') | is('\r') | is('_') | is('\0')))
                return p + __builtin_ctz(stops);
        }
#else
        static constexpr auto STOPS = byte_set("<&\r_");
        while (!STOPS[uint8_t(*p)]) ++p;
        return p;
#endif
    }

    const char* skip_section(const char* p) const {
        constexpr string_view SECTIONS[][2] = {{"<?", "?>"}, {"<!--", "-->"}, {"<![CDATA[", "]]>"}};
        string_view rest = between(p, end_);
        for (auto& [opening, closing] : SECTIONS) {
            if (rest.substr(0, opening.size()) != opening) continue;
            size_t found = rest.find(closing, opening.size());
            if (found == rest.npos) throw NeedMore();
            return p + found + closing.size();
        }
        if (rest.size() < SECTIONS[2][0].size()) throw NeedMore();
        throw Malformed("a DOCTYPE or entity declaration is not allowed in a workbook");
    }

    string buffer_;
    const char *unit_ = nullptr, *p_ = nullptr, *end_ = nullptr;
};

}  // namespace xlsx
