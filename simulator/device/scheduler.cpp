#include "device/scheduler.hpp"

#include <algorithm>
#include <thread>

#include "device/execute.hpp"
#include "device/gpu.hpp"

namespace cushim::sim {
namespace {

using namespace std::chrono_literals;
using State = Operation::State;

constexpr std::size_t most_unfinished = 16384;
constexpr std::size_t most_staged_bytes = 64 << 20;

constexpr auto least_duration = 1us;
/// The host is slowed down for a host function that has run for less than this. One that takes longer may wait for it.
constexpr auto brief_host_function = 100ms;

std::size_t staged_size(const Work& work) {
  const auto* copy = std::get_if<Copy>(&work);
  return copy && copy->staged ? copy->staged->size() : 0;
}

/// It takes no time on a GPU, so a query need not find it unfinished.
bool is_bookkeeping(const Work& work) {
  return std::holds_alternative<Marker>(work) || std::holds_alternative<Allocate>(work) ||
         std::holds_alternative<Free>(work);
}

/// A free lets all that was queued before it go first, so that a race with it is reported as one, and is no fault.
bool runs_after_earlier_work(const Operation& operation) {
  return std::holds_alternative<Free>(operation.work) && gpu().detect.contains(testing::Detect::races);
}

bool is_dropped(const Operation& operation) {
  const auto* host = std::get_if<HostFunction>(&operation.work);
  return operation.context->fault.status != 0 && !is_bookkeeping(operation.work) && !(host && host->callback);
}

}  // namespace

void run_on_callback_thread(std::function<void()> function) {
  std::thread([function = std::move(function)] {
    ++this_thread().work_depth;
    attempt(function);
  }).detach();
}

std::shared_ptr<Operation> Scheduler::add(Work work, Origin origin, Context& context, Operations after) {
  if (!branching_) {
    limit_backlog();
    host_polls_ |= receive_signals();
  }
  auto operation = std::make_shared<Operation>();
  operation->serial = ++last_serial_;
  operation->work = std::move(work);
  operation->is_kernel = std::holds_alternative<KernelLaunch>(operation->work);
  operation->origin = origin;
  operation->context = &context;
  operation->after = std::move(after);
  std::erase(operation->after, nullptr);
  operation->clock = host_;
  operation->finish_time = Time::now();
  unfinished_.emplace_hint(unfinished_.end(), operation->serial, operation);
  staged_bytes_ += staged_size(operation->work);
  if (std::holds_alternative<WaitForValue>(operation->work)) ++value_waits_;
  if (gpu().monitor) gpu().monitor->queued(*operation);
  if (!is_bookkeeping(operation->work)) start_idle_thread();
  return operation;
}

void Scheduler::note_call() {
  ++calls_;
  // Host functions run on their own, so the queue stays bounded only if the host waits for them now and then.
  if (this_thread().lock_depth > 1 || this_thread().work_depth > 0) return;
  const auto is_outrunning = [this] { return host_functions_ > 0 && unfinished_.size() >= most_unfinished; };
  while (is_outrunning() && Time::now() - host_function_started_ < brief_host_function) sleep(poll_interval);
}

std::uint64_t Scheduler::oldest_pending_serial() const {
  return unfinished_.empty() ? next_serial() : unfinished_.begin()->first;
}

/// True if it has finished.
bool Scheduler::run_unless_stuck(const std::shared_ptr<Operation>& target) {
  while (!is_finished(target)) {
    const PassResult result = run_toward(target);
    if (result.polling || !result.running) break;
  }
  return is_finished(target);
}

void Scheduler::limit_backlog() {
  while (unfinished_.size() >= most_unfinished) {
    const std::shared_ptr<Operation> oldest = unfinished_.begin()->second;
    if (!run_unless_stuck(oldest)) break;
  }
  if (staged_bytes_ > most_staged_bytes) run_ready_work();
}

Scheduler::PassResult Scheduler::run_toward(std::shared_ptr<Operation> target, Reach reach) {
  PassResult result;
  ++pass_;
  visit(std::move(target), reach, result);
  if (result.held_back) visit(speculating_, reach, result);
  return result;
}

bool Scheduler::run_unseen(const std::shared_ptr<Operation>& target) {
  while (!is_finished(target)) {
    const std::uint64_t steps_before = steps_;
    if (run_toward(target).polling) run_ready_work();
    if (steps_ == steps_before) return false;
  }
  return true;
}

void Scheduler::run_ready_work(Reach reach) {
  // Again while a kernel needs more slices, but not for ever.
  PassResult result;
  do {
    result = {};
    ++pass_;
    for (auto next = unfinished_.begin(); next != unfinished_.end() && !must_stop_for_exit();) {
      const std::uint64_t serial = next->first;
      visit(next->second, reach, result);
      next = unfinished_.upper_bound(serial);
    }
  } while (result.running && !result.polling);
}

void Scheduler::run_queued_frees() {
  Operations frees;
  for (const auto& [serial, operation] : unfinished_) {
    if (std::holds_alternative<Free>(operation->work)) frees.push_back(operation);
  }
  for (const std::shared_ptr<Operation>& free : frees) {
    while (run_toward(free).running) continue;
  }
}

// Depth first, on a stack of its own, since a chain of waits can be any length.
void Scheduler::visit(std::shared_ptr<Operation> target, Reach reach, PassResult& result) {
  struct Frame {
    std::shared_ptr<Operation> operation;
    std::size_t visited = 0;
    bool has_yielded = false;
  };
  std::vector<Frame> stack;
  const auto push = [&](std::shared_ptr<Operation> operation) {
    if (is_finished(operation) || operation->pass == pass_) return;
    operation->pass = pass_;
    stack.push_back({std::move(operation)});
  };
  push(std::move(target));
  while (!stack.empty()) {
    Frame& top = stack.back();  // until the next push
    if (top.visited < top.operation->after.size()) {
      ++top.visited;
      push(top.operation->after[top.visited - 1]);
      continue;
    }
    if (reach != Reach::bookkeeping && !top.has_yielded && runs_after_earlier_work(*top.operation)) {
      top.has_yielded = true;
      const auto place = std::make_reverse_iterator(unfinished_.lower_bound(top.operation->serial));
      for (auto earlier = place; earlier != unfinished_.rend(); ++earlier) push(earlier->second);
      continue;
    }
    const std::shared_ptr<Operation> operation = std::move(top.operation);
    stack.pop_back();
    if (is_finished(operation)) continue;  // by another thread, during a host function
    if (reach == Reach::bookkeeping && !is_bookkeeping(operation->work)) {
      result.unpolled_work |= !operation->polled;
      operation->polled = true;
    } else if (is_held_back(operation)) {
      result.held_back = true;
    } else if (std::ranges::all_of(operation->after, is_finished)) {
      running_ = operation.get();
      step(operation, result);
      running_ = nullptr;
      const bool is_host_function = std::holds_alternative<HostFunction>(operation->work);
      if (is_host_function && reach == Reach::past_host_functions) wait_briefly_for(operation);
    }
  }
}

bool Scheduler::is_held_back(const std::shared_ptr<Operation>& operation) const {
  return speculating_ && speculating_ != operation && !std::holds_alternative<Marker>(operation->work);
}

/// For about as long as it would take to come here again, so that a chain of host functions takes linear time.
void Scheduler::wait_briefly_for(const std::shared_ptr<Operation>& host_function) {
  const auto time_for_a_pass = static_cast<long>(unfinished_.size()) * 10us;
  const Time::time_point deadline = host_function_started_ + poll_interval + time_for_a_pass;
  while (!is_finished(host_function) && Time::now() < deadline) sleep(poll_interval);
  if (is_finished(host_function) && this_thread().id != idle_thread_) ++calls_;  // the host is not idle
}

void Scheduler::step(const std::shared_ptr<Operation>& operation, PassResult& result) {
  const bool on_host = std::holds_alternative<HostFunction>(operation->work);
  if (on_host && operation->state == State::started) return;
  if (speculating_ == operation) {
    speculating_.reset();
    result.running = true;  // if it ends now, what it has held back needs another pass
  }
  const bool dropped = is_dropped(*operation);
  if (!dropped && std::holds_alternative<Conditional>(operation->work) && take_branch(*operation, result)) return;
  operation->unattended = operation->polled || this_thread().id == idle_thread_;
  if (operation->state == State::queued) {
    start(*operation);
    if (!dropped) operation->state = State::started;
    if (!dropped && gpu().monitor) gpu().monitor->started(*operation);
  }
  if (dropped) return finish(*operation, {});
  if (on_host) {
    start_host_function(operation);
    result.started_host_function = true;
    return;
  }

  if (operation->wait && !should_poll_again(*operation)) {
    result.polling = true;
    return;
  }
  const Time::time_point began = Time::now();
  Progress progress = execute(*operation);
  const Time::time_point now = Time::now();
  const bool has_waited = operation->wait || std::holds_alternative<WaitForValue>(operation->work);
  operation->finish_time = has_waited ? now : operation->finish_time + (now - began);
  if (progress.outcome && progress.outcome->status == CUDA_ERROR_NOT_READY) return;
  if (progress.outcome) return finish(*operation, std::move(*progress.outcome));
  if (operation->kernel) order_pollers_after(*operation);
  if (progress.advanced) {
    ++steps_;
    operation->wait.reset();
    result.running = true;
    if (progress.speculates) {
      speculating_ = operation;
      return;
    }
    ++operation->slices;
    result.polling |= operation->slices > most_slices_alone;
    return;
  }
  result.polling = true;
  if (operation->kernel) operation->wait = {operation->wait ? operation->wait->since : now, now, steps_};
}

bool Scheduler::take_branch(Operation& conditional, PassResult& result) {
  bool queued = false;
  branching_ = true;
  Outcome failure = attempt([&] { queued = queue_body(conditional); });
  branching_ = false;
  if (failure.status != 0) conditional.context->fault = std::move(failure);
  if (!queued) return false;
  result.running = true;
  ++conditional.slices;
  result.polling |= conditional.slices > most_slices_alone;
  return true;
}

/// Each look spends some of its budget, which must last for as long as the host may take.
bool Scheduler::should_poll_again(const Operation& kernel) const {
  if (kernel.wait->steps_seen != steps_) return true;
  const Time::time_point now = Time::now();
  Time::duration interval = poll_interval;
  if (waiting_threads_ == 0 || host_functions_ > 0) {
    interval += (now - kernel.wait->since) / 50;
  } else if (uses_host_memory(kernel)) {
    interval *= 3;
  }
  return now - kernel.wait->last_poll >= interval;
}

void Scheduler::start(Operation& operation) {
  if (const std::shared_ptr<Operation> primary = std::exchange(operation.primary, nullptr)) {
    const auto follows_it = [&](const auto& other) {
      return other != primary && other->clock.includes(primary->moment);
    };
    if (!operation.clock.includes(primary->moment) && std::ranges::none_of(operation.after, follows_it))
      operation.overlaps = primary->moment;
  }
  Clock clock = operation.after.empty() ? Clock{} : operation.after[0]->clock;
  for (const std::shared_ptr<Operation>& earlier : std::exchange(operation.after, {})) {
    clock.join(earlier->clock);
    // Its time is as if no work were deferred: it starts once it is queued and these have ended.
    operation.finish_time = std::max(operation.finish_time, earlier->finish_time + least_duration);
  }
  clock.join(operation.clock);
  operation.moment = clock.advance();
  operation.clock = std::move(clock);
}

void Scheduler::finish(Operation& operation, Outcome outcome) {
  if (operation.state == State::started && gpu().monitor) gpu().monitor->finished(operation);
  if (outcome.status != 0 && operation.context->fault.status == 0) operation.context->fault = std::move(outcome);
  const bool waits_for_value = std::holds_alternative<WaitForValue>(operation.work);
  if (waits_for_value) {
    operation.clock.join(progress_);  // anything that has run may have written the value
    --value_waits_;
  }
  // Either may have waited for a thread of the host, and so for all that the host has waited for.
  if (waits_for_value || std::holds_alternative<HostFunction>(operation.work)) {
    operation.clock.join(host_);
    operation.moment = operation.clock.advance();
  }
  order_pollers_after(operation);
  staged_bytes_ -= staged_size(operation.work);
  operation.state = State::finished;
  if (std::holds_alternative<HostFunction>(operation.work)) operation.finish_time = Time::now();
  operation.kernel.reset();
  operation.work = Marker{};
  ++steps_;
  unfinished_.erase(operation.serial);
}

/// A stream that waits for a value learns of an operation without any call that says so.
void Scheduler::order_pollers_after(const Operation& operation) {
  if (value_waits_ == 0) return;
  progress_.join(operation.clock);
  progress_.advance();
}

void Scheduler::start_host_function(const std::shared_ptr<Operation>& operation) {
  order_host_after(operation->moment, operation->clock, Cause::signal);  // it may tell any thread that it is running
  host_polls_ |= this_thread().id == idle_thread_;
  host_function_started_ = Time::now();
  const auto fault = static_cast<CUresult>(operation->context->fault.status);
  const auto run = [this, fault, running = operation, host = std::get<HostFunction>(operation->work)]() mutable {
    Outcome outcome =
        attempt([&] { host.callback ? host.callback(host.stream, fault, host.data) : host.function(host.data); });
    if (outcome.status != 0) outcome.status = CUDA_ERROR_ILLEGAL_ADDRESS;
    const DriverLock lock;
    finish(*std::exchange(running, nullptr), std::move(outcome));
    --host_functions_;
    host_function_returned_.notify_all();
  };
  if (Outcome failure = attempt([&] { run_on_callback_thread(run); }); failure.status != 0)
    return finish(*operation, std::move(failure));
  ++host_functions_;
}

void Scheduler::sleep(Time::duration longest) {
  std::unique_lock lock(gpu().mutex, std::adopt_lock);
  host_function_returned_.wait_until(lock, std::chrono::system_clock::now() + longest);
  lock.release();
}

}  // namespace cushim::sim
