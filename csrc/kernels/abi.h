// The one C interface of the kernels. src/strew/_backends/compiled/abi.py mirrors its numbers.
#pragma once

#include "base.h"

namespace strew {

enum class Kernel : int64_t {
  kConvert,
  kScatter,
  kFillEmptyRows,
  kGather,
  kRaggedToDense,
  kRaggedGather,
  kRaggedRange,
  kMultiHot,
  kMapWithSegments,
  kLogOfSums,
  kSegmentStatistic,
  kSortIndices,
  kSparseReshape,
  kDenseToSparse,
  kUnique,
  kLookup,
  kCheckCast,
  kCountIds,
  kCheckSplits,
  kSelectRows,
  kRangeSplits,
  kComparable,
  kResolveIds,
  kRowIds,
  kFillTable,
  kFindInTable,
  kUniqueStrings,
  kFillStringTable,
  kFindStrings,
  kSumRows,
  kWriteRows,
  kSplitCoordinates,
  kSegmentScan,
  kSegmentSort,
  kRowDots,
  kCountWinners,
  kSumMatches,
  kRangeIds,
  kTakeWinners,
  kFind,
  kCheckLabels,
  kBinIds,
  kRanks,
  kRolling,
  kShift,
  kCovariance,
};

enum class Type : int64_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kC64,
  kC128,
};

enum class Mode : int64_t { kRaise, kDrop, kWrap, kClip };

// See REDUCERS in src/strew/_base/reductions.py. A scatter does those up to kSqrtN.
enum class Reduce : uint64_t {
  kSum,
  kMean,
  kProd,
  kMin,
  kMax,
  kFirst,
  kLast,
  kRaise,
  kSqrtN,
  kCount,
  kArgMin,
  kArgMax,
  kVar,
  kStd,
  kLogSumExp,
};

// See RUN_LENGTH in src/strew/_base/reductions.py.
constexpr size_t kRunLength = 128;

// Element-wise steps of a softmax. A subtrahend of -inf counts as 0, and a divisor of 0 as 1.
enum class Step : int64_t { kExpOfDifference, kDifference, kQuotient };

enum class Problem : int64_t {
  kNone,
  kBadIndex,
  kBadSourceIndex,
  kRepeatedIndex,
  kInputChanged,
  kNoMemory,
  kUnknownReduction,
  kUnsure,  // A helper kernel leaves this input to its NumPy version, which words any error.
  kOverflow,
  kNoValue,
};

// What a kernel answers. With no problem, `value` is its result, such as a count.
struct Status {
  Problem problem = Problem::kNone;
  int64_t position = 0;
  int64_t value = 0;

  STREW_INLINE bool failed() const { return problem != Problem::kNone; }
};

STREW_INLINE Status success(size_t value) { return {Problem::kNone, 0, int64_t(value)}; }

STREW_INLINE size_t size_of(Type type) {
  constexpr uint8_t kSizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return kSizes[size_t(type)];
}

STREW_INLINE bool is_signed(Type type) { return type >= Type::kI8 && type <= Type::kI64; }
STREW_INLINE bool is_integer(Type type) { return type >= Type::kI8 && type <= Type::kU64; }
STREW_INLINE bool is_complex(Type type) { return type >= Type::kC64; }

// The type of each part of a complex number, or else the type itself.
STREW_INLINE Type real_type(Type type) {
  return type == Type::kC64 ? Type::kF32 : type == Type::kC128 ? Type::kF64 : type;
}

// The 64-bit counterpart of a float or a complex type.
STREW_INLINE Type widest_type(Type type) { return is_complex(type) ? Type::kC128 : Type::kF64; }

// A kernel's arguments are a list of 64-bit words, each a number or an address. Arrays are
// contiguous and aligned, and the caller allocates the outputs.
class Arguments {
 public:
  explicit Arguments(const int64_t* words) : next_(words) {}

  template <class T>
  T next() {
    return T(*next_++);
  }
  // Where size_t has 32 bits, a larger size is a dimension of an empty array. It must not wrap.
  size_t size() { return size_t(min<uint64_t>(next<uint64_t>(), ~size_t{0})); }
  template <class T = const Byte>
  T* array() {
    return reinterpret_cast<T*>(next<uintptr_t>());
  }
  const int64_t* words(size_t count) {
    next_ += count;
    return next_ - count;
  }

  // One value of any type, in two words.
  const Byte* constant() { return reinterpret_cast<const Byte*>(words(2)); }

 private:
  const int64_t* next_;
};

class Host;

// Runs the kernel that the first word names.
extern "C" void strew_run(Host* host, const int64_t* words, Status* status);

}  // namespace strew
