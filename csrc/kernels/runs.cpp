#include "runs.h"

#include "host.h"

namespace strew {
namespace {

// Adding to -0.0 changes no number, not even a zero.
template <class T>
void move_out(Byte* to, Byte* totals, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(T)) {
    store(to + at, load<T>(totals + at));
    store(totals + at, T(-0.0));
  }
}

}  // namespace

void RunLog::append(RunLog more) {
  if (!more.first) return;
  (last ? last->next : first) = more.first;
  last = more.last;
  length += more.length;
}

// Each full run is logged, and so is the last of a long cell. The logs of logs add little, and
// batches leave up to a quarter as much unused.
void RunStore::reserve(Host& host, size_t terms, size_t cell_bytes) {
  record_bytes_ = sizeof(RunTotal) + divide_up(cell_bytes, sizeof(RunTotal)) * sizeof(RunTotal);
  capacity_ = terms / 48 + 16;
  records_ = host.scratch<Byte>(capacity_, record_bytes_);
}

Byte* RunStore::take(size_t count) {
  const size_t place = __atomic_fetch_add(&taken_, count, __ATOMIC_RELAXED);
  return place + count <= capacity_ ? records_ + place * record_bytes_ : nullptr;
}

size_t Runs::count_to_full(const Id* ids, size_t count) {
  if (filled_[0] == filled_[1]) return count_beside_hot(ids, count);
  Byte* const counters = lengths;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    if (__builtin_expect(++counters[ids[i]] % kRunLength == 0, 0)) return i + 1;
  }
  return count;
}

// A hot cell's count stays in a register, where each step need not wait for the last one's store.
size_t Runs::count_beside_hot(const Id* ids, size_t count) {
  const Id hot = filled_[0];
  uint16_t others[kRunLength * 2 + 1];
  size_t end = 0, listed = 0;
  count = min(count, 2 * kRunLength);
  for (const size_t left = room(hot); end < count && end - listed < left; ++end) {
    others[listed] = uint16_t(end);
    listed += ids[end] != hot;
  }
  for (size_t n = 0; n < listed; ++n) {
    if (++lengths[ids[others[n]]] % kRunLength == 0) end = others[n] + 1u, listed = n + 1;
  }
  lengths[hot] += Byte(end - listed);
  if (listed > end / 2) filled_[0] = ~hot;
  return end;
}

void Runs::log_total(Id id) {
  if (spare_count_ == 0) spare_ = store_.take(spare_count_ = min<size_t>(taken_ / 4 + 1, 64));
  if (!spare_) return;
  RunTotal* const record = reinterpret_cast<RunTotal*>(spare_);
  spare_ += store_.record_bytes(), --spare_count_, ++taken_;
  *record = {nullptr, id};
  Byte* row = record->rows();
  for (const auto [totals, bytes] : tables_) {
    if (bytes == 0) break;
    real_ == Type::kF32 ? move_out<float>(row, totals + id * bytes, bytes)
                        : move_out<double>(row, totals + id * bytes, bytes);
    row += bytes;
  }
  log.append({record, record, 1});
}

void Runs::adopt(Id id, RunLog runs) {
  lengths[id] = kRunLength;
  log.append(runs);
}

void Runs::finish() {
  const TransferLoop add = log.first ? loops_.combiner(Reduce::kSum, real_).rows : nullptr;
  while (log.first) {
    // What is left in a long cell is its last run.
    for (RunTotal* run = log.first; run; run = run->next) {
      if (lengths[run->id] < kRunLength) continue;
      close(run->id);
      lengths[run->id] = 0;
    }
    RunTotal* run = log.first;
    for (log = {}; run; run = run->next) {
      const Byte* row = run->rows();
      for (const auto [totals, bytes] : tables_) {
        if (bytes == 4) {
          store(totals + run->id * 4, load<float>(totals + run->id * 4) + load<float>(row));
        } else if (bytes == 8 && real_ == Type::kF64) {
          store(totals + run->id * 8, load<double>(totals + run->id * 8) + load<double>(row));
        } else if (bytes) {
          add({totals, &run->id, row, nullptr, 1, bytes, bytes, false});
        }
        row += bytes;
      }
      note(run->id, 1);
    }
  }
}

}  // namespace strew
