// A short cut's program: what an op does with its sizes, and the kernels that it then calls.
// src/strew/_shortcuts derives it. Nothing here knows any op.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "arrays.h"

namespace strew {

class Program {
 public:
  static constexpr size_t kMostRegisters = 256;

  // Takes what `derive` gives, for calls that have this many input registers. Throws if it is
  // malformed or too large.
  Program(nanobind::handle derived, size_t inputs);

  // The result; or null, with no Python error set, if the call is one for the op itself.
  // `registers` has room for kMostRegisters, and begins with the inputs.
  PyObject* run(int64_t* registers, uint64_t input_bytes, PyObject* out) const;

 private:
  // An instruction is its code, its number of operands, and the registers of its result and its
  // operands. A comparison has no result: it ends the program unless it holds.
  enum Instruction : uint32_t {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kEqual,
    kUnequal,
    kLess,
    kNotLess,
    kEmpty,  // Makes the next array, with the operands as its shape, and gives its address.
    kCall,   // Runs a kernel with the operands as its words, and gives its count.
  };
  static constexpr size_t kMostArrays = 16, kMostWords = 256;
  // Larger results must be checked against the memory limit.
  static constexpr uint64_t kMostBytes = 1 << 24;

  struct Arrays;
  bool execute(int64_t* registers, uint64_t bytes, Arrays& made) const;
  void check_layout(nanobind::handle layout) const;
  static PyObject* build(PyObject* layout, const int64_t* registers, const Arrays& made);

  size_t inputs_;
  std::vector<int64_t> registers_;
  std::vector<uint32_t> code_;
  std::vector<nanobind::object> dtypes_;
  nanobind::object kept_, layout_;
  uint64_t most_input_bytes_;
};

}  // namespace strew
