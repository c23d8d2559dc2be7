// Setting a scatter up.
#include "job.h"

#include "../kernels.h"

namespace strew {
namespace {

enum class Form : int64_t { kFresh, kOntoBase, kListedRows };

}  // namespace

ScatterJob::ScatterJob(Host& running, Arguments& arguments, RunStore& store, Flag& wrapped)
    : host(running),
      loops(running.loops),
      targets(loops, arguments),
      store_(&store),
      wrapped_(&wrapped) {
  width = arguments.size();
  scalar = arguments.next<bool>();
  reduce = arguments.next<Reduce>();
  source_type = arguments.next<Type>();
  cast_type = arguments.next<Type>();
  total_type = arguments.next<Type>();
  out_type = arguments.next<Type>();
  start = arguments.constant();
  default_value = arguments.constant();
  source = arguments.array();
  out = arguments.array<Byte>();
  keep_out_on_error = arguments.next<bool>();

  source_stride = scalar ? 0 : width * size_of(source_type);

  const Form form = arguments.next<Form>();
  if (form == Form::kOntoBase) {
    base = arguments.array();
    include_self = arguments.next<bool>();
  } else if (form == Form::kListedRows) {
    rows = Indexing(loops, arguments, Problem::kBadSourceIndex);
    source_stride = arguments.size();
    weights = arguments.array();
    weight_type = arguments.next<Type>();
    heads = arguments.size();
  }
}

Status ScatterJob::prepare(size_t workers) {
  const bool empty = targets.cells == 0 || width == 0;
  const bool unread = include_self && reduce == Reduce::kFirst;
  if (keep_out_on_error || empty || unread || reduce == Reduce::kRaise) {
    if (const Status status = failure(); status.problem != Problem::kInputChanged) return status;
  }
  if (empty) return {};
  // Indices of no coordinates take no memory, so only their number can be beyond size_t.
  if (targets.count == ~size_t{0}) return {Problem::kNoMemory, 0, int64_t{1} << 34};
  if (reduce == Reduce::kRaise) {
    if (const Status status = find_repeat(); status.failed()) return status;
  }

  const size_t cells = targets.cells, total_size = size_of(total_type);
  combiner_ = moves() ? Combiner{loops.move, loops.move}
                      : loops.combiner(sums() ? Reduce::kSum : reduce, total_type);
  totals_ = total_type != out_type ? host.scratch<Byte>(cells, row_bytes()) : out;

  Byte converted[16];
  if (total_type != out_type) converter(loops, out_type, total_type)(converted, start, 1);
  const Byte* untouched = total_type == out_type ? start : converted;
  bool default_differs = false;
  for (size_t i = 0; i < size_of(out_type); ++i)
    default_differs |= untouched[i] != default_value[i];
  // With few updates, visiting their cells again is cheaper than marking and scanning all cells.
  const bool few = targets.count < cells / 8 && !weights;
  touched_only_ = base || (few && (default_differs || averages() || totals_ != out));

  if (averages() && weights) weight_sums_ = host.scratch<Byte>(cells, heads * size_of(weight_type));
  if ((averages() && !weights) || (touched_only_ && totals_ != out)) {
    counts_ = host.scratch<size_t>(cells);
  }
  if (sums() && total_type >= Type::kF32 && may_fill_a_run()) {
    lengths_ = host.scratch<Byte>(cells);
    store_->reserve(host, targets.count, row_bytes() + heads * size_of(weight_type));
  }

  const bool casts = source_type != cast_type || cast_type != total_type;
  if (scalar && (casts || width > 1)) {
    // Every update is the same row, so make that row once.
    Byte cast[16], total[16];
    converter(loops, cast_type, source_type)(cast, source, 1);
    converter(loops, total_type, cast_type)(total, cast, 1);
    Byte* row = host.scratch<Byte>(row_bytes());
    if (row) loops.fill(row, width, total, total_size);
    source = row;
  }
  staged_ = !scalar && (casts || weights);
  if (default_differs && !touched_only_) {
    by_value_ = !crowded() && identity_is_absent();
    if (!by_value_) marks_ = host.scratch<Byte>(cells);
  }
  // These loops make the one cast that there may be themselves.
  const auto is_usual = [](const Indexing& indices) {
    return indices.plain() && (indices.type() == Type::kI32 || indices.type() == Type::kI64);
  };
  if (scalar || cast_type == source_type || cast_type == total_type) {
    const Type given = scalar ? total_type : source_type;
    if (width == 1 && is_usual(targets) && !counts_ && !rows.present()) {
      direct_ = loops.scatter_direct(sums() ? Reduce::kSum : reduce, total_type, given, scalar,
                                     targets.type());
    }
    const bool suits = width > 1 ? !scalar && (rows.present() || casts)
                                 : rows.present() && !counts_ && source_stride == total_size;
    if (sums() && suits && !weight_sums_ && is_usual(targets) &&
        (!rows.present() || is_usual(rows))) {
      bags_ = loops.sum_bags(total_type, given, width);
    }
    if (sums() && staged_) weighted_ = loops.add_weighted(total_type, given, weights);
  }
  if (staged_) {
    const uint64_t widest = max(max(size_of(source_type), size_of(cast_type)), total_size);
    const uint64_t bytes =
        (max<uint64_t>(kStageBytes, widest * width) + kCacheLine) & ~(kCacheLine - 1ull);
    stages_ = host.scratch<Byte>(2 * workers, bytes);
    stage_bytes_ = size_t(bytes);
  }
  return host.shortage();
}

// Where the updates are few beside the cells, counting them by hash spares a count for each cell.
bool ScatterJob::may_fill_a_run() const {
  if (targets.group() + include_self <= kRunLength) return false;
  if (targets.count >= targets.cells / 8) return true;
  unsigned bits = 4;
  while ((uint64_t{16} << bits) < targets.count) ++bits;
  Byte* const counts = host.spare<Byte>(uint64_t{1} << bits);
  if (!counts) return true;
  __builtin_memset(counts, 0, size_t{1} << bits);
  Id ids[kBlock];
  for (size_t begin = 0; begin < targets.count; begin += kBlock) {
    const size_t length = min(kBlock, targets.count - begin);
    if (targets.decode(begin, length, ids) == Decoded::kBadIndex) return true;
    for (size_t i = 0; i < length; ++i) {
      Byte& count = counts[uint64_t{ids[i]} * 0x9E3779B97F4A7C15 >> (64 - bits)];
      if ((count += ids[i] != kDropped) == kRunLength) return true;
    }
  }
  return false;
}

bool ScatterJob::commutes() const {
  if (touched_only_ || weights) return false;
  if (reduce == Reduce::kMin || reduce == Reduce::kMax) return true;
  return (reduce == Reduce::kSum || reduce == Reduce::kProd) && total_type <= Type::kU64;
}

// For an extreme of single values, looking through them is quicker than marking their cells.
bool ScatterJob::identity_is_absent() const {
  const size_t item = size_of(total_type);
  const bool extreme = reduce == Reduce::kMin || reduce == Reduce::kMax;
  if (!extreme || width != 1 || item < 4 || scalar || !self_contained() || totals_ != out) {
    return false;
  }
  Flag found;
  host.parallel_ranges(targets.count, update_bytes(), [&](size_t begin, size_t end) {
    if (loops.contains(source + begin * item, end - begin, start, item)) found.raise();
  });
  return !found.raised();
}

// A bad source index comes first, as `indices` comes before `segment_ids`.
Status ScatterJob::failure() const {
  if (rows.present()) {
    if (const Status status = rows.check(host); status.failed()) return status;
  }
  return targets.failure(host);
}

// The first update whose cell an earlier one has reached, and that earlier one.
Status ScatterJob::find_repeat() {
  const size_t bytes = divide_up(targets.cells, 8);
  Byte* seen = host.scratch<Byte>(bytes);
  if (!seen) return host.shortage();
  const Byte zero = 0;
  loops.fill(seen, bytes, &zero, 1);
  Id ids[kBlock];
  for (size_t begin = 0; begin < targets.count; begin += kBlock) {
    const size_t length = min(kBlock, targets.count - begin);
    if (targets.decode(begin, length, ids) == Decoded::kBadIndex) return failure();
    for (size_t i = 0; i < length; ++i) {
      const Id id = ids[i];
      if (id >= targets.cells) continue;
      if (seen[id / 8] >> id % 8 & 1) {
        size_t earlier = 0;
        while (earlier < begin + i && targets.probe(earlier) != id) ++earlier;
        return {Problem::kRepeatedIndex, int64_t(begin + i), int64_t(earlier)};
      }
      seen[id / 8] |= Byte(1 << id % 8);
    }
  }
  return {};
}

}  // namespace strew
