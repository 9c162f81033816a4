#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/summary/job_summary.hpp"

namespace metrics {

/// A Kubernetes label selector, as kubectl's -l takes it. An empty one matches everything.
class LabelSelector {
 public:
  /// Nothing if `text` is no selector.
  [[nodiscard]] static std::optional<LabelSelector> parse(std::string_view text);
  [[nodiscard]] bool matches(const Labels& labels) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] bool has_its_keys(const Labels& labels) const;

 private:
  struct Term {
    std::string key;
    bool negated = false;
    /// Empty if any value will do.
    std::vector<std::string> values;
  };

  std::vector<Term> terms_;
};

/// The words that `JobFilter::states` takes: a job's states, `stuck`, `waiting` and `deleted`.
[[nodiscard]] std::vector<std::string> state_words();

/// Which jobs to show. An empty member matches every job.
struct JobFilter {
  LabelSelector selector{};
  /// The earliest and the latest `last_event`.
  Stamp since{};
  Stamp until{};
  /// The node of a replica that failed first.
  Symbol node{};
  std::optional<std::string> user{};
  /// A job needs one of them.
  std::vector<std::string> states{};

  [[nodiscard]] bool matches(const JobSummary& summary, Time now) const {
    return matches_but_for_labels(summary, now) && selector.matches(summary.labels);
  }
  /// Whether the selector asks for a label that the job may have had, and that was not kept.
  [[nodiscard]] bool is_in_doubt(const JobSummary& summary, Time now) const {
    return !summary.has_all_labels && !selector.has_its_keys(summary.labels) &&
           matches_but_for_labels(summary, now);
  }

 private:
  [[nodiscard]] bool matches_but_for_labels(const JobSummary& summary, Time now) const;
};

}  // namespace metrics
