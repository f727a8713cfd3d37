"""Progress bars on standard error, displayed only on a terminal."""

from collections.abc import Iterable
from typing import cast

from tqdm import tqdm

__all__ = ["track_progress"]


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Iterate over `items` with a progress bar that is labelled `description`.

    The bar appears after one second. `total` is the item count, if `items` has no length.
    """
    bar = tqdm(items, desc=description, total=total, delay=1.0, leave=False, disable=None)
    return cast(Iterable[Item], bar)
