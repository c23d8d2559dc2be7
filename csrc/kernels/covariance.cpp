// "cov" and "corr" of single values in two passes, with the bits of their definitions in
// src/strew/_base/reductions.py.
#include "kernels.h"
#include "runs.h"
#include "scheduler.h"

namespace strew {
namespace {

// A cell's three float sums of the same length, in runs. Those of the runs' totals lie `step`
// further on.
struct alignas(kCacheLine) Cell {
  double terms[3];
  uint32_t length, has_more;
  double origin[2], mean[2];  // The mean is measured from the origin, which is the first pair.

  void restart(bool more) { terms[0] = terms[1] = terms[2] = 0, length = 0, has_more = more; }
  STREW_INLINE void add(double a, double b, double c, size_t step) {
    if (__builtin_expect(length == kRunLength, 0)) close(step);
    terms[0] += a, terms[1] += b, terms[2] += c, ++length;
  }
  __attribute__((noinline)) void close(size_t step) {
    if (!has_more) this[step].restart(false);
    this[step].add(terms[0], terms[1], terms[2], step);
    restart(true);
  }
  const double* total(size_t step) {
    return has_more ? (close(step), this[step].total(step)) : terms;
  }
};

}  // namespace

Status covariance(Host& host, Arguments& arguments) {
  const Indexing segments(host.loops, arguments);
  const bool correlates = arguments.next<bool>(), skip_nan = arguments.next<bool>();
  const double ddof = load<double>(arguments.words(1)), blank = load<double>(arguments.words(1));
  const Type types[] = {arguments.next<Type>(), arguments.next<Type>(), arguments.next<Type>()};
  const Byte* const inputs[] = {arguments.array(), arguments.array()};
  Byte* const out = arguments.array<Byte>();

  const size_t cells = segments.cells;
  Cell* const table = host.scratch<Cell>(cells + 1, levels_of_runs(segments.group()));
  double* const counts = host.scratch<double>(cells + 1);
  if (host.shortage().failed()) return host.shortage();

  // Calls body(cell, x, y) on each pair of the cells from `low` to `high`, and gives false for a
  // bad index. A pair that is skipped is a term of 0.
  const auto each_pair = [&](size_t low, size_t high, auto body) STREW_LAMBDA {
    alignas(kCacheLine) Id ids[kBlock];
    alignas(kCacheLine) double values[2][kBlock];
    uint16_t own[kBlock];
    for (size_t at = 0; at < segments.count; at += kBlock) {
      const size_t count = min(kBlock, segments.count - at);
      if (segments.decode(at, count, ids) == Decoded::kBadIndex) return false;
      size_t owned = 0;
      for (size_t i = 0; i < count; ++i)
        own[owned] = uint16_t(i), owned += ids[i] - low < high - low;
      for (size_t n = 0; owned && n < 2; ++n) {
        Byte* const to = reinterpret_cast<Byte*>(values[n]);
        const Byte* const from = inputs[n] + at * size_of(types[n]);
        if (types[n] == Type::kF64)
          host.loops.copy(to, from, count * 8);
        else
          converter(host.loops, Type::kF64, types[n])(to, from, count);
      }
      pipeline(
          owned, 16, [&](size_t j) STREW_LAMBDA { prefetch(table + ids[own[j]], 0); },
          [&](size_t j) STREW_LAMBDA {
            const size_t i = own[j];
            const double x = values[0][i], y = values[1][i];
            if (skip_nan && (x != x || y != y))
              table[ids[i]].add(0, 0, 0, cells);
            else
              body(table[ids[i]], x, y);
          });
    }
    return true;
  };
  const auto add_values = [=](Cell& cell, double x, double y) STREW_LAMBDA {
    if (__builtin_expect(cell.mean[0] != 0, 0))
      cell.origin[0] = x, cell.origin[1] = y, cell.mean[0] = 0;
    cell.add(x - cell.origin[0], y - cell.origin[1], 1, cells);
  };
  const auto add_products = [=](Cell& cell, double x, double y) STREW_LAMBDA {
    x = (x - cell.origin[0]) - cell.mean[0], y = (y - cell.origin[1]) - cell.mean[1];
    cell.add(x * x, y * y, x * y, cells);
  };
  const auto result = [&](const double* total, double count) {
    const double scale = __builtin_sqrt(total[0]) * __builtin_sqrt(total[1]);
    const double divisor = correlates ? scale : count > ddof ? count - ddof : 0;
    const double x =
        divisor == 0 || divisor == __builtin_inf() ? __builtin_nan("") : total[2] / divisor;
    return count == 0 ? blank : correlates && x > 1 ? 1 : correlates && x < -1 ? -1 : x;
  };

  Scheduler scheduler(host, segments, sizeof(Cell), host.workers(uint64_t{segments.count} * 4));
  const Outcome outcome = scheduler.by_owners([&](Id low, Id high, size_t) {
    // A mean of 1 marks a cell that has no origin yet.
    for (size_t i = low; i < high; ++i) table[i] = {{}, 0, 0, {}, {1, 0}};
    if (!each_pair(low, high, add_values)) return Outcome::kBadIndex;
    for (size_t i = low; i < high; ++i) {
      const double* const total = table[i].total(cells);
      counts[i] = total[2];
      for (size_t n = 0; n < 2; ++n) table[i].mean[n] = total[n] / counts[i];
      table[i].restart(false);
    }
    if (!each_pair(low, high, add_products)) return Outcome::kBadIndex;
    for (size_t i = low; i < high; ++i) {
      const double x = result(table[i].total(cells), counts[i]);
      types[2] == Type::kF32 ? store(out + 4 * i, float(x)) : store(out + 8 * i, x);
    }
    return Outcome::kDone;
  });
  return outcome == Outcome::kDone ? Status{} : segments.failure(host);
}

}  // namespace strew
