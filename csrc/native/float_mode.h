// Other libraries set threads to flush denormals, which would make bits depend on the thread.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace strew {

// Keeps denormals and rounds to nearest for as long as it lives.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(read()) {
    if (saved_ & kUnusual) write(saved_ & ~kUnusual);
  }
  ~StandardFloatMode() {
    if (saved_ & kUnusual) write(saved_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr uint64_t kUnusual = 0xE040;  // Flush to zero, rounding, denormals are zero.
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(unsigned(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kUnusual = 0x1C00000;  // Flush to zero, rounding.
  static uint64_t read() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr uint64_t kUnusual = 0;
  static uint64_t read() { return 0; }
  static void write(uint64_t) {}
#endif

  const uint64_t saved_;
};

}  // namespace strew
