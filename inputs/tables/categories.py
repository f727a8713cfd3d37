"""Matching of labels and categorical readings that differ only in case or formatting."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from .cell_parser import is_plain_number, normalize_name

__all__ = ["group_labels", "match_categories"]

type Key = str | float


def group_labels(labels: Iterable[str]) -> list[list[list[str]]]:
    """Partition distinct `labels` into sorted similarity groups, and each group into categories.

    `Walk` and `walk` are one category, as are `1` and `1.0`. `CO` and `Co` are two categories in
    one group, as are `1.1` and `1.10`. A category lists its labels in the order given.
    """
    groups = _group_by_similarity(labels)
    keys = sorted(groups, key=lambda key: (isinstance(key, str), key))
    return [_split_group(groups[key]) for key in keys]


def match_categories(labels: Iterable[str], categories: Sequence[str]) -> dict[str, int]:
    """Map each of the distinct `labels` to its index in `categories`, omitting unmatched ones."""
    indices = {category: index for index, category in enumerate(categories)}
    category_groups = _group_by_similarity(categories)
    matches = {}
    for key, group in _group_by_similarity(labels).items():
        similar = category_groups.get(key, [])
        for label in group:
            candidates = [label] if label in indices else similar
            if len(candidates) > 1 or len(_split_group(group)) > 1:  # the file distinguishes them
                canonical = _canonicalize_label(label)
                candidates = [name for name in candidates if _canonicalize_label(name) == canonical]
            if len(candidates) == 1:
                matches[label] = indices[candidates[0]]
    return matches


def _group_by_similarity(labels: Iterable[str]) -> dict[Key, list[str]]:
    groups: dict[Key, list[str]] = defaultdict(list)
    for label in labels:
        if is_plain_number(label):
            groups[float(label.replace(",", "."))].append(label)
        else:
            key = normalize_name(label).removesuffix(".") if len(label) > 1 else label
            groups[key].append(label)
    return groups


def _split_group(group: list[str]) -> list[list[str]]:
    if len(group) == 1 or not (is_plain_number(group[0]) or _is_case_significant(group)):
        return [group]
    categories = defaultdict(list)
    for label in group:
        categories[_canonicalize_label(label)].append(label)
    return [categories[key] for key in sorted(categories)]


def _is_case_significant(group: Sequence[str]) -> bool:
    """Return whether `group` holds short symbols, such as `CO` and `Co`, or `CoS` and `COS`."""
    letter_count = sum(map(str.isalpha, group[0]))
    if letter_count <= 2 and not any(map(str.islower, group)):
        return True
    return letter_count <= 4 and any(
        name not in (name.lower(), name.upper(), name.capitalize()) for name in group
    )


def _canonicalize_label(label: str) -> str:
    """Normalize the Unicode form and zero fraction of `label`; preserve case and other digits."""
    label = unicodedata.normalize("NFKC", label)
    if is_plain_number(label):
        return re.sub(r"\.0*$", "", label.replace(",", ".").removeprefix("+"))
    return label
