"""Write the pins: `PYTHONPATH=tests python -m pinned.make plain batch adaptive continued`.

The last group is how the released state files go on. Write a group anew only when its model is
meant to change, and say so in the commit.
"""

import sys

from monitor.states import released
from pinned import cases, snapshots

if __name__ == "__main__":
    for group in sys.argv[1:]:
        if group == "continued":
            released.pin_continuations()
        else:
            pins = {name: run() for name, run in cases.GROUPS[group].items()}
            snapshots.write(cases.file_of(group), pins)
