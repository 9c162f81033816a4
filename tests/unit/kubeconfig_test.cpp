#include "kubeapi/auth/kubeconfig.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "tests/unit/examples.hpp"

using namespace examples;
using namespace kubeapi;

namespace {

std::string file_with(std::string_view cluster, std::string_view user) {
  return fmt::format(
      "current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
      "clusters: [{{name: k, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
      cluster, user);
}

Config parse(std::string_view cluster, std::string_view user = "") {
  return parse_kubeconfig(std::array{KubeconfigFile{"/home/me/config", file_with(cluster, user)}}, "");
}

std::string refusal(std::string_view cluster, std::string_view user = "") {
  return failure_of<ConfigError>([&] { return parse(cluster, user); });
}

/// A folder that stands for both the home and the service account.
struct Laptop {
  std::string folder = (std::filesystem::temp_directory_path() / "kubeconfig-test-XXXXXX").string();
  std::map<std::string, std::string> variables;

  Laptop() { variables["HOME"] = ::mkdtemp(folder.data()); }
  ~Laptop() { std::filesystem::remove_all(folder); }

  std::string write(const std::string& name, std::string_view content) const {
    const auto path = std::filesystem::path(folder) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content;
    return path.string();
  }
  Config load() {
    return load_config({"", "", [this](const char* name) { return variables[name]; }, folder});
  }
};

}  // namespace

TEST_CASE("the first file wins with its whole entry, and paths are relative to the file that has them") {
  const std::array files{
      KubeconfigFile{
          "/a/config",
          "clusters: [{name: k, cluster: {server: 'https://first/prefix/', certificate-authority: ca.crt}}]"},
      KubeconfigFile{"/b/config",
                     file_with("server: 'https://second', tls-server-name: x", "tokenFile: secret/token")}};
  const auto config = parse_kubeconfig(files, "");
  CHECK(config.server == "https://first/prefix");
  CHECK(config.tls_server_name.empty());
  CHECK(config.authority.path == "/a/ca.crt");
  CHECK(config.token.path == "/b/secret/token");
}

TEST_CASE("an exec plugin is used only without static credentials, and only a path is made relative") {
  const auto with = [](std::string_view command, std::string_view more) {
    return parse(
               "server: 'https://k'",
               fmt::format("exec: {{apiVersion: client.authentication.k8s.io/v1, command: {}, env: null}}{}",
                           command, more))
        .exec;
  };
  CHECK(with("aws", "").value_or(ExecConfig{}).command == "aws");
  CHECK(with("bin/login", "").value_or(ExecConfig{}).command == "/home/me/bin/login");
  CHECK(!with("aws", ", token: t"));
}

TEST_CASE("credentials are never sent in the clear, nor kept in the server's address") {
  CHECK(parse("server: 'localhost:8001'", "token: secret").token.empty());
  CHECK(parse("server: 'https://me:secret@k:6443'").server == "https://k:6443");
}

TEST_CASE("impersonation is honoured") {
  CHECK(parse("server: 'https://k'", "as: alice, as-groups: [ml], as-user-extra: {a/b: [c]}")
            .impersonation_headers == std::vector<std::string>{"Impersonate-User: alice",
                                                               "Impersonate-Group: ml",
                                                               "Impersonate-Extra-a%2Fb: c"});
}

TEST_CASE("what is wrong or not supported is refused by name") {
  const std::string server = "server: 'https://k'";
  CHECK(refusal("") == R"(kubeconfig /home/me/config: cluster "k": it has no server)");
  CHECK(mentions(refusal(server + ", certificate-authority: a, certificate-authority-data: YQ=="),
                 "both certificate-authority and"));
  CHECK(mentions(refusal(server + ", certificate-authority-data: '!!'"), "not base64"));
  CHECK(mentions(refusal(server + ", certificate-authority: a, insecure-skip-tls-verify: true"),
                 "insecure-skip-tls-verify"));
  CHECK(mentions(refusal(server + ", proxy-url: 'ftp://p'"), "proxy-url"));
  CHECK(mentions(refusal(server, "auth-provider: {name: oidc}"), R"(auth-provider "oidc")"));
  CHECK(mentions(refusal(server, "exec: {apiVersion: client.authentication.k8s.io/v1alpha1}"), "v1alpha1"));

  CHECK(mentions(refusal(server, "client-certificate: a"), "client-key"));
  CHECK(mentions(refusal(server, R"(as: "a\nX-Other: b")"), "single line"));
}

TEST_CASE_FIXTURE(Laptop, "KUBECONFIG comes first, then the pod's service account, then the home") {
  CHECK(mentions(failure_of<ConfigError>([&] { return load(); }), "no cluster is configured"));
  write(".kube/config", file_with("server: 'https://home'", ""));
  CHECK(load().server == "https://home");

  write("token", "t\n");
  write("namespace", "own\n");
  std::filesystem::copy_file(TJE_SOURCE_DIR "/tests/fixtures/authority.crt", folder + "/ca.crt");
  variables["KUBERNETES_SERVICE_HOST"] = "::1";
  variables["KUBERNETES_SERVICE_PORT"] = "6443";
  CHECK(load().server == "https://[::1]:6443");
  CHECK(load().token.path == folder + "/token");

  variables["KUBECONFIG"] =
      folder + "/missing::" + write("listed", file_with("server: 'https://listed'", ""));
  CHECK(load().server == "https://listed");
  CHECK(load().default_namespace == "own");
}

TEST_CASE_FIXTURE(Laptop, "files and plugins are checked at the start") {
  const auto with = [&](std::string_view user) {
    write(".kube/config", file_with("server: 'https://k'", user));
    return failure_of<ConfigError>([&] { return load(); });
  };
  CHECK(mentions(with("tokenFile: nowhere"), "/.kube/nowhere: No such file"));
  CHECK(with("client-certificate-data: YQ==, client-key-data: YQ==") ==
        "client-certificate holds no PEM certificate");
  CHECK(with(R"(token: "a\nb")") == "the token holds a line break or another control character");
  CHECK(with("exec: {apiVersion: client.authentication.k8s.io/v1, command: login, installHint: Get it}")
            .ends_with("Get it"));
}
