#include "kubeapi/http/coalescer.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

namespace kubeapi {
namespace {

/// Linux enlarges the receive buffer to hold this much, so the server is not made to wait.
constexpr int backlog_bytes = 256 * 1024;

bool wake_only_for(int descriptor, int bytes) {
  return setsockopt(descriptor, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes) == 0;
}

}  // namespace

bool Coalescer::is_drained() const {
  int unread = 0;
  return ioctl(descriptor_, FIONREAD, &unread) == 0 && unread == 0;
}

void Coalescer::after_read(Instant now, std::function<void()> read) {
  if (paused_) return;
  // On a slow stream a pause would gather nothing, and its end would be one more waking.
  const bool busy = now < std::exchange(busy_until_, now + beat_interval);
  if (!busy || !is_drained() || !wake_only_for(descriptor_, backlog_bytes)) return;
  paused_ = true;
  busy_until_ = next_beat(now) + beat_interval;
  timer_.at(next_beat(now), [this, read = std::move(read)] {
    resume();
    if (!is_drained()) read();
  });
}

void Coalescer::resume() {
  if (std::exchange(paused_, false)) wake_only_for(descriptor_, 1);
}

}  // namespace kubeapi
