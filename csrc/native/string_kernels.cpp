// Strings come and go as 1-D arrays of StringDType or of objects. src/strew/_base/string_plans.py
// says what each kernel does. All hold the GIL, which keeps the objects alive.
#include "string_kernels.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "arrays.h"

namespace nb = nanobind;

namespace strew {
namespace {

using Text = std::string_view;

Text view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

PyArrayObject* as_array(nb::handle x) {
  if (!PyArray_Check(x.ptr())) throw nb::type_error("expected an array");
  return reinterpret_cast<PyArrayObject*>(x.ptr());
}

// Of an int64 array that the caller made.
int64_t* integers(nb::handle x) { return static_cast<int64_t*>(PyArray_DATA(as_array(x))); }

// Locks a StringDType array while it lives. No Python code may run meanwhile: another thread could
// take the GIL and then wait for this lock.
class Column {
 public:
  explicit Column(nb::handle x) {
    PyArrayObject* array = as_array(x);
    const int type = PyArray_TYPE(array);
    if (PyArray_NDIM(array) != 1 || (type != NPY_VSTRING && type != NPY_OBJECT)) {
      throw nb::type_error("expected a 1-D array of strings");
    }
    data_ = PyArray_BYTES(array);
    stride_ = PyArray_STRIDE(array, 0);
    size_ = PyArray_DIM(array, 0);
    if (type == NPY_VSTRING) {
      auto* dtype = reinterpret_cast<PyArray_StringDTypeObject*>(PyArray_DESCR(array));
      allocator_ = NpyString_acquire_allocator(dtype);
    }
  }
  Column(const Column&) = delete;
  ~Column() {
    if (allocator_) NpyString_release_allocator(allocator_);
  }

  int64_t size() const { return size_; }

  Text get(int64_t i) const {
    if (allocator_) {
      npy_static_string text = {0, nullptr};
      if (NpyString_load(allocator_, at<npy_packed_static_string>(i), &text) < 0) {
        throw std::bad_alloc();
      }
      return {text.buf, text.size};
    }
    PyObject* item = *at<PyObject*>(i);
    if (!item) throw nb::type_error("expected a string");
    if (PyBytes_Check(item)) return {PyBytes_AS_STRING(item), size_t(PyBytes_GET_SIZE(item))};
    Py_ssize_t bytes = 0;
    const char* utf8 = PyUnicode_AsUTF8AndSize(item, &bytes);
    if (!utf8) throw nb::python_error();
    return {utf8, size_t(bytes)};
  }

  // An array of objects gets bytes.
  void set(int64_t i, Text text) {
    if (allocator_) {
      auto* cell = at<npy_packed_static_string>(i);
      if (NpyString_pack(allocator_, cell, text.data(), text.size()) < 0) throw std::bad_alloc();
      return;
    }
    PyObject* item = PyBytes_FromStringAndSize(text.data(), Py_ssize_t(text.size()));
    if (!item) throw nb::python_error();
    Py_XSETREF(*at<PyObject*>(i), item);
  }

 private:
  template <class T>
  T* at(int64_t i) const {
    return reinterpret_cast<T*>(data_ + i * stride_);
  }

  char* data_;
  int64_t stride_, size_;
  npy_string_allocator* allocator_ = nullptr;
};

// A private copy of a column, with `suffix` after each string. It cannot change between passes.
class Joined {
 public:
  Joined(nb::handle strings, Text suffix, const nb::callable& require) {
    size_t bytes = 0;
    {
      const Column column(strings);
      for (int64_t i = 0; i < column.size(); ++i) bytes += column.get(i).size() + suffix.size();
    }
    require(bytes);
    const Column column(strings);
    text_.reserve(bytes);
    starts_.resize(size_t(column.size()) + 1);
    for (int64_t i = 0; i < column.size(); ++i) {
      text_.append(column.get(i)).append(suffix);
      starts_[size_t(i) + 1] = text_.size();
    }
  }

  int64_t size() const { return int64_t(starts_.size()) - 1; }

  Text between(int64_t first, int64_t end) const {
    const size_t start = starts_[size_t(first)];
    return {text_.data() + start, starts_[size_t(end)] - start};
  }

 private:
  std::string text_;
  std::vector<size_t> starts_;
};

// The UTF-8 character at `at`, or that byte alone if no valid character starts there.
Text character(Text text, size_t at) {
  const auto byte = [&](size_t i) { return uint8_t(text[at + i]); };
  const uint8_t lead = byte(0);
  const size_t size = lead < 0xC2 || lead > 0xF4 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  bool valid = size > 1 && size <= text.size() - at;
  for (size_t i = 1; valid && i < size; ++i) valid = (byte(i) & 0xC0) == 0x80;
  // These bounds rule out overlong forms, surrogates and code points past U+10FFFF.
  const uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  return text.substr(at, valid && byte(1) >= low && byte(1) <= high ? size : 1);
}

class Splitter {
 public:
  Splitter(const std::vector<nb::bytes>& delimiters, bool skip_empty) : skip_empty_(skip_empty) {
    for (const nb::bytes& delimiter : delimiters) {
      delimiters_.push_back(view(delimiter));
      const auto lead = uint8_t(delimiter.c_str()[0]);
      if (lead < 0x80) {
        stops_[lead] = true;
      } else {
        std::fill(stops_ + 0x80, stops_ + 0x100, true);
      }
    }
    std::sort(delimiters_.begin(), delimiters_.end());
  }

  template <class Emit>
  void split(Text text, Emit emit) const {
    size_t start = 0, at = 0;
    if (delimiters_.empty()) {
      while (at < text.size()) {
        const Text token = character(text, at);
        emit(token);
        at += token.size();
      }
      return;
    }
    // Stops are marked 64 bytes at a time, because a branch on each byte mispredicts at each word.
    for (size_t block = 0; block < text.size(); block += 64) {
      uint64_t stops = 0;
      for (size_t i = std::min(block + 64, text.size()); i > block; --i) {
        stops = 2 * stops + stops_[uint8_t(text[i - 1])];
      }
      for (; stops; stops &= stops - 1) {
        const size_t stop = block + size_t(std::countr_zero(stops));
        if (uint8_t(text[stop]) < 0x80) {
          at = stop + 1;
        } else {
          if (stop < at) continue;  // Inside the previous character.
          const Text found = character(text, stop);
          at = stop + found.size();
          if (!std::binary_search(delimiters_.begin(), delimiters_.end(), found)) continue;
        }
        if (stop > start || !skip_empty_) emit(Text(text.data() + start, stop - start));
        start = at;
      }
    }
    if (start < text.size() || (!skip_empty_ && !text.empty())) emit(text.substr(start));
  }

 private:
  std::vector<Text> delimiters_;
  bool stops_[0x100] = {};  // The bytes that are, or may start, a delimiter.
  bool skip_empty_;
};

// `require(bytes)` raises if there is no room, and `allocate(tokens, bytes)` makes the outputs.
nb::tuple string_split(nb::handle strings, const std::vector<nb::bytes>& delimiters,
                       bool skip_empty, const nb::callable& require, const nb::callable& allocate) {
  const Joined rows(strings, "", require);
  const Splitter splitter(delimiters, skip_empty);
  int64_t count = 0, longest = 0;
  for (int64_t row = 0; row < rows.size(); ++row) {
    splitter.split(rows.between(row, row + 1), [&](Text) { ++count; });
  }
  const nb::object outputs = allocate(count, rows.between(0, rows.size()).size());
  const nb::object indices = outputs[0], values = outputs[1];
  {
    int64_t* coordinates = integers(indices);
    Column tokens(values);
    int64_t next = 0;
    for (int64_t row = 0; row < rows.size(); ++row) {
      const int64_t first = next;
      splitter.split(rows.between(row, row + 1), [&](Text token) {
        coordinates[2 * next] = row;
        coordinates[2 * next + 1] = next - first;
        tokens.set(next++, token);
      });
      longest = std::max(longest, next - first);
    }
  }
  return nb::make_tuple(indices, values, longest);
}

void append_repeated(std::string& text, const std::string& unit, int64_t times) {
  for (int64_t i = 0; i < times && !unit.empty(); ++i) text += unit;
}

// Fills `out`, which has room for exactly the n-grams.
void string_ngrams(nb::handle strings, nb::handle row_splits, const std::vector<int64_t>& widths,
                   const std::vector<int64_t>& pads, int64_t short_pad, const nb::bytes& separator,
                   const nb::bytes& left_pad, const nb::bytes& right_pad,
                   const nb::callable& require, nb::handle out) {
  // Every token and pad carries a separator, and an n-gram drops its last one.
  const Joined tokens(strings, view(separator), require);
  const size_t tail = separator.size();
  const std::string left = std::string(view(left_pad)).append(view(separator));
  const std::string right = std::string(view(right_pad)).append(view(separator));
  const int64_t* splits = integers(row_splits);
  const int64_t rows = PyArray_SIZE(as_array(row_splits)) - 1;

  Column grams(out);
  int64_t next = 0;
  std::string padded;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t first = splits[row], end = splits[row + 1], before = next;
    // The n-gram of the tokens from `from` up to `to`, with pads where those lie outside the row.
    const auto emit = [&](int64_t from, int64_t to) {
      Text text = tokens.between(std::max(from, first), std::min(to, end));
      if (from < first || to > end) {
        padded.clear();
        append_repeated(padded, left, first - from);
        padded += text;
        append_repeated(padded, right, to - end);
        text = padded;
      }
      grams.set(next++, text.substr(0, text.size() - tail));
    };
    for (size_t i = 0; i < widths.size(); ++i) {
      for (int64_t from = first - pads[i]; from + widths[i] <= end + pads[i]; ++from) {
        emit(from, from + widths[i]);
      }
    }
    if (short_pad >= 0 && next == before && end > first) emit(first - short_pad, end + short_pad);
  }
}

// `address` is that of FarmHash's Fingerprint64.
void string_to_hash_bucket(nb::handle strings, uintptr_t address, uint64_t buckets,
                           nb::handle out) {
  const auto fingerprint = reinterpret_cast<uint64_t (*)(const char*, size_t)>(address);
  int64_t* ids = integers(out);
  const Column column(strings);
  // A 64-bit division costs more than hashing a word. This quotient is at most one too small.
  [[maybe_unused]] const uint64_t reciprocal = UINT64_MAX / buckets;
  for (int64_t i = 0; i < column.size(); ++i) {
    const Text text = column.get(i);
    const uint64_t hash = fingerprint(text.data(), text.size());
#ifdef __SIZEOF_INT128__
    const uint64_t rest = hash - uint64_t(__uint128_t(hash) * reciprocal >> 64) * buckets;
    ids[i] = int64_t(std::min(rest, rest - buckets));
#else
    ids[i] = int64_t(hash % buckets);
#endif
  }
}

}  // namespace

void add_string_functions(nb::module_& module) {
  module.def("string_split", string_split);
  module.def("string_ngrams", string_ngrams);
  module.def("string_to_hash_bucket", string_to_hash_bucket);
}

}  // namespace strew
