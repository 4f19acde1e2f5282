"""Names for columns, which GIS formats compare without regard to case."""

from collections.abc import Iterable


def distinct(names: Iterable[str], taken: Iterable[str] = (), most_bytes: int | None = None) -> list[str]:
    """Each name as it is if it is free and fits. Otherwise it is cut short, and numbered: tilt_2."""
    names, used = list(names), {name.lower() for name in taken}
    spoken_for, result = {name.lower() for name in names}, []
    for name in names:
        free, number = _cut(name or "field", most_bytes), 1
        while free.lower() in used or (free != name and free.lower() in spoken_for):
            number += 1
            free = _cut(name or "field", most_bytes and most_bytes - len(f"_{number}")) + f"_{number}"
        used.add(free.lower())
        result.append(free)
    return result


def _cut(name: str, most_bytes: int | None) -> str:
    return name.encode()[:most_bytes].decode(errors="ignore")
