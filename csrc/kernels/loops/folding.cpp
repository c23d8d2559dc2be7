// Loops that take rows of values into the states of folds.h. Like loops.cpp, this is built once for
// each instruction set, but with less optimisation, which would only multiply its many loops.
#include "fold_runs.h"
#include "walk.h"

namespace strew::STREW_TARGET {
namespace {

// A row of states is vectors of them for as many columns as that covers, and then single ones.
template <template <class, size_t> class Fold, class T>
struct Folds {
  using One = Fold<T, 1>;
  static constexpr size_t kMany = kIsComplex<T> || !One::kHasVectors ? 1 : kLanes;
  static constexpr size_t kBytes = sizeof(One);
  static_assert(sizeof(Fold<T, kMany>) <= kMany * kBytes);

  // Calls body(Size<lanes>, state, column) on each state of a row.
  template <class Body>
  static STREW_INLINE void each_state(Byte* row, size_t width, Body body) {
    size_t column = 0;
    for (const size_t whole = kMany > 1 ? width / 8 * 8 : 0; column < whole; column += kMany) {
      body(Size<kMany>{}, *reinterpret_cast<Fold<T, kMany>*>(row + column * kBytes), column);
    }
    for (; column < width; ++column) {
      body(Size<1>{}, *reinterpret_cast<One*>(row + column * kBytes), column);
    }
  }

  // `element` counts the block's values. The caller adds the position, and any weight of a row.
  template <size_t kCount, bool kSkips>
  static STREW_INLINE Entry<T, kCount> entry(const FoldRule& rule, const Folding& f,
                                             const Byte* value, size_t element, size_t row) {
    using Mask = Lanes<int64_t, kCount>;
    Entry<T, kCount> e = {load<Lanes<T, kCount>>(value), ~Mask{}, {}, {}, {}};
    if constexpr (One::kWeighted) {
      e.weight = f.weight_for_each_value ? load<Lanes<Weight<T>, kCount>>(f.weights + element * 8)
                                         : splat<kCount>(load<Weight<T>>(f.weights + row * 8));
    }
    if constexpr (kSkips) {
      Mask missing = is_missing<T>(e.x);
      if constexpr (One::kWeighted && !kIsInteger<T>) missing |= is_missing<double>(e.weight);
      e.counts = ~(missing & -int64_t(rule.skips));
      if (__builtin_expect(f.masked != nullptr, 0)) {
        e.counts &= mask(lanes_as<int64_t>(load<Lanes<uint8_t, kCount>>(f.masked + element)) == 0);
      }
    }
    return e;
  }

  // With kRarely, the segments are long.
  template <bool kRarely = false>
  static STREW_INLINE void take(const FoldRule& rule, auto& state, const auto& term) {
    if constexpr (kRarely && One::kPredicts) {
      state.add_rarely(rule, term);
    } else {
      state.add(rule, term);
    }
    note_term(rule, state, term);
  }

  static STREW_INLINE int64_t position(const Folding& f, size_t i) {
    return int64_t(f.first + (f.positions ? f.positions[i] : i));
  }

  // A kWidth of 0 means any width.
  template <bool kSkips, size_t kWidth = 0>
  static void rows(const FoldRule& given, const Folding& folding) {
    const FoldRule rule = given;
    const Folding f = folding;
    const size_t width = kWidth ? kWidth : f.width, row_bytes = padded_width(width) * kBytes;
    const size_t ahead = f.far ? rows_ahead(row_bytes) : f.count;
    for (size_t i = 0; i < f.count; ++i) {
      if (i + ahead < f.count) {
        prefetch_row(f.states, (f.ids[i + ahead] - f.low) * row_bytes, row_bytes);
      }
      const Byte* const values = f.values + i * f.stride;
      Byte* const row = f.states + (f.ids[i] - f.low) * row_bytes;
      each_state(row, width, [&](auto lanes, auto& state, size_t column) STREW_LAMBDA {
        const Byte* const value = values + column * sizeof(T);
        hint(value, f.lookahead);
        auto e = entry<lanes.value, kSkips>(rule, f, value, i * width + column, i);
        e.position = splat<lanes.value>(position(f, i));
        if constexpr (One::kReadsTop) e.top = state.top;
        take(rule, state, state.term(rule, e));
      });
    }
  }

  // For rows of one value, end to end. Vectors make a few terms, which are then added one by one.
  static void items(const FoldRule& given, const Folding& folding) {
    FoldRule rule = given;
    Folding f = folding;
    f.weight_for_each_value = true;
    using OneTerm = decltype(One::term(rule, {}));
    constexpr size_t kChunk = 64;
    alignas(kCacheLine) decltype(OneTerm::value) values[kChunk];
    alignas(kCacheLine) decltype(OneTerm::extra) extras[kChunk];
    alignas(kCacheLine) T tops[kChunk];
    Lanes<int64_t, kLanes> steps = {};
    for (size_t lane = 0; lane < kLanes; ++lane) steps[lane] = int64_t(lane);
    const auto state = [&](Id id) STREW_LAMBDA -> One& {
      return reinterpret_cast<One*>(f.states)[id - f.low];
    };

    for (size_t first = 0; first < f.count; first += kChunk) {
      const size_t count = min(kChunk, f.count - first);
      const Id* const ids = f.ids + first;
      if constexpr (One::kReadsTop) {
        for (size_t i = 0; rule.again && i < count; ++i) tops[i] = state(ids[i]).top;
      }
      const auto make_terms = [&](auto lanes, size_t i) STREW_LAMBDA {
        constexpr size_t kCount = lanes.value;
        const size_t at = first + i;
        auto e = entry<kCount, true>(rule, f, f.values + at * sizeof(T), at, at);
        if constexpr (kCount == 1) {
          e.position = position(f, at);
        } else {
          e.position = f.positions ? lanes_as<int64_t>(load<Lanes<Id, kCount>>(f.positions + at))
                                   : steps + int64_t(at);
          e.position += int64_t(f.first);
        }
        if (One::kReadsTop && rule.again) e.top = load<Lanes<T, kCount>>(tops + i);
        const auto term = Fold<T, kCount>::term(rule, e);
        store(values + i, term.value);
        store(extras + i, term.extra);
      };
      size_t made = 0;
      for (; made + kLanes <= count; made += kLanes) {
        make_terms(Size<kLanes>{}, made);
        asm volatile("");  // Or GCC copies the values by `rep movs`, which is slow to start.
      }
      for (; made < count; ++made) make_terms(Size<1>{}, made);

      // Each value's share of the prefetching, of the next block's input or else of its states.
      const Byte* const next_ids = f.upcoming ? f.upcoming + first * f.upcoming_step : f.values;
      const Byte* const next_values = f.values + first * sizeof(T);
      const auto each = [&](auto add) STREW_LAMBDA {
        size_t i = 0;
        for (; i + 8 <= count; i += 8) {
          hint(next_ids, i * f.upcoming_step);
          hint(next_values, i * sizeof(T) + f.lookahead);
          if (f.far && first + i + 40 <= f.count) {
#pragma GCC unroll 8
            for (size_t j = 32; j < 40; ++j) prefetch(&state(ids[i + j]), 0);
          }
#pragma GCC unroll 8
          for (size_t j = 0; j < 8; ++j) add(i + j);
        }
        for (; i < count; ++i) take(rule, state(ids[i]), OneTerm{values[i], extras[i]});
      };
      const auto term = [&](size_t i) STREW_LAMBDA { return OneTerm{values[i], extras[i]}; };
      if (f.repeats) {
        // While an id repeats, its state stays in registers.
        for (size_t i = 0; i < count;) {
          const Id id = ids[i];
          One own = state(id);
          bool ends_run = false;
          do {
            hint(next_ids, i * f.upcoming_step);
            hint(next_values, i * sizeof(T) + f.lookahead);
            if constexpr (One::kPredicts) {
              own.add_rarely(rule, term(i));
            } else {
              own.add(rule, term(i));
            }
            if constexpr (One::kHasRuns) ends_run = (own.count & kInRun) == 0;
          } while (++i < count && ids[i] == id && !ends_run);
          state(id) = own;
          note_term(rule, state(id), term(i - 1));
        }
      } else if (One::kPredicts && rule.crowded) {
        each([&](size_t i) STREW_LAMBDA { take<true>(rule, state(ids[i]), term(i)); });
      } else {
        each([&](size_t i) STREW_LAMBDA { take(rule, state(ids[i]), term(i)); });
      }
    }
  }

  template <class Index, bool kSkips>
  static size_t direct_items(const FoldRule& given, const Direct& direct, size_t first, bool far) {
    FoldRule rule = given;
    rule.all_count = !kSkips && !One::kWeighted;
    const Direct d = direct;
    One* const states = reinterpret_cast<One*>(d.table);
    const Index* const indices = reinterpret_cast<const Index*>(d.indices);
    const auto term = [&](size_t i) STREW_LAMBDA {
      Entry<T, 1> e = {load<T>(d.source + i * sizeof(T)), -1, {}, int64_t(first + i), {}};
      if constexpr (One::kWeighted) e.weight = load<Weight<T>>(d.weights + i * 8);
      if constexpr (kSkips) e.counts = ~is_missing<T>(e.x);
      if constexpr (kSkips && One::kWeighted && !kIsInteger<T>) {
        e.counts &= ~is_missing<double>(e.weight);
      }
      return One::term(rule, e);
    };
    const auto ahead = [&](size_t i) STREW_LAMBDA {
      hint(d.source + i * sizeof(T), kStreamAhead);
      if constexpr (One::kWeighted) hint(d.weights + i * 8, kStreamAhead);
      if (far && i + 40 <= d.count) {
#pragma GCC unroll 8
        for (size_t j = 32; j < 40; ++j) hint(states, (size_t(indices[i + j]) - d.low) * kBytes);
      }
    };
    if (One::kPredicts && rule.crowded) {
      return walk_indices<Index>(
          d, ahead, [&](size_t i, Id id) STREW_LAMBDA { take<true>(rule, states[id], term(i)); });
    }
    return walk_indices<Index>(
        d, ahead, [&](size_t i, Id id) STREW_LAMBDA { take(rule, states[id], term(i)); });
  }

  // Long runs of one index are left to `items`, which keeps their state in registers.
  static size_t direct(const FoldRule& rule, const Direct& d, Type index, size_t first, bool far) {
    const auto run = [&]<class Index>(Index) -> size_t {
      const auto* const indices = reinterpret_cast<const Index*>(d.indices);
      if (has_long_runs(indices, min<size_t>(d.count, 128), 6)) return 0;
      return (rule.skips ? direct_items<Index, true> : direct_items<Index, false>)(rule, d, first,
                                                                                   far);
    };
    return index == Type::kI32 ? run(int32_t{}) : run(int64_t{});
  }

  template <bool kTuned>
  static void fold(const FoldRule& rule, const Folding& f) {
    if constexpr (kTuned) {
      const bool skips = rule.skips || f.masked;
      if (f.width == 1 && f.stride == sizeof(T)) return items(rule, f);
      if (f.width == kInterleaved) {
        return (skips ? rows<true, kInterleaved> : rows<false, kInterleaved>)(rule, f);
      }
      if (!skips) return rows<false>(rule, f);
    }
    rows<true>(rule, f);
  }

  static void merge(Byte* into, const Byte* from, size_t count, size_t width) {
    const size_t row_bytes = padded_width(width) * kBytes;
    for (size_t at = 0; at < count * row_bytes; at += row_bytes) {
      each_state(into + at, width, [&](auto lanes, auto& state, size_t column) STREW_LAMBDA {
        state.merge(*reinterpret_cast<const Fold<T, lanes.value>*>(from + at + column * kBytes));
      });
    }
  }

  static void collect(const FoldRule& rule, Byte* states, size_t count, size_t width) {
    for (size_t i = 0; i < count; ++i, states += padded_width(width) * kBytes) {
      each_state(states, width,
                 [&](auto, auto& state, size_t) STREW_LAMBDA { collect_runs(rule, state); });
    }
  }

  static bool restart(Byte* states, size_t count, size_t width) {
    const size_t row_bytes = padded_width(width) * kBytes;
    bool needed = false;
    // The states may change only if some state needs the second pass, so this asks copies first.
    for (size_t i = 0; i < count && !needed; ++i) {
      each_state(states + i * row_bytes, width, [&](auto lanes, auto state, size_t) STREW_LAMBDA {
        int64_t needs[lanes.value];
        store(needs, state.restart());
        for (const int64_t need : needs) needed |= need != 0;
      });
    }
    for (size_t i = 0; i < count && needed; ++i) {
      each_state(states + i * row_bytes, width,
                 [&](auto, auto& state, size_t) STREW_LAMBDA { state.restart(); });
    }
    return needed;
  }

  static void finish(const FoldRule& given, Byte* states, size_t count, size_t width, Byte* to) {
    const FoldRule rule = given;
    const size_t item = kIsComplex<T> ? size_of(rule.result) : 8;
    // Rows too narrow for vectors lie end to end.
    if (width < 8) {
      const One* const all = reinterpret_cast<const One*>(states);
      for (size_t i = 0; i < count * width; ++i) all[i].finish(rule, to + i * item);
      return;
    }
    for (size_t i = 0; i < count; ++i, states += padded_width(width) * kBytes, to += width * item) {
      each_state(states, width, [&](auto, auto& state, size_t column) STREW_LAMBDA {
        state.finish(rule, to + column * item);
      });
    }
  }

  // Only the common statistics get special loops, which keeps the build short.
  template <bool kTuned = kMany != 1>
  static Folder folder() {
    Folder made = {kBytes, fold<kTuned>, nullptr, nullptr, nullptr, finish, nullptr};
    if constexpr (kTuned && !One::kReadsTop) made.direct = direct;
    if constexpr (One::kMerges) made.merge = merge;
    if constexpr (One::kHasRuns) made.collect = collect;
    if constexpr (One::kRepeats) made.restart = restart;
    return made;
  }
};

template <class T>
Folder folder_for(const FoldRule& rule) {
  const Reduce reduce = rule.reduce;
  const bool sums = reduce == Reduce::kSum, counts = reduce == Reduce::kCount;
  if constexpr (kIsInteger<T>) {
    if (sums && rule.weighted) return Folds<ExactWeightedSum, T>::folder();
    if (sums && rule.times && !rule.skips) return Folds<Duration, T>::template folder<false>();
    if (sums || counts) return Folds<IntegerTotal, T>::folder();
    if (reduce == Reduce::kProd) return Folds<ExactProduct, T>::folder();
  } else {
    if (sums && rule.weighted) return Folds<WeightedSum, T>::folder();
    if (reduce == Reduce::kMean && rule.weighted) return Folds<WeightedMean, T>::folder();
    if (sums || counts || reduce == Reduce::kMean) return Folds<Total, T>::folder();
    if (reduce == Reduce::kVar || reduce == Reduce::kStd) {
      return rule.weighted ? Folds<WeightedSpread, T>::folder() : Folds<Spread, T>::folder();
    }
  }
  if (reduce == Reduce::kProd || reduce == Reduce::kFirst || reduce == Reduce::kLast) {
    return Folds<Running, T>::template folder<false>();
  }
  if constexpr (kSame<T, float>) {
    if (rule.is_position() && !rule.huge) return Folds<PackedBest, T>::folder();
  }
  if constexpr (!kIsComplex<T>) {
    if (rule.is_extreme()) return Folds<Best, T>::folder();
  }
  if constexpr (kIsFloat<T>) {
    if (reduce == Reduce::kLogSumExp) return Folds<LogSumExp, T>::folder();
  }
  return {};
}

}  // namespace

Folder choose_folder(const FoldRule& rule, Type type) {
  switch (type) {
    case Type::kF32: return folder_for<float>(rule);
    case Type::kF64: return folder_for<double>(rule);
    case Type::kC64: return folder_for<Complex<float>>(rule);
    case Type::kC128: return folder_for<Complex<double>>(rule);
    case Type::kI64:
    case Type::kU64: return folder_for<int64_t>(rule);
    default: return {};
  }
}

}  // namespace strew::STREW_TARGET
