#include "json/parser.hpp"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <array>
#include <charconv>

namespace json {
namespace {

constexpr std::size_t ordinary_bytes = std::size_t{64} * 1024;

/// Builds the document, and stops the parser at `max_depth`.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON's handler concept
struct DepthGuard {
  rapidjson::Document& out;
  int depth = 0;

  bool Null() { return out.Null(); }
  bool Bool(bool value) { return out.Bool(value); }
  bool Int(int value) { return out.Int(value); }
  bool Uint(unsigned value) { return out.Uint(value); }
  bool Int64(std::int64_t value) { return out.Int64(value); }
  bool Uint64(std::uint64_t value) { return out.Uint64(value); }
  bool Double(double value) { return out.Double(value); }
  /// Numbers stay text until here because RapidJSON 1.1 overflows on extreme exponents.
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    std::int64_t whole = 0;
    const auto [end, error] = std::from_chars(text, text + size, whole);
    if (error == std::errc{} && end == text + size) return out.Int64(whole);
    double real = 0;
    std::from_chars(text, text + size, real);
    return out.Double(real);
  }
  bool String(const char* text, rapidjson::SizeType size, bool copy) { return out.String(text, size, copy); }
  bool Key(const char* text, rapidjson::SizeType size, bool copy) { return out.Key(text, size, copy); }
  bool StartObject() { return ++depth <= max_depth && out.StartObject(); }
  bool StartArray() { return ++depth <= max_depth && out.StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return --depth >= 0 && out.EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return --depth >= 0 && out.EndArray(size); }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

struct Parser::Memory {
  std::string text;
  alignas(std::max_align_t) std::array<char, ordinary_bytes> arena;
  rapidjson::MemoryPoolAllocator<> pool{arena.data(), arena.size()};
  rapidjson::Document document{&pool};
};

Parser::Parser() : memory_(std::make_unique_for_overwrite<Memory>()) {}

Parser::~Parser() = default;

Node Parser::parse_joined(std::initializer_list<std::string_view> pieces) {
  auto& text = memory_->text;
  memory_->document.SetNull();
  memory_->pool.Clear();
  text.clear();
  if (text.capacity() > ordinary_bytes) text.shrink_to_fit();
  for (const auto piece : pieces) text += piece;

  rapidjson::InsituStringStream stream(text.data());
  rapidjson::ParseResult result;
  auto generate = [&](rapidjson::Document& document) {
    DepthGuard guard{document};
    result = rapidjson::Reader().Parse<rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag>(
        stream, guard);
    return !result.IsError();
  };
  memory_->document.Populate(generate);

  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw SyntaxError("nested more than " + std::to_string(max_depth) + " levels deep", result.Offset());
  }
  if (result.IsError()) throw SyntaxError(rapidjson::GetParseError_En(result.Code()), result.Offset());
  if (stream.Tell() != text.size()) throw SyntaxError("a NUL byte", stream.Tell());
  return {memory_->document, {}};
}

}  // namespace json
