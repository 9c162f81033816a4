#include "exporter/web/body.hpp"

#include <isa-l/igzip_lib.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace exporter {
namespace {

/// ISA-L takes a fraction of the time of zlib's fastest level.
class Deflater {
 public:
  explicit Deflater(Body plain) : plain_(std::move(plain)) {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    // Flushing gives output for every piece, so no call has to take on more than one.
    stream_.flush = SYNC_FLUSH;
    stream_.level = 1;
    stream_.level_buf = workspace_.data();
    stream_.level_buf_size = workspace_size;
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;

  std::string next() {
    if (stream_.end_of_stream != 0) return {};
    auto input = plain_();
    stream_.end_of_stream = input.empty() ? 1 : 0;
    stream_.next_in = reinterpret_cast<std::uint8_t*>(input.data());
    stream_.avail_in = static_cast<std::uint32_t>(input.size());
    std::string output;
    std::array<char, 8192> buffer{};
    for (stream_.avail_out = 0; stream_.avail_out == 0;) {
      stream_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
      stream_.avail_out = buffer.size();
      isal_deflate(&stream_);
      output.append(buffer.data(), buffer.size() - stream_.avail_out);
    }
    return output;
  }

 private:
  static constexpr std::uint32_t workspace_size = ISAL_DEF_LVL1_MIN + 16 * 1024;

  Body plain_;
  isal_zstream stream_{};
  alignas(std::max_align_t) std::array<std::uint8_t, workspace_size> workspace_{};
};

}  // namespace

Body whole(std::string text) {
  return [text = std::move(text)]() mutable { return std::exchange(text, {}); };
}

Body gzip(Body plain) {
  return [deflater = std::make_shared<Deflater>(std::move(plain))] { return deflater->next(); };
}

}  // namespace exporter
