"""Seeded operands, in mixtures that bring out how a tensor core aligns, truncates and rounds."""

FLOATS = {  # exponent bits, fraction bits
    "f16": (5, 10), "bf16": (8, 7), "tf32": (8, 23), "f32": (8, 23), "f64": (11, 52), "e4m3": (4, 3), "e5m2": (5, 2),
}  # fmt: skip
INTEGERS = {
    "s32": 32,
    "u32": 32,
    "b32": 32,
    "s64": 64,
    "u64": 64,
    "b64": 64,
    "s8": 8,
    "u8": 8,
    "s4": 4,
    "u4": 4,
    "b1": 1,
}

# What A, B and C are drawn from.
MIXTURES = [
    ("near one", "near one", "near one"),
    ("spread", "spread", "spread"),
    ("spread", "spread", "zero"),
    ("tiny", "near one", "tiny"),
    ("tiny", "tiny", "zero"),
    ("tiny", "spread", "zero"),
    ("small", "small", "tiny"),
    ("small", "small", "zero"),
    ("sparse", "huge", "spread"),
    ("sparse", "sparse", "sparse"),
    ("large", "large", "huge"),
    ("zero", "near one", "zero"),
    ("ones", "ones", "ones"),
    ("special", "special", "special"),
    ("any", "any", "any"),
    ("ties", "ties", "zero"),
    ("not finite", "not finite", "not finite"),
]


def bits_of(type):
    return INTEGERS.get(type) or 1 + sum(FLOATS[type])


def draw(random, type, kind, size):
    """Returns `size` bytes of elements."""
    width = max(bits_of(type) // 8, 1)
    count = size // width
    if type in INTEGERS:
        if width == 1 or kind not in ("huge", "special"):
            return random.randbytes(size)
        limit = 1 << (8 * width - 1)  # close to overflow, from either side
        return b"".join((limit - 512 + random.getrandbits(10)).to_bytes(width, "little") for _ in range(count))

    exponent_bits, fraction_bits = FLOATS[type]
    bias, top, sign = (1 << (exponent_bits - 1)) - 1, (1 << exponent_bits) - 1, 1 << (8 * width - 1)

    def between(low, high):
        exponent = low + random.getrandbits(16) % (high - low + 1)
        return exponent << fraction_bits | random.getrandbits(fraction_bits)

    def special():
        infinity = top << fraction_bits
        if random.getrandbits(5) == 0:
            return (infinity, infinity, infinity + 1, sign - 1)[random.getrandbits(2)]
        return (0, 1, bias << fraction_bits, between(bias, bias))[random.getrandbits(2)]

    def tie():
        """Powers of two, whose products lie at the least subnormal result and far below it."""
        root = -74 if exponent_bits >= 8 else -12
        exponent = bias + root - (0, 1, 1, 5, 6, 10, 11, 12)[random.getrandbits(3)]
        power = exponent << fraction_bits if exponent > 0 else 1 << fraction_bits >> (1 - exponent)
        return power * random.getrandbits(1)

    magnitude = {
        "near one": lambda: between(bias - 2, bias + 1),
        "spread": lambda: between(max(bias - 12, 0), bias + 4),
        "tiny": lambda: between(0, 1) >> random.getrandbits(3),
        "small": lambda: between(max(bias // 2 - 12, 0), bias // 2),
        "large": lambda: between(bias + bias // 2 - 2, bias + bias // 2),
        "huge": lambda: between(top - 3, top - 1),
        "sparse": lambda: 0 if random.getrandbits(2) else between(max(bias - 20, 0), bias),
        "zero": lambda: 0,
        "ones": lambda: bias << fraction_bits,
        "special": special,
        "ties": tie,
        "not finite": lambda: between(bias, bias) if random.getrandbits(3) else between(top, top),
        "any": lambda: between(0, top - 1),
    }[kind]
    return b"".join((magnitude() | sign * random.getrandbits(1)).to_bytes(width, "little") for _ in range(count))
