// Calls of the kernels for strings, kept tables and sparse assembly. Some need an earlier kernel's
// output, which is made here.
#pragma once

#include "../../csrc/kernels/string_column.h"
#include "../../csrc/native/native_host.h"
#include "request.h"

namespace strew::fuzz::keys {

using Words = std::vector<int64_t>;

// The words that `build` adds, which are taken out of the request again. Their arrays stay.
template <class Build>
Words aside(Request& r, Build build) {
  const size_t before = r.words.size();
  build();
  const Words words(r.words.begin() + before, r.words.end());
  r.words.resize(before);
  return words;
}

inline void append(Words& words, std::initializer_list<Words> parts) {
  for (const Words& part : parts) words.insert(words.end(), part.begin(), part.end());
}

inline Status prepare(Kernel kernel, std::initializer_list<Words> parts) {
  Words words = {int64_t(kernel)};
  append(words, parts);
  Status status;
  NativeHost host(baseline::kLoops, 12);
  strew_run(&host, words.data(), &status);
  return status;
}

// A poor key makes strings collide, which must cost only time.
inline Words secret(Choices& c) { return {c.byte(), c.among<int64_t>({1, 0x56E8FEB86659FD93})}; }

inline int64_t slot_bits(size_t entries) {
  int64_t bits = 1;
  while (size_t{1} << bits < 2 * entries) ++bits;
  return bits;
}

// A column in chunks of any layout. Unless it is `sound`, an offset or a view may be out of bounds.
inline Words column(Request& r, bool sound) {
  Choices& c = r.choices;
  Words chunks, buffers;
  size_t rows = 0;
  const auto buffer = [&](size_t size) {
    Byte* data = nullptr;
    append(buffers, {aside(r, [&] { data = r.array(size); }), {int64_t(size)}});
    return data;
  };
  for (size_t left = 1 + c.below(3); left > 0; --left) {
    const size_t count = r.count(), longest = c.among<size_t>({1, 4, 14, 18, 70});
    const Words ends = r.splits(std::max<size_t>(count, 1), count * longest / 2);
    const auto layout = StringLayout(c.below(3));
    const size_t width = size_t{4} << size_t(layout), text_size = size_t(ends.back());
    append(chunks, {{int64_t(layout), int64_t(rows += count), int64_t(buffers.size() / 2), 2}});
    const size_t index_size = (count + (layout != StringLayout::kViews)) * width;
    Byte *const index = buffer(index_size), *const text = buffer(text_size);
    for (size_t i = 0; i < text_size; ++i) text[i] = c.noise() % 9 == 0;
    for (size_t i = 0; i * width < index_size; ++i) {
      if (layout != StringLayout::kViews) {
        std::memcpy(index + i * width, &ends[i], width);
      } else {
        const uint32_t size = uint32_t(ends[i + 1] - ends[i]);
        store(index + i * width, StringView{size, 0, 0, uint32_t(ends[i])});
      }
    }
    if (!sound && index_size && c.below(4) == 0) index[c.below(index_size)] = Byte(c.byte());
  }
  return aside(r, [&] {
    r.put(0, rows, chunks.size() / 4);
    r.integers(chunks);
    r.integers(buffers);
  });
}

inline void unique_strings(Request& r) {
  const Words strings = column(r, false);
  append(r.words, {secret(r.choices), strings});
  for (int i = 0; i < 3; ++i) r.output(size_t(strings[1]) * 8);
}

inline void find_strings(Request& r) {
  const Words key = secret(r.choices), known = column(r, true), wanted = column(r, false);
  const Words table = aside(r, [&] {
    r.array(size_t{8} << slot_bits(size_t(known[1])));
    r.array(size_t(known[1] + 1) * 16);
    r.put(slot_bits(size_t(known[1])), 0);
  });
  prepare(Kernel::kFillStringTable, {key, table, known});
  append(r.words, {key, table, wanted, {-2}});
  r.output(size_t(wanted[1]) * 8);
}

inline void find_in_table(Request& r) {
  const size_t count = r.count(), known = r.count();
  const Type type = r.type();
  const Words key = secret(r.choices), table = aside(r, [&] {
                                         r.values(known, type);
                                         r.put(type, known);
                                         r.array(size_t{16} << slot_bits(known));
                                         r.put(slot_bits(known));
                                       });
  prepare(Kernel::kFillTable, {key, table});
  append(r.words, {key, table});
  known&& r.choices.flip() ? r.values(known, Type::kI64) : r.put(0);
  r.values(count, type);
  r.put(count, -2);
  r.output(count * 8);
}

struct Matrix {
  Words entries, store;
  size_t item;
};

inline Matrix matrix(Request& r) {
  Choices& c = r.choices;
  const size_t count = 1 + r.count() * c.among<size_t>({1, 1, 20}), room = count + count / 3 + 1024;
  const size_t rows = 1 + c.below(count), columns = 1 + c.below(count), spread = 1 + c.below(rows);
  const Type type = c.among({Type::kI32, Type::kU64, Type::kF32, Type::kF64, Type::kC128});
  const Type index = c.among({Type::kI32, Type::kI64, Type::kU64});
  Words list;
  for (size_t i = 0; i < count; ++i) {
    list.push_back(int64_t((i * rows / count + c.noise() % spread) % rows));
    list.push_back(int64_t(c.noise() % columns));
  }
  if (c.below(8) == 0) list[c.below(list.size())] = c.among<int64_t>({-1, int64_t(count)});
  const Words entries = aside(r, [&] {
    r.put(index, 0, count, count, 0, count, 1, 1, 2, rows, columns);
    r.integers(list, index);
    r.put(type);
    r.values(count, type);
  });
  const Words store = aside(r, [&] {
    r.put(rows);
    for (const size_t bytes : {rows * 8, room * 4, room * size_of(type)}) r.array(bytes);
  });
  return {entries, store, size_of(type)};
}

inline void sum_rows(Request& r) {
  const Matrix m = matrix(r);
  append(r.words, {m.entries, m.store});
}

inline void write_rows(Request& r) {
  Matrix m = matrix(r);
  const size_t distinct = size_t(prepare(Kernel::kSumRows, {m.entries, m.store}).value);
  if (distinct == 0) m.store[0] = 0;
  append(r.words, {m.store, {int64_t(distinct), int64_t(m.item)}});
  r.output(distinct * 16);
  r.output(distinct * m.item);
}

inline void split_coordinates(Request& r) {
  const auto entries = r.indexing(r.count(), Request::Shape::kCoordinates);
  r.output(entries.count * entries.depth * 8);
}

// Writes a whole request, the kernel's number included.
inline void any_request(Request& r) {
  constexpr std::pair<Kernel, void (*)(Request&)> kBuilders[] = {
      {Kernel::kUniqueStrings, unique_strings}, {Kernel::kFindStrings, find_strings},
      {Kernel::kFindInTable, find_in_table},    {Kernel::kSumRows, sum_rows},
      {Kernel::kWriteRows, write_rows},         {Kernel::kSplitCoordinates, split_coordinates},
  };
  const auto [kernel, build] = kBuilders[r.choices.below(std::size(kBuilders))];
  r.put(kernel);
  build(r);
}

}  // namespace strew::fuzz::keys
