// The scatter kernel. It tries what only a scatter can do, and leaves the rest to the scheduler.
#include "../kernels.h"
#include "job.h"

namespace strew {
namespace {

Outcome by_tiles(ScatterJob& job, const Scheduler& scheduler, size_t workers, size_t unit) {
  if (unit == 1) job.sum_long_segments(workers);
  const size_t tile = scheduler.tile_cells(unit);
  const bool streams = job.can_stream();
  return scheduler.in_tiles(unit, tile, job.table_bytes() + job.update_bytes(),
                            [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
                              Part part = {begin, end, low, high, true};
                              part.streams = streams;
                              return job.run_in_cache(part, worker, workers, tile);
                            });
}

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

Outcome run_unordered(const ScatterJob& job, Scheduler& scheduler, size_t workers) {
  const Indexing& targets = job.targets;
  const uint64_t near = job.host.threshold(kNearBytes), table = job.table_bytes();
  const bool in_cache = scheduler.fits_in_cache();
  Part whole = {0, targets.count, 0, targets.cells, true, {}, false, workers > 1};
  // Within the shared cache, a direct loop is a quarter of the work of buckets, and beats owners.
  const bool suffices = workers <= 4 && table <= job.host.threshold(kLastCacheBytes);
  if (!in_cache && job.has_direct_loop() && (suffices || drifts(job))) {
    whole.local = true;
    return job.run(whole, 0);
  }
  if (scheduler.suits_shares() && job.commutes()) {
    if (Byte* const tables = job.host.spare<Byte>(workers - 1, job.share_bytes())) {
      return job.run_in_shares(scheduler, tables);
    }
  }
  // Sorting updates into buckets pays from a table of 8 MB. With more threads it pays sooner, since
  // each would otherwise read every index. A cell that gets most of the updates is in cache anyway.
  if (!in_cache && table * workers > 16 * near && targets.count > table / 64 &&
      job.row_bytes() <= Buckets::kWidestRow && job.self_contained() && !job.in_place() &&
      !scheduler.has_hot_cell()) {
    Buckets buckets(job.host, targets, job.source, job.source_stride, job.row_bytes(), workers);
    if (buckets.ready()) return by_buckets(job, workers, buckets);
  }
  // A narrow row in a table that fits in cache costs no more to combine than its id does to read.
  if (workers == 1 || (in_cache && job.row_bytes() < 32)) return job.run(whole, 0);
  return scheduler.by_owners([&](Id low, Id high, size_t owner) {
    return job.run({0, targets.count, low, high, false}, owner);
  });
}

Outcome run(ScatterJob& job, size_t workers) {
  Scheduler scheduler(job.host, job.targets, job.row_bytes(), workers);
  // A failed attempt at tiles starts again, which work in place cannot do.
  if (job.in_place()) return run_unordered(job, scheduler, workers);
  // Sorted coordinates often ascend on the first axis only, so prefer tiles of whole rows.
  const size_t row = job.targets.unit();
  const bool fine =
      uint64_t{row} * job.row_bytes() > job.host.threshold(kTileBytes) && scheduler.suits_tiles(1);
  if (fine ||
      ((row < job.targets.cells || (row == 1 && job.has_runs())) && scheduler.suits_tiles(row))) {
    const Outcome outcome = by_tiles(job, scheduler, workers, fine ? 1 : row);
    if (outcome != Outcome::kStray) return outcome;
    job.restart();
  }
  return run_unordered(job, scheduler, workers);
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
  if (run(job, workers) != Outcome::kDone) return job.failure();
  return is_watched && wrapped.raised() ? job.find_overflow(job.in_place()) : Status{};
}

}  // namespace strew
