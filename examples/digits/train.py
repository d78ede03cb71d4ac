"""Trains the network, and writes network.txt and images.csv beside this file.

Usage: python3 train.py DIGITS.csv

The data has a header, then a row for each image: 64 pixels from 0 to 16, and the digit. Needs NumPy.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

HIDDEN, MAX_WEIGHT, SHIFT, MAX_ACTIVATION = 16, 3, 4, 15
HELD_OUT, KEPT = 360, 40
STEPS, BATCH = 6000, 128
# Scores are divided by this before the softmax.
TEMPERATURE = 8


def forward(parameters: list[Array], pixels: Array) -> tuple[Array, Array, Array]:
    """The integer network: the hidden units before and after clamping, and the scores."""
    w1, b1, w2, b2 = (np.round(values) for values in parameters)
    shifted = np.floor((pixels @ w1 + b1) / 2**SHIFT)
    hidden = np.clip(shifted, 0, MAX_ACTIVATION)
    return shifted, hidden, hidden @ w2 + b2


def gradients(parameters: list[Array], pixels: Array, labels: NDArray[np.int64]) -> list[Array]:
    """Of the cross-entropy, with every rounding taken as the identity."""
    shifted, hidden, scores = forward(parameters, pixels)
    chances = np.exp((scores - scores.max(axis=1, keepdims=True)) / TEMPERATURE)
    error = (chances / chances.sum(axis=1, keepdims=True) - np.eye(10)[labels]) / len(labels)
    back = error @ np.round(parameters[2]).T * (shifted == hidden) / 2**SHIFT
    return [pixels.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)]


def train(pixels: Array, labels: NDArray[np.int64], random: np.random.Generator) -> list[Array]:
    """Adam on the unrounded parameters, with weight decay and noise on the pixels."""
    w1, w2 = random.normal(0, 0.6, (64, HIDDEN)), random.normal(0, 1, (HIDDEN, 10))
    parameters = [w1, 48 - pixels.mean(axis=0) @ np.round(w1), w2, np.zeros(10)]
    means, squares = ([np.zeros_like(values) for values in parameters] for _ in range(2))
    for step in range(STEPS):
        rate, batch = 0.03 * (1 - step / STEPS), random.integers(len(labels), size=BATCH)
        noisy = np.clip(pixels[batch] + random.normal(0, 2, (BATCH, 64)), 0, 16)
        for values, mean, square, gradient in zip(
            parameters, means, squares, gradients(parameters, noisy, labels[batch])
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            values -= rate * mean / (np.sqrt(square) + 1e-8)
            if values.ndim == 2:
                np.clip(values * (1 - 0.02 * rate), -MAX_WEIGHT, MAX_WEIGHT, out=values)
    return parameters


def layer(prefix: str, operand: str, weights: Array, biases: Array) -> tuple[str, str]:
    """A statement for each unit, and the vector of them all."""
    names = [f"{prefix}{unit}" for unit in range(len(biases))]
    lines = (
        f"{name} = dot({operand}, [{','.join(str(round(w)) for w in column)}]) {'-+'[round(bias) >= 0]} {abs(round(bias))}"
        for name, column, bias in zip(names, weights.T, biases)
    )
    return "\n".join(lines), f"[{', '.join(names)}]"


def program(parameters: list[Array]) -> str:
    first, sums = layer("h", "x", *parameters[:2])
    second, scores = layer("s", "hidden", *parameters[2:])
    return (
        "# Written by train.py. `pixels` is 64 values of u5; the weights are signed, so they need a signed operand.\n"
        f"x = i6(pixels)\n\n{first}\nhidden = min(relu({sums}) >> {SHIFT}, {MAX_ACTIVATION})\n\n"
        f"{second}\nreturn argmax({scores})\n"
    )


def main(path: str) -> None:
    random, folder = np.random.default_rng(1), Path(__file__).parent
    rows = random.permutation(np.loadtxt(path, delimiter=",", skiprows=1, dtype=np.int64))
    held_out, seen = rows[:HELD_OUT], rows[HELD_OUT:]
    parameters = train(seen[:, :64].astype(np.float64), seen[:, 64], random)
    answers = forward(parameters, held_out[:, :64].astype(np.float64))[2].argmax(axis=1)
    print(f"{(answers == held_out[:, 64]).sum()} of {HELD_OUT} held-out images are right")

    (folder / "network.txt").write_text(program(parameters))
    header = ",".join([*(f"p{at}" for at in range(64)), "digit", "answer"])
    kept = np.column_stack([held_out, answers])[:KEPT]
    np.savetxt(folder / "images.csv", kept, fmt="%d", delimiter=",", header=header, comments="")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
