"""PyTorch's own operators. Every test here passes on a real GPU too."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.testing import assert_close


def test_a_result_has_the_values_and_the_strides_of_the_cpus():
    x = torch.randn(3, 4, 5).permute(2, 0, 1)
    got, want = (x.cuda() * 2 + 1).sin(), (x * 2 + 1).sin()
    assert got.is_cuda and got.stride() == want.stride()
    assert_close(got.cpu(), want)


def test_views_of_one_storage_go_on_aliasing():
    x = torch.zeros(4, 4, device="cuda")
    x[1].add_(1)
    x.T[2].mul_(3)
    assert x[1].tolist() == [1, 1, 3, 1]
    with pytest.raises(RuntimeError, match="single memory location"):
        x.view(-1)[1:].add_(x.view(-1)[:-1])


@pytest.mark.filterwarnings("ignore:An output with one or more elements")
@pytest.mark.parametrize("size", [0, 2, 6, 9])
def test_out_is_resized(size):
    out = torch.empty(size, device="cuda")
    assert torch.add(torch.ones(2, 3, device="cuda"), 1, out=out) is out
    assert out.tolist() == [[2] * 3] * 2


def test_a_number_keeps_its_place_in_type_promotion():
    x = torch.arange(4, device="cuda", dtype=torch.int16)
    assert (x + 1).dtype == (x % 3).dtype == (x & 1).dtype == torch.int16
    assert (x * 0.5).dtype == x.copysign(-1.0).dtype == torch.float32
    assert (x[1] % 2.5).dtype == torch.float32


def test_devices_do_not_mix_but_for_scalars_and_indices():
    x = torch.ones(3, device="cuda")
    assert (x + torch.tensor(1.0))[torch.tensor([0])].tolist() == [2]
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        x + torch.ones(3)


def test_a_gpu_multiplies_no_matrices_of_integers():
    x = torch.ones(2, 2, dtype=torch.int64, device="cuda")
    with pytest.raises(RuntimeError, match="\"addmm_cuda\" not implemented for 'Long'"):
        x @ x


def test_half_precision_keeps_its_statistics_and_its_softmax_in_float32():
    x = torch.randn(4, 8, device="cuda", dtype=torch.float16)
    results = torch.native_layer_norm(x, (8,), None, None, 1e-5)
    assert [result.dtype for result in results] == [torch.float16, torch.float32, torch.float32]
    assert_close(x.softmax(1, dtype=torch.float32), x.float().softmax(1))


def test_the_programs_modes_do_not_reach_the_kernels():
    with torch.device("cuda"), torch.autocast("cpu"):
        x = torch.full((2, 2), 1.001)
        assert_close((x @ x).cpu(), torch.full((2, 2), 2.004002, device="cpu"))


LAYERS = {
    "convolution": (lambda: torch.nn.Conv2d(4, 4, 3, groups=2), (2, 4, 6, 6)),
    "batch norm": (lambda: torch.nn.BatchNorm2d(4), (2, 4, 6, 6)),
    "rms norm": (lambda: torch.nn.RMSNorm(8), (2, 3, 8)),
    "lstm": (lambda: torch.nn.LSTM(8, 5, 2), (3, 2, 8)),
    "gru": (lambda: torch.nn.GRU(8, 5, bidirectional=True), (3, 2, 8)),
    "transformer": (lambda: torch.nn.TransformerEncoderLayer(16, 2, 32, dropout=0), (5, 2, 16)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_has_the_cpus_gradients_and_buffers(name):
    torch.manual_seed(0)
    make, shape = LAYERS[name]
    layer, x = make(), torch.randn(shape)

    def run(layer, x):
        output = layer(x.requires_grad_())
        loss = (output[0] if isinstance(output, tuple) else output).sin().sum()
        return [loss, *torch.autograd.grad(loss, [x, *layer.parameters()]), *layer.buffers()]

    assert_close(run(copy.deepcopy(layer).cuda(), x.cuda()), run(layer, x), check_device=False, atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("kernel", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"])
def test_fused_attention_agrees_with_plain_attention(kernel, is_causal):
    inputs = [torch.randn(2, 3, 40, 16, device="cuda", dtype=torch.float16, requires_grad=True) for _ in range(3)]

    def run(backend):
        with sdpa_kernel(backend):
            output = F.scaled_dot_product_attention(*inputs, is_causal=is_causal)
        return [output, *torch.autograd.grad(output.sin().sum(), inputs)]

    assert_close(run(getattr(SDPBackend, kernel)), run(SDPBackend.MATH), atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_a_causal_mask_may_end_at_the_last_key(dtype):
    inputs = [torch.randn(1, 2, length, 16, device="cuda", dtype=dtype, requires_grad=True) for length in (4, 8, 8)]

    def run(mask):
        output = F.scaled_dot_product_attention(*inputs, mask)
        return [output, *torch.autograd.grad(output.sin().sum(), inputs)]

    plain = torch.ones(4, 8, dtype=torch.bool, device="cuda").tril(4)
    assert_close(run(causal_lower_right(4, 8)), run(plain), atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_packed_sequences_attend_to_themselves_alone(dtype):
    packed = torch.randn(8, 2, 16, device="cuda", dtype=dtype, requires_grad=True)
    offsets = torch.tensor([0, 3, 8], device="cuda")

    def attend(sequences):
        heads_first = sequences.transpose(1, 2)
        return F.scaled_dot_product_attention(heads_first, heads_first, heads_first).transpose(1, 2)

    got = attend(torch.nested.nested_tensor_from_jagged(packed, offsets)).values()
    want = torch.cat([attend(sequence[None])[0] for sequence in packed.split([3, 5])])
    assert_close(*([out, *torch.autograd.grad(out.sin().sum(), packed)] for out in (got, want)), atol=2e-2, rtol=2e-2)


def test_a_gpu_takes_what_the_cpu_refuses():
    counts = torch.tensor([0, 2, 2], device="cuda")
    assert torch.histc(counts, bins=3, min=0, max=3).tolist() == [1, 0, 2]
    assert torch.where(counts > 0, 6 // counts + 7 % counts, 0).tolist() == [0, 4, 4]
    assert torch.equal(counts.to(torch.float8_e5m2), counts.to(torch.float8_e5m2))
    assert torch.zeros(2).fill_(counts[1]).tolist() == [2, 2]
    assert torch.ldexp(counts.float(), counts.int()).tolist() == [0, 8, 8]


def test_the_default_tensor_type_may_be_the_gpus():
    torch.set_default_tensor_type(torch.cuda.FloatTensor)
    try:
        assert (torch.randn(3) / 2 + torch.rand(3)).is_cuda
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)


@pytest.mark.parametrize("way", ["foreach", "fused"])
def test_training_with_autocast_and_a_scaler_lowers_the_loss(way):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Dropout(0.1), torch.nn.Linear(16, 4)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.05, **{way: True})
    scaler = torch.amp.GradScaler(init_scale=16)
    x, labels = torch.randn(16, 8, device="cuda"), torch.randint(4, (16,), device="cuda")
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            logits = model(x)
            loss = F.cross_entropy(logits, labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert logits.dtype == torch.float16 and losses[-1] < losses[0] / 2


@pytest.mark.parametrize("by_rows", [False, True])
def test_a_product_of_float8_is_scaled(by_rows):
    a, b = (torch.randint(-2, 3, (32, 16), device="cuda").to(torch.float8_e4m3fn) for _ in range(2))
    scale = torch.arange(1.0, 33, device="cuda")[:, None] if by_rows else torch.tensor([[2.0]], device="cuda")
    recipe = F.ScalingType.RowWise if by_rows else F.ScalingType.TensorWise
    want = ((a.float() * scale) @ (b.float() * scale).T).bfloat16()
    assert_close(torch._scaled_mm(a, b.T, scale, scale.T, out_dtype=torch.bfloat16), want)
    assert_close(F.scaled_mm(a, b.T, scale, recipe, scale.T, recipe), want)


def test_a_convolution_keeps_channels_last():
    x = torch.ones(2, 4, 5, 5, device="cuda").to(memory_format=torch.channels_last).requires_grad_()
    y = F.conv2d(x, torch.ones(8, 4, 3, 3, device="cuda"))
    assert y.stride(1) == torch.autograd.grad(y.sum(), x)[0].stride(1) == 1


def test_numbers_and_conversions_are_rounded_as_on_a_gpu():
    x = torch.arange(100.0, device="cuda")
    assert torch.equal(x / 7, x * (1 / 7))
    assert (torch.full((1,), -6e4, dtype=torch.float16, device="cuda") + 7e4).item() == 1e4
    assert torch.tensor([1e20, -1e20, torch.nan], device="cuda").int().tolist() == [2**31 - 1, -(2**31), 0]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
def test_tensors_move_between_gpus():
    x = torch.arange(6.0, device="cuda:0").view(2, 3).T
    y = x.to("cuda:1", torch.float16) * 2
    assert y.device.index == 1 and (y.to("cuda:0") - x).tolist() == x.tolist()
    with pytest.raises(RuntimeError, match="same device"):
        x + y


# What an H200 gives with a seed of 7: the last three elements, and then the generator's offset.
RANDOM = {
    "rand": (lambda: torch.rand(10), [0.4810277, 0.6333331, 0.5733132], 4),
    "randn": (lambda: torch.randn(10), [-1.0096872, 0.6302140, -0.2872330], 4),
    "double": (lambda: torch.randn(10, dtype=torch.float64), [-0.5502992, 2.0533921, 0.4903597], 4),
    "complex": (lambda: torch.view_as_real(torch.randn(3, dtype=torch.cfloat)), [0.5075755, -0.5616133, -0.794041], 4),
    "randint": (lambda: torch.randint(100, (10,)), [52, 46, 31], 4),
    "randperm": (lambda: torch.randperm(1000), [740, 158, 413], 1004),
    "long randperm": (lambda: torch.randperm(100000), [25024, 83495, 79789], 100004),
    "bernoulli": (lambda: torch.bernoulli(torch.full((30,), 0.5)), [1, 1, 0], 12),
    "multinomial": (lambda: torch.multinomial(torch.ones(9), 6, True), [5, 6, 1], 4),
    "dropout": (lambda: F.dropout(torch.ones(31)), [0, 2, 0], 4),
}


@pytest.mark.parametrize("name", RANDOM)
def test_a_seed_gives_a_gpus_numbers(name):
    draw, last, offset = RANDOM[name]
    torch.manual_seed(7)
    with torch.device("cuda"):
        assert draw().flatten()[-3:].tolist() == pytest.approx(last, abs=1e-5)
    assert torch.cuda.default_generators[0].get_offset() == offset


def test_equal_elements_keep_their_order():
    x = torch.zeros(100, device="cuda")
    assert x.argsort(descending=True).tolist() == list(range(100))
    assert sorted(x.topk(3).indices.tolist()) == [0, 1, 2]


def test_a_generators_state_repeats_its_numbers():
    state = torch.cuda.get_rng_state()
    first, second = torch.randn(5, device="cuda"), torch.randperm(50, device="cuda")
    assert not torch.equal(first, torch.randn(5, device="cuda"))
    torch.cuda.set_rng_state(state)
    assert torch.equal(first, torch.randn(5, device="cuda")) and torch.equal(second, torch.randperm(50, device="cuda"))


def test_memory_is_counted_and_runs_out():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x = torch.empty(1000, device="cuda")
    assert torch.cuda.memory_allocated() == before + 4096
    del x
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 4096)
    with pytest.raises(torch.OutOfMemoryError, match="CUDA out of memory"):
        torch.empty(1 << 40, device="cuda")


def test_a_graph_replays_operators_on_new_values_and_draws_new_numbers():
    x = torch.zeros(4, device="cuda")
    total = torch.zeros(4, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += (x + 1) * 2
        noise = torch.rand(4, device="cuda")
    assert total.tolist() == [0] * 4
    graph.replay()
    first = noise.clone()
    x.fill_(1)
    graph.replay()
    assert total.tolist() == [6] * 4 and not torch.equal(first, noise)
