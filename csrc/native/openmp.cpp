#include "openmp.h"

#include <atomic>
#include <initializer_list>

#include "float_mode.h"

#ifdef __linux__
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <cstdio>
#include <cstring>
#endif

namespace strew::openmp {
namespace {

// GCC's entry point, which the runtimes of LLVM and Intel have too.
using Parallel = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
using Query = int (*)();

std::atomic<Parallel> parallel{nullptr};
Query most_threads = nullptr, thread_number = nullptr;
thread_local bool borrowing = false;

#ifdef __linux__
// torch's wheels make their runtime's symbols global. Other builds of it keep them local.
template <class Function>
Function symbol(const char* name) {
  void* found = dlsym(RTLD_DEFAULT, name);
  for (const char* file : {"libgomp.so.1", "libomp.so", "libiomp5.so"}) {
    void* const loaded = found ? nullptr : dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded) found = dlsym(loaded, name);
  }
  return reinterpret_cast<Function>(found);
}

// In a forked child, GCC's runtime would wait for good for the parent's threads.
bool may_be_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  char line[512] = {};
  std::FILE* const file = std::fopen("/proc/self/stat", "r");
  if (!file) return true;
  const bool read = std::fread(line, 1, sizeof line - 1, file) > 0;
  std::fclose(file);
  const char* const name_end = read ? std::strrchr(line, ')') : nullptr;
  unsigned flags = 0;
  return !name_end || std::sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1 ||
         flags & kForkedWithoutExec;
}
#endif

}  // namespace

void find_runtime() {
#ifdef __linux__
  if (parallel || may_be_forked()) return;
  most_threads = symbol<Query>("omp_get_max_threads");
  thread_number = symbol<Query>("omp_get_thread_num");
  if (most_threads && thread_number &&
      !pthread_atfork(nullptr, nullptr, [] { parallel = nullptr; }))
    parallel = symbol<Parallel>("GOMP_parallel");
#endif
}

bool borrow(bool wanted) {
  const bool before = borrowing;
  borrowing = wanted;
  return before;
}

size_t team_size() { return borrowing && parallel ? size_t(most_threads()) : 0; }

void run(size_t tasks, size_t workers, Host::Task task, void* context) {
  std::atomic<size_t> next{0};
  auto work = [&] {
    const size_t worker = size_t(thread_number());
    const StandardFloatMode mode;
    for (size_t i; worker < workers && (i = next.fetch_add(1, std::memory_order_relaxed)) < tasks;)
      task(context, i, worker);
  };
  // The whole team is asked for, since the runtime would end the threads left out of a smaller one.
  parallel.load()([](void* body) { (*static_cast<decltype(work)*>(body))(); }, &work, 0, 0);
}

void unpin() {
#ifdef __linux__
  const auto places = symbol<Query>("omp_get_num_places");
  const auto size = symbol<int (*)(int)>("omp_get_place_num_procs");
  const auto list = symbol<void (*)(int, int*)>("omp_get_place_proc_ids");
  const auto binding = symbol<Query>("omp_get_proc_bind");
  if (!places || !size || !list || !binding || binding() == 0) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  int ids[CPU_SETSIZE];
  for (int place = 0; place < places(); ++place) {
    if (size(place) > CPU_SETSIZE) return;
    list(place, ids);
    for (int i = 0; i < size(place); ++i) CPU_SET(size_t(ids[i]), &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
#endif
}

}  // namespace strew::openmp
