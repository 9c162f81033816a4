#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// Finds the edges of JSON values without parsing them, at any depth and in any size. Nothing here
/// validates: what is found still goes through `Parser`.
namespace json {

/// Finds where an object, array or string ends, in text that arrives in pieces.
class Extent {
 public:
  /// How many bytes of `piece` belong to the value. The first piece starts with its first byte.
  std::size_t feed(std::string_view piece);
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  void step(char byte);
  /// Takes eight bytes at once, as `step` would. Returns false, and takes none, if they have an escape or may
  /// end the value.
  bool step_over_word(const char* text);

  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool complete_ = false;
};

/// The object, array or string that `text` starts with; all of `text` if it is cut short.
[[nodiscard]] std::string_view first_value(std::string_view text);

/// The text of the object, array or string under `key` in `object`, which may be cut short.
[[nodiscard]] std::string_view find_member(std::string_view object, std::string_view key);

/// Such as "line 3, column 14".
[[nodiscard]] std::string place(std::string_view text, std::size_t offset);

}  // namespace json
