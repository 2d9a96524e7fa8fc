// Only this file sees nlohmann's parser.
#include "tools/import/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "events/toml/node.hpp"

namespace pmukit::import {
namespace {

constexpr std::size_t kDeepestJson = 16;
constexpr std::size_t kMostFieldsInARow = 256;
constexpr std::size_t kLargestTree = std::size_t{8} << 20;  // In bytes; vendors' largest is under 1 MB.

/// Feeds the parser and counts lines, since its events carry no place.
struct LineCountingIterator {
  // NOLINTBEGIN(readability-identifier-naming): std::iterator_traits fixes these names.
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  const char* at;
  std::uint32_t* line;

  reference operator*() const { return *at; }
  LineCountingIterator& operator++() {
    if (*at++ == '\n') ++*line;
    return *this;
  }
  bool operator==(const LineCountingIterator& other) const { return at == other.at; }
};

/// Receives the parser's events, and passes on to `Self` each value as text, and the start and end of each
/// list or object.
template <class Self>
class Collector {
 public:
  bool boolean(bool value) { return self().add(value ? "1" : "0"); }
  bool number_integer(std::int64_t value) { return self().add(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return self().add(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return self().add(text); }
  bool string(std::string& text) { return self().add(trim(text)); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& text) {
    key_ = text;
    return true;
  }
  bool end_object() { return self().end_array(); }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const std::exception& fault) {
    // "[json.exception...] parse error at line 1, column 2: syntax error while parsing value - CAUSE"
    std::string_view cause = fault.what();
    if (const std::size_t dash = cause.find(" - "); dash != std::string_view::npos)
      cause.remove_prefix(dash + 3);
    return refuse(ErrorKind::bad_input,
                  format("malformed JSON: {:.200}", cause.substr(0, cause.find("; last read"))));
  }

 protected:
  explicit Collector(const std::string& name) : here_{name, 1} {}

  Result<void> read(std::string_view text) {
    const LineCountingIterator first{text.data(), &here_.line};
    const LineCountingIterator last{text.data() + text.size(), &here_.line};
    if (!nlohmann::json::sax_parse(first, last, &self())) return fail(std::move(error_));
    return {};
  }

  bool allows_depth(std::size_t depth) {
    return depth <= kDeepestJson ||
           refuse(ErrorKind::limit, format("the JSON nests more than {} deep", kDeepestJson));
  }
  bool refuse(ErrorKind kind, std::string cause, std::string remedy = {}) {
    error_ = {kind, std::move(cause), std::move(remedy), here_.text()};
    return false;
  }

  catalog::Origin here_;
  std::string key_;

 private:
  Self& self() { return static_cast<Self&>(*this); }
  Error error_;
};

class RowCollector : public Collector<RowCollector> {
 public:
  explicit RowCollector(const std::string& name) : Collector(name) { file_.header.origin = here_; }

  Result<JsonFile> parse(std::string_view text) && {
    PMUKIT_TRY(read(text));
    return std::move(file_);
  }

  bool null() { return !is_in(Place::rows) || refuse_row(); }
  bool add(std::string_view value) {
    if (places_.empty() || is_in(Place::rows)) return refuse_row();
    if (is_in(Place::header)) file_.header.fields.push_back({key_, std::string(value)});
    if (!is_in(Place::row)) return true;
    auto& fields = file_.rows.back().fields;
    fields.push_back({key_, std::string(value)});
    return fields.size() <= kMostFieldsInARow ||
           refuse(ErrorKind::limit, format("a row has more than {} keys", kMostFieldsInARow));
  }

  bool start_object(std::size_t /*size*/) {
    if (is_in(Place::rows)) {
      file_.rows.push_back({.origin = here_});
      return enter(Place::row);
    }
    const bool is_header = places_.empty() || (is_in(Place::header) && same_name(key_, "Header"));
    return enter(is_header ? Place::header : Place::elsewhere);
  }
  bool start_array(std::size_t /*size*/) {
    if (is_in(Place::rows)) return refuse_row();
    const bool is_rows = places_.empty() || (is_in(Place::header) && same_name(key_, "Events"));
    return enter(is_rows ? Place::rows : Place::elsewhere);
  }
  bool end_array() {
    places_.pop_back();
    return true;
  }

 private:
  enum class Place : std::uint8_t { header, rows, row, elsewhere };

  [[nodiscard]] bool is_in(Place place) const { return !places_.empty() && places_.back() == place; }

  bool enter(Place place) {
    if (is_in(Place::row)) {
      return refuse(ErrorKind::bad_input, format("'{}' holds a list or an object", key_),
                    "write it as text, such as \"0,1\"");
    }
    if (places_.size() == 1 && place == Place::elsewhere) file_.parts.push_back(key_);
    places_.push_back(place);
    return allows_depth(places_.size());
  }

  bool refuse_row() {
    return refuse(ErrorKind::bad_input, "expected an event here",
                  R"(a table is a list of objects such as {"EventName": ...})");
  }

  std::vector<Place> places_;
  JsonFile file_;
};

class TreeCollector : public Collector<TreeCollector> {
 public:
  explicit TreeCollector(const std::string& name) : Collector(name) {}

  Result<catalog::DraftNode> parse(std::string_view text) && {
    PMUKIT_TRY(read(text));
    const auto roots = members(open_.front());
    return roots.empty() ? catalog::DraftNode() : std::move(roots.front());
  }

  static bool null() { return true; }
  bool add(std::string_view value) {
    append({.key = std::exchange(key_, {}), .value = std::string(value), .origin = here_});
    return true;
  }
  bool start_object(std::size_t /*size*/) {
    open_.push_back({.key = std::exchange(key_, {}), .origin = here_});
    return allows_depth(open_.size() - 1);
  }
  bool start_array(std::size_t size) { return start_object(size); }
  bool end_array() {
    catalog::DraftNode finished = std::move(open_.back());
    open_.pop_back();
    append(std::move(finished));
    return true;
  }

 private:
  void append(catalog::DraftNode node) {
    std::get<catalog::DraftNode::Children>(open_.back().value).push_back(std::move(node));
  }

  std::vector<catalog::DraftNode> open_{1};  // A holder for the root, and then the nodes that haven't ended.
};

}  // namespace

std::string_view JsonRow::operator[](std::string_view key) const {
  const auto field =
      std::find_if(fields.begin(), fields.end(), [&](const auto& each) { return same_name(each.key, key); });
  return field == fields.end() ? std::string_view() : field->value;
}

Result<JsonFile> parse_json_rows(std::string_view text, const std::string& name) {
  return RowCollector(name).parse(text);
}

Result<JsonFile> read_json_rows(const std::string& path) {
  return parse_json_rows(PMUKIT_TRY(read_user_file(path)), path);
}

bool JsonFile::has_part(std::string_view key) const { return std::ranges::count(parts, key) != 0; }

Result<catalog::DraftNode> parse_json_tree(std::string_view text, const std::string& name) {
  if (text.size() > kLargestTree)
    return fail(ErrorKind::limit, format("larger than the limit of {} bytes", kLargestTree), {}, name);
  return TreeCollector(name).parse(text);
}

Result<catalog::DraftNode> read_json_tree(const std::string& path) {
  return parse_json_tree(PMUKIT_TRY(read_user_file(path)), path);
}

const catalog::DraftNode& node_at(const catalog::DraftNode& node,
                                  std::initializer_list<std::string_view> keys) {
  static const catalog::DraftNode nothing;
  const catalog::DraftNode* found = &node;
  for (const std::string_view key : keys) found = found != nullptr ? found->find(key) : nullptr;
  return found != nullptr ? *found : nothing;
}

std::string_view text_of(const catalog::DraftNode& node) {
  const auto* text = std::get_if<std::string>(&node.value);
  return text != nullptr ? *text : std::string_view();
}

}  // namespace pmukit::import
