#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "exporter/client/reader.hpp"
#include "kubeapi/base/timer.hpp"

namespace exporter {

/// Runs tasks that wait for the cluster, or take long, one after the other and without holding up the event
/// loop.
///
/// Its thread only lends a task a stack. The thread and the loop take turns, and never run at once, so a task
/// may use whatever a handler may, and nothing needs a lock.
class TaskQueue final : private Reader {
 public:
  /// An exception that leaves a task is logged.
  using Task = std::function<void(Reader&)>;

  explicit TaskQueue(Cluster& cluster) : cluster_(cluster), waker_(cluster.client().loop()) {}
  /// Unwinds the task that is under way, and drops the others.
  ~TaskQueue() override;
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;

  void push(Task task);
  /// With the one that is under way.
  [[nodiscard]] std::size_t size() const { return tasks_.size(); }

 private:
  /// How long a task runs before `pause` gives the loop a turn.
  static constexpr std::chrono::milliseconds slice{15};
  struct Closing {};

  Cluster& cluster() override { return cluster_; }
  void wait_until(const std::function<bool()>& is_done) override;
  void wake() override;
  void pause() override;
  void work();
  /// Gives the turn to the task or to the loop, and returns when it has come back.
  void hand_over(bool to_task);
  void await_wake();

  Cluster& cluster_;
  kubeapi::Timer waker_;
  std::deque<Task> tasks_;
  kubeapi::Instant slice_ends_;
  bool closing_ = false;
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  bool is_turn_of_task_ = false;
  std::thread thread_;
};

}  // namespace exporter
