#include "indexing.h"

#include "numbers.h"

namespace strew {

Indexing::Indexing(const Loops& loops, Arguments& arguments, Problem problem)
    : loops_(&loops), problem_(problem) {
  type_ = arguments.next<Type>();
  mode_ = arguments.next<Mode>();
  lists_ = arguments.size();
  count = arguments.size();
  cells = arguments.size();
  group_ = arguments.size();
  repeat_ = arguments.size();
  lanes_ = arguments.size();
  depth_ = arguments.size();
  dims_ = arguments.words(depth_);
  data_ = arguments.array();

  list_bytes_ = depth_ * size_of(type_);
  ravel_ = loops.ravel(type_, depth_);
  for (size_t axis = 0; axis < depth_; ++axis) volume_ *= size_t(dims_[axis]);
}

// The slow way for one list of coordinates, with every mode.
Id Indexing::resolve(size_t list, Status& status) const {
  Id id = 0;
  for (size_t axis = 0, at = list * depth_; axis < depth_; ++axis, ++at) {
    const uint64_t size = uint64_t(dims_[axis]);
    uint64_t value = visit_integer(type_, [&](auto tag) {
      return uint64_t(read_once(reinterpret_cast<const decltype(tag)*>(data_) + at));
    });
    if (value >= size) {
      if (mode_ == Mode::kDrop) return kDropped;
      if (mode_ == Mode::kRaise || size == 0) {
        status = {problem_, int64_t(at), int64_t(value)};
        return kDropped;
      }
      const bool negative = is_signed(type_) && int64_t(value) < 0;
      if (mode_ == Mode::kClip) {
        value = negative ? 0 : size - 1;
      } else if (negative) {
        value = size - 1 - (~value < size ? ~value : ~value % size);
      } else {
        value %= size;
      }
    }
    id = id * Id(size) + Id(value);
  }
  return id;
}

Decoded Indexing::decode_lists(size_t begin, size_t length, Id* ids) const {
  const Byte* const lists = data_ + begin * list_bytes_;
  const bool bends =
      mode_ >= Mode::kWrap && depth_ == 1 && uint64_t(dims_[0]) - 1 < uint64_t{1} << 61;
  if (bends ? loops_->bend(type_, lists, length, mode_, uint64_t(dims_[0]), ids)
            : ravel_(lists, length, dims_, depth_, ids)) {
    return Decoded::kAll;
  }
  if (mode_ == Mode::kDrop) return Decoded::kSomeDropped;
  Status status;
  for (size_t i = 0; i < length; ++i) {
    if (ids[i] == kDropped) ids[i] = resolve(begin + i, status);
    if (status.failed()) return Decoded::kBadIndex;
  }
  return Decoded::kAll;
}

void Indexing::place_in_batches(size_t begin, size_t length, Id* ids) const {
  const size_t per_batch = group_ * lanes_;
  if (per_batch == 1) return loops_->offset(ids, length, begin * volume_, volume_);
  const size_t lanes = lanes_, step = volume_ * lanes;
  size_t base = begin / per_batch * step, left = per_batch - begin % per_batch;
  for (size_t i = 0, lane = begin % lanes; i < length; ++i) {
    if (ids[i] != kDropped) ids[i] = base + ids[i] * lanes + lane;
    if (++lane == lanes) lane = 0;
    if (--left == 0) {
      left = per_batch;
      base += step;
    }
  }
}

Decoded Indexing::decode(size_t begin, size_t length, Id* ids) const {
  Decoded result = Decoded::kAll;
  if (repeat_ == 1) {
    result = decode_lists(begin, length, ids);
  } else {
    const size_t per_batch = group_ * lanes_, per_repeats = per_batch * repeat_;
    for (size_t done = 0; done < length;) {
      // Decode one pass over this batch, and copy it for the passes that follow.
      const size_t at = begin + done, first = at / per_repeats * per_batch, skip = at % per_batch;
      const size_t wanted = min(length - done, per_repeats - at % per_repeats);
      const size_t tail = min(wanted, per_batch - skip), head = min(wanted - tail, skip);
      result = max(result, decode_lists(first + skip, tail, ids + done));
      if (head) result = max(result, decode_lists(first, head, ids + done + tail));
      for (size_t i = done + per_batch; i < done + wanted; ++i) ids[i] = ids[i - per_batch];
      done += wanted;
    }
  }
  if (count != group_) place_in_batches(begin, length, ids);
  return result;
}

Id Indexing::probe(size_t position) const {
  Id id;
  return decode(position, 1, &id) == Decoded::kAll && id < cells ? id : kDropped;
}

Status Indexing::check(Host& host) const {
  bool has_empty_axis = false;
  for (size_t axis = 0; axis < depth_; ++axis) has_empty_axis |= dims_[axis] == 0;
  if (depth_ == 0 || mode_ == Mode::kDrop || (mode_ != Mode::kRaise && !has_empty_axis)) return {};

  const auto first_bad_block = [&](size_t begin, size_t end) {
    Id ids[kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t length = min(kBlock, end - begin);
      if (!ravel_(data_ + begin * list_bytes_, length, dims_, depth_, ids)) return begin;
    }
    return lists_;
  };
  Flag bad;
  host.parallel_ranges(lists_, uint64_t{lists_} * list_bytes_, [&](size_t begin, size_t end) {
    if (!bad.raised() && first_bad_block(begin, end) != lists_) bad.raise();
  });
  Status status;
  if (bad.raised()) {
    for (size_t list = first_bad_block(0, lists_); list < lists_ && !status.failed(); ++list) {
      resolve(list, status);
    }
  }
  return status;
}

Status Indexing::failure(Host& host) const {
  const Status status = check(host);
  return status.failed() ? status : Status{Problem::kInputChanged};
}

size_t Indexing::unit() const {
  if (count != group_) return volume_ * lanes_;
  return depth_ > 1 ? volume_ / size_t(dims_[0]) : 1;
}

}  // namespace strew
