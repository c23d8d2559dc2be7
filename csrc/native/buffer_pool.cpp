#include "buffer_pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <new>
#include <thread>

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#endif

#if defined(__SANITIZE_ADDRESS__)
#define STREW_EXACT_BUFFERS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define STREW_EXACT_BUFFERS 1
#endif
#endif

namespace strew::buffer_pool {
namespace {

#ifdef STREW_EXACT_BUFFERS
// AddressSanitizer sees an overrun only of a heap block, and only past its exact size.
constexpr bool kExact = true;
#else
constexpr bool kExact = false;
#endif

[[maybe_unused]] constexpr size_t kHugePage = 2 << 20;
constexpr size_t kSlots = 64;
constexpr std::align_val_t kAlignment{64};

using Clock = std::chrono::steady_clock;
// A buffer that nothing has taken for this long goes back to the system.
constexpr std::chrono::seconds kIdleTime{3};

struct Pool {
  std::mutex mutex;
  Buffer free[kSlots];  // Oldest first.
  Clock::time_point expiry[kSlots];
  bool watched = false;  // Whether a thread is running `release_idle`.
  std::condition_variable emptied;
  size_t count = 0, bytes = 0, cap = 0;
  std::atomic<size_t> largest{SIZE_MAX};

  Buffer remove(size_t slot) {
    const Buffer buffer = free[slot];
    for (--count; slot < count; ++slot) {
      free[slot] = free[slot + 1];
      expiry[slot] = expiry[slot + 1];
    }
    bytes -= buffer.capacity;
    return buffer;
  }
};

void shrink_to(size_t bytes, size_t count);

// Never destroyed, since arrays may be freed while the process exits.
Pool& pool = *[] {
#ifndef _WIN32
  // A child lacks the watching thread. It also gains nothing from its parent's buffers, whose pages
  // it would have to copy.
  const auto start_afresh = [] {
    shrink_to(0, 0);
    pool.watched = false;
    new (&pool.emptied) std::condition_variable;
    pool.mutex.unlock();
  };
  pthread_atfork([] { pool.mutex.lock(); }, [] { pool.mutex.unlock(); }, start_afresh);
#endif
  return new Pool;
}();

void* map(size_t bytes) {
  if (kExact || bytes < kLeastBytes) return operator new(bytes, kAlignment, std::nothrow);
#ifdef _WIN32
  return VirtualAlloc(nullptr, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
#else
  // Huge pages make scattered access much cheaper, and need an aligned address.
  const size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (!slack) return mapped;
  const size_t before = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* data = static_cast<char*>(mapped) + before;
  if (before) munmap(mapped, before);
  munmap(data + bytes, slack - before);
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
#endif
}

void unmap(Buffer buffer) {
  if (kExact || buffer.capacity < kLeastBytes) return operator delete(buffer.data, kAlignment);
#ifdef _WIN32
  VirtualFree(buffer.data, 0, MEM_RELEASE);
#else
  munmap(buffer.data, buffer.capacity);
#endif
}

// Rounds up by at most a sixteenth, so that results of slightly different sizes share buffers.
size_t size_class(size_t bytes) {
  if (kExact || bytes < kLeastBytes) return bytes;
  size_t step = 64 << 10;
  while (step <= bytes / 32) step *= 2;
  return (bytes + step - 1) / step * step;
}

void shrink_to(size_t bytes, size_t count) {
  while (pool.bytes > bytes || pool.count > count) unmap(pool.remove(0));
}

// Sleeps until the oldest buffer expires, and ends when it finds none. Calls never wake it.
void release_idle() {
  std::unique_lock lock(pool.mutex);
  while (pool.count > 0) {
    const Clock::time_point expiry = pool.expiry[0];
    if (Clock::now() >= expiry) {
      unmap(pool.remove(0));
    } else {
      pool.emptied.wait_until(lock, expiry);
    }
  }
  pool.watched = false;
}

void watch() {
  if (pool.watched) return;
  try {
    std::thread(release_idle).detach();
    pool.watched = true;
  } catch (const std::exception&) {
    // The system allows no more threads. The next buffer to come back tries again.
  }
}

}  // namespace

Buffer take(size_t bytes) {
  if (bytes > pool.largest || bytes > SIZE_MAX / 2) return {};
  const size_t capacity = size_class(bytes);
  if (bytes >= kLeastBytes) {
    const std::lock_guard lock(pool.mutex);
    // The best fit that wastes at most a quarter; among equals the newest, which may be in cache.
    size_t best = kSlots, most = kExact ? bytes : capacity + capacity / 4;
    for (size_t slot = 0; slot < pool.count; ++slot) {
      if (pool.free[slot].capacity >= bytes && pool.free[slot].capacity <= most) {
        most = pool.free[best = slot].capacity;
      }
    }
    if (best != kSlots) return pool.remove(best);
  }
  void* data = map(capacity);
  if (!data) {
    trim();
    data = map(capacity);
  }
  return {data, capacity};
}

void give_back(Buffer buffer) {
  if (buffer.capacity >= kLeastBytes) {
    const std::lock_guard lock(pool.mutex);
    if (buffer.capacity <= pool.cap) {
      shrink_to(pool.cap - buffer.capacity, kSlots - 1);
      pool.expiry[pool.count] = Clock::now() + kIdleTime;
      pool.free[pool.count++] = buffer;
      pool.bytes += buffer.capacity;
      return watch();
    }
  }
  unmap(buffer);
}

void set_limits(size_t pooled_bytes, size_t buffer_bytes) {
  const std::lock_guard lock(pool.mutex);
  pool.cap = pooled_bytes;
  pool.largest = buffer_bytes;
  shrink_to(pool.cap, kSlots);
}

size_t cap() {
  const std::lock_guard lock(pool.mutex);
  return pool.cap;
}

size_t pooled_bytes() {
  const std::lock_guard lock(pool.mutex);
  return pool.bytes;
}

void trim() {
  const std::lock_guard lock(pool.mutex);
  shrink_to(0, 0);
  pool.emptied.notify_one();
}

}  // namespace strew::buffer_pool
