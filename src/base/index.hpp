// Indexes with types of their own, so that one kind can't be used for another.
#pragma once

#include <cstddef>
#include <vector>

namespace pmukit {

/// A vector that is subscripted by `Index`, an `enum class` of no values.
template <class Index, class T>
class IndexedVector : public std::vector<T> {
 public:
  using std::vector<T>::vector;

  T& operator[](Index index) { return std::vector<T>::operator[](static_cast<std::size_t>(index)); }
  const T& operator[](Index index) const {
    return std::vector<T>::operator[](static_cast<std::size_t>(index));
  }

  /// The index that the next element will get.
  [[nodiscard]] Index next_index() const { return static_cast<Index>(this->size()); }
  [[nodiscard]] Index index_of(const T& element) const { return static_cast<Index>(&element - this->data()); }
};

}  // namespace pmukit
