#include "metrics/exposition/exposition.hpp"

#include <fmt/format.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace metrics {
namespace {

constexpr std::size_t piece_bytes = std::size_t{32} * 1024;

bool is_served(const JobReport& report, const Snapshot& snapshot) {
  if (!report.job->readable) return false;
  if (snapshot.options.per_job == PerJob::all || !is_finished(report.state) || !report.problems().empty())
    return true;
  return snapshot.taken - *finished_at(*report.job) < std::chrono::hours(1);
}

template <class Value>
void fetch_early(const Value& value) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t offset = 0; offset < sizeof value; offset += cache_line)
    __builtin_prefetch(reinterpret_cast<const char*>(&value) + offset);
}

using Buffer = fmt::memory_buffer;

/// Ends with a comma.
void append_label(Buffer& out, std::string_view label, std::string_view value) {
  const auto start = out.size();
  out.resize(start + label.size() + 2 * value.size() + 4);
  auto* end = std::ranges::copy(label, out.data() + start).out;
  *end++ = '=';
  *end++ = '"';
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') *end++ = '\\';
    *end++ = c == '\n' ? 'n' : c;
  }
  *end++ = '"';
  *end++ = ',';
  out.resize(static_cast<std::size_t>(end - out.data()));
}

/// A run of one family's samples. prometheus-cpp writes the family's header. The samples, of which there can
/// be a hundred thousand, are written here, in a fraction of its time.
class Piece final : public Samples {
 public:
  explicit Piece(const Family& family) : family_(family) { lines_.reserve(piece_bytes + piece_bytes / 8); }
  [[nodiscard]] bool full() const { return lines_.size() >= piece_bytes; }

  Piece& about(const SeriesKey& series) { return about(series.kind, series.job_namespace); }
  /// Jobs come sorted by series, so most have the same labels as the one before.
  Piece& about(const Kind& kind, const Symbol& job_namespace) {
    if (series_labels_.size() == 0 || kind != series_.kind || job_namespace != series_.job_namespace) {
      series_ = {kind, job_namespace};
      series_labels_.clear();
      append_label(series_labels_, "job_namespace", *job_namespace);
      if (*kind != pods_of_no_job) append_label(series_labels_, "framework", framework_of(kind));
    }
    return *this;
  }
  Piece& named(std::string_view job_name) {
    job_name_ = job_name;
    return *this;
  }

  void add(Values labels, double value, const Labels& more) override {
    start_line({}, labels);
    for (const auto& [label, text] : more) append_label(lines_, label, text);
    end_line(value);
  }

  void add(Values labels, const Bounds& bounds, const Histogram& histogram) override {
    start_line("_count", labels);
    end_line(static_cast<double>(std::reduce(histogram.buckets.begin(), histogram.buckets.end())));
    start_line("_sum", labels);
    end_line(static_cast<double>(histogram.sum));
    std::uint64_t so_far = 0;
    for (std::size_t i = 0; i < histogram.buckets.size(); ++i) {
      start_line("_bucket", labels);
      append_label(lines_, "le", i < bounds.size() ? fmt::format_int(bounds.at(i)).c_str() : "+Inf");
      end_line(static_cast<double>(so_far += histogram.buckets.at(i)));
    }
  }

  void write_to(std::string& text, bool with_header) const {
    if (with_header && lines_.size() > 0) {
      text += prometheus::TextSerializer().Serialize({{family_.name, family_.help, family_.type, {}}});
    }
    text.append(lines_.data(), lines_.size());
  }

 private:
  void start_line(std::string_view suffix, Values labels) {
    lines_.append(family_.name);
    lines_.append(suffix);
    lines_.push_back('{');
    lines_.append(series_labels_);
    if (job_name_) append_label(lines_, "job_name", *job_name_);
    for (std::size_t i = 0; i < labels.size(); ++i) append_label(lines_, family_.labels.at(i), labels[i]);
  }

  void end_line(double value) {
    // The last label's comma gives way to the brace. Without labels, the opening brace goes instead.
    auto& last = lines_[lines_.size() - 1];
    if (std::exchange(last, '}') == '{') lines_.resize(lines_.size() - 1);
    std::array<char, 32> digits{' '};
    const auto whole = static_cast<std::int64_t>(std::min(value, 1e18));
    auto* end = static_cast<double>(whole) == value ? std::to_chars(&digits[1], digits.end(), whole).ptr
                                                    : std::to_chars(&digits[1], digits.end(), value).ptr;
    lines_.append(digits.data(), end);
    lines_.push_back('\n');
  }

  const Family& family_;
  SeriesKey series_;
  Buffer series_labels_;
  std::optional<std::string_view> job_name_;
  Buffer lines_;
};

/// The samples of one small family, for prometheus-cpp to write.
class Registered final : public Samples {
 public:
  explicit Registered(const Family& family) : family_(family) {}

  void add(Values values, double value, const Labels& /*more*/) override {
    prometheus::Labels labels;
    for (std::size_t i = 0; i < values.size(); ++i) labels.emplace(family_.labels.at(i), values[i]);
    if (family_.type == prometheus::MetricType::Counter) {
      prometheus::BuildCounter()
          .Name(family_.name)
          .Help(family_.help)
          .Register(registry_)
          .Add(labels)
          .Increment(value);
    } else {
      prometheus::BuildGauge()
          .Name(family_.name)
          .Help(family_.help)
          .Register(registry_)
          .Add(labels)
          .Set(value);
    }
  }
  void add(Values /*labels*/, const Bounds& /*bounds*/, const Histogram& /*histogram*/) override {
    throw std::logic_error("the exporter has no histogram of its own");
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

 private:
  const Family& family_;
  prometheus::Registry registry_;
};

/// Fills a piece from the subject `next` on. Each call returns whether the family is finished.
struct Filler {
  const Snapshot& snapshot;
  const Family& family;
  Piece& piece;
  std::size_t& next;
  /// Takes what is too small for a piece.
  std::string& text;

  template <class Subjects, class Visit>
  bool each(const Subjects& subjects, Visit visit) {
    auto subject = std::next(subjects.begin(), static_cast<std::ptrdiff_t>(next));
    for (; subject != subjects.end() && !piece.full(); ++subject, ++next) visit(*subject);
    return subject == subjects.end();
  }

  bool operator()(const Family::OfTotals& sample) {
    return !snapshot.committed || each(snapshot.committed->totals, [&](const auto& entry) {
      if (*entry.first.kind != pods_of_no_job) sample(entry.second, piece.about(entry.first));
    });
  }
  bool operator()(const Family::OfOtherPods& sample) {
    return !snapshot.committed || each(snapshot.committed->totals, [&](const auto& entry) {
      if (*entry.first.kind == pods_of_no_job) sample(entry.second.held, piece.about(entry.first));
    });
  }
  bool operator()(const Family::OfCurrent& sample) {
    return each(snapshot.live_jobs.current,
                [&](const auto& entry) { sample(entry.second, piece.about(entry.first)); });
  }
  bool operator()(const Family::OfJob& sample) {
    const auto& jobs = snapshot.live_jobs.jobs;
    return each(jobs, [&](const ReportPtr& report) {
      // Many jobs do not fit into the processor's cache, and each family reads them all again.
      if (constexpr std::size_t ahead = 8; next + 2 * ahead < jobs.size()) {
        fetch_early(*jobs[next + 2 * ahead]);
        fetch_early(*jobs[next + ahead]->job);
      }
      const auto& job = *report->job;
      if (is_served(*report, snapshot))
        sample(*report, piece.about(job.kind, job.job_namespace).named(job.name));
    });
  }
  bool operator()(const Family::OfTimeHeld& sample) {
    const auto& positions = snapshot.live_jobs.metered_until;
    auto position = positions.end();
    return (*this)(Family::OfJob([&](const JobReport& report, Samples& out) {
      const auto series = report.job->series();
      if (position == positions.end() || position->first != series) position = positions.find(series);
      sample(report.past.time_held.at(position != positions.end() ? position->second : Time()), out);
    }));
  }
  bool operator()(const Family::OfIncident& sample) {
    return !snapshot.committed || each(snapshot.committed->incidents, [&](const Incident& one) {
      sample(one, piece.about(one.series).named(one.job_name));
    });
  }
  bool operator()(const Family::OfSurroundings& sample) {
    sample(snapshot.surroundings, piece);
    return true;
  }
  bool operator()(const Family::OfExporter& sample) {
    Registered samples(family);
    if (snapshot.self) sample(*snapshot.self, snapshot.committed.get(), samples);
    text += samples.text();
    return true;
  }
};

}  // namespace

Exposition::Exposition(std::shared_ptr<const Snapshot> snapshot)
    : snapshot_(std::move(snapshot)), families_(families(snapshot_->options)) {}

std::string Exposition::next() {
  std::string text;
  while (text.size() < piece_bytes && family_ < families_.size()) {
    Piece piece(families_[family_]);
    const bool finished =
        std::visit(Filler{*snapshot_, families_[family_], piece, subject_, text}, families_[family_].sample);
    piece.write_to(text, !std::exchange(header_written_, !finished));
    if (finished) {
      ++family_;
      subject_ = 0;
    }
  }
  return text;
}

}  // namespace metrics
