#include "shortcuts.h"
namespace strew {
void add_shortcut_functions(nanobind::module_& module) {
  module.def("offer_shortcuts", [](nanobind::args) {});
}
}  // namespace strew
