// Keeps secrets out of the file that --save writes.

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <vector>

#include "exporter/cli/save.hpp"
#include "json/parser.hpp"
#include "json/writer.hpp"
#include "metrics/kinds/fields.hpp"

namespace exporter {
namespace {

using Keys = std::set<std::string_view>;

/// The fields that may be kept are listed, so that a field which nobody has thought of is left out. These are
/// of any object and any pod template, and each kind lists its own.
constexpr std::string_view common_fields =
    "apiVersion kind metadata name generateName namespace uid resourceVersion creationTimestamp "
    "deletionTimestamp "
    "deletionGracePeriodSeconds finalizers ownerReferences controller labels annotations spec status suspend "
    "managedBy "
    "template containers initContainers resources limits requests claims resourceClaims restartPolicy "
    "nodeName "
    "schedulerName schedulingGates nodeSelector affinity nodeAffinity tolerations gpu-fraction gpu-memory "
    "gpu-fraction-num-devices received-resource-type";

bool is_among(std::string_view patterns, std::string_view parent, std::string_view key) {
  const auto path = std::string(parent).append("/").append(key);
  for (std::size_t at = 0, end = 0; at < patterns.size(); at = end + 1) {
    end = std::min(patterns.find(' ', at), patterns.size());
    const std::string pattern(patterns.substr(at, end - at));
    if (::fnmatch(pattern.c_str(), &path[parent.size() + 1], 0) == 0 ||
        ::fnmatch(pattern.c_str(), path.c_str(), 0) == 0)
      return true;
  }
  return false;
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Whether the name of a variable or a flag says that its value is a secret.
bool names_a_secret(std::string_view name) {
  const auto lower = metrics::fields::lower(name);
  constexpr std::array<std::string_view, 8> words{"pass", "pw",  "secret", "token",
                                                  "key",  "pin", "auth",   "cred"};
  return std::ranges::any_of(words, [&](auto word) { return metrics::fields::contains(lower, word); });
}

/// Whether the field names an object, a path or a rule of Kubernetes. A message says little without those.
bool is_reference(std::string_view key) {
  // The last applied configuration repeats the spec, references included.
  static const Keys keys{"action",
                         "image",
                         "key",
                         "labels",
                         "resources",
                         "podAffinity",
                         "podAntiAffinity",
                         "kubectl.kubernetes.io/last-applied-configuration"};
  return keys.contains(key) || key == "name" || key.ends_with("Name") || key.ends_with("Path") ||
         key.ends_with("Policy") || key == "sizeLimit" || key.ends_with("-topology");
}

/// Whether the kubelet takes the end of a container's log for its termination message.
bool falls_back_to_logs(json::Node pod) {
  for (const auto* list : {"initContainers", "containers"}) {
    for (const auto container : pod["spec"][list].items()) {
      if (container["terminationMessagePolicy"].scalar() == "FallbackToLogsOnError") return true;
    }
  }
  return false;
}

/// Copies objects, and remembers the text that it leaves out, to remove that from later messages.
class Redactor {
 public:
  std::string copy(const metrics::KindSpec& kind, json::Node object) {
    kind_ = &kind;
    is_pod_ = kind.role == metrics::KindRole::pod;
    has_logs_ = is_pod_ && falls_back_to_logs(object);
    json::Object copied;
    // The items of a list do not say what they are.
    if (!object["kind"])
      copied.text("apiVersion", kind.api_version(kind.versions.front())).text("kind", kind.kind);
    return copy_members(std::move(copied), object, {});
  }

 private:
  /// A shorter text occurs in messages by chance, so it is only hidden as a word of its own.
  static constexpr std::size_t shortest_secret = 6;

  struct Place {
    bool kept_whole = false;
    bool written_by_user = false;
    /// Of the field, or of the list that the value is in.
    std::string_view key{};
  };

  std::string copy_value(json::Node node, Place place) {
    if (node.is_array()) {
      std::vector<std::string> items;
      for (const auto item : node.items()) items.push_back(item ? copy_value(item, place) : "null");
      return json::array(items);
    }
    if (node.is_object()) return copy_members({}, node, place);
    if (!node.is_text()) return node.dump();
    if (node.name() == "message" || node.text().find(' ') != std::string_view::npos)
      return json::quote(without_secrets(node.text()));
    public_.emplace(node.text());
    return node.dump();
  }

  std::string copy_members(json::Object object, json::Node node, Place place) {
    const auto parent = place.key;
    static const Keys kept_whole{"status",       "labels",       "limits",     "requests",
                                 "nodeSelector", "nodeAffinity", "tolerations"};
    static const Keys unread_status{"images",      "nodeInfo",     "addresses", "image",     "imageID",
                                    "containerID", "volumeMounts", "podIP",     "podIPs",    "hostIP",
                                    "hostIPs",     "dashboardURL", "config",    "admission", "user"};
    for (const auto member : node.members()) {
      const auto key = member.name();
      const bool kept = place.kept_whole
                            ? !unread_status.contains(key) || node.name() == "labels"
                            : is_among(common_fields, {}, key) || is_among(kind_->saved_fields, parent, key);
      if (!member || !kept) {
        if (place.written_by_user) add_secrets(member);
        const auto stand_in = member && kind_->saved_stand_in != nullptr ? kind_->saved_stand_in(member) : "";
        if (!stand_in.empty()) object.text(key, stand_in);
      } else if (const auto start =
                     key == "message" && member.is_text() ? start_of_log(node) : std::string_view::npos;
                 start != std::string_view::npos) {
        add_lines(member.text().substr(start));
        object.text(
            key, without_secrets(member.text().substr(0, start)) + (start > 0 ? " " : "") + "[log left out]");
      } else {
        public_.emplace(key);
        object.raw(key,
                   copy_value(member, {place.kept_whole || kept_whole.contains(key),
                                       place.written_by_user || key == "spec" || key == "annotations", key}));
      }
    }
    return object.str();
  }

  /// Where a program's log starts in the `message` of `parent`; `npos` if it has none.
  [[nodiscard]] std::size_t start_of_log(json::Node parent) const {
    // A controller that quotes a log, as KubeRay does, puts it under a line of its own.
    if (parent.name() == "status" && !is_pod_) return parent["message"].text().find_first_of("\r\n");
    // The message of a container that never ran is the kubelet's.
    static const Keys never_ran{"StartError", "ContainerCannotRun", "ContainerStatusUnknown"};
    return has_logs_ && parent.name() == "terminated" && !never_ran.contains(parent["reason"].scalar())
               ? 0
               : std::string_view::npos;
  }

  /// Hiding every short value, such as `1` or `true`, would take the figures out of Kubernetes' messages. So
  /// one that is neither `named` as a secret nor a mix of letters and digits is only hidden where a message
  /// quotes it.
  void add_secret(std::string_view text, bool named = false) {
    const auto has = [&](const char* characters) {
      return text.find_first_of(characters) != std::string_view::npos;
    };
    const bool mixed = has("0123456789") && text.find_first_not_of("0123456789.-") != std::string_view::npos;
    if (!text.empty()) secrets_[std::string(text)] |= named || mixed || text.size() >= shortest_secret;
  }

  void add_lines(std::string_view log) {
    for (std::size_t at = 0, end = 0; at < log.size(); at = end + 1) {
      end = std::min(log.find_first_of("\r\n", at), log.size());
      add_secret(log.substr(at, end - at));
    }
  }

  /// A message may quote one value out of a command line or a script, so each word that may be a value is a
  /// secret too.
  void add_words(std::string_view text, bool named) {
    constexpr std::string_view separators = " \t\r\n\"'=:,;&@(){}[]";
    bool after_flag = false;
    for (std::size_t end = 0, at = 0;
         (at = text.find_first_not_of(separators, end)) != std::string_view::npos;) {
      const bool assigned =
          after_flag || text.substr(end, at - end).find_first_of("=:") != std::string_view::npos;
      end = std::min(text.find_first_of(separators, at), text.size());
      const auto word = text.substr(at, end - at);
      after_flag = word.starts_with('-');
      if (assigned || word.find_first_of("0123456789") != std::string_view::npos) add_secret(word, named);
      named = names_a_secret(word);
    }
  }

  /// `named` is whether the name that goes with `node` is that of a secret.
  void add_secrets(json::Node node, bool named = false) {
    if (is_reference(node.name())) return;
    named |= names_a_secret(node.name());
    if (node.is_text()) {
      add_secret(node.text(), named);
      add_words(node.text(), named);
    } else if (node.is_object()) {
      named = node["name"].is_text() && names_a_secret(node["name"].text());
      for (const auto child : node.members()) add_secrets(child, named);
    } else if (node.is_array()) {
      for (const auto child : node.items()) {
        add_secrets(child, named);
        named = child.is_text() && child.text().starts_with('-') &&
                !metrics::fields::contains(child.text(), "=") && names_a_secret(child.text());
      }
    }
  }

  [[nodiscard]] std::string without_secrets(std::string_view text) const {
    std::vector<bool> hidden(text.size());
    for (const auto& [secret, anywhere] : secrets_) {
      for (auto at = text.find(secret); at != std::string_view::npos && !public_.contains(secret);
           at = text.find(secret, at + 1)) {
        const char before = at > 0 ? text[at - 1] : ' ';
        const char after = at + secret.size() < text.size() ? text[at + secret.size()] : ' ';
        const bool alone = !is_word_character(before) && !is_word_character(after);
        if (secret.size() >= shortest_secret ||
            (alone && (anywhere || before == '"' || before == '\'' || before == '=')))
          std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at), secret.size(), true);
      }
    }
    std::string rest;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (!hidden[i]) rest += text[i];
      if (hidden[i] && (i == 0 || !hidden[i - 1])) rest += "[redacted]";
    }
    return rest;
  }

  /// Each with whether it is hidden where it is not quoted.
  std::map<std::string, bool> secrets_;
  /// The keys and words that the file has anyway, such as the name of a pod that MASTER_ADDR repeats.
  std::set<std::string> public_;
  const metrics::KindSpec* kind_ = nullptr;
  bool is_pod_ = false;
  bool has_logs_ = false;
};

}  // namespace

std::vector<std::string> redacted(const std::vector<const SourceText*>& objects) {
  Redactor redactor;
  json::Parser parser;
  const auto copy = [&](const SourceText* object) {
    return redactor.copy(*object->kind, parser.parse(object->json));
  };
  // A message may quote an object that comes after it, so the first round only learns the secrets.
  std::ranges::for_each(objects, copy);
  std::vector<std::string> copies;
  std::ranges::transform(objects, std::back_inserter(copies), copy);
  return copies;
}

}  // namespace exporter
