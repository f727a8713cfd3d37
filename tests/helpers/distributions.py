"""Metadata that makes a directory's modules an installed distribution with entry points."""


def install_distribution(monkeypatch, directory, name, entry_points):
    """Install the distribution `name` from `directory`, until `monkeypatch` is undone.

    `entry_points` is the text of its `entry_points.txt`.
    """
    (metadata := directory / f"{name}-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(entry_points)
    monkeypatch.syspath_prepend(directory)
