"""`count` on a real flight over a park with boulders and no animals."""

from collections.abc import Iterator

from benchmarks.harness import Figure, scratch, skycount
from benchmarks.real_data import real_data


def measure(seed: int) -> Iterator[Figure]:
    with scratch() as data_dir:
        count = skycount("count", real_data("flight"), "--data-dir", data_dir, "--json").json()
    note = f"{count['counts']} in {count['frames']} stills"
    yield Figure("false animals in each still", sum(count["counts"].values()) / count["frames"], at_most=0.5, note=note)
