#include "exporter/render/passage.hpp"

#include <fmt/core.h>

#include <sstream>

#include "exporter/render/text.hpp"

namespace exporter {
namespace {

constexpr std::size_t terminal_width = 100;
constexpr std::size_t max_quoted_lines = 5;

/// Words in lines of at most `room` bytes.
std::vector<std::string> wrap(const std::string& text, std::size_t room) {
  std::vector<std::string> lines;
  std::istringstream input(text);
  for (std::string paragraph; std::getline(input, paragraph);) {
    std::istringstream words(paragraph);
    bool fresh = true;
    for (std::string word; words >> word; fresh = false) {
      if (fresh || lines.back().size() + word.size() >= room) lines.emplace_back();
      lines.back().append(lines.back().empty() ? "" : " ").append(word, 0, 2 * room);
    }
  }
  return lines;
}

std::string quoted_lines(const Passage& quote, std::string_view indent) {
  auto lines = wrap(quote.text, terminal_width - 2 - indent.size());
  if (lines.size() > max_quoted_lines) {
    if (quote.from_the_end) lines.erase(lines.begin(), lines.end() - max_quoted_lines);
    lines.resize(max_quoted_lines);
    quote.from_the_end ? lines.front().insert(0, "... ") : lines.back() += " ...";
  }
  return joined(lines, "",
                [&](const auto& line) { return fmt::format("{}> {}\n", indent, printable(line)); });
}

}  // namespace

std::string story_text(const Story& story, bool colour) {
  using Part = Passage::Part;
  std::vector<Row> replicas;
  for (const auto& passage : story) {
    if (passage.part == Part::replicas) replicas.push_back(passage.cells);
  }
  std::istringstream table(text_table(std::move(replicas)));
  std::string all;
  auto before = Part::title;
  for (const auto& passage : story) {
    auto lead = printable(passage.lead);
    if (passage.part == Part::replicas) std::getline(table, lead);
    if (colour && passage.tone != Tone::plain)
      lead = fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(passage.tone), lead);
    const auto text = printable(passage.text);
    switch (passage.part) {
      case Part::title:
      case Part::line:
      case Part::gap:
        all += fmt::format("{}{}\n", lead, text);
        break;
      case Part::state:
        all += fmt::format("State: {}{}\n", lead, text);
        break;
      case Part::heading:
        all += fmt::format("\n{}{}{}\n", lead, text.empty() ? "" : " ", text);
        break;
      case Part::detail:
      case Part::replicas:
        all += fmt::format("  {}{}\n", lead, text);
        break;
      case Part::advice:
        for (const auto& line : wrap(text, terminal_width - 2)) all += fmt::format("  {}\n", line);
        break;
      case Part::quote:
        all += quoted_lines(passage, before == Part::moment ? "    " : "  ");
        break;
      case Part::moment:
        all += fmt::format("  {:20}  {}  {}\n", passage.cells.at(0), lead, text);
        break;
      case Part::command:
        all += fmt::format("{} {}\n", lead, text);
        break;
    }
    before = passage.part;
  }
  return all;
}

}  // namespace exporter
