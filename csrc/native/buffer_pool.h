// Reuses large buffers. Fresh memory costs a page fault and a clearing for every page, which is
// most of the time of an op that writes a large result. Buffers that lie idle for a few seconds go
// back to the system.
#pragma once

#include <cstddef>

namespace strew::buffer_pool {

// Smaller buffers come from the C library, which reuses them well.
constexpr size_t kLeastBytes = 128 << 10;

struct Buffer {
  void* data = nullptr;
  size_t capacity = 0;
};

// Uninitialised, and aligned to a cache line. `data` is null if the memory cannot be had.
Buffer take(size_t bytes);
void give_back(Buffer buffer);

// The most that is kept for reuse, and the most that one buffer may have.
void set_limits(size_t pooled_bytes, size_t buffer_bytes);
size_t cap();
size_t pooled_bytes();
void trim();

}  // namespace strew::buffer_pool
