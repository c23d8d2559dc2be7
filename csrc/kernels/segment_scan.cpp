// Running results within segments. See ScanPlan in src/strew/_base/order_plans.py.
//
// Each cell's values pass through one thread in order, so the bits do not depend on the division.
#include "kernels.h"
#include "scan_loops.h"
#include "tiles.h"

namespace strew {
namespace {

class Job {
 public:
  Job(Host& host, Arguments& arguments) : host_(host), segments_(host.loops, arguments) {
    width_ = all_.stride = arguments.size();
    const Reduce reduce = arguments.next<Reduce>();
    const Type type = arguments.next<Type>();
    const bool times = arguments.next<bool>();
    all_.exclusive = arguments.next<bool>();
    all_.reverse = arguments.next<bool>();
    all_.skip_nan = arguments.next<bool>() && (times || type >= Type::kF16);
    all_.nothing = arguments.constant();
    all_.values = arguments.array();
    all_.masked = arguments.array();
    all_.out = arguments.array<Byte>();
    scanner_ = choose_scanner(reduce, type, times);
    in_bytes_ = size_of(type);
    out_bytes_ = reduce == Reduce::kCount ? 8 : in_bytes_;
  }

  Status run() {
    if (!scanner_.scan) return {Problem::kUnknownReduction};
    if (segments_.count == 0 || width_ == 0) return segments_.check(host_);
    const uint64_t bytes = uint64_t{segments_.count} * (width_ * (in_bytes_ + out_bytes_) + 8);
    const size_t workers = host_.workers(bytes), unit = max<size_t>(segments_.unit(), 1);
    const uint64_t table = uint64_t{segments_.cells} * width_ * scanner_.state_bytes;
    Outcome outcome = Outcome::kStray;
    if ((workers > 1 || table > host_.threshold(kNearBytes)) && segments_.count >= 64 &&
        segments_.cells > unit && looks_ordered(segments_, unit)) {
      outcome = by_tiles(workers, unit, bytes);
    }
    if (outcome == Outcome::kStray) outcome = by_columns(workers);
    if (host_.shortage().failed()) return host_.shortage();
    return outcome == Outcome::kDone ? Status{} : segments_.failure(host_);
  }

 private:
  // The rows [begin, end), whose ids should lie in [low, high), and some of their columns.
  struct Part {
    size_t begin, end;
    Id low, high;
    size_t column, columns;
  };

  bool reserve_states(size_t tables, size_t cells, size_t columns) {
    const uint64_t lines = uint64_t{cells} * columns * scanner_.state_bytes / kCacheLine + 2;
    states_ = host_.scratch<Byte>(tables * lines, kCacheLine);
    table_bytes_ = size_t(lines * kCacheLine);
    return states_ != nullptr;
  }

  Outcome by_tiles(size_t workers, size_t unit, uint64_t bytes) {
    const size_t fitting = host_.threshold(kTileBytes) / width_ / scanner_.state_bytes;
    const size_t tile = max<size_t>(1, fitting / unit) * unit;
    if (!reserve_states(workers, tile, width_)) return Outcome::kBadIndex;
    return in_tiles(host_, segments_, unit, tile, bytes, workers,
                    [&](size_t begin, size_t end, Id low, Id high, size_t worker) {
                      return scan({begin, end, low, high, 0, width_}, worker);
                    });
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
      verdict.note(scan({0, segments_.count, 0, segments_.cells, column, end - column}, part));
    });
    return verdict.outcome();
  }

  Outcome scan(const Part& part, size_t table) const {
    alignas(kCacheLine) Id ids[kBlock];
    ScanBlock block = all_;
    block.states = states_ + table * table_bytes_;
    block.ids = ids;
    block.low = part.low;
    block.rows = part.high - part.low;
    block.columns = part.columns;
    // The loop over single values is short enough to overlap its own reads of the shared cache.
    const uint64_t near = host_.threshold(width_ == 1 ? kLastCacheBytes : kNearBytes);
    block.far = uint64_t{block.rows} * part.columns * scanner_.state_bytes > near;
    scanner_.start(block.states, block.rows * part.columns, all_.nothing);
    for (size_t done = 0; done < part.end - part.begin; done += kBlock) {
      block.count = min(kBlock, part.end - part.begin - done);
      const size_t row = all_.reverse ? part.end - done - block.count : part.begin + done;
      if (segments_.decode(row, block.count, ids) == Decoded::kBadIndex) return Outcome::kBadIndex;
      if (block.rows < segments_.cells && strays(ids, block.count, part)) return Outcome::kStray;
      const size_t element = row * width_ + part.column;
      block.values = all_.values + element * in_bytes_;
      block.masked = all_.masked ? all_.masked + element : nullptr;
      block.out = all_.out + element * out_bytes_;
      const size_t next = all_.reverse ? row - min(row, kBlock) : row + block.count;
      block.upcoming = segments_.address(next);
      block.upcoming_step = block.upcoming ? segments_.list_bytes() : 0;
      scanner_.scan(block);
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
  Scanner scanner_;
  size_t width_, in_bytes_, out_bytes_, table_bytes_ = 0;
  Byte* states_ = nullptr;
};

}  // namespace

Status segment_scan(Host& host, Arguments& arguments) { return Job(host, arguments).run(); }

}  // namespace strew
