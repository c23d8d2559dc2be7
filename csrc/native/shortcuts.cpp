// Each public op is one of these callables. It runs a program if it has one for the call's form,
// and otherwise calls the op's Python function. See src/strew/_shortcuts.
#include "shortcuts.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include <algorithm>
#include <memory>
#include <string>

#include "call_form.h"
#include "openmp.h"
#include "tensors.h"

namespace nb = nanobind;

namespace strew {
namespace {

// What says whether a call would run on the cpu backend's own kernels, with no profile open.
struct Engine {
  nb::object slot;      // The cpu backend's, while its kernels are its own.
  nb::object scope;     // The context variable.
  nb::object resolved;  // The started backends by name.
  nb::object segments_type;
  const Tensors* tensors = nullptr;  // Set once torch's adapter is loaded.
  nb::object backend = intern("backend"), profiles = intern("profiles");
  nb::object ids = intern("_ids"), count = intern("_count");

  static nb::object intern(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

  bool allows(PyObject* named) const {
    PyObject* entered = nullptr;
    if (!slot || PyContextVar_Get(scope.ptr(), Py_None, &entered) < 0) return false;
    const nb::object current = nb::steal(entered);
    nb::object name = nb::borrow(named);
    if (entered != Py_None) {
      if (PyObject_IsTrue(nb::getattr(current, profiles).ptr())) return false;
      if (name.is_none()) name = current.attr(backend);
    }
    return (name.is_none() || PyUnicode_CheckExact(name.ptr())) &&
           PyDict_GetItemWithError(resolved.ptr(), name.ptr()) == slot.ptr();
  }
};
Engine* engine = nullptr;  // Never destroyed, like the ops themselves.

std::pair<nb::list, nb::dict> pack(PyObject* const* arguments, size_t count, PyObject* keywords) {
  nb::list args;
  nb::dict kwargs;
  for (size_t i = 0; i < count; ++i) args.append(nb::handle(arguments[i]));
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    kwargs[nb::handle(PyTuple_GET_ITEM(keywords, i))] = nb::handle(arguments[count + size_t(i)]);
  }
  return {args, kwargs};
}

// Deriving costs as much as many calls, so it waits for a second, and longer after each failure.
struct Wait {
  uint64_t misses = 0, patience = 2;
};

// The programs for one form of call. Sizes that an op treats otherwise, such as 0, need another.
struct Entry {
  std::vector<uint64_t> words;
  std::vector<nb::object> objects;
  std::vector<std::shared_ptr<const Program>> programs;
  // Large calls often have no program, and that must not hold back the small ones of their form.
  Wait small, large;
};

class Shortcuts {
 public:
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  Shortcuts(nb::object op, nb::object function, nb::object derive, const Parameters& parameters,
            size_t positional)
      : op_(op), function_(function), derive_(derive), positional_(positional) {
    for (const auto& [name, kind] : parameters) {
      if (name == "backend") backend_ = names_.size();
      names_.push_back(Engine::intern(name.c_str()));
      kinds_.push_back(kind == "array"   ? Kind::kArray
                       : kind == "size"  ? Kind::kSize
                       : kind == "shape" ? Kind::kShape
                       : kind == "out"   ? Kind::kOut
                                         : Kind::kOption);
    }
  }

  // With `alone`, there is no gradient, and a call that has no short cut gives None.
  PyObject* call(PyObject* const* arguments, size_t flags, PyObject* keywords, bool alone = false) {
    try {
      const size_t count = size_t(PyVectorcall_NARGS(flags));
      const size_t total = count + (keywords ? size_t(PyTuple_GET_SIZE(keywords)) : 0);
      const Tensors* const tensors = engine->tensors;
      const auto is_tensor = [=](PyObject* value) { return tensors->is_tensor(value); };
      PyObject* const result =
          tensors && std::any_of(arguments, arguments + total, is_tensor)
              ? attempt_on_tensors(*tensors, arguments, count, total, keywords, alone)
              : attempt(arguments, count, keywords);
      if (result || PyErr_Occurred()) return result;
    } catch (nb::python_error& error) {
      error.restore();
      return nullptr;
    } catch (const std::exception&) {
      // There was no memory, or the program was too large. The op can do without.
    }
    if (alone) Py_RETURN_NONE;
    return PyObject_Vectorcall(function_.ptr(), arguments, flags, keywords);
  }

 private:
  static constexpr size_t kBuckets = 64, kBucketEntries = 8, kMostPrograms = 8;
  static constexpr uint64_t kLargeBytes = 8 << 20;
  static constexpr size_t kMostArguments = 24;

  // The same attempt on the tensors' arrays. Python then only records the result's gradient.
  PyObject* attempt_on_tensors(const Tensors& tensors, PyObject* const* arguments, size_t count,
                               size_t total, PyObject* keywords, bool alone) {
    if (count > positional_ || total > kMostArguments || !tensors.is_eager()) return nullptr;
    nb::object arrays[kMostArguments];
    PyObject *plain[kMostArguments], *out = nullptr;
    bool wants_gradient = false;
    for (size_t i = 0; i < total; ++i) {
      const size_t parameter = i < count ? i : find(PyTuple_GET_ITEM(keywords, i - count));
      if (parameter == names_.size()) return nullptr;
      PyObject* const value = plain[i] = arguments[i];
      const bool is_out = kinds_[parameter] == Kind::kOut && value != Py_None;
      if (is_out) out = value;
      if (!tensors.is_tensor(value)) continue;
      if (!(arrays[i] = tensors.array_of(value, is_out))) return nullptr;
      // An input that is `out` must be the same array.
      const size_t first = size_t(std::find(arguments, arguments + i, value) - arguments);
      plain[i] = arrays[first].ptr();
      wants_gradient = wants_gradient || (!alone && tensors.wants_gradient(value));
    }
    if (out && (wants_gradient || !tensors.is_tensor(out))) return nullptr;

    struct Borrowing {
      const bool before = openmp::borrow(true);
      ~Borrowing() { openmp::borrow(before); }
    } borrowing;
    nb::object result = nb::steal(attempt(plain, count, keywords));
    if (!result) return nullptr;
    if (out) return tensors.note_write(nb::handle(out)), Py_NewRef(out);
    result = tensors.wrap(result);
    if (wants_gradient) {
      const auto [args, kwargs] = pack(arguments, count, keywords);
      result = tensors.record(op_, result, args, kwargs);
    }
    return result.release().ptr();
  }

  STREW_INLINE PyObject* attempt(PyObject* const* arguments, size_t count, PyObject* keywords) {
    if (count > positional_) return nullptr;
    CallForm form;
    PyObject* backend = Py_None;
    nb::object ids;
    const size_t total = count + (keywords ? size_t(PyTuple_GET_SIZE(keywords)) : 0);
    for (size_t i = 0; i < total; ++i) {
      const size_t parameter = i < count ? i : find(PyTuple_GET_ITEM(keywords, i - count));
      PyObject* const value = arguments[i];
      if (parameter == names_.size()) return nullptr;
      if (parameter == backend_) {
        backend = value;
      } else if (reinterpret_cast<PyObject*>(Py_TYPE(value)) == engine->segments_type.ptr()) {
        if (ids || kinds_[parameter] != Kind::kArray) return nullptr;
        ids = nb::getattr(value, engine->ids);
        if (!form.add_segments(parameter, ids.ptr(), nb::getattr(value, engine->count).ptr()))
          return nullptr;
      } else if (!form.add(parameter, kinds_[parameter], value)) {
        return nullptr;
      }
    }
    if (!form.add_overlaps() || !engine->allows(backend)) return nullptr;

    // Other threads may change the table while a kernel runs, so these are shared.
    const std::shared_ptr<Entry> entry = entry_for(form);
    for (size_t i = 0; i < entry->programs.size(); ++i) {
      PyObject* result = entry->programs[i]->run(form.registers, form.input_bytes, form.out);
      if (result || PyErr_Occurred()) return result;
    }
    Wait& wait = form.input_bytes < kLargeBytes ? entry->small : entry->large;
    if (++wait.misses >= wait.patience)
      learn(*entry, wait, form.inputs, arguments, count, keywords);
    return nullptr;
  }

  size_t find(PyObject* keyword) const {
    for (size_t i = 0; i < names_.size(); ++i) {
      if (names_[i].ptr() == keyword) return i;
    }
    size_t i = 0;
    while (i < names_.size() && PyUnicode_Compare(names_[i].ptr(), keyword) != 0) ++i;
    return i;
  }

  STREW_INLINE std::shared_ptr<Entry> entry_for(const CallForm& form) {
    const auto matches = [&](const std::shared_ptr<Entry>& entry) STREW_LAMBDA {
      uint64_t difference = entry->words.size() ^ form.length;
      for (size_t i = 0; !difference && i < form.length; ++i)
        difference = entry->words[i] ^ form.words[i];
      return !difference;
    };
    if (last_ && matches(last_)) return last_;
    uint64_t hash = 0;
    for (size_t i = 0; i < form.length; ++i) hash = (hash + form.words[i]) * 0x9E3779B97F4A7C15;
    auto& bucket = buckets_[(hash >> 32) % kBuckets];
    if (const auto found = std::ranges::find_if(bucket, matches); found != bucket.end())
      return last_ = *found;
    // A form that keeps changing, as with a new default in each call, pushes out only the oldest.
    std::shared_ptr<Entry> entry = std::make_shared<Entry>(), oldest;
    entry->words.assign(form.words, form.words + form.length);
    for (size_t i = 0; i < form.object_count; ++i)
      entry->objects.push_back(nb::borrow(form.objects[i]));
    if (bucket.size() == kBucketEntries) {
      oldest = std::move(bucket.front());
      bucket.erase(bucket.begin());
    }
    bucket.push_back(entry);
    last_ = entry;
    return entry;
  }

  void learn(Entry& entry, Wait& wait, size_t inputs, PyObject* const* arguments, size_t count,
             PyObject* keywords) {
    wait.misses = 0;
    wait.patience *= 4;
    if (entry.programs.size() >= kMostPrograms) return;
    const auto [args, kwargs] = pack(arguments, count, keywords);
    const nb::object derived = derive_(args, kwargs);
    if (derived.is_none()) return;
    entry.programs.push_back(std::make_shared<Program>(derived, inputs));
    wait.patience = 2 * entry.programs.size();
  }

  const nb::object op_, function_, derive_;
  const size_t positional_;
  size_t backend_ = SIZE_MAX;
  std::vector<nb::object> names_;
  std::vector<Kind> kinds_;
  std::vector<std::shared_ptr<Entry>> buckets_[kBuckets];
  std::shared_ptr<Entry> last_;
};

// It behaves as a function does: it has attributes, binds as a method, and is pickled by name.
struct Callable {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject *dict, *weak_references;
  Shortcuts* shortcuts;
};

PyObject* call(PyObject* self, PyObject* const* arguments, size_t flags, PyObject* keywords) {
  return reinterpret_cast<Callable*>(self)->shortcuts->call(arguments, flags, keywords);
}

PyObject* attempt(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                  PyObject* keywords) {
  return reinterpret_cast<Callable*>(self)->shortcuts->call(arguments, size_t(count), keywords,
                                                            true);
}

PyObject* bind(PyObject* self, PyObject* instance, PyObject*) {
  return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

PyObject* reduce(PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); }

PyObject* repr(PyObject* self) {
  const nb::object name = nb::steal(reduce(self, nullptr));
  return name ? PyUnicode_FromFormat("<function strew.%S>", name.ptr()) : nullptr;
}

PyTypeObject* make_type(nb::handle traced_call) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Callable, dict), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Callable, weak_references), READONLY, nullptr},
      {},
  };
  static PyGetSetDef attributes[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
  static PyMethodDef methods[] = {
      {"__reduce__", reduce, METH_NOARGS, nullptr},
      {"_attempt", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(attempt)),
       METH_FASTCALL | METH_KEYWORDS, nullptr},
      {},
  };
  PyType_Slot slots[] = {
      {Py_tp_members, members},
      {Py_tp_getset, attributes},
      {Py_tp_methods, methods},
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
      {Py_tp_repr, reinterpret_cast<void*>(repr)},
      {},
  };
  PyType_Spec spec = {"strew._backends.cpu._native.Op", sizeof(Callable), 0,
                      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  auto* const type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  // Set past `setattr`, which would also send Python's own calls there.
  if (!type || PyDict_SetItemString(type->tp_dict, "__call__", traced_call.ptr()) < 0)
    throw nb::python_error();
  PyType_Modified(type);
  return type;
}

nb::object with_shortcuts(nb::object op, nb::object function, nb::object derive,
                          const Shortcuts::Parameters& parameters, size_t positional,
                          nb::object segments_type, nb::handle traced_call) {
  static PyTypeObject* const type = make_type(traced_call);
  engine->segments_type = segments_type;
  auto* const callable = reinterpret_cast<Callable*>(PyType_GenericAlloc(type, 0));
  if (!callable) throw nb::python_error();
  callable->vectorcall = call;
  callable->shortcuts = new Shortcuts(op, function, derive, parameters, positional);
  return nb::borrow(&callable->ob_base);  // The reference that is left over keeps it for good.
}

}  // namespace

void add_shortcut_functions(nb::module_& module) {
  engine = new Engine;
  nb::set_leak_warnings(false);  // The engine keeps this module alive.
  module.def("with_shortcuts", with_shortcuts);
  const auto offer = [](nb::object slot, nb::object scope, nb::dict resolved) {
    engine->scope = scope;
    engine->resolved = resolved;
    engine->slot = slot.is_none() ? nb::object() : slot;
  };
  module.def("offer_shortcuts", offer, nb::arg().none(), nb::arg(), nb::arg());
  module.def("accept_tensors", [](nb::dict description) {
    engine->tensors = new Tensors(description);
    openmp::find_runtime();
  });
}

}  // namespace strew
