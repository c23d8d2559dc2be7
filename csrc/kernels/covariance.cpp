// "cov" and "corr" of single values in two passes, with the bits of their definitions in
// src/strew/_base/reductions.py.
#include "indexing.h"
#include "kernels.h"
#include "runs.h"

namespace strew {
namespace {

// Three float sums of the same length, in runs. Those of the runs' totals lie `step` further on.
struct Sums {
  double terms[3];
  uint32_t length, has_more;

  STREW_INLINE void add(double a, double b, double c, size_t step) {
    if (__builtin_expect(length == kRunLength, 0)) close(step);
    terms[0] += a, terms[1] += b, terms[2] += c, ++length;
  }
  __attribute__((noinline)) void close(size_t step) {
    if (!has_more) this[step] = {};
    this[step].add(terms[0], terms[1], terms[2], step);
    *this = {{}, 0, 1};
  }
  Sums total(size_t step) { return has_more ? (close(step), this[step].total(step)) : *this; }
};

struct Centre {
  double origin[2], mean[2];  // The mean is measured from the origin, which is the first pair.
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
  Sums* const sums = host.scratch<Sums>(cells + 1, levels_of_runs(segments.group()));
  Centre* const centres = host.scratch<Centre>(cells + 1);
  double* const counts = host.scratch<double>(cells + 1);
  if (host.shortage().failed()) return host.shortage();

  // Calls body(cell, x, y) on each pair, and gives false for a bad index. One that is skipped is a
  // term of 0. Threads that each own some cells were no faster.
  const auto each_pair = [&](auto body) STREW_LAMBDA {
    alignas(kCacheLine) Id ids[kBlock];
    alignas(kCacheLine) double values[2][kBlock];
    for (size_t at = 0; at < segments.count; at += kBlock) {
      const size_t count = min(kBlock, segments.count - at);
      if (segments.decode(at, count, ids) == Decoded::kBadIndex) return false;
      for (size_t n = 0; n < 2; ++n) {
        Byte* const to = reinterpret_cast<Byte*>(values[n]);
        const Byte* const from = inputs[n] + at * size_of(types[n]);
        if (types[n] == Type::kF64)
          host.loops.copy(to, from, count * 8);
        else
          converter(host.loops, Type::kF64, types[n])(to, from, count);
      }
      for (size_t i = 0; i < count; ++i) {
        const double x = values[0][i], y = values[1][i];
        if (ids[i] >= cells) continue;
        if ((x != x || y != y) && skip_nan)
          sums[ids[i]].add(0, 0, 0, cells);
        else
          body(size_t(ids[i]), x, y);
      }
    }
    return true;
  };

  for (size_t cell = 0; cell < cells; ++cell) sums[cell] = {}, centres[cell] = {{}, {1, 0}};
  const bool has_means = each_pair([=](size_t cell, double x, double y) STREW_LAMBDA {
    Centre& centre = centres[cell];
    if (__builtin_expect(centre.mean[0] != 0, 0)) centre = {{x, y}, {}};
    sums[cell].add(x - centre.origin[0], y - centre.origin[1], 1, cells);
  });
  for (size_t cell = 0; cell < cells; ++cell) {
    const Sums total = sums[cell].total(cells);
    counts[cell] = total.terms[2];
    for (size_t n = 0; n < 2; ++n) centres[cell].mean[n] = total.terms[n] / counts[cell];
    sums[cell] = {};
  }
  const auto add_products = [=](size_t cell, double x, double y) STREW_LAMBDA {
    const Centre& centre = centres[cell];
    x = (x - centre.origin[0]) - centre.mean[0], y = (y - centre.origin[1]) - centre.mean[1];
    sums[cell].add(x * x, y * y, x * y, cells);
  };
  if (!has_means || !each_pair(add_products)) return segments.failure(host);

  for (size_t cell = 0; cell < cells; ++cell) {
    const Sums total = sums[cell].total(cells);
    const double scale = __builtin_sqrt(total.terms[0]) * __builtin_sqrt(total.terms[1]);
    const double divisor = correlates ? scale : counts[cell] > ddof ? counts[cell] - ddof : 0;
    double x =
        divisor == 0 || divisor == __builtin_inf() ? __builtin_nan("") : total.terms[2] / divisor;
    if (correlates) x = x > 1 ? 1 : x < -1 ? -1 : x;
    if (counts[cell] == 0) x = blank;
    types[2] == Type::kF32 ? store(out + 4 * cell, float(x)) : store(out + 8 * cell, x);
  }
  return {};
}

}  // namespace strew
