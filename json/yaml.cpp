#include "json/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

#include "json/parser.hpp"
#include "json/scan.hpp"
#include "json/writer.hpp"

namespace json {
namespace {

/// Aliases of aliases grow exponentially, so their expansion has a budget.
constexpr std::size_t max_alias_bytes = std::size_t{16} << 20;

bool is_integer(std::string_view text) {
  if (text == "0") return true;
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.size() <= 18 && text[0] != '0' &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// An unquoted scalar, typed as the YAML 1.1 of kubectl types it. Fractions stay strings.
std::string plain_scalar(const std::string& text) {
  constexpr std::array truths{"true", "True", "TRUE", "yes", "Yes", "YES"};
  constexpr std::array falsehoods{"false", "False", "FALSE", "no", "No", "NO"};
  if (std::ranges::find(truths, text) != truths.end()) return "true";
  if (std::ranges::find(falsehoods, text) != falsehoods.end()) return "false";
  return is_integer(text) ? text : quote(text);
}

class Converter final : public YAML::EventHandler {
 public:
  std::vector<std::string> take_documents() { return std::exchange(documents_, {}); }
  [[nodiscard]] std::size_t line() const { return static_cast<std::size_t>(start_.line) + 1; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports empty documents for ever at a stray "," or "]".
    if (mark.pos == start_.pos) throw YAML::ParserException(mark, "unexpected character");
    start_ = mark;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add("null", anchor); }
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    add(tag == "?" ? plain_scalar(value) : quote(value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias inside its own anchor");
    alias_bytes_ += found->second.size();
    if (alias_bytes_ > max_alias_bytes) throw YAML::ParserException(mark, "aliases expand to over 16 MiB");
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnSequenceEnd() override {
    const auto sequence = close();
    add(array(sequence.values), sequence.anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnMapEnd() override {
    const auto map = close();
    const std::span values(map.values);
    // Output that was appended with `>>` has no separator: its first key just comes round again.
    std::size_t first = 0;
    for (std::size_t i = 2; open_.empty() && i < values.size(); i += 2) {
      if (values[i] != values[0]) continue;
      add(object_of(values.subspan(first, i - first)), YAML::NullAnchor);
      first = i;
    }
    add(object_of(values.subspan(first)), map.anchor);
  }

 private:
  struct Collection {
    YAML::anchor_t anchor;
    std::vector<std::string> values;
  };

  /// The members of one object or of a list of them, each led by a comma.
  static std::string members_of(std::string_view objects) {
    std::string members;
    for (auto at = objects.find_first_of("{\""); at != std::string_view::npos;) {
      const auto object = first_value(objects.substr(at));
      if (object.size() > 2 && object[0] == '{') (members += ',') += object.substr(1, object.size() - 2);
      at = objects.find_first_of("{\"", at + object.size());
    }
    return members;
  }

  static std::string object_of(std::span<const std::string> keys_and_values) {
    std::string own;
    std::string merged;
    for (std::size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
      const auto& key = keys_and_values[i];
      const auto& value = keys_and_values[i + 1];
      if (key == R"("<<")") {
        merged += members_of(value);
      } else {
        own += fmt::format(",{}:{}", key.starts_with('"') ? key : quote(key), value);
      }
    }
    // A lookup finds the first of equal keys, so the map's own members override the merged ones.
    own += merged;
    return '{' + own.erase(0, 1) + '}';
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == max_depth) {
      throw YAML::ParserException(mark, fmt::format("nested more than {} levels deep", max_depth));
    }
    open_.push_back({anchor, {}});
  }

  Collection close() {
    auto collection = std::move(open_.back());
    open_.pop_back();
    return collection;
  }

  void add(std::string value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    (open_.empty() ? documents_ : open_.back().values).push_back(std::move(value));
  }

  YAML::Mark start_ = YAML::Mark::null_mark();
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, std::string> anchors_;
  std::size_t alias_bytes_ = 0;
  std::vector<std::string> documents_;
};

}  // namespace

void read_yaml(const std::string& text, const DocumentHandler& handle) {
  std::istringstream input(text);
  Converter converter;
  Parser parser;
  try {
    for (YAML::Parser yaml(input); yaml.HandleNextDocument(converter);) {
      for (const auto& document : converter.take_documents()) {
        if (const auto root = parser.parse(document)) handle(root, converter.line());
      }
    }
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("line {}, column {}: {}", error.mark.line + 1, error.mark.column + 1, error.msg));
  } catch (const SyntaxError& error) {
    throw Error(fmt::format("line {}: {}", converter.line(), error.what()));
  }
}

}  // namespace json
