#include "thread_pool.h"

#include <chrono>
#include <system_error>
#include <thread>

#include "float_mode.h"
#include "openmp.h"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace strew {
namespace {

std::atomic<size_t> wanted_threads{1};
ThreadPool* current_pool = [] {
#ifndef _WIN32
  // The parent's threads do not exist in the child, and may have held the mutex: abandon them.
  pthread_atfork(nullptr, nullptr, [] { current_pool = new ThreadPool; });
#endif
  return new ThreadPool;
}();

}  // namespace

ThreadPool& ThreadPool::instance() { return *current_pool; }

void ThreadPool::set_size(size_t threads) { wanted_threads = min(threads, Host::kMostWorkers); }

size_t ThreadPool::size() { return wanted_threads; }

size_t ThreadPool::acquire() {
  const size_t wanted = wanted_threads;
  if (wanted < 2 || taken_.exchange(true, std::memory_order_acquire)) return 1;
  try {
    for (; started_ + 1 < wanted; ++started_) std::thread(&ThreadPool::serve, this).detach();
  } catch (const std::exception&) {
    // The system allows no more threads. Results do not depend on their number.
  }
  const size_t threads = min(wanted, started_ + 1);
  if (threads == 1) release();
  return threads;
}

void ThreadPool::release() { taken_.store(false, std::memory_order_release); }

void ThreadPool::run(size_t tasks, size_t workers, Host::Task task, void* context) {
  {
    const std::lock_guard lock(mutex_);
    task_ = task;
    context_ = context;
    tasks_ = tasks;
    next_ = 0;
    vacancies_ = workers - 1;
  }
  for (size_t i = 1; i < workers; ++i) wake_.notify_one();
  work(0);

  std::unique_lock lock(mutex_);
  vacancies_ = 0;  // A thread that has not woken by now is not waited for.
  if (busy_ == 0) return;
  // The others are on their last task, which often ends sooner than a sleeper could be woken.
  lock.unlock();
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (busy_ != 0 && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
  lock.lock();
  idle_.wait(lock, [&] { return busy_ == 0; });
}

void ThreadPool::serve() {
  const StandardFloatMode mode;
  openmp::unpin();
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return vacancies_ > 0; });
    const size_t worker = vacancies_--;
    ++busy_;
    lock.unlock();
    work(worker);
    lock.lock();
    if (--busy_ == 0) idle_.notify_one();
  }
}

void ThreadPool::work(size_t worker) {
  for (size_t task; (task = next_.fetch_add(1, std::memory_order_relaxed)) < tasks_;) {
    task_(context_, task, worker);
  }
}

}  // namespace strew
