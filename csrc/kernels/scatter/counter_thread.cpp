// A float sum of single values on two threads. Counting each cell's terms costs half as much again
// as adding them, so one thread runs ahead and lists where runs end, and the other only adds.
#include "../kernels.h"
#include "job.h"

namespace strew {
namespace {

// Counts until an index is out of range, and returns how many it has done.
template <class Index>
size_t list_run_ends(const Byte* bytes, size_t count, Byte* lengths, Id cells, uint64_t last_kept,
                     uint32_t*& list) {
  const Index* const indices = reinterpret_cast<const Index*>(bytes);
  uint32_t* ends = list;
  size_t i = 0;
#pragma GCC unroll 8
  for (; i < count; ++i) {
    if (i % 8 == 0) hint(indices + i, kStreamAhead);
    const uint64_t id = uint64_t(read_once(indices + i));
    if (__builtin_expect(id >= cells, 0)) {
      if (id > last_kept) continue;
      break;
    }
    if (__builtin_expect(++lengths[id] % kRunLength == 0, 0)) {
      lengths[id] = kRunLength;
      *ends++ = uint32_t(i);
    }
  }
  *ends++ = kNoMoreEnds;
  list = ends;
  return i;
}

}  // namespace

// Returns how many updates it has combined, which are the first.
size_t ScatterJob::add_behind_counter(Runs& runs) const {
  const size_t count = targets.count, step = host.threshold(size_t{1} << 14);
  size_t repeats = 0;  // Those are added in a register, and counted by the stretch.
  for (size_t i = 0; count >= 128 && i < 8; ++i) {
    repeats += targets.probe(count / 8 * i) == targets.probe(count / 8 * i + 6);
  }
  if (repeats >= 6) return 0;
  uint32_t* const list = host.scratch<uint32_t>(count / (kRunLength - 1) + count / step + 2);
  if (!list) return 0;
  size_t arrivals = 0, counted = 0, added = 0;
  host.parallel(2, 2, [&](size_t, size_t) {
    // Whichever comes first counts, and never waits. So the tasks may also run one after the other.
    if (__atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED) == 0) {
      const auto loop =
          targets.type() == Type::kI64 ? list_run_ends<int64_t> : list_run_ends<int32_t>;
      uint32_t* ends = list;
      for (size_t at = 0, done = step; done == step && at < count; at += done) {
        done = loop(targets.address(at), min(step, count - at), lengths_, targets.cells,
                    targets.last_kept(), ends);
        __atomic_store_n(&counted, (at + done) * 2 + (done < step || at + done == count),
                         __ATOMIC_RELEASE);
      }
      return;
    }
    for (const uint32_t* ends = list;;) {
      const size_t news = __atomic_load_n(&counted, __ATOMIC_ACQUIRE);  // Odd once it has stopped.
      const size_t ready = min(step, news / 2 - added);
      if (ready == 0 && news % 2) return;
      if (ready == 0) continue;
      const Direct direct = {totals_,
                             targets.address(added),
                             source + added * source_stride,
                             ready,
                             0,
                             targets.cells,
                             nullptr,
                             &runs,
                             nullptr,
                             ends,
                             targets.last_kept()};
      const size_t done = direct_(direct);
      added += done;
      if (done < ready) return;
      while (*ends++ != kNoMoreEnds) {
      }
    }
  });
  return added;
}

}  // namespace strew
