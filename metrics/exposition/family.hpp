#pragma once

#include <prometheus/metric_type.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "metrics/exposition/snapshot.hpp"

namespace metrics {

inline constexpr auto counter = prometheus::MetricType::Counter;
inline constexpr auto gauge = prometheus::MetricType::Gauge;

class Samples;

/// A metric's name, type, help, labels and values, in one place.
struct Family {
  /// What a family has samples for. Each kind of subject brings labels of its own.
  using OfTotals = std::function<void(const Totals&, Samples&)>;
  using OfOtherPods = std::function<void(const Totals::HeldTime&, Samples&)>;
  using OfCurrent = std::function<void(const Per<JobState, std::uint64_t>&, Samples&)>;
  using OfJob = std::function<void(const JobReport&, Samples&)>;
  using OfTimeHeld = std::function<void(const Accelerators&, Samples&)>;
  using OfIncident = std::function<void(const Incident&, Samples&)>;
  using OfSurroundings = std::function<void(const Surroundings&, Samples&)>;
  using OfExporter = std::function<void(const SelfReport&, const Committed*, Samples&)>;

  std::string name;
  prometheus::MetricType type;
  std::string help;
  /// Besides those of the subject, and those that come with a sample.
  std::vector<std::string> labels;
  std::variant<OfTotals, OfOtherPods, OfCurrent, OfJob, OfTimeHeld, OfIncident, OfSurroundings, OfExporter>
      sample;
};

/// Every family that is served with these options.
[[nodiscard]] std::vector<Family> families(const ExpositionOptions& options);
[[nodiscard]] std::vector<Family> exporter_families();

/// Takes the samples of one family. Label values follow the order of `Family::labels`.
class Samples {
 public:
  using Values = std::span<const std::string_view>;

  /// `more` are further labels, by their names.
  virtual void add(Values labels, double value, const Labels& more) = 0;
  virtual void add(Values labels, const Bounds& bounds, const Histogram& histogram) = 0;

  template <class Number>
  void add(std::initializer_list<std::string_view> labels, Number value, const Labels& more = {}) {
    add(Values(labels.begin(), labels.size()), static_cast<double>(value), more);
  }
  template <class Number>
  void add_if(const std::optional<Number>& value) {
    if (value) add({}, *value);
  }
  void add_if(Stamp time, std::initializer_list<std::string_view> labels = {}, const Labels& more = {}) {
    if (time) add(labels, (*time).time_since_epoch().count(), more);
  }
  /// One sample for each enumerator, labelled with its name.
  template <class Enum>
  void add_each(const Per<Enum, std::uint64_t>& values) {
    for (const auto key : all<Enum>) add({name(key)}, values[key]);
  }

 protected:
  ~Samples() = default;
};

}  // namespace metrics
