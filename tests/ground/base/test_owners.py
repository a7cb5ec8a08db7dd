import subprocess
import sys

from skycount_ground.base.owners import Owner

OTHER = """
import pathlib, sys, time
from skycount_ground.base.owners import Owner
owner = Owner(pathlib.Path(sys.argv[1]))
(owner.scratch() / "outbox").touch()
print(owner.id, flush=True)
time.sleep(100)
"""


def test_only_a_process_that_died_loses_its_leases_and_its_scratch_files(tmp_path):
    owner = Owner(tmp_path)
    with subprocess.Popen([sys.executable, "-c", OTHER, tmp_path], stdout=subprocess.PIPE, text=True) as other:
        other_id = other.stdout.readline().strip()
        while_alive = list(owner.dead_others())
        other.kill()
    assert while_alive == [] and (tmp_path / other_id / "outbox").exists()
    assert list(owner.dead_others()) == [other_id]
    owner.close()
    assert list(tmp_path.iterdir()) == []
