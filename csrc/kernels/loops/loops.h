// The hot loops. They are built once for each instruction set and reached through this table.
// Each works on a small block and trusts its ids; the kernels around them do the rest.
#pragma once

#include "../runs.h"

namespace strew {

// For each i in order, source row `from[i]` goes to table row `to[i]`. One of the two lists may
// be null, which stands for 0, 1, 2, ...
struct Transfer {
  Byte* table;
  const Id* to;
  const Byte* source;
  const Id* from;
  size_t count;
  size_t row_bytes;
  size_t source_stride;  // From one source row to the next; 0 if every update is the same row.
  bool far;              // The rows are too scattered to be in cache, so prefetch them.
  // What the caller reads next. Prefetching a step of it with each row hides its latency.
  const Byte* upcoming = nullptr;
  size_t upcoming_step = 0;
  size_t lookahead = kStreamAhead;  // How far on to prefetch narrow rows that lie in order.
  Flag* wrapped = nullptr;          // Raised if an integer sum wraps, if only for a while.
};
using TransferLoop = void (*)(const Transfer&);

// One value a row, at 1-D indices that must lie in [low, high). A scatter goes from `source` to
// the table's cells, and a gather from the source's cells to `table`.
struct Direct {
  Byte* table;
  const Byte* indices;
  const Byte* source;
  size_t count;
  Id low, high;
  const Byte* weights = nullptr;  // For a statistic that has them: float64, or else int64.
  Runs* runs = nullptr;           // For a float sum in which a cell may have several.
  Flag* wrapped = nullptr;        // For an integer sum, as in a Transfer.
  // The positions at which runs end, up to kNoMoreEnds, if another thread has done the counting.
  const uint32_t* run_ends = nullptr;
  uint64_t last_kept = ~uint64_t{0};  // A later index, or a negative one, is dropped.
};
// Returns how many it has done. It stops at an index out of range.
constexpr uint32_t kNoMoreEnds = ~uint32_t{0};
using DirectLoop = size_t (*)(const Direct&);

// Adds source row `rows[i]` to table row `targets[i]`. Both are the user's 1-D indices, of int32 or
// int64. For wide rows, null `rows` stand for 0, 1, 2, ...
struct Bags {
  Byte* table;
  size_t* counts;  // Of updates by cell, or null.
  Runs* runs;      // As in a Direct.
  const Byte *targets, *rows, *source;
  bool long_targets, long_rows;  // They are int64.
  const Byte* weights;           // [count, heads], or null.
  size_t heads, count, row_bytes, source_rows, source_stride;
  Id low, high;
  // The cells from this one on hold nothing yet. The loop starts those that it passes from zero,
  // and writes their sums past the cache, for which they must be whole cache lines.
  Id* unstarted;
};
// Returns how many it has done, as a DirectLoop does.
using BagsLoop = size_t (*)(const Bags&);

// Row i of `out` gets the values [starts[i], ends[i]), as many as fit, and then `item` repeated.
struct Padding {
  Byte* out;
  const Byte *values, *item;
  const int64_t *starts, *ends;
  size_t rows, length, value_count, value_bytes, item_bytes;

  // The splits are the user's, and may have changed since they were checked.
  STREW_INLINE size_t start(size_t row) const {
    return size_t(min<uint64_t>(uint64_t(read_once(starts + row)), value_count));
  }
  STREW_INLINE size_t kept(size_t row, size_t from) const {
    return size_t(
        min<uint64_t>(uint64_t(read_once(ends + row)) - from, min(length, value_count - from)));
  }
};

// Entry i pairs row `left_rows[i]` of the left tables with row `right_rows[i]` of the right ones.
// A side's second table may be null. All the tables have rows of one size.
struct Pairs {
  const Byte *left[2], *right[2];
  Id *left_rows = nullptr, *right_rows = nullptr;
  size_t count = 0, row_bytes = 0;
  bool far = false;
};

struct Combiner {
  TransferLoop rows;  // Loads, combines and stores a row for each update.
  TransferLoop runs;  // Keeps a row in registers while `to` repeats.
};

// Turns `count` lists of `depth` coordinates into row-major ids, with kDropped for any that is out
// of range. Returns whether all were in range.
using RavelLoop = bool (*)(const Byte* coordinates, size_t count, const int64_t* dims, size_t depth,
                           Id* ids);
using ConvertLoop = void (*)(Byte* to, const Byte* from, size_t count);
// Multiplies row i of `rows`, seen as [heads, per_head], by row `from[i]` of `weights`, [heads].
using ScaleLoop = void (*)(Byte* rows, size_t count, size_t heads, size_t per_head,
                           const Byte* weights, const Id* from);
using WeightedLoop = void (*)(const Transfer&, size_t heads, const Byte* weights, const Id* from);

// How a statistic treats its values. See folds.h.
struct FoldRule {
  Reduce reduce;
  Type result;  // int64, float64 or complex128.
  bool skips;   // NaN does not count, nor, among times, NaT.
  bool times;   // The integers are times.
  bool weighted;
  bool huge;       // A count may not fit in 32 bits.
  bool all_count;  // No value is skipped, masked or weighted.
  bool crowded;    // Most segments are long.
  bool again;      // This is the second pass.
  bool judges;     // For an integer total, `finish` gives whether it does not fit `out_type`.
  bool is_signed;
  Type out_type;
  size_t level_bytes;  // From a state to the one that sums the totals of its runs.
  // An extreme's key is (x + bias) ^ flip for an integer, and is made from x + zero for a float.
  int64_t bias, flip;
  double zero;
  double ddof;
  Byte default_value[16];  // Of the result type.

  STREW_INLINE bool is_position() const {
    return reduce == Reduce::kArgMin || reduce == Reduce::kArgMax;
  }
  STREW_INLINE bool is_extreme() const {
    return reduce == Reduce::kMin || reduce == Reduce::kMax || is_position();
  }
};

// Row i of `values` goes into row `ids[i] - low` of `states`. It is entry number `first + i`, or
// `first + positions[i]` if those are given.
struct Folding {
  Byte* states;
  const Id *ids, *positions;
  Id low;
  size_t first, count, width;
  const Byte* values;
  size_t stride, lookahead;  // From one row to the next, and to what is worth prefetching.
  const Byte* weights;       // 64-bit, [count] or [count, width].
  bool weight_for_each_value;
  const Byte* masked;  // Null, or [count, width] flags of the values that do not count.
  bool repeats, far;   // Most ids equal the one before; the states are not in cache.
  const Byte* upcoming;
  size_t upcoming_step;
};

// The loops of one statistic, over `count` rows of `width` states. `fold` is null if there are
// none.
struct Folder {
  size_t state_bytes;
  void (*fold)(const FoldRule&, const Folding&);
  // Null if the order of the values matters.
  void (*merge)(Byte* into, const Byte* from, size_t count, size_t width);
  // For float sums, else null. After a pass, it adds the totals of the earlier runs to each state.
  void (*collect)(const FoldRule&, Byte* states, size_t count, size_t width);
  // Null if one pass is always enough. Otherwise it says whether the states want another.
  bool (*restart)(Byte* states, size_t count, size_t width);
  void (*finish)(const FoldRule&, Byte* states, size_t count, size_t width, Byte* results);
  // May be null. Does for single values, from entry number `first` on, what a DirectLoop does. The
  // indices are int32 or int64, and the table starts at the state of `low`.
  size_t (*direct)(const FoldRule&, const Direct&, Type index, size_t first, bool far);
};

constexpr size_t kInterleaved = 8;

// How many states a row has room for. Those that vectors cover are aligned to a cache line.
STREW_INLINE size_t padded_width(size_t width) { return width < 8 ? width : (width + 7) / 8 * 8; }

// A value's place among bins is (x - low) * scale, which never falls as x rises. So a value whose
// place lies clear of every edge's needs no comparing. For any other the bin is kUnsureBin.
struct BinRule {
  double low, scale, places;
  double margin;         // For even bins, a place is a bin, and each edge's is this near a whole.
  const int32_t* table;  // For any others: the bin of each whole place, from -1 to `places`.
};
constexpr int32_t kUnsureBin = -2;

struct Survey {
  bool inside;     // Every id is in the range.
  size_t repeats;  // How many ids equal the one before.
};

struct Loops {
  const char* name;
  RavelLoop (*ravel)(Type index, size_t depth);
  // Wraps or clips 1-D indices to a size in [1, 2^62). Returns false if it has left any as
  // kDropped.
  bool (*bend)(Type index, const Byte* indices, size_t count, Mode mode, uint64_t size, Id* ids);
  // Adds first, first + step, ... to the ids that are not dropped.
  void (*offset)(Id* ids, size_t count, Id first, Id step);
  Survey (*survey)(const Id* ids, size_t count, Id low, Id high);
  // Keeps the ids in [low, high), notes where each was, and returns how many are left.
  size_t (*select)(Id* ids, size_t count, Id low, Id high, Id* positions);
  // Reads the 32-bit id at the start of each record, and returns how many equal the one before.
  size_t (*unpack)(const Byte* records, size_t record_bytes, size_t count, Id* ids);
  // The largest id plus one, or 0. It stops growing at 2^63.
  uint64_t (*count_ids)(Type type, const Byte* ids, size_t count);
  // The length of the longest row, or -1 if a split is negative or below the one before it.
  int64_t (*longest_row)(const int64_t* splits, size_t rows);

  // `item_bytes` is 1, 2, 4, 8 or 16.
  // Whether int32 or int64 indices ascend from 0 to below `high`, and none comes over kRunLength
  // times.
  bool (*fit_one_run)(Type index, const Byte* indices, size_t count, Id high);
  // Returns whether any is unsure. NaN is outside, which is -1.
  bool (*find_bins)(const BinRule& rule, const double* values, size_t count, int32_t* bins);
  void (*fill)(Byte* to, size_t count, const Byte* item, size_t item_bytes);
  void (*copy)(Byte* to, const Byte* from, size_t bytes);
  // Whether any of the items has the same bits as `item`, and replacing those that have. For the
  // first `item_bytes` is up to 8, and for the second 4 or 8.
  bool (*contains)(const Byte* items, size_t count, const Byte* item, size_t item_bytes);
  void (*replace)(Byte* items, size_t count, const Byte* item, const Byte* by, size_t item_bytes);
  TransferLoop move;
  // Writes the first rows of a padded array whose rows are short, and returns how many.
  size_t (*pad)(const Padding& padding);

  // For sum, prod, min and max, of any type but the 16-bit floats.
  Combiner (*combiner)(Reduce reduce, Type type);
  // Null where there is no such loop.
  DirectLoop (*scatter_direct)(Reduce reduce, Type total, Type source, bool scalar, Type index);
  DirectLoop (*gather_direct)(size_t row_bytes, Type index);
  BagsLoop (*sum_bags)(Type total, Type source, size_t width);
  ScaleLoop (*scale)(Type type);
  // A float sum that widens each row, or weights it as `scale` does, as it adds it.
  WeightedLoop (*add_weighted)(Type total, Type source, bool weighted);
  // These three are for float or double. The first writes the dot product of each pair's heads.
  void (*dots)(Type type, const Pairs& pairs, size_t heads, Byte* out);
  // Keeps the best of the right rows in left[0], and the number that tie with it in left[1].
  void (*count_winners)(Type type, const Pairs& pairs, bool largest);
  // Adds right[1] to left[1] wherever left[0] equals right[0], or both are NaN.
  void (*add_matches)(Type type, const Pairs& pairs);
  // Divides each row by its count, or by the count's root. Rows with a count of 0 stay as they are.
  void (*average)(Type real, Byte* rows, size_t count, size_t width, const size_t* counts,
                  bool root);
  // to[i] = step(a[i], b[i]), for float or double. `to` may be `a` or `b`.
  void (*map)(Step step, Type type, Byte* to, const Byte* a, const Byte* b, size_t count);
  Folder (*folder)(const FoldRule& rule, Type type);
  // Turns kInterleaved rows of `count` items of up to 8 bytes into `count` rows of kInterleaved.
  void (*interleave)(Byte* to, const Byte* from, size_t stride, size_t count, size_t item_bytes);
  // Null for a pair of types that has only the portable loop in convert.cpp.
  ConvertLoop (*convert)(Type to, Type from);
};

namespace baseline {
extern const Loops kLoops;
}
namespace avx2 {
extern const Loops kLoops;
}
namespace avx512 {
extern const Loops kLoops;
}

}  // namespace strew
