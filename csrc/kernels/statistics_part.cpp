// One thread's part of some statistics: start its states, fold its entries in, and write results.
#include "kernels.h"
#include "statistics.h"

namespace strew {

Outcome StatisticsJob::run_part(const Part& part) const {
  // With far more segments than entries, most parts have no entry, and need no states.
  bool empty = part.begin == part.end;
  if (!part.exclusive && part.end <= kBlock && !empty) {
    Id ids[kBlock], positions[kBlock];
    if (segments_.decode(0, part.end, ids) == Decoded::kBadIndex) return Outcome::kBadIndex;
    empty = loops_.select(ids, part.end, part.low, part.high, positions) == 0;
  }
  if (!empty) {
    start(part);
    if (const Outcome outcome = fold(part, false); outcome != Outcome::kDone) return outcome;
    Part again = part;
    again.chosen = 0;
    for (size_t n = 0; n < count_; ++n) {
      const Statistic& s = statistics_[n];
      const bool repeats =
          folds(part, n) && s.folder.restart &&
          s.folder.restart(states_of(part, s), part.high - part.low, part.slab.width);
      again.chosen |= uint32_t{repeats} << n;
    }
    if (again.chosen) {
      if (const Outcome outcome = fold(again, true); outcome != Outcome::kDone) return outcome;
    }
  }
  finish(part, empty);
  return Outcome::kDone;
}

void StatisticsJob::start(const Part& part) const {
  const Byte zero = 0;
  loops_.fill(part.states, (part.high - part.low) * padded_width(part.slab.width) * state_bytes_,
              &zero, 1);
}

Outcome StatisticsJob::fold(const Part& part, bool again) const {
  alignas(kCacheLine) Id ids[kBlock], positions[kBlock];
  const size_t width = part.slab.width;
  Folding block = {};
  block.ids = ids;
  block.low = part.low;
  block.width = width;
  block.weight_for_each_value = weight_for_each_value_;
  block.far = uint64_t{part.high - part.low} * width * state_bytes_ > host_.threshold(kNearBytes);
  size_t next_try = folds_directly(part) ? part.begin : part.end;
  for (size_t first = part.begin; first < part.end; first += kBlock) {
    if (first >= next_try) {
      if ((first = fold_directly(part, first, again, block.far)) == part.end) break;
      next_try = first + 16 * kBlock;  // What has stopped it once is likely to do so again.
    }
    const size_t length = min(kBlock, part.end - first);
    if (segments_.decode(first, length, ids) == Decoded::kBadIndex) return Outcome::kBadIndex;
    const Survey survey =
        part.exclusive ? loops_.survey(ids, length, part.low, part.high) : Survey{};
    block.first = first;
    block.count = length;
    block.positions = nullptr;
    block.repeats = (length - survey.repeats) * 24 <= length;
    if (!survey.inside) {
      size_t dropped = 0;
      for (size_t i = 0; part.exclusive && i < length; ++i) dropped += ids[i] == kDropped;
      block.count = loops_.select(ids, length, part.low, part.high, positions);
      if (part.exclusive && block.count + dropped != length) return Outcome::kStray;
      block.positions = positions;
    }
    block.upcoming = segments_.address(first + length);
    block.upcoming_step = segments_.list_bytes();
    if (block.count) fold_block(part, block, again);
  }
  for (size_t n = 0; n < count_ && part.end - part.begin >= kRunLength; ++n) {
    const Statistic& s = statistics_[n];
    if (!folds(part, n) || !s.folder.collect) continue;
    s.folder.collect(s.rule, states_of(part, s), part.high - part.low, width);
  }
  return Outcome::kDone;
}

// Single values at plain indices need no ids made first, nor more than one cast.
bool StatisticsJob::folds_directly(const Part& part) const {
  const Type index = segments_.type();
  bool direct = part.exclusive && width_ == 1 && !across_outer_ && !masked_ && segments_.plain() &&
                (index == Type::kI32 || index == Type::kI64);
  for (size_t n = 0; n < count_; ++n) {
    const Statistic& s = statistics_[n];
    const bool one_cast = cast_type_ == source_type_ || cast_type_ == s.compute;
    direct &= !folds(part, n) || (s.folder.direct && one_cast);
  }
  return direct;
}

// Returns the entry at which it stopped: the part's end, or one that takes the general way.
size_t StatisticsJob::fold_directly(const Part& part, size_t first, bool again, bool far) const {
  constexpr size_t kStep = 2048;
  alignas(kCacheLine) Byte cast[kStep * 8], cast_weights[kStep * 8];
  const size_t item = size_of(source_type_);
  while (first < part.end) {
    const size_t length = min(kStep, part.end - first);
    const Byte* const indices = segments_.data() + first * segments_.list_bytes();
    const size_t element = part.slab.outer * segments_.count + first;
    const Byte* const values = source_ + element * item;
    size_t done = length;
    Type held = source_type_, held_weights = weight_type_;
    for (size_t n = 0; n < count_ && done > 0; ++n) {
      if (!folds(part, n)) continue;
      const Statistic& s = statistics_[n];
      if (s.compute != source_type_ && s.compute != held) {
        converter(loops_, held = s.compute, source_type_)(cast, values, done);
      }
      const Byte* const source = s.compute == source_type_ ? values : cast;
      Direct direct = {states_of(part, s), indices, source, done, part.low, part.high};
      if (weights_) {
        const Type wanted = s.compute <= Type::kU64 ? Type::kI64 : Type::kF64;
        const Byte* const given =
            weights_ + (weight_for_each_value_ ? element : first) * size_of(weight_type_);
        if (wanted != weight_type_ && wanted != held_weights) {
          converter(loops_, held_weights = wanted, weight_type_)(cast_weights, given, done);
        }
        direct.weights = wanted == weight_type_ ? given : cast_weights;
      }
      FoldRule rule = s.rule;
      rule.again = again;
      done = s.folder.direct(rule, direct, segments_.type(), first, far);
    }
    first += done;
    if (done < length) break;
  }
  return first;
}

// The block's rows of an array that has the data's shape, end to end. They are copied if need be.
const Byte* StatisticsJob::stage(const Part& part, const Folding& block, const Byte* array,
                                 size_t item, Byte* buffer) const {
  const size_t stride = width_ * item, row = block.width * item, slice = segments_.count * stride;
  const Byte* const first =
      array + part.slab.outer * slice + block.first * stride + part.slab.column * item;
  if (across_outer_) {
    if (block.width == kInterleaved && !block.positions && item <= 8) {
      loops_.interleave(buffer, first, slice, block.count, item);
      return buffer;
    }
    for (size_t outer = 0; outer < block.width; ++outer) {
      for (size_t i = 0; i < block.count; ++i) {
        const size_t position = block.positions ? block.positions[i] : i;
        copy_item(buffer + i * row + outer * item, first + outer * slice + position * item, item);
      }
    }
  } else if (block.positions) {
    Transfer transfer = {buffer,      nullptr, first,  block.positions,
                         block.count, row,     stride, row >= kCacheLine};
    loops_.move(transfer);
  } else if (row == stride) {
    return first;
  } else {
    for (size_t i = 0; i < block.count; ++i) loops_.copy(buffer + i * row, first + i * stride, row);
  }
  return buffer;
}

void StatisticsJob::fold_block(const Part& part, Folding block, bool again) const {
  alignas(kCacheLine) Byte raw[kStageBytes], cast[kStageBytes], computed[kStageBytes],
      weights[kStageBytes], masked[kStageBytes / 8];
  const size_t item = size_of(source_type_), width = block.width;
  const size_t widest = is_complex(source_type_) || is_complex(cast_type_) ? 16 : 8;
  const bool in_place = !across_outer_ && !block.positions && source_type_ == cast_type_;
  const bool as_it_is =
      in_place && count_ == 1 && statistics_[0].compute == cast_type_ && !masked_ && !weights_;
  const size_t step = as_it_is ? kBlock : kStageBytes / widest / width;

  for (size_t left = block.count; left > 0; left -= block.count) {
    block.count = min(step, left);
    const size_t elements = block.count * width;
    if (masked_) block.masked = stage(part, block, masked_, 1, masked);
    const Byte* values = nullptr;  // Of the cast type, end to end. They are made when first needed.
    const Byte* given_weights = nullptr;
    Type held = cast_type_, held_weights = weight_type_;
    for (size_t n = 0; n < count_; ++n) {
      if (!folds(part, n)) continue;
      const Statistic& s = statistics_[n];
      if (weights_) {
        const size_t size = size_of(weight_type_);
        const Type wanted = s.compute <= Type::kU64 ? Type::kI64 : Type::kF64;
        if (!given_weights || held_weights != wanted) {
          // `computed` is free to borrow, if it is then made again.
          given_weights = weights_ + block.first * size;
          if (weight_for_each_value_) {
            given_weights = stage(part, block, weights_, size, computed);
          } else if (block.positions) {
            loops_.move({computed, nullptr, given_weights, block.positions, block.count, size, size,
                         false});
            given_weights = computed;
          }
          held = cast_type_, held_weights = wanted;
          block.weights = given_weights;
          if (weight_type_ != wanted || given_weights == computed) {
            converter(loops_, wanted, weight_type_)(
                weights, given_weights, weight_for_each_value_ ? elements : block.count);
            block.weights = weights;
          }
        }
      }
      if (in_place && s.compute == cast_type_) {
        block.stride = width_ * item;
        block.values = source_ + (part.slab.outer * segments_.count + block.first) * block.stride +
                       part.slab.column * item;
        block.lookahead = width == width_ ? kStreamAhead : block.stride;
      } else {
        if (!values) {
          values = stage(part, block, source_, item, raw);
          if (source_type_ != cast_type_) {
            converter(loops_, cast_type_, source_type_)(cast, values, elements);
            values = cast;
          }
        }
        if (s.compute != cast_type_ && s.compute != held) {
          converter(loops_, held = s.compute, cast_type_)(computed, values, elements);
        }
        block.values = s.compute == cast_type_ ? values : computed;
        block.stride = width * size_of(s.compute);
        block.lookahead = 0;
      }
      FoldRule rule = s.rule;
      rule.again = again;
      block.states = states_of(part, s);
      s.folder.fold(rule, block);
    }
    block.ids += block.count;
    if (block.positions) {
      block.positions += block.count;
    } else {
      block.first += block.count;
    }
  }
}

// `flags` is [count, the part's width], for the segments from `low` on.
void StatisticsJob::note_overflows(const Part& part, const Statistic& statistic, Id low,
                                   size_t count, const int64_t* flags) const {
  const Slab& slab = part.slab;
  int64_t any = 0;
  for (size_t i = 0; i < count * slab.width; ++i) any |= flags[i];
  for (size_t i = 0; any && i < count * slab.width; ++i) {
    const size_t lane = i % slab.width, outer = slab.outer + (across_outer_ ? lane : 0);
    const uint64_t row = uint64_t{outer} * segments_.cells + low + i / slab.width;
    const uint64_t position = row * width_ + (across_outer_ ? 0 : slab.column + lane);
    uint64_t seen = __atomic_load_n(&statistic.first_overflow, __ATOMIC_RELAXED);
    while (flags[i] && position < seen &&
           !__atomic_compare_exchange_n(&statistic.first_overflow, &seen, position, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }
}

void StatisticsJob::finish(const Part& part, bool empty) const {
  alignas(kCacheLine) Byte wide[kStageBytes], narrow[kStageBytes];
  const size_t width = part.slab.width, cells = segments_.cells;
  for (size_t n = 0; n < count_; ++n) {
    const Statistic& s = statistics_[n];
    if (!(part.chosen >> s.owner & 1)) continue;
    const size_t item = size_of(s.out_type), stride = width_ * item, row = width * item;
    const size_t step = kStageBytes / max(size_of(s.rule.result), item) / width;
    const bool end_to_end = !across_outer_ && width == width_;
    const ConvertLoop cast =
        s.out_type == s.rule.result ? nullptr : converter(loops_, s.out_type, s.rule.result);
    for (Id low = part.low; low < part.high; low += step) {
      const size_t count = min(step, part.high - low);
      Byte* const out = s.out + (part.slab.outer * cells + low) * stride + part.slab.column * item;
      Byte* const results = end_to_end ? out : narrow;
      if (empty) {
        loops_.fill(results, count * width, s.default_value, item);
      } else {
        Byte* const states =
            states_of(part, s) + (low - part.low) * padded_width(width) * s.folder.state_bytes;
        if (is_integer(s.out_type) &&
            (s.rule.reduce == Reduce::kSum || s.rule.reduce == Reduce::kProd)) {
          FoldRule judge = s.rule;
          judge.judges = true;
          s.folder.finish(judge, states, count, width, wide);
          note_overflows(part, s, low, count, reinterpret_cast<const int64_t*>(wide));
        }
        s.folder.finish(s.rule, states, count, width, cast ? wide : results);
        if (cast) cast(results, wide, count * width);
      }
      for (size_t outer = 0; across_outer_ && outer < width; ++outer) {
        for (size_t i = 0; i < count; ++i) {
          copy_item(out + (outer * cells + i) * item, results + i * row + outer * item, item);
        }
      }
      for (size_t i = 0; !across_outer_ && !end_to_end && i < count; ++i) {
        loops_.copy(out + i * stride, results + i * row, row);
      }
    }
  }
}

}  // namespace strew
