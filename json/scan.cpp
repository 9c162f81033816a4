#include "json/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace json {
namespace {

using Word = std::uint64_t;
using WordBytes = char __attribute__((vector_size(sizeof(Word))));

/// Multiplying a word by this gives the running sums of its bytes.
constexpr Word ones = 0x0101'0101'0101'0101;
constexpr unsigned last_byte = 56;
static_assert(std::endian::native == std::endian::little);

/// 1 in each byte that is `wanted`, and 0 in the others.
Word matches(WordBytes bytes, char wanted) { return std::bit_cast<Word>(bytes == wanted) & ones; }

}  // namespace

inline void Extent::step(char byte) {
  if (escaped_) {
    escaped_ = false;
  } else if (byte == '"') {
    in_string_ = !in_string_;
    complete_ = !in_string_ && depth_ == 0;
  } else if (in_string_) {
    escaped_ = byte == '\\';
  } else if (byte == '{' || byte == '[') {
    ++depth_;
  } else if (byte == '}' || byte == ']') {
    complete_ = depth_-- <= 1;
  }
}

inline bool Extent::step_over_word(const char* text) {
  WordBytes bytes;
  std::memcpy(&bytes, text, sizeof bytes);
  const Word quoted = ((matches(bytes, '"') * ones) & ones) ^ (in_string_ ? ones : 0);
  // A bracket differs from its brace only in the bit of a space.
  const Word opening = matches(bytes | ' ', '{') & ~quoted;
  const Word closing = matches(bytes | ' ', '}') & ~quoted;
  // Each byte is the depth after it, plus `bias`, less the depth before the word.
  constexpr Word bias = sizeof(Word);
  const Word depths = (bias + opening - closing) * ones;
  const bool may_end =
      depth_ <= bias && matches(std::bit_cast<WordBytes>(depths), static_cast<char>(bias - depth_)) != 0;
  if (escaped_ || may_end || depth_ == 0 || matches(bytes, '\\') != 0) return false;
  depth_ += (depths >> last_byte) - bias;
  in_string_ = quoted >> last_byte != 0;
  return true;
}

std::size_t Extent::feed(std::string_view piece) {
  // A copy, because a store to a member could alias the text and would keep the members out of registers.
  auto extent = *this;
  std::size_t at = 0;
  while (at < piece.size() && !extent.complete_) {
    const auto end = std::min(at + sizeof(Word), piece.size());
    if (end - at == sizeof(Word) && extent.step_over_word(&piece[at])) at = end;
    while (at < end && !extent.complete_) extent.step(piece[at++]);
  }
  *this = extent;
  return at;
}

std::string_view first_value(std::string_view text) { return text.substr(0, Extent().feed(text)); }

std::string_view find_member(std::string_view object, std::string_view key) {
  const auto advance = [&object](std::size_t to) { object.remove_prefix(std::min(to, object.size())); };
  advance(object.find('"'));
  while (!object.empty()) {
    const auto name = first_value(object);
    advance(name.size());
    advance(object.find_first_not_of(": \t\r\n"));
    if (object.find_first_of("\"{[") == 0) {
      const auto value = first_value(object);
      if (name.size() == key.size() + 2 && name.substr(1, key.size()) == key) return value;
      advance(value.size());
    }
    advance(object.find('"'));
  }
  return {};
}

std::string place(std::string_view text, std::size_t offset) {
  const auto before = text.substr(0, offset);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     before.size() - (before.rfind('\n') + 1) + 1);
}

}  // namespace json
