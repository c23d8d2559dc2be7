// Dividing a scatter into parts. Wherever order matters, each cell belongs to one part, which
// combines its updates in input order, so the result does not depend on the division.
#include "../kernels.h"
#include "job.h"

namespace strew {
namespace {

Outcome by_tiles(ScatterJob& job, size_t workers, size_t unit) {
  if (unit == 1) job.sum_long_segments(workers);
  const size_t tile =
      max<size_t>(1, job.host.threshold(kTileBytes) / job.row_bytes() / unit) * unit;
  return in_tiles(job.host, job.targets, unit, tile, job.table_bytes() + job.update_bytes(),
                  workers, [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
                    return job.run_in_cache({begin, end, low, high, true}, worker, workers, tile);
                  });
}

// Some of the ids, in ascending order.
struct Sample {
  static constexpr size_t kMost = 255;
  Id ids[kMost];
  size_t count = 0;

  explicit Sample(const ScatterJob& job) {
    const Indexing& targets = job.targets;
    // Where filling the cells is most of the work, the ids have no say in how it is shared.
    for (size_t i = 0; job.update_bytes() * 8 > job.table_bytes() && i < kMost; ++i) {
      const size_t position = share(targets.count, i, kMost);
      const Id id = position < targets.count ? targets.probe(position) : kDropped;
      if (id != kDropped) ids[count++] = id;
    }
    sort(ids, count);
  }

  // Whether some id comes up again more than this many times.
  bool repeats(size_t most) const {
    for (size_t i = most + 1; i < count; ++i) {
      if (ids[i] == ids[i - most - 1]) return true;
    }
    return false;
  }
};

// For narrow rows in a large table: each update is read once and copied to its bucket, which is
// quicker than missing the cache for it. Then each bucket's cells are filled and updated together.
Outcome by_buckets(const ScatterJob& job, size_t workers, Buckets& buckets) {
  if (!buckets.deal()) return Outcome::kBadIndex;
  job.host.parallel(buckets.count(), workers, [&](size_t bucket, size_t worker) {
    const Part part = {
        0, 0, buckets.low(bucket), buckets.low(bucket + 1), false, buckets.pile(bucket)};
    job.run_in_cache(part, worker, workers, buckets.low(1));
  });
  return Outcome::kDone;
}

// For any ids: each thread reads all the indices, but only the values that land in its own cells.
Outcome by_owners(const ScatterJob& job, size_t workers, const Sample& drawn) {
  const Indexing& targets = job.targets;
  // Cut at the quantiles of the sample, so that skewed ids are shared evenly too.
  const Id* const sample = drawn.ids;
  const size_t found = drawn.count;
  const auto cut = [&](size_t task) -> Id {
    if (task == 0 || task == workers || found < workers) return share(targets.cells, task, workers);
    const Id id = sample[share(found, task, workers)];
    // A hot cell goes to whichever side leaves the shares closer to even.
    size_t below = 0, through = 0;
    for (size_t i = 0; i < found; ++i) {
      below += sample[i] < id;
      through += sample[i] <= id;
    }
    return below + through < 2 * share(found, task, workers) ? id + 1 : id;
  };

  Verdict verdict;
  job.host.parallel(workers, workers, [&](size_t task, size_t worker) {
    const Part part = {0, targets.count, cut(task), cut(task + 1), false};
    if (part.low < part.high) verdict.note(job.run(part, worker));
  });
  return verdict.outcome();
}

// Whether the ids drift through the table, as those of a mesh's elements do.
bool drifts(const ScatterJob& job) {
  const Indexing& targets = job.targets;
  constexpr size_t kSamples = 16, kLater = 100;
  const size_t reach = job.host.threshold(kNearBytes) / 2 / job.row_bytes();
  size_t close = 0;
  Id before = kDropped;
  for (size_t i = 0; targets.count > kSamples * kLater && i < kSamples; ++i) {
    const size_t at = share(targets.count - kLater, i, kSamples);
    const Id id = targets.probe(at), later = targets.probe(at + kLater);
    close += id != before && max(id, later) - min(id, later) <= reach;
    before = id;
  }
  return close >= kSamples - 2;
}

Outcome schedule_unordered(const ScatterJob& job, size_t workers) {
  const Indexing& targets = job.targets;
  const uint64_t near = job.host.threshold(kNearBytes), table = job.table_bytes();
  const bool in_cache = table <= 2 * near;
  const bool may_share =
      workers > 1 && job.commutes() && targets.count / 4 / workers > targets.cells;
  if (may_share && in_cache) return job.run_in_shares(workers);
  // Within the shared cache, a direct loop is a quarter of the work of dealing, and beats sifting.
  const bool suffices = workers <= 4 && table <= job.host.threshold(kLastCacheBytes);
  if (!in_cache && job.has_direct_loop() && (suffices || drifts(job))) {
    return job.run({0, targets.count, 0, targets.cells, true, {}, true, workers > 1}, 0);
  }
  // Dealing pays from a table of 8 MB on one thread, and sooner on more, which would all sift.
  const bool may_deal = !in_cache && table * workers > 16 * near && targets.count > table / 64 &&
                        job.row_bytes() <= Buckets::kWidestRow && job.self_contained() &&
                        !job.in_place();
  // Narrow rows in a table that fits in cache cost no more to combine than to sift.
  const bool alone = workers == 1 || (in_cache && job.row_bytes() < 32);
  const Part whole = {0, targets.count, 0, targets.cells, true, {}, false, workers > 1};
  if (alone && !may_deal) return job.run(whole, 0);

  const Sample sample(job);
  if (may_share && sample.repeats(sample.count * 4 / 3 / workers))
    return job.run_in_shares(workers);
  // A cell that gets most of the updates is in cache anyway.
  if (may_deal && !sample.repeats(sample.count / 2)) {
    Buckets buckets(job.host, targets, job.source, job.source_stride, job.row_bytes(), workers);
    if (buckets.ready()) return by_buckets(job, workers, buckets);
  }
  return alone ? job.run(whole, 0) : by_owners(job, workers, sample);
}

Outcome schedule(ScatterJob& job, size_t workers) {
  const Indexing& targets = job.targets;
  // A failed attempt at tiles starts again, which work in place cannot do.
  if ((workers > 1 || job.table_bytes() > job.host.threshold(kNearBytes)) && targets.count >= 64 &&
      !job.in_place()) {
    // Sorted coordinates often ascend on the first axis only, so prefer tiles of whole rows.
    const size_t row = targets.unit();
    const bool fine = uint64_t{row} * job.row_bytes() > job.host.threshold(kTileBytes) &&
                      looks_ordered(targets, 1);
    if (fine ||
        ((row < targets.cells || (row == 1 && job.has_runs())) && looks_ordered(targets, row))) {
      const Outcome outcome = by_tiles(job, workers, fine ? 1 : row);
      if (outcome != Outcome::kStray) return outcome;
      job.restart();
    }
  }
  return schedule_unordered(job, workers);
}

}  // namespace

Status scatter(Host& host, Arguments& arguments) {
  RunStore store;
  Flag wrapped;
  ScatterJob job(host, arguments, store, wrapped);
  if (job.reduce > Reduce::kSqrtN) return {Problem::kUnknownReduction};
  const uint64_t cell_bytes = job.in_place() ? 0 : job.table_bytes();
  const size_t workers = host.workers(job.targets.bytes() + job.update_bytes() + cell_bytes);
  const Status status = job.prepare(workers);
  if (status.failed() || job.table_bytes() == 0) return status;
  // The loops notice a plain integer sum that wraps, which in place can then be taken back.
  const bool may_overflow =
      is_integer(job.total_type) && (job.reduce == Reduce::kSum || job.reduce == Reduce::kProd);
  const bool is_watched =
      job.reduce == Reduce::kSum && !job.weights && (job.include_self || !job.in_place());
  if (may_overflow && !is_watched) {
    if (const Status checked = job.find_overflow(false); checked.failed()) return checked;
  }
  if (schedule(job, workers) != Outcome::kDone) return job.failure();
  return is_watched && wrapped.raised() ? job.find_overflow(job.in_place()) : Status{};
}

}  // namespace strew
