#include "metrics/exposition.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

namespace metrics {
namespace {

constexpr std::size_t samples_per_piece = 400;

bool is_served(const JobReport& report, const Snapshot& snapshot) {
  const auto& job = *report.job;
  if (!job.readable) return false;
  if (snapshot.options.per_job == PerJob::all || !is_finished(job.state) || !report.problems().empty())
    return true;
  const auto finished = job.completed ? job.completed : job.state_since ? job.state_since : job.created;
  return finished && snapshot.taken - *finished < std::chrono::hours(1);
}

/// A run of one family's samples.
class Piece final : public Samples {
 public:
  explicit Piece(const Family& family) : family_(family) {}
  [[nodiscard]] bool full() const { return metrics_.size() >= samples_per_piece; }

  Piece& about(const SeriesKey& series) { return about(series.kind, series.job_namespace); }
  Piece& about(Kind kind, const std::string& job_namespace) {
    subject_ = {{"job_namespace", job_namespace}, {"framework", std::string(spec_of(kind).framework)}};
    return *this;
  }
  Piece& named(const std::string& job_name) {
    subject_.push_back({"job_name", job_name});
    return *this;
  }

  void add(Values labels, double value) override {
    auto& metric = start(labels);
    metric.counter.value = metric.gauge.value = value;
  }

  void add(Values labels, const Bounds& bounds, const Histogram& histogram) override {
    auto& out = start(labels).histogram;
    out.sample_sum = static_cast<double>(histogram.sum);
    for (std::size_t i = 0; i < histogram.buckets.size(); ++i) {
      out.sample_count += histogram.buckets.at(i);
      out.bucket.push_back({out.sample_count, i < bounds.size() ? static_cast<double>(bounds.at(i))
                                                                : std::numeric_limits<double>::infinity()});
    }
  }

  std::string text(bool with_header) && {
    if (metrics_.empty()) return {};
    std::vector<prometheus::MetricFamily> one(1);
    one[0] = {family_.name, with_header ? family_.help : "", family_.type, std::move(metrics_)};
    auto text = prometheus::TextSerializer().Serialize(one);
    // The serializer always writes a TYPE line, and a family may have only one.
    return with_header ? std::move(text) : std::move(text.erase(0, text.find('\n') + 1));
  }

 private:
  prometheus::ClientMetric& start(Values labels) {
    auto& metric = metrics_.emplace_back();
    metric.label.reserve(subject_.size() + labels.size());
    metric.label.assign(subject_.begin(), subject_.end());
    for (std::size_t i = 0; i < labels.size(); ++i)
      metric.label.push_back({family_.labels.at(i), std::string(labels[i])});
    return metric;
  }

  const Family& family_;
  std::vector<prometheus::ClientMetric::Label> subject_;
  std::vector<prometheus::ClientMetric> metrics_;
};

/// Fills a piece from the subject `next` on. Each call returns whether the family is finished.
struct Filler {
  const Snapshot& snapshot;
  const std::vector<const JobReport*>& jobs;
  Piece& piece;
  std::size_t& next;

  template <class Subjects, class Visit>
  bool each(const Subjects& subjects, Visit visit) {
    auto subject = std::next(subjects.begin(), static_cast<std::ptrdiff_t>(next));
    for (; subject != subjects.end() && !piece.full(); ++subject, ++next) visit(*subject);
    return subject == subjects.end();
  }

  bool operator()(const Family::OfTotals& sample) {
    return !snapshot.committed || each(snapshot.committed->totals, [&](const auto& entry) {
      sample(entry.second, piece.about(entry.first));
    });
  }
  bool operator()(const Family::OfCurrent& sample) {
    return each(snapshot.census.current,
                [&](const auto& entry) { sample(entry.second, piece.about(entry.first)); });
  }
  bool operator()(const Family::OfJob& sample) {
    return each(jobs, [&](const JobReport* report) {
      sample(*report, piece.about(report->job->kind, report->job->job_namespace).named(report->job->name));
    });
  }
  bool operator()(const Family::OfFailure& sample) {
    return each(snapshot.failures, [&](const auto& failure) {
      sample(failure, piece.about(failure.series).named(failure.job_name));
    });
  }
  bool operator()(const Family::OfExporter& sample) {
    if (snapshot.self) sample(*snapshot.self, snapshot.committed.get(), piece);
    return true;
  }
};

}  // namespace

Exposition::Exposition(std::shared_ptr<const Snapshot> snapshot)
    : snapshot_(std::move(snapshot)), families_(families(snapshot_->options)) {
  for (const auto& report : snapshot_->census.jobs) {
    if (is_served(report, *snapshot_)) jobs_.push_back(&report);
  }
}

std::string Exposition::next() {
  constexpr std::size_t enough = std::size_t{32} * 1024;
  std::string text;
  while (text.size() < enough && family_ < families_.size()) {
    Piece piece(families_[family_]);
    const bool finished = std::visit(Filler{*snapshot_, jobs_, piece, subject_}, families_[family_].sample);
    text += std::move(piece).text(!std::exchange(header_written_, !finished));
    if (finished) {
      ++family_;
      subject_ = 0;
    }
  }
  return text;
}

}  // namespace metrics
