// Each direction is a matrix product with the input's patches ("im2col"), for a block of output pixels at a time.
#include "dnn/convolution.hpp"

#include "math/product.hpp"

namespace cushim::sim::dnn {
namespace {

/// Transposes each of the `rows` by `columns` matrices that follow one another in `values`.
Values each_transposed(const Values& values, std::size_t rows, std::size_t columns) {
  Values result(values.size());
  for (std::size_t start = 0; start < values.size(); start += rows * columns) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column)
        result[start + column * rows + row] = values[start + row * columns + column];
    }
  }
  return result;
}

}  // namespace

/// Some output pixels of one group of one image.
struct Convolution::Block {
  std::size_t pixels;
  std::size_t x_offset;  ///< of the group's first plane
  std::size_t w_offset;  ///< of the group's first filter
  std::size_t y_offset;  ///< of the first pixel in the group's first plane
  const std::int64_t* sources;
  double* patches;  ///< a row for each tap and, within that, each channel; a column for each pixel
};

Convolution::Convolution(const ConvolutionGeometry& geometry, const Shape& x, const Shape& w) {
  const std::size_t rank = geometry.stride.size();
  expect(x.size() == rank + 2 && w.size() == rank + 2, "the input has ", x.size(), " dimensions and the filter ",
         w.size(), ", and the convolution is for ", rank + 2);
  expect(x[1] % w[1] == 0 && w[0] % (x[1] / w[1]) == 0, "the channels of the input (", math::describe(x),
         ") and the filter (", math::describe(w), ") do not agree");
  for (std::size_t i = 0; i < rank; ++i) {
    Window window{
        x[i + 2], w[i + 2], geometry.padding[i], geometry.padding_after[i], geometry.stride[i], geometry.dilation[i]};
    window.output = window.places();
    windows_.axes.push_back(window);
  }
  windows_.is_flipped = geometry.mode == CUDNN_CONVOLUTION;
  batch_ = static_cast<std::size_t>(x[0]);
  channels_ = static_cast<std::size_t>(w[1]);
  groups_ = static_cast<std::size_t>(x[1]) / channels_;
  filters_ = static_cast<std::size_t>(w[0]) / groups_;
  taps_ = windows_.volume_of(&Window::taps);
  pixels_ = windows_.volume_of(&Window::output);
  plane_size_ = windows_.volume_of(&Window::input);
}

Shape Convolution::output_shape() const {
  return windows_.output_shape(static_cast<std::int64_t>(batch_), static_cast<std::int64_t>(filters_ * groups_));
}

template <class Each>
void Convolution::for_each_block(const Each& each) const {
  constexpr std::size_t block_pixels = 128;
  const std::vector<std::int64_t> sources = windows_.sources();
  Values patches(depth() * block_pixels);
  for (std::size_t part = 0; part < batch_ * groups_; ++part) {
    for (std::size_t first = 0; first < pixels_; first += block_pixels) {
      each(Block{.pixels = std::min(block_pixels, pixels_ - first),
                 .x_offset = part * channels_ * plane_size_,
                 .w_offset = part % groups_ * filters_ * depth(),
                 .y_offset = part * filters_ * pixels_ + first,
                 .sources = &sources[first],
                 .patches = patches.data()});
    }
  }
}

/// Gives `each` an element of the patches, the offset of its plane in x, and its place there, below 0 in the padding.
template <class Each>
void Convolution::for_each_patch_element(const Block& block, const Each& each) const {
  double* row = block.patches;
  for (std::size_t tap = 0; tap < taps_; ++tap) {
    const std::int64_t* const sources = block.sources + tap * pixels_;
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      const std::size_t plane = block.x_offset + channel * plane_size_;
      for (std::size_t pixel = 0; pixel < block.pixels; ++pixel) each(row[pixel], plane, sources[pixel]);
      row += block.pixels;
    }
  }
}

void Convolution::gather(const Block& block, const Values& x) const {
  for_each_patch_element(block, [&x](double& element, std::size_t plane, std::int64_t source) {
    element = source < 0 ? 0 : x[plane + static_cast<std::size_t>(source)];
  });
}

Values Convolution::forward(const Values& x, const Values& w) const {
  const Values weights = each_transposed(w, channels_, taps_);
  Values y(volume(output_shape()));
  for_each_block([&](const Block& block) {
    gather(block, x);
    add_product({filters_, block.pixels, depth()}, {&weights[block.w_offset], depth()}, {block.patches, block.pixels},
                &y[block.y_offset], pixels_);
  });
  return y;
}

Values Convolution::backward_data(const Values& dy, const Values& w) const {
  const Values weights = each_transposed(w, channels_, taps_);
  Values dx(batch_ * groups_ * channels_ * plane_size_);
  for_each_block([&](const Block& block) {
    std::fill_n(block.patches, depth() * block.pixels, 0.0);
    add_product({depth(), block.pixels, filters_}, MatrixView{&weights[block.w_offset], depth()}.transposed(),
                {&dy[block.y_offset], pixels_}, block.patches, block.pixels);
    for_each_patch_element(block, [&dx](double element, std::size_t plane, std::int64_t source) {
      if (source >= 0) dx[plane + static_cast<std::size_t>(source)] += element;
    });
  });
  return dx;
}

Values Convolution::backward_filter(const Values& x, const Values& dy) const {
  Values dw(groups_ * filters_ * depth());
  for_each_block([&](const Block& block) {
    gather(block, x);
    add_product({filters_, depth(), block.pixels}, {&dy[block.y_offset], pixels_},
                MatrixView{block.patches, block.pixels}.transposed(), &dw[block.w_offset], depth());
  });
  return each_transposed(dw, taps_, channels_);
}

Values Convolution::run(Direction direction, const Values& first, const Values& second) const {
  if (direction == Direction::forward) return forward(first, second);
  if (direction == Direction::backward_data) return backward_data(first, second);
  return backward_filter(first, second);
}

std::string Convolution::describe() const {
  const auto list = [this](const char* name, std::int64_t Window::* field) {
    return cat(" ", name, "=", math::describe(windows_.each(field)));
  };
  return cat("n=", batch_, " c=", channels_ * groups_, " k=", filters_ * groups_, " groups=", groups_,
             list("input", &Window::input), list("filter", &Window::taps), list("padding", &Window::padding),
             list("stride", &Window::stride), list("dilation", &Window::dilation));
}

}  // namespace cushim::sim::dnn
