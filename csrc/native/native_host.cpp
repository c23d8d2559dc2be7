#include "native_host.h"

#ifdef STREW_X86
#include <cpuid.h>
#endif

namespace strew {

std::vector<const Loops*> supported_loops() {
  std::vector<const Loops*> found = {&baseline::kLoops};
#ifdef STREW_X86
  unsigned a = 0, b = 0, c = 0, d = 0;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_POPCNT)) return found;
  // The system must also save the wide registers when it switches threads.
  unsigned saved = 0;
  asm("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!has(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return found;
  if (!has(b, bit_AVX2)) return found;
  found.push_back(&avx2::kLoops);
  if (has(saved, 0xE6) && has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL)) {
    found.push_back(&avx512::kLoops);
  }
#endif
  return found;
}

}  // namespace strew
