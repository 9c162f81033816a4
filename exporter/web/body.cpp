#include "exporter/web/body.hpp"

#include <zlib.h>

#include <array>
#include <memory>
#include <new>
#include <utility>

namespace exporter {
namespace {

class Deflater {
 public:
  explicit Deflater(Body plain) : plain_(std::move(plain)) {
    // Metrics repeat from line to line, so the fastest level and a small window lose little.
    constexpr int window_bits = 13;
    constexpr int gzip_header = 16;
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, window_bits + gzip_header, 6, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Deflater() { deflateEnd(&stream_); }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;

  std::string next() {
    if (finished_) return {};
    auto input = plain_();
    finished_ = input.empty();
    stream_.next_in = reinterpret_cast<Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    std::string output;
    std::array<char, 8192> buffer{};
    for (stream_.avail_out = 0; stream_.avail_out == 0;) {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream_.avail_out = buffer.size();
      // Flushing gives output for every piece, so no call has to take on more than one.
      deflate(&stream_, finished_ ? Z_FINISH : Z_SYNC_FLUSH);
      output.append(buffer.data(), buffer.size() - stream_.avail_out);
    }
    return output;
  }

 private:
  Body plain_;
  z_stream stream_{};
  bool finished_ = false;
};

}  // namespace

Body whole(std::string text) {
  return [text = std::move(text)]() mutable { return std::exchange(text, {}); };
}

Body gzip(Body plain) {
  return [deflater = std::make_shared<Deflater>(std::move(plain))] { return deflater->next(); };
}

}  // namespace exporter
