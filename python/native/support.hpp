// What the extension modules share: owned references, conversions both ways, and the wall between C++'s
// exceptions and Python's. Only the stable ABI is used.
#pragma once

#include <Python.h>

#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "api/error_kind.hpp"

namespace pmukit::python {

/// Thrown once a Python exception is set.
struct Raised {};

class Object {
 public:
  /// Takes over a new reference, which a failed call gives as null.
  explicit Object(PyObject* object) : object_(object) {
    if (object == nullptr) throw Raised();
  }
  static Object borrow(PyObject* object) {
    Py_IncRef(object);
    return Object(object);
  }
  static Object none() { return borrow(Py_None); }

  Object(const Object& other) : object_(other.object_) { Py_IncRef(object_); }
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_DecRef(object_); }

  [[nodiscard]] PyObject* get() const { return object_; }
  [[nodiscard]] PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_;
};

[[noreturn]] inline void raise(PyObject* type, const char* message) {
  PyErr_SetString(type, message);
  throw Raised();
}

/// For a call that says so by a negative result.
inline void check(int status) {
  if (status < 0) throw Raised();
}

// To Python.

inline Object to_python(Object object) { return object; }
inline Object to_python(std::string_view text) {
  return Object(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}
template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
Object to_python(Number number) {
  if constexpr (std::is_same_v<Number, bool>) {
    return Object(PyBool_FromLong(number));
  } else if constexpr (std::is_floating_point_v<Number>) {
    return Object(PyFloat_FromDouble(number));
  } else if constexpr (std::is_signed_v<Number>) {
    return Object(PyLong_FromLongLong(number));
  } else {
    return Object(PyLong_FromUnsignedLongLong(number));
  }
}
template <class T>
Object to_python(const std::optional<T>& value) {
  return value ? to_python(*value) : Object::none();
}

template <class Range, class Convert>
Object tuple_of(const Range& range, Convert convert) {
  Object tuple(PyTuple_New(static_cast<Py_ssize_t>(std::size(range))));
  Py_ssize_t at = 0;
  for (const auto& element : range)
    check(PyTuple_SetItem(tuple.get(), at++, Object(convert(element)).release()));
  return tuple;
}
template <class Range>
Object tuple_of(const Range& range) {
  return tuple_of(range, [](const auto& element) { return to_python(element); });
}

/// The package's class of that name.
inline Object class_named(const char* name) {
  return Object(PyObject_GetAttrString(Object(PyImport_ImportModule("pmukit")).get(), name));
}

/// A dictionary, or the keyword arguments of one of the package's classes.
class Fields {
 public:
  template <class T>
  Fields& set(const char* name, const T& value) {
    check(PyDict_SetItemString(dictionary_.get(), name, to_python(value).get()));
    return *this;
  }
  [[nodiscard]] Object dictionary() const { return dictionary_; }
  [[nodiscard]] Object make(const Object& type) const {
    return Object(PyObject_Call(type.get(), Object(PyTuple_New(0)).get(), dictionary_.get()));
  }

 private:
  Object dictionary_{PyDict_New()};
};

/// The value of a result, or else a pmukit.Error is raised.
template <class T>
T take(Result<T> result) {
  if (!result) {
    const Error& error = result.error();
    const Object type = class_named("Error");
    const std::initializer_list<std::string_view> parts = {kind_name(error.kind), error.cause, error.remedy,
                                                           error.place};
    const Object raised(PyObject_CallFunctionObjArgs(type.get(), to_python(error.message()).get(), nullptr));
    auto part = parts.begin();
    for (const char* name : {"kind", "cause", "remedy", "place"})
      check(PyObject_SetAttrString(raised.get(), name, to_python(*part++).get()));
    PyErr_SetObject(type.get(), raised.get());
    throw Raised();
  }
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// From Python.

/// Of a str, bytes or path. It may not hold a NUL.
inline std::string text_of(PyObject* object) {
  PyObject* converted = nullptr;
  if (PyUnicode_FSConverter(object, &converted) == 0) throw Raised();
  return PyBytes_AsString(Object(converted).get());
}

template <class T>
T checked(T number) {
  if (PyErr_Occurred() != nullptr) throw Raised();
  return number;
}
inline int integer_of(PyObject* object) {
  int number = 0;
  if (PyArg_Parse(object, "i", &number) == 0) throw Raised();
  return number;
}

/// A dictionary of arguments. It has every key that is asked for.
class Arguments {
 public:
  explicit Arguments(PyObject* dictionary) : dictionary_(dictionary) {}

  [[nodiscard]] Object at(const char* key) const { return Object(PyMapping_GetItemString(dictionary_, key)); }
  [[nodiscard]] bool has(const char* key) const { return at(key).get() != Py_None; }
  /// Empty for None.
  [[nodiscard]] std::string text(const char* key) const { return has(key) ? text_of(at(key).get()) : ""; }
  [[nodiscard]] bool flag(const char* key) const { return checked(PyObject_IsTrue(at(key).get())) != 0; }
  [[nodiscard]] int integer(const char* key) const { return integer_of(at(key).get()); }
  [[nodiscard]] double number(const char* key) const { return checked(PyFloat_AsDouble(at(key).get())); }
  [[nodiscard]] std::vector<std::string> texts(const char* key) const { return list(key, text_of); }
  [[nodiscard]] std::vector<int> integers(const char* key) const { return list(key, integer_of); }

  /// The enumerator whose name is given. `names` are in the enumeration's order.
  template <class Enum>
  [[nodiscard]] Enum choice(const char* key, std::initializer_list<std::string_view> names) const {
    const std::string given = text(key);
    std::string message = std::string(key) + " must be one of:";
    for (const std::string_view& name : names) {
      if (name == given) return static_cast<Enum>(&name - names.begin());
      message.append(" ").append(name);
    }
    raise(PyExc_ValueError, message.c_str());
  }

 private:
  template <class T>
  [[nodiscard]] std::vector<T> list(const char* key, T (*convert)(PyObject*)) const {
    const Object tuple(PySequence_Tuple(at(key).get()));
    std::vector<T> values;
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple.get()); ++i)
      values.push_back(convert(PyTuple_GetItem(tuple.get(), i)));
    return values;
  }

  PyObject* dictionary_;
};

// Functions and types.

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_;
};

template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// `Function` as Python calls it, with `self` and its one argument or null.
template <Object (*Function)(PyObject*, PyObject*)>
PyObject* guarded(PyObject* self, PyObject* argument) noexcept {
  try {
    return Function(self, argument).release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

/// A Python object that owns a T, which is null until it is opened and after it is closed.
template <class T>
struct Handle {
  PyObject base;
  T* value;

  static T& of(PyObject* self) {
    T* value = reinterpret_cast<Handle*>(self)->value;
    if (value == nullptr) raise(PyExc_ValueError, "it is closed");
    return *value;
  }
  static void reset(PyObject* self, std::unique_ptr<T> value = nullptr) {
    delete std::exchange(reinterpret_cast<Handle*>(self)->value, value.release());
  }
  static Object open(PyObject* self, T value) {
    reset(self, std::make_unique<T>(std::move(value)));
    return Object::none();
  }
  static Object close(PyObject* self, PyObject* /*none*/) {
    reset(self);
    return Object::none();
  }

  /// Adds the type to a module. `name` and `methods` must last.
  static void add_type(const Object& module, const char* name, PyMethodDef* methods) {
    const destructor destroy = [](PyObject* self) {
      reset(self);
      PyTypeObject* type = Py_TYPE(self);
      reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
      Py_DecRef(reinterpret_cast<PyObject*>(type));
    };
    PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(PyType_GenericNew)},
                           {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                           {Py_tp_methods, methods},
                           {}};
    PyType_Spec spec = {name, sizeof(Handle), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    const char* last = name + std::string_view(name).rfind('.') + 1;
    check(PyObject_SetAttrString(module.get(), last, Object(PyType_FromSpec(&spec)).get()));
  }
};

}  // namespace pmukit::python
