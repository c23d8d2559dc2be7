// From an array of coordinates to cell ids. The index type and `mode` matter here and nowhere else.
#pragma once

#include "host.h"

namespace strew {

enum class Decoded { kAll, kSomeDropped, kBadIndex };

// See `Indexing` in src/strew/_base/indexing.py for the layout that the fields describe.
class Indexing {
 public:
  Indexing() = default;
  Indexing(const Loops& loops, Arguments& arguments, Problem problem = Problem::kBadIndex);

  // Writes the ids [begin, begin + length). Another thread may be changing the indices, so callers
  // check the ids against their table: only these, once written, are out of its reach.
  Decoded decode(size_t begin, size_t length, Id* ids) const;
  // One id, or kDropped.
  Id probe(size_t position) const;
  // The first index that `mode` does not allow, if any.
  Status check(Host& host) const;
  // The same, after `decode` has met one.
  Status failure(Host& host) const;

  // If the first coordinate never decreases, then neither does id / unit().
  size_t unit() const;
  const Byte* data() const { return data_; }
  const int64_t* dims() const { return dims_; }
  size_t depth() const { return depth_; }
  Type type() const { return type_; }
  // The last plain index that is not simply dropped, as an unsigned number.
  uint64_t last_kept() const { return mode_ == Mode::kDrop ? uint64_t{cells} - 1 : ~uint64_t{0}; }
  // Each index is its own id.
  bool plain() const { return depth_ == 1 && count == group_; }
  // Each `group()` ids in a row are 1-D indices into the next dims()[0] cells.
  bool grouped() const { return depth_ == 1 && lanes_ == 1; }
  size_t repeat() const { return repeat_; }
  // For indices in one batch and one lane: the same indices, used once.
  Indexing once() const {
    Indexing single = *this;
    single.repeat_ = 1, single.count = group_, single.cells = volume_;
    return single;
  }
  // Where the coordinates of the ids from `position` on lie, if each is read once. Else null.
  const Byte* address(size_t position) const {
    return repeat_ == 1 ? data_ + position * list_bytes_ : nullptr;
  }
  // The most ids that can be the same.
  size_t group() const { return group_; }
  size_t list_bytes() const { return list_bytes_; }
  bool present() const { return data_ != nullptr; }
  uint64_t bytes() const { return uint64_t{count} * list_bytes_; }

  size_t count = 0;
  size_t cells = 0;

 private:
  Decoded decode_lists(size_t begin, size_t length, Id* ids) const;
  Id resolve(size_t list, Status& status) const;
  void place_in_batches(size_t begin, size_t length, Id* ids) const;

  const Loops* loops_ = nullptr;
  const Byte* data_ = nullptr;
  const int64_t* dims_ = nullptr;
  RavelLoop ravel_ = nullptr;
  Type type_ = Type::kI64;
  Mode mode_ = Mode::kRaise;
  Problem problem_ = Problem::kBadIndex;
  size_t lists_ = 0;  // Of coordinates, in the array.
  size_t list_bytes_ = 0;
  size_t depth_ = 0;
  size_t volume_ = 1;  // The product of the dims.
  size_t group_ = 0;
  size_t repeat_ = 1;
  size_t lanes_ = 1;
};

}  // namespace strew
