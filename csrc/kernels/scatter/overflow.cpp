// The slow, exact check of integer totals. A plain sum needs it only if its loop has seen one wrap.
#include "../exact.h"
#include "../kernels.h"
#include "blocks.h"

namespace strew {

Status ScatterJob::find_overflow(bool is_added) const {
  // Memory follows the updates, so a hash table gives each cell that they reach its place.
  const size_t most = min(targets.cells, targets.count), item = size_of(total_type);
  unsigned bits = 1;
  while ((uint64_t{1} << bits) < 2 * uint64_t{most}) ++bits;
  size_t* const places = host.scratch<size_t>(uint64_t{1} << bits);  // From 1, or 0 if free.
  Id* const cells = host.scratch<Id>(most);
  Exact* const totals = host.scratch<Exact>(most, width);
  uint64_t* const terms = host.scratch<uint64_t>(2 * uint64_t{width} + heads);
  if (!terms) return host.shortage();
  __builtin_memset(places, 0, sizeof(size_t) << bits);
  uint64_t* const factors = terms + width;
  Byte* const cast = reinterpret_cast<Byte*>(factors + heads);

  const bool has_sign = is_signed(total_type), multiplies = reduce == Reduce::kProd;
  const ConvertLoop to_total = converter(loops, total_type, scalar ? total_type : source_type);
  const ConvertLoop to_word = converter(loops, Type::kI64, total_type);
  const auto read = [&](uint64_t* to, const Byte* from, size_t count) {
    to_word(reinterpret_cast<Byte*>(to), from, count);
  };
  size_t used = 0;
  const auto totals_of = [&](Id id) {
    size_t slot = size_t(uint64_t{id} * 0x9E3779B97F4A7C15 >> (64 - bits));
    while (places[slot] && cells[places[slot] - 1] != id)
      slot = (slot + 1) & ((size_t{1} << bits) - 1);
    if (!places[slot]) {
      const bool has_first = include_self && !is_added;
      if (has_first) read(terms, base + id * row_bytes(), width);
      for (size_t j = 0; j < width; ++j) {
        totals[used * width + j] = Exact::of(has_first ? terms[j] : multiplies, has_sign);
      }
      cells[used] = id;
      places[slot] = ++used;
    }
    return totals + (places[slot] - 1) * width;
  };
  const Outcome outcome =
      each_block({0, targets.count, 0, targets.cells, true}, [&](const Block& block) {
        for (size_t i = 0; i < block.count; ++i) {
          const size_t position = block.positions ? block.positions[i] : i;
          Exact* const row = totals_of(block.ids[i]);
          to_total(cast, block.values + (block.rows ? block.rows[i] : position) * block.stride,
                   width);
          read(terms, cast, width);
          if (weights) read(factors, weights + (block.first + position) * heads * item, heads);
          for (size_t j = 0; j < width; ++j) {
            const uint64_t factor = weights ? factors[j / (width / heads)] : 1;
            Exact term = Exact::of(terms[j], has_sign);
            Exact& product = multiplies ? row[j] : term;
            if (multiplies) product.multiply(terms[j], has_sign);
            if (weights) product.multiply(factor, has_sign);
            if (!multiplies) row[j].add(term);
          }
        }
      });
  if (outcome != Outcome::kDone) return failure();

  // What an element of `out` held before these were added to it. All targets are little-endian.
  const auto held = [&](size_t element, const Exact& added) {
    uint64_t word;
    read(&word, out + element * item, 1);
    const uint64_t difference = word - added.words[0];
    read(&word, reinterpret_cast<const Byte*>(&difference), 1);
    return word;
  };
  size_t first = ~size_t{0};
  for (size_t n = 0; n < used * width; ++n) {
    const size_t element = cells[n / width] * width + n % width;
    Exact total = totals[n];
    if (is_added) total.add(Exact::of(held(element, totals[n]), has_sign));
    if (!total.fits(total_type)) first = min(first, element);
  }
  if (first == ~size_t{0}) return {};
  for (size_t n = 0; is_added && n < used * width; ++n) {
    const size_t element = cells[n / width] * width + n % width;
    const uint64_t word = held(element, totals[n]);
    __builtin_memcpy(out + element * item, &word, item);
  }
  return {Problem::kOverflow, int64_t(first)};
}

}  // namespace strew
