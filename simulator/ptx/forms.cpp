#include "ptx/forms.hpp"

#include <algorithm>
#include <map>

#include "ptx/tensor/forms.hpp"

namespace cushim::ptx {
namespace {

/// No row takes these, not even one that ends in `*`.
constexpr std::string_view words_never_taken =
    "sp sp::ordered_metadata block_scale cta_group::2 tile::gather4 tile::scatter4 im2col::w "
    "im2col::w::128 cp_mask";

bool is_among(std::string_view word, std::string_view list, char separator) {
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == separator) && (end == list.size() || list[end] == separator)) return true;
  }
  return false;
}

bool has_any(const Spelling& spelling, std::string_view list) {
  return std::any_of(spelling.words.begin(), spelling.words.end(),
                     [list](const std::string& word) { return is_among(word, list, ' '); });
}

const std::multimap<std::string_view, const Form*>& forms_by_opcode() {
  static const auto& table = *[] {
    const Family families[] = {
        narrow_conversion_forms(),
        video_forms(),
        integer_forms(),
        bit_forms(),
        float_forms(),
        comparison_forms(),
        conversion_forms(),
        move_forms(),
        memory_forms(),
        async_copy_forms(),
        atomic_forms(),
        control_forms(),
        collective_forms(),
        matrix_move_forms(),
        tensor::mma_forms(),
        tensor::wmma_move_forms(),
        tensor::wgmma_forms(),
        tensor::mbarrier_forms(),
        tensor::bulk_copy_forms(),
        tensor::tensor_copy_forms(),
        tensor::tensor_map_forms(),
        tensor::cluster_forms(),
    };
    auto* made = new std::multimap<std::string_view, const Form*>;
    for (const Family family : families) {
      for (const Form& form : family) made->emplace(form.spelling.substr(0, form.spelling.find(' ')), &form);
    }
    return made;
  }();
  return table;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view list, char separator) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(separator, start), list.size());
    if (end > start) words.push_back(list.substr(start, end - start));
  }
  return words;
}

bool matches(std::string_view words, std::string_view types, const Spelling& spelling) {
  const std::string_view opcodes = words.substr(0, words.find(' '));
  if (!is_among(spelling.opcode, opcodes, '|')) return false;
  if (types != "*") {
    const std::vector<std::string_view> wanted = words_of(types);
    const auto fits = [](std::string_view choices, const Type* type) { return is_among(type->name, choices, '|'); };
    if (!std::equal(wanted.begin(), wanted.end(), spelling.types.begin(), spelling.types.end(), fits)) return false;
  }
  std::vector<std::string_view> unclaimed(spelling.words.begin(), spelling.words.end());
  for (std::string_view choices : words_of(words.substr(opcodes.size()))) {
    if (choices == "*") return true;
    const bool optional = choices.starts_with('{');
    if (optional) choices = choices.substr(1, choices.size() - 2);
    const auto given =
        std::find_if(unclaimed.begin(), unclaimed.end(), [&](auto word) { return is_among(word, choices, '|'); });
    if (given == unclaimed.end() && !optional) return false;
    if (given != unclaimed.end()) unclaimed.erase(given);
  }
  return unclaimed.empty();
}

std::vector<const Form*> find_forms(const Spelling& spelling) {
  std::vector<const Form*> found;
  if (has_any(spelling, words_never_taken)) return found;
  for (auto [row, end] = forms_by_opcode().equal_range(spelling.opcode); row != end; ++row) {
    if (matches(row->second->spelling, row->second->types, spelling)) found.push_back(row->second);
  }
  return found;
}

}  // namespace cushim::ptx
