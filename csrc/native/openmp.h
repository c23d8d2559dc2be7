// An OpenMP runtime that another library, such as torch, has loaded. strew links against none.
//
// Its threads spin for a while after each parallel region, on the cores that strew's own threads
// would need. So a call from such a library runs its tasks on that runtime's threads.
#pragma once

#include <cstddef>

#include "../kernels/host.h"

namespace strew::openmp {

// Looks for a runtime whose threads may be borrowed. Call it with the GIL, once it is loaded.
void find_runtime();

// Sets whether this thread's kernels borrow the threads, and returns the earlier setting.
bool borrow(bool wanted);

// The threads that `run` would have here, the caller included, or 0 if it may not be called.
size_t team_size();
void run(size_t tasks, size_t workers, Host::Task task, void* context);

// OMP_PROC_BIND pins the main thread to one core, and a new thread inherits that. This lets the
// calling thread run on all the cores that the runtime has.
void unpin();

}  // namespace strew::openmp
