// What the kernels need from the place they run in: hot loops, threads and working memory.
#pragma once

#include "abi.h"
#include "loops/loops.h"

namespace strew {

class Host {
 public:
  using Task = void (*)(void* context, size_t task, size_t worker);

  static constexpr size_t kMostWorkers = 256;
  // Waking a thread costs about as much as streaming this many bytes.
  static constexpr uint64_t kBytesPerWorker = 384 << 10;

  // Size thresholds are divided by 2^shrink, so that tests reach every path with small inputs.
  explicit Host(const Loops& chosen, unsigned shrink = 0) : loops(chosen), shrink_(shrink) {}

  const Loops& loops;

  size_t threshold(uint64_t bytes) const { return max<size_t>(size_t(bytes >> shrink_), 1); }

  // How many threads should share work that moves this many bytes. Small work gets one.
  size_t workers(uint64_t bytes) {
    const uint64_t each = threshold(kBytesPerWorker);
    if (bytes < 2 * each) return 1;
    return min(size_t(min<uint64_t>(bytes / each, kMostWorkers)), reserve_threads());
  }

  // Calls body(task, worker) for each task, on up to `workers` threads, which claim them in order.
  template <class Body>
  void parallel(size_t tasks, size_t workers, Body body) {
    if (tasks <= 1 || workers <= 1) {
      for (size_t task = 0; task < tasks; ++task) body(task, size_t{0});
      return;
    }
    const Task call = [](void* context, size_t task, size_t worker) {
      (*static_cast<Body*>(context))(task, worker);
    };
    run_tasks(tasks, min(tasks, workers), call, &body);
  }

  // Calls body(begin, end) on pieces of [0, count), for work that moves this many bytes in all.
  template <class Body>
  void parallel_ranges(size_t count, uint64_t bytes, Body body) {
    const size_t threads = workers(bytes), tasks = min(count, tasks_for(threads));
    if (tasks == 1) return body(size_t{0}, count);
    parallel(tasks, threads, [&](size_t task, size_t) {
      body(share(count, task, tasks), share(count, task + 1, tasks));
    });
  }

  // More tasks than threads, so that a thread that starts late or runs slowly holds up little.
  static size_t tasks_for(size_t threads) { return threads == 1 ? 1 : threads * 8; }

  // Uninitialised memory that lasts until the kernel returns. Only the calling thread may ask.
  // After a failure, `shortage()` says so, and the kernel must return that.
  template <class T>
  T* scratch(uint64_t count, uint64_t times = 1) {
    const uint64_t bytes = bytes_for<T>(count, times);
    void* memory = bytes > ~size_t{0} || shortage_.failed() ? nullptr : allocate(size_t(bytes));
    if (!memory && !shortage_.failed()) shortage_ = {Problem::kNoMemory, 0, int64_t(bytes)};
    return static_cast<T*>(memory);
  }
  // The same, for a fast path that the kernel can do without. A refusal is no shortage.
  template <class T>
  T* spare(uint64_t count, uint64_t times = 1) {
    const uint64_t bytes = bytes_for<T>(count, times);
    return bytes > most_spare() ? nullptr : static_cast<T*>(allocate(size_t(bytes)));
  }
  const Status& shortage() const { return shortage_; }

 protected:
  ~Host() = default;
  // Claims threads until the kernel returns, and gives their number, the caller's included.
  virtual size_t reserve_threads() { return 1; }
  virtual void run_tasks(size_t /*tasks*/, size_t /*workers*/, Task, void* /*context*/) {}
  virtual size_t most_spare() { return 256 << 20; }
  // Aligned to a cache line.
  virtual void* allocate(size_t /*bytes*/) { return nullptr; }

 private:
  template <class T>
  static uint64_t bytes_for(uint64_t count, uint64_t times) {
    const double estimate = double(count) * double(times) * double(sizeof(T));
    return estimate < 0x1p62 ? count * times * sizeof(T) : INT64_MAX;
  }

  const unsigned shrink_;
  Status shortage_;
};

}  // namespace strew
