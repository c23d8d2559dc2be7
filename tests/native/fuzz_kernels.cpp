// Calls `strew_run` with shapes that fit and indices that may not. Each call runs twice, plainly
// and then on threads with the widest loops, and both runs must give the same answer.
//
// With libFuzzer this is the fuzzer. With STREW_RANDOM_CALLS it makes that many random calls from
// three threads at once, for ThreadSanitizer. With STREW_PRINTED_CALLS it prints a hash of that
// many answers to real floats, for comparing one processor with another.
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "../../csrc/native/native_host.h"
#include "key_requests.h"
#include "order_requests.h"
#include "request.h"
#include "torch_requests.h"

namespace strew::fuzz {
namespace {

using Shape = Request::Shape;

size_t width(Choices& c) { return c.among<size_t>({1, 1, 1, 0, 2, 3, 4, 16, 21, 70}); }
bool is_half(Type type) { return type == Type::kF16 || type == Type::kBF16; }
bool is_inexact(Type type) { return type >= Type::kF16; }

void scatter(Request& r) {
  Choices& c = r.choices;
  const size_t form = c.below(3), row = width(c);
  const auto targets = r.indexing(r.count(), form == 2 ? Shape::kPlain : Shape::kAny);
  const Type cast = r.type(), source = form < 2 && c.below(4) == 0 ? Type(c.below(9)) : cast;
  Reduce reduce = Reduce(c.below(form == 2 ? 9 : form == 1 ? 7 : 8));
  const bool extreme = reduce == Reduce::kMin || reduce == Reduce::kMax;
  if ((extreme && is_complex(cast)) || (form == 2 && reduce == Reduce::kRaise))
    reduce = Reduce::kSum;
  const bool averages = reduce == Reduce::kMean || reduce == Reduce::kSqrtN;
  const bool moves = reduce >= Reduce::kFirst && reduce <= Reduce::kRaise,
             weighted = form == 2 && c.flip();
  // segment_reduce widens the totals of integers, and works out a mean in 64 bits.
  const bool widens = form != 1 && !weighted && c.flip();
  const bool totals = reduce == Reduce::kSum || reduce == Reduce::kProd;
  const Type out = is_inexact(cast)   ? cast
                   : averages         ? Type::kF64
                   : widens && totals ? widest_integer(cast)
                                      : cast;
  const Type total = widens && reduce == Reduce::kMean      ? widest_type(out)
                     : is_half(out) && (!moves || weighted) ? Type::kF32
                                                            : out;
  const bool scalar = form < 2 && c.below(5) == 0;
  const size_t fill = c.below(2);
  r.put(row, scalar, reduce, source, cast, total, out, moves && total == out ? fill : 0, 0, fill,
        0);

  const size_t source_word = r.words.size();
  r.values(form == 2 ? 0 : scalar ? 1 : targets.count * row, source);
  r.output(targets.cells * row * size_of(out));
  r.put(c.flip(), form);
  if (form == 1) {
    r.values(targets.cells * row, cast);
    r.put(c.flip());
  } else if (form == 2) {
    r.values(r.indexing(targets.count, Shape::kPlain).cells * row, source);
    r.words[source_word] = r.words.back();
    r.words.back() = int64_t(row * size_of(source));
    const Type weight = averages ? real_type(total) : total;
    const size_t heads = row % 2 == 0 && row > 0 && c.flip() ? 2 : 1;
    weighted ? r.values(targets.count * heads, weight) : r.put(0);
    r.put(weight, heads);
  }
}

void gather(Request& r) {
  const auto rows = r.indexing(r.count(), Shape::kAny);
  const size_t row = width(r.choices);
  const Type type = r.type();
  r.put(row, size_of(type), 1, 0);
  r.values(rows.cells * row, type);
  r.put(row * size_of(type));
  r.output(rows.count * row * size_of(type));
  r.put(r.choices.flip());
}

void fill_empty_rows(Request& r) {
  Choices& c = r.choices;
  const size_t entries = r.count(), rank = 1 + c.below(3), rows = c.below(900);
  const Type index = c.among({Type::kI32, Type::kI64, Type::kU64}), type = r.type();
  std::vector<int64_t> list(entries * rank), sorted = r.splits(entries + 1, rows ? rows - 1 : 0);
  for (size_t i = 0; i < entries; ++i) list[i * rank] = sorted[i + 1];
  if (entries && c.flip())
    list[c.below(entries) * rank] = c.among<int64_t>({0, -1, int64_t(rows), INT64_MAX});
  r.put(index, size_of(type), entries, rank, rows, 1, 0);
  r.integers(list, index);
  r.values(entries, type);
  // Past the count, these two hold nothing that is promised, so they are not compared.
  r.array((entries + rows) * rank * 8);
  r.array((entries + rows) * size_of(type));
  r.output(rows);
  r.output(entries * 8);
}

void ragged_to_dense(Request& r) {
  Choices& c = r.choices;
  const size_t rows = r.count(), length = 1 + c.below(20), total = r.count(), row = 1 + c.below(3);
  const Type type = r.type();
  r.put(rows, length, total, row, size_of(type), 1, 0);
  r.values(total * row, type);
  std::vector<int64_t> splits = r.splits(rows, total);
  if (c.flip())
    splits[c.below(rows + 1)] = c.among<int64_t>({-1, 0, int64_t(total) + 1, INT64_MIN});
  r.integers({splits.begin(), splits.end() - 1});
  r.integers({splits.begin() + 1, splits.end()});
  r.output(rows * length * row * size_of(type));
}

void ragged_gather(Request& r) {
  const size_t rows = 1 + r.count(), total = r.count(), bytes = width(r.choices);
  const std::vector<int64_t> splits = r.splits(rows, total);
  std::vector<int64_t> starts(rows);
  for (size_t i = 0; i < rows; ++i) starts[i] = int64_t(total) - splits[i + 1];
  r.put(rows, bytes);
  r.values(total * bytes, Type::kU8);
  r.integers(starts);
  r.integers(splits);
  r.output(total * bytes);
}

void ragged_range(Request& r) {
  const size_t rows = 1 + r.count(), total = r.count();
  const Type type = Type(1 + r.choices.below(12));
  r.put(rows, type);
  for (int input = 0; input < 2; ++input)
    r.values(rows, is_inexact(type) ? Type::kF64 : Type::kI64);
  r.integers(r.splits(rows, total));
  r.output(total * size_of(type));
}

void multi_hot(Request& r) {
  const auto columns = r.indexing(r.count(), Shape::kPlain);
  const size_t rows = 1 + r.choices.below(40), item = size_of(r.type());
  r.put(rows, item, 1, 0);
  r.integers(r.splits(rows, columns.count));
  r.output(rows * columns.cells * item);
}

void map_with_segments(Request& r) {
  const auto segments = r.indexing(r.count(), Shape::kPlain);
  const Type type = r.choices.among({Type::kF32, Type::kF64});
  const size_t row = r.choices.among<size_t>({1, 3, 8, 40});
  r.put(r.choices.below(3), type, row);
  r.values(segments.count * row, type);
  r.values(segments.cells * row, type);
  r.output(segments.count * row * size_of(type));
}

void segment_statistic(Request& r) {
  Choices& c = r.choices;
  const size_t group = r.count(),
               row = group < 100 && c.below(8) == 0 ? 600 + c.below(600) : width(c);
  const auto segments = r.indexing(group, row < 4 ? Shape::kRepeated : Shape::kPlain);
  const Type source = r.type(), weight = Type(c.below(13));
  const bool weighted = c.below(3) == 0, each = c.flip(),
             times = !weighted && source == Type::kI64 && c.flip();
  r.put(row, source, source, c.flip(), times, 0);
  r.values(segments.count * row, source);
  c.below(3) == 0 ? r.values(segments.count * row, Type::kBool) : r.put(0);
  weighted ? r.values(each ? segments.count * row : group, weight) : r.put(0);
  const size_t statistics = 1 + c.among<size_t>({0, 0, 1, 4});
  r.put(weight, each, c.flip(), statistics);
  for (size_t n = 0; n < statistics; ++n) {
    // Some of these have no loops, which the kernel must say.
    const Reduce reduce =
        weighted ? c.among({Reduce::kSum, Reduce::kMean, Reduce::kStd}) : Reduce(c.below(17));
    const bool spread = reduce == Reduce::kVar || reduce == Reduce::kStd;
    const bool exact = !spread && reduce != Reduce::kMean && reduce != Reduce::kLogSumExp;
    const Type compute = spread || reduce == Reduce::kMean ? widest_type(source)
                         : is_half(source)                 ? Type::kF32
                         : is_inexact(source)              ? source
                         : exact                           ? Type::kI64
                                                           : Type::kF64;
    const bool counts = reduce >= Reduce::kCount && reduce <= Reduce::kArgMax;
    const Type out = counts ? Type::kI64 : exact || is_inexact(source) ? source : Type::kF64;
    r.put(reduce, compute, out, 1, 0);
    r.output(segments.cells * row * size_of(out));
  }
}

void find_or_check_labels(Request& r) {
  const size_t count = r.count();
  const Type type = Type(1 + r.choices.below(8));
  const bool finds = r.choices.flip();
  finds ? r.put(Kernel::kFind, size_of(type), count, 1, 0)
        : r.put(Kernel::kCheckLabels, type, count, 200);
  r.values(count, type);
  r.put(r.choices.flip());
}

void sort_indices(Request& r) {
  const auto entries = r.indexing(r.count(), Shape::kCoordinates);
  r.output(entries.count * entries.depth * 8);
  r.output(entries.count * 8);
  r.output(entries.count * 8);
}

void sparse_reshape(Request& r) {
  const size_t count = r.indexing(r.count(), Shape::kCoordinates).count;
  r.put(2, 7, 1 + r.choices.below(900));
  r.output(count * 16);
}

// The second of its two calls, with room for a number of entries that may be wrong.
void dense_to_sparse(Request& r) {
  Choices& c = r.choices;
  const size_t rows = c.below(9), columns = r.count(), chunks = 1 + c.below(5);
  const Type type = r.type();
  r.put(type, rows * columns, 3, rows, 1, columns, c.below(2), 0);
  r.values(rows * columns, type);
  r.put(chunks);
  const size_t room = c.below(rows * columns + 1);
  r.integers(r.splits(chunks, room));
  if (c.flip()) return r.put(0, 0);
  r.output(room * 24);
  r.output(room * size_of(type));
}

// A poor hash key makes values collide, which must cost only time.
void hash_key(Request& r) {
  r.put(r.choices.byte(), r.choices.among<uint64_t>({1, 0xD6E8FEB86659FD93}));
}

void unique(Request& r) {
  Choices& c = r.choices;
  const size_t length = r.count(), outer = c.among<size_t>({1, 1, 0, 2}),
               inner = c.among<size_t>({1, 1, 0, 3, 40});
  const Type type = r.type();
  hash_key(r);
  r.values(outer * length * inner, type);
  r.put(type, outer, length, inner);
  for (int i = 0; i < 3; ++i) r.output(length * 8);
}

void lookup(Request& r) {
  const size_t count = r.count(), known = r.count();
  const Type type = r.type();
  hash_key(r);
  r.put(type);
  r.values(count, type);
  r.put(count);
  r.values(known, type);
  r.put(known);
  r.values(known, Type::kI64);
  r.put(-1);
  r.output(count * 8);
}

void convert(Request& r) {
  const Type to = r.type(), from = r.type();
  const size_t count = r.count();
  r.put(to, from, count);
  Byte* data = r.array(count * size_of(from));
  for (size_t i = 0; i < count * size_of(from); ++i)
    data[i] = Byte(r.choices.byte() & 0xBF);  // No NaN.
  r.output(count * size_of(to));
}

void log_of_sums(Request& r) {
  const size_t count = r.count();
  r.put(Type::kF32, count);
  r.output(count * 4);
}

void check_cast(Request& r) {
  const Type to = r.type(), from = r.type();
  const size_t count = r.count();
  r.put(to, from, count);
  r.values(count, from);
}

void count_ids(Request& r) {
  const Type type = Type(1 + r.choices.below(8));
  const size_t count = 1 + r.count();
  r.put(type, count);
  r.values(count, type);
}

std::vector<int64_t> spoilt_splits(Request& r, size_t rows, size_t total) {
  std::vector<int64_t> splits = r.splits(rows, total);
  if (r.choices.flip()) {
    splits[r.choices.below(rows + 1)] = r.choices.among<int64_t>({-1, 0, INT64_MAX, INT64_MIN});
  }
  return splits;
}

void check_splits(Request& r) {
  const Type type = Type(1 + r.choices.below(8));
  const size_t rows = r.count(), total = r.count();
  r.put(type, rows + 1, total);
  r.integers(spoilt_splits(r, rows, total), type);
  type == Type::kI64&& r.choices.flip() ? r.put(0) : r.output((rows + 1) * 8);
}

void select_rows(Request& r) {
  const auto rows = r.indexing(r.count(), Shape::kPlain);
  const size_t total = r.count();
  r.put(total);
  r.integers(spoilt_splits(r, rows.cells, total));
  r.output(rows.count * 8);
  r.output((rows.count + 1) * 8);
}

void range_splits(Request& r) {
  const size_t rows = r.count();
  const Type type = r.type();
  r.put(rows, type);
  for (int input = 0; input < 3; ++input) {
    const bool each = r.choices.flip();
    r.values(each ? rows : 1, input == 2 && !is_inexact(type) ? Type::kI64 : type);
    r.put(each);
  }
  r.output(rows * 8);
  r.output(rows * 8);
  r.output((rows + 1) * 8);
}

void comparable(Request& r) {
  const Type to = Type(1 + r.choices.below(8)), from = Type(1 + r.choices.below(8));
  const size_t count = r.count();
  r.put(to, from, count);
  r.values(count, from);
  to == from ? r.put(0) : r.output(count * size_of(to));
  r.output(count * 8);
}

void resolve_ids(Request& r) { r.output(r.indexing(r.count(), Shape::kPlain).count * 4); }

void row_ids(Request& r) {
  const size_t rows = 1 + r.count(), total = r.count();
  r.put(rows);
  r.integers(r.splits(rows, total));
  r.output(total * 4);
}

// In the order of `Kernel`.
constexpr void (*kBuilders[])(Request&) = {
    convert,        scatter,           fill_empty_rows,
    gather,         ragged_to_dense,   ragged_gather,
    ragged_range,   multi_hot,         map_with_segments,
    log_of_sums,    segment_statistic, sort_indices,
    sparse_reshape, dense_to_sparse,   unique,
    lookup,         check_cast,        count_ids,
    check_splits,   select_rows,       range_splits,
    comparable,     resolve_ids,       row_ids,
};

std::vector<Byte> answer(Request& request, const Loops& loops, unsigned shrink) {
  for (Array& array : request.arrays) {
    if (array.output) std::fill(array.bytes.begin(), array.bytes.end(), Byte{0});
  }
  Status status;
  NativeHost host(loops, shrink);
  strew_run(&host, request.words.data(), &status);
  std::vector<Byte> all(sizeof status);
  std::memcpy(all.data(), &status, sizeof status);
  for (const Array& array : request.arrays) {
    if (array.output && !status.failed())
      all.insert(all.end(), array.bytes.begin(), array.bytes.end());
  }
  return all;
}

// IEEE 754 leaves open the sign of a NaN that arithmetic makes. Outputs have no type here, so this
// clears it in any two bytes that look like the top of a quiet NaN.
void clear_nan_signs(std::vector<Byte>& bytes) {
  for (size_t i = 0; i + 1 < bytes.size(); ++i) {
    const unsigned top = unsigned(bytes[i + 1] << 8 | bytes[i]);
    if (top == 0xFE00 || top == 0xFFC0 || top == 0xFFF8) bytes[i + 1] &= 0x7F;
  }
}

void print_hash(int64_t kernel, std::vector<Byte> bytes) {
  clear_nan_signs(bytes);
  uint64_t hash = 0xCBF29CE484222325;  // FNV-1a.
  for (const Byte byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  std::printf("kernel %d, %zu bytes: %016llx\n", int(kernel), bytes.size(),
              static_cast<unsigned long long>(hash));
}

void check(const uint8_t* data, size_t size, bool prints = false) {
  static const std::vector<const Loops*> builds = (ThreadPool::set_size(3), supported_loops());
  Choices choices(data, size);
  Request request(choices);
  request.real_floats = prints;
  // These two have most of the paths, so they get half of the calls.
  const size_t kernel = choices.flip()
                            ? size_t(choices.among({Kernel::kScatter, Kernel::kSegmentStatistic}))
                            : choices.below(std::size(kBuilders));
  const Loops& loops = *builds[choices.below(builds.size())];
  const unsigned shrink = unsigned(7 + choices.below(12));
  if (choices.below(5) == 0) {
    keys::any_request(request);
  } else if (choices.below(6) == 0) {
    order::any_request(request);
  } else if (choices.below(8) == 0) {
    torch::any_request(request);
  } else if (choices.below(40) == 0) {
    find_or_check_labels(request);
  } else {
    request.put(kernel);
    kBuilders[kernel](request);
  }
  if (prints) {
    print_hash(request.words[0], answer(request, baseline::kLoops, 0));
    print_hash(request.words[0], answer(request, loops, shrink));
  } else if (answer(request, baseline::kLoops, 0) != answer(request, loops, shrink)) {
    std::fprintf(stderr, "kernel %zu differs with %s loops and shrink %u\n",
                 size_t(request.words[0]), loops.name, shrink);
    std::abort();
  }
}

}  // namespace
}  // namespace strew::fuzz

#ifdef STREW_RANDOM_CALLS
int main() {
  const auto calls = [](unsigned seed) {
    std::mt19937 random(seed);
    uint8_t data[64];
    for (int call = 0; call < STREW_RANDOM_CALLS / 3; ++call) {
      for (uint8_t& byte : data) byte = uint8_t(random());
      strew::fuzz::check(data, sizeof data);
    }
  };
  std::jthread first(calls, 1), second(calls, 2);
  calls(3);
}
#elif defined(STREW_PRINTED_CALLS)
int main() {
  std::mt19937 random(1);
  uint8_t data[64];
  for (int call = 0; call < STREW_PRINTED_CALLS; ++call) {
    for (uint8_t& byte : data) byte = uint8_t(random());
    strew::fuzz::check(data, sizeof data, true);
  }
}
#else
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  strew::fuzz::check(data, size);
  return 0;
}
#endif
