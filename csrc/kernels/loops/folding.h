// Loops that take rows of values into the states of folds.h.
#pragma once

#include "folds.h"

namespace strew::STREW_TARGET {
namespace {

// A row of states is vectors of them for as many columns as that covers, and then single ones.
template <template <class, size_t> class Fold, class T>
struct Folds {
  static constexpr size_t kMany = kIsComplex<T> ? 1 : kLanes;
  using One = Fold<T, 1>;
  using Many = Fold<T, kMany>;
  static constexpr size_t kBytes = sizeof(One);
  static_assert(sizeof(Many) <= kMany * kBytes);

  // Calls body(Size<lanes>, state, column) on each state of a row, and stores what it leaves.
  template <bool kWrites = true, class Body>
  static STREW_INLINE void each_state(Byte* row, size_t width, Body body) {
    const auto visit_state = [&](auto lanes, size_t column) STREW_LAMBDA {
      auto state = load<Fold<T, lanes.value>>(row + column * kBytes);
      body(lanes, state, column);
      if constexpr (kWrites) store(row + column * kBytes, state);
    };
    size_t column = 0;
    if constexpr (kMany > 1) {
      for (; column + kMany <= width; column += kMany) visit_state(Size<kMany>{}, column);
    }
    for (; column < width; ++column) visit_state(Size<1>{}, column);
  }

  // Without kSkips, nothing is skipped and there is no mask.
  template <size_t kCount, bool kSkips>
  static STREW_INLINE Entry<T, kCount> entry(const FoldRule& rule, const Folding& f, size_t i,
                                             const Byte* value, size_t element) {
    using Mask = Lanes<int64_t, kCount>;
    Entry<T, kCount> e = {load<Lanes<T, kCount>>(value), ~Mask{}, {}, 0};
    e.position = int64_t(f.first + (f.positions ? f.positions[i] : i));
    if constexpr (One::kWeighted) {
      e.weight = f.weight_for_each_value ? load<Lanes<Weight<T>, kCount>>(f.weights + element * 8)
                                         : splat<kCount>(load<Weight<T>>(f.weights + i * 8));
    }
    if constexpr (kSkips) {
      e.counts = ~(is_missing<T>(e.x) & -int64_t(rule.skips));
      if constexpr (One::kWeighted && !kIsInteger<T>) {
        e.counts &= ~(is_missing<double>(e.weight) & -int64_t(rule.skips));
      }
      if (f.masked) {
        e.counts &= mask(lanes_as<int64_t>(load<Lanes<uint8_t, kCount>>(f.masked + element)) == 0);
      }
    }
    return e;
  }

  static void rows(const FoldRule& given, const Folding& folding) {
    const FoldRule rule = given;
    const Folding f = folding;
    const size_t row_bytes = f.width * kBytes;
    const auto row = [&](size_t i) STREW_LAMBDA { return (f.ids[i] - f.low) * row_bytes; };
    const auto warm = [&](size_t i) STREW_LAMBDA { prefetch_row(f.states, row(i), row_bytes); };
    pipeline(f.count, f.far ? rows_ahead(row_bytes) : 0, warm, [&](size_t i) STREW_LAMBDA {
      const Byte* const values = f.values + i * f.stride;
      each_state(f.states + row(i), f.width, [&](auto lanes, auto& state, size_t at) STREW_LAMBDA {
        hint(values + at * sizeof(T), f.lookahead);
        state.add(rule,
                  entry<lanes.value, true>(rule, f, i, values + at * sizeof(T), i * f.width + at));
      });
    });
  }

  // For rows of one value, end to end. kSimple: nothing is skipped, listed or far.
  template <bool kSkips, bool kSimple>
  static void items(const FoldRule& given, const Folding& folding) {
    const FoldRule rule = given;
    Folding f = folding;
    if constexpr (kSimple) f.positions = nullptr, f.masked = nullptr, f.far = false;
    f.weight_for_each_value = true;
    const auto cell = [&](size_t i) STREW_LAMBDA { return f.states + (f.ids[i] - f.low) * kBytes; };
    const auto step = [&](size_t i) STREW_LAMBDA {
      reinterpret_cast<One*>(cell(i))->add(
          rule, entry<1, kSkips>(rule, f, i, f.values + i * sizeof(T), i));
    };
    if (f.far)
      return pipeline(f.count, 32, [&](size_t i) STREW_LAMBDA { prefetch(cell(i), 0); }, step);
    for (size_t first = 0; first < f.count; first += 8) {
      hint(f.upcoming, first * f.upcoming_step);
      hint(f.values + first * sizeof(T), f.lookahead);
      if (first + 8 > f.count) {
        for (size_t i = first; i < f.count; ++i) step(i);
      } else {
#pragma GCC unroll 4
        for (size_t i = first; i < first + 8; ++i) step(i);
      }
    }
  }

  // While an id repeats, its state stays in registers.
  static void runs(const FoldRule& given, const Folding& folding) {
    const FoldRule rule = given;
    const Folding f = folding;
    for (size_t i = 0; i < f.count;) {
      const Id id = f.ids[i];
      One* const cell = reinterpret_cast<One*>(f.states) + (id - f.low);
      One state = *cell;
      do {
        hint(f.upcoming, i * f.upcoming_step);
        hint(f.values + i * sizeof(T), f.lookahead);
        state.add(rule, entry<1, true>(rule, f, i, f.values + i * sizeof(T), i));
      } while (++i < f.count && f.ids[i] == id);
      *cell = state;
    }
  }

  template <bool kTuned>
  static void fold(const FoldRule& rule, const Folding& f) {
    if constexpr (kTuned) {
      if (f.width == 1 && f.stride == sizeof(T)) {
        if (f.runs) return runs(rule, f);
        if (f.positions || f.masked || f.far) return items<true, false>(rule, f);
        return (rule.skips ? items<true, true> : items<false, true>)(rule, f);
      }
    }
    rows(rule, f);
  }

  static void merge(Byte* into, const Byte* from, size_t count, size_t width) {
    for (size_t at = 0; at < count * width * kBytes; at += width * kBytes) {
      each_state(into + at, width, [&](auto lanes, auto& state, size_t column) STREW_LAMBDA {
        state.merge(load<Fold<T, lanes.value>>(from + at + column * kBytes));
      });
    }
  }

  static bool restart(Byte* states, size_t count, size_t width) {
    bool needed = false;
    // The states may change only if some state needs the second pass.
    const auto ask = [&](auto lanes, auto& state, size_t) STREW_LAMBDA {
      int64_t needs[lanes.value];
      store(needs, state.restart());
      for (const int64_t need : needs) needed |= need != 0;
    };
    for (size_t i = 0; i < count && !needed; ++i) {
      each_state<false>(states + i * width * kBytes, width, ask);
    }
    for (size_t i = 0; i < count && needed; ++i)
      each_state(states + i * width * kBytes, width, ask);
    return needed;
  }

  static void finish(const FoldRule& given, Byte* states, size_t count, size_t width, Byte* to) {
    const FoldRule rule = given;
    const size_t item = kIsComplex<T> ? size_of(rule.result) : 8;
    if (width == 1) {
      const One* const all = reinterpret_cast<const One*>(states);
      for (size_t i = 0; i < count; ++i) all[i].finish(rule, to + i * item);
      return;
    }
    for (size_t i = 0; i < count; ++i, states += width * kBytes, to += width * item) {
      each_state<false>(states, width, [&](auto, auto& state, size_t column) STREW_LAMBDA {
        state.finish(rule, to + column * item);
      });
    }
  }

  // Only the common statistics get loops for single values, which keeps the build short.
  template <bool kTuned = !kIsComplex<T>>
  static Folder folder() {
    Folder made = {kBytes, fold<kTuned>, nullptr, nullptr, finish};
    if constexpr (One::kMerges) made.merge = merge;
    if constexpr (One::kRepeats) made.restart = restart;
    return made;
  }
};

template <class T>
Folder folder_for(const FoldRule& rule) {
  const Reduce reduce = rule.reduce;
  if (reduce == Reduce::kSum && rule.weighted) return Folds<WeightedSum, T>::folder();
  if (reduce == Reduce::kProd || reduce == Reduce::kFirst || reduce == Reduce::kLast) {
    return Folds<Running, T>::template folder<false>();
  }
  if constexpr (kIsInteger<T>) {
    if (reduce == Reduce::kSum && rule.times && !rule.skips) {
      return Folds<Duration, T>::template folder<false>();
    }
  } else {
    if (reduce == Reduce::kVar || reduce == Reduce::kStd) {
      return rule.weighted ? Folds<WeightedSpread, T>::folder() : Folds<Spread, T>::folder();
    }
    if (reduce == Reduce::kMean && rule.weighted) return Folds<WeightedMean, T>::folder();
  }
  if (reduce == Reduce::kSum || reduce == Reduce::kCount ||
      (reduce == Reduce::kMean && !kIsInteger<T>)) {
    if constexpr (kSame<typename RealOf<T>::type, float>) {
      if (rule.long_mean) return Folds<LongTotal, T>::folder();
    }
    return Folds<Total, T>::folder();
  }
  if constexpr (!kIsComplex<T>) {
    if (rule.is_extreme()) return Folds<Best, T>::folder();
  }
  if constexpr (kIsFloat<T>) {
    if (reduce == Reduce::kLogSumExp) return Folds<LogSumExp, T>::template folder<false>();
  }
  return {};
}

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

template <class Word>
void interleave_words(Word* __restrict to, const Byte* __restrict from, size_t stride,
                      size_t count) {
  for (size_t i = 0; i < count; ++i) {
#pragma GCC unroll 8
    for (size_t row = 0; row < kInterleaved; ++row) {
      to[i * kInterleaved + row] = load<Word>(from + row * stride + i * sizeof(Word));
    }
  }
}

void interleave(Byte* to, const Byte* from, size_t stride, size_t count, size_t item_bytes) {
  for (size_t row = 0; row < kInterleaved; ++row) {
    for (size_t at = 0; at < count * item_bytes; at += kCacheLine) {
      hint(from + row * stride + at, count * item_bytes);
    }
  }
  switch (item_bytes) {
    case 1: return interleave_words(to, from, stride, count);
    case 2: return interleave_words(reinterpret_cast<uint16_t*>(to), from, stride, count);
    case 4: return interleave_words(reinterpret_cast<uint32_t*>(to), from, stride, count);
    default: return interleave_words(reinterpret_cast<uint64_t*>(to), from, stride, count);
  }
}

}  // namespace
}  // namespace strew::STREW_TARGET
