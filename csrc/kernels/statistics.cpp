// Setting statistics up, and cutting their data into slabs, each of which the scheduler divides.
#include "statistics.h"

#include "kernels.h"
#include "numbers.h"

namespace strew {

StatisticsJob::StatisticsJob(Host& host, Arguments& arguments)
    : host_(host), loops_(host.loops), all_(loops_, arguments), segments_(all_.once()) {
  width_ = arguments.size();
  source_type_ = arguments.next<Type>();
  cast_type_ = arguments.next<Type>();
  skip_nan_ = arguments.next<bool>();
  times_ = arguments.next<bool>();
  ddof_ = load<double>(arguments.words(1));
  source_ = arguments.array();
  masked_ = arguments.array();
  weights_ = arguments.array();
  weight_type_ = arguments.next<Type>();
  weight_for_each_value_ = arguments.next<bool>();
  keep_out_on_error_ = arguments.next<bool>();
  count_ = min(arguments.size(), kMostStatistics);

  for (size_t n = 0; n < count_; ++n) {
    Statistic& own = statistics_[n];
    read_statistic(arguments, own);
    own.folder = loops_.folder(own.rule, own.compute);
    // A sum, a mean and a count can have one state, and so can a variance and its root.
    const auto shares = [&](const Statistic& other) {
      const bool alike = !own.rule.is_extreme() && own.rule.reduce != Reduce::kProd &&
                         own.rule.reduce != Reduce::kFirst && own.rule.reduce != Reduce::kLast;
      return alike && other.folder.fold == own.folder.fold && other.compute == own.compute;
    };
    for (own.owner = 0; own.owner < n && !shares(statistics_[own.owner]);) ++own.owner;
    own.offset = own.owner == n ? state_bytes_ : statistics_[own.owner].offset;
    if (own.owner == n) ++owners_, state_bytes_ += own.folder.state_bytes;
  }
}

void StatisticsJob::read_statistic(Arguments& arguments, Statistic& statistic) const {
  FoldRule& rule = statistic.rule = {};
  const Reduce reduce = rule.reduce = arguments.next<Reduce>();
  const Type compute = statistic.compute = arguments.next<Type>();
  statistic.out_type = arguments.next<Type>();
  statistic.default_value = arguments.constant();
  statistic.out = arguments.array<Byte>();

  const bool integers = compute <= Type::kU64;
  rule.result = integers || reduce == Reduce::kCount || rule.is_position() ? Type::kI64
                : reduce == Reduce::kVar || reduce == Reduce::kStd         ? Type::kF64
                                                                           : widest_type(compute);
  rule.skips = skip_nan_ && (times_ || !integers);
  rule.times = times_;
  rule.weighted = weights_ != nullptr;
  rule.huge = segments_.count > host_.threshold(INT32_MAX);
  rule.all_count = !rule.skips && !masked_ && !weights_;
  rule.crowded = segments_.count / 32 > segments_.cells;
  rule.flip = reduce == Reduce::kMin || reduce == Reduce::kArgMin ? -1 : 0;
  // NaT must get the highest key, as NaN does.
  rule.bias = compute == Type::kU64 ? INT64_MIN : times_ && !rule.flip ? -1 : 0;
  rule.zero = rule.is_position() ? 0.0 : -0.0;  // For a position, -0 ties with 0.
  rule.ddof = ddof_;
  rule.is_signed = compute == Type::kI64;
  rule.out_type = statistic.out_type;
  statistic.first_overflow = ~uint64_t{0};
  converter(loops_, rule.result, statistic.out_type)(rule.default_value, statistic.default_value,
                                                     1);
}

Status StatisticsJob::run() {
  for (size_t n = 0; n < count_; ++n) {
    if (!statistics_[n].folder.fold) return {Problem::kUnknownReduction};
  }
  const bool empty = all_.cells == 0 || width_ == 0 || count_ == 0;
  if (empty || keep_out_on_error_) {
    if (const Status status = all_.check(host_); status.failed() || empty) return status;
  }
  const size_t outer = all_.repeat(), item = size_of(source_type_);
  const size_t workers =
      host_.workers(uint64_t{all_.count} * (width_ * item + 8) + uint64_t{all_.cells} * width_ * 8);
  across_outer_ = width_ == 1 && outer >= kInterleaved;
  if (across_outer_) {
    slab_width_ = kInterleaved;
    slabs_ = divide_up(outer, kInterleaved);
  } else {
    // As many columns as have their states in cache, but enough to read rows as streams.
    const size_t most = kStageBytes / (is_complex(source_type_) || is_complex(cast_type_) ? 16 : 8);
    size_t pieces = 1;
    if (const size_t least = host_.threshold(256); width_ >= 2 * least) {
      const size_t fitting = max(kNearBytes / state_bytes_ / segments_.cells, uint64_t{least});
      pieces = divide_up(width_, min(most, fitting));
      pieces = divide_up(pieces * outer, workers) * workers / outer;
    }
    slab_width_ = min(divide_up(divide_up(width_, pieces), 8) * 8, width_);
    slabs_ = outer * divide_up(width_, slab_width_);
  }

  // Threads take whole slabs if there are enough of them. Otherwise they all work on each.
  const size_t slab_workers = slabs_ >= workers ? 1 : workers;
  Scheduler scheduler(host_, segments_, slab_width_ * state_bytes_, slab_workers);
  Outcome outcome = scheduler.suits_tiles(1) ? run_ordered(scheduler, workers) : Outcome::kStray;
  if (outcome == Outcome::kStray) {
    for (size_t n = 0; n < count_; ++n) statistics_[n].first_overflow = ~uint64_t{0};
    outcome = run_unordered(scheduler, workers, slab_workers);
  }
  if (host_.shortage().failed()) return host_.shortage();
  if (outcome != Outcome::kDone) return all_.failure(host_);
  for (size_t n = 0; n < count_; ++n) {
    const int64_t position = int64_t(statistics_[n].first_overflow);
    if (position >= 0) return {Problem::kOverflow, position, int64_t(n)};
  }
  return {};
}

StatisticsJob::Slab StatisticsJob::slab(size_t number) const {
  if (across_outer_) {
    return {number * kInterleaved, 0, min(kInterleaved, all_.repeat() - number * kInterleaved)};
  }
  if (slab_width_ == width_) return {number, 0, width_};
  const size_t each = divide_up(width_, slab_width_), column = number % each * slab_width_;
  return {number / each, column, min(slab_width_, width_ - column)};
}

bool StatisticsJob::reserve_states(size_t workers, size_t segments) {
  const uint64_t bytes = uint64_t{segments} * padded_width(slab_width_) * state_bytes_;
  const uint64_t lines = bytes / kCacheLine + 2;
  worker_bytes_ = size_t(lines * kCacheLine);
  bool has_runs = false;
  for (size_t n = 0; n < count_; ++n) {
    has_runs |= statistics_[n].folder.collect != nullptr;
    statistics_[n].rule.level_bytes = workers * worker_bytes_;
  }
  states_ = host_.scratch<Byte>(workers * lines,
                                kCacheLine * (has_runs ? levels_of_runs(segments_.count) : 1));
  return states_ != nullptr;
}

// Calls run(slab, worker). The worker is 0 if all threads are to work on each slab.
template <class Run>
Outcome StatisticsJob::each_slab(size_t workers, Run run) const {
  Verdict verdict;
  const size_t tasks = slabs_ >= workers ? min(slabs_, Host::tasks_for(workers)) : 1;
  host_.parallel(tasks, workers, [&](size_t task, size_t worker) {
    size_t number = share(slabs_, task, tasks);
    const size_t end = share(slabs_, task + 1, tasks);
    while (number < end && verdict.note(run(slab(number++), worker))) {
    }
  });
  return verdict.outcome();
}

Outcome StatisticsJob::run_ordered(const Scheduler& scheduler, size_t workers) {
  const size_t tile = scheduler.tile_cells(1);
  if (!reserve_states(workers, tile)) return Outcome::kBadIndex;
  const uint64_t bytes = uint64_t{segments_.count} * slab_width_ * 16;
  return each_slab(workers, [&](const Slab& slab, size_t first) {
    return scheduler.in_tiles(
        1, tile, bytes, [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
          return run_part({slab, begin, end, low, high, true, states(first + worker)});
        });
  });
}

Outcome StatisticsJob::run_unordered(Scheduler& scheduler, size_t workers, size_t slab_workers) {
  const size_t cells = segments_.cells, range = max(segments_.count, scheduler.tile_cells(1));
  if (!scheduler.fits_in_cache() && cells > uint64_t{range} * slab_workers) {
    return run_in_ranges(divide_up(cells, range), workers, slab_workers);
  }
  bool merges = true, slow = false;
  for (size_t n = 0; n < count_; ++n) {
    merges &= statistics_[n].folder.merge != nullptr;
    slow |= statistics_[n].rule.reduce == Reduce::kLogSumExp;
  }
  if (merges && scheduler.suits_shares()) return run_in_shares(scheduler, workers);
  // Each owner reads all the ids, which pays only where they are the lesser work.
  const bool misses = slab_width_ > 1 ? !scheduler.fits_in_cache()
                                      : scheduler.table_bytes() > host_.threshold(kLastCacheBytes);
  const bool pays = slab_workers > 1 && segments_.cells > 1 && (misses || slow || slab_width_ >= 4);
  return pays ? run_by_owners(scheduler, workers) : run_whole(workers, slab_workers);
}

// With far more segments than entries, it is cheap for each range of segments to read all the ids,
// and that keeps the states few.
Outcome StatisticsJob::run_in_ranges(size_t ranges, size_t workers, size_t slab_workers) {
  const size_t cells = segments_.cells;
  if (!reserve_states(workers, divide_up(cells, ranges))) return Outcome::kBadIndex;
  return each_slab(workers, [&](const Slab& slab, size_t first) {
    Verdict verdict;
    host_.parallel(ranges, slab_workers, [&](size_t range, size_t worker) {
      if (verdict.outcome() != Outcome::kDone) return;
      const Id low = share(cells, range, ranges), high = share(cells, range + 1, ranges);
      verdict.note(run_part({slab, 0, segments_.count, low, high, false, states(first + worker)}));
    });
    return verdict.outcome();
  });
}

Outcome StatisticsJob::run_in_shares(const Scheduler& scheduler, size_t workers) {
  if (!reserve_states(workers, segments_.cells)) return Outcome::kBadIndex;
  return each_slab(workers, [&](const Slab& slab, size_t) {
    const auto part = [&](size_t worker, size_t begin = 0, size_t end = 0) {
      return Part{slab, begin, end, 0, segments_.cells, true, states(worker)};
    };
    const Part whole = part(0, 0, segments_.count);
    const auto merge = [&](size_t worker) {
      for (size_t n = 0; n < count_; ++n) {
        const Statistic& s = statistics_[n];
        if (!folds(whole, n)) continue;
        s.folder.merge(states_of(whole, s), states_of(part(worker), s), whole.high, slab.width);
      }
    };
    const Outcome outcome = scheduler.in_shares([&](size_t worker) { start(part(worker)); },
                                                [&](size_t begin, size_t end, size_t worker) {
                                                  return fold(part(worker, begin, end), false);
                                                },
                                                merge);
    if (outcome == Outcome::kDone) finish(whole, false);
    return outcome;
  });
}

// The owners' states lie in one table, each from a cache line of its own.
Outcome StatisticsJob::run_by_owners(Scheduler& scheduler, size_t workers) {
  const size_t row = padded_width(slab_width_) * state_bytes_;
  const size_t gaps = divide_up(2 * workers * kCacheLine, row);
  if (!reserve_states(1, segments_.cells + gaps)) return Outcome::kBadIndex;
  return each_slab(workers, [&](const Slab& slab, size_t) {
    return scheduler.by_owners([&](Id low, Id high, size_t owner) {
      Byte* const own = states_ + (low * row / kCacheLine + 2 * owner) * kCacheLine;
      return run_part({slab, 0, segments_.count, low, high, false, own});
    });
  });
}

// A slab is one part, except that threads can take a statistic each.
Outcome StatisticsJob::run_whole(size_t workers, size_t slab_workers) {
  const size_t roles = min(slab_workers, owners_);
  if (!reserve_states(slab_workers == 1 ? workers : roles, segments_.cells))
    return Outcome::kBadIndex;
  return each_slab(workers, [&](const Slab& slab, size_t first) {
    Verdict verdict;
    host_.parallel(roles, slab_workers, [&](size_t role, size_t worker) {
      Part part = {slab, 0, segments_.count, 0, segments_.cells, true, states(first + worker)};
      for (size_t n = 0, turn = 0; n < count_; ++n) {
        if (statistics_[n].owner == n && turn++ % roles != role) part.chosen ^= 1u << n;
      }
      verdict.note(run_part(part));
    });
    return verdict.outcome();
  });
}

Status segment_statistic(Host& host, Arguments& arguments) {
  return StatisticsJob(host, arguments).run();
}

}  // namespace strew
