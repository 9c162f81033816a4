#include "exporter/client/task_queue.hpp"

#include <spdlog/spdlog.h>

namespace exporter {

TaskQueue::~TaskQueue() {
  if (!thread_.joinable()) return;
  closing_ = true;
  hand_over(true);
  thread_.join();
}

void TaskQueue::push(Task task) {
  tasks_.push_back(std::move(task));
  if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  if (tasks_.size() == 1) wake();
}

void TaskQueue::hand_over(bool to_task) {
  std::unique_lock lock(mutex_);
  is_turn_of_task_ = to_task;
  turn_changed_.notify_all();
  turn_changed_.wait(lock, [&] { return is_turn_of_task_ != to_task; });
}

void TaskQueue::wake() {
  waker_.after({}, [this] {
    slice_ends_ = kubeapi::Clock::now() + slice;
    hand_over(true);
  });
}

void TaskQueue::await_wake() {
  hand_over(false);
  // No handler of a task's errors takes this for one of its own.
  if (closing_) throw Closing();
}

void TaskQueue::wait_until(const std::function<bool()>& is_done) {
  while (!is_done()) await_wake();
}

void TaskQueue::pause() {
  if (kubeapi::Clock::now() < slice_ends_) return;
  wake();
  await_wake();
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  turn_changed_.wait(lock, [this] { return is_turn_of_task_; });
  lock.unlock();
  while (!closing_) {
    try {
      wait_until([this] { return !tasks_.empty(); });
      tasks_.front()(*this);
    } catch (const Closing&) {
      break;
    } catch (const std::exception& error) {
      spdlog::warn("a task beside the counting has failed: {}", error.what());
    }
    tasks_.pop_front();
  }
  lock.lock();
  is_turn_of_task_ = false;
  turn_changed_.notify_all();
}

}  // namespace exporter
