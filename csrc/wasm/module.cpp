// The WebAssembly module's exports. It imports nothing: the host writes a request into the
// mailbox, calls `run`, and reads the answer from the same place.
#include "../kernels/host.h"

extern "C" unsigned char __heap_base;

namespace strew {
namespace {

// src/strew/_backends/wasm/instance.py mirrors this layout.
struct Mailbox {
  Status status;
  int64_t heap_base;  // Where the host's allocations may begin.
  int64_t heap_top;   // Where they end. All memory above is the kernel's, until it returns.
  int64_t words[256];
};
Mailbox mailbox;

class WasmHost final : public Host {
 public:
  explicit WasmHost(uint64_t top) : Host(baseline::kLoops), top_(top) {}

 private:
  static constexpr uint64_t kPage = 1 << 16;

  void* allocate(size_t bytes) override {
    const uint64_t start = (top_ + kCacheLine - 1) / kCacheLine * kCacheLine;
    const uint64_t pages = (start + bytes) / kPage + 2, present = __builtin_wasm_memory_size(0);
    // A page always stays spare, for prefetches and so that no buffer's end wraps to zero.
    if (pages > (uint64_t{1} << 32) / kPage) return nullptr;
    if (pages > present && __builtin_wasm_memory_grow(0, size_t(pages - present)) == ~size_t{0}) {
      return nullptr;
    }
    top_ = start + bytes;
    return reinterpret_cast<void*>(uintptr_t(start));
  }

  uint64_t top_;
};

}  // namespace

__attribute__((export_name("mailbox"))) void* open_mailbox() {
  mailbox.heap_base = int64_t(reinterpret_cast<uintptr_t>(&__heap_base));
  return &mailbox;
}

__attribute__((export_name("run"))) void run_request() {
  WasmHost host(uint64_t(mailbox.heap_top));
  strew_run(&host, mailbox.words, &mailbox.status);
}

}  // namespace strew
