// Streams' work is put off until something waits for it, so that a missing synchronisation gives a wrong result.
#pragma once

#include "driver/gpu.hpp"

namespace cushim::sim {

std::shared_ptr<Stream> make_stream(Context& context, unsigned flags, int priority);
/// Null and its two aliases are streams of the current context.
Stream& find_stream(CUstream handle);
/// The same, for a call that the current context makes on it.
Stream& own_stream(CUstream handle);

/// Queues the operation, or records its work if the stream is being captured.
void enqueue(Stream& stream, Operation operation);
/// `work` may throw a Failure, which faults the context with an illegal address.
void enqueue_work(Stream& stream, std::function<void()> work);

void run_until(const Marker& marker);
/// Says "not ready" once before it runs the work, so that code which polls is tested both ways.
bool poll(const Marker& marker);
void run_all(Context& context);

// These two fail during a capture, and with the context's fault.
void synchronize(Stream& stream);
void synchronize(Context& context);

/// Fails, and ruins the capture.
[[noreturn]] void ruin(Capture& capture, CUresult status, std::string_view why);
/// For a call that only a thread in relaxed mode may make while a capture is open.
void unsafe_during_capture();
void dissolve(const std::shared_ptr<Capture>& capture);

}  // namespace cushim::sim
