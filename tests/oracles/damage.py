"""Random damage to a file's bytes."""

import re

NUMBERS = [
    b"0",
    b"-1",
    b"1",
    b"2",
    b"7",
    b"nan",
    b"1e308",
    b"1e-320",
    b"99999999999999999999",
    b"",
    b"1,5",
    b"x",
]
# `reading` turns any exception into a sentence. These kinds mean that a parser of ours lacks a check.
SLIPS = (
    IndexError,
    KeyError,
    TypeError,
    AttributeError,
    ZeroDivisionError,
    OverflowError,
    StopIteration,
    NameError,
)


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(min(len(content), rng.choice([150, 400, 10**6])) + 1)
        lines, numbers = content.split(b"\n"), list(re.finditer(rb"\d+", content[:300]))
        match rng.randrange(6):
            case 0:
                content = content[:at]
            case 1:
                content = content[:at] + content[at + rng.randrange(1, 9) :]
            case 2 if numbers:
                number = rng.choice(numbers)
                content = content[: number.start()] + rng.choice(NUMBERS) + content[number.end() :]
            case 3:
                line = lines.pop(rng.randrange(len(lines)))
                if rng.random() < 0.5:
                    lines.insert(rng.randrange(len(lines) + 1), line)
                content = b"\n".join(lines)
            case _:
                content = (
                    content[:at] + bytes([rng.choice([0, 127, 255, rng.randrange(256)])]) + content[at + 1 :]
                )
    return content
