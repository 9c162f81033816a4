#include "json/marked.hpp"

#include <fmt/core.h>
#include <yaml.h>

#include <memory>

#include "json/node.hpp"

namespace json {
namespace {

/// `budget` bounds what aliases can expand to, and the depth.
Marked copy_marked(yaml_document_t& document, const yaml_node_t& node, std::size_t& budget, int depth) {
  Marked value{.line = node.start_mark.line + 1};
  if (budget-- == 0 || depth > 16)
    throw Error(fmt::format("line {}: it is too large or too deeply nested", value.line));
  const auto add = [&](int index) {
    value.children.push_back(
        copy_marked(document, *yaml_document_get_node(&document, index), budget, depth + 1));
  };
  if (node.type == YAML_SCALAR_NODE) {
    value.text.assign(reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length);
  } else if (node.type == YAML_SEQUENCE_NODE) {
    value.type = Marked::Type::list;
    for (const auto* item = node.data.sequence.items.start; item != node.data.sequence.items.top; ++item)
      add(*item);
  } else {
    value.type = Marked::Type::map;
    for (const auto* pair = node.data.mapping.pairs.start; pair != node.data.mapping.pairs.top; ++pair) {
      add(pair->key);
      add(pair->value);
    }
  }
  return value;
}

}  // namespace

std::vector<Marked> read_marked(std::string_view bytes) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> parser_owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  std::vector<Marked> documents;
  for (std::size_t budget = 200'000;;) {
    yaml_document_t document;
    if (yaml_parser_load(&parser, &document) == 0) {
      throw Error(parser.error == YAML_READER_ERROR
                      ? fmt::format("it is not UTF-8 or UTF-16: {}", parser.problem)
                      : fmt::format("line {}: {}", parser.problem_mark.line + 1, parser.problem));
    }
    const std::unique_ptr<yaml_document_t, void (*)(yaml_document_t*)> owner(&document, yaml_document_delete);
    const auto* root = yaml_document_get_root_node(&document);
    if (root == nullptr) return documents;
    documents.push_back(copy_marked(document, *root, budget, 0));
  }
}

}  // namespace json
