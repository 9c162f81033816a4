#include "metrics/summary/job_filter.hpp"

#include <algorithm>

namespace metrics {
namespace {

/// Takes words and signs off the front of a selector, and the blanks after them.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { advance(0); }
  [[nodiscard]] bool done() const { return text_.empty(); }

  bool take(std::string_view sign) {
    const bool found = text_.starts_with(sign);
    if (found) advance(sign.size());
    return found;
  }
  std::string word() {
    const auto* end = std::ranges::find_if(text_, [](char c) {
      return !is_alphanumeric(c) && std::string_view("-_./").find(c) == std::string_view::npos;
    });
    std::string found(text_.begin(), end);
    advance(found.size());
    return found;
  }

 private:
  void advance(std::size_t size) {
    text_.remove_prefix(std::min(text_.find_first_not_of(' ', size), text_.size()));
  }

  std::string_view text_;
};

}  // namespace

std::optional<LabelSelector> LabelSelector::parse(std::string_view text) {
  LabelSelector selector;
  Scanner in(text);
  if (in.done()) return selector;
  do {
    auto& term = selector.terms_.emplace_back();
    term.negated = in.take("!");
    term.key = in.word();
    if (term.key.empty()) return std::nullopt;
    if (term.negated) continue;
    term.negated = in.take("!=");
    if (term.negated || in.take("==") || in.take("=")) {
      term.values.push_back(in.word());
    } else if (const auto set = in.word(); !set.empty()) {
      term.negated = set == "notin";
      if ((set != "in" && !term.negated) || !in.take("(")) return std::nullopt;
      do {
        term.values.push_back(in.word());
      } while (in.take(","));
      if (!in.take(")")) return std::nullopt;
    }
  } while (in.take(","));
  return in.done() ? std::optional(selector) : std::nullopt;
}

bool LabelSelector::matches(const Labels& labels) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto found = labels.find(term.key);
    const bool has =
        found != labels.end() && (term.values.empty() || std::ranges::count(term.values, found->second) > 0);
    return has != term.negated;
  });
}

std::vector<std::string> LabelSelector::keys() const {
  std::vector<std::string> found;
  found.reserve(terms_.size());
  for (const auto& term : terms_) found.push_back(term.key);
  return found;
}

bool LabelSelector::has_its_keys(const Labels& labels) const {
  return std::ranges::all_of(terms_, [&](const Term& term) { return labels.contains(term.key); });
}

std::vector<std::string> state_words() {
  std::vector<std::string> words{"stuck", "waiting", "deleted"};
  for (const auto state : all<JobState>) words.emplace_back(name(state));
  return words;
}

bool JobFilter::matches_but_for_labels(const JobSummary& summary, Time now) const {
  const auto is_in = [&](const std::string& state) {
    if (state == "stuck") return is_stuck(summary.present(), now);
    if (state == "deleted") return summary.deleted;
    if (state == "waiting") return summary.present().waiting() != nullptr;
    return state == name(summary.state) && (!summary.deleted || is_finished(summary.state));
  };
  return summary.last_event() >= since && (!until || summary.last_event() <= until) &&
         (node.empty() || summary.any_failure_has(&PodFailure::node, node)) &&
         (!user || *user == summary.user) && (states.empty() || std::ranges::any_of(states, is_in));
}

}  // namespace metrics
