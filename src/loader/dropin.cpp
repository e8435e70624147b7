#include "loader/dropin.hpp"

#include <array>
#include <atomic>
#include <mutex>

#include "base/exceptions.hpp"
#include "base/immortal.hpp"
#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/fork_state.hpp"
#include "loader/load.hpp"

namespace cushim::loader {
namespace {

struct Refusal {
  std::mutex mutex;  // a forked child leaves it alone
  std::optional<Error> why;
};

constinit std::atomic<LibraryMask> allowed_missing = 0;
constinit Immortal<Refusal> last_refusal;
constinit std::array<Immortal<Verdict>, library_count> located_libraries;

VerdictPtr loaded_or_located(Library library) {
  if (const Verdict* known = cached(library, Stage::loaded)) return unowned(*known);
  Immortal<Verdict>& located = located_libraries[index_of(library)];
  if (const Verdict* known = located.peek()) return unowned(*known);
  Verdict verdict = locate(library);
  if (verdict.transient || !cached(Library::driver, Stage::usable)) return shared(std::move(verdict));
  return unowned(located.offer(std::make_unique<Verdict>(std::move(verdict))));
}

}  // namespace

std::optional<Error> why_missing(Library library) {
  const VerdictPtr verdict = loaded_or_located(library);
  if (!verdict->info) return verdict->error;
  // Another part of the process may have asked for cudart before the drop-in named its major.
  const int wanted = required_cuda(library);
  const int found = verdict->info->version.major;
  if (wanted == 0 || found == 0 || found == wanted) return std::nullopt;
  return Error(Reason::version_mismatch, library,
               cat(verdict->info->path, " is for CUDA ", found, ", and the program was compiled with CUDA ", wanted),
               "compile all the parts of one process with one major of CUDA");
}

LibraryMask optional_libraries() noexcept {
  LibraryMask optional = allowed_missing;
  ignore_exceptions([&] {
    for (const Library library : settings().options->optional) optional |= bit_of(library);
  });
  return optional;
}

void allow_missing(Library library) noexcept { allowed_missing |= bit_of(library); }

void record_dropin_refusal(std::optional<Error> why) {
  if (fork_state.forbids_cuda() || (!why && !last_refusal.peek())) return;
  const std::lock_guard lock(last_refusal->mutex);
  last_refusal->why = std::move(why);
}

std::optional<Error> dropin_refusal(Library library) {
  if (library != Library::driver && library != Library::cudart) return std::nullopt;
  if (fork_state.forbids_cuda() || !last_refusal.peek()) return std::nullopt;
  const std::lock_guard lock(last_refusal->mutex);
  return last_refusal->why;
}

}  // namespace cushim::loader
