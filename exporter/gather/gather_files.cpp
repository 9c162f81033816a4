#include <fmt/core.h>

#include <system_error>

#include "exporter/client/cluster.hpp"
#include "exporter/gather/gather.hpp"
#include "json/documents.hpp"
#include "kubeapi/base/file.hpp"

namespace exporter {
namespace {

constexpr std::size_t max_input_bytes = std::size_t{2} << 30U;

std::string read_bytes(const std::string& path, const std::string& shown) {
  try {
    return path == "-" ? kubeapi::read_stream(stdin, shown, max_input_bytes)
                       : kubeapi::read_file(path, max_input_bytes);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::file_too_large) throw UsageError(shown + " is larger than 2 GiB");
    const bool looks_like_a_name =
        error.code() == std::errc::no_such_file_or_directory && path.find_first_of("./") == std::string::npos;
    throw UsageError(fmt::format("cannot read {}{}", error.what(),
                                 looks_like_a_name ? ". If that is a job, try: explain " + path : ""));
  }
}

}  // namespace

void read_input(const std::string& path, const std::function<void(json::Node)>& take) {
  const auto shown = path == "-" ? "standard input" : path;
  bool empty = true;
  try {
    json::read_documents(read_bytes(path, shown), [&](json::Node document, std::size_t line) {
      empty = false;
      try {
        take(document);
      } catch (const json::Error& error) {
        throw json::Error(fmt::format("the document at line {}: {}", line, error.what()));
      }
    });
  } catch (const json::Error& error) {
    throw UsageError(fmt::format("{}: {}", shown, error.what()));
  }
  if (empty) throw UsageError(shown + " is empty");
}

Findings gather(const CommandOptions& options, const Request& request) {
  if (options.files.empty()) return gather_from_cluster(options, request);
  ClusterSnapshot snapshot(options, request.sources);
  for (const auto& path : options.files) {
    read_input(path, [&](json::Node document) { snapshot.add_document(document); });
  }
  return std::move(snapshot).conclude(
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

}  // namespace exporter
