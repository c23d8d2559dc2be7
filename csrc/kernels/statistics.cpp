// Setting statistics up, and dividing them among threads. Wherever order matters, each output
// element belongs to one part, so the result does not depend on the division.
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

  const uint64_t table = uint64_t{segments_.cells} * slab_width_ * state_bytes_;
  Outcome outcome = Outcome::kStray;
  if ((workers > slabs_ || table > host_.threshold(kNearBytes)) && segments_.count >= 64 &&
      looks_ordered(segments_, 1)) {
    outcome = run_ordered(workers);
  }
  if (outcome == Outcome::kStray) {
    for (size_t n = 0; n < count_; ++n) statistics_[n].first_overflow = ~uint64_t{0};
    outcome = run_unordered(workers);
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

// Calls run(slab, threads, first worker). Threads take whole slabs if there are enough of them.
template <class Run>
Outcome StatisticsJob::each_slab(size_t workers, Run run) const {
  Verdict verdict;
  const bool whole = slabs_ >= workers;
  const size_t tasks = whole ? min(slabs_, Host::tasks_for(workers)) : 1;
  host_.parallel(tasks, workers, [&](size_t task, size_t worker) {
    size_t number = share(slabs_, task, tasks);
    const size_t end = share(slabs_, task + 1, tasks);
    while (number < end && verdict.note(run(slab(number++), whole ? 1 : workers, worker))) {
    }
  });
  return verdict.outcome();
}

Outcome StatisticsJob::run_ordered(size_t workers) {
  const size_t tile = max<size_t>(1, host_.threshold(kTileBytes) / slab_width_ / state_bytes_);
  if (!reserve_states(workers, tile)) return Outcome::kBadIndex;
  const uint64_t bytes = uint64_t{segments_.count} * slab_width_ * 16;
  return each_slab(workers, [&](const Slab& slab, size_t threads, size_t first) {
    return in_tiles(host_, segments_, 1, tile, bytes, threads,
                    [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
                      return run_part({slab, begin, end, low, high, true, states(first + worker)});
                    });
  });
}

Outcome StatisticsJob::run_unordered(size_t workers) {
  const size_t cells = segments_.cells, entries = segments_.count;
  const size_t row_bytes = slab_width_ * state_bytes_;
  const size_t threads = slabs_ >= workers ? 1 : workers;
  bool merges = true, slow = false;
  for (size_t n = 0; n < count_; ++n) {
    merges &= statistics_[n].folder.merge != nullptr;
    slow |= statistics_[n].rule.reduce == Reduce::kLogSumExp;
  }
  if (threads > 1 && merges && entries / 4 / threads > cells) {
    if (!reserve_states(workers, cells)) return Outcome::kBadIndex;
    return each_slab(
        workers, [&](const Slab& slab, size_t, size_t) { return run_in_shares(slab, workers); });
  }

  // Each range of segments reads all the ids. With far more segments than entries that is cheap,
  // and keeps the states few. For threads, it pays only where the ids are the lesser work.
  const uint64_t table = uint64_t{cells} * row_bytes;
  const bool far = table > 2 * host_.threshold(kNearBytes);
  const bool misses = slab_width_ > 1 ? far : table > host_.threshold(kLastCacheBytes);
  const bool by_ranges = threads > 1 && (misses || slow || slab_width_ >= 4);
  size_t ranges = by_ranges ? min(threads, cells) : 1;
  if (far) {
    ranges =
        max(ranges, divide_up(cells, max(entries, host_.threshold(kTileBytes) / row_bytes + 1)));
  }
  // Otherwise threads can still take a statistic each.
  const size_t roles = ranges == 1 ? min(threads, owners_) : 1;
  if (!reserve_states(slabs_ >= workers ? workers : min(workers, ranges * roles),
                      divide_up(cells, ranges))) {
    return Outcome::kBadIndex;
  }
  return each_slab(workers, [&](const Slab& slab, size_t own_threads, size_t first) {
    Verdict verdict;
    host_.parallel(ranges * roles, own_threads, [&](size_t task, size_t worker) {
      const size_t range = roles > 1 ? 0 : task;
      Part part = {slab,
                   0,
                   entries,
                   share(cells, range, ranges),
                   share(cells, range + 1, ranges),
                   ranges == 1,
                   states(first + worker)};
      for (size_t n = 0, turn = 0; roles > 1 && n < count_; ++n) {
        if (statistics_[n].owner == n && turn++ % roles != task) part.chosen ^= 1u << n;
      }
      if (verdict.outcome() == Outcome::kDone) verdict.note(run_part(part));
    });
    return verdict.outcome();
  });
}

// Order cannot matter, so each thread folds a share of the entries into states of its own.
Outcome StatisticsJob::run_in_shares(const Slab& slab, size_t workers) const {
  const size_t entries = segments_.count, tasks = Host::tasks_for(workers);
  const auto part = [&](size_t begin, size_t end, size_t worker) {
    return Part{slab, begin, end, 0, segments_.cells, true, states(worker)};
  };
  bool started[Host::kMostWorkers] = {true};
  start(part(0, 0, 0));
  Verdict verdict;
  host_.parallel(tasks, workers, [&](size_t task, size_t worker) {
    const Part own = part(share(entries, task, tasks), share(entries, task + 1, tasks), worker);
    if (!started[worker]) start(own);
    started[worker] = true;
    verdict.note(fold(own, false));
  });
  const Part whole = part(0, entries, 0);
  for (size_t worker = 1; worker < workers; ++worker) {
    for (size_t n = 0; started[worker] && n < count_; ++n) {
      const Statistic& s = statistics_[n];
      if (!folds(whole, n)) continue;
      s.folder.merge(states_of(whole, s), states_of(part(0, 0, worker), s), whole.high, slab.width);
    }
  }
  if (verdict.outcome() == Outcome::kDone) finish(whole, false);
  return verdict.outcome();
}

Status segment_statistic(Host& host, Arguments& arguments) {
  return StatisticsJob(host, arguments).run();
}

}  // namespace strew
