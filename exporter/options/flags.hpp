#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "exporter/options/checks.hpp"

/// The parts of `parse_options`. A function that checks a value throws `UsageError`.
namespace exporter::flags {

/// The server's flags as they were typed, before they are checked.
struct Typed {
  std::vector<std::string> namespaces;
  std::vector<std::string> kinds;
  std::vector<std::string> accelerators;
  std::vector<std::string> job_labels;
  std::vector<std::string> cost_labels;
  std::vector<std::string> user_keys;
  bool no_pods = false;
  std::vector<std::string> node_faults;
  std::string auth;
  std::string tls;
  std::optional<std::string> local_address;
  std::string pod_metrics;
  std::string commit_interval = "1s";
  std::string cause_delay = "90s";
  std::string per_job;
  std::string listen_address = ":8080";
};

/// The server's flags, which the commands take too.
void declare_serve(CLI::App& app, ServeOptions& options, Typed& typed);
void check_serve(ServeOptions& options, const Typed& typed);

/// Makes the options of a command from its own flags and the server's.
using Command = std::function<Invocation(const ServeOptions& shared)>;
/// Parsing sets `chosen` if the arguments name a command.
void declare_commands(CLI::App& app, Command& chosen);

}  // namespace exporter::flags
