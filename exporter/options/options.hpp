#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "metrics/exposition/snapshot.hpp"
#include "metrics/summary/job_filter.hpp"

namespace exporter {

inline constexpr std::string_view program_name = "training-job-exporter";
[[nodiscard]] std::string_view program_version();

/// Each namespace has a connection for each kind.
inline constexpr std::size_t max_namespaces = 200;

/// A bad flag or an unusable input. The program prints it as one line and exits 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct WebOptions {
  /// Empty for every interface.
  std::string host;
  std::uint16_t port = 8080;
  std::string certificate_file;
  std::string key_file;
  bool checks_tokens = false;
  /// Without the two files, with a certificate of its own making.
  bool tls = false;

  [[nodiscard]] bool is_loopback() const;
};

/// The flags that the server and the commands share.
struct Options {
  std::string kubeconfig;
  std::string context;
  /// A person runs the program, and can answer a credential plugin.
  bool attended = false;
  metrics::Selection selection;
  metrics::ReadOptions reading;
  /// Empty for the pod's, else the context's.
  std::string state_namespace;
  std::string state_name{program_name};
  bool read_only = false;
  metrics::ExpositionOptions exposition;
  std::string log_level = "info";
  std::string log_format = "text";
};

struct ServeOptions : Options {
  bool leader_elect = false;
  bool history = false;
  std::string cluster_name;
  /// The path of a price file, for the pages.
  std::string prices;
  /// The flags with which a command reads objects as this server does, each with its value.
  std::vector<std::pair<std::string, std::string>> reading_flags;
  /// How many ConfigMaps hold closed pages.
  std::uint32_t ring_size = 8;
  metrics::Duration commit_interval = std::chrono::seconds(1);
  std::chrono::seconds cause_delay = metrics::default_cause_delay;
  WebOptions web;
  /// A second listener, on loopback, that asks for no token.
  std::optional<WebOptions> local_web;
};

struct CommandOptions : Options {
  /// Empty for the live cluster; `-` is standard input.
  std::vector<std::string> files;
  std::string output = "table";
  bool exit_code = false;
};

/// The flags that `inspect` and `explain` share.
struct JobsOptions : CommandOptions {
  bool all_namespaces = false;
  std::string save;
};

struct InspectOptions : JobsOptions {
  metrics::JobFilter filter;
  /// --since and --until as ages, which give `filter` its times once the clock is known.
  std::optional<metrics::Duration> within;
  std::optional<metrics::Duration> older_than;
  bool no_headers = false;
  bool ledger = false;
  bool history = false;
};

struct ExplainOptions : JobsOptions {
  /// Of the job, or of one of its pods.
  std::string name;
  /// As it was typed, if it was.
  std::string kind;
  /// Set if the namespace that came with the name may be a kind, to the namespaces that are meant then.
  std::optional<std::vector<std::string>> namespaces_if_kind;
};

struct ReportOptions : CommandOptions {
  std::vector<std::string> months;
  std::string from;
  std::string to;
  std::optional<std::string> user;
  std::optional<metrics::LabelSelector> selector;
  bool share_idle = false;
  std::string export_to;
  std::vector<std::string> by;
  std::string prices;
  bool capacity = false;
  /// What an error puts before the name of an option. The keys of a page's query have nothing there.
  std::string_view dashes = "--";
};

struct NodesOptions : CommandOptions {};

/// The answer to --help or --version.
struct Answer {
  std::string text;
};

using Invocation =
    std::variant<Answer, ServeOptions, InspectOptions, ExplainOptions, ReportOptions, NodesOptions>;

/// `arguments` do not include the program's name. Throws `UsageError`.
[[nodiscard]] Invocation parse_options(const std::vector<std::string>& arguments,
                                       std::string_view invoked_as = program_name);

/// The words that may come next on a command line, for completion.
struct Expected {
  std::set<std::string> words;
  bool takes_file = false;
  /// A command's own argument: a file to inspect, or a job to explain.
  bool takes_operand = false;
};

[[nodiscard]] Expected expected_after(const std::vector<std::string>& words, bool flag_begun);

}  // namespace exporter
