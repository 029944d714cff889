"""Write the pins. But for the guarded batch fits, they come from commit 35daf7c:

    git archive --prefix=released/ 35daf7c src | tar -x -C out
    PYTHONPATH=out/released/src:tests python -m pinned.make plain batch adaptive

Write a group anew only when its model is meant to change, and say so in the commit.
"""

import sys

from pinned import cases, snapshots

if __name__ == "__main__":
    for group in sys.argv[1:]:
        pins = {name: run() for name, run in cases.GROUPS[group].items()}
        snapshots.write(cases.file_of(group), pins)
