#include "exporter/client/reader.hpp"

#include <boost/asio/io_context.hpp>

namespace exporter {
namespace {

class CommandReader final : public Reader {
 public:
  explicit CommandReader(const Options& options) : cluster_(loop_, options) {}

  Cluster& cluster() override { return cluster_; }
  void wait_until(const std::function<bool()>& is_done) override {
    while (!is_done()) {
      loop_.restart();
      loop_.run_one();
    }
  }
  void wake() override {}

 private:
  boost::asio::io_context loop_{1};
  Cluster cluster_;
};

}  // namespace

std::unique_ptr<Reader> Reader::connect(const Options& options) {
  return std::make_unique<CommandReader>(options);
}

kubeapi::Response Reader::get(std::string path) {
  kubeapi::Response answer;
  bool answered = false;
  const auto call = cluster().client().send({.path = std::move(path)}, {[&](kubeapi::Response response) {
                                              answer = std::move(response);
                                              answered = true;
                                              wake();
                                            }});
  wait_until([&] { return answered; });
  return answer;
}

kubeapi::ConfigMapValue::Reply Reader::read_value(const std::string& where, const std::string& name,
                                                  std::string_view key) {
  kubeapi::ConfigMapValue value(cluster().client(), where, name, std::string(key), std::string(program_name));
  kubeapi::ConfigMapValue::Reply answer;
  bool answered = false;
  value.read([&](kubeapi::ConfigMapValue::Reply reply) {
    answer = std::move(reply);
    answered = true;
    wake();
  });
  wait_until([&] { return answered; });
  return answer;
}

}  // namespace exporter
