// Running results within segments. See ScanPlan in src/strew/_base/order_plans.py.
//
// Each cell's values pass through one thread in order, so the bits do not depend on the division.
#include "kernels.h"
#include "scan_loops.h"
#include "scheduler.h"

namespace strew {
namespace {

class Job {
 public:
  Job(Host& host, Arguments& arguments) : host_(host), segments_(host.loops, arguments) {
    width_ = all_.stride = arguments.size();
    reduce_ = arguments.next<Reduce>();
    const Type source = arguments.next<Type>(), result = arguments.next<Type>();
    times_ = arguments.next<bool>();
    all_.exclusive = arguments.next<bool>();
    all_.reverse = arguments.next<bool>();
    all_.skip_nan = arguments.next<bool>() && (times_ || source >= Type::kF16);
    all_.decay = load<double>(arguments.words(1));
    nothing_ = arguments.constant();
    all_.dropped = arguments.constant();
    all_.values = arguments.array();
    all_.masked = arguments.array();
    all_.out = arguments.array<Byte>();
    all_.wrapped = &wrapped_;
    // Values that the result widens are cast into their place in it, and scanned there.
    type_ = reduce_ == Reduce::kCount ? source : result;
    widen_ = type_ == source ? nullptr : converter(host.loops, type_, source);
    in_bytes_ = size_of(source), out_bytes_ = size_of(result);
  }

  Status run() {
    const bool fades = all_.decay != 1;
    const Scanner scanner =
        fades ? scans::kScanner<scans::FadingSum> : choose_scanner(reduce_, type_, times_);
    if (!scanner.scan || (fades && type_ != Type::kF64)) return {Problem::kUnknownReduction};
    if (segments_.count == 0 || width_ == 0) return segments_.check(host_);
    const Status status = run(scanner);
    if (status.failed() || !wrapped_.raised()) return status;

    constexpr Byte kZero[16] = {};
    const Byte* const dropped = all_.dropped;
    all_.dropped = kZero;
    if (const Status judged = run(choose_judge(reduce_, type_, times_)); judged.failed())
      return judged;
    for (size_t i = 0; i < segments_.count * width_; ++i) {
      if (all_.out[i * out_bytes_]) return {Problem::kOverflow, int64_t(i)};
    }
    all_.dropped = dropped;
    return run(scanner);
  }

 private:
  Status run(const Scanner& scanner) {
    scanner_ = scanner;
    if (scanner.has_runs && segments_.plain() && segments_.repeat() == 1)
      short_sum_ = choose_short_sum(type_);
    const uint64_t bytes = uint64_t{segments_.count} * (width_ * (in_bytes_ + out_bytes_) + 8);
    const size_t workers = host_.workers(bytes), unit = max<size_t>(segments_.unit(), 1);
    const Scheduler scheduler(host_, segments_, width_ * scanner_.state_bytes, workers);
    Outcome outcome = Outcome::kStray;
    if (segments_.cells > unit && scheduler.suits_tiles(unit)) {
      outcome = by_tiles(scheduler, workers, unit, bytes);
    }
    if (outcome == Outcome::kStray && workers > 1) outcome = beside_counter();
    if (outcome == Outcome::kStray) outcome = by_columns(workers);
    if (host_.shortage().failed()) return host_.shortage();
    return outcome == Outcome::kDone ? Status{} : segments_.failure(host_);
  }

  // The rows [begin, end), whose ids should lie in [low, high), and some of their columns.
  struct Part {
    size_t begin, end;
    Id low, high;
    size_t column, columns;
  };

  bool reserve_states(size_t tables, size_t cells, size_t columns) {
    const uint64_t lines = uint64_t{cells} * columns * scanner_.state_bytes / kCacheLine + 2;
    const size_t levels = scanner_.has_runs ? levels_of_runs(segments_.group()) : 1;
    states_ = host_.scratch<Byte>(tables * lines, levels * kCacheLine);
    table_bytes_ = size_t(lines * kCacheLine);
    all_.level_bytes = tables * table_bytes_;
    return states_ != nullptr;
  }

  Outcome by_tiles(const Scheduler& scheduler, size_t workers, size_t unit, uint64_t bytes) {
    const size_t tile = scheduler.tile_cells(unit);
    if (!reserve_states(workers, tile, width_)) return Outcome::kBadIndex;
    return scheduler.in_tiles(
        unit, tile, bytes, [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
          const bool are_short =
              short_sum_.scan && host_.loops.fit_one_run(segments_.type(), segments_.address(begin),
                                                         end - begin, high);
          return scan(are_short ? short_sum_ : scanner_, {begin, end, low, high, 0, width_},
                      worker);
        });
  }

  // Where segments are probably short, one thread sums with a third of the state. Another counts,
  // and stops it if a segment turns out to be longer than a run.
  Outcome beside_counter() {
    const size_t count = segments_.count, cells = segments_.cells;
    if (!short_sum_.scan || width_ > 1 || count / 32 > cells) return Outcome::kStray;
    Byte* const lengths = host_.scratch<Byte>(cells);
    if (!lengths || !reserve_states(1, cells, 1)) return Outcome::kBadIndex;
    Flag is_long;
    Outcome outcome = Outcome::kStray;
    host_.parallel(2, 2, [&](size_t task, size_t) {
      if (task == 1)
        return void(outcome = scan(short_sum_, {0, count, 0, cells, 0, 1}, 0, &is_long));
      alignas(kCacheLine) Id ids[kBlock];
      __builtin_memset(lengths, 0, cells);
      for (size_t at = 0; at < count && !is_long.raised(); at += kBlock) {
        const size_t size = min(kBlock, count - at);
        if (segments_.decode(at, size, ids) == Decoded::kBadIndex) return;
        size_t seen = 0;
        for (size_t i = 0; i < size; ++i) seen |= ids[i] < cells ? ++lengths[ids[i]] : 0;
        if (seen >= kRunLength) is_long.raise();
      }
    });
    return is_long.raised() ? Outcome::kStray : outcome;
  }

  // Threads would fight over the output's cache lines unless each had several of every row.
  Outcome by_columns(size_t workers) {
    const size_t most = width_ * out_bytes_ / host_.threshold(4 * kCacheLine);
    const size_t parts = max<size_t>(1, min(min(workers, width_), most));
    if (!reserve_states(parts, segments_.cells, divide_up(width_, parts)))
      return Outcome::kBadIndex;
    Verdict verdict;
    host_.parallel(parts, parts, [&](size_t part, size_t) {
      const size_t column = share(width_, part, parts), end = share(width_, part + 1, parts);
      verdict.note(
          scan(scanner_, {0, segments_.count, 0, segments_.cells, column, end - column}, part));
    });
    return verdict.outcome();
  }

  Outcome scan(const Scanner& scanner, const Part& part, size_t table,
               const Flag* stop = nullptr) const {
    alignas(kCacheLine) Id ids[kBlock];
    ScanBlock block = all_;
    block.states = states_ + table * table_bytes_;
    block.ids = ids;
    block.low = part.low;
    block.rows = part.high - part.low;
    block.columns = part.columns;
    // The loop over single values is short enough to overlap its own reads of the shared cache.
    const uint64_t near = host_.threshold(width_ == 1 ? kLastCacheBytes : kNearBytes);
    block.far = uint64_t{block.rows} * part.columns * scanner.state_bytes > near;
    scanner.start(block.states, block.rows * part.columns, nothing_);
    for (size_t done = 0; done < part.end - part.begin; done += kBlock) {
      block.count = min(kBlock, part.end - part.begin - done);
      const size_t row = all_.reverse ? part.end - done - block.count : part.begin + done;
      if (segments_.decode(row, block.count, ids) == Decoded::kBadIndex) return Outcome::kBadIndex;
      if (block.rows < segments_.cells && strays(ids, block.count, part)) return Outcome::kStray;
      const size_t element = row * width_ + part.column;
      block.values = all_.values + element * in_bytes_;
      block.masked = all_.masked ? all_.masked + element : nullptr;
      block.out = all_.out + element * out_bytes_;
      if (widen_) {
        const size_t rows = part.columns == width_ ? 1 : block.count;
        for (size_t i = 0; i < rows; ++i) {
          widen_(block.out + i * width_ * out_bytes_, block.values + i * width_ * in_bytes_,
                 block.count / rows * part.columns);
        }
        block.values = block.out;
      }
      const size_t next = all_.reverse ? row - min(row, kBlock) : row + block.count;
      block.upcoming = segments_.address(next);
      block.upcoming_step = block.upcoming ? segments_.list_bytes() : 0;
      scanner.scan(block);
      if (stop && stop->raised()) return Outcome::kStray;
    }
    return Outcome::kDone;
  }

  bool strays(const Id* ids, size_t count, const Part& part) const {
    if (host_.loops.survey(ids, count, part.low, part.high).inside) return false;
    for (size_t i = 0; i < count; ++i) {
      if (ids[i] != kDropped && (ids[i] < part.low || ids[i] >= part.high)) return true;
    }
    return false;
  }

  Host& host_;
  const Indexing segments_;
  ScanBlock all_ = {};
  Scanner scanner_, short_sum_ = {};
  Reduce reduce_;
  Type type_;
  bool times_;
  const Byte* nothing_;
  ConvertLoop widen_;
  Flag wrapped_;
  size_t width_, in_bytes_, out_bytes_, table_bytes_ = 0;
  Byte* states_ = nullptr;
};

}  // namespace

Status segment_scan(Host& host, Arguments& arguments) { return Job(host, arguments).run(); }

}  // namespace strew
