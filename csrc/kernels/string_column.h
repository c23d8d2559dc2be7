// Strings in Arrow's layouts, read where they lie. src/strew/_backends/compiled/strings.py writes
// the tables that describe them.
#pragma once

#include "abi.h"

namespace strew {

// `Layout` in src/strew/_base/encoded.py.
enum class StringLayout : int64_t { kOffsets32, kOffsets64, kViews };

// One string in the layout kViews. Up to kInline bytes follow `size` in the view itself.
struct StringView {
  static constexpr uint32_t kInline = 12;
  uint32_t size, prefix, buffer, offset;
};

class StringColumn {
 public:
  // Addresses count from `base`. Where the buffers lie apart, that is null.
  struct Buffer {
    uint64_t address, size;
  };
  // Its first buffer has the offsets or the views, and the others have the bytes.
  struct Chunk {
    StringLayout layout;
    uint64_t end_row, first_buffer, buffers;
  };
  struct String {
    uint64_t address, size;
    uint64_t room;  // How many bytes may be read from `address` on.
  };

  explicit StringColumn(Arguments& arguments)
      : base(arguments.next<uintptr_t>()),
        rows(arguments.size()),
        chunk_count_(arguments.size()),
        chunks_(arguments.array<const Chunk>()),
        buffers_(arguments.array<const Buffer>()) {}

  const uintptr_t base;
  const size_t rows;

  STREW_INLINE const Byte* at(uint64_t address) const {
    return reinterpret_cast<const Byte*>(base + uintptr_t(address));
  }

  // Calls body(i, string) for the rows row(0) to row(count - 1), which must not descend.
  // Returns false if a string lies outside its buffer. Such a string is read as empty.
  template <class Row, class Body>
  STREW_INLINE bool each(size_t count, Row row, Body body) const {
    bool sound = true;
    for (size_t i = 0; i < count;) {
      const Chunk* const chunk = chunk_of(row(i));
      const size_t first = chunk == chunks_ ? 0 : size_t(chunk[-1].end_row);
      size_t stop = count;
      while (row(stop - 1) >= chunk->end_row) --stop;
      const Buffer* const buffers = buffers_ + chunk->first_buffer;
      const Byte* const index = at(buffers[0].address);
      const auto emit = [&](Buffer buffer, uint64_t start, uint64_t end) STREW_LAMBDA {
        if (__builtin_expect(start > end || end > buffer.size, 0)) sound = false, start = end = 0;
        body(i, String{buffer.address + start, end - start, buffer.size - start});
      };
      const auto by_offsets = [&]<class Offset>(Offset) STREW_LAMBDA {
        for (const Buffer bytes = buffers[1]; i < stop; ++i) {
          const Byte* const offset = index + (row(i) - first) * sizeof(Offset);
          emit(bytes, load<Offset>(offset), load<Offset>(offset + sizeof(Offset)));
        }
      };
      if (chunk->layout == StringLayout::kOffsets32) by_offsets(uint32_t{});
      if (chunk->layout == StringLayout::kOffsets64) by_offsets(uint64_t{});
      // An inline string lies in the first buffer, so no branch need depend on a string's size.
      for (const uint64_t buffer_count = chunk->buffers; i < stop; ++i) {
        const size_t place = (row(i) - first) * sizeof(StringView);
        const auto view = load<StringView>(index + place);
        const uint64_t outside = -uint64_t(view.size > StringView::kInline);
        uint64_t buffer = (uint64_t{view.buffer} + 1) & outside;
        const uint64_t start = (view.offset & outside) | ((place + sizeof view.size) & ~outside);
        if (__builtin_expect(buffer >= buffer_count, 0)) sound = false, buffer = 0;
        emit(buffers[buffer], start, start + view.size);
      }
    }
    return sound;
  }

 private:
  STREW_INLINE const Chunk* chunk_of(size_t row) const {
    size_t low = 0, high = chunk_count_ - 1;
    while (low < high) {
      const size_t middle = (low + high) / 2;
      row < chunks_[middle].end_row ? high = middle : low = middle + 1;
    }
    return chunks_ + low;
  }

  const size_t chunk_count_;
  const Chunk* const chunks_;
  const Buffer* const buffers_;
};

}  // namespace strew
