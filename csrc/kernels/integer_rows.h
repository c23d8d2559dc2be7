// Rows of integers that lie close together, such as voxels or category codes, as one number each.
#pragma once

#include "host.h"

namespace strew {

// The slices of an array [outer, length, inner], as rows of `outer * inner` columns. A row's number
// has one digit for each column, whose base is the width of that column's range.
class IntegerRows {
 public:
  IntegerRows(const Byte* data, Type type, size_t outer, size_t length, size_t inner)
      : data_(data), type_(type), outer_(outer), length_(length), inner_(inner) {}

  // Every row's number is below this, unless another thread changes the array.
  uint64_t span = 0;

  // Finds the columns' ranges. Returns false if these are not integers, or need a span over `most`.
  bool measure(Host& host, uint64_t most);

  // The numbers of up to kBlock rows.
  void pack(size_t first, size_t count, uint64_t* numbers) const;

 private:
  static constexpr size_t kMostColumns = 32;

  // In an order-preserving unsigned form.
  struct Range {
    uint64_t low, high;
  };

  template <class Body>
  void with_type(Body body) const;
  template <class T>
  const T* column(size_t number, size_t row) const;
  void widen(Range* ranges, size_t begin, size_t end) const;
  bool adopt(const Range* ranges, uint64_t most);

  const Byte* data_;
  Type type_;
  size_t outer_, length_, inner_;
  uint64_t bases_[kMostColumns], lowest_ = 0;
};

}  // namespace strew
