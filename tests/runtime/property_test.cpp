// Random calls on buffers, guards, captures and threads give the numbers of a sequential model.
#include <algorithm>
#include <bit>
#include <functional>
#include <random>

#include "support/gpu.hpp"

namespace {

constexpr std::size_t length = 4, bytes = length * sizeof(float);

/// A buffer, and what it would hold if each call were done when it returned.
struct Modelled {
  Buffer buffer;
  std::shared_ptr<Floats> expected;
};

/// What a call does to the model. A graph's are applied at each replay.
using Effect = std::function<void()>;

/// One thread's calls. It orders its streams only where a guard begins, as runtime.md asks.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, const std::vector<Stream>& streams, const Buffer& sevens, std::span<Modelled> buffers)
      : random_(seed), streams_(streams), sevens_(sevens), buffers_(buffers) {}

  void step() {
    switch (below(10)) {
      case 0: return run_under_guard(pick(streams_));
      case 1: return run_on_a_fork();
      case 2: return capture();
      case 3: return replay();
      case 4: return launch_on(pick(streams_));
      case 5: return allocate_on(pick(streams_));
      default: return use_current_stream();
    }
  }

 private:
  struct Captured {
    Graph graph;
    std::vector<Effect> effects;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  float number() { return static_cast<float>(below(100)); }
  template <class Range>
  auto pick(Range& range) -> decltype(range[0]) {
    return range[below(range.size())];
  }

  Effect enqueue() {
    const Modelled &target = pick(buffers_), &source = pick(buffers_);
    const std::shared_ptr<Floats> to = target.expected, from = source.expected;
    const std::size_t at = below(length);
    const BufferView element = target.buffer.view(at * sizeof(float), sizeof(float)).value();
    const float value = number();
    switch (below(5)) {
      case 0: element.zero().value(); return [=] { to->at(at) = 0; };
      case 1: target.buffer.copy_from(sevens_).value(); return [=] { to->assign(length, 7); };
      case 2:
        if (to != from) target.buffer.copy_from(source.buffer).value();
        return [=] { *to = *from; };
      case 3: set_through_pointer(element, value); return [=] { to->at(at) = value; };
      default: add_to(element, value).value(); return [=] { to->at(at) += value; };
    }
  }

  /// The lease keeps other threads from capturing the stream meanwhile.
  static void set_through_pointer(const BufferView& element, float value) {
    const Stream stream = current_stream().value();
    const auto lease = stream.blas_lt().value();
    MUST(cu().cuMemsetD32Async(element.native(), std::bit_cast<unsigned>(value), 1, stream.native()));
  }

  void use_current_stream() {
    Modelled& chosen = pick(buffers_);
    const Floats values(length, number());
    switch (below(8)) {
      case 0: chosen = {Buffer::from(values).value(), std::make_shared<Floats>(values)}; return;
      case 1:
        chosen.buffer.upload(values).value();
        *chosen.expected = values;
        return;
      case 2: CHECK(chosen.buffer.to_vector<float>().value() == *chosen.expected); return;
      default: enqueue()();
    }
  }

  void allocate_on(const Stream& stream) {
    Modelled& chosen = pick(buffers_);
    chosen = {stream.allocate(bytes).value(), std::make_shared<Floats>(length)};
    chosen.buffer.zero().value();
  }

  void launch_on(const Stream& stream) {
    const Modelled& chosen = pick(buffers_);
    const auto launch = [&](const Kernel& kernel, const Stream&) {
      return kernel.launch(stream, {1, length}, chosen.buffer, 1.0F);
    };
    with_kernel("add", "add", build_add, launch).value();
    for (float& value : *chosen.expected) ++value;
  }

  void run_under_guard(const Stream& stream) {
    for (const Stream& other : streams_) stream.wait(other).value();
    const StreamGuard guard(stream);
    for (std::size_t calls = 1 + below(4); calls > 0; --calls) {
      if (below(5) == 0) replay();
      use_current_stream();
    }
  }

  void run_on_a_fork() {
    const Stream side = current_stream()->fork().value();
    run_under_guard(side);
    current_stream()->wait(side).value();
  }

  void capture() {
    const Stream& stream = streams_[1 + below(streams_.size() - 1)];
    std::vector<Effect> effects;
    const auto body = [&] {
      effects.push_back(enqueue());
      const Stream branch = stream.fork().value();
      const StreamGuard guard(branch);
      effects.push_back(enqueue());
      return stream.wait(branch);
    };
    if (graphs_.size() == 3) graphs_.erase(graphs_.begin());
    graphs_.push_back({stream.capture(body).value(), effects});
  }

  void replay() {
    if (graphs_.empty()) return;
    const Captured& chosen = pick(graphs_);
    chosen.graph.launch().value();
    for (const Effect& effect : chosen.effects) effect();
  }

  std::mt19937 random_;
  const std::vector<Stream>& streams_;  ///< the default stream is the first
  const Buffer& sevens_;
  std::span<Modelled> buffers_;
  std::vector<Captured> graphs_;
};

}  // namespace

TEST_CASE_FIXTURE(Gpu, "random calls on buffers, guards, captures and threads give a sequential model's numbers") {
  constexpr int threads = 3, buffers_each = 3, steps = 100;
  CUstream native = nullptr;
  MUST(cu().cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
  {
    const std::vector streams{device.default_stream(), device.create_stream().value(), device.create_stream().value(),
                              device.borrow_stream(native).value()};
    const Buffer sevens = Buffer::from(Floats(length, 7)).value();
    std::vector<Modelled> buffers(std::size_t{threads} * buffers_each);
    for (Modelled& each : buffers) each = {Buffer::from(Floats(length)).value(), std::make_shared<Floats>(length)};

    for (unsigned round = 0; round < (is_simulated() ? 16 : 200); ++round) {
      std::ranges::shuffle(buffers, std::mt19937(round));  // buffers change threads with their work still pending
      on_threads(threads, [&](int thread) {
        const auto own = std::span(buffers).subspan(static_cast<std::size_t>(thread) * buffers_each, buffers_each);
        RandomProgram program(round * threads + thread, streams, sevens, own);
        for (int i = 0; i < steps; ++i) program.step();
      });
    }
    for (const Modelled& each : buffers) CHECK(each.buffer.to_vector<float>().value() == *each.expected);
  }
  MUST(cu().cuStreamDestroy(native));
}
