#include "json/documents.hpp"

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <string>

#include "json/parser.hpp"
#include "json/scan.hpp"
#include "json/yaml.hpp"

namespace json {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::size_t newlines(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

std::string place(std::string_view text, std::size_t offset) {
  const auto before = text.substr(0, offset);
  return fmt::format("line {}, column {}", newlines(before) + 1,
                     before.size() - (before.rfind('\n') + 1) + 1);
}

/// Drops every byte-order mark, since files joined with `cat` have one each.
std::string to_utf8(std::string_view bytes) {
  constexpr unsigned byte_order_mark = 0xFEFF;
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  rapidjson::StringBuffer output;
  unsigned code = 0;
  bool valid = true;
  while ((valid = rapidjson::AutoUTF<unsigned>::Decode(input, &code) && code <= 0x10FFFF) && code != 0) {
    if (code != byte_order_mark) rapidjson::UTF8<>::Encode(output, code);
  }
  std::string text(output.GetString(), output.GetSize());
  if (!valid || memory.Tell() < bytes.size()) {
    throw Error(place(text, text.size()) + ": not text in UTF-8 or UTF-16");
  }
  return text;
}

/// The length of the blanks and YAML document separators that `text` starts with.
std::size_t filler(std::string_view text) {
  auto at = text.find_first_not_of(blanks);
  while (at != std::string_view::npos && text.substr(at).starts_with("---")) {
    at = text.find_first_not_of(blanks, at + 3);
  }
  return std::min(at, text.size());
}

/// True for JSON, false for YAML, whose flow style also starts with a brace but quotes no key.
bool is_json(std::string_view text) {
  text.remove_prefix(filler(text));
  const auto inside = text.find_first_not_of(" \t\r\n{[");
  return text.find_first_of("{[") == 0 && (inside == std::string_view::npos || text[inside] == '"');
}

void read_json(std::string_view text, const DocumentHandler& handle) {
  Parser parser;
  std::size_t line = 1;
  std::size_t previous = 0;
  for (auto at = filler(text); at < text.size(); at += filler(text.substr(at))) {
    line += newlines(text.substr(previous, at - previous));
    previous = at;
    const auto document = first_value(text.substr(at));
    Node root;
    try {
      root = parser.parse(document);
    } catch (const SyntaxError& error) {
      throw Error(fmt::format("{}: {}", place(text, at + error.offset()), error.what()));
    }
    if (root) handle(root, line);
    at += document.size();
  }
}

}  // namespace

void read_documents(std::string_view bytes, const DocumentHandler& handle) {
  const auto text = to_utf8(bytes);
  if (is_json(text)) {
    read_json(text, handle);
  } else {
    read_yaml(text, handle);
  }
}

}  // namespace json
