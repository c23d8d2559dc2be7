// A kernel call's access to this machine: the chosen instruction set, the threads and the pool.
#pragma once

#include <vector>

#include "../kernels/host.h"
#include "buffer_pool.h"
#include "float_mode.h"
#include "openmp.h"
#include "thread_pool.h"

namespace strew {

// The builds of the hot loops that this processor can run, best last.
std::vector<const Loops*> supported_loops();

class NativeHost final : public Host {
 public:
  explicit NativeHost(const Loops& chosen, unsigned shrink = 0) : Host(chosen, shrink) {}
  NativeHost(const NativeHost&) = delete;
  ~NativeHost() {
    if (threads_ > 1 && !borrowed_) ThreadPool::instance().release();
    while (held_ > 0) buffer_pool::give_back(buffers_[--held_]);
  }

 private:
  static constexpr size_t kMostBuffers = 48;

  size_t reserve_threads() override {
    if (threads_ > 0) return threads_;
    const size_t wanted = ThreadPool::size();
    borrowed_ = openmp::team_size() >= wanted;
    return threads_ = borrowed_ ? wanted : ThreadPool::instance().acquire();
  }

  void run_tasks(size_t tasks, size_t workers, Task task, void* context) override {
    if (borrowed_) return openmp::run(tasks, workers, task, context);
    ThreadPool::instance().run(tasks, workers, task, context);
  }

  // A buffer that the pool cannot keep costs more in page faults than a fast path gains.
  size_t most_spare() override { return max<size_t>(buffer_pool::cap(), 4 << 20); }

  void* allocate(size_t bytes) override {
    if (held_ == kMostBuffers) return nullptr;
    const buffer_pool::Buffer buffer = buffer_pool::take(bytes);
    if (buffer.data) buffers_[held_++] = buffer;
    return buffer.data;
  }

  const StandardFloatMode float_mode_;
  size_t threads_ = 0;
  bool borrowed_ = false;
  size_t held_ = 0;
  union {  // Left uninitialised, since a small call would notice the cost.
    buffer_pool::Buffer buffers_[kMostBuffers];
  };
};

}  // namespace strew
