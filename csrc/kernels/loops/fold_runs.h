// Float sums in runs, for the states of folds.h. The totals of a state's full runs are summed in
// another state, `level_bytes` further on, and so on up. The count tells which of those hold
// anything, so they need no clearing, and are never touched for a short segment.
#pragma once

#include "folds.h"

namespace strew::STREW_TARGET {
namespace {

constexpr int64_t kInRun = kRunLength - 1;
constexpr int kRunBits = __builtin_ctz(kRunLength);

template <class State>
STREW_INLINE State& above(const FoldRule& rule, State& state) {
  return *reinterpret_cast<State*>(reinterpret_cast<Byte*>(&state) + rule.level_bytes);
}

// A mask of whether this term, which has been added, has filled a run.
template <class State>
STREW_INLINE auto fills_run(const State& state, const auto& term) {
  return mask((state.count & kInRun) == 0) & State::counts(term);
}

template <class State>
__attribute__((noinline)) void close_runs(size_t level_bytes, State& state,
                                          const decltype(State::count)& filled) {
  auto count = state.count, full = filled;
  for (State* level = &state; any(full); full &= mask((count & kInRun) == 0)) {
    State* const upper = reinterpret_cast<State*>(reinterpret_cast<Byte*>(level) + level_bytes);
    count >>= kRunBits;
    const auto is_first = mask((count & kInRun) == 1);
    level->each_sum(*upper, [&](auto& run, auto& totals) STREW_LAMBDA {
      totals = pick(full, pick(is_first, run, totals + run), totals);
      run = or_zero(~full, run);
    });
    level = upper;
  }
}

// Follows each `add`.
template <class State>
STREW_INLINE void note_term(const FoldRule& rule, State& state, const auto& term) {
  if constexpr (State::kHasRuns) {
    if constexpr (!kIsVector<decltype(state.count)>) {
      if (__builtin_expect(state.count & kInRun, 1)) return;
    }
    if (const auto full = fills_run(state, term); __builtin_expect(any(full), 0)) {
      const auto copy = full;  // So that only this branch puts the mask in memory.
      close_runs(rule.level_bytes, state, copy);
    }
  }
}

// Leaves the whole sums in the state.
template <class State>
STREW_INLINE void collect_runs(const FoldRule& rule, State& state) {
  State* level = &state;
  for (auto count = state.count >> kRunBits; any(count); count >>= kRunBits) {
    level = &above(rule, *level);
    const auto holds = mask((count & kInRun) != 0);
    state.each_sum(*level, [&](auto& sum, auto& totals)
                               STREW_LAMBDA { sum = pick(holds, totals + sum, sum); });
  }
}

}  // namespace
}  // namespace strew::STREW_TARGET
