// What every kernel file needs. The kernels use no C or C++ library, so that they also build
// for freestanding WebAssembly.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Helpers in headers must be inlined. A shared copy, built for one instruction set, could
// otherwise be linked into the code for another.
#define STREW_INLINE inline __attribute__((always_inline))
#define STREW_LAMBDA __attribute__((always_inline))

namespace strew {

using Byte = unsigned char;

// A row of a table. Every id that reaches a loop has been checked.
using Id = size_t;
constexpr Id kDropped = ~Id{0};

constexpr size_t kMostAxes = 64;
constexpr size_t kCacheLine = 64;
// A table or a source up to this size stays in a core's own cache.
constexpr uint64_t kNearBytes = 512 << 10;
// And up to this size, in the cache that the cores share.
constexpr uint64_t kLastCacheBytes = 12 << 20;
// Indices are decoded this many at a time, so that their ids stay in the first-level cache.
constexpr size_t kBlock = 512;

template <class T>
STREW_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
STREW_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

STREW_INLINE constexpr size_t divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }

// Where the `part`th of `parts` equal shares of `total` begins.
STREW_INLINE constexpr size_t share(size_t total, size_t part, size_t parts) {
  return total / parts * part + min(total % parts, part);
}

template <class T>
STREW_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
STREW_INLINE void store(void* to, const T& value) {
  __builtin_memcpy(to, &value, sizeof(T));
}

template <class To, class From>
STREW_INLINE To bit_cast(const From& value) {
  static_assert(sizeof(To) == sizeof(From));
  return load<To>(&value);
}

// Copies one value of 1, 2, 4, 8 or 16 bytes, without a call.
STREW_INLINE void copy_item(Byte* to, const Byte* from, size_t bytes) {
  if (bytes == 4) return store(to, load<uint32_t>(from));
  if (bytes == 1) return store(to, *from);
  if (bytes == 2) return store(to, load<uint16_t>(from));
  store(to, load<uint64_t>(from));
  if (bytes == 16) store(to + 8, load<uint64_t>(from + 8));
}

// Reads a value of the user's that another thread may be changing. The compiler may not read it
// again between a bounds check and its use.
template <class T>
STREW_INLINE T read_once(const T* from) {
  return *static_cast<const volatile T*>(from);
}

// The address may lie up to 4 KiB past the end of the array, and no further: WebAssembly has no
// prefetch, so there this is a real load, and the module keeps that much memory spare.
STREW_INLINE void prefetch(const void* base, size_t offset) {
  const Byte* address = reinterpret_cast<const Byte*>(reinterpret_cast<uintptr_t>(base) + offset);
#ifdef __wasm__
  read_once(address);
#else
  __builtin_prefetch(address);
#endif
}

// A prefetch of any address, for streams, where a real load would gain nothing.
STREW_INLINE void hint([[maybe_unused]] const void* base, [[maybe_unused]] size_t offset) {
#ifndef __wasm__
  prefetch(base, offset);
#endif
}

// Calls work(i) for each i below `count`, after warm(i) has prefetched for it up to `ahead` steps
// earlier. With an `ahead` of 0, nothing is prefetched.
template <class Warm, class Work>
STREW_INLINE void pipeline(size_t count, size_t ahead, Warm warm, Work work) {
#ifdef __wasm__
  // A load holds up the work behind it, so loads overlap only if they come in a batch.
  for (size_t begin = 0, step = ahead ? 4 * ahead : count; begin < count; begin += step) {
    const size_t end = min(count, begin + step);
    for (size_t i = begin; ahead && i < end; ++i) warm(i);
    for (size_t i = begin; i < end; ++i) work(i);
  }
#else
  const size_t lead = min(ahead, count), warm_until = ahead ? count - lead : 0;
  for (size_t i = 0; i < lead; ++i) warm(i);
  for (size_t i = 0; i < count; ++i) {
    if (i < warm_until) warm(i + lead);
    work(i);
  }
#endif
}

// How far ahead of a sequential read or write to prefetch. This keeps more lines in flight than
// the hardware does alone, and fills memory faster than non-temporal stores or `rep stos`.
constexpr size_t kStreamAhead = 2048;

// Lets any task tell the others, and the caller, that something has happened.
class Flag {
 public:
  STREW_INLINE void raise() { __atomic_store_n(&raised_, true, __ATOMIC_RELAXED); }
  STREW_INLINE bool raised() const { return __atomic_load_n(&raised_, __ATOMIC_RELAXED); }

 private:
  bool raised_ = false;
};

}  // namespace strew
