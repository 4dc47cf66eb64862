"""MinHash signatures of folded text, and the exact overlap of two texts.

Signatures are datasketch's `affine32` scheme over 7-byte shingles, cut to their low 16 bits.
"""

from functools import cache

import numpy as np
import polars as pl

from detector.arrays.kernels import Array, Record, kernel
from detector.arrays.ragged import Ragged, cell, from_column
from detector.state.admission import LONGEST_SKELETON

SHINGLE = 7
PERMUTATIONS = 128
SHORTEST_SKELETON = 32
"""Shorter texts are too easily written twice by chance to be compared at all."""
SHINGLE_SET = np.dtype([("hash", "u4"), ("state", "u4")])


@cache
def permutations() -> Array:
    from datasketch import MinHash

    return np.array(MinHash(PERMUTATIONS, seed=1, scheme="affine32").permutations)


@kernel
def shingle_hashes(skeleton: Array, hashes: Array) -> int:
    """Hash the shingle at each position. Returns how many there are."""
    count = max(len(skeleton) - SHINGLE + 1, 0)
    for at in range(count):
        shingle = np.uint64(0)  # read afresh at each position: unlike a rolling one, this vectorises
        for letter in range(SHINGLE):
            shingle = (shingle << np.uint64(8)) | np.uint64(skeleton[np.uint64(at + letter)])
        hashes[at] = (shingle * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return count


@kernel
def _murmur_finalise(value: Record) -> np.uint32:
    bits = np.uint32(np.uint32(value ^ (value >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@kernel
def sign(skeleton: Array, permutation: Array, scratch: Array, signature: Array) -> None:
    least, hashes = scratch[:PERMUTATIONS], scratch[PERMUTATIONS:]
    count = shingle_hashes(skeleton, hashes)
    for at in range(count):
        hashes[at] = _murmur_finalise(hashes[at])
    hashes[count : count + 7] = hashes[0]
    least[:] = 0xFFFFFFFF
    factors, addends = permutation[0], permutation[1]
    # Eight shingles a pass keep the multipliers busy instead of the memory.
    for at in range(0, count, 8):
        rest = hashes[at:]
        eight = rest[0], rest[1], rest[2], rest[3], rest[4], rest[5], rest[6], rest[7]
        for place in range(len(least)):
            factor, addend, smallest = factors[place], addends[place], least[place]
            for shingle in range(8):
                smallest = min(smallest, np.uint32(factor * eight[shingle] + addend))
            least[place] = smallest
    for place in range(PERMUTATIONS):
        signature[place] = least[place]


@kernel
def _sign_all(skeletons: Ragged, permutation: Array, scratch: Array, signatures: Array) -> None:
    for row in range(len(signatures)):
        skeleton = cell(skeletons, row)[:LONGEST_SKELETON]
        if len(skeleton) >= SHORTEST_SKELETON:
            sign(skeleton, permutation, scratch, signatures[row])


def signing_scratch() -> Array:
    return np.empty(PERMUTATIONS + LONGEST_SKELETON + 8, np.uint32)


def signatures_of(skeletons: pl.Series) -> pl.Series:
    signatures = np.zeros((len(skeletons), PERMUTATIONS), np.uint16)
    _sign_all(from_column(skeletons), permutations(), signing_scratch(), signatures)
    return pl.Series("signature", signatures)


@kernel
def overlap(first: Array, second: Array, hashes: Array, shingles: Array) -> tuple[int, float]:
    """How many different shingles two skeletons share, and what part of the shorter one that is."""
    if len(second) < len(first):
        first, second = second, first
    bits = 6
    while 1 << bits < 3 * len(first):
        bits += 1
    mask, shift = np.uint32((1 << bits) - 1), np.uint32(32 - bits)
    shingles[: 1 << bits].view(np.uint64)[:] = 0
    distinct = shared = 0
    for side in range(2):
        for value in hashes[: shingle_hashes(second if side else first, hashes)]:
            slot = np.uint32(value >> shift)
            while shingles[slot].state and shingles[slot].hash != value:
                slot = np.uint32((slot + np.uint32(1)) & mask)
            entry = shingles[slot]
            if entry.state == side:
                entry.hash, entry.state = value, side + 1
                distinct += 1 - side
                shared += side
    return shared, shared / max(distinct, 1)


def overlap_scratch() -> Array:
    return np.empty(4 * LONGEST_SKELETON, SHINGLE_SET)
