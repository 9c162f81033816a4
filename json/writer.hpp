#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace json {

/// `text` as a JSON string, quotes included.
[[nodiscard]] std::string quote(std::string_view text);

/// An array of values that are JSON already.
[[nodiscard]] std::string array(const std::vector<std::string>& values);

/// Builds an object member by member.
class Object {
 public:
  Object& text(std::string_view key, std::string_view value) { return raw(key, quote(value)); }
  Object& integer(std::string_view key, std::int64_t value) { return raw(key, std::to_string(value)); }
  Object& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  Object& object(std::string_view key, const Object& value) { return raw(key, value.str()); }
  /// `value` is JSON already.
  Object& raw(std::string_view key, std::string_view value);

  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace json
