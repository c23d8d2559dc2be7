#include "kernels.h"

namespace strew {
namespace {

Status run(Host& host, Arguments arguments) {
  switch (arguments.next<Kernel>()) {
    case Kernel::kConvert: return convert(host, arguments);
    case Kernel::kScatter: return scatter(host, arguments);
    case Kernel::kFillEmptyRows: return fill_empty_rows(host, arguments);
  }
  return {};
}

}  // namespace

void strew_run(Host* host, const int64_t* words, Status* status) {
  *status = run(*host, Arguments(words));
}

}  // namespace strew
