#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace json {

/// A value of a small YAML or JSON file that people type, with its place, so that an error can name the line.
struct Marked {
  enum class Type : std::uint8_t { text, list, map };

  Type type = Type::text;
  std::size_t line = 0;
  /// As it is written, whether or not it is a number.
  std::string text{};
  /// Of a map, each key is followed by its value.
  std::vector<Marked> children{};
};

/// One value for each document. Throws `Error`, with the line.
[[nodiscard]] std::vector<Marked> read_marked(std::string_view bytes);

}  // namespace json
