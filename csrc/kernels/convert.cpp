// Casts between any two number types.
#include "kernels.h"
#include "numbers.h"

namespace strew {
namespace {

template <class To, class From>
void convert_each(Byte* to, const Byte* from, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    store(to + i * sizeof(To), number_cast<To>(load<From>(from + i * sizeof(From))));
  }
}

}  // namespace

ConvertLoop converter(const Loops& loops, Type to, Type from) {
  if (const ConvertLoop tuned = loops.convert(to, from)) return tuned;
  return visit(to, [=](auto target) {
    return visit(from, [](auto source) -> ConvertLoop {
      return convert_each<decltype(target), decltype(source)>;
    });
  });
}

Status convert(Host& host, Arguments& arguments) {
  const Type to_type = arguments.next<Type>(), from_type = arguments.next<Type>();
  const size_t count = arguments.size();
  const Byte* from = arguments.array();
  Byte* to = arguments.array<Byte>();

  const ConvertLoop loop = converter(host.loops, to_type, from_type);
  const size_t to_size = size_of(to_type), from_size = size_of(from_type);
  host.parallel_ranges(count, uint64_t{count} * (to_size + from_size),
                       [&](size_t begin, size_t end) {
                         loop(to + begin * to_size, from + begin * from_size, end - begin);
                       });
  return {};
}

}  // namespace strew
