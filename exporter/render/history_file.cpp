#include "exporter/render/history_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "json/parser.hpp"
#include "json/timestamp.hpp"
#include "metrics/summary/job_json.hpp"

namespace exporter {
namespace {

using metrics::JobSummary;

constexpr int gzip_window = MAX_WBITS + 16;

/// Runs `input` through a stream that has been set up, and stops past `limit`. Returns whether it got to the
/// end.
bool through(z_stream& stream, int (*step)(z_streamp, int), std::string_view input, std::string& output,
             std::size_t limit) {
  constexpr std::size_t piece = std::size_t{256} * 1024;
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  stream.avail_in = static_cast<uInt>(input.size());
  int status = Z_OK;
  while (stream.avail_out == 0 && output.size() < limit && status != Z_STREAM_END) {
    output.resize(stream.total_out + piece);
    stream.next_out = reinterpret_cast<Bytef*>(output.data() + stream.total_out);
    stream.avail_out = piece;
    status = step(&stream, Z_FINISH);
  }
  output.resize(stream.total_out);
  return status == Z_STREAM_END && stream.avail_in == 0;
}

/// The two times of a `History` stand in the comment of gzip's header, so that every line is an entry.
std::string unzipped(std::string_view file, History& history) {
  std::array<char, 32> comment{};
  gz_header header{};
  header.comment = reinterpret_cast<Bytef*>(comment.data());
  header.comm_max = comment.size() - 1;
  z_stream stream{};
  inflateInit2(&stream, gzip_window);
  inflateGetHeader(&stream, &header);
  std::string text;
  constexpr auto most = 2 * max_history_bytes;
  if (!through(stream, inflate, file, text, most))
    history.damage = text.size() >= most ? "it is longer than 2 MB" : "it is not one whole gzip file";
  inflateEnd(&stream);
  std::istringstream times(comment.data());
  for (auto* time : {&history.repaired, &history.full_until}) {
    std::uint32_t seconds = 0;
    times >> seconds;
    *time = metrics::Time(std::chrono::seconds(seconds));
  }
  return text;
}

std::string zipped(std::string_view text, const History& history) {
  auto comment = fmt::format("{} {}", (*history.repaired).time_since_epoch().count(),
                             (*history.full_until).time_since_epoch().count());
  gz_header header{};
  header.comment = reinterpret_cast<Bytef*>(comment.data());
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY);
  if (history.repaired || history.full_until) deflateSetHeader(&stream, &header);
  std::string file;
  through(stream, deflate, text, file, SIZE_MAX);
  deflateEnd(&stream);
  return file;
}

/// Without a name if the line is no entry.
JobSummary entry_in(json::Parser& parser, const std::string& line) {
  // No entry is this short, and skipping a line by its length costs no exception.
  constexpr std::size_t shortest = 100;
  try {
    return line.size() < shortest ? JobSummary() : metrics::summary_from_json(parser.parse(line));
  } catch (const json::Error&) {
    return {};
  }
}

}  // namespace

History read_history(std::string_view file, const metrics::Symbol& job_namespace) {
  History history;
  json::Parser parser;
  std::istringstream input(file.empty() ? "" : unzipped(file, history));
  std::size_t number = 0;
  for (std::string line; std::getline(input, line);) {
    ++number;
    auto entry = entry_in(parser, line);
    if (entry.job.job_namespace == job_namespace && !entry.job.name.empty()) {
      history.entries.push_back(std::move(entry));
    } else if (history.damage.empty() && line.find_first_not_of(" \r") != std::string::npos) {
      history.damage = fmt::format("line {} is no entry of this namespace", number);
    }
  }
  return history;
}

std::string damage_note(const History& history, const metrics::Symbol& job_namespace) {
  if (history.damage.empty() && !history.repaired) return {};
  const auto place = fmt::format("the history in ConfigMap {}/{}", *job_namespace, history_name);
  return history.damage.empty()
             ? fmt::format("{} was found damaged at {}, so earlier entries may be missing", place,
                           json::time_text(*history.repaired))
             : fmt::format("{} is damaged, so entries may be missing: {}", place, history.damage);
}

std::string with_updates(History history, std::span<const JobSummary> updates, metrics::Time now) {
  auto& entries = history.entries;
  for (const auto& update : updates) {
    const auto known =
        std::ranges::find(entries, update.job.uid, [](const JobSummary& one) { return one.job.uid; });
    if (known == entries.end() && update.job.name.empty() && update.time_held.empty()) continue;
    auto& entry = known == entries.end() ? entries.emplace_back() : *known;
    entry = updated(std::move(entry), update);
    // Neither the cluster nor the book has the job's name any more.
    if (entry.job.name.empty()) entry.job.name = entry.job.uid.str();
    if (entry.is_workload) drop_past_failure(entry);
  }
  const auto is_expired = [now](metrics::Stamp time) { return *time + metrics::history_lifetime < now; };
  std::erase_if(entries, [&](const JobSummary& one) { return is_expired(one.updated); });
  std::ranges::stable_sort(entries, [](const auto& a, const auto& b) { return matters_less(b, a); });
  std::string text;
  for (const auto& entry : entries) {
    const auto line = to_json(entry, {.present = false}) + '\n';
    text.size() + line.size() <= max_history_bytes
        ? void(text += line)
        : void(history.full_until = std::max(history.full_until, entry.updated));
  }
  if (!history.damage.empty()) history.repaired = now;
  for (auto* time : {&history.repaired, &history.full_until}) {
    if (is_expired(*time)) *time = {};
  }
  return zipped(text, history);
}

}  // namespace exporter
