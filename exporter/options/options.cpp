#include "exporter/options/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

#include "exporter/options/flags.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter {
namespace {

using namespace flags;

std::vector<std::string> parse_kinds(const std::vector<std::string>& lists) {
  auto known = metrics::kind_families();
  auto families = entries(lists);
  for (const auto& family : families.empty() ? lists : families) {
    if (family != "all" && std::ranges::count(known, family) == 0) {
      reject("--kinds", family, fmt::format("one of {} and all", fmt::join(known, ", ")));
    }
  }
  return std::ranges::count(families, "all") > 0 ? known : families;
}

std::set<std::string> choices_of(const CLI::Option& flag) {
  auto choices = flag.check_name("--kinds") ? metrics::kind_families() : std::vector<std::string>();
  // A flag with a fixed set of values has it in its type's name, such as TEXT:{text,json}.
  if (const auto type = flag.get_type_name(); type.ends_with('}')) {
    choices = CLI::detail::split(type.substr(type.find('{') + 1, type.size() - type.find('{') - 2), ',');
  }
  return {choices.begin(), choices.end()};
}

void check_selection(metrics::Selection& selection, const Typed& typed) {
  selection.namespaces = entries(typed.namespaces);
  for (const auto& name : selection.namespaces) check_name("--namespaces", name, true);
  for (const auto& list : typed.namespaces) {
    if (selection.namespaces.empty() && !list.empty())
      reject("--namespaces", list, "a list of namespace names");
  }
  if (selection.namespaces.size() > max_namespaces) {
    throw UsageError(
        fmt::format("--namespaces: {} are more than the limit of {}. Watch the whole cluster, or run several "
                    "exporters, each with its own --state-name",
                    selection.namespaces.size(), max_namespaces));
  }
  if (!typed.kinds.empty()) selection.families = parse_kinds(typed.kinds);
  selection.pods = !typed.no_pods;
}

struct CommandsFirst final : CLI::Formatter {
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return make_description(app) + make_usage(app, name) + make_positionals(app) +
           make_subcommands(app, mode) + make_groups(app, mode) + '\n' + make_footer(app);
  }
};

/// The parser, with the values that it fills.
struct Parser {
  ServeOptions server;
  Typed typed;
  Command command;
  CLI::App app;

  explicit Parser(std::string_view invoked_as)
      : app(TJE_DESCRIPTION "\nWithout a command, training-job-exporter serves the metrics and the pages.",
            std::string(invoked_as)) {
    app.set_version_flag("--version", fmt::format("{} {}", program_name, program_version()));
    app.formatter(std::make_shared<CommandsFirst>());
    app.get_formatter()->column_width(36);
    app.get_formatter()->label("SUBCOMMAND", "COMMAND");
    declare_serve(app, server, typed);
    declare_commands(app, command);
  }
};

}  // namespace

bool WebOptions::is_loopback() const {
  return kubeapi::Url{.scheme = {}, .host = host == "::1" ? "[::1]" : host, .port = {}, .path = {}}
      .is_loopback();
}

std::string_view program_version() { return TJE_VERSION; }

Expected expected_after(const std::vector<std::string>& words, bool flag_begun) {
  Parser parser(program_name);
  const auto& app = parser.app;
  Expected expected;
  auto flags = app.get_options();
  bool has_command = false;
  for (const auto* command : app.get_subcommands({})) {
    expected.words.insert(command->get_name());
    if (std::ranges::count(words, command->get_name()) == 0) continue;
    has_command = true;
    std::ranges::copy(command->get_options(), std::back_inserter(flags));
  }
  if (has_command || flag_begun) expected.words.clear();
  for (const auto* flag : flags) {
    if (!words.empty() && words.back().starts_with('-') && flag->check_name(words.back()) &&
        flag->get_items_expected_max() > 0) {
      return {choices_of(*flag), flag->get_option_text() == "FILE"};
    }
    for (const auto& name : flag_begun ? flag->get_lnames() : std::vector<std::string>())
      expected.words.insert("--" + name);
  }
  expected.takes_operand = has_command && !flag_begun;
  return expected;
}

Invocation parse_options(const std::vector<std::string>& arguments, std::string_view invoked_as) {
  Parser parser(invoked_as);
  auto& [server, typed, command, app] = parser;
  // CLI11 wants the arguments last to first, and would give `--flag=` the next argument for its value.
  std::vector<std::string> reversed;
  for (const auto& argument : arguments) {
    const bool empty_value = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    reversed.insert(reversed.begin(), empty_value ? argument.substr(0, argument.size() - 1) : argument);
    if (empty_value) reversed.insert(reversed.begin(), "");
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return Answer{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Answer{std::string(version.what()) + '\n'};
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{} (see --help)", error.what()));
  }
  // A kubectl plugin has only commands.
  if (invoked_as != program_name && !command) return Answer{app.help()};
  // A command shows every job that it is given, however long ago that finished.
  if (command) server.exposition.per_job = metrics::PerJob::all;
  check_selection(server.selection, typed);
  check_serve(server, typed);
  if (command) return command(server);
  if (server.history && server.read_only)
    throw UsageError("--history cannot be combined with --read-only: it needs the ledger, and writes");
  return server;
}

}  // namespace exporter
