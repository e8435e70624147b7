// call and ret.
#include "ptx/instructions/lanewise.hpp"

namespace cushim::ptx {
namespace {

/// Arguments or results on their way between two frames, end to end.
class Transfer {
 public:
  explicit Transfer(Warp& warp) : warp_(warp) {}

  void take(unsigned lane, const std::vector<Place>& from, const std::vector<Place>& sized_as) {
    bytes_.clear();
    states_.clear();
    taints_.clear();
    for (std::size_t i = 0; i < from.size(); ++i) {
      const std::size_t size = sized_as[i].size;
      const Location end = extend(size);
      if (from[i].in_register) {
        store_bits(end.bytes, size, warp_.value(lane, from[i].value));
        const Taint taint = warp_.taint(lane, from[i].value);
        store_taint(warp_, lane, end, size, taint);
        if (!taint) continue;
        taints_.resize(from.size());
        taints_[i] = taint;
      } else {
        const Location source = in_frame(lane, from[i], size);
        std::memcpy(end.bytes, source.bytes, size);
        std::memcpy(end.states, source.states, size);
      }
    }
  }

  void give(unsigned lane, const std::vector<Place>& to) {
    Location next{bytes_.data(), states_.data(), 0, nullptr, Space::local};
    for (std::size_t i = 0; i < to.size(); ++i) {
      const Place& place = to[i];
      if (place.in_register) {
        warp_.set_value(lane, place.value, load_bits(next.bytes, place.size));
        const bool is_known = i < taints_.size() && taints_[i];
        warp_.set_taint(lane, place.value, is_known ? taints_[i] : taint_at(warp_, next, place.size));
      } else {
        const Location target = in_frame(lane, place, place.size);
        std::memcpy(target.bytes, next.bytes, place.size);
        std::memcpy(target.states, next.states, place.size);
      }
      next = next + place.size;
    }
  }

  /// Gives the arguments to a function of the driver's, and takes its result in their place.
  void call_builtin(unsigned lane, const Function& callee) {
    const Builtin builtin = find_builtin(callee.name);
    if (!builtin) {
      throw Stop{Fault::Kind::not_supported, lane, cat("cannot run: '", callee.name, "' is not simulated"),
                 callee.name.find("cuda") == std::string::npos ? "" : "dynamic parallelism is not simulated"};
    }
    constexpr std::size_t least_arguments = 64;
    extend(least_arguments);
    const u64 result = builtin(warp_, lane, bytes_.data());
    store_bits(bytes_.data(), sizeof result, result);
    for (const Place& place : callee.results) extend(place.size);
    taints_.clear();
    std::ranges::fill(states_, written);
  }

 private:
  Location extend(std::size_t size) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + size);
    states_.resize(start + size);
    return Location{bytes_.data(), states_.data(), 0, nullptr, Space::local} + start;
  }

  Location in_frame(unsigned lane, const Place& place, std::size_t size) {
    return locate(warp_, lane, Space::local, warp_.value(lane, place.value), size, 1, Access::write);
  }

  Warp& warp_;
  std::vector<std::byte> bytes_;
  std::vector<std::uint8_t> states_;
  std::vector<Taint> taints_;  ///< of those that were in registers, which say more than states do; often empty
};

const Function& callee_of(Warp& warp, unsigned lane, Op op) {
  const auto& functions = warp.block.launch.program.functions;
  if (op.call->callee) return functions[*op.call->callee];
  const u64 index = warp.value(lane, op.operands[0]) - first_function_address;
  if (index >= functions.size() || !functions[index].address_taken || functions[index].is_kernel)
    throw Stop{Fault::Kind::invalid_pc, lane, "goes to an address that is no function's"};
  if (!op.call->fits(functions[index]))
    throw Stop{Fault::Kind::invalid_pc, lane, "does not match the parameters of " + demangled(functions[index].name)};
  return functions[index];
}

}  // namespace

void run_call(Warp& warp, Op op) {
  warp.send(warp.lanes, warp.next_pc());
  Transfer transfer(warp);
  for_lanes(warp.lanes, [&](unsigned lane) {
    const Function& callee = callee_of(warp, lane, op);
    transfer.take(lane, op.call->arguments, callee.parameters);
    if (callee.defined) {
      warp.push_frame(lane, callee);
      transfer.give(lane, callee.parameters);
    } else {
      transfer.call_builtin(lane, callee);
      transfer.give(lane, op.call->results);
    }
  });
}

void run_return(Warp& warp, Op) {
  if (warp.is_in_kernel()) return warp.end_threads(warp.lanes);
  warp.send(warp.lanes, warp.next_pc());
  Transfer transfer(warp);
  for_lanes(warp.lanes, [&](unsigned lane) {
    const Function& callee = warp.running_function(lane);
    transfer.take(lane, callee.results, callee.results);
    warp.pop_frame(lane);
    transfer.give(lane, warp.instruction_of(lane).call->results);
  });
}

}  // namespace cushim::ptx
