#include <algorithm>
#include <set>

#include "exporter/cli/commands.hpp"
#include "exporter/gather/gather.hpp"
#include "exporter/render/text.hpp"

namespace exporter {
namespace {

/// A shell is no place for an error, so there are no names if the jobs cannot be listed.
std::set<std::string> job_names(std::vector<std::string> words) {
  std::set<std::string> names;
  words.insert(words.end(), {"any", "--no-pods", "--read-only"});
  try {
    const auto options = std::get<ExplainOptions>(parse_options(words));
    const Request request{.all_namespaces = options.all_namespaces,
                          .own_namespace = true,
                          .histories = Request::Histories::none};
    for (const auto& one : gather(options, request).jobs) names.insert(printable(one.job.name));
  } catch (const std::exception&) {
    names.clear();
  }
  return names;
}

}  // namespace

std::string complete(std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const auto begun = std::move(words.back());
  words.pop_back();
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  auto expected = expected_after(words, begun.starts_with('-'));
  if (expected.takes_operand && has("explain")) expected.words = job_names(words);
  std::string lines;
  for (const auto& word : expected.words) {
    if (word.starts_with(begun)) lines += word + '\n';
  }
  return lines + (expected.takes_file || (expected.takes_operand && has("inspect")) ? ":0\n" : ":4\n");
}

}  // namespace exporter
