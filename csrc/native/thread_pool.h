// The threads that kernels share. They sleep between calls, and a forked child gets new ones.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "../kernels/host.h"

namespace strew {

class ThreadPool {
 public:
  // Never destroyed: its threads may outlive static destructors.
  static ThreadPool& instance();
  static void set_size(size_t threads);
  static size_t size();

  // Takes the pool for one kernel, and returns how many threads that gives it, the caller
  // included. While another call has the pool that is 1, and nothing is to be released.
  size_t acquire();
  void release();
  // The caller works too, as worker 0.
  void run(size_t tasks, size_t workers, Host::Task task, void* context);

 private:
  void serve();
  void work(size_t worker);

  std::atomic<bool> taken_{false};
  size_t started_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_, idle_;
  size_t vacancies_ = 0;  // Worker numbers 1 to this are still free in the current run.
  std::atomic<size_t> busy_{0};

  Host::Task task_ = nullptr;
  void* context_ = nullptr;
  size_t tasks_ = 0;
  std::atomic<size_t> next_{0};
};

}  // namespace strew
