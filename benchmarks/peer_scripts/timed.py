"""`timed.py FILE COMMAND...` writes the command's CPU seconds and peak kilobytes to FILE.

Linux counts a parent's memory in its child's peak, so the parent has to be as small as this.
"""

import os
import sys

_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:  # noqa: PTH123
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
